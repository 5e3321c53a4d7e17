"""Positive definiteness. `min_eigenvalue` is defined by x^T A x, so it does not require symmetry."""

from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ONE, Poly
from bvsym.kernel.normal_form.scalars import log
from bvsym.kernel.rules.order import ORDERED
from bvsym.kernel.statements import (
    Inference,
    Sign,
    Statement,
    nonnegative,
    nonzero,
    positive,
    require,
    rule,
    symmetric,
)
from bvsym.kernel.theory import Theory


def get_minimizing_direction(a: Matrix) -> Matrix:
    """Return a unit vector x that minimizes x^T A x, chosen as a function of A + A^T."""
    return Matrix.from_entries(
        a.algebra, a.rows, ONE, lambda i, _: ONE if a.scalar else a.apply_function(AtomKind.DIRECTION, i)
    )


def _build_quadratic_form(a: Matrix, x: Matrix) -> Poly:
    require(x.column is None)
    return (x.T @ a @ x).poly


@rule("a matrix is semidefinite when $x^T A x$ is never negative")
def definite_by_quadratic_form(_: Theory, a: Matrix, sign: Sign) -> Inference:
    return [Statement(sign, _build_quadratic_form(a, get_minimizing_direction(a)))], [
        Statement(sign, a.min_eigenvalue)
    ]


@rule()
def minimizing_direction_nonzero(_: Theory, a: Matrix) -> Inference:
    return [], [positive(get_minimizing_direction(a).squared_norm)]


@rule("$x^T A x$ is never negative when $A$ is semidefinite")
def form_of_definite(_: Theory, a: Matrix, x: Matrix, sign: Sign) -> Inference:
    require(sign in ORDERED)
    not_zero = [positive(x.squared_norm)] if sign is Sign.POSITIVE else []
    return [Statement(sign, a.min_eigenvalue), *not_zero], [Statement(sign, _build_quadratic_form(a, x))]


@rule("a product of two semidefinite matrices has no negative trace")
def trace_of_product(_: Theory, a: Matrix, b: Matrix, sign: Sign) -> Inference:
    require(sign in ORDERED)
    return [symmetric(a), Statement(sign, a.min_eigenvalue), Statement(sign, b.min_eigenvalue)], [
        Statement(sign, (a @ b).trace)
    ]


@rule("no eigenvalue of a semidefinite matrix is above its trace")
def eigenvalue_trace_bound(_: Theory, a: Matrix) -> Inference:
    return [symmetric(a), nonnegative(a.min_eigenvalue)], [nonnegative((a.eye * a.trace - a).min_eigenvalue)]


@rule("a definite matrix has a positive determinant and a definite inverse")
def definite_inverse(_: Theory, a: Matrix, sign: Sign) -> Inference:
    require(sign in ORDERED)
    return [Statement(sign, a.min_eigenvalue)], [
        Statement(sign, a.determinant),
        Statement(sign, a.inverse.min_eigenvalue),
    ]


@rule("the logarithm of the determinant is concave")
def tangent_of_log_determinant(theory: Theory, a: Matrix, b: Matrix) -> Inference:
    rise = log(theory, a.determinant) - log(theory, b.determinant)
    definite = [symmetric(a), positive(a.min_eigenvalue), symmetric(b), positive(b.min_eigenvalue)]
    return definite, [nonnegative((b.inverse @ a).trace - a.rows - rise)]


@rule("a square matrix is invertible just when it has full rank")
def full_rank_equivalence(_: Theory, a: Matrix, from_rank: bool) -> Inference:
    invertible, full = [nonzero(a.determinant)], [positive((a.T @ a).min_eigenvalue)]
    return (full, invertible) if from_rank else (invertible, full)


@rule("an invertible semidefinite matrix is definite")
def semidefinite_and_invertible(_: Theory, a: Matrix) -> Inference:
    return [symmetric(a), nonnegative(a.min_eigenvalue), nonzero(a.determinant)], [positive(a.min_eigenvalue)]


@rule("a diagonal matrix is definite when its entries are positive")
def definite_diagonal(_: Theory, a: Matrix, sign: Sign) -> Inference:
    require(sign in ORDERED)
    return [Statement(sign, a.diagonal.poly)], [Statement(sign, a.diagonal_part.min_eigenvalue)]
