"""Replace each formula and declaration that the document reader found by a placeholder.

The markup libraries then parse only prose, and the page shows exactly the formulas that were checked.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bvsym.documents.files import FORMATS
from bvsym.documents.model import Directive, Display, Document, Formula, Heading, Prose, Source
from bvsym.explain.model import Math, Span, Style
from bvsym.syntax import read_formula
from bvsym.syntax.statements import Unreadable

PLACEHOLDER = re.compile("\ue000([0-9]+)\ue001")

_ESCAPES = str.maketrans({"\a": r"\a", "\b": r"\b", "\v": r"\v", "\f": r"\f"})
_LATEX_INCLUDE = re.compile(
    r"(?<!\\)%.*|\\(?:sub)?import\s*\{[^{}]*\}\s*\{([^{}]+)\}"
    r"|\\(?:input|include|subfile)(?:\s*\{([^{}]+)\}|\s+([\w./-]+))"
)
_MARKDOWN_INCLUDE = re.compile(
    r"\{\{<\s*include\s+([^\s>]+)\s*>\}\}|```+\{include\}\s*(\S+)[^`]*```+|--8<--\s*\"([^\"]+)\"|\\input\{([^{}]+)\}"
)


class Slot(NamedTuple):
    """The position in the notes of the display or declaration `Document.blocks[index]`."""

    index_in_document: int


def get_damaged_source(document: Document, formula: Formula) -> str:
    """Return `formula` as it was typed if it is damaged, and otherwise the empty string."""
    trees = (side.tree for chain in read_formula(formula) for side in chain.sides)
    if not formula.flaw and not any(isinstance(t, Unreadable) and "is damaged" in t.message for t in trees):
        return ""
    source = document.sources[formula.position.path, formula.position.cell]
    return source.text[slice(*formula.span)].translate(_ESCAPES).strip()


class MaskedSources:
    """`fragments[n]` is what placeholder `n` stands for."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.fragments: list[Slot | Math | Span] = []
        self._spans: dict[Source, list[tuple[int, int, int]]] = defaultdict(list)
        self._active_sources: list[Source] = []
        for formula, fragment in self._collect_fragments():
            source = document.sources[formula.position.path, formula.position.cell]
            start, end = _find_comment(source, formula) if isinstance(formula, Directive) else formula.span
            self._spans[source].append((start, end, len(self.fragments)))
            self.fragments.append(fragment)

    def get_main_sources(self) -> list[Source]:
        """Return the text of the document's own file, or the cells of a notebook."""
        return [source for source in self._document.sources.values() if source.path == self._document.path]

    def mask_source(self, source: Source, is_latex: bool) -> str:
        """Return the text of `source` with placeholders, and with the files that it includes spliced in."""
        pieces, offset = [], 0
        for start, end, number in sorted(self._spans[source], key=lambda span: (span[0], -span[1], -span[2])):
            if start >= offset:
                pieces += [source.text[offset:start].replace("\ue000", ""), f"\ue000{number}\ue001"]
                offset = end
        pieces.append(source.text[offset:].replace("\ue000", ""))
        self._active_sources.append(source)
        pattern = _LATEX_INCLUDE if is_latex else _MARKDOWN_INCLUDE
        text = pattern.sub(lambda match: self._splice_include(match, is_latex), "".join(pieces))
        self._active_sources.pop()
        return text

    def _splice_include(self, match: re.Match[str], is_latex: bool) -> str:
        if not match.lastindex:
            return match[0]
        parts = tuple(part for part in Path(match[match.lastindex].strip()).parts if part != "..")
        for source in self._document.sources.values():
            path = Path(source.path)
            is_match = any(name.parts[-len(parts) :] == parts for name in (path, path.parent / path.stem))
            is_same_format = (FORMATS.get(path.suffix.lower()) == "latex") == is_latex
            if is_match and is_same_format and source not in self._active_sources:
                return self.mask_source(source, is_latex) + "\n"
        return ""

    def _collect_fragments(self) -> Iterator[tuple[Formula, Slot | Math | Span]]:
        for index, block in enumerate(self._document.blocks):
            if isinstance(block, Display | Directive):
                yield block, Slot(index)
            elif isinstance(block, Prose | Heading):
                for formula in (part for part in block.parts if isinstance(part, Formula)):
                    typed = get_damaged_source(self._document, formula)
                    yield formula, Span(typed, frozenset({Style.CODE})) if typed else Math(formula.latex)


def _find_comment(source: Source, directive: Directive) -> tuple[int, int]:
    """Return the span of the `%` or `<!-- -->` comment that holds `directive`."""
    text = source.text
    line_start = sum(len(line) + 1 for line in source.lines[: directive.position.line - 1])
    offset = line_start + directive.position.column - 1
    if percent := re.search(r"%+\s*bvsym", text[line_start:offset]):
        return line_start + percent.start(), line_start + len(source.lines[directive.position.line - 1])
    start, end = text.rfind("<!--", 0, offset), text.find("-->", offset)
    return (start, end + len("-->")) if min(start, end) >= 0 else (offset, offset)
