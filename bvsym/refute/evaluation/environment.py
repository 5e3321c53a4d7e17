"""The evaluation environment: an instance, the bound variables and a random outcome."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Self

from bvsym.refute.arithmetic.formula import Scalar, to_integer
from bvsym.refute.arithmetic.matrix import Matrix, Value, get_entries
from bvsym.refute.budget import UndefinedValueError, consume_budget
from bvsym.refute.evaluation.instance import Index, Instance, Member, Outcome, Table
from bvsym.terms import build
from bvsym.terms.term import BINDERS, Op, Symbol, Term


class Environment:
    """An environment differs from its parent in one symbol or in the outcome, and delegates unaffected terms
    to it.
    """

    __slots__ = ("_cache", "_changed", "_parent", "bound", "instance", "moment_cache", "outcome")

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.bound: Mapping[Member, Value] = {}
        self.outcome: Outcome = {}
        self.moment_cache: dict[Any, Value] = {}  # shared by all environments of an instance
        self._parent: Self | None = None
        self._changed: Symbol | None = None
        self._cache: dict[Term, Value | None] = {}  # None for an undefined term

    def _make_child(self, changed: Symbol | None, bound: Mapping[Member, Value], outcome: Outcome) -> Self:
        child = type(self)(self.instance)
        child._parent, child._changed, child.moment_cache = self, changed, self.moment_cache
        child.bound, child.outcome = bound, outcome
        return child

    def bind(self, symbol: Symbol, value: Value, index: Index = ()) -> Self:
        return self._make_child(symbol, {**self.bound, (symbol, index): value}, self.outcome)

    def with_outcome(self, outcome: Outcome) -> Self:
        return self._make_child(None, self.bound, outcome)

    def compute_value(self, term: Term) -> Value:
        raise NotImplementedError

    def evaluate(self, term: Term) -> Value:
        environment = self
        while environment._parent and not (
            environment._changed in term.free if environment._changed else term.random
        ):
            environment = environment._parent
        cache = environment._cache
        if term not in cache:
            consume_budget(4)
            try:
                cache[term] = environment.compute_value(term)
            except UndefinedValueError:
                cache[term] = None
        if (value := cache[term]) is None:
            raise UndefinedValueError
        return value

    def evaluate_scalar(self, term: Term) -> Scalar:
        value = self.evaluate(term)
        return value.entries[0] if isinstance(value, Matrix) else value

    def evaluate_integer(self, term: Term) -> int:
        return to_integer(self.evaluate_scalar(term))

    def evaluate_index(self, term: Term) -> Index:
        """Return the index of the family member that the symbol `term` denotes."""
        if len(term.args) < len(term.data.domain):
            raise UndefinedValueError
        return tuple([self.evaluate_integer(arg) for arg in term.args[: len(term.data.domain)]])

    def get_member(self, symbol: Symbol, index: Index) -> Value:
        value = self.bound.get((symbol, index)) if self.bound else None
        if value is not None:
            return value
        table = self.instance.tables.get(symbol, {}).get(index)
        if table is None:
            raise UndefinedValueError
        return table.get_value(self.outcome)

    def flatten(self, terms: Iterable[Term]) -> list[Scalar]:
        """Return all scalars of `terms`, which may include tuples and entire families."""
        scalars: list[Scalar] = []
        for term in (term.unwrapped for term in terms):
            if term.op is Op.TUPLE:
                scalars += self.flatten(term.args)
            elif term.op is Op.SYMBOL and term.data.domain and not term.args:
                for index in self.instance.get_indices(term.data):
                    scalars += get_entries(self.get_member(term.data, index))
            else:
                scalars += get_entries(self.evaluate(term))
        return scalars

    def iterate_tables(self, terms: Iterable[Term]) -> Iterator[Table]:
        """Yield the tables of the random quantities on which `terms` may depend."""
        for term in terms:
            for leaf in get_random_leaves(term):
                members = self.instance.tables.get(leaf.data, {})
                if not leaf.args or not leaf.data.domain:
                    yield from members.values()
                elif (table := members.get(self.evaluate_index(leaf))) is not None:
                    yield table

    def get_sources(self, terms: Iterable[Term]) -> set[int]:
        return {source for table in self.iterate_tables(terms) for source in table.sources}

    def iterate_outcomes(self, terms: Iterable[Term]) -> Iterator[tuple[Self, Scalar]]:
        """Yield an environment and a probability for each outcome of the sources of `terms`."""
        for outcome, probability in self.instance.iterate_outcomes(self.get_sources(terms)):
            yield self.with_outcome(outcome), probability


@lru_cache(maxsize=1 << 14)
def get_random_leaves(term: Term) -> tuple[Term, ...]:
    """Return the random symbols that `term` depends on.

    A family stands for a member whose index is not known.
    """
    if not term.random:
        return ()
    leaves = [leaf for part in term.random_inputs for leaf in get_random_leaves(part)]
    if term.op is Op.SYMBOL and term.data.random:
        leaves.append(build.symbol(term.data) if leaves else term)
    if term.op in BINDERS:
        leaves = [build.symbol(leaf.data) if term.args[1].data in leaf.free else leaf for leaf in leaves]
    return tuple(dict.fromkeys(leaves))
