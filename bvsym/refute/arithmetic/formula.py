"""Exact scalars: rationals, and polynomials with rational coefficients in atoms such as sqrt(2) or sin(z).

An atom may contain variables, which keeps derivatives, integrals and continuous distributions exact.
"""

from collections.abc import Iterable
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from flint import fmpq, fmpq_mpoly_ctx
from flint.utils.flint_exceptions import DomainError

from bvsym.refute.budget import UndefinedValueError, consume_budget

ZERO, ONE, HALF = fmpq(0), fmpq(1), fmpq(1, 2)
MAX_BITS = 100_000  # per rational

_serials = count()
_interned: WeakValueDictionary[tuple[Any, ...], Atom] = WeakValueDictionary()


class Atom:
    """A named function of scalars. These names exist in addition to the standard functions:

    `sum(u)` is u, unexpanded so that it can have a negative exponent. `root(u, n)` is the n-th root.
    `step(u)` is 1 where u > 0 and 0 elsewhere, and `flat(u)` is its derivative. In `integral(body, dummy)`,
    `ray(body, dummy)` and `series(body, dummy)`, the dummy ranges over [0, 1], [0, oo) and the nonnegative
    integers.
    """

    __slots__ = ("__weakref__", "args", "ball", "name", "serial", "variables")

    def __init__(self, name: str, args: tuple[Scalar, ...], variables: frozenset[Variable]) -> None:
        self.name, self.args, self.variables = name, args, variables
        self.serial = next(_serials)
        self.ball: tuple[int, Any] | None = None  # for a constant: the cached (precision, enclosure)

    @property
    def value(self) -> Formula:
        return Formula({((self, 1),): ONE})


class Variable(Atom):
    """A real unknown in the support of `distribution`, which it follows with parameters `args` if `random`.

    Random variables are independent, except where one occurs in the parameters of another.
    """

    __slots__ = ("distribution", "random")

    def __init__(self, distribution: str = "normal", *parameters: Scalar, random: bool = False) -> None:
        super().__init__("variable", parameters, frozenset([self]))
        self.distribution, self.random = distribution, random


BINDER_NAMES = ("integral", "ray", "series")


def make_atom(name: str, *args: Scalar) -> Formula:
    interned = _interned.get((name, args))
    if interned is None:
        free = (
            get_variables(args[0]) - get_variables(args[1]) if name in BINDER_NAMES else get_variables(*args)
        )
        interned = _interned[name, args] = Atom(name, args, free)
    return interned.value


class Formula:
    """An immutable polynomial in atoms. A constant polynomial is always represented as an `fmpq` instead."""

    __slots__ = ("_hash", "_variables", "terms")

    def __init__(self, terms: dict[Monomial, fmpq]) -> None:
        self.terms = terms
        self._hash: int | None = None
        self._variables: frozenset[Variable] | None = None

    @property
    def atoms(self) -> list[Atom]:
        return list(dict.fromkeys(factor for monomial in self.terms for factor, _ in monomial))

    @property
    def variables(self) -> frozenset[Variable]:
        if self._variables is None:
            self._variables = frozenset().union(*(factor.variables for factor in self.atoms))
        return self._variables

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.terms == other.terms

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset((key, int(c.p), int(c.q)) for key, c in self.terms.items()))
        return self._hash

    def __add__(self, other: Scalar | int) -> Scalar:
        return sum_scalars((self, fmpq(other) if isinstance(other, int) else other))

    __radd__ = __add__

    def __neg__(self) -> Scalar:
        return self * -1

    def __sub__(self, other: Scalar | int) -> Scalar:
        return self + -other

    def __rsub__(self, other: Scalar | int) -> Scalar:
        return -self + other

    def __mul__(self, other: Scalar | int) -> Scalar:
        if not isinstance(other, Formula):
            consume_budget(len(self.terms))
            return Formula({key: c * other for key, c in self.terms.items()}) if other else ZERO
        consume_budget(2 * len(self.terms) * len(other.terms))
        accumulator: dict[Monomial, fmpq] = {}
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                for key, c in _multiply_monomials(left, right, a * b):
                    accumulator[key] = accumulator[key] + c if key in accumulator else c
        return _from_terms(accumulator)

    __rmul__ = __mul__


