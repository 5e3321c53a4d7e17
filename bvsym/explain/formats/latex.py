"""Render a walkthrough as a handout for pdfLaTeX, XeLaTeX or LuaLaTeX, with standard packages only."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from pylatexenc.latexencode import unicode_to_latex

from bvsym.explain.figures.figure import Figure
from bvsym.explain.formats.latex_normalization import is_standard
from bvsym.explain.formats.static_writer import StaticWriter, format_right_side, format_tags
from bvsym.explain.model import Derivation, Math, Row, Style, WalkthroughData
from bvsym.report.output import GENERATOR_MARK

_SPECIALS = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",
    "*": "{*}",
}
_STYLE_COMMANDS = {
    Style.CODE: "texttt",
    Style.EMPHASIS: "emph",
    Style.STRONG: "textbf",
    Style.STRIKETHROUGH: "textsl",
}
_SECTIONS = ("section", "subsection", "subsubsection")


def render_handout(walkthrough: WalkthroughData, figure_directory: str) -> str:
    """Render `walkthrough` as LaTeX that includes its PDF figures from `figure_directory`."""
    writer = _LatexWriter(figure_directory)
    title = rf"\title{{{writer.render_text(walkthrough.title)}}}\author{{}}\date{{}}"
    sections = (writer.render_overview(walkthrough), writer.render_blocks(walkthrough.blocks))
    body = "\n\n".join((title, r"\begin{document}\maketitle", *sections, "\\end{document}\n"))
    preamble = Path(__file__).with_name("preamble.tex").read_text(encoding="utf-8")
    declarations = (_declare_character(character) for character in sorted(set(body)) if ord(character) > 160)
    return "".join((f"% {GENERATOR_MARK}\n", preamble, *declarations, body))


def _declare_character(character: str) -> str:
    """Return the preamble line that defines how `character` is printed."""
    spelling = unicode_to_latex(character, unknown_char_warning=False)
    symbol = re.fullmatch(r"\\ensuremath\{(.+)\}", spelling)
    plain = unicodedata.normalize("NFKD", character)
    if symbol and is_standard(symbol[1]):
        return f"\\printas{{{character}}}{{{ord(character):04X}}}{{{spelling}}}\n"
    if character == "−":
        return "\\printas{−}{2212}{\\ensuremath{-}}\n"
    if character in "⁰⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉":
        script = "_" if character >= "₀" else "^"
        return f"\\printas{{{character}}}{{{ord(character):04X}}}{{\\ensuremath{{{{}}{script}{plain}}}}}\n"
    return f"\\fallback{{{character}}}{{{ord(character):04X}}}\n"


class _LatexWriter(StaticWriter):
    def __init__(self, figure_directory: str) -> None:
        self.figure_directory = figure_directory

    def escape_text(self, text: str) -> str:
        return text.translate(str.maketrans(_SPECIALS))

    def render_formula(self, latex: str) -> str:
        return rf"\({latex}\)"

    def render_style(self, text: str, style: Style) -> str:
        return rf"\{_STYLE_COMMANDS[style]}{{{text}}}"

    def render_link(self, text: str, target: str) -> str:
        address = self.render_text([target])
        return text if target.startswith("#") or address == text else rf"{text} (\texttt{{{address}}})"

    def render_code(self, text: str) -> str:
        lines = (rf"\mbox{{}}{self.render_text([line])}" for line in text.splitlines())
        return r"{\ttfamily\small\raggedright " + "\\newline\n".join(lines) + r"\par}"

    def render_indented(self, text: str, marker: str, depth: int) -> str:
        return rf"\indented{{{min(depth, 4)}}}{{{self.render_text([marker])}}}{{{text}}}"

    def render_answer_space(self, prompt: str) -> str:
        return rf"\answerspace{{{prompt}}}"

    def render_heading(self, level: int, text: str) -> str:
        return rf"\{_SECTIONS[min(level, len(_SECTIONS)) - 1]}*{{{text}}}"

    def render_list(self, items: Sequence[str]) -> str:
        return "\\begin{givens}\n" + "".join(f"\\item {item}\n" for item in items) + r"\end{givens}"

    def render_table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        head, *lines = (" & ".join(row) + r" \\" for row in (header, *rows))
        columns = rf"\fitted{{\begin{{tabular}}{{{'l' * len(header)}}}"
        return "\n".join((columns, r"\toprule", head, r"\midrule", *lines, r"\bottomrule", r"\end{tabular}}"))

    def render_figure(self, figure: Figure) -> str:
        path, caption = f"{self.figure_directory}/{figure.name}.pdf", self.escape_text(figure.static_caption)
        return rf"\plate{{{path}}}{{{figure.title}}}{{{caption}}}"

    def render_derivation(self, derivation: Derivation) -> str:
        lines = [rf"\result{{{self.render_text([derivation.caption])}}}"] if derivation.caption else []
        start, is_single_row = self.render_text([Math(derivation.start)]), len(derivation.rows) == 1
        if derivation.source:
            lines.append(self.render_code(derivation.source))
        elif derivation.start and not is_single_row:
            tags = self.render_text([format_tags(derivation.tags)])
            lines.append(rf"\step{{}}{{{start}}}{{{tags}}}\nopagebreak")
        for row in derivation.rows:
            side = self.render_text([Math("{} " + format_right_side(row))])
            formula = f"{start} {side}" if is_single_row else rf"\quad{side}"
            lines.append(self._render_row(row, "" if derivation.source else formula))
        return "\n".join(lines) + "\n\\medskip"

    def _render_row(self, row: Row, formula: str) -> str:
        margin = self.render_text([format_tags(row.tags)])
        if row.verdict:
            command = r"\holds" if row.verdict.holds else r"\fails" if row.verdict.fails else r"\open"
            margin += f" {command}{{{row.verdict}}}"
        step = rf"\step{{{row.number or ''}}}{{{formula}}}{{{margin}}}"
        flag = self.render_bold(f"{row.flag.capitalize()}.") if row.flag else ""
        notes = (flag, self.render_text(row.remark), self.render_reason(row), self.render_details(row))
        return f"{step}\n\\begin{{why}}{' '.join(filter(None, notes))}\\end{{why}}" if any(notes) else step
