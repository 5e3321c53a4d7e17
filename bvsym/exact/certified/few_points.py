"""Up to three points, any basis and any penalty: the integral over data sets, with a proved error."""

import operator
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from itertools import combinations_with_replacement, pairwise
from math import factorial, hypot, inf
from typing import Any

import numpy as np
import sympy
from flint import acb, arb
from sympy import Expr

from bvsym.exact.certified import cubature
from bvsym.exact.certified.charts import Chart, LinearSystem, NewtonChart, build_charts, raise_to_power
from bvsym.exact.expectations import split_exactly
from bvsym.exact.integration import bound_gaussian_tail, find_gaussian_radius
from bvsym.exact.interpolation import is_polynomial_interpolation
from bvsym.exact.method import Part, Request, WeightMoments, assemble_moments
from bvsym.exact.numbers import Number, digits_to_bits
from bvsym.precision import working_precision
from bvsym.problem import Normal, Problem, Status, X
from bvsym.problem.formulas.breakpoints import Piece
from bvsym.problem.formulas.enclosures import to_ball
from bvsym.problem.formulas.growth import Envelope, find_envelope
from bvsym.problem.formulas.mesh import subdivide_piece
from bvsym.problem.formulas.zeros import find_zeros

MAX_POINTS = 3
MAX_DIGITS = 100
WORK_BUDGET = 120_000_000
"""Of operations on balls, roughly."""
_FULL_BUDGET_DIGITS = 20


def solve_few_points(problem: Problem, request: Request) -> WeightMoments | None:
    if problem.n > MAX_POINTS or (problem.free_intercept and problem.underdetermined):
        return None
    basis, is_centred = problem.basis, problem.free_intercept and problem.ridge != 0
    if is_centred:
        basis = (sympy.S.One, *(function for function in basis if function.has(X)))
    distribution, digits = problem.inputs, min(request.digits, MAX_DIGITS)
    (low, high), tail = distribution.support, arb(0)
    if isinstance(distribution, Normal):
        bound = _find_tail_envelope(problem)
        if bound is None:
            return None
        radius = find_gaussian_radius(bound, digits_to_bits(digits))
        low, high, tail = (
            distribution.centre - radius * distribution.scale,
            distribution.centre + radius * distribution.scale,
            bound_gaussian_tail(bound, radius),
        )
    pieces = split_exactly((*basis[is_centred:], problem.target), low, high)
    atlas = build_charts(problem, pieces) if pieces and len(pieces) <= 8 else None
    if pieces is None or atlas is None:
        return None
    count, budget = len(basis), WORK_BUDGET * request.budget_fraction
    if is_polynomial_interpolation(problem) and request.digits < _FULL_BUDGET_DIGITS:
        budget /= 30  # the target is one that polynomial approximation found too costly
    cost = (count**2 + 3 * count + 2) * (problem.n + (3 if Part.NOISE in request.parts else 1))
    if _estimate_point_count(problem, pieces, digits) * cost > budget:
        return None
    integrands = [_Integrand(chart, problem.ridge, request.parts, is_centred) for chart in atlas]
    boxes = cubature.plan_boxes(integrands, digits, partial(request.progress, "bounding the integrand"))
    if boxes is None:
        return None
    while cubature.count_points(boxes, digits) * cost * (1 + digits / 100) > budget:
        digits -= 1
        if digits < (14 if count <= 2 else 7):  # another method gives more
            return None
    with working_precision(digits_to_bits(digits) + 60):
        totals = cubature.integrate_boxes(boxes, digits, partial(request.progress, "integrating"))
        means = [Number(total + arb(0, tail.abs_upper()), Status.CERTIFIED) for total in totals]
        return assemble_moments(basis, request.parts, means, budget_exhausted=digits < request.digits)


def _estimate_point_count(problem: Problem, pieces: Sequence[Piece], digits: int) -> float:
    """Return a low estimate of the cubature's size, which avoids planning it for a fast-varying target."""
    meshes = [subdivide_piece(piece, problem.inputs) for piece in pieces]
    if None in meshes:
        return inf
    # Narrower panels only approach a singular end, and the cubature never has them.
    panel_count = sum(end - start > 2**-14 for mesh in meshes for start, end in pairwise(mesh or ()))
    return (panel_count * (3 + min(digits, 14) / 4)) ** int(problem.n) / factorial(int(problem.n))