type Scalar = fmpq | Formula
type Monomial = tuple[tuple[Atom, int], ...]


def _multiply_monomials(
    left: Monomial, right: Monomial, coefficient: fmpq
) -> Iterable[tuple[Monomial, fmpq]]:
    if not left or not right:
        return ((left or right, coefficient),)
    powers = dict(left)
    for factor, exponent in right:
        powers[factor] = powers.get(factor, 0) + exponent
    return _reduce_monomial(powers, coefficient)


def _reduce_monomial(powers: dict[Atom, int], coefficient: fmpq) -> Iterable[tuple[Monomial, fmpq]]:
    """Return the terms of a monomial after applying step^2 = step, abs(u)^2 = u^2 and root(u, n)^n = u."""
    consume_budget(len(powers))
    multiplier: Scalar = coefficient
    for factor, exponent in powers.items():
        if exponent in (0, 1) and factor.name != "sum":
            continue
        if factor.name == "step" and exponent > 1:
            powers[factor] = 1
        elif factor.name == "abs" and exponent > 1:
            powers[factor] = exponent % 2
            multiplier *= integer_power(factor.args[0], exponent - exponent % 2)
        elif factor.name == "sum" and exponent > 0:
            powers[factor] = 0
            multiplier *= integer_power(factor.args[0], exponent)
        elif factor.name == "root" and (exponent > 0 or not factor.variables):
            quotient, powers[factor] = divmod(exponent, to_integer(factor.args[1]))
            multiplier *= integer_power(factor.args[0], quotient)
    key = tuple(sorted((pair for pair in powers.items() if pair[1]), key=lambda pair: pair[0].serial))
    if isinstance(multiplier, Formula):
        return get_terms(multiplier * _from_terms({key: ONE})).items()
    return ((key, multiplier),)


def _from_terms(coefficients: dict[Monomial, fmpq]) -> Scalar:
    nonzero = {key: c for key, c in coefficients.items() if c}
    return Formula(nonzero) if len(nonzero) > (() in nonzero) else nonzero.get((), ZERO)


def get_terms(value: Scalar) -> dict[Monomial, fmpq]:
    if isinstance(value, Formula):
        return value.terms
    return {(): value} if value else {}


def make_monomial(key: Iterable[tuple[Atom, int]], coefficient: fmpq = ONE) -> Scalar:
    return _from_terms(dict(_reduce_monomial(dict(key), coefficient)))


def get_variables(*values: Scalar) -> frozenset[Variable]:
    return frozenset().union(*(value.variables for value in values if isinstance(value, Formula)))


def sort_variables(unordered: Iterable[Variable]) -> list[Variable]:
    return sorted(unordered, key=lambda variable: variable.serial)


def to_integer(value: Scalar) -> int:
    if isinstance(value, Formula) or value.q != 1:
        raise UndefinedValueError
    return int(value.p)


def sum_scalars(values: Iterable[Scalar]) -> Scalar:
    constant = ZERO
    accumulator: dict[Monomial, fmpq] = {}
    for value in values:
        if isinstance(value, Formula):
            consume_budget(len(value.terms))
            for key, c in value.terms.items():
                accumulator[key] = accumulator[key] + c if key in accumulator else c
        else:
            constant += value
    if not accumulator:
        return constant
    accumulator[()] = accumulator.get((), ZERO) + constant
    return _from_terms(accumulator)


def multiply_scalars(values: Iterable[Scalar]) -> Scalar:
    result: Scalar = ONE
    for value in values:
        result = check_magnitude(result * value)
    return result


