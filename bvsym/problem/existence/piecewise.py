"""Tail exponents for piecewise polynomial bases such as bins and splines."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import sympy
from sympy import Expr
from sympy.polys.matrices import DomainMatrix

from bvsym.problem.existence.tail_exponents import MomentLimit, TailBounds
from bvsym.problem.formulas.breakpoints import Piece, is_entire, split_interval, split_support
from bvsym.problem.formulas.linear_independence import are_independent, find_coordinates
from bvsym.problem.formulas.parser import X
from bvsym.problem.formulas.printing import format_point
from bvsym.problem.regression import Problem

type Rows = list[list[Expr]]


def analyze_piecewise_tails(problem: Problem) -> tuple[TailBounds, TailBounds] | None:
    """Return the tail bounds of the signal and of the noise, or None if the basis is not of this kind."""
    pieces = split_support(problem.basis, problem.inputs)
    formulas = [*piece.formulas for piece in pieces]
    if len(pieces) == 1 or not all(f.is_polynomial(X) and not f.has(sympy.Float) for f in formulas):
        return None
    if not any(formula.has(X) for formula in formulas):
        return TailBounds(), TailBounds()  # there are finitely many designs
    if not problem.n.is_Integer or problem.n == 1 or any(are_independent([piece]) for piece in pieces):
        return None
    if _has_one_common_slope(pieces):
        # The slope comes from the spread within pieces, and each occupied piece takes one degree of freedom.
        order = max(problem.n - len(pieces), sympy.S.One)
        noise = TailBounds((MomentLimit(order, "the points of each piece lie close together"),))
        return TailBounds(complete=is_entire(problem.target) and problem.inputs.support[0].is_finite), noise
    signal_limits, noise_limits = [], []
    for left, right in pairwise(pieces):
        for dense, sparse in ((left, right), (right, left)):
            for limit, affects_signal in _iter_knot_limits(problem, dense, sparse, left.high):
                noise_limits.append(limit)
                signal_limits += [limit] * affects_signal
    is_in_span = not signal_limits and find_coordinates(problem.target, problem.basis) is not None
    return TailBounds(tuple(signal_limits), is_in_span), TailBounds(tuple(noise_limits), complete=False)


def _iter_knot_limits(
    problem: Problem, dense: Piece, sparse: Piece, knot: Expr
) -> Iterator[tuple[MomentLimit, bool]]:
    """Yield the limits from designs with at most two points in `sparse` and the others in `dense`.

    Each comes with whether it holds without noise too.
    """
    dense_rows, sparse_rows = (_get_taylor_rows(piece, knot) for piece in (dense, sparse))
    pivots = _find_pivots(dense_rows)
    gains = [
        len(_find_pivots(dense_rows + sparse_rows[: k + 1])) - len(pivots) for k in range(len(sparse_rows))
    ]
    if gains[-1] >= 2 or 2 <= problem.n <= len(pivots):
        yield MomentLimit(sympy.S.One, "two points that the fit interpolates nearly coincide"), False
    if gains[0] == 0 < gains[-1] and problem.n > len(pivots):
        # Only a function that vanishes at the knot is free to match the single point in `sparse`.
        cause = f"the only point on one side of the knot x = {format_point(knot)} lies close to it"
        formulas = (*(dense.formulas[index] for index in pivots), problem.target)
        subpieces = split_interval(formulas, dense.get_point(sympy.S.Zero), dense.get_point(sympy.S.One))
        yield MomentLimit(sympy.Rational(1, gains.index(1)), cause), are_independent(subpieces or ())


def _has_one_common_slope(pieces: Sequence[Piece]) -> bool:
    """Whether the basis spans the piecewise constants and x, as `1, x, step(x)` does."""
    slopes = {tuple(formula.diff(X) for formula in piece.formulas) for piece in pieces}
    is_linear = len(slopes) == 1 and not any(slope.has(X) for slope in next(iter(slopes)))
    return is_linear and len(pieces[0].formulas) == len(pieces) + 1


def _get_taylor_rows(piece: Piece, point: Expr) -> Rows:
    """Return the Taylor coefficients of the basis at `point`, one row for each order."""
    polynomials = [sympy.Poly(formula.xreplace({X: X + point}), X) for formula in piece.formulas]
    degree = max(0, *(polynomial.degree() for polynomial in polynomials))
    return [[polynomial.nth(order) for polynomial in polynomials] for order in range(degree + 1)]


def _find_pivots(rows: Rows) -> tuple[int, ...]:
    """Return the indices of a maximal set of independent columns."""
    return tuple(DomainMatrix.from_Matrix(sympy.Matrix(rows)).to_field().rref()[1])
