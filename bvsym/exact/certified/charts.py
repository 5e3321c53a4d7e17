"""Covers the space of data sets with cubes on which the least-squares system is analytic and regular.

Coordinates are complex balls (to bound the integrand) or arrays of real balls (to sum it).
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise, product
from math import factorial
from typing import Any

import numpy as np
import sympy
from flint import acb, ctx
from sympy import Expr

from bvsym.exact.integration import get_density
from bvsym.problem import Problem, X, analyze_moments
from bvsym.problem.formulas.breakpoints import Piece
from bvsym.problem.formulas.enclosures import compile_ball_function, estimate_vanishing_order
from bvsym.problem.formulas.zeros import find_zeros


class SegmentFunction:
    """A formula in a segment's local coordinate, which is also named x."""

    def __init__(self, formula: Expr) -> None:
        self.formula = formula
        self._compiled: dict[int, Callable[[acb], acb]] = {}

    def __call__(self, x: Any) -> Any:
        if ctx.prec not in self._compiled:
            self._compiled[ctx.prec] = compile_ball_function(self.formula)
        function = self._compiled[ctx.prec]
        if isinstance(x, acb):
            return function(x)
        if not self.formula.has(X):
            return function(acb(0)).real
        return np.frompyfunc(lambda point: function(acb(point)).real, 1, 1)(x)

    @cached_property
    def derivative(self) -> SegmentFunction:
        return SegmentFunction(self.formula.diff(X))

    def tighten_difference(self, quotient: Any, points: Sequence[Any]) -> Any:
        """A divided difference also lies in the range of a derivative over the hull of its points."""
        if not isinstance(quotient, acb):
            return quotient
        order = len(points) - 1
        highest_derivative = reduce(lambda function, _: function.derivative, range(order), self)
        other = highest_derivative(reduce(acb.union, points)) / factorial(order)
        return other if not quotient.is_finite() or other.rad() < quotient.rad() else quotient


@dataclass(frozen=True, eq=False)
class Segment:
    """Part of the range, on a coordinate from 0 to 1. The basis, then the target, are its `functions`."""

    functions: tuple[SegmentFunction, ...]
    density: SegmentFunction
    orders: tuple[int, int] = (0, 0)
    """To which the only basis function, and the target, vanish at coordinate 0."""


@dataclass(frozen=True)
class LinearSystem:
    """The design's rows, each with its observation last, after division by powers of a radius."""

    rows: list[list[Any]]
    densities: list[Any]
    radius: Any = None
    orders: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class Chart:
    """Each point lies in its own segment."""

    segments: tuple[Segment, ...]
    copies: int

    @property
    def labels(self) -> Sequence[Hashable]:
        return self.segments

    def build_system(self, coordinates: Sequence[Any]) -> LinearSystem:
        pairs = list(zip(self.segments, coordinates, strict=True))
        rows = [[function(x) for function in segment.functions] for segment, x in pairs]
        return LinearSystem(rows, [segment.density(x) for segment, x in pairs])


class NewtonChart(Chart):
    """Rows are replaced by their divided differences: the same interpolant, and regular where points meet."""

    def build_system(self, coordinates: Sequence[Any]) -> LinearSystem:
        plain, functions = super().build_system(coordinates), self.segments[0].functions
        level, rows = plain.rows, plain.rows[:1]
        for order in range(1, len(coordinates)):
            spans = [coordinates[start : start + order + 1] for start in range(len(level) - 1)]
            level = [
                [
                    function.tighten_difference((b - a) / (span[-1] - span[0]), span)
                    for function, a, b in zip(functions, lower, upper, strict=True)
                ]
                for span, (lower, upper) in zip(spans, pairwise(level), strict=True)
            ]
            rows.append(level[0])
        return LinearSystem(rows, plain.densities)


