"""Derivations, SymPy objects and typeset results."""

import pytest
import sympy

from bvsym.check import check_step, check_text, derive_expression
from bvsym.errors import InputError

RIDGE = [
    r"let X \in \mathbb{R}^{n \times p}",
    r"let w, \beta \in \mathbb{R}^p",
    r"let t \in \mathbb{R}^n",
    r"let \lambda \in \mathbb{R}: positive",
    r"let e \in \mathbb{R}^n \sim (0, \sigma^2 I)",
    r"let y_i \sim (\mu, \sigma^2) for i = 1, \ldots, n: iid",
    r"define \bar{y} = \frac{1}{n} \sum_{i=1}^n y_i",
]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (r"\nabla_w \|X w - t\|^2", "2 X^T (X w - t)"),
        (r"\mathbb{E}[\sum_{i=1}^n (y_i - \bar{y})^2]", r"(n - 1) \sigma^2"),
        (
            r"\mathrm{Cov}((X^T X + \lambda I)^{-1} X^T (X \beta + e))",
            r"\sigma^2 (X^T X + \lambda I)^{-1} X^T X (X^T X + \lambda I)^{-1}",
        ),
    ],
)
def test_derive_finds_the_right_hand_side(expression, expected):
    derived = derive_expression(expression, RIDGE)
    assert derived.verdict == "proved"
    assert not any(word in derived.result for word in (r"\mathbb{E}", "Cov", r"\partial", r"\sum"))
    assert derived.lines[-1].latex == derived.result
    assert check_step(f"{derived.result} = {expected}", RIDGE).verdict == "proved"


def test_scalar_result_converts_to_sympy():
    result = derive_expression(r"\mathrm{Var}(\bar{y})", RIDGE).to_sympy()
    variance = derive_expression(r"\mathbb{E}[\frac{1}{n - 1} \sum_{i=1}^n (y_i - \bar{y})^2]", RIDGE)
    assert (variance.result, variance.provided) == (r"\sigma^2", (r"n - 1 \neq 0",))
    sigma, n = sympy.Symbol("sigma", real=True), sympy.Symbol("n", integer=True, positive=True)
    assert sympy.simplify(result - sigma**2 / n) == 0


def test_matrix_step_converts_to_equivalent_sympy_relation():
    relation = check_step(
        r"\|X w\|^2 + X_{1,2} = w^T X^T X w + X_{1,2}",
        [r"let X \in \mathbb{R}^{2 \times 2}", r"let w \in \mathbb{R}^2"],
    ).to_sympy()
    values = {
        sympy.MatrixSymbol("X", 2, 2): sympy.ImmutableMatrix([[1, 2], [3, 4]]),
        sympy.MatrixSymbol("w", 2, 1): sympy.ImmutableMatrix([1, -2]),
    }
    assert [side.xreplace(values).doit() for side in relation.args] == [36, 36]


def test_unsupported_term_converts_to_none():
    assert check_step(r"\mathbb{E}[X^T e] = 0", RIDGE).to_sympy() is None


def test_check_step_takes_one_relation():
    with pytest.raises(InputError, match="found 2"):
        check_step("1 + 1 = 2 = 4 / 2")


def test_html_output_escapes_user_text():
    result = check_text(r"\[ 1 + 1 < 2 \] \[ 1 = \broken{<script>alert(1)</script>} \]")
    page = result._repr_html_()
    assert r"\(\displaystyle 1 + 1 &lt; 2\)" in page
    assert "refuted" in page
    assert "<script" not in page
