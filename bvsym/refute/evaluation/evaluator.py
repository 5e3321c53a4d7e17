"""The exact evaluation rule of each operator."""

from collections.abc import Callable, Iterator
from functools import reduce

from flint import fmpq

from bvsym.refute.arithmetic import functions
from bvsym.refute.arithmetic.calculus import differentiate, substitute
from bvsym.refute.arithmetic.enclosures import get_sign
from bvsym.refute.arithmetic.formula import (
    ONE,
    ZERO,
    Scalar,
    Variable,
    divide_exactly,
    get_affine_coefficients,
    get_variables,
    multiply_scalars,
    sum_scalars,
    to_integer,
)
from bvsym.refute.arithmetic.integrals import Limit, integrate, sum_series
from bvsym.refute.arithmetic.limits import compute_limit
from bvsym.refute.arithmetic.matrix import (
    Matrix,
    Value,
    as_matrix,
    dot,
    get_entries,
    map_entries,
    reduce_rows,
    reshape_like,
    solve_linear,
)
from bvsym.refute.budget import UndefinedValueError, consume_budget
from bvsym.refute.evaluation.environment import Environment
from bvsym.refute.evaluation.expectations import evaluate_moment
from bvsym.refute.evaluation.instance import Argument, get_argument
from bvsym.terms import build, formulas
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.term import Kind, Op, Term

_MINUS_INFINITY = build.negate(build.INFINITY)


class Evaluator(Environment):
    __slots__ = ()

    def compute_value(self, term: Term) -> Value:
        value = EVALUATION_RULES[term.op](self, term)
        return value.entries[0] if isinstance(value, Matrix) and term.scalar else value

    def evaluate_matrix(self, term: Term) -> Matrix:
        return as_matrix(self.evaluate(term))

    def evaluate_bound(self, term: Term, side: int) -> Limit:
        """Return the value of a bound of a range, or None if it is infinite with the sign `side`."""
        return None if get_infinity_sign(term) == side else self.evaluate_scalar(term)


def get_infinity_sign(term: Term) -> int:
    """Return 1 for infinity, -1 for minus infinity, and 0 for any other term."""
    term = term.unwrapped
    return (term is build.INFINITY) - (term is _MINUS_INFINITY)


def _raise_undefined(_environment: Evaluator, _term: Term) -> Value:
    raise UndefinedValueError


def is_rank(term: Term) -> bool:
    return term.op is Op.OPAQUE and term.data in (r"\mathrm{rank}#1", r"\mathrm{rank}(#1)")


def _evaluate_opaque(environment: Evaluator, term: Term) -> Value:
    """Evaluate the rank, which declarations often state. Other opaque operators are undefined."""
    if not is_rank(term):
        raise UndefinedValueError
    matrix = environment.evaluate_matrix(term.args[0])
    return fmpq(len(reduce_rows([matrix.get_row(i) for i in range(matrix.rows)], matrix.columns)))


def _evaluate_constant(_environment: Evaluator, term: Term) -> Value:
    if term is build.INFINITY:
        raise UndefinedValueError
    return functions.PI if term is build.PI else functions.exp(ONE)


def _evaluate_symbol(environment: Evaluator, term: Term) -> Value:
    value = environment.get_member(term.data, environment.evaluate_index(term))
    if len(term.args) == len(term.data.domain):
        return value
    arguments = environment.flatten(term.args[len(term.data.domain) :])
    values = {get_argument(offset): x for offset, x in enumerate(arguments)}
    if any(isinstance(x, Argument) and x not in values for x in get_variables(*get_entries(value))):
        raise UndefinedValueError
    return map_entries(lambda entry: substitute(entry, values), value)


def _add_values(values: list[Value]) -> Value:
    columns = zip(*map(get_entries, values), strict=True)
    return reshape_like(values[0], [sum_scalars(column) for column in columns])


def _evaluate_multiplication(environment: Evaluator, term: Term) -> Value:
    values = [environment.evaluate(arg) for arg in term.args]
    scale = multiply_scalars([value for value in values if not isinstance(value, Matrix)])
    matrices = [value for value in values if isinstance(value, Matrix)]
    if not matrices:
        return scale
    if matrices[-1].columns == 1:
        result = reduce(lambda right, left: left @ right, reversed(matrices))
    else:
        result = reduce(Matrix.__matmul__, matrices)
    return result if scale == 1 else result.scale(scale)


