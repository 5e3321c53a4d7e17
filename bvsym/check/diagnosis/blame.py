"""Attributes each mistake to one row, and keeps wrong rows and their results from serving as premises."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from bvsym.check.cache import ResultCache
from bvsym.check.diagnosis.diagnoser import Diagnosis, diagnose_open, diagnose_refuted, find_refutation
from bvsym.check.diagnosis.evidence import StepContext
from bvsym.check.diagnosis.messages import describe_consequence, describe_error, describe_open
from bvsym.check.probes import get_probe
from bvsym.check.queries import Query, Refutation
from bvsym.check.results import Cause, StepResult, Verdict
from bvsym.check.verdicts import VerdictTable, list_dependencies
from bvsym.elaboration.steps import Caveat, Role
from bvsym.terms.claims import Relation


@dataclass
class MistakeTracker:
    """The mistakes among the steps of `table`.

    `corrections` maps a step to its goal and the proved replacement. `_causes` maps a step that fails only
    because of an earlier one to that step.
    """

    table: VerdictTable
    cache: ResultCache
    suggest: bool = False
    corrections: dict[int, tuple[Relation, Relation]] = field(default_factory=dict)
    _causes: dict[int, int] = field(default_factory=dict)

    def explain(self, index: int, queries: Sequence[Query], refutation: Refutation | None) -> StepResult:
        """Return the result of a step that is not proved, as an error or as an open step."""
        table, result = self.table, self.table.results[index]
        diagnosis = Diagnosis(refutation=refutation)
        with suppress(Exception):  # the verdict stands, whatever fails in the search for advice
            diagnosis = self._diagnose(index, queries, diagnosis)
        interpretation = table.get_interpretations(index)[diagnosis.query_index]
        goal, correction = interpretation.goal, diagnosis.correction
        if not diagnosis.refutation:
            self._causes.pop(index, None)
            return describe_open(result, diagnosis, goal)
        result = describe_error(result, diagnosis, interpretation)
        if index in self._causes:
            return describe_consequence(result, table.steps[self._causes[index]].position.line)
        if diagnosis.mends_next:
            self._causes[self._successors[index]] = index
        if correction and correction.is_proved and isinstance(goal, Relation):
            self.corrections[index] = goal, correction.claim
        return result

    def propagate(self, index: int) -> None:
        """Apply the consequences of earlier mistakes to the result at `index`, and record its own."""
        table = self.table
        if table.steps[index].role is Role.THEOREM:
            self._withhold_theorem(index)
        self._attribute_shape_clash(index)
        if table.results[index].verdict.fails:
            affected = () if self._is_mended(index) else self._chains[table.steps[index].chain]
            cause = self._causes.get(index, index)
            table.invalid |= {other: cause for other in (index, *affected) if other >= index}

    def assess_results(self) -> None:
        for chain in self._chains.values():
            self._assess_result(chain)

    @cached_property
    def _chains(self) -> dict[int, list[int]]:
        chains = defaultdict(list)
        for index, step in self.table.steps.items():
            chains[step.chain].append(index)
        return chains

    @cached_property
    def _successors(self) -> dict[int, int]:
        """Map each step to the next one of its chain, or else to the first that is derived from it."""
        derived = {
            source: index for index, step in reversed([*self.table.steps.items()]) for source in step.sources
        }
        return derived | {
            index: successor for chain in self._chains.values() for index, successor in pairwise(chain)
        }

    def _withhold_theorem(self, index: int) -> None:
        """Leave a theorem open if it was compared with a proof that has a mistake with lasting effect."""
        table, result = self.table, self.table.results[index]
        proof = range(index + 1, max(list_dependencies(table.steps[index]), default=index) + 1)
        mistakes = [
            other for other in proof if table.invalid.get(other) == other and not self._is_mended(other)
        ]
        if mistakes and result.verdict in (Verdict.CONDITIONAL, Verdict.LIKELY_ERROR):
            line = table.steps[mistakes[0]].position.line
            message = f"it cannot be compared with its proof, which has a mistake at line {line}"
            table.results[index] = StepResult(
                result.position,
                Verdict.UNDECIDED,
                result.reading,
                message,
                cause=Cause.MISSING_PREMISE,
                written=result.written,
            )
            self.corrections.pop(index, None)

    def _attribute_shape_clash(self, index: int) -> None:
        """Attribute a clash of shapes to the row before, if the step into that row has the same clash."""
        results, chain = self.table.results, self._chains[self.table.steps[index].chain]
        previous = max((other for other in chain if other < index), default=None)
        if previous is None or previous not in results or previous in self._causes:
            return
        first, second = results[previous], results[index]
        is_same = first.message == second.message or all(
            "cannot equate" in step.message for step in (first, second)
        )
        if first.verdict is second.verdict is Verdict.ILL_FORMED and is_same:
            self._causes[index] = previous
            results[index] = replace(second, caused_by=first.position.line)

    def _is_mended(self, index: int) -> bool:
        """Return whether the calculation is right again after the error at `index`."""
        return index in self._causes or self._causes.get(self._successors.get(index, -1)) == index

    def _diagnose(self, index: int, queries: Sequence[Query], initial: Diagnosis) -> Diagnosis:
        table, step, refutation = self.table, self.table.steps[index], initial.refutation
        if index in self._causes:
            key = ("refutation", self.table.build_key(queries))
            return (
                initial
                if refutation
                else self.cache.get_or_compute(key, lambda: find_refutation(queries[-1]))
            )
        following = table.build_queries(self._successors[index]) if index in self._successors else ()
        is_calculation = len(self._chains[step.chain]) > 1 or step.role is not Role.IDENTITY
        likeliest = step.interpretations[-1]
        if likeliest.is_inexact and not refutation:
            return initial
        # The rows that solve an equation claim to follow from it.
        caveats = step.caveats - {Caveat.EQUATION_TO_SOLVE} if step.role is Role.CONSEQUENCE else step.caveats
        is_declared = step.role is Role.RESTATEMENT and not (
            likeliest.undeclared or likeliest.default_assumptions
        )
        follows_row = any(
            table.steps[source].block == step.block for source in step.sources if source in table.steps
        )
        context = StepContext(caveats, likeliest.partly_described, is_calculation, is_declared, follows_row)
        diagnosis = self.cache.get_or_compute(
            (self.table.build_key(queries, following), context),
            lambda: (
                diagnose_refuted(queries[0], refutation, following)
                if refutation
                else diagnose_open(queries, context, following, self.suggest)
            ),
        )
        if diagnosis.refutation and (cause := self._find_invalid_premise(index, queries[-1])) is not None:
            self._causes[index] = cause
        return diagnosis

    def _find_invalid_premise(self, index: int, query: Query) -> int | None:
        """Return the erroneous step whose wrong result this step repeats, if there is one."""
        for premise in self.table.get_interpretations(index)[-1].premises:
            if premise.step is not None and premise.step in self.table.invalid:
                probe = get_probe(query.goal, (premise.hypothesis, *query.constraints))
                if probe.holds(query.goal) and not probe.unsatisfied:
                    return self.table.invalid[premise.step]
        return None

    def _assess_result(self, chain: list[int]) -> None:
        """Record on the only mistake in `chain` whether the last row still equals the first."""
        results, steps = self.table.results, self.table.steps
        mistakes = [index for index in chain if results[index].verdict.fails and index not in self._causes]
        if (
            len(mistakes) != 1
            or len(chain) == 1
            or any(steps[index].sign not in ("=", ":=") for index in chain)
        ):
            return
        [mistake] = mistakes
        consequences = [index for index in chain if self._causes.get(index) == mistake]
        others = (results[index].verdict for index in chain if index != mistake and index not in consequences)
        goal, corrected = self.corrections.get(mistake, (None, None))
        is_on_left = goal is not None and corrected is not None and goal.left is not corrected.left
        if not is_on_left and all(verdict.holds or verdict is Verdict.DEFINED for verdict in others):
            results[mistake] = replace(results[mistake], result_stands=bool(consequences))
