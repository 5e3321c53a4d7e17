"""Convert a kernel normal form back to a term. Chains of shared indices become matrix products."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import count

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import VALUE
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import Atom, KernelLimitError, Monomial, Poly
from bvsym.kernel.theory import Theory
from bvsym.prove.denominators import collect_by_power
from bvsym.prove.explanation.simplification import (
    Factors,
    build_linear_combination,
    build_product,
    build_sum,
    group_powers,
)
from bvsym.prove.tensor_networks import TensorNetwork
from bvsym.terms import build
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.shapes import ONE, Shape, Size
from bvsym.terms.term import Kind, Op, Symbol, Term

IndexNames = Mapping[int, Term]  # the index symbols of the variables that are written out

_MOMENTS = (AtomKind.EXPECTATION, AtomKind.COVARIANCE)


@dataclass
class _MatrixChain:
    """A matrix product whose row and column are selected by index variables."""

    factors: list[Term]
    row: int | None
    column: int | None

    def transpose(self, reifier: Reifier) -> _MatrixChain:
        return _MatrixChain(
            [reifier.transpose(factor) for factor in reversed(self.factors)], self.column, self.row
        )


class Reifier:
    """Converts polynomials of `theory` to terms. Its methods raise if no term represents the polynomial."""

    def __init__(self, theory: Theory) -> None:
        self.theory = theory
        nodes = [node for term in theory.goal.terms for node in term.walk()]
        self._used_names = {
            node.data.name
            for node in nodes
            if node.op is Op.SYMBOL and node.data in _get_free_symbols(theory)
        }
        self._symmetric: set[Term] = set()
        self._definitions = [node for node in nodes if node.op is Op.NAMED and len(node.args) == 1]
        self._inverses = [
            node for node in nodes if node.op is Op.INVERSE and node.free <= _get_free_symbols(theory)
        ]

    def reify_matrix(self, matrix: Matrix, names: IndexNames) -> Term:
        shape = Shape(self._reify_size(matrix.rows), self._reify_size(matrix.columns))
        coefficients: dict[Factors, Poly] = {}
        for monomial, coefficient in matrix.poly.terms.items():
            indexed_factors = tuple(f for f in monomial if not set(matrix.indices).isdisjoint(f[0][1:]))
            factor_sequence = self._reify_monomial(indexed_factors, matrix.row, matrix.column, names)
            scale = Poly({tuple(f for f in monomial if f not in indexed_factors): coefficient})
            coefficients[factor_sequence] = coefficients.get(factor_sequence, Poly({})) + scale
        parts = [
            (self.reify_factored(scale, names), self._fold_definitions(factor_sequence))
            for factor_sequence, scale in coefficients.items()
            if scale
        ]
        return build_linear_combination(parts, shape)

    def reify_scalar(self, poly: Poly, names: IndexNames) -> Term:
        return self.reify_matrix(Matrix(self.theory, poly), names)

    def reify_factored(self, poly: Poly, names: IndexNames) -> Term:
        """Return the shorter of the expanded and the factored form of `poly`."""
        expanded = self._reify_expanded(poly, names)
        number, factors = scalars.factorize(poly)
        if len(poly.terms) < 2 or (len(factors) == 1 and factors[0][1] == 1 and abs(number) == 1):
            return expanded
        singles = Poly.product(part**k for part, k in factors if len(part.terms) == 1)
        sums = []
        for part, power in (entry for entry in factors if len(entry[0].terms) > 1):
            if number < 0 and power % 2 and min(part.terms.values()) < 0:
                number, part = -number, -part
            sums.append(_raise_to_power(self._reify_expanded(part, names), power))
        numerator, denominator = self._reify_fraction(next(iter(singles.terms)), names)
        compact = build_product(number, numerator + sums, denominator)
        return min(compact, expanded, key=lambda term: sum(1 for _ in _iterate_leaves(term)))

    def _reify_expanded(self, poly: Poly, names: IndexNames) -> Term:
        ordered = sorted(poly.terms.items(), key=lambda term: (term[1] < 0, not term[0]))
        return build_sum([build_product(Fraction(c), *self._reify_fraction(m, names)) for m, c in ordered])

    def _reify_fraction(self, monomial: Monomial, names: IndexNames) -> tuple[list[Term], list[Term]]:
        numerator, denominator = [], []
        for atom, power in sorted(
            monomial, key=lambda factor: self.theory.get_head(factor[0]).kind != AtomKind.SYMBOL
        ):
            divisor = scalars.match_argument(self.theory, Poly.of(atom), AtomKind.RECIPROCAL)
            if exponent := scalars.match_argument(self.theory, divisor or Poly.of(atom), AtomKind.EXP):
                numerator.append(self._reify_exponential(exponent * (-power if divisor else power), names))
            elif divisor:
                denominator.append(_raise_to_power(self.reify_scalar(divisor, names), power))
            else:
                numerator.append(_raise_to_power(self._reify_atom(atom, names), power))
        return numerator, denominator

    def _reify_exponential(self, exponent: Poly, names: IndexNames) -> Term:
        """Reify exp(`exponent`), writing exp(c log b) as a power of b."""
        for atom in (atom for atom in exponent.atoms if self.theory.get_head(atom).kind == AtomKind.LOG):
            if times := collect_by_power(exponent, atom).get(1):
                base = self._reify_unsigned(self.theory.get_bodies(atom)[0], names, positive=True)
                return build.power(base, self.reify_scalar(times, names))
        return build.function("exp", self.reify_scalar(exponent, names))

    def _reify_size(self, poly: Poly) -> Size:
        parts = ((self.theory.get_head(m[0][0]).data, c) for m, c in poly.terms.items() if m)
        named = tuple(sorted((s.name if isinstance(s, Symbol) else "", int(c)) for s, c in parts))
        size = Size(int(poly.terms.get((), 0)), named)
        if self.theory.translate_size(size) != poly:
            raise KernelLimitError
        return size

    def _create_index(self, names: IndexNames, choices: str = "ijklrs", kind: Kind = Kind.INTEGER) -> Term:
        used = self._used_names | {term.data.name for term in names.values()}
        letters = (letter + "'" * primes for primes in count() for letter in choices)
        return build.symbol(Symbol(next(letter for letter in letters if letter not in used), kind=kind))

    def transpose(self, term: Term) -> Term:
        if term.op is Op.TRANSPOSE:
            return term.args[0]
        same = term.scalar or term.op is Op.IDENTITY or term in self._symmetric
        return term if same else build.transpose(term)

    def _fold_definitions(self, factor_sequence: Factors) -> Factors:
        """Replace each subproduct of `word` that is a definition in the goal by its name."""
        for name in reversed(self._definitions):
            if name.scalar or len(factor_sequence) < 2 or name.free - _get_free_symbols(self.theory):
                continue
            defined = self.theory.translate_matrix(name, {})
            if len(defined.poly.terms) == 1 and set(defined.poly.terms.values()) == {1}:
                part = self._reify_monomial(next(iter(defined.poly.terms)), defined.row, defined.column, {})
                while len(part) > 1 and (at := _find_subsequence(part, factor_sequence)) is not None:
                    factor_sequence = (*factor_sequence[:at], name, *factor_sequence[at + len(part) :])
        return group_powers(factor_sequence)

    def _get_entry_indices(self, atom: Atom) -> tuple[int | None, int | None] | None:
        """Return the row and column variables if `atom` is a matrix entry, and None otherwise."""
        theory = self.theory
        head, bodies = theory.get_head(atom), theory.get_bodies(atom)
        if head.kind in _MOMENTS:
            inside = [
                self._get_entry_indices(inner) for inner, k in next(iter(bodies[0].terms)) for _ in range(k)
            ]
            ends = [
                entry_index
                for entry_indices in inside
                for entry_index in entry_indices or ()
                if entry_index is not None
            ]
            fits = sorted(ends) == sorted(atom[1:]) and 0 < len(ends) < 3 and not bodies[1].variables
            plain = all(
                entry_indices or len(inner) == 1
                for entry_indices, inner in zip(inside, bodies[0].atoms, strict=False)
            )
            return (ends[0], ends[1] if ends[1:] else None) if fits and plain else None
        if head.kind == AtomKind.ZERO:
            same = len(atom) == 3 and theory.ranges[atom[1]] == theory.ranges[atom[2]]
            difference = Poly.of((VALUE, atom[1])) - Poly.of((VALUE, atom[2])) if same else None
            return (atom[1], atom[2]) if difference and bodies[0] in (difference, -difference) else None
        if head.kind == AtomKind.SYMBOL:
            lengths = [None if size == ONE else theory.translate_size(size) for size in head.data.shape]
        elif head.kind in (AtomKind.INVERSE, AtomKind.ROOT, AtomKind.MATRIX_POWER):
            lengths = list(head.ranges)
        else:
            return None
        positions = list(bodies[len(bodies) - sum(length is not None for length in lengths) :])
        entry_indices: list[int | None] = []
        for length in lengths:
            position = positions.pop(0).atom if length and positions else None
            if length and not (position and position[0] == VALUE and theory.ranges[position[1]] == length):
                return None
            entry_indices.append(position[1] if position else None)
        return None if entry_indices == [None, None] else (entry_indices[0], entry_indices[1])

    def _get_explicit_variables(self, atom: Atom) -> set[int]:
        """Return the variables of `atom` that must be printed as indices."""
        if not (entry_indices := self._get_entry_indices(atom)):
            return set(atom[1:])
        head, (bound, bodies) = self.theory.get_head(atom), self.theory.open_atom(atom)
        if head.kind in (AtomKind.ZERO, *_MOMENTS):
            return set()
        others = bodies[: len(bodies) - sum(entry_index is not None for entry_index in entry_indices)]
        return set().union(*(body.variables for body in others)).difference(bound)

    def _reify_monomial(
        self, monomial: Monomial, row: int | None, column: int | None, names: IndexNames
    ) -> Factors:
        """Return the factors of the matrix whose entry is `monomial`, scalars first."""
        network = TensorNetwork.from_monomial(self.theory, monomial)
        atoms = [
            atom
            for atom, power in network.factors
            for _ in range(power if self._get_entry_indices(atom) else 1)
        ]
        degree = Counter(entry_index for atom in atoms for entry_index in self._get_entry_indices(atom) or ())
        degree.update((row, column))
        explicit_variables = set().union(*map(self._get_explicit_variables, atoms)) | {
            v for v, k in degree.items() if v and k > 2
        }
        written = [v for v in (*network.bound, row, column) if v in explicit_variables and v not in names]
        inner = dict(names)
        for variable in written:
            inner[variable] = self._create_index(inner)
        chains = [self._make_chain(atom, inner) for atom in atoms if self._get_entry_indices(atom)]
        numerator, denominator = self._reify_fraction(
            tuple(f for f in network.factors if not self._get_entry_indices(f[0])), inner
        )
        factor_sequence, closed = self._join_chains(chains, row, column, inner)
        if not written and not denominator:
            return (*numerator, *closed, *factor_sequence)
        term = build_product(Fraction(1), [*numerator, *closed, *factor_sequence], denominator)
        for variable in reversed(written):
            last = self.reify_scalar(self.theory.get_range(variable), {})
            term = build.summation(term, inner[variable], build.number(1), last)
        return (term,)

    def _make_chain(self, atom: Atom, names: IndexNames) -> _MatrixChain:
        row, column = self._get_entry_indices(atom) or (None, None)
        parent_matrix = self._reify_parent_matrix(atom, names)
        if row in names and (column in names or column is None):
            positions = (
                names[entry_index] if entry_index is not None else build.number(1)
                for entry_index in (row, column)
            )
            return _MatrixChain([build.entry(parent_matrix, *positions)], None, None)
        chain = _MatrixChain([parent_matrix], row, column)
        if row is not None and row in names:
            chain = _MatrixChain(
                [build.transpose(build.basis(names[row], parent_matrix.shape.rows)), parent_matrix],
                None,
                column,
            )
        if column is not None and column in names:
            chain = _MatrixChain(
                [*chain.factors, build.basis(names[column], parent_matrix.shape.columns)], chain.row, None
            )
        return chain

    def _join_chains(
        self, chains: list[_MatrixChain], row: int | None, column: int | None, names: IndexNames
    ) -> tuple[list[Term], list[Term]]:
        """Return the product that runs from `row` to `column`, and the scalars formed by the remaining
        `chains`.
        """

        def make_selector(variable: int | None) -> list[Term]:
            if variable is None:
                return []
            size = self._reify_size(self.theory.get_range(variable))
            return [build.basis(names[variable], size) if variable in names else build.ones(Shape(size, ONE))]

        def follow_index(start: int | None, stop: int | None) -> tuple[list[Term], int | None]:
            factors: list[Term] = []
            while start is not None and (
                chain := next((k for k in chains if start in (k.row, k.column)), None)
            ):
                chains.remove(chain)
                chain = chain if chain.row == start else chain.transpose(self)
                factors, start = factors + chain.factors, chain.column
                if start == stop:
                    break
            return factors, start

        def transpose_factors(factors: list[Term]) -> list[Term]:
            return _MatrixChain(factors, None, None).transpose(self).factors

        factor_sequence, end = follow_index(row, column)
        if end != column or column is None:
            back, start = follow_index(column, None)
            factor_sequence += make_selector(end) + transpose_factors(back + make_selector(start))
        closed = []
        while chains:
            first = chains.pop()
            after, end = follow_index(first.column, first.row)
            if end is not None and end == first.row:
                closed.append(self._reify_closed_chain(first.factors + after, cyclic=True))
            else:
                before, start = follow_index(first.row, None)
                closed.append(
                    self._reify_closed_chain(
                        transpose_factors(before + make_selector(start))
                        + first.factors
                        + after
                        + make_selector(end),
                        False,
                    )
                )
        return [
            factor for factor in factor_sequence if factor.op is not Op.IDENTITY or len(factor_sequence) == 1
        ], closed

    def _reify_closed_chain(self, factors: list[Term], cyclic: bool) -> Term:
        if len(factors) == 2 and factors[1].op is Op.TRANSPOSE and factors[1].args[0] is factors[0]:
            factors.reverse()
        if len(factors) == 2 and factors[0].op is Op.TRANSPOSE and factors[0].args[0] is factors[1]:
            return build.power(build.norm(factors[1]), build.number(2))
        flipped = _MatrixChain(factors, None, None).transpose(self).factors
        best = min(
            factors,
            flipped,
            key=lambda factor_sequence: sum(factor.op is Op.TRANSPOSE for factor in factor_sequence),
        )
        rotations = [best[k:] + best[:k] for k in range(len(best))] if cyclic else [best]
        term = build.multiply(
            *min((self._fold_definitions(tuple(rotation)) for rotation in rotations), key=len)
        )
        return build.trace(term) if cyclic else term

    def _reify_parent_matrix(self, atom: Atom, names: IndexNames) -> Term:
        """Return the matrix of which `atom` is an entry."""
        theory = self.theory
        head, (bound, bodies) = theory.get_head(atom), theory.open_atom(atom)
        if head.kind == AtomKind.ZERO:
            return build.identity(self._reify_size(theory.get_range(atom[1])))
        if head.kind in _MOMENTS:
            inside = {variable: term for variable, term in names.items() if variable not in atom[1:]}
            term = self._reify_moment(atom, self._get_entry_indices(atom) or (None, None), inside)
        elif head.kind == AtomKind.SYMBOL:
            own = bodies[: max(0, len(bodies) - sum(size != ONE for size in head.data.shape))]
            term = build.symbol(head.data, *self._reify_arguments(own, names))
        else:
            matrix = Matrix(theory, bodies[0], *bound)
            if head.kind == AtomKind.INVERSE:
                known = (
                    n
                    for n in self._inverses
                    if not (theory.translate_matrix(n, {}).poly.atom or (0,))[0] - atom[0]
                )
                term = next((n for n in known if head.symmetries), None) or build.inverse(
                    self.reify_matrix(matrix, names)
                )
            elif head.kind == AtomKind.ROOT:
                term = build.root(self.reify_matrix(matrix, names))
            else:
                term = build.power(self.reify_matrix(matrix, names), self.reify_scalar(bodies[1], names))
        if head.symmetries and len(atom) == 3:
            self._symmetric.add(term)
        return term

    def _reify_moment(
        self, atom: Atom, entry_indices: tuple[int | None, int | None], names: IndexNames
    ) -> Term:
        theory = self.theory
        body, conditions = theory.get_bodies(atom)
        given = self._reify_arguments(map(Poly.of, conditions.atoms), names)
        if theory.get_head(atom).kind == AtomKind.EXPECTATION:
            return build.expectation(self.reify_matrix(Matrix(theory, body, *entry_indices), names), *given)
        pair = sorted(body.atoms * (3 - len(body.atoms)), key=lambda inner: entry_indices[0] not in inner[1:])
        sides = (
            Matrix(theory, Poly.of(inner), entry_index)
            for inner, entry_index in zip(pair, entry_indices, strict=True)
        )
        left, right = (self.reify_matrix(side, names) for side in sides)
        return build.covariance(left, right, *given)

    def _reify_arguments(self, polys: Iterable[Poly], names: IndexNames) -> list[Term]:
        return [
            self._reify_atom(poly.atom, names) if poly.atom else self.reify_scalar(poly, names)
            for poly in polys
        ]

    def _reify_unsigned(self, poly: Poly, names: IndexNames, positive: bool) -> Term:
        """Reify the argument `poly` of an even function, with the sign that it has in the source."""
        written = (matrix.poly for matrix in self.theory._translation_cache.values())
        plain = (side for side in (poly, -poly) if min(side.terms.values()) > 0)
        side = next(plain, None) or next((side for side in written if side in (poly, -poly)), None)
        term = self.reify_scalar(side or poly, names)
        return build.function("abs", term) if positive and not side else term

    def _reify_atom(self, atom: Atom, names: IndexNames) -> Term:
        theory = self.theory
        head, (bound, bodies) = theory.get_head(atom), theory.open_atom(atom)
        match head.kind:
            case AtomKind.VALUE if atom[1] in names:
                return names[atom[1]]
            case AtomKind.SUM:
                return build_product(
                    Fraction(1), list(self._reify_monomial(((atom, 1),), None, None, names)), []
                )
            case AtomKind.SYMBOL if len(bodies) <= head.data.name.count("#"):
                return build.symbol(head.data, *self._reify_arguments(bodies, names))
            case AtomKind.SYMBOL | AtomKind.INVERSE | AtomKind.ROOT | AtomKind.MATRIX_POWER:
                parent_matrix, positions = self._reify_parent_matrix(atom, names), list(bodies)
                at = [
                    self.reify_scalar(positions.pop(), names) if n != ONE else build.number(1)
                    for n in parent_matrix.shape[::-1]
                ]
                return build.entry(parent_matrix, *at[::-1])
            case AtomKind.DETERMINANT:
                return build.determinant(self.reify_matrix(Matrix(theory, bodies[0], *bound), names))
            case AtomKind.MATRIX:
                ends = iter(bound)
                return self.reify_matrix(
                    Matrix(theory, bodies[0], *(next(ends) if on else None for on in head.data)), names
                )
            case AtomKind.EXPECTATION | AtomKind.COVARIANCE:
                return self._reify_moment(atom, (None, None), names)
            case AtomKind.INTEGRAL:
                x = self._create_index(names, "tuvxy", Kind.REAL)
                start, stop = (self.reify_scalar(end, names) for end in bodies[1:])
                return build.integral(self.reify_scalar(bodies[0], {**names, bound[0]: x}), x, start, stop)
            case AtomKind.SQRT | AtomKind.LOG | AtomKind.ABS:
                return build.function(
                    head.kind.value, self._reify_unsigned(bodies[0], names, head.kind != AtomKind.ABS)
                )
            case AtomKind.FUNCTION:
                return build.function(head.data, *self._reify_arguments(bodies, names))
            case AtomKind.PRODUCT:
                index, last = self._create_index(names), self.reify_scalar(theory.get_range(bound[0]), {})
                return build.product(
                    self.reify_scalar(bodies[0], {**names, bound[0]: index}), index, build.number(1), last
                )
        return _reify_function(head.kind, [] if bound else self._reify_arguments(bodies, names))


def _reify_function(kind: AtomKind, parts: list[Term]) -> Term:
    if kind in FUNCTIONS:
        return build.function(kind.value, *parts)
    match kind:
        case AtomKind.PI:
            return build.PI
        case AtomKind.INFINITY:
            return build.INFINITY
        case AtomKind.GIVEN:
            return parts[0]
        case AtomKind.EVENT:
            return build.event(parts[0])
        case AtomKind.RECIPROCAL:
            return build.divide(build.number(1), parts[0])
        case AtomKind.POWER:
            return build.power(*parts)
        case AtomKind.ZERO | AtomKind.POSITIVE:
            return build.indicator(parts[0], "=" if kind == AtomKind.ZERO else ">", build.number(0))
    raise KernelLimitError


def _get_free_symbols(theory: Theory) -> frozenset[Symbol]:
    return frozenset().union(*(term.free for term in theory.goal.terms))


def _raise_to_power(term: Term, power: int) -> Term:
    if term.op is Op.POWER and term.args[1].op is Op.NUMBER:
        return build.power(term.args[0], build.number(term.args[1].data * power))
    return term if power == 1 else build.power(term, build.number(power))


def _find_subsequence(part: Factors, factor_sequence: Factors) -> int | None:
    return next(
        (at for at in range(len(factor_sequence)) if factor_sequence[at : at + len(part)] == part), None
    )


def _iterate_leaves(term: Term) -> Iterable[Term]:
    if term.op in (Op.ADD, Op.MULTIPLY, Op.DIVIDE, Op.POWER):
        return (
            leaf for arg in term.args[: 1 if term.op is Op.POWER else None] for leaf in _iterate_leaves(arg)
        )
    return [term]
