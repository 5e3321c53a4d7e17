"""Checked walkthroughs for teaching."""

from bvsym.explain.documents import explain_file, explain_lesson
from bvsym.explain.exercises import Exercise, make_exercise
from bvsym.explain.files import write_walkthrough
from bvsym.explain.lecture import explain_lecture, lecture_figure
from bvsym.explain.walkthrough import Walkthrough

__all__ = [
    "Exercise",
    "Walkthrough",
    "explain_file",
    "explain_lecture",
    "explain_lesson",
    "lecture_figure",
    "make_exercise",
    "write_walkthrough",
]
