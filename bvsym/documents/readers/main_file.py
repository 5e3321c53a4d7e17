"""Find the main file that includes a chapter, and read the macros that it defines for the chapter."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bvsym.documents import limits
from bvsym.documents.files import (
    FORMATS,
    MARKDOWN_SUFFIXES,
    TEX_SUFFIXES,
    Buffers,
    IncludeError,
    Project,
    is_source_directory,
)
from bvsym.documents.model import Position
from bvsym.documents.reader_state import ChapterReached, ReaderState
from bvsym.documents.readers.latex import read_latex
from bvsym.errors import InputError
from bvsym.text_files import read_file_text
lazy from bvsym.documents.readers.markdown import read_markdown
lazy from bvsym.documents.readers.project_macros import read_project_macros

_MAX_ANCESTORS = 4
_MAX_CANDIDATES = 500
_ROOT_COMMENT = re.compile(r"^%+ *! *TeX +root *= *(.*\S)", re.IGNORECASE | re.MULTILINE)
_COMMENT = re.compile(r"(?<!\\)%.*")
_DOCUMENT_START = re.compile(r"\\documentclass|\\begin\s*\{document\}")
_INCLUDE = re.compile(
    r"\\(?:input|include|subfile|InputIfFileExists)(?:\s*\{([^{}]*)\}| +([\w./-]+))"
    r"|\\(?:sub)?import\s*\{([^{}]*)\}\s*\{([^{}]*)\}"
)
_SUBFILE_CLASS = re.compile(r"\\documentclass\s*\[[^\]\n]{0,300}\]\s*\{subfiles\}")


class _Outline(NamedTuple):
    is_main: bool
    included_names: tuple[str, ...]


class _Includes(NamedTuple):
    resolved_paths: frozenset[Path]
    has_computed_name: bool


class MainFileSearch:
    """Finds main files under `root`. It caches directory listings and includes, so use one for each run."""

    def __init__(self, root: Path | str | None = None, buffers: Buffers = frozendict()) -> None:
        self._root, self._buffers = root, buffers
        self._main_files: dict[Path, Path | None] = {}
        self._candidates: dict[tuple[Path, Path, str], list[Path]] = {}
        self._includes: dict[tuple[Path, Path], _Includes] = {}

    def find_main_file(self, chapter: Path) -> Path | None:
        """Return the nearest main file that includes `chapter`, directly or through other files.

        A Markdown file is a chapter only if its name starts with an underscore, as is Quarto's convention.
        """
        if chapter not in self._main_files:
            self._main_files[chapter] = self._search(Project(chapter, self._root, self._buffers), chapter)
        return self._main_files[chapter]

    def _search(self, project: Project, chapter: Path) -> Path | None:
        if _is_markdown(chapter):
            is_chapter, name_pattern = chapter.name.startswith("_"), f"[!_]*{chapter.suffix}"
        else:
            is_latex = (
                FORMATS.get(chapter.suffix.lower()) == "latex" or chapter.suffix.lower() in TEX_SUFFIXES
            )
            is_chapter, name_pattern = is_latex and not _read_outline(project, chapter).is_main, "*.tex"
        ancestors = list(islice(project.iterate_ancestors(chapter), _MAX_ANCESTORS)) if is_chapter else []
        candidates = (
            *self._list_candidates(project, directory, pattern)
            for pattern in (name_pattern, f"*/{name_pattern}")
            for directory in ancestors
        )
        includes_chapter = _includes_markdown if _is_markdown(chapter) else self._includes_latex
        return next(
            (
                path
                for path in islice(candidates, _MAX_CANDIDATES)
                if includes_chapter(project, path, chapter)
            ),
            None,
        )

    def _list_candidates(self, project: Project, directory: Path, pattern: str) -> list[Path]:
        """Return the files in `directory` that match `pattern` and can be a main file."""
        key = project.root, directory, pattern
        if key not in self._candidates:
            paths = (
                path
                for path in sorted(directory.glob(pattern), key=lambda path: (path.stem != "main", path))
                if all(map(is_source_directory, path.relative_to(directory).parts)) and project.has_file(path)
            )
            self._candidates[key] = [
                path
                for path in islice(paths, _MAX_CANDIDATES)
                if _is_markdown(path) or _read_outline(project, path).is_main
            ]
        return self._candidates[key]

    def _includes_latex(self, project: Project, main_file: Path, chapter: Path) -> bool:
        """Follow literal include names, and parse `main_file` only if a macro builds a name."""
        key = project.root, main_file
        if key not in self._includes:
            self._includes[key] = _collect_includes(project, main_file)
        paths, has_computed_name = self._includes[key]
        return chapter.resolve() in paths or (
            has_computed_name and _reaches_chapter(project, main_file, chapter)
        )


def read_main_file_macros(state: ReaderState, text: str, search: MainFileSearch | None = None) -> None:
    """If the document `text` is a chapter, read its main file's macros up to the point that includes it.

    The main file is the one in a `% !TeX root` comment or else the one that `search` finds.
    """
    chapter, position = Path(state.path), Position(state.path, 1, 1)
    if not _is_markdown(chapter) and r"\documentclass" in _COMMENT.sub("", text):
        return
    main_file = None
    if comment := _ROOT_COMMENT.search(text, 0, 2000):
        try:
            main_file = state.project.find_include(comment[1].strip('"'), [chapter.parent])
        except IncludeError as error:
            state.builder.add_notice(f"{comment[1]} is not read: {error}", position)
    if main_file is None and search:
        main_file = search.find_main_file(chapter)
    if main_file is None or main_file.resolve() == chapter.resolve():
        return
    state.search_directories.insert(0, main_file.parent)
    book = ReaderState(str(main_file), None, state.project, chapter=chapter.resolve())
    book.macros.table.update(state.macros.table)
    try:
        _read_until_chapter(book)
    except InputError as error:
        state.builder.add_notice(f"the main file is only partly read: {error}", position)
    state.inherit_definitions(book)


def _is_markdown(path: Path) -> bool:
    return path.suffix.lower() in MARKDOWN_SUFFIXES


def _read_until_chapter(book: ReaderState) -> bool:
    """Read the main file of `book`, and return whether reading stopped at the include of its chapter."""
    path = Path(book.path)
    source = book.add_source(book.path, book.project.read_file(path))
    try:
        if _is_markdown(path):
            read_project_macros(book)
            read_markdown(book, source)
        else:
            read_latex(book, source)
    except ChapterReached:
        return True
    return False


def _reaches_chapter(project: Project, main_file: Path, chapter: Path) -> bool:
    with suppress(InputError):
        return _read_until_chapter(ReaderState(str(main_file), None, project, chapter=chapter.resolve()))
    return False


def _includes_markdown(project: Project, main_file: Path, chapter: Path) -> bool:
    with suppress(InputError):
        return chapter.name in project.read_file(main_file) and _reaches_chapter(project, main_file, chapter)
    return False


def _collect_includes(project: Project, main_file: Path) -> _Includes:
    pending, visited, has_computed_name = [main_file], {main_file}, False
    while pending and len(visited) <= limits.MAX_INCLUDES:
        current = pending.pop()
        for name in _read_outline(project, current).included_names:
            has_computed_name |= "#" in name or "\\" in name
            with suppress(IncludeError):
                path = project.find_include(name, [main_file.parent, current.parent])
                if path not in visited:
                    visited.add(path)
                    pending.append(path)
    return _Includes(frozenset(path.resolve() for path in visited - {main_file}), has_computed_name)


def _read_outline(project: Project, path: Path) -> _Outline:
    if (buffer := project.get_buffer(path)) is not None:
        return _parse_outline(buffer)
    try:
        status = path.stat()
        return _read_saved_outline(os.path.abspath(path), status.st_mtime_ns, status.st_size)
    except OSError, InputError:
        return _Outline(False, ())


@lru_cache(maxsize=2 * _MAX_CANDIDATES)
def _read_saved_outline(path: str, modification_time: int, size: int) -> _Outline:
    """`modification_time` and `size` only invalidate the cache."""
    return _parse_outline(read_file_text(Path(path)))


def _parse_outline(text: str) -> _Outline:
    text = _COMMENT.sub("", text)
    names = tuple(
        os.path.join(*filter(None, groups), "").rstrip("/").strip() for groups in _INCLUDE.findall(text)
    )
    return _Outline(bool(_DOCUMENT_START.search(text)) and not _SUBFILE_CLASS.search(text), names)
