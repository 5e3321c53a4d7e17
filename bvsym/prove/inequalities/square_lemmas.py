"""Inner-product lemmas: squares of linear combinations, and the Cauchy-Schwarz inequality."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import combinations

from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Monomial, Poly
from bvsym.kernel.rules.order import cauchy_schwarz, square_nonnegative
from bvsym.kernel.statements import Fact, nonnegative
from bvsym.prove.denominators import collect_by_power
from bvsym.prove.inequalities.gram_forms import apply_matrix, find_gram_factors
from bvsym.prove.inequalities.inner_products import (
    InnerProduct,
    Vector,
    derive_norm_sign,
    integrate_over_space,
    standardize_vector,
)
from bvsym.prove.inequalities.sign_arithmetic import normalize_fact
from bvsym.prove.prover import Prover

_MAX_VECTORS = 9  # of one space
_MAX_PAIRS = 70
_MAX_VECTOR_TERMS = 12  # monomials in a vector that is paired with others


class SquareLemmas:
    """The vectors relevant to `target`, grouped by inner product. `heads` are the relevant atom heads."""

    def __init__(self, prover: Prover, target: Poly, heads: set[int]) -> None:
        self.prover, self.target, self.heads = prover, target, heads
        self.spaces: dict[InnerProduct, dict[Poly, Poly]] = defaultdict(
            dict
        )  # each entry with its squared length
        self._pair_count = 0
        self.candidates: list[Vector] = []  # to be tried in every space with the same indices

    def add_vector(self, space: InnerProduct, entry: Poly, only_if_relevant: bool = False) -> None:
        entries = self.spaces[space]
        entry = entry.primitive
        if not entry or entry in entries or -entry in entries or len(entry.terms) > _MAX_VECTOR_TERMS:
            return
        if len(entries) < _MAX_VECTORS and (fact := derive_norm_sign(self.prover, space, entry)):
            squared_norm = normalize_fact(self.prover, fact).poly
            if not only_if_relevant or self._is_relevant(squared_norm) or self._is_relevant(fact.poly):
                entries[entry] = squared_norm

    def _is_relevant(self, squared_norm: Poly) -> bool:
        """Return whether the greatest monomial of `squared_norm` has only relevant heads."""
        heaviest = max(squared_norm.terms, key=self.prover.order.get_rank, default=())
        return all(atom[0] in self.heads for atom, _ in heaviest)

    def add_gram_factors(self, monomials: Iterable[Monomial], deep: bool = False) -> None:
        for monomial in monomials:
            for space, entry in find_gram_factors(self.prover, monomial):
                if entry.constant is None or space.weight == ONE or deep:
                    self.add_vector(space, entry)
                if deep:
                    self.add_related_vectors(space, entry)

    def add_related_vectors(self, space: InnerProduct, entry: Poly) -> None:
        """Add the images of `entry` under projections, inverses and reciprocals."""
        prover, theory = self.prover, self.prover.theory
        if space.indices or space.given is not None:
            self.candidates.append(Vector(space, entry))
            for atom in space.weight.atoms:
                denominator = (
                    theory.get_bodies(atom)[0] if theory.get_head(atom).kind == AtomKind.RECIPROCAL else None
                )
                if denominator:
                    self.add_vector(space, denominator)
                self.candidates.append(Vector(space, Poly.of(atom)))
            plain = InnerProduct(space.indices, given=space.given)
            if space.kernel is None:
                self._add_parts(plain, space.weight * entry * entry)
                self._add_transposed(space, entry)
        self._add_projections(space, entry)
        if space.kernel is None:
            return
        matrix, index = Matrix.from_atom(theory, space.kernel.atoms[0]), space.indices[0]
        image = apply_matrix(prover, matrix, entry, index)
        self.candidates.append(Vector(space, image))
        self.add_vector(space._replace(kernel=None), image, True)
        inverse = matrix.poly.atom
        if inverse and theory.get_head(inverse).kind == AtomKind.INVERSE:
            inverted = Matrix.from_atom(theory, inverse)
            form = image * apply_matrix(prover, inverted, image, index)
            self._add_factors(integrate_over_space(prover, space, form))

    def _add_factors(self, squared_norm: Poly) -> None:
        """Add the Gram factors of `squared_norm`: X x and x for X^T X + c I, the centred x^T z for Cov(z)."""
        for space, entry in (
            vector for monomial in squared_norm.terms for vector in find_gram_factors(self.prover, monomial)
        ):
            if space.given is not None and not space.indices:
                entry -= integrate_over_space(self.prover, InnerProduct(given=space.given), entry)
            if space.weight.variables.isdisjoint(space.indices):
                self.add_vector(space._replace(weight=ONE), entry)
                self.add_vector(space._replace(weight=ONE), entry * space.weight)
            else:
                self.add_vector(space, entry)

    def _add_parts(self, plain: InnerProduct, body: Poly) -> None:
        """Add `body`, its factors, and their deviations from their means."""
        self.add_vector(plain, body, True)
        for atom in body.atoms:
            self.add_vector(plain, Poly.of(atom), len(body.atoms) > 1)
            if (
                not plain.indices
                and body.atom
                and (centred := body - integrate_over_space(self.prover, plain, body))
            ):
                self.add_vector(plain, centred, True)

    def _add_projections(self, space: InnerProduct, entry: Poly) -> None:
        """Add U U^T x for U^T x, if some rule simplifies products of U."""
        prover, theory = self.prover, self.prover.theory
        ruled = {head for rule in prover.rewriter.rules if len(rule.heads) == 1 for head in rule.heads}
        factors = (
            prover.rewriter.get_network(next(iter(entry.terms))).factors if len(entry.terms) == 1 else ()
        )
        for atom in (atom for atom, _ in factors if atom[0] in ruled and len(atom) == 3):
            for near, far in (atom[1:], atom[:0:-1]):
                if near in space.indices[space.kernel is not None :] and near not in space.weight.variables:
                    new = theory.create_variable(theory.ranges[far])
                    image = theory.sum_over(Poly.of(theory.rename_atom(atom, {far: new})) * entry, near)
                    indices = tuple(new if index == near else index for index in space.indices)
                    self.add_vector(*standardize_vector(prover, space._replace(indices=indices), image), True)

    def _add_transposed(self, space: InnerProduct, entry: Poly) -> None:
        """Add `entry` with two indices swapped, as in Lagrange's identity, and the identity matrix."""
        theory = self.prover.theory
        for i, j in combinations(space.indices, 2):
            if theory.ranges[i] == theory.ranges[j]:
                self.add_vector(space, theory.rename_variables(entry, {i: j, j: i}), True)
                if len(space.indices) == 2:
                    self.add_vector(space, theory.indicate_zero(variable_poly(i) - variable_poly(j)), True)

    def add_quartic_factors(self) -> None:
        """Add the two quadratic factors of each quartic monomial of the target."""
        for monomial in self.target.terms:
            atoms = [Poly.of(atom) for atom, power in monomial for _ in range(min(power, 5))]
            if len(atoms) == 4 and any(power % 2 for _, power in monomial):
                self.add_vector(InnerProduct(), atoms[0] * atoms[1])
                self.add_vector(InnerProduct(), atoms[2] * atoms[3])

    def add_basis_vectors(self, indices: list[Poly], kernels: Iterable[Poly]) -> None:
        """Add basis vectors, the forms of `kernels`, and the candidates and the constant 1 in each compatible
        space.
        """
        prover, theory = self.prover, self.prover.theory
        for space in list(self.spaces):
            for index in indices if len(space.indices) == 1 else ():
                if theory.is_nonnegative(theory.get_range(space.indices[0]) - index):
                    axis = theory.indicate_zero(variable_poly(space.indices[0]) - index)
                    self.candidates.append(Vector(space, axis))
                    if space.kernel is None and space.weight == ONE:
                        self._add_leave_one_out(space, axis)
        for kernel in kernels:
            matrix = Matrix.from_atom(theory, kernel.atoms[0])
            for space, entry in dict.fromkeys(self.candidates):
                if space.indices and theory.get_range(space.indices[0]) == matrix.rows:
                    if self._contains_inverse(entry) and not self._contains_inverse(matrix.poly):
                        image = apply_matrix(prover, matrix, entry, space.indices[0])
                        self.candidates.append(Vector(space, image))
                        if matrix.poly.atom and theory.get_head(matrix.poly.atom).kind == AtomKind.SUM:
                            self._add_factors(
                                integrate_over_space(
                                    prover, InnerProduct(space.indices, given=space.given), entry * image
                                )
                            )
                    vector = standardize_vector(
                        prover, InnerProduct(space.indices, ONE, kernel, space.given), entry
                    )
                    self.add_vector(*vector, not self._contains_inverse(entry))
        for space in [space for space, entries in self.spaces.items() if entries]:
            for origin, entry in dict.fromkeys(self.candidates):
                if origin.indices == space.indices and (origin.given is None) == (space.given is None):
                    self.add_vector(space, entry, True)
            self.add_vector(space, ONE, space.kernel is not None)

    def _add_leave_one_out(self, space: InnerProduct, axis: Poly) -> None:
        """Add the centred `axis`, and the norms of the centred vectors of `space` without that entry."""
        centred = [entry for entry in self.spaces[space] if len(entry.terms) > 1]
        for entry in centred:
            self.add_vector(space._replace(weight=1 - axis), entry)
        if centred and space.given is None:
            self.add_vector(space, axis * self.prover.theory.get_range(space.indices[0]) - 1)

    def _contains_inverse(self, entry: Poly) -> bool:
        leaves = (leaf for atom in entry.atoms for leaf in self.prover.order.get_leaf_heads(atom[0]))
        return any(self.prover.theory.heads[leaf].kind == AtomKind.INVERSE for leaf in leaves)

    def derive_variance_signs(self) -> Iterator[Fact | None]:
        """Yield the nonnegativity of each variance whose mean occurs in the target."""
        for space, squared_norms in self.spaces.items():
            if space.kernel is None and (space.indices or space.given is not None):
                mass = integrate_over_space(self.prover, space, ONE)
                for entry in squared_norms:
                    mean = integrate_over_space(self.prover, space, entry)
                    if entry != ONE and set(mean.atoms) <= set(self.target.atoms):
                        yield derive_norm_sign(self.prover, space, entry * mass - mean)

    def generate_lemmas(self, deep: bool) -> Iterator[Iterator[Fact | None]]:
        """Yield the lemmas of each space.

        Without `deep`, only those that complete the square in the target.
        """
        order = sorted(
            self.spaces, key=lambda space: self.prover.order.get_rank(next(iter((space.kernel or ONE).terms)))
        )
        return (self._generate_space_lemmas(space, self.spaces[space], deep) for space in order)

    def _generate_space_lemmas(
        self, space: InnerProduct, squared_norms: dict[Poly, Poly], deep: bool
    ) -> Iterator[Fact | None]:
        prover = self.prover
        t = prover.theory.create_variable(None)
        products: dict[tuple[Poly, Poly], Poly] = {}
        for u, v in combinations(squared_norms, 2):
            self._pair_count += 1
            if self._pair_count > _MAX_PAIRS or not (
                fact := derive_norm_sign(prover, space, u * variable_poly(t) + v)
            ):
                break
            twice = collect_by_power(fact.poly, variable_poly(t).atoms[0]).get(1, ZERO)
            products[u, v] = prover.reduce(twice).normal * Fraction(1, 2)
            if deep and products[u, v]:
                yield from self._generate_pair_lemmas(
                    space, fact, t, (squared_norms[u], products[u, v], squared_norms[v])
                )
        for entry in [*(squared_norms if deep else ()), *self._complete_squares(squared_norms, products)]:
            yield derive_norm_sign(prover, space, entry)

    def _generate_pair_lemmas(
        self, space: InnerProduct, general: Fact, t: int, gram: tuple[Poly, Poly, Poly]
    ) -> Iterator[Fact | None]:
        prover = self.prover
        a, b, c = map(self._estimate_coefficient, gram)
        times = [Fraction(1), Fraction(-1), *([2 * a / b, b / c / 2] if a and b and c else [])]
        for each in dict.fromkeys(times):
            yield prover.instantiate(general, {t: Poly.of(each)})
        if space.indices or space.given is not None:
            squared, *roots = prover.apply_rule(cauchy_schwarz(general.poly, t), using=[general])
            yield squared
            kinds = {prover.theory.heads[number].kind for number in self.heads}
            perfect = all(
                len(p.terms) == 1 and all(k % 2 == 0 for _, k in next(iter(p.terms))) for p in gram[::2]
            )
            yield from roots if AtomKind.SQRT in kinds or perfect else ()

    def _estimate_coefficient(self, poly: Poly) -> Fraction:
        """Estimate the coefficient of `poly` in the target from its greatest monomial."""
        heaviest = max(poly.terms, key=self.prover.order.get_rank, default=())
        return Fraction(self.target.terms.get(heaviest, 0)) / poly.terms.get(heaviest, 1)

    def _complete_squares(
        self, squared_norms: dict[Poly, Poly], products: dict[tuple[Poly, Poly], Poly]
    ) -> Iterator[Poly]:
        """The rows of the LDL decomposition of the target, as a quadratic form in the single monomials."""
        basis = [entry for entry in squared_norms if len(entry.terms) == 1]
        gram = {(u, u): self._estimate_coefficient(squared_norms[u]) for u in basis}
        taken = [squared_norms[u].primitive for u in basis]
        for u, v in combinations(basis, 2):
            product = products.get((u, v), ZERO)
            gram[u, v] = gram[v, u] = (
                Fraction(0) if product.primitive in taken else self._estimate_coefficient(product) / 2
            )
            taken.append(product.primitive)
        while pivot := next((u for u in basis if gram[u, u] > 0), None):
            row = {v: gram[pivot, v] / gram[pivot, pivot] for v in basis}
            if sum(map(bool, row.values())) > 1:
                yield Poly.sum(v * times for v, times in row.items())
            basis.remove(pivot)
            gram = {(u, v): gram[u, v] - gram[u, pivot] * row[v] for u in basis for v in basis}

    def derive_squared_deviations(self) -> Iterator[Fact | None]:
        """Yield the pointwise nonnegativity of squared deviations from a mean."""
        for space, squared_norms in list(self.spaces.items()):
            plain = space.kernel is None and (space.indices or space.given is not None)
            if plain and self.prover.prove_statement(nonnegative(space.weight)):
                mass = integrate_over_space(self.prover, space, ONE)
                for entry in (entry for entry in squared_norms if entry.atom):
                    yield self.prover.derive_fact(
                        square_nonnegative(entry * mass - integrate_over_space(self.prover, space, entry))
                    )
