"""Forward rules and tactics for inverses, determinants, roots and powers of matrices."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ONE, Atom, Poly
from bvsym.kernel.rules.matrices import (
    determinant_lemma,
    determinant_of_inverse,
    determinant_of_product,
    intertwining_of_powers,
    inverse_cancels,
    inverse_is_unique,
    inverse_of_product,
    power_of_diagonal,
    power_of_idempotent,
    power_on_eigenvector,
    root_is_unique,
    root_of_matrix,
    scalar_homogeneity,
    schur_complement,
    similarity_invariance,
)
from bvsym.kernel.statements import Fact, Sign, Statement, nonzero, zero
from bvsym.prove.denominators import collect_by_power
from bvsym.prove.derived_rules import derive_nonzero_factors
from bvsym.prove.prover import Prover, SearchLevel, StateKey, register_forward_rule, register_tactic
from bvsym.prove.rewriting import RewriteStep, combine_steps, rename_fact
from bvsym.prove.tactics.equations import retry_with_new_rules
from bvsym.prove.tensor_networks import TensorNetwork, to_poly
from bvsym.prove.term_factors import flatten_product
from bvsym.terms import build
from bvsym.terms.shapes import SCALAR
from bvsym.terms.term import Op, Term

_POWER_BASES = StateKey[list[Matrix]](list)
_LEFT_MULTIPLIERS = StateKey[list[Matrix]](list)  # the stack of nested left multiplications


def _extract_common_scalar(matrix: Matrix) -> tuple[Poly, Matrix]:
    """Split `matrix` into the factor that is independent of its row and column, and the quotient."""
    number, factors = scalars.factorize(matrix.poly)
    fixed = [part.variables.isdisjoint(matrix.indices) for part, _ in factors]
    parts = [
        [part**k for (part, k), f in zip(factors, fixed, strict=True) if f is expected]
        for expected in (True, False)
    ]
    rest = Poly.product(parts[1])
    # The heaviest sign is kept positive, so that M and -M give one matrix.
    sign = 1 if (rest.terms[max(rest.terms, key=lambda m: [atom[0] for atom, _ in m])]) > 0 else -1
    return Poly.product(parts[0]) * number * sign, Matrix(
        matrix.algebra, rest * sign, matrix.row, matrix.column
    )


@register_forward_rule(AtomKind.INVERSE, AtomKind.DETERMINANT, order=10)
def extract_scalar_factor(prover: Prover, atom: Atom) -> bool:
    scale, rest = _extract_common_scalar(Matrix.from_atom(prover.theory, atom))
    if scale.constant == 1:
        return False
    inverse, determinant = prover.apply_rule(scalar_homogeneity(scale, rest))
    if prover.theory.get_head(atom).kind == AtomKind.DETERMINANT:
        return prover.add_facts([determinant], Poly.of(atom))
    return _replace_inverse(prover, inverse, atom)


def _replace_inverse(prover: Prover, fact: Fact, atom: Atom) -> bool:
    """Add `fact`, which gives the general entry of an inverse, as a rule that eliminates `atom`."""
    theory = prover.theory
    entries = (Poly({monomial: 1}).atom for monomial in fact.poly.terms)
    same = (e for e in entries if e and theory.get_head(e).kind == AtomKind.INVERSE)
    lead = max(same, key=lambda e: (e[0] == atom[0], prover.order.get_weight(e[0])), default=None)
    return lead is not None and prover.add_facts([fact], Poly.of(lead), general=True)


@register_forward_rule(AtomKind.INVERSE)
def cancel_inverse(prover: Prover, atom: Atom) -> None:
    theory = prover.theory
    matrix = Matrix.from_atom(theory, atom)
    inner = matrix.poly.atom
    if inner and theory.get_head(inner).kind == AtomKind.INVERSE:
        identity = prover.derive_fact(inverse_is_unique(matrix, Matrix.from_atom(theory, inner)))
        identity = identity or prover.derive_fact(
            inverse_is_unique(matrix, Matrix.from_atom(theory, inner).T)
        )
        if identity and _replace_inverse(prover, identity, atom):
            return
    if matrix.is_diagonal:
        _derive_nonzero_diagonal(prover, matrix)
        inverse = matrix.with_entries(
            lambda i, j: theory.indicate_zero(i - j) * scalars.reciprocal(theory, matrix.get_entry(i, i))
        )
        if (fact := prover.derive_fact(inverse_is_unique(matrix, inverse))) and _replace_inverse(
            prover, fact, atom
        ):
            return
    orthogonal = (
        prover.derive_fact(inverse_is_unique(matrix, matrix.T))
        if inner and prover.general_equations
        else None
    )
    if not (orthogonal and _replace_inverse(prover, orthogonal, atom)):
        prover.add_facts(prover.apply_rule(inverse_cancels(matrix)), general=True)


def _find_square_factors(matrix: Matrix) -> tuple[Matrix, Matrix] | None:
    """Return two square factors of `matrix`: a diagonal one and its cofactor, or the parts of a product."""
    theory = matrix.algebra
    number, factors = scalars.factorize(matrix.poly)
    for transposed, side in enumerate(() if matrix.is_diagonal else (matrix, matrix.T)):
        scales = [part**k for part, k in factors if side.column not in part.variables]
        rest = Poly.product(part**k for part, k in factors if side.column in part.variables) * number
        if side.row in Poly.product(scales).variables and side.row in rest.variables:
            left = Matrix(theory, Poly.product(scales), side.row, side.column).diagonal_part
            right = Matrix(theory, rest, side.row, side.column)
            return (right.T, left) if transposed else (left, right)
    if len(matrix.poly.terms) != 1 or number != 1:
        return None
    network = TensorNetwork.from_monomial(theory, next(iter(matrix.poly.terms)))
    for cut in (variable for variable in network.bound if theory.ranges[variable] == matrix.rows):
        reached = {matrix.row}
        for _ in network.factors:
            near = (set(a[1:]) for a, _ in network.factors if not reached.isdisjoint(a[1:]))
            reached = reached.union(*near).intersection([*network.bound, *matrix.indices]) - {cut}
        if matrix.column not in reached:
            first, second = (
                theory.sum_over(
                    to_poly(tuple(f for f in network.factors if reached.isdisjoint(f[0][1:]) is not side)),
                    *(v for v in network.bound if v != cut and (v in reached) is side),
                )
                for side in (True, False)
            )
            return Matrix(theory, first, matrix.row, cut), Matrix(theory, second, cut, matrix.column)
    return None


@register_forward_rule(AtomKind.INVERSE, AtomKind.DETERMINANT, order=30)
def split_matrix_product(prover: Prover, atom: Atom) -> bool:
    if not (factors := _find_square_factors(Matrix.from_atom(prover.theory, atom))):
        return False
    if prover.theory.get_head(atom).kind == AtomKind.DETERMINANT:
        return prover.add_facts(prover.apply_rule(determinant_of_product(*factors)), Poly.of(atom))
    return any(
        _replace_inverse(prover, fact, atom) for fact in prover.apply_rule(inverse_of_product(*factors))
    )


def _derive_nonzero_diagonal(prover: Prover, matrix: Matrix) -> None:
    entries = matrix.diagonal
    if not prover.prove_statement(nonzero(entries.poly)):
        prover.add_facts(derive_nonzero_factors(prover, entries.poly, entries.indices[0]))


@register_forward_rule(AtomKind.DETERMINANT)
def simplify_determinant(prover: Prover, atom: Atom) -> None:
    matrix = Matrix.from_atom(prover.theory, atom)
    inner = matrix.poly.atom
    if inner and prover.theory.get_head(inner).kind == AtomKind.INVERSE:
        prover.add_facts(
            prover.apply_rule(determinant_of_inverse(Matrix.from_atom(prover.theory, inner))), Poly.of(atom)
        )
    elif inner and prover.rewriter.rules:
        for other in (matrix.T, matrix):
            if prover.reduce((other @ matrix).poly).rounds:
                prover.add_facts(prover.apply_rule(determinant_of_product(other, matrix)), Poly.of(atom) ** 2)


@register_forward_rule(AtomKind.MATRIX_POWER)
def simplify_matrix_power(prover: Prover, atom: Atom) -> None:
    bound, (body, exponent, *_) = prover.theory.open_atom(atom)
    matrix = Matrix(prover.theory, body, *bound)
    application = power_of_diagonal if matrix.is_diagonal else power_of_idempotent
    if fact := prover.derive_fact(application(matrix, exponent)) or _diagonalize_power(
        prover, matrix, exponent
    ):
        _add_entry_rule(prover, fact, atom)
        return
    _apply_to_eigenvectors(prover, matrix, exponent)
    visited = prover.get_state(_POWER_BASES)
    visited.append(matrix)
    prover.add_facts(prover.apply_rule(intertwining_of_powers(matrix, matrix, matrix, exponent)))
    symbols = sorted(prover.order.collect_symbols(body), key=lambda symbol: symbol.name)
    for symbol in (symbol for symbol in symbols if symbol.shape != SCALAR and "#" not in symbol.name):
        x = prover.theory.translate_matrix(build.symbol(symbol), {})
        for between, other in product((x, x.T), visited):
            if between.rows == matrix.rows and between.columns == other.rows:
                prover.add_facts(prover.apply_rule(intertwining_of_powers(matrix, between, other, exponent)))


def _diagonalize_power(prover: Prover, matrix: Matrix, exponent: Poly) -> Fact | None:
    """Derive M^k P P^{-1} = P D^k P^{-1} for a symbol P in which M has the diagonal form D."""
    theory = prover.theory
    for basis, diagonal in _find_diagonal_forms(prover, matrix):
        left, right = matrix.power(exponent) @ basis, basis @ diagonal.power(exponent)
        if fact := prover.derive_fact(intertwining_of_powers(matrix, basis, diagonal, exponent)):
            difference = left - right
            _, inner = difference.indices
            column = variable_poly(theory.create_variable(matrix.rows))
            factor = basis.inverse.get_entry(variable_poly(inner), column)
            step = prover.rewriter.make_step(rename_fact(fact, difference.poly), {}, factor, [inner])
            return combine_steps([step])
    return None


def _add_entry_rule(prover: Prover, fact: Fact, atom: Atom) -> bool:
    """Add `fact`, which gives the general entry of the matrix function `atom`, as a rule for that entry."""
    entries = (entry for entry in fact.poly.atoms if _is_same_function(prover, entry, atom))
    return prover.add_facts([fact], Poly.of(next(entries, atom)), general=True)


def _is_same_function(prover: Prover, left: Atom, right: Atom) -> bool:
    first, second = prover.theory.get_head(left), prover.theory.get_head(right)
    return first.kind is second.kind and prover.order.collect_symbols(
        first.bodies[0]
    ) == prover.order.collect_symbols(second.bodies[0])


def _apply_to_eigenvectors(prover: Prover, matrix: Matrix, exponent: Poly) -> None:
    """Add A^k v = c^k v for each column v of the goal for which A v rewrites to a multiple c v."""
    theory = prover.theory
    nodes = {*term.walk() for term in theory.goal.terms}
    columns = (node for node in nodes if node.op is Op.SYMBOL and not node.args and not node.scalar)
    for column in sorted(columns, key=lambda node: node.data.name):
        x = theory.translate_matrix(column, {})
        if x.column is None and x.rows == matrix.columns and (image := matrix @ x).row is not None:
            entry = x.get_entry(variable_poly(image.row), ONE).atom
            eigenvalue = entry and collect_by_power(prover.reduce(image.poly).normal, entry).get(1)
            if eigenvalue and image.row not in eigenvalue.variables:
                prover.add_facts(prover.apply_rule(power_on_eigenvector(matrix, x, eigenvalue, exponent)))


@register_forward_rule(AtomKind.ROOT)
def simplify_matrix_root(prover: Prover, atom: Atom) -> None:
    """Eliminate the root of a matrix that is diagonal in some orthogonal basis, or else add its square."""
    theory = prover.theory
    matrix = Matrix.from_atom(theory, atom)
    forms = [(matrix.eye, matrix)] if matrix.is_diagonal else _find_diagonal_forms(prover, matrix)
    for basis, diagonal in forms:
        roots = diagonal.map(lambda entry: scalars.sqrt(theory, entry)).diagonal_part
        if fact := prover.derive_fact(root_is_unique(matrix, basis @ roots @ basis.T)):
            _add_entry_rule(prover, fact, atom)
            return
    prover.add_facts(prover.apply_rule(root_of_matrix(matrix)), general=True)


def _find_diagonal_forms(prover: Prover, matrix: Matrix) -> Iterator[tuple[Matrix, Matrix]]:
    """Yield each invertible symbol P in `matrix` for which D = P^{-1} M P is diagonal, with D."""
    for basis in _generate_bases(prover, matrix):
        form = basis.inverse @ matrix @ basis
        form = Matrix(prover.theory, prover.reduce(form.poly).normal, form.row, form.column)
        if form.is_diagonal:
            yield basis, form


def _generate_bases(prover: Prover, matrix: Matrix) -> Iterator[Matrix]:
    """Yield each invertible, unsymmetric symbol in `matrix` of the same order, and its transpose."""
    theory = prover.theory
    leaves = (
        theory.heads[leaf] for atom in matrix.poly.atoms for leaf in prover.order.get_leaf_heads(atom[0])
    )
    for symbol in dict.fromkeys(leaf.data for leaf in leaves if leaf.kind is AtomKind.SYMBOL):
        is_square = all(theory.translate_size(size) == matrix.rows for size in symbol.shape)
        if is_square and "#" not in symbol.name and symbol not in theory.symmetric:
            basis = theory.translate_matrix(build.symbol(symbol), {})
            yield from (basis, basis.T) if prover.prove_statement(nonzero(basis.determinant)) else ()


def _find_low_rank_updates(term: Term) -> list[tuple[Term, Term, Term]]:
    """Return each decomposition of the sum `term` as A + U V."""
    updates = []
    for position, summand in enumerate(term.args):
        others = build.add(*term.args[:position], *term.args[position + 1 :])
        factors = flatten_product(summand)
        cuts = [k for k, factor in enumerate(factors) if not factor.scalar]
        updates += [(others, build.multiply(*factors[:k]), build.multiply(*factors[k:])) for k in cuts[1:]]
    return updates


@register_forward_rule(AtomKind.INVERSE, AtomKind.DETERMINANT, order=35)
def change_basis(prover: Prover, atom: Atom) -> bool:
    """Rewrite in terms of P^{-1} M P or P M P^{-1}, if that matrix is simpler than M."""
    theory, order = prover.theory, prover.order
    matrix = Matrix.from_atom(theory, atom)
    heaviest = max(order.get_rank(monomial)[0] for monomial in matrix.poly.terms)
    leaves = [*order.get_leaf_heads(each[0]) for each in matrix.poly.atoms]
    for basis in _generate_bases(prover, matrix) if len(leaves) >= 4 else ():
        simpler = prover.reduce((basis.inverse @ matrix @ basis).poly).normal
        if all(order.get_rank(monomial)[0] < heaviest for monomial in simpler.terms):
            inverse, determinant = prover.apply_rule(similarity_invariance(basis, matrix))
            if theory.get_head(atom).kind == AtomKind.DETERMINANT:
                return prover.add_facts([determinant], Poly.of(atom))
            return _replace_inverse(prover, inverse, atom)
    return False


@register_tactic(Sign.ZERO, order=35, level=SearchLevel.FULL)
def prove_by_determinant_identities(prover: Prover, statement: Statement) -> Fact | None:
    """Apply the matrix determinant lemma and Schur complements to each source determinant."""
    theory, version = prover.theory, prover.rewriter.version
    for term, values in [key for key in theory._translation_cache if key[0].op is Op.DETERMINANT]:
        inside, bound = term.args[0].unwrapped, dict(values)
        matrix = theory.translate_matrix(inside, bound)
        for parts in _find_low_rank_updates(inside) if inside.op is Op.ADD else ():
            lemma = prover.apply_rule(
                determinant_lemma(*(theory.translate_matrix(part, bound) for part in parts))
            )
            prover.add_facts(lemma, matrix.determinant)
        for summand in inside.args if inside.op is Op.ADD else ():
            first = theory.translate_matrix(summand, bound)
            if (
                first.poly.atom
                and not first.is_diagonal
                and prover.prove_statement(nonzero(first.determinant))
            ):
                prover.add_facts(prover.apply_rule(determinant_of_product(first.inverse, matrix)))
        if (blocks := theory.partitions.get(matrix.rows)) and theory.split and matrix.rows.constant is None:
            prover.add_facts(prover.apply_rule(schur_complement(matrix, blocks[0], True)))
            prover.add_facts(prover.apply_rule(schur_complement(matrix, blocks[-1], False)))
    return retry_with_new_rules(prover, statement, version)


@register_tactic(Sign.ZERO, order=4)
def prove_inverse_by_multiplication(prover: Prover, statement: Statement) -> Fact | None:
    """Prove a claimed inverse of a block matrix by multiplication, before splitting into blocks."""
    theory, poly = prover.theory, statement.poly
    for monomial, coefficient in poly.terms.items() if theory.split else ():
        atom = Poly({monomial: 1}).atom
        if (
            atom
            and theory.get_head(atom).kind == AtomKind.INVERSE
            and len(atom) == 3
            and theory.split_range(atom[1])
        ):
            bound, (body, row, column) = theory.open_atom(atom)
            claimed = Poly.of(atom) - poly * (1 / Fraction(coefficient))
            other = Matrix(theory, claimed, *row.variables, *column.variables)
            identity = prover.derive_fact(
                inverse_is_unique(
                    Matrix(theory, body, *bound),
                    other,
                ),
                level=prover.level,
            )
            return identity and combine_steps(
                [RewriteStep.from_fact(rename_fact(identity, Poly.of(atom) - claimed)).scale_by(coefficient)],
                poly,
            )
    return None


@register_tactic(Sign.ZERO, order=12)
def prove_by_left_multiplication(prover: Prover, statement: Statement) -> Fact | None:
    """Prove G = 0 from M G = 0, where the greatest inverse at a free index of G is that of M."""
    theory, poly = prover.theory, statement.poly
    free = poly.variables
    factors = (atom for monomial in poly.terms for atom, _ in prover.rewriter.get_network(monomial).factors)
    outer = [
        a
        for a in factors
        if theory.get_head(a).kind == AtomKind.INVERSE and len(a) == 3 and free & set(a[1:])
    ]
    multipliers = prover.get_state(_LEFT_MULTIPLIERS)
    if not outer or len(multipliers) > 1:
        return None
    atom = max(outer, key=lambda atom: prover.order.get_weight(atom[0]))
    bound, (body, row, column) = theory.open_atom(atom)
    if not (row.atom and column.atom and row.variables and column.variables):
        return None
    matrix = Matrix(theory, body, *bound)
    matrix, (end,) = (matrix, row.variables) if row.variables <= free else (matrix.T, column.variables)
    k, at = theory.create_variable(matrix.rows), variable_poly(end)
    moved = theory.substitute(poly, {end: variable_poly(k)})
    if theory.ranges[end] != matrix.rows or not (cancels := prover.derive_fact(inverse_cancels(matrix))):
        return None
    multipliers.append(matrix)
    try:
        through = prover.prove_statement(
            zero(theory.sum_over(matrix.get_entry(at, variable_poly(k)) * moved, k))
        )
    finally:
        multipliers.pop()
    if not through:
        return None
    cancels = rename_fact(cancels, (matrix.inverse @ matrix - matrix.eye).get_entry(at, variable_poly(k)))
    steps = [
        prover.rewriter.make_step(
            through, {end: variable_poly(k)}, matrix.inverse.get_entry(at, variable_poly(k)), [k]
        ),
        prover.rewriter.make_step(cancels, {}, -moved, [k]),
    ]
    return combine_steps(steps, poly)
