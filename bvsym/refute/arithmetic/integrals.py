"""Definite integrals of formulas: exact for piecewise polynomials times Gaussians, else atoms with
enclosures.
"""

from collections.abc import Iterator
from contextlib import suppress

from flint import fmpq

from bvsym.refute.arithmetic.calculus import differentiate, make_binder, substitute
from bvsym.refute.arithmetic.enclosures import get_sign
from bvsym.refute.arithmetic.formula import (
    BINDER_NAMES,
    HALF,
    ONE,
    ZERO,
    Atom,
    Formula,
    Monomial,
    Scalar,
    Variable,
    collect_terms,
    get_coefficients,
    get_terms,
    get_variables,
    integer_power,
    make_atom,
    make_monomial,
    sum_scalars,
    to_integer,
)
from bvsym.refute.arithmetic.functions import (
    PI,
    apply_function,
    exp,
    gamma,
    inverse,
    log,
    maximum,
    minimum,
    power,
    root,
)
from bvsym.refute.budget import UndefinedValueError, consume_budget

type Limit = Scalar | None


def integrate(body: Scalar, x: Variable, low: Limit, high: Limit) -> Scalar:
    """Integrate `body` over `x`. None means minus infinity as `low`, and infinity as `high`."""
    if low is not None and high is not None and not get_variables(high - low) and get_sign(high - low) <= 0:
        return -integrate(body, x, high, low) if get_sign(high - low) else ZERO
    ordered = low is None or high is None or not get_variables(high - low)
    return _integrate_piecewise(body, x, low, high) if ordered else _integrate_smooth(body, x, low, high)


def _find_breakpoints(value: Scalar, x: Variable) -> Iterator[tuple[Atom, Scalar, int]]:
    """Yield each step or absolute value of an affine function of `x`, with its root and the sign of its
    slope.
    """
    for factor in value.atoms if isinstance(value, Formula) else ():
        if x not in factor.variables or factor is x or factor.name in BINDER_NAMES:
            continue
        yield from _find_breakpoints(factor.args[0], x)
        if factor.name in ("step", "abs"):
            with suppress(UndefinedValueError):
                offset, slope = get_coefficients(factor.args[0], x, 1)
                yield factor, -offset * inverse(slope), get_sign(slope)


def _integrate_piecewise(body: Scalar, x: Variable, low: Limit, high: Limit) -> Scalar:
    """Integrate between the breakpoints of `body`. Requires `low <= high`."""
    if low is not None and low == high:
        return ZERO
    for factor, boundary, direction in _find_breakpoints(body, x):
        if low is not None:
            boundary = maximum(low, boundary)
        if high is not None:
            boundary = minimum(high, boundary)
        pieces = []
        for start, stop, side in ((low, boundary, -direction), (boundary, high, direction)):
            if start != stop:
                branch = factor.args[0] * side if factor.name == "abs" else fmpq(int(side > 0))
                pieces.append(_integrate_piecewise(substitute(body, {factor: branch}), x, start, stop))
        return sum_scalars(pieces)
    return _integrate_smooth(body, x, low, high)


def _split_exponent(key: Monomial, x: Variable) -> tuple[Scalar, Scalar, Monomial]:
    """Split `key` into `constant * exp(exponent) * rest`, where every term of the exponent depends on `x`."""
    exponent = sum_scalars(factor.args[0] * k for factor, k in key if factor.name == "exp")
    offset = collect_terms(exponent, x.variables).get((), ZERO)
    return exp(offset), exponent - offset, tuple(pair for pair in key if pair[0].name != "exp")


def _integrate_smooth(body: Scalar, x: Variable, low: Limit, high: Limit) -> Scalar:
    summands = []
    for key, coefficient in collect_terms(body, x.variables).items():
        constant, exponent, rest = _split_exponent(key, x)
        summands.append(coefficient * constant * _integrate_monomial(rest, exponent, x, low, high))
    return sum_scalars(summands)


def _integrate_monomial(rest: Monomial, exponent: Scalar, x: Variable, low: Limit, high: Limit) -> Scalar:
    for closed_form in (_integrate_by_parts, _integrate_from_zero, _integrate_beta):
        with suppress(UndefinedValueError):
            return closed_form(rest, exponent, x, low, high)
    return _make_integral_atom(make_monomial(rest) * exp(exponent), x, low, high)


def _extract_power(base: Scalar, factors: dict[Atom, int], exponent: dict[Monomial, Scalar]) -> Scalar:
    """Remove the powers of `base` from `factors` and from the terms of `exponent`, and return their order."""
    order = exponent.pop(next(iter(get_terms(log(base)))), ZERO)
    for factor in list(factors):
        if factor.value == base or (factor.name in ("sum", "root") and factor.args[0] == base):
            order += fmpq(factors.pop(factor), to_integer(factor.args[1]) if factor.name == "root" else 1)
    return order


