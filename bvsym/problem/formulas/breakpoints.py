"""Splits the input range where a formula has a kink, a jump, a branch point or a pole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import sympy
from sympy import Expr

from bvsym.errors import InputError
from bvsym.precision import working_precision
from bvsym.problem.formulas.distributions import Distribution, Normal
from bvsym.problem.formulas.enclosures import to_ball
from bvsym.problem.formulas.parser import X
from bvsym.problem.formulas.zeros import find_zeros

MAX_PIECES = 200
GAUSSIAN_WINDOW_RADIUS = 16
"""Standard deviations within which a formula is examined, if it cannot be on the whole line."""


@dataclass(frozen=True)
class Piece:
    """An interval inside which all `formulas` are analytic. An end is a Float if it has no exact form."""

    low: Expr
    high: Expr
    formulas: tuple[Expr, ...]

    @property
    def ends(self) -> list[tuple[Expr, int]]:
        """Each finite end, with the side of it on which the piece lies."""
        return [(end, side) for end, side in ((self.low, 1), (self.high, -1)) if end.is_finite]

    def get_point(self, fraction: Expr = sympy.S.Half) -> Expr:
        """Return the point at `fraction` of the length; an infinite end is replaced by a finite one."""
        low = self.low if self.low.is_finite else sympy.Min(self.high, 2) - 4
        high = self.high if self.high.is_finite else sympy.Max(low, -2) + 4
        return low + (high - low) * fraction


@lru_cache(maxsize=256)
def split_interval(formulas: tuple[Expr, ...], low: Expr, high: Expr) -> tuple[Piece, ...] | None:
    """Return the pieces in order, with `abs` and `sign` resolved; None if the zeros cannot be listed."""
    if all(map(is_entire, formulas)):
        return (Piece(low, high, formulas),)
    result: list[Piece] = []
    kinks = [*_iter_kinks(formula) for formula in formulas]
    arguments = [kinks[0].args[0]] if kinks else [*_iter_critical_arguments(item) for item in formulas]
    breakpoints = {low, high}
    for argument in [*arguments, *[*_iter_critical_arguments(outer) for outer in arguments]]:
        points = find_zeros(argument, low, high)
        if points is None:
            return None
        breakpoints.update(points)
    for start, end in pairwise(sorted(breakpoints)):
        piece = Piece(start, end, formulas)
        subpieces = split_interval(_resolve_kink(piece, kinks[0]), start, end) if kinks else (piece,)
        if subpieces is None:
            return None
        result += subpieces
        if len(result) > MAX_PIECES:
            raise InputError(f"the target and basis have more than {MAX_PIECES} kinks, jumps or poles")
    return tuple(result)


def get_window(distribution: Distribution) -> tuple[Expr, Expr]:
    """Return the support, or for a Gaussian the interval outside which the mass is negligible."""
    radius = GAUSSIAN_WINDOW_RADIUS if isinstance(distribution, Normal) else 1
    return (
        distribution.centre - radius * distribution.scale,
        distribution.centre + radius * distribution.scale,
    )


def split_support(formulas: Sequence[Expr], distribution: Distribution) -> tuple[Piece, ...]:
    """Return the pieces of the support or, if it cannot be split, of its window."""
    return (
        split_interval(tuple(formulas), *distribution.support)
        or split_interval(tuple(formulas), *get_window(distribution))
        or ()
    )


def find_breakpoints(formulas: Sequence[Expr], distribution: Distribution) -> list[float]:
    """Return the interior points of the support at which one of `formulas` may not be smooth."""
    return [float(piece.low) for piece in split_support(formulas, distribution)[1:]]


def is_entire(formula: Expr) -> bool:
    """Whether nothing in the formula could make it fail to be analytic on the real line."""
    return next(_iter_critical_arguments(formula), None) is None


def has_parametric_breakpoints(formula: Expr) -> bool:
    return any(argument.free_symbols - {X} for argument in _iter_critical_arguments(formula))


def _iter_critical_arguments(formula: Expr) -> Iterator[Expr]:
    """The expressions at whose zeros `formula` may not be analytic, inner ones first."""
    for node in sympy.postorder_traversal(formula):
        if not (node.args and node.args[0].has(X)):
            continue
        if isinstance(node, sympy.tan | sympy.cot):
            yield (sympy.cos if isinstance(node, sympy.tan) else sympy.sin)(node.args[0])
        elif isinstance(node, sympy.Abs | sympy.sign | sympy.log) or (
            node.is_Pow and not (node.exp.is_Integer and node.exp > 0)
        ):
            yield node.args[0]


def _iter_kinks(formula: Expr) -> Iterator[Expr]:
    for node in sympy.postorder_traversal(formula):
        if isinstance(node, sympy.Abs | sympy.sign) and node.has(X):
            yield node


def _resolve_kink(piece: Piece, kink: Expr) -> tuple[Expr, ...]:
    with working_precision(2000):
        value = to_ball(kink.args[0].xreplace({X: piece.get_point(sympy.Rational(40, 97))}))
    sign = int(value > 0) - int(value < 0)
    branch = sign * kink.args[0] if isinstance(kink, sympy.Abs) else sympy.Integer(sign)
    return tuple(formula.xreplace({kink: branch}) for formula in piece.formulas)
