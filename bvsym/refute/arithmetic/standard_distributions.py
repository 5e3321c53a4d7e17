"""The standard distributions that variables follow, and each declared distribution as an affine image of one.

The formulas are independent of those in `bvsym.terms`, so that the refuter cross-checks the kernel's.
"""

from collections.abc import Callable, Mapping, Sequence
from math import comb, factorial, prod
from typing import NamedTuple

from flint import fmpq

from bvsym.refute.arithmetic.enclosures import get_sign
from bvsym.refute.arithmetic.formula import (
    HALF,
    ONE,
    ZERO,
    Scalar,
    integer_power,
    multiply_scalars,
    sum_scalars,
    to_integer,
)
from bvsym.refute.arithmetic.functions import PI, absolute, exp, gamma, inverse, log, power, root
from bvsym.refute.arithmetic.integrals import Limit
from bvsym.refute.budget import UndefinedValueError, consume_budget


class StandardDistribution(NamedTuple):
    """`moment` takes an order and `density` a point, before the parameters, which also fill `label`."""

    label: str
    support: tuple[Limit, Limit]
    moment: Callable[..., Scalar]
    density: Callable[..., Scalar]
    is_discrete: bool = False


class StandardForm(NamedTuple):
    """The distribution of `shift + scale * X`, where X has the standard distribution `name`.

    The `parameters` of "finite" are its values and then their probabilities.
    """

    name: str
    parameters: tuple[Scalar, ...] = ()
    shift: Scalar = ZERO
    scale: Scalar = ONE


def get_outcomes(parameters: Sequence[Scalar]) -> list[tuple[Scalar, Scalar]]:
    """Return the (value, probability) pairs of a finite distribution that have nonzero probability."""
    half = len(parameters) // 2
    return [pair for pair in zip(parameters[:half], parameters[half:], strict=True) if pair[1] != 0]


def standardize(name: str, parameters: Sequence[Scalar]) -> StandardForm:
    """Return the standard form of the declared scalar distribution `name`. Raise if it has none."""
    if name not in STANDARD_FORMS:
        raise UndefinedValueError
    return STANDARD_FORMS[name](*parameters)


def _rising_factorial(start: Scalar, count: int) -> Scalar:
    return multiply_scalars(start + k for k in range(count))


def _require_positive(value: Scalar) -> None:
    if get_sign(value) <= 0:
        raise UndefinedValueError


def _compute_poisson_moment(order: int, rate: Scalar) -> Scalar:
    moments: list[Scalar] = [ONE]
    for n in range(order):
        moments.append(rate * sum_scalars(moments[k] * comb(n, k) for k in range(n + 1)))
    return moments[-1]


def _compute_failure_count_moment(order: int, probability: Scalar) -> Scalar:
    odds = (1 - probability) * inverse(probability)
    moments: list[Scalar] = [ONE]
    for n in range(1, order + 1):
        moments.append(odds * sum_scalars(moments[k] * comb(n, k) for k in range(n)))
    return moments[-1]


def _compute_student_moment(order: int, degrees: Scalar) -> Scalar:
    _require_positive(degrees - order)
    factors = (degrees * (k - 1) * inverse(degrees - k) for k in range(2, order + 1, 2))
    return ZERO if order % 2 else multiply_scalars(factors)


def _compute_student_density(t: Scalar, degrees: Scalar) -> Scalar:
    normalizer = gamma((degrees + 1) * HALF) * inverse(gamma(degrees * HALF) * root(degrees) * root(PI))
    return normalizer * power(1 + t * t * inverse(degrees), (degrees + 1) * -HALF)


def _compute_inverse_gamma_moment(order: int, shape: Scalar) -> Scalar:
    _require_positive(shape - order)
    return inverse(_rising_factorial(shape - order, order))


def _compute_normal_density(t: Scalar) -> Scalar:
    return exp(-t * t * HALF) * root(HALF) * inverse(root(PI))


