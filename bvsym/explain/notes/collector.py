"""Accumulate the text that a converter emits into paragraphs, headings and tables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bvsym.explain.model import Block, Heading, Inline, Math, Paragraph, Span, Style, Table, Text
from bvsym.explain.notes.equation_numbers import NumberedRow
from bvsym.explain.notes.placeholders import PLACEHOLDER, Slot

_REFERENCE_SCHEME = "label:"  # of a link whose text is still the template of an unresolved reference


@dataclass(frozen=True)
class Notes:
    """`equations` holds the numbered rows of each display, by its index in the document's blocks."""

    title: Text
    items: Sequence[Block | Slot]
    equations: Mapping[int, Sequence[NumberedRow]]


def get_equation_anchor(tag: str) -> str:
    return "equation-" + re.sub(r"[^A-Za-z0-9.]", lambda match: f"_{ord(match[0]):x}", tag)


class NotesCollector:
    """`label` and `marker` apply to the next paragraph. `numbers` maps labels to what a reference prints."""

    def __init__(self, fragments: Sequence[Slot | Math | Span]) -> None:
        self._fragments = fragments
        self._items: list[Block | Slot] = []
        self._text: list[Inline] = []
        self._is_capturing = False
        self.styles: frozenset[Style] = frozenset()
        self.title: Text = ()
        self.target = self.label = self.marker = ""
        self.depth = 0
        self.numbers: dict[str, str] = {}

    def add_text(self, text: str) -> None:
        for index, piece in enumerate(PLACEHOLDER.split(text)):
            if index % 2 == 0:
                self._add_string(piece)
            elif not isinstance(fragment := self._fragments[int(piece)], Slot):
                self.add_inline(fragment)
            elif not self._is_capturing:  # the builder shows a skipped slot before the next one
                self.add_block(fragment)

    def add_inline(self, inline: Inline) -> None:
        self._text.append(inline)

    def add_reference(self, label: str, template: str = "{}") -> None:
        """Add a reference to `label`. Its number replaces the braces of `template`."""
        self.add_inline(Span(template, target=_REFERENCE_SCHEME + label.strip()))

    def add_block(self, block: Block | Slot) -> None:
        self.end_paragraph(keeps_empty=isinstance(block, Slot | Table))
        self._items.append(block)

    def end_paragraph(self, keeps_empty: bool = False) -> None:
        """End the paragraph. With `keeps_empty`, a pending label or marker is emitted even without text."""
        if self._is_capturing:
            self._add_string(" ")
        elif (text := self._take_text()) or (keeps_empty and (self.label or self.marker)):
            self._items.append(Paragraph(text, self.label, self.marker, self.depth))
            self.label = self.marker = ""

    @contextmanager
    def apply_style(self, style: Style) -> Iterator[None]:
        outer_styles = self.styles
        self.styles |= {style}
        yield
        self.styles = outer_styles

    @contextmanager
    def capture_text(self) -> Iterator[list[Inline]]:
        """Divert the text of the `with` block to the yielded list, as for a heading or a table cell."""
        captured: list[Inline] = []
        outer_text, was_capturing = self._text, self._is_capturing
        self._text, self._is_capturing = [], True
        yield captured
        captured += self._take_text()
        self._text, self._is_capturing = outer_text, was_capturing

    def finish(self, equations: Mapping[int, Sequence[NumberedRow]]) -> Notes:
        tags = {label: row.tag for rows in equations.values() for row in rows for label in row.labels}

        def resolve_references(text: Text) -> Text:
            return [self._resolve_reference(part, tags) for part in text]

        items = list(self._items)
        for index, item in enumerate(items):
            if isinstance(item, Paragraph | Heading):
                items[index] = replace(item, text=resolve_references(item.text))
            elif isinstance(item, Table):
                header, *rows = ([*map(resolve_references, row)] for row in (item.header, *item.rows))
                items[index] = Table(header, rows)
        return Notes(resolve_references(self.title), items, equations)

    def _resolve_reference(self, part: Inline, tags: Mapping[str, str]) -> Inline:
        if not isinstance(part, Span) or not part.target.startswith(_REFERENCE_SCHEME):
            return part
        label = part.target.removeprefix(_REFERENCE_SCHEME)
        if label in tags:
            return Span(part.text.format(tags[label]), target="#" + get_equation_anchor(tags[label]))
        return part.text.format(self.numbers.get(label, label))

    def _add_string(self, text: str) -> None:
        text = re.sub(r"[ \t\r\n]+", " ", text)
        last = self._text[-1] if self._text else None
        if self.styles or self.target:
            if isinstance(last, Span) and (last.styles, last.target) == (self.styles, self.target):
                self._text.pop()
                text = last.text + text
            self._text += [Span(text, self.styles, self.target)] if text else []
        elif isinstance(last, str):
            self._text[-1] = re.sub("  +", " ", last + text)
        elif text:
            self._text.append(text)

    def _take_text(self) -> Text:
        text, self._text = self._text, []
        for end, strip in ((0, str.lstrip), (-1, str.rstrip)):
            while text and not isinstance(part := text[end], Math):
                if stripped := strip(part if isinstance(part, str) else part.text):
                    text[end] = stripped if isinstance(part, str) else replace(part, text=stripped)
                    break
                text.pop(end)
        return text
