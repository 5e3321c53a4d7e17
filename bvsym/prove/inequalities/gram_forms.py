"""Recognition of squared norms by network symmetry: x^T A^T W A x is the squared W-norm of A x."""

from collections.abc import Iterator, Sequence
from itertools import islice

from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import Atom, Monomial, Poly, make_monomial
from bvsym.kernel.theory import Theory
from bvsym.prove.inequalities.inner_products import InnerProduct, Vector, standardize_vector
from bvsym.prove.prover import Prover, cache_per_search
from bvsym.prove.tensor_networks import TensorNetwork, collect_variables, to_poly
from bvsym.terms.shapes import SCALAR

_MAX_INVOLUTIONS = 240


def unwrap_expectations(prover: Prover, network: TensorNetwork) -> Iterator[tuple[TensorNetwork, Poly]]:
    """Yield `network` with one expectation replaced by its body, and that expectation's condition."""
    for atom, power in network.factors:
        if prover.theory.get_head(atom).kind == AtomKind.EXPECTATION:
            body, given = prover.theory.get_bodies(atom)
            others = [
                (other, k - (other == atom)) for other, k in network.factors if other != atom or power > 1
            ]
            yield TensorNetwork(network.bound, make_monomial([*others, *next(iter(body.terms))])), given


@cache_per_search
def find_gram_factors(prover: Prover, monomial: Monomial) -> list[Vector]:
    """Return vectors whose squared norm is `monomial`, provided that their weights and kernels are
    nonnegative.
    """
    network = prover.rewriter.get_network(monomial)
    vectors = (
        vector
        for inner, given in [(network, None), *unwrap_expectations(prover, network)]
        for involution in _find_involutions(prover, inner)
        if (vector := _extract_gram_factor(prover, inner, involution, given))
    )
    return list(dict.fromkeys([*_expand_diagonal_weight(prover, vector) for vector in vectors]))


def _expand_diagonal_weight(prover: Prover, vector: Vector) -> Iterator[Vector]:
    """Yield `vector`, and if its weight is a diagonal entry, its form with that matrix as the kernel."""
    theory, (space, entry) = prover.theory, vector
    atom = space.weight.atom
    diagonal = _match_diagonal_entry(theory, atom) if atom and space.kernel is None else None
    if diagonal:
        matrix, position = diagonal
        index = theory.create_variable(matrix.rows)
        inner = InnerProduct((index, *space.indices), kernel=matrix.min_eigenvalue, given=space.given)
        yield standardize_vector(prover, inner, theory.indicate_zero(variable_poly(index) - position) * entry)
    yield vector


def _match_diagonal_entry(theory: Theory, atom: Atom) -> tuple[Matrix, Poly] | None:
    head, bodies = theory.get_head(atom), theory.get_bodies(atom)
    if len(bodies) < 2 or bodies[-1] != bodies[-2]:
        return None
    if head.kind == AtomKind.INVERSE:
        return Matrix.from_atom(theory, atom).inverse, bodies[-1]
    if (
        head.kind != AtomKind.SYMBOL
        or head.data.shape.rows != head.data.shape.columns
        or head.data.shape == SCALAR
    ):
        return None
    order = theory.translate_size(head.data.shape.rows)
    return Matrix.from_entries(
        theory, order, order, lambda i, j: theory.build_symbol(head.data, *bodies[:-2], i, j)
    ), bodies[-1]


def _find_involutions(prover: Prover, network: TensorNetwork) -> Iterator[dict[int, int]]:
    """Yield the involutions of the bound variables that leave `network` invariant."""
    theory = prover.theory
    signatures = {
        v: (theory.ranges[v], sorted((atom[0], k) for atom, k in network.factors if v in atom[1:]))
        for v in network.bound
    }

    def pairings(variables: Sequence[int]) -> Iterator[dict[int, int]]:
        if not variables:
            yield {}
            return
        first, *rest = variables
        for other in (other for other in rest if signatures[other] == signatures[first]):
            for pairing in pairings([v for v in rest if v != other]):
                yield {first: other, other: first, **pairing}
        yield from pairings(rest)

    factors = dict(network.factors)
    for pairing in islice(pairings(network.bound), _MAX_INVOLUTIONS):
        theory.consume_budget(2)
        if all(factors.get(theory.rename_atom(atom, pairing)) == k for atom, k in network.factors):
            yield pairing


def _extract_gram_factor(
    prover: Prover, network: TensorNetwork, involution: dict[int, int], given: Poly | None
) -> Vector | None:
    theory = prover.theory
    axis = [f for f in network.factors if involution.keys().isdisjoint(f[0][1:])]
    across = [f for f in network.factors if any(involution.get(v) in f[0][1:] for v in f[0][1:])]
    beside = [f for f in network.factors if f not in axis and f not in across]
    links = sorted(collect_variables(tuple(across)) & involution.keys())
    side = _choose_side(involution, [atom for atom, _ in beside])
    if len(links) > 2 or side is None:
        return None
    links.sort(key=lambda variable: variable not in side)
    own = [f for f in beside if not side.isdisjoint(f[0][1:])] + [(a, k // 2) for a, k in axis if k > 1]
    entry = theory.sum_over(to_poly(tuple(own)), *sorted(side.difference(links)))
    weight = to_poly(tuple((atom, 1) for atom, k in axis if k % 2))
    kernel = Matrix(theory, to_poly(tuple(across)), *links).min_eigenvalue if links else None
    shared = [variable for variable in network.bound if variable not in involution]
    return standardize_vector(prover, InnerProduct((*links[:1], *shared), weight, kernel, given), entry)


def _choose_side(involution: dict[int, int], atoms: list[Atom]) -> set[int] | None:
    """Choose one variable of each pair so that no atom has variables from both sides."""
    side: set[int] = set()
    for start in sorted(involution):
        if involution[start] not in side:
            side.add(start)
            for _ in atoms:
                side.update(v for a in atoms if not side.isdisjoint(a[1:]) for v in a[1:] if v in involution)
    return None if any(involution[variable] in side for variable in side) else side


def apply_matrix(prover: Prover, matrix: Matrix, entry: Poly, index: int) -> Poly:
    """Return the entry of `matrix` times the vector `entry`, contracted along `index`."""
    return (matrix @ Matrix(prover.theory, entry, index)).get_entry(variable_poly(index), Poly.of(1))
