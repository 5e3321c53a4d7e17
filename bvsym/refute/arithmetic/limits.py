"""Finite limits of formulas, from their Laurent expansions with exact coefficients."""

from collections.abc import Mapping
from dataclasses import dataclass

from flint import fmpq

from bvsym.refute.arithmetic.calculus import differentiate, substitute
from bvsym.refute.arithmetic.enclosures import get_sign
from bvsym.refute.arithmetic.formula import (
    BINDER_NAMES,
    HALF,
    ONE,
    ZERO,
    Atom,
    Scalar,
    Variable,
    collect_terms,
    get_variables,
    integer_power,
    to_integer,
)
from bvsym.refute.arithmetic.functions import PI, apply_function, inverse
from bvsym.refute.budget import UndefinedValueError, consume_budget

_TRUNCATION_ORDERS = (3, 8)
_EXACT = 10**6  # the order of a remainder that is zero, or smaller than every power
_MAX_EXPONENT = 64


@dataclass(frozen=True)
class _Series:
    """The sum of `coefficients[k] * t^k` plus O(t^`order`), as t decreases to 0."""

    coefficients: Mapping[int, Scalar]
    order: int = _EXACT

    def __add__(self, other: _Series) -> _Series:
        order = min(self.order, other.order)
        powers = sorted(k for k in {*self.coefficients, *other.coefficients} if k < order)
        sums = {k: self.coefficients.get(k, ZERO) + other.coefficients.get(k, ZERO) for k in powers}
        return _Series({k: c for k, c in sums.items() if c != 0}, order)

    def __mul__(self, other: _Series) -> _Series:
        consume_budget(4 * len(self.coefficients) * len(other.coefficients))
        order = min(self.order + other.valuation, other.order + self.valuation, _EXACT)
        result = _Series({}, order)
        for i, a in self.coefficients.items():
            result += _Series({i + j: a * b for j, b in other.coefficients.items() if i + j < order})
        return result

    @property
    def valuation(self) -> int:
        """A lower bound of the exponent of the leading term."""
        return min(self.coefficients, default=self.order)

    def split_leading_term(self) -> tuple[int, Scalar, _Series]:
        """Return (k, c, u) for which the series is `c * t^k * u`, where c is nonzero and u tends to 1."""
        for k in sorted(self.coefficients):
            if get_sign(leading := self.coefficients[k]):
                scale = inverse(leading)
                unit = {j - k: c * scale for j, c in self.coefficients.items() if j > k}
                return k, leading, _Series({0: ONE} | unit, self.order - k)
        raise UndefinedValueError


def compute_limit(value: Scalar, x: Variable, point: Scalar | None, side: int) -> Scalar:
    """Return the limit of `value` as `x` tends to `point` from above (`side` 1) or below (-1).

    A `point` of None is minus infinity from above, and infinity from below. Raise unless the limit is finite.
    """
    approach = _Series({-1: fmpq(-side)}) if point is None else _Series({0: point}) + _Series({1: fmpq(side)})
    for truncation in _TRUNCATION_ORDERS:
        try:
            series = _Expander(x, approach, truncation).expand(value)
        except UndefinedValueError:
            continue
        if any(k < 0 and get_sign(c) for k, c in series.coefficients.items()):
            break
        if series.order > 0:
            return series.coefficients.get(0, ZERO)
    raise UndefinedValueError


class _Expander:
    def __init__(self, x: Variable, approach: _Series, truncation: int) -> None:
        self._x, self._truncation = x, truncation
        self._cache: dict[Atom, _Series] = {x: approach}

    def expand(self, value: Scalar) -> _Series:
        result = _Series({})
        for key, coefficient in collect_terms(value, self._x.variables).items():
            summand = _Series({0: coefficient})
            for factor, exponent in key:
                if factor not in self._cache:
                    self._cache[factor] = self._expand_atom(factor)
                summand *= self._raise_series(self._cache[factor], exponent)
            result += summand
        return result

    def _raise_series(self, series: _Series, exponent: int) -> _Series:
        if abs(exponent) > _MAX_EXPONENT:
            raise UndefinedValueError
        if exponent < 0:
            k, leading, unit = series.split_leading_term()
            y = Variable()
            series = _Series({-k: inverse(leading)}) * self._compose(integer_power(y.value, -1), y, unit)
        result = series
        for _ in range(abs(exponent) - 1):
            result *= series
        return result

    def _expand_atom(self, factor: Atom) -> _Series:
        if factor.name in (*BINDER_NAMES, "flat", "floor"):
            raise UndefinedValueError
        inner, y = self.expand(factor.args[0]), Variable()
        if factor.name == "sum":
            return inner
        outer = apply_function(factor.name, y.value, *factor.args[1:])
        if factor.name in ("abs", "step", "root"):
            k, leading, unit = inner.split_leading_term()
            if factor.name != "root":
                sign = get_sign(leading)
                return (
                    inner * _Series({0: fmpq(sign)})
                    if factor.name == "abs"
                    else _Series({0: fmpq(int(sign > 0))})
                )
            scale = _Series(
                {to_integer(fmpq(k) / to_integer(factor.args[1])): substitute(outer, {y: leading})}
            )
            return scale * self._compose(outer, y, unit)
        if inner.valuation >= 0:
            return self._compose(outer, y, inner)
        k, leading, _ = inner.split_leading_term()
        if k >= 0:
            raise UndefinedValueError
        return _expand_at_infinity(factor.name, get_sign(leading), -k)

    def _compose(self, outer: Scalar, y: Variable, inner: _Series) -> _Series:
        """Return the Taylor expansion of `outer`, an analytic function of `y`, at the series `inner`."""
        center = inner.coefficients.get(0, ZERO)
        if inner.order <= 0 or get_variables(center):
            raise UndefinedValueError
        increment = _Series({k: c for k, c in inner.coefficients.items() if k > 0}, inner.order)
        result, monomial = _Series({}, min(self._truncation * increment.valuation, _EXACT)), _Series({0: ONE})
        for n in range(self._truncation):
            result += _Series({0: substitute(outer, {y: center})}) * monomial
            outer, monomial = differentiate(outer, y) * fmpq(1, n + 1), monomial * increment
        return result


def _expand_at_infinity(name: str, sign: int, growth: int) -> _Series:
    """Return the expansion of the function `name` of an argument of order `sign / t^growth`."""
    if name == "exp" and sign < 0:
        return _Series({})
    if name in ("erf", "tanh"):
        return _Series({0: fmpq(sign)})
    if name in ("arctan", "Si"):
        return _Series({0: PI * HALF * sign}, growth)
    if name in ("sin", "cos"):
        return _Series({}, 0)
    raise UndefinedValueError
