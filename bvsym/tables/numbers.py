"""Parse numbers with either decimal mark, thousands separators, and percent or currency signs."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from bvsym.errors import InputError
from bvsym.tables.model import Cell, Table

_NUMBER_PATTERNS = {
    decimal: re.compile(
        rf"""(?P<sign> [+-]? ) [$€£¥]? \ ? (?= \{decimal}? \d )
        (?P<integer> [1-9]\d{{0,2}} (?P<group> [{thousands}\ '’] ) \d{{3}} (?: (?P=group) \d{{3}} )* | \d* )
        (?: \{decimal} (?P<fraction> \d* ) )? (?: [eE] (?P<exponent> [+-]?\d{{1,3}} ) )?
        \ ? (?: (?P<percent> % ) | [$€£¥] )?""",
        re.VERBOSE | re.ASCII,
    )
    for decimal, thousands in (".,", ",.")
}
_MAX_NUMBER_LENGTH = 100


@lru_cache(maxsize=2**16)
def parse_number(text: str) -> frozendict[str, str]:
    """Map each decimal mark under which `text` is a number to that number as a Python literal."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-") if not text.isascii() else text
    literals = {}
    for decimal, pattern in _NUMBER_PATTERNS.items():
        if len(text) <= _MAX_NUMBER_LENGTH and (match := pattern.fullmatch(text)):
            integer = match["integer"].replace(match["group"] or " ", "") or "0"
            exponent = int(match["exponent"] or 0) - 2 * bool(match["percent"])
            fraction = f".{match['fraction']}" if match["fraction"] else ""
            literals[decimal] = f"{match['sign']}{integer}{fraction}{f'e{exponent}' if exponent else ''}"
    return frozendict(literals)


def find_decimal_marks(cells: Iterable[Cell]) -> dict[str, Cell]:
    """Map each decimal mark to the first of `cells` that is a number under that mark only."""
    marks: dict[str, Cell] = {}
    for cell in cells:
        if len(literals := parse_number(cell.text)) == 1:
            marks.setdefault(next(iter(literals)), cell)
    return marks


def normalize_numbers(table: Table, name: str, default_decimal: str | None = None) -> list[str | None]:
    """Return each cell of column `name` as a Python number literal, or None if it is not a number.

    `default_decimal` applies if no number in `table` determines the decimal mark.
    """
    cells = table.columns[name]
    marks = find_decimal_marks(cells)
    if table.is_decimal_given:
        for mark, cell in marks.items():
            if mark != table.decimal:
                raise InputError(f"{cell} is not a number with --decimal {table.decimal!r}")
    elif len(marks) > 1:
        first, second = marks.values()
        raise InputError(f"{second} has a different decimal mark from {first.text!r} on line {first.line}")
    decimal = next(iter(marks), None) or table.decimal or default_decimal
    if decimal is None:
        _reject_ambiguous_numbers(cells, table.separator)
    return [parse_number(cell.text).get(decimal or ".") for cell in cells]


def _reject_ambiguous_numbers(cells: list[Cell], separator: str) -> None:
    """Raise for `1,061`, and for `1.061` in a file with semicolons or beside integers such as `828`."""
    may_group_thousands = separator == ";" or any(re.fullmatch(r"-?\d\d+", cell.text) for cell in cells)
    for cell in cells:
        literals = parse_number(cell.text)
        if len(set(literals.values())) > 1 and (may_group_thousands or "," in cell.text):
            raise InputError(
                f"{cell} is ambiguous: pass --decimal . to read it as {literals['.']}, "
                f"or --decimal , to read it as {literals[',']}"
            )
