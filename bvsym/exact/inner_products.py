"""Inner products of the target and a basis under the input distribution, and the best fit."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement

import sympy
from flint import arb_mat
from sympy import Expr

from bvsym.exact.expectations import MAX_INTEGRAL_BITS, compute_expectation, is_accurate
from bvsym.exact.integration import enclose_products
from bvsym.exact.numbers import (
    STATUS_ORDER,
    ZERO,
    Matrix,
    Number,
    Vector,
    dot,
    expand_products,
    frobenius_product,
    outer_product,
)
from bvsym.problem import Distribution, Status, X
from bvsym.problem.formulas.breakpoints import Piece, split_support
from bvsym.problem.formulas.linear_independence import find_coordinates
from bvsym.problem.settings import collect_parameters

_MAX_SYMBOLIC_SIZE = 5


@dataclass(frozen=True)
class InnerProducts:
    """`gram` is E[b b^T], `moments` is E[b f] and `target_square` is E[f^2], for the basis b and target f."""

    target: Expr
    basis: tuple[Expr, ...]
    gram: Matrix
    moments: Vector
    target_square: Number

    @cached_property
    def _coordinates(self) -> Vector | None:
        """The exact weights of a target in the span, where the integrals alone give only enclosures."""
        if self._projection_error.is_closed_form or not self._projection_error.ball.contains(0):
            return None
        coordinates = find_coordinates(self.target, self.basis)
        return coordinates and list(map(Number, coordinates))

    @cached_property
    def _projection(self) -> Vector:
        weights = [dot(row, self.moments) for row in _invert_matrix(self.gram)]
        return [
            Number(expand_products(weight.value)) if weight.is_closed_form else weight for weight in weights
        ]

    @cached_property
    def _projection_error(self) -> Number:
        return self.target_square - dot(self._projection, self.moments)

    @property
    def best_weights(self) -> Vector:
        return self._coordinates or self._projection

    @property
    def best_error(self) -> Number:
        return ZERO if self._coordinates else self._projection_error

    def compute_error(self, weights: Vector) -> Number:
        """Return the mean squared distance from the target to the combination with `weights`."""
        if all(number.is_closed_form for number in (*weights, *self.moments, self.target_square)):
            return (
                self.target_square
                - dot(weights, self.moments) * 2
                + frobenius_product(self.gram, outer_product(weights))
            )
        # Measured from the best fit, the uncertainty of the weights counts only at second order.
        differences = [weight - best for weight, best in zip(weights, self.best_weights, strict=True)]
        return self.best_error + frobenius_product(self.gram, outer_product(differences))


@lru_cache(maxsize=64)
def compute_inner_products(
    target: Expr, basis: tuple[Expr, ...], distribution: Distribution, precision: int
) -> InnerProducts | None:
    """Return None if there are parameters and an integral has no closed form."""
    formulas, size = (*basis, target), len(basis)
    enclosures, pieces = None, None
    if len(basis) > _MAX_SYMBOLIC_SIZE and not collect_parameters(*formulas, *distribution.parameters):
        pieces = split_support(basis, distribution)
        if _prefers_enclosures(pieces):
            enclosures = enclose_products(formulas, formulas, distribution, min(precision, MAX_INTEGRAL_BITS))
    products: dict[tuple[int, int], Number] = {}
    product: Number | None
    for i, j in combinations_with_replacement(range(size + 1), 2):
        if pieces and j < size and not any(piece.formulas[i] and piece.formulas[j] for piece in pieces):
            product = ZERO
        elif enclosures is not None and is_accurate(enclosures[i, j]):
            product = Number(enclosures[i, j], Status.CERTIFIED)
        else:
            is_constant_model = size == 1 and not basis[0].has(X)
            product = compute_expectation(formulas[i] * formulas[j], distribution, search=is_constant_model)
        if product is None:
            return None
        products[i, j] = products[j, i] = product
    *gram, moments = ([products[i, j] for j in range(size)] for i in range(size + 1))
    return InnerProducts(target, basis, gram, moments, products[size, size])


def _prefers_enclosures(pieces: tuple[Piece, ...]) -> bool:
    """Whether closed forms of all products of a large basis would be slow. Polynomials and bins are quick."""
    formulas = [*piece.formulas for piece in pieces]
    is_polynomial = len(pieces) == 1 and all(formula.is_polynomial(X) for formula in formulas)
    return not is_polynomial and any(formula.has(X) for formula in formulas)


def _invert_matrix(matrix: Matrix) -> Matrix:
    entries = [entry for row in matrix for entry in row]
    if all(entry.is_closed_form for entry in entries):
        exact = sympy.Matrix([[entry.value for entry in row] for row in matrix])
        is_simple = exact.is_diagonal() or all(entry.is_Rational for entry in exact)
        if is_simple or exact.free_symbols or len(matrix) <= 2:
            inverse = (
                exact.inv() if is_simple or len(matrix) > 2 else exact.adjugate() / exact.det("berkowitz")
            )
            return [list(map(Number, row)) for row in inverse.tolist()]
    status = min((Status.CERTIFIED, *(entry.status for entry in entries)), key=STATUS_ORDER.index)
    balls = arb_mat([[entry.ball for entry in row] for row in matrix]).inv(nonstop=True)
    return [[Number(entry, status) for entry in row] for row in balls.tolist()]
