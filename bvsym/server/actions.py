"""Code actions that apply the repair of a step, or insert a declaration or `skip` before its display."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lsprotocol import types

from bvsym.check import StepResult
from bvsym.documents.model import Position
from bvsym.server.analysis import Analysis
from bvsym.server.buffers import Buffer, resolve_path

_INDENTATION = re.compile(r"[\s>]*")  # `>` continues a Markdown block quote
_MAX_TITLE_LENGTH = 80


class _Fix(NamedTuple):
    title: str
    edit: types.TextEdit
    is_preferred: bool = False


def list_code_actions(
    analysis: Analysis, params: types.CodeActionParams, is_versioned: bool
) -> Iterator[types.CodeAction]:
    """Yield the actions for the lines of `params.range`. `is_versioned` edits apply to one version only."""
    buffer = analysis.buffer
    for step, source_range in analysis.find_steps(params.range.start.line, params.range.end.line):
        diagnostics = [item for item in params.context.diagnostics if item.range == source_range]
        for fix in _list_fixes(step, analysis):
            if is_versioned:
                identifier = types.OptionalVersionedTextDocumentIdentifier(buffer.uri, buffer.version)
                edit = types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(identifier, [fix.edit])])
            else:
                edit = types.WorkspaceEdit(changes={buffer.uri: [fix.edit]})
            yield types.CodeAction(
                fix.title,
                kind=types.CodeActionKind.QuickFix,
                diagnostics=diagnostics or None,
                is_preferred=fix.is_preferred,
                edit=edit,
            )


def _list_fixes(step: StepResult, analysis: Analysis) -> Iterator[_Fix]:
    buffer, repair = analysis.buffer, step.repair
    if not (step.verdict.fails or step.verdict.open):
        return
    if repair and (edit := repair.edit) and resolve_path(edit.file) == buffer.path:
        source_range = buffer.encode_range(Position(edit.file, edit.line, edit.column), edit.old)
        text_edit = types.TextEdit(source_range, edit.new.replace("\n", buffer.newline))
        yield _Fix(_truncate_title(f"Repair: {edit.describe()}"), text_edit, is_preferred=True)
    if step.display is None or resolve_path(step.display.path) != buffer.path:
        return
    if declarations := step.needs or (repair.declaration.splitlines() if repair else ()):
        title = _truncate_title(f"Declare: {'; '.join(declarations)}")
        yield _Fix(title, _insert_declarations(buffer, step.display, declarations))
    if not step.brace:
        siblings = (other for other in analysis.result.steps if other.display == step.display)
        positions = [*dict.fromkeys(other.position for other in siblings if not other.brace)]
        mark = f"skip {positions.index(step.position) + 1}" if len(positions) > 1 else "skip"
        yield _Fix("Skip this step", _insert_declarations(buffer, step.display, [mark]))


def _insert_declarations(buffer: Buffer, display: Position, declarations: Sequence[str]) -> types.TextEdit:
    """Return an edit that inserts `declarations` as comments directly before the start of `display`."""
    prefix = buffer.get_line(display.line)[: display.column - 1]
    starts_line = bool(_INDENTATION.fullmatch(prefix))
    is_latex = buffer.format == "latex"
    template = "% bvsym: {}" if is_latex else "<!-- bvsym: {} -->"
    separator = buffer.newline + prefix if starts_line else buffer.newline if is_latex else " "
    text = "".join(template.format(declaration) + separator for declaration in declarations)
    return types.TextEdit(buffer.encode_range(display, ""), text)


def _truncate_title(title: str) -> str:
    return title if len(title) <= _MAX_TITLE_LENGTH else title[: _MAX_TITLE_LENGTH - 1] + "…"
