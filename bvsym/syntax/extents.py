"""The extent of an operand that is written without brackets.

Each function parses one operand. Where readers could end it elsewhere, it also reports the ambiguity, which
elaboration records as a default assumption.
"""

from collections.abc import Collection, Iterator, Sequence

from bvsym.syntax import symbol_tables
from bvsym.syntax.items import Item, ParseError, find_closing_bracket, get_operator, is_sum
from bvsym.syntax.parser import Parser
from bvsym.syntax.tree import Binary, Bracket, Node, Sum

MOMENT_OPERATORS = ("expectation", "variance", "covariance")
_DENSITY_LETTERS = ("p", "q", "P", r"\pi")
_MAX_LOOKAHEAD = 400  # items
_SCRIPTS = ("sub", "sup", "seal")


def parse_summand(parser: Parser, letters: Collection[str]) -> Node:
    r"""Parse the body of a sum over `letters`. In `\sum_i a_i + b_i` it includes `b_i`."""
    is_free_before = _is_index_used(parser.items[: _find_operator_start(parser)], letters)
    terms = [("+", parser.parse_term())]
    while parser.next.kind == "sign" and not is_free_before:
        if not _is_index_used(_get_term_items(parser.items, parser.index + 1), letters):
            break
        terms.append((parser.consume_item().text, parser.parse_term()))
    first = terms[0][1]
    return first if len(terms) == 1 else Bracket(first.token, "()", (Sum(first.token, tuple(terms)),))


def parse_multiplicand(parser: Parser, letters: Collection[str]) -> tuple[Node, bool]:
    r"""Parse the body of a product over `letters`. In `\prod_i a_i \cdot b` it excludes `b`."""
    items, start, is_ambiguous = parser.items, parser.index, False

    def ends_operand(index: int) -> bool:
        nonlocal is_ambiguous
        if is_used_from(items, index, letters):
            return False
        if items[index].kind == "reduction":
            return True
        is_density = items[index].text in _DENSITY_LETTERS and items[index + 1].kind == "open"
        follows_bracket = items[start].kind == "open" and find_closing_bracket(items, start) == index - 1
        if not (is_density or follows_bracket or items[index - 1].kind == "times"):
            return False
        if items[index - 1].kind != "times" and not is_used_from(items[start:index], 0, letters):
            return False
        is_ambiguous = True
        return items[index - 1].text != "/"

    return parser.parse_term(ends_operand), is_ambiguous


def parse_derivative_operand(parser: Parser, letters: Collection[str]) -> tuple[Node, bool]:
    r"""Parse the operand after a derivative in `letters`. In `\frac{d}{dx}(u) \cdot v` it excludes `v`."""
    items, start, is_ambiguous = parser.items, parser.index, False
    bracket_end = find_closing_bracket(items, start) + 1 if items[start].kind == "open" else start
    starts_with_bracket = is_used_from(items[start:bracket_end], 0, letters)

    def ends_operand(index: int) -> bool:
        nonlocal is_ambiguous
        if _starts_derivative(items[index]) or (
            items[index].is_dots() and _starts_derivative(items[index + 1])
        ):
            is_ambiguous |= items[index].kind != "nabla" or not starts_with_bracket
            return True
        has_dot = items[index - 1].text in (r"\cdot", r"\times", "*")
        follows_bracket = starts_with_bracket and index - has_dot == bracket_end
        if not (has_dot or (follows_bracket and items[index].kind != "open")):
            return False
        if not is_used_from(_get_term_items(items, index), 0, letters):
            return False
        if not is_used_from(items[start:index], 0, letters):
            return False
        is_ambiguous = True
        is_product_rule = sum(map(_starts_derivative, items)) > 1
        return is_product_rule or (follows_bracket and (has_dot or items[start].text == "["))

    operand = parser.parse_term(ends_operand)
    if parser.next.kind == "sign" and not starts_with_bracket and sum(map(_starts_derivative, items)) == 1:
        is_ambiguous |= is_used_from(_get_term_items(items, parser.index + 1), 0, letters)
    return operand, is_ambiguous


