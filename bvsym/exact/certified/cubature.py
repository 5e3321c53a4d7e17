"""Gauss-Legendre rules on boxes, with a proved error.

The error bound of `bvsym.exact.integration` is applied to one coordinate at a time.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import ceil, inf, log, prod
from typing import Any, Protocol

import numpy as np
from flint import acb, arb, ctx

from bvsym.exact.integration import get_gauss_rule
from bvsym.precision import working_precision

MAX_BOXES = 12_000
_ELLIPSES = (1.5, 1.8, 2.2, 2.8, 3.6, 5, 7, 11, 20, 50)

type Interval = tuple[float, float]


class Integrand(Protocol):
    """Several functions on the unit cube. Coordinates with equal `labels` may be exchanged."""

    labels: Sequence[Hashable]
    copies: int
    distinct_nodes: bool
    """Whether the functions cannot be evaluated where two coordinates are equal."""

    def bound_magnitude(self, box: Sequence[acb]) -> float:
        """A bound on all the functions; infinite unless they are analytic on the box."""

    def compute_sums(self, nodes: Sequence[Any], weights: Sequence[Any]) -> list[arb]:
        """Weighted sums over a grid. Each coordinate's array has its own axis."""


@dataclass(frozen=True)
class Box:
    integrand: Integrand
    sides: tuple[Interval, ...]
    copies: int
    bounds: tuple[tuple[tuple[float, float], ...], ...] = ()
    """For each coordinate, pairs of an ellipse r and the log of the error of one node on it."""

    def count_nodes(self, log_error: float) -> list[int]:
        """Return the number of nodes that each coordinate needs for an error of exp(`log_error`)."""
        counts: list[int] = []
        for choices in self.bounds:
            count = min((_get_node_count(radius, size, log_error) for radius, size in choices), default=10**6)
            while self.integrand.distinct_nodes and (count % 2 or count in counts):
                count += 1  # rules of different even orders share no node
            counts.append(count)
        return counts


def _get_node_count(radius: float, size: float, log_error: float) -> int:
    return max(1, ceil((size - log_error) / (2 * log(radius))) + 1)


def plan_boxes(
    integrands: Sequence[Integrand], digits: int, report_progress: Callable[[float], None]
) -> list[Box] | None:
    """Cover the cubes with boxes on which the rules converge quickly; None if that takes too many."""
    pending = [Box(item, ((0.0, 1.0),) * len(item.labels), item.copies) for item in integrands]
    total_size, covered = sum(box.copies for box in pending), 0.0
    log_tolerance, max_nodes = -digits * log(10), 12 + 1.2 * digits
    boxes: list[Box] = []
    with working_precision(53):
        for _ in range(MAX_BOXES):
            if not pending:
                return boxes
            box = pending.pop()
            box = replace(
                box, bounds=tuple(_bound_errors(box, axis, log_tolerance) for axis in range(len(box.sides)))
            )
            widths = [high - low for low, high in box.sides]
            slow = [axis for axis, count in enumerate(box.count_nodes(log_tolerance)) if count > max_nodes]
            if not slow:
                boxes.append(box)
                covered += box.copies * prod(widths)
                report_progress(covered / total_size)
            elif min(widths) < 2**-14:
                return None
            else:
                pending += _bisect_box(box, max(slow, key=widths.__getitem__))
    return None


def _bound_errors(box: Box, axis: int, log_tolerance: float) -> tuple[tuple[float, float], ...]:
    real = [acb(arb((low + high) / 2, (high - low) / 2)) for low, high in box.sides]
    low, high = box.sides[axis]
    volume = box.copies * prod(end - start for start, end in box.sides)
    bounds, min_count = [], inf
    for radius in _ELLIPSES:
        real_radius, imaginary_radius = (
            (radius + sign / radius) * (high - low) * 0.25001 for sign in (1, -1)
        )
        ellipse = acb(arb((low + high) / 2, real_radius), arb(0, imaginary_radius))
        largest = box.integrand.bound_magnitude([*real[:axis], ellipse, *real[axis + 1 :]])
        if not largest < inf:
            break
        # The true constant is 32/15: the rest covers the rounding of these floats.
        size = log(2.2 * volume / (radius**2 - 1)) + log(max(largest, 1e-300))
        bounds.append((radius, size))
        count = _get_node_count(radius, size, log_tolerance)
        if count > min_count or count == 1:
            break
        min_count = count
    return tuple(bounds)


def _bisect_box(box: Box, axis: int) -> Iterator[Box]:
    """Bisect side `axis` and every side that is exchangeable with it, so that symmetric boxes are integrated
    once.
    """
    labels, (low, high) = box.integrand.labels, box.sides[axis]
    symmetric_axes = [
        i for i, side in enumerate(box.sides) if (labels[i], side) == (labels[axis], (low, high))
    ]
    halves = (low, (low + high) / 2), ((low + high) / 2, high)
    for chosen, multiplicity in Counter(
        tuple(sorted(c)) for c in product(halves, repeat=len(symmetric_axes))
    ).items():
        new = dict(zip(symmetric_axes, chosen, strict=True))
        yield Box(
            box.integrand,
            tuple(new.get(i, side) for i, side in enumerate(box.sides)),
            box.copies * multiplicity,
        )


def _get_log_error_per_axis(boxes: Sequence[Box], digits: float) -> float:
    """The log of the error that each coordinate of each box may contribute."""
    return -digits * log(10) - log(len(boxes) * len(boxes[0].sides))


def count_points(boxes: Sequence[Box], digits: float) -> int:
    return sum(prod(box.count_nodes(_get_log_error_per_axis(boxes, digits))) for box in boxes)


def integrate_boxes(
    boxes: Sequence[Box], digits: float, report_progress: Callable[[float], None]
) -> list[arb]:
    """Enclosures of the integrals, with an error of at most 10^-digits beside rounding."""
    log_error, total_size, done = _get_log_error_per_axis(boxes, digits), count_points(boxes, digits), 0
    totals: list[arb] = []
    for box in boxes:
        counts, nodes, weights = box.count_nodes(log_error), [], []
        for axis, ((low, high), count) in enumerate(zip(box.sides, counts, strict=True)):
            shape = [-1 if other == axis else 1 for other in range(len(counts))]
            roots, masses = (
                np.array(row, dtype=object).reshape(shape) for row in get_gauss_rule(count, ctx.prec)
            )
            nodes.append(roots * arb((high - low) / 2) + arb((high + low) / 2))
            weights.append(masses * arb((high - low) / 2))
        sums = [value * box.copies for value in box.integrand.compute_sums(nodes, weights)]
        totals = [a + b for a, b in zip(totals, sums, strict=True)] if totals else sums
        done += prod(counts)
        report_progress(done / total_size)
    return [total + arb(0, arb(10) ** -arb(digits)) for total in totals]
