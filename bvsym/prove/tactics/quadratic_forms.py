"""Definiteness, rank, and the signs of quadratic forms and traces."""

from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ONE, Poly
from bvsym.kernel.rules.definiteness import (
    definite_by_quadratic_form,
    definite_diagonal,
    definite_inverse,
    form_of_definite,
    full_rank_equivalence,
    get_minimizing_direction,
    minimizing_direction_nonzero,
    semidefinite_and_invertible,
    trace_of_product,
)
from bvsym.kernel.rules.matrices import inverse_is_unique, root_of_matrix
from bvsym.kernel.statements import Fact, Sign, Statement, nonnegative, nonzero, positive
from bvsym.prove.inequalities.gram_forms import apply_matrix, find_gram_factors
from bvsym.prove.inequalities.inner_products import InnerProduct, derive_norm_sign
from bvsym.prove.inequalities.lemma_search import PROBES
from bvsym.prove.inequalities.sign_arithmetic import average_fact, sum_fact, transfer_sign, weaken_sign
from bvsym.prove.prover import Prover, register_tactic
from bvsym.prove.tactics.signs import ORDERED, SIGNED, prove_by_known_sign, takes_both_signs
from bvsym.prove.tensor_networks import TensorNetwork, to_poly


def _get_matrix_argument(prover: Prover, poly: Poly, kind: AtomKind) -> Matrix | None:
    atom = poly.atom
    return (
        Matrix.from_atom(prover.theory, atom) if atom and prover.theory.get_head(atom).kind == kind else None
    )


@register_tactic(*SIGNED, order=35)
def prove_determinant_sign(prover: Prover, statement: Statement) -> Fact | None:
    sign, poly = statement
    if not (matrix := _get_matrix_argument(prover, poly, AtomKind.DETERMINANT)):
        return None
    definiteness = Sign.POSITIVE if sign is Sign.NONZERO else sign
    symmetric = not prover.reduce((matrix - matrix.T).poly).normal
    fact = prover.derive_fact(definite_inverse(matrix, definiteness)) if symmetric else None
    if not fact and sign is Sign.NONZERO:
        for side in (matrix, matrix.T):
            gram = positive((side.T @ side).min_eigenvalue)
            if not fact and (prove_by_known_sign(prover, gram) or prover.reduce(gram.poly).rounds):
                fact = prover.derive_fact(full_rank_equivalence(side, True))
        fact = fact or next(iter(prover.apply_rule(inverse_is_unique(matrix, matrix.T))[1:]), None)
    return weaken_sign(prover, fact, sign)


@register_tactic(*ORDERED, order=35)
def prove_definiteness(prover: Prover, statement: Statement) -> Fact | None:
    sign, poly = statement
    if not (matrix := _get_matrix_argument(prover, poly, AtomKind.MIN_EIGENVALUE)):
        return None
    if rooted := _get_matrix_argument(prover, matrix.poly, AtomKind.ROOT):
        facts = [fact for fact in prover.apply_rule(root_of_matrix(rooted)) if fact.statement == statement]
        if facts:
            return facts[0]
    if matrix.is_diagonal:
        return prover.derive_fact(
            definite_diagonal(
                matrix,
                sign,
            ),
            level=prover.level,
        )
    if (inverted := _get_matrix_argument(prover, matrix.poly, AtomKind.INVERSE)) and (
        facts := prover.apply_rule(definite_inverse(inverted, sign))
    ):
        return facts[1] if facts[1].poly == poly else None
    nonzero_fact = prove_by_known_sign(prover, nonzero(matrix.determinant)) if sign is Sign.POSITIVE else None
    if nonzero_fact and (
        fact := prover.derive_fact(
            semidefinite_and_invertible(matrix), using=[nonzero_fact], level=prover.level
        )
    ):
        return fact
    if takes_both_signs(prover, prover.reduce(matrix.poly).normal):
        return None
    probes = prover.get_state(PROBES)
    direction = get_minimizing_direction(matrix)
    probes.setdefault(direction.poly.atoms[0][0], direction)
    return prover.derive_fact(
        definite_by_quadratic_form(
            matrix,
            sign,
        ),
        level=prover.level,
    )


@register_tactic(*ORDERED, order=30)
def prove_as_squared_norm(prover: Prover, statement: Statement) -> Fact | None:
    """Prove the sign of a sum or an expectation that is a squared norm."""
    sign, poly = statement
    if not poly.atom or prover.theory.get_head(poly.atom).kind not in (
        AtomKind.SUM,
        AtomKind.EXPECTATION,
        AtomKind.INVERSE,
        AtomKind.SYMBOL,
    ):
        return None
    with prover.shallow_mode():
        for space, entry in find_gram_factors(prover, next(iter(poly.terms))):
            fact = derive_norm_sign(prover, space, entry, sign is Sign.POSITIVE)
            if not fact and space.kernel and prover.rewriter.rules:
                fact = _derive_projection_sign(prover, space, entry, poly)
            if fact and fact.sign is not sign and sign is Sign.POSITIVE:
                fact = _derive_positive_norm(prover, space, entry)
            if fact and fact.poly == poly and (fact := weaken_sign(prover, fact, sign)):
                return fact
    return None


