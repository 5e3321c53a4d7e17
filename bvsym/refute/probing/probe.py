"""The probe: tests a step and many variants of it on instances that are built once."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from random import Random

from bvsym.refute.budget import UndefinedValueError, get_remaining_budget, limit_work
from bvsym.refute.evaluation.verifier import locate_failure
from bvsym.refute.generators.claim_analysis import (
    ClaimAnalysis,
    analyze_claim,
    analyze_conditions,
    find_linked_claims,
    has_ambiguous_binder,
    is_equation,
)
from bvsym.refute.generators.constraints import Constraints
from bvsym.refute.probing.sample import Sampler, make_subject
from bvsym.refute.probing.surrogates import Surrogate, SurrogateModel, has_moments, is_discretizable
from bvsym.refute.reporting.description import describe_counterexample
from bvsym.refute.results import Counterexample
from bvsym.refute.shrinking import shrink_instance
from bvsym.terms import build
from bvsym.terms.claims import (
    Claim,
    DistributionClaim,
    Hypothesis,
    Relation,
    get_free_symbols,
    get_parameter_constraints,
)
from bvsym.terms.term import Symbol, Term

_QUERY_BUDGET = 250_000  # shared by all queries of one probe
_MAX_RATIO_TERM = 1000
_SHRINK_BUDGET = 20_000
_DESCRIPTION_BUDGET = 100_000


@dataclass(frozen=True)
class Discrepancy:
    """An instance on which a step certifiably fails. It is evidence of an error, and never a refutation.

    The step was evaluated under `surrogates`, and the instance may violate the hypotheses in `unsatisfied`.
    Hypotheses about unrelated symbols were ignored, and equations between irrational values were accepted
    within rounding error.
    """

    counterexample: Counterexample
    surrogates: tuple[Surrogate, ...]
    unsatisfied: tuple[Hypothesis, ...]


class Probe:
    """Generic instances for `goal` that satisfy as many of `hypotheses` as possible, earlier ones first.

    Values are positive where possible, and sizes exceed 1. Queries may use the symbols of `goal`, of `terms`
    and of the hypotheses linked to them. An answer guides a search, and never decides a verdict.
    """

    def __init__(
        self, goal: Claim, hypotheses: Sequence[Hypothesis] = (), terms: Sequence[Term] = ()
    ) -> None:
        self._goal, self._terms = goal, terms
        self._subjects = subjects = [goal, *map(make_subject, terms)]
        parts = {hypothesis: analyze_claim(hypothesis.claim) for hypothesis in hypotheses}
        symbols = frozenset().union(*(analyze_claim(subject).symbols for subject in subjects))
        linked = _select_linked_claims(symbols, [*parts.values()])
        self._hypotheses = [one for one, part in parts.items() if part in linked or not part.symbols]
        self._hypotheses += [
            replace(one, claim=constraint)
            for one, part in parts.items()
            if part not in linked and isinstance(one.claim, DistributionClaim)
            for constraint in get_parameter_constraints(one.claim)
            if not analyze_claim(constraint).random and not symbols.isdisjoint(get_free_symbols(constraint))
        ]
        self._is_ambiguous = has_ambiguous_binder(goal, [*parts.values()]) and has_ambiguous_binder(
            goal,
            [
                part
                for part in parts.values()
                if not (is_equation(part.claim) and Probe(part.claim).holds(part.claim))
            ],
        )
        self._fix_outcome = any(symbol.random for symbol in get_free_symbols(goal)) and not any(
            map(has_moments, (*subjects, *(one.claim for one in self._hypotheses)))
        )
        self._remaining_budget = _QUERY_BUDGET

    @property
    def surrogates(self) -> tuple[Surrogate, ...]:
        """The replacements under which the goal and the hypotheses are evaluated."""
        return tuple(self._sampler.model.applied)

    @property
    def unsatisfied(self) -> tuple[Hypothesis, ...]:
        """The hypotheses linked to the goal that the instances may violate."""
        sample = self._sampler.primary
        return sample.unsatisfied if sample else tuple(self._hypotheses)

    @property
    def is_exact(self) -> bool:
        """Whether a claim that fails here has no proof from the hypotheses."""
        return set(self.surrogates) <= {Surrogate.OUTCOME} and not self.unsatisfied

    def holds(self, claim: Claim) -> bool | None:
        """Return whether `claim` holds on the instances within rounding error, or None if it has no value."""
        if claim == self._goal and self._is_identity:
            return True
        sampler, holds = self._sampler, None
        with limit_work(self._remaining_budget):
            try:
                holds, _ = sampler.find_violating_sample(sampler.model.rewrite_claim(claim))
            finally:
                self._remaining_budget = get_remaining_budget()
        return None if holds is False and self._is_ambiguous else holds

    def approximate(self, term: Term) -> tuple[float, ...] | None:
        """Return the entries of `term` on the first instance, at one fixed outcome, or None if undefined."""
        sample = self._sampler.primary
        return sample and sample.approximate(self._sampler.model.rewrite_term(term))

    def estimate(self, term: Term) -> float | None:
        """Return the value of the scalar `term` on the first instance, or None if undefined."""
        entries = self.approximate(term)
        return entries[0] if entries and term.scalar else None

    def find_ratio(self, left: Term, right: Term) -> Fraction | None:
        """Return the nonzero rational c with a small denominator for which `left = c * right`, or None."""
        left_entries, right_entries = self.approximate(left), self.approximate(right)
        if left.shape != right.shape or not left_entries or not right_entries or not any(right_entries):
            return None
        numerator, denominator = max(
            zip(left_entries, right_entries, strict=True), key=lambda pair: abs(pair[1])
        )
        if not abs(numerator / denominator) < _MAX_RATIO_TERM:
            return None
        ratio = Fraction(numerator / denominator).limit_denominator(_MAX_RATIO_TERM)
        scaled = build.multiply(build.number(ratio), right)
        return ratio if ratio and self.holds(Relation(left, "=", scaled, self._goal.scope)) else None

    def find_violated_condition(self) -> Claim | None:
        """Return a definedness condition of the goal that no instance satisfied, if there is one."""
        sampler = self._sampler
        if sampler.primary is None or sampler.primary.test_claim(sampler.goal) is not None:
            return None
        for condition in analyze_conditions(sampler.goal):
            if sampler.primary.test_claim(condition.claim) is False:
                return condition.claim if sampler.is_unsatisfiable(condition) else None
        return None

    def find_discrepancy(self, shrink: bool = False) -> Discrepancy | None:
        """Return an instance on which the goal certifiably fails, with simple values if `shrink`."""
        sampler = self._sampler
        _, sample = sampler.find_violating_sample(sampler.goal)
        instance = sample and locate_failure(sampler.goal, sample.environment.instance)
        if not sample or not instance or self._is_ambiguous:
            return None
        subject = analyze_claim(sampler.goal)
        if shrink:
            constraints = Constraints(sample.satisfied, [subject])
            with limit_work(_SHRINK_BUDGET):
                for smaller in shrink_instance(instance, sampler.goal, constraints, Random(0)):
                    instance = smaller
        with limit_work(_DESCRIPTION_BUDGET), suppress(UndefinedValueError):
            counterexample = describe_counterexample(subject, sample.satisfied, instance)
            return Discrepancy(counterexample, self.surrogates, sample.unsatisfied)
        return None

    @cached_property
    def _is_identity(self) -> bool:
        """Whether the goal holds without the equations, whose solution is most of the cost of an instance."""
        others = [one for one in self._hypotheses if not is_equation(one.claim)]
        if len(others) == len(self._hypotheses) or not is_equation(self._goal):
            return False
        return bool(Probe(self._goal, others).holds(self._goal))

    @cached_property
    def _sampler(self) -> Sampler:
        """Prefer the discretized model, which is cheaper, unless the goal holds only in the exact one."""
        if not is_discretizable(self._goal):
            return self._make_sampler(discretize=False)
        discretized = self._make_sampler(discretize=True)
        holds, _ = discretized.find_violating_sample(discretized.goal)
        has_optimum = not discretized.model.applied.keys().isdisjoint(
            (Surrogate.OPTIMUM, Surrogate.STATIONARITY)
        )
        if holds and not has_optimum:
            return discretized
        exact = self._make_sampler(discretize=False)
        holds_exactly, _ = exact.find_violating_sample(exact.goal)
        return exact if holds_exactly is not None and (has_optimum or holds_exactly != holds) else discretized

    def _make_sampler(self, discretize: bool) -> Sampler:
        model = SurrogateModel(
            self._subjects, [one.claim for one in self._hypotheses], discretize, self._fix_outcome
        )
        return Sampler(model, self._goal, self._hypotheses, self._terms)


def _select_linked_claims(symbols: frozenset[Symbol], parts: Sequence[ClaimAnalysis]) -> set[ClaimAnalysis]:
    """Distributions constrain their parameters only together with a relation on random quantities."""
    narrow, wide = (set(find_linked_claims(symbols, parts, skip)) for skip in (True, False))
    return wide if any(isinstance(part.claim, Relation) for part in wide - narrow) else narrow
