"""Split a CSV file into a header and columns, leaving out titles, comments and empty rows and columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from bvsym.errors import InputError
from bvsym.tables.model import SEPARATOR_NAMES, Cell, Table, TableFormat
from bvsym.tables.numbers import find_decimal_marks, parse_number
from bvsym.text_files import read_file_text

# In order of preference: a comma also occurs inside the cells of files that use another separator.
_SEPARATORS = ("\t", ";", "|", ",")
_SAMPLE_ROW_COUNT = 200
_MAX_TITLE_ROWS = 30
_SEPARATOR_LINE = re.compile(r'\s*"?sep=(.)"?[^\w\n]*$', re.IGNORECASE | re.MULTILINE)
_COMMENT_LINE = re.compile(r"#(?:[# !]|$)|```")
_FRACTION = re.compile(r"[+−-]?\d+/\d+")
_DECIMAL_COMMA = re.compile(r"[+−-]?\d+(?:,\d+(?:[eE][+-]?\d+)?)?")
_SUMMARY_LABEL = re.compile(r"(?:grand )?totals?:?|sum|mean|average", re.IGNORECASE)


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def has_number(self) -> bool:
        return any(parse_number(text) or _FRACTION.fullmatch(text) for text in self.cells)


def read_table(path: Path | str, format: TableFormat | None = None) -> Table:
    """Read the CSV file at `path`, detecting whatever `format` leaves as None."""
    return parse_table(read_file_text(Path(path)), str(path), format)


def parse_table(text: str, path: str, format: TableFormat | None = None) -> Table:
    """Parse the CSV `text`. `path` names it in error messages."""
    format = format or TableFormat()
    lines = io.StringIO(text, newline=None).readlines()
    separator = SEPARATOR_NAMES.get(format.separator or "", format.separator)
    if lines and (declared := _SEPARATOR_LINE.match(lines[0])):
        separator, lines[0] = separator or declared[1], "\n"
    comments = {number: line for number, line in enumerate(lines, 1) if _COMMENT_LINE.match(line.strip())}
    lines = ["\n" if number in comments else line for number, line in enumerate(lines, 1)]
    separator = separator or _detect_separator(lines, path, format)
    rows = list(_split_rows(lines, separator, path))
    if not rows:
        raise InputError(f"{path}: the file has no rows")
    width = _find_modal_width(rows)
    rows = [row for row in rows if len(row.cells) == width or not row.cells[0].startswith("#")]
    title_count = _count_title_rows(rows)
    notes = [f"{path}: skipped the title above line {rows[title_count].line}."] if title_count else []
    rows = rows[title_count:]
    # NumPy writes its header as a comment.
    if format.header is not False and rows[0].has_number and (comment := comments.get(rows[0].line - 1)):
        for header in _split_rows([comment.strip().removeprefix("#")], separator, path):
            if len(header.cells) == width > 1 and not header.has_number:
                rows.insert(0, header._replace(line=rows[0].line - 1))
    has_header = _detect_header(rows, path) if format.header is None else format.header
    columns = _build_columns(rows, has_header, path, notes)
    marks = find_decimal_marks(chain.from_iterable(columns.values()))
    decimal = format.decimal or (next(iter(marks)) if len(marks) == 1 else None)
    return Table(path, columns, separator, decimal, format.decimal is not None, tuple(notes))


def _split_rows(lines: list[str], separator: str, path: str, strict: bool = True) -> Iterator[_Row]:
    """Yield the rows that are not empty, each with the number of its first line."""
    # In strict mode, the parser would reject padding after a closing quote.
    padding = re.compile(rf'" +(?={re.escape(separator)}|$)')
    unpadded = (line.strip() + "\n" if separator == " " else padding.sub('"', line) for line in lines)
    reader = csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield _Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{path}:{line}: invalid quoting or cell size: {error}") from None


def _find_modal_width(rows: list[_Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _detect_separator(lines: list[str], path: str, format: TableFormat) -> str:
    """Return the separator that splits the most rows into an equal number of cells, of at least two."""
    scores = {}
    for separator in _SEPARATORS:
        rows = list(islice(_split_rows(lines, separator, path, strict=False), _SAMPLE_ROW_COUNT))
        if (width := _find_modal_width(rows)) > 1:
            scores[separator] = sum(len(row.cells) == width for row in rows) / len(rows)
    separator = max(scores, key=scores.__getitem__, default=",")
    first, *rest = [line.strip() for line in lines if line.strip()] or [""]
    if separator == "," and all(map(_DECIMAL_COMMA.fullmatch, rest)) and "," in first + "".join(rest):
        is_single_column = _DECIMAL_COMMA.fullmatch(first) or "," not in first
        if format.decimal == "," and is_single_column:
            return ";"
        if format.decimal is None and is_single_column and not all("," in line for line in (first, *rest)):
            raise InputError(
                f"{path}: the commas are ambiguous: pass --decimal , for one column of decimal numbers, "
                "or --separator , for two columns"
            )
    return separator


def _count_title_rows(rows: list[_Row]) -> int:
    """Count the incomplete rows above a complete header, or else the leading rows with a single text."""
    sample = rows[:_SAMPLE_ROW_COUNT]
    width = max(map(_count_used_cells, sample[len(sample) // 2 :]))
    if width < 2:
        return 0
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if len(row.cells) >= width and all(row.cells[1:width]):
            if not row.has_number and index + 1 < len(rows) and not _has_records(rows[:index], width):
                return index
            break
    is_title = [_count_used_cells(row) == 1 and not row.has_number for row in rows[:_MAX_TITLE_ROWS]]
    return is_title.index(False) if False in is_title else 0


def _has_records(rows: list[_Row], width: int) -> bool:
    """Return whether `rows` include data with missing cells, as opposed to metadata such as `Rows,150`."""
    return any(row.has_number and len(row.cells) >= width and _count_used_cells(row) > 2 for row in rows)


def _count_used_cells(row: _Row) -> int:
    """Return the number of cells up to the last that is not empty."""
    return max(index for index, text in enumerate(row.cells, 1) if text)


def _detect_header(rows: list[_Row], path: str) -> bool:
    first, *rest = rows
    texts = first.cells[: _count_used_cells(first)]
    has_index = not texts[0]
    # pandas names the columns of an array 0, 1, 2 and so on.
    if not rest or texts[has_index:] != [str(index) for index in range(len(texts) - has_index)]:
        return not first.has_number
    if has_index or all(re.search(r"[.,]", text) for row in rest for text in row.cells if text):
        return True
    raise InputError(
        f"{path}:{first.line}: this row may be data or column numbers: pass --header yes or --header no"
    )


def _build_columns(rows: list[_Row], has_header: bool, path: str, notes: list[str]) -> dict[str, list[Cell]]:
    """Transpose `rows`, dropping empty columns and an unnamed row index, which is added to `notes`."""
    first, records = rows[0], rows[has_header:]
    if not records:
        raise InputError(f"{path}: no rows under the header on line {first.line}")
    width = _count_used_cells(first)
    for row in records:
        if len(row.cells) < width or _count_used_cells(row) > width:
            raise InputError(
                f"{path}:{row.line}: {_count_used_cells(row)} cells, but line {first.line} has {width}; "
                "quote cells that contain the separator, or pass --separator"
            )
    labels = [row.cells[0] for row in records]
    if _SUMMARY_LABEL.fullmatch(labels[-1]) and labels.count(labels[-1]) == 1:
        raise InputError(
            f"{path}:{records[-1].line}: {labels[-1]!r} marks a summary row, not data: remove it"
        )
    names = first.cells[:width] if has_header else [str(number) for number in range(1, width + 1)]
    columns: dict[str, list[Cell]] = {}
    for index, name in enumerate(names):
        cells = [Cell(row.cells[index], path, row.line, name) for row in records]
        if name in columns:
            raise InputError(f"{path}:{first.line}: two columns are named {name!r}")
        if name:
            columns[name] = cells
        elif index == 0 and any(labels) and len(set(labels)) == len(labels):
            notes.append(f"{path}: skipped the unnamed first column, a row index.")
        elif any(cell.text for cell in cells):
            raise InputError(f"{path}:{first.line}: column {index + 1} has no name")
    return columns
