"""Shrinking of a counterexample: first its sizes, then its distributions, then each entry."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from random import Random

from flint import fmpq

from bvsym.refute.arithmetic.formula import ONE, ZERO, Formula, Scalar, get_terms, make_monomial
from bvsym.refute.arithmetic.matrix import Matrix, Value, get_entries, reshape_like
from bvsym.refute.budget import is_budget_exhausted
from bvsym.refute.evaluation.evaluator import Evaluator
from bvsym.refute.evaluation.instance import Index, Instance, Table
from bvsym.refute.evaluation.verifier import locate_failure, verify_claim
from bvsym.refute.generators.constraints import Constraints
from bvsym.refute.generators.values import ValueStrategy
from bvsym.refute.schedule import GenerationPlan, generate_instance
from bvsym.terms import build
from bvsym.terms.claims import Claim, Relation
from bvsym.terms.term import Kind, Symbol

_SIMPLE_VALUES: list[Scalar] = [ZERO, ONE, -ONE, fmpq(2)]
_RESIZE_PLANS = [
    GenerationPlan((), strategy)
    for strategy in (ValueStrategy.SIMPLE, ValueStrategy.SIMPLE, ValueStrategy.GENERIC)
]
_SIMPLIFYING_PLANS = [
    GenerationPlan((), ValueStrategy.ONES, 0.0),
    GenerationPlan((), ValueStrategy.SPARSE, 0.0),
    GenerationPlan((), ValueStrategy.SPARSE),
]

type _Sizes = dict[Symbol, int]


def shrink_instance(
    best: Instance, goal: Claim, constraints: Constraints, random: Random
) -> Iterator[Instance]:
    """Yield successively smaller instances that satisfy `constraints` and on which `goal` fails."""

    def get_sizes(instance: Instance) -> _Sizes:
        environment = Evaluator(instance)
        return {symbol: environment.evaluate_integer(build.symbol(symbol)) for symbol in constraints.integers}

    def regenerate(preferred_sizes: _Sizes, plans: Iterable[GenerationPlan]) -> Iterator[Instance]:
        for plan in plans:
            instance = (
                None
                if is_budget_exhausted()
                else generate_instance(Instance(), constraints, plan, random, preferred_sizes)
            )
            if instance and sum(get_sizes(instance).values()) <= sum(preferred_sizes.values()):
                yield from filter(None, [locate_failure(goal, instance)])

    tried: list[_Sizes] = []
    while preferred_sizes := next(
        (smaller for smaller in _iterate_smaller_sizes(get_sizes(best)) if smaller not in tried), None
    ):
        tried.append(preferred_sizes)
        for instance in islice(regenerate(preferred_sizes, _RESIZE_PLANS), 1):
            yield (best := instance)
    if any(part.random or isinstance(part.claim, Relation) for part in constraints.required):
        for instance in regenerate(get_sizes(best), _SIMPLIFYING_PLANS):
            if _measure_complexity(instance) < _measure_complexity(best):
                yield (best := instance)
    random_symbols = {symbol for symbol in constraints.symbols if symbol.random}
    for uneven in dict.fromkeys(
        tuple(probabilities) for probabilities in best.probabilities if len(set(probabilities)) > 1
    ):
        even: list[Scalar] = [fmpq(1, len(uneven))] * len(uneven)
        trial = replace(
            best, probabilities=[even if tuple(old) == uneven else old for old in best.probabilities]
        )
        if evened := _verify_candidate(trial, random_symbols, goal, constraints):
            yield (best := evened)
    yield from _shrink_entries(best, goal, constraints)


def _iterate_smaller_sizes(current: _Sizes) -> Iterator[_Sizes]:
    for size in (1, 2, 3, 4, 5, 7, 10, 20):
        larger = [symbol for symbol, value in current.items() if value > size]
        if larger:
            yield current | dict.fromkeys(larger, size)
        yield from (current | {symbol: size} for symbol in larger)


def _measure_complexity(instance: Instance) -> int:
    """Estimate the printed length of `instance`."""
    tables = (table for members in instance.tables.values() for table in members.values())
    scalars = [x for table in tables for value in table.values.values() for x in get_entries(value)]
    return sum(
        1 + 4 * len(key) + c.height_bits() + int(c.q > 1) for x in scalars for key, c in get_terms(x).items()
    )


def _shrink_entries(instance: Instance, goal: Claim, constraints: Constraints) -> Iterator[Instance]:
    for symbol in constraints.symbols:
        all_members, function = symbol in constraints.identical, symbol in constraints.calls
        members = list(instance.tables.get(symbol, {}).items())[: 1 if all_members else None]
        positions = [
            (at, key, k)
            for at, t in members
            for key, x in t.values.items()
            for k in range(len(get_entries(x)))
        ]
        while positions:
            index, key, offset = positions.pop(0)
            values = _iterate_simpler_values(
                instance.tables[symbol][index].values[key], offset, symbol, function
            )
            trials = (_replace_value(instance, symbol, index, key, value, all_members) for value in values)
            for accepted in islice(
                filter(None, (_verify_candidate(trial, {symbol}, goal, constraints) for trial in trials)), 1
            ):
                yield (instance := accepted)
                positions = [
                    (index, key, offset)
                ] * function + positions  # a formula loses one term at a time


def _verify_candidate(
    instance: Instance, changed: set[Symbol], goal: Claim, constraints: Constraints
) -> Instance | None:
    environment = Evaluator(instance)
    if not all(
        verify_claim(part.claim, environment) for part in constraints.required if changed & part.symbols
    ):
        return None
    if any(
        verify_claim(part.claim, environment) is False
        for part in constraints.conditions
        if changed & part.symbols
    ):
        return None
    return locate_failure(goal, instance)


def _iterate_simpler_values(value: Value, offset: int, symbol: Symbol, function: bool) -> Iterator[Value]:
    """Yield `value` with a simpler entry at `offset`, preserving symmetry."""
    old = get_entries(value)[offset]
    offsets = {offset}
    if (
        isinstance(value, Matrix)
        and value.rows == value.columns
        and value.entries == value.transposed.entries
    ):
        row, column = divmod(offset, value.columns)
        offsets.add(column * value.columns + row)
    candidates: list[Scalar] = list(
        _SIMPLE_VALUES[: _SIMPLE_VALUES.index(old) if old in _SIMPLE_VALUES else None]
    )
    if symbol.kind in (Kind.NATURAL, Kind.OBJECT):
        candidates = [x for x in candidates if x in (1, 2)]
    if function and isinstance(old, Formula):
        changes = [
            (key, new - c) for new in (ZERO, ONE) for key, c in reversed(old.terms.items()) if c != new
        ]
        candidates = [old + make_monomial(key, change) for key, change in changes if symbol.kind is Kind.REAL]
    for new in candidates:
        yield reshape_like(value, [new if k in offsets else x for k, x in enumerate(get_entries(value))])


def _replace_value(
    instance: Instance, symbol: Symbol, index: Index, key: Index, value: Value, all_members: bool
) -> Instance:
    members = {
        at: Table(table.sources, {**table.values, key: value}) if all_members or at == index else table
        for at, table in instance.tables[symbol].items()
    }
    return replace(instance, tables=instance.tables | {symbol: members})
