"""Write output files atomically, and never over an input file."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from bvsym.errors import InputError


def check_destination(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Raise InputError if `path` cannot be written. Call it before a long computation."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {path}: it is a folder or a device, not a file")
        if path.exists() and any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise InputError(f"will not write {path}: it is an input; choose another name")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def write_files(files: Mapping[Path, bytes], inputs: Iterable[str | Path] = ()) -> None:
    """Writes every file beside its place first, and moves them in only when all are complete."""
    sources = list(inputs)
    for path in files:
        check_destination(path, sources)
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            place = path.resolve()
            place.parent.mkdir(parents=True, exist_ok=True)
            draft = place.with_name(f".bvsym-{os.urandom(6).hex()}")
            with draft.open("xb") as file:
                drafts[path] = draft
                file.write(content)
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
