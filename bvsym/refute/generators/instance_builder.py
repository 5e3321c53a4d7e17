"""Build one instance: draw the fixed symbols, then the random ones, and solve violated claims."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from bvsym.refute.arithmetic.matrix import reshape_like
from bvsym.refute.budget import UndefinedValueError, limit_work
from bvsym.refute.evaluation.evaluator import Evaluator
from bvsym.refute.evaluation.instance import Instance, Table
from bvsym.refute.evaluation.verifier import has_valid_kinds, verify_claim
from bvsym.refute.generators.claim_analysis import (
    ORTHOGONAL_MEMBERS,
    ClaimAnalysis,
    analyze_conditions,
    is_equation,
)
from bvsym.refute.generators.constraint_solver import iterate_solutions
from bvsym.refute.generators.definitions import iterate_assignments, sort_by_dependency
from bvsym.refute.generators.joint_distribution import draw_joint_distribution
from bvsym.refute.generators.values import SMOOTH_STRATEGIES, ValueGenerator, ValueStrategy
from bvsym.terms.claims import Relation
from bvsym.terms.shapes import SCALAR
from bvsym.terms.term import Symbol

_VERIFICATION_BUDGET, _SOLVER_BUDGET = 15_000, 6_000  # per claim of a partial instance
_MAX_DISTINCT_MEMBERS = 5  # of a generic family, which may enumerate a set
_REDRAW_STRATEGIES = (
    ValueStrategy.SIMPLE,
    ValueStrategy.FRACTIONS,
    ValueStrategy.POSITIVE,
    ValueStrategy.GENERIC,
    ValueStrategy.SCALED,
    ValueStrategy.BOUNDARY,
)
_GENERIC_REDRAW_STRATEGIES = (*SMOOTH_STRATEGIES, *SMOOTH_STRATEGIES, ValueStrategy.GENERIC)


def build_instance(generator: ValueGenerator, dependence: float, match_moments: bool) -> Instance:
    """Return an instance, with the sizes of `generator`, on which every required claim is verified."""
    constraints = generator.constraints
    _draw_fixed_symbols(generator)
    parts = [*sort_by_dependency(sorted(constraints.required, key=_get_priority)), *constraints.conditions]
    fixed = [part for part in parts if not part.random]
    generator = _satisfy_claims(generator, [], fixed)
    if any(symbol.random for symbol in constraints.symbols):
        draw_joint_distribution(generator, dependence, match_moments)
        generator = _satisfy_claims(generator, fixed, [part for part in parts if part.random])
    if not has_valid_kinds(
        generator.instance, (s for s in constraints.symbols if s in generator.instance.tables)
    ):
        raise UndefinedValueError
    return generator.instance


def build_partial_instance(
    generator: ValueGenerator, dependence: float
) -> tuple[Evaluator, list[ClaimAnalysis]]:
    """Return an environment for an instance, and the required claims that hold on it.

    A claim is skipped if it cannot be satisfied together with those before it within a small budget.
    """
    constraints = generator.constraints
    _draw_fixed_symbols(generator)
    builder = _GreedyBuilder(generator)
    parts = sort_by_dependency(sorted(constraints.required, key=lambda part: is_equation(part.claim)))
    conditions = [*(analyze_conditions(subject.claim) for subject in constraints.subjects)]
    parts = [part for part in dict.fromkeys(chain(*conditions, parts)) if part.symbols or part in parts]
    for part in parts:
        if not part.random:
            builder.try_claim(part)
    if any(symbol.random for symbol in constraints.symbols):
        draw_joint_distribution(builder.generator, dependence, match_moments=True)
        builder.environment = Evaluator(builder.generator.instance)
        # Solving one claim must not undo another that holds by construction.
        for part in sorted((part for part in parts if part.random), key=builder.holds, reverse=True):
            builder.try_claim(part)
    return builder.environment, [part for part in builder.satisfied if part in constraints.required]


class _GreedyBuilder:
    def __init__(self, generator: ValueGenerator) -> None:
        self.generator, self.environment = generator, Evaluator(generator.instance)
        self.satisfied: list[ClaimAnalysis] = []

    def holds(self, part: ClaimAnalysis) -> bool:
        with limit_work(_VERIFICATION_BUDGET):
            return bool(verify_claim(part.claim, self.environment))
        return False

    def try_claim(self, part: ClaimAnalysis) -> None:
        """Add `part` to `satisfied` if it holds or can be made to, after its definedness conditions."""
        with limit_work(_VERIFICATION_BUDGET), suppress(UndefinedValueError):
            holds = verify_claim(part.claim, self.environment)
            if holds is None and part in self.generator.constraints.required:
                for condition in analyze_conditions(part.claim):
                    if condition.symbols and verify_claim(condition.claim, self.environment) is False:
                        self._solve_claim(condition)
                holds = verify_claim(part.claim, self.environment)
            if holds:
                self.satisfied.append(part)
            elif holds is False:
                self._solve_claim(part)

    def _solve_claim(self, part: ClaimAnalysis) -> None:
        with limit_work(_SOLVER_BUDGET):
            self.generator = _satisfy_claims(self.generator, self.satisfied, [part])
            self.environment = Evaluator(self.generator.instance)
            self.satisfied.append(part)


def _draw_fixed_symbols(generator: ValueGenerator) -> None:
    """Draw plain symbols before families and functions, whose entry constraints may refer to them."""
    calls = generator.constraints.calls
    for symbol in sorted(generator.constraints.symbols, key=lambda one: bool(one.domain) or one in calls):
        if not symbol.random:
            _draw_symbol(generator, symbol)


def _get_priority(part: ClaimAnalysis) -> tuple[int, bool]:
    """Order claims with few symbols first, since they have few solutions."""
    return len(part.symbols), isinstance(part.claim, Relation)


def _draw_symbol(generator: ValueGenerator, symbol: Symbol) -> None:
    members = generator.instance.get_indices(symbol)
    values = [generator.draw_value(symbol) for _ in members]
    if (
        generator.strategy in SMOOTH_STRATEGIES
        and symbol.shape == SCALAR
        and symbol not in generator.constraints.calls
    ):
        for position in range(1, min(len(values), _MAX_DISTINCT_MEMBERS)):
            redrawn = (generator.draw_value(symbol) for _ in range(_MAX_DISTINCT_MEMBERS))
            distinct = (x for x in chain([values[position]], redrawn) if x not in values[:position])
            values[position] = next(distinct, values[position])
    length = generator.instance.get_size(symbol.shape.rows)
    if ORTHOGONAL_MEMBERS in generator.constraints.properties[symbol] and len(members) <= length:
        rotation = generator.draw_orthogonal_matrix(length)
        values = [reshape_like(value, rotation.get_column(k)) for k, value in enumerate(values)]
    generator.instance.tables[symbol] = dict(zip(members, map(Table.constant, values), strict=True))


def _is_satisfied(generator: ValueGenerator, part: ClaimAnalysis, environment: Evaluator) -> bool:
    """An undecided definedness condition passes, because evaluating an undefined term fails anyway."""
    verdict = verify_claim(part.claim, environment)
    return verdict is True or (verdict is None and part not in generator.constraints.required)


def _satisfy_claims(
    generator: ValueGenerator, earlier: Sequence[ClaimAnalysis], parts: Sequence[ClaimAnalysis]
) -> ValueGenerator:
    environment = Evaluator(generator.instance)
    satisfied, pending = list(earlier), list(parts)
    regression_count = 0
    while pending:
        part = pending.pop(0)
        if not _is_satisfied(generator, part, environment):
            fallback = None
            for trial, changed in _iterate_candidates(generator, part, satisfied):
                environment = Evaluator(trial)
                if _is_satisfied(generator, part, environment):
                    touched = (other for other in satisfied if not changed.isdisjoint(other.symbols))
                    regressed = [
                        other for other in touched if not _is_satisfied(generator, other, environment)
                    ]
                    if fallback is None or len(regressed) < len(fallback[1]):
                        fallback = trial, regressed
                    if not regressed:
                        break
            regression_count += fallback is not None and bool(fallback[1])
            if fallback is None or regression_count > 2:
                raise UndefinedValueError
            generator, environment = replace(generator, instance=fallback[0]), Evaluator(fallback[0])
            satisfied = [other for other in satisfied if other not in fallback[1]]
            pending = fallback[1] + pending
        satisfied.append(part)
    return generator


def _iterate_candidates(
    generator: ValueGenerator, part: ClaimAnalysis, satisfied: Sequence[ClaimAnalysis]
) -> Iterator[tuple[Instance, set[Symbol]]]:
    if is_equation(part.claim):
        assignments = iterate_assignments(generator.instance, part, generator.constraints.symbols)
        return chain(assignments, iterate_solutions(generator, part, satisfied))
    if part not in generator.constraints.required:
        return chain(_redraw_symbols(generator, part), iterate_solutions(generator, part, satisfied))
    methods = [_redraw_symbols(generator, part), iterate_solutions(generator, part, satisfied)]
    generator.random.shuffle(methods)
    return chain(*methods)


def _redraw_symbols(generator: ValueGenerator, part: ClaimAnalysis) -> Iterator[tuple[Instance, set[Symbol]]]:
    symbols = [
        symbol for symbol in generator.constraints.symbols if symbol in part.symbols and not symbol.random
    ]
    strategies = _GENERIC_REDRAW_STRATEGIES if generator.strategy in SMOOTH_STRATEGIES else _REDRAW_STRATEGIES
    for strategy in strategies if symbols else ():
        for changed in ([generator.random.choice(symbols)], symbols):
            trial = replace(generator, instance=generator.instance.copy(), strategy=strategy)
            for symbol in changed:
                _draw_symbol(trial, symbol)
            yield trial.instance, set(changed)
