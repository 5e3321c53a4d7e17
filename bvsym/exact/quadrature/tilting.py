"""The distribution of one point under the weight exp(-t (z - m)^2), where z is a basis function."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import ceil, floor, lcm, log2

import numpy as np
from numpy.polynomial import chebyshev
from sympy import Expr

from bvsym.exact.integration import get_density, truncate_support
from bvsym.exact.quadrature.rules import Floats, get_unit_rule, place_nodes
from bvsym.problem import Distribution, Normal, X, compile_numpy_function
from bvsym.problem.formulas.breakpoints import Piece, is_entire, split_interval
from bvsym.problem.formulas.enclosures import estimate_vanishing_order
from bvsym.problem.formulas.mesh import build_mesh, subdivide_piece
from bvsym.problem.formulas.zeros import find_zeros

CUTOFF = 6.5
"""exp(-CUTOFF^2) is below the rounding of a float."""

MAX_BRANCHES = 24
MAX_DEGREE = 1024

type Sample = tuple[Floats, Floats, Floats]
"""The values of z and of the target, and their probabilities."""


@dataclass(frozen=True)
class MonotoneBranch:
    """An interval on which z is monotone and all functions are smooth, with a coordinate from 0 to 1."""

    low: float
    high: float
    functions: tuple[Callable[[Floats], Floats], ...]
    """z, the target and the density."""
    flattening: int
    """x leaves each end as this power of the coordinate, which makes a root of that order smooth."""
    mesh: tuple[float, ...]
    """The edges of panels that resolve z and the target, as fractions of the interval."""

    def _map_to_input(self, offsets: Floats) -> tuple[Floats, Floats | float]:
        length, q = self.high - self.low, self.flattening
        if q == 1:
            return self.low + length * offsets, length
        rising, falling = offsets**q, (1 - offsets) ** q
        jacobian = q * (offsets * (1 - offsets)) ** (q - 1) / (rising + falling) ** 2
        inside = np.nextafter(self.low, self.high), np.nextafter(self.high, self.low)
        return np.clip(self.low + length * rising / (rising + falling), *inside), length * jacobian

    def evaluate_z(self, offsets: Floats) -> Floats:
        return self.functions[0](self._map_to_input(offsets)[0])

    def evaluate_sample(self, offsets: Floats, weights: Floats) -> Sample:
        x, jacobian = self._map_to_input(np.clip(offsets, 1e-16, 1 - 2e-16))
        z, target, mass = (function(x) for function in self.functions)
        return z, np.nan_to_num(target), mass * jacobian * weights

    @cached_property
    def ends(self) -> Floats:
        return self.evaluate_z(np.array([0.0, 1.0]))

    @cached_property
    def degree(self) -> int:
        """The degree of a polynomial that resolves the integrands, or `MAX_DEGREE` if none below it does.

        Each interpolant is tested on the mesh, because its own nodes may all miss a narrow peak.
        """
        fractions = place_nodes(np.array(self.mesh), 6)[0].ravel()
        rising, falling = fractions ** (1 / self.flattening), (1 - fractions) ** (1 / self.flattening)
        test_offsets = rising / (rising + falling)
        expected = self._evaluate_integrands(test_offsets)
        size = 32
        while size <= MAX_DEGREE:
            nodes = chebyshev.chebpts1(size)
            series = chebyshev.chebvander(nodes, size - 1).T @ self._evaluate_integrands((nodes + 1) / 2)
            series[0] /= 2
            scales = abs(series).max(axis=0)
            degree = int(np.nonzero((abs(series) > 1e-13 * scales).any(axis=1))[0].max(initial=0))
            if degree < 0.8 * size or size == MAX_DEGREE:
                errors = abs(chebyshev.chebval(2 * test_offsets - 1, series).T - expected * size / 2)
                if (errors <= 1e-10 * abs(series).sum(axis=0)).all():
                    return degree
            size *= 2
        return MAX_DEGREE

    def _evaluate_integrands(self, offsets: Floats) -> Floats:
        z, target, mass = self.evaluate_sample(offsets, np.ones_like(offsets))
        return np.stack([mass * z**2, mass * target**2, mass * target, mass], axis=1)

    def invert_range(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Coordinates that enclose the points whose z lies from `low` to `high`."""
        first, last = self.ends
        sign = 1 if last > first else -1
        bounds = np.stack([low, high][::sign]) * sign
        steps = min(52, 10 + max(0, ceil(log2(abs(last - first) / (high - low).min() + 1e-9))))
        below = np.zeros_like(bounds)
        for step in range(1, steps + 1):
            below += 0.5**step * (self.evaluate_z(below + 0.5**step) * sign < bounds)
        return below[0], below[1] + 0.5**steps


