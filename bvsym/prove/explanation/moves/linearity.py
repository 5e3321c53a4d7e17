"""Moves that hold for every linear operator: expectations, sums, integrals, traces and derivatives."""

from collections.abc import Iterator
from functools import partial

from bvsym.prove.explanation.arithmetic import (
    UNIT,
    add,
    get_summands,
    multiply,
    partition_factors,
    replace_body,
    split_constants,
    strip_sign,
    subtract,
)
from bvsym.prove.explanation.context import MoveContext
from bvsym.prove.explanation.moves.registry import Move, Priority, quote_term, register_rule
from bvsym.terms import build
from bvsym.terms.term import Op, Term

_OPERATOR_NAMES = {
    Op.EXPECTATION: "expectation",
    Op.SUM: "sum",
    Op.INTEGRAL: "integral",
    Op.TRACE: "trace",
    Op.DERIVATIVE: "derivative",
}
_SPLIT_REASONS = {
    Op.EXPECTATION: ("linearity of expectation", ""),
    Op.SUM: ("split the sum term by term", "combine the sums"),
    Op.INTEGRAL: ("integrate term by term", "combine the integrals"),
    Op.TRACE: ("linearity of the trace", ""),
    Op.DERIVATIVE: ("differentiate term by term", "linearity of the derivative"),
}
_CONSTANT_REASONS = {
    Op.EXPECTATION: "a constant is its own expectation",
    Op.SUM: "add up equal terms",
    Op.INTEGRAL: "integrate a constant",
    Op.TRACE: "a scalar is its own trace",
    Op.DERIVATIVE: "the derivative of a constant is zero",
}


def is_constant_under(operator: Term, term: Term) -> bool:
    """Return whether `term` can be moved out of `operator` as a constant factor."""
    if operator.op is Op.TRACE:
        return term.scalar
    if operator.op in (Op.EXPECTATION, Op.COVARIANCE):
        return _is_determined(term, operator.given)
    variable = operator.args[1]
    return (variable.args[0] if variable.op is Op.ENTRY else variable).data not in term.free


def _is_determined(term: Term, given: tuple[Term, ...]) -> bool:
    if not term.random or term in given:
        return True
    if term.op is Op.SYMBOL and term.data.random:
        tuples = (part.unwrapped for part in given if part.unwrapped.op is Op.TUPLE)
        return build.symbol(term.data) in given or any(term in part.args for part in tuples)
    return all(_is_determined(arg, given) for arg in term.random_inputs)


def _apply_to_constant(operator: Term, constant: Term) -> Term:
    match operator.op:
        case Op.DERIVATIVE:
            return build.zero(operator.shape)
        case Op.INTEGRAL:
            return multiply(subtract(operator.args[3], operator.args[2]), constant)
        case Op.SUM:
            _, _, first, last, *excluded = operator.args
            offset = subtract(build.number(1 - len(excluded)), first)
            value = build.get_rational_value(offset)
            return multiply(
                add([last, offset if value is None else build.number(value)], last.shape), constant
            )
    return constant


def _split_constants(operator: Term, body: Term) -> tuple[list[Term], ...]:
    left, core, right = split_constants(body, partial(is_constant_under, operator))
    is_gradient = operator.op is Op.DERIVATIVE and not operator.args[1].scalar
    is_jacobian_of_column = not body.scalar and not multiply(*core).scalar and not right
    if is_gradient and core and not is_jacobian_of_column:
        # A matrix factor does not commute with a gradient.
        scalars, matrices = partition_factors(multiply(*left, *right) if body.op is Op.DIVIDE else body)
        constants = [factor for factor in scalars if is_constant_under(operator, factor)]
        if not all(factor.scalar for factor in left + right):
            return constants, [*(factor for factor in scalars if factor not in constants), *matrices], []
    return left, core, right


def _pull_out_constants(operator: Term, body: Term) -> Term:
    left, core, right = _split_constants(operator, body)
    if not core:
        return _apply_to_constant(operator, body)
    return multiply(*left, replace_body(operator, multiply(*core)), *right)


def _apply_to_summand(operator: Term, summand: Term) -> Term:
    magnitude = strip_sign(summand)
    return multiply(UNIT if magnitude is summand else build.number(-1), replace_body(operator, magnitude))


@register_rule(*_OPERATOR_NAMES)
def apply_linearity(term: Term, _: MoveContext) -> Iterator[Move]:
    body, name = term.args[0], _OPERATOR_NAMES[term.op]
    if is_constant_under(term, body):
        yield Move(_apply_to_constant(term, body), Priority.SIMPLIFY, _CONSTANT_REASONS[term.op])
    elif body.op is Op.ADD:
        summands, reasons = get_summands(body), _SPLIT_REASONS[term.op]
        full = add([_pull_out_constants(term, summand) for summand in summands], term.shape)
        yield Move(full, Priority.DISTRIBUTE, *reasons)
        split = add([_apply_to_summand(term, summand) for summand in summands], term.shape)
        yield Move(split, Priority.OPTIONAL, *reasons)
    else:
        left, _core, right = _split_constants(term, body)
        if left or right:
            constants = [multiply(*left, *right)] if all(f.scalar for f in left + right) else []
            constants = constants or [multiply(*part) for part in (left, right) if part]
            names = " and ".join(map(quote_term, constants))
            reasons = (f"pull {names} out of the {name}", f"move {names} into the {name}")
            yield Move(_pull_out_constants(term, body), Priority.DISTRIBUTE, *reasons)


@register_rule(*_OPERATOR_NAMES)
def swap_operators(term: Term, _: MoveContext) -> Iterator[Move]:
    inner = term.args[0]
    name = _OPERATOR_NAMES[term.op]
    if inner.op is Op.SUM and all(is_constant_under(term, limit) for limit in inner.args[2:]):
        swapped = replace_body(inner, replace_body(term, inner.args[0]))
        if term.op is Op.SUM:
            yield Move(swapped, Priority.OPTIONAL, "swap the order of summation")
        else:
            yield Move(swapped, Priority.DISTRIBUTE, *_SPLIT_REASONS[term.op])
    elif inner.op is Op.TRACE and term.op in (Op.EXPECTATION, Op.SUM):
        swapped = build.trace(replace_body(term, inner.args[0]))
        yield Move(swapped, Priority.DISTRIBUTE, f"swap the {name} and the trace")
    elif inner.op is Op.TRANSPOSE and term.op in (Op.EXPECTATION, Op.SUM):
        swapped = build.transpose(replace_body(term, inner.args[0]))
        yield Move(swapped, Priority.DISTRIBUTE, f"swap the {name} and the transpose")
