"""The order in which instances are generated: simple ones first, then larger and more extreme ones."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from random import Random
from typing import NamedTuple

from bvsym.refute.budget import UndefinedValueError, is_budget_exhausted, limit_work
from bvsym.refute.evaluation.instance import Instance
from bvsym.refute.generators.constraints import Constraints
from bvsym.refute.generators.instance_builder import build_instance
from bvsym.refute.generators.sizes import assign_integers
from bvsym.refute.generators.values import SMOOTH_STRATEGIES, ValueGenerator, ValueStrategy
from bvsym.terms.term import Kind, Symbol


class GenerationPlan(NamedTuple):
    sizes: tuple[int, ...]  # assigned cyclically, so that sizes differ where possible
    strategy: ValueStrategy
    dependence: float = 1.0  # the probability that random quantities share a source
    match_moments: bool = True  # whether moments are matched by construction or by the constraint solver


CROSS_CHECK_PLANS = [
    GenerationPlan((3, 2), ValueStrategy.GENERIC),
    GenerationPlan((2, 1), ValueStrategy.SIMPLE, 0.0),
]
INITIAL_PLANS = [
    GenerationPlan((1,), ValueStrategy.SIMPLE),
    GenerationPlan((2,), ValueStrategy.SIMPLE),
    GenerationPlan((3, 1, 2), ValueStrategy.GENERIC),
    GenerationPlan((3, 2), ValueStrategy.FRACTIONS, 0.0),
    GenerationPlan((4, 2, 3), ValueStrategy.GENERIC),
    GenerationPlan((1,), ValueStrategy.SPARSE),
    GenerationPlan((2, 1), ValueStrategy.ONES),
]
SMOOTH_PLANS = [
    GenerationPlan((3, 2, 4), ValueStrategy.UNIT_INTERVAL),
    GenerationPlan((2, 3), ValueStrategy.ABOVE_ONE),
]
LARGE_SIZES = [(5, 3, 4), (6, 5, 4), (7, 3, 6), (4,), (12, 2, 3)]

_SMALL_SIZES = [(1,), (2, 1), (2,), (2,), (3, 2), (3, 1, 2), (3,), (4, 2, 3)]
_INDEPENDENT_PLANS = [
    GenerationPlan((3, 2), ValueStrategy.SIMPLE, 0.0),
    GenerationPlan((1,), ValueStrategy.FRACTIONS, 0.0),
]
_MAX_ATTEMPTS = 240
_MAX_COMPLETION_ATTEMPTS = 24
_ATTEMPT_BUDGET = 150_000


def iterate_plans(constraints: Constraints, random: Random) -> Iterator[GenerationPlan]:
    if not constraints.symbols and not constraints.integers:
        yield INITIAL_PLANS[0]
        return
    yield from INITIAL_PLANS
    strategies = [strategy for strategy in ValueStrategy if strategy not in SMOOTH_STRATEGIES]
    boundary_sizes = [int(c) + offset for c in constraints.constants for offset in (0, 1, 2) if c > 1] + [
        10,
        30,
    ]
    for attempt_index in range(_MAX_ATTEMPTS):
        sizes = (
            LARGE_SIZES[attempt_index // 10 % len(LARGE_SIZES)]
            if attempt_index % 10 == 9
            else random.choice(_SMALL_SIZES)
        )
        strategy = (
            ValueStrategy.GENERIC
            if attempt_index in (9, 19, 29)
            else strategies[attempt_index % len(strategies)]
        )
        if random.random() < (
            0.5 if not constraints.symbols else 0.3 if strategy is ValueStrategy.BOUNDARY else 0.0
        ):
            sizes = (random.choice(boundary_sizes), *sizes)
        yield GenerationPlan(sizes, strategy, random.choice((0.0, 0.6, 1.0, 1.0)), random.random() < 0.7)


def choose_sizes(constraints: Constraints, plan: GenerationPlan, random: Random) -> dict[Symbol, int]:
    sizes = [plan.sizes[k % len(plan.sizes)] for k in range(len(constraints.integers))]
    random.shuffle(sizes)
    negative = plan.strategy in (ValueStrategy.SPARSE, ValueStrategy.SCALED)
    pairs = zip(constraints.integers, sizes, strict=True)
    return {symbol: 1 - size if negative and symbol.kind is Kind.INTEGER else size for symbol, size in pairs}


def generate_instance(
    base: Instance,
    constraints: Constraints,
    plan: GenerationPlan,
    random: Random,
    preferred_sizes: Mapping[Symbol, int] | None = None,
) -> Instance | None:
    with limit_work(_ATTEMPT_BUDGET), suppress(UndefinedValueError):
        use_strict_limits = (
            plan.strategy is ValueStrategy.GENERIC and preferred_sizes is None and not base.tables
        )
        preferred_sizes = preferred_sizes or choose_sizes(constraints, plan, random)
        sized = assign_integers(
            base,
            constraints.strict_size_constraints if use_strict_limits else constraints.size_constraints,
            preferred_sizes,
            random,
        )
        return build_instance(
            ValueGenerator(constraints, sized, random, plan.strategy), plan.dependence, plan.match_moments
        )
    return None


def generate_instances(
    base: Instance, constraints: Constraints, plans: Iterable[GenerationPlan], random: Random
) -> Iterator[Instance]:
    for plan in plans:
        if is_budget_exhausted():
            return
        if (generated := generate_instance(base, constraints, plan, random)) is not None:
            yield generated


def complete_instance(instance: Instance, groups: Sequence[Constraints], random: Random) -> Instance | None:
    """Extend `instance` with values that satisfy each of `groups`, or return None."""
    for constraints in groups:
        plans = islice(
            chain(_INDEPENDENT_PLANS, iterate_plans(constraints, random)),
            _MAX_COMPLETION_ATTEMPTS if constraints.symbols else 2,
        )
        generated = next(generate_instances(instance, constraints, plans, random), None)
        if generated is None:
            return None
        instance = generated
    return instance
