"""Builds the queries of a document's steps, and turns the solver's results into verdicts."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bvsym.check.queries import Lemma, NoIdentity, Proof, Query, QueryResult, Refutation
from bvsym.check.results import Cause, Evidence, StepResult, Verdict
from bvsym.elaboration.steps import Assumption, Premise, Step, StepInterpretation
from bvsym.terms.claims import Claim
from bvsym.terms.definedness import get_side_conditions
from bvsym.terms.latex import claim_to_latex

_MIN_MERGED_ASSUMPTIONS = 3
_PLURALS = {
    " is a scalar": " are scalars",
    " is a column vector": " are column vectors",
    " is not random": " are not random",
}


def list_dependencies(step: Step) -> set[int]:
    """Return the indices of the steps that a proof of `step` may use."""
    premises = {premise.step for item in step.interpretations for premise in item.premises}
    assumptions = {
        assumption.step for item in step.interpretations for assumption in item.default_assumptions
    }
    return {index for index in premises | assumptions if index is not None}


def _merge_assumptions(assumptions: Iterable[Assumption]) -> list[str]:
    """Return the texts of `assumptions`, with one for all symbols of which several say the same."""
    texts = [*dict.fromkeys(assumption.text for assumption in assumptions)]
    for singular, plural in _PLURALS.items():
        names = [text.removesuffix(singular) for text in texts if text.endswith(singular)]
        if len(names) >= _MIN_MERGED_ASSUMPTIONS:
            texts = [text for text in texts if not text.endswith(singular)]
            texts.append(f"{', '.join(names[:-1])} and {names[-1]}{plural}")
    return texts


@dataclass(frozen=True)
class _ProvedStep:
    """A proved goal, with everything that its proof depends on."""

    goal: Claim
    hypotheses: frozenset[Claim]
    provided: tuple[Claim, ...]
    assumptions: tuple[Assumption, ...]


@dataclass
class VerdictTable:
    """The `steps` of a document by index, and their results so far.

    `assumptions` holds the default assumptions of each proof. `invalid` maps each step whose equation
    must not serve as a premise to the index of the erroneous step that is the reason. `converses` are
    the equivalences that are judged by their converse, because that is not proved.
    """

    steps: Mapping[int, Step]
    keeps_evidence: bool = False
    results: dict[int, StepResult] = field(default_factory=dict)
    assumptions: dict[int, tuple[Assumption, ...]] = field(default_factory=dict)
    inferred: dict[int, tuple[Assumption, ...]] = field(default_factory=dict)
    invalid: dict[int, int] = field(default_factory=dict)
    converses: set[int] = field(default_factory=set)
    _proved: dict[int, _ProvedStep] = field(default_factory=dict)

    def get_interpretations(self, index: int) -> tuple[StepInterpretation, ...]:
        """Return the interpretations to try, the most likely last. A refutable one excludes the others."""
        step = self.steps[index]
        interpretations = step.converse if index in self.converses else step.interpretations
        return interpretations[:1] if interpretations and interpretations[0].refutable else interpretations

    def build_queries(self, index: int) -> tuple[Query, ...]:
        """Return the queries of a step whose premises have results."""
        return tuple(map(self._build_query, self.get_interpretations(index)))

    def build_key(self, *groups: Sequence[Query]) -> Hashable:
        # A theorem holds the labels of its hypotheses, so as evidence it is valid only where they agree.
        return tuple(
            tuple(query if self.keeps_evidence else query.key for query in group) for group in groups
        )

    def _build_query(self, interpretation: StepInterpretation) -> Query:
        lemmas, cited = [], []
        for premise in interpretation.premises:
            if proved := self._find_proved(premise, interpretation):
                lemmas.append(Lemma(premise.hypothesis, proved.provided))
            elif premise.cited and premise.step not in self.invalid:
                cited.append(premise.hypothesis)
        goal, hypotheses = interpretation.goal, interpretation.hypotheses
        return Query(goal, hypotheses, tuple(lemmas), tuple(cited), interpretation.refutable)

    def _find_proved(self, premise: Premise, interpretation: StepInterpretation) -> _ProvedStep | None:
        """Return the proof of `premise` if its hypotheses are among those of `interpretation`."""
        proved = None if premise.step is None else self._proved.get(premise.step)
        if proved is None or proved.goal != premise.hypothesis.claim:
            return None
        if not proved.hypotheses <= {hypothesis.claim for hypothesis in interpretation.hypotheses}:
            return None
        # A fully declared step may be conditional on its own sides being defined, and on nothing else.
        if interpretation.refutable and (proved.assumptions or proved.provided):
            own_conditions = set(get_side_conditions(interpretation.goal))
            return None if proved.assumptions or not own_conditions.issuperset(proved.provided) else proved
        return proved

    def record_outcome(self, index: int) -> None:
        """Record a step that elaboration has already classified."""
        step = self.steps[index]
        verdict = Verdict(step.outcome or Verdict.SKIPPED)
        result = StepResult(step.position, verdict, step.latex, step.message, brace=step.brace, written=step)
        self.results[index] = replace(result, flaw=step.error_position)

    def record(self, index: int, answer: QueryResult, condition: str = "") -> None:
        """Record the solver's `answer`, with an extra `condition` in words if it is a proof."""
        step = self.steps[index]
        proof = answer if isinstance(answer, Proof) else None
        interpretation = self.get_interpretations(index)[proof.query_index if proof else -1]
        reading = claim_to_latex(interpretation.goal)
        result = StepResult(step.position, Verdict.UNDECIDED, reading, brace=step.brace, written=step)
        self.inferred[index] = interpretation.inferred
        counterexample = None
        if isinstance(answer, Proof):
            result = self._record_proof(index, result, interpretation, answer, condition)
        elif isinstance(answer, Refutation):
            result, counterexample = replace(result, verdict=Verdict.REFUTED), answer.counterexample
        elif isinstance(answer, NoIdentity):
            result = replace(result, verdict=Verdict.NEEDS_ASSUMPTION)
        else:
            result = replace(result, message=answer.reason)
        if self.keeps_evidence:
            constraints = self._build_query(interpretation).constraints
            theorem = proof.theorem if proof else None
            result = replace(
                result, evidence=Evidence(interpretation.goal, constraints, theorem, counterexample)
            )
        self.results[index] = result

    def _record_proof(
        self, index: int, result: StepResult, interpretation: StepInterpretation, proof: Proof, condition: str
    ) -> StepResult:
        hypotheses = [
            hypothesis for hypothesis in interpretation.hypotheses if hypothesis.claim in proof.uses
        ]
        claims = {hypothesis.claim for hypothesis in hypotheses}
        assumptions = list(interpretation.default_assumptions)
        uses, unproved = [*interpretation.definitions, *(hypothesis.label for hypothesis in hypotheses)], []
        for premise in interpretation.premises:
            claim = premise.hypothesis.claim
            if claim not in proof.uses or claim in claims:
                continue
            source = None if premise.step is None else self.steps.get(premise.step)
            line = source.position.line if source else premise.hypothesis.line
            if premise.step is not None and (proved := self._find_proved(premise, interpretation)):
                claims |= proved.hypotheses
                assumptions += proved.assumptions
                uses += [premise.hypothesis.label or f"line {line}", *self.results[premise.step].uses]
            elif premise.cited:
                unproved.append(rf"{claim_to_latex(claim)} \text{{ (line {line})}}")
        for assumption in assumptions:
            if assumption.step is not None and assumption.step in self.invalid:
                line = self.steps[self.invalid[assumption.step]].position.line
                return replace(
                    result,
                    message=f"it follows only from the result of line {line}, which is wrong",
                    cause=Cause.MISSING_PREMISE,
                )
        self.assumptions[index] = tuple(dict.fromkeys(assumptions))
        if not (unproved or condition):
            goal = interpretation.goal
            self._proved[index] = _ProvedStep(
                goal, frozenset(claims), proof.provided, self.assumptions[index]
            )
        texts = [*map(claim_to_latex, proof.provided), *unproved, *_merge_assumptions(assumptions)]
        provided = tuple(dict.fromkeys(filter(None, [*texts, condition])))
        return replace(
            result,
            verdict=Verdict.CONDITIONAL if provided else Verdict.PROVED,
            message=f"holds provided that {'; '.join(provided)}" if provided else "",
            uses=tuple(dict.fromkeys(filter(None, uses))),
            provided=provided,
        )
