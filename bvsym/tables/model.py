"""A table of text cells with their positions, and the options that override format detection."""

import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

from bvsym.errors import InputError

SEPARATOR_NAMES = frozendict({"tab": "\t", "\\t": "\t", "space": " "})
_IDENTIFIER_NAME = re.compile(r"(?i:id|index|idx|row|rownames|no\.?|#|unnamed: 0|.*[ _.-]id)|.*[a-z]I[dD]")


@dataclass(frozen=True, kw_only=True)
class TableFormat:
    """The field `separator`, the `decimal` mark, and whether there is a `header` row. None means detect."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None

    def __post_init__(self) -> None:
        separator = self.separator
        if not (separator is None or separator in SEPARATOR_NAMES or re.fullmatch(r'[^"\r\n]', separator)):
            raise InputError(f"--separator must be one character, tab or space, not {separator!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}")


class Cell(NamedTuple):
    text: str
    path: str
    line: int
    column: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: column {self.column!r}: {self.text[:40]!r}"


@dataclass(frozen=True)
class Table:
    """`columns` maps each name, or each number from 1 if there is no header, to its cells.

    `decimal` is the decimal mark that was given, or that all unambiguous numbers use. `notes` says which
    parts of the file were left out.
    """

    path: str
    columns: dict[str, list[Cell]]
    separator: str
    decimal: str | None
    is_decimal_given: bool
    notes: tuple[str, ...]

    def find_column(self, name: str) -> str:
        """Return the column called `name`, ignoring case unless that makes it ambiguous."""
        matches = [column for column in self.columns if fold_text(column) == fold_text(name)]
        if name not in self.columns and len(matches) != 1:
            raise InputError(f"{self.path}: no column {name!r}; the columns are {list(self.columns)[:50]}")
        return name if name in self.columns else matches[0]

    def is_identifier(self, name: str) -> bool:
        """Return whether column `name` is named like an identifier and has distinct non-fractional values."""
        texts = [cell.text for cell in self.columns[name]]
        is_fractional = any(re.fullmatch(r"[+-]?\d*[.,]\d*[1-9]\d*", text) for text in texts)
        return bool(_IDENTIFIER_NAME.fullmatch(name)) and len(set(texts)) == len(texts) and not is_fractional


def fold_text(text: str) -> str:
    """Return the key under which spellings that differ in case, width, spacing or a final period match."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
