"""The `Move` type, and the table of the rules that generate moves for each operator."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from bvsym.prove.explanation.context import MoveContext
from bvsym.terms.latex import to_latex
from bvsym.terms.term import Op, Term


class Priority(IntEnum):
    """The order in which greedy simplification tries moves. It never tries an `OPTIONAL` one."""

    SIMPLIFY = auto()
    SUBSTITUTE = auto()
    DISTRIBUTE = auto()
    EXPAND = auto()
    UNFOLD = auto()
    LAST = auto()
    OPTIONAL = auto()


class Move(NamedTuple):
    """Replace a subterm by `result`. Reasons have their formulas between dollar signs.

    `reverse_reason` names the move when it is read from right to left: "" if `reason` serves, and None if
    the move must not be reversed. `cost` is its length in lines, plus a penalty if it skips working.
    `loses_information` marks a move whose reverse a reader could not guess, such as collecting like terms.
    """

    result: Term
    priority: Priority
    reason: str
    reverse_reason: str | None = ""
    cost: float = 1
    loses_information: bool = False


type MoveRule = Callable[[Term, MoveContext], Iterable[Move]]

RULES_BY_OP: dict[Op, list[MoveRule]] = defaultdict(list)


def register_rule(*ops: Op) -> Callable[[MoveRule], MoveRule]:
    """Register a generator of moves for subterms whose operator is one of `ops`."""

    def register(rule: MoveRule) -> MoveRule:
        for op in ops:
            RULES_BY_OP[op].append(rule)
        return rule

    return register


def quote_term(term: Term) -> str:
    return f"${to_latex(term)}$"


def quote_equation(left: Term, right: Term) -> str:
    return f"${to_latex(left)} = {to_latex(right)}$"
