"""The result of checking a buffer, indexed by file and by source range."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types

from bvsym.check import FileResult, StepResult
from bvsym.errors import InputError
from bvsym.server.buffers import Buffer, resolve_path
from bvsym.text_files import read_file_text

_ROW_END = re.compile(
    r"\s*(?:(?<!\\)[%$]|\\\]|\\\)|\\(?:label|tag|nonumber|notag)\b|\\\\(?:\[.*\])?\s*(?:%|$)|$)"
)
_DISPLAY_END = re.compile(r"\s*\\end\{(?:equation|align|gather|multline|eqnarray|split)")
_TOKEN = re.compile(r"\\[A-Za-z]+|\\?.?")


class LocatedStep(NamedTuple):
    """`range` is the unreadable token of `step`, or else its relation sign and right side on that line."""

    step: StepResult
    range: types.Range


@dataclass(frozen=True)
class Analysis:
    """The `result` of checking `buffer`. `files` has the text of each file that holds a step or a notice."""

    buffer: Buffer
    result: FileResult
    files: Mapping[Path, Buffer]
    steps: Mapping[Path, list[LocatedStep]]
    dependencies: frozenset[Path]

    def find_steps(self, first_line: int, last_line: int) -> list[LocatedStep]:
        """Return the steps of `buffer` that are located between the two protocol lines, inclusive."""
        steps = self.steps.get(self.buffer.path, ())
        return [located for located in steps if first_line <= located.range.start.line <= last_line]


def build_analysis(buffer: Buffer, result: FileResult, open_buffers: Mapping[Path, Buffer]) -> Analysis:
    steps_by_name = defaultdict[str, list[StepResult]](list)
    for step in result.steps:
        if step.position.cell is None:
            steps_by_name[step.position.path].append(step)
    files, steps = {buffer.path: buffer}, defaultdict[Path, list[LocatedStep]](list)
    for name in {*steps_by_name, *(notice.position.path for notice in result.notices)}:
        path = resolve_path(name)
        with suppress(InputError):  # the file was deleted after the check
            files[path] = open_buffers.get(path) or Buffer(
                path.as_uri(), path, read_file_text(path), buffer.codec
            )
            steps[path] += _locate_steps(steps_by_name[name], files[path])
    return Analysis(buffer, result, files, dict(steps), frozenset(map(resolve_path, result.includes)))


def _locate_steps(steps: list[StepResult], buffer: Buffer) -> Iterator[LocatedStep]:
    sign_columns = defaultdict[int, list[int]](list)
    for step in steps:
        if not step.brace:
            sign_columns[step.position.line].append(step.position.column)
    for step in steps:
        position = step.flaw or step.position
        next_column = min((c for c in sign_columns[position.line] if c > position.column), default=None)
        text = buffer.get_line(position.line)[position.column - 1 : next_column and next_column - 1]
        for pattern in (_DISPLAY_END, _ROW_END):
            text = pattern.split(text, maxsplit=1)[0]
        if step.flaw and (token := _TOKEN.match(text)):
            text = token[0]
        yield LocatedStep(step, buffer.encode_range(position, text))
