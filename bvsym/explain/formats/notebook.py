"""Render a walkthrough as a Jupyter notebook whose code cells check the steps and draw the figures."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from bvsym.explain.figures.figure import Figure
from bvsym.explain.formats.markdown import MarkdownWriter
from bvsym.explain.model import Heading, NotebookCell, WalkthroughData
from bvsym.report.output import GENERATOR_MARK

_IMPORTS = "from bvsym.check import check_text\nfrom bvsym.explain import lecture_figure"
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def render_notebook(walkthrough: WalkthroughData) -> str:
    cells: list[dict[str, Any]] = []
    for kind, group in groupby(_generate_fragments(walkthrough), key=lambda piece: piece[0]):
        source = "\n\n".join(content for _, content in group).splitlines(keepends=True)
        cell_type = "code" if kind == "code" else "markdown"
        code_fields: dict[str, Any] = {"execution_count": None, "outputs": []} if kind == "code" else {}
        cells.append(
            {
                "cell_type": cell_type,
                "id": f"cell-{len(cells)}",
                "metadata": {},
                "source": source,
                **code_fields,
            }
        )
    metadata = {"kernelspec": _KERNEL, "language_info": {"name": "python"}, "comment": GENERATOR_MARK}
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _generate_fragments(walkthrough: WalkthroughData) -> Iterator[tuple[str | int, str]]:
    """Yield `("code", source)` or `(section_number, markdown)`, so that each section becomes one cell."""
    writer = MarkdownWriter()
    section = 0
    yield section, writer.render_header(walkthrough)
    yield "code", _IMPORTS
    for block in walkthrough.blocks:
        section += isinstance(block, Heading)
        if isinstance(block, NotebookCell):
            yield section, block.introduction
            yield "code", block.code
        else:
            yield section, writer.render_block(block)
        if isinstance(block, Figure):
            settings = "".join(f", {name}={json.dumps(value)}" for name, value in block.settings.items())
            yield "code", f'lecture_figure("{block.name}"{settings})'
