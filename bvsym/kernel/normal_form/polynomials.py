"""Polynomials with rational coefficients in commuting atoms."""

from collections.abc import Iterable
from fractions import Fraction
from math import gcd, lcm

Rational = int | Fraction
# A head's number, then distinct variables. A negative head is an indicator, which is idempotent.
Atom = tuple[int, ...]
Monomial = tuple[tuple[Atom, int], ...]

MAX_TERM_PRODUCTS = 40_000
MAX_COEFFICIENT_BITS = 100_000


class KernelLimitError(Exception):
    """The work budget is exceeded, or the normal form cannot represent a term."""


def make_monomial(factors: Iterable[tuple[Atom, int]]) -> Monomial:
    powers: dict[Atom, int] = {}
    for atom, power in factors:
        powers[atom] = 1 if atom[0] < 0 else powers.get(atom, 0) + power
    return tuple(sorted(powers.items()))


class Poly:
    __slots__ = ("_atoms", "_hash", "_variables", "terms")

    def __init__(self, terms: dict[Monomial, Rational]) -> None:
        self.terms = terms
        self._hash: int | None = None
        self._atoms: tuple[Atom, ...] | None = None
        self._variables: frozenset[int] | None = None

    @staticmethod
    def of(value: Poly | Rational | Atom) -> Poly:
        if isinstance(value, Poly):
            return value
        if isinstance(value, tuple):
            return Poly({((value, 1),): 1})
        return Poly({(): value.numerator if value.denominator == 1 else value} if value else {})

    @staticmethod
    def _from_raw_terms(terms: dict[Monomial, Rational]) -> Poly:
        """Drop zero coefficients and store integers as `int`, which is much faster than `Fraction`."""
        return Poly(
            {m: c if type(c) is int or c.denominator > 1 else c.numerator for m, c in terms.items() if c}
        )

    @staticmethod
    def sum(parts: Iterable[Poly]) -> Poly:
        first, *others = [part for part in parts if part.terms] or [ZERO]
        if not others:
            return first
        total = dict(first.terms)
        for part in others:
            for monomial, coefficient in part.terms.items():
                total[monomial] = total[monomial] + coefficient if monomial in total else coefficient
        return Poly._from_raw_terms(total)

    @staticmethod
    def product(parts: Iterable[Poly]) -> Poly:
        result = ONE
        for part in parts:
            result = part if result is ONE else result * part
        return result

    def __add__(self, other: Poly | Rational) -> Poly:
        return Poly.sum((self, Poly.of(other)))

    def __neg__(self) -> Poly:
        return Poly({monomial: -coefficient for monomial, coefficient in self.terms.items()})

    def __sub__(self, other: Poly | Rational) -> Poly:
        return self + -other

    def __rsub__(self, other: Rational) -> Poly:
        return -self + other

    def __mul__(self, other: Poly | Rational) -> Poly:
        if not isinstance(other, Poly):
            return self if other == 1 else Poly._from_raw_terms({m: c * other for m, c in self.terms.items()})
        if len(self.terms) * len(other.terms) > MAX_TERM_PRODUCTS:
            raise KernelLimitError
        if self is ONE or other is ONE:
            return other if self is ONE else self
        total: dict[Monomial, Rational] = {}
        for a, c in self.terms.items():
            for b, d in other.terms.items():
                monomial = make_monomial(a + b) if a and b else a or b
                total[monomial] = total[monomial] + c * d if monomial in total else c * d
        return Poly._from_raw_terms(total)

    __radd__ = __add__
    __rmul__ = __mul__

    def __pow__(self, power: int) -> Poly:
        if power < 2:
            return (ONE, self)[power]
        widest = max(
            (c.numerator.bit_length() + c.denominator.bit_length() for c in self.terms.values()), default=0
        )
        if widest * power > MAX_COEFFICIENT_BITS:
            raise KernelLimitError
        half = self ** (power // 2)
        return half * half * self if power % 2 else half * half

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.terms == other.terms

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __repr__(self) -> str:
        return f"Poly({self.terms})"

    @property
    def key(self) -> tuple[tuple[Monomial, Rational], ...]:
        return tuple(sorted(self.terms.items()))

    @property
    def constant(self) -> Rational | None:
        """The value if the polynomial is constant, otherwise None."""
        return None if any(self.terms) else self.terms.get((), 0)

    @property
    def atom(self) -> Atom | None:
        """The atom if the polynomial is a single atom, otherwise None."""
        if len(self.terms) == 1:
            ((monomial, coefficient),) = self.terms.items()
            if coefficient == 1 and len(monomial) == 1 and monomial[0][1] == 1:
                return monomial[0][0]
        return None

    @property
    def atoms(self) -> tuple[Atom, ...]:
        if self._atoms is None:
            self._atoms = tuple({atom: None for monomial in self.terms for atom, _ in monomial})
        return self._atoms

    @property
    def variables(self) -> frozenset[int]:
        if self._variables is None:
            self._variables = frozenset([*atom[1:] for monomial in self.terms for atom, _ in monomial])
        return self._variables

    @property
    def content(self) -> Fraction:
        """The positive rational whose removal leaves coprime integer coefficients."""
        values = self.terms.values()
        return Fraction(gcd(*(c.numerator for c in values)) or 1, lcm(*(c.denominator for c in values)))

    @property
    def primitive(self) -> Poly:
        return (
            self
            if any(c in (1, -1) for c in self.terms.values()) and self.has_integer_coefficients
            else self * (1 / self.content)
        )

    @property
    def has_integer_coefficients(self) -> bool:
        """Whether every coefficient is an integer."""
        return all(c.denominator == 1 for c in self.terms.values())


ZERO = Poly({})
ONE = Poly({(): 1})