class CornerChart(Chart):
    """Every point is in a segment that starts at a zero of the only basis function (Duffy's substitution).

    The first point is the farthest out, at the radius r, and the others are at r times their coordinates.
    """

    @property
    def labels(self) -> Sequence[Hashable]:
        return ("radius", *self.segments[1:])

    def build_system(self, coordinates: Sequence[Any]) -> LinearSystem:
        radius = coordinates[0]
        orders = self.segments[0].orders[0], min(segment.orders[1] for segment in self.segments)
        rows, densities = [], []
        for index, (segment, coordinate) in enumerate(zip(self.segments, coordinates, strict=True)):
            x = radius * coordinate if index else radius
            row = []
            for function, order in zip(segment.functions, orders, strict=True):
                value = function(x)
                if order:
                    value = function.tighten_difference(
                        value / raise_to_power(x, order), [x] + [acb(0)] * order
                    )
                row.append(value * raise_to_power(coordinate, order) if index else value)
            rows.append(row)
            densities.append(segment.density(x))
        return LinearSystem(rows, densities, radius, orders)


def raise_to_power(base: Any, exponent: int) -> Any:
    return reduce(lambda result, _: result * base, range(exponent - 1), base) if exponent else 1


def build_charts(problem: Problem, pieces: Sequence[Piece]) -> list[Chart] | None:
    """Return charts that cover all data sets, or None if the fit has a singularity that no chart removes."""
    n, count = int(problem.n), len(problem.basis)
    if problem.ridge == 0 and count == 1:
        return _build_single_function_charts(problem, pieces)
    segments = [_build_segment(problem, piece, piece.low, piece.high) for piece in pieces]
    if problem.ridge != 0 or n == 1:
        return [Chart(*choice) for choice in _iter_assignments(segments, n)]
    flat_somewhere = len(analyze_moments(problem).noise.limits) > 1
    return None if n > count or len(segments) > 1 or flat_somewhere else [NewtonChart((segments[0],) * n, 1)]


def _build_segment(
    problem: Problem, piece: Piece, start: Expr, end: Expr, orders: tuple[int, int] = (0, 0)
) -> Segment:
    substitution = {X: start + (end - start) * X}
    functions = tuple(SegmentFunction(formula.xreplace(substitution)) for formula in piece.formulas)
    return Segment(
        functions,
        SegmentFunction(get_density(problem.inputs).xreplace(substitution) * abs(end - start)),
        orders,
    )


def _iter_assignments(segments: Sequence[Segment], count: int) -> Iterator[tuple[tuple[Segment, ...], int]]:
    """Yield each multiset of `count` segments, with the number of its orderings."""
    multiplicities = Counter(tuple(sorted(choice)) for choice in product(range(len(segments)), repeat=count))
    return ((tuple(segments[index] for index in choice), copies) for choice, copies in multiplicities.items())


def _build_single_function_charts(problem: Problem, pieces: Sequence[Piece]) -> list[Chart] | None:
    n, segments = int(problem.n), []
    for piece in pieces:
        roots = find_zeros(piece.formulas[0], piece.low, piece.high)
        if roots is None or len(roots) > 5 or any(root.has(sympy.Float) for root in roots):
            return None
        for low, high in pairwise(sorted({piece.low, piece.high, *roots})):
            midpoint = (low + high) / 2 if {low, high} <= roots else None
            starts = [
                (start, end, side) for start, end, side in ((low, high, 1), (high, low, -1)) if start in roots
            ]
            for start, end, side in starts:
                order, target_order = (
                    estimate_vanishing_order(formula, start, side) for formula in piece.formulas
                )
                if (
                    order is None
                    or target_order is None
                    or not (order.is_Integer and min(order, target_order).is_Integer)
                ):
                    return None
                orders = int(order), int(min(order, target_order))
                segments.append(
                    _build_segment(problem, piece, start, end if midpoint is None else midpoint, orders)
                )
            if not starts:
                segments.append(_build_segment(problem, piece, low, high))
    corner = [segment for segment in segments if segment.orders[0]]
    if len({segment.orders[0] for segment in corner}) > 1:
        return None
    result = [
        Chart(*choice) for choice in _iter_assignments(segments, n) if not set(choice[0]) <= set(corner)
    ]
    for first in corner:
        result += [
            CornerChart((first, *others), n * copies) for others, copies in _iter_assignments(corner, n - 1)
        ]
    return result
