"""Piecewise constant bases, such as bins: the fit depends on the inputs only through counts of points.

A cell is a set on which the whole basis is constant. Given the counts, the responses of the cells are
independent, so all moments are expectations over binomial counts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from math import comb

import sympy
from flint import arb, ctx, fmpq
from sympy import Expr

from bvsym.exact.expectations import MAX_INTEGRAL_BITS, compute_expectation, split_exactly
from bvsym.exact.integration import enclose_products
from bvsym.exact.method import Part, Request, WeightMoments
from bvsym.exact.numbers import ZERO, Number, compute_covariance, dot
from bvsym.exact.smoothers import compute_smoother, to_number, to_numbers
from bvsym.problem import Problem, Status, Uniform, X

MAX_RATIONAL_SIZE = 400
"""The number of points up to which the binomial sums are exact."""
MAX_OVERLAPPING_CELLS = 5


@dataclass(frozen=True)
class _Cell:
    """The values of the basis on a cell, its probability, and the target's mean and variance within it."""

    row: tuple[Expr, ...]
    probability: Expr
    mean: Number
    variance: Number


def solve_piecewise_constant(problem: Problem, request: Request) -> WeightMoments | None:
    cells = None if problem.parameters or problem.fixed_inputs else _find_cells(problem)
    if cells is None:
        return None
    active_cells, size = [cell for cell in cells if any(cell.row)], len(problem.basis)
    if len(active_cells) != size:
        return None
    if all(sum(map(bool, cell.row)) == 1 for cell in active_cells):
        return _solve_disjoint_bins(problem, cells)
    if problem.ridge == 0 and len(cells) == size <= MAX_OVERLAPPING_CELLS:
        return _solve_overlapping_steps(problem, cells)
    return None


def _find_cells(problem: Problem) -> list[_Cell] | None:
    """Return the cells, or None unless the basis has several pieces and is a rational constant on each."""
    pieces = split_exactly(problem.basis, *problem.inputs.support) or ()
    if len(pieces) < 2 or not all(value.is_Rational for piece in pieces for value in piece.formulas):
        return None
    indicators: dict[tuple[Expr, ...], Expr] = {}
    for index, piece in enumerate(pieces):
        start = sympy.sign(X - piece.low) if index else 1
        end = sympy.sign(X - piece.high) if index < len(pieces) - 1 else -1
        indicators[piece.formulas] = indicators.get(piece.formulas, 0) + (start - end) / 2
    cells = []
    for row, indicator in indicators.items():
        mass, first, second = (
            compute_expectation(indicator * problem.target**k, problem.inputs) for k in range(3)
        )
        if mass is None or first is None or second is None or not mass.is_closed_form:
            return None
        mean = first / mass
        cells.append(_Cell(row, mass.value, mean, second / mass - mean * mean))
    return cells


def _solve_disjoint_bins(problem: Problem, cells: Sequence[_Cell]) -> WeightMoments:
    """Each weight is the sum of the responses of its bin over the count plus the penalty."""
    size = len(problem.basis)
    mean, signal, noise = [ZERO] * size, [ZERO] * size, [ZERO] * size
    for cell in cells:
        for index in (index for index, height in enumerate(cell.row) if height):
            height = cell.row[index]
            penalty = problem.ridge / height**2
            first, second = _compute_count_moments(int(problem.n), cell.probability, penalty, ctx.prec)
            shrinkage_variance = first - second * penalty - first * first
            mean[index] = cell.mean * first / height
            signal[index] = (cell.mean * cell.mean * shrinkage_variance + cell.variance * second) / height**2
            noise[index] = second / height**2

    def to_diagonal(entries: list[Number]) -> list[list[Number]]:
        """The product of two bins is zero, so covariances between bins affect nothing."""
        return [
            [entry if row == column else ZERO for column in range(size)] for row, entry in enumerate(entries)
        ]

    matrices = {Part.COVARIANCE: to_diagonal(signal), Part.NOISE: to_diagonal(noise)}
    return WeightMoments(problem.basis, mean, matrices, _compute_residuals(problem, cells))