def _integrate_beta(rest: Monomial, exponent: Scalar, x: Variable, low: Limit, high: Limit) -> Scalar:
    """Integrate x^(a - 1) (1 - x)^(b - 1) from 0 to 1."""
    if low != 0 or high != 1:
        raise UndefinedValueError
    factors, parts = dict(rest), collect_terms(exponent, x.variables)
    a, b = (_extract_power(base, factors, parts) + 1 for base in (x.value, 1 - x.value))
    if factors or parts or get_sign(a) <= 0 or get_sign(b) <= 0:
        raise UndefinedValueError
    return gamma(a) * gamma(b) * inverse(gamma(a + b))


def _integrate_from_zero(rest: Monomial, exponent: Scalar, x: Variable, low: Limit, high: Limit) -> Scalar:
    """Integrate x^a log(x)^m, or x^a exp(-b x) log(x)^m up to infinity. Quadrature fails on singularities."""
    if low != 0:
        raise UndefinedValueError
    factors, parts = dict(rest), collect_terms(exponent, x.variables)
    order = _extract_power(x.value, factors, parts) + 1
    rate, logs = -parts.pop(((x, 1),), ZERO), factors.pop(make_atom("log", x.value).atoms[0], 0)
    if factors or parts or logs < 0 or get_sign(order) <= 0:
        raise UndefinedValueError
    if high is None and get_sign(rate) > 0:
        # Each factor log(x) is one derivative by the order.
        s = Variable()
        transform = gamma(s.value) * power(rate, -s.value) if logs else gamma(order) * power(rate, -order)
        for _ in range(logs):
            transform = differentiate(transform, s)
        return substitute(transform, {s: order})
    if high is None or rate != 0:
        raise UndefinedValueError
    integral: Scalar = ZERO
    for k in range(logs + 1):
        integral = (power(high, order) * integer_power(log(high), k) - integral * k) * inverse(order)
    return integral


def _integrate_by_parts(rest: Monomial, exponent: Scalar, x: Variable, low: Limit, high: Limit) -> Scalar:
    """Integrate x^n exp(b x + a x^2)."""
    degree = dict(rest).get(x, 0)
    if degree < 0 or any(factor is not x for factor, _ in rest):
        raise UndefinedValueError
    consume_budget(degree)
    _, b, a = get_coefficients(exponent, x, 2)

    def get_boundary_term(k: int) -> Scalar:
        ends = []
        for limit, side in ((low, -1), (high, 1)):
            if limit is not None:
                ends.append(integer_power(limit, k) * exp(b * limit + a * limit * limit) * side)
            elif a == 0 and get_sign(b) * side >= 0:
                raise UndefinedValueError
        return sum_scalars(ends)

    if a == 0 and b == 0:
        return get_boundary_term(degree + 1) * fmpq(1, degree + 1)
    if a == 0:
        integral: Scalar = ZERO
        for k in range(degree + 1):
            integral = (get_boundary_term(k) - integral * k) * inverse(b)
        return integral
    if get_sign(a) >= 0:
        raise UndefinedValueError
    width, centre = root(-a), -b * inverse(a) * HALF
    upper = ONE if high is None else apply_function("erf", width * (high - centre))
    lower = -ONE if low is None else apply_function("erf", width * (low - centre))
    integrals = [ZERO, root(PI) * inverse(width) * HALF * exp(b * centre * HALF) * (upper - lower)]
    for k in range(degree):
        integrals.append((get_boundary_term(k) - integrals[-2] * k - b * integrals[-1]) * inverse(a) * HALF)
    return integrals[-1]


def _make_integral_atom(body: Scalar, x: Variable, low: Limit, high: Limit) -> Scalar:
    s = Variable()

    def reparametrize(name: str, start: Scalar, stride: Scalar) -> Scalar:
        return make_binder(name, substitute(body, {x: start + stride * s.value}), s)

    if low is not None and high is not None:
        return reparametrize("integral", low, high - low) * (high - low)
    if low is not None:
        return reparametrize("ray", low, ONE)
    if high is not None:
        return reparametrize("ray", high, -ONE)
    return reparametrize("ray", ZERO, ONE) + reparametrize("ray", ZERO, -ONE)


def sum_series(body: Scalar, x: Variable) -> Scalar:
    """Return the sum of `body` over x = 0, 1, 2, ..."""
    parts = collect_terms(body, x.variables)
    return sum_scalars(
        coefficient * make_binder("series", make_monomial(key), x) for key, coefficient in parts.items()
    )
