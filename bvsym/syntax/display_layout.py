"""Segmentation of a display into chains, qualifiers and margin remarks."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bvsym.syntax import connectives
from bvsym.syntax.items import INFIX_KINDS, OPERAND_END_KINDS, Item, find_closing_bracket, is_aligned
from bvsym.syntax.lookahead import MAX_LOOKAHEAD, SEPARATOR_KINDS, Lookahead
from bvsym.syntax.statements import STEP_SIGNS, Qualifier
from bvsym.syntax.tree import Relation
from bvsym.syntax.words import to_plain_text

_NEVER_FIRST = frozenset({"relation", "times", "close", "sub", "sup", "prime", "seal", "evaluation"})
_OPERATORS = frozenset({"reduction", "integral", "nabla"})


@dataclass(slots=True)
class UnparsedChain:
    """A chain whose sides are not parsed yet."""

    connective: str = ""
    sides: list[list[Item]] = field(default_factory=lambda: [[]])
    signs: list[Item] = field(default_factory=list)
    qualifiers: list[Qualifier] = field(default_factory=list)
    remarks: dict[int, str] = field(default_factory=dict)  # LaTeX, by the number of the sign
    reasons: dict[int, list[Relation]] = field(default_factory=dict)  # likewise
    column: int | None = None  # that of its first aligned sign

    @property
    def last(self) -> Item | None:
        return self.sides[-1][-1] if self.sides[-1] else self.signs[-1] if self.signs else None


class DisplayLayout:
    """Splits items into chains.

    A `multline` has one formula over all rows; `gather` and cases have one per row.
    """

    def __init__(self, items: list[Item], environments: set[str], latex: Callable[[Item, Item], str]) -> None:
        self.items, self.get_latex = items, latex
        self.is_single_formula = bool(environments & {"multline", "multlined"})
        self.has_formula_per_row = bool(environments & {"gather", "gathered", "cases"})
        self.lookahead = Lookahead(items)
        self.chains = [UnparsedChain()]
        self.index = self.column = 0
        self.after_punctuation = self.in_constraints = False

    @property
    def current(self) -> UnparsedChain:
        return self.chains[-1]

    def split_chains(self) -> list[UnparsedChain]:
        while self.index < len(self.items):
            item = self.items[self.index]
            self.column = item.columns + (0 if item.starts_row else self.column)
            if item.is_separated and item.kind in INFIX_KINDS and self.lookahead.top_level[self.index]:
                self._resume_chain(item)
            if not self.lookahead.top_level[self.index]:
                self._append_item()
            elif item.kind in SEPARATOR_KINDS:
                getattr(self, f"_handle_{item.kind}")(item)
            elif (item.is_separated or item.space > 3 or self.after_punctuation) and self.current.last:
                self._handle_break(item, self.current.last)
            else:
                self._append_item()
        return [chain for chain in self.chains if chain.last]

    def _append_item(self) -> None:
        self.chains[-1].sides[-1].append(self.items[self.index])
        self.index += 1
        self.after_punctuation = False

    def _start_chain(self, connective: str = "") -> None:
        if self.current.last:
            self.chains.append(UnparsedChain())
        if self.in_constraints:
            self.current.qualifiers.append(Qualifier("subject to", understood=False))
        self.current.connective = connective or self.current.connective
        self.after_punctuation = False

    def _append_error(self, message: str, item: Item) -> None:
        self.current.sides[-1].append(
            Item("bad", message, item.token, start=item.start, stop=item.stop, row=item.row)
        )

    def _resume_chain(self, sign: Item) -> None:
        """Select the chain that the leading `sign` continues when the row above has several."""
        last = self.current.last
        leads = sign.starts_row or (sign.columns > 1 and sign.kind == "relation")
        if not (last and leads) or (
            sign.kind != "relation" and self.lookahead.find_next_sign(self.index) is not None
        ):
            return
        row = last.row if sign.starts_row else sign.row - 1
        above = [
            chain
            for chain in self.chains[-MAX_LOOKAHEAD:]
            if chain.signs and chain.last and chain.last.row == row
        ]
        if sign.starts_row and len(above) < 2:
            return
        chosen = [chain for chain in above if chain.column == self.column]
        if sign.starts_row:
            chosen = chosen or [above[0], *(chain for chain in above[1:] if chain.connective != "where")]
            if len(chosen) > 1 or (chosen[0] is not above[-1] and above[-1].connective in ("implies", "iff")):
                self._start_chain()
                self._append_error(
                    "the row above holds several formulas, and this may continue any of them", sign
                )
                return
        if chosen:
            nearby = self.chains[-MAX_LOOKAHEAD:]
            self.chains[-MAX_LOOKAHEAD:] = [*(chain for chain in nearby if chain is not chosen[0]), chosen[0]]

    def _handle_relation(self, sign: Item) -> None:
        chain, following = self.current, self.lookahead.find_next_sign(self.index + 1)
        self.index += 1
        self.after_punctuation = False
        has_step = bool(chain.signs) and chain.signs[-1].text in STEP_SIGNS
        if sign.text == r"\to" and not sign.note and following and (has_step or not chain.last):
            self._start_chain("implies")
        elif sign.text == r"\gets" and has_step and (sign.is_separated or sign.space) and not sign.starts_row:
            self.index -= 1
            self._consume_remark()
        elif chain.signs and not chain.sides[-1] and sign.starts_row and chain.signs[-1].text == sign.text:
            chain.signs[-1] = sign  # repeated across the row break
        else:
            if chain.column is None and is_aligned(self.items, self.index - 1):
                chain.column = self.column
            chain.signs.append(sign)
            chain.sides.append([])

    def _handle_arrow(self, arrow: Item) -> None:
        self.index += 1
        following = self.lookahead.get_item(self.index)
        if following and following.kind == "relation" and self.current.sides[-1] and following.is_separated:
            return  # "and so" between two rows of one chain
        self._start_chain(arrow.text)

    def _handle_comma(self, mark: Item) -> None:
        before, after = self.lookahead.get_item(self.index - 1), self.lookahead.get_item(self.index + 1)
        if after is None or after.starts_row or after.kind in SEPARATOR_KINDS or not self.current.last:
            separates = True
        elif (
            after.is_dots() or (before and before.is_dots()) or (mark.text == "," and not self.current.signs)
        ):
            separates = False
        elif mark.kind == "stop" or (
            before and before.kind == after.kind == "number" and after.start == mark.stop
        ):
            separates = after.is_separated
        else:
            separates = after.is_separated or self.lookahead.find_next_sign(self.index + 1) is not None
        if separates:
            self.index += 1
            self.after_punctuation = True
        else:
            self._append_item()

    _handle_stop = _handle_comma

    def _handle_colon(self, colon: Item) -> None:
        chain, sign = self.current, self.lookahead.find_next_sign(self.index + 1)
        if (
            chain.signs
            and self.current.signs[-1].text == "="
            and sign is None
            and self.lookahead.get_item(self.index + 1)
        ):
            self._append_item()
        elif sign is not None and self.items[sign].text in (r"\to", r"\mapsto"):
            self._handle_relation(colon)
        elif not (chain.signs or colon.is_separated) and _is_ratio(
            chain.sides[0], self.lookahead.get_item(self.index + 1)
        ):
            self._append_item()  # a ratio
        elif chain.sides[0] and not chain.signs:  # a hypothesis or a case, as in `H_0: \beta = 0`
            label = chain.sides[0]
            chain.qualifiers.append(Qualifier(self.get_latex(label[0], colon), understood=False))
            chain.sides, self.index = [[]], self.index + 1
        else:
            self.index += 1
            self.after_punctuation = True

    def _handle_qualifier(self, word: Item) -> None:
        end = self.lookahead.find_annotation_end(self.index + 1)
        indices = range(self.index + 2, end)
        colon = next(
            (
                index
                for index in indices
                if self.lookahead.top_level[index] and self.items[index].kind == "colon"
            ),
            None,
        )
        claim = next(
            (
                index
                for index in indices
                if self.lookahead.top_level[index] and self.lookahead.starts_claim(index)
            ),
            None,
        )
        if self.current.last and not (word.starts_row and (colon or claim)):
            self._consume_qualifier(self.index, claim if claim and word.text.startswith("for ") else end)
            return
        self._start_chain()
        self._consume_qualifier(self.index, colon or claim or end)
        self.after_punctuation = False

    def _consume_qualifier(self, start: int, end: int, items: list[Item] | None = None) -> None:
        text = to_plain_text(self.get_latex(self.items[start], self.items[end - 1]))
        self._add_qualifier(
            connectives.parse_qualifier(items or self.items[start:end], text), self.items[start].row
        )
        self.index, self.after_punctuation = end, True

    def _add_qualifier(self, qualifier: Qualifier, row: int) -> None:
        """Add `qualifier` to the chains of `row`, back to the last arrow."""
        self.current.qualifiers.append(qualifier)
        for later, earlier in zip(
            self.chains[:-MAX_LOOKAHEAD:-1], self.chains[-2:-MAX_LOOKAHEAD:-1], strict=False
        ):
            if later.connective in ("implies", "iff", "implied") or not (later.last and earlier.last):
                return
            if earlier.last.row != row:
                return
            earlier.qualifiers.append(qualifier)

    def _handle_remark(self, remark: Item) -> None:
        after = self.lookahead.get_item(self.index + 1)
        self.in_constraints |= remark.text.lower().startswith(("s.t", "subject to"))
        leads = after is not None and not after.starts_row and (remark.starts_row or not self.current.last)
        if not (leads and not (self.current.last and connectives.is_reason(remark.text))):
            self._consume_remark()
            return
        self.index += 1
        if after and after.kind == "relation":
            comments = connectives.is_reason(remark.text) or remark.text.endswith(":")
            if self.current.last and comments:
                return
            if not (comments and after.columns):
                self._start_chain()
                self._append_error(f"the text `{remark.text}` is no name", remark)
                return
        self._start_chain()
        if connectives.is_restrictive(remark.text) or not (
            remark.text.endswith(":") or connectives.is_reason(remark.text)
        ):
            self.current.qualifiers.append(Qualifier(remark.text, understood=False))

    def _consume_remark(self, end: int | None = None) -> None:
        first, chain = self.items[self.index], self.current
        end = end or self.lookahead.find_annotation_end(self.index + 1)
        latex = self.get_latex(first, self.items[end - 1])
        text = to_plain_text(latex)
        is_text = first.kind == "remark" and first.text not in ("", "because")
        is_separated = (
            first.is_separated or self.after_punctuation or not is_text or connectives.is_reason(text)
        )
        if connectives.is_restrictive(text) or not is_separated:
            self._add_qualifier(Qualifier(text, understood=False), first.row)
        changes_operand = connectives.is_arithmetic(text) or any(
            item.kind not in ("remark", "comma", "stop") for item in self.items[self.index : end]
        )
        if not is_separated and not connectives.is_restrictive(text) and changes_operand:
            self._append_error(f"the text `{first.text}` is not understood inside a formula", first)
        remark_items, self.index = self.items[self.index : end], end
        if chain.signs:
            sign_index = len(chain.signs) - 1
            chain.reasons.setdefault(sign_index, []).extend(
                connectives.extract_reason_equations(remark_items, text)
            )
            chain.remarks[sign_index] = f"{chain.remarks.get(sign_index, '')} {latex}".strip()

    def _handle_break(self, item: Item, last: Item) -> None:
        """Decide whether an item after a space, a column, a row break or punctuation joins its side."""
        side, signs = self.current.sides[-1], self.current.signs
        if last.kind in ("sign", "times") and item.starts_row and item.text == last.text != "+":
            if item.kind == "sign":
                self._append_error(
                    "a minus ends one row and starts the next, and may be meant once or twice", item
                )
            side.pop(-1 - (item.kind == "sign"))
        elif last.kind not in OPERAND_END_KINDS or _expects_operand(side) or item.kind in _NEVER_FIRST:
            pass
        elif signs and self._consume_annotation(item):
            return
        elif item.is_separated or self.after_punctuation:
            decision = self._starts_chain(item)
            if decision is None:
                self._append_error("this may go on with the formula before it or start another", item)
            elif decision:
                self._start_chain()
        self._append_item()

    def _consume_annotation(self, item: Item) -> bool:
        """Consume a remark or a qualifier that has no introducing word, and return whether there was one."""
        after, is_separated = (
            self.lookahead.get_item(self.index + 1),
            item.is_separated or self.after_punctuation,
        )
        end = self.lookahead.row_ends[self.index]
        after_bar = item.kind == "bar" and after is not None and after.kind in ("remark", "text")
        if (
            item.kind == "bar" and item.is_separated and after and after.kind in ("sign", "times")
        ):  # `| \cdot 2`
            rest = range(self.index + 1, end)
            after_bar = len(rest) < MAX_LOOKAHEAD and all(self.items[index].kind != "bar" for index in rest)
        lone_word = (
            item.is_separated and self.index + 1 == end and item.font == "upright" and len(item.text) > 2
        )
        has_text = item.is_separated and connectives.is_margin_remark(
            self.items[self.index : min(end, self.index + MAX_LOOKAHEAD)]
        )
        if (after_bar or lone_word or has_text) and not item.starts_row:
            self._consume_remark()
        elif item.kind == "open" and (close := find_closing_bracket(self.items, self.index)) < end:
            inside, following = self.items[self.index + 1 : close], self.lookahead.get_item(close + 1)
            if following and close + 1 < end and following.kind not in ("comma", "stop", "remark"):
                return False
            has_text = any(
                part.kind in ("text", "remark") and (part.note or part is after) for part in inside
            )
            if item.starts_row and not has_text:
                return False
            if is_separated and (
                self.lookahead.is_condition(self.index + 1, close) or (after and after.kind == "qualifier")
            ):
                self._consume_qualifier(self.index, close + 1, inside)
            elif has_text or (
                is_separated and (_is_label(inside) or any(part.kind == "relation" for part in inside))
            ):
                self._consume_remark(close + 1)
            else:
                return False
        elif is_separated and (stop := self.lookahead.find_condition_end(self.index)):
            self._consume_qualifier(self.index, stop)
        else:
            return False
        return True

    def _starts_chain(self, item: Item) -> bool | None:
        """Return whether `item` starts a new chain, or None if the layout is ambiguous."""
        chain, sign = self.current, self.lookahead.find_next_sign(self.index)
        if item.text == "+" or (self.is_single_formula and not self.after_punctuation):
            return False
        if not chain.signs:
            if _is_label(chain.sides[0][1:-1]) or self.after_punctuation:
                return True
            if item.kind == "sign" or (item.columns and not item.starts_row):
                return False
            if item.starts_row:
                return None if sign is not None and (item.columns or item.space) else not item.space
            return None
        if item.kind == "sign":
            if sign is None:
                return False
            if self.after_punctuation or self.has_formula_per_row or is_aligned(self.items, sign):
                return True
            return False if item.starts_row and self._is_indented(item) else None
        separator = self.lookahead.get_item(self.lookahead.next_separators[self.index])
        if (
            sign is not None
            or self.after_punctuation
            or (separator and separator.kind == "colon" and separator.row == item.row)
        ):
            return True
        if item.starts_row and self._is_indented(item):
            return False
        below = self.lookahead.get_item(self.lookahead.row_ends[self.index])
        return True if item.starts_row and below and below.kind == "relation" else None

    def _is_indented(self, item: Item) -> bool:
        """Whether a row starts to the right of where its chain did."""
        first = self.current.sides[0][0] if self.current.sides[0] else None
        return first is None or (item.columns, item.space) > (first.columns, first.space)


def _expects_operand(side: list[Item]) -> bool:
    base = next((item for item in reversed(side[-4:]) if item.kind not in ("sub", "sup", "seal")), None)
    return base is not None and base.kind in _OPERATORS


def _is_ratio(before: list[Item], after: Item | None) -> bool:
    """Return whether a colon between `before` and `after` may divide, unlike that of the label `H_0:`."""
    if [item.kind for item in before] == ["number"]:
        return True
    if not before or after is None or after.is_separated or after.space:
        return False
    first = before[0]
    is_variable = first.kind == "symbol" and not first.font and (len(before) == 1 or first.text.islower())
    return is_variable or first.kind == "number" or any(item.kind == "sign" for item in before)


def _is_label(inside: list[Item]) -> bool:
    return 0 < len(inside) < 4 and all(
        item.kind == "number" or item.text in ("*", r"\dagger") for item in inside
    )