STANDARD_DISTRIBUTIONS = frozendict(
    {
        "normal": StandardDistribution(
            "normal(0, 1)",
            (None, None),
            lambda order: ZERO if order % 2 else fmpq(prod(range(1, order, 2))),
            _compute_normal_density,
        ),
        "laplace": StandardDistribution(
            "laplace(0, 1)",
            (None, None),
            lambda order: ZERO if order % 2 else fmpq(factorial(order)),
            lambda t: exp(-absolute(t)) * HALF,
        ),
        "student-t": StandardDistribution(
            "student-t({})", (None, None), _compute_student_moment, _compute_student_density
        ),
        "uniform": StandardDistribution(
            "uniform(0, 1)", (ZERO, ONE), lambda order: fmpq(1, order + 1), lambda _: ONE
        ),
        "beta": StandardDistribution(
            "beta({}, {})",
            (ZERO, ONE),
            lambda order, a, b: _rising_factorial(a, order) * inverse(_rising_factorial(a + b, order)),
            lambda t, a, b: (
                power(t, a - 1) * power(1 - t, b - 1) * gamma(a + b) * inverse(gamma(a) * gamma(b))
            ),
        ),
        "gamma": StandardDistribution(
            "gamma({}, 1)",
            (ZERO, None),
            lambda order, shape: _rising_factorial(shape, order),
            lambda t, shape: power(t, shape - 1) * exp(-t) * inverse(gamma(shape)),
        ),
        "inverse-gamma": StandardDistribution(
            "inverse-gamma({}, 1)",
            (ZERO, None),
            _compute_inverse_gamma_moment,
            lambda t, shape: power(t, -shape - 1) * exp(-inverse(t)) * inverse(gamma(shape)),
        ),
        "lognormal": StandardDistribution(
            "lognormal(0, {})",
            (ZERO, None),
            lambda order, variance: exp(variance * fmpq(order * order, 2)),
            lambda t, variance: (
                _compute_normal_density(log(t) * inverse(root(variance))) * inverse(t * root(variance))
            ),
        ),
        "poisson": StandardDistribution(
            "poisson({})",
            (ZERO, None),
            _compute_poisson_moment,
            lambda t, rate: exp(t * log(rate) - rate) * inverse(gamma(t + 1)),
            is_discrete=True,
        ),
        "failure-count": StandardDistribution(
            "geometric({}) - 1",
            (ZERO, None),
            _compute_failure_count_moment,
            lambda t, probability: probability * power(1 - probability, t),
            is_discrete=True,
        ),
    }
)
DISCRETE = frozenset({"finite", *(name for name, one in STANDARD_DISTRIBUTIONS.items() if one.is_discrete)})


def _standardize_binomial(trials: Scalar, probability: Scalar) -> StandardForm:
    count = to_integer(trials)
    if count < 0:
        raise UndefinedValueError
    consume_budget(count * count)
    probabilities = (
        integer_power(probability, k) * integer_power(1 - probability, count - k) * comb(count, k)
        for k in range(count + 1)
    )
    return StandardForm("finite", (*map(fmpq, range(count + 1)), *probabilities))


def _standardize_discrete_uniform(low: Scalar, high: Scalar) -> StandardForm:
    first, last = to_integer(low), to_integer(high)
    if last < first:
        raise UndefinedValueError
    consume_budget(count := last - first + 1)
    return StandardForm("finite", (*map(fmpq, range(first, last + 1)), *[fmpq(1, count)] * count))


def _standardize_geometric(probability: Scalar) -> StandardForm:
    if probability == 1:
        return StandardForm("finite", (ONE, ONE))
    return StandardForm("failure-count", (probability,), shift=ONE)


STANDARD_FORMS: Mapping[str, Callable[..., StandardForm]] = frozendict(
    {
        "normal": lambda mean, variance: StandardForm("normal", (), mean, root(variance)),
        "uniform": lambda low, high: StandardForm("uniform", (), low, high - low),
        "laplace": lambda location, scale: StandardForm("laplace", (), location, scale),
        "exponential": lambda rate: StandardForm("gamma", (ONE,), scale=inverse(rate)),
        "gamma": lambda shape, rate: StandardForm("gamma", (shape,), scale=inverse(rate)),
        "chi-squared": lambda degrees: StandardForm("gamma", (degrees * HALF,), scale=fmpq(2)),
        "inverse-gamma": lambda shape, scale: StandardForm("inverse-gamma", (shape,), scale=scale),
        "lognormal": lambda mean, variance: StandardForm("lognormal", (variance,), scale=exp(mean)),
        "student-t": lambda degrees: StandardForm("student-t", (degrees,)),
        "cauchy": lambda location, scale: StandardForm("student-t", (ONE,), location, scale),
        "beta": lambda a, b: StandardForm("beta", (a, b)),
        "poisson": lambda rate: StandardForm("poisson", (rate,)),
        "geometric": _standardize_geometric,
        "bernoulli": lambda probability: _standardize_binomial(ONE, probability),
        "binomial": _standardize_binomial,
        "discrete-uniform": _standardize_discrete_uniform,
    }
)
