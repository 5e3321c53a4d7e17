"""Repeats a check whenever one of its files is saved."""

from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Event

from watchfiles import watch

from bvsym.check.results import Report
from bvsym.documents import find_documents
from bvsym.errors import InputError

_Snapshot = dict[Path, tuple[int, int]]


def watch_files(
    check: Callable[[], Report | None], paths: Iterable[str | Path], stop: Event | None = None
) -> None:
    """Calls `check` now and after each change to the paths or to what they include, until `stop` is set."""
    roots, stop = [Path(path).absolute() for path in paths], stop or Event()
    if missing := [root for root in roots if not root.exists()]:
        raise InputError(f"cannot watch {missing[0]}: no such file or directory")
    includes: list[Path] = []
    while not stop.is_set():
        before = _take_snapshot([*roots, *includes])
        if report := check():
            includes = [Path(part).absolute() for file in report.files for part in file.includes]
        watched = [*roots, *includes]
        # What was saved during the check is a change, but an include that has just been found is not.
        before = _take_snapshot(includes) | {
            file: signature for file, signature in before.items() if _is_under(file, watched)
        }
        # Editors save by replacing a file, so its directory is watched. The timeout covers subdirectories.
        directories = {path if path.is_dir() else path.parent for path in watched if path.parent.is_dir()}
        for _ in watch(
            *directories, recursive=False, stop_event=stop, rust_timeout=500, yield_on_timeout=True
        ):
            if _take_snapshot(watched) != before:
                break


def _is_under(file: Path, paths: list[Path]) -> bool:
    return any(map(file.is_relative_to, paths))


def _take_snapshot(paths: Iterable[Path]) -> _Snapshot:
    snapshot: _Snapshot = {}
    for file in (file for path in paths for file in find_documents(path)):
        try:
            status = file.stat()
        except OSError:
            continue
        snapshot[file] = status.st_mtime_ns, status.st_size
    return snapshot
