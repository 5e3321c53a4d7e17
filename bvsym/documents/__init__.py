"""Parse files into blocks of prose and mathematics, as defined in `bvsym.documents.model`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from bvsym.documents.files import FORMATS, TEX_SUFFIXES, Buffers, Project, find_documents
from bvsym.documents.model import Directive, Document, Formula, Notice, Position
from bvsym.documents.reader_state import ReaderState
from bvsym.documents.readers.latex import read_latex
from bvsym.documents.readers.main_file import MainFileSearch, read_main_file_macros
from bvsym.documents.tex.tokenizer import tokenize_source
from bvsym.errors import InputError
lazy from bvsym.documents.readers.markdown import read_markdown
lazy from bvsym.documents.readers.notebook import read_notebook
lazy from bvsym.documents.readers.project_macros import read_project_macros

__all__ = ["MainFileSearch", "find_documents", "formula_of", "read_context", "read_file", "read_text"]


def read_file(
    path: Path | str,
    context: Document | None = None,
    *,
    root: Path | str | None = None,
    buffers: Buffers = frozendict(),
    argument: Path | str | None = None,
    search: MainFileSearch | None = None,
) -> Document:
    """Parse the file at `path` in the format of its suffix, after the macros and declarations of `context`.

    No file is read outside `root` and `argument`, the file or directory that the user named (by default
    `path`). `buffers` maps paths to unsaved text, which replaces the content of those files. Calls that share
    a `search` list each directory once.
    """
    file = Path(path)
    project = Project(file, root, buffers, argument)
    state = ReaderState(str(path), context, project)
    if not project.allows_path(file):
        message = f"this link is not followed: {project.describe_outside_path()}"
        state.add_source(state.path, "")
        state.builder.add_notice(message, Position(state.path, 1, 1))
        return state.build_document()
    text = project.read_file(file)
    suffix = file.suffix.lower()
    format = "latex" if suffix in TEX_SUFFIXES else FORMATS.get(suffix)
    if format is None:
        raise InputError(f"{path}: the name must end in one of {', '.join(FORMATS)}")
    if format != "latex":
        read_project_macros(state)
    if format != "notebook":
        read_main_file_macros(state, text, search or MainFileSearch(root, buffers))
    return _parse_document(state, text, format)


def read_text(
    text: str,
    format: str = "latex",
    path: str = "<text>",
    context: Document | None = None,
    *,
    root: Path | str | None = None,
) -> Document:
    """Parse `text` as `latex`, `markdown` or `notebook`. Includes are resolved relative to `path`."""
    state = ReaderState(path, context, Project(Path(path), root))
    if format == "latex":
        read_main_file_macros(state, text)
    return _parse_document(state, text, format)


def read_context(
    files: Iterable[Path | str] = (),
    declarations: Iterable[str] = (),
    *,
    root: Path | str | None = None,
    buffers: Buffers = frozendict(),
) -> Document:
    """Return a document with only the macros and declarations of `files`, followed by `declarations`."""
    context = Document("<context>", ())
    for file in files:
        document = read_file(file, context, root=root, buffers=buffers)
        blocks = tuple(block for block in document.blocks if isinstance(block, Directive | Notice))
        context = replace(document, blocks=blocks, includes=(*document.includes, Path(file)))
    state = ReaderState(context.path, context)
    for number, declaration in enumerate(declarations, 1):
        source = state.add_source(f"<declaration {number}>", declaration)
        state.add_directive(source, 0, len(source.text))
    return state.build_document()


def formula_of(latex: str, context: Document | None = None) -> Formula:
    """Tokenize the standalone formula `latex` and expand the macros of `context`."""
    state = ReaderState("<formula>", context)
    source = state.add_source(state.path, latex)
    tokens, flaw = state.expand_formula(tokenize_source(source))
    return Formula(tokens, source.get_position(0), flaw, span=(0, len(source.text)))


def _parse_document(state: ReaderState, text: str, format: str) -> Document:
    if format == "latex":
        read_latex(state, state.add_source(state.path, text))
    elif format == "markdown":
        read_markdown(state, state.add_source(state.path, text))
    elif format == "notebook":
        read_notebook(state, text)
    else:
        raise InputError(f"unknown format {format!r}: choose latex, markdown or notebook")
    return state.build_document()
