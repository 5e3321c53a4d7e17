"""k nearest neighbours on one random input, as a double integral whose cost does not depend on N.

At a test point x, the probability of the window that reaches to the neighbour k + 1 has the distribution
Beta(k + 1, N - k). Given that window, the k nearer inputs are independent draws from within it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from flint import arb
lazy from scipy import special

from bvsym.exact.integration import get_density, truncate_support
from bvsym.exact.method import BudgetExceededError
from bvsym.exact.numbers import Number
from bvsym.exact.quadrature.rules import Floats, integrate_cumulatively, matches_enclosures, place_nodes
from bvsym.problem import Normal, Problem, Status, compile_numpy_function
from bvsym.problem.formulas.breakpoints import split_interval
from bvsym.problem.formulas.mesh import build_mesh

WORK_BUDGET = 60_000_000
"""Of evaluations of the target."""

_NODE_COUNTS = (12, 17)
_QUANTILE_SCORES = np.arange(1, 9) * 1.3
_BATCH_SIZE = 400_000
_MAX_BISECTIONS = 40
_EPSILON = float(np.finfo(float).eps)


def compute_neighbor_errors(problem: Problem, k: int, n: int, digits: int) -> tuple[Number, Number] | None:
    """Return the bias, and the variance without noise, for `k` < `n`; None if the quadrature fails."""
    support = truncate_support([problem.target], problem.inputs, 130)
    mesh = support and build_mesh([problem.target], problem.inputs, *support[:2])
    if support is None or not mesh:
        return None
    pieces = split_interval((problem.target,), *support[:2]) or ()
    breakpoints = [float(piece.low) for piece in pieces] + [mesh[-1]]
    is_gaussian = isinstance(problem.inputs, Normal)
    integral = _NeighborIntegral(
        compile_numpy_function(problem.target),
        compile_numpy_function(get_density(problem.inputs)),
        np.array(mesh),
        np.array(breakpoints[1:-1] if is_gaussian else breakpoints),
        float(problem.inputs.scale) if is_gaussian else None,
        k,
        n,
    )
    with np.errstate(all="ignore"):
        x, weights = place_nodes(integral.mesh, _NODE_COUNTS[-1])
        values, masses = np.nan_to_num(integral.target(x)), weights * integral.density(x)
        if not matches_enclosures(problem.target, problem.inputs, values, masses):
            return None
        try:
            coarse, fine = (integral.integrate(count, 10.0 ** -min(digits + 1, 13)) for count in _NODE_COUNTS)
        except BudgetExceededError:
            return None
        errors = 2 * abs(fine - coarse) + integral.bound_rounding(fine) + fine * 10.0 ** -min(digits + 1, 13)
    bias, variance = (
        Number(arb(value, error), Status.CONVERGED) for value, error in zip(fine, errors, strict=True)
    )
    return (bias, variance) if np.isfinite(errors).all() else None


@dataclass
class _NeighborIntegral:
    target: Callable[[Floats], Floats]
    density: Callable[[Floats], Floats]
    mesh: Floats
    breakpoints: Floats
    """The points at which the target or the density is not smooth."""
    gaussian_scale: float | None
    k: int
    n: int
    budget: int = WORK_BUDGET

    def integrate(self, node_count: int, tolerance: float) -> Floats:
        """Return the bias and the variance, by bisecting panels of test points until they converge."""
        edges = self._get_test_edges()
        panels = np.stack([edges[:-1], edges[1:]], axis=1)
        coarse, total = self._integrate_panels(panels, node_count), np.zeros(2)
        for _ in range(_MAX_BISECTIONS):
            middles = panels.mean(axis=1)
            panels = np.stack([panels[:, 0], middles, middles, panels[:, 1]], axis=1).reshape(-1, 2)
            fine = self._integrate_panels(panels, node_count)
            estimate = total + fine.sum(axis=0)
            allowed = (tolerance * estimate + self.bound_rounding(estimate)) / 8
            is_open = (abs(fine[::2] + fine[1::2] - coarse) > allowed).any(axis=1).repeat(2)
            total += fine[~is_open].sum(axis=0)
            if not is_open.any():
                return total
            panels, coarse = panels[is_open], fine[is_open]
        raise BudgetExceededError

    def bound_rounding(self, totals: Floats) -> Floats:
        """Return the effect on `totals` of rounding the target's values, and the ends of narrow windows."""
        length = self.gaussian_scale or self.mesh[-1] - self.mesh[0]
        relative_error = _EPSILON * (50 + self.n / self.k * abs(self.mesh).max() / length)
        absolute_error = self._target_rounding * (2 * np.sqrt(totals) + self._target_rounding)
        return np.asarray(absolute_error + relative_error * totals)

    @cached_property
    def _target_rounding(self) -> float:
        x, weights = place_nodes(self.mesh, 8)
        values = np.nan_to_num(self.target(x))
        errors = abs(np.nan_to_num(self.target(x * (1 + 2 * _EPSILON))) - values) + 2 * _EPSILON * abs(values)
        return float(np.sqrt((weights * self.density(x) * errors**2).sum()))

    @cached_property
    def _window_masses(self) -> Floats:
        """Quantiles of the window's probability, in increasing order, out to negligible tails."""
        levels, shape = special.ndtr(-_QUANTILE_SCORES), (self.k + 1, self.n - self.k)
        lower, upper = special.betaincinv(*shape, [*levels[::-1], 0.5]), special.betainccinv(*shape, levels)
        return np.concatenate([lower, upper])

    def _get_window_radii(self, x: Floats) -> Floats:
        """Return, in a row for each of `x`, the radii of the windows that have `_window_masses`."""
        low, high, x = self.mesh[0], self.mesh[-1], x[:, None]
        if self.gaussian_scale is None:
            lengths = self._window_masses * (high - low)
            return np.asarray(np.maximum(lengths / 2, lengths - np.minimum(x - low, high - x)))
        scores = abs(x - (low + high) / 2) / self.gaussian_scale
        radii = np.full((len(x), len(self._window_masses)), (high - low) / self.gaussian_scale)
        for factor in 0.5**2.0 ** np.arange(5, -26, -1):  # bisection of the logarithm
            masses = special.ndtr(radii * factor - scores) - special.ndtr(-radii * factor - scores)
            radii = np.where(masses >= self._window_masses, radii * factor, radii)
        return np.asarray(radii * self.gaussian_scale)

    def _get_test_edges(self) -> Floats:
        """Return panel edges that include the layers around breakpoints, and the midpoints between them."""
        radii, points = self._get_window_radii(self.breakpoints), self.breakpoints[:, None]
        offsets = np.concatenate([radii[:, ::4], radii[:, ::4] / 2], axis=1)
        midpoints = [(a + b) / 2 for a, b in combinations(self.breakpoints, 2) if b - a < 2 * radii.max()]
        edges = np.concatenate([self.mesh, midpoints, (points - offsets).ravel(), (points + offsets).ravel()])
        return np.asarray(np.unique(np.clip(edges, self.mesh[0], self.mesh[-1])))

    def _integrate_panels(self, panels: Floats, node_count: int) -> Floats:
        x, weights = (array.ravel() for array in place_nodes(panels, node_count))
        radii = self._get_window_radii(x)
        batch_count = 1 + len(x) * node_count * (len(self.mesh) + radii.shape[1]) // _BATCH_SIZE
        batches = np.array_split(np.arange(len(x)), min(batch_count, len(x)))
        errors = np.concatenate(
            [self._compute_pointwise(x[rows], radii[rows], node_count) for rows in batches]
        )
        return np.asarray(
            (errors * (weights * self.density(x))[:, None]).reshape(-1, node_count, 2).sum(axis=1)
        )

    def _compute_pointwise(self, x: Floats, radii: Floats, node_count: int) -> Floats:
        """Return the bias and the variance at each of `x`, in two columns."""
        edges = np.sort(np.column_stack([0 * x, radii, abs(x[:, None] - self.mesh)]))
        edges = np.minimum(edges[:, : (edges < radii[:, -1:]).sum(axis=1).max() + 1], radii[:, -1:])
        r, weights = place_nodes(edges, node_count)
        self.budget -= 2 * r.size
        if self.budget < 0:
            raise BudgetExceededError
        centres, terms = x[:, None, None], np.zeros((3, *r.shape))
        for inputs in (centres - r, centres + r):
            clipped = np.clip(inputs, self.mesh[0], self.mesh[-1])
            masses = weights * self.density(clipped) * (clipped == inputs)
            differences = np.nan_to_num(self.target(clipped)) - np.nan_to_num(self.target(centres))
            terms += [masses, masses * differences, masses * differences**2]
        mass, first, second = integrate_cumulatively(terms)
        mean, mean_square = (np.where(mass > 0, moment / mass, 0) for moment in (first, second))
        probabilities = self._evaluate_beta_density(mass) * terms[0]
        probabilities /= probabilities.sum(axis=(1, 2), keepdims=True)
        mean_error = (probabilities * mean).sum(axis=(1, 2), keepdims=True)
        variance = probabilities * ((mean_square - mean**2) / self.k + (mean - mean_error) ** 2)
        return np.column_stack([mean_error.ravel() ** 2, np.maximum(variance.sum(axis=(1, 2)), 0)])

    def _evaluate_beta_density(self, mass: Floats) -> Floats:
        """Return the density of the window's probability, up to a constant factor."""
        mean = (self.k + 1) / (self.n + 1)
        deviations = np.clip(mass, 0, 1) - mean
        lower = special.xlog1py(self.k, np.maximum(deviations / mean, -1))
        upper = special.xlog1py(self.n - self.k - 1, np.maximum(-deviations / (1 - mean), -1))
        return np.asarray(np.exp(lower + upper))
