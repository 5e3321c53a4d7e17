"""The input and the result of the solver for one interpretation of a step."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bvsym.prove import Theorem
from bvsym.refute import Counterexample, PlainValue
from bvsym.terms.claims import Claim, Hypothesis


class Lemma(NamedTuple):
    """An earlier step that was proved under the side conditions `provided`."""

    hypothesis: Hypothesis
    provided: tuple[Claim, ...]


@dataclass(frozen=True)
class Query:
    """One interpretation of a step. `cited` are unproved equations on which a proof may be conditional."""

    goal: Claim
    hypotheses: tuple[Hypothesis, ...]
    lemmas: tuple[Lemma, ...] = ()
    cited: tuple[Hypothesis, ...] = ()
    refutable: bool = True

    @property
    def constraints(self) -> tuple[Hypothesis, ...]:
        """What a counterexample must satisfy. The lemmas follow from these."""
        return self.hypotheses + self.cited

    @property
    def established(self) -> tuple[Hypothesis, ...]:
        """The premises that make no proof conditional on another line."""
        return (*self.hypotheses, *(lemma.hypothesis for lemma in self.lemmas))

    @property
    def key(self) -> tuple[object, ...]:
        """The query without its labels and line numbers, which change when text is inserted above."""
        lemmas = tuple((lemma.hypothesis.claim, lemma.provided) for lemma in self.lemmas)
        groups = (tuple(hypothesis.claim for hypothesis in group) for group in (self.hypotheses, self.cited))
        return (self.goal, self.refutable, lemmas, *groups)

    def assume(self, *claims: Claim) -> Query:
        return replace(self, hypotheses=(*self.hypotheses, *map(Hypothesis, claims)))


@dataclass(frozen=True)
class Proof:
    """A proof of the interpretation at `query_index`. Some instance satisfies `uses` and `provided`."""

    query_index: int
    uses: frozenset[Claim]
    provided: tuple[Claim, ...]
    theorem: Theorem | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Refutation:
    """A verified counterexample as plain data: the `values` of the symbols and of both sides."""

    values: dict[str, PlainValue]
    left: PlainValue
    right: PlainValue
    counterexample: Counterexample | None = field(default=None, compare=False)

    @staticmethod
    def from_counterexample(counterexample: Counterexample) -> Refutation:
        return Refutation(counterexample.values, counterexample.left, counterexample.right, counterexample)

    def __reduce__(self) -> tuple[object, ...]:
        return Refutation, (self.values, self.left, self.right)  # an instance stays in its process


@dataclass(frozen=True)
class NoIdentity:
    """The most likely interpretation is not refutable, and is false on a generic instance."""


@dataclass(frozen=True)
class Undecided:
    """Neither a proof nor a counterexample was found. `reason` is empty if there is no more to say."""

    reason: str = ""


type QueryResult = Proof | Refutation | NoIdentity | Undecided
