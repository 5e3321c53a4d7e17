"""The budgeted search for counterexamples and witnesses."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from random import Random

from bvsym.refute.budget import EVALUATION_BUDGET, UndefinedValueError, is_budget_exhausted, limit_work
from bvsym.refute.evaluation.evaluator import Evaluator
from bvsym.refute.evaluation.instance import Instance
from bvsym.refute.evaluation.verifier import (
    has_valid_kinds,
    locate_failure,
    verify_claim,
)
from bvsym.refute.generators.claim_analysis import (
    ClaimAnalysis,
    analyze_claim,
    analyze_claims,
    analyze_conditions,
    find_components,
    find_linked_claims,
    has_ambiguous_binder,
)
from bvsym.refute.generators.constraints import Constraints
from bvsym.refute.generators.sizes import assign_integers
from bvsym.refute.generators.values import ValueStrategy
from bvsym.refute.reporting.description import describe_counterexample
from bvsym.refute.results import Counterexample, SearchLevel
from bvsym.refute.schedule import (
    CROSS_CHECK_PLANS,
    INITIAL_PLANS,
    LARGE_SIZES,
    SMOOTH_PLANS,
    GenerationPlan,
    choose_sizes,
    complete_instance,
    generate_instance,
    generate_instances,
    iterate_plans,
)
from bvsym.refute.shrinking import shrink_instance
from bvsym.terms.claims import Claim, Hypothesis, Relation
from bvsym.terms.term import Symbol

_BUDGETS = {SearchLevel.CROSS_CHECK: 12_000, SearchLevel.QUICK: 30_000, SearchLevel.FULL: 1_000_000}
_QUICK_ATTEMPTS = 12
_NEGATION_BUDGET = 15_000  # per attempt to satisfy the negated goal
_SHRINK_BUDGET = 150_000
_COMPLETION_BUDGET = 400_000
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "!=": "="}


def find_counterexample(
    goal: Claim, hypotheses: Sequence[Hypothesis], level: SearchLevel = SearchLevel.FULL, shrink: bool = True
) -> Counterexample | None:
    """Return an instance that satisfies `hypotheses` and violates `goal`. None proves nothing.

    Shrinking costs more than most searches, so pass `shrink=False` unless the values will be displayed.
    """
    parts = analyze_claims(hypothesis.claim for hypothesis in hypotheses)
    if any(part.has_opaque_operator for part in (analyze_claim(goal), *parts)):
        return None
    # The second search also draws the distributions that constrain the goal's symbols as their parameters.
    for skip_parameters in (True, False):
        search = _Search(analyze_claim(goal), parts, skip_parameters)
        with limit_work(_BUDGETS[level]):
            if counterexample := search.run(level, shrink):
                return counterexample
        if not search.is_blocked_by_others:
            break
    return None


def find_witness(hypotheses: Sequence[Hypothesis], conditions: Sequence[Claim] = ()) -> Instance | None:
    """Return an instance that satisfies `hypotheses` and `conditions`. None proves nothing."""
    parts = analyze_claims([*(hypothesis.claim for hypothesis in hypotheses), *conditions])
    if any(part.has_opaque_operator for part in parts):
        return None
    everything, groups, random = Constraints(parts), _group_constraints(parts, frozenset()), Random(0)
    with limit_work(_BUDGETS[SearchLevel.FULL]):
        for plan in (
            *CROSS_CHECK_PLANS,
            *INITIAL_PLANS,
            *(GenerationPlan(sizes, ValueStrategy.SIMPLE) for sizes in LARGE_SIZES),
        ):
            with suppress(UndefinedValueError):
                sized = assign_integers(
                    Instance(), everything.size_constraints, choose_sizes(everything, plan, random), random
                )
                if witness := complete_instance(sized, groups, random):
                    return witness
    return None


def find_generic_instances(goal: Claim, hypotheses: Sequence[Hypothesis], count: int) -> list[Instance]:
    """Return up to `count` generic instances that satisfy the hypotheses about the symbols of `goal`."""
    search = _Search(
        analyze_claim(goal),
        analyze_claims(hypothesis.claim for hypothesis in hypotheses),
        skip_parameters=True,
    )
    plans = [GenerationPlan(sizes, ValueStrategy.GENERIC) for sizes in ((3, 2, 4), (3, 2), (4, 2, 3))] * count
    with limit_work(_BUDGETS[SearchLevel.QUICK] * len(plans)):
        return list(islice(generate_instances(Instance(), search.constraints, plans, search.random), count))
    return []


def _group_constraints(parts: Sequence[ClaimAnalysis], assigned: frozenset[Symbol]) -> list[Constraints]:
    return [Constraints(group, (), parts, assigned) for group in find_components(parts, assigned)]


class _Search:
    """Generates the symbols linked to the goal first, and the others only after the goal has failed."""

    def __init__(self, goal: ClaimAnalysis, parts: list[ClaimAnalysis], skip_parameters: bool) -> None:
        self.goal, self.parts, self.random = goal, parts, Random(0)
        linked = find_linked_claims(goal.symbols, parts, skip_parameters)
        self.others = [part for part in parts if part not in linked]
        self.constraints = Constraints(linked, [goal], self.others)
        self.is_blocked_by_others = False

    def run(self, level: SearchLevel, shrink: bool) -> Counterexample | None:
        plans = (
            CROSS_CHECK_PLANS
            if level is SearchLevel.CROSS_CHECK
            else iterate_plans(self.constraints, self.random)
        )
        for failure in self._iterate_failures(
            islice(plans, _QUICK_ATTEMPTS if level is SearchLevel.QUICK else None)
        ):
            if has_ambiguous_binder(self.goal.claim, self.parts):
                return None
            completed = complete_instance(failure, self._unlinked_groups, self.random)
            if completed is not None:
                return self._build_counterexample(self._shrink(failure, completed) if shrink else completed)
            self.is_blocked_by_others = any(
                part.symbols.intersection(self.constraints.symbols) for part in self.others
            )
            if self.is_blocked_by_others:
                break
        return None

    def _iterate_failures(self, plans: Iterable[GenerationPlan]) -> Iterator[Instance]:
        for attempt_index, plan in enumerate(plans):
            if is_budget_exhausted():
                return
            if attempt_index == len(INITIAL_PLANS):
                for generic in generate_instances(Instance(), self.constraints, SMOOTH_PLANS, Random(0)):
                    if failure := locate_failure(self.goal.claim, generic):
                        yield failure
            instance = None
            if attempt_index >= len(INITIAL_PLANS) and attempt_index % 3 == 0 and self._negated_constraints:
                with limit_work(_NEGATION_BUDGET):
                    instance = generate_instance(Instance(), self._negated_constraints, plan, self.random)
            instance = instance or generate_instance(Instance(), self.constraints, plan, self.random)
            if instance and (failure := locate_failure(self.goal.claim, instance)):
                yield failure

    @cached_property
    def _negated_constraints(self) -> Constraints | None:
        """Constraints that include the negation of an inequality, to reach small regions where it fails."""
        goal = self.goal.claim
        if not isinstance(goal, Relation) or goal.sign not in _OPPOSITE or not self.goal.symbols:
            return None
        opposite = analyze_claim(replace(goal, sign=_OPPOSITE[goal.sign]))
        return Constraints([*self.constraints.required, opposite], (), self.others)

    @cached_property
    def _unlinked_groups(self) -> list[Constraints]:
        return _group_constraints(self.others, frozenset(self.constraints.symbols))

    def _shrink(self, failure: Instance, completed: Instance) -> Instance:
        smaller = []
        with limit_work(_SHRINK_BUDGET, detached=True):
            for instance in shrink_instance(failure, self.goal.claim, self.constraints, self.random):
                smaller.append(instance)
        with limit_work(_COMPLETION_BUDGET, detached=True):
            choices = (
                complete_instance(one, self._unlinked_groups, self.random)
                for one in smaller[-1:] + smaller[:1]
            )
            return next(filter(None, choices), completed)
        return completed

    def _build_counterexample(self, completed: Instance) -> Counterexample | None:
        with limit_work(EVALUATION_BUDGET, detached=True), suppress(UndefinedValueError):
            return (
                describe_counterexample(self.goal, self.constraints.required, completed)
                if self._verify_counterexample(completed)
                else None
            )
        return None

    def _verify_counterexample(self, instance: Instance) -> bool:
        """Verify `instance` in a new environment, independently of the generators."""
        environment = Evaluator(instance)
        conditions = [
            condition for part in (self.goal, *self.parts) for condition in analyze_conditions(part.claim)
        ]
        return (
            has_valid_kinds(instance, instance.tables)
            and all(verify_claim(part.claim, environment) for part in self.parts)
            and all(verify_claim(part.claim, environment) is not False for part in conditions)
            and verify_claim(self.goal.claim, environment) is False
        )
