"""The moments of the polynomial through N random points of a polynomial target.

The weight of z^a is the sum over j of (-1)^j e_j H_(a+j), where H_i is the sum over m of f_(m+i) h_m,
f_k are the target's coefficients, and e_j and h_m are the elementary and complete symmetric polynomials of
the points. Their generating function is a product over the points, so its mean is an N-th power.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from math import comb, lcm, prod
from typing import Any

import numpy as np
from flint import fmpz_poly
from numpy.typing import NDArray
from sympy import Expr

from bvsym.exact.method import Progress
from bvsym.problem import Distribution, Normal, Problem, X
from bvsym.problem.formulas.linear_independence import get_polynomial_degree

type ObjectArray = NDArray[np.object_]


def is_polynomial_interpolation(problem: Problem) -> bool:
    """Whether the fit is the polynomial through the points."""
    return (
        problem.ridge == 0 and problem.n == len(problem.basis) and bool(get_polynomial_degree(problem.basis))
    )


def get_standardized_basis(problem: Problem) -> tuple[Expr, ...]:
    distribution = problem.inputs
    return tuple(
        ((X - distribution.centre) / distribution.scale) ** power for power in range(len(problem.basis))
    )


def get_standardized_target(problem: Problem) -> Expr:
    return problem.target.xreplace({X: problem.inputs.centre + problem.inputs.scale * X})


def compute_weight_moments(
    coefficients: Sequence[Any],
    n: int,
    distribution: Distribution,
    progress: Progress,
    convert: Callable[[Any], Any],
    series: Callable[[list[Any]], Any] = fmpz_poly,
) -> tuple[ObjectArray, ObjectArray]:
    """Return E[w] and E[w w^T] for the target with `coefficients` in the standardised input.

    `series` is the class of FLINT polynomials to multiply, and `convert` maps their coefficients to the type
    of the target's.
    """
    size = len(coefficients)
    moments, denominator = _get_integer_moments(2 * size + 1, distribution)
    # A series in two variables is packed into one, with room for a product. The distribution is
    # symmetric and the stride is odd, so every other coefficient is zero and is omitted.
    stride = 2 * size - 1

    def pack_series(rows: Sequence[Sequence[Any]], odd: int) -> Any:
        return series([entry for row in rows for entry in (*row, *[0] * (size - 1))][odd::2])

    @cache
    def multiply_series(*exponents: int) -> list[list[Any]]:
        """Of the three series E[z^k / ((1 - s z) (1 - t z))], for k = 0, 1, 2."""
        last = max(index for index, exponent in enumerate(exponents) if exponent)
        factor = [moments[last + row :][:size] for row in range(size)]
        if sum(exponents) == 1:
            return factor
        reduced_exponents = [exponent - (index == last) for index, exponent in enumerate(exponents)]
        packed = pack_series(multiply_series(*reduced_exponents), reduced_exponents[1] % 2) * pack_series(
            factor, last % 2
        )
        starts = (row * stride - reduced_exponents[1] % 2 - last % 2 for row in range(size))
        return [
            [0 if k % 2 or k < 0 else packed[k // 2] for k in range(start, start + size)] for start in starts
        ]

    shifted = np.array([[*coefficients[i:], *[0] * min(i, size)] for i in range(n)], dtype=object)
    mean, second = np.zeros(n, dtype=object), np.zeros((n, n), dtype=object)
    count_pairs = [
        (double_count, single_count)
        for double_count in range(n)
        for single_count in range(n - double_count + 1)
    ]
    for pair_index, (double_count, single_count) in enumerate(count_pairs):
        progress("moments of the interpolating polynomial", pair_index / len(count_pairs))
        entries = multiply_series(n - double_count - single_count, single_count, double_count)
        half = shifted @ np.array([list(map(convert, row)) for row in entries], dtype=object)
        table = half @ shifted.T
        for first in range(single_count + 1):
            j, k = double_count + first, double_count + single_count - first
            multiplicity = (
                (-1) ** single_count
                * comb(n, double_count)
                * comb(n - double_count, single_count)
                * comb(single_count, first)
            )
            for a, b in product(range(n - j), range(n - k)):
                second[a, b] += multiplicity * table[a + j, b + k]
            if k == 0:
                mean[: n - j] += multiplicity * half[j:, 0]
    return mean / convert(denominator**n), second / convert(denominator**n)


def _get_integer_moments(count: int, distribution: Distribution) -> tuple[list[int], int]:
    """Return the first `count` moments of the standardised input, and their common denominator."""
    denominator = 1 if isinstance(distribution, Normal) else lcm(*range(1, count + 1, 2))
    moments = [0] * count
    for k in range(0, count, 2):
        moments[k] = prod(range(k - 1, 0, -2)) if isinstance(distribution, Normal) else denominator // (k + 1)
    return moments, denominator
