"""Substitution, indicators and sums over symbolic ranges. Each result equals its input for all values."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import accumulate, chain
from typing import Any

from bvsym.kernel.normal_form.atoms import VALUE, AtomTable, Numbering, variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import (
    ONE,
    ZERO,
    Atom,
    KernelLimitError,
    Monomial,
    Poly,
    make_monomial,
)
from bvsym.terms.shapes import Size
from bvsym.terms.term import Kind, Symbol

# Each builder normalizes an atom of its kind, given its data, bound variables and bodies.
Builder = Callable[["Algebra", Any, Sequence[int], Sequence[Poly]], Poly]
BUILDERS: dict[AtomKind, Builder] = {
    AtomKind.SUM: lambda algebra, _, bound, bodies: algebra.sum_over(bodies[0], *bound),
    AtomKind.ZERO: lambda algebra, _, __, bodies: algebra.indicate_zero(bodies[0]),
    AtomKind.POSITIVE: lambda algebra, _, __, bodies: algebra.indicate_positive(bodies[0]),
    AtomKind.SYMBOL: lambda algebra, data, _, bodies: algebra.build_symbol(data, *bodies),
}
_MAX_ENUMERATED_VALUES = 4  # an integer inequality this close to its bound becomes a sum of equalities
_MAX_PIECES = 12
# An upper bound on all members of finite families of sizes, such as n_i. No formula can spell its name.
LARGEST_SIZE = Symbol(" largest size", kind=Kind.NATURAL)


class Algebra(AtomTable):
    """Normalizing operations. With `split`, a range such as n + m, n + 1 or 3 is partitioned into pieces."""

    def __init__(self, budget: int, split: bool, numbering: Numbering) -> None:
        super().__init__(budget, numbering)
        self.split = split
        self.partitions: dict[Poly, list[Poly]] = {}  # the pieces of a range, where their order matters
        # The two things that the normal form takes from hypotheses, each with the number of its source.
        self.symmetric: dict[Symbol, tuple[int, int]] = {}  # also how many arguments an entry has
        self.bounds: list[tuple[Poly, int | None]] = []  # nonnegative integer polynomials
        self.used_bounds: set[int | None] = set()
        self._sizes: dict[Size, Poly] = {}

    def build_atom(self, kind: AtomKind, data: Any, bound: Sequence[int], bodies: Sequence[Poly]) -> Poly:
        if kind in BUILDERS:
            return BUILDERS[kind](self, data, bound, bodies)
        return Poly.of(self.intern_atom(kind, data, bound, bodies))

    def build_symbol(self, symbol: Symbol, *arguments: Poly) -> Poly:
        """Return an entry of `symbol`.

        `arguments` are its own, then a row and a column if it has more than one.
        """
        forms = [arguments]
        if symbol in self.symmetric and len(arguments) == self.symmetric[symbol][1]:
            forms.append((*arguments[:-2], arguments[-1], arguments[-2]))
        return Poly.of(self.intern_atom(AtomKind.SYMBOL, symbol, (), *forms))

    def translate_size(self, size: Size) -> Poly:
        if size not in self._sizes:
            parts = (self.build_symbol(Symbol(name, kind=Kind.NATURAL)) * count for name, count in size.parts)
            self._sizes[size] = Poly.sum(parts) + size.constant
        return self._sizes[size]

    def replace_atoms(self, poly: Poly, image: Callable[[Atom], Poly | None]) -> Poly:
        """Replace each top-level atom of `poly` by `image(atom)`, unless that is None."""
        images = {atom: new for atom in poly.atoms if (new := image(atom)) is not None}
        if not images:
            return poly
        self.consume_budget(len(poly.terms))
        return Poly.sum(
            Poly.product(
                [Poly({tuple(factor for factor in monomial if factor[0] not in images): coefficient})]
                + [images[atom] ** power for atom, power in monomial if atom in images]
            )
            for monomial, coefficient in poly.terms.items()
        )

    def substitute(self, poly: Poly, values: Mapping[int, Poly]) -> Poly:
        names = {
            variable: atom[1]
            for variable, new in values.items()
            if (atom := new.atom) and atom[0] == VALUE and self.ranges[atom[1]] == self.ranges[variable]
        }
        variables = poly.variables
        if len(names) == len(values) and len({names.get(v, v) for v in variables}) == len(variables):
            return self.rename_variables(poly, names)

        def image(atom: Atom) -> Poly | None:
            moved = [variable for variable in atom[1:] if variable in values]
            if not moved:
                return None
            if atom[0] == VALUE:
                return values[atom[1]]
            if names.keys() >= set(moved) and len({names.get(v, v) for v in atom[1:]}) == len(atom) - 1:
                return Poly.of(self.rename_atom(atom, names))
            head, (bound, bodies) = self.get_head(atom), self.open_atom(atom)
            if head.kind == AtomKind.EXPECTATION and any(
                self.get_random_symbols(values[variable]) for variable in moved
            ):
                raise KernelLimitError  # the expectation would also average the substituted value
            return self.build_atom(
                head.kind, head.data, bound, [self.substitute(body, values) for body in bodies]
            )

        return self.replace_atoms(poly, image)

    def is_integer(self, poly: Poly) -> bool:
        def is_integer_atom(atom: Atom) -> bool:
            head = self.get_head(atom)
            if head.kind == AtomKind.SYMBOL:
                return head.data.kind in (Kind.NATURAL, Kind.INTEGER)
            return atom[0] < 0 or (atom[0] == VALUE and self.ranges[atom[1]] is not None)

        return poly.has_integer_coefficients and all(map(is_integer_atom, poly.atoms))

    def is_natural(self, atom: Atom) -> bool:
        head = self.get_head(atom)
        return head.kind == AtomKind.SYMBOL and head.data.kind is Kind.NATURAL

    def get_lower_bound(self, poly: Poly) -> Poly:
        """Bound `poly` from below by moving each index that occurs linearly to one end of its range."""
        ends = []
        for monomial, coefficient in poly.terms.items():
            if len(monomial) == 1 and monomial[0][0][0] == VALUE and monomial[0][1] == 1:
                count = self.ranges[monomial[0][0][1]]
                if count is not None:
                    ends += [
                        (ONE if coefficient > 0 else count) * coefficient,
                        Poly({monomial: -coefficient}),
                    ]
            elif coefficient < 0 and (atom := Poly({monomial: 1}).atom) and self._is_indexed_size(atom):
                ends.append((self.build_symbol(LARGEST_SIZE) - Poly.of(atom)) * coefficient)
        return Poly.sum([poly, *ends])

    def _is_indexed_size(self, atom: Atom) -> bool:
        """Return whether `atom` is a member of a family of sizes, and takes finitely many values."""
        head = self.get_head(atom)
        if len(atom) == 1 or not self.is_natural(atom) or head.random_symbols:
            return False
        ranges = [self.ranges[variable] for variable in atom[1:]]
        return bool(head.data.domain) or all(
            poly is not None and self._is_fixed(poly) for poly in (*ranges, *head.bodies)
        )

    def _is_fixed(self, poly: Poly) -> bool:
        """Return whether `poly` is free of the kernel's own symbols, whose names start with a space."""
        return all(
            not (head.kind is AtomKind.SYMBOL and head.data.name.startswith(" "))
            and all(map(self._is_fixed, head.bodies))
            for head in map(self.get_head, poly.atoms)
        )

    def is_nonnegative(self, poly: Poly, depth: int = 2) -> bool:
        """Return True only if `poly >= 0` follows from the ranges, the sizes and `bounds`."""
        poly = self.get_lower_bound(poly)
        is_increasing = all(
            c > 0 and all(self.is_natural(atom) for atom, _ in m) for m, c in poly.terms.items() if m
        )
        if is_increasing and sum(poly.terms.values()) >= 0:
            return True
        for bound, origin in self.bounds if depth else ():
            shared = next((m for m, c in bound.terms.items() if m and poly.terms.get(m, 0) * c > 0), None)
            if shared and self.is_nonnegative(
                poly - bound * (Fraction(poly.terms[shared]) / bound.terms[shared]), depth - 1
            ):
                self.used_bounds.add(origin)
                return True
        return False

    def indicate_zero(self, poly: Poly) -> Poly:
        if poly.constant is not None:
            return ZERO if poly else ONE
        poly = poly.primitive
        alike = {self.ranges[variable] for variable in poly.variables}
        indices = len(alike) == 1 and all(atom[0] == VALUE for atom in poly.atoms) and () not in poly.terms
        if not (indices and sum(poly.terms.values()) == 0):  # nothing settles i = j, the commonest case
            if self.is_nonnegative(poly - 1) or self.is_nonnegative(-poly - 1):
                return ZERO
            if self.is_nonnegative(poly) and self.is_nonnegative(-poly):
                return ONE
        return Poly.of(self.intern_atom(AtomKind.ZERO, None, (), [poly], [-poly]))

    def indicate_positive(self, poly: Poly) -> Poly:
        if poly.constant is not None:
            return ONE if poly.constant > 0 else ZERO
        poly = poly.primitive
        if self.is_integer(poly):
            for offset in range(_MAX_ENUMERATED_VALUES):
                if self.is_nonnegative(poly - 1 + offset):
                    return 1 - Poly.sum(self.indicate_zero(poly + k) for k in range(offset))
                if self.is_nonnegative(offset - poly):
                    return Poly.sum(self.indicate_zero(poly - k - 1) for k in range(offset))
            shift = poly.terms.get((), 0)
            if 0 < shift <= _MAX_ENUMERATED_VALUES:
                return self.indicate_positive(poly - 1) + self.indicate_zero(poly - 1)
            if -_MAX_ENUMERATED_VALUES <= shift < 0:
                return self.indicate_positive(poly + 1) - self.indicate_zero(poly)
        above, below = (self.intern_atom(AtomKind.POSITIVE, None, (), [side]) for side in (poly, -poly))
        return Poly.of(above) if above[0] >= below[0] else 1 - Poly.of(below) - self.indicate_zero(poly)

    def indicate_between(self, first: Poly, poly: Poly, last: Poly) -> Poly:
        """Return the indicator of `first <= poly <= last`, for integers."""
        return self.indicate_positive(poly - first + 1) * self.indicate_positive(last - poly + 1)

    def cover_integer_range(self, first: Poly, last: Poly) -> list[tuple[Poly, Poly]]:
        """Cover the integers from `first` to `last` with fresh values, each with its indicator."""
        if not (self.is_integer(first) and self.is_integer(last)):
            raise KernelLimitError
        below = next((k for k in range(_MAX_ENUMERATED_VALUES) if self.is_nonnegative(first - 1 + k)), None)
        top = -self.get_lower_bound(-last)
        wider = Poly({m: c for m, c in top.terms.items() if c > 0})
        fits = (count for count in (top, wider, *(top + bound for bound, _ in self.bounds), top + 1) if count)
        count = next((c for c in fits if self.is_nonnegative(c - 1) and self.is_nonnegative(c - last)), None)
        if below is None or count is None or count.variables or self.get_random_symbols(count):
            raise KernelLimitError
        values = [Poly.of(-k) for k in range(below)] + [
            ONE if count == ONE else variable_poly(self.create_variable(count))
        ]
        return [(each, self.indicate_between(first, each, last)) for each in values]

    def split_range(self, variable: int) -> list[Poly] | None:
        """Return one value for each piece of the range of `variable`, or None if the range is not split."""
        count = self.ranges[variable]
        if not self.split or count is None:
            return None
        parts = self.partitions.get(count) or [
            Poly({monomial: 1}) for monomial, times in reversed(count.key) for _ in range(min(int(times), 99))
        ]
        sound = all(self.is_integer(part) and self.is_nonnegative(part - 1) for part in parts)
        if not (1 < len(parts) <= _MAX_PIECES and sound and Poly.sum(parts) == count):
            return None
        starts = accumulate(parts, initial=ZERO)
        return [
            start + (part if part == ONE else variable_poly(self.create_variable(part)))
            for start, part in zip(starts, parts, strict=False)
        ]

    def generate_cases(self, poly: Poly) -> Iterator[Poly]:
        """Yield `poly` on each combination of the pieces of its variables."""
        for variable in sorted(poly.variables):
            if pieces := self.split_range(variable):
                for piece in pieces:
                    yield from self.generate_cases(self.substitute(poly, {variable: piece}))
                return
        yield self.propagate_equalities(poly)

    def _solve_for_index(self, atom: Atom, variable: int) -> Poly | None:
        """Return the integer value of `variable` at which the equality indicator `atom` is 1, or None."""
        if self.get_head(atom).kind != AtomKind.ZERO or self.ranges[variable] is None:
            return None
        (body,) = self.get_bodies(atom)
        slope = body.terms.get((((VALUE, variable), 1),))
        if slope not in (1, -1) or self.get_random_symbols(body):
            return None
        solution = variable_poly(variable) - body * slope
        return solution if variable not in solution.variables and self.is_integer(solution) else None

    def propagate_equalities(self, poly: Poly) -> Poly:
        """In each monomial with the indicator of i = j, substitute i for j."""

        def propagate_in_monomial(monomial: Monomial) -> Poly:
            for atom, _ in monomial:
                if atom[0] < 0 and len(atom) > 1:
                    rest, last = Poly({tuple(f for f in monomial if f[0] != atom): 1}), max(atom[1:])
                    if last in rest.variables and (solution := self._solve_for_index(atom, last)) is not None:
                        return self.propagate_equalities(
                            self.substitute(rest, {last: solution}) * Poly.of(atom)
                        )
            return Poly({monomial: 1})

        if not any(monomial and monomial[0][0][0] < 0 for monomial in poly.terms):
            return poly
        return Poly.sum(
            propagate_in_monomial(monomial) * coefficient for monomial, coefficient in poly.terms.items()
        )

    def flatten_sums(
        self, monomial: Monomial, predicate: Callable[[Atom], bool]
    ) -> tuple[list[int], Monomial]:
        """Open the sums in `monomial` that satisfy `predicate`.

        Return the summation variables and the summand.
        """
        bound: list[int] = []
        factors: list[tuple[Atom, int]] = []
        for atom, power in monomial:
            if self.get_head(atom).kind != AtomKind.SUM or not predicate(atom):
                factors.append((atom, power))
                continue
            for _ in range(power):
                variables, (body,) = self.open_atom(atom)
                bound += variables
                factors += next(iter(body.terms))
        return bound, make_monomial(factors) if bound else monomial

    def sum_over(self, poly: Poly, *variables: int) -> Poly:
        for variable in variables:
            if pieces := self.split_range(variable):
                others = [other for other in variables if other != variable]
                parts = ((self.substitute(poly, {variable: piece}), piece.variables) for piece in pieces)
                return Poly.sum(self.sum_over(part, *others, *new) for part, new in parts)
        if not variables:
            return poly
        self.consume_budget(3 * len(poly.terms))
        return Poly.sum(self._sum_monomial(m, list(variables)) * c for m, c in poly.terms.items())

    def _sum_monomial(self, monomial: Monomial, bound: list[int]) -> Poly:
        opened, monomial = self.flatten_sums(monomial, lambda atom: any(v in bound for v in atom[1:]))
        bound += opened
        solutions = (
            (atom, variable, solution, self.indicate_between(ONE, solution, self.get_range(variable)))
            for atom, _ in monomial
            for variable in (atom[1:] if atom[0] < 0 else ())
            if variable in bound and (solution := self._solve_for_index(atom, variable)) is not None
        )
        if first := next(solutions, None):
            # Prefer an index whose range provably contains the solution.
            atom, variable, solution, inside = next(
                (w for w in chain([first], solutions) if w[3] == ONE), first
            )
            rest = Poly({tuple(factor for factor in monomial if factor[0] != atom): 1})
            bound.remove(variable)
            return self.sum_over(self.substitute(rest, {variable: solution}) * inside, *bound)
        parts = [Poly({tuple(f for f in monomial if not any(v in bound for v in f[0][1:])): 1})]
        for variables in _find_connected_components(bound, (atom for atom, _ in monomial)):
            body = tuple(factor for factor in monomial if not variables.isdisjoint(factor[0][1:]))
            atom_of = (
                Poly.of(self.intern_atom(AtomKind.SUM, None, sorted(variables), [Poly({body: 1})]))
                if body
                else None
            )
            parts.append(atom_of or self.get_range(*variables))
        return Poly.product(parts)

    def get_range(self, variable: int) -> Poly:
        count = self.ranges[variable]
        if count is None:
            raise KernelLimitError
        return count


def _find_connected_components(bound: list[int], atoms: Iterable[Atom]) -> list[set[int]]:
    groups = [{variable} for variable in bound]
    for atom in atoms:
        joined = [group for group in groups if not group.isdisjoint(atom[1:])]
        if len(joined) > 1:
            groups = [group for group in groups if group not in joined] + [set().union(*joined)]
    return groups
