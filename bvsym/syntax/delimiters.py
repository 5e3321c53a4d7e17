"""Delimiters that depend on context: `||` as a norm, `<a, b>` as an inner product, a wedge as a minimum."""

from collections.abc import Iterable
from itertools import pairwise

from bvsym.syntax.items import INFIX_KINDS, OPERAND_END_KINDS, Item, compute_top_level_flags


def resolve_delimiters(items: list[Item]) -> list[Item]:
    if len(items) < 3:
        return items
    texts = {item.text for item in items}
    if "and" in texts or "or" in texts:
        _mark_lattice_operators(items)
    if "<" in texts and ">" in texts:
        _mark_inner_products(items)
    return _join_double_bars(items) if "|" in texts else items


def _join_double_bars(items: list[Item]) -> list[Item]:
    """Join the bars of `||x||` and `KL(p || q)`, but not those of `|a||b|` or `||a| - |b||`."""
    bars = [index for index, item in enumerate(items) if item.kind == "bar" and item.text == "|"]
    following = dict(pairwise(bars))

    def is_double(index: int) -> bool:
        return following.get(index) == index + 1 and not items[index + 1].space

    result: list[Item] = []
    in_norm, singles = False, [0]  # open single bars, for each open bracket
    joined, after_operand = -1, False
    for index, item in enumerate(items):
        if index == joined:
            continue
        if item.kind == "open":
            singles.append(0)
        elif item.kind == "close" and len(singles) > 1:
            singles.pop()
        elif item.kind == "relation" and len(singles) == 1:
            in_norm, singles = False, [0]
        elif item.kind == "bar" and item.text == "|":
            partner = following.get(index + 1)
            if is_double(index) and not singles[-1] and (in_norm or partner is None or is_double(partner)):
                item.text, in_norm, joined = r"\|", not in_norm, index + 1
            else:
                closes = singles[-1] and after_operand
                singles[-1] += -1 if closes else 1
                after_operand = bool(closes)
        if item.kind != "bar":
            after_operand = item.kind in OPERAND_END_KINDS
        result.append(item)
    return result


def _mark_inner_products(items: list[Item]) -> None:
    opener, commas = None, 0
    for index, item in enumerate(items):
        if item.kind == "comma":
            commas += 1
        elif item.kind == "relation":
            if item.text == ">" and opener is not None and commas:
                nothing_before = opener == 0 or items[opener - 1].kind not in OPERAND_END_KINDS
                after = items[index + 1] if index + 1 < len(items) else None
                nothing_after = (
                    after is None
                    or after.is_separated
                    or after.kind in {*INFIX_KINDS, "close", "sup", "sub", "comma", "stop"}
                )
                if nothing_before or nothing_after:
                    items[opener].kind, item.kind = "open", "close"
            opener, commas = index if item.text == "<" else None, 0


def _mark_lattice_operators(items: list[Item]) -> None:
    r"""Make `\wedge` and `\vee` binary operators, unless they stand between two relations."""
    is_top_level = compute_top_level_flags(items)
    for index, item in enumerate(items):
        if item.kind != "arrow" or item.text not in ("and", "or"):
            continue
        joins_relations = _has_relation(reversed(items[:index]), "open") and _has_relation(
            items[index + 1 :], "close"
        )
        is_chain_operand = is_top_level[index] and item.token.text in (r"\wedge", r"\vee") and not item.space
        if not item.starts_row and (is_chain_operand or not joins_relations):
            item.kind, item.text = "times", r"\wedge" if item.text == "and" else r"\vee"


def _has_relation(items: Iterable[Item], boundary: str) -> bool:
    """Return whether `items` contain a relation before the enclosing bracket, which has kind `boundary`."""
    depth = 0
    for item in items:
        depth += (item.kind in ("open", "close")) * (-1 if item.kind == boundary else 1)
        if depth < 0 or (not depth and item.kind in ("comma", "arrow")):
            return False
        if item.kind == "relation":
            return True
    return False
