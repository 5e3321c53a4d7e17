"""Almost sure signs of formulas, and points that violate a sign condition."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from itertools import product as combinations
from random import Random

from flint import acb, arb, fmpq

from bvsym.refute.arithmetic.calculus import differentiate, substitute
from bvsym.refute.arithmetic.distributions import get_ancestors
from bvsym.refute.arithmetic.enclosures import Box, enclose, get_sign, is_negligible, is_rounding_tolerated
from bvsym.refute.arithmetic.formula import (
    ZERO,
    Atom,
    Formula,
    Scalar,
    Variable,
    clear_denominators,
    collect_terms,
    get_affine_coefficients,
    get_terms,
    get_variables,
    make_monomial,
    sort_variables,
)
from bvsym.refute.arithmetic.matrix import Matrix
from bvsym.refute.arithmetic.standard_distributions import DISCRETE, STANDARD_DISTRIBUTIONS, get_outcomes
from bvsym.refute.budget import UndefinedValueError

type Assignment = dict[Variable, Scalar]

ALLOWED_SIGNS = {"=": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}

_NEIGHBORHOOD_RADIUS = 2.0**-40
_SAMPLE_COUNT = 10
_UNIT_POINTS = [fmpq(*pair) for pair in ((1, 2), (1, 4), (3, 4), (1, 10), (9, 10), (1, 100), (99, 100))]
_POSITIVE_POINTS = [fmpq(*pair) for pair in ((1, 1), (2, 1), (1, 2), (3, 1), (1, 10), (10, 1), (1000, 1))]
_POINTS = {
    (True, True): _UNIT_POINTS,
    (True, False): _POSITIVE_POINTS,
    (False, False): [ZERO] + [x * side for x in _POSITIVE_POINTS for side in (1, -1)],
}
_ANALYTIC = ("variable", "sum", "exp", "log", "sin", "cos", "tanh", "arctan", "erf")


def find_violation(value: Scalar, relation: str) -> Assignment | None:
    """Return a point where `value <relation> 0` fails, or None if it holds.

    Raise if neither can be certified.
    """
    allowed = ALLOWED_SIGNS[relation]
    if not get_variables(value):
        return None if get_sign(value) in allowed else {}
    if relation == "=" and is_rounding_tolerated() and _is_zero_at_samples(value):
        return None
    if relation in ("<", "<=", ">", ">=") and _is_positive(value * sum(allowed), strictly=0 not in allowed):
        return None
    for point in sample_points(value):
        with suppress(UndefinedValueError):
            side = _get_sign_near(value, point)
            if side not in allowed:
                return point
            if relation == "!=" and _is_analytic(value):
                return None
    if clear_denominators(value) == 0:
        return None if 0 in allowed else next(sample_points(value))
    if relation == "!=" and (_is_positive(value, strictly=True) or _is_positive(-value, strictly=True)):
        return None
    raise UndefinedValueError


def _is_zero_at_samples(value: Scalar) -> bool:
    """Return whether `value` is negligible at some sample points, skipping those outside its domain."""
    points = islice(sample_points(value), 1, None, 3)
    boxes: list[Box] = [{x: acb(enclose(at, {})) for x, at in point.items()} for point in points]
    finite = [(box, ball) for box in boxes if (ball := enclose(value, box)).is_finite()]
    return len(finite) > 1 and all(is_negligible(value, box, ball) for box, ball in finite)


def sample_points(*values: Scalar) -> Iterator[Assignment]:
    """Yield points in the support of the variables of `values`, simplest first."""
    order = sort_variables(get_variables(*values) | get_ancestors(*values))
    random = Random(0)
    for attempt in range(_SAMPLE_COUNT if len(order) > 1 else len(_POINTS[False, False])):
        point: Assignment = {}
        for x in order:
            if x.distribution == "finite":
                choices = [at for at, _ in get_outcomes([substitute(arg, point) for arg in x.args])]
            elif x.distribution in DISCRETE:
                choices = [fmpq(k) for k in (0, 1, 2, 3, 10, 100)]
            else:
                low, high = STANDARD_DISTRIBUTIONS[x.distribution].support
                choices = list(_POINTS[low is not None, high is not None])
            choice_index = attempt if len(order) == 1 else random.randrange(1 + 2 * attempt)
            point[x] = choices[choice_index % len(choices)]
        yield point


def _get_sign_near(value: Scalar, point: Assignment) -> int:
    """Return the sign of `value` on a neighborhood of `point` that has positive probability."""
    value = substitute(value, {x: at for x, at in point.items() if x.distribution in DISCRETE})
    if not get_variables(value):
        return get_sign(value)
    ball = enclose(value, {x: acb(enclose(at, {}) + arb(0, _NEIGHBORHOOD_RADIUS)) for x, at in point.items()})
    if not (ball > 0 or ball < 0 or ball.is_zero()):
        raise UndefinedValueError
    return (ball > 0) - (ball < 0)


def _is_analytic(value: Scalar) -> bool:
    """Return whether `value` is analytic in continuous variables.

    If nonzero anywhere, it is then nonzero almost surely.
    """
    for factor in value.atoms if isinstance(value, Formula) else ():
        if isinstance(factor, Variable):
            if not factor.random or factor.distribution in DISCRETE:
                return False
        elif factor.variables and not (factor.name in _ANALYTIC and _is_analytic(factor.args[0])):
            return False
    return True


def _is_positive(value: Scalar, strictly: bool) -> bool:
    if not get_variables(value):
        return get_sign(value) >= strictly
    for test in (
        _is_termwise_positive,
        _is_positive_without_exponential,
        _is_positive_by_cases,
        _is_positive_quadratic,
        _is_positive_on_box,
    ):
        with suppress(UndefinedValueError):
            if test(value, strictly):
                return True
    return False


def _is_termwise_positive(value: Scalar, strictly: bool) -> bool:
    parts = collect_terms(value, get_variables(value))
    if any(
        get_sign(c) < 0 or not all(_is_factor_positive(*p, False) for p in key) for key, c in parts.items()
    ):
        return False
    return not strictly or any(
        get_sign(c) and all(_is_factor_positive(*pair, True) for pair in key) for key, c in parts.items()
    )


def _is_factor_positive(factor: Atom, exponent: int, strictly: bool) -> bool:
    strictly = strictly or exponent < 0
    if isinstance(factor, Variable):
        if factor.distribution == "finite":
            return all(get_sign(at) ** abs(exponent) >= strictly for at, _ in get_outcomes(factor.args))
        signed = STANDARD_DISTRIBUTIONS[factor.distribution].support[0] is None and exponent % 2 == 1
        return not signed and (not strictly or _is_analytic(factor.value))
    if factor.name in ("sum", "root", "gamma"):
        return _is_positive(factor.args[0], strictly)
    return factor.name == "exp" or (not strictly and (factor.name in ("abs", "step") or exponent % 2 == 0))


def _is_positive_without_exponential(value: Scalar, strictly: bool) -> bool:
    """Test positivity after cancelling an exponential factor common to all terms."""
    first, *others = get_terms(value)
    common = [(a, -k) for a, k in first if a.name == "exp" and all((a, k) in key for key in others)]
    return bool(common) and _is_positive(value * make_monomial(common), strictly)


def _is_positive_by_cases(value: Scalar, strictly: bool) -> bool:
    """Test positivity for both values of each step function."""
    steps = [factor for factor in value.atoms if factor.name == "step"] if isinstance(value, Formula) else []
    return bool(steps) and all(_is_positive(substitute(value, {steps[0]: fmpq(k)}), strictly) for k in (0, 1))


def _is_positive_quadratic(value: Scalar, strictly: bool) -> bool:
    order = sort_variables(get_variables(value))
    if any(
        not isinstance(factor, Variable) and factor.variables for key in get_terms(value) for factor, _ in key
    ):
        return False
    rows = [get_affine_coefficients(differentiate(value, x), order) for x in order]
    rows.append([*(row[-1] for row in rows), substitute(value, dict.fromkeys(order, ZERO)) * 2])
    factors = Matrix.from_function(len(rows), len(rows), lambda i, j: rows[i][j]).factor_ldl()
    if factors is None or not factors.pivots:
        return False
    has_positive_minimum = not any(factors.lower.get_column(len(factors.pivots) - 1)[:-1])
    return not strictly or has_positive_minimum or _is_analytic(value)


def _is_positive_on_box(value: Scalar, strictly: bool) -> bool:
    """Test positivity for bounded variables. A multi-affine function attains its minimum at a corner."""
    order = sort_variables(get_variables(value))
    if len(order) > 4 or any(x.distribution not in ("uniform", "beta", "finite") for x in order):
        return False
    ends = [
        [at for at, _ in get_outcomes(x.args)] if x.distribution == "finite" else [ZERO, fmpq(1)]
        for x in order
    ]
    variable_factors = [pair for key in get_terms(value) for pair in key if pair[0].variables]
    if all(isinstance(x, Variable) and (k == 1 or x.distribution == "finite") for x, k in variable_factors):
        signs = [get_sign(substitute(value, dict(zip(order, at, strict=True)))) for at in combinations(*ends)]
        return min(signs) >= (strictly and not (max(signs) and _is_analytic(value)))
    if any(x.distribution == "finite" for x in order):
        return False
    count = 16 if len(order) == 1 else 2
    pieces = [acb(arb(fmpq(2 * k + 1, 2 * count), fmpq(1, 2 * count))) for k in range(count)]
    boxes = combinations(pieces, repeat=len(order))
    return all(enclose(value, dict(zip(order, box, strict=True))) > 0 for box in boxes)
