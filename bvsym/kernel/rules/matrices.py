"""Inverses, determinants, powers and roots."""

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ZERO, Poly
from bvsym.kernel.statements import Inference, nonnegative, nonzero, require, rule, symmetric, zero
from bvsym.kernel.theory import Theory


@rule("a matrix times its inverse is the identity")
def inverse_cancels(_: Theory, a: Matrix) -> Inference:
    return [nonzero(a.determinant)], [zero(a.inverse @ a - a.eye), zero(a @ a.inverse - a.eye)]


@rule("a matrix whose product with another is the identity is its inverse")
def inverse_is_unique(_: Theory, a: Matrix, b: Matrix) -> Inference:
    return [zero(a @ b - a.eye)], [zero(a.inverse - b), nonzero(a.determinant)]


@rule("the inverse of a product is the product of the inverses, in reverse")
def inverse_of_product(_: Theory, a: Matrix, b: Matrix) -> Inference:
    return [], [zero((a @ b).inverse - b.inverse @ a.inverse)]


@rule("a scalar comes out of an inverse or a determinant")
def scalar_homogeneity(theory: Theory, scale: Poly, a: Matrix) -> Inference:
    inverses = (a * scale).inverse - a.inverse * scalars.reciprocal(theory, scale)
    return [], [
        zero(inverses),
        zero((a * scale).determinant - scalars.power(theory, scale, a.rows) * a.determinant),
    ]


@rule("the determinant of a product is the product of the determinants")
def determinant_of_product(_: Theory, a: Matrix, b: Matrix) -> Inference:
    return [], [zero((a @ b).determinant - a.determinant * b.determinant)]


@rule("the determinant of an inverse")
def determinant_of_inverse(theory: Theory, a: Matrix) -> Inference:
    return [], [zero(a.inverse.determinant - scalars.reciprocal(theory, a.determinant))]


@rule("a change of basis")
def similarity_invariance(_: Theory, p: Matrix, a: Matrix) -> Inference:
    b = p.inverse @ a @ p
    return [nonzero(p.determinant)], [
        zero(a.inverse - p @ b.inverse @ p.inverse),
        zero(a.determinant - b.determinant),
    ]


@rule("the matrix determinant lemma")
def determinant_lemma(_: Theory, a: Matrix, u: Matrix, v: Matrix) -> Inference:
    small = v @ a.inverse @ u
    return [nonzero(a.determinant)], [
        zero((a + u @ v).determinant - a.determinant * (small.eye + small).determinant)
    ]


@rule("the Schur complement")
def schur_complement(theory: Theory, matrix: Matrix, order: Poly, leading: bool) -> Inference:
    """Expand a determinant by the Schur complement of the leading or trailing block of size `order`."""
    orders = (order, matrix.rows - order)
    require(theory.is_integer(order) and all(theory.is_nonnegative(each - 1) for each in orders))
    starts = (ZERO, order) if leading else (orders[1], ZERO)

    def get_block(r: int, c: int) -> Matrix:
        return Matrix.from_entries(
            theory, orders[r], orders[c], lambda i, j: matrix.get_entry(i + starts[r], j + starts[c])
        )

    rest = get_block(1, 1) - get_block(1, 0) @ get_block(0, 0).inverse @ get_block(0, 1)
    return [nonzero(get_block(0, 0).determinant)], [
        zero(matrix.determinant - get_block(0, 0).determinant * rest.determinant)
    ]


@rule("every power of an idempotent matrix is that matrix")
def power_of_idempotent(theory: Theory, a: Matrix, exponent: Poly) -> Inference:
    require(theory.is_integer(exponent))
    none = theory.indicate_zero(exponent)
    return [zero(a @ a - a), nonnegative(exponent)], [zero(a.power(exponent) - a * (1 - none) - a.eye * none)]


@rule("what passes through a matrix passes through its powers")
def intertwining_of_powers(theory: Theory, a: Matrix, x: Matrix, b: Matrix, exponent: Poly) -> Inference:
    require(theory.is_integer(exponent))
    return [zero(a @ x - x @ b), nonnegative(exponent)], [zero(a.power(exponent) @ x - x @ b.power(exponent))]


@rule("a power of a matrix scales an eigenvector by that power of the eigenvalue")
def power_on_eigenvector(theory: Theory, a: Matrix, x: Matrix, eigenvalue: Poly, exponent: Poly) -> Inference:
    require(theory.is_integer(exponent) and eigenvalue.variables.isdisjoint(x.indices))
    scale = scalars.power(theory, eigenvalue, exponent)
    return [zero(a @ x - x * eigenvalue), nonnegative(exponent)], [zero(a.power(exponent) @ x - x * scale)]


@rule("a power of a diagonal matrix is taken entry by entry")
def power_of_diagonal(theory: Theory, a: Matrix, exponent: Poly) -> Inference:
    require(theory.is_integer(exponent))
    powers = a.map(lambda entry: scalars.power(theory, entry, exponent)).diagonal_part
    return [nonnegative(exponent)], [zero(a.diagonal_part.power(exponent) - powers)]


@rule("a matrix has only one semidefinite square root")
def root_is_unique(_: Theory, a: Matrix, b: Matrix) -> Inference:
    return [zero(b @ b - a), symmetric(b), nonnegative(b.min_eigenvalue)], [zero(a.root - b)]


@rule("the square root of a matrix")
def root_of_matrix(_: Theory, a: Matrix) -> Inference:
    return [symmetric(a), nonnegative(a.min_eigenvalue)], [
        zero(a.root @ a.root - a),
        nonnegative(a.root.min_eigenvalue),
    ]