def _evaluate_division(environment: Evaluator, term: Term) -> Value:
    denominator = environment.evaluate_scalar(term.args[1])
    scale = functions.inverse(denominator)
    return map_entries(
        lambda entry: divide_exactly(entry, denominator) or entry * scale, environment.evaluate(term.args[0])
    )


def _evaluate_power(environment: Evaluator, term: Term) -> Value:
    base_term, exponent = term.args[0].unwrapped, environment.evaluate_scalar(term.args[1])
    if base_term.op is Op.NORM and base_term.data == 2 and isinstance(exponent, fmpq):
        return functions.power(_evaluate_squared_norm(environment, base_term), exponent / 2)
    if base_term is build.EULER:
        return functions.exp(exponent)
    base = environment.evaluate(base_term)
    if isinstance(base, Matrix):
        return base.power(to_integer(exponent))
    if not get_variables(base) and not build.is_integer(term.args[1]):
        min_sign = 0 if (build.get_rational_value(term.args[1]) or 0) > 0 else 1
        if get_sign(base) < min_sign:
            raise UndefinedValueError
    return functions.power(base, exponent)


def _evaluate_squared_norm(environment: Evaluator, norm: Term) -> Scalar:
    parts = get_entries(environment.evaluate(norm.args[0]))
    return dot(parts, parts)


def _evaluate_norm(environment: Evaluator, term: Term) -> Value:
    parts = get_entries(environment.evaluate(term.args[0]))
    if term.data == 1 or len(parts) == 1:
        return sum_scalars(map(functions.absolute, parts))
    return functions.root(_evaluate_squared_norm(environment, term))


def _make_binary_matrix_rule(entry: Callable[[int, int], bool]) -> Callable[[Evaluator, Term], Value]:
    def rule(environment: Evaluator, term: Term) -> Value:
        return Matrix.from_function(
            *environment.instance.get_dimensions(term.shape), lambda i, j: ONE if entry(i, j) else ZERO
        )

    return rule


def _evaluate_offset(environment: Evaluator, position: Term, length: int) -> int:
    offset = environment.evaluate_integer(position)
    if not 1 <= offset <= length:
        raise UndefinedValueError
    return offset - 1


def _evaluate_basis(environment: Evaluator, term: Term) -> Value:
    offset = _evaluate_offset(environment, term.args[0], environment.instance.get_size(term.shape.rows))
    return _make_binary_matrix_rule(lambda i, _: i == offset)(environment, term)


def _evaluate_entry_offset(environment: Evaluator, term: Term, matrix: Matrix) -> int:
    _, row, column = term.args
    return _evaluate_offset(environment, row, matrix.rows) * matrix.columns + _evaluate_offset(
        environment, column, matrix.columns
    )


def _evaluate_entry(environment: Evaluator, term: Term) -> Value:
    matrix = environment.evaluate_matrix(term.args[0])
    return matrix.entries[_evaluate_entry_offset(environment, term, matrix)]


def _evaluate_diagonal(environment: Evaluator, term: Term) -> Value:
    matrix = environment.evaluate_matrix(term.args[0])
    if matrix.columns == 1:
        return Matrix.diagonal(matrix.entries)
    return Matrix(matrix.rows, 1, matrix.main_diagonal)


def _evaluate_hadamard(environment: Evaluator, term: Term) -> Value:
    left, right = (environment.evaluate_matrix(arg) for arg in term.args)
    return left.with_entries([a * b for a, b in zip(left.entries, right.entries, strict=True)])


def _evaluate_block(environment: Evaluator, term: Term) -> Value:
    bands = [[environment.evaluate_matrix(part) for part in row] for row in build.get_block_rows(term)]
    scalars = [x for band in bands for i in range(band[0].rows) for part in band for x in part.get_row(i)]
    return environment.instance.make_value(term.shape, scalars)


def _iterate_body_values(environment: Evaluator, term: Term) -> Iterator[Value]:
    body, variable, first, last, *excluded = term.args
    skipped = {environment.evaluate_integer(value) for value in excluded}
    start, stop = environment.evaluate_integer(first), environment.evaluate_integer(last) + 1
    consume_budget(2 * max(stop - start, 0))
    for k in range(start, stop):
        if k not in skipped:
            yield environment.bind(variable.data, fmpq(k)).evaluate(body)


