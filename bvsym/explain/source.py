"""Serialize a document as standalone LaTeX, with its context, includes and macros expanded."""

import re

from bvsym.documents.model import Block, Boundary, Directive, Display, Document, Formula, Heading, Prose
from bvsym.explain.model import NotebookCell


def build_check_cell(document: Document) -> NotebookCell:
    """Return a cell that checks `document` again. A raw string keeps the LaTeX editable."""
    latex = "\n".join(filter(None, map(_format_block, document.blocks))).strip()
    can_be_raw = '"""' not in latex and latex.replace("\n", "").isprintable()
    literal = f'r"""\n{latex}\n"""' if can_be_raw else repr(latex)
    introduction = "Change a step or an assumption below, and run the cell to check it again."
    return NotebookCell(introduction, f"check_text({literal})")


def _format_block(block: Block) -> str:
    match block:
        case Directive():
            return f"% bvsym: {block.latex}"
        case Display():
            body = (rf"\label{{{block.label}}} " if block.label else "") + block.latex.replace(
                r"\\ ", "\\\\\n"
            )
            name = block.environment
            return f"\\begin{{{name}}}\n{body}\n\\end{{{name}}}" if name else f"\\[\n{body}\n\\]"
        case Heading():
            return f"\n\\{'sub' * (min(block.level, 3) - 1)}section{{{_format_parts(block.parts)}}}"
        case Prose():
            text = _format_parts(block.parts)
            for label in block.cites:
                text = text.replace(_format_parts((f"({label})",)), rf"\eqref{{{label}}}")
            return f"\n{text}\n"
        case Boundary() if block.kind != "frame":
            return rf"\{'begin' if block.opens else 'end'}{{{block.kind}}}"
    return ""


def _format_parts(parts: tuple[str | Formula, ...]) -> str:
    escaped = (
        f"${part.latex}$"
        if isinstance(part, Formula)
        else re.sub(r"[%$&#_{}]", r"\\\g<0>", part.replace("\\", ""))
        for part in parts
    )
    return "".join(escaped)
