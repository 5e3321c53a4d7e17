"""Convert the columns of a training table and a test table into arrays, with one type for each column."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from bvsym.errors import InputError
from bvsym.simulate.arrays import Array, FloatArray
from bvsym.tables import Cell, Table, normalize_numbers
from bvsym.tables.model import fold_text

_MAX_CATEGORIES = 1000
_MAX_ENTRIES = 100_000_000
_MAX_NUMERIC_CATEGORIES = 10  # A column with more distinct numbers is numeric, whatever else it contains.
_NUMBER_WITH_UNIT = re.compile(r"\D{0,4}\d[\d., ]*\D{1,12}")
_MISSING_TEXTS = frozenset({"", "?"})
# These are missing values only among numbers; among words, they may be labels.
_MISSING_NUMBERS = _MISSING_TEXTS | {"na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "–", "—"}


@dataclass(frozen=True)
class Column:
    """The `cells` of one column in all tables, with their `numbers` as literals or None."""

    name: str
    cells: list[Cell]
    numbers: list[str | None]

    @classmethod
    def from_tables(cls, tables: Sequence[Table], name: str, is_categorical: bool = False) -> Column:
        parts = [(table, table.find_column(name)) for table in tables]
        cells = [*table.columns[column] for table, column in parts]
        if is_categorical:
            return cls(name, cells, [None] * len(cells))
        decimal = next((table.decimal for table in tables if table.decimal), None)
        return cls(name, cells, [*normalize_numbers(table, column, decimal) for table, column in parts])

    def find_texts(self) -> list[Cell]:
        """Return the cells that are neither numbers nor markers of a missing number."""
        pairs = zip(self.cells, self.numbers, strict=True)
        return [
            cell for cell, number in pairs if number is None and fold_text(cell.text) not in _MISSING_NUMBERS
        ]

    @property
    def is_numeric(self) -> bool:
        return any(self.numbers) and not self.find_texts()

    @property
    def has_many_numbers(self) -> bool:
        return len(set(self.numbers) - {None}) > _MAX_NUMERIC_CATEGORIES

    def to_floats(self) -> FloatArray:
        values = np.array([float(number) if number else math.nan for number in self.numbers])
        if np.isinf(values).any():
            raise InputError(f"{self.cells[int(np.isinf(values).argmax())]} is too large for floating point")
        return values

    def to_labels(self) -> list[str]:
        """Return the texts, with the first spelling for those that differ only in case, and "" if missing."""
        spellings = dict.fromkeys(_MISSING_TEXTS, "")
        return [spellings.setdefault(fold_text(cell.text), cell.text) for cell in self.cells]


def encode_features(
    tables: Sequence[Table], names: Sequence[str], categorical: Collection[str]
) -> tuple[FloatArray, str, Cell | None]:
    """Return the input matrix with one indicator per category, its description and its first missing cell."""
    numeric_parts, indicator_parts, descriptions = [], [], []
    missing_cell = None
    for name in names:
        column = Column.from_tables(tables, name, name in categorical)
        if column.is_numeric:
            numeric_parts.append(column.to_floats()[:, None])
            missing_count = column.numbers.count(None)
            if missing_count and missing_cell is None:
                missing_cell = column.cells[column.numbers.index(None)]
            descriptions.append(f"{name} ({missing_count:,} missing)" if missing_count else name)
        elif any(cell.text for cell in column.cells):
            indicator_parts.append(_encode_categories(column, is_declared=name in categorical))
            count = indicator_parts[-1].shape[1]
            descriptions.append(f"{name} ({count} {'category' if count == 1 else 'categories'})")
    parts = [*numeric_parts, *indicator_parts]
    if not parts:
        raise InputError(f"{tables[0].path}: no column besides the response can be an input")
    if sum(part.size for part in parts) > _MAX_ENTRIES:
        raise InputError(f"{tables[0].path}: the inputs have more than {_MAX_ENTRIES:,} entries")
    return np.hstack(parts, dtype=float), f"Inputs: {', '.join(descriptions)}.", missing_cell


def _encode_categories(column: Column, is_declared: bool) -> Array:
    labels = np.array([fold_text(label) for label in column.to_labels()], dtype=object)
    categories = np.array(sorted(set(labels) - {""}), dtype=object)
    advice = f"correct it, leave the column out with --features, or pass --categorical {column.name!r}"
    if any(column.numbers):
        texts = column.find_texts()
        if column.has_many_numbers or len(texts) < len(labels) / 2:
            raise InputError(f"{texts[0]} is not a number, unlike other cells of the column: {advice}")
    limit = min(_MAX_CATEGORIES, max(len(labels) // 2, _MAX_NUMERIC_CATEGORIES))
    if all(map(_NUMBER_WITH_UNIT.fullmatch, categories)):
        limit = _MAX_NUMERIC_CATEGORIES
    if len(categories) > (_MAX_CATEGORIES if is_declared else limit):
        raise InputError(
            f"{column.cells[0]} is not a number, and {len(categories):,} different texts are too many for "
            "categories: write numbers without units, or leave the column out with --features"
        )
    return np.asarray(labels[:, None] == categories, dtype=bool)


def encode_response(tables: Sequence[Table], name: str) -> tuple[Array, list[str]]:
    """Return the numbers or labels of column `name`, and notes on how they were read."""
    column = Column.from_tables(tables, name)
    values: Sequence[str | None] = column.numbers if column.is_numeric else column.to_labels()
    for cell, value in zip(column.cells, values, strict=True):
        if not value:
            raise InputError(f"{cell} is a missing response: remove the row")
    if column.is_numeric:
        floats = column.to_floats()
        is_integer = (floats == np.round(floats)).all() and np.abs(floats).max() < 2**53
        return floats.astype(np.int64) if is_integer else floats, []
    if column.has_many_numbers:
        raise InputError(f"{column.find_texts()[0]} is not a number, unlike other cells of the column")
    labels = list(dict.fromkeys(map(str, values)))
    listed = ", ".join(labels[:20]) + ", ..." * (len(labels) > 20)
    return np.array(values, dtype=object), [f"Labels of {name}, ignoring case: {listed}."]