def _evaluate_sum(environment: Evaluator, term: Term) -> Value:
    body, variable, first, last, *excluded = term.args
    if get_infinity_sign(last) == 1 and not excluded:
        k = Variable()
        summand = environment.bind(variable.data, k.value + environment.evaluate_integer(first)).evaluate(
            body
        )
        return map_entries(lambda entry: sum_series(entry, k), summand)
    values = list(_iterate_body_values(environment, term))
    return _add_values(values) if values else environment.evaluate(build.zero(term.shape))


def _evaluate_integral(environment: Evaluator, term: Term) -> Value:
    body, variable, start, stop = term.args
    x, low, high = Variable(), environment.evaluate_bound(start, -1), environment.evaluate_bound(stop, 1)
    integrand = environment.bind(variable.data, x.value).evaluate(body)
    return map_entries(lambda entry: integrate(entry, x, low, high), integrand)


def _evaluate_function(environment: Evaluator, term: Term) -> Value:
    """Use the refuter's own rule for the function, or else its definition in the registry."""
    if term.data not in functions.FUNCTION_RULES and (definition := FUNCTIONS[term.data].definition):
        return environment.evaluate(formulas.to_term(definition(*map(formulas.Formula, term.args))))
    return functions.apply_function(term.data, *map(environment.evaluate_scalar, term.args))


def _evaluate_extremum(environment: Evaluator, term: Term) -> Value:
    values = [get_entries(value)[0] for value in _iterate_body_values(environment, term)]
    if not values:
        raise UndefinedValueError
    return reduce(functions.FUNCTION_RULES[term.data], values)


def _get_size_names(term: Term) -> set[str]:
    nodes = list(term.walk())
    ranges = (span for node in nodes if node.op is Op.SYMBOL for span in node.data.domain)
    return {
        name
        for sizes in (*(node.shape for node in nodes), *ranges)
        for size in sizes
        for name, _ in size.parts
    }


def _evaluate_limit(environment: Evaluator, term: Term) -> Value:
    body, variable, point = term.args
    if variable.data not in body.free or variable.data.name in _get_size_names(body):
        raise UndefinedValueError  # the body depends on the variable in a way that one instance cannot show
    x, infinity_sign = Variable(), get_infinity_sign(point)
    value = environment.bind(variable.data, x.value).evaluate_scalar(body)
    if infinity_sign:
        return compute_limit(value, x, None, -infinity_sign)
    if variable.data.kind is not Kind.REAL:
        raise UndefinedValueError
    target = environment.evaluate_scalar(point)
    first, *others = (
        compute_limit(value, x, target, side) for side in ([term.data] if term.data else [1, -1])
    )
    if any(get_sign(other - first) for other in others):
        raise UndefinedValueError
    return first


def _evaluate_derivative(environment: Evaluator, term: Term) -> Value:
    body, variable = term.args[0], term.args[1].unwrapped
    symbol_term = variable.args[0].unwrapped if variable.op is Op.ENTRY else variable
    if symbol_term.op is not Op.SYMBOL or len(symbol_term.args) != len(symbol_term.data.domain):
        raise UndefinedValueError
    environment.evaluate(body)  # a formula may hide a singularity at the point itself
    point = environment.evaluate(symbol_term)
    perturbed = list(get_entries(point))
    offsets = (
        range(len(perturbed))
        if symbol_term is variable
        else [_evaluate_entry_offset(environment, variable, as_matrix(point))]
    )
    increments = [Variable() for _ in offsets]
    for offset, step in zip(offsets, increments, strict=True):
        perturbed[offset] += step.value
    nearby = environment.bind(
        symbol_term.data, reshape_like(point, perturbed), environment.evaluate_index(symbol_term)
    ).evaluate(body)
    origin = dict.fromkeys(increments, ZERO)
    partials = [
        substitute(differentiate(entry, step), origin) for entry in get_entries(nearby) for step in increments
    ]
    return environment.instance.make_value(term.shape, partials)


def _evaluate_at(environment: Evaluator, term: Term) -> Value:
    body, variable, point_term = term.args
    point = environment.evaluate(point_term)
    if not any(x.random for x in get_variables(*get_entries(point))):
        return environment.bind(variable.data, point).evaluate(body)
    # An expectation in the body must not average over the point.
    placeholders = {Variable(): entry for entry in get_entries(point)}
    value = environment.bind(variable.data, reshape_like(point, [x.value for x in placeholders])).evaluate(
        body
    )
    return map_entries(lambda entry: substitute(entry, placeholders), value)


