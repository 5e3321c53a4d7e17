"""The terminal report of a check, in the style of compiler diagnostics."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.cells import cell_len
from rich.text import Text

from bvsym.check.results import FileResult, Report, StepResult, Verdict
from bvsym.documents.files import FORMATS
from bvsym.formatting.values import format_instance, format_value
from bvsym.report.console import build_line, create_console, format_count, get_verdict_style, sanitize_text

_MAX_OPEN_STEPS_SHOWN = 5
_MAX_CAUSES_SHOWN = 3
_MAX_READING_LENGTH = 400
_FINAL_RESULT = {True: "the final result still stands", False: "the final result is wrong too"}


def print_mistakes(file: FileResult) -> None:
    """Print the error of `file`, or each of its mistakes once."""
    if file.error:
        create_console(stderr=True).print(build_line(("error: ", "bold red"), file.error))
    _print_steps(file, [step for step in file.steps if step.verdict.fails and step.caused_by is None])


def print_conclusion(report: Report, detail: int = 0) -> None:
    """Print what follows the mistakes: other steps, suggestions, the counts, and what was not checked.

    With `detail` 0, open steps are shown only if they are few. With 1, all open and conditional steps are
    shown, and with 2, all steps.
    """
    console = create_console()
    open_steps = [step for step in report.steps if step.verdict.open]
    show_open = detail > 0 or len(open_steps) <= _MAX_OPEN_STEPS_SHOWN
    for file in report.files:
        for row in _format_notices(file, detail):
            console.print(row)
        _print_steps(file, [step for step in file.steps if _is_shown(step.verdict, detail, show_open)])
    for file in report.files:
        if file.suggestions:
            console.print(Text("\n").join(_format_suggestions(file)), end="\n\n")
    if len(report.files) > 1 and detail:
        for file in report.files:
            console.print(build_line(f"{file.path}: ") + _format_counts(file.counts))
    if not all(file.error for file in report.files):
        console.print(format_summary(report))
    if not show_open:
        console.print(Text("\n").join(_format_coverage(report, open_steps)))


def _print_steps(file: FileResult, steps: list[StepResult]) -> None:
    if steps:
        console = create_console()
        console.print(Text("\n").join([*format_step(step, file, console.width) for step in steps]))


def _format_coverage(report: Report, open_steps: list[StepResult]) -> Iterator[Text]:
    claim_count = sum(step.verdict.holds or step.verdict.fails for step in report.steps) + len(open_steps)
    share = (
        f"{len(open_steps):,} of {format_count(claim_count, 'claim')} ({len(open_steps) / claim_count:.0%})"
    )
    yield build_line((f"{share} were not checked, and may hide mistakes:", "yellow"))
    causes = Counter(step.cause for step in open_steps if step.cause)
    for cause, count in causes.most_common(_MAX_CAUSES_SHOWN):
        example = next(step for step in open_steps if step.cause is cause)
        yield build_line(f"  {count:>5,} {cause}", (f", such as {example.flaw or example.position}", "dim"))
    yield build_line(("-v shows these steps, and --suggest the declarations that would settle most.", "dim"))


def format_summary(report: Report) -> Text:
    where = report.files[0].path if len(report.files) == 1 else format_count(len(report.files), "file")
    failed = sum(bool(file.error) for file in report.files)
    unchecked = build_line("; ", (f"{format_count(failed, 'file')} not checked", "red")) if failed else Text()
    return build_line((where, "bold"), ": ") + _format_counts(report.counts) + unchecked


def format_step(step: StepResult, file: FileResult, width: int = 100) -> Iterator[Text]:
    style = get_verdict_style(step.verdict)
    position = step.flaw or step.position
    message = f": {step.message}" if step.message else ""
    yield build_line((f"{position}: ", "bold"), (step.verdict.value, f"bold {style}"), message)
    gutter = " " * (len(str(position.line)) + 2)
    quoted, caret = _cut_excerpt(
        sanitize_text(step.source), position.column - 1, max(width - len(gutter) - 3, 40)
    )
    yield build_line((f"  {position.line} | ", "blue"), quoted)
    yield build_line((f"{gutter} | ", "blue"), " " * caret, ("^", f"bold {style}"))
    for label, text in list_details(step, file):
        yield build_line(f"{gutter} ", (f"{label:<9}", "bold"), text)
    yield Text()


def list_details(step: StepResult, file: FileResult) -> Iterator[tuple[str, str]]:
    """Yield the label and the text of each detail line of `step`."""
    if step.verdict is not Verdict.UNREADABLE:
        long = len(step.reading) > _MAX_READING_LENGTH
        yield "read as", step.reading[:_MAX_READING_LENGTH] + " …" * long
    if step.verdict is Verdict.LIKELY_ERROR:
        yield from _label_first("because", step.reasons)
        yield from _label_first("assuming", ["; ".join(step.provided)] if step.provided else [])
    if step.counterexample is not None:
        yield from _label_first("fails at", format_instance(step.counterexample))
        yield "left", format_value(step.left)
        yield "right", format_value(step.right)
    if (repair := step.repair) and repair.declaration:
        yield from _label_first("repair", (f"bvsym: {line}" for line in repair.declaration.splitlines()))
    elif repair:
        yield "repair", repair.reading
        if edit := repair.edit:
            yield "edit", f"{edit.describe()} at {edit.line}:{edit.column}"
    if step.verdict.fails:
        lines = [other.position.line for other in list_consequences(step, file)]
        effects = [f"line {line} fails only because of this row" for line in lines]
        effects += [] if step.result_stands is None else [_FINAL_RESULT[step.result_stands]]
        yield from _label_first("effect", effects)
    yield from _label_first("uses", step.uses)


def list_consequences(step: StepResult, file: FileResult) -> list[StepResult]:
    """Return the steps of `file` that fail only because the row of `step` is wrong."""
    line, path = step.position.line, step.position.path
    return [other for other in file.steps if other.caused_by == line and other.position.path == path]


def _label_first(label: str, texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    return (("" if index else label, text) for index, text in enumerate(texts))


def _is_shown(verdict: Verdict, detail: int, show_open: bool) -> bool:
    conditional = verdict is Verdict.CONDITIONAL and detail > 0
    return not verdict.fails and ((verdict.open and show_open) or conditional or detail > 1)


def _cut_excerpt(source: str, column: int, width: int) -> tuple[str, int]:
    """Return at most `width` characters of `source` around `column`, and the caret's offset in them."""
    indent = min(len(source) - len(source.lstrip()), column)
    start = max(indent, min(column - width // 2, len(source) - width + 2))
    before = "…" * (start > indent) + source[start:column]
    stop = start + width - 2
    return before + source[column:stop] + "…" * (len(source) > stop), cell_len(before)


def _format_notices(file: FileResult, detail: int) -> Iterator[Text]:
    for notice in file.notices:
        yield build_line((f"{notice.position}: ", "bold"), ("notice", "cyan"), f": {notice.message}")
    for notice in file.inferred if detail else ():
        yield build_line((f"{notice.position}: ", "bold"), ("inferred", "cyan"), f": {notice.message}")


def _format_suggestions(file: FileResult) -> Iterator[Text]:
    latex = FORMATS.get(Path(file.path).suffix.lower(), "latex") == "latex"
    opener, closer = ("% ", "") if latex else ("<!-- ", " -->")
    for suggestion in file.suggestions:
        if suggestion is file.suggestions[0]:
            yield build_line(
                (f"{opener}For {file.path}, the most useful first. Keep those that you mean.{closer}", "dim")
            )
        yield build_line(f"{opener}bvsym: {suggestion.declaration}{closer}")


def _format_counts(counts: Counter[Verdict]) -> Text:
    if not counts:
        return build_line(("no step was found", "yellow"))
    parts = [
        build_line((f"{counts[verdict]:,} {verdict}", get_verdict_style(verdict)))
        for verdict in Verdict
        if counts[verdict]
    ]
    return build_line(f"{format_count(counts.total(), 'step')}, ") + Text(", ").join(parts)
