"""Constructors of terms. Each checks shapes, and none simplifies away anything that could be undefined."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce

from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.shapes import ONE, SCALAR, Shape, ShapeError, Size
from bvsym.terms.term import Kind, Op, Symbol, Term


def number(value: int | Fraction) -> Term:
    return Term(Op.NUMBER, (), Fraction(value), SCALAR)


PI, EULER, INFINITY = (Term(Op.CONSTANT, (), name, SCALAR) for name in ("pi", "e", "infinity"))


def symbol(declaration: Symbol, *arguments: Term) -> Term:
    return Term(Op.SYMBOL, arguments, declaration, declaration.shape)


def index(name: str) -> Term:
    return symbol(Symbol(name, kind=Kind.INTEGER))


def size(value: Size) -> Term:
    """A size as a scalar. A named size is always `Symbol(name, kind=Kind.NATURAL)`."""
    named = [(symbol(Symbol(name, kind=Kind.NATURAL)), count) for name, count in value.parts]
    parts = [term if count == 1 else multiply(number(count), term) for term, count in named]
    return add(*parts, *([number(value.constant)] if value.constant or not parts else []))


def named(name: str, body: Term, *arguments: Term) -> Term:
    return Term(Op.NAMED, (body, *arguments), name, body.shape)


def group(*parts: Term) -> Term:
    return Term(Op.TUPLE, parts, None, SCALAR)


def opaque(name: str, shape: Shape, *arguments: Term) -> Term:
    return Term(Op.OPAQUE, arguments, name, shape)


def require_same_shape(left: Term, right: Term, action: str) -> None:
    if left.shape != right.shape:
        mismatches = zip(left.shape, right.shape, strict=True)
        raise ShapeError(
            f"cannot {action} {left.shape} and {right.shape}", *mismatches, operands=(left, right)
        )


def _require_scalars(role: str, *terms: Term) -> None:
    for term in terms:
        if not term.scalar:
            raise ShapeError(f"{role} must be a scalar, not {term.shape}", *((n, ONE) for n in term.shape))


def _require_square(role: str, term: Term) -> None:
    if term.shape.rows != term.shape.columns:
        raise ShapeError(f"{role} needs a square matrix, not {term.shape}", term.shape)


def add(*summands: Term) -> Term:
    for other in summands[1:]:
        require_same_shape(summands[0], other, "add")
    return summands[0] if len(summands) == 1 else Term(Op.ADD, summands, None, summands[0].shape)


def negate(term: Term) -> Term:
    return number(-term.data) if term.op is Op.NUMBER else multiply(number(-1), term)


def subtract(left: Term, right: Term) -> Term:
    return add(left, negate(right))


def multiply(*factors: Term) -> Term:
    """Multiply `factors`, grouping a run that is a scalar, such as `x^T y` in `x^T y A`, so that it scales
    the rest.
    """
    if len(factors) == 1:
        return factors[0]
    matrix_positions = [position for position, factor in enumerate(factors) if not factor.scalar]
    shapes = [factors[position].shape for position in matrix_positions]
    for boundary in range(1, len(matrix_positions)):
        if shapes[boundary - 1].columns == shapes[boundary].rows:
            continue
        row_vectors = [k for k, shape in enumerate(shapes) if shape.rows == ONE]
        column_vectors = [k for k, shape in enumerate(shapes) if shape.columns == ONE]
        runs = [
            (k, boundary - 1)
            for k in reversed(row_vectors)
            if k < boundary - 1 and boundary - 1 in column_vectors
        ]
        runs += [(boundary, k) for k in column_vectors if k > boundary and boundary in row_vectors]
        if not runs:
            message = f"cannot multiply {shapes[boundary - 1]} by {shapes[boundary]}"
            operands = tuple(factors[position] for position in matrix_positions[boundary - 1 : boundary + 1])
            raise ShapeError(
                message, (shapes[boundary - 1].columns, shapes[boundary].rows), operands=operands
            )
        start, stop = matrix_positions[runs[0][0]], matrix_positions[runs[0][1]] + 1
        return multiply(*factors[:start], multiply(*factors[start:stop]), *factors[stop:])
    return Term(Op.MULTIPLY, factors, None, Shape(shapes[0].rows, shapes[-1].columns) if shapes else SCALAR)


def divide(numerator: Term, denominator: Term) -> Term:
    _require_scalars("a denominator", denominator)
    return Term(Op.DIVIDE, (numerator, denominator), None, numerator.shape)


def get_rational_value(term: Term) -> Fraction | None:
    """Return the value of `term` if it is arithmetic on number literals, otherwise None."""
    term = term.unwrapped
    if term.op is Op.NUMBER:
        return Fraction(term.data)
    if term.op not in (Op.ADD, Op.MULTIPLY, Op.DIVIDE) or term.free:
        return None
    values = [value for arg in term.args if (value := get_rational_value(arg)) is not None]
    if len(values) < len(term.args):
        return None
    if term.op is Op.DIVIDE:
        return values[0] / values[1] if values[1] else None
    return reduce(Fraction.__add__ if term.op is Op.ADD else Fraction.__mul__, values)


def is_integer(term: Term) -> bool:
    """Return whether the syntax of `term` guarantees an integer value."""
    term = term.unwrapped
    if term.op is Op.SYMBOL:
        return term.data.kind in (Kind.NATURAL, Kind.INTEGER)
    if (value := get_rational_value(term)) is not None:
        return value.denominator == 1
    if term.op in (Op.SUM, Op.PRODUCT) or (term.op, term.data) in (
        (Op.FUNCTION, "gamma"),
        (Op.FUNCTION, "abs"),
    ):
        return is_integer(term.args[0]) and all(end.unwrapped is not INFINITY for end in term.args)
    if term.op is Op.POWER:
        exponent = term.args[1].unwrapped
        natural = exponent.op is Op.SYMBOL and exponent.data.kind is Kind.NATURAL
        return all(map(is_integer, term.args)) and (natural or (get_rational_value(exponent) or -1) > 0)
    if term.op is Op.FUNCTION:
        return FUNCTIONS[term.data].is_step_function
    return term.op is Op.INDICATOR or (term.op in (Op.ADD, Op.MULTIPLY) and all(map(is_integer, term.args)))


def power(base: Term, exponent: Term) -> Term:
    """Build `base` to the power `exponent`.

    Raise ValueError if `base` is a matrix and `exponent` is neither an integer nor 1/2.
    """
    _require_scalars("an exponent", exponent)
    if not base.scalar:
        value = get_rational_value(exponent)
        _require_square("an inverse" if value == -1 else "a power", base)
        if value is not None and value < 0:
            return inverse(base if value == -1 else power(base, number(-value)))
        if value == Fraction(1, 2):
            return root(base)
        if not is_integer(exponent):
            raise ValueError("the exponent of a matrix must be an integer or 1/2")
    return Term(Op.POWER, (base, exponent), None, base.shape)


def function(name: str, *arguments: Term) -> Term:
    if FUNCTIONS[name].arity != len(arguments):
        raise ValueError(f"{name} takes {FUNCTIONS[name].arity} argument(s), not {len(arguments)}")
    _require_scalars(f"the argument of {name}", *arguments)
    return Term(Op.FUNCTION, arguments, name, SCALAR)


def zero(shape: Shape) -> Term:
    return number(0) if shape == SCALAR else Term(Op.ZERO, (), None, shape)


def identity(order: Size) -> Term:
    return number(1) if order == ONE else Term(Op.IDENTITY, (), None, Shape(order, order))


def ones(shape: Shape) -> Term:
    return number(1) if shape == SCALAR else Term(Op.ONES, (), None, shape)


def basis(position: Term, length: Size) -> Term:
    _require_scalars("an index", position)
    return Term(Op.BASIS, (position,), None, Shape(length, ONE))


def entry(matrix: Term, row: Term, column: Term) -> Term:
    _require_scalars("an index", row, column)
    return Term(Op.ENTRY, (matrix, row, column), None, SCALAR)


def transpose(matrix: Term) -> Term:
    return Term(Op.TRANSPOSE, (matrix,), None, matrix.shape.transposed)


def inverse(matrix: Term) -> Term:
    _require_square("an inverse", matrix)
    return power(matrix, number(-1)) if matrix.scalar else Term(Op.INVERSE, (matrix,), None, matrix.shape)


def root(matrix: Term) -> Term:
    _require_square("a root", matrix)
    return function("sqrt", matrix) if matrix.scalar else Term(Op.ROOT, (matrix,), None, matrix.shape)


def trace(matrix: Term) -> Term:
    _require_square("a trace", matrix)
    return Term(Op.TRACE, (matrix,), None, SCALAR)


def determinant(matrix: Term) -> Term:
    _require_square("a determinant", matrix)
    return Term(Op.DETERMINANT, (matrix,), None, SCALAR)


def norm(matrix: Term, order: int = 2) -> Term:
    return Term(Op.NORM, (matrix,), order, SCALAR)


def diagonal(term: Term) -> Term:
    rows, columns = term.shape
    if columns != ONE:
        _require_square("a diagonal", term)
    return Term(Op.DIAGONAL, (term,), None, Shape(rows, rows if columns == ONE else ONE))


def hadamard(left: Term, right: Term) -> Term:
    require_same_shape(left, right, "multiply entry by entry")
    return Term(Op.HADAMARD, (left, right), None, left.shape)


def block(rows: Sequence[Sequence[Term]]) -> Term:
    for row in rows:
        if len(row) != len(rows[0]):
            raise ShapeError("the rows of a matrix have different numbers of blocks")
        for part, top in zip(row, rows[0], strict=True):
            expected = Shape(row[0].shape.rows, top.shape.columns)
            if part.shape != expected:
                mismatches = zip(part.shape, expected, strict=True)
                raise ShapeError(f"a block is {part.shape} where {expected} would fit", *mismatches)
    height = reduce(Size.add, (row[0].shape.rows for row in rows))
    width = reduce(Size.add, (part.shape.columns for part in rows[0]))
    return Term(Op.BLOCK, tuple(part for row in rows for part in row), len(rows[0]), Shape(height, width))


def get_block_rows(term: Term) -> list[tuple[Term, ...]]:
    return [term.args[start : start + term.data] for start in range(0, len(term.args), term.data)]


def summation(body: Term, variable: Term, first: Term, last: Term, excluded: Iterable[Term] = ()) -> Term:
    _require_scalars("a limit", first, last)
    return Term(Op.SUM, (body, variable, first, last, *excluded), None, body.shape)


def product(body: Term, variable: Term, first: Term, last: Term, excluded: Iterable[Term] = ()) -> Term:
    _require_scalars("each part of a product over an index", body, first, last)
    return Term(Op.PRODUCT, (body, variable, first, last, *excluded), None, SCALAR)


def integral(body: Term, variable: Term, start: Term, stop: Term) -> Term:
    _require_scalars("the variable and each limit of an integral", variable, start, stop)
    return Term(Op.INTEGRAL, (body, variable, start, stop), None, body.shape)


def derivative(body: Term, variable: Term) -> Term:
    """A gradient has the shape of its variable. A column by a column is the Jacobian, one row an output."""
    if body.scalar or variable.scalar:
        shape = variable.shape if body.scalar else body.shape
    elif body.shape.columns == variable.shape.columns == ONE:
        shape = Shape(body.shape.rows, variable.shape.rows)
    else:
        raise ValueError(f"the derivative of {body.shape} by {variable.shape} is not a matrix")
    return Term(Op.DERIVATIVE, (body, variable), None, shape)


def split_infinity(term: Term) -> tuple[int, list[Term]]:
    """Return the sign of an infinite endpoint such as (infinity - m) / s, or 0 for any other term.

    Also return the factors that must be positive for that sign.
    """
    term = term.unwrapped
    if term is INFINITY or term.op not in (Op.ADD, Op.MULTIPLY, Op.DIVIDE):
        return int(term is INFINITY), []
    positions = [k for k, arg in enumerate(term.args) if INFINITY in arg.walk()]
    if len(positions) != 1 or (term.op is Op.DIVIDE and positions != [0]):
        return 0, []
    sign, factors = split_infinity(term.args[positions[0]])
    for factor in (arg for k, arg in enumerate(term.args) if k not in positions and term.op is not Op.ADD):
        if (value := get_rational_value(factor)) is None:
            factors.append(factor)
        else:
            sign *= (value > 0) - (value < 0)
    return sign, factors


def at(body: Term, variable: Term, value: Term) -> Term:
    """Build `body` at `variable` = `value`. At an infinite value that is a limit."""
    require_same_shape(variable, value, "equate")
    if body.scalar and split_infinity(value)[0]:
        return limit(body, variable, value)
    return Term(Op.AT, (body, variable, value), None, body.shape)


def optimum(name: str, body: Term, variable: Term) -> Term:
    _require_scalars("an objective", body)
    return Term(Op.OPTIMUM, (body, variable), name, variable.shape if name.startswith("arg") else SCALAR)


def extremum(name: str, body: Term, variable: Term, first: Term, last: Term) -> Term:
    """Build the `min` or `max` of `body` as the index `variable` runs from `first` to `last`."""
    _require_scalars("each part of an extremum over an index", body, first, last)
    return Term(Op.EXTREMUM, (body, variable, first, last), name, SCALAR)


def limit(body: Term, variable: Term, point: Term, side: int = 0) -> Term:
    """Build a limit from below (`side` -1), above (1) or both sides. That of partial sums is a series."""
    _require_scalars("each part of a limit", body, variable, point)
    if point is INFINITY and body.op is Op.SUM and body.args[3] is variable:
        series = Term(Op.SUM, (*body.args[:3], INFINITY, *body.args[4:]), None, SCALAR)
        if variable.data not in series.free:
            return series
    return Term(Op.LIMIT, (body, variable, point), side, SCALAR)


def indicator(left: Term, sign: str, right: Term) -> Term:
    """Build the indicator of `left sign right`.

    A conjunction is a product of indicators, and a negation is 1 minus one.
    """
    _require_scalars("each side of an event", left, right)
    if sign in (">", ">="):
        left, sign, right = right, sign.replace(">", "<"), left
    return Term(Op.INDICATOR, (left, right), sign, SCALAR)


def event(condition: Term) -> Term:
    return Term(Op.EVENT, (condition,), None, SCALAR)


def expectation(body: Term, *given: Term, template: str | None = None) -> Term:
    return Term(Op.EXPECTATION, (body, *given), template, body.shape)


def covariance(left: Term, right: Term, *given: Term, template: str | None = None) -> Term:
    for term in (left, right):
        if term.shape.columns != ONE:
            message = f"a variance or covariance needs scalars or columns, not {term.shape}"
            raise ShapeError(message, (term.shape.columns, ONE))
    return Term(Op.COVARIANCE, (left, right, *given), template, Shape(left.shape.rows, right.shape.rows))
