"""The polynomial through N points of a polynomial target."""

from sympy import Integer

from bvsym.exact.interpolation import (
    compute_weight_moments,
    get_standardized_basis,
    get_standardized_target,
    is_polynomial_interpolation,
)
from bvsym.exact.method import Part, Request, WeightMoments
from bvsym.exact.numbers import Number, compute_covariance
from bvsym.problem import Problem, X

MAX_DEGREE_TIMES_POINTS = 300


def solve_polynomial_interpolation(problem: Problem, request: Request) -> WeightMoments | None:
    target = get_standardized_target(problem).as_poly(X) if is_polynomial_interpolation(problem) else None
    if target is None or target.is_zero or target.degree() * problem.n > MAX_DEGREE_TIMES_POINTS:
        return None
    first, second = compute_weight_moments(
        target.all_coeffs()[::-1], int(problem.n), problem.inputs, request.progress, lambda k: Integer(int(k))
    )
    mean = list(map(Number.coerce, first))
    weight_covariance = compute_covariance([list(map(Number.coerce, row)) for row in second], mean)
    return WeightMoments(get_standardized_basis(problem), mean, {Part.COVARIANCE: weight_covariance})
