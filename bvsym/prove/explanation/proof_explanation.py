"""Explain a proved step by working, or else by the facts that its proof uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bvsym.kernel.verifier import Theorem
from bvsym.prove.explanation.arithmetic import get_summands, strip_sign
from bvsym.prove.explanation.context import EarlierStep, MoveContext
from bvsym.prove.explanation.move_search import Line
from bvsym.prove.explanation.moves.registry import quote_term
from bvsym.prove.explanation.reasons import collect_reasons
from bvsym.prove.explanation.working import WorkingFinder
from bvsym.terms import build
from bvsym.terms.claims import Relation
from bvsym.terms.term import Term

_DROPPED_TERM_SIGNS = {
    ">=": "is never negative",
    ">": "is positive",
    "succeq": "is positive semidefinite",
    "succ": "is positive definite",
}
_CONVERSES = {"<=": ">=", "<": ">", "preceq": "succeq", "prec": "succ"}


@dataclass(frozen=True)
class Explanation:
    """`lines` follow the left side; a step of one move has none.

    They end in the right side, unless there are `right_lines`, which take the right side to the same term.

    If `is_working`, `reasons` are the moves in order. Otherwise they are the facts that the proof uses.
    """

    reasons: tuple[str, ...]
    lines: tuple[Line, ...] = ()
    right_lines: tuple[Line, ...] = ()
    is_working: bool = True


def explain_proof(
    theorem: Theorem,
    earlier_steps: Sequence[EarlierStep] = (),
    later_claims: Sequence[Relation] = (),
    step_names: Mapping[str, str] = frozendict(),
) -> Explanation:
    """Explain `theorem`. The working may cite `earlier_steps`, and never assumes one of `later_claims`.

    `step_names` names, by their labels, the hypotheses that are themselves steps of the document.
    """
    goal = theorem.goal
    if isinstance(goal, Relation):
        context = MoveContext(goal.terms, theorem.uses, earlier_steps, (goal, *later_claims), step_names)
        if goal.sign == "=" and goal.left is goal.right:
            return Explanation(("both sides are the same",))
        if goal.sign == "=":
            finder = WorkingFinder(context, theorem.provided, goal.scope)
            if lines := finder.find_working(goal.left, goal.right):
                return _arrange_lines(goal.left, lines)
        elif goal.sign == "approx":
            return Explanation((f"round to {goal.places} decimals",))
        elif reason := _describe_dropped_terms(goal, context):
            return Explanation((reason,))
    return Explanation(tuple(collect_reasons(theorem, step_names)), is_working=False)


def _arrange_lines(left: Term, lines: Sequence[Line]) -> Explanation:
    """Write `lines` as one chain, or simplify both sides if the chain would need guesswork."""
    backward_moves = [line.backward_move for line in lines if line.backward_move]
    right_lines: list[Line] = []
    if len(backward_moves) > 2 and any(move.loses_information for move in backward_moves):
        terms = [left, *(line.term for line in lines[:-1])][-len(backward_moves) :]
        right_lines = [Line(term, move.reason) for term, move in zip(terms, backward_moves, strict=True)][
            ::-1
        ]
        lines = lines[: -len(backward_moves)]
    reasons = tuple(line.reason for line in (*lines, *right_lines))
    return Explanation(reasons, tuple(lines) if reasons[1:] else (), tuple(right_lines))


def _describe_dropped_terms(goal: Relation, context: MoveContext) -> str | None:
    """Explain an inequality whose smaller side has only some of the summands of the larger."""
    larger, smaller = goal.terms[::-1] if goal.sign in _CONVERSES else goal.terms
    sign = _DROPPED_TERM_SIGNS.get(_CONVERSES.get(goal.sign, goal.sign))
    dropped = get_summands(larger)
    for summand in get_summands(smaller):
        match = next((other for other in dropped if context.keys.are_equal(other, summand)), None)
        if match is None:
            return None
        dropped.remove(match)
    if not sign or not dropped or any(strip_sign(term) is not term for term in dropped):
        return None
    return f"{'drop' if larger is goal.left else 'add'} {quote_term(build.add(*dropped))}, which {sign}"