def _find_tail_envelope(problem: Problem) -> Envelope | None:
    """Bounds every statistic, times n, where the farthest point is beyond 8 standard deviations."""
    distribution, floor = problem.inputs, problem.ridge
    if floor == 0:
        function = problem.basis[0]
        if len(problem.basis) > 1 or not function.is_polynomial(X):
            return None
        ends = [distribution.centre + side * 8 * distribution.scale for side in (-1, 1)]
        critical_points = find_zeros(function * function.diff(X), -sympy.oo, sympy.oo)
        if critical_points is None or not all(ends[0] < point < ends[1] for point in critical_points):
            return None
        floor = min(function.subs(X, end) ** 2 for end in ends)
    bounds = [
        find_envelope(formula, distribution, min_score=0) for formula in (*problem.basis, problem.target)
    ]
    if None in bounds:
        return None
    sizes, rates = zip(*filter(None, bounds), strict=True)
    total = 1 + problem.n * sum(size**2 for size in sizes)
    size = problem.n**2 * (total * (1 + 1 / floor) + problem.ridge / floor) ** 2
    # A free intercept adds the product of the weights and the mean of the basis.
    return (4 * size * total, 6 * max(rates)) if problem.free_intercept else (size, 4 * max(rates))


class _Integrand:
    """The statistics of one data set, in the order that `assemble_moments` reads them.

    With `is_centred`, the chart lacks the constant function, and its unpenalised weight comes first.
    """

    def __init__(self, chart: Chart, ridge: Expr, parts: frozenset[Part], is_centred: bool) -> None:
        self.chart, self.ridge, self.parts, self.is_centred = chart, ridge, parts, is_centred
        self.labels, self.copies = chart.labels, chart.copies
        self.distinct_nodes = isinstance(chart, NewtonChart)
        self._penalty = float(ridge)

    def _get_radial_factor(self, system: LinearSystem, part: Part) -> Any:
        """The Jacobian, times the powers of the radius that were divided out of this statistic."""
        if system.radius is None:
            return 1
        basis, target = system.orders
        exponents = {
            Part.MEAN: target - basis,
            Part.COVARIANCE: 2 * (target - basis),
            Part.NOISE: -2 * basis,
            Part.RESIDUAL: 2 * target,
        }
        return raise_to_power(system.radius, len(system.rows) - 1 + exponents.get(part, 0))

    def bound_magnitude(self, box: Sequence[acb]) -> float:
        """If Re(A) >= floor > 0 for the matrix A that is inverted, its inverse has norm at most 1 / floor."""
        system = self.chart.build_system(box)
        if not all(entry.is_finite() for row in system.rows for entry in row):
            return inf
        rows, means = _centre_rows(system.rows) if self.is_centred else (system.rows, [])
        entries = [
            [(entry.real.mid(), entry.real.rad(), entry.imag.abs_upper(), entry.abs_upper()) for entry in row]
            for row in rows
        ]
        middle, radius, imaginary, size = np.array(entries, dtype=float).transpose(2, 0, 1)
        design, data = hypot(*size[:, :-1].flat), hypot(*size[:, -1])
        if not design + data + sum(float(mean.abs_upper()) for mean in means) < 1e40:
            return inf
        floor = _bound_least_eigenvalue(
            middle[:, :-1], radius[:, :-1] + 1e-12 * design, imaginary[:, :-1], self._penalty
        )
        if not floor > 0:
            return inf
        weights = design * data / floor
        mean_size = hypot(*(float(mean.abs_upper()) for mean in means))  # bounds the intercept's terms
        sizes = {
            Part.MEAN: weights + mean_size * (1 + weights),
            Part.COVARIANCE: (weights + mean_size * (1 + weights)) ** 2,
            Part.NOISE: (design / floor * (1 + mean_size)) ** 2 + self.is_centred,
            Part.RESIDUAL: data**2 + design * data * weights + self._penalty * weights**2,
            Part.NOISE_RESIDUAL: len(box) * (1 + (self._penalty / floor) ** 2),
        }
        mass = reduce(operator.mul, system.densities)
        return max(
            float((mass * self._get_radial_factor(system, part)).abs_upper()) * sizes[part]
            for part in self.parts
        )

    def compute_sums(self, nodes: Sequence[Any], weights: Sequence[Any]) -> list[arb]:
        system, ridge = self.chart.build_system(nodes), to_ball(self.ridge)
        mass = reduce(operator.mul, (a * b for a, b in zip(weights, system.densities, strict=True)))
        table, means = _centre_rows(system.rows) if self.is_centred else (system.rows, [])
        rows, data, n = [row[:-1] for row in table], [row[-1] for row in table], len(system.rows)
        columns = list(zip(*rows, strict=True))
        dual = len(rows) < len(columns)  # then the smaller matrix, of the rows' products, is inverted
        inverse = _invert_gram_matrix(rows if dual else columns, ridge)
        if dual:
            multipliers = [_dot(row, data) for row in inverse]
            fit = [_dot(column, multipliers) for column in columns]
        else:
            moments = [_dot(column, data) for column in columns]
            fit = [_dot(row, moments) for row in inverse]
        all_weights = [means[-1] - _dot(means[:-1], fit), *fit] if self.is_centred else fit
        pairs = list(combinations_with_replacement(range(len(all_weights)), 2))

        def get_mass(part: Part) -> Any:
            return mass if system.radius is None else mass * self._get_radial_factor(system, part)

        totals = []
        scaled = [weight * get_mass(Part.MEAN) for weight in all_weights] if Part.MEAN in self.parts else []
        totals += [weight.sum() for weight in scaled]
        if Part.COVARIANCE in self.parts:
            if system.radius is not None:
                scaled = [weight * get_mass(Part.COVARIANCE) for weight in all_weights]
            totals += [(scaled[a] * all_weights[b]).sum() for a, b in pairs]
        if Part.NOISE in self.parts:
            if dual:
                gains = [[_dot(column, row) for row in inverse] for column in columns]
            else:
                gains = [[_dot(line, row) for row in rows] for line in inverse]
            if self.is_centred:  # the last column is the gain from the mean of the noise
                intercept_gains = [-_dot(means[:-1], column) for column in zip(*gains, strict=True)]
                gains = [[*intercept_gains, arb(n).rsqrt()], *([*line, 0] for line in gains)]
            totals += [(_dot(gains[a], gains[b]) * get_mass(Part.NOISE)).sum() for a, b in pairs]
        if Part.RESIDUAL in self.parts:
            if dual:
                residual = _dot(multipliers, multipliers) * ridge**2
            else:
                residual = _dot(data, data) - _dot(
                    fit, [b + w * ridge for b, w in zip(moments, fit, strict=True)]
                )
            totals.append((residual * get_mass(Part.RESIDUAL)).sum() / n)
        if Part.NOISE_RESIDUAL in self.parts:
            flat = [entry for row in inverse for entry in row]
            residual = _dot(flat, flat) * ridge**2 + (len(rows) - len(inverse))
            totals.append((residual * get_mass(Part.NOISE_RESIDUAL)).sum() / n)
        return totals


