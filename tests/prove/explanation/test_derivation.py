from itertools import pairwise

import pytest

from bvsym.check import check_step, derive_expression

LEAST_SQUARES = r"""
let X \in \mathbb{R}^{n \times p}: full column rank
let \beta, w \in \mathbb{R}^p
let v \in \mathbb{R}^n
let \lambda, \sigma \in \mathbb{R}: positive
let \epsilon \in \mathbb{R}^n \sim (0, \sigma^2 I)
let \mu \in \mathbb{R}
let y_i \sim (\mu, \sigma^2) for i = 1, \ldots, n: iid
assume n \ge 2
define H = X (X^T X)^{-1} X^T
define \bar{y} = \frac{1}{n} \sum_{i=1}^n y_i
"""
LOGISTIC = r"""
let w, x \in \mathbb{R}^d
let y \in \mathbb{R}
define p = \frac{1}{1 + e^{-w^T x}}
"""
SINGULAR_VALUES = r"""
let U \in \mathbb{R}^{n \times p}
let V \in \mathbb{R}^{p \times p}: orthogonal
let d \in \mathbb{R}^p
let \lambda \in \mathbb{R}: positive
assume U^T U = I
define D = \mathrm{diag}(d)
define X = U D V^T
"""


@pytest.mark.parametrize(
    ("expression", "declarations", "expected"),
    [
        (r"\mathrm{Cov}((X^T X)^{-1} X^T \epsilon)", LEAST_SQUARES, r"\sigma^2 (X^T X)^{-1}"),
        (
            r"\mathrm{Cov}((X^T X + \lambda I)^{-1} X^T \epsilon)",
            LEAST_SQUARES,
            r"\sigma^2 (X^T X + \lambda I)^{-1} X^T X (X^T X + \lambda I)^{-1}",
        ),
        (r"\mathbb{E}[\|\epsilon - H \epsilon\|^2]", LEAST_SQUARES, r"\sigma^2 (n - p)"),
        (r"\mathbb{E}[\frac{1}{n - 1} \sum_{i=1}^n (y_i - \bar{y})^2]", LEAST_SQUARES, r"\sigma^2"),
        (r"\mathrm{Var}(\bar{y})", LEAST_SQUARES, r"\frac{\sigma^2}{n}"),
        (r"\nabla_w \|v - X w\|^2", LEAST_SQUARES, r"2 X^T (X w - v)"),
        (r"\nabla_w^2 (-y \log p - (1 - y) \log(1 - p))", LOGISTIC, r"p (1 - p) x x^T"),
        (
            r"\mathrm{Tr}(X (X^T X + \lambda I)^{-1} X^T)",
            SINGULAR_VALUES,
            r"\sum_{j=1}^{p} \frac{d_{j}^2}{d_{j}^2 + \lambda}",
        ),
    ],
)
def test_derive_reaches_textbook_form_in_several_lines(expression, declarations, expected):
    derived = derive_expression(expression, declarations)
    assert derived.result == derived.lines[-1].latex == expected
    assert 3 <= len(derived.lines) <= 16
    assert len({line.latex for line in derived.lines}) == len(derived.lines)


def test_derive_lines_read_back_as_proved_steps():
    derived = derive_expression(r"\nabla_w \|X w - v\|^2 + \nabla_w \lambda \|w\|^2", LEAST_SQUARES)
    sides = [derived.expression, *(line.latex for line in derived.lines)]
    assert {check_step(f"{a} = {b}", LEAST_SQUARES).verdict for a, b in pairwise(sides)} == {"proved"}


def test_derive_adopts_notation_of_expression():
    derived = derive_expression(r"\nabla_w (v^\top X w + w^\top w)", LEAST_SQUARES)
    working = " ".join(line.latex for line in derived.lines)
    assert r"X^\top v" in derived.result
    assert r"\nabla_{w}" in working
    assert r"\partial" not in working
