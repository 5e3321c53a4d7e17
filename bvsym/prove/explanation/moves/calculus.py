"""The rules of differentiation, beyond linearity."""

from collections.abc import Iterator
from functools import partial

from bvsym.prove.explanation.arithmetic import (
    MINUS_ONE,
    TWO,
    UNIT,
    add,
    divide,
    get_integer_exponent,
    get_summands,
    is_function,
    multiply,
    negate,
    partition_factors,
    split_product,
    square,
    strip_sign,
    subtract,
    transpose,
)
from bvsym.prove.explanation.context import MoveContext
from bvsym.prove.explanation.moves.functions import get_exponent_of_e
from bvsym.prove.explanation.moves.linearity import is_constant_under
from bvsym.prove.explanation.moves.matrices import distribute_transpose
from bvsym.prove.explanation.moves.registry import Move, Priority, quote_equation, quote_term, register_rule
from bvsym.terms import build
from bvsym.terms.shapes import ONE, SCALAR
from bvsym.terms.term import Op, Term


def _differentiate(derivative: Term, body: Term) -> Term:
    """Differentiate the inner function `body`, at once if it is linear up to a constant and a sign."""
    variable = derivative.args[1]
    summands = [summand for summand in get_summands(body) if not is_constant_under(derivative, summand)]
    if len(summands) != 1 or not body.scalar:
        return build.derivative(body, variable)
    magnitude = strip_sign(summands[0])
    inner = UNIT if magnitude is variable else _get_coefficient_vector(derivative, magnitude)
    inner = inner or build.derivative(magnitude, variable)
    return inner if magnitude is summands[0] else negate(inner)


def _get_coefficient_vector(derivative: Term, body: Term) -> Term | None:
    """Return a if `body` is a^T w or w^T a, where w is the variable of `derivative`."""
    variable = derivative.args[1]
    scalars, matrices = partition_factors(body)
    dependent = [factor for factor in matrices if not is_constant_under(derivative, factor)]
    if scalars or len(dependent) != 1 or variable.shape.columns != ONE:
        return None
    if matrices[0] is transpose(variable):
        return multiply(*matrices[1:])
    return distribute_transpose(multiply(*matrices[:-1])) if matrices[-1] is variable else None


def _get_logistic_argument(term: Term) -> Term | None:
    """Return u if `term` is 1 / (1 + exp(-u)) or exp(u) / (1 + exp(u))."""
    if term.op is not Op.DIVIDE or len(summands := get_summands(term.args[1])) != 2 or UNIT not in summands:
        return None
    exponential = summands[summands[0] is UNIT]
    if (exponent := get_exponent_of_e(exponential)) and term.args[0] in (UNIT, exponential):
        return negate(exponent) if term.args[0] is UNIT else exponent
    return None


def _get_outer_derivative(derivative: Term) -> tuple[Term, Term, str] | None:
    """For a body f(u), return f'(u), u and the name of f."""
    body = derivative.args[0]
    if argument := _get_logistic_argument(body.unwrapped):
        return multiply(body, subtract(UNIT, body)), argument, "the logistic function"
    if exponent := get_exponent_of_e(body):
        return body, exponent, "the exponential"
    if body.op is Op.POWER and body.args[0].op is not Op.NORM and is_constant_under(derivative, body.args[1]):
        base, power = body.args
        value = build.get_rational_value(power)
        lowered = add([power, MINUS_ONE], SCALAR) if value is None else build.number(value - 1)
        return multiply(power, base if lowered is UNIT else build.power(base, lowered)), base, "the power"
    if body.op is Op.DIVIDE and is_constant_under(derivative, body.args[0]):
        return negate(divide(body.args[0], square(body.args[1]))), body.args[1], "the reciprocal"
    if body.op is not Op.FUNCTION:
        return None
    argument = body.args[0]
    derivatives = {
        "log": (build.divide(UNIT, argument), "the logarithm"),
        "sqrt": (build.divide(UNIT, build.multiply(TWO, body)), "the root"),
        "sin": (build.function("cos", argument), "the sine"),
        "cos": (negate(build.function("sin", argument)), "the cosine"),
        "tanh": (subtract(UNIT, square(body)), "the hyperbolic tangent"),
    }
    return (
        (derivatives[body.data][0], argument, derivatives[body.data][1]) if body.data in derivatives else None
    )


