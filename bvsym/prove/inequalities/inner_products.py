"""Inner products defined by weighted sums and expectations, and their squared norms."""

from collections.abc import Sequence
from typing import NamedTuple

from bvsym.kernel.normal_form import expectations
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ONE, Poly
from bvsym.kernel.rules.definiteness import form_of_definite
from bvsym.kernel.rules.order import sign_strengthening, square_nonnegative
from bvsym.kernel.statements import Fact, Sign, nonnegative, nonzero
from bvsym.prove.inequalities.sign_arithmetic import average_fact, multiply_facts, sum_fact
from bvsym.prove.prover import Prover, StateKey

_STANDARD_VARIABLES = StateKey[dict[tuple[str, Poly | None, int], Poly]](dict)


class InnerProduct(NamedTuple):
    """The squared length of u is the sum over `indices` of the expectation of `weight` times u^2.

    With a `kernel`, the `least` of a matrix K, u^T K u along the first index stands for u^2.
    With None for `given`, there is no expectation.
    """

    indices: tuple[int, ...] = ()
    weight: Poly = ONE
    kernel: Poly | None = None
    given: Poly | None = None


class Vector(NamedTuple):
    space: InnerProduct
    entry: Poly


def get_standard_variables(prover: Prover, variables: Sequence[int], purpose: str) -> dict[int, Poly]:
    """Map `variables` to canonical variables for `purpose`, so that alpha-equivalent polynomials become
    equal.
    """
    theory, table = prover.theory, prover.get_state(_STANDARD_VARIABLES)
    counts = [theory.ranges[variable] for variable in variables]
    keys = [(purpose, count, counts[:position].count(count)) for position, count in enumerate(counts)]
    for key in keys:
        if key not in table:
            table[key] = variable_poly(theory.create_variable(key[1]))
    return {variable: table[key] for variable, key in zip(variables, keys, strict=True)}


def standardize_vector(prover: Prover, space: InnerProduct, entry: Poly) -> Vector:
    """Rename the indices of `space` and `entry` to the canonical variables."""
    theory, fixed = prover.theory, space.kernel is not None
    order = [*space.indices[:fixed], *sorted(space.indices[fixed:], key=lambda v: theory.get_range(v).key)]
    names = get_standard_variables(prover, order, "index")
    indices = tuple(min(names[variable].variables) for variable in order)
    kernel = space.kernel and theory.substitute(space.kernel, names)
    given = space.given and theory.substitute(space.given, names)
    weight, entry = (theory.substitute(poly, names) for poly in (space.weight, entry))
    return Vector(InnerProduct(indices, weight, kernel, given), entry)


def integrate_over_space(prover: Prover, space: InnerProduct, poly: Poly) -> Poly:
    """Return the weighted sum or mean of `poly` over `space`, which must have no kernel."""
    theory, poly = prover.theory, poly * space.weight
    return theory.sum_over(
        poly if space.given is None else expectations.expectation(theory, poly, space.given), *space.indices
    )


def derive_norm_sign(prover: Prover, space: InnerProduct, entry: Poly, strict: bool = False) -> Fact | None:
    """Derive that the squared norm of `entry` is nonnegative; with `strict`, positive if `entry` is provably
    nonzero.
    """
    indices, weight = space.indices, prover.prove_statement(nonnegative(space.weight))
    if not weight:
        return None
    prover.theory.consume_budget(len(entry.terms) ** 2)
    if space.kernel is None:
        square = prover.derive_fact(square_nonnegative(entry))
        if square and strict and not indices and (nonzero_fact := prover.prove_statement(nonzero(entry))):
            nonzero_square = multiply_facts(prover, [nonzero_fact, nonzero_fact]) or nonzero_fact
            square = prover.derive_fact(sign_strengthening(square.poly), using=[square, nonzero_square])
    else:
        matrix = Matrix.from_atom(prover.theory, space.kernel.atoms[0])
        column, indices = Matrix(prover.theory, entry, indices[0]), indices[1:]
        square = prover.derive_fact(form_of_definite(matrix, column, Sign.POSITIVE)) if strict else None
        square = square or prover.derive_fact(form_of_definite(matrix, column, Sign.NONNEGATIVE))
    weighted = square if space.weight == ONE else multiply_facts(prover, [square, weight])
    return sum_fact(prover, average_fact(prover, weighted, space.given), indices)
