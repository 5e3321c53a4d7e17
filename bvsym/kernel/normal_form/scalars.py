"""Functions of scalars. All are total, so that no rule here has a condition:

1/0 is 0, log x is log |x| with log 0 = 0, sqrt x is sqrt |x|, and an undefined power is 0.
Each agrees with the usual function wherever that is defined.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from math import ceil, prod
from typing import Any

lazy from flint import fmpq_mpoly_ctx, fmpz

from bvsym.kernel.normal_form.algebra import BUILDERS, Algebra
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, Poly, Rational

_MAX_MULTIPLE = 24  # exp(k x) and sin(k x) are polynomials in functions of x up to this k
_MAX_FACTORS = 2000  # of a factorial or a power that is expanded
_HALF = Fraction(1, 2)


def factorize(poly: Poly) -> tuple[Fraction, list[tuple[Poly, int]]]:
    """Return a rational and primitive factors with their multiplicities, whose product is `poly`."""
    if len(poly.terms) < 2:
        ((monomial, coefficient),) = poly.terms.items() or [((), 0)]
        return Fraction(coefficient), [(Poly.of(atom), power) for atom, power in monomial]
    content, poly = poly.content, poly.primitive
    degree = max(sum(power for _, power in monomial) for monomial in poly.terms)
    if degree == 1 or degree > 60 or len(poly.terms) > 400:
        return content, [(poly, 1)]
    unit, irreducibles = _factorize_primitive(poly)
    return content * unit, list(irreducibles)


@lru_cache(maxsize=1024)
def _factorize_primitive(poly: Poly) -> tuple[Rational, tuple[tuple[Poly, int], ...]]:
    atoms = sorted(poly.atoms)
    # fmpz_mpoly_ctx overflows when it sorts large factors.
    ring = fmpq_mpoly_ctx.get(("x", len(atoms)))
    exponents = dict.fromkeys(atoms, 0)
    terms = {tuple((exponents | dict(m)).values()): int(c) for m, c in poly.terms.items()}
    unit, factors = ring.from_dict(terms).factor()
    irreducibles = []
    for part, power in factors:
        monomials = (tuple((a, int(k)) for a, k in zip(atoms, m, strict=True) if k) for m in part.monoms())
        irreducibles.append(
            (Poly(dict(zip(monomials, map(_convert_rational, part.coeffs()), strict=True))), int(power))
        )
    return _convert_rational(unit), tuple(irreducibles)


def _convert_rational(number: Any) -> Rational:
    return int(number.p) if number.q == 1 else Fraction(int(number.p), int(number.q))


def _factorize_rational(number: Fraction) -> list[tuple[int, int]]:
    """Return pairwise coprime integers with their exponents in the positive rational `number`."""
    if number == 1:
        return []
    sides = ((number.numerator, 1), (number.denominator, -1))
    return [(int(p), sign * int(k)) for n, sign in sides for p, k in fmpz(n).factor_smooth(16)]


def match_argument(algebra: Algebra, poly: Poly, kind: AtomKind) -> Poly | None:
    """Return the first body of `poly` if it is a single atom of `kind`, otherwise None."""
    atom = poly.atom
    return algebra.get_bodies(atom)[0] if atom and algebra.get_head(atom).kind == kind else None


def build_plain_atom(algebra: Algebra, kind: AtomKind, *bodies: Poly) -> Poly:
    return Poly.of(algebra.intern_atom(kind, None, (), bodies))


def build_even_atom(algebra: Algebra, kind: AtomKind, poly: Poly) -> Poly:
    return Poly.of(algebra.intern_atom(kind, None, (), [poly], [-poly]))


def build_odd_atom(algebra: Algebra, kind: AtomKind, poly: Poly) -> Poly:
    same, opposite = (algebra.intern_atom(kind, None, (), [side]) for side in (poly, -poly))
    return ZERO if not poly else Poly.of(same) if same <= opposite else -Poly.of(opposite)


def pi(algebra: Algebra) -> Poly:
    return build_plain_atom(algebra, AtomKind.PI)


def is_nonnegative_atom(algebra: Algebra, atom: Atom) -> bool:
    """Return whether the kind of `atom` makes it nonnegative."""
    return (
        atom[0] < 0
        or algebra.is_natural(atom)
        or algebra.get_head(atom).kind in (AtomKind.ABS, AtomKind.SQRT, AtomKind.EXP, AtomKind.PI)
    )


def reciprocal(algebra: Algebra, poly: Poly) -> Poly:
    def apply_to_factor(part: Poly) -> Poly:
        if square := Fraction((match_argument(algebra, part, AtomKind.SQRT) or ZERO).constant or 0):
            return part * (1 / abs(square))
        return match_argument(algebra, part, AtomKind.RECIPROCAL) or build_odd_atom(
            algebra, AtomKind.RECIPROCAL, part
        )

    number, factors = factorize(poly)
    return Poly.product(apply_to_factor(f) ** k for f, k in factors) * (1 / number if number else 0)


def integer_power(algebra: Algebra, base: Poly, power: int) -> Poly:
    return (base if power >= 0 else reciprocal(algebra, base)) ** abs(power)


def absolute(algebra: Algebra, poly: Poly) -> Poly:
    def apply_to_factor(part: Poly) -> Poly:
        if below := match_argument(algebra, part, AtomKind.RECIPROCAL):
            return reciprocal(algebra, absolute(algebra, below))
        return (
            part
            if part.atom and is_nonnegative_atom(algebra, part.atom)
            else build_even_atom(algebra, AtomKind.ABS, part)
        )

    number, factors = factorize(poly)
    return Poly.product(f ** (k - 1) * apply_to_factor(f) if k % 2 else f**k for f, k in factors) * abs(
        number
    )


def sqrt(algebra: Algebra, poly: Poly) -> Poly:
    def apply_to_factor(part: Poly) -> Poly:
        if below := match_argument(algebra, part, AtomKind.RECIPROCAL):
            return reciprocal(algebra, sqrt(algebra, below))
        if exponent := match_argument(algebra, part, AtomKind.EXP):
            return exp(algebra, exponent * _HALF)
        return build_even_atom(algebra, AtomKind.SQRT, match_argument(algebra, part, AtomKind.ABS) or part)

    if not poly:
        return ZERO
    number, factors = factorize(poly)
    numbers = (
        apply_to_factor(Poly.of(p)) ** (k % 2) * Fraction(p) ** (k // 2)
        for p, k in _factorize_rational(abs(number))
    )
    others = (absolute(algebra, f ** (k // 2)) * (apply_to_factor(f) if k % 2 else ONE) for f, k in factors)
    return Poly.product([*numbers, *others])


def _split_multiple(coefficient: Rational) -> tuple[int, Fraction]:
    """Return an integer and a positive unit whose product is `coefficient`."""
    if abs(coefficient.numerator) > _MAX_MULTIPLE:
        return (1, Fraction(coefficient)) if coefficient > 0 else (-1, Fraction(-coefficient))
    return coefficient.numerator, Fraction(1, coefficient.denominator)


def exp(algebra: Algebra, poly: Poly) -> Poly:
    parts = ((monomial, *_split_multiple(coefficient)) for monomial, coefficient in poly.terms.items())
    return Poly.product(
        integer_power(algebra, build_plain_atom(algebra, AtomKind.EXP, Poly({monomial: 1}) * unit), multiple)
        for monomial, multiple, unit in parts
    )


def log(algebra: Algebra, poly: Poly) -> Poly:
    number, factors = factorize(poly)
    if not factors:
        return Poly.sum(
            build_even_atom(algebra, AtomKind.LOG, Poly.of(p)) * k
            for p, k in _factorize_rational(abs(number) or Fraction(1))
        )
    if len(factors) > 1 or abs(number) != 1:
        return build_even_atom(algebra, AtomKind.LOG, poly)
    ((part, power),) = factors
    for kind, multiple in ((AtomKind.RECIPROCAL, -1), (AtomKind.ABS, 1), (AtomKind.SQRT, _HALF)):
        if argument := match_argument(algebra, part, kind):
            return log(algebra, argument) * power * multiple
    return (
        match_argument(algebra, part, AtomKind.EXP) or build_even_atom(algebra, AtomKind.LOG, part)
    ) * power


def power(algebra: Algebra, base: Poly, exponent: Poly) -> Poly:
    fixed, number = exponent.constant, (base.constant or 0) > 0
    if fixed is not None and fixed.denominator == 1 and not (number and abs(int(fixed)) > _MAX_FACTORS):
        return integer_power(algebra, base, int(fixed))
    if fixed is not None and fixed.denominator == 2 and number:
        return integer_power(algebra, sqrt(algebra, base), fixed.numerator)
    if number or match_argument(algebra, base, AtomKind.EXP):
        return exp(algebra, exponent * log(algebra, base))
    if algebra.is_integer(exponent) and algebra.is_nonnegative(exponent - 1):
        least = next((k for k in range(1, _MAX_MULTIPLE) if not algebra.is_nonnegative(exponent - k - 1)), 0)
        if least:
            return base**least * build_plain_atom(algebra, AtomKind.POWER, base, exponent - least)
    return build_plain_atom(algebra, AtomKind.POWER, base, exponent)


def cosine_and_sine(algebra: Algebra, angle: Poly) -> tuple[Poly, Poly]:
    """Return the cosine and sine of `angle`, expanded over its monomials by the addition formulas."""
    cosine, sine = ONE, ZERO
    for monomial, coefficient in angle.terms.items():
        part = Poly({monomial: 1})
        multiple, unit = _split_multiple(coefficient % 2 if part == pi(algebra) else coefficient)
        c, s = _build_unit_cosine_and_sine(algebra, part, unit)
        for _ in range(abs(multiple)):
            turn = s if multiple > 0 else -s
            cosine, sine = cosine * c - sine * turn, sine * c + cosine * turn
    return cosine, sine


def _build_unit_cosine_and_sine(algebra: Algebra, part: Poly, unit: Fraction) -> tuple[Poly, Poly]:
    ((monomial, _),) = part.terms.items()
    turns = Poly({tuple(f for f in monomial if f != (pi(algebra).atom, 1)): 1})
    if turns != part and unit == 1 and algebra.is_integer(turns):
        return power(algebra, -ONE, turns), ZERO
    quarters = {2: 0, 3: 1, 4: 2, 6: 3}  # four times the squared cosine of pi over each
    if part == pi(algebra) and unit.numerator == 1 and (k := quarters.get(unit.denominator)) is not None:
        return sqrt(algebra, Poly.of(k)) * _HALF, sqrt(algebra, Poly.of(4 - k)) * _HALF
    return build_plain_atom(algebra, AtomKind.COS, part * unit), build_plain_atom(
        algebra, AtomKind.SIN, part * unit
    )


def product(algebra: Algebra, body: Poly, index: int) -> Poly:
    """Return the product of `body` over the range of `index`."""
    if pieces := algebra.split_range(index):
        parts = ((algebra.substitute(body, {index: piece}), piece.variables) for piece in pieces)
        return Poly.product(product(algebra, part, *new) if new else part for part, new in parts)

    def apply_to_factor(part: Poly) -> Poly:
        if index not in part.variables:
            return power(algebra, part, algebra.get_range(index))
        if exponent := match_argument(algebra, part, AtomKind.EXP):
            return exp(algebra, algebra.sum_over(exponent, index))
        for kind, outside in (
            (AtomKind.RECIPROCAL, reciprocal),
            (AtomKind.ABS, absolute),
            (AtomKind.SQRT, sqrt),
        ):
            if argument := match_argument(algebra, part, kind):
                return outside(algebra, product(algebra, argument, index))
        return Poly.of(algebra.intern_atom(AtomKind.PRODUCT, None, [index], [part]))

    number, factors = factorize(body)
    # The sign stays with the factors: (-1)^n would hide that 1 - p is what was written.
    signs = [-1 if (f.terms.get(()) or f.key[0][1]) < 0 else 1 for f, _ in factors]
    for sign, (_, k) in zip(signs, factors, strict=True):
        number *= sign**k
    parts_of = (apply_to_factor(f * sign) ** k for sign, (f, k) in zip(signs, factors, strict=True))
    return Poly.product([apply_to_factor(Poly.of(number)), *parts_of]) if number else ZERO


def gamma(algebra: Algebra, poly: Poly) -> Poly:
    """Return the gamma function of `poly`, evaluated at small integers and half-integers."""
    x = poly.constant
    if x is None or x.denominator > 2 or not 0 < x < _MAX_FACTORS:
        return build_plain_atom(algebra, AtomKind.GAMMA, poly)
    start = ONE if x.denominator == 1 else sqrt(algebra, pi(algebra))
    return start * prod(x - k for k in range(1, ceil(x)))


def binomial_coefficient(algebra: Algebra, n: Poly, k: Poly) -> Poly:
    return gamma(algebra, n + 1) * reciprocal(algebra, gamma(algebra, k + 1) * gamma(algebra, n - k + 1))


def maximum(algebra: Algebra, a: Poly, b: Poly) -> Poly:
    return (a + b + absolute(algebra, a - b)) * _HALF


def maximum_over(algebra: Algebra, body: Poly, index: int) -> Poly:
    """Return the maximum of `body` over the range of `index`."""
    algebra.get_range(index)
    offset = Poly({m: c for m, c in body.terms.items() if all(index not in atom[1:] for atom, _ in m)})
    if not (varying := body - offset):
        return offset
    return (
        offset
        + Poly.of(algebra.intern_atom(AtomKind.MAXIMUM, None, [index], [varying.primitive])) * varying.content
    )


def minimum(algebra: Algebra, a: Poly, b: Poly) -> Poly:
    return (a + b - absolute(algebra, a - b)) * _HALF


def signum(algebra: Algebra, poly: Poly) -> Poly:
    return algebra.indicate_positive(poly) - algebra.indicate_positive(-poly)


FUNCTIONS: dict[AtomKind, Callable[..., Poly]] = {
    AtomKind.RECIPROCAL: reciprocal,
    AtomKind.ABS: absolute,
    AtomKind.SQRT: sqrt,
    AtomKind.EXP: exp,
    AtomKind.LOG: log,
    AtomKind.POWER: power,
    AtomKind.COS: lambda a, x: cosine_and_sine(a, x)[0],
    AtomKind.SIN: lambda a, x: cosine_and_sine(a, x)[1],
    AtomKind.TANH: lambda a, x: 1 - reciprocal(a, exp(a, x * 2) + 1) * 2,
    AtomKind.CIN: lambda a, x: build_even_atom(a, AtomKind.CIN, x) if x else ZERO,
    **{
        kind: lambda a, x, kind=kind: build_odd_atom(a, kind, x)
        for kind in (AtomKind.ERF, AtomKind.SI, AtomKind.ARCTAN, AtomKind.ARCSIN)
    },
}


def _make_builder(
    function: Callable[..., Poly],
) -> Callable[[Algebra, None, Sequence[int], Sequence[Poly]], Poly]:
    return lambda algebra, _, bound, bodies: function(algebra, *bodies, *bound)


BUILDERS.update({kind: _make_builder(function) for kind, function in FUNCTIONS.items()})
BUILDERS.update(
    {
        AtomKind.PRODUCT: _make_builder(product),
        AtomKind.GAMMA: _make_builder(gamma),
        AtomKind.MAXIMUM: _make_builder(maximum_over),
    }
)
