"""The document model: blocks in reading order, with macros expanded and a source position for each token."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Literal, NamedTuple

type ScopeKind = Literal["theorem", "proof", "definition", "assumption", "example", "frame"]


class Position(NamedTuple):
    """A location in a source file. `line`, `column` and a notebook's `cell` start at 1."""

    path: str
    line: int
    column: int
    cell: int | None = None

    def __str__(self) -> str:
        cell = "" if self.cell is None else f":cell {self.cell}"
        return f"{self.path}{cell}:{self.line}:{self.column}"


class Source:
    """The text of one file, or of one cell of a notebook."""

    def __init__(self, path: str, text: str, cell: int | None = None) -> None:
        self.path, self.text, self.cell = path, text, cell

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines), initial=0))

    def get_position(self, offset: int) -> Position:
        line = bisect_right(self._line_starts, offset)
        return Position(self.path, line, offset - self._line_starts[line - 1] + 1, self.cell)


class Token(NamedTuple):
    r"""One character, one command such as `\\alpha`, or a run of whitespace as " ".

    A token from a macro body has the position of the macro call; arguments keep their own positions.
    """

    text: str
    source: Source
    offset: int

    @property
    def position(self) -> Position:
        return self.source.get_position(self.offset)


def join_tokens(tokens: tuple[Token, ...] | list[Token]) -> str:
    """Return the LaTeX source of `tokens`."""
    pieces: list[str] = []
    after_word = False
    for token in tokens:
        text = token.text
        pieces.append(" " + text if after_word and text[:1].isalpha() else text)
        after_word = text[:1] == "\\" and text[-1].isalpha()
    return "".join(pieces).strip()


class Flaw(NamedTuple):
    """An error that prevents a formula from being parsed, such as a recursive macro."""

    message: str
    position: Position


@dataclass(frozen=True, slots=True)
class Formula:
    """Mathematics inside a line of text.

    `span` holds the start and end offsets of the formula, delimiters included, in the source of `position`.
    """

    tokens: tuple[Token, ...]
    position: Position
    flaw: Flaw | None = None
    span: tuple[int, int] = field(default=(0, 0), kw_only=True, compare=False)

    @property
    def latex(self) -> str:
        """The formula with the author's macros expanded."""
        return join_tokens(self.tokens)


@dataclass(frozen=True, slots=True)
class Display(Formula):
    """Displayed mathematics, or a line of text that is only a relation sign and formulas.

    `environment` is `align`, `gather` and so on, without a star, or "" for `\\[` and `$$`. `label` is a
    label outside the mathematics, as in MyST and Quarto; `\\label` and `\\tag` remain in `tokens`.
    """

    environment: str = ""
    label: str | None = None


@dataclass(frozen=True, slots=True)
class Prose:
    """A paragraph or a list item: plain text without markup, and the formulas in it.

    A reference to an equation reads `(label)` in the text, and its label is listed in `cites`.
    """

    parts: tuple[str | Formula, ...]
    position: Position
    cites: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Heading:
    """A title. Level 1 is the highest; the title of a slide has level 4."""

    level: int
    parts: tuple[str | Formula, ...]
    position: Position


@dataclass(frozen=True, slots=True)
class Boundary:
    """The start or the end of a scope with a role.

    `kind` is `theorem` (lemmas, propositions, corollaries and claims too), `proof`, `definition`,
    `assumption`, `example` (exercises and remarks too) or `frame`. A paragraph that starts with
    "**Theorem:**" or "Proof." opens one too, which ends at the next such paragraph or heading.
    Every scope that opens is closed.
    """

    kind: ScopeKind
    opens: bool
    position: Position


@dataclass(frozen=True, slots=True)
class Directive(Formula):
    """The declaration after `bvsym:` in a comment. One inside a display is emitted before that display."""


@dataclass(frozen=True, slots=True)
class Notice:
    """A non-fatal diagnostic, such as a missing `\\input`."""

    message: str
    position: Position


type Block = Prose | Heading | Boundary | Display | Directive | Notice


@dataclass(frozen=True, slots=True)
class Macro:
    """A user-defined command.

    `default` is the optional first argument; `delimiters` are those of a paired delimiter.
    """

    body: tuple[Token, ...]
    argument_count: int = 0
    default: tuple[Token, ...] | None = None
    delimiters: tuple[tuple[Token, ...], tuple[Token, ...]] | None = None
    separators: tuple[str, ...] = ()  # of a `\def`: the token before the arguments and after each, or ""


@dataclass(frozen=True, slots=True)
class Document:
    """`blocks` starts with the directives of the context, if one was given.

    `includes` are the files that are part of the document. `dependencies` are those that only supplied
    macros, such as a chapter's main file. `sources` holds each text that a position may refer to, by path and
    cell.
    """

    path: str
    blocks: tuple[Block, ...]
    includes: tuple[Path, ...] = ()
    macros: dict[str, Macro] = field(default_factory=dict)
    sources: dict[tuple[str, int | None], Source] = field(default_factory=dict)
    dependencies: tuple[Path, ...] = ()

    def get_line(self, position: Position) -> str:
        """Return the source line that contains `position`."""
        return self.sources[position.path, position.cell].lines[position.line - 1]
