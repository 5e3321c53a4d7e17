"""The earlier equations that later steps may use as premises."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bvsym.elaboration.document.safeguards import is_general_rule
from bvsym.elaboration.document.stated_facts import normalize_letter
from bvsym.elaboration.steps import Premise, StepInterpretation
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Name
from bvsym.elaboration.symbols.symbol_table import Fact
from bvsym.elaboration.symbols.usage import Usage
from bvsym.syntax import tree
from bvsym.syntax.tree import Node
from bvsym.terms.claims import Claim, Hypothesis, get_free_symbols
from bvsym.terms.term import Kind

_MAX_RECENT_GOALS = 12
_MAX_LEMMAS = 3
_MAX_CITED = 8
_MAX_UNCITED = 3
_MAX_SCANNED = 60


@dataclass(frozen=True, eq=False)
class Equation:
    """The relation between two sides of the chain whose last step has the index `step`."""

    fact: Fact
    step: int

    @cached_property
    def letters(self) -> set[Name]:
        return _get_letters(self.fact.usage)

    @cached_property
    def is_rearrangement(self) -> bool:
        return is_general_rule(self.fact) and "chance" not in self.fact.usage.features


class History:
    """`in_scope` has the equations that hold unconditionally at the current position.

    `hidden_steps` are the conclusions of the theorem that is being proved.
    """

    def __init__(self) -> None:
        self.in_scope: list[Equation] = []
        self.hidden_steps: set[int] = set()
        self._recent_goals: deque[tuple[int, int, Claim]] = deque(maxlen=_MAX_RECENT_GOALS)
        self._by_label: dict[str, tuple[int, list[Equation]]] = {}

    def record_goals(self, step: int, line: int, interpretations: Iterable[StepInterpretation]) -> None:
        goals = dict.fromkeys(interpretation.goal for interpretation in interpretations)
        self._recent_goals.extend((step, line, goal) for goal in goals)

    def add_labels(self, labels: Iterable[str], block: int, equations: Sequence[Equation]) -> None:
        for label in labels:
            if self._by_label.get(label, (None,))[0] != block:
                self._by_label[label] = (block, [])
            self._by_label[label][1].extend(equations)

    def has_label(self, label: str) -> bool:
        return label in self._by_label

    def discard_equations(self, letters: Iterable[Name]) -> None:
        """Remove from scope the equations that mention one of `letters`, whose meaning has changed."""
        changed = set(map(normalize_letter, letters))
        self.in_scope = [equation for equation in self.in_scope if changed.isdisjoint(equation.letters)]

    def find_cited(self, labels: Iterable[str]) -> list[Equation]:
        return [*self._by_label[label][1] for label in labels if label in self._by_label][:_MAX_CITED]

    def find_related(self, claim: Fact, usage: Usage) -> list[Equation]:
        """Return the latest equations in scope with a side that occurs in `claim`, or over its symbols."""
        letters, subtrees = _get_letters(usage), set(_iter_subtrees(claim.subject))
        matching, related = [], []
        for equation in reversed(self.in_scope[-_MAX_SCANNED:]):
            fact = equation.fact
            if equation.step in self.hidden_steps or not equation.letters:
                continue
            if any(side in subtrees and not isinstance(side, tree.Number) for side in fact.sides):
                matching.append(equation)
            elif equation.letters <= letters and not equation.is_rearrangement:
                related += [equation] if fact.usage.features & {"chance"} <= usage.features else []
        return [*matching, *related][:_MAX_UNCITED]

    def add_lemmas(self, interpretation: StepInterpretation) -> StepInterpretation:
        """Add the latest goals over the same symbols, which may be used only if they are proved."""
        symbols = get_free_symbols(interpretation.goal)
        lemmas = [
            Premise(step, Hypothesis(goal, f"line {line}", line))
            for step, line, goal in self._recent_goals
            if step not in self.hidden_steps and goal != interpretation.goal
            if all(symbol in symbols or symbol.kind is not Kind.REAL for symbol in get_free_symbols(goal))
        ]
        return replace(interpretation, premises=(*interpretation.premises, *lemmas[-_MAX_LEMMAS:]))


def _get_letters(usage: Usage) -> set[Name]:
    return set(map(normalize_letter, usage.names - usage.sizes)) - {Name("I"), Name("n")}


def _iter_subtrees(node: Node) -> Iterator[Node]:
    """Yield `node`, its descendants, and each pair of adjacent factors, which may be a call."""
    yield node
    if isinstance(node, tree.Product):
        yield from (
            replace(node, factors=node.factors[index : index + 2]) for index in range(len(node.factors) - 1)
        )
    for child in names.iter_children(node):
        yield from _iter_subtrees(child)
