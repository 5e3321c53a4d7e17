"""Environments inside a formula: rows of a derivation, matrices and cases."""

import re

from bvsym.documents.model import Token
from bvsym.syntax import symbol_tables
from bvsym.syntax.cursor import Span
from bvsym.syntax.items import Item
from bvsym.syntax.lexer import Lexer

_LENGTH = re.compile(r"-?[\d.]* ?(?:pt|em|ex|mm|cm|in|\\[a-z]+(?:skip|amount)|\\jot)")


def lex_row_break(lexer: Lexer, token: Token) -> None:
    lexer.row += 1
    lexer.starts_row, lexer.space, lexer.columns = True, 0, 0
    _skip_row_space(lexer)


def _skip_row_space(lexer: Lexer) -> None:
    lexer.index += lexer.get_text(lexer.index) == "*"
    lexer.peek()
    start = lexer.index
    if not _LENGTH.fullmatch(lexer.get_latex(lexer.consume_optional_argument())):
        lexer.index = start


def skip_options(lexer: Lexer, environment: str) -> None:
    start = lexer.index
    lexer.peek()
    if not re.fullmatch(r"[tbclr]|(box|left)=.*", lexer.get_latex(lexer.consume_optional_argument())):
        lexer.index = start
    if environment in symbol_tables.WITH_COLUMN_ARGUMENT and lexer.peek() == "{":
        lexer.consume_argument()


def lex_begin(lexer: Lexer, token: Token) -> None:
    last = lexer.find_closer(lexer.index - 1)
    name = lexer.get_latex(lexer.consume_argument()).rstrip("*")
    skip_options(lexer, name)
    if last is None or last < lexer.index:
        if name not in symbol_tables.ROWS:
            lexer.emit_error(f"this `{name}` is never ended", token)
        return
    body, lexer.index = (lexer.index, last), last + 1
    lexer.consume_argument()
    if _consume_one_sided_brace(lexer):
        name = "cases"
    if _contains_equation_rows(lexer, name, body):
        lexer.environments.add(name)
        lexer.splice_span(body)
    elif name in symbol_tables.CASES:
        _lex_table(lexer, lexer.emit_item("cases", "", token), body)
    elif name in symbol_tables.MATRICES:
        _lex_table(lexer, lexer.emit_item("matrix", symbol_tables.MATRICES[name], token), body)
    else:
        lexer.emit_error(f"`{name}` is not an environment that bvsym knows", token)


def lex_end(lexer: Lexer, token: Token) -> None:
    name = lexer.get_latex(lexer.consume_argument()).rstrip("*")
    if name not in symbol_tables.ROWS:
        lexer.emit_error(f"this `{name}` was never begun", token)


def _consume_one_sided_brace(lexer: Lexer) -> bool:
    r"""Return whether the environment is between `\left\{` and `\right.`, and if so remove the brace."""
    if not (lexer.items and lexer.items[-1].kind == "open" and lexer.items[-1].text == "{"):
        return False
    if lexer.peek() != r"\right" or "." not in (
        lexer.get_text(lexer.index + 1),
        lexer.get_text(lexer.index + 2),
    ):
        return False
    brace = lexer.items.pop()
    lexer.space, lexer.columns, lexer.starts_row = brace.space, brace.columns, brace.starts_row
    return True


def _contains_equation_rows(lexer: Lexer, name: str, body: Span) -> bool:
    """Return whether the environment `name` holds equations, as a standalone array of relations does."""
    if name not in ("array", "matrix", *symbol_tables.CASES):
        return name in symbol_tables.ROWS
    is_standalone = not lexer.items or lexer.items[-1].kind in ("arrow", "text", "colon", "comma")
    first, *others = lexer.split_span(lexer.split_span(body, *symbol_tables.ROW_BREAKS)[0], "&")
    aligned = bool(others) and lexer.get_latex(others[0]).startswith(tuple(symbol_tables.RELATIONS))
    return is_standalone and (aligned or len(lexer.split_span(first, *symbol_tables.RELATIONS)) > 1)


def _lex_table(lexer: Lexer, table: Item, body: Span) -> None:
    """Set `table.arguments` to the rows of `body`. Each row is a list of `cell` items with one argument."""
    rows = []
    for span in lexer.split_span(body, *symbol_tables.ROW_BREAKS):
        with lexer.restrict_to(span):
            _skip_row_space(lexer)
            cells = [lexer.lex_span(cell) for cell in lexer.split_span((lexer.index, lexer.end), "&")]
        if any(cells):
            rows.append([Item("cell", "", table.token, arguments=[cell]) for cell in cells])
    table.arguments = rows