def parse_function_operand(parser: Parser, operator: str, name: Item) -> tuple[Node, bool]:
    r"""Parse the operand of the function `name`. `\sin x \cos x` is a product; `E X \log X` is not."""
    items, start, is_ambiguous = parser.items, parser.index, False

    def ends_operand(index: int) -> bool:
        nonlocal is_ambiguous
        item, previous = items[index], items[index - 1]
        if operator in MOMENT_OPERATORS:
            return get_operator(item) in MOMENT_OPERATORS
        if item.kind in ("reduction", "integral") or _starts_derivative(item) or get_operator(item):
            return True
        if operator not in symbol_tables.ELEMENTARY or previous.text == "/":
            return False
        has_dot = previous.kind == "times"
        is_call = item.kind == "open" and not has_dot and not is_sum(_get_bracket_items(items, index))
        is_compound = item.kind in ("fraction", "open") or (
            item.text == "e" and items[index + 1].kind == "sup"
        )
        if all(part.kind == "number" for part in items[start:index]):
            return False
        if is_call or not is_compound:
            # A space in the source, as in `\log x y`, suggests that the operand ends there.
            is_spaced = item.start > previous.stop or item.space > 0
            is_ambiguous |= is_spaced and item.kind == "symbol" and previous.token.text[0] != "\\"
            return False
        if item.kind == "open" and previous.text in symbol_tables.FUNCTION_LETTERS:
            return False
        is_ambiguous = True
        return has_dot or operator != "log"

    operand = parser.parse_term(ends_operand)
    if operator not in (*MOMENT_OPERATORS, "trace") and isinstance(operand, Binary):
        message = f"`{name.text}` may end at `{operand.operator}` or go on past it: add brackets"
        raise ParseError(message, name.token)
    return operand, is_ambiguous or isinstance(operand, Binary)


def is_used_from(items: Sequence[Item], start: int, letters: Collection[str]) -> bool:
    """Return whether one of `letters` occurs free in `items` between `start` and the end of its bracket."""
    return any(item.text in letters for item in _iter_scope_items(items, start, letters))


def _iter_scope_items(items: Sequence[Item], start: int, letters: Collection[str]) -> Iterator[Item]:
    """Yield `items` from `start` to the end of the bracket, or to an operator that rebinds a letter."""
    depth = 0
    for index in range(start, min(len(items), start + _MAX_LOOKAHEAD)):
        item = items[index]
        depth += (item.kind == "open") - (item.kind == "close")
        if depth < 0 or (not depth and item.kind in ("relation", "comma")):
            return
        if item.kind == "reduction":
            scripts = [part.arguments[0] for part in items[index + 1 : index + 3] if part.kind == "sub"]
            if not scripts or any(part.text in letters for part in scripts[0]):
                return
        yield item
        for argument in item.arguments:
            yield from _iter_scope_items(argument, 0, letters)


def _is_index_used(items: Sequence[Item], letters: Collection[str]) -> bool:
    """Return whether one of `letters` occurs free in a subscript or a bracketed superscript of `items`."""
    return any(
        is_used_from(item.arguments[0], 0, letters)
        for item in _iter_scope_items(items, 0, letters)
        if item.kind == "sub"
        or (item.kind == "sup" and item.arguments[0][:1] and item.arguments[0][0].text == "(")
    )


def _find_operator_start(parser: Parser) -> int:
    """Return the index of the big operator whose limits `parser` has just consumed."""
    return next(index for index in reversed(range(parser.index)) if parser.items[index].kind not in _SCRIPTS)


def _get_term_items(items: Sequence[Item], start: int) -> Sequence[Item]:
    """Return `items` from `start` to the next sign outside brackets."""
    depth, end = 0, min(len(items), start + _MAX_LOOKAHEAD)
    for index in range(start, end):
        depth += (items[index].kind == "open") - (items[index].kind == "close")
        if depth < 0 or (not depth and items[index].kind == "sign"):
            return items[start:index]
    return items[start:end]


def _get_bracket_items(items: Sequence[Item], opener: int) -> Sequence[Item]:
    return items[opener + 1 : find_closing_bracket(items, opener)]


def _starts_derivative(item: Item) -> bool:
    if item.kind == "fraction":
        return all(
            part and part[0].text in ("d", r"\partial") and part[1:2] and part[1].kind != "sub"
            for part in (item.arguments[1], [*item.arguments[0], item])
        )
    return item.kind in ("nabla", "partial")
