"""Mistakes that students make, as edits to the tokens of one row of a display."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from bvsym.check import StepResult
from bvsym.documents.model import Display, Document

_OUTSIDE_SCRIPT = r"(?<![\^_])(?<![\^_]\{)"

# A description, a pattern over the LaTeX of the row, and the token that replaces the match.
_MISTAKE_PATTERNS = (
    ("a sign is wrong", rf"{_OUTSIDE_SCRIPT}\+", "-"),
    ("a sign is wrong", rf"(?<=[\w)\]}}|]) ?{_OUTSIDE_SCRIPT}-", "+"),
    ("a minus sign is lost", r"^ ?-", ""),
    ("a factor 2 is lost", r"(?:(?<=[-+(\[])|^) ?2(?= ?[A-Za-z\\(])", ""),
    ("a square is lost", r"\^(?:2|\{2\})", ""),
    ("a transpose is lost", r"\^(?:T|\\top|\{(?:T|\\top)\})", ""),
    ("an inverse is lost", r"\^\{-1\}", ""),
    ("a count is off by one", r"(?<=[nNdpkB]) ?[-+] ?1(?![\d.])", ""),
)


@dataclass(frozen=True)
class PlantedMistake:
    """Replace `tokens[start:stop]` of `Document.blocks[block_index]` by the token `replacement`, if any."""

    description: str
    block_index: int
    start: int
    stop: int
    replacement: str

    def apply(self, document: Document) -> Document:
        blocks = list(document.blocks)
        display = blocks[self.block_index]
        assert isinstance(display, Display)
        tokens = list(display.tokens)
        spelling = (
            f" {self.replacement}"
            if self.replacement and tokens[self.start].text == " "
            else self.replacement
        )
        tokens[self.start : self.stop] = [tokens[self.start]._replace(text=text) for text in spelling]
        blocks[self.block_index] = replace(display, tokens=tuple(tokens))
        return replace(document, blocks=tuple(blocks))


def generate_mistakes(document: Document, step: StepResult) -> Iterator[PlantedMistake]:
    """Yield the possible mistakes between the relation sign of `step` and the end of its side or row."""
    display = document.blocks[step.written.block] if step.written and not step.brace else None
    if not step.written or not isinstance(display, Display):
        return
    first = next((k + 1 for k, token in enumerate(display.tokens) if token.position == step.position), None)
    texts = [token.text for token in display.tokens[first:]] if first else []
    texts = texts[: next((k for k, text in enumerate(texts) if text in (r"\\", step.written.sign)), None)]
    offsets = list(accumulate(map(len, texts), initial=0))
    for description, pattern, replacement in _MISTAKE_PATTERNS:
        for match in re.finditer(pattern, "".join(texts)):
            start, stop = ((first or 0) + bisect_left(offsets, offset) for offset in match.span())
            yield PlantedMistake(description, step.written.block, start, stop, replacement)
