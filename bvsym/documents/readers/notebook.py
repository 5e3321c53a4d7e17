"""Read the Markdown and LaTeX cells of Jupyter notebooks."""

import json
import re

from bvsym.documents.reader_state import ReaderState
from bvsym.documents.readers.latex import read_latex
from bvsym.documents.readers.markdown import read_markdown
from bvsym.errors import InputError

_CELL_MAGIC = re.compile(r"\s*%%(latex|markdown)\b")
_LATEX_STRUCTURE = re.compile(
    r"\\(?:begin\{|\[|(?:re)?newcommand|def\\|(?:sub)*section|input\{)|%+ *bvsym *:"
)


def read_notebook(state: ReaderState, text: str) -> None:
    for number, (cell, content) in enumerate(_parse_cells(state.path, text), 1):
        match _detect_format(cell, content):
            case "markdown":
                read_markdown(state, state.add_source(state.path, content, number))
            case "latex":
                read_latex(state, state.add_source(state.path, content, number))
                state.builder.end_paragraph()


def _detect_format(cell: dict[str, object], content: str) -> str | None:
    """Return "latex" or "markdown" for a cell with text in that format, or None for any other cell."""
    if cell.get("cell_type") == "markdown":
        return "markdown"
    if magic := _CELL_MAGIC.match(content):
        return magic[1]
    if cell.get("cell_type") != "raw":
        return None
    metadata = cell.get("metadata")
    mime_type = metadata.get("raw_mimetype") or metadata.get("format") if isinstance(metadata, dict) else None
    if mime_type:
        return {"text/latex": "latex", "latex": "latex", "text/markdown": "markdown"}.get(str(mime_type))
    return "latex" if _LATEX_STRUCTURE.search(content) and not content.startswith("---") else "markdown"


def _parse_cells(path: str, text: str) -> list[tuple[dict[str, object], str]]:
    try:
        notebook = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}:{error.colno}: not a valid notebook: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise InputError(
            f"{path}: not a valid notebook: its JSON is nested too deeply or has a number that is too long"
        ) from error
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(cells, list):
        raise InputError(f'{path}: not a notebook of format 4: it has no list of "cells"')
    result = []
    for number, cell in enumerate(cells, 1):
        lines = cell.get("source") if isinstance(cell, dict) else None
        if not isinstance(lines, str | list) or not all(isinstance(line, str) for line in lines):
            raise InputError(f'{path}:cell {number}: not a valid notebook: the cell has no "source" text')
        result.append((cell, "".join(lines)))
    return result