@dataclass(frozen=True)
class BranchSet:
    branches: tuple[MonotoneBranch, ...]
    root: int
    """For large t, means under the weight expand in powers of t^(-1 / (2 root))."""

    @classmethod
    def from_formulas(cls, function: Expr, target: Expr, distribution: Distribution) -> BranchSet | None:
        branches: list[MonotoneBranch] = []
        root = 1
        support = _get_effective_support(function, target, distribution)
        if support is None:
            return None
        for part in split_interval((function, target), *support) or ():
            slope = part.formulas[0].diff(X)
            if slope == 0 or subdivide_piece(part, distribution) is None:
                return None
            critical_points = find_zeros(slope, part.low, part.high) or frozenset()
            for low, high in pairwise(sorted({part.low, part.high, *critical_points})):
                piece = Piece(low, high, part.formulas)
                flattening = lcm(*(_get_root_order(formula, piece) for formula in piece.formulas))
                orders = [estimate_vanishing_order(slope, end, side) for end, side in piece.ends]
                root = lcm(
                    root, flattening, *(int((order + 1).p) for order in orders if order and order.is_finite)
                )
                functions = tuple(map(compile_numpy_function, (*piece.formulas, get_density(distribution))))
                mesh = subdivide_piece(piece, distribution)
                if mesh is None or len(branches) == MAX_BRANCHES:
                    return None
                branches.append(MonotoneBranch(float(low), float(high), functions, flattening, mesh))
        is_resolved = all(branch.degree < MAX_DEGREE for branch in branches)
        return cls(tuple(branches), min(root, 4)) if is_resolved else None

    def sample_all(self, nodes: int) -> Sample:
        """Return a quadrature rule for the unweighted distribution."""
        samples = [
            branch.evaluate_sample(*get_unit_rule(branch.degree // 2 + nodes)) for branch in self.branches
        ]
        z, target, mass = map(np.concatenate, zip(*samples, strict=True))
        return z, target, mass

    def sample_near(self, t: Floats, m: Floats, nodes: int) -> Sample:
        """For each t and m, return a row with a rule for the inputs whose weight is not negligible."""
        samples = []
        for branch in self.branches:
            start, end = branch.invert_range(m - CUTOFF / np.sqrt(t), m + CUTOFF / np.sqrt(t))
            offsets, weights = get_unit_rule(nodes + _round_up(branch.degree * (end - start).max() / 2))
            width = (end - start)[:, None]
            samples.append(branch.evaluate_sample(start[:, None] + width * offsets, width * weights))
        z, target, mass = (np.concatenate(arrays, axis=1) for arrays in zip(*samples, strict=True))
        return z, target, mass


def _round_up(count: float) -> int:
    """Round `count` up to one of few values, because each new Gauss rule is slow to compute."""
    step = 4 if count < 32 else 16
    return step * ceil(count / step)


def _get_effective_support(
    function: Expr, target: Expr, distribution: Distribution
) -> tuple[Expr, Expr] | None:
    """Return the range outside which all integrands are negligible, or None if it cannot be found."""
    if not isinstance(distribution, Normal):
        return distribution.support
    support = truncate_support((function, target), distribution, 200)
    edges = support and build_mesh((function, target), distribution, *support[:2])
    if not edges:
        return None
    x = place_nodes(np.array(edges), 16)[0].ravel()
    scores = (x - float(distribution.centre)) / float(distribution.scale)
    z, y = (np.nan_to_num(compile_numpy_function(formula)(x)) ** 2 for formula in (function, target))
    masses = np.stack([z, y, 1 + 0 * z]) * (1 + scores**4) * np.exp(-(scores**2) / 2)
    significant = scores[(masses > 1e-18 * masses.max(axis=1, keepdims=True)).any(axis=0)]
    low, high = (
        distribution.centre + score * distribution.scale
        for score in (floor(significant[0]), ceil(significant[-1]))
    )
    return low, high


def _get_root_order(formula: Expr, piece: Piece) -> int:
    """q, if the formula expands in powers of |x - end|^(1/q) at the ends; 4 where a logarithm spoils that."""
    if is_entire(formula):
        return 1
    root_order = 1
    for end, side in piece.ends:
        for derivative in range(3):
            order = estimate_vanishing_order(formula.diff(X, derivative), end, side)
            root_order = lcm(root_order, 4 if order is None else order.q if order.is_finite else 1)
    return min(root_order, 6)


def compute_tilted_moments(u: Floats, y: Floats, mass: Floats, highest: int) -> Floats:
    """E[u^a y^b] at [a, b], for a up to `highest` and b up to 2, along the last axis."""
    powers = [np.ones_like(u)]
    for _ in range(highest):
        powers.append(powers[-1] * u)
    weighted = mass * y
    table = np.stack(powers, axis=1) @ np.stack([mass, weighted, weighted * y], axis=2)
    return np.ascontiguousarray(table.transpose(1, 2, 0))
