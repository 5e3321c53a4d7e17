"""Find documents and included files, and confine reading to the project's root directory."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from bvsym.errors import InputError
from bvsym.text_files import read_file_text

FORMATS = frozendict(
    {
        **dict.fromkeys((".tex", ".ltx", ".latex", ".rnw"), "latex"),
        **dict.fromkeys((".md", ".markdown", ".myst", ".qmd", ".rmd"), "markdown"),
        ".ipynb": "notebook",
    }
)
TEX_SUFFIXES = (".tex", ".sty", ".cls", ".ltx")
MARKDOWN_SUFFIXES = tuple(suffix for suffix, name in FORMATS.items() if name == "markdown")
SCRIPT_SUFFIXES = (".js", ".html")

type Buffers = Mapping[Path, str]
"""Unsaved editor text, which replaces the content of the file at each path."""


class IncludeError(Exception):
    """The reason why an included file is not read."""


class Project:
    """The files that reading `document` may open: those under `root`, and those in the path `argument`.

    `argument` is the file or directory that the user named, by default `document` itself.
    """

    def __init__(
        self,
        document: Path,
        root: Path | str | None = None,
        buffers: Buffers = frozendict(),
        argument: Path | str | None = None,
    ) -> None:
        if root is not None and not Path(root).is_dir():
            raise InputError(f"--root {root}: no such directory")
        self.root = _resolve_path(find_default_root(document) if root is None else Path(root))
        self._argument = _resolve_path(Path(argument or document))
        self._buffers = {_resolve_path(Path(path)): text for path, text in buffers.items()}

    def allows_path(self, path: Path) -> bool:
        resolved = _resolve_path(path)
        return resolved.is_relative_to(self.root) or resolved.is_relative_to(self._argument)

    def has_file(self, path: Path) -> bool:
        """Return whether `path` is a regular file or a buffer that may be read."""
        return (os.path.isfile(path) or self.get_buffer(path) is not None) and self.allows_path(path)

    def get_buffer(self, path: Path) -> str | None:
        return self._buffers.get(_resolve_path(path)) if self._buffers else None

    def read_file(self, path: Path) -> str:
        buffer = self.get_buffer(path)
        return read_file_text(path) if buffer is None else buffer

    def describe_outside_path(self) -> str:
        return f"it is outside the root directory {self.root}; pass --root to allow it"

    def iterate_ancestors(self, path: Path) -> Iterator[Path]:
        """Yield the allowed directories above `path`, nearest first, and relative if `path` is."""
        for directory in Path(os.path.abspath(path)).parents:
            if not self.allows_path(directory):
                return
            yield directory if path.is_absolute() else Path(os.path.relpath(directory))

    def find_include(
        self,
        name: str,
        directories: Iterable[Path],
        suffixes: Collection[str] = TEX_SUFFIXES,
        default_suffix: str = ".tex",
    ) -> Path:
        """Return the first file `name` in `directories` that has one of `suffixes`, or raise IncludeError."""
        if name.startswith(("/", "~", "|", "\\")) or name[1:2] == ":":
            raise IncludeError("only relative paths are followed")
        suffix = Path(name).suffix.lower()
        file_name = name if suffix in suffixes else name + default_suffix
        paths = [Path(os.path.normpath(directory / file_name)) for directory in directories]
        for path in paths:
            if self.has_file(path):
                if _resolve_path(path).suffix.lower() not in suffixes:
                    raise IncludeError("it links to a file of another type")
                return path
        if suffix and suffix not in suffixes:
            raise IncludeError(f"only {', '.join(suffixes)} files are followed")
        # The message does not depend on whether a file outside the root exists.
        if paths and not self.allows_path(paths[0]):
            raise IncludeError(self.describe_outside_path())
        raise IncludeError("it was not found")


def find_default_root(document: Path) -> Path:
    """Return the repository of `document`, else the working directory if that contains it, else its own."""
    directory = _resolve_path(document.parent)
    for ancestor in (directory, *directory.parents):
        if os.path.exists(ancestor / ".git"):
            return ancestor
    return Path.cwd() if directory.is_relative_to(Path.cwd()) else directory


def find_documents(path: Path | str) -> list[Path]:
    """Return `[path]` for a file, or the sorted documents under a directory, excluding hidden ones."""
    path = Path(path)
    if not path.is_dir():
        return [path]
    documents: list[Path] = []
    for directory, subdirectories, names in path.walk():
        subdirectories[:] = filter(is_source_directory, subdirectories)
        documents += [directory / name for name in names if Path(name).suffix.lower() in FORMATS]
    return sorted(file for file in documents if file.is_file() and not file.name.startswith("."))


def is_source_directory(name: str) -> bool:
    return not name.startswith(".") and name not in ("node_modules", "_build")


def _resolve_path(path: Path) -> Path:
    # Notebook JSON and editor buffers can contain NUL, which system calls reject.
    return Path(os.path.realpath(str(path).replace("\0", "")))
