"""Each common mistake gets its repair, and the repaired step is proved when it is typed in."""

import pytest

from bvsym.check import check_step

DECLARE = [
    r"let a, b \in \mathbb{R}",
    r"let A, B \in \mathbb{R}^{n \times n}",
    r"let w \in \mathbb{R}^n",
    r"let X, Y \in \mathbb{R}: random",
    r"let y_i \sim (\mu, \sigma^2) for i = 1, \ldots, m: iid",
    r"let z_i \sim (0, 1) for i = 1, \ldots, m",
    r"define s(a) = \frac{1}{1 + \exp(-a)}",
    r"define \bar{y} = \frac{1}{m} \sum_{i=1}^m y_i",
]


@pytest.mark.parametrize(
    ("latex", "description"),
    [
        ("(a - b) (a + b) = b^2 - a^2", "the sign is reversed"),
        ("(a - b)^2 = a^2 + 2 a b + b^2", "the sign of 2 a b"),
        ("(a + b)^2 = a^2 + a b + b^2", "lacks a factor 2"),
        (r"\mathbb{E}[(X - X + 1) 7 Y] = \mathbb{E}[Y]", "factor 7"),
        (r"\mathrm{Var}(\bar{y}) = \sigma^2", "divided by m"),
        (r"\mathbb{E}[\sum_{i=1}^m (y_i - \bar{y})^2] = m \sigma^2", "m should be m - 1"),
        (r"\nabla_w (w^T A^T B w) = A^T B w + B A w", "B lacks a transpose"),
        ("(A B)^T = A^T B^T", "swapped"),
        (r"\mathrm{Var}(a X) = a \mathrm{Var}(X)", "a lacks a square"),
        (r"\mathrm{Var}(X) + \mathbb{E}[X]^2 = \mathbb{E}[X]^2", "belongs inside"),
        ("(a + b)^2 = a^2 + b^2", "the term 2 a b is missing"),
        (r"\tanh(a) = 2 s(a) - 1", "s(a) should be s(2 a)"),
        (r"(B^T A^T w)^T w = w^T A w", "factor B"),
        (r"\frac{2}{3} \approx 0.66", "rounded wrongly"),
        (r"\pi \approx 3.14159265358", "rounded wrongly"),
        (r"\frac{2}{3} = 0.66666667", "rounded, not exact"),
        (r"a^2 + b^2 \le 2 a b", "the inequality is reversed"),
        (r"\mathbb{E}[X Y] = \mathbb{E}[X] \mathbb{E}[Y]", "X and Y are independent"),
        (r"\mathrm{Var}(\sum_{i=1}^m z_i) = m", "are independent"),
        (r"\nabla_w (w^T A w) = 2 A w", "A is symmetric"),
        (r"\|A w\|^2 = \|w\|^2", "A is orthogonal"),
        (r"w^T A w + w^T w \ge 0", "A is positive semidefinite"),
        ("(A + B) (A - B) = A^2 - B^2", "commute"),
    ],
)
def test_common_mistake_gets_provable_repair(latex, description):
    step = check_step(latex, DECLARE)
    assert step.verdict == "refuted"
    assert description in step.message
    assert check_step(step.repair.reading, [*DECLARE, step.repair.declaration]).verdict.holds


def test_repair_search_terminates_on_huge_value():
    assert check_step(r"\binom{1000000}{500000} = 1").verdict in ("refuted", "undecided")


def test_unrelated_sides_get_no_repair():
    step = check_step(r"\sin(a) = \log(b^2 + 1) + a^3 b", DECLARE)
    assert (step.verdict, step.repair) == ("refuted", None)
