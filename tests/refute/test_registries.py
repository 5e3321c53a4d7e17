"""The refuter's tables cover the registries of `bvsym.terms`, and agree with independent references."""

from fractions import Fraction

import mpmath
import pytest
from flint import fmpq
from scipy import stats

from bvsym.refute import evaluate_term, find_witness
from bvsym.refute.arithmetic.enclosures import enclose
from bvsym.refute.arithmetic.functions import apply_function
from bvsym.refute.arithmetic.standard_distributions import STANDARD_DISTRIBUTIONS, STANDARD_FORMS, standardize
from bvsym.refute.budget import UndefinedValueError
from bvsym.refute.evaluation.evaluator import EVALUATION_RULES
from bvsym.refute.evaluation.instance import Instance
from bvsym.terms import build
from bvsym.terms.claims import DistributionClaim, Hypothesis
from bvsym.terms.distributions import DISTRIBUTIONS
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.operators import Op
from bvsym.terms.term import Symbol

X = build.symbol(Symbol("X", random=True))
REFERENCE_DISTRIBUTIONS = {
    "normal": ("1 4", stats.norm(1, 2)),
    "uniform": ("1 4", stats.uniform(1, 3)),
    "bernoulli": ("1/4", stats.bernoulli(0.25)),
    "binomial": ("3 1/4", stats.binom(3, 0.25)),
    "poisson": ("3", stats.poisson(3)),
    "geometric": ("1/4", stats.geom(0.25)),
    "discrete-uniform": ("2 5", stats.randint(2, 6)),
    "exponential": ("4", stats.expon(scale=0.25)),
    "gamma": ("3 2", stats.gamma(3, scale=0.5)),
    "inverse-gamma": ("7/2 2", stats.invgamma(3.5, scale=2)),
    "beta": ("2 3", stats.beta(2, 3)),
    "chi-squared": ("3", stats.chi2(3)),
    "laplace": ("1 2", stats.laplace(1, 2)),
    "lognormal": ("1 1/4", stats.lognorm(0.5, scale=float(mpmath.e))),
    "student-t": ("5", stats.t(5)),
    "cauchy": ("1 2", stats.cauchy(1, 2)),
}
MAX_MOMENT_ORDERS = {"cauchy": 0, "inverse-gamma": 3}
REFERENCE_FUNCTIONS = {
    "abs": abs,
    "max": max,
    "min": min,
    "Phi": mpmath.ncdf,
    "Si": mpmath.si,
    "Cin": lambda x: mpmath.euler + mpmath.log(x) - mpmath.ci(x),
    **{f"arc{name}": getattr(mpmath, f"a{name}") for name in ("sin", "cos", "tan")},
    **{f"ar{name}": getattr(mpmath, f"a{name}") for name in ("sinh", "cosh", "tanh")},
}


def to_float(value):
    return float(enclose(value, {}).mid())


def test_evaluation_rules_cover_every_operator():
    assert set(EVALUATION_RULES) == set(Op)


def test_standard_forms_cover_every_distribution():
    assert set(STANDARD_FORMS) == set(REFERENCE_DISTRIBUTIONS) == set(DISTRIBUTIONS) - {"moments"}


def test_unknown_names_are_undefined():
    with pytest.raises(UndefinedValueError):
        standardize("zipf", [fmpq(2)])
    with pytest.raises(UndefinedValueError):
        apply_function("zeta", fmpq(2))


@pytest.mark.parametrize("name", REFERENCE_DISTRIBUTIONS)
def test_moments_match_scipy_or_are_undefined_where_infinite(name):
    parameters, reference = REFERENCE_DISTRIBUTIONS[name]
    claim = DistributionClaim(X, name, tuple(build.number(Fraction(word)) for word in parameters.split()))
    instance = find_witness([Hypothesis(claim)])
    for order in range(1, 5):
        moment = evaluate_term(build.expectation(build.power(X, build.number(order))), instance)
        if order > MAX_MOMENT_ORDERS.get(name, 4):
            assert moment is None
        else:
            assert to_float(moment) == pytest.approx(reference.moment(order), abs=1e-9)


@pytest.mark.parametrize("name", REFERENCE_DISTRIBUTIONS)
def test_density_matches_scipy(name):
    parameters, reference = REFERENCE_DISTRIBUTIONS[name]
    form = standardize(name, [fmpq(word) for word in parameters.split()])
    point = fmpq(1) if DISTRIBUTIONS[name].is_discrete else fmpq(1, 3)
    if form.name == "finite":
        point, actual = form.parameters[0], form.parameters[len(form.parameters) // 2]
    else:
        actual = STANDARD_DISTRIBUTIONS[form.name].density(point, *form.parameters)
    density = reference.pmf if DISTRIBUTIONS[name].is_discrete else reference.pdf
    expected = density(to_float(form.shift + form.scale * point)) * to_float(form.scale)
    assert to_float(actual) == pytest.approx(expected)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_value_and_derivative_match_mpmath(name):
    reference = REFERENCE_FUNCTIONS.get(name) or getattr(mpmath, name)
    point, x = Fraction(7, 5) if name == "arcosh" else Fraction(2, 5), build.symbol(Symbol("x"))
    extra = [1] * (FUNCTIONS[name].arity - 1)
    call = build.function(name, x, *map(build.number, extra))
    for order, term in enumerate((call, build.derivative(call, x))):
        actual = evaluate_term(build.at(term, x, build.number(point)), Instance())
        expected = mpmath.diff(lambda t: reference(t, *extra), float(point), order)
        assert to_float(actual) == pytest.approx(float(expected))