def _solve_overlapping_steps(problem: Problem, cells: Sequence[_Cell]) -> WeightMoments:
    """The fit interpolates the means of the occupied cells with the least norm, for each set of them."""
    n, size = int(problem.n), len(cells)
    mean = [ZERO] * size
    second, noise = ([[ZERO] * size for _ in range(size)] for _ in range(2))
    for occupied in _iter_subsets(cells):
        probability, inverse_counts = _compute_occupancy(occupied, n)
        rows = [cell.row for cell in occupied]
        smoother = to_numbers(compute_smoother(rows, sympy.S.Zero, problem.penalty_mask, is_rational=True))
        weights = [dot(row, (cell.mean for cell in occupied)) for row in smoother]
        for a in range(size):
            mean[a] += weights[a] * probability
            for b in range(size):
                gains = [
                    smoother[a][c] * smoother[b][c] * inverse for c, inverse in enumerate(inverse_counts)
                ]
                second[a][b] += weights[a] * weights[b] * probability + dot(
                    gains, (cell.variance for cell in occupied)
                )
                noise[a][b] += sum(gains, ZERO)
    matrices = {Part.COVARIANCE: compute_covariance(second, mean), Part.NOISE: noise}
    return WeightMoments(problem.basis, mean, matrices, _compute_residuals(problem, cells))


def _iter_subsets(cells: Sequence[_Cell]) -> Iterator[tuple[_Cell, ...]]:
    return (*combinations(cells, count) for count in range(1, len(cells) + 1))


def _compute_occupancy(occupied: Sequence[_Cell], n: int) -> tuple[Number, list[Number]]:
    """Return the probability that exactly these cells hold points, and each E[1 / count] on that event."""
    probability, inverse_counts = ZERO, [ZERO] * len(occupied)
    for allowed in _iter_subsets(occupied):  # inclusion and exclusion
        mass = sympy.Add(*(cell.probability for cell in allowed))
        is_rational = mass.is_Rational and (n <= MAX_RATIONAL_SIZE or mass == 1)
        term = Number(mass**n) if is_rational else to_number(Number(mass).ball ** n)
        term *= (-1) ** (len(occupied) - len(allowed))
        probability += term
        for cell in allowed:
            _, inverse_count = _compute_count_moments(n, cell.probability / mass, sympy.S.Zero, ctx.prec)
            inverse_counts[occupied.index(cell)] += term * inverse_count
    return probability, inverse_counts


def _compute_residuals(problem: Problem, cells: Sequence[_Cell]) -> dict[Part, Number]:
    n, signal, noise = int(problem.n), ZERO, Number.coerce(1)
    for cell in cells:
        signal += cell.variance * cell.probability
        if height := max(map(abs, cell.row)):
            penalty = problem.ridge / height**2
            first, second = _compute_count_moments(n, cell.probability, penalty, ctx.prec)
            explained = (first + second * penalty) / n
            signal += cell.mean * cell.mean * second * (penalty**2 / n) - cell.variance * explained
            noise -= explained
        else:
            signal += cell.mean * cell.mean * cell.probability
    return {Part.RESIDUAL: signal, Part.NOISE_RESIDUAL: noise}


@lru_cache(maxsize=256)
def _compute_count_moments(n: int, probability: Expr, penalty: Expr, precision: int) -> tuple[Number, Number]:
    """Return E[K / (K + penalty)] and E[K / (K + penalty)^2] for a binomial K; both terms are 0 at K = 0."""
    if n <= MAX_RATIONAL_SIZE and probability.is_Rational and penalty.is_Rational:
        p, shift = (fmpq(value.p, value.q) for value in (probability, penalty))
        terms = {k: comb(n, k) * p**k * (1 - p) ** (n - k) * k / (k + shift) for k in range(1, n + 1)}
        return to_number(sum(terms.values(), fmpq(0))), to_number(
            sum((term / (k + shift) for k, term in terms.items()), fmpq(0))
        )
    # 1 / (K + penalty)^j is the integral of t^(j - 1) exp(-(K + penalty) t) over t > 0.
    end = min(precision, MAX_INTEGRAL_BITS) + 60
    transform = sympy.exp(-(1 + penalty) * X) * (1 - probability + probability * sympy.exp(-X)) ** (n - 1)
    integrals = enclose_products(
        [sympy.S.One, X], [transform], Uniform(sympy.S.Zero, sympy.Integer(end)), end
    )
    tail = arb(0, ((end + 1) * arb(-end).exp()).abs_upper())
    first, second = (
        Number(arb("nan") if integrals is None else integrals[j, 0] * end + tail, Status.CERTIFIED)
        * (n * probability)
        for j in range(2)
    )
    return first, second
