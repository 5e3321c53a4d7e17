"""Textbook moves. A rule only proposes a rewrite: the kernel proves every line that is shown."""

from bvsym.prove.explanation.moves import algebra, calculus, functions, linearity, matrices, moments, premises
from bvsym.prove.explanation.moves.registry import RULES_BY_OP, Move, Priority

__all__ = [
    "RULES_BY_OP",
    "Move",
    "Priority",
    "algebra",
    "calculus",
    "functions",
    "linearity",
    "matrices",
    "moments",
    "premises",
]
