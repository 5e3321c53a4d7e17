"""Instances: an assignment of a value to every symbol.

Randomness comes from independent sources: numbered finite sources, and the random variables in formulas.
Quantities that depend on disjoint sources are therefore independent.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product as combinations
from math import prod
from typing import NamedTuple

from flint import fmpq

from bvsym.refute.arithmetic.formula import Scalar, Variable, multiply_scalars
from bvsym.refute.arithmetic.matrix import Matrix, Value
from bvsym.refute.budget import UndefinedValueError, consume_budget
from bvsym.terms.shapes import SCALAR, Shape, Size
from bvsym.terms.term import Kind, Op, Symbol, Term

type Index = tuple[int, ...]
type Member = tuple[Symbol, Index]  # a plain symbol is its own member, at the empty index
type Outcome = Mapping[int, int]  # outcome index per source


class Table(NamedTuple):
    """A value for each joint outcome of `sources`.

    The value of a function is a formula in `Argument` variables.
    """

    sources: tuple[int, ...]
    values: Mapping[Index, Value]

    @staticmethod
    def constant(value: Value) -> Table:
        return Table((), {(): value})

    def get_value(self, outcome: Outcome) -> Value:
        try:
            return self.values[tuple([outcome[source] for source in self.sources])]
        except KeyError:
            raise UndefinedValueError from None


class Argument(Variable):
    __slots__ = ()


@cache
def get_argument(position: int) -> Variable:
    return Argument()


@dataclass(frozen=True)
class Point:
    """The indices and the random outcome at which a claim fails within an instance."""

    bound: Mapping[Member, Value] = field(default_factory=dict)
    outcome: Outcome = field(default_factory=dict)
    variables: Mapping[Variable, Scalar] = field(default_factory=dict)


@dataclass
class Instance:
    tables: dict[Symbol, dict[Index, Table]] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    probabilities: list[list[Scalar]] = field(default_factory=list)  # per source and outcome; all positive
    point: Point = Point()

    def copy(self) -> Instance:
        return replace(
            self, tables=dict(self.tables), sizes=dict(self.sizes), probabilities=list(self.probabilities)
        )

    def set_integer(self, symbol: Symbol, value: int) -> None:
        self.tables[symbol] = {(): Table.constant(fmpq(value))}
        if symbol.kind is Kind.NATURAL:
            self.sizes[symbol.name] = value

    def add_source(self, probabilities: list[Scalar]) -> int:
        self.probabilities.append(probabilities)
        return len(self.probabilities) - 1

    def get_size(self, size: Size) -> int:
        try:
            return size.constant + sum([count * self.sizes[name] for name, count in size.parts])
        except KeyError:
            raise UndefinedValueError from None

    def get_dimensions(self, shape: Shape) -> tuple[int, int]:
        rows, columns = self.get_size(shape.rows), self.get_size(shape.columns)
        if rows < 1 or columns < 1:
            raise UndefinedValueError
        consume_budget(rows * columns)
        return rows, columns

    def make_value(self, shape: Shape, entries: list[Scalar]) -> Value:
        return entries[0] if shape == SCALAR else Matrix(*self.get_dimensions(shape), entries)

    def get_indices(self, symbol: Symbol) -> list[Index]:
        ranges = [range(self.get_size(first), self.get_size(last) + 1) for first, last in symbol.domain]
        consume_budget(prod(map(len, ranges)))
        return list(combinations(*ranges))

    def count_scalars(self, term: Term) -> int:
        """Return the number of scalars in `term`, an argument of a function."""
        term = term.unwrapped
        if term.op is Op.TUPLE:
            return sum(map(self.count_scalars, term.args))
        members = len(self.get_indices(term.data)) if term.op is Op.SYMBOL and not term.args else 1
        return members * prod(self.get_dimensions(term.shape))

    def get_outcome_keys(self, sources: Iterable[int]) -> list[Index]:
        """Return the joint outcomes of `sources` as tuples."""
        ranges = [range(len(self.probabilities[source])) for source in sources]
        consume_budget(prod(map(len, ranges)))
        return list(combinations(*ranges))

    def iterate_outcomes(self, sources: Iterable[int]) -> Iterator[tuple[dict[int, int], Scalar]]:
        """Yield each joint outcome of `sources` with its probability."""
        ordered = sorted(sources)
        for key in self.get_outcome_keys(ordered):
            consume_budget(4 + len(key))
            outcome = dict(zip(ordered, key, strict=True))
            yield outcome, multiply_scalars([self.probabilities[source][k] for source, k in outcome.items()])
