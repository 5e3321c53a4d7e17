"""Meshes that resolve every feature of a formula, however narrow.

A panel is accepted only if ball arithmetic shows the formula to be analytic and of moderate size in a complex
neighbourhood of it. That bounds all its derivatives, so no peak can hide between the nodes of a Gauss rule.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import sympy
from flint import acb, arb
from sympy import Expr

from bvsym.precision import working_precision
from bvsym.problem.formulas.breakpoints import Piece, split_interval
from bvsym.problem.formulas.distributions import Distribution, Normal
from bvsym.problem.formulas.enclosures import compile_ball_function, enclose_ellipse, to_ball
from bvsym.problem.formulas.parser import X

MAX_PANELS = 4096
MIN_PANEL_WIDTH = 2.0**-46
"""As a fraction of the piece. Only panels next to a singular end of a piece may stay unresolved."""

_ELLIPSE = 4
_MAX_GROWTH = 1000
_NEGLIGIBLE = 1e-12


def build_mesh(
    formulas: Sequence[Expr], distribution: Distribution, low: Expr, high: Expr
) -> list[float] | None:
    """Return the edges of panels from `low` to `high` on which all `formulas` are resolved, or None."""
    edges: set[float] = set()
    for piece in split_interval(tuple(formulas), low, high) or ():
        offsets = subdivide_piece(piece, distribution)
        if offsets is None:
            return None
        start, end = float(piece.low), float(piece.high)
        edges.update((start, end), (start + (end - start) * offset for offset in offsets[1:-1]))
    return sorted(edges)


@lru_cache(maxsize=256)
def subdivide_piece(piece: Piece, distribution: Distribution) -> tuple[float, ...] | None:
    """Return panel edges as fractions of the bounded `piece`; None if floats cannot resolve its formulas."""
    formulas = [formula for formula in piece.formulas if formula.has(X)]
    is_gaussian = isinstance(distribution, Normal)
    if is_gaussian:  # the scale of a formula is set where the density is not negligible
        root_density = sympy.exp(-(((X - distribution.centre) / distribution.scale) ** 2) / 4)
        formulas = [root_density * formula for formula in (1, *formulas)]
    edges, starts, width = [1.0], [0.0], 1.0
    with working_precision(200):
        functions = list(map(compile_ball_function, formulas))
        low, length = to_ball(piece.low), to_ball(piece.high - piece.low)
        scales = [arb(0)] * len(functions)
        while starts:
            centres = [low + length * (start + width / 2) for start in starts]
            for index, function in enumerate(functions):
                values = (function(acb(centre + length * width / 7)) for centre in centres)
                scales[index] = max([scales[index], *(v.abs_lower() for v in values if v.is_finite())])
            unresolved = []
            for start, centre in zip(starts, centres, strict=True):
                box = enclose_ellipse(centre, length * width / 2, _ELLIPSE)
                pairs = zip(functions, scales, strict=True)
                if all(abs(function(box)) <= _MAX_GROWTH * scale + 1e-290 for function, scale in pairs) or (
                    is_gaussian and _is_negligible(functions, scales, centre, length * width / 2)
                ):
                    edges.append(start)
                elif width > MIN_PANEL_WIDTH:
                    unresolved += [start, start + width / 2]
                elif min(start, 1 - start) <= 4 * width:
                    edges.append(start)
                else:
                    return None
            if len(edges) + len(unresolved) > MAX_PANELS:
                return None
            starts, width = unresolved, width / 2
    return tuple(sorted(edges))


def _is_negligible(
    functions: Sequence[Callable[[acb], acb]], scales: Sequence[arb], centre: arb, radius: arb
) -> bool:
    """Whether the panel lies so far in a tail that the squares of `functions` contribute nothing."""
    interval = acb(centre + arb(0, radius.abs_upper()))
    return all(abs(f(interval)) <= _NEGLIGIBLE * scale for f, scale in zip(functions, scales, strict=True))
