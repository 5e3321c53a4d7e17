"""Limits, extrema and singular integrals, on terms that are built directly."""

import math

import pytest

from bvsym.refute import SearchLevel, evaluate_term, find_counterexample
from bvsym.refute.arithmetic.enclosures import enclose
from bvsym.refute.evaluation.instance import Instance
from bvsym.terms import build
from bvsym.terms.claims import Hypothesis, Relation
from bvsym.terms.formulas import Formula, call, exp, gamma, log, sqrt, to_term
from bvsym.terms.shapes import Size
from bvsym.terms.term import Symbol

VARIABLE = build.symbol(Symbol("x"))
x = Formula(VARIABLE)
ZERO, ONE, INFINITY = build.number(0), build.number(1), build.INFINITY
EULER_GAMMA = 0.5772156649015329


def approximate(term):
    value = evaluate_term(term, Instance())
    return None if value is None else float(enclose(value, {}).mid())


@pytest.mark.parametrize(
    "body, point, side, expected",
    [
        (call("sin", x) / x, ZERO, 0, 1),
        ((1 - call("cos", x)) / x**2, ZERO, 0, 0.5),
        ((call("sin", x) - x) / x**3, ZERO, 0, -1 / 6),
        (log(x) / (x - 1), ONE, 0, 1),
        (exp(x * log(1 + 2 / x)), INFINITY, 0, math.exp(2)),
        ((3 * x**2 + 1) / (x**2 - x), INFINITY, 0, 3),
        (sqrt(x**2 + x) - x, INFINITY, 0, 0.5),
        (sqrt(x**2 + 1) / x, build.negate(INFINITY), 0, -1),
        (x**5 * exp(-x), INFINITY, 0, 0),
        (1 / (1 + exp(-x)), INFINITY, 0, 1),
        (call("Phi", x), build.negate(INFINITY), 0, 0),
        (call("sin", x) / x, INFINITY, 0, 0),
        (call("abs", x) / x, ZERO, -1, -1),
        (call("sign", x), ZERO, 1, 1),
        ((gamma(1 + x) - 1) / x, ZERO, 0, -EULER_GAMMA),
    ],
)
def test_limit_finite_returns_value(body, point, side, expected):
    assert approximate(build.limit(to_term(body), VARIABLE, point, side)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "body, point",
    [
        (call("abs", x) / x, ZERO),
        (1 / x, ZERO),
        (call("sin", x), INFINITY),
        (call("sin", 1 / x), ZERO),
        (exp(-1 / x), ZERO),
        (exp(x) / x**9, INFINITY),
        (call("floor", x), ONE),
        (x * (call("arctan", x) - 1), INFINITY),
    ],
)
def test_limit_infinite_or_nonexistent_is_undefined(body, point):
    assert approximate(build.limit(to_term(body), VARIABLE, point)) is None


@pytest.mark.parametrize(
    "body, stop, expected",
    [
        (1 / (sqrt(x) * sqrt(1 - x)), ONE, math.pi),
        (exp(-x) * log(x), INFINITY, -EULER_GAMMA),
        (x * exp(-2 * x) * log(x), INFINITY, (1 - EULER_GAMMA - math.log(2)) / 4),
        (exp(-x) * log(exp(-x) / sqrt(2)), INFINITY, -1 - math.log(2) / 2),
        (1 / (1 - x), ONE, None),
    ],
)
def test_integral_with_singular_endpoint_returns_closed_form(body, stop, expected):
    assert approximate(build.integral(to_term(body), VARIABLE, ZERO, stop)) == pytest.approx(expected)


def test_series_with_logarithm_of_factorial_is_enclosed():
    k = build.index("k")
    factorial = gamma(Formula(k) + 1)
    expected = sum(math.lgamma(n + 1) / math.factorial(n) for n in range(1, 40))
    assert approximate(
        build.summation(to_term(log(factorial) / factorial), k, ONE, INFINITY)
    ) == pytest.approx(expected)


def test_extremum_over_index_returns_best_member():
    k = build.index("k")
    body = to_term(Formula(k) * (5 - Formula(k)))
    assert [approximate(build.extremum(name, body, k, ONE, build.number(6))) for name in ("max", "min")] == [
        6,
        -6,
    ]


def test_find_counterexample_limit_variable_in_hypothesis_returns_none():
    v = build.symbol(Symbol("v"))
    goal = Relation(build.limit(to_term(Formula(v) + 1 / x), VARIABLE, INFINITY), "=", ZERO)
    assert find_counterexample(goal, ()) is not None
    assert (
        find_counterexample(goal, [Hypothesis(Relation(v, "=", to_term(1 / x)))], SearchLevel.QUICK) is None
    )


def test_find_counterexample_limit_variable_is_a_size_returns_none():
    size = Size.named("n")
    n = build.size(size)
    goal = Relation(build.limit(build.divide(build.trace(build.identity(size)), n), n, INFINITY), "=", ONE)
    assert find_counterexample(goal, (), SearchLevel.QUICK) is None
