"""Instances with unknowns in place of some values, for the constraint solver to determine."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bvsym.refute.arithmetic.calculus import substitute
from bvsym.refute.arithmetic.formula import (
    ONE,
    ZERO,
    Scalar,
    Variable,
    collect_terms,
    get_variables,
    make_monomial,
    sum_scalars,
)
from bvsym.refute.arithmetic.matrix import (
    get_entries,
    map_entries,
    reshape_like,
)
from bvsym.refute.budget import UndefinedValueError
from bvsym.refute.evaluation.evaluator import Evaluator
from bvsym.refute.evaluation.instance import Instance, Table
from bvsym.refute.evaluation.verifier import iterate_scope
from bvsym.refute.generators.claim_analysis import ClaimAnalysis
from bvsym.refute.generators.values import ValueGenerator
from bvsym.terms.claims import Claim
from bvsym.terms.term import Symbol

type Assignment = dict[Variable, Scalar]


class Template(NamedTuple):
    """An instance in which the values or probabilities of `symbols` contain unknowns."""

    instance: Instance
    defaults: Assignment
    symbols: set[Symbol]

    def instantiate(self, values: Assignment) -> Instance:
        def fill(value: Scalar) -> Scalar:
            return substitute(value, values)

        candidate = self.instance.copy()
        for symbol in self.symbols & candidate.tables.keys():
            candidate.tables[symbol] = {
                index: Table(table.sources, {key: map_entries(fill, x) for key, x in table.values.items()})
                for index, table in candidate.tables[symbol].items()
            }
        candidate.probabilities = [list(map(fill, source)) for source in candidate.probabilities]
        return candidate


def parametrize_last_entry(generator: ValueGenerator, symbol: Symbol) -> Template:
    """Return a template with one unknown: the last entry of `symbol`, or the constant term of a function."""
    unknown, instance = Variable(), generator.instance.copy()
    if not (members := instance.tables.get(symbol)):
        raise UndefinedValueError
    index, table = next(reversed(members.items()))
    key, value = list(table.values.items())[-1]
    *others, last = get_entries(value)
    is_constant = not get_variables(last)
    changed = reshape_like(value, [*others, unknown.value if is_constant else last + unknown.value])
    instance.tables[symbol] = members | {index: Table(table.sources, {**table.values, key: changed})}
    return Template(instance, {unknown: last if is_constant else ZERO}, {symbol})


def parametrize_entries(
    generator: ValueGenerator, symbols: Sequence[Symbol], violated: ClaimAnalysis
) -> Template:
    defaults: Assignment = {}

    def parametrize_coefficients(formula: Scalar) -> Scalar:
        parts = {(): ZERO} | collect_terms(formula, get_variables(formula))
        return sum_scalars(
            make_monomial(key) * _add_unknown(defaults, coefficient) for key, coefficient in parts.items()
        )

    for symbol in symbols:
        if symbol.random and any(term.random for term in violated.claim.terms):
            generator = replace(
                generator, instance=_extend_sources(generator.instance, symbol, violated.claim)
            )
        parametrize = (
            parametrize_coefficients
            if symbol in generator.constraints.calls
            else partial(_add_unknown, defaults)
        )
        generator = replace(generator, instance=_map_symbol_values(generator, symbol, parametrize))
    return Template(generator.instance, defaults, set(symbols))


def parametrize_scale(generator: ValueGenerator, symbol: Symbol) -> Template:
    factor = Variable()
    return Template(
        _map_symbol_values(generator, symbol, lambda entry: entry * factor.value), {factor: ONE}, {symbol}
    )


def parametrize_probabilities(generator: ValueGenerator, source: int) -> Template:
    defaults: Assignment = {}
    instance = generator.instance.copy()
    free = [_add_unknown(defaults, probability) for probability in instance.probabilities[source][:-1]]
    instance.probabilities[source] = [*free, 1 - sum_scalars(free)]
    return Template(instance, defaults, {symbol for symbol in generator.constraints.symbols if symbol.random})


def _map_symbol_values(
    generator: ValueGenerator, symbol: Symbol, change: Callable[[Scalar], Scalar]
) -> Instance:
    """Apply `change` to each scalar of `symbol`. Identically distributed members share the result."""
    template = generator.instance.copy()
    template.tables[symbol] = {}
    values = None
    for index, table in generator.instance.tables.get(symbol, {}).items():
        if (
            values is None
            or symbol not in generator.constraints.identical
            or values.keys() != table.values.keys()
        ):
            values = {key: map_entries(change, value) for key, value in table.values.items()}
        template.tables[symbol][index] = Table(table.sources, values)
    return template


def _add_unknown(defaults: Assignment, default: Scalar) -> Scalar:
    unknown = Variable()
    defaults[unknown] = default
    return unknown.value


def _extend_sources(instance: Instance, symbol: Symbol, claim: Claim) -> Instance:
    """Make each member of `symbol` depend on the sources of the quantities that `claim` relates it to."""
    members = dict(instance.tables.get(symbol, {}))
    for environment in iterate_scope(claim.scope, Evaluator(instance)):
        related = list(environment.iterate_tables(claim.terms))
        for index, table in instance.tables.get(symbol, {}).items():
            if any(table is other for other in related):
                others = [t for t in related if all(t is not own for own in instance.tables[symbol].values())]
                sources = tuple(sorted({source for t in others for source in t.sources})) or table.sources
                start = dict.fromkeys(table.sources, 0)
                keys = instance.get_outcome_keys(sources)
                values = {key: table.get_value(start | dict(zip(sources, key, strict=True))) for key in keys}
                members[index] = Table(sources, values)
    return replace(instance, tables=instance.tables | {symbol: members})