def _evaluate_optimum(environment: Evaluator, term: Term) -> Value:
    """Evaluate the optimum of a quadratic. An argmin or argmax must be unique."""
    body, variable = term.args
    rows, columns = environment.instance.get_dimensions(variable.shape)
    unknowns = [Variable() for _ in range(rows * columns)]
    point = environment.instance.make_value(variable.shape, [x.value for x in unknowns])
    objective = environment.bind(variable.data, point).evaluate_scalar(body)
    convex = objective if term.data.endswith("min") else -objective
    gradient = [get_affine_coefficients(differentiate(convex, x), unknowns) for x in unknowns]
    hessian = Matrix.from_function(len(unknowns), len(unknowns), lambda i, j: gradient[i][j])
    factors = hessian.factor_ldl()
    if factors is not None and len(factors.pivots) == len(unknowns):
        best = list(
            (
                hessian.inverse() @ Matrix.from_function(len(unknowns), 1, lambda i, _: -gradient[i][-1])
            ).entries
        )
    elif factors is not None and not term.data.startswith("arg"):
        best = solve_linear(gradient, [ZERO] * len(unknowns))
    else:
        raise UndefinedValueError
    at_optimum = environment.bind(variable.data, reshape_like(point, best))
    at_optimum.evaluate(body)  # the objective must be defined there
    return reshape_like(point, best) if term.data.startswith("arg") else at_optimum.evaluate(body)


EVALUATION_RULES: dict[Op, Callable[[Evaluator, Term], Value]] = {
    Op.NUMBER: lambda _, term: fmpq(term.data.numerator, term.data.denominator),
    Op.CONSTANT: _evaluate_constant,
    Op.SYMBOL: _evaluate_symbol,
    Op.NAMED: lambda environment, term: environment.evaluate(term.args[0]),
    Op.TUPLE: _raise_undefined,
    Op.ADD: lambda environment, term: _add_values([environment.evaluate(arg) for arg in term.args]),
    Op.MULTIPLY: _evaluate_multiplication,
    Op.DIVIDE: _evaluate_division,
    Op.POWER: _evaluate_power,
    Op.FUNCTION: _evaluate_function,
    Op.OPAQUE: _evaluate_opaque,
    Op.ZERO: _make_binary_matrix_rule(lambda _i, _j: False),
    Op.IDENTITY: _make_binary_matrix_rule(lambda i, j: i == j),
    Op.ONES: _make_binary_matrix_rule(lambda _i, _j: True),
    Op.BASIS: _evaluate_basis,
    Op.ENTRY: _evaluate_entry,
    Op.TRANSPOSE: lambda environment, term: environment.evaluate_matrix(term.args[0]).transposed,
    Op.INVERSE: lambda environment, term: environment.evaluate_matrix(term.args[0]).inverse(),
    Op.ROOT: lambda environment, term: environment.evaluate_matrix(term.args[0]).root(),
    Op.TRACE: lambda environment, term: sum_scalars(environment.evaluate_matrix(term.args[0]).main_diagonal),
    Op.DETERMINANT: lambda environment, term: environment.evaluate_matrix(term.args[0]).determinant(),
    Op.NORM: _evaluate_norm,
    Op.DIAGONAL: _evaluate_diagonal,
    Op.HADAMARD: _evaluate_hadamard,
    Op.BLOCK: _evaluate_block,
    Op.SUM: _evaluate_sum,
    Op.PRODUCT: lambda environment, term: multiply_scalars(
        get_entries(value)[0] for value in _iterate_body_values(environment, term)
    ),
    Op.INTEGRAL: _evaluate_integral,
    Op.DERIVATIVE: _evaluate_derivative,
    Op.AT: _evaluate_at,
    Op.OPTIMUM: _evaluate_optimum,
    Op.INDICATOR: lambda environment, term: functions.indicator(
        environment.evaluate_scalar(term.args[0]) - environment.evaluate_scalar(term.args[1]), term.data
    ),
    Op.EXTREMUM: _evaluate_extremum,
    Op.LIMIT: _evaluate_limit,
    Op.EVENT: _raise_undefined,
    Op.EXPECTATION: evaluate_moment,
    Op.COVARIANCE: evaluate_moment,
}
