"""Local search for a model that satisfies the assumptions and falsifies a statement."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache
from random import Random

from bvsym.kernel.normal_form.atoms import VALUE
from bvsym.kernel.normal_form.integrals import POINT
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Poly
from bvsym.kernel.statements import Sign, Statement, nonnegative
from bvsym.kernel.theory import Theory
from bvsym.prove.countermodels.model import EVALUABLE_KINDS, EVALUATION_ERRORS, Model, Region
from bvsym.prove.term_order import TermOrder
from bvsym.terms.claims import get_free_symbols, is_pointwise
from bvsym.terms.term import Kind, Symbol

_MAX_REPAIRS = 14  # redraws for each violated constraint
_MAX_MODELS = 8
_TRIAL_COUNT, _ZERO_TRIAL_COUNT = 5, 3  # generic and degenerate redraws for each queried statement
_GENERIC_REGIONS: list[Region] = [region for region in Region if region is not Region.ZERO]


class CountermodelSearch:
    """The models of a set of constraints.

    A symbol is `unmodelled` if it occurs in a constraint that cannot be evaluated or satisfied. No statement
    with such a symbol is falsified.
    """

    def __init__(self, theory: Theory, order: TermOrder) -> None:
        self._theory, self._order = theory, order
        self._generator = Random(0)
        self._pending = [nonnegative(bound) for bound, _ in theory.bounds]
        self._constraints: list[Statement] = []
        self._unmodelled: set[Symbol] = set()
        self._definitions: dict[int | Symbol, tuple[tuple[int, ...], Poly]] = {}
        self._dependencies: dict[Symbol, frozenset[Symbol]] = {}  # the symbols in each symbol's definitions
        self._models = [Model(theory, self._definitions, self._generator)]
        self._results: dict[Statement, bool] = {}
        # A distribution or an independence constrains expectations, but is not a statement.
        claims = (claim for claim in theory.origins if not is_pointwise(claim))
        self._distributed = frozenset().union(*map(get_free_symbols, claims))
        self._generic = set(self._distributed)  # symbols that a constraint outside the models may keep from 0
        self._has_evaluable_kind = cache(self._check_kind)
        self._collect_dependencies = cache(self._compute_dependencies)

    def add_constraint(self, statement: Statement, is_essential: bool) -> None:
        """Restrict the models to `statement`. Unless `is_essential`, it is ignored if unevaluable."""
        if is_essential or all(map(self._has_evaluable_kind, self._order.collect_heads(statement.poly))):
            self._pending.append(statement)
        else:
            self._generic |= self._collect_dependencies(statement.poly)

    def is_falsified(self, statement: Statement) -> bool:
        """Return whether `statement` is false in some model of the constraints."""
        if self._pending and (statement.sign is Sign.ZERO or self._is_evaluable(statement.poly)):
            self._absorb_pending()
        if (result := self._results.get(statement)) is None:
            if self._is_evaluable(statement.poly):
                result = self._find_countermodel(statement)
            else:
                result = statement.sign is Sign.ZERO and self._has_varying_part(statement.poly)
            self._results[statement] = result
        return result

    def _has_varying_part(self, poly: Poly) -> bool:
        """Return whether the evaluable terms of `poly` vary with symbols that its other terms do not have."""
        if any(symbol.name.startswith(r"\partial") for symbol in self._order.collect_symbols(poly)):
            return False  # a derivative cannot vary apart from its function
        evaluable = Poly({m: c for m, c in poly.terms.items() if self._is_evaluable(Poly({m: 1}))})
        shared = self._collect_dependencies(poly - evaluable)
        if not shared.isdisjoint(self._distributed):
            shared |= self._distributed
        own = self._collect_dependencies(evaluable) - shared
        changed = frozenset(symbol for symbol in own if symbol.kind is Kind.REAL)
        if not changed:
            return False
        base = self._models[0]
        variant = base.redraw({symbol: base.get_region(symbol) for symbol in changed})
        try:
            pairs = zip(*(self._sample_values(model, evaluable) for model in (base, variant)), strict=True)
            varies = any(not math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9) for a, b in pairs)
        except EVALUATION_ERRORS:
            return False
        return varies and self._satisfies_affected(variant, changed, self._constraints)

    def _check_kind(self, head_id: int) -> bool:
        head = self._theory.heads[head_id]
        if head.kind is AtomKind.EXPECTATION:
            random_symbols = self._theory.get_random_symbols(head.bodies[0])
            return not head.bodies[1] and self._distributed.isdisjoint(random_symbols)
        return head.kind in EVALUABLE_KINDS

    def _is_evaluable(self, poly: Poly) -> bool:
        return all(map(self._has_evaluable_kind, self._order.collect_heads(poly))) and (
            not self._unmodelled or self._unmodelled.isdisjoint(self._collect_dependencies(poly))
        )

    def _compute_dependencies(self, poly: Poly) -> frozenset[Symbol]:
        """Return the symbols on which the value of `poly` depends, through definitions and ranges too."""
        ranges = [self._theory.ranges[variable] for variable in poly.variables]
        ranges += [*self._theory.heads[head_id].ranges for head_id in self._order.collect_heads(poly)]
        symbols = frozenset().union(*map(self._order.collect_symbols, {poly, *filter(None, ranges)}))
        while self._dependencies and symbols != (
            expanded := symbols.union(*(self._dependencies.get(symbol, ()) for symbol in symbols))
        ):
            symbols = expanded
        return symbols - {POINT}

    def _absorb_pending(self) -> None:
        """Add the pending constraints, and repair the first model until it satisfies all that it can."""
        pending, self._pending = self._pending, []
        for statement in pending:
            if statement.sign is not Sign.ZERO or self._has_only_integers(statement.poly):
                self._constraints.append(statement)
            elif not (self._is_evaluable(statement.poly) and self._add_definition(statement.poly)):
                self._abandon(statement)
        self._results.clear()
        model = self._models[0].redraw({})
        satisfied: list[Statement] = []
        for constraint in self._drop_unevaluable(self._constraints):
            if self._is_evaluable(constraint.poly) and (
                repaired := self._repair(model, constraint, satisfied)
            ):
                model = repaired
                satisfied.append(constraint)
            else:
                self._abandon(constraint)
        self._models, self._constraints = [model], self._drop_unevaluable(satisfied)

    def _drop_unevaluable(self, constraints: list[Statement]) -> list[Statement]:
        while unevaluable := [each for each in constraints if not self._is_evaluable(each.poly)]:
            constraints = [each for each in constraints if each not in unevaluable]
            for constraint in unevaluable:
                self._abandon(constraint)
        return constraints

    def _abandon(self, constraint: Statement) -> None:
        """Mark the symbols of `constraint` as unmodelled. A disequation holds generically, so marks none."""
        symbols = self._collect_dependencies(constraint.poly)
        self._generic |= symbols
        if constraint.sign is not Sign.NONZERO:
            self._unmodelled |= {symbol for symbol in symbols if symbol.kind is not Kind.NATURAL} or symbols

    def _has_only_integers(self, poly: Poly) -> bool:
        return all(
            symbol.kind in (Kind.NATURAL, Kind.INTEGER) for symbol in self._order.collect_symbols(poly)
        )

    def _add_definition(self, poly: Poly) -> bool:
        """Solve `poly` = 0 for a real symbol that occurs once and linearly. Return whether there is one."""
        theory = self._theory
        for monomial, coefficient in poly.terms.items():
            atom = Poly({monomial: 1}).atom
            if not atom or (head := theory.get_head(atom)).kind is not AtomKind.SYMBOL:
                continue
            symbol, arguments = head.data, theory.get_bodies(atom)
            body = Poly.of(atom) - poly * (1 / Fraction(coefficient))
            dependencies = self._collect_dependencies(body)
            parameters = tuple(each.atom[1] for each in arguments if each.atom and each.atom[0] == VALUE)
            is_total = len(arguments) == len(parameters) == len(set(parameters)) == len(poly.variables)
            # At a non-integer argument, as in f(x) = y, no other atom takes the same value by accident.
            is_isolated = not poly.variables and not any(map(theory.is_integer, arguments))
            if (
                (is_total or is_isolated)
                and symbol.kind is Kind.REAL
                and (symbol.random or not theory.get_random_symbols(body))
                and all(symbol not in group for group in (dependencies, self._dependencies, theory.symmetric))
            ):
                self._definitions[symbol if is_total else atom[0]] = (parameters, body)
                self._dependencies[symbol] = dependencies
                self._collect_dependencies.cache_clear()
                return True
        return False

    def _repair(self, model: Model, constraint: Statement, satisfied: list[Statement]) -> Model | None:
        """Return a variant of `model` that satisfies `constraint` and each of `satisfied`, or None."""
        if self._satisfies(model, constraint):
            return model
        for _ in range(_MAX_REPAIRS):
            variant, changed = self._mutate(model, constraint.poly, _GENERIC_REGIONS)
            if self._satisfies(variant, constraint) and self._satisfies_affected(variant, changed, satisfied):
                return variant
        return None

    def _find_countermodel(self, statement: Statement) -> bool:
        if any(self._violates(model, statement) for model in self._models):
            return True
        regions = [] if statement.sign is Sign.ZERO else [_GENERIC_REGIONS] * _TRIAL_COUNT
        if self._is_violated_by_zero(statement):
            regions = [*regions * (statement.sign is Sign.POSITIVE), *[[Region.ZERO]] * _ZERO_TRIAL_COUNT]
        for choices in regions:
            variant, changed = self._mutate(self._models[0], statement.poly, choices)
            if self._violates(variant, statement) and self._satisfies_affected(
                variant, changed, self._constraints
            ):
                self._models[1:] = [variant, *self._models[1 : _MAX_MODELS - 1]]
                return True
        return False

    def _mutate(self, model: Model, poly: Poly, regions: Sequence[Region]) -> tuple[Model, frozenset[Symbol]]:
        """Redraw a random subset of the symbols of `poly`. Return the new model and that subset."""
        symbols = sorted(self._collect_dependencies(poly), key=lambda symbol: symbol.name)
        count = self._generator.choice((1, 2, len(symbols)))
        chosen = self._generator.sample(symbols, min(count, len(symbols)))
        return model.redraw({symbol: self._generator.choice(regions) for symbol in chosen}), frozenset(chosen)

    def _satisfies_affected(
        self, model: Model, changed: frozenset[Symbol], constraints: Iterable[Statement]
    ) -> bool:
        affected = (
            each for each in constraints if not changed.isdisjoint(self._collect_dependencies(each.poly))
        )
        return all(self._satisfies(model, constraint) for constraint in affected)

    def _sample_values(self, model: Model, poly: Poly) -> Iterable[float]:
        return model.sample_values(poly, bool(self._theory.get_random_symbols(poly)))

    def _satisfies(self, model: Model, statement: Statement) -> bool:
        try:
            return all(
                _has_sign(value, statement.sign) for value in self._sample_values(model, statement.poly)
            )
        except EVALUATION_ERRORS:
            return False

    def _is_violated_by_zero(self, statement: Statement) -> bool:
        """Return whether a computed 0 falsifies `statement`. It may not if it is a rounded small number."""
        symbols = self._collect_dependencies(statement.poly)
        heads = (self._theory.heads[head_id] for head_id in self._order.collect_heads(statement.poly))
        return (
            statement.sign in (Sign.POSITIVE, Sign.NONZERO)
            and bool(symbols)
            and self._generic.isdisjoint(symbols)
            and all(head.kind is not AtomKind.ERF for head in heads)
        )

    def _violates(self, model: Model, statement: Statement) -> bool:
        counts_zero = self._is_violated_by_zero(statement)
        try:
            values = self._sample_values(model, statement.poly)
            return any((value or counts_zero) and not _has_sign(value, statement.sign) for value in values)
        except EVALUATION_ERRORS:
            return False


def _has_sign(value: float, sign: Sign) -> bool:
    match sign:
        case Sign.ZERO:
            return value == 0
        case Sign.NONZERO:
            return value != 0
        case Sign.POSITIVE:
            return value > 0
        case Sign.NONNEGATIVE:
            return value >= 0
