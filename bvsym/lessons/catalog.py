"""The catalog of bundled lessons: their names, titles and main results."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bvsym.check.bundled import proofs_folder

_RESULT = re.compile(r"^<!-- result: (.+?) -->\n\$\$\n.*?^\$\$$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class MainResult:
    """A display marked `<!-- result: caption -->`. Its steps are on `lines` and form one chain."""

    caption: str
    lines: range


@dataclass(frozen=True)
class Lesson:
    """A bundled document.

    `part` is `lecture`, `course` or `slips`; the results in `slips` are deliberately false.
    """

    name: str
    part: str
    title: str
    path: Path
    results: tuple[MainResult, ...]


@cache
def load_lessons() -> tuple[Lesson, ...]:
    """Return every bundled lesson, in reading order."""
    parts = {
        "lecture": sorted(proofs_folder().glob("lecture/*.md")),
        "slips": [Path(__file__).with_name("errata.md")],  # not among the proofs, which all hold
        "course": sorted(proofs_folder().glob("course/*.md")),
    }
    return tuple(_load_lesson(part, path) for part, paths in parts.items() for path in paths)


def _load_lesson(part: str, path: Path) -> Lesson:
    text = path.read_text(encoding="utf-8")
    results = tuple(
        MainResult(
            match[1], range(text.count("\n", 0, match.start()) + 2, text.count("\n", 0, match.end()) + 2)
        )
        for match in _RESULT.finditer(text)
    )
    title = text.partition("\n")[0].removeprefix("# ")
    name = "slips" if part == "slips" else path.stem.lstrip("0123456789-")
    return Lesson(name, part, title, path, results)
