"""Random generation of numbers, matrices with given properties, and functions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from random import Random

from flint import fmpq

from bvsym.refute.arithmetic.formula import HALF, ONE, ZERO, Scalar, sum_scalars
from bvsym.refute.arithmetic.functions import absolute, exp, inverse, step
from bvsym.refute.arithmetic.matrix import Matrix, Value, dot
from bvsym.refute.budget import UndefinedValueError, consume_budget
from bvsym.refute.evaluation.evaluator import Evaluator
from bvsym.refute.evaluation.instance import Instance, get_argument
from bvsym.refute.evaluation.verifier import verify_claim
from bvsym.refute.generators.claim_analysis import CANDIDATE
from bvsym.refute.generators.constraints import Constraints
from bvsym.terms.shapes import SCALAR
from bvsym.terms.term import Kind, Op, Symbol


class ValueStrategy(Enum):
    SIMPLE = auto()  # easy to check by hand
    GENERIC = auto()  # unlikely to satisfy an equation by coincidence
    POSITIVE = auto()
    FRACTIONS = auto()  # between 0 and 1
    UNIT_INTERVAL = auto()  # generic, and between 0 and 1
    ABOVE_ONE = auto()  # generic, and greater than 1
    SPARSE = auto()
    ONES = auto()  # all ones, where inequalities are often tight
    SCALED = auto()  # each symbol at a magnitude of its own
    BOUNDARY = auto()  # at and around the constants of the claims


def _parse_rationals(text: str) -> list[fmpq]:
    return [fmpq(word) for word in text.split()]


_VALUE_POOLS = {
    ValueStrategy.SIMPLE: _parse_rationals("1 2 -1 0 1 2 3 -2"),
    ValueStrategy.GENERIC: _parse_rationals("2 3 4 5 7 -2 -3 -4 -5 -6 -1"),
    ValueStrategy.POSITIVE: _parse_rationals("1 2 3 4 5"),
    ValueStrategy.FRACTIONS: _parse_rationals("1/2 1/3 2/3 1/4 3/4 1/5 4/5 1/10 9/10"),
    ValueStrategy.UNIT_INTERVAL: [fmpq(k, 23) for k in range(2, 22)],
    ValueStrategy.ABOVE_ONE: [fmpq(k, 13) for k in range(14, 39) if k != 26],
    ValueStrategy.SPARSE: _parse_rationals("0 0 0 1 1 -1"),
    ValueStrategy.ONES: [ONE],
    ValueStrategy.SCALED: _parse_rationals("1 2 3 -1 -2 -3"),
}
SMOOTH_STRATEGIES = (ValueStrategy.UNIT_INTERVAL, ValueStrategy.ABOVE_ONE)
_MAGNITUDES = _parse_rationals("1 1 10 100 1000 1/10 1/100 1/1000")
_SIGNED = {"positive", "nonnegative"}
_DEFINITE = {"positive definite", "positive semidefinite"}
_FULL_RANK = {"invertible", "positive definite", "full column rank", "full row rank"}
_ORTHONORMAL = {"orthogonal", "orthonormal columns", "orthonormal rows"}
_MAX_NONLINEAR_ARGUMENTS = 4  # that a function's nonlinear terms use


@dataclass
class ValueGenerator:
    constraints: Constraints
    instance: Instance
    random: Random
    strategy: ValueStrategy

    def get_value_pool(self) -> list[fmpq]:
        if self.strategy is ValueStrategy.BOUNDARY:
            boundaries = [*self.constraints.constants[-12:], ONE]
            near = [
                x for c in boundaries for x in (c, c, c + 1, c - 1, 2 * c, 1 / c, c / 2, c * c, c * 101 / 100)
            ]
            return [ZERO, *near, *(-x for x in near)]
        if self.strategy is ValueStrategy.SCALED:
            scale = self.random.choice(_MAGNITUDES + self.constraints.constants[-4:])
            return [x * scale for x in _VALUE_POOLS[self.strategy]]
        return _VALUE_POOLS[self.strategy]

    def draw_value(self, symbol: Symbol) -> Value:
        """Draw the value of one member of `symbol` on one outcome."""
        rows, columns = self.instance.get_dimensions(symbol.shape)
        properties = self.constraints.properties[symbol]
        if symbol in self.constraints.calls:
            return self.instance.make_value(
                symbol.shape, [self._draw_function(symbol) for _ in range(rows * columns)]
            )
        if symbol.shape == SCALAR:
            return self.draw_scalars(symbol, 1)[0]
        matrix = self._draw_matrix(symbol, rows, columns, properties)
        for _ in range(4):
            short = matrix if rows <= columns else matrix.transposed
            if properties.isdisjoint(_FULL_RANK) or (short @ short.transposed).determinant() != 0:
                break
            matrix = self.with_strategy(ValueStrategy.SIMPLE)._draw_matrix(symbol, rows, columns, properties)
        return matrix

    def with_strategy(self, strategy: ValueStrategy) -> ValueGenerator:
        return ValueGenerator(self.constraints, self.instance, self.random, strategy)

    def draw_scalars(self, symbol: Symbol, count: int) -> list[Scalar]:
        """Draw `count` entries of `symbol` that satisfy its entry constraints where possible."""
        consume_budget(2 * count)
        pool = self.get_value_pool()
        if symbol.kind is not Kind.REAL and self.strategy in SMOOTH_STRATEGIES:
            pool = _VALUE_POOLS[ValueStrategy.POSITIVE]
        scalars = [self._coerce_scalar(symbol, self.random.choice(pool)) for _ in range(count)]
        claims = self.constraints.entry_constraints[symbol]
        if not claims:
            return scalars
        environment = Evaluator(self.instance)

        def is_allowed(x: Scalar) -> bool:
            inner = environment.bind(CANDIDATE, x)
            return all(verify_claim(claim, inner) is not False for claim in claims)

        return [
            x
            if is_allowed(x)
            else next(filter(is_allowed, self._iterate_alternatives(symbol, environment)), x)
            for x in scalars
        ]

    def _coerce_scalar(self, symbol: Symbol, x: Scalar) -> Scalar:
        properties = self.constraints.properties[symbol]
        if not isinstance(x, fmpq):
            return x
        if symbol.kind is not Kind.REAL:
            x = fmpq(x.ceil())
        is_natural = symbol.kind in (Kind.NATURAL, Kind.OBJECT)
        if x == 0 and (is_natural or properties & {"positive", "nonzero", "invertible", "positive definite"}):
            return ONE if is_natural or symbol.shape == SCALAR or "positive" in properties else x
        signed = properties & _SIGNED or (symbol.shape == SCALAR and properties & _DEFINITE)
        return abs(x) if is_natural or signed else x

    def _iterate_alternatives(self, symbol: Symbol, environment: Evaluator) -> Iterator[Scalar]:
        boundaries: list[Scalar] = [ZERO, ONE]
        for node in (
            node
            for claim in self.constraints.entry_constraints[symbol]
            for t in claim.terms
            for node in t.walk()
        ):
            if node.scalar and CANDIDATE not in node.free and node.op is not Op.NAMED:
                with suppress(UndefinedValueError):
                    boundaries.append(environment.evaluate_scalar(node))
        boundaries = list(dict.fromkeys(boundaries))
        share = self.random.choice(_VALUE_POOLS[ValueStrategy.FRACTIONS])
        between = [a + (b - a) * share for a in boundaries for b in boundaries if a != b]
        near = [
            x
            for boundary in boundaries
            for x in (boundary, -boundary, boundary + 1, boundary - 1, -boundary - 1)
        ]
        candidates = list(dict.fromkeys([*near, *between]))
        self.random.shuffle(candidates)
        return (self._coerce_scalar(symbol, x) for x in candidates)

    def _draw_matrix(self, symbol: Symbol, rows: int, columns: int, properties: set[str]) -> Matrix:
        unconstrained = Matrix(rows, columns, self.draw_scalars(symbol, rows * columns))
        if (
            rows == columns
            and self.strategy in SMOOTH_STRATEGIES
            and not self.constraints.entry_constraints[symbol]
        ):
            # A dominant diagonal makes the determinant positive, and the matrix definite if it is symmetric.
            unconstrained += Matrix.identity(rows).scale(fmpq(2 * rows))
        symmetric = rows == columns and bool(properties & {"symmetric", *_DEFINITE})
        spectrum = self._draw_spectrum(unconstrained, properties) if rows == columns else None
        if spectrum is not None and "diagonal" in properties:
            return Matrix.diagonal(spectrum)
        if spectrum is not None and symmetric and properties & {"idempotent", *_ORTHONORMAL}:
            rotation = self.draw_orthogonal_matrix(rows)
            return rotation @ Matrix.diagonal(spectrum) @ rotation.transposed
        if properties & _ORTHONORMAL:
            rotation = self.draw_orthogonal_matrix(max(rows, columns))
            return Matrix.from_function(rows, columns, lambda i, j: rotation[i, j])
        if spectrum is not None and "idempotent" in properties:
            shear = Matrix.from_function(
                rows, rows, lambda i, j: ONE if i == j else unconstrained[i, j] if i < j else ZERO
            )
            return shear @ Matrix.diagonal(spectrum) @ shear.inverse()
        if spectrum is not None and properties & _DEFINITE:
            # A rational Cholesky factor keeps distributions with this covariance rational.
            lower = Matrix.from_function(
                rows, rows, lambda i, j: spectrum[i] if i == j else unconstrained[i, j] * int(j < i)
            )
            return lower @ lower.transposed
        return (
            Matrix.from_function(rows, rows, lambda i, j: unconstrained[max(i, j), min(i, j)])
            if symmetric
            else unconstrained
        )

    def _draw_spectrum(self, unconstrained: Matrix, properties: set[str]) -> list[Scalar]:
        values = list(unconstrained.main_diagonal)
        if properties & _ORTHONORMAL:
            values = [fmpq(self.random.choice((1, -1))) for _ in values]
        if "idempotent" in properties:
            values = [fmpq(self.random.choice((1, 0))) for _ in values]
        if properties & _DEFINITE:
            values = [abs(x) if isinstance(x, fmpq) else x for x in values]
        return [ONE if x == 0 else x for x in values] if properties & (_FULL_RANK | _ORTHONORMAL) else values

    def draw_orthogonal_matrix(self, order: int) -> Matrix:
        """Draw a rational orthogonal matrix as a product of reflections."""
        result = Matrix.identity(order)
        pool = _VALUE_POOLS[
            ValueStrategy.SPARSE
            if self.strategy in (ValueStrategy.SPARSE, ValueStrategy.ONES)
            else ValueStrategy.SIMPLE
        ]
        for _ in range(self.random.randint(1, 3)):
            normal = Matrix(order, 1, [self.random.choice(pool) for _ in range(order)])
            length = dot(normal.entries, normal.entries)
            if isinstance(length, fmpq) and length:
                result -= (result @ normal @ normal.transposed).scale(2 / length)
        return result

    def _draw_function(self, symbol: Symbol) -> Scalar:
        call = self.constraints.calls[symbol]
        xs = [
            get_argument(k).value
            for k in range(sum(map(self.instance.count_scalars, call.args[len(symbol.domain) :])))
        ]
        formula = self._draw_formula(symbol, xs)
        if symbol in self.constraints.integrable and self.strategy is not ValueStrategy.POSITIVE:
            return formula * exp(-dot(xs, xs))
        return formula

    def _draw_formula(self, symbol: Symbol, xs: Sequence[Scalar]) -> Scalar:
        pool, is_smooth = self.get_value_pool(), self.strategy in SMOOTH_STRATEGIES

        def draw_combination(parts: Sequence[Scalar]) -> Scalar:
            return sum_scalars(part * self.random.choice(pool) for part in parts)

        if self.constraints.entry_constraints[symbol] or symbol.kind is not Kind.REAL:
            low, high = self.draw_scalars(symbol, 2)
            line = draw_combination([ONE, *xs])
            if is_smooth and symbol.kind is Kind.REAL:
                return low + (high - low) * inverse(1 + line * line)
            return low + (high - low) * step(line - HALF)
        selected = (
            xs if len(xs) <= _MAX_NONLINEAR_ARGUMENTS else [*xs[: _MAX_NONLINEAR_ARGUMENTS - 1], xs[-1]]
        )
        if self.constraints.properties[symbol] & {"nonzero", *_SIGNED}:
            line = draw_combination([ONE, *xs])
            square = (
                line * line
                if len(selected) == len(xs) or not is_smooth
                else draw_combination([x * x for x in xs])
            )
            return square + absolute(self.draw_scalars(symbol, 1)[0])
        nonlinear = [x * x for x in selected] + [a * b for a, b in pairwise(selected)]
        is_generic = self.strategy in (ValueStrategy.GENERIC, ValueStrategy.POSITIVE)
        if selected and (is_smooth or (is_generic and self.random.random() < 0.5)):
            nonlinear.append(selected[-1] * selected[-1] * selected[0])
        return draw_combination([ONE, *xs, *nonlinear])
