"""Closed forms that follow from the linearity of least squares."""

import sympy

from bvsym.exact.expectations import compute_expectation
from bvsym.exact.method import Part, Request, Step, WeightMoments
from bvsym.exact.numbers import ZERO, Number
from bvsym.problem import Problem, X
from bvsym.problem.formulas.breakpoints import split_support
from bvsym.problem.formulas.linear_independence import are_independent, find_coordinates


def solve_by_projection(problem: Problem, request: Request) -> WeightMoments | None:
    """Without a penalty the fit projects the data, and reproduces a target that is in the span."""
    basis_size = len(problem.basis)
    example = problem.instantiate()
    if problem.ridge != 0 or not all(
        are_independent([part]) for part in split_support(example.basis, example.inputs)
    ):
        return None  # on part of the range the basis is dependent, so the design's rank is random
    interpolates = problem.n.is_Integer and problem.n <= basis_size
    residuals = {Part.NOISE_RESIDUAL: ZERO if interpolates else Number(1 - basis_size / problem.n)}
    weights = None if problem.underdetermined else find_coordinates(problem.target, problem.basis)
    if interpolates or weights is not None:
        residuals[Part.RESIDUAL] = ZERO
    if weights is None:
        return WeightMoments(problem.basis, residuals=residuals)
    reason = "The target is a combination of the basis, so without noise every data set gives it back."
    return WeightMoments(
        problem.basis,
        list(map(Number, weights)),
        {Part.COVARIANCE: [[ZERO] * basis_size] * basis_size},
        residuals,
        lambda: [Step.from_equations(reason, (r"g^{(\mathcal{D})}(x)", problem.target))],
    )


def solve_constant_model(problem: Problem, request: Request) -> WeightMoments | None:
    """The fit is a multiple of the sum of the observations, which are independent."""
    is_constant = len(problem.basis) == 1 and not problem.basis[0].has(X)
    if not (is_constant or (problem.free_intercept and problem.n == 1)):
        return None
    mean, square = (compute_expectation(problem.target**k, problem.inputs, search=True) for k in (1, 2))
    if mean is None or square is None:
        return None
    n = problem.n
    sum_coefficient = 1 / n if problem.free_intercept else 1 / (n + problem.ridge / problem.basis[0] ** 2)
    target_variance = square - mean * mean
    # The fit reduces the residual sum of squares by this multiple of the squared sum of the observations.
    explained_coefficient = (2 - n * sum_coefficient) * sum_coefficient

    def build_steps() -> list[Step]:
        total = sympy.Sum(sympy.Indexed("y", sympy.Symbol("i")), (sympy.Symbol("i"), 1, n))
        return [
            Step.from_equations(
                "The best constant is a multiple of the sum of the observations.",
                ("b", sum_coefficient * total),
            ),
            Step.from_equations(
                "Each observation has the target's mean and variance over the inputs.",
                (r"\mathbb{E}[f]", mean.to_formula()),
                (r"\mathbb{E}[f^2]", square.to_formula()),
            ),
            Step.from_equations(
                "The observations are independent, so their means add, and so do their variances.",
                (r"\mathbb{E}[b]", (mean * (n * sum_coefficient)).to_formula()),
                (r"\mathrm{Var}(b)", (target_variance * (n * sum_coefficient**2)).to_formula()),
            ),
        ]

    return WeightMoments(
        (sympy.S.One,),
        [mean * (n * sum_coefficient)],
        {
            Part.COVARIANCE: [[target_variance * (n * sum_coefficient**2)]],
            Part.NOISE: [[Number(n * sum_coefficient**2)]],
        },
        {
            Part.RESIDUAL: square - (target_variance + mean * mean * n) * explained_coefficient,
            Part.NOISE_RESIDUAL: Number(1 - explained_coefficient),
        },
        build_steps,
    )
