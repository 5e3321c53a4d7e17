"""Write walkthroughs in the format selected by the file name's suffix."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from bvsym.errors import InputError
from bvsym.explain.figures.figure import Figure
from bvsym.explain.model import WalkthroughData
from bvsym.report.output import GENERATOR_MARK, write_files
lazy from bvsym.explain.formats.html import render_html
lazy from bvsym.explain.formats.latex import render_handout
lazy from bvsym.explain.formats.markdown import render_markdown
lazy from bvsym.explain.formats.notebook import render_notebook

DOCUMENT_SUFFIXES = (".html", ".md", ".tex", ".ipynb")
IMAGE_SUFFIXES = (".svg", ".pdf", ".png")


def write_walkthrough(walkthrough: WalkthroughData, path: str | Path, *, force: bool = False) -> list[Path]:
    """Write `walkthrough` to `path` and return the paths written.

    Markdown and LaTeX figures go in a sibling directory. There, a file that bvsym did not write is replaced
    only if `force` is true.
    """
    return write_walkthroughs({Path(path): walkthrough}, [Path(path)], force)


def write_walkthroughs(
    walkthroughs: Mapping[Path, WalkthroughData], named_paths: Collection[Path], force: bool = False
) -> list[Path]:
    """Write each walkthrough to its path, or none if one fails. The user chose `named_paths`."""
    files = {**_render_files(walkthrough, path) for path, walkthrough in walkthroughs.items()}
    inputs = [*walkthrough.inputs for walkthrough in walkthroughs.values()]
    write_files(files, inputs, derived=set(files) - set(named_paths), force=force)
    return list(files)


def require_format(path: Path, formats: tuple[str, ...]) -> str:
    suffix = path.suffix.lower()
    if suffix not in formats:
        raise InputError(
            f"cannot write {path}: the name must end in {', '.join(formats[:-1])} or {formats[-1]}"
        )
    return suffix


def _render_files(walkthrough: WalkthroughData, path: Path) -> dict[Path, bytes]:
    # LaTeX needs a directory name without special characters.
    figure_directory = re.sub(r"[^A-Za-z0-9-]+", "-", path.stem) + "-figures"
    match require_format(path, DOCUMENT_SUFFIXES):
        case ".html":
            content, image_format = render_html(walkthrough), ""
        case ".ipynb":
            content, image_format = render_notebook(walkthrough), ""
        case ".md":
            content, image_format = render_markdown(walkthrough, figure_directory), "svg"
            content += f"\n<!-- {GENERATOR_MARK} -->\n"
        case _:
            content, image_format = render_handout(walkthrough, figure_directory), "pdf"
    figures = [block for block in walkthrough.blocks if image_format and isinstance(block, Figure)]
    images = {
        path.with_name(figure_directory) / f"{figure.name}.{image_format}": figure.draw(image_format)
        for figure in figures
    }
    return {path: content.encode(errors="replace"), **images}
