"""Classification of the text inside a display: a name, a connective, a qualifier or a remark."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from bvsym.syntax import symbol_tables
from bvsym.syntax.binders import parse_bindings
from bvsym.syntax.items import INFIX_KINDS, OPERAND_END_KINDS, Item, ParseError, find_closing_bracket
from bvsym.syntax.primaries import NAME_PATTERN, create_parser
from bvsym.syntax.statements import Qualifier
from bvsym.syntax.tree import Relation

_RESTRICTIVE = re.compile(symbol_tables.RESTRICTIVE, re.IGNORECASE)
_REASON = re.compile(symbol_tables.REASONS, re.IGNORECASE)
_BECAUSE = re.compile(r"\W*(by|since|because|as|using|from|see)\b", re.IGNORECASE)
_PREDICATE = re.compile(r"(is|are|has|have|does)\b")
_ARITHMETIC = re.compile(
    r"(squared|cubed|doubled|halved|inverted|inverse|negated|transposed?|factorial|percent|plus|minus"
    r"|times \w+|divided|multiplied|raised|to the (\w+ )?power|hundred|thousand|million|billion)\b"
)
_LEADER = re.compile(r"(\\dots)+\([\d.*]+\)")
_BINDS_TIGHTLY = {*INFIX_KINDS, "sub", "sup", "prime"}


def classify_text(items: Sequence[Item], top_level: Sequence[bool]) -> None:
    """Set the kind of each top-level `text` item. Names keep the kind `text`."""
    for index, item in enumerate(items):
        if item.kind != "text" or not top_level[index]:
            continue
        before = items[index - 1] if index else None
        after = items[index + 1] if index + 1 < len(items) else None
        phrase = item.text.lower().strip(" ,.;:")
        if phrase in symbol_tables.CONNECTIVES:
            item.kind, item.text = "arrow", symbol_tables.CONNECTIVES[phrase]
        elif phrase in symbol_tables.QUANTIFIERS:
            item.kind, item.text = "qualifier", phrase
        elif _is_name(item, before, after):
            item.note = ""
        else:
            item.kind = "remark"


def _is_name(item: Item, before: Item | None, after: Item | None) -> bool:
    if before and before.kind in INFIX_KINDS:
        return not (item.is_separated and is_reason(item.text))
    if not NAME_PATTERN.fullmatch(item.text):
        return False
    if after and not (before and (after.starts_row or (item.is_separated and is_reason(item.text)))):
        called = after.kind == "open" and not item.note and not after.space
        if called or after.kind in _BINDS_TIGHTLY:
            return True
    word = not item.note and item.text.isalnum()
    return (
        word and not item.is_separated and (item.space < 4 or after is not None) and not is_reason(item.text)
    )


def is_margin_remark(items: Sequence[Item]) -> bool:
    """Return whether `items`, the rest of a row, are a remark that starts as mathematics, or a dot leader to
    a tag.
    """
    first, last = items[0], items[-1]
    if first.is_dots():
        return _LEADER.fullmatch("".join(item.text for item in items)) is not None
    if first.text == "(" and len(items) > 1:
        closed_in_text = last.kind in ("text", "remark") and last.text.count(")") > last.text.count("(")
        if closed_in_text or _BECAUSE.match("".join(" " * bool(item.space) + item.text for item in items)):
            return True
    separator = next((item for item in items if item.kind in ("remark", "relation")), None)
    return first.kind != "sign" and separator is not None and _PREDICATE.match(separator.text) is not None


def is_reason(text: str) -> bool:
    return bool(_REASON.match(text))


def is_arithmetic(remark: str) -> bool:
    """Return whether `remark` applies an operation to the operand before it, as "squared" does."""
    return bool(_ARITHMETIC.match(remark))


def is_restrictive(remark: str) -> bool:
    """Return whether `remark` may restrict the claim of its step."""
    return bool(_RESTRICTIVE.search(remark)) and not _BECAUSE.match(remark)


def extract_reason_equations(remark: Sequence[Item], text: str) -> Iterator[Relation]:
    """Yield the equations that `remark` gives as the reason for a step."""
    if is_restrictive(text) or re.search(r"\bnot\b", text):
        return
    if (
        remark[0].text == "("
        and remark[-1].text == ")"
        and find_closing_bracket(remark, 0) == len(remark) - 1
    ):
        remark = remark[1:-1]
    for is_words, group in groupby(remark, lambda item: item.kind in ("text", "remark", "arrow")):
        items = list(group)
        for _ in range(2):  # the end of the remark, as in `).`
            if items and (items[-1].kind in ("comma", "stop") or _ends_with_unmatched_closer(items)):
                items.pop()
        with suppress(ParseError):
            nodes = create_parser(items, items[0].token).parse_all_nodes() if items and not is_words else []
            yield from (node for node in nodes if isinstance(node, Relation) and node.signs == ("=",))


def _ends_with_unmatched_closer(items: Sequence[Item]) -> bool:
    return (
        items[-1].kind == "close"
        and sum((item.kind == "open") - (item.kind == "close") for item in items) < 0
    )


def parse_qualifier(items: Sequence[Item], text: str) -> Qualifier:
    """Parse a qualifier. `items` may start with a word such as "for" and end with punctuation."""
    if any(item.text == "for some" for item in items):
        return Qualifier(text, understood=False)
    clauses: list[Item] = []
    for item in items:
        separates = item.kind in ("comma", "qualifier", "stop") or item.text == "and"
        after_operand = bool(clauses) and clauses[-1].kind in OPERAND_END_KINDS
        if after_operand and (separates or (item.is_separated and item.kind in ("symbol", "number"))):
            clauses.append(replace(item, kind="comma", text=","))
        clauses += [] if separates else [item]
    if clauses and clauses[-1].kind == "comma":
        clauses.pop()
    try:
        if any(item.kind in ("text", "remark") for item in clauses):
            return Qualifier(text, understood=False)
        bindings, conditions = parse_bindings(create_parser(clauses, items[0].token).parse_all_nodes())
    except ParseError:
        return Qualifier(text, understood=False)
    bare_condition = items[0].text in ("if", "when", "whenever", "given", "assuming") and any(
        not (binding.start or binding.domain) for binding in bindings
    )
    return Qualifier(text, understood=False) if bare_condition else Qualifier(text, bindings, conditions)
