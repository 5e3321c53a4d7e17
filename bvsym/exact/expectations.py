"""The expectation of a formula over one input, as a closed form or an enclosure."""

from functools import lru_cache

import sympy
from flint import arb, ctx
from sympy import Expr

from bvsym.exact.exponentials import ExponentialSum, NotExponentialSumError, V, rewrite_as_real
from bvsym.exact.integration import enclose_products, estimate_expectation, get_density
from bvsym.exact.numbers import Number
from bvsym.precision import working_precision
from bvsym.problem import Distribution, Normal, Status, X
from bvsym.problem.formulas.breakpoints import (
    Piece,
    has_parametric_breakpoints,
    is_entire,
    split_interval,
)
from bvsym.problem.formulas.call_budget import run_with_call_budget

MAX_INTEGRAL_BITS = 1200
_CHECK_BITS = 160


def split_exactly(formulas: tuple[Expr, ...], low: Expr, high: Expr) -> tuple[Piece, ...] | None:
    """Return the pieces, or None unless all their ends are known exactly."""
    if all(map(is_entire, formulas)):
        return (Piece(low, high, formulas),)
    if _has_parameters(low, high) or any(map(has_parametric_breakpoints, formulas)):
        return None
    pieces = split_interval(formulas, low, high)
    return None if pieces is None or any(piece.high.has(sympy.Float) for piece in pieces) else pieces


def _has_parameters(*formulas: Expr) -> bool:
    return any(formula.free_symbols - {X} for formula in formulas)


def compute_expectation(formula: Expr, distribution: Distribution, search: bool = False) -> Number | None:
    """Return E[formula]; None only if there are parameters and no closed form.

    `search` also tries SymPy's integrator.
    """
    form = _integrate_exponential_sum(formula, distribution)
    if _has_parameters(formula, *distribution.parameters):
        return None if form is None else Number(form)
    if form is None and search:
        form = _integrate_with_sympy(formula, distribution)
    if form is not None and (formula.is_polynomial(X) or _agrees_with_enclosure(form, formula, distribution)):
        return Number(form)
    return _integrate_numerically(formula, distribution, min(ctx.prec, MAX_INTEGRAL_BITS))


@lru_cache(maxsize=4096)
def _integrate_exponential_sum(formula: Expr, distribution: Distribution) -> Expr | None:
    pieces = split_exactly((formula,), *distribution.support)
    if pieces is None:
        return None
    try:
        sums = [(piece, ExponentialSum.from_formula(piece.formulas[0].xreplace({X: V}))) for piece in pieces]
    except NotExponentialSumError:
        return None
    if isinstance(distribution, Normal):
        terms = (
            f.integrate_gaussian_v(distribution.centre, distribution.scale**2, piece.low, piece.high)
            for piece, f in sums
        )
    else:
        terms = (f.integrate_v(piece.low, piece.high) * get_density(distribution) for piece, f in sums)
    return rewrite_as_real(sympy.Add(*terms))


@lru_cache(maxsize=256)
def _integrate_with_sympy(formula: Expr, distribution: Distribution) -> Expr | None:
    if distribution.centre == 0 and formula.xreplace({X: -X}) == -formula:
        return sympy.S.Zero
    pieces = split_exactly((formula,), *distribution.support)
    if pieces is None:
        return None
    form = run_with_call_budget(
        lambda: sympy.Add(*(_integrate_piece(piece, distribution) for piece in pieces)), 2_000_000
    )
    unusable = (sympy.Integral, sympy.Float, sympy.Piecewise, sympy.nan, sympy.oo)
    return None if form is None or form.has(*unusable) else form


def _integrate_piece(piece: Piece, distribution: Distribution) -> Expr:
    integrand = sympy.expand_mul(piece.formulas[0] * get_density(distribution))
    return sympy.integrate(sympy.powsimp(integrand), (X, piece.low, piece.high))


@lru_cache(maxsize=4096)
def _agrees_with_enclosure(form: Expr, formula: Expr, distribution: Distribution) -> bool:
    """SymPy's integrals can be wrong, so a closed form counts only if it lies in an enclosure."""
    with working_precision(_CHECK_BITS):
        value, enclosure = Number(form).ball, _integrate_numerically(formula, distribution, _CHECK_BITS).ball
        return bool(value.is_finite() and enclosure.is_finite() and value.overlaps(enclosure))


@lru_cache(maxsize=4096)
def _integrate_numerically(formula: Expr, distribution: Distribution, precision: int) -> Number:
    enclosure = enclose_products([formula], [sympy.S.One], distribution, precision)
    if enclosure is not None and is_accurate(enclosure[0, 0]):
        return Number(enclosure[0, 0], Status.CERTIFIED)
    estimate = estimate_expectation(formula, distribution)
    return Number(estimate if is_accurate(estimate) else arb("nan"), Status.CONVERGED)


def is_accurate(value: arb) -> bool:
    return bool(value.is_finite() and value.rad() < 1e-9 * (1 + abs(value)))
