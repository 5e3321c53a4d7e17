"""Each entry of the registries is complete and correct, and every consumer handles it."""

from fractions import Fraction

import mpmath
import pytest

from bvsym.prove import prove
from bvsym.refute import find_counterexample
from bvsym.terms import build
from bvsym.terms.claims import DistributionClaim, Hypothesis, Relation
from bvsym.terms.densities import build_density, build_entropy, get_support
from bvsym.terms.distributions import DISTRIBUTIONS
from bvsym.terms.formulas import Formula, to_term
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.latex import claim_to_latex, to_latex
from bvsym.terms.operators import OPERATORS, Op
from bvsym.terms.term import Symbol

X = build.symbol(Symbol("x"))
_MPMATH_FUNCTIONS = {
    "abs": abs,
    "max": max,
    "min": min,
    "arcosh": mpmath.acosh,
    "Phi": mpmath.ncdf,
    "Si": mpmath.si,
    "Cin": lambda x: mpmath.euler + mpmath.log(x) - mpmath.ci(x),
}
_NAMED_DISTRIBUTIONS = [name for name in DISTRIBUTIONS if name != "moments"]


def get_reference_function(name):
    inverse_name = "a" + name.removeprefix("arc").removeprefix("ar")
    return _MPMATH_FUNCTIONS.get(name) or getattr(mpmath, name, None) or getattr(mpmath, inverse_name)


def evaluate(term, x=None):
    values = [evaluate(arg, x) for arg in term.args]
    match term.op:
        case Op.NUMBER:
            return mpmath.mpf(term.data.numerator) / term.data.denominator
        case Op.CONSTANT:
            return {"pi": mpmath.pi, "infinity": mpmath.inf}[term.data]
        case Op.SYMBOL:
            return x
        case Op.ADD | Op.MULTIPLY:
            return (mpmath.fsum if term.op is Op.ADD else mpmath.fprod)(values)
        case Op.DIVIDE | Op.POWER:
            return values[0] / values[1] if term.op is Op.DIVIDE else values[0] ** values[1]
        case Op.INDICATOR:
            return int(values[0] < values[1])
    return get_reference_function(term.data)(*values)


def satisfies(constraint, x=None):
    left, sign, right = constraint
    difference = evaluate(left, x) - evaluate(right, x)
    return difference != 0 and (sign == "!=" or (difference > 0) == sign.startswith(">"))


def choose_parameters(name):
    family = DISTRIBUTIONS[name]
    for values in [(0, 1)] if name == "lognormal" else ((6, 9), (6, Fraction(1, 3)), (Fraction(1, 3), 2)):
        parameters = [build.number(value) for value in values[: len(family.parameters)]]
        if all(map(satisfies, family.constraints(*map(Formula, parameters)))):
            return parameters
    raise LookupError(f"no sample parameters satisfy the constraints of {name}")


def compute_mean(name, parameters, function):
    """Return the mean of `function(x, density)` by quadrature or summation."""
    density = build_density(name, X, parameters)
    low, high = map(evaluate, get_support(name, parameters))

    def weigh(x):
        weight = evaluate(density, x)
        return weight * function(x, weight) if weight else 0

    if DISTRIBUTIONS[name].is_discrete:
        return mpmath.fsum(map(weigh, range(int(low), int(min(high, 150)) + 1)))
    breakpoints = [x for x in (0, 1, 6, 30, *(10**k for k in range(2, 22, 2))) if low < x < high]
    return mpmath.quad(weigh, [low, *breakpoints, high])


def test_operators_has_every_operator():
    assert set(OPERATORS) == set(Op)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_formulas_match_reference(name):
    function, reference = FUNCTIONS[name], get_reference_function(name)
    arguments = [X, build.number(1)][: function.arity]
    formulas = list(map(Formula, arguments))
    x = next(x for x in (0.4, 1.7) if not function.domain or satisfies(function.domain(*formulas), x))
    if function.definition:
        expected = reference(*(evaluate(argument, x) for argument in arguments))
        assert evaluate(to_term(function.definition(*formulas)), x) == pytest.approx(expected)
    if function.derivative:
        assert evaluate(to_term(function.derivative(*formulas)), x) == pytest.approx(
            mpmath.diff(reference, x)
        )
    assert "x" in to_latex(build.function(name, *arguments))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_value_is_enclosed_by_kernel_and_refuter(name):
    function = FUNCTIONS[name]
    point = next(
        x
        for x in (Fraction(2, 5), Fraction(17, 10))
        if not function.domain or satisfies(function.domain(Formula(X)), float(x))
    )
    term = build.function(name, *[build.number(point)] * function.arity)
    low, high = (build.number(Fraction(float(evaluate(term))) + Fraction(side, 1000)) for side in (-1, 1))
    for sign, bound in ((">", low), ("<", high)):
        assert prove(Relation(term, sign, bound), ())
        assert not find_counterexample(Relation(term, sign, bound), ())
    assert find_counterexample(Relation(term, "<", low), ())


@pytest.mark.parametrize("name", _NAMED_DISTRIBUTIONS)
def test_distribution_formulas_match_density(name):
    family, parameters = DISTRIBUTIONS[name], choose_parameters(name)
    formulas = list(map(Formula, parameters))
    expected = [(lambda x, _: 1, build.number(1))]
    for order in (1, 2, 3) if family.moment else ():
        expected.append((lambda x, _, order=order: x**order, to_term(family.moment(order, *formulas))))
    if family.generating_function:
        expected.append((lambda x, _: mpmath.exp(x), to_term(family.generating_function(1, *formulas))))
    if entropy := build_entropy(name, parameters):
        expected.append((lambda _, density: -mpmath.log(density), entropy))
    for function, value in expected:
        assert compute_mean(name, parameters, function) == pytest.approx(evaluate(value), rel=1e-5, abs=1e-9)


@pytest.mark.parametrize("name", [name for name in _NAMED_DISTRIBUTIONS if DISTRIBUTIONS[name].moment])
def test_distribution_second_moment_is_proved_and_not_refuted(name):
    variable, parameters = build.symbol(Symbol("X", random=True)), choose_parameters(name)
    claim = DistributionClaim(variable, name, tuple(parameters))
    moment = to_term(DISTRIBUTIONS[name].moment(2, *map(Formula, parameters)))
    goal = Relation(build.expectation(build.power(variable, build.number(2))), "=", moment)
    assert prove(goal, [Hypothesis(claim)]).provided == ()
    assert not find_counterexample(goal, [Hypothesis(claim)])
    assert r"\sim" in claim_to_latex(claim)