@register_rule(Op.DERIVATIVE)
def apply_chain_rule(term: Term, _: MoveContext) -> Iterator[Move]:
    body, variable = term.args
    if is_constant_under(term, body):
        return
    if body is variable:
        yield Move(
            build.identity(body.shape.rows), Priority.SIMPLIFY, "differentiate the variable itself", None
        )
    elif body.scalar and (outer := _get_outer_derivative(term)):
        slope, argument, name = outer
        if is_function(body, "log") and argument.op is Op.DETERMINANT:
            return
        reason = f"differentiate {name}" + ("" if argument is variable else ", by the chain rule")
        yield Move(multiply(slope, _differentiate(term, argument)), Priority.DISTRIBUTE, reason, None)
    elif get_integer_exponent(body) == 2 and body.args[0].op is Op.NORM and body.args[0].data == 2:
        [vector] = body.args[0].args
        if vector is variable:
            result = multiply(TWO, vector)
            yield Move(result, Priority.DISTRIBUTE, f"use {quote_equation(term, result)}", None)


@register_rule(Op.DERIVATIVE)
def apply_product_rule(term: Term, _: MoveContext) -> Iterator[Move]:
    body, variable = term.args
    is_constant = partial(is_constant_under, term)
    differentiate = partial(_differentiate, term)
    scalars, matrices = partition_factors(body)
    if body.op is Op.DIVIDE and body.scalar and not any(map(is_constant, body.args)):
        top, bottom = body.args
        numerator = subtract(multiply(differentiate(top), bottom), multiply(top, differentiate(bottom)))
        yield Move(build.divide(numerator, square(bottom)), Priority.DISTRIBUTE, "the quotient rule", None)
    elif body.op is not Op.MULTIPLY or any(map(is_constant, scalars)):
        return
    elif scalars and not body.scalar and not variable.scalar and all(map(is_constant, matrices)):
        coefficient = split_product(multiply(*scalars)).build_term()
        result = multiply(*matrices, distribute_transpose(differentiate(coefficient)))
        reason = f"pull the constant vector {quote_term(multiply(*matrices))} out of the derivative"
        yield Move(result, Priority.DISTRIBUTE, reason, None)
    elif variable.scalar or (body.scalar and scalars):
        factors = [*scalars, *matrices] if variable.scalar else [*scalars, multiply(*matrices)]
        indices = [index for index, factor in enumerate(factors) if not is_constant(factor)]
        if len(indices) > 1:
            parts = [multiply(*factors[:k], differentiate(factors[k]), *factors[k + 1 :]) for k in indices]
            yield Move(add(parts, term.shape), Priority.DISTRIBUTE, "the product rule", None)


@register_rule(Op.DERIVATIVE)
def differentiate_form(term: Term, context: MoveContext) -> Iterator[Move]:
    """Differentiate a linear or quadratic form in a vector."""
    body, variable = term.args
    scalars, matrices = partition_factors(body)
    if scalars or not body.scalar or variable.scalar or variable.shape.columns != ONE:
        return
    indices = [index for index, factor in enumerate(matrices) if not is_constant_under(term, factor)]
    is_first, is_last = matrices[0] is transpose(variable), matrices[-1] is variable
    linear_reason = "the gradient of a linear form is its vector of coefficients"
    if coefficients := _get_coefficient_vector(term, body):
        yield Move(coefficients, Priority.DISTRIBUTE, linear_reason, None)
    elif indices == [0, len(matrices) - 1] and is_first and is_last:
        matrix = multiply(*matrices[1:-1] or [build.identity(variable.shape.rows)])
        general = multiply(build.add(matrix, distribute_transpose(matrix)), variable)
        if context.is_symmetric(matrix):
            reason = f"the gradient of a quadratic form with the symmetric matrix {quote_term(matrix)}"
            yield Move(multiply(TWO, matrix, variable), Priority.DISTRIBUTE, reason, None)
        yield Move(general, Priority.LAST, "the gradient of a quadratic form", None)
