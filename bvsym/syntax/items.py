"""Items, the output of the lexer.

Arguments are nested; brackets are not, because authors leave them unclosed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bvsym.documents.model import Token
from bvsym.syntax.statements import Unreadable
from bvsym.syntax.symbol_tables import LETTER_OPERATORS, OPERATORS, SEPARATOR_WIDTH


@dataclass(slots=True, eq=False)
class Item:
    """A lexical unit. `kind` selects a parse rule. The `text` of a `bad` item is its error message."""

    kind: str
    text: str
    token: Token
    font: str = ""
    arguments: Sequence[list[Item]] = ()
    note: str = ""  # LaTeX over a relation sign; `open` or `close` for a bar that says which it is
    space: int = 0  # explicit space before it
    columns: int = 0  # the number of `&` before it
    row: int = 0
    starts_row: bool = False
    start: int = 0  # its span in the formula's tokens
    stop: int = 0

    @property
    def is_separated(self) -> bool:
        """Whether a row break, a column or a wide space precedes it."""
        return self.starts_row or self.columns > 0 or self.space >= SEPARATOR_WIDTH

    def is_dots(self) -> bool:
        return self.text == r"\dots"


class ParseError(Exception):
    """A formula is malformed or ambiguous."""

    def __init__(self, message: str, token: Token) -> None:
        super().__init__(message)
        self.unreadable = Unreadable(message, escape_unprintable(token.text), token.position)


def escape_unprintable(text: str) -> str:
    return text if text.isprintable() else text.encode("unicode_escape").decode()


OPERAND_END_KINDS = frozenset(
    {"symbol", "number", "close", "bar", "sub", "sup", "prime", "fraction", "binomial", "root", "accent"}
    | {"matrix", "cases", "factorial", "percent", "bad", "text"}
)
INFIX_KINDS = frozenset({"relation", "sign", "times"})


def compute_top_level_flags(items: Sequence[Item]) -> list[bool]:
    """Return, for each item, whether it is outside all matched brackets.

    A relation sign at the start of a row or beside `&` is always at the top level, so an unclosed bracket
    affects only its own side.
    """
    changes = [0] * (len(items) + 1)
    openers: list[int] = []
    for index, item in enumerate(items):
        kind = item.kind
        if kind == "open":
            openers.append(index)
        elif kind == "close" and openers:
            changes[openers.pop() + 1] += 1
            changes[index + 1] -= 1
        elif kind == "relation" and is_aligned(items, index):
            openers.clear()
    depth = 0
    return [not (depth := depth + change) for change in changes[:-1]]


def is_aligned(items: Sequence[Item], index: int) -> bool:
    following = items[index + 1] if index + 1 < len(items) else None
    beside_column = following is not None and following.columns > 0 and not following.starts_row
    return items[index].starts_row or items[index].columns > 0 or beside_column


def is_sum(items: Sequence[Item]) -> bool:
    """Whether a plus or minus joins terms outside all brackets and bars."""
    bars = 0
    for index, (item, is_top_level) in enumerate(zip(items, compute_top_level_flags(items), strict=True)):
        bars += is_top_level and item.kind == "bar"
        if index and is_top_level and item.kind == "sign" and bars % 2 == 0:
            return True
    return False


def get_operator(item: Item) -> str | None:
    if item.kind != "symbol" or not item.font:
        return None
    return OPERATORS.get(item.text) or LETTER_OPERATORS.get((item.text, item.font))


def find_closing_bracket(items: Sequence[Item], opener: int) -> int:
    """Return the index of the bracket that closes the one at `opener`, or `len(items)`."""
    depth = 0
    for index in range(opener, len(items)):
        depth += (items[index].kind == "open") - (items[index].kind == "close")
        if not depth:
            return index
    return len(items)


def iter_nested_items(items: Sequence[Item]) -> Iterator[Item]:
    """Yield each of `items`, followed by the items of its arguments."""
    for item in items:
        yield item
        for argument in item.arguments:
            yield from iter_nested_items(argument)
