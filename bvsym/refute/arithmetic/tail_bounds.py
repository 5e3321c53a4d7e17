"""Rigorous bounds on the tail of an improper integral or a series."""

from collections.abc import Callable
from typing import NamedTuple

from flint import arb, fmpq

from bvsym.refute.arithmetic.formula import (
    Atom,
    Formula,
    Monomial,
    Scalar,
    Variable,
    collect_terms,
    get_coefficients,
    to_integer,
)
from bvsym.refute.budget import UndefinedValueError

_FUNCTION_BOUNDS = {"sin": 1, "cos": 1, "tanh": 1, "erf": 1, "step": 1, "arctan": 2, "Si": 2}
_TAIL_TOLERANCE = 2.0**-45
_MAX_TERMS = 4096


class _Growth(NamedTuple):
    """The function `scale * x^power * exp(rate x + curvature x^2)`, for x >= 1."""

    scale: arb
    power: arb
    rate: arb
    curvature: arb

    def multiply(self, other: _Growth) -> _Growth:
        return _Growth(self.scale * other.scale, *(a + b for a, b in zip(self[1:], other[1:], strict=True)))

    def raise_to(self, exponent: fmpq) -> _Growth:
        return _Growth(self.scale ** arb(exponent), *(part * exponent for part in self[1:]))

    def bound_sum(self, other: _Growth) -> _Growth:
        """Return an upper bound of the sum of the two functions."""
        return _Growth(
            self.scale + other.scale, *(a.max(b) for a, b in zip(self[1:], other[1:], strict=True))
        )


def _make_growth(scale: arb | int, power: int = 0, rate: arb | int = 0, curvature: arb | int = 0) -> _Growth:
    return _Growth(arb(scale), arb(power), arb(rate), arb(curvature))


def bound_tail(body: Scalar, variable: Variable, enclose: Callable[[Scalar], arb]) -> tuple[int, arb]:
    """Return a cutoff, and a ball that contains both the integral and the series of `body` beyond the cutoff.

    `body` is dominated by a function that decreases from the cutoff on, so its integral also bounds the
    series.
    """
    scale, power, rate, curvature = _GrowthEstimator(variable, enclose).bound_above(body)
    best: tuple[int, arb] | None = None
    cutoff = 4
    while cutoff <= _MAX_TERMS and curvature <= 0 and (best is None or not best[1] < _TAIL_TOLERANCE):
        height = scale * arb(cutoff) ** power * (rate * cutoff + curvature * cutoff * cutoff).exp()
        decay_rate = -(power.max(arb(0)) / cutoff + rate + 2 * curvature * cutoff)
        if decay_rate > 0:
            best = cutoff, height / decay_rate
        elif rate <= 0 and power < -1:
            best = cutoff, height * cutoff / (-power - 1)
        cutoff *= 2
    if best is None:
        raise UndefinedValueError
    return best[0], arb(0, best[1].abs_upper())


class _GrowthEstimator:
    def __init__(self, variable: Variable, enclose: Callable[[Scalar], arb]) -> None:
        self._variable, self._enclose = variable, enclose

    def _enclose_coefficients(self, value: Scalar) -> list[tuple[Monomial, arb]]:
        parts = collect_terms(value, self._variable.variables)
        return [(key, self._enclose(coefficient)) for key, coefficient in parts.items()]

    def bound_above(self, value: Scalar) -> _Growth:
        """Return an upper bound of the absolute value of `value`."""
        first, *rest = [
            self._bound_monomial(key, abs(scale), True) for key, scale in self._enclose_coefficients(value)
        ]
        for other in rest:
            first = first.bound_sum(other)
        return first

    def bound_below(self, value: Scalar) -> _Growth:
        """Return a positive lower bound of `value`, whose terms must all be positive."""
        parts = self._enclose_coefficients(value)
        if not all(scale > 0 for _, scale in parts):
            raise UndefinedValueError
        bounds = [self._bound_monomial(key, scale, False) for key, scale in parts]
        return max(bounds, key=lambda bound: [float(part) for part in reversed(bound)])

    def _bound_monomial(self, key: Monomial, scale: arb, upper: bool) -> _Growth:
        result = _make_growth(scale)
        for factor, exponent in key:
            if not upper:
                self._bound_atom(factor, False)  # only a positive atom has a lower bound
            result = result.multiply(
                self._bound_atom(factor, upper == (exponent > 0)).raise_to(fmpq(exponent))
            )
        return result

    def _bound_atom(self, factor: Atom, upper: bool) -> _Growth:
        if factor is self._variable:
            return _make_growth(1, power=1)
        inner = factor.args[0]
        if factor.name == "exp":
            constant, rate, curvature = map(self._enclose, get_coefficients(inner, self._variable, 2))
            return _make_growth(constant.exp(), 0, rate, curvature)
        if factor.name in ("sum", "abs", "root"):
            bound = self.bound_above(inner) if upper else self.bound_below(inner)
            return bound.raise_to(fmpq(1, to_integer(factor.args[1]))) if factor.name == "root" else bound
        if upper and factor.name in _FUNCTION_BOUNDS:
            return _make_growth(_FUNCTION_BOUNDS[factor.name])
        if upper and factor.name == "log" and (shift := self._match_factorial(inner)) is not None:
            # 0 <= log(gamma(x + c)) <= (x + c)^2 for x, c >= 1.
            return _make_growth((1 + shift) ** 2, power=2)
        if upper and factor.name == "log":
            # Each of these is at most its coefficient times x^2.
            sizes = [
                abs(p)
                for b in (self.bound_above(inner), self.bound_below(inner))
                for p in (b.scale.log(), *b[1:])
            ]
            return _make_growth(sum(sizes, arb(0)), power=2)
        if not upper and self._match_factorial(factor.value) is not None:
            # gamma(x + c) >= x! >= s^x exp(-s) for every s > 0, from one term of the series of exp(s).
            return _make_growth(arb(-256).exp(), 0, arb(256).log())
        raise UndefinedValueError

    def _match_factorial(self, value: Scalar) -> arb | None:
        """Return c if `value` is gamma(x + c) with c >= 1."""
        if (
            not isinstance(value, Formula)
            or (factor := value.atoms[0]).name != "gamma"
            or value != factor.value
        ):
            return None
        shift, slope = get_coefficients(factor.args[0], self._variable, 1)
        return ball if slope == 1 and (ball := self._enclose(shift)) >= 1 else None
