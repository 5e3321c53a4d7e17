"""Evaluates formulas in Arb's complex ball arithmetic, at the current working precision."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from math import prod

import sympy
from flint import acb, arb, fmpq
from sympy import Expr

from bvsym.precision import working_precision
from bvsym.problem.formulas.evaluation import Arithmetic, compile_function
from bvsym.problem.formulas.special_functions import Cin

NOT_FINITE = acb("nan")

_CONSTANTS: dict[Expr, Callable[[], acb | arb]] = {
    sympy.pi: arb.pi,
    sympy.E: arb.const_e,
    sympy.EulerGamma: arb.const_euler,
    sympy.I: lambda: acb(0, 1),
}


def to_complex_ball(constant: Expr) -> acb:
    """Return a ball that encloses `constant`, or `NOT_FINITE` if it uses an unsupported function."""
    if constant.is_Rational or constant.is_Float:
        ratio = sympy.Rational(constant)
        return acb(arb(fmpq(ratio.p, ratio.q)))
    if constant in _CONSTANTS:
        return acb(_CONSTANTS[constant]())
    if isinstance(constant, Cin):
        return to_complex_ball(constant.rewrite_as_ci())
    if isinstance(constant, sympy.hyper) and len(constant.ap) == len(constant.bq) == 1:
        upper, lower, z = map(to_complex_ball, (*constant.ap, *constant.bq, constant.argument))
        return z.hypgeom_1f1(upper, lower)
    if not (constant.is_Add or constant.is_Mul or constant.is_Pow or len(constant.args) == 1):
        return NOT_FINITE
    operands = [to_complex_ball(argument) for argument in constant.args]
    if constant.is_Add:
        return sum(operands, acb(0))
    if constant.is_Mul:
        return prod(operands, start=acb(1))
    if constant.is_Pow:
        return _raise_to_power(operands[0], operands[1])
    return _apply_function(type(constant).__name__, operands[0])


def to_ball(constant: Expr) -> arb:
    """Return a real ball that encloses the real `constant`."""
    return to_complex_ball(constant).real


def compile_ball_function(formula: Expr, analytic: bool = True) -> Callable[[acb], acb]:
    """Compile `formula` to a function on complex balls.

    With `analytic`, the result is finite only if `formula` is analytic on the whole argument.
    """
    return compile_function(
        formula,
        Arithmetic(
            to_complex_ball,
            partial(_apply_function, analytic=analytic),
            partial(_raise_to_power, analytic=analytic),
        ),
    )


def enclose_ellipse(centre: arb, radius: arb, ellipse: int) -> acb:
    """Return a box around the Bernstein ellipse `ellipse` of the interval `centre` ± `radius`."""
    major, minor = (radius * (ellipse + arb(sign) / ellipse) / 2 for sign in (1, -1))
    return acb(centre + arb(0, major.abs_upper()), arb(0, minor.abs_upper()))


def to_fraction(enclosure: arb) -> Fraction:
    """Return the exact midpoint of `enclosure`."""
    mantissa, exponent = enclosure.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def estimate_vanishing_order(formula: Expr, point: Expr, side: int) -> Expr | None:
    """Return the k for which `formula` behaves as |x - point|^k on `side` (1 or -1) of `point`.

    The result is `oo` if the formula is zero there, and None if no power fits, as with a logarithm. It is
    computed from the values at distances 2^-80 and 2^-160.
    """
    with working_precision(2000 if point.is_Float else 14000):
        function, centre = compile_ball_function(formula, analytic=False), to_complex_ball(point)
        near, nearer = (abs(function(centre + side * arb(2) ** -bits)) for bits in (80, 160))
        if not (near.is_finite() and nearer.is_finite()):
            return None
        if not nearer > 0:
            return sympy.oo
        slope = float((near / nearer).log() / (80 * arb.const_log2()))
    order = Fraction(slope).limit_denominator(24)
    return sympy.Rational(order) if abs(slope - order) < 1e-5 else None


def _raise_to_power(base: acb, exponent: acb, analytic: bool = False) -> acb:
    if not analytic and base.contains(0) and exponent.imag == 0 and exponent.real > 0:
        radius = 0 if base.is_zero() else (base.abs_upper() ** exponent.real).abs_upper()
        return acb(arb(0, radius), arb(0, radius))
    return base.pow(exponent, analytic=analytic)


def _apply_function(name: str, z: acb, analytic: bool = False) -> acb:
    match name:
        case "Abs":
            return z.real_abs(analytic)
        case "sign":
            return z.real_sgn(analytic)
        case "log":
            return z.log(analytic=analytic)
        case "re" | "im":
            return acb(z.real if name == "re" else z.imag)
        case "atan" if z.real.contains(0) and not abs(z.imag) < 1:
            return NOT_FINITE
    method = getattr(z, name.lower(), None)
    return method() if method else NOT_FINITE
