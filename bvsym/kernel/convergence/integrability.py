"""The convergence premises of rules that fail for divergent integrals and expectations.

The normal form gives those a value by some linear extension of the integral. That survives neither
monotonicity, nor a change of variable, nor a change in the order of integration.
"""

from collections.abc import Sequence

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.integrals import divergent, get_infinity_sign
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Atom, Monomial, Poly
from bvsym.kernel.statements import Statement, zero
from bvsym.kernel.theory import Theory
from bvsym.terms.distributions import Tail
from bvsym.terms.functions import FUNCTIONS, Growth

_POLYNOMIAL_GROWTH = (AtomKind.SUM, AtomKind.PRODUCT, AtomKind.MAXIMUM, AtomKind.DETERMINANT)


def get_expectation_premises(theory: Theory, body: Poly, given: Poly) -> list[Statement]:
    """Return statements under which the expectation of `body` converges absolutely."""
    if not theory.tails.by_symbol:
        return []
    doubtful = Poly({m: c for m, c in body.terms.items() if not all(_has_moments(theory, a) for a, _ in m)})
    return [zero(divergent(theory, AtomKind.EXPECTATION, (), (doubtful, given)))] if doubtful else []


def _has_moments(theory: Theory, atom: Atom) -> bool:
    head = theory.get_head(atom)
    if atom[0] < 0 or head.random_symbols.isdisjoint(theory.tails.by_symbol):
        return True
    kind, (argument, *others) = head.kind, head.bodies or (Poly({}),)
    growth = FUNCTIONS[kind].growth if kind in FUNCTIONS else None
    if kind is AtomKind.SYMBOL:
        return theory.tails.by_symbol.get(head.data) is not Tail.HEAVY
    if kind is AtomKind.RECIPROCAL:
        exponent = scalars.match_argument(theory, argument, AtomKind.EXP)
        return _has_exponential_moments(theory, exponent) if exponent else _is_bounded_below(theory, argument)
    if growth is Growth.EXPONENTIAL:
        return _has_exponential_moments(theory, argument)
    is_dominated = (
        growth is Growth.LINEAR
        or kind in (*_POLYNOMIAL_GROWTH, AtomKind.EXPECTATION)
        or (kind is AtomKind.LOG and any(_is_bounded_below(theory, side) for side in (argument, -argument)))
        or (
            kind is AtomKind.POWER
            and not theory.get_random_symbols(others[0])
            and _is_natural(theory, others[0])
        )
    )
    return growth is Growth.BOUNDED or (is_dominated and all(_has_moments(theory, a) for a in argument.atoms))


def _is_natural(theory: Theory, poly: Poly) -> bool:
    return not poly.variables and theory.is_integer(poly) and theory.is_nonnegative(poly)


def _is_bounded_below(theory: Theory, poly: Poly) -> bool:
    """Return whether `poly` is a positive constant plus nonnegative monomials."""
    return () in poly.terms and all(
        coefficient > 0 and all(k % 2 == 0 or scalars.is_nonnegative_atom(theory, a) for a, k in monomial)
        for monomial, coefficient in poly.terms.items()
    )


def _has_exponential_moments(theory: Theory, exponent: Poly) -> bool:
    tail = theory.tails.get_worst_tail(theory.get_random_symbols(exponent))
    degree = _get_degree(theory, exponent)
    return degree is not None and (tail is Tail.BOUNDED or (tail is Tail.LIGHT and degree <= 1))


def _get_degree(theory: Theory, poly: Poly) -> int | None:
    """Return a bound on the growth of `poly` in the declared variables, or None if it is not polynomial."""
    degrees = [0]
    for monomial in poly.terms:
        degrees.append(0)
        for atom, power in monomial:
            head = theory.get_head(atom)
            if atom[0] < 0 or head.random_symbols.isdisjoint(theory.tails.by_symbol):
                continue
            degree = 1 if head.kind is AtomKind.SYMBOL and head.data.random else None
            if head.kind in (AtomKind.SUM, AtomKind.ABS, AtomKind.MAXIMUM):
                degree = _get_degree(theory, head.bodies[0])
            if degree is None:
                return None
            degrees[-1] += degree * power
    return max(degrees)


def get_integral_premises(theory: Theory, body: Poly, x: int, start: Poly, stop: Poly) -> list[Statement]:
    """Return statements under which the integral of `body` converges for suitable arbitrary functions.

    They are assumed to decay fast enough, and to be bounded away from singularities on a bounded interval.
    """
    is_bounded = not (get_infinity_sign(theory, start) or get_infinity_sign(theory, stop))
    explicit: dict[Monomial, Poly] = {}
    for monomial, coefficient in body.terms.items():
        if is_assumed_integrable(theory, monomial, [x]):
            continue
        arbitrary = tuple(
            f for f in monomial if is_bounded and has_arbitrary_function(theory, Poly.of(f[0]), x)
        )
        part = Poly({tuple(factor for factor in monomial if factor not in arbitrary): coefficient})
        explicit[arbitrary] = explicit.get(arbitrary, Poly({})) + part
    return [
        zero(divergent(theory, AtomKind.INTEGRAL, (x,), (part, start, stop))) for part in explicit.values()
    ]


def is_assumed_integrable(theory: Theory, monomial: Monomial, variables: Sequence[int]) -> bool:
    """Return whether `monomial` is integrable in `variables` if its arbitrary functions decay fast."""
    for x in variables:
        arbitrary = [atom for atom, _ in monomial if has_arbitrary_function(theory, Poly.of(atom), x)]
        has_reciprocal = any(theory.get_head(atom).kind is AtomKind.RECIPROCAL for atom in arbitrary)
        if has_reciprocal or not any(_vanishes_with_function(theory, atom, x) for atom in arbitrary):
            return False
    return True


def _vanishes_with_function(theory: Theory, atom: Atom, x: int) -> bool:
    """Return whether `atom` is 0 wherever the arbitrary functions of `x` are."""
    kind = theory.get_head(atom).kind
    if kind in (AtomKind.ABS, AtomKind.SQRT, AtomKind.SUM, AtomKind.INTEGRAL):
        monomials = theory.get_bodies(atom)[0].terms
        return all(any(x in a[1:] and _vanishes_with_function(theory, a, x) for a, _ in m) for m in monomials)
    return _is_arbitrary(theory, atom)


def _is_arbitrary(theory: Theory, atom: Atom) -> bool:
    head = theory.get_head(atom)
    return head.kind in (AtomKind.SYMBOL, AtomKind.OPAQUE) and head.data not in theory.explicit_symbols


def has_arbitrary_function(theory: Theory, poly: Poly, x: int) -> bool:
    return any(
        _is_arbitrary(theory, atom)
        or any(has_arbitrary_function(theory, body, x) for body in theory.get_bodies(atom))
        for atom in poly.atoms
        if x in atom[1:]
    )
