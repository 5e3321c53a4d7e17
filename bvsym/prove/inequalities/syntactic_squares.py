"""Extraction of squares from source terms, before expansion hides them."""

from collections.abc import Iterator

from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ONE, Poly
from bvsym.kernel.translation import Bindings
from bvsym.prove.inequalities.inner_products import InnerProduct, Vector, standardize_vector
from bvsym.prove.prover import Prover, StateKey, cache_per_search
from bvsym.prove.term_factors import flatten_product
from bvsym.terms import build
from bvsym.terms.definedness import is_even_power
from bvsym.terms.term import Op, Term

_SOURCE_VECTORS = StateKey[dict[tuple[Term, frozenset[object], Matrix | None], list[Vector]]](dict)


@cache_per_search
def collect_source_terms(prover: Prover) -> list[tuple[Term, Bindings]]:
    """Return every subterm of the goal and the hypotheses, with the values of its bound symbols."""
    theory = prover.theory
    nodes = {node for claim in (theory.goal, *theory.claims) for t in claim.terms for node in t.walk()}
    theory.translate_claim(theory.goal)
    keys = (key for key in theory._translation_cache if key[0] in nodes and key[0].op is not Op.NAMED)
    return [(term, dict(values)) for term, values in keys]


def collect_source_vectors(
    prover: Prover, term: Term, values: Bindings, probe: Matrix | None = None
) -> list[Vector]:
    """Return the vectors whose inner products make up the scalar `term`, or x^T `term` x for the column
    `probe`.
    """
    table = prover.get_state(_SOURCE_VECTORS)
    key = (term, frozenset(values.items()), probe)
    if key not in table:
        extractor = _VectorExtractor(prover, values)
        table[key] = list(
            dict.fromkeys(extractor.extract(term, probe or Matrix(prover.theory, ONE), InnerProduct()))
        )
    return table[key]


class _VectorExtractor:
    def __init__(self, prover: Prover, values: Bindings) -> None:
        self.prover, self.theory, self.values = prover, prover.theory, values

    def translate(self, term: Term) -> Matrix:
        return self.theory.translate_matrix(term, self.values)

    def make_vector(self, matrix: Matrix, space: InnerProduct) -> Vector:
        own = matrix.with_entries(matrix.get_entry)
        return standardize_vector(
            self.prover, space._replace(indices=(*own.indices, *space.indices)), own.poly
        )

    def extract(self, term: Term, x: Matrix, space: InnerProduct) -> Iterator[Vector]:
        """Yield the vectors in the trace of x^T `term` x, under the sums and the expectation of `space`."""
        theory, term = self.theory, term.unwrapped
        args = term.args
        theory.consume_budget(3)
        if term.op is Op.ADD:
            for arg in args:
                yield from self.extract(arg, x, space)
        elif term.op is Op.SUM and args[3].unwrapped is not build.INFINITY:
            first, last, *skipped = (self.translate(limit).poly for limit in args[2:])
            for index, inside in theory.cover_integer_range(first, last):
                inside *= Poly.product(1 - theory.indicate_zero(index - skip) for skip in skipped)
                inner = space._replace(
                    indices=(*space.indices, *index.variables), weight=space.weight * inside
                )
                yield from _VectorExtractor(self.prover, {**self.values, args[1].data: index}).extract(
                    args[0], x, inner
                )
        elif term.op is Op.EXPECTATION:
            given = (
                theory.translate_conditioning(term.given, self.values) if space.given is None else space.given
            )
            yield from self.extract(args[0], x, space._replace(given=given))
        elif term.op is Op.COVARIANCE and args[0].shape == args[1].shape:
            given = theory.translate_conditioning(term.given, self.values)
            within = space._replace(given=given if space.given is None else space.given)
            for side in map(self.translate, dict.fromkeys(args[:2])):
                yield self.make_vector(x.T @ (side - theory.build_mean(side, given)), within)
        elif term.op is Op.TRACE and x.scalar:
            yield from self.extract(args[0], self.translate(args[0]).eye * x.poly, space)
        elif (term.op, term.data) == (Op.NORM, 2) or is_even_power(term):
            yield self.make_vector(
                self.translate(args[0] if term.op is Op.NORM else args[0].unwrapped.args[0]), space
            )
        elif term.op is Op.POWER and term.scalar:
            if (times := build.get_rational_value(args[1])) in (2, 4, 6):
                yield self.make_vector(
                    Matrix(theory, self.translate(args[0]).poly ** (int(times or 0) // 2)) @ x, space
                )
        elif len(factors := flatten_product(term)) > 1:
            yield from self._extract_from_product(factors, x, space)
        elif term.op is Op.IDENTITY:
            yield self.make_vector(x, space)
        elif not term.scalar:
            own = x.with_entries(x.get_entry)
            inner = space._replace(
                indices=(*own.indices, *space.indices), kernel=self.translate(term).min_eigenvalue
            )
            yield standardize_vector(self.prover, inner, own.poly)
            if term.op is Op.INVERSE and len(x.poly.terms) > 1:
                # The monomials of a long probe would not show that x^T G^-1 x is the form of G at G^-1 x.
                yield from self.extract(args[0], self.translate(term) @ x, space)

    def _extract_from_product(self, factors: list[Term], x: Matrix, space: InnerProduct) -> Iterator[Vector]:
        scalars = [factor for factor in factors if factor.scalar]
        matrices = [factor for factor in factors if not factor.scalar]

        def weighted(others: list[Term]) -> InnerProduct:
            # A factor that the sums and the expectation leave alone is no part of the inner product.
            polys = (self.translate(other).poly for other in others)
            tied = (
                p
                for p in polys
                if not p.variables.isdisjoint(space.indices) or self.theory.get_random_symbols(p)
            )
            return space._replace(weight=space.weight * Poly.product(tied))

        for position, scalar in enumerate(scalars if not matrices else ()):
            others = scalars[:position] + scalars[position + 1 :]
            yield from self.extract(scalar, x, weighted(others))
            if space != InnerProduct() and sum(self.translate(s).poly.constant is None for s in scalars) > 1:
                for partner in range(len(others)):
                    rest = weighted(others[:partner] + others[partner + 1 :])
                    yield self.make_vector(self.translate(scalar) @ x, rest)
        if matrices:
            yield from self._extract_from_bilinear_form(matrices, x, weighted(scalars))

    def _extract_from_bilinear_form(
        self, matrices: list[Term], x: Matrix, space: InnerProduct
    ) -> Iterator[Vector]:
        """Treat B^T A C, split in the middle, as the form of A at B x and at C x."""
        width = len(matrices) // 2
        if not width:
            yield from self.extract(matrices[0], x, space)
            return
        left, right = (
            self.translate(build.multiply(*part)) for part in (matrices[:width], matrices[-width:])
        )
        if left.columns == right.rows:
            for probe in (right @ x, left.T @ x)[: 2 if (left.T - right).poly else 1]:
                if len(matrices) % 2:
                    yield from self.extract(matrices[width], probe, space)
                else:
                    yield self.make_vector(probe, space)
