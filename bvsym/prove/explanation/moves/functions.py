"""Logarithms, exponentials and roots."""

from collections.abc import Iterator

from bvsym.prove.explanation.arithmetic import (
    UNIT,
    add,
    divide,
    get_factors,
    get_integer_exponent,
    is_function,
    is_zero,
    multiply,
    negate,
    split_product,
    subtract,
)
from bvsym.prove.explanation.context import MoveContext
from bvsym.prove.explanation.moves.registry import Move, Priority, register_rule
from bvsym.terms import build
from bvsym.terms.shapes import SCALAR
from bvsym.terms.term import Op, Term


def get_exponent_of_e(term: Term) -> Term | None:
    """Return u if `term` is exp(u) or e^u."""
    if is_function(term, "exp"):
        return term.args[0]
    return term.args[1] if term.op is Op.POWER and term.args[0] is build.EULER else None


def _build_logarithm(term: Term) -> Term:
    return build.number(0) if term is UNIT else build.function("log", term)


def _replace_exponent(exponential: Term, exponent: Term) -> Term:
    if exponential.op is Op.POWER:
        return build.power(exponential.args[0], exponent)
    return build.function("exp", exponent)


@register_rule(Op.FUNCTION)
def expand_logarithm(term: Term, _: MoveContext) -> Iterator[Move]:
    if not is_function(term, "log"):
        return
    [argument] = term.args
    factors = get_factors(argument)
    product_reason = "the logarithm of a product is a sum"
    if argument is UNIT:
        yield Move(build.number(0), Priority.SIMPLIFY, r"$\log 1 = 0$", None)
    elif exponent := get_exponent_of_e(argument):
        yield Move(exponent, Priority.SIMPLIFY, "the logarithm undoes the exponential")
    elif len(factors) > 1 and all(factor.scalar for factor in factors):
        yield Move(add(map(_build_logarithm, factors), SCALAR), Priority.EXPAND, product_reason)
    elif argument.op is Op.PRODUCT:
        body, index, first, last, *excluded = argument.args
        result = build.summation(_build_logarithm(body), index, first, last, excluded)
        yield Move(result, Priority.DISTRIBUTE, product_reason)
    elif argument.op is Op.DIVIDE:
        result = subtract(*map(_build_logarithm, argument.args))
        yield Move(result, Priority.DISTRIBUTE, "the logarithm of a quotient is a difference")
    elif argument.op is Op.POWER or is_function(argument, "sqrt"):
        power = argument.args[1] if argument.op is Op.POWER else divide(UNIT, build.number(2))
        result = multiply(power, _build_logarithm(argument.args[0]))
        reasons = ("bring the exponent out of the logarithm", "move the factor into the logarithm")
        yield Move(result, Priority.DISTRIBUTE, *reasons)


@register_rule(Op.FUNCTION, Op.POWER)
def cancel_inverse_function(term: Term, _: MoveContext) -> Iterator[Move]:
    exponent = get_exponent_of_e(term)
    if exponent and is_function(exponent, "log"):
        yield Move(exponent.args[0], Priority.SIMPLIFY, "the exponential undoes the logarithm")
    elif exponent and is_zero(exponent):
        yield Move(UNIT, Priority.SIMPLIFY, "$e^0 = 1$", None)
    elif get_integer_exponent(term) == 2 and is_function(term.args[0], "sqrt"):
        yield Move(term.args[0].args[0], Priority.SIMPLIFY, "the square undoes the root")


@register_rule(Op.MULTIPLY, Op.DIVIDE)
def combine_exponentials(term: Term, _: MoveContext) -> Iterator[Move]:
    parts = split_product(term)
    top, bottom = ([f for f in side if get_exponent_of_e(f)] for side in (parts.numerator, parts.denominator))
    if len(top) + len(bottom) > 1:
        exponents = [factor.args[-1] for factor in top] + [negate(factor.args[-1]) for factor in bottom]
        combined = _replace_exponent((top + bottom)[0], add(exponents, SCALAR))
        numerator = [*(factor for factor in parts.numerator if factor not in top), combined]
        denominator = [factor for factor in parts.denominator if factor not in bottom]
        result = parts._replace(numerator=numerator, denominator=denominator).build_term()
        yield Move(result, Priority.DISTRIBUTE, "add the exponents", "split the exponential into factors")


@register_rule(Op.PRODUCT)
def simplify_indexed_product(term: Term, _: MoveContext) -> Iterator[Move]:
    body, index, first, last, *excluded = term.args
    factors = get_factors(body)
    if index.data not in body.free and first is UNIT and not excluded:
        yield Move(build.power(body, last), Priority.SIMPLIFY, "multiply equal factors")
    elif exponent := get_exponent_of_e(body):
        result = _replace_exponent(body, build.summation(exponent, index, first, last, excluded))
        yield Move(result, Priority.DISTRIBUTE, "add the exponents", "split the exponential into factors")
    elif len(factors) > 1 and all(factor.scalar for factor in factors):
        result = multiply(*(build.product(factor, index, first, last, excluded) for factor in factors))
        yield Move(result, Priority.EXPAND, "split the product factor by factor", "combine the products")
