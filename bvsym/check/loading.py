"""Turns the paths that a user names into documents to check, each chapter within its book."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from bvsym.check.results import FileResult
from bvsym.check.solver import describe_internal_error
from bvsym.documents import MainFileSearch, find_documents, read_file, read_text
from bvsym.documents.files import Buffers
from bvsym.documents.model import Document
from bvsym.errors import InputError


@dataclass(frozen=True)
class Target:
    """A `document` to check. With `chapter`, only the steps in that file and in `parts` are reported.

    `reload` reads the document again with other text for some of its files, given by their paths. The steps
    in the `excluded` files are reported by another target.
    """

    document: Document
    reload: Callable[[Mapping[str, str]], Document] | None = None
    chapter: str | None = None
    parts: frozenset[Path] = frozenset()
    excluded: frozenset[Path] = frozenset()

    @property
    def path(self) -> str:
        return self.chapter or self.document.path


def load_text(text: str, format: str, context: Document, root: Path | None) -> Target:
    document = read_text(text, format=format, context=context, root=root)
    return Target(document, partial(_reload_text, text, document.path, format, context, root))


def load_paths(
    paths: Sequence[Path], context: Document, root: Path | None, buffers: Buffers
) -> Iterator[Target | FileResult]:
    """Yield a target, or the error, for each file of `paths` and each document in a directory of them."""

    search = MainFileSearch(root, buffers)

    @cache
    def load(file: Path, argument: Path | None) -> Target | FileResult:
        reload = partial(_reload_file, file, context, root, buffers, argument, search)
        try:
            return Target(reload({}), reload)
        except Exception as error:
            return build_error_result(str(file), error)

    for path in paths:
        entries = {file: load(file, path) for file in find_documents(path)}
        if not entries:
            yield FileResult(str(path), error=f"{path}: this directory holds no document")
        for file, entry in _drop_chapters(entries).items():
            main_file = isinstance(entry, Target) and search.find_main_file(file)
            book = load(main_file, None) if main_file else None
            if (
                isinstance(entry, Target)
                and isinstance(book, Target)
                and file.resolve() in _resolve_includes(book)
            ):
                yield Target(
                    book.document, book.reload, str(file), _resolve_includes(entry) | {file.resolve()}
                )
            else:
                yield entry


def exclude_named_chapters(entries: Sequence[Target | FileResult]) -> list[Target | FileResult]:
    """Report the steps of a chapter once, under its own name, if a file that includes it is named too."""
    chapters = defaultdict[Path, set[frozenset[Path]]](set)
    for entry in entries:
        if isinstance(entry, Target) and entry.chapter:
            chapters[Path(entry.document.path).resolve()].add(entry.parts)

    def exclude_parts(target: Target) -> Target:
        candidates = chapters[Path(target.document.path).resolve()]
        excluded = frozenset({*parts for parts in candidates if not target.chapter or parts < target.parts})
        return replace(target, excluded=excluded)

    return [exclude_parts(entry) if isinstance(entry, Target) else entry for entry in entries]


def build_error_result(path: str, error: Exception) -> FileResult:
    message = str(error) if isinstance(error, InputError) else describe_internal_error(error)
    return FileResult(path, error=message if path in message else f"{path}: {message}")


def _resolve_includes(target: Target) -> frozenset[Path]:
    return frozenset(part.resolve() for part in target.document.includes)


def _drop_chapters(entries: Mapping[Path, Target | FileResult]) -> dict[Path, Target | FileResult]:
    """Remove the files that another of `entries` includes, so that each is checked once."""
    includes = {
        file.resolve(): _resolve_includes(entry)
        for file, entry in entries.items()
        if isinstance(entry, Target)
    }
    chapters = {
        part for file, parts in includes.items() for part in parts if file not in includes.get(part, ())
    }
    return {file: entry for file, entry in entries.items() if file.resolve() not in chapters}


def _reload_file(
    file: Path,
    context: Document,
    root: Path | None,
    buffers: Buffers,
    argument: Path | None,
    search: MainFileSearch,
    texts: Mapping[str, str],
) -> Document:
    buffers = {**buffers, **{Path(path): text for path, text in texts.items()}}
    return read_file(file, context, root=root, buffers=buffers, argument=argument, search=search)


def _reload_text(
    text: str, path: str, format: str, context: Document, root: Path | None, texts: Mapping[str, str]
) -> Document:
    return read_text(texts.get(path, text), format=format, context=context, root=root)
