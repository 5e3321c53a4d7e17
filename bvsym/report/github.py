"""The report of a check as workflow commands, which GitHub Actions shows on the lines of a pull request."""

from collections.abc import Iterator
from html import escape

from bvsym.check.results import FileResult, Report, StepResult, Verdict
from bvsym.documents.model import Position
from bvsym.formatting.html import format_table
from bvsym.report.console import sanitize_text
from bvsym.report.verdicts import format_summary, list_details


def format_annotations(report: Report, allow_open: bool = False, allow_likely: bool = False) -> Iterator[str]:
    """Yield an error for each mistake, and a warning for each open step unless `allow_open`."""
    for file in report.files:
        if file.error:
            yield _format_command("error", {"file": file.path, "title": "bvsym"}, [file.error])
        for notice in file.notices:
            yield _format_annotation("notice", notice.position, "bvsym", [notice.message])
        for step in _select_steps(file, allow_open):
            rows = [step.message, *(f"{label:<9}{text}" for label, text in list_details(step, file))]
            is_allowed = allow_likely and step.verdict is Verdict.LIKELY_ERROR
            level = "error" if step.verdict.fails and not is_allowed else "warning"
            yield _format_annotation(level, step.flaw or step.position, f"bvsym: {step.verdict}", rows)


def format_job_summary(report: Report, allow_open: bool = False) -> str:
    """Return the whole list for the job summary, since GitHub shows only ten annotations of a kind."""
    rows = [(file.path, "error", file.error) for file in report.files if file.error]
    steps = sorted(
        (*_select_steps(file, allow_open) for file in report.files), key=lambda step: step.verdict.open
    )
    rows += [(str(step.flaw or step.position), step.verdict.value, step.message) for step in steps]
    table = format_table([escape(sanitize_text(cell)) for cell in row] for row in rows) if rows else ""
    return f"<h3>bvsym</h3><p>{escape(format_summary(report).plain)}</p>{table}\n\n"


def _select_steps(file: FileResult, allow_open: bool) -> Iterator[StepResult]:
    for step in file.steps:
        if (step.verdict.fails and step.caused_by is None) or (step.verdict.open and not allow_open):
            yield step


def _format_annotation(level: str, position: Position, title: str, rows: list[str]) -> str:
    if position.cell is not None:  # the lines of a cell are not those of the notebook's file
        return _format_command(
            level,
            {"file": position.path, "title": title},
            [f"cell {position.cell}, line {position.line}", *rows],
        )
    return _format_command(
        level,
        {"file": position.path, "line": str(position.line), "col": str(position.column), "title": title},
        rows,
    )


def _format_command(level: str, properties: dict[str, str], rows: list[str]) -> str:
    pairs = (
        f"{key}={_escape(text).replace(':', '%3A').replace(',', '%2C')}" for key, text in properties.items()
    )
    return f"::{level} {','.join(pairs)}::{'%0A'.join(map(_escape, rows))}"


def _escape(text: str) -> str:
    return sanitize_text(text).replace("%", "%25")
