"""The table of heads. An atom is a head applied to variables, and is the same for every naming of them.

A head is a closed function: `exp(x_i + x_j)` is the head `(a, b) -> exp(x_a + x_b)` at `(i, j)`.
A head that sums or otherwise binds variables holds them itself, so none is ever captured.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import pairwise
from math import factorial
from typing import Any, NamedTuple

from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Atom, KernelLimitError, Monomial, Poly
from bvsym.terms.term import Symbol

VALUE = 0  # the head whose atom is the value of its one variable
INDICATORS = (AtomKind.ZERO, AtomKind.POSITIVE)
_FIRST_VARIABLE = 1000  # smaller numbers name the variables inside a head


class Head(NamedTuple):
    kind: AtomKind
    data: Any
    arity: int  # the number of its free variables
    ranges: tuple[Poly | None, ...]  # of the variables that it binds, which are numbered after the free ones
    bodies: tuple[Poly, ...]
    symmetries: tuple[tuple[int, ...], ...]  # the permutations of its variables under which it is invariant
    random_symbols: frozenset[Symbol]  # the random symbols on which its value may depend


class Numbering(NamedTuple):
    """The numbers that a table has given out. They select among equivalent normal forms, never a value."""

    heads: Mapping[Hashable, int] = frozendict()
    next_variable: int = _FIRST_VARIABLE


class AtomTable:
    """The heads and variables of one proof. A head that is in `numbering` gets the same number here."""

    def __init__(self, budget: int, numbering: Numbering) -> None:
        self.budget = budget
        self._preferred_numbers = dict(numbering.heads)
        self._next_head = 1 + max(map(abs, self._preferred_numbers.values()), default=VALUE)
        self._next_variable = max(numbering.next_variable, _FIRST_VARIABLE)
        self.heads = {VALUE: Head(AtomKind.VALUE, None, 1, (), (), (), frozenset())}
        # An index runs from 1 to its range, which is at least 1. A variable with no range is real.
        self.ranges: dict[int, Poly | None] = {}
        self._numbers: dict[Hashable, int] = {}
        self._interned: dict[Hashable, tuple[int, ...]] = {}

    @property
    def numbering(self) -> Numbering:
        return Numbering(self._numbers, self._next_variable)

    def consume_budget(self, work: int) -> None:
        self.budget -= work
        if self.budget < 0:
            raise KernelLimitError

    def create_variable(self, count: Poly | None) -> int:
        variable = self._next_variable
        self._next_variable += 1
        self.ranges[variable] = count
        return variable

    def get_head(self, atom: Atom) -> Head:
        return self.heads[atom[0]]

    def get_random_symbols(self, poly: Poly) -> frozenset[Symbol]:
        return frozenset().union(*(self.heads[atom[0]].random_symbols for atom in poly.atoms))

    def rename_atom(self, atom: Atom, names: Mapping[int, int]) -> Atom:
        """Rename the variables of `atom`. `names` must be injective on them."""
        if len(atom) == 1:
            return atom
        if len(atom) == 2:
            return (atom[0], names.get(atom[1], atom[1]))
        variables = [names.get(variable, variable) for variable in atom[1:]]
        if symmetries := self.heads[atom[0]].symmetries:
            if len(symmetries) == factorial(len(variables)):
                return (atom[0], *sorted(variables))
            self.consume_budget(len(symmetries) // 8)
            variables = min([variables[position] for position in order] for order in symmetries)
        return (atom[0], *variables)

    def rename_variables(self, poly: Poly, names: Mapping[int, int]) -> Poly:
        self.consume_budget(len(poly.terms))
        return Poly(
            {
                tuple(
                    sorted([(self.rename_atom(atom, names), power) for atom, power in monomial])
                ): coefficient
                for monomial, coefficient in poly.terms.items()
            }
        )

    def open_atom(self, atom: Atom) -> tuple[tuple[int, ...], tuple[Poly, ...]]:
        """Return fresh variables for those that `atom` binds, and its bodies in terms of them."""
        head = self.heads[atom[0]]
        bound = tuple(self.create_variable(count) for count in head.ranges)
        names = dict(enumerate(atom[1:] + bound))
        return bound, tuple(
            self.rename_variables(body, names) for body in head.bodies
        ) if names else head.bodies

    def get_bodies(self, atom: Atom) -> tuple[Poly, ...]:
        return self.open_atom(atom)[1]

    def intern_atom(
        self, kind: AtomKind, data: Hashable, bound: Sequence[int], *forms: Sequence[Poly]
    ) -> Atom:
        """Return the canonical atom of `kind` that binds `bound`.

        Each of `forms` is a list of bodies with the same value.
        """
        free = sorted(set().union(*(body.variables for body in forms[0])).difference(bound))
        positions = {variable: position for position, variable in enumerate((*free, *bound))}
        ranges = tuple(self.ranges[variable] for variable in bound)
        self.consume_budget(2)
        # The other forms follow from the first.
        key_parts: list[Any] = [kind, data, ranges, len(forms)]
        for body in forms[0]:
            key_parts.append(None)
            for monomial, coefficient in body.terms.items():
                key_parts.append(coefficient)
                key_parts += [(power, atom[0], *map(positions.get, atom[1:])) for atom, power in monomial]
        if not (cached := self._interned.get(key := tuple(key_parts))):
            number, *variables = self._canonicalize(kind, data, free, bound, forms)
            cached = self._interned[key] = (number, *(positions[variable] for variable in variables))
        return (cached[0], *[free[position] for position in cached[1:]])

    def _canonicalize(
        self,
        kind: AtomKind,
        data: Hashable,
        free: list[int],
        bound: Sequence[int],
        forms: Sequence[Sequence[Poly]],
    ) -> Atom:
        """Try each variable order that color refinement leaves open, and keep the lexicographically least
        result.
        """
        colors: dict[int, Any] = dict.fromkeys(free, ())
        if kind == AtomKind.SUM:
            colors |= {variable: (self.ranges[variable] or Poly({})).key for variable in bound}
        factors = tuple(factor for body in forms[0] for monomial in body.terms for factor in monomial)
        candidates: dict[Any, tuple[list[int], tuple[Poly, ...], list[list[int]]]] = {}
        for order in self._generate_variable_orders(factors, colors):
            order = order if kind == AtomKind.SUM else [*order, *bound]
            names = {variable: position for position, variable in enumerate(order)}
            for form in forms:
                bodies = tuple(self.rename_variables(body, names) for body in form)
                entry = candidates.setdefault(tuple(body.key for body in bodies), (order, bodies, []))
                if order[: len(free)] not in entry[2]:
                    entry[2].append(order[: len(free)])
        order, bodies, equivalent_orders = candidates[min(candidates)]
        ranges = tuple(self.ranges[variable] for variable in order[len(free) :])
        if (identity := (kind, data, ranges, bodies)) not in self._numbers:
            number = self._numbers[identity] = self._choose_number(identity, kind in INDICATORS)
            symmetries = (
                tuple(tuple(map(order.index, other)) for other in equivalent_orders)
                if len(equivalent_orders) > 1
                else ()
            )
            self.heads[number] = Head(
                kind,
                data,
                len(free),
                ranges,
                bodies,
                symmetries,
                self._find_random_symbols(kind, data, bodies),
            )
        return (self._numbers[identity], *min(equivalent_orders))

    def _choose_number(self, identity: Hashable, is_indicator: bool) -> int:
        number = self._preferred_numbers.get(identity, VALUE)
        if number in self.heads or (number < 0) != is_indicator:
            number = -self._next_head if is_indicator else self._next_head
            self._next_head += 1
        return number

    def _find_random_symbols(self, kind: AtomKind, data: Any, bodies: tuple[Poly, ...]) -> frozenset[Symbol]:
        if kind == AtomKind.EXPECTATION:
            given = [self.heads[atom[0]] for atom in bodies[1].atoms]
            return frozenset().union(*(head.random_symbols for head in given if head.kind != AtomKind.EVENT))
        own = [data] if kind == AtomKind.SYMBOL and data.random else []
        return frozenset(own).union(*map(self.get_random_symbols, bodies))

    def _generate_variable_orders(self, factors: Monomial, colors: dict[int, Any]) -> Iterator[list[int]]:
        """Yield variable orders by color refinement.

        They affect the canonical name of an atom, never its value.
        """
        color_count = 0
        while color_count < (color_count := len(set(colors.values()))) < len(colors):
            self.consume_budget(len(factors))
            ranks = {color: rank for rank, color in enumerate(sorted(set(colors.values())))}
            rank = {variable: ranks[color] for variable, color in colors.items()}
            seen: dict[int, list[Any]] = {variable: [] for variable in colors}
            for atom, power in factors:
                for variable in atom[1:]:
                    if variable in seen:
                        names = {other: rank.get(other, -1) for other in atom[1:]} | {variable: -2}
                        seen[variable].append((self.rename_atom(atom, names), power))
            colors = {variable: (rank[variable], *sorted(seen[variable])) for variable in colors}
        order = sorted(colors, key=colors.__getitem__)
        tied = next((colors[a] for a, b in pairwise(order) if colors[a] == colors[b]), None)
        if tied is None:
            yield order
            return
        for first in (variable for variable in order if colors[variable] == tied):
            yield from self._generate_variable_orders(
                factors, {v: (color, v != first) for v, color in colors.items()}
            )


def variable_poly(variable: int) -> Poly:
    return Poly.of((VALUE, variable))
