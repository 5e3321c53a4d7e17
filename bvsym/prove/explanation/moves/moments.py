"""Expectations, variances and covariances, beyond linearity."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

from bvsym.prove.explanation.arithmetic import (
    UNIT,
    add,
    divide,
    get_factors,
    get_integer_exponent,
    get_summands,
    has_implicit_conditions,
    multiply,
    negate,
    partition_factors,
    replace_body,
    select_given,
    split_constants,
    square,
    squared_norm,
    strip_sign,
    subtract,
    transpose,
)
from bvsym.prove.explanation.canonical import is_definition
from bvsym.prove.explanation.context import MoveContext
from bvsym.prove.explanation.moves.algebra import expand_square
from bvsym.prove.explanation.moves.linearity import is_constant_under
from bvsym.prove.explanation.moves.matrices import distribute_transpose
from bvsym.prove.explanation.moves.registry import Move, Priority, quote_term, register_rule
from bvsym.terms import build
from bvsym.terms.claims import DistributionClaim, Independence, Property
from bvsym.terms.shapes import ONE
from bvsym.terms.substitution import substitute
from bvsym.terms.term import Op, Symbol, Term

_VARIANCE_SHORTCUT = "a variance is the mean of the square minus the square of the mean"


def get_random_symbols(term: Term) -> set[Symbol]:
    return {symbol for symbol in term.free if symbol.random} if term.random else set()


def _build_covariance(moment: Term, left: Term, right: Term) -> Term:
    """Build Cov(`left`, `right`) under the conditions and the subscript of `moment`."""
    template = None
    if has_implicit_conditions(moment):
        subscript = moment.data[moment.data.index("_") : moment.data.rindex("[")]
        is_variance = left is right and left.scalar
        operands = "#1" if left is right else "#1, #2"
        template = rf"\mathrm{{{'Var' if is_variance else 'Cov'}}}{subscript}[{operands}]"
    return build.covariance(left, right, *select_given(moment, left, right), template=template)


def _build_expectation(moment: Term, body: Term) -> Term:
    template = None
    if has_implicit_conditions(moment):
        template = rf"\mathbb{{E}}{moment.data[moment.data.index('_') : moment.data.rindex('[')]}[#1]"
    return build.expectation(body, *select_given(moment, body), template=template)


def _name_independence(context: MoveContext) -> str:
    """Return "independent" if the hypotheses say so, and else the weaker "uncorrelated"."""
    claims = [hypothesis.claim for hypothesis in context.hypotheses]
    is_stated = any(
        isinstance(claim, Independence)
        or (isinstance(claim, Property) and claim.predicate in ("iid", "independent"))
        for claim in claims
    )
    has_moments = any(isinstance(claim, DistributionClaim) and not claim.term.scalar for claim in claims)
    return "independent" if is_stated and not has_moments else "uncorrelated"


@register_rule(Op.EXPECTATION)
def simplify_nested_expectation(term: Term, _: MoveContext) -> Iterator[Move]:
    inner = term.args[0]
    if inner.op is not Op.EXPECTATION or not inner.random:
        return
    body = inner.args[0]
    if has_implicit_conditions(term) and has_implicit_conditions(inner):
        fixed = {part.data for part in inner.given}
        averaged = sorted(get_random_symbols(body) - fixed, key=lambda symbol: symbol.name)
        new_inner = build.expectation(body, *term.given, *map(build.symbol, averaged), template=term.data)
        swapped = build.expectation(new_inner, *term.given, template=inner.data)
        yield Move(swapped, Priority.OPTIONAL, "swap the two expectations")
    if set(term.given) <= set(inner.given):
        template = None if has_implicit_conditions(term) and not term.given else term.data
        result = build.expectation(body, *term.given, template=template)
        yield Move(result, Priority.LAST, "the tower rule", cost=1.5)


@register_rule(Op.EXPECTATION)
def factor_independent_product(term: Term, context: MoveContext) -> Iterator[Move]:
    factors = get_factors(term.args[0])
    if not context.hypotheses or is_constant_under(term, factors[0]) or is_constant_under(term, factors[-1]):
        return
    for index in range(1, len(factors)):
        constants = [*split_constants(multiply(*factors[index:]), partial(is_constant_under, term))[0]]
        left, right = multiply(*factors[:index]), multiply(*factors[index + len(constants) :])
        if left is right or left is transpose(right) or is_constant_under(term, factors[index - 1]):
            continue
        left_mean = (
            transpose(replace_body(term, left.args[0]))
            if left.op is Op.TRANSPOSE
            else replace_body(term, left)
        )
        result = multiply(left_mean, *constants, replace_body(term, right))
        if context.prove_equal(term, result):
            names = f"{quote_term(left.args[0] if left.op is Op.TRANSPOSE else left)} and {quote_term(right)}"
            yield Move(result, Priority.SUBSTITUTE, f"{names} are {_name_independence(context)}")
            return


@register_rule(Op.EXPECTATION)
def apply_trace_trick(term: Term, _: MoveContext) -> Iterator[Move]:
    scalars, matrices = partition_factors(term.args[0])
    if scalars or not term.scalar or len(matrices) < 3 or matrices[0] is not transpose(matrices[-1]):
        return
    if matrices[0].random and all(is_constant_under(term, matrix) for matrix in matrices[1:-1]):
        outer_product = multiply(matrices[-1], matrices[0])
        rotated = build.trace(multiply(*matrices[1:-1], outer_product))
        reason = "a scalar is its own trace, whose factors can be rotated"
        yield Move(replace_body(term, rotated), Priority.DISTRIBUTE, reason)


@register_rule(Op.EXPECTATION)
def recognize_variance(term: Term, context: MoveContext) -> Iterator[Move]:
    body = term.args[0]
    if get_integer_exponent(body) != 2 or not body.scalar:
        return
    base = body.args[0].args[0] if body.args[0].op is Op.NORM else body.args[0]
    summands = get_summands(base)
    random_parts = [summand for summand in summands if not is_constant_under(term, summand)]
    if len(random_parts) != 1 or base.shape.columns != ONE:
        return
    variable = strip_sign(random_parts[0])
    variance = _build_covariance(term, variable, variable)
    spread = variance if variance.scalar else build.trace(variance)
    mean = replace_body(term, variable)
    if len(summands) == 1:
        result = add([spread, squared_norm(mean)], term.shape)
        is_average = any(factor.op is Op.SUM for factor in get_factors(variable.unwrapped))
        priority = Priority.SUBSTITUTE if is_average else Priority.OPTIONAL
        yield Move(result, priority, "the mean square is the variance plus the squared mean", cost=1.2)
    elif len(summands) == 2:
        offset = next(summand for summand in summands if summand is not random_parts[0])
        center = negate(offset) if variable is random_parts[0] else offset
        if context.prove_equal(mean, center):
            since = "" if context.keys.are_equal(mean, center) else f", as {quote_term(center)} is the mean"
            yield Move(spread, Priority.SUBSTITUTE, f"the definition of variance{since}")
            result = subtract(replace_body(term, squared_norm(variable)), squared_norm(center))
            yield Move(result, Priority.OPTIONAL, _VARIANCE_SHORTCUT)


@register_rule(Op.SUM)
def expand_squared_deviations(term: Term, context: MoveContext) -> Iterator[Move]:
    """Rewrite the sum of (y_i - m)^2 as the sum of y_i^2 minus n m^2, where m is the mean of the y_i."""
    body, index, first, last = term.args[:4]
    summands = get_summands(body.args[0]) if get_integer_exponent(body) == 2 else []
    if len(summands) == 2 and first is UNIT and index.data not in summands[1].free:
        mean = negate(summands[1])
        result = subtract(replace_body(term, square(summands[0])), multiply(last, square(mean)))
        if (
            is_definition(mean)
            and not context.is_excluded(term, result)
            and context.prove_equal(term, result)
        ):
            reason = f"expand the squares about the mean {quote_term(mean)}, and collect the terms"
            yield Move(result, Priority.SUBSTITUTE, reason, cost=3.5)


@register_rule(Op.TRACE)
def expand_total_variance(term: Term, _: MoveContext) -> Iterator[Move]:
    covariance = term.args[0]
    if covariance.op is Op.COVARIANCE and covariance.args[0] is covariance.args[1]:
        vector = covariance.args[0]
        mean_square = _build_expectation(covariance, squared_norm(vector))
        result = subtract(mean_square, squared_norm(_build_expectation(covariance, vector)))
        yield Move(result, Priority.LAST, f"entry by entry, {_VARIANCE_SHORTCUT}")


@register_rule(Op.COVARIANCE)
def expand_covariance_definition(term: Term, _: MoveContext) -> Iterator[Move]:
    left, right = term.args[:2]
    left_mean, right_mean = (_build_expectation(term, operand) for operand in (left, right))
    is_variance = left is right and term.scalar

    def multiply_outer(first: Term, second: Term) -> Term:
        return square(first) if is_variance else multiply(first, transpose(second))

    raw = subtract(
        _build_expectation(term, multiply_outer(left, right)), multiply_outer(left_mean, right_mean)
    )
    covariance_shortcut = "a covariance is the mean of the product minus the product of the means"
    yield Move(raw, Priority.LAST, _VARIANCE_SHORTCUT if is_variance else covariance_shortcut, cost=1.1)
    centered = multiply_outer(subtract(left, left_mean), subtract(right, right_mean))
    name = "variance" if is_variance else "covariance"
    yield Move(_build_expectation(term, centered), Priority.OPTIONAL, f"the definition of {name}")


@register_rule(Op.COVARIANCE)
def pull_constants_from_covariance(term: Term, _: MoveContext) -> Iterator[Move]:
    left, right = term.args[:2]
    is_constant = partial(is_constant_under, term)
    name = "variance" if left is right and term.scalar else "covariance"
    if is_constant(left) or is_constant(right):
        yield Move(build.zero(term.shape), Priority.SIMPLIFY, f"a constant has no {name}", None)
        return
    random_parts = [
        add([summand for summand in get_summands(operand) if not is_constant(summand)], operand.shape)
        for operand in (left, right)
    ]
    if any(map(is_constant, (*get_summands(left), *get_summands(right)))):
        result = _build_covariance(term, *random_parts)
        yield Move(result, Priority.SIMPLIFY, f"adding a constant does not change a {name}")
        return
    (left_scale, left_core), (right_scale, right_core) = (_split_scale(term, x) for x in (left, right))
    if left_core is not left or right_core is not right:
        inner = _build_covariance(term, left_core, right_core)
        result = multiply(left_scale, inner, distribute_transpose(right_scale))
        if left is not right:
            reason = "pull the constants out of the covariance"
        elif left_scale.scalar:
            reason = f"pull {quote_term(left_scale)} out of the {name}, squared"
        else:
            reason = f"pull {quote_term(left_scale)} out of the {name}, and its transpose on the right"
        yield Move(result, Priority.DISTRIBUTE, reason, f"move the constants into the {name}")


def _split_scale(moment: Term, operand: Term) -> tuple[Term, Term]:
    """Write `operand` as a constant times a random scalar or column."""
    left, core, right = split_constants(operand, partial(is_constant_under, moment))
    if not (left or right) or (right and not multiply(*core).scalar):
        return multiply(), operand
    return multiply(*left, *right), multiply(*core)


@register_rule(Op.COVARIANCE)
def expand_covariance_of_sum(term: Term, context: MoveContext) -> Iterator[Move]:
    left, right = term.args[:2]
    covariance = partial(_build_covariance, term)
    name = "variances" if term.scalar else "covariances"
    uncorrelated_reason = f"the {name} of {_name_independence(context)} terms add"
    if left is right and left.op is Op.SUM:
        result = replace_body(left, covariance(left.args[0], left.args[0]))
        if context.prove_equal(term, result):
            yield Move(result, Priority.DISTRIBUTE, uncorrelated_reason)
    elif left is right and left.op is Op.ADD and len(summands := get_summands(left)) <= 4:
        magnitudes = list(map(strip_sign, summands))
        result = add([covariance(part, part) for part in magnitudes], term.shape)
        if context.hypotheses and context.prove_equal(term, result):
            yield Move(result, Priority.DISTRIBUTE, uncorrelated_reason)
        if term.scalar:
            expanded = expand_square(left, lambda part: covariance(part, part), covariance)
        else:
            cross_terms = [*(covariance(a, b), covariance(b, a)) for a, b in combinations(summands, 2)]
            expanded = add([result, *cross_terms], term.shape)
        yield Move(expanded, Priority.EXPAND, f"expand the {name[:-1]} of a sum")
    elif Op.ADD in (left.op, right.op):
        parts = [covariance(first, second) for first in get_summands(left) for second in get_summands(right)]
        yield Move(add(parts, term.shape), Priority.DISTRIBUTE, "a covariance is linear in each argument")
    elif Op.SUM in (left.op, right.op) and left is not right:
        total = left if left.op is Op.SUM else right
        operands = (left.args[0], right) if total is left else (left, right.args[0])
        result = replace_body(total, covariance(*operands))
        yield Move(result, Priority.DISTRIBUTE, "a covariance is linear in each argument")


@register_rule(Op.EXPECTATION)
def integrate_against_uniform_density(term: Term, context: MoveContext) -> Iterator[Move]:
    integral = next((n for side in context.sides for n in side.walk() if n.op is Op.INTEGRAL), None)
    for hypothesis in context.hypotheses if integral and not term.given else ():
        claim = hypothesis.claim
        is_uniform = isinstance(claim, DistributionClaim) and claim.name == "uniform"
        if integral and is_uniform and get_random_symbols(term.args[0]) == claim.terms[0].free:
            variable, low, high = claim.terms[:3]
            width = subtract(high, low)
            value = build.get_rational_value(width)
            density = divide(UNIT, width if value is None else build.number(value))
            integrand = substitute(term.args[0], {variable: integral.args[1]})
            result = multiply(density, build.integral(integrand, integral.args[1], low, high))
            yield Move(result, Priority.OPTIONAL, f"integrate against the density of {quote_term(variable)}")