def _centre_rows(rows: Sequence[Sequence[Any]]) -> tuple[list[list[Any]], list[Any]]:
    """Return Helmert's orthonormal contrasts of `rows`, which eliminate an intercept, and their mean."""
    contrasts, sums = [], list(rows[0])
    for count, row in enumerate(rows[1:], 1):
        scale = arb(count * (count + 1)).rsqrt()
        contrasts.append([(total - entry * count) * scale for total, entry in zip(sums, row, strict=True)])
        sums = [total + entry for total, entry in zip(sums, row, strict=True)]
    return contrasts, [total / len(rows) for total in sums]


def _bound_least_eigenvalue(middle: Any, radius: Any, imaginary: Any, ridge: float) -> float:
    """A lower bound on the smaller of Re(B^T B) + ridge and Re(B B^T) + ridge, for each enclosed B."""
    if len(middle) < len(middle[0]):
        middle, radius, imaginary = middle.T, radius.T, imaginary.T
    if len(middle[0]) == 1:
        least = hypot(*np.maximum(abs(middle) - radius, 0).flat)
        return 0.999 * (ridge + least**2) - hypot(*imaginary.flat) ** 2
    _, values, directions = np.linalg.svd(middle, full_matrices=False)
    plain = 0.999 * (ridge + max(values[-1] - hypot(*radius.flat), 0) ** 2) - hypot(*imaginary.flat) ** 2
    # Measured against the centre's own singular values, columns of unlike size do not hide each other.
    scales = np.sqrt(values**2 + ridge)
    if not scales[-1] > 1e-9 * scales[0]:
        return float(plain)
    whitening = abs(directions.T) / scales
    real, other = (hypot(*(errors @ whitening).flat) for errors in (radius, imaginary))
    return float(max(plain, (0.999 * max(1 - real, 0) ** 2 - other**2) * scales[-1] ** 2))


def _dot(first: Iterable[Any], second: Iterable[Any]) -> Any:
    return reduce(operator.add, map(operator.mul, first, second, strict=False))


def _invert_gram_matrix(vectors: Sequence[Sequence[Any]], ridge: arb) -> list[list[Any]]:
    """Return the inverse of the Gram matrix of `vectors` plus `ridge` I, by bordering."""
    inverse: list[list[Any]] = []
    for count, vector in enumerate(vectors):
        border = [_dot(other, vector) for other in vectors[:count]]
        solved = [_dot(row, border) for row in inverse]
        diagonal_entry = reduce(operator.add, (entry * entry for entry in vector), ridge)
        corner = 1 / (diagonal_entry - _dot(border, solved) if count else diagonal_entry)
        opposite = -corner if count else None
        edge = [entry * opposite for entry in solved]
        for a, b in combinations_with_replacement(range(count), 2):
            inverse[a][b] = inverse[b][a] = inverse[a][b] - edge[a] * solved[b]
        inverse = [*([*row, entry] for row, entry in zip(inverse, edge, strict=True)), [*edge, corner]]
    return inverse
