"""Polynomial targets and Gaussian inputs at any sample size: the line, and the line through the origin."""

from math import comb, factorial, prod

import sympy
from sympy import Expr

from bvsym.exact.method import Part, Request, Step, WeightMoments
from bvsym.exact.numbers import Number, compute_covariance, shorten_form
from bvsym.problem import Normal, Problem, X
from bvsym.problem.formulas.linear_independence import get_monomial_powers

MAX_DEGREE = 14
MAX_OFF_CENTRE_SIZE = 2000

_Z, _S = sympy.Dummy("z"), sympy.Dummy("s")

type Statistic = list[tuple[Expr, int, int]]
"""Terms (c, j, k) that stand for c(mean of the inputs) * (sum of j-th powers of the deviations) / S^k."""


def _is_applicable(problem: Problem, powers: tuple[int, ...]) -> bool:
    polynomial = problem.target.as_poly(X)
    return bool(
        isinstance(problem.inputs, Normal)
        and problem.ridge == 0
        and not problem.underdetermined
        and get_monomial_powers(problem.basis) == powers
        and polynomial is not None
        and polynomial.degree() <= MAX_DEGREE
    )


def _count_pairings(count: int) -> int:
    return 0 if count % 2 else prod(range(count - 1, 0, -2))


def _compute_gaussian_mean(polynomial: Expr, mean: Expr, variance: Expr) -> Expr:
    """Return the mean of `polynomial` in the Gaussian variable `_Z`."""
    terms = sympy.Poly(polynomial.xreplace({_Z: _Z + mean}), _Z).terms()
    return sympy.Add(*(c * _count_pairings(k) * variance ** (k // 2) for (k,), c in terms))


def solve_gaussian_line(problem: Problem, request: Request) -> WeightMoments | None:
    """The inputs' mean, the sum S of their squared deviations, and the direction of these are independent."""
    if not _is_applicable(problem, (0, 1)):
        return None
    n, distribution = problem.n, problem.inputs
    target = problem.target.xreplace({X: distribution.centre + distribution.scale * _Z}).expand()
    taylor = [target.diff(_Z, k) / factorial(k) for k in range(max(sympy.degree(target, _Z), 0) + 1)]
    height: Statistic = [(c / n, k, 0) for k, c in enumerate(taylor)]
    slope: Statistic = [(c, k + 1, 1) for k, c in enumerate(taylor) if k]
    weights = [height + [(-c * _Z, j, k) for c, j, k in slope], slope]

    def compute_product_mean(first: Statistic, second: Statistic) -> Expr:
        products = (
            c * d * _compute_power_sum_moment(i, j, k + m, n)
            for c, i, k in first
            for d, j, m in second
            if (i + j) % 2 == 0
        )
        return sympy.factor(_compute_gaussian_mean(sympy.Add(*products), sympy.S.Zero, 1 / n))

    means = [Number(compute_product_mean(weight, [(1 / n, 0, 0)])) for weight in weights]
    second = [[Number(compute_product_mean(a, b)) for b in weights] for a in weights]
    matrices = {Part.COVARIANCE: compute_covariance(second, means)}
    if Part.NOISE in request.parts:
        inverse = 1 / (n - 3)  # the mean of 1 / S
        matrices[Part.NOISE] = [
            list(map(Number.coerce, row)) for row in (((1 + inverse) / n, 0), (0, inverse))
        ]
    fitted = (
        compute_product_mean(height, height)
        + compute_product_mean(slope, [(c, j, 0) for c, j, _ in slope]) / n
    )
    residual = _compute_gaussian_mean(target**2, sympy.S.Zero, sympy.S.One) - fitted
    basis = (sympy.S.One, (X - distribution.centre) / distribution.scale)

    def build_steps() -> list[Step]:
        centre, total = sympy.Symbol(r"\bar{z}"), sympy.Symbol("p_2")
        terms = (c.xreplace({_Z: centre}) * sympy.Symbol(f"p_{j}") / total for c, j, _ in slope)
        return [
            Step.from_equations("Standardise the input, and fit a z + b.", ("z", basis[1])),
            Step.from_equations(
                "Expand the target about the inputs' mean; p_j sums the j-th powers of their deviations.",
                ("a", sympy.Add(*terms)),
            ),
            Step.from_equations(
                "For Gaussian inputs the mean, p_2 and the direction of the deviations are independent.",
                (r"\mathbb{E}[a]", means[1].value),
                (r"\mathbb{E}[a^2]", second[1][1].value),
            ),
        ]

    return WeightMoments(basis, means, matrices, {Part.RESIDUAL: Number(residual)}, build_steps)


def _compute_power_sum_moment(i: int, j: int, k: int, n: Expr) -> Expr:
    """E[p_i p_j / S^k], where p_i sums the i-th powers of the deviations of n standard Gaussians."""
    half, variance, shared = (i + j) // 2, 1 - 1 / n, -1 / n
    distinct = sum(
        comb(i, c)
        * comb(j, c)
        * factorial(c)
        * _count_pairings(i - c)
        * _count_pairings(j - c)
        * shared**c
        * variance ** (half - c)
        for c in range(min(i, j) + 1)
    )
    numerator = n * _count_pairings(i + j) * variance**half + n * (n - 1) * distinct
    # The product is S^half times a function of the direction, and S is chi-squared with n - 1 degrees.
    return sympy.cancel(numerator / prod(n - 1 + 2 * step for step in range(half - k, half)))


def solve_gaussian_slope(problem: Problem, request: Request) -> WeightMoments | None:
    """With A the sum of squared inputs, 1 / A is an integral of exp(-t A), which narrows the Gaussian."""
    n, distribution = problem.n, problem.inputs
    if not _is_applicable(problem, (1,)) or (
        distribution.centre != 0 and n.is_Integer and n > MAX_OFF_CENTRE_SIZE
    ):
        return None
    centre = distribution.centre / distribution.scale
    target = problem.target.xreplace({X: distribution.scale * _Z})
    single, square = (_compute_gaussian_mean((_Z * target) ** k, centre * _S, _S) for k in (1, 2))
    sum_squared = n * square + n * (n - 1) * single**2

    def compute_ratio_mean(tilted: Expr, power: int) -> Number:
        """E[T / A^power], given the mean of T when each input's variance is narrowed to `_S`."""
        terms = sympy.Poly(tilted * (1 - _S) ** (power - 1) / 2**power, _S).terms()
        return Number(
            _sum_incomplete_gammas({j: c for (j,), c in terms if c != 0}, n / 2 - power, n * centre**2 / 2)
        )

    if Part.MEAN not in request.parts:
        noise = {Part.NOISE: [[compute_ratio_mean(sympy.S.One, 1)]]} if Part.NOISE in request.parts else {}
        return WeightMoments((X / distribution.scale,), matrices=noise)
    mean = [compute_ratio_mean(n * single, 1)]
    matrices = {}
    if Part.COVARIANCE in request.parts:
        matrices[Part.COVARIANCE] = compute_covariance([[compute_ratio_mean(sum_squared, 2)]], mean)
    if Part.NOISE in request.parts:
        matrices[Part.NOISE] = [[compute_ratio_mean(sympy.S.One, 1)]]
    residual = (
        Number(_compute_gaussian_mean(target**2, centre, sympy.S.One))
        - compute_ratio_mean(sum_squared, 1) / n
    )

    def build_steps() -> list[Step]:
        return [
            Step(
                "The weight of z, the input over its standard deviation, is a ratio of sums over the points.",
                r"a = \frac{\sum_i z_i y_i}{\sum_i z_i^2}"
                r" = \int_0^\infty \sum_i z_i y_i \prod_j e^{-t z_j^2} \, dt",
            ),
            Step.from_equations(
                "Under the integral the points are independent, and each factor only narrows the Gaussian.",
                (r"\mathbb{E}[a]", shorten_form(mean[0].value)),
            ),
        ]

    return WeightMoments((X / distribution.scale,), mean, matrices, {Part.RESIDUAL: residual}, build_steps)


def _sum_incomplete_gammas(coefficients: dict[int, Expr], base: Expr, rate: Expr) -> Expr:
    """The sum over j of c_j times the integral of s^(base + j - 1) exp(-rate (1 - s)) from 0 to 1."""
    if rate == 0 or not coefficients:
        return sympy.factor(sympy.Add(*(c / (base + j) for j, c in coefficients.items())))
    first, total = min(coefficients), sympy.S.Zero
    integral = sympy.hyper([1], [base + first + 1], -rate) / (base + first)
    for j in range(first, max(coefficients) + 1):
        total += coefficients.get(j, 0) * integral
        integral = sympy.expand_mul((1 - (base + j) * integral) / rate)
    return total
