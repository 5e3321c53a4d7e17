"""Matrices of exact scalars. Operations on rational matrices use FLINT."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from bvsym.refute.arithmetic.enclosures import get_sign
from bvsym.refute.arithmetic.formula import ONE, ZERO, Scalar, check_magnitude, sum_scalars
from bvsym.refute.arithmetic.functions import inverse, root
from bvsym.refute.budget import UndefinedValueError, consume_budget


class Matrix:
    """An immutable matrix whose `entries` are in row-major order."""

    __slots__ = ("columns", "entries", "rows")

    def __init__(self, rows: int, columns: int, entries: Sequence[Scalar]) -> None:
        consume_budget(2 + rows * columns)
        self.rows, self.columns, self.entries = rows, columns, entries

    @staticmethod
    def from_function(rows: int, columns: int, entry: Callable[[int, int], Scalar]) -> Matrix:
        consume_budget(rows * columns)
        return Matrix(rows, columns, [entry(i, j) for i in range(rows) for j in range(columns)])

    @staticmethod
    def diagonal(values: Sequence[Scalar]) -> Matrix:
        return Matrix.from_function(len(values), len(values), lambda i, j: values[i] if i == j else ZERO)

    @staticmethod
    def identity(order: int) -> Matrix:
        return Matrix.from_function(order, order, lambda i, j: ONE if i == j else ZERO)

    def __getitem__(self, at: tuple[int, int]) -> Scalar:
        return self.entries[at[0] * self.columns + at[1]]

    def get_row(self, i: int) -> Sequence[Scalar]:
        return self.entries[i * self.columns : (i + 1) * self.columns]

    def get_column(self, j: int) -> Sequence[Scalar]:
        return self.entries[j :: self.columns]

    def with_entries(self, entries: Sequence[Scalar]) -> Matrix:
        return Matrix(self.rows, self.columns, entries)

    def scale(self, factor: Scalar) -> Matrix:
        return self.with_entries([entry * factor for entry in self.entries])

    def __add__(self, other: Matrix) -> Matrix:
        return self.with_entries([a + b for a, b in zip(self.entries, other.entries, strict=True)])

    def __sub__(self, other: Matrix) -> Matrix:
        return self.with_entries([a - b for a, b in zip(self.entries, other.entries, strict=True)])

    def __matmul__(self, other: Matrix) -> Matrix:
        work = self.rows * self.columns * other.columns
        if work > 8 and (a := self._to_flint()) is not None and (b := other._to_flint()) is not None:
            consume_budget(work // 4)
            entries: Sequence[Scalar] = (a * b).entries()
        else:
            consume_budget(work)
            rows = [self.get_row(i) for i in range(self.rows)]
            columns = [other.get_column(j) for j in range(other.columns)]
            entries = [dot(row, column) for row in rows for column in columns]
        return Matrix(self.rows, other.columns, [check_magnitude(entry) for entry in entries])

    @property
    def transposed(self) -> Matrix:
        return Matrix(self.columns, self.rows, [x for j in range(self.columns) for x in self.get_column(j)])

    @property
    def main_diagonal(self) -> Sequence[Scalar]:
        return self.entries[:: self.columns + 1]

    def _to_flint(self) -> fmpq_mat | None:
        rational = [entry for entry in self.entries if isinstance(entry, fmpq)]
        return fmpq_mat(self.rows, self.columns, rational) if len(rational) == len(self.entries) else None

    def _compute_adjugate(self) -> tuple[Matrix, Scalar]:
        """Return the adjugate and the determinant by the Faddeev-LeVerrier recurrence, which never divides by
        an entry.
        """
        adjugate = unit = Matrix.identity(self.rows)
        for k in range(1, self.rows):
            step = self @ adjugate
            adjugate = unit.scale(sum_scalars(step.main_diagonal) * fmpq(1, k)) - step
        return adjugate, dot(self.get_row(0), adjugate.get_column(0))

    def determinant(self) -> Scalar:
        consume_budget(self.rows**3)
        rational = self._to_flint()
        return check_magnitude(self._compute_adjugate()[1] if rational is None else rational.det())

    def inverse(self) -> Matrix:
        consume_budget(self.rows**3)
        rational = self._to_flint()
        if rational is None:
            adjugate, determinant = self._compute_adjugate()
            return adjugate.scale(inverse(determinant))
        if not rational.det():
            raise UndefinedValueError
        return self.with_entries([check_magnitude(entry) for entry in rational.inv().entries()])

    def power(self, exponent: int) -> Matrix:
        if exponent < 0 or exponent.bit_length() > 64:
            raise UndefinedValueError
        if exponent < 2:
            return self if exponent else Matrix.identity(self.rows)
        half = self.power(exponent // 2)
        return half @ half @ self if exponent % 2 else half @ half

    def is_symmetric(self) -> bool:
        return all(get_sign(self[i, j] - self[j, i]) == 0 for i in range(self.rows) for j in range(i))

    def factor_ldl(self) -> LDLFactors | None:
        """Return the LDL factorization, or None unless the matrix is symmetric and positive semidefinite."""
        if not self.is_symmetric():
            return None
        consume_budget(self.rows**3 // 3)
        rest = [list(self.get_row(i)) for i in range(self.rows)]
        columns, pivots = [], []
        for j in range(self.rows):
            side = get_sign(rest[j][j])
            if side < 0 or (side == 0 and any(get_sign(entry) for entry in rest[j][j:])):
                return None
            if side:
                scale = inverse(rest[j][j])
                column = [ZERO] * j + [ONE] + [entry * scale for entry in rest[j][j + 1 :]]
                for i in range(j + 1, self.rows):
                    if column[i] != 0:
                        rest[i] = [a - column[i] * b for a, b in zip(rest[i], rest[j], strict=True)]
                columns.append(column)
                pivots.append(rest[j][j])
        return LDLFactors(Matrix.from_function(self.rows, len(pivots), lambda i, j: columns[j][i]), pivots)

    def root(self) -> Matrix:
        """Return the semidefinite square root.

        The matrix must be diagonal or have at most two distinct eigenvalues.
        """
        if self.factor_ldl() is None:
            raise UndefinedValueError
        if self.entries == Matrix.diagonal(self.main_diagonal).entries:
            return Matrix.diagonal([root(entry) for entry in self.main_diagonal])
        unit = Matrix.identity(self.rows)
        equations = zip(self.entries, unit.entries, (self @ self).entries, strict=True)
        solution = solve_linear([[a, -one, -square] for a, one, square in equations], [ZERO, ZERO])
        # A^2 = s A - p I, where s and p are the sum and the product of the two eigenvalues.
        shift = root(solution[1])
        return (self + unit.scale(shift)).scale(inverse(root(solution[0] + shift * 2)))


type Value = Scalar | Matrix


class LDLFactors(NamedTuple):
    """The factorization `lower diag(pivots) lower^T`.

    The pivots are positive, and their count is the rank.
    """

    lower: Matrix
    pivots: list[Scalar]

    def cholesky(self) -> Matrix:
        return self.lower @ Matrix.diagonal([root(pivot) for pivot in self.pivots])


def dot(left: Sequence[Scalar], right: Sequence[Scalar]) -> Scalar:
    return sum_scalars([a * b for a, b in zip(left, right, strict=True)])


def get_entries(value: Value) -> Sequence[Scalar]:
    return value.entries if isinstance(value, Matrix) else (value,)


def as_matrix(value: Value) -> Matrix:
    return value if isinstance(value, Matrix) else Matrix(1, 1, (value,))


def reshape_like(template: Value, values: Sequence[Scalar]) -> Value:
    return template.with_entries(values) if isinstance(template, Matrix) else values[0]


def map_entries(function: Callable[[Scalar], Scalar], value: Value) -> Value:
    return reshape_like(value, [function(entry) for entry in get_entries(value)])


def reduce_rows(rows: Sequence[Sequence[Scalar]], width: int) -> dict[int, list[Scalar]]:
    """Map each pivot column to its reduced row. Raise if a pivot column is not below `width`."""
    reduced: dict[int, list[Scalar]] = {}

    def eliminate_column(row: Sequence[Scalar], column: int) -> list[Scalar]:
        factor = row[column]
        if factor == 0:
            return list(row)
        consume_budget(len(row))
        return [a - factor * b for a, b in zip(row, reduced[column], strict=True)]

    for row in rows:
        for column in reduced:
            row = eliminate_column(row, column)
        lead = next((j for j, entry in enumerate(row) if get_sign(entry)), None)
        if lead is None:
            continue
        if lead >= width:
            raise UndefinedValueError
        scale = inverse(row[lead])
        reduced[lead] = [*[ZERO] * lead, ONE, *(check_magnitude(entry * scale) for entry in row[lead + 1 :])]
        reduced.update(
            {column: eliminate_column(old, lead) for column, old in reduced.items() if column != lead}
        )
    return reduced


def solve_linear(rows: Sequence[Sequence[Scalar]], defaults: Sequence[Scalar]) -> list[Scalar]:
    """Return a common zero of the affine `rows` (coefficients, then constant).

    Free unknowns keep their `defaults`.
    """
    reduced = reduce_rows(rows, len(defaults))
    free = [*(ZERO if j in reduced else value for j, value in enumerate(defaults)), ONE]
    return [-dot(reduced[j], free) if j in reduced else value for j, value in enumerate(defaults)]
