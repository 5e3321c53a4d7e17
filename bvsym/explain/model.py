"""The data model of a walkthrough, from which every output format is rendered."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from bvsym.check.results import Report, Verdict
from bvsym.explain.figures.figure import Figure

_MAX_LISTED_LENGTH = 160  # characters of LaTeX


@dataclass(frozen=True)
class Math:
    latex: str


class Style(StrEnum):
    """An inline style. The value is its HTML element."""

    CODE = "code"
    EMPHASIS = "em"
    STRONG = "strong"
    STRIKETHROUGH = "s"


@dataclass(frozen=True)
class Span:
    """Text with `styles`, and with a link to `target`: a web address, or `#anchor` within the walkthrough."""

    text: str
    styles: frozenset[Style] = frozenset()
    target: str = ""


type Inline = str | Math | Span
type Text = Sequence[Inline]


def parse_text(sentence: str) -> Text:
    """Split `sentence` into plain strings and the formulas between dollar signs."""
    pieces = re.split(r"\$([^$]+)\$", sentence)
    return tuple(Math(piece) if index % 2 else piece for index, piece in enumerate(pieces) if piece)


def format_plain_text(text: Text) -> str:
    return "".join(p.latex if isinstance(p, Math) else p.text if isinstance(p, Span) else p for p in text)


@dataclass(frozen=True)
class Heading:
    """Level 1 is a chapter, below the title. `number` is the author's section number, if any."""

    level: int
    text: Text
    number: str = ""


@dataclass(frozen=True)
class Paragraph:
    """`label` opens the paragraph in bold. `depth` counts the lists and quotations that enclose it.

    `marker` is the bullet or number of the list item that it starts.
    """

    text: Text
    label: str = ""
    marker: str = ""
    depth: int = 0


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Table:
    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]


@dataclass(frozen=True)
class AnswerSpace:
    """Empty space on an exercise sheet, with a `prompt` above it."""

    prompt: str


@dataclass(frozen=True)
class Given:
    """A declaration. One with a `name`, such as A3, is an assumption, which the steps in `needed_by` use."""

    text: Text
    kind: str
    name: str = ""
    needed_by: Sequence[int] = ()
    details: Sequence[Block] = ()


@dataclass(frozen=True)
class Givens:
    items: Sequence[Given]


@dataclass(frozen=True)
class Row:
    """A relation sign and the side after it. A step has a `number`; an exercise withholds its `verdict`.

    `right` is None where the student fills it in. `tags` are the author's equation numbers. `caused_by` is
    the number of the earlier wrong step through which this one fails. `flag` marks a row in an answer key.
    """

    sign: str
    right: str | None
    remark: Text = ()
    number: int | None = None
    tags: Sequence[str] = ()
    verdict: Verdict | None = None
    reason: Text = ()
    uses: Sequence[Given] = ()
    details: Sequence[Block] = ()
    caused_by: int | None = None
    flag: str = ""


@dataclass(frozen=True)
class Derivation:
    """A chain of relations. `start` is empty if it continues the previous chain.

    `tags` number a formula that has no rows. A damaged formula has `source`, shown in place of its sides.
    """

    start: str
    rows: Sequence[Row] = ()
    caption: str = ""
    tags: Sequence[str] = ()
    source: str = ""


@dataclass(frozen=True)
class NotebookCell:
    """Python `code` that only a notebook includes, after the sentence `introduction`."""

    introduction: str
    code: str


type Block = Heading | Paragraph | Code | Table | AnswerSpace | Givens | Derivation | NotebookCell | Figure


@dataclass(frozen=True)
class Mistake:
    """The failing step `row` of `blocks[block_index]`, and the later steps that fail only through it.

    `formula` is the step as LaTeX, or empty if it is too long for a list.
    """

    formula: str
    row: Row
    block_index: int
    consequences: Sequence[int]


@dataclass(frozen=True)
class WalkthroughData:
    """`report` holds the checker's results. `inputs` are the source files, which are never overwritten."""

    title: Text
    blocks: Sequence[Block]
    report: Report
    inputs: Sequence[str] = ()

    @property
    def steps(self) -> Iterator[Row]:
        derivations = (block for block in self.blocks if isinstance(block, Derivation))
        return (row for derivation in derivations for row in derivation.rows if row.number)

    @property
    def counts(self) -> Counter[Verdict]:
        """The number of steps that show each verdict."""
        return Counter(sorted((row.verdict for row in self.steps if row.verdict), key=list(Verdict).index))

    @property
    def tally(self) -> str:
        return ", ".join(f"{count} {verdict}" for verdict, count in self.counts.items())

    @property
    def mistakes(self) -> list[Mistake]:
        consequences = [row for row in self.steps if row.caused_by]
        return [
            Mistake(
                formula if len(formula := f"{left} {row.sign} {row.right}") <= _MAX_LISTED_LENGTH else "",
                row,
                index,
                [other.number for other in consequences if other.number and other.caused_by == row.number],
            )
            for index, block in enumerate(self.blocks)
            if isinstance(block, Derivation)
            for left, row in zip((block.start, *(row.right for row in block.rows)), block.rows, strict=False)
            if row.verdict and row.verdict.fails and not row.caused_by
        ]