def _derive_projection_sign(prover: Prover, space: InnerProduct, entry: Poly, poly: Poly) -> Fact | None:
    """For a projection P, treat x^T P x as the squared norm of P x."""
    matrix = Matrix.from_atom(prover.theory, (space.kernel or ONE).atoms[0])
    image = apply_matrix(prover, matrix, entry, space.indices[0])
    return transfer_sign(prover, derive_norm_sign(prover, space._replace(kernel=None), image), poly)


def _derive_positive_norm(prover: Prover, space: InnerProduct, entry: Poly) -> Fact | None:
    """Derive that the norm of M x is positive if that of x is and M has full column rank."""
    theory = prover.theory
    if space.kernel is not None or not space.indices or len(entry.terms) != 1:
        return None
    if space.weight == ONE and entry.atom and theory.get_head(entry.atom).kind == AtomKind.DIRECTION:
        return prover.derive_fact(minimizing_direction_nonzero(Matrix.from_atom(theory, entry.atom)))
    network = TensorNetwork.from_monomial(theory, next(iter(entry.terms)))
    for index in space.indices:
        others = [other for other in space.indices if other != index]
        for matrix, column in _factor_as_matrix_vector(prover, network, space.weight, index):
            if fact := _derive_positive_form(prover, matrix, column):
                return sum_fact(prover, average_fact(prover, fact, space.given), others)
    return None


def _factor_as_matrix_vector(
    prover: Prover, network: TensorNetwork, weight: Poly, index: int
) -> list[tuple[Matrix, Matrix]]:
    """Return the factorizations of the vector along `index` as M x; a `weight` gives a diagonal M."""
    theory = prover.theory
    if weight != ONE:
        entry, weights = (
            theory.sum_over(to_poly(network.factors), *network.bound),
            Matrix(theory, weight, index),
        )
        count = theory.get_range(index)
        diagonal = Matrix.from_entries(
            theory, count, count, lambda i, j: theory.indicate_zero(i - j) * weights.get_entry(i, ONE)
        )
        return [(diagonal, Matrix(theory, entry, index))]
    adjacent = tuple(factor for factor in network.factors if index in factor[0][1:])
    cofactor = to_poly(tuple(factor for factor in network.factors if factor not in adjacent))
    inner = [variable for variable in network.bound if variable in to_poly(adjacent).variables]
    if not network.bound and len(others := sorted(to_poly(adjacent).variables - {index})) == 1:
        axis = Matrix.from_entries(
            theory,
            theory.get_range(others[0]),
            ONE,
            lambda i, _: theory.indicate_zero(i - variable_poly(others[0])),
        )
        return [(Matrix(theory, to_poly(adjacent), index, *others), axis * cofactor)]
    if len(inner) != 1:
        return []
    rest = theory.sum_over(cofactor, *(variable for variable in network.bound if variable not in inner))
    return [(Matrix(theory, to_poly(adjacent), index, *inner), Matrix(theory, rest, *inner))]


def _derive_positive_form(prover: Prover, matrix: Matrix, column: Matrix) -> Fact | None:
    square = matrix.rows == matrix.columns
    if square and matrix.is_diagonal:
        return prover.derive_fact(form_of_definite(matrix, column, Sign.POSITIVE))
    gram = matrix.T @ matrix
    rank = (
        prover.derive_fact(full_rank_equivalence(matrix, False)) if square else None
    ) or prover.prove_statement(positive(gram.min_eigenvalue))
    return rank and prover.derive_fact(form_of_definite(gram, column, Sign.POSITIVE), using=[rank])


@register_tactic(*ORDERED, order=36)
def prove_as_trace(prover: Prover, statement: Statement) -> Fact | None:
    """Prove the sign of the trace of a product of definite matrices."""
    theory = prover.theory
    if not statement.poly.atom:
        return None
    bound, factors = prover.rewriter.get_network(next(iter(statement.poly.terms)))
    for atom, power in factors:
        links = [variable for variable in atom[1:] if variable in bound]
        if power == 1 and len(links) == 2 and theory.get_head(atom).symmetries:
            kernel = Matrix(theory, Poly.of(atom), *links)
            others = to_poly(tuple(factor for factor in factors if factor[0] != atom))
            if kernel.rows == kernel.columns and prover.prove_statement(nonnegative(kernel.min_eigenvalue)):
                rest = Matrix(theory, theory.sum_over(others, *(v for v in bound if v not in links)), *links)
                if len(factors) == 2 or not (rest - rest.T).poly:
                    return prover.derive_fact(trace_of_product(kernel, rest, statement.sign))
    return None
