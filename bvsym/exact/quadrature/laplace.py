"""Means over data sets as integrals whose cost does not depend on the number of points.

The fit divides by one quantity S: the sum of z^2 for one weight, or of the squared deviations of z for the
line b + a z, plus the penalty. Now 1 / S^k is the integral of t^(k-1) exp(-t S) over t > 0. For the line,
exp(-t S) is in turn sqrt(N t / pi) times the integral over m of exp(-t sum (z - m)^2). Under these weights
the points are independent, so the moments of their sums follow from those of one point.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, count
from math import exp, sqrt
from typing import Any

import numpy as np
import sympy
from flint import arb
from numpy.polynomial import legendre
from sympy import Expr

from bvsym.exact.method import BudgetExceededError, Part, Request, WeightMoments, assemble_moments
from bvsym.exact.numbers import Number
from bvsym.exact.quadrature.rules import Floats, get_unit_rule, matches_enclosures
from bvsym.exact.quadrature.sums import INVERSE, SUM_U, SUM_UY, SUM_Y, Polynomial, SumMoments
from bvsym.exact.quadrature.tilting import CUTOFF, BranchSet, compute_tilted_moments
from bvsym.problem import Problem, Status, X
from bvsym.problem.formulas.linear_independence import find_coordinates

NODE_COUNTS = (5, 7, 10, 13, 17, 22)
"""Nodes to a panel, in successive refinements."""

_ROUNDING = 4e-15
_BATCH = 400_000
_BUDGET = 50_000_000
"""Of evaluations of the target."""
_HIGH_DEGREE = 80
_FULL_BUDGET_DIGITS = 20


def solve_by_laplace_transform(problem: Problem, request: Request) -> WeightMoments | None:
    basis = _get_centred_basis(problem)
    if basis is None:
        return None
    with np.errstate(all="ignore"):
        branch_set = BranchSet.from_formulas(basis[-1], problem.target, problem.inputs)
        if branch_set is None:
            return None
        z, y, masses = branch_set.sample_all(40)
        pairs = ((basis[-1], z), (problem.target, y))
        if not all(matches_enclosures(formula, problem.inputs, values, masses) for formula, values in pairs):
            return None
        integral = _Integral.from_problem(problem, branch_set, len(basis) == 2, request.parts)
        tolerance = 10.0 ** -min(request.digits - 3, 12.5)
        first = sum(tolerance < 10.0**-digits for digits in (4.5, 7.5))
        if max(branch.degree for branch in branch_set.branches) > _HIGH_DEGREE:
            first = 0  # two cheap runs give an error estimate before the budget ends
            if request.digits < _FULL_BUDGET_DIGITS:
                integral.budget //= 4
        runs: list[Floats] = []
        with suppress(BudgetExceededError):
            for level, nodes in enumerate(NODE_COUNTS[first:]):
                request.progress("refining the quadrature", level / (len(NODE_COUNTS) - first))
                values, sizes = integral.integrate(nodes)
                runs.append(values)
                if (
                    level
                    and (abs(values - runs[-2]) <= tolerance * sizes + integral.bound_rounding(sizes)).all()
                ):
                    break
    if len(runs) < 2:
        return None
    errors = 2 * abs(values - runs[-2]) + integral.bound_rounding(sizes)
    if not (errors <= 1e-3 * sizes + 2 * integral.bound_rounding(sizes)).all():
        return None
    means = [Number(arb(value, error), Status.CONVERGED) for value, error in zip(values, errors, strict=True)]
    moments = assemble_moments(
        basis, request.parts, means, budget_exhausted=tolerance < 1e-12 or integral.budget < 0
    )
    if moments.mean is None:
        return moments
    return replace(
        moments,
        mean=[mean + sympy.Rational(w) for mean, w in zip(moments.mean, integral.limit_weights, strict=True)],
    )


def _get_centred_basis(problem: Problem) -> tuple[Expr, ...] | None:
    """The model as (z,) or (1, z). With an unpenalised intercept z is centred, to avoid cancellation."""
    basis, one = problem.basis, sympy.S.One
    if len(basis) == 1:
        return basis if basis[0].has(X) else None
    if len(basis) > 2 or problem.underdetermined or find_coordinates(one, basis) is None:
        return None
    function = basis[1] if basis[1].has(X) else basis[0]
    if problem.ridge != 0 and not problem.free_intercept:
        return (one, function) if one in basis else None
    middle = function.subs(X, problem.inputs.centre)
    return one, function - (middle if middle.is_finite else 0)


@dataclass
class _Integral:
    """The statistics are of the weights minus their large-sample limit, which avoids cancellation."""

    branch_set: BranchSet
    n: int
    ridge: float
    intercept_ridge: float
    has_intercept: bool
    parts: frozenset[Part]
    limit_weights: Floats
    centre: float
    variance: float
    residual: float
    """The mean square of the target minus the fit `limit_weights`."""
    cancellation: float
    """How many times larger than that difference the target is."""
    budget: int = _BUDGET

    @classmethod
    def from_problem(
        cls, problem: Problem, branch_set: BranchSet, line: bool, parts: frozenset[Part]
    ) -> _Integral:
        n, ridge = int(problem.n), float(problem.ridge)
        z, y, mass = branch_set.sample_all(40)
        design = np.stack([np.ones_like(z), z] if line else [z])
        intercept_ridge = 0.0 if problem.free_intercept else ridge
        penalty = np.diag([intercept_ridge, ridge][-len(design) :])
        start = np.linalg.solve((design * mass) @ design.T + penalty / n, design @ (mass * y))
        centre = float(mass @ z) if line else 0.0
        residual = float(mass @ (y - start @ design) ** 2)
        cancellation = sqrt(float(mass @ y**2) / residual) if residual else 1.0
        return cls(
            branch_set,
            n,
            ridge,
            intercept_ridge,
            line,
            parts,
            start,
            centre,
            float(mass @ (z - centre) ** 2),
            residual,
            cancellation,
        )

    def bound_rounding(self, sizes: Floats) -> Floats:
        """The target's own rounding does not touch the noise's parts."""
        weights = len(self.limit_weights)
        lengths = {Part.MEAN: weights, Part.COVARIANCE: 2 * weights - 1, Part.NOISE: 2 * weights - 1}
        factors = [
            3 if part in (Part.NOISE, Part.NOISE_RESIDUAL) else 3 + min(self.cancellation, 1e16)
            for part in Part
            if part in self.parts
            for _ in range(lengths.get(part, 1))
        ]
        return _ROUNDING * np.array(factors, dtype=np.float64) * sizes

    def integrate(self, nodes: int) -> tuple[Floats, Floats]:
        """The statistics' means, and the sizes against which their errors are judged."""
        z, y, mass = (array[None] for array in self.branch_set.sample_all(3 * nodes))
        totals = self._compute_means(z, y, mass / mass.sum(), None)[:, 0]
        sizes = abs(totals)
        for t, weights in self._iter_t_panels(nodes):
            part, size = self._integrate_panel(t, weights, nodes, sizes)
            totals, sizes = totals + part, sizes + size
            if t[0] * self.n * self.variance > 1 and (size <= 1e-17 * sizes).all():
                break
        return totals, self._get_error_scales(sizes)

    def _get_error_scales(self, sizes: Floats) -> Floats:
        """A mean that vanishes by symmetry is judged against the root mean squares of its factors."""
        sizes, weight_count, start_index = sizes.copy(), len(self.limit_weights), 0
        if Part.MEAN in self.parts:
            scales = [1 + abs(self.centre) / sqrt(self.variance), 1 / sqrt(self.variance)][-weight_count:]
            sizes[:weight_count] += sqrt(self.residual) * np.array(scales)
            start_index = weight_count
        for _ in self.parts & {Part.COVARIANCE, Part.NOISE} if self.has_intercept else ():
            sizes[start_index + 1] += sqrt(sizes[start_index] * sizes[start_index + 2])
            start_index += 3
        return sizes

    def _iter_t_panels(self, nodes: int) -> Iterator[tuple[Floats, Floats]]:
        """Rules for t: near 0, then on a logarithmic scale, then in the power of t that smooths the tail."""
        offsets, weights = get_unit_rule(nodes)
        ends = np.concatenate([branch.ends for branch in self.branch_set.branches])
        scale = (
            self.n * self.variance
            + self.ridge
            + self.centre**2 * self.n * self.intercept_ridge / (self.n + self.intercept_ridge)
        )
        t = min(1 / scale, 6 / abs(ends - self.centre).max() ** 2)
        yield t * offsets, t * weights
        spacings = np.diff(np.unique(ends if self.has_intercept else np.append(ends, 0.0)))
        finest = min(
            spacings[spacings > 1e-9 * sqrt(self.variance)].min(),
            sqrt(self.variance) * 20 / max(20, *(branch.degree for branch in self.branch_set.branches)),
        )
        last = 50 / self.ridge if self.ridge else (nodes * self.branch_set.root**2 / finest) ** 2
        while t < last:
            points = t * np.exp(1.5 * offsets)
            yield points, 1.5 * weights * points
            t *= exp(1.5)
        if not self.ridge:
            points = t * offsets ** (-2 * self.branch_set.root)
            yield points, weights * 2 * self.branch_set.root * points / offsets

    def _integrate_panel(
        self, t: Floats, weights: Floats, nodes: int, sizes: Floats
    ) -> tuple[Floats, Floats]:
        """The integrals over one panel of t, and those of their absolute values."""
        if not self.has_intercept:
            values = self._evaluate_integrand(t, np.zeros_like(t), nodes) * weights
            return values.sum(axis=1), abs(values).sum(axis=1)
        offsets, masses = get_unit_rule(nodes)
        last_terms = (legendre.legvander(2 * offsets - 1, nodes - 1) * masses[:, None])[:, -2:] * 2 * nodes
        edges = [self._get_m_edges(value) for value in t]
        owner = np.concatenate([np.full(len(row) - 1, index) for index, row in enumerate(edges)])
        low, width = np.concatenate([row[:-1] for row in edges]), np.concatenate(list(map(np.diff, edges)))
        total, size = np.zeros_like(sizes), np.zeros_like(sizes)
        for halvings in count():
            m = low[:, None] + width[:, None] * offsets
            values = self._evaluate_integrand(np.repeat(t[owner], nodes), m.ravel(), nodes).reshape(
                -1, *m.shape
            )
            values *= (weights[owner] * width)[:, None]
            magnitudes = abs(values) @ masses
            # A Gauss rule is exact to twice the degree at which the Legendre series is cut off here.
            error = abs(values @ last_terms).sum(axis=2) ** 2 / np.maximum(magnitudes, 1e-300)
            scale = self._get_error_scales(sizes + size + magnitudes.sum(axis=1))
            allowed = 10.0 ** -min(0.9 * nodes + 1, 14) * scale + self.bound_rounding(scale)
            unconverged = (error > allowed[:, None]).any(axis=0) & (halvings < 6)
            total += (values[:, ~unconverged] @ masses).sum(axis=1)
            size += magnitudes[:, ~unconverged].sum(axis=1)
            if not unconverged.any():
                break
            owner, width = np.tile(owner[unconverged], 2), np.tile(width[unconverged] / 2, 2)
            low = np.concatenate([low[unconverged], low[unconverged] + width[: unconverged.sum()]])
        return total, size

    def _get_m_edges(self, t: float) -> Floats:
        """First panels for m: about the bulk of the weight, and graded towards the ends of the branches."""
        width, mass = 1 / sqrt(t), self.n + self.intercept_ridge
        ends = np.unique([branch.ends for branch in self.branch_set.branches])
        margin, length = CUTOFF * width / sqrt(self.n), ends[-1] - ends[0]
        bulk = sqrt((self.variance + width**2 / 2) / mass) * np.array([-9, -3.5, 0, 3.5, 9])
        low, high = ends[0] - margin, ends[-1] + margin
        edges: list[Floats] = [self.centre * self.n / mass + bulk, np.array([low, high])]
        if width < length / 2:
            steps = 3 * width * 5.0 ** np.arange(np.log(length / 6 / width) / np.log(5))
            edges.append((ends[:, None] + np.concatenate([-steps, [0], steps])).ravel())
        return np.unique(np.clip(np.concatenate(edges), low, high))

    def _evaluate_integrand(self, t: Floats, m: Floats, nodes: int) -> Floats:
        columns = sum(3 * nodes + branch.degree // 2 for branch in self.branch_set.branches)
        batches = np.array_split(np.arange(len(t)), 1 + len(t) * columns // _BATCH)
        return np.concatenate([self._evaluate_batch(t[rows], m[rows], nodes) for rows in batches], axis=1)

    def _evaluate_batch(self, t: Floats, m: Floats, nodes: int) -> Floats:
        z, y, mass = self.branch_set.sample_near(t, m, 3 * nodes)
        self.budget -= z.size
        if self.budget < 0:
            raise BudgetExceededError
        exponent = -t[:, None] * (z - m[:, None]) ** 2
        tilted = mass * np.exp(exponent)
        total = tilted.sum(axis=1)
        logarithm = np.log(total)
        if self.n > 50:  # the n-th power would magnify the rounding of a total near 1
            close = exponent.min(axis=1) > -0.9 * CUTOFF**2
            precise = np.log1p((mass * np.expm1(exponent)).sum(axis=1) / mass.sum(axis=1))
            logarithm = np.where(close & (total > 0.5), precise, logarithm)
        weight = np.exp(self.n * logarithm - t * (self.ridge + self.intercept_ridge * m**2))
        if self.has_intercept:
            weight *= np.sqrt((self.n + self.intercept_ridge) * t / np.pi)
        values: Floats = self._compute_means(z, y, tilted / total[:, None], t) * weight
        values[:, ~(weight > 0)] = 0
        return values

    def _compute_means(self, z: Floats, y: Floats, mass: Floats, t: Floats | None) -> Floats:
        """For each row's distribution, return the terms divided by S, or without `t` the other terms."""
        y = y - self.limit_weights[-1] * z - (self.limit_weights[0] if self.has_intercept else 0)
        centres = [np.einsum("ij,ij->i", mass, values) * self.has_intercept for values in (z, y)]
        single = compute_tilted_moments(
            z - centres[0][:, None], y - centres[1][:, None], mass, 4 if self.has_intercept else 2
        )
        moments = SumMoments(single, self.n)
        means = [
            moments.compute_mean(statistic, 0)
            if t is None
            else moments.compute_mean(statistic, 1) + t * moments.compute_mean(statistic, 2)
            for statistic in self._iter_statistics(*centres)
        ]
        return np.stack([mean + np.zeros(len(z)) for mean in means])

    def _iter_statistics(self, z: Floats, y: Floats) -> Iterator[Polynomial]:
        """Yield the statistics in the order of `Part`, in sums of deviations from the centres z and y."""
        n, ridge, start = self.n, self.ridge, self.limit_weights
        inverse: list[list[Any]]
        if self.has_intercept:
            # The penalty on the intercept is an observation at z = 0 that counts `prior_count` times.
            prior_count, intercept_residual = self.intercept_ridge, -start[0] - y
            inverse_count = 1 / (n + prior_count)
            sum_u, sum_y = SUM_U - prior_count * z, SUM_Y + prior_count * intercept_residual
            product = SUM_UY - (prior_count * z * intercept_residual + ridge * start[1])
            product -= sum_u * sum_y * inverse_count
            mean_z, mean_y, slope = sum_u * inverse_count + z, sum_y * inverse_count + y, product * INVERSE
            shifts = [mean_y - mean_z * slope, slope]
            fitted = mean_y * mean_y * (n + prior_count) + product * slope
            edge = mean_z * INVERSE * -1
            inverse = [[edge * mean_z * -1 + inverse_count, edge], [edge, INVERSE]]
        else:
            product = SUM_UY - ridge * start[0]
            shifts, fitted, inverse = [product * INVERSE], product * product * INVERSE, [[INVERSE]]
        indices, zero = range(len(shifts)), Polynomial([])
        pairs = list(combinations_with_replacement(indices, 2))

        penalties = [self.intercept_ridge, ridge][-len(shifts) :]
        penalized = [index for index in indices if penalties[index]]

        def compute_shrinkage(a: int, b: int) -> Polynomial:
            """Return an entry of A^-1 P A^-1, for the penalty matrix P and the penalised Gram matrix A."""
            return sum((inverse[a][c] * inverse[c][b] * penalties[c] for c in penalized), zero)

        if Part.MEAN in self.parts:
            yield from shifts
        if Part.COVARIANCE in self.parts:
            yield from (shifts[a] * shifts[b] for a, b in pairs)
        if Part.NOISE in self.parts:
            yield from (inverse[a][b] - compute_shrinkage(a, b) for a, b in pairs)
        if Part.RESIDUAL in self.parts:
            growth = sum((shifts[a] * (shifts[a] + 2 * start[a]) * penalties[a] for a in penalized), zero)
            yield (fitted + growth) * (-1 / n) + self.residual
        if Part.NOISE_RESIDUAL in self.parts:
            trace = sum((compute_shrinkage(a, a) * penalties[a] for a in penalized), zero)
            yield trace * (1 / n) + (1 - len(shifts) / n)
