"""Build the bundled lecture from `lecture.md`, inserting the lessons and figures that its comments name."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from bvsym.check.scheduler import Progress
from bvsym.documents import read_text
from bvsym.errors import InputError
from bvsym.explain.builder import WalkthroughBuilder
from bvsym.explain.documents import load_lesson_chapters, renumber_headings
from bvsym.explain.figures.figure import Figure, View
from bvsym.explain.model import Block
from bvsym.explain.walkthrough import Walkthrough
lazy from bvsym.explain.figures import curves, fits, threshold
lazy from bvsym.explain.integrals import build_integral_blocks
lazy from bvsym.explain.sympy_check import build_sympy_blocks

_LECTURE_PATH = Path(__file__).with_name("lecture.md")
_INSERTION = re.compile(r"^<!-- (lesson|figure|computation): ([\w-]+) -->$", re.MULTILINE)


def explain_lecture(progress: Progress | None = None, *, all_views: bool = False) -> Walkthrough:
    """Build the lecture. `progress` is called with the number of finished parts and the total.

    A page needs each figure at every setting of its controls. With `all_views`, a second process computes
    these while the proofs are checked; otherwise they are computed when the page is written.
    """
    if not all_views:
        return _build_lecture(progress)
    with ProcessPoolExecutor(1) as pool:
        future = pool.submit(_compute_all_views)
        lecture = _build_lecture(progress)
        views = future.result()
    blocks = [
        replace(block, precomputed_views=views[block.name]) if isinstance(block, Figure) else block
        for block in lecture.blocks
    ]
    return replace(lecture, blocks=blocks)


def _compute_all_views() -> dict[str, Sequence[View]]:
    return {name: figure.compute_all_views() for name, figure in load_lecture_figures().items()}


def _build_lecture(progress: Progress | None) -> Walkthrough:
    builder, inputs = WalkthroughBuilder(), [str(_LECTURE_PATH)]
    pieces = _INSERTION.split(_LECTURE_PATH.read_text(encoding="utf-8"))

    def build_insertion(kind: str, name: str) -> Iterator[Block]:
        if kind == "lesson":
            [chapter] = load_lesson_chapters(name)
            inputs.append(chapter.document.path)
            yield from renumber_headings(chapter.build_blocks(builder)[1], top_level=2)
        elif kind == "figure":
            yield lecture_figure(name)
        else:
            yield from build_integral_blocks() if name == "integrals" else build_sympy_blocks()

    blocks = builder.build_blocks(read_text(pieces[0], "markdown"))[1]
    for index in range(1, len(pieces), 3):
        kind, name, prose = pieces[index : index + 3]
        blocks += [*build_insertion(kind, name), *builder.build_blocks(read_text(prose, "markdown"))[1]]
        if progress:
            progress(index + 3, len(pieces))
    return Walkthrough(["Bias and variance"], blocks, builder.report, inputs)


def load_lecture_figures() -> dict[str, Figure]:
    figures = (*fits.FIGURES, *curves.FIGURES, threshold.FIGURE)
    return {figure.name: figure for figure in figures}


def lecture_figure(name: str, /, **settings: Any) -> Figure:
    """Return the figure `name` with its controls set to `settings`, as in `lecture_figure("bundle", n=5)`."""
    figures = load_lecture_figures()
    if name not in figures:
        raise InputError(f"there is no figure {name!r}; choose one of {', '.join(figures)}")
    return figures[name].with_settings(**settings)
