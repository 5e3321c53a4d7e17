"""Parse rules for primary expressions, one for each kind of item that can start an operand.

The rules for operators that bind a variable are in `calculus`.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from bvsym.documents.model import Token
from bvsym.syntax import calculus, extents, symbol_tables
from bvsym.syntax.binders import make_listing, regroup_clauses
from bvsym.syntax.items import Item, ParseError, get_operator, iter_nested_items
from bvsym.syntax.parser import Parser, PrimaryRule
from bvsym.syntax.tree import (
    Accented,
    Apply,
    Binary,
    Bracket,
    Cases,
    Matrix,
    Node,
    Number,
    Product,
    Quotient,
    Relation,
    Root,
    Scripted,
    Symbol,
)

NAME_PATTERN = re.compile(r"-?[A-Za-z][A-Za-z0-9 .'_-]*")
_OPERATORS_REQUIRING_BRACKETS = ("probability", "correlation")
_OTHERWISE = re.compile(r"otherwise|else|elsewhere|o\.?w|o/w")
_CAPITAL_REDUCTIONS = {r"\Sigma": "sum", r"\Pi": "prod"}  # with `i = 1` below
_CALL_OPENERS = ("(", "[", "{")


def create_parser(items: Sequence[Item], token: Token) -> Parser:
    return Parser(items, token, PRIMARY_RULES)


def _parse_symbol(parser: Parser, item: Item) -> Node:
    symbol = Symbol(item.token, item.text, item.font)
    if operator := get_operator(item):
        return _parse_application(parser, operator, item)
    if (
        item.text in _CAPITAL_REDUCTIONS
        and parser.next.kind == "sub"
        and any(part.text == "=" for part in parser.next.arguments[0])
    ):
        return calculus.parse_reduction(
            parser, replace(item, kind="reduction", text=_CAPITAL_REDUCTIONS[item.text])
        )
    if item.text == "d" and (derivative := calculus.parse_slashed_derivative(parser, item)):
        return derivative
    return _parse_indicator(parser, symbol) if item.text in ("I", r"\chi") else symbol


def _parse_number(parser: Parser, item: Item) -> Node:
    number = Number(item.token, item.text, item.font)
    return _parse_indicator(parser, number) if item.text == "1" else number


def _parse_indicator(parser: Parser, head: Symbol | Number) -> Node:
    """Parse `I` or `1` as an indicator if an event follows in brackets or a subscript; otherwise return
    `head`.
    """
    item = parser.next
    if item.kind == "sub" and any(part.kind == "relation" for part in item.arguments[0]):
        event = parser.parse_argument(parser.consume_item().arguments[0], item.token)
        return Apply(
            head.token,
            "indicator",
            head,
            event if isinstance(event, Bracket) else Bracket(event.token, "", (event,)),
        )
    if item.kind == "open" and item.text in _CALL_OPENERS and _next_bracket_contains(parser, "relation"):
        return Apply(head.token, "indicator", head, _parse_brackets(parser, parser.consume_item()))
    return head


def _next_bracket_contains(parser: Parser, item_kind: str) -> bool:
    """Return whether the next bracket directly contains an item of kind `item_kind`."""
    depth = 0
    for index in range(parser.index, len(parser.items)):
        kind = parser.items[index].kind
        depth += (kind == "open") - (kind == "close")
        if not depth or (depth == 1 and kind == item_kind):
            return depth > 0
    return False


def _parse_application(parser: Parser, operator: str, name: Item) -> Node:
    head = parser.parse_scripts(Symbol(name.token, name.text, name.font))
    if parser.next.kind == "open" and parser.next.text in _CALL_OPENERS:
        return Apply(name.token, operator, head, _parse_brackets(parser, parser.consume_item()))
    is_elementary = operator in symbol_tables.ELEMENTARY
    if not is_elementary and (operator in _OPERATORS_REQUIRING_BRACKETS or not parser.starts_factor()):
        return head
    operand, is_ambiguous = extents.parse_function_operand(parser, operator, name)
    return Apply(
        name.token, operator, head, Bracket(operand.token, "", (operand,)), is_ambiguous=is_ambiguous
    )


def _parse_text(parser: Parser, item: Item) -> Node:
    if not NAME_PATTERN.fullmatch(item.text):
        raise ParseError(f"the text `{item.text}` is no name", item.token)
    return Symbol(item.token, item.text, "upright")


def _parse_brackets(parser: Parser, opener: Item) -> Bracket:
    content = parser.parse_bracket_content("")
    closer = parser.next
    if closer.kind == "end":
        raise ParseError(f"this `{opener.token.text}` is never closed", opener.token)
    if closer.kind != "close":
        raise parser.make_unexpected_error()
    kind = symbol_tables.BRACKETS.get(opener.text + closer.text)
    if kind is None or (kind in ("[)", "(]") and len(content.items) != 2):
        raise ParseError(
            f"this `{closer.token.text}` does not match the `{opener.token.text}` before it", closer.token
        )
    parser.index += 1
    return replace(content, token=opener.token, kind=kind)


def _parse_opener(parser: Parser, opener: Item) -> Node:
    bracket = _parse_brackets(parser, opener)
    first_item = bracket.items[0]
    if (
        isinstance(first_item, Matrix)
        and len(bracket.items) == 1
        and not bracket.given
        and opener.text in "(["
    ):
        return first_item
    return bracket


def _parse_bars(parser: Parser, opener: Item) -> Node:
    content = parser.parse_bracket_content("||" if opener.text == "|" else "norm", opener.text)
    if parser.next.kind == "bad":
        raise parser.make_unexpected_error()
    if (
        parser.next.kind != "bar"
        or parser.next.text != opener.text
        or content.given
        or len(content.items) > 1
    ):
        raise ParseError(f"this `{opener.text}` has no partner", opener.token)
    parser.index += 1
    return Bracket(opener.token, content.kind, content.items)


def _parse_fraction(parser: Parser, item: Item) -> Node:
    numerator, denominator = item.arguments
    return calculus.parse_derivative(parser, numerator, denominator, item.token) or Quotient(
        item.token,
        parser.parse_argument(numerator, item.token),
        parser.parse_argument(denominator, item.token),
    )


def _parse_binomial(parser: Parser, item: Item) -> Node:
    operands = tuple(parser.parse_argument(argument, item.token) for argument in item.arguments)
    return Apply(item.token, "binomial", Symbol(item.token, r"\binom"), Bracket(item.token, "()", operands))


def _parse_root(parser: Parser, item: Item) -> Node:
    return Root(item.token, *(parser.parse_argument(argument, item.token) for argument in item.arguments))


def _parse_accent(parser: Parser, item: Item) -> Node:
    base = parser.parse_argument(item.arguments[0], item.token)
    if isinstance(base, Symbol):
        return Symbol(item.token, base.name, base.font, (*base.accents, item.text))
    if isinstance(base, Scripted) and isinstance(name := base.base, Symbol):
        is_label = isinstance(base.sup, Bracket) or (
            isinstance(base.sup, Symbol) and base.sup.font == "upright"
        )
        if base.sup is None or is_label:
            return replace(
                base,
                token=item.token,
                base=Symbol(item.token, name.name, name.font, (*name.accents, item.text)),
            )
    if isinstance(base, Number) and item.text in ("vec", "underline") and base.text in ("0", "1"):
        return Number(item.token, base.text, "bold")
    return Accented(item.token, item.text, base)


def _get_cells(row: list[Item]) -> list[list[Item]]:
    return [cell.arguments[0] for cell in row]


def _parse_matrix(parser: Parser, item: Item) -> Node:
    """Parse a matrix. Empty cells are zeros; beside an ellipsis, rows of dots are padded with dots."""
    zero, dots = Number(item.token, "0"), Symbol(item.token, r"\dots")
    rows = [
        [parser.parse_argument(cell, item.token) if cell else zero for cell in _get_cells(row)]
        for row in item.arguments
    ]
    width = max(map(len, rows), default=0)
    for row in rows:
        if dots in row and all(cell is zero or cell == dots for cell in row):
            row[:] = [dots] * width
        elif any(dots in other for other in rows) and any(cell is zero for other in rows for cell in other):
            row += [zero] * (width - len(row))
    if len({len(row) for row in rows}) != 1:
        raise ParseError("the rows of this matrix differ in length", item.token)
    if any(all(cell is zero for cell in column) for column in zip(*rows, strict=True)) and dots not in [
        *row for row in rows
    ]:
        raise ParseError("a column of this matrix is empty", item.token)
    matrix = Matrix(item.token, tuple(map(tuple, rows)))
    return Bracket(item.token, "||" if item.text == "|" else "norm", (matrix,)) if item.text else matrix


def _parse_cases(parser: Parser, item: Item) -> Node:
    branches = []
    for row in item.arguments:
        value, *others = _get_cells(row)
        condition = [part for cell in others for part in cell]
        if not condition:
            start = next(
                (index for index, part in enumerate(value) if index and part.kind == "text"), len(value)
            )
            value, condition = value[:start], value[start:]
        branches.append(
            (
                parser.parse_argument(_strip_punctuation(value), item.token),
                _parse_case_condition(parser, _strip_punctuation(condition), item.token),
            )
        )
    if not branches:
        raise ParseError("these cases are empty", item.token)
    return Cases(item.token, tuple(branches))


def _strip_punctuation(items: list[Item]) -> list[Item]:
    punctuation = ("comma", "stop", "colon")
    start = bool(items) and items[0].kind in punctuation
    return items[start : len(items) - (len(items) > start and items[-1].kind in punctuation)]


def _parse_case_condition(parser: Parser, items: list[Item], token: Token) -> Node | None:
    if items and items[0].kind in ("text", "symbol"):
        word = items[0].text.lower().strip(" ,.")
        if len(items) == 1 and _OTHERWISE.fullmatch(word):
            return None
        items = items[word in symbol_tables.QUANTIFIERS :]
    if any(item.kind == "text" and item.text not in ("and", "or") for item in items):
        return _parse_verbal_condition(items)
    conditions = regroup_clauses(parser.create_subparser(items, token).parse_all_nodes())
    if not all(isinstance(condition, Relation | Binary) for condition in conditions):
        raise ParseError("this condition is not a relation", conditions[0].token)
    return make_listing(conditions)


def _parse_verbal_condition(items: list[Item]) -> Node:
    """Parse a condition in words as a predicate that is named by its text and applied to its symbols."""
    leaves = list(iter_nested_items(items))
    if error := next((item for item in leaves if item.kind == "bad"), None):
        raise ParseError(error.text, error.token)
    token = items[0].token
    predicate = Symbol(token, " ".join(filter(None, (item.text.lstrip("\\") for item in leaves))), "upright")
    arguments = tuple(Symbol(item.token, item.text, item.font) for item in leaves if item.kind == "symbol")
    return Product(token, (predicate, Bracket(token, "()", arguments))) if arguments else predicate


def _parse_reduction(parser: Parser, item: Item) -> Node:
    if item.text in ("max", "min") and parser.next.kind == "open" and _next_bracket_contains(parser, "comma"):
        return Apply(
            item.token,
            item.text,
            Symbol(item.token, item.text, "upright"),
            _parse_brackets(parser, parser.consume_item()),
        )
    return calculus.parse_reduction(parser, item)


PRIMARY_RULES: dict[str, PrimaryRule] = {
    "symbol": _parse_symbol,
    "number": _parse_number,
    "text": _parse_text,
    "open": _parse_opener,
    "bar": _parse_bars,
    "fraction": _parse_fraction,
    "binomial": _parse_binomial,
    "root": _parse_root,
    "accent": _parse_accent,
    "matrix": _parse_matrix,
    "cases": _parse_cases,
    "reduction": _parse_reduction,
    "integral": calculus.parse_integral,
    "nabla": calculus.parse_gradient,
    "partial": calculus.parse_partial,
}
