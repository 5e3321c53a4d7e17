"""Render a walkthrough as Markdown with dollar-delimited mathematics, for GitHub, Jupyter and Quarto."""

import html
import re
from collections.abc import Sequence
from itertools import groupby
from urllib.parse import quote

from bvsym.explain.figures.figure import Figure
from bvsym.explain.formats.latex_normalization import is_standard, normalize_latex
from bvsym.explain.formats.static_writer import StaticWriter, format_right_side, format_tags
from bvsym.explain.model import Derivation, Math, Row, Style, Text, WalkthroughData, format_plain_text

_STYLE_DELIMITERS = {Style.EMPHASIS: "*", Style.STRONG: "**", Style.STRIKETHROUGH: "~~"}
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "[": "&#91;", "]": "&#93;"}


def render_markdown(walkthrough: WalkthroughData, figure_directory: str | None = None) -> str:
    """Render `walkthrough`.

    SVG figures are linked from `figure_directory`; without it only captions and tables are written.
    """
    writer = MarkdownWriter(figure_directory)
    return f"{writer.render_header(walkthrough)}\n\n{writer.render_blocks(walkthrough.blocks)}\n"


class MarkdownWriter(StaticWriter):
    def __init__(self, figure_directory: str | None = None) -> None:
        self.figure_directory = figure_directory

    def render_header(self, walkthrough: WalkthroughData) -> str:
        return f"# {self.render_text(walkthrough.title)}\n\n{self.render_overview(walkthrough)}".strip()

    def escape_text(self, text: str) -> str:
        return re.sub(r"[\\`*_|$#~&<>\[\]]", lambda match: _ENTITIES.get(match[0], "\\" + match[0]), text)

    def render_formula(self, latex: str) -> str:
        return f"${_escape_formula(latex)}$"

    def render_style(self, text: str, style: Style) -> str:
        if style is Style.CODE:  # escapes are literal in a code span
            source = html.unescape(re.sub(r"\\(.)", r"\1", text))
            return (
                f"{_choose_fence(source, 1)} {source} {_choose_fence(source, 1)}"
                if "`" in source
                else f"`{source}`"
            )
        return f"{_STYLE_DELIMITERS[style]}{text}{_STYLE_DELIMITERS[style]}"

    def render_link(self, text: str, target: str) -> str:
        return text if target.startswith("#") else f"[{text}]({quote(target, safe=':/?#=&%+@')})"

    def render_code(self, text: str) -> str:
        return f"{_choose_fence(text, 3)}\n{text}\n{_choose_fence(text, 3)}"

    def render_indented(self, text: str, marker: str, depth: int) -> str:
        prefix = (
            marker if re.fullmatch(r"\d+\.", marker) else f"- {self.escape_text(marker)}".removesuffix(" •")
        )
        return f"{' ' * 3 * min(depth - 1, 1)}{prefix} {text}" if marker else f"   {text}"

    def render_answer_space(self, prompt: str) -> str:
        return f"*{prompt}*" + "\n\n&nbsp;" * 3

    def render_heading(self, level: int, text: str) -> str:
        return f"{'#' * min(level + 1, 6)} {text}"

    def render_list(self, items: Sequence[str]) -> str:
        return "\n".join("- " + item.replace("\n", "\n  ").replace("\n  \n", "\n\n") for item in items)

    def render_table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))

    def render_figure(self, figure: Figure) -> str:
        image = (
            f"![{figure.title}]({quote(self.figure_directory)}/{figure.name}.svg)\n\n"
            if self.figure_directory
            else ""
        )
        return f"{image}**{figure.title}.** {self.escape_text(figure.static_caption)}"

    def render_derivation(self, derivation: Derivation) -> str:
        caption = self.render_bold(self.render_text([derivation.caption, "."])) if derivation.caption else ""
        display = (
            self.render_code(derivation.source) if derivation.source else self._render_display(derivation)
        )
        notes = [note for row in derivation.rows if (note := self._render_note(row))]
        return "\n\n".join(filter(None, (caption, display, self.render_list(notes))))

    def _render_display(self, derivation: Derivation) -> str:
        start = normalize_latex(derivation.start)
        sides = [normalize_latex(format_right_side(row)) for row in derivation.rows] or [""]
        margins = [_format_margin(row) for row in derivation.rows] or [[format_tags(derivation.tags)]]
        if not all(map(is_standard, filter(None, (start, *sides)))):
            lines: list[Text] = [
                [Math(side), " ", *margin] for side, margin in zip(sides, margins, strict=True)
            ]
            return "\n\n".join(map(self.render_text, [[Math(start)], *lines])).strip()
        rows = " \\\\\n".join(
            f"&{_escape_formula(side)} && {_escape_formula(_format_as_math(margin))}".strip(" &" * (not side))
            for side, margin in zip(sides, margins, strict=True)
        )
        return f"$$\n\\begin{{aligned}}\n{{}} {_escape_formula(start)} {rows}\n\\end{{aligned}}\n$$"

    def _render_note(self, row: Row) -> str:
        if not row.number:
            return ""
        verdict = f"{row.verdict.mark} {row.verdict}" if row.verdict else ""
        marks = ", ".join(filter(None, (verdict, row.flag)))
        label = self.render_bold(f"Step {row.number}: {marks}.") if marks else ""
        return f"{label} {self.render_reason(row)}".strip() + f"\n\n{self.render_details(row)}".rstrip()


def _choose_fence(code: str, minimum_length: int) -> str:
    return "`" * max([minimum_length, *(len(run) + 1 for run in re.findall("`+", code))])


def _format_margin(row: Row) -> Text:
    """Return what stands to the right of `row`: its remark, its equation numbers and its step number."""
    labels = (format_tags(row.tags), f"step {row.number}" if row.number else "")
    return [*row.remark, *(f" {label}" for label in labels if label)]


def _format_as_math(text: Text) -> str:
    pieces = []
    for is_math, parts in groupby(text, lambda part: isinstance(part, Math)):
        content = format_plain_text(list(parts))
        if not is_math and content:
            pieces.append(r"\text{" + re.sub(r"[\\{}$%&#_^~<>\[\]`*]", " ", content) + "}")
        elif is_standard(normalized := normalize_latex(content)):
            pieces.append(normalized)
    return " ".join(pieces)


def _escape_formula(latex: str) -> str:
    """Rewrite `latex` so that a parser without a math extension finds no tag, link or table cell in it."""
    spaced = re.sub(r"<(?=\S)|\](?=[(:])", r"\g<0> ", latex)
    return spaced.replace(r"\|", r"\Vert ").replace("|", r"\vert ").strip()
