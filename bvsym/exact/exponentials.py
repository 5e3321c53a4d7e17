"""Sums of terms c u^j v^k exp(a u + b v), with complex a and b: every integral of one has a closed form.

Polynomials, sines, cosines and exponentials, and all their sums and products, are of this kind.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from math import comb, perm

import sympy
from sympy import Expr, I

from bvsym.exact.numbers import expand_products
from bvsym.problem.formulas.special_functions import Cin

U, V = sympy.symbols("u v", real=True, cls=sympy.Dummy)
MAX_TERMS = 3000
MAX_RATES = 80
"""Of distinct exponentials in a product. A longer closed form is slow to build and of no use to read."""

type TermKey = tuple[int, Expr, int, Expr]
"""(j, a, k, b)"""

_0, _1 = sympy.S.Zero, sympy.S.One


class NotExponentialSumError(Exception):
    """A formula is not an exponential sum, or has too many terms."""


class ExponentialSum:
    def __init__(self, terms: Iterable[tuple[TermKey, Expr]]) -> None:
        grouped: dict[TermKey, list[Expr]] = defaultdict(list)
        for key, coefficient in terms:
            grouped[key].append(coefficient)
        sums = ((key, sympy.Add(*parts)) for key, parts in grouped.items())
        self.terms = {key: coefficient for key, coefficient in sums if coefficient != 0}

    @classmethod
    def from_formula(cls, formula: Expr) -> ExponentialSum:
        """Convert a formula in `U` and `V`."""
        if not formula.has(U, V):
            return cls([((0, _0, 0, _0), formula)])
        if formula in (U, V):
            return cls([((int(formula == U), _0, int(formula == V), _0), _1)])
        if formula.is_Add:
            return cls(term for part in formula.args for term in cls.from_formula(part).terms.items())
        if formula.is_Mul:
            return _multiply_sums(map(cls.from_formula, formula.args))
        if formula.is_Pow and formula.exp.is_Integer and formula.exp > 0:
            base = cls.from_formula(formula.base)
            if (base.rate_count - 1) * formula.exp >= MAX_RATES:  # the power has more rates than this
                raise NotExponentialSumError
            return _multiply_sums([base] * int(formula.exp))
        if formula.is_Pow and formula.base.is_positive and not formula.base.has(U, V):
            return cls._from_exponent(formula.exp * sympy.log(formula.base))
        if isinstance(formula, sympy.exp):
            return cls._from_exponent(formula.args[0])
        if isinstance(formula, sympy.sin | sympy.cos | sympy.sinh | sympy.cosh):
            unit = I if isinstance(formula, sympy.sin | sympy.cos) else _1
            up, down = (cls._from_exponent(sign * unit * formula.args[0]) for sign in (1, -1))
            even = isinstance(formula, sympy.cos | sympy.cosh)
            return (
                (up + down).multiply_by_monomial(_1 / 2)
                if even
                else (up - down).multiply_by_monomial(1 / (2 * unit))
            )
        raise NotExponentialSumError

    @classmethod
    def _from_exponent(cls, exponent: Expr) -> ExponentialSum:
        a, b = (exponent.diff(variable).expand() for variable in (U, V))
        if a.has(U, V) or b.has(U, V):
            raise NotExponentialSumError
        return cls([((0, a, 0, b), sympy.exp(exponent.xreplace({U: 0, V: 0})))])

    @property
    def rate_count(self) -> int:
        return len({(a, b) for _, a, _, b in self.terms})

    def __add__(self, other: ExponentialSum) -> ExponentialSum:
        return ExponentialSum([*self.terms.items(), *other.terms.items()])

    def __sub__(self, other: ExponentialSum) -> ExponentialSum:
        return self + other.multiply_by_monomial(-_1)

    def __mul__(self, other: ExponentialSum) -> ExponentialSum:
        if len(self.terms) * len(other.terms) > 10 * MAX_TERMS:
            raise NotExponentialSumError
        product = ExponentialSum(
            ((j + j2, a + a2, k + k2, b + b2), c * c2)
            for (j, a, k, b), c in self.terms.items()
            for (j2, a2, k2, b2), c2 in other.terms.items()
        )
        if len(product.terms) > MAX_TERMS or product.rate_count > MAX_RATES:
            raise NotExponentialSumError
        return product

    def multiply_by_monomial(self, factor: Expr, u_power: int = 0, v_power: int = 0) -> ExponentialSum:
        return ExponentialSum(
            ((j + u_power, a, k + v_power, b), c * factor) for (j, a, k, b), c in self.terms.items()
        )

    def integrate_u(self, low: tuple[Expr, int], high: tuple[Expr, int]) -> ExponentialSum:
        """Each limit is (p, q), which stands for p + q v."""
        return ExponentialSum(
            (
                (0, _0, k + power, b + a * q),
                sign
                * c
                * factor
                * comb(degree, power)
                * p ** (degree - power)
                * q**power
                * _build_exponential(a * p),
            )
            for (j, a, k, b), c in self.terms.items()
            for degree, factor in _get_antiderivative_terms(j, a)
            for sign, (p, q) in ((1, high), (-1, low))
            for power in range(degree + 1)
        )

    def integrate_v(self, low: Expr, high: Expr) -> Expr:
        """Integrate a sum without u.

        Terms that diverge at 0 must cancel each other: their finite parts are kept.
        """
        return sympy.Add(
            *(
                c * (_evaluate_antiderivative(k, b, high) - _evaluate_antiderivative(k, b, low))
                for (_, _, k, b), c in self.terms.items()
            )
        )

    def integrate_gaussian_u(self, mean: Expr, variance: Expr) -> ExponentialSum:
        return ExponentialSum(
            ((0, _0, k, b), c * _integrate_gaussian_term(j, a, mean, variance, -sympy.oo, sympy.oo))
            for (j, a, k, b), c in self.terms.items()
        )

    def integrate_gaussian_v(self, mean: Expr, variance: Expr, low: Expr, high: Expr) -> Expr:
        """Negative powers are allowed over the whole line with mean 0, if their poles cancel."""
        return sympy.Add(
            *(
                c * _integrate_gaussian_term(k, b, mean, variance, low, high)
                for (_, _, k, b), c in self.terms.items()
            )
        )

    def to_formula(self) -> Expr:
        """Return the sum, which must be real, in terms of sines and cosines."""
        terms = (c * U**j * V**k * sympy.exp(a * U + b * V) for (j, a, k, b), c in self.terms.items())
        return rewrite_as_real(sympy.Add(*terms))


def rewrite_as_real(value: Expr) -> Expr:
    """Rewrite the real number `value` without the imaginary unit."""
    value = expand_products(value)
    parts = {}
    for call in value.atoms(sympy.Function):
        if call.has(I) and not isinstance(call, sympy.re | sympy.im):
            parts[call] = _expand_complex_call(call)
    masks = {call: sympy.Dummy() for part in parts.values() for call in part.atoms(sympy.re, sympy.im)}
    parts = {call: part.xreplace(masks) for call, part in parts.items()}
    real = expand_products(value.xreplace(parts)).xreplace({I: _0})
    return real.xreplace({mask: call for call, mask in masks.items()})


def _expand_complex_call(call: Expr) -> Expr:
    real, imaginary = _split_complex(call.args[0])
    if isinstance(call, sympy.exp):
        return sympy.exp(real) * (sympy.cos(imaginary) + I * sympy.sin(imaginary))
    sign = -1 if imaginary.could_extract_minus_sign() else 1  # conjugate calls then share their parts
    upper = call.func(real + I * sign * imaginary)
    if isinstance(call, sympy.log):
        return sympy.log(real**2 + imaginary**2) / 2 + I * sign * sympy.atan2(sign * imaginary, real)
    return sympy.re(upper, evaluate=False) + I * sign * sympy.im(upper, evaluate=False)


def _split_complex(z: Expr) -> tuple[Expr, Expr]:
    z = z.expand()
    return z.xreplace({I: _0}), z.coeff(I)


def _multiply_sums(factors: Iterable[ExponentialSum]) -> ExponentialSum:
    result = ExponentialSum.from_formula(_1)
    for factor in factors:
        result *= factor
    return result


def _build_exponential(exponent: Expr) -> Expr:
    return sympy.exp(exponent.expand())


def _get_antiderivative_terms(power: int, rate: Expr) -> list[tuple[int, Expr]]:
    """The (k, c) for which the sum of c t^k exp(rate t) is an antiderivative of t^power exp(rate t)."""
    if rate == 0:
        return [(power + 1, _1 / (power + 1))]
    real, imaginary = _split_complex(rate)
    inverse = 1 / rate if 0 in (real, imaginary) else (real - I * imaginary) / (real**2 + imaginary**2)
    return [(power - i, (-1) ** i * perm(power, i) * inverse ** (i + 1)) for i in range(power + 1)]


def _evaluate_antiderivative(power: int, rate: Expr, point: Expr) -> Expr:
    """An antiderivative of t^power exp(rate t) at `point`, for a power from -2; its finite part at 0."""
    if power >= 0:
        return sympy.Add(
            *(c * point**k for k, c in _get_antiderivative_terms(power, rate))
        ) * _build_exponential(rate * point)
    if power == -2:
        return (
            -rate
            if point == 0
            else rate * _evaluate_antiderivative(-1, rate, point) - _build_exponential(rate * point) / point
        )
    if point == 0:
        return _0
    z = (rate * point).expand()
    real, imaginary = _split_complex(z)
    if real == 0:
        return sympy.log(point) - Cin(imaginary) + I * sympy.Si(imaginary)
    return sympy.Ei(z) - sympy.EulerGamma - sympy.log(abs(rate) if imaginary == 0 else rate)


@cache
def _integrate_gaussian_term(
    power: int, rate: Expr, mean: Expr, variance: Expr, low: Expr, high: Expr
) -> Expr:
    """The integral of t^power exp(rate t) against a Gaussian density, by parts."""

    def integrate_lower_power(by: int) -> Expr:
        return _integrate_gaussian_term(power - by, rate, mean, variance, low, high)

    width, centre = sympy.sqrt(2 * variance), mean + rate * variance
    if power == -2:
        return rate * integrate_lower_power(-1) - integrate_lower_power(-2) / variance
    if power == -1:
        return sympy.sqrt(sympy.pi) / width * sympy.erfi((rate * width / 2).expand())
    if power == 0:
        start, end = (
            sympy.sign(end) if end.is_infinite else sympy.erf(((end - centre) / width).expand())
            for end in (low, high)
        )
        return _build_exponential(rate * mean + rate**2 * variance / 2) * (end - start) / 2
    boundary_terms = sum(
        sign * end ** (power - 1) * _build_exponential(rate * end - (end - mean) ** 2 / (2 * variance))
        for sign, end in ((1, high), (-1, low))
        if not end.is_infinite
    )
    interior_terms = centre * integrate_lower_power(1) + (
        (power - 1) * variance * integrate_lower_power(2) if power > 1 else 0
    )
    return expand_products(interior_terms - variance * boundary_terms / (sympy.sqrt(sympy.pi) * width))
