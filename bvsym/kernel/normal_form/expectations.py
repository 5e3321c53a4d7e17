"""Conditional expectation in normal form: linear, with measurable factors pulled out.

A conditioning set is a sum of `given` and `event` atoms, each of which wraps one polynomial.
Where the events together have probability 0, conditioning on them has no effect.
"""

from collections.abc import Iterable

from bvsym.kernel.normal_form.algebra import BUILDERS, Algebra
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ZERO, Atom, Poly
from bvsym.terms.term import Symbol

# A random symbol with its arguments. An argument that is omitted or None may have any value.
Member = tuple[Symbol, tuple[Poly | None, ...]]


def build_conditioning(algebra: Algebra, parts: Iterable[Poly], kind: AtomKind = AtomKind.GIVEN) -> Poly:
    kept = (part for part in parts if kind == AtomKind.EVENT or algebra.get_random_symbols(part))
    return Poly.sum(Poly.of(algebra.intern_atom(kind, None, (), [part])) for part in kept)


def get_random_members(algebra: Algebra, poly: Poly) -> set[Member]:
    """Return the random members on which `poly` may depend."""
    members: set[Member] = set()
    for atom in poly.atoms:
        head = algebra.get_head(atom)
        if not head.random_symbols:
            continue
        bound, bodies = algebra.open_atom(atom)
        if head.kind == AtomKind.SYMBOL and head.data.random:
            members.add(
                (head.data, tuple(None if algebra.get_random_symbols(body) else body for body in bodies))
            )
        for body in bodies[1:] if head.kind == AtomKind.EXPECTATION else bodies:
            for symbol, arguments in get_random_members(algebra, body):
                fixed = (a if a is not None and a.variables.isdisjoint(bound) else None for a in arguments)
                members.add((symbol, tuple(fixed)))
    return members


def match_member(algebra: Algebra, poly: Poly) -> Member | None:
    """Return the member if `poly` is a single random member, otherwise None."""
    atom = poly.atom
    if not atom or algebra.get_head(atom).kind != AtomKind.SYMBOL or not algebra.get_head(atom).data.random:
        return None
    arguments = algebra.get_bodies(atom)
    return (
        None if any(map(algebra.get_random_symbols, arguments)) else (algebra.get_head(atom).data, arguments)
    )


def is_covered(prefixes: Iterable[Member], member: Member) -> bool:
    return any(symbol == member[0] and member[1][: len(start)] == start for symbol, start in prefixes)


def get_conditioning_variables(algebra: Algebra, given: Poly) -> list[Poly]:
    return [
        algebra.get_bodies(atom)[0] for atom in given.atoms if algebra.get_head(atom).kind == AtomKind.GIVEN
    ]


def get_events(algebra: Algebra, given: Poly) -> list[Poly]:
    return [
        algebra.get_bodies(atom)[0] for atom in given.atoms if algebra.get_head(atom).kind is AtomKind.EVENT
    ]


def is_measurable(algebra: Algebra, poly: Poly, known: list[Poly]) -> bool:
    """Return whether `poly` is a function of the polynomials `known`."""
    if poly in known or not algebra.get_random_symbols(poly):
        return True
    if not known:
        return False
    if not (atom := poly.atom):
        return all(is_measurable(algebra, Poly.of(atom), known) for atom in poly.atoms)
    head, bodies = algebra.get_head(atom), algebra.get_bodies(atom)
    if head.kind == AtomKind.SYMBOL and head.data.random:
        prefixes = [member for part in known if (member := match_member(algebra, part))]
        if not is_covered(prefixes, (head.data, bodies)):
            return False
    return all(
        is_measurable(algebra, body, known)
        for body in (bodies[1:] if head.kind == AtomKind.EXPECTATION else bodies)
    )


def expectation(algebra: Algebra, poly: Poly, given: Poly = ZERO) -> Poly:
    given = Poly.sum(
        build_conditioning(algebra, algebra.get_bodies(atom), algebra.get_head(atom).kind)
        for atom in given.atoms
    )
    known = get_conditioning_variables(algebra, given)

    def is_averaged(atom: Atom) -> bool:
        return bool(algebra.get_head(atom).random_symbols) and not is_measurable(
            algebra, Poly.of(atom), known
        )

    parts = []
    for monomial, coefficient in poly.terms.items():
        bound, factors = algebra.flatten_sums(monomial, is_averaged)
        inside = tuple(factor for factor in factors if is_averaged(factor[0]))
        part = Poly({tuple(factor for factor in factors if factor not in inside): coefficient})
        if inside:
            part *= Poly.of(algebra.intern_atom(AtomKind.EXPECTATION, None, (), [Poly({inside: 1}), given]))
        parts.append(algebra.sum_over(part, *bound))
    return Poly.sum(parts)


BUILDERS[AtomKind.EXPECTATION] = lambda algebra, _, __, bodies: expectation(algebra, *bodies)
