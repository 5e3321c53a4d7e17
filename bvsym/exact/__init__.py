"""Bias and variance as closed forms, enclosures or converged integrals. Nothing here samples."""

from bvsym.exact.designs import solve_fixed_design, solve_gaussian_design
from bvsym.exact.method import Progress, Step, ignore_progress
from bvsym.exact.neighbors import solve_neighbors
from bvsym.exact.numbers import check_digits
from bvsym.exact.regression import solve_regression
from bvsym.exact.solution import NO_EXACT_METHOD, ExactValues
from bvsym.exact.vc import vc_bound, vc_sample_size
from bvsym.precision import DEFAULT_PRECISION, working_precision
from bvsym.problem import AnyProblem, FixedDesign, GaussianDesign

__all__ = [
    "NO_EXACT_METHOD",
    "ExactValues",
    "Progress",
    "Step",
    "ignore_progress",
    "solve_problem",
    "vc_bound",
    "vc_sample_size",
]


def solve_problem(problem: AnyProblem, digits: int, progress: Progress = ignore_progress) -> ExactValues:
    """Compute the values of `problem`. A finite quantity that no method computes is `NO_EXACT_METHOD`."""
    check_digits(digits)
    with working_precision(DEFAULT_PRECISION):
        if isinstance(problem, FixedDesign):
            return solve_fixed_design(problem, digits)
        if isinstance(problem, GaussianDesign):
            return solve_gaussian_design(problem, digits)
        if problem.neighbor_count is not None:
            return solve_neighbors(problem, problem.neighbor_count, digits, progress)
        return solve_regression(problem, digits, progress)
