"""Enclosures of scalars in Arb balls, and certified signs.

On a complex ball, each function is either analytic or returns a non-finite ball, as `acb.integral` requires.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from flint import acb, arb, ctx, fmpq

from bvsym.precision import working_precision
from bvsym.refute.arithmetic.formula import (
    BINDER_NAMES,
    Atom,
    Formula,
    Scalar,
    clear_denominators,
    get_terms,
    make_monomial,
    to_integer,
)
from bvsym.refute.arithmetic.tail_bounds import bound_tail
from bvsym.refute.budget import UndefinedValueError, consume_budget

type Ball = Any  # an `acb`, for which python-flint has no annotations
type Box = Mapping[Atom, Ball]

_PRECISIONS = (80, 600)
_TOLERANCE = 2.0**-50
_NAN = acb(arb.nan())
_RELATIVE_TOLERANCE = 1e-5

_is_tolerant = ContextVar("is_tolerant", default=False)


@contextmanager
def tolerate_rounding() -> Iterator[None]:
    """Treat a value whose narrow enclosure contains 0 as 0. Results of the block are not certified."""
    token = _is_tolerant.set(True)
    try:
        yield
    finally:
        _is_tolerant.reset(token)


def is_rounding_tolerated() -> bool:
    return _is_tolerant.get()


def is_negligible(value: Scalar, box: Box, ball: arb) -> bool:
    """Return whether `ball`, the enclosure of `value` on `box`, counts as 0 under `tolerate_rounding`.

    The tolerance is relative to the largest term, so that two tiny values do not count as equal.
    """
    if not _is_tolerant.get() or not ball.is_finite() or not ball.contains(0):
        return False
    terms = (enclose(make_monomial(key, coefficient), box) for key, coefficient in get_terms(value).items())
    return ball.is_zero() or any(ball.rad() < abs(term) * _RELATIVE_TOLERANCE for term in terms)


def get_sign(value: Scalar) -> int:
    """Return the certified sign of the constant `value`."""
    if not isinstance(value, Formula):
        return (value > 0) - (value < 0)
    if value.variables:
        raise UndefinedValueError
    for precision in _PRECISIONS:
        ball = enclose(value, {}, precision)
        if ball > 0 or ball < 0:
            return 1 if ball > 0 else -1
        if not is_rounding_tolerated() and clear_denominators(value) == 0:
            return 0
    if is_negligible(value, {}, ball):
        return 0
    raise UndefinedValueError


def enclose(value: Scalar, box: Box, precision: int = _PRECISIONS[0]) -> arb:
    """Return a ball that contains `value` for all values of its variables in `box`."""
    with working_precision(precision):
        ball: arb = _enclose(value, dict(box)).real
    return ball


def _enclose(value: Scalar, cache: dict[Atom, Ball]) -> Ball:
    if not isinstance(value, Formula):
        return acb(arb(value))
    consume_budget(4 * len(value.terms))
    result = acb(0)
    for key, coefficient in value.terms.items():
        part = acb(arb(coefficient))
        for factor, exponent in key:
            if factor not in cache:
                cache[factor] = _enclose_atom(factor, cache)
            part *= cache[factor] if exponent == 1 else cache[factor] ** exponent
        result += part
    return result


def _enclose_atom(factor: Atom, cache: dict[Atom, Ball]) -> Ball:
    if factor.ball is not None and (factor.ball[0] == ctx.prec or factor.name in BINDER_NAMES):
        return factor.ball[1]
    consume_budget(4)
    if factor.name in BINDER_NAMES:
        ball = _enclose_binder(factor, {variable: cache.get(variable, _NAN) for variable in factor.variables})
    elif factor.name == "variable":
        return _NAN
    elif factor.name == "root":
        ball = _enclose_root(_enclose(factor.args[0], cache), to_integer(factor.args[1]))
    else:
        ball = _FUNCTIONS[factor.name](*(_enclose(arg, cache) for arg in factor.args))
    if not factor.variables:
        factor.ball = (ctx.prec, ball)
    return ball


def _enclose_binder(factor: Atom, box: dict[Atom, Ball]) -> Ball:
    body, dummy = factor.args
    assert isinstance(dummy, Formula)
    (variable,) = dummy.variables

    def enclose_body(point: Ball) -> Ball:
        return _enclose(body, {**box, variable: point})

    end, tail_ball = 1, arb(0)
    if factor.name != "integral":
        if box:
            return _NAN
        end, tail_ball = bound_tail(body, variable, lambda constant: _enclose(constant, {}).real)
    if factor.name == "series":
        return sum((enclose_body(acb(k)) for k in range(end + 1)), acb(tail_ball))
    if any(ball.rad() > _TOLERANCE for ball in box.values()):
        # Quadrature does not converge for a wide parameter ball, and a coarse bound suffices.
        return sum(enclose_body(acb(arb(fmpq(2 * k + 1, 8), fmpq(1, 8)))) for k in range(4)) / 4
    result = _integrate_numerically(enclose_body, end)
    return acb(result.real + tail_ball) if all(ball.imag.is_zero() for ball in box.values()) else result


def _integrate_numerically(function: Callable[[Ball], Ball], end: int) -> Ball:
    errors: list[BaseException] = []

    def call_guarded(point: Ball, _analytic: bool) -> Ball:
        """Store an exception until the integration returns, since it cannot propagate through Arb."""
        try:
            return acb(0) if errors else function(point)
        except BaseException as error:
            errors.append(error)
            return acb(0)

    try:
        ball = acb.integral(
            call_guarded, 0, end, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE, eval_limit=1500, use_heap=True
        )
    except SystemError as error:
        errors.append(error)
    if not errors:
        return ball
    # A signal handler can raise on entry to `call_guarded`, and CPython then wraps its exception.
    cause = errors[0]
    while isinstance(cause, SystemError) and cause.__cause__:
        cause = cause.__cause__
    raise cause


def _enclose_root(x: Ball, order: int) -> Ball:
    if x.real > 0:
        return x.root(order)
    if not x.imag.is_zero() or not x.is_finite() or x.real < 0:
        return _NAN
    return acb(arb(0).union(x.real.abs_upper().root(order)))


def _make_piecewise(
    below: Callable[[Ball], Ball], above: Callable[[Ball], Ball], across: Callable[[Ball], Ball]
) -> Callable[[Ball], Ball]:
    def function(x: Ball) -> Ball:
        if x.real > 0 or x.real < 0:
            return above(x) if x.real > 0 else below(x)
        return across(x) if x.imag.is_zero() and x.is_finite() else _NAN

    return function


def _enclose_floor(x: Ball) -> Ball:
    return x.real_floor(analytic=not x.imag.is_zero())


_FUNCTIONS: dict[str, Callable[..., Ball]] = {
    "pi": acb.pi,
    "sum": lambda x: x,
    **{name: getattr(acb, name) for name in ("exp", "sin", "cos", "tanh", "erf")},
    "log": lambda x: x.log() if x.real > 0 else _NAN,
    "gamma": lambda x: x.gamma() if x.real > 0 else _NAN,
    "polygamma": lambda x, order: x.polygamma(order) if x.real > 0 else _NAN,
    "arcsin": lambda x: x.asin() if abs(x.real) < 1 else _NAN,
    "arctan": lambda x: x.atan() if abs(x.imag) < 1 or x.real > 0 or x.real < 0 else _NAN,
    "Si": acb.si,
    "Cin": lambda x: x * x / 4 * (-x * x / 4).hypgeom([1, 1], [2, 2, fmpq(3, 2)]),
    "floor": _enclose_floor,
    "abs": _make_piecewise(acb.__neg__, acb, lambda x: acb(arb(0).union(x.real.abs_upper()))),
    "step": _make_piecewise(
        lambda _: acb(0), lambda _: acb(1), lambda x: x if x.is_zero() else acb(arb(0.5, 0.5))
    ),
    "flat": _make_piecewise(lambda _: acb(0), lambda _: acb(0), lambda _: _NAN),
}
