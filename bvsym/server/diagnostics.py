"""Converts results to diagnostics: one for each mistake, notice or error of a file, and optional hints."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path

from lsprotocol import types
from lsprotocol.types import DiagnosticSeverity as Severity

from bvsym.check import Verdict
from bvsym.documents.model import Position
from bvsym.server.analysis import Analysis, LocatedStep
from bvsym.server.buffers import Buffer, find_changed_lines, resolve_path
from bvsym.server.settings import Settings

_SOURCE = "bvsym"
_ERROR_POSITION = re.compile(r"(?::(?P<line>\d+):(?P<column>\d+))?: ")
_CITED_LINE = re.compile(r"\(line (\d+)\)")


def list_diagnostics(analysis: Analysis, path: Path, settings: Settings) -> list[types.Diagnostic]:
    """Return the diagnostics of `analysis` in the file at `path`."""
    buffer, result = analysis.files[path], analysis.result
    if result.error:
        return [_convert_error(result.error, buffer)]
    notices = (notice for notice in result.notices if resolve_path(notice.position.path) == path)
    return [
        *_convert_steps(analysis.steps.get(path, ()), buffer, settings),
        *(_build_line_diagnostic(buffer, n.position, n.message, Severity.Information) for n in notices),
    ]


def merge_preview(
    diagnostics: Sequence[types.Diagnostic], old: Buffer, preview: Analysis, settings: Settings
) -> list[types.Diagnostic]:
    """Return the diagnostics of `preview`, and those of `old` on other rows, moved to their new lines."""
    new = preview.buffer
    changed_lines, line_shift = find_changed_lines(old, new), len(new.lines) - len(old.lines)
    steps = preview.steps.get(new.path, ())
    checked_lines = {located.range.start.line for located in steps}

    def move_range(source: types.Range) -> types.Range | None:
        line = source.start.line
        if line + 1 >= changed_lines.start:
            line += line_shift
            if line + 1 < changed_lines.stop:
                return None
        return types.Range(*(types.Position(line, end.character) for end in (source.start, source.end)))

    merged = [*_convert_steps(steps, new, settings)]
    for diagnostic in diagnostics:
        if (moved := move_range(diagnostic.range)) and moved.start.line not in checked_lines:
            related = [
                types.DiagnosticRelatedInformation(types.Location(new.uri, moved_item), item.message)
                for item in diagnostic.related_information or ()
                if (moved_item := move_range(item.location.range))
            ]
            merged.append(copy(diagnostic))
            merged[-1].range, merged[-1].related_information = moved, related or None
    return sorted(merged, key=lambda diagnostic: diagnostic.range.start)


def _convert_steps(
    steps: Sequence[LocatedStep], buffer: Buffer, settings: Settings
) -> Iterator[types.Diagnostic]:
    consequences = [located for located in steps if located.step.caused_by is not None]
    mistake_lines = {step.position.line for step, _ in steps if step.verdict.fails and step.caused_by is None}
    for step, source_range in steps:
        if step.verdict.fails and step.caused_by not in mistake_lines:
            is_allowed = settings.allow_likely and step.verdict is Verdict.LIKELY_ERROR
            severity = Severity.Warning if is_allowed else Severity.Error
        elif step.verdict.open and settings.hints:
            severity = Severity.Hint
        else:
            continue
        related = [
            types.DiagnosticRelatedInformation(types.Location(buffer.uri, other.range), other.step.message)
            for other in consequences
            if step.verdict.fails and other.step.caused_by == step.position.line and other.step is not step
        ]
        yield types.Diagnostic(
            source_range,
            step.message or step.verdict.value,
            severity,
            code=step.verdict.value,
            source=_SOURCE,
            related_information=related or None,
        )


def _convert_error(message: str, buffer: Buffer) -> types.Diagnostic:
    """Locate `message` at the position that it starts with, or the last line that it cites, or line 1."""
    name, line, column = str(buffer.path), 1, 1
    if message.startswith(name) and (match := _ERROR_POSITION.match(message, len(name))):
        message = message[match.end() :]
        line = int(match["line"] or max(map(int, _CITED_LINE.findall(message)), default=1))
        column = int(match["column"] or 1)
    position = Position(name, min(line, len(buffer.lines)), column)
    return _build_line_diagnostic(buffer, position, message, Severity.Error)


def _build_line_diagnostic(
    buffer: Buffer, position: Position, message: str, severity: Severity
) -> types.Diagnostic:
    text = buffer.get_line(position.line)[position.column - 1 :].rstrip()
    return types.Diagnostic(buffer.encode_range(position, text), message, severity, source=_SOURCE)
