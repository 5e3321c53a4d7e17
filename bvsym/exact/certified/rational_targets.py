"""The polynomial through N points of a rational target with simple poles, such as Runge's function.

The interpolant of 1 / (z - a) is minus the sum over j >= 1 of e_j (z - a)^(j - 1), where e_j is the j-th
elementary symmetric polynomial of the 1 / (a - z_i). The points are independent, so the moments of the e_j
follow from E[1 / (a - z)] and E[1 / ((a - z) (b - z))].
"""

from dataclasses import dataclass
from itertools import product
from math import comb

import sympy
from flint import acb, acb_mat, acb_poly, arb, ctx
from sympy import Poly

from bvsym.exact.interpolation import (
    get_standardized_basis,
    get_standardized_target,
    is_polynomial_interpolation,
)
from bvsym.exact.method import Part, Request, WeightMoments
from bvsym.exact.numbers import Number
from bvsym.precision import working_precision
from bvsym.problem import Normal, Problem, Status, X
from bvsym.problem.formulas.enclosures import to_ball, to_complex_ball

WORK_BUDGET = 2_000_000
"""Of (number of poles)^2 * (number of points)^3."""


@dataclass(frozen=True)
class _Pole:
    position: acb
    mean_inverse: acb
    """E[1 / (position - z)]"""
    mean_inverse_square: acb
    to_weights: acb_mat
    """Maps e_1, ..., e_N to this pole's contribution to the weights of the powers of z."""


def solve_rational_interpolation(problem: Problem, request: Request) -> WeightMoments | None:
    if not (is_polynomial_interpolation(problem) and problem.target.is_rational_function(X)):
        return None
    n = int(problem.n)
    numerator, denominator = (
        Poly(item, X) for item in sympy.fraction(sympy.cancel(get_standardized_target(problem)))
    )
    quotient = numerator.quo(denominator) if denominator.degree() else numerator
    if quotient.degree() >= n or not 0 < denominator.degree() ** 2 * n**3 <= WORK_BUDGET:
        return None
    poles = _find_poles(numerator, denominator, n, isinstance(problem.inputs, Normal))
    if poles is None:
        return None
    mean = acb_mat([[to_ball(quotient.nth(power))] for power in range(n)])
    for pole in poles:
        mean += pole.to_weights * acb_mat([[comb(n, j) * pole.mean_inverse**j] for j in range(1, n + 1)])
    covariance = acb_mat(n, n)
    for first, second in product(poles, repeat=2):
        covariance += first.to_weights * _compute_covariance(first, second, n) * second.to_weights.transpose()
    return WeightMoments(
        get_standardized_basis(problem),
        [Number(entry.real, Status.CERTIFIED) for entry in mean.entries()],
        {
            Part.COVARIANCE: [
                [Number(entry.real, Status.CERTIFIED) for entry in row] for row in covariance.tolist()
            ]
        },
    )


def _find_poles(numerator: Poly, denominator: Poly, n: int, is_gaussian: bool) -> list[_Pole] | None:
    """Return the poles, or None if one of them is multiple."""
    precision = ctx.prec
    with working_precision(4 * precision):
        top, bottom = (
            acb_poly(list(map(to_complex_ball, item.all_coeffs()[::-1]))) for item in (numerator, denominator)
        )
        try:
            positions = bottom.roots(tol=arb(2) ** -precision, maxprec=4 * precision)
        except ValueError:
            return None
    poles = []
    for a in positions:
        if is_gaussian:
            unit = acb(0, -1 if a.imag > 0 else 1)
            mean = unit * (arb.pi() / 2).sqrt() * (-a * a / 2).exp() * (unit * a / arb(2).sqrt()).erfc()
        else:
            mean = ((a + 1) / (a - 1)).log() / 2
        residue, powers = top(a) / bottom.derivative()(a), [acb_poly([-a, 1]) ** j for j in range(n)]
        to_weights = acb_mat([[-residue * power[row] for power in powers] for row in range(n)])
        poles.append(_Pole(a, mean, a * mean - 1 if is_gaussian else 1 / (a * a - 1), to_weights))
    return poles


def _compute_covariance(first: _Pole, second: _Pole, n: int) -> acb_mat:
    """Return the covariances of the e_j of `first` with the e_k of `second`."""
    a, b = first.mean_inverse, second.mean_inverse
    joint = first.mean_inverse_square if first is second else (a - b) / (second.position - first.position)
    a_powers, b_powers, joint_powers = ([base**k for k in range(n + 1)] for base in (a, b, joint))

    def compute_entry(j: int, k: int) -> acb:
        terms = (
            comb(j, shared)
            * comb(n - j, k - shared)
            * joint_powers[shared]
            * a_powers[j - shared]
            * b_powers[k - shared]
            for shared in range(max(0, j + k - n), min(j, k) + 1)
        )
        return comb(n, j) * sum(terms, -comb(n, k) * a_powers[j] * b_powers[k])

    return acb_mat([[compute_entry(j, k) for k in range(1, n + 1)] for j in range(1, n + 1)])
