"""Working for an equation: lines of one move each, all proved by the kernel."""

from collections.abc import Callable, Sequence
from itertools import groupby, pairwise

from bvsym.prove.explanation.arithmetic import get_factors, get_summands, replace_argument
from bvsym.prove.explanation.canonical import Equivalence
from bvsym.prove.explanation.context import MoveContext
from bvsym.prove.explanation.move_search import Line, MoveGenerator, MoveSearch, get_operand_indices
from bvsym.prove.search import prove
from bvsym.terms import build
from bvsym.terms.claims import Claim, Hypothesis, Relation, Scope
from bvsym.terms.term import Op, Term

MAX_LINES = 16
_MAX_ATTEMPTS = 4
_NO_SCOPE = Scope()

type Embedding = Callable[[Term], Term]


class WorkingFinder:
    """Finds working under `context`. A line may rest on the conditions `provided`, and on no others."""

    def __init__(
        self, context: MoveContext, provided: Sequence[Claim] = (), scope: Scope = _NO_SCOPE
    ) -> None:
        self._context, self._provided, self._scope = context, provided, scope
        self._keys = context.keys
        self.generator = MoveGenerator(context)
        self._verdicts: dict[tuple[Term, Term], bool] = {}

    def find_working(self, left: Term, right: Term) -> list[Line] | None:
        """Return the lines after `left`, of which the last is `right`, or None if none are found."""
        lines = self._find_lines(left, right, lambda term: term)
        if not lines:
            return None
        lines = merge_repeated_moves([*lines[:-1], lines[-1]._replace(term=right)])
        keys = self._keys.get_keys([left, *(line.term for line in lines)], Equivalence.LAYOUT)
        has_repeat = len(lines) > 1 and len(set(keys)) < len(keys)
        is_valid = len(lines) <= MAX_LINES and not has_repeat and self.find_unproved_line(left, lines) is None
        return lines if is_valid else None

    def find_unproved_line(self, start: Term, lines: Sequence[Line]) -> int | None:
        """Return the index of the first of `lines` that the kernel does not prove from its predecessor."""
        pairs = pairwise([start, *(line.term for line in lines)])
        return next((index for index, pair in enumerate(pairs) if not self._is_proved(*pair)), None)

    def _is_proved(self, previous: Term, term: Term) -> bool:
        if (previous, term) not in self._verdicts:
            goal = Relation(previous, "=", term, self._scope)
            earlier = [Hypothesis(step.claim) for step in self._context.earlier_steps]
            conditions = [Hypothesis(claim) for claim in self._provided if not _is_finiteness_claim(claim)]
            premises = [*self._context.hypotheses, *conditions]
            attempts = (premises, premises + earlier) if earlier else (premises,)
            theorems = (prove(goal, hypotheses) for hypotheses in attempts)
            self._verdicts[previous, term] = any(
                theorem and all(map(self._is_granted, theorem.provided)) for theorem in theorems
            )
        return self._verdicts[previous, term]

    def _is_granted(self, condition: Claim) -> bool:
        """A step that assumes its moments or integrals to be finite assumes that of its working too."""
        if _is_finiteness_claim(condition):
            return any(map(_is_finiteness_claim, self._provided))
        return condition in self._provided

    def _find_lines(self, left: Term, right: Term, embed: Embedding) -> list[Line] | None:
        """Find working from `embed(left)` to `embed(right)`, inside their common context if possible."""
        if lines := self._find_lines_in_context(left, right, embed):
            return lines
        search = MoveSearch(self.generator, left, right)
        for _ in range(_MAX_ATTEMPTS):
            if (lines := search.find_lines()) is None or len(merge_repeated_moves(lines)) > MAX_LINES:
                break
            embedded = [line._replace(term=embed(line.term)) for line in lines]
            if (index := self.find_unproved_line(embed(left), embedded)) is None:
                return embedded
            search.reject_line(lines[index - 1].term if index else left, lines[index].term)
        return None

    def _find_lines_in_context(self, left: Term, right: Term, embed: Embedding) -> list[Line] | None:
        if left.op is not right.op or self._keys.find_equivalence(left, right) is not None:
            return None
        if left.op in (Op.ADD, Op.MULTIPLY):
            return self._find_lines_between_ends(left, right, embed)
        indices = get_operand_indices(left)
        if len(indices) != 1 or left.args[0].shape != right.args[0].shape:
            return None
        is_same_operator = self._keys.are_equal(replace_argument(left, 0, right.args[0]), right)
        if not is_same_operator or not self._context.prove_equal(left.args[0], right.args[0]):
            return None
        return self._find_lines(
            left.args[0], right.args[0], lambda term: embed(replace_argument(left, 0, term))
        )

    def _find_lines_between_ends(self, left: Term, right: Term, embed: Embedding) -> list[Line] | None:
        """Leave out the summands or factors with which both sides start and end."""
        split, join = (get_summands, build.add) if left.op is Op.ADD else (get_factors, build.multiply)
        left_parts, right_parts = split(left), split(right)
        ends: tuple[list[Term], list[Term]] = ([], [])
        for end in (0, -1):
            while min(len(left_parts), len(right_parts)) > 1 and self._keys.are_equal(
                left_parts[end], right_parts[end], Equivalence.LAYOUT
            ):
                ends[end].append(left_parts.pop(end))
                right_parts.pop(end)
        left_core, right_core = join(*left_parts), join(*right_parts)
        if not any(ends) or not self._context.prove_equal(left_core, right_core):
            return None
        return self._find_lines(
            left_core, right_core, lambda term: embed(join(*ends[0], *split(term), *reversed(ends[1])))
        )


def merge_repeated_moves(lines: Sequence[Line]) -> list[Line]:
    """Keep only the last line of each run that applies the same move."""
    return [
        [*run][-1] for _, run in groupby(lines, key=lambda line: (line.reason, line.backward_move is None))
    ]


def _is_finiteness_claim(claim: Claim) -> bool:
    return isinstance(claim, Relation) and claim.right is build.INFINITY
