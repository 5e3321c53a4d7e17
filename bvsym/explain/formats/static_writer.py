"""The base class of the Markdown and LaTeX writers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from bvsym.explain.figures.figure import Figure
from bvsym.explain.formats.latex_normalization import is_standard, normalize_latex
from bvsym.explain.formats.legend import VERDICT_MEANINGS
from bvsym.explain.model import (
    AnswerSpace,
    Block,
    Code,
    Derivation,
    Given,
    Givens,
    Heading,
    Inline,
    Math,
    Paragraph,
    Row,
    Span,
    Style,
    Table,
    Text,
    WalkthroughData,
)

BLANK = r"\underline{\qquad\qquad\qquad\qquad\qquad}"


class StaticWriter(ABC):
    """Renders blocks in order.

    The abstract methods supply the markup, and receive text that is already rendered.
    """

    @abstractmethod
    def escape_text(self, text: str) -> str: ...

    @abstractmethod
    def render_formula(self, latex: str) -> str: ...

    @abstractmethod
    def render_style(self, text: str, style: Style) -> str: ...

    @abstractmethod
    def render_link(self, text: str, target: str) -> str: ...

    @abstractmethod
    def render_code(self, text: str) -> str: ...

    @abstractmethod
    def render_indented(self, text: str, marker: str, depth: int) -> str: ...

    @abstractmethod
    def render_answer_space(self, prompt: str) -> str: ...

    @abstractmethod
    def render_heading(self, level: int, text: str) -> str: ...

    @abstractmethod
    def render_list(self, items: Sequence[str]) -> str: ...

    @abstractmethod
    def render_table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str: ...

    @abstractmethod
    def render_figure(self, figure: Figure) -> str: ...

    @abstractmethod
    def render_derivation(self, derivation: Derivation) -> str: ...

    def render_text(self, parts: Text) -> str:
        return "".join(map(self._render_inline, parts))

    def render_bold(self, text: str) -> str:
        return self.render_style(text, Style.STRONG)

    def _render_inline(self, part: Inline) -> str:
        if isinstance(part, Math):
            return self._render_math(part.latex)
        if isinstance(part, str):
            return self._render_plain(part)
        return self._render_span(part)

    def _render_span(self, span: Span) -> str:
        text = self._render_plain(span.text.strip())
        for style in sorted(span.styles) if text else ():
            text = self.render_style(text, style)
        text = self.render_link(text, span.target) if span.target else text
        return " " * span.text[:1].isspace() + text + " " * (span.text[-1:].isspace() and bool(text))

    def _render_plain(self, text: str) -> str:
        return self.escape_text(re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text))

    def _render_math(self, latex: str) -> str:
        """Render `latex` as a formula, or as source text if it could fail to compile or have side effects."""
        if not (normalized := normalize_latex(latex)):
            return ""
        return self.render_formula(normalized) if is_standard(normalized) else self._render_plain(latex)

    def render_overview(self, walkthrough: WalkthroughData) -> str:
        """Render the count and the meaning of each verdict, and the list of mistakes."""
        if not walkthrough.tally:
            return ""
        meanings = [
            f"{self.render_bold(f'{count} {verdict}.')} {self._render_plain(VERDICT_MEANINGS[verdict])}"
            for verdict, count in walkthrough.counts.items()
        ]
        mistakes = [
            self.render_link(f"Step {mistake.row.number}", f"#step-{mistake.row.number}")
            + self.render_text(
                [f" ({mistake.row.verdict}). ", Math(mistake.formula), " ", *mistake.row.reason]
            )
            for mistake in walkthrough.mistakes
        ]
        sections = [self.render_bold("Mistakes"), self.render_list(mistakes)] if mistakes else []
        return "\n\n".join((*sections, "Steps checked by bvsym:", self.render_list(meanings)))

    def render_blocks(self, blocks: Iterable[Block]) -> str:
        return "\n\n".join(filter(None, map(self.render_block, blocks)))

    def render_block(self, block: Block) -> str:
        match block:
            case Heading():
                return self.render_heading(
                    block.level, self.render_text([block.number, " ", *block.text]).strip()
                )
            case Paragraph():
                label = self.render_bold(self.render_text([block.label])) + " " if block.label else ""
                text = label + self.render_text(block.text).strip()
                return self.render_indented(text, block.marker, block.depth) if block.depth else text
            case Code():
                return self.render_code(block.text)
            case AnswerSpace():
                return self.render_answer_space(self._render_plain(block.prompt))
            case Table():
                return self._render_cells([block.header, *block.rows])
            case Givens():
                return self.render_list([self._render_given(item) for item in block.items])
            case Derivation():
                return self.render_derivation(block)
            case Figure():
                cells = [[[cell] for cell in row] for row in block.shown.table]
                return self.render_figure(block) + (f"\n\n{self._render_cells(cells)}" if cells else "")
        return ""

    def _render_cells(self, cells: Sequence[Sequence[Text]]) -> str:
        header, *rows = ([self.render_text(cell) for cell in row] for row in cells)
        return self.render_table(header, rows)

    def _render_given(self, given: Given) -> str:
        name = self.render_bold(f"({given.name})") + " " if given.name else ""
        return f"{name}{given.kind.capitalize()} {self.render_text(given.text)}"

    def render_reason(self, row: Row) -> str:
        """Render the one-line reason of a proved `row` without working, and the assumptions that it needs."""
        needs = f" Needs {', '.join(given.name for given in row.uses)}." if row.uses else ""
        return self.render_text([*(() if _shows_details(row) else row.reason), needs]).strip()

    def render_details(self, row: Row) -> str:
        """Render the working of `row`, or its diagnosis if it fails or is open."""
        return self.render_blocks(row.details) if _shows_details(row) else ""


def _shows_details(row: Row) -> bool:
    is_proved = row.verdict is not None and row.verdict.holds
    return not is_proved or any(isinstance(block, Derivation) for block in row.details)


def format_tags(tags: Sequence[str]) -> str:
    return " ".join(f"({tag})" for tag in tags)


def format_right_side(row: Row) -> str:
    return f"{row.sign} {BLANK if row.right is None else row.right}"
