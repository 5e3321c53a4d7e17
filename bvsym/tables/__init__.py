"""Read CSV files as spreadsheets and scripts save them. Ambiguous input raises instead of being guessed."""

from bvsym.tables.model import Cell, Table, TableFormat
from bvsym.tables.numbers import normalize_numbers
from bvsym.tables.reader import parse_table, read_table

__all__ = ["Cell", "Table", "TableFormat", "normalize_numbers", "parse_table", "read_table"]
