"""The hover text of a step: its verdict, its interpretation, and its proof's premises or counterexample."""

import re

from lsprotocol import types

from bvsym.report.console import sanitize_text
from bvsym.report.verdicts import list_details
from bvsym.server.analysis import Analysis


def build_hover(analysis: Analysis, position: types.Position, use_markdown: bool) -> types.Hover | None:
    """Describe the last step that starts before `position` on its line, or else the line's first step."""
    steps = sorted(analysis.find_steps(position.line, position.line), key=lambda item: item.range.start)
    if not steps:
        return None
    step, source_range = next((item for item in reversed(steps) if item.range.start <= position), steps[0])
    rows = [
        f"{step.verdict}: {step.message}" if step.message else step.verdict.value,
        *(f"{label:<9}{text}" for label, text in list_details(step, analysis.result)),
    ]
    text = "\n".join(map(sanitize_text, rows))
    if not use_markdown:
        return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text), source_range)
    # A fence longer than any run of backticks keeps the author's text from being rendered.
    fence = "``" + max(re.findall("`+", text), key=len, default="`")
    content = types.MarkupContent(types.MarkupKind.Markdown, f"{fence}text\n{text}\n{fence}")
    return types.Hover(content, source_range)
