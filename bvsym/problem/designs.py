"""Linear regression on several inputs: a fixed design, and the Gaussian random design."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import sympy
from sympy import Expr

from bvsym.errors import InputError
from bvsym.problem.formulas.parser import parse_expressions
from bvsym.problem.formulas.printing import format_formula
from bvsym.problem.regression import Intercept, describe_settings, parse_intercept
from bvsym.problem.settings import Formula, collect_parameters, parse_nonnegative, parse_size, unify_symbols
lazy from bvsym.tables import TableFormat, normalize_numbers, read_table

MAX_ENTRIES = 2_000_000
MAX_COLUMNS = 200

type Row = tuple[Fraction, ...]


@dataclass(frozen=True)
class FixedDesign:
    """y = X w + noise for the given rows of X. A test point is one of the rows, with fresh noise.

    `weights` is the true w. Without a penalty the fit is unbiased whatever w is, and it may be None.
    The weight of the constant column `intercept_index`, if given, is not penalised.
    """

    rows: tuple[Row, ...]
    weights: Row | None
    noise_variance: Expr
    ridge: Expr
    intercept_index: int | None = None

    @classmethod
    def parse(
        cls,
        design: str | Path | Iterable[Iterable[object]],
        *,
        weights: str | Iterable[object] | None = None,
        noise_variance: Formula = 0,
        ridge: Formula = 0,
        intercept: Intercept = "penalized",
        table_format: TableFormat | None = None,
    ) -> FixedDesign:
        """`design` is a CSV file's path, an array, a data frame or a list of rows.

        `table_format` overrides the detected format of a file.
        """
        if isinstance(design, str | Path):
            rows = _read_design(design, table_format)
        else:
            table = getattr(design, "values", design)
            rows = _parse_matrix(
                ((number, list(row)) for number, row in enumerate(table, 1)), "the design, row "
            )
        if isinstance(weights, str):
            weights = parse_expressions(weights, "the weights")
        true_weights = (
            None if weights is None else tuple(_parse_entry(cell, "the weights") for cell in weights)
        )
        if true_weights is not None and len(true_weights) != len(rows[0]):
            raise InputError(f"there are {len(true_weights)} weights for a design of {len(rows[0])} columns")
        penalty = parse_nonnegative(ridge, "the ridge penalty")
        if true_weights is None and penalty != 0:
            raise InputError("the bias of ridge regression depends on the true weights: give them too")
        index = _find_constant_column(rows) if parse_intercept(intercept) else None
        return cls(
            rows, true_weights, parse_nonnegative(noise_variance, "the noise variance"), penalty, index
        )

    @property
    def parameters(self) -> tuple[Expr, ...]:
        return collect_parameters(self.noise_variance, self.ridge)

    def to_json(self) -> dict[str, str]:
        weights = {} if self.weights is None else {"weights": ", ".join(map(str, self.weights))}
        return {
            "design": "fixed",
            "n": str(len(self.rows)),
            "d": str(len(self.rows[0])),
            **weights,
            "noise_variance": format_formula(self.noise_variance),
            "ridge": format_formula(self.ridge),
            **({} if self.intercept_index is None else {"intercept": "free"}),
        }

    def __str__(self) -> str:
        shape = f"a fixed design of {len(self.rows)} rows and {len(self.rows[0])} columns"
        settings = describe_settings(self.noise_variance, self.ridge, self.intercept_index is not None)
        return f"linear regression on {shape}{settings}"


@dataclass(frozen=True)
class GaussianDesign:
    """y = w.x + noise, with x standard Gaussian in `d` dimensions, no intercept, and |w|^2 = `signal`."""

    n: Expr
    d: Expr
    signal: Expr
    noise_variance: Expr
    ridge: Expr

    @classmethod
    def parse(
        cls, *, n: Formula, d: Formula, signal: Formula = 1, noise_variance: Formula = 0, ridge: Formula = 0
    ) -> GaussianDesign:
        settings = (
            parse_size(n, "the number of points n"),
            parse_size(d, "the dimension d"),
            parse_nonnegative(signal, "the signal"),
            parse_nonnegative(noise_variance, "the noise variance"),
            parse_nonnegative(ridge, "the ridge penalty"),
        )
        return cls(*(setting.xreplace(unify_symbols(*settings)) for setting in settings))

    @property
    def parameters(self) -> tuple[Expr, ...]:
        return collect_parameters(self.n, self.d, self.signal, self.noise_variance, self.ridge)

    def to_json(self) -> dict[str, str]:
        return {"design": "gaussian", **{name: format_formula(value) for name, value in vars(self).items()}}

    def __str__(self) -> str:
        shape = f"{self.n} Gaussian points in {self.d} dimensions, |w|^2 = {format_formula(self.signal)}"
        return f"linear regression on {shape}" + describe_settings(self.noise_variance, self.ridge)


def _find_constant_column(rows: Sequence[Row]) -> int:
    for index, column in enumerate(zip(*rows, strict=True)):
        if column[0] and len(set(column)) == 1:
            return index
    raise InputError("a free intercept needs a constant column, such as one of ones, in the design")


def _read_design(path: str | Path, table_format: TableFormat | None) -> tuple[Row, ...]:
    table = read_table(path, table_format)
    columns = []
    for name, cells in table.columns.items():
        if table.is_identifier(name):
            raise InputError(f"{path}: column {name!r} looks like a row identifier: remove or rename it")
        numbers = normalize_numbers(table, name)
        # A cell that is not a decimal number may be a fraction.
        columns.append([number or cell.text for cell, number in zip(cells, numbers, strict=True)])
    lines = [cell.line for cell in next(iter(table.columns.values()))]
    return _parse_matrix(zip(lines, zip(*columns, strict=True), strict=True), f"{path}:")


def _parse_matrix(rows: Iterable[tuple[int, Sequence[object]]], location: str) -> tuple[Row, ...]:
    matrix: list[Row] = []
    for number, cells in rows:
        if matrix and len(cells) != len(matrix[0]):
            raise InputError(f"{location}{number}: {len(cells)} entries, after rows of {len(matrix[0])}")
        if len(cells) > MAX_COLUMNS or len(cells) * len(matrix) > MAX_ENTRIES:
            raise InputError(f"a design has at most {MAX_COLUMNS} columns and {MAX_ENTRIES} entries")
        matrix.append(tuple(_parse_entry(cell, f"{location}{number}") for cell in cells))
    if not matrix or not matrix[0]:
        raise InputError("the design has no numbers in it")
    return tuple(matrix)


def _parse_entry(cell: object, location: str) -> Fraction:
    value = _parse_fraction(cell)
    if value is None:
        raise InputError(f"{location}: {str(cell)[:40]!r} is not a number such as 2, -0.5 or 1/3")
    return value


def _parse_fraction(cell: object) -> Fraction | None:
    text = str(int(cell) if isinstance(cell, bool | sympy.Integer) else cell).strip().replace("−", "-")
    if len(text) > 100 or len(text.lower().partition("e")[2].lstrip("+-")) > 3:
        return None
    try:
        return Fraction(text)
    except ValueError, ZeroDivisionError:
        return None
