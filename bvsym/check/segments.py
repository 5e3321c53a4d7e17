"""Splits the steps of a document into independent runs, and checks a run in order of dependency."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bvsym.check.cache import ResultCache
from bvsym.check.conventions import find_convention, generate_roundings
from bvsym.check.diagnosis.blame import MistakeTracker
from bvsym.check.diagnosis.diagnoser import is_masked_mistake
from bvsym.check.diagnosis.messages import describe_outcome
from bvsym.check.queries import NoIdentity, Proof, Query, QueryResult, Refutation
from bvsym.check.results import Cause, StepResult, Verdict
from bvsym.check.scheduler import Progress
from bvsym.check.solver import prove_quickly, solve_queries
from bvsym.check.verdicts import VerdictTable, list_dependencies
from bvsym.elaboration.steps import Step

_MIN_SEGMENT_LENGTH = 25


def split_segments(steps: Mapping[int, Step]) -> Iterator[dict[int, Step]]:
    """Split `steps` into runs between which no premise, chain or derivation passes."""
    reach = {index: index for index in steps}
    for index, step in steps.items():
        for other in {step.chain, *step.sources, *list_dependencies(step)} & steps.keys():
            first, last = sorted((index, other))
            reach[first] = max(reach[first], last)
    segment: dict[int, Step] = {}
    end = -1
    for index, step in steps.items():
        if index > end and len(segment) >= _MIN_SEGMENT_LENGTH:
            yield segment
            segment = {}
        segment[index], end = step, max(end, reach[index])
    if segment:
        yield segment


def select_with_dependencies(steps: Sequence[Step], indices: Iterable[int]) -> dict[int, Step]:
    """Return the steps at `indices`, and all on which their verdicts depend, by index in reading order."""
    pending = [*indices]
    selected = set(pending)
    while pending:
        index = pending.pop()
        step = steps[index]
        new_indices = {max(step.chain, index - 1), *step.sources, *list_dependencies(step)} - selected
        selected |= new_indices
        pending += new_indices
    return {index: steps[index] for index in sorted(selected)}


@dataclass
class Segment:
    """The steps of `table`, to be checked in one process."""

    table: VerdictTable
    cache: ResultCache
    suggest: bool = False

    @cached_property
    def mistakes(self) -> MistakeTracker:
        return MistakeTracker(self.table, self.cache, self.suggest)

    def check(self, progress: Progress | None = None) -> Segment:
        for count, index in enumerate(self._sort_steps(), 1):
            self.check_step(index)
            if progress:
                progress(count, len(self.table.steps))
        self.mistakes.assess_results()
        return self

    def check_step(self, index: int) -> None:
        table = self.table
        if queries := table.build_queries(index):
            table.results[index] = self._check_claim(index, queries)
        else:
            table.record_outcome(index)
            table.results[index] = describe_outcome(table.results[index])
        self.mistakes.propagate(index)

    def _check_claim(self, index: int, queries: tuple[Query, ...]) -> StepResult:
        table, step = self.table, self.table.steps[index]
        answer = self._solve(queries)
        if isinstance(answer, Proof) and self._is_masked(queries[answer.query_index], answer):
            answer, queries = NoIdentity(), tuple(replace(query, cited=()) for query in queries)
        if isinstance(answer, Proof) and step.converse:
            answer, queries = self._check_converse(index, answer, queries)
        if not isinstance(answer, Proof):
            for rounded in generate_roundings(step, queries[-1]):
                if isinstance(proof := self._solve([rounded]), Proof):
                    proof = replace(proof, query_index=len(queries) - 1)
                    table.record(index, proof, condition="its decimal is a rounded value")
                    return table.results[index]
        table.record(index, answer)
        result = table.results[index]
        if isinstance(answer, Proof):
            return result
        key = (table.build_key(queries[-1:]), step.latex)
        if convention := self.cache.get_or_compute(key, lambda: find_convention(step, queries[-1])):
            message = f"false as written, but not if {convention}"
            return replace(
                result, verdict=Verdict.NEEDS_ASSUMPTION, message=message, cause=Cause.MISSING_PREMISE
            )
        result = self.mistakes.explain(index, queries, answer if isinstance(answer, Refutation) else None)
        if index in table.converses:
            self.mistakes.corrections.pop(index, None)
            return replace(result, message=f"the converse is not proved: {result.message}", repair=None)
        return result

    def _sort_steps(self) -> list[int]:
        """Return the indices in reading order, except that a theorem's statement follows its proof."""
        steps, rank = self.table.steps, dict[int, float]()
        for index, step in steps.items():
            rank[index] = max([index, *(rank.get(other, other) + 0.5 for other in list_dependencies(step))])
        return sorted(steps, key=rank.__getitem__)

    def _solve(self, queries: Sequence[Query]) -> QueryResult:
        """Try the step without earlier steps first, so that editing those does not invalidate its proof."""
        evidence, alone = self.table.keeps_evidence, replace(queries[0], lemmas=(), cited=())
        key = ("alone", self.table.build_key([alone]))
        return self.cache.get_or_compute(
            key, lambda: prove_quickly(alone, evidence), is_step=True
        ) or self.cache.get_or_compute(
            self.table.build_key(queries), lambda: solve_queries(queries, evidence)
        )

    def _is_masked(self, query: Query, proof: Proof) -> bool:
        key = ("masked", self.table.build_key([query]))
        return bool(query.cited) and self.cache.get_or_compute(key, lambda: is_masked_mistake(query, proof))

    def _check_converse(
        self, index: int, proof: Proof, queries: tuple[Query, ...]
    ) -> tuple[QueryResult, tuple[Query, ...]]:
        """Return the result of an equivalence whose forward direction has `proof`, and its queries."""
        self.table.converses.add(index)
        converse_queries = self.table.build_queries(index)
        converse = self._solve(converse_queries)
        if not isinstance(converse, Proof):
            return converse, converse_queries
        self.table.converses.remove(index)
        return replace(proof, provided=tuple(dict.fromkeys(proof.provided + converse.provided))), queries
