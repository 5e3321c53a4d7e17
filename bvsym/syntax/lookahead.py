"""Lookahead in a display: where rows end, and which construct starts at an item."""

from bvsym.syntax.connectives import classify_text
from bvsym.syntax.items import INFIX_KINDS, OPERAND_END_KINDS, Item, compute_top_level_flags
from bvsym.syntax.statements import STEP_SIGNS

SEPARATOR_KINDS = frozenset({"relation", "arrow", "qualifier", "remark", "comma", "stop", "colon"})
_CONDITION_SIGNS = frozenset({"<", ">", r"\le", r"\ge", r"\neq", r"\in", r"\notin"})
MAX_LOOKAHEAD = 24  # items


class Lookahead:
    def __init__(self, items: list[Item]) -> None:
        self.items = items
        self.top_level = compute_top_level_flags(items)
        classify_text(items, self.top_level)
        self.next_separators = [len(items)] * (len(items) + 1)  # the next one at or after each index
        self.row_ends = [len(items)] * (len(items) + 1)
        for index in reversed(range(len(items))):
            item, is_top_level = items[index], self.top_level[index]
            ends_row = index + 1 < len(items) and items[index + 1].starts_row and self.top_level[index + 1]
            self.row_ends[index] = index + 1 if ends_row else self.row_ends[index + 1]
            self.next_separators[index] = (
                index if is_top_level and item.kind in SEPARATOR_KINDS else self.next_separators[index + 1]
            )

    def get_item(self, index: int) -> Item | None:
        return self.items[index] if 0 <= index < len(self.items) else None

    def find_next_sign(self, index: int) -> int | None:
        """Return the index of the relation sign of the formula that starts at `index`, if it is in the same
        row.
        """
        end, separator = self.row_ends[index], self.next_separators[index]
        for _ in range(MAX_LOOKAHEAD):  # the names of `a, b \in S`
            if separator >= end or self.items[separator].text != "," or separator - index > MAX_LOOKAHEAD:
                break
            separator = self.next_separators[separator + 1]
        return separator if separator < end and self.items[separator].kind == "relation" else None

    def starts_claim(self, index: int) -> bool:
        r"""Return whether a claim starts at `index` and ends a qualifier, as `a_i` does in `\forall i, a_i =
        b_i`.
        """
        item, before, sign = self.items[index], self.items[index - 1], self.next_separators[index]
        is_separated = before.kind == "comma" or (item.is_separated and before.kind in OPERAND_END_KINDS)
        if not is_separated or item.kind in INFIX_KINDS or sign >= self.row_ends[index] or sign == index:
            return False
        end = min(self.row_ends[index], sign + MAX_LOOKAHEAD)
        return self.items[sign].text in STEP_SIGNS and not self.is_condition(index, end)

    def find_annotation_end(self, start: int) -> int:
        """Return the end of the qualifier or remark at `start`: the end of its row, an arrow, or the next
        relation of the chain.
        """
        end = self.row_ends[start - 1]
        for index in range(start, end):
            item, before = self.items[index], self.items[index - 1]
            if (
                self.top_level[index]
                and item.kind == "arrow"
                and item.token.text[:5] != r"\text"
                and item.text != "and"
            ):
                return index
            if self.top_level[index] and item.text == "implies":
                return index
            if (
                self.top_level[index]
                and item.kind == "relation"
                and (item.columns or before.kind == "remark")
            ):
                return index
        return end

    def find_condition_end(self, start: int) -> int | None:
        """Return the end of the range or condition at `start`, or None if none starts there."""
        sign = self.find_next_sign(start)
        if sign is None or sign - start > MAX_LOOKAHEAD or self.items[sign].columns:
            return None
        end = min(self.row_ends[start], sign + 2 * MAX_LOOKAHEAD)
        for index in range(sign + 2, end):
            item, before = self.items[index], self.items[index - 1]
            beside_dots = item.is_dots() or before.is_dots() or self.items[index - 2].is_dots()
            another = (
                (before.kind == "comma" or item.is_separated)
                and not beside_dots
                and self.find_next_sign(index)
            )
            if self.top_level[index] and (item.kind in ("arrow", "remark", "qualifier") or another):
                end = index
                break
        ranged = any(item.is_dots() for item in self.items[sign:end])
        own_row = self.items[start].starts_row
        return end if self.is_condition(start, end) and (ranged or not own_row) else None

    def is_condition(self, start: int, end: int) -> bool:
        """Return whether the items from `start` to `end` are a range, a membership, or a comparison of names
        and numbers.
        """
        items = self.items[start:end]
        sign = next((index for index, item in enumerate(items) if item.kind == "relation"), None)
        if not sign or any(item.kind not in ("symbol", "number", "comma", "sub") for item in items[:sign]):
            return False
        right = items[sign + 1 :]
        if items[sign].text == "=":
            return all(item.kind != "sub" for item in items[:sign]) and _is_range(right)
        if items[sign].text == r"\in":
            return not (right and right[0].font == "blackboard" and any(item.kind == "sup" for item in right))
        simple = all(
            item.kind in ("symbol", "number", "relation", "sub", "comma", "stop") for item in right[1:]
        )
        return items[sign].text in _CONDITION_SIGNS and simple


def _is_range(right: list[Item]) -> bool:
    dots = next((index for index, item in enumerate(right) if item.is_dots()), 0)
    return dots > 0 and right[0].kind != "open" and right[dots - 1].kind in ("comma", "number")