def check_magnitude(value: Scalar) -> Scalar:
    """Return `value`, charging for large coefficients and rejecting huge ones: FLINT aborts when out of
    memory.
    """
    if isinstance(value, Formula):
        bits = max(c.height_bits() for c in value.terms.values())
    else:
        bits = value.height_bits()
    if bits > 256:
        if bits > MAX_BITS:
            raise UndefinedValueError
        consume_budget(bits // 32)
    return value


def integer_power(base: Scalar, exponent: int) -> Scalar:
    """Return `base ** exponent`.

    For a negative `exponent`, the caller guarantees that an irrational base is nonzero.
    """
    if exponent < 0:
        return integer_power(_reciprocal(base), -exponent)
    if exponent.bit_length() > 64:
        raise UndefinedValueError
    if exponent < 2:
        return base if exponent else ONE
    half = integer_power(base, exponent // 2)
    return check_magnitude(half * half * base if exponent % 2 else half * half)


def _reciprocal(value: Scalar) -> Scalar:
    if not isinstance(value, Formula):
        if not value:
            raise UndefinedValueError
        return 1 / value
    if len(value.terms) > 1:
        return Formula({((make_atom("sum", value).atoms[0], -1),): ONE})
    ((key, coefficient),) = value.terms.items()
    return make_monomial(((factor, -exponent) for factor, exponent in key), 1 / coefficient)


def clear_denominators(value: Scalar) -> Scalar:
    """Return `value` times its denominators.

    The result has the same zeros, and is more often syntactically zero.
    """
    while isinstance(value, Formula):
        denominators = [pair for key in value.terms for pair in key if pair[0].name == "sum"]
        if not denominators:
            break
        factor, min_exponent = min(denominators, key=lambda pair: (-pair[0].serial, pair[1]))
        consume_budget(5 * len(value.terms))
        powers = [(dict(key), c) for key, c in value.terms.items()]
        value = sum_scalars(
            make_monomial((key | {factor: key.get(factor, 0) - min_exponent}).items(), c) for key, c in powers
        )
    return value


def divide_exactly(dividend: Scalar, divisor: Scalar) -> Scalar | None:
    """Return the polynomial quotient of `dividend` and `divisor`, or None if there is a remainder."""
    if not isinstance(dividend, Formula) or not isinstance(divisor, Formula) or len(divisor.terms) < 2:
        return None
    if any(not 0 < k < 100 for part in (dividend, divisor) for key in part.terms for _, k in key):
        return None
    atoms = list(dict.fromkeys(dividend.atoms + divisor.atoms))
    consume_budget(len(atoms) * (len(dividend.terms) + len(divisor.terms)))
    ring = fmpq_mpoly_ctx.get(("x", len(atoms)))
    top, bottom = (
        ring.from_dict({tuple(dict(key).get(a, 0) for a in atoms): c for key, c in part.terms.items()})
        for part in (dividend, divisor)
    )
    try:
        quotient = top / bottom
    except DomainError:
        return None
    return sum_scalars(
        make_monomial(zip(atoms, map(int, powers), strict=True), c) for powers, c in quotient.terms()
    )


def collect_terms(value: Scalar, unknowns: frozenset[Variable]) -> dict[Monomial, Scalar]:
    """Map each monomial in the atoms that contain `unknowns` to its coefficient in `value`."""
    groups: dict[Monomial, dict[Monomial, fmpq]] = {}
    consume_budget(2 * len(get_terms(value)))
    for key, coefficient in get_terms(value).items():
        inside = tuple(pair for pair in key if not unknowns.isdisjoint(pair[0].variables))
        outside = tuple(pair for pair in key if unknowns.isdisjoint(pair[0].variables))
        groups.setdefault(inside, {})[outside] = coefficient
    return {key: _from_terms(group) for key, group in groups.items()}


def get_affine_coefficients(value: Scalar, unknowns: list[Variable]) -> list[Scalar]:
    """Return the coefficient of each of `unknowns`, then the constant.

    Raise if `value` is not affine in them.
    """
    parts = collect_terms(value, frozenset(unknowns))
    row = [parts.pop(((unknown, 1),), ZERO) for unknown in unknowns] + [parts.pop((), ZERO)]
    if parts:
        raise UndefinedValueError
    return row


def get_coefficients(value: Scalar, unknown: Variable, degree: int) -> list[Scalar]:
    """Return the coefficients in ascending order.

    Raise unless `value` is a polynomial of at most `degree` in `unknown`.
    """
    parts = collect_terms(value, frozenset([unknown]))
    row = [parts.pop(((unknown, k),) if k else (), ZERO) for k in range(degree + 1)]
    if parts:
        raise UndefinedValueError
    return row
