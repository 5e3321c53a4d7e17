"""Results as HTML with mathematics between `\\(` and `\\)`, which Jupyter typesets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from bvsym.formatting.values import format_instance

_CELL = '<td style="text-align: left; vertical-align: top">'
_COLORS = {"✓": "#2e8b57", "✗": "#d9363e"}


class StepView(NamedTuple):
    """A step's JSON `data` and verdict `mark`. Its reading is LaTeX if `is_typeset`, and else raw source."""

    data: Mapping[str, Any]
    mark: str
    is_typeset: bool


def format_math(latex: str) -> str:
    return rf"\(\displaystyle {escape(latex)}\)"


def format_table(rows: Iterable[Iterable[str]], caption: str = "") -> str:
    """Return an HTML table; the cells of `rows` and `caption` must already be HTML."""
    body = "".join(f"<tr>{''.join(f'{_CELL}{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><caption>{caption}</caption>{body}</table>"


def format_steps(steps: Iterable[StepView], caption: str = "") -> str:
    return format_table(map(_format_row, steps), escape(caption))


def format_file(path: str, error: str | None, notices: Iterable[str], steps: Sequence[StepView]) -> str:
    if error:
        return f"<p><strong>error:</strong> {_format_code(error)}</p>"
    header = "".join(f"<p>{_format_code(notice)}</p>" for notice in notices)
    return header + (format_steps(steps, path) if steps else "<p>No step was found.</p>")


def _format_code(text: str) -> str:
    return f"<code>{escape(text)}</code>"


def _format_row(step: StepView) -> tuple[str, ...]:
    style = f"color: {_COLORS.get(step.mark, 'inherit')}; white-space: nowrap"
    verdict = f'<strong style="{style}">{step.mark} {step.data["verdict"]}</strong>'
    formula = (format_math if step.is_typeset else _format_code)(step.data["reading"])
    return str(step.data["line"]), verdict, "<br>".join([formula, *_format_details(step.data)])


def _format_details(data: Mapping[str, Any]) -> Iterator[str]:
    lines = [data["message"], *data.get("evidence", ()), *format_instance(data["counterexample"] or {})]
    yield from map(_format_code, filter(None, lines))
    if "repair" in data and "declaration" not in data["repair"]:
        yield f"this is proved: {format_math(data['repair']['reading'])}"
