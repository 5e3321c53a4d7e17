"""Fixed training inputs: the fit is linear in the responses, and only the noise is random."""

from itertools import pairwise

import sympy
from flint import arb, arb_mat, ctx

from bvsym.exact.expectations import MAX_INTEGRAL_BITS
from bvsym.exact.integration import enclose_products
from bvsym.exact.method import Part, Request, WeightMoments
from bvsym.exact.numbers import ZERO, Number, digits_to_bits
from bvsym.exact.smoothers import FlintMatrix, compute_smoother, to_flint_matrix, to_number, to_numbers
from bvsym.precision import working_precision
from bvsym.problem import Problem, Status
from bvsym.problem.formulas.enclosures import to_ball
from bvsym.problem.formulas.linear_independence import find_coordinates

MAX_RATIONAL_ENTRIES = 5000
_PRECISION_FACTORS = (1, 3, 9)


def solve_fixed_inputs(problem: Problem, request: Request) -> WeightMoments | None:
    *columns, responses = problem.evaluate_at_fixed_inputs()
    rows = list(zip(*columns, strict=True))
    entries = [problem.ridge, *[*row for row in rows]]
    is_rational = len(entries) <= MAX_RATIONAL_ENTRIES and all(entry.is_Rational for entry in entries)
    for factor in _PRECISION_FACTORS:
        with working_precision(factor * ctx.prec):
            smoother = compute_smoother(rows, problem.ridge, problem.penalty_mask, is_rational)
            if smoother is not None and (is_rational or _is_accurate(smoother, request.digits)):
                return _compute_moments(problem, to_flint_matrix(rows, is_rational), smoother, responses)
    return None


def _is_accurate(smoother: arb_mat, digits: int) -> bool:
    return all(entry.rad() < arb(2) ** -(2 * digits_to_bits(digits) + 40) for entry in smoother.entries())


def _compute_moments(
    problem: Problem, design: FlintMatrix, smoother: FlintMatrix, responses: tuple[sympy.Expr, ...]
) -> WeightMoments:
    n, size = design.nrows(), design.ncols()
    noise = smoother * smoother.transpose()
    hat = smoother * design  # has the nonzero eigenvalues of the hat matrix
    trace, trace_of_square = (sum(matrix[i, i] for i in range(size)) for matrix in (hat, hat * hat))
    noise_residual, rank = to_number((n - 2 * trace + trace_of_square) / n), None
    if problem.ridge == 0:
        rank = round(float(trace))
        noise_residual = Number(sympy.Rational(n - rank, n))
    is_rational = not isinstance(smoother, arb_mat) and all(value.is_Rational for value in responses)
    if not is_rational:
        design, smoother = arb_mat(design), arb_mat(smoother)
    targets = to_flint_matrix([[value] for value in responses], is_rational)
    weights = smoother * targets
    errors = targets - design * weights
    mean, residual = to_numbers(weights.transpose())[0], to_number((errors.transpose() * errors)[0, 0] / n)
    if (
        rank == size
        and residual.ball.contains(0)
        and (exact := find_coordinates(problem.target, problem.basis))
    ):
        mean, residual = list(map(Number, exact)), ZERO
    return WeightMoments(
        problem.basis,
        mean,
        {Part.COVARIANCE: [[ZERO] * size] * size, Part.NOISE: to_numbers(noise)},
        {Part.RESIDUAL: ZERO if rank == n else residual, Part.NOISE_RESIDUAL: noise_residual},
    )


def compute_fixed_neighbor_totals(problem: Problem, k: int) -> dict[Part, Number]:
    """Return the totals for k nearest neighbours, whose mean fit is constant between known midpoints."""
    points, (responses,) = problem.fixed_inputs or (), problem.evaluate_at_fixed_inputs()
    totals = {Part.COVARIANCE: ZERO, Part.NOISE: Number(sympy.Rational(1, k))}
    values = list(map(to_ball, responses))
    means = [sum(values[start : start + k], arb(0)) / k for start in range(len(points) - k + 1)]
    midpoints = [(left + right) / 2 for left, right in zip(points, points[k:], strict=False)]
    bias, formulas = arb(0), (problem.target, sympy.S.One)
    for mean, bounds in zip(means, pairwise([-sympy.oo, *midpoints, sympy.oo]), strict=True):
        products = enclose_products(
            formulas, formulas, problem.inputs, min(ctx.prec, MAX_INTEGRAL_BITS), bounds
        )
        if products is None:
            return totals
        bias += products[0, 0] - 2 * mean * products[0, 1] + mean * mean * products[1, 1]
    return totals | {Part.MEAN: Number(bias, Status.CERTIFIED)}
