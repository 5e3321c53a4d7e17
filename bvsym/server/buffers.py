"""The text of a file, with conversion between source positions and protocol positions."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from bvsym.documents.files import FORMATS
from bvsym.documents.model import Position

# `str.splitlines`, which pygls uses, also splits at form feeds and U+2028, unlike the protocol.
_NEWLINE = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class Buffer:
    """One version of the file at the resolved `path`. `version` is None if the file is not open.

    Source lines and columns start at 1 and count code points. Protocol positions start at 0 and count the
    units of `codec`.
    """

    uri: str
    path: Path
    text: str
    codec: PositionCodec
    version: int | None = None

    @property
    def format(self) -> str | None:
        return FORMATS.get(self.path.suffix.lower())

    @cached_property
    def lines(self) -> list[str]:
        return _NEWLINE.split(self.text)

    @cached_property
    def newline(self) -> str:
        match = _NEWLINE.search(self.text)
        return match[0] if match else "\n"

    def get_line(self, line: int) -> str:
        return self.lines[line - 1] if line <= len(self.lines) else ""

    def encode_position(self, line: int, column: int) -> types.Position:
        return types.Position(line - 1, self.codec.client_num_units(self.get_line(line)[: column - 1]))

    def encode_range(self, position: Position, text: str) -> types.Range:
        """Return the range of `text`, which starts at `position`."""
        *first_lines, last_line = text.split("\n")
        end_column = len(last_line) + (1 if first_lines else position.column)
        return types.Range(
            self.encode_position(position.line, position.column),
            self.encode_position(position.line + len(first_lines), end_column),
        )


def resolve_path(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def find_changed_lines(old: Buffer, new: Buffer) -> range:
    """Return the source lines of `new` between the lines that it shares with `old` at its start and end."""
    start = _count_common_lines(old.lines, new.lines)
    end = len(new.lines) - _count_common_lines(old.lines[start:][::-1], new.lines[start:][::-1])
    return range(start + 1, end + 1)


def _count_common_lines(first: list[str], second: list[str]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
