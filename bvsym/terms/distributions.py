"""The registry of named distributions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from fractions import Fraction
from math import comb, factorial, prod

from bvsym.terms.formulas import PI, Constraint, Formula, Operand, call, exp, gamma, log, product, sqrt, total

_HALF = Fraction(1, 2)


class Tail(IntEnum):
    """Which expectations are known to be finite, from the most to the fewest."""

    BOUNDED = auto()
    LIGHT = auto()  # those of exp(t X), for all t
    MODERATE = auto()  # those of all powers of X
    HEAVY = auto()


@dataclass(frozen=True)
class Distribution:
    """A family of distributions. Each callable takes the parameters last, as `Formula` objects.

    The density or mass at x is `unnormalized(x, ...) / normalizer(...)` on the support, which is the open
    interval between its ends, or for a discrete distribution the integers from one to the other.
    """

    name: str
    parameters: tuple[str, ...]
    latex: str
    aliases: tuple[str, ...]  # the names that authors use, in lower case
    tail: Tail
    constraints: Callable[..., Sequence[Constraint]]
    moment: Callable[..., Operand] | None = None  # of a positive integer order
    support: Callable[..., tuple[Operand | None, Operand | None]] = lambda *_: (None, None)
    unnormalized: Callable[..., Operand] | None = None
    normalizer: Callable[..., Operand] = lambda *_: 1
    moment_bound: Callable[..., Operand] | None = None  # only moments of a lower order exist
    generating_function: Callable[..., Operand] | None = None  # of t, if it is finite for all t
    entropy: Callable[..., Operand] | None = None  # in nats
    is_discrete: bool = False
    integer_parameters: tuple[int, ...] = ()  # by position
    reciprocal_parameters: tuple[int, ...] = ()  # the moments are not polynomials in these
    allows_vectors: bool = False


def _require_positive(*parameters: Formula) -> list[Constraint]:
    return [parameter > 0 for parameter in parameters]


def _build_progression(start: Operand, count: int, step: int = 1) -> Formula:
    return product(start + k * step for k in range(count))


def _convert_factorial_moments(order: int, factorial_moment: Callable[[int], Operand]) -> Formula:
    """Return the moment of `order` from the factorial moments, by Stirling numbers of the second kind."""

    def count_partitions(k: int) -> int:
        return int(sum((-1) ** (k - j) * comb(k, j) * j**order for j in range(k + 1)) // factorial(k))

    return total(factorial_moment(k) * count_partitions(k) for k in range(1, order + 1))


def _shift_even_moments(order: int, center: Formula, central_moment: Callable[[int], Operand]) -> Formula:
    return total(center ** (order - k) * central_moment(k) * comb(order, k) for k in range(0, order + 1, 2))


def _sum_powers(order: int, stop: Operand) -> Formula:
    """Return the polynomial in `stop` that is the sum of k^order for k from 0 to `stop` - 1."""
    return _convert_factorial_moments(order, lambda k: _build_progression(stop, k + 1, -1) / (k + 1))


def _build_beta_function(a: Formula, b: Formula) -> Formula:
    return gamma(a) * gamma(b) / gamma(a + b)


def _digamma(x: Operand) -> Formula:
    return call("digamma", x)


_REGISTRY = (
    # A mean and a covariance, and no particular distribution.
    Distribution(
        "moments", ("mean", "covariance"), "", (), Tail.HEAVY, lambda _, v: [v >= 0], allows_vectors=True
    ),
    Distribution(
        "normal",
        ("mean", "covariance"),
        r"\mathcal{N}",
        ("n", "normal", "gaussian", "norm", "mvn"),
        Tail.LIGHT,
        constraints=lambda _, v: [v >= 0],
        moment=lambda n, m, v: _shift_even_moments(n, m, lambda k: v ** (k // 2) * prod(range(1, k, 2))),
        unnormalized=lambda x, m, v: exp(-((x - m) ** 2) / (2 * v)),
        normalizer=lambda _, v: sqrt(2 * PI * v),
        entropy=lambda _, v: (1 + log(2 * PI * v)) / 2,
        allows_vectors=True,
    ),
    Distribution(
        "uniform",
        ("low", "high"),
        r"\mathcal{U}",
        ("u", "unif", "uniform"),
        Tail.BOUNDED,
        constraints=lambda a, b: [a < b],
        moment=lambda n, a, b: total(a**k * b ** (n - k) for k in range(n + 1)) / (n + 1),
        support=lambda a, b: (a, b),
        unnormalized=lambda *_: 1,
        normalizer=lambda a, b: b - a,
        entropy=lambda a, b: log(b - a),
    ),
    Distribution(
        "bernoulli",
        ("probability",),
        r"\mathrm{Bernoulli}",
        ("bern", "ber", "bernoulli"),
        Tail.BOUNDED,
        constraints=lambda p: [p >= 0, p <= 1],
        moment=lambda _, p: p,
        support=lambda _: (0, 1),
        unnormalized=lambda x, p: p**x * (1 - p) ** (1 - x),
        entropy=lambda p: -(p * log(p)) - (1 - p) * log(1 - p),
        is_discrete=True,
    ),
    Distribution(
        "binomial",
        ("trials", "probability"),
        r"\mathrm{Binomial}",
        ("bin", "binom", "binomial"),
        Tail.BOUNDED,
        constraints=lambda _, p: [p >= 0, p <= 1],
        moment=lambda n, m, p: _convert_factorial_moments(n, lambda k: _build_progression(m, k, -1) * p**k),
        support=lambda m, _: (0, m),
        unnormalized=lambda x, m, p: (
            gamma(m + 1) / (gamma(x + 1) * gamma(m - x + 1)) * p**x * (1 - p) ** (m - x)
        ),
        generating_function=lambda t, m, p: (1 + p * (exp(t) - 1)) ** m,
        is_discrete=True,
        integer_parameters=(0,),
    ),
    Distribution(
        "poisson",
        ("rate",),
        r"\mathrm{Poisson}",
        ("poi", "pois", "poiss", "poisson"),
        Tail.LIGHT,
        constraints=_require_positive,
        moment=lambda n, rate: _convert_factorial_moments(n, lambda k: rate**k),
        support=lambda _: (0, None),
        unnormalized=lambda x, rate: rate**x * exp(-rate) / gamma(x + 1),
        generating_function=lambda t, rate: exp(rate * (exp(t) - 1)),
        is_discrete=True,
    ),
    # The number of trials up to the first success. It has no aliases, since authors also count from 0.
    Distribution(
        "geometric",
        ("probability",),
        r"\mathrm{Geometric}",
        (),
        Tail.MODERATE,
        constraints=lambda p: [p > 0, p <= 1],
        moment=lambda n, p: _convert_factorial_moments(n, lambda k: factorial(k) * (1 - p) ** (k - 1) / p**k),
        support=lambda _: (1, None),
        unnormalized=lambda x, p: (1 - p) ** (x - 1) * p,
        is_discrete=True,
        reciprocal_parameters=(0,),
    ),
    Distribution(
        "discrete-uniform",
        ("low", "high"),
        r"\mathrm{DiscreteUniform}",
        ("discreteuniform", "dunif"),
        Tail.BOUNDED,
        constraints=lambda a, b: [a <= b],
        moment=lambda n, a, b: (_sum_powers(n, b + 1) - _sum_powers(n, a)) / (b - a + 1),
        support=lambda a, b: (a, b),
        unnormalized=lambda *_: 1,
        normalizer=lambda a, b: b - a + 1,
        entropy=lambda a, b: log(b - a + 1),
        is_discrete=True,
        integer_parameters=(0, 1),
    ),
    Distribution(
        "exponential",
        ("rate",),
        r"\mathrm{Exponential}",
        ("exp", r"\exp", "expo", "exponential"),
        Tail.MODERATE,
        constraints=_require_positive,
        moment=lambda n, rate: factorial(n) / rate**n,
        support=lambda _: (0, None),
        unnormalized=lambda x, rate: rate * exp(-(rate * x)),
        entropy=lambda rate: 1 - log(rate),
        reciprocal_parameters=(0,),
    ),
    Distribution(
        "gamma",
        ("shape", "rate"),
        r"\mathrm{Gamma}",
        ("gam", "gamma", r"\gamma"),
        Tail.MODERATE,
        constraints=_require_positive,
        moment=lambda n, a, b: _build_progression(a, n) / b**n,
        support=lambda *_: (0, None),
        unnormalized=lambda x, a, b: x ** (a - 1) * exp(-(b * x)),
        normalizer=lambda a, b: gamma(a) / b**a,
        entropy=lambda a, b: a - log(b) + log(gamma(a)) + (1 - a) * _digamma(a),
        reciprocal_parameters=(1,),
    ),
    Distribution(
        "inverse-gamma",
        ("shape", "scale"),
        r"\mathrm{InverseGamma}",
        ("invgamma", "inversegamma"),
        Tail.HEAVY,
        constraints=_require_positive,
        moment=lambda n, a, b: b**n / _build_progression(a - 1, n, -1),
        moment_bound=lambda a, _: a,
        support=lambda *_: (0, None),
        unnormalized=lambda x, a, b: x ** (-a - 1) * exp(-b / x),
        normalizer=lambda a, b: gamma(a) / b**a,
    ),
    Distribution(
        "beta",
        ("alpha", "beta"),
        r"\mathrm{Beta}",
        ("beta", "bet"),
        Tail.BOUNDED,
        constraints=_require_positive,
        moment=lambda n, a, b: _build_progression(a, n) / _build_progression(a + b, n),
        support=lambda *_: (0, 1),
        unnormalized=lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1),
        normalizer=_build_beta_function,
    ),
    Distribution(
        "chi-squared",
        ("degrees",),
        r"\mathrm{Chi-squared}",
        (r"\chi",),
        Tail.MODERATE,
        constraints=_require_positive,
        moment=lambda n, k: _build_progression(k, n, 2),
        support=lambda _: (0, None),
        unnormalized=lambda x, k: x ** (k / 2 - 1) * exp(-x / 2),
        normalizer=lambda k: gamma(k / 2) * exp(k / 2 * log(2)),
    ),
    Distribution(
        "laplace",
        ("location", "scale"),
        r"\mathrm{Laplace}",
        ("lap", "laplace"),
        Tail.MODERATE,
        constraints=lambda _, b: [b > 0],
        moment=lambda n, m, b: _shift_even_moments(n, m, lambda k: b**k * factorial(k)),
        unnormalized=lambda x, m, b: exp(-call("abs", x - m) / b),
        normalizer=lambda _, b: 2 * b,
        entropy=lambda _, b: 1 + log(2 * b),
    ),
    Distribution(
        "lognormal",
        ("mean", "variance"),
        r"\mathrm{Lognormal}",
        ("lognormal", "logn"),
        Tail.MODERATE,
        constraints=lambda _, v: [v > 0],
        moment=lambda n, m, v: exp(n * m + v * n * n / 2),
        support=lambda *_: (0, None),
        unnormalized=lambda x, m, v: exp(-((log(x) - m) ** 2) / (2 * v)) / x,
        normalizer=lambda _, v: sqrt(2 * PI * v),
        entropy=lambda m, v: m + (1 + log(2 * PI * v)) / 2,
        reciprocal_parameters=(0, 1),
    ),
    Distribution(
        "student-t",
        ("degrees",),
        r"\mathrm{t}",
        ("t", "student"),
        Tail.HEAVY,
        constraints=_require_positive,
        moment=lambda n, k: 0 if n % 2 else product(k * (j - 1) / (k - j) for j in range(2, n + 1, 2)),
        moment_bound=lambda k: k,
        unnormalized=lambda x, k: (1 + x**2 / k) ** (-(k + 1) / 2),
        normalizer=lambda k: sqrt(k * PI) * gamma(k / 2) / gamma((k + 1) * _HALF),
    ),
    Distribution(
        "cauchy",
        ("location", "scale"),
        r"\mathrm{Cauchy}",
        ("cauchy",),
        Tail.HEAVY,
        constraints=lambda _, b: [b > 0],
        unnormalized=lambda x, m, b: b / (b**2 + (x - m) ** 2),
        normalizer=lambda *_: PI,
        entropy=lambda _, b: log(4 * PI * b),
    ),
)

DISTRIBUTIONS = frozendict({distribution.name: distribution for distribution in _REGISTRY})
