"""The polynomial through N points of an analytic target, by a high-degree polynomial approximation of the
target.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import log2

from flint import acb, arb, arb_poly, fmpz_poly
from sympy import Expr, S

from bvsym.exact.expectations import split_exactly
from bvsym.exact.exponentials import ExponentialSum, NotExponentialSumError, V
from bvsym.exact.interpolation import (
    compute_weight_moments,
    get_standardized_basis,
    get_standardized_target,
    is_polynomial_interpolation,
)
from bvsym.exact.method import Part, Request, WeightMoments
from bvsym.exact.numbers import Number, compute_covariance, digits_to_bits
from bvsym.precision import working_precision
from bvsym.problem import Normal, Problem, Status, X
from bvsym.problem.formulas.enclosures import compile_ball_function, to_complex_ball

WORK_BUDGET = 3e9
"""Of (degree * points)^2 * bits, from `_FULL_BUDGET_DIGITS` digits; fewer digits get less."""
_FULL_BUDGET_DIGITS = 50
_MIN_BUDGET_FRACTION = 0.02

_ELLIPSES = (1.08, 1.12, 1.16, 1.2, 1.3, 1.4, 1.6, 1.9, 2.3, 3, 4, 6, 9, 14, 22, 40, 80)


@dataclass(frozen=True)
class _Approximation:
    """`error(degree)` bounds the root mean square change of any weight when `coefficients(degree)` replace
    the target.
    """

    error: Callable[[int], arb]
    coefficients: Callable[[int], list[arb]]


def solve_analytic_interpolation(problem: Problem, request: Request) -> WeightMoments | None:
    if not is_polynomial_interpolation(problem):
        return None
    n, target, gaussian = int(problem.n), get_standardized_target(problem), isinstance(problem.inputs, Normal)
    with working_precision(64):
        approximation = (
            _approximate_by_taylor(target, n) if gaussian else _approximate_by_chebyshev(target, n)
        )
        if approximation is None:
            return None
        degree, budget_exhausted, scale = n + 2, False, _estimate_scale(target)
        budget = WORK_BUDGET * request.budget_fraction * min(request.digits / _FULL_BUDGET_DIGITS, 1) ** 3
        budget = max(budget, WORK_BUDGET * _MIN_BUDGET_FRACTION)
        while not approximation.error(degree) < scale * arb(10) ** -request.digits:
            size = degree * log2(degree) if gaussian else _get_working_precision(degree, request.digits)
            if budget_exhausted := (degree * n) ** 2 * size > budget:
                break
            degree += 1 + degree // 20
        error = approximation.error(degree)
    if not error < 1e-6 * scale and budget_exhausted:
        return None
    with working_precision(_get_working_precision(degree, request.digits)):
        # Gaussian moments are of very unlike sizes, which Arb's polynomials multiply slowly.
        series = fmpz_poly if gaussian else arb_poly
        first, second = compute_weight_moments(
            approximation.coefficients(degree), n, problem.inputs, request.progress, arb, series
        )
        norm = sum(second.diagonal(), arb(0)).abs_upper().sqrt()
        mean = [Number(entry + arb(0, error), Status.CERTIFIED) for entry in first]
        slack = arb(0, error * (2 * norm + error))
        weight_covariance = compute_covariance(
            [[Number(entry + slack, Status.CERTIFIED) for entry in row] for row in second], mean
        )
    return WeightMoments(
        get_standardized_basis(problem),
        mean,
        {Part.COVARIANCE: weight_covariance},
        budget_exhausted=budget_exhausted,
    )


def _estimate_scale(target: Expr) -> arb:
    """Return the size of `target` if that is below 1. It sets only the accuracy to aim for."""
    function = compile_ball_function(target, analytic=False)
    values = (function(acb(index).cos()).abs_upper() for index in range(1, 12))
    return max(value.min(1) if value.is_finite() else arb(1) for value in values).max(1e-60).mid()


def _get_working_precision(degree: int, digits: int) -> int:
    """Powers of z cancel each other by up to (1 + sqrt 2)^degree, in each of two factors."""
    return digits_to_bits(digits) + 80 + int(2 * degree * log2(2.42))


def _approximate_by_chebyshev(target: Expr, n: int) -> _Approximation | None:
    """If |f| <= M within the Bernstein ellipse r, its k-th Chebyshev coefficient is at most 2 M / r^k."""
    pieces = split_exactly((target,), -S.One, S.One)
    if pieces is None or len(pieces) > 1:
        return None
    function = compile_ball_function(pieces[0].formulas[0])
    bounds = []
    for radius in map(arb, _ELLIPSES):
        largest = _bound_in_ellipse(function, radius)
        if largest is None:
            break
        bounds.append((radius, largest))
    if not bounds:
        return None

    def bound_error(degree: int) -> arb:
        # Interpolation doubles the tail; a divided difference of T_k of order j is at most k^(2j); and
        # Newton's form turns n of them into weights at a cost of 2^n.
        growth = (1 + arb(1) / degree) ** (2 * n - 2)
        tails = [
            4 * largest * arb(degree + 1) ** (2 * n - 2) / radius ** (degree + 1) / (1 - growth / radius)
            for radius, largest in bounds
            if growth < radius
        ]
        return min(((2**n * tail).abs_upper() for tail in tails), default=arb("inf"))

    def compute_coefficients(degree: int) -> list[arb]:
        angles = [arb(2 * index + 1) / (2 * degree + 2) for index in range(degree + 1)]
        cosines = [(arb(index) / (2 * degree + 2)).cos_pi() for index in range(4 * degree + 4)]
        values = [compile_ball_function(pieces[0].formulas[0])(acb(angle.cos_pi())).real for angle in angles]
        total = arb_poly([])
        for k in range(degree + 1):
            weight = sum(value * cosines[k * (2 * i + 1) % len(cosines)] for i, value in enumerate(values))
            total += arb_poly(fmpz_poly.chebyshev_t(k)) * (weight * (2 if k else 1) / (degree + 1))
        return [total[k] for k in range(degree + 1)]

    return _Approximation(bound_error, compute_coefficients)


def _bound_in_ellipse(function: Callable[[acb], acb], radius: arb) -> arb | None:
    """Return a bound on `function` inside the Bernstein ellipse `radius`; None if it may not be analytic
    there.
    """
    major_axis, minor_axis = (radius + 1 / radius) / 2, (radius - 1 / radius) / 2
    side = float(major_axis) * 1.01
    boxes, largest = [(0.0, 0.0, side)], arb(0)
    for _ in range(4000):
        if not boxes:
            return largest
        x, y, half = boxes.pop()
        real, imaginary = arb(x, half * 1.001), arb(y, half * 1.001)
        if (real.abs_lower() / major_axis) ** 2 + (imaginary.abs_lower() / minor_axis) ** 2 > 1:
            continue
        value = function(acb(real, imaginary))
        if value.is_finite() and half < side / 3:
            largest = largest.max(value.abs_upper())
        elif half < side / 2**11:
            return None
        else:
            boxes += [(x + a * half / 2, y + b * half / 2, half / 2) for a in (-1, 1) for b in (-1, 1)]
    return None


def _approximate_by_taylor(target: Expr, n: int) -> _Approximation | None:
    """Under Gaussian inputs, the Taylor series of c z^k exp(a z) converges in mean square."""
    try:
        terms = ExponentialSum.from_formula(target.xreplace({X: V})).terms
    except NotExponentialSumError:
        return None

    def bound_error(degree: int) -> arb:
        # With R the largest of 1 and the |z_i|, z^m changes a weight by at most n (2m)^(n-1) R^m, and
        # E[R^(2m)] <= (n + 1) 2^m m!. The ratio of each term of the tail to the one before falls.
        m, total = arb(degree + 1), arb(0)
        for (_, _, power, rate), coefficient in terms.items():
            size, rate_ball = abs(to_complex_ball(coefficient)), abs(to_complex_ball(rate))
            ratio = rate_ball / (m + 1 - power) * (1 + 1 / m) ** (n - 1) * (2 * m + 2).sqrt()
            if power > degree or not ratio < 1:
                return arb("inf")
            first = size * rate_ball ** (degree + 1 - power) / arb.fac_ui(degree + 1 - power)
            total += first * n * (2 * m) ** (n - 1) * ((n + 1) * 2**m * m.fac()).sqrt() / (1 - ratio)
        return total.abs_upper()

    def compute_coefficients(degree: int) -> list[arb]:
        totals = [acb(0)] * (degree + 1)
        for (_, _, power, rate), coefficient in terms.items():
            term, rate_ball = to_complex_ball(coefficient), to_complex_ball(rate)
            for k in range(power, degree + 1):
                totals[k] += term
                term *= rate_ball / (k + 1 - power)
        return [total.real for total in totals]

    return _Approximation(bound_error, compute_coefficients)
