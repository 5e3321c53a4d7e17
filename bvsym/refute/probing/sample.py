"""Generic instances of one surrogate model, built on demand and shared by all claims evaluated on them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from math import isfinite, nan
from random import Random
from typing import NamedTuple

from flint import fmpq

from bvsym.refute.arithmetic.calculus import substitute
from bvsym.refute.arithmetic.enclosures import enclose, tolerate_rounding
from bvsym.refute.arithmetic.formula import Scalar, Variable, get_variables, sort_variables
from bvsym.refute.arithmetic.matrix import get_entries
from bvsym.refute.arithmetic.standard_distributions import DISCRETE, get_outcomes
from bvsym.refute.budget import UndefinedValueError, limit_work
from bvsym.refute.evaluation.evaluator import Evaluator
from bvsym.refute.evaluation.instance import Instance
from bvsym.refute.evaluation.verifier import verify_claim
from bvsym.refute.generators.claim_analysis import ClaimAnalysis, analyze_claim, analyze_claims
from bvsym.refute.generators.constraints import Constraints
from bvsym.refute.generators.instance_builder import build_partial_instance
from bvsym.refute.generators.sizes import assign_integers
from bvsym.refute.generators.values import ValueGenerator, ValueStrategy
from bvsym.refute.probing.surrogates import SurrogateModel
from bvsym.refute.schedule import (
    SMOOTH_PLANS,
    GenerationPlan,
    choose_sizes,
    generate_instance,
    iterate_plans,
)
from bvsym.terms.claims import Claim, Hypothesis, Relation
from bvsym.terms.term import Term

_PLANS = (*SMOOTH_PLANS, GenerationPlan((2,), ValueStrategy.GENERIC, 0.0))
# The number of joint outcomes is exponential in the sizes.
_RANDOM_PLANS = (
    GenerationPlan((2, 3, 2), ValueStrategy.UNIT_INTERVAL),
    GenerationPlan((3, 2, 4), ValueStrategy.ABOVE_ONE),
    GenerationPlan((2,), ValueStrategy.GENERIC, 0.0),
)
_INSTANCE_BUDGET = 40_000
_WITNESS_ATTEMPTS, _WITNESS_BUDGET = 6, 8_000
CLAIM_BUDGET = 15_000


class Sample(NamedTuple):
    """An instance with its memoized values. `unsatisfied` lists the hypotheses that it may violate."""

    environment: Evaluator
    satisfied: Sequence[ClaimAnalysis]
    unsatisfied: tuple[Hypothesis, ...]
    point: dict[Variable, Scalar]  # the values of the random variables in `approximate`, chosen on first use

    def test_claim(self, claim: Claim, budget: int = CLAIM_BUDGET) -> bool | None:
        with limit_work(budget), tolerate_rounding():
            return verify_claim(claim, self.environment)
        return None

    def approximate(self, term: Term) -> tuple[float, ...] | None:
        """Return the entries of `term` at one fixed outcome, or None if it is undefined."""
        environment = self.environment
        with limit_work(CLAIM_BUDGET), tolerate_rounding(), suppress(UndefinedValueError):
            if term.random:
                environment = environment.with_outcome(dict.fromkeys(environment.get_sources([term]), 0))
            entries = get_entries(environment.evaluate(term))
            for variable in sort_variables(get_variables(*entries)):
                if variable not in self.point:
                    self.point[variable] = _choose_support_point(variable, len(self.point))
            balls = [enclose(substitute(entry, self.point), {}) for entry in entries]
            floats = tuple(float(ball.mid()) if ball.is_finite() else nan for ball in balls)
            return floats if all(map(isfinite, floats)) else None
        return None


class Sampler:
    """Builds instances on which `goal` and `terms` are defined and as many `hypotheses` as possible hold."""

    def __init__(
        self, model: SurrogateModel, goal: Claim, hypotheses: Sequence[Hypothesis], terms: Sequence[Term]
    ) -> None:
        self.model, self.goal = model, model.rewrite_claim(goal)
        self._parts = {one: analyze_claims(model.rewrite_hypothesis(one.claim)) for one in hypotheses}
        required = dict.fromkeys(part for parts in self._parts.values() for part in parts)
        subjects = [self.goal, *(make_subject(model.rewrite_term(term)) for term in terms)]
        self._constraints = Constraints([*required], [*map(analyze_claim, subjects)])
        self._plans = _RANDOM_PLANS if any(one.random for one in self._constraints.symbols) else _PLANS
        self._samples: dict[GenerationPlan, Sample | None] = {}

    @cached_property
    def primary(self) -> Sample | None:
        """The first sample that decides the goal, or else the first that could be built."""
        for sample in filter(None, map(self._get_sample, self._plans)):
            if sample.test_claim(self.goal) is not None:
                return sample
        return next(filter(None, self._samples.values()), None)

    @cached_property
    def secondary(self) -> Sample | None:
        """Another sample that satisfies the same hypotheses, to expose a coincidence on the primary one."""
        for plan in self._plans[:2]:
            sample = self._get_sample(plan)
            if sample and self.primary and sample is not self.primary:
                return sample if set(sample.unsatisfied) <= set(self.primary.unsatisfied) else None
        return None

    def find_violating_sample(self, claim: Claim) -> tuple[bool | None, Sample | None]:
        """Return whether `claim`, a claim of the model, holds, and a sample that violates it if not."""
        if self.primary is None or (holds := self.primary.test_claim(claim)) is None:
            return None, None
        if not holds:
            return False, self.primary
        if self.secondary and self.secondary.test_claim(claim) is False:
            return False, self.secondary
        return True, None

    def is_unsatisfiable(self, condition: ClaimAnalysis) -> bool:
        """Return whether a dedicated search finds no instance of `condition` and the satisfied hypotheses."""
        satisfied = self.primary.satisfied if self.primary else ()
        constraints, random = Constraints([*satisfied, condition]), Random(0)
        for plan in islice(iterate_plans(constraints, random), _WITNESS_ATTEMPTS):
            with limit_work(_WITNESS_BUDGET):
                if generate_instance(Instance(), constraints, plan, random):
                    return False
        return True

    def _get_sample(self, plan: GenerationPlan) -> Sample | None:
        if plan not in self._samples:
            self._samples[plan] = None
            with limit_work(_INSTANCE_BUDGET), tolerate_rounding(), suppress(UndefinedValueError):
                self._samples[plan] = self._build_sample(plan)
        return self._samples[plan]

    def _build_sample(self, plan: GenerationPlan) -> Sample:
        constraints, random = self._constraints, Random(0)
        preferred = choose_sizes(constraints, plan, random)
        sized = Instance()
        for size_constraints in (constraints.strict_size_constraints, constraints.size_constraints, ()):
            with suppress(UndefinedValueError):
                sized = assign_integers(Instance(), size_constraints, preferred, random)
                break
        generator = ValueGenerator(constraints, sized, random, plan.strategy)
        environment, satisfied = build_partial_instance(generator, plan.dependence)
        unsatisfied = tuple(one for one, parts in self._parts.items() if not set(parts) <= set(satisfied))
        return Sample(environment, satisfied, unsatisfied, {})


def make_subject(term: Term) -> Claim:
    """Return a claim that only requires `term` to be defined."""
    return Relation(term, "=", term)


def _choose_support_point(variable: Variable, serial: int) -> Scalar:
    if variable.distribution == "finite":
        outcomes = get_outcomes(variable.args)
        return outcomes[serial % len(outcomes)][0]
    return fmpq(serial + 1) if variable.distribution in DISCRETE else fmpq(3 + 7 * serial % 25, 29)
