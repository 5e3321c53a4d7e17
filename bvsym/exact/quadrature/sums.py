"""Polynomials in sums over independent points, and their means."""

from collections.abc import Iterable
from itertools import product
from math import factorial, prod
from typing import Any

import numpy as np

from bvsym.exact.quadrature.rules import Floats

type Powers = tuple[int, ...]
"""Of the sums of u, of y and of u y over the points, and last of 1 / S."""


class Polynomial:
    """A polynomial in the three sums and 1 / S, whose coefficients are numbers or arrays."""

    __array_ufunc__ = None  # so that NumPy leaves `array * polynomial` to this class

    def __init__(self, terms: Iterable[tuple[Powers, Any]]) -> None:
        self.terms: dict[Powers, Any] = {}
        for powers, coefficient in terms:
            self.terms[powers] = self.terms[powers] + coefficient if powers in self.terms else coefficient

    def __add__(self, other: Any) -> Polynomial:
        return Polynomial([*self.terms.items(), *_get_terms(other)])

    def __mul__(self, other: Any) -> Polynomial:
        return Polynomial(
            (tuple(map(sum, zip(first, second, strict=True))), a * b)
            for first, a in self.terms.items()
            for second, b in _get_terms(other)
        )

    def __sub__(self, other: Any) -> Polynomial:
        return self.__add__(other * -1)


def _get_terms(value: Any) -> Iterable[tuple[Powers, Any]]:
    if isinstance(value, Polynomial):
        return value.terms.items()
    return [((0, 0, 0, 0), value)] if np.any(value) else []


SUM_U, SUM_Y, SUM_UY, INVERSE = (
    Polynomial([(tuple(int(i == index) for i in range(4)), 1.0)]) for index in range(4)
)


class SumMoments:
    """The joint moments of the three sums over n points, from `single[a, b]` = E[u^a y^b] for one point."""

    def __init__(self, single: Floats, n: int) -> None:
        self._single, self._n = single, n
        self._series: dict[Powers, Any] = {(0, 0, 0): 1.0}

    def compute_mean(self, polynomial: Polynomial, inverse_power: int) -> Any:
        """Return the mean of the coefficient of S^-`inverse_power` in `polynomial`."""
        return sum(
            coefficient * self._get_coefficient(powers[:3]) * prod(map(factorial, powers[:3]))
            for powers, coefficient in polynomial.terms.items()
            if powers[3] == inverse_power
        )

    def _get_coefficient(self, powers: Powers) -> Any:
        """Return a coefficient of the moment generating function, by Miller's recurrence for a power."""
        if powers not in self._series:
            degree, total = sum(powers), 0.0
            for i, j, k in product(*(range(power + 1) for power in powers)):
                if step := i + j + k:
                    factor = (self._n * step - degree + step) / prod(map(factorial, (i, j, k)))
                    rest = self._get_coefficient((powers[0] - i, powers[1] - j, powers[2] - k))
                    total = total + factor * self._single[i + k, j + k] * rest
            self._series[powers] = total / degree
        return self._series[powers]
