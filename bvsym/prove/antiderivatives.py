"""Candidate antiderivatives. The kernel verifies each candidate by differentiation."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import permutations
from math import comb
from typing import NamedTuple

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import VALUE, variable_poly
from bvsym.kernel.normal_form.integrals import differentiate
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, Poly, Rational
from bvsym.kernel.statements import InferenceError
from bvsym.kernel.theory import Theory
from bvsym.prove.denominators import collect_by_power

_HALF = Fraction(1, 2)
_MAX_DEGREE = 40
_BY_PARTS = (
    AtomKind.LOG,
    AtomKind.ARCTAN,
    AtomKind.ARCSIN,
    AtomKind.ERF,
    AtomKind.SI,
    AtomKind.CIN,
)  # their derivatives are simpler


class Factors(NamedTuple):
    """A monomial up to sign, decomposed as x^degree, exp(exponent), powers, logarithms, sinusoids and other
    atoms.
    """

    degree: int
    exponent: Poly
    powers: dict[Poly, Poly]
    logarithms: dict[Poly, int]
    sinusoids: list[tuple[AtomKind, Poly]]
    other_atoms: list[Atom]


def get_coefficients(poly: Poly, x: int, degree: int) -> list[Poly] | None:
    """Return the coefficients of `poly` in `x` in ascending order, or None if it is not a polynomial of at
    most `degree`.
    """
    parts = collect_by_power(poly, (VALUE, x))
    if max(parts, default=0) > degree or any(x in part.variables for part in parts.values()):
        return None
    return [parts.get(k, ZERO) for k in range(degree + 1)]


def _normalize_base_sign(base: Poly, x: int) -> Poly:
    """Return `base` or `-base`, whichever has a positive leading coefficient in `x`."""
    parts = collect_by_power(base, (VALUE, x))
    return base if parts[max(parts)].key[0][1] > 0 else -base


def decompose_monomial(theory: Theory, monomial: Poly, x: int) -> Factors:
    """Group the factors of `monomial` by their dependence on `x`."""
    factors = Factors(0, ZERO, {}, {}, [], [])

    def add_power(base: Poly, multiplicity: Poly) -> None:
        factors.powers[_normalize_base_sign(base, x)] = (
            factors.powers.get(_normalize_base_sign(base, x), ZERO) + multiplicity
        )

    def add_atom(atom: Atom, multiplicity: int) -> Poly:
        """Returns what it adds to the exponent."""
        kind, (u, *others) = theory.get_head(atom).kind, theory.get_bodies(atom) or (variable_poly(x),)
        dependent = [each for each in u.atoms if x in each[1:]]
        inner = theory.get_head(dependent[0]).kind if len(dependent) == 1 and len(u.terms) == 1 else None
        if kind == AtomKind.RECIPROCAL and u.atom and inner in (AtomKind.EXP, AtomKind.SQRT, AtomKind.POWER):
            return add_atom(u.atom, -multiplicity)
        if (
            kind == AtomKind.EXP
            and inner == AtomKind.LOG
            and (scale := collect_by_power(u, dependent[0]).get(1))
        ):
            add_power(theory.get_bodies(dependent[0])[0], scale * multiplicity)
        elif kind == AtomKind.EXP:
            return u * multiplicity
        elif kind in (AtomKind.VALUE, AtomKind.RECIPROCAL, AtomKind.SQRT) or (
            kind == AtomKind.POWER and x not in others[0].variables
        ):
            each = (
                others[0]
                if others
                else Poly.of({AtomKind.VALUE: 1, AtomKind.RECIPROCAL: -1}.get(kind, _HALF))
            )
            add_power(u, each * multiplicity)
        elif kind == AtomKind.LOG:
            factors.logarithms[_normalize_base_sign(u, x)] = multiplicity
        elif kind in (AtomKind.SIN, AtomKind.COS):
            factors.sinusoids.extend([(kind, u)] * multiplicity)
        else:
            factors.other_atoms.extend([atom] * multiplicity)
        return ZERO

    exponent = Poly.sum(
        [add_atom(atom, multiplicity) for each in monomial.terms for atom, multiplicity in each]
    )
    degree = factors.powers.get(variable_poly(x), ZERO).constant
    if degree is None or degree.denominator > 1 or not 0 <= degree <= _MAX_DEGREE:
        return factors._replace(exponent=exponent)
    factors.powers.pop(variable_poly(x), None)
    return factors._replace(degree=int(degree), exponent=exponent)


def generate_antiderivatives(theory: Theory, monomial: Poly, x: int, factors: Factors) -> Iterator[Poly]:
    """Yield candidate antiderivatives of `monomial` with respect to `x`."""
    degree, exponent, powers, logarithms, sinusoids, rest = factors
    bases = list({**powers, **logarithms})
    if (
        not (bases or rest)
        and (linear_coefficients := get_coefficients(exponent, x, 1))
        and (amplitudes := expand_sinusoids(sinusoids, x))
    ):
        yield _integrate_sinusoids(theory, x, degree, linear_coefficients[1], amplitudes)
    if len(powers) == 1 and not (degree or exponent or logarithms or sinusoids or rest):
        yield from _integrate_logistic(theory, x, bases[0], powers[bases[0]].constant or 0)
    if bases and not (exponent or sinusoids or rest):
        if len(bases) == 1 and (linear_coefficients := get_coefficients(bases[0], x, 1)):
            primitive = _integrate_linear_power(theory, monomial, x, factors, bases[0], linear_coefficients)
            yield from (primitive, -primitive)
        elif not logarithms and len(set(powers.values())) == 1:
            p, base = powers[bases[0]].constant, Poly.product(bases)
            if (
                p is not None
                and p.denominator < 3
                and abs(p.numerator) < _MAX_DEGREE
                and get_coefficients(base, x, 2)
            ):
                for side in (1, -1):
                    primitive = _integrate_quadratic_power(theory, x, degree, base * side, Fraction(p))
                    yield from (primitive, -primitive)


def generate_partial_antiderivatives(
    theory: Theory, monomial: Poly, x: int, factors: Factors
) -> Iterator[Poly]:
    """Yield candidates whose derivative is a multiple of `monomial` plus simpler terms (integration by
    parts).
    """
    degree, exponent, powers, *_ = factors
    if degree and not powers and (parts := get_coefficients(exponent, x, 2)) and parts[2]:
        yield _divide_by_atom(monomial, (VALUE, x)) * scalars.reciprocal(theory, parts[2])
    for atom, multiplicity in next(iter(monomial.terms)):
        if theory.get_head(atom).kind in _BY_PARTS:
            other = _divide_by_atom(monomial, atom, multiplicity)
            for primitive in generate_antiderivatives(theory, other, x, decompose_monomial(theory, other, x)):
                yield primitive * Poly.of(atom) ** multiplicity


def generate_substitution_candidates(theory: Theory, monomial: Poly, x: int) -> Iterator[Poly]:
    """Yield candidates whose derivative may be a multiple of `monomial` by the chain rule."""
    for atom, multiplicity in next(iter(monomial.terms)):
        kind, factor = theory.get_head(atom).kind, Poly.of(atom)
        yield factor ** (multiplicity + 1)
        if kind == AtomKind.RECIPROCAL:
            yield (
                factor ** (multiplicity - 1)
                if multiplicity > 1
                else scalars.log(theory, theory.get_bodies(atom)[0])
            )
        elif kind in (AtomKind.SIN, AtomKind.COS):
            yield from scalars.cosine_and_sine(theory, theory.get_bodies(atom)[0])
            yield theory.build_atom(AtomKind.SI, None, (), theory.get_bodies(atom))
        elif kind == AtomKind.EXP:
            yield factor**multiplicity
    if exponent := decompose_monomial(theory, monomial, x).exponent:
        yield scalars.exp(theory, exponent)


def expand_sinusoids(sinusoids: list[tuple[AtomKind, Poly]], x: int) -> dict[Poly, tuple[Poly, Poly]]:
    """Map each frequency of the product of `sinusoids` to its cosine and sine coefficients."""
    amplitudes = {ZERO: (ONE, ZERO)}
    for kind, angle in sinusoids:
        if not (linear_coefficients := get_coefficients(angle, x, 1)):
            return {}
        old, amplitudes = amplitudes, {}
        for frequency, (c, s) in old.items():
            for side in (1, -1):
                new = (c, s) if kind == AtomKind.COS else (s * -side, c * side)
                before = amplitudes.get(at := frequency + linear_coefficients[1] * side, (ZERO, ZERO))
                amplitudes[at] = (before[0] + new[0] * _HALF, before[1] + new[1] * _HALF)
    return amplitudes


def _integrate_sinusoids(
    theory: Theory, x: int, degree: int, rate: Poly, sinusoids: dict[Poly, tuple[Poly, Poly]]
) -> Poly:
    """Integrate x^degree exp(rate x) times a sum of sinusoids."""
    parts = []
    for frequency, (c, s) in sinusoids.items():
        if not (rate or frequency):
            parts.append(c * variable_poly(x) ** (degree + 1) * Fraction(1, degree + 1))
            continue
        if frequency and rate:
            inverse = scalars.reciprocal(theory, rate * rate + frequency * frequency)
            along, across = rate * inverse, frequency * inverse
        else:
            along, across = (scalars.reciprocal(theory, each) for each in (rate, frequency))
        cosine, sine = scalars.cosine_and_sine(theory, frequency * variable_poly(x))
        for k in range(degree, -1, -1):
            c, s = c * along - s * across, s * along + c * across
            parts.append((c * cosine + s * sine) * variable_poly(x) ** k)
            c, s = c * -k, s * -k
    return Poly.sum(parts) * scalars.exp(theory, rate * variable_poly(x))


def _integrate_logistic(theory: Theory, x: int, base: Poly, power: Rational) -> Iterator[Poly]:
    """Integrate a negative `power` of `base` = 1 + c exp(rate x)."""
    dependent = base - 1
    linear_coefficients = (
        get_coefficients(decompose_monomial(theory, dependent, x).exponent, x, 1)
        if len(dependent.terms) == 1
        else None
    )
    if linear_coefficients and linear_coefficients[1] and power < 0:
        parts = (scalars.integer_power(theory, base, -k) * Fraction(1, k) for k in range(1, -int(power)))
        yield variable_poly(x) + (Poly.sum(parts) - scalars.log(theory, base)) * scalars.reciprocal(
            theory, linear_coefficients[1]
        )


def _integrate_quadratic_power(theory: Theory, x: int, degree: int, base: Poly, power: Fraction) -> Poly:
    """Integrate x^degree base^power, for a positive quadratic `base` and a half-integer `power`, by reduction
    formulas.
    """
    c, b, a = get_coefficients(base, x, 2) or [ZERO] * 3
    tangent, discriminant, inverse = (
        a * variable_poly(x) * 2 + b,
        a * c * 4 - b * b,
        scalars.reciprocal(theory, a),
    )

    def apply_function(kind: AtomKind, poly: Poly) -> Poly:
        return scalars.FUNCTIONS[kind](theory, poly)

    def raise_base(p: Fraction) -> Poly:
        return scalars.integer_power(
            theory, apply_function(AtomKind.SQRT, base) if p.denominator > 1 else base, p.numerator
        )

    @cache
    def integrate(n: int, p: Fraction) -> Poly:
        if n > 1 and n + 1 + 2 * p == 0:
            return (integrate(n - 2, p + 1) - b * integrate(n - 1, p) - c * integrate(n - 2, p)) * inverse
        if n == 1 and p == -1:
            return (apply_function(AtomKind.LOG, base) - b * integrate(0, p)) * inverse * _HALF
        if n:
            lower = b * integrate(n - 1, p) * (n + p) + (c * integrate(n - 2, p) * (n - 1) if n > 1 else 0)
            return (variable_poly(x) ** (n - 1) * raise_base(p + 1) - lower) * inverse * (1 / (n + 1 + 2 * p))
        if p < -1:
            higher = a * integrate(0, p + 1) * (4 * p + 6) - tangent * raise_base(p + 1)
            return higher * apply_function(AtomKind.RECIPROCAL, discriminant) * (1 / (p + 1))
        if p > -_HALF:
            return (
                (tangent * raise_base(p) + discriminant * integrate(0, p - 1) * p)
                * inverse
                * (1 / (4 * p + 2))
            )
        width, scale = (
            apply_function(AtomKind.RECIPROCAL, apply_function(AtomKind.SQRT, discriminant)),
            apply_function(AtomKind.RECIPROCAL, apply_function(AtomKind.SQRT, a)),
        )
        if p == -1:
            return apply_function(AtomKind.ARCTAN, tangent * width) * width * 2
        if a.key[0][1] < 0:
            return -apply_function(AtomKind.ARCSIN, tangent * width) * scale
        return (
            apply_function(
                AtomKind.LOG,
                apply_function(AtomKind.SQRT, a) * apply_function(AtomKind.SQRT, base) * 2 + tangent,
            )
            * scale
        )

    return integrate(degree, power) if a else ZERO


def _integrate_linear_power(
    theory: Theory, monomial: Poly, x: int, factors: Factors, base: Poly, linear_coefficients: list[Poly]
) -> Poly:
    """Integrate x^n u^p log(u)^k for a linear `base` u, by substituting u for x."""
    degree, p, k = factors.degree, factors.powers.get(base, ZERO), factors.logarithms.get(base, 0)
    logarithm, inverse = scalars.log(theory, base), scalars.reciprocal(theory, linear_coefficients[1])
    (raised,) = collect_by_power(_divide_by_atom(monomial, (VALUE, x), degree), logarithm.atoms[0]).values()
    parts = []
    for j in range(degree + 1):
        weight = (-linear_coefficients[0]) ** (degree - j) * inverse ** (degree + 1) * comb(degree, j)
        if not p + j + 1:
            parts.append(weight * logarithm ** (k + 1) * Fraction(1, k + 1))
            continue
        fixed = p.constant
        is_integer = fixed is not None and fixed.denominator == 1
        weight *= scalars.power(theory, base, p + j + 1) if is_integer else raised * base ** (j + 1)
        for multiplicity in range(k, -1, -1):
            weight *= scalars.reciprocal(theory, p + j + 1)
            parts.append(weight * logarithm**multiplicity)
            weight *= -multiplicity
    return Poly.sum(parts)


def split_partial_fractions(theory: Theory, monomial: Poly, x: int) -> Poly | None:
    """Write `monomial` as a sum of two terms that each lack one of its denominators, or return None."""
    denominators = {
        atom: parts
        for atom in monomial.atoms
        if theory.get_head(atom).kind == AtomKind.RECIPROCAL and x in atom[1:]
        if (parts := get_coefficients(theory.get_bodies(atom)[0], x, 2))
    }
    for first, second in permutations(denominators, 2):
        (_, b, a), (u,), (v,) = denominators[first], theory.get_bodies(first), theory.get_bodies(second)
        # Extended Euclid: `left_cofactor` u + `right_cofactor` v equals `rest`, which is free of x.
        if not denominators[second][2]:
            offset, rate = denominators[second][:2]
            left_cofactor, right_cofactor = rate * rate, a * offset - (a * variable_poly(x) + b) * rate
        elif not (b or denominators[second][1]) and a:
            left_cofactor, right_cofactor = denominators[second][2], -a
        else:
            continue
        rest = left_cofactor * u + right_cofactor * v
        split = (
            _divide_by_atom(monomial, first) * left_cofactor
            + _divide_by_atom(monomial, second) * right_cofactor
        )
        return split * scalars.reciprocal(theory, rest)
    return None


def _divide_by_atom(monomial: Poly, atom: Atom, multiplicity: int = 1) -> Poly:
    ((power, rest),) = collect_by_power(monomial, atom).items()
    return rest * Poly.of(atom) ** (power - multiplicity)


def try_differentiate(theory: Theory, poly: Poly, x: int) -> Poly:
    """Return the derivative of `poly` in `x`, or 0 if the kernel has no rule for it."""
    try:
        return differentiate(theory, poly, x, [])
    except InferenceError:
        return ZERO
