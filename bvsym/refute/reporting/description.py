"""Conversion of a counterexample to plain data that a reader can verify."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from bvsym.refute.arithmetic.calculus import substitute
from bvsym.refute.arithmetic.distributions import get_ancestors
from bvsym.refute.arithmetic.enclosures import get_sign
from bvsym.refute.arithmetic.formula import (
    ZERO,
    Formula,
    Scalar,
    Variable,
    get_affine_coefficients,
    get_variables,
    sort_variables,
)
from bvsym.refute.arithmetic.matrix import Value, get_entries, map_entries
from bvsym.refute.arithmetic.signs import sample_points
from bvsym.refute.arithmetic.standard_distributions import STANDARD_DISTRIBUTIONS, get_outcomes
from bvsym.refute.budget import UndefinedValueError
from bvsym.refute.evaluation.environment import get_random_leaves
from bvsym.refute.evaluation.evaluator import Evaluator, get_infinity_sign
from bvsym.refute.evaluation.instance import Index, Instance, Table, get_argument
from bvsym.refute.generators.claim_analysis import ClaimAnalysis, find_linked_claims, sort_symbols
from bvsym.refute.reporting.formatting import (
    Names,
    count_distinguishing_digits,
    format_entries,
    format_scalar,
)
from bvsym.refute.results import Counterexample, PlainValue
from bvsym.terms.claims import Independence, Relation
from bvsym.terms.term import Symbol, Term


def make_point_environment(instance: Instance) -> Evaluator:
    environment = Evaluator(instance)
    for (symbol, index), bound in instance.point.bound.items():
        environment = environment.bind(symbol, bound, index)
    return environment.with_outcome(instance.point.outcome)


def evaluate_at_point(term: Term, instance: Instance) -> Value:
    """Return the value of `term` at `instance.point`. Raise if it still depends on a variable."""
    value = map_entries(
        lambda x: substitute(x, instance.point.variables), make_point_environment(instance).evaluate(term)
    )
    if get_variables(*get_entries(value)):
        raise UndefinedValueError
    return value


def describe_counterexample(
    subject: ClaimAnalysis, linked: Sequence[ClaimAnalysis], instance: Instance
) -> Counterexample:
    goal = subject.claim
    relevant = find_linked_claims(
        subject.symbols, [p for p in linked if not isinstance(p.claim, Independence)], True
    )
    if isinstance(goal, Relation):
        instance = _fix_remaining_variables(goal, instance)
    values = _InstanceFormatter(instance, [subject, *relevant]).format_values()
    sides = _format_sides(goal.terms[: 2 if isinstance(goal, Relation) else 1], instance)
    return Counterexample(values, sides[0], sides[1] if len(sides) > 1 else "", instance)


def _fix_remaining_variables(goal: Relation, instance: Instance) -> Instance:
    """Extend the failure point to the variables that cancel between the sides of `goal`."""
    sides = [term for term in goal.terms if not get_infinity_sign(term)]
    bound_values = [x for value in instance.point.bound.values() for x in get_entries(value)]
    point = next(sample_points(*make_point_environment(instance).flatten(sides), *bound_values))
    return replace(instance, point=replace(instance.point, variables={**point, **instance.point.variables}))


def _format_sides(terms: Sequence[Term], instance: Instance) -> list[PlainValue]:
    values = {}
    for term in terms:
        with suppress(UndefinedValueError):
            values[term] = evaluate_at_point(term, instance)
    digits = count_distinguishing_digits(*values.values())
    fallbacks = {1: "oo", -1: "-oo", 0: ""}
    return [
        format_entries(values[term], {}, digits, term.shape)
        if term in values
        else fallbacks[get_infinity_sign(term)]
        for term in terms
    ]


def _format_name(symbol: Symbol, arguments: Iterable[object]) -> str:
    texts = list(map(str, arguments))
    name = re.sub(r"#(\d)", lambda result: (texts[int(result[1]) - 1 :] or ["."])[0], symbol.name)
    return re.sub(r"_\{(\w)\}", r"_\1", name)


def _collapse_constant_table(table: Table) -> Table:
    first, *rest = table.values.values()
    return (
        Table.constant(first)
        if all(list(get_entries(x)) == list(get_entries(first)) for x in rest)
        else table
    )


def _format_exclusive_distribution(value: Formula, uses: Mapping[Variable, int]) -> str | None:
    """Format the distribution of `value` if it is an affine image of a variable that nothing else uses."""
    x, *others = get_ancestors(value) or [Variable()]
    if others or uses.get(x) != 1 or x.distribution == "finite":
        return None
    with suppress(UndefinedValueError):
        scale, shift = get_affine_coefficients(value, [x])
        if x.distribution == "normal":
            return f"normal(mean {format_scalar(shift, {})}, variance {format_scalar(scale * scale, {})})"
        if x.distribution == "uniform":
            ends = (shift, shift + scale)[:: get_sign(scale)]
            return f"uniform({format_scalar(ends[0], {})}, {format_scalar(ends[1], {})})"
        if value == x.value:
            return _format_standard_distribution(x, {})
    return None


def _format_standard_distribution(x: Variable, names: Names) -> str:
    return STANDARD_DISTRIBUTIONS[x.distribution].label.format(*(format_scalar(arg, names) for arg in x.args))


class _InstanceFormatter:
    def __init__(self, instance: Instance, parts: Sequence[ClaimAnalysis]) -> None:
        self._instance = instance
        self._goal = parts[0]
        self._calls = {call.data: call for part in reversed(parts) for call in part.calls}
        self._integers = sort_symbols(frozenset().union(*(part.integers for part in parts)))
        symbols = sort_symbols(frozenset().union(*(part.symbols for part in parts)))
        self._members = [
            (s, at, _collapse_constant_table(t))
            for s in symbols
            for at, t in instance.tables.get(s, {}).items()
        ]
        scalars = [x for *_, table in self._members for v in table.values.values() for x in get_entries(v)]
        uses = Counter(x for scalar in scalars for x in get_ancestors(scalar))
        lone = (table.get_value({}) for *_, table in self._members if not table.sources)
        self._exclusive = {
            x: distribution
            for x in lone
            if isinstance(x, Formula) and (distribution := _format_exclusive_distribution(x, uses))
        }
        named = uses.keys() - get_variables(*self._exclusive)
        self._names = {x: f"Z_{k}" for k, x in enumerate(sort_variables(named), 1)}

    def format_values(self) -> dict[str, PlainValue]:
        result = {
            s.name: format_entries(self._instance.tables[s][()].get_value({}), {}) for s in self._integers
        }
        point = self._instance.point
        for (symbol, _), value in point.bound.items():
            result[symbol.name] = format_entries(
                map_entries(lambda x: substitute(x, point.variables), value), {}
            )
        for symbol, index, table in self._members:
            if not table.sources:
                name, names = self._format_label(symbol, index)
                value = table.get_value({})
                own = self._exclusive.get(value) if isinstance(value, Formula) else None
                result[name] = own or format_entries(value, names, shape=symbol.shape)
        result.update(self._format_finite_distributions())
        result.update({name: self._format_distribution(x) for x, name in self._names.items()})
        if outcome := self._format_outcome():
            result["outcome"] = outcome
        return result

    def _format_label(self, symbol: Symbol, index: Index) -> tuple[str, dict[Variable, str]]:
        """Name a function's arguments s, t, ... and number the scalars of an argument that has several."""
        if symbol not in self._calls:
            return _format_name(symbol, index), self._names
        args = self._calls[symbol].args[len(index) :]
        letters = ["t"] if len(args) == 1 else [chr(ord("s") + k) for k in range(len(args))]
        scalars = []
        for letter, arg in zip(letters, args, strict=True):
            width = self._instance.count_scalars(arg)
            scalars += [letter] if width == 1 else [f"{letter}_{k + 1}" for k in range(width)]
        names = {get_argument(k): name for k, name in enumerate(scalars)}
        return _format_name(symbol, [*index, *letters]), self._names | names

    def _format_finite_distributions(self) -> dict[str, PlainValue]:
        groups: list[tuple[set[int], list[int]]] = []
        for position, (*_, table) in enumerate(self._members):
            if table.sources:
                joined = [group for group in groups if not group[0].isdisjoint(table.sources)]
                groups = [group for group in groups if group not in joined]
                sources = set(table.sources).union(*(group[0] for group in joined))
                groups.append((sources, sorted([position, *(k for group in joined for k in group[1])])))
        distributions = [
            self._format_joint_distribution(sources, [self._members[k] for k in positions])
            for sources, positions in groups
        ]
        return dict(distributions)

    def _format_joint_distribution(
        self, sources: set[int], members: list[tuple[Symbol, Index, Table]]
    ) -> tuple[str, PlainValue]:
        labels = [self._format_label(symbol, index) for symbol, index, _ in members]
        rows: dict[str, tuple[dict[str, PlainValue], Scalar]] = {}
        for outcome, probability in self._instance.iterate_outcomes(sources):
            pairs = zip(labels, members, strict=True)
            row = {
                name: format_entries(t.get_value(outcome), names, shape=s.shape)
                for (name, names), (s, _, t) in pairs
            }
            rows[str(row)] = row, rows.get(str(row), (row, ZERO))[1] + probability
        distribution: list[PlainValue] = [
            {"probability": format_scalar(probability, {}), **row} for row, probability in rows.values()
        ]
        return ", ".join(name for name, _ in labels), distribution

    def _format_distribution(self, x: Variable) -> PlainValue:
        if x.distribution == "finite":
            rows = [
                (format_scalar(at, self._names), format_scalar(probability, self._names))
                for at, probability in get_outcomes(x.args)
            ]
            return [{"probability": probability, self._names[x]: at} for at, probability in rows]
        return _format_standard_distribution(x, self._names)

    def _format_outcome(self) -> dict[str, PlainValue]:
        point, result = self._instance.point, {}
        leaves = {leaf.data for term in self._goal.claim.terms for leaf in get_random_leaves(term)}
        for symbol, index, table in self._members:
            if symbol in leaves and point.outcome.keys() >= set(table.sources):
                value = map_entries(lambda x: substitute(x, point.variables), table.get_value(point.outcome))
                if not get_variables(*get_entries(value)):
                    result[_format_name(symbol, index)] = format_entries(value, {})
        return result
