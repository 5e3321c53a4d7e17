"""Exponential growth bounds of formulas, which bound their tails under Gaussian inputs."""

from math import prod

import sympy
from sympy import Expr

from bvsym.problem.formulas.distributions import Distribution
from bvsym.problem.formulas.parser import X

type Envelope = tuple[Expr, Expr]
"""(c, a): the formula is at most c exp(a |z|) in size, where z is the standardised input."""

_BOUNDED = (sympy.sin, sympy.cos, sympy.tanh, sympy.atan, sympy.erf, sympy.sign)
_ZERO, _RATE = sympy.S.Zero, sympy.Rational(1, 8)


def find_envelope(formula: Expr, distribution: Distribution, min_score: int = 8) -> Envelope | None:
    """Return a bound that holds for every real z with |z| >= `min_score`, or None if no rule gives one."""
    if not formula.has(X):
        return abs(formula), _ZERO
    if formula == X:
        return abs(distribution.centre) + 3 * distribution.scale, _RATE  # |z| <= 3 exp(|z| / 8)
    if isinstance(formula, _BOUNDED):
        return sympy.Integer(2), _ZERO
    if isinstance(formula, sympy.exp):
        return _bound_exponential(formula.args[0], distribution)
    if isinstance(formula, sympy.sinh | sympy.cosh):
        return find_envelope(
            sympy.exp(formula.args[0]) + sympy.exp(-formula.args[0]), distribution, min_score
        )
    if isinstance(formula, sympy.log):
        return find_envelope(formula.args[0] + 1 / formula.args[0], distribution, min_score)
    if formula.is_Pow and formula.base.is_number:
        return _bound_exponential(formula.exp * sympy.log(formula.base), distribution)
    if formula.is_Pow and formula.exp.is_negative and formula.exp.is_number:
        floor = _find_lower_bound(formula.base, distribution, min_score)
        return None if floor is None else (floor**formula.exp, _ZERO)
    inner = [find_envelope(argument, distribution, min_score) for argument in formula.args]
    parts = [part for part in inner if part is not None]
    if len(parts) < len(inner):
        return None
    sizes, rates = zip(*parts, strict=True)
    if formula.is_Add or isinstance(formula, sympy.Abs):
        return sum(sizes), max(rates)
    if formula.is_Mul:
        return prod(sizes), sum(rates)
    if formula.is_Pow and formula.exp.is_number:
        return sizes[0] ** formula.exp, rates[0] * formula.exp
    return None


def _bound_exponential(exponent: Expr, distribution: Distribution) -> Envelope | None:
    if exponent.is_nonpositive:
        return sympy.S.One, _ZERO
    polynomial = exponent.xreplace({X: distribution.centre + distribution.scale * X}).as_poly(X)
    if polynomial is None or polynomial.degree() > 2 or polynomial.nth(2) > 0:
        return None
    return sympy.exp(polynomial.nth(0)), abs(polynomial.nth(1))


def _find_lower_bound(formula: Expr, distribution: Distribution, min_score: int) -> Expr | None:
    """Return a positive lower bound on |formula|, or None."""
    constant, rest = formula.as_independent(X, as_Add=True)
    if constant.is_positive and rest.is_nonnegative:
        return constant
    if isinstance(formula, sympy.cosh):
        return sympy.S.One
    polynomial = formula.xreplace({X: distribution.centre + distribution.scale * X}).as_poly(X)
    if polynomial is None or not min_score:
        return None
    leading, *lower = map(abs, polynomial.all_coeffs())
    margin = leading - sum(size / min_score**power for power, size in enumerate(lower, 1))
    return margin * min_score ** len(lower) if margin > 0 else None
