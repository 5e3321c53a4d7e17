"""Exact values and enclosures, compared with independent reference values."""

import mpmath
import pytest

from bvsym.refute import evaluate_claim, evaluate_term, find_witness, format_value
from bvsym.refute.arithmetic import enclosures
from bvsym.refute.arithmetic.enclosures import enclose
from tests.refute.labelled_steps import parse_labelled_steps

DECLARATIONS = r"""let y, z \sim \mathcal{N}(0, 1)
let u, v \sim \mathcal{U}(0, 1)
let k \sim \mathrm{Poisson}(2)
let g \sim \mathrm{Gamma}(3, 2)
let r \sim \mathrm{Beta}(2, 3)
let l \sim \mathrm{Laplace}(1, 2)
let m \sim \mathrm{Binomial}(4, \frac{1}{3})
assume y \perp z \perp u \perp v
"""


def make_claim_and_instance(formula):
    ((_, _, goal, hypotheses),) = parse_labelled_steps(f"{DECLARATIONS}true: {formula}")
    return goal, find_witness(hypotheses)


def evaluate_expression(expression):
    goal, instance = make_claim_and_instance(f"{expression} = 0")
    return evaluate_term(goal.left, instance)


@pytest.mark.parametrize(
    "expression, value",
    [
        (r"\mathbb{E}[(y + z)^6]", "120"),
        (r"\mathrm{Var}(y \mid y + z)", "1/2"),
        (r"\mathbb{E}[|u - v|]", "1/3"),
        (r"P(u + v \le \frac{1}{2})", "1/8"),
        (r"\mathbb{E}[\frac{u^3 - v^3}{u - v}]", "11/12"),
        (r"\mathbb{E}[u (\log u)^2]", "1/4"),
        (r"\mathbb{E}[k^3]", "22"),
        (r"\mathbb{E}[1 / g]", "1"),
        (r"\mathrm{Var}(r)", "1/25"),
        (r"\mathrm{Var}(l)", "8"),
        (r"\mathbb{E}[|l - 1|]", "2"),
        (r"P(m \ge 3)", "1/9"),
        (r"\sqrt{6} \sqrt{10} \sqrt{15}", "30"),
        (r"\frac{1}{\sqrt{2}}", "sqrt(2)/2 ≈ 0.707107"),
    ],
)
def test_evaluate_term_returns_exact_value(expression, value):
    assert format_value(evaluate_expression(expression)) == value


@pytest.mark.parametrize(
    "expression, reference",
    [
        (r"\mathbb{E}[\cos(2 z)]", lambda: mpmath.exp(-2)),
        (r"\mathbb{E}[z^3 \mid z > 1]", lambda: 3 * mpmath.npdf(1) / mpmath.ncdf(-1)),
        (r"\mathbb{E}[\max(y, z)]", lambda: 1 / mpmath.sqrt(mpmath.pi)),
        (r"\mathbb{E}[\frac{1}{1 + k}]", lambda: (1 - mpmath.exp(-2)) / 2),
        (r"\mathbb{E}[\frac{1}{1 + u + v}]", lambda: mpmath.log(mpmath.mpf(27) / 16)),
        (r"P(k > 0)", lambda: 1 - mpmath.exp(-2)),
        (r"P(z^2 \le 1)", lambda: mpmath.erf(mpmath.sqrt(0.5))),
        (r"\int_{-1}^1 |\cos(\pi t)| dt", lambda: 4 / mpmath.pi),
        (r"\int_0^{2 \pi} \frac{1}{1 + \frac{1}{2} \cos t} dt", lambda: 4 * mpmath.pi / mpmath.sqrt(3)),
        (r"\int_0^1 \sqrt{1 - t^2} dt", lambda: mpmath.pi / 4),
        (r"\int_0^\infty \frac{1}{1 + t^2} dt", lambda: mpmath.pi / 2),
        (r"\sum_{j=1}^\infty \frac{1}{j^2}", lambda: mpmath.pi**2 / 6),
    ],
)
def test_enclose_contains_reference_value(expression, reference):
    ball = enclose(evaluate_expression(expression), {})
    assert ball.rad() < 1e-3
    assert abs(float(ball.mid()) - reference()) <= float(ball.rad()) + 1e-14


@pytest.mark.parametrize(
    "formula, verdict",
    [
        (r"(y - z)^2 \ge 0", True),
        (r"(y - z)^2 > 0", True),
        (r"u (1 - v) \le 1", True),
        (r"y^2 \ge y", False),
        (r"k > 0", False),
        (r"\frac{1}{1 + e^{-1}} = 1 - \frac{1}{1 + \exp(1)}", True),
        (r"\sin^2 1 + \cos^2 1 < 1", None),
    ],
)
def test_evaluate_claim_returns_certified_answer_or_none(formula, verdict):
    assert evaluate_claim(*make_claim_and_instance(formula)) is verdict


def test_enclose_interrupt_wrapped_by_quadrature_is_unwrapped(monkeypatch):
    def raise_wrapped_interrupt(_point):
        raise SystemError from KeyboardInterrupt()

    monkeypatch.setitem(enclosures._FUNCTIONS, "tanh", raise_wrapped_interrupt)
    with pytest.raises(KeyboardInterrupt):
        evaluate_expression(r"\int_0^3 \tanh(t^3) dt")
