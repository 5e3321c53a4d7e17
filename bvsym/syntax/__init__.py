"""Parsing of formulas into syntax trees, which `tree` and `statements` define.

Tokens are lexed into items (`lexer`, `commands`), items are grouped into chains (`display_layout`), and each
side is parsed (`parser`, `primaries`, `calculus`). `symbol_tables` lists the accepted spellings.
"""

from bvsym.syntax.chains import get_last_side, read_expression, read_formula
from bvsym.syntax.declarations import read_declaration
from bvsym.syntax.printer import to_latex

__all__ = ["get_last_side", "read_declaration", "read_expression", "read_formula", "to_latex"]
