"""The source edits of a report as a patch for `git apply`."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from difflib import unified_diff
from pathlib import Path

from bvsym.check.results import Edit, Report

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NO_NEWLINE = "\n\\ No newline at end of file\n"
# Each byte of a single-byte encoding survives as one character, so columns and unchanged lines are exact.
_CODEC = {"encoding": "utf-8", "errors": "surrogateescape"}


def format_patch(report: Report) -> bytes:
    """Return a unified diff, with paths relative to the working directory."""
    edits = defaultdict(set)
    for step in report.steps:
        if step.repair and step.repair.edit:
            edits[os.path.relpath(step.repair.edit.file)].add(step.repair.edit)
    return "".join([*_diff_file(Path(path), file_edits) for path, file_edits in edits.items()]).encode(
        **_CODEC
    )


def _diff_file(path: Path, edits: set[Edit]) -> Iterator[str]:
    original = text = path.read_bytes().decode(**_CODEC)
    newline = "\r\n" if "\r\n" in text else "\n"
    for edit in sorted(edits, key=lambda edit: (edit.line, edit.column), reverse=True):
        column = edit.column + (edit.line == 1 and text.startswith("\ufeff"))
        old, new = (part.replace("\n", newline) for part in (edit.old, edit.new))
        edit = replace(edit, column=column, old=old, new=new)
        if "\0" not in text and replace(edit, new=old).apply(text) == text:
            text = edit.apply(text)
    old_name, new_name = (_quote_path(f"{prefix}/{path.as_posix()}") for prefix in "ab")
    for line in unified_diff(_LINE.findall(original), _LINE.findall(text), old_name, new_name):
        yield line if line.endswith("\n") else line + _NO_NEWLINE


def _quote_path(path: str) -> str:
    """Return `path` as git writes it: in quotes, with octal escapes, if it has an unusual character."""
    if re.fullmatch(r"[\w./+@-]+", path, re.ASCII):
        return path
    characters = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}"
        for byte in os.fsencode(path)
    )
    return f'"{"".join(characters)}"'
