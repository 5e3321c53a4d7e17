"""A matrix of symbolic size is its general entry. The inverse of a singular matrix is 0."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.algebra import BUILDERS, Algebra
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, KernelLimitError, Poly, Rational

_MAX_EXPANDED_ORDER = 4  # the largest determinant that is written out
_MAX_FACTORS = 12


@dataclass(frozen=True)
class Matrix:
    """A general entry `poly`, indexed by the variables `row` and `column`.

    Each is None for a dimension of 1.
    """

    algebra: Algebra
    poly: Poly
    row: int | None = None
    column: int | None = None

    @staticmethod
    def from_entries(
        algebra: Algebra, rows: Poly, columns: Poly, entry: Callable[[Poly, Poly], Poly]
    ) -> Matrix:
        row, column = (None if count == ONE else algebra.create_variable(count) for count in (rows, columns))
        return Matrix(algebra, entry(_get_index_poly(row), _get_index_poly(column)), row, column)

    @staticmethod
    def identity(algebra: Algebra, order: Poly) -> Matrix:
        return Matrix.from_entries(algebra, order, order, lambda i, j: algebra.indicate_zero(i - j))

    @staticmethod
    def from_atom(algebra: Algebra, atom: Atom) -> Matrix:
        """Return the square matrix that is the argument of `atom`, such as a determinant or an entry of an
        inverse.
        """
        bound, bodies = algebra.open_atom(atom)
        return Matrix(algebra, bodies[0], *bound)

    @property
    def rows(self) -> Poly:
        return ONE if self.row is None else self.algebra.get_range(self.row)

    @property
    def columns(self) -> Poly:
        return ONE if self.column is None else self.algebra.get_range(self.column)

    @property
    def scalar(self) -> bool:
        return self.row is None and self.column is None

    @property
    def indices(self) -> list[int]:
        return [index for index in (self.row, self.column) if index is not None]

    @property
    def T(self) -> Matrix:
        return Matrix(self.algebra, self.poly, self.column, self.row)

    def get_entry(self, row: Poly, column: Poly) -> Poly:
        indices = {
            index: position
            for index, position in ((self.row, row), (self.column, column))
            if index is not None
        }
        return self.algebra.substitute(self.poly, indices) if indices else self.poly

    def with_entries(self, entry: Callable[[Poly, Poly], Poly]) -> Matrix:
        return Matrix.from_entries(self.algebra, self.rows, self.columns, entry)

    def map(self, function: Callable[[Poly], Poly]) -> Matrix:
        return self.with_entries(lambda i, j: function(self.get_entry(i, j)))

    def __add__(self, other: Matrix) -> Matrix:
        _require_shape(self.rows == other.rows and self.columns == other.columns)
        return self.with_entries(lambda i, j: self.get_entry(i, j) + other.get_entry(i, j))

    def __sub__(self, other: Matrix) -> Matrix:
        _require_shape(self.rows == other.rows and self.columns == other.columns)
        return self.with_entries(lambda i, j: self.get_entry(i, j) - other.get_entry(i, j))

    def __mul__(self, scale: Poly | Rational) -> Matrix:
        return self.map(lambda entry: entry * scale)

    def __matmul__(self, other: Matrix) -> Matrix:
        _require_shape(self.columns == other.rows)
        shared = [] if self.column is None else [self.algebra.create_variable(self.columns)]
        k = variable_poly(shared[0]) if shared else ONE

        def entry(i: Poly, j: Poly) -> Poly:
            return self.algebra.sum_over(self.get_entry(i, k) * other.get_entry(k, j), *shared)

        return Matrix.from_entries(self.algebra, self.rows, other.columns, entry)

    @cached_property
    def eye(self) -> Matrix:
        _require_shape(self.rows == self.columns)
        return Matrix.identity(self.algebra, self.rows)

    @property
    def total(self) -> Poly:
        return self.algebra.sum_over(self.poly, *self.indices)

    @property
    def diagonal(self) -> Matrix:
        _require_shape(self.rows == self.columns)
        return Matrix.from_entries(self.algebra, self.rows, ONE, lambda i, _: self.get_entry(i, i))

    @property
    def diagonal_part(self) -> Matrix:
        return self.with_entries(lambda i, j: self.algebra.indicate_zero(i - j) * self.get_entry(i, i))

    @property
    def is_diagonal(self) -> bool:
        guarded = self.scalar or all(monomial and monomial[0][0][0] < 0 for monomial in self.poly.terms)
        return guarded and not self.algebra.propagate_equalities((self - self.diagonal_part).poly)

    @property
    def trace(self) -> Poly:
        return self.diagonal.total

    @property
    def squared_norm(self) -> Poly:
        return self.algebra.sum_over(self.poly * self.poly, *self.indices)

    @cached_property
    def _renamed(self) -> Matrix:
        """The same matrix with fresh index variables."""
        return self.with_entries(self.get_entry)

    def apply_function(self, kind: AtomKind, *extra: Poly, at: Sequence[Poly] = ()) -> Poly:
        """Return the atom of `kind`, a matrix function that commutes with transposition, at the entry `at` if
        it has one.
        """
        _require_shape(self.rows == self.columns)
        own = self._renamed
        i, j = map(variable_poly, own.indices)
        forms = ((own.poly, *extra, *at), (own.get_entry(j, i), *extra, *reversed(at)))
        normalized = ([self.algebra.propagate_equalities(form[0]), *form[1:]] for form in forms)
        return Poly.of(self.algebra.intern_atom(kind, None, own.indices, *normalized))

    @cached_property
    def _grid(self) -> list[list[Poly]] | None:
        _require_shape(self.rows == self.columns)
        order = self.rows.constant
        if order != 1 and (not self.algebra.split or order is None or order > _MAX_EXPANDED_ORDER):
            return None
        indices = [Poly.of(k + 1) for k in range(int(order))]
        return [[self.get_entry(i, j) for j in indices] for i in indices]

    @cached_property
    def determinant(self) -> Poly:
        if grid := self._grid:
            return _expand_determinant(grid)
        if self.is_diagonal:
            diagonal = self.diagonal
            return scalars.product(self.algebra, diagonal.poly, *diagonal.indices)
        return self.apply_function(AtomKind.DETERMINANT)

    @cached_property
    def min_eigenvalue(self) -> Poly:
        """The minimum of x^T M x over unit vectors x, which is the least eigenvalue of the symmetric part."""
        return self.poly if self.scalar else self.apply_function(AtomKind.MIN_EIGENVALUE)

    @cached_property
    def inverse(self) -> Matrix:
        return self.with_entries(self.get_inverse_entry)

    def get_inverse_entry(self, i: Poly, j: Poly) -> Poly:
        if not (grid := self._grid):
            return self.apply_function(AtomKind.INVERSE, at=(i, j))
        equal = self.algebra.indicate_zero
        adjugate = Poly.sum(
            here * _expand_determinant(_get_minor(grid, r, c)) * (-1) ** (r + c)
            for r in range(len(grid))
            for c in range(len(grid))
            if (here := equal(i - c - 1) * equal(j - r - 1))
        )
        return adjugate * scalars.reciprocal(self.algebra, _expand_determinant(grid))

    @property
    def root(self) -> Matrix:
        """The semidefinite square root, or 0 if there is none."""
        return self.with_entries(lambda i, j: self.apply_function(AtomKind.ROOT, at=(i, j)))

    def power(self, exponent: Poly) -> Matrix:
        """Return the power for a nonnegative integer `exponent`."""
        return self.with_entries(lambda i, j: self.get_power_entry(exponent, i, j))

    def get_power_entry(self, exponent: Poly, i: Poly, j: Poly) -> Poly:
        parts = [(Poly({monomial: 1}), times) for monomial, times in exponent.key]
        is_expandable = self.algebra.is_integer(exponent) and sum(times for _, times in parts) <= _MAX_FACTORS
        is_irreducible = len(parts) == 1 and parts[0][1] == 1 and exponent != ONE
        if is_irreducible or not (
            is_expandable and all(k > 0 and self.algebra.is_nonnegative(p) for p, k in parts)
        ):
            return self.apply_function(AtomKind.MATRIX_POWER, exponent, at=(i, j))
        factors = (self if part == ONE else self.power(part) for part, k in parts for _ in range(int(k)))
        return reduce(Matrix.__matmul__, factors, self.eye).get_entry(i, j)


def _get_index_poly(index: int | None) -> Poly:
    return ONE if index is None else variable_poly(index)


def _require_shape(fits: bool) -> None:
    if not fits:
        raise KernelLimitError


def _get_minor(grid: list[list[Poly]], row: int, column: int) -> list[list[Poly]]:
    return [line[:column] + line[column + 1 :] for line in grid[:row] + grid[row + 1 :]]


def _expand_determinant(grid: list[list[Poly]]) -> Poly:
    if not grid:
        return ONE
    return sum(
        (top * _expand_determinant(_get_minor(grid, 0, k)) * (-1) ** k for k, top in enumerate(grid[0])), ZERO
    )


def _make_builder(
    function: Callable[..., Poly],
) -> Callable[[Algebra, Any, Sequence[int], Sequence[Poly]], Poly]:
    return lambda algebra, _, bound, bodies: function(Matrix(algebra, bodies[0], *bound), *bodies[1:])


BUILDERS.update(
    {
        AtomKind.DETERMINANT: _make_builder(lambda matrix: matrix.determinant),
        AtomKind.MIN_EIGENVALUE: _make_builder(lambda matrix: matrix.min_eigenvalue),
        AtomKind.INVERSE: _make_builder(Matrix.get_inverse_entry),
        AtomKind.ROOT: _make_builder(lambda matrix, i, j: matrix.apply_function(AtomKind.ROOT, at=(i, j))),
        AtomKind.DIRECTION: _make_builder(lambda matrix, i: matrix.apply_function(AtomKind.DIRECTION, i)),
        AtomKind.MATRIX_POWER: _make_builder(Matrix.get_power_entry),
    }
)
