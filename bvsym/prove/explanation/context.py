"""What the moves of one working may use: hypotheses, earlier steps, definitions and the kernel."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bvsym.kernel.verifier import Theorem
from bvsym.prove.explanation.arithmetic import transpose
from bvsym.prove.explanation.canonical import Canonicalizer, is_definition
from bvsym.prove.prover import SearchLevel
from bvsym.prove.search import prove
from bvsym.terms.claims import Hypothesis, Relation
from bvsym.terms.latex import claim_to_latex
from bvsym.terms.term import Op, Symbol, Term

LATER_STEP_SUFFIX = " of the proof below"

_MAX_KERNEL_QUERIES = 60


class EarlierStep(NamedTuple):
    """A proved equation that a working may cite by `name`, such as "step 3".

    It holds for every value of its `parameters`.
    """

    claim: Relation
    name: str
    parameters: frozenset[Symbol] = frozenset()


def name_hypothesis(hypothesis: Hypothesis, step_names: Mapping[str, str]) -> str:
    """Name `hypothesis` by its formula, or as a step of the document if `step_names` has its label."""
    return step_names.get(hypothesis.label) or f"the assumption ${claim_to_latex(hypothesis.claim)}$"


class MoveContext:
    """`sides` are the ends of the working. No move may state one of `excluded_claims` as a known fact."""

    def __init__(
        self,
        sides: Sequence[Term],
        hypotheses: Sequence[Hypothesis],
        earlier_steps: Sequence[EarlierStep] = (),
        excluded_claims: Sequence[Relation] = (),
        step_names: Mapping[str, str] = frozendict(),
    ) -> None:
        self.sides, self.hypotheses = sides, hypotheses
        self.earlier_steps, self.excluded_claims = earlier_steps, excluded_claims
        self.definitions = [*dict.fromkeys(n for side in sides for n in side.walk() if is_definition(n))]
        self.equations = [
            *earlier_steps,
            *(
                EarlierStep(hypothesis.claim, name_hypothesis(hypothesis, step_names))
                for hypothesis in hypotheses
                if isinstance(hypothesis.claim, Relation) and hypothesis.claim.sign == "="
            ),
        ]
        self.keys = Canonicalizer(self.is_symmetric)
        self._theorems: dict[tuple[Term, Term], Theorem | None] = {}
        self._remaining_queries = _MAX_KERNEL_QUERIES

    @property
    def has_target(self) -> bool:
        return len(self.sides) > 1

    def consume_query(self) -> bool:
        """Charge one kernel query to the budget, and return whether the budget covered it."""
        self._remaining_queries -= 1
        return self._remaining_queries >= 0

    def prove_equal(self, left: Term, right: Term) -> Theorem | None:
        """Prove the side condition of a move. Provisos are checked later, on the whole line."""
        if (left, right) not in self._theorems:
            can_query = left.shape == right.shape and self.consume_query()
            goal = Relation(left, "=", right)
            theorem = prove(goal, self.hypotheses, SearchLevel.QUICK) if can_query else None
            self._theorems[left, right] = theorem
        return self._theorems[left, right]

    def is_symmetric(self, matrix: Term) -> bool:
        if matrix.shape.rows != matrix.shape.columns:
            return False
        if matrix.op in (Op.INVERSE, Op.TRANSPOSE):
            return self.is_symmetric(matrix.args[0])
        return matrix.op in (Op.IDENTITY, Op.DIAGONAL) or bool(self.prove_equal(transpose(matrix), matrix))

    def is_excluded(self, left: Term, right: Term) -> bool:
        """Return whether `left` = `right` is the goal or a later step, so that citing it is circular."""
        pair = set(self.keys.get_keys((left, right)))
        return any(pair == set(self.keys.get_keys(claim.terms)) for claim in self.excluded_claims)
