"""Floating-point evaluation of normal forms under one random assignment of the symbols."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import product
from random import Random

from bvsym.kernel.normal_form.algebra import LARGEST_SIZE
from bvsym.kernel.normal_form.atoms import VALUE
from bvsym.kernel.normal_form.integrals import POINT
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Atom, Poly
from bvsym.kernel.theory import Theory
from bvsym.terms.term import Kind, Symbol

type Point = Mapping[int, float] | Sequence[float]  # the value of each variable
type Definitions = Mapping[
    int | Symbol, tuple[tuple[int, ...], Poly]
]  # parameters and body, by head or symbol

_OUTCOME_COUNT = 3  # equally likely outcomes of the random symbols
_REAL_SAMPLES = (-9.0, -0.4, 0.7, 9.0)  # for a universally quantified real variable
_MAX_GRID_SIZE = 130
_RELATIVE_TOLERANCE = 1e-9
_MIN_MAGNITUDE, _MAX_MAGNITUDE = 1e-150, 1e150

# The kernel's total functions. Where one raises, the value is unknown.
_FUNCTIONS: dict[AtomKind, Callable[..., float]] = {
    AtomKind.PI: lambda: math.pi,
    AtomKind.INFINITY: lambda: math.inf,
    AtomKind.ZERO: lambda x: float(x == 0),
    AtomKind.POSITIVE: lambda x: float(x > 0),
    AtomKind.RECIPROCAL: lambda x: x and 1 / x,
    AtomKind.POWER: math.pow,
    AtomKind.ABS: abs,
    AtomKind.SQRT: lambda x: math.sqrt(abs(x)),
    AtomKind.EXP: lambda x: 1 / math.exp(-x) if x < 0 else math.exp(x),  # raises instead of underflowing
    AtomKind.LOG: lambda x: 0.0 if x == 0 or math.isclose(abs(x), 1) else math.log(abs(x)),
    AtomKind.SIN: lambda x: round(math.sin(x), 14),
    AtomKind.COS: lambda x: round(math.cos(x), 14),
    AtomKind.ARCSIN: math.asin,
    AtomKind.ARCCOS: math.acos,
    AtomKind.ARCTAN: math.atan,
    AtomKind.ERF: math.erf,
    AtomKind.GAMMA: math.gamma,
}
EVALUABLE_KINDS = frozenset(
    {
        *_FUNCTIONS,
        *(AtomKind.VALUE, AtomKind.SYMBOL, AtomKind.MATRIX),
        *(AtomKind.SUM, AtomKind.PRODUCT, AtomKind.EXPECTATION),
    }
)
EVALUATION_ERRORS = (ArithmeticError, ValueError)


class Region(Enum):
    """The set from which the values of one symbol are drawn."""

    UNIT_INTERVAL = auto()
    ABOVE_ONE = auto()
    NEGATIVE = auto()
    ANY_SIGN = auto()
    ZERO = auto()  # 1 for a natural number


_REAL_INTERVALS = {
    Region.UNIT_INTERVAL: (0.05, 0.95),
    Region.ABOVE_ONE: (1.05, 4.0),
    Region.NEGATIVE: (-3.0, -0.05),
    Region.ANY_SIGN: (-3.0, 3.0),
    Region.ZERO: (0.0, 0.0),
}
_INTEGER_INTERVALS = {
    Region.UNIT_INTERVAL: (2, 2),
    Region.ABOVE_ONE: (3, 4),
    Region.NEGATIVE: (-2, 1),
    Region.ANY_SIGN: (1, 3),
    Region.ZERO: (0, 0),
}


@dataclass
class _ValueTable:
    """The values of one symbol, drawn on demand for each outcome and tuple of arguments."""

    region: Region = Region.UNIT_INTERVAL
    entries: dict[tuple[float, ...], float] = field(default_factory=dict)


class Model:
    """An assignment of the symbols. Its methods raise one of `EVALUATION_ERRORS` for an unknown value."""

    def __init__(self, theory: Theory, definitions: Definitions, generator: Random) -> None:
        self._theory, self._definitions, self._generator = theory, definitions, generator
        self._tables: dict[Symbol, _ValueTable] = {}
        self._cache: dict[tuple[float, ...], float] = {}

    def redraw(self, regions: Mapping[Symbol, Region]) -> Model:
        """Return a copy of the model in which each key of `regions` has new values from its region."""
        model = Model(self._theory, self._definitions, self._generator)
        model._tables = self._tables | {symbol: _ValueTable(region) for symbol, region in regions.items()}
        return model

    def get_region(self, symbol: Symbol) -> Region:
        return self._tables.get(symbol, _ValueTable()).region

    def sample_values(self, poly: Poly, is_random: bool) -> Iterator[float]:
        """Yield the values of `poly` over its variables and, if `is_random`, over the outcomes."""
        variables = sorted(poly.variables)
        for values in self._make_grid(self._theory.ranges[variable] for variable in variables):
            point = dict(zip(variables, values, strict=True))
            for outcome in range(_OUTCOME_COUNT if is_random else 1):
                yield self._evaluate_poly(poly, point, outcome)

    def _make_grid(self, ranges: Iterable[Poly | None]) -> Iterator[tuple[float, ...]]:
        axes = [
            _REAL_SAMPLES if count is None else range(1, round(self._evaluate_poly(count, (), 0)) + 1)
            for count in ranges
        ]
        if not 0 < math.prod(map(len, axes)) <= _MAX_GRID_SIZE:
            raise OverflowError
        return product(*axes)

    def _evaluate_poly(self, poly: Poly, point: Point, outcome: int) -> float:
        self._theory.consume_budget(1 + len(poly.terms) // 3)
        terms = []
        for monomial, coefficient in poly.terms.items():
            term = float(coefficient)
            for atom, power in monomial:
                term *= self._evaluate_atom(atom, point, outcome) ** power
            terms.append(term)
        return _add_floats(terms)

    def _evaluate_atom(self, atom: Atom, point: Point, outcome: int) -> float:
        if atom[0] == VALUE:
            return point[atom[1]]
        arguments = [point[variable] for variable in atom[1:]]
        key = (atom[0], outcome if self._theory.heads[atom[0]].random_symbols else 0, *arguments)
        if (value := self._cache.get(key)) is None:
            value = self._cache[key] = self._evaluate_head(atom[0], arguments, outcome)
        return value

    def _evaluate_head(self, head_id: int, point: list[float], outcome: int) -> float:
        head = self._theory.heads[head_id]
        if head.ranges:
            grid = self._make_grid(head.ranges)
            values = [self._evaluate_poly(head.bodies[0], [*point, *inner], outcome) for inner in grid]
            if head.kind is AtomKind.MATRIX:  # only an argument of a symbol, so any injective code will do
                return sum(value * math.sqrt(index) for index, value in enumerate(values, 2))
            return _add_floats(values) if head.kind is AtomKind.SUM else _check_magnitude(math.prod(values))
        if head.kind is AtomKind.EXPECTATION:
            values = [self._evaluate_poly(head.bodies[0], point, each) for each in range(_OUTCOME_COUNT)]
            return _add_floats(values) / _OUTCOME_COUNT
        values = [self._evaluate_poly(body, point, outcome) for body in head.bodies]
        if head.kind is not AtomKind.SYMBOL:
            return _check_magnitude(_FUNCTIONS[head.kind](*values))
        if head.data == LARGEST_SIZE:
            return _INTEGER_INTERVALS[Region.ABOVE_ONE][1]
        if head.data == POINT:
            return _interpolate(*values)
        if definition := self._definitions.get(head_id) or self._definitions.get(head.data):
            return self._evaluate_poly(definition[1], dict(zip(definition[0], values, strict=False)), outcome)
        return self._draw_value(head.data, values, outcome)

    def _draw_value(self, symbol: Symbol, arguments: list[float], outcome: int) -> float:
        if symbol in self._theory.symmetric:
            arguments[-2:] = sorted(arguments[-2:])
        table = self._tables.get(symbol) or self._tables.setdefault(symbol, _ValueTable())
        key = (outcome if symbol.random else 0, *(float(f"{argument:.9g}") for argument in arguments))
        if key not in table.entries:
            if symbol.kind in (Kind.NATURAL, Kind.INTEGER):
                integer = self._generator.randint(*_INTEGER_INTERVALS[table.region])
                table.entries[key] = max(integer, 1) if symbol.kind is Kind.NATURAL else integer
            else:
                table.entries[key] = self._generator.uniform(*_REAL_INTERVALS[table.region])
        return table.entries[key]


def _check_magnitude(value: float) -> float:
    if value and not (_MIN_MAGNITUDE < abs(value) < _MAX_MAGNITUDE or math.isinf(value)):
        raise OverflowError
    return value


def _add_floats(terms: list[float]) -> float:
    """Return the sum of `terms`, or exactly 0 if they cancel to within rounding error."""
    if len(terms) == 1:
        return _check_magnitude(terms[0])
    total = _check_magnitude(math.fsum(terms))
    return 0.0 if abs(total) <= _RELATIVE_TOLERANCE * sum(map(abs, terms)) else total


def _interpolate(start: float, stop: float, x: float) -> float:
    """Map the real number `x` into the open interval between `start` and `stop`."""
    if math.isinf(start):
        return stop + math.copysign(math.exp(x / 3), start)
    if math.isinf(stop):
        return start + math.copysign(math.exp(x / 3), stop)
    return start + (stop - start) / (1 + math.exp(-x))
