"""Number equations as LaTeX, MyST and Quarto do."""

import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from bvsym.documents.model import Display, Document, Position, Token, join_tokens

_ROW_NUMBERED_ENVIRONMENTS = ("align", "alignat", "flalign", "gather", "eqnarray", "IEEEeqnarray")
_SINGLY_NUMBERED_ENVIRONMENTS = ("equation", "multline", "dmath", "empheq")
_DEPTH_CHANGES = {"{": 1, r"\begin": 1, "}": -1, r"\end": -1}
_TAG = re.compile(r"\\tag\*?\s*\{((?:[^{}]|\{[^{}]*\})*)\}")


class NumberedRow(NamedTuple):
    """A row of a display that ends at `end`, is printed with the number `tag`, and defines `labels`."""

    end: Position
    tag: str
    labels: tuple[str, ...]


def number_equations(document: Document) -> dict[int, list[NumberedRow]]:
    """Return the numbered rows of each display, by its index in `document.blocks`."""
    counter = count(1)
    return {
        index: list(_number_rows(document, block, counter))
        for index, block in enumerate(document.blocks)
        if isinstance(block, Display)
    }


def _number_rows(document: Document, display: Display, counter: Iterator[int]) -> Iterator[NumberedRow]:
    source = document.sources[display.position.path, display.position.cell]
    is_starred = bool(re.match(r"\\begin\s*\{\w+\*\}", source.text[slice(*display.span)]))
    environments = (*_ROW_NUMBERED_ENVIRONMENTS, *_SINGLY_NUMBERED_ENVIRONMENTS)
    is_numbered = (display.environment in environments and not is_starred) or display.label is not None
    has_row_numbers = display.environment in _ROW_NUMBERED_ENVIRONMENTS or display.latex.count(r"\tag") > 1
    for tokens in _split_rows(display.tokens) if has_row_numbers else [list(display.tokens)]:
        latex = join_tokens(tokens)
        labels = (*re.findall(r"\\label\s*\{([^{}]*)\}", latex), *filter(None, [display.label]))
        if tag := _TAG.search(latex):
            yield NumberedRow(tokens[-1].position, tag[1].strip(), labels)
        elif latex and (is_numbered or labels) and not re.search(r"\\no(number|tag)\b", latex):
            yield NumberedRow(tokens[-1].position, str(next(counter)), labels)


def _split_rows(tokens: tuple[Token, ...]) -> list[list[Token]]:
    rows: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += _DEPTH_CHANGES.get(token.text, 0)
        if token.text == "\\\\" and depth <= 0:
            rows.append([])
        else:
            rows[-1].append(token)
    return rows
