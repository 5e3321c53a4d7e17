"""The values of k nearest neighbours on one input."""

from dataclasses import replace

import sympy

from bvsym.exact.certified.fixed_inputs import compute_fixed_neighbor_totals
from bvsym.exact.method import Part, Progress
from bvsym.exact.numbers import ZERO, Number, digits_to_bits
from bvsym.exact.quadrature.neighbors import compute_neighbor_errors
from bvsym.exact.regression import MAX_NUMERICAL_DIGITS, solve_regression
from bvsym.exact.solution import ExactValues, build_quantities
from bvsym.precision import working_precision
from bvsym.problem import Problem, X


def solve_neighbors(problem: Problem, k: int, digits: int, progress: Progress) -> ExactValues:
    if problem.n == k or not problem.target.has(X):
        return _solve_as_constant_model(problem, k, digits, progress)
    totals: dict[Part, Number] = {}
    with working_precision(digits_to_bits(min(digits, MAX_NUMERICAL_DIGITS)) + 80):
        if not replace(problem, noise_variance=sympy.S.One).parameters:
            totals = (
                compute_fixed_neighbor_totals(problem, k)
                if problem.fixed_inputs
                else _compute_totals(problem, k, digits)
            )
        fields = build_quantities(problem, totals, digits)
    method = (
        "integration between midpoints of the inputs"
        if problem.fixed_inputs
        else "quadrature over the distance to the next neighbour"
    )
    return ExactValues(**fields, methods=(method,) if Part.MEAN in totals else ())


def _solve_as_constant_model(problem: Problem, k: int, digits: int, progress: Progress) -> ExactValues:
    """The fit is the mean of `k` responses whose distribution does not depend on the test point."""
    fixed_inputs = problem.fixed_inputs if problem.n == k else None
    constant = replace(
        problem, basis=(sympy.S.One,), n=sympy.Integer(k), neighbor_count=None, fixed_inputs=fixed_inputs
    )
    values = solve_regression(constant, digits, progress)
    more = {name: quantity for name, quantity in values.more.items() if name != "best_error"}
    return replace(values, problem=problem, more=more, best_fit=None)


def _compute_totals(problem: Problem, k: int, digits: int) -> dict[Part, Number]:
    n = int(problem.n)
    totals = {Part.NOISE: Number(sympy.Rational(1, k)), Part.NOISE_RESIDUAL: Number(sympy.Rational(k - 1, k))}
    if errors := compute_neighbor_errors(problem, k, n, digits):
        totals[Part.MEAN], totals[Part.COVARIANCE] = errors
        # A training point is its own nearest neighbour, and has k - 1 more among the other n - 1 points.
        if errors := (ZERO, ZERO) if k == 1 else compute_neighbor_errors(problem, k - 1, n - 1, digits):
            totals[Part.RESIDUAL] = sum(errors, ZERO) * sympy.Rational(k - 1, k) ** 2
    return totals
