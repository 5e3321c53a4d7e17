"""Moves that use a definition, an assumption or an earlier step."""

from collections.abc import Iterator
from dataclasses import replace

from bvsym.kernel.verifier import Theorem
from bvsym.prove.explanation.arithmetic import (
    MINUS_ONE,
    UNIT,
    add,
    divide,
    get_factors,
    get_integer_exponent,
    get_summands,
    is_zero,
    multiply,
    partition_factors,
)
from bvsym.prove.explanation.canonical import Equivalence, is_definition
from bvsym.prove.explanation.context import LATER_STEP_SUFFIX, EarlierStep, MoveContext
from bvsym.prove.explanation.moves.linearity import is_constant_under
from bvsym.prove.explanation.moves.matrices import distribute_transpose
from bvsym.prove.explanation.moves.moments import get_random_symbols
from bvsym.prove.explanation.moves.registry import Move, Priority, quote_equation, quote_term, register_rule
from bvsym.prove.explanation.normal_form import UNEVALUATED_OPS, compute_normal_form, is_unevaluated
from bvsym.terms import build
from bvsym.terms.claims import Property, Relation, Scope, get_free_symbols
from bvsym.terms.latex import claim_to_latex
from bvsym.terms.substitution import substitute
from bvsym.terms.term import Kind, Op, Term

_LEAF_OPS = (Op.NUMBER, Op.CONSTANT, Op.ZERO, Op.IDENTITY, Op.TUPLE)
_LATER_STEP_PENALTY = 8  # the statement of a theorem cites its proof only if there is no direct working
_ARITHMETIC_OPS = (Op.ADD, Op.MULTIPLY, Op.DIVIDE, Op.POWER)
_COMPOUND_OPS = tuple(op for op in Op if op not in _LEAF_OPS)


def _describe_definition(definition: Term) -> str:
    return f"the definition of {quote_term(definition)}"


@register_rule(Op.NAMED)
def unfold_definition(term: Term, _: MoveContext) -> Iterator[Move]:
    if is_definition(term):
        yield Move(term.args[0], Priority.UNFOLD, _describe_definition(term))


@register_rule(*_COMPOUND_OPS)
def fold_definition(term: Term, context: MoveContext) -> Iterator[Move]:
    for definition in context.definitions:
        body, reason = definition.args[0], _describe_definition(definition)
        for result in _rewrite(term, body, definition, context):
            yield Move(result, Priority.OPTIONAL, reason)
        *scale, last = get_factors(body)
        is_scaled_sum = scale and last.op is Op.SUM and all(factor.scalar for factor in scale)
        if is_scaled_sum and context.keys.are_equal(last, term):
            yield Move(divide(definition, multiply(*scale)), Priority.OPTIONAL, reason)


@register_rule(*_COMPOUND_OPS)
def apply_equation(term: Term, context: MoveContext) -> Iterator[Move]:
    for claim, reason in (*_generate_citations(equation, term) for equation in context.equations):
        for left, right in _instantiate(claim, term):
            for result in _rewrite(term, left, right, context):
                # A long sum that occurs inside another one is more likely a coincidence than a citation.
                cost = 2.4 if len(get_summands(left)) > 2 and result is not right else 1.05
                cost += _LATER_STEP_PENALTY * reason.endswith(LATER_STEP_SUFFIX)
                yield Move(result, Priority.SUBSTITUTE, reason, None if is_zero(right) else "", cost)


def _generate_citations(step: EarlierStep, term: Term) -> Iterator[tuple[Relation, str]]:
    """Yield the equation of `step` as it stands, transposed, and at the parameter value that fits `term`."""
    claim = step.claim
    if term.op not in (claim.left.op, claim.left.unwrapped.op) and claim.left.op not in _ARITHMETIC_OPS:
        return
    yield claim, f"use {step.name}"
    if claim.left.op is Op.MULTIPLY and not claim.left.scalar:
        left, right = (
            build.zero(s.shape.transposed) if is_zero(s) else distribute_transpose(s) for s in claim.terms
        )
        yield replace(claim, left=left, right=right), f"use {step.name}, transposed"
    mismatches = set(_find_mismatches(claim.left, term)) if claim.left.op not in _ARITHMETIC_OPS else set()
    if len(mismatches) == 1:
        [(parameter, value)] = mismatches
        is_parameter = parameter.op is Op.SYMBOL and parameter.data in step.parameters
        if is_parameter and parameter.shape == value.shape and not value.random:
            instance = replace(claim, left=term, right=substitute(claim.right, {parameter: value}))
            yield instance, f"use {step.name} with {quote_equation(parameter, value)}"


def _find_mismatches(pattern: Term, term: Term) -> Iterator[tuple[Term, Term]]:
    if pattern.args and (pattern.op, pattern.data, len(pattern.args)) == (term.op, term.data, len(term.args)):
        for pair in zip(pattern.args, term.args, strict=True):
            yield from _find_mismatches(*pair)
    elif pattern is not term:
        yield pattern, term


def _instantiate(claim: Relation, term: Term) -> Iterator[tuple[Term, Term]]:
    """Yield the sides of `claim`, with its quantified index set to each index that occurs in `term`."""
    if len(claim.scope.ranges) != 1:
        yield claim.left, claim.right
    elif term.op is claim.left.op:
        variable = claim.scope.ranges[0].variable
        for node in term.walk():
            if node.op is Op.SYMBOL and node.data.kind is Kind.INTEGER:
                yield substitute(claim.left, {variable: node}), substitute(claim.right, {variable: node})


def _rewrite(term: Term, left: Term, right: Term, context: MoveContext) -> Iterator[Term]:
    """Replace `left` by `right` where it is `term`, some of its summands, or a run of its factors."""
    keys = context.keys
    if not left.free <= term.free or left.op is Op.NUMBER:
        return
    if keys.are_equal(term, left, Equivalence.SIGN):
        yield right
    elif term.op is left.op is Op.ADD and term.shape == left.shape:
        summands = get_summands(term)
        summand_keys = keys.get_keys(summands)
        for sign in (UNIT, MINUS_ONE):
            pattern = keys.get_keys([multiply(sign, part) for part in get_summands(left)])
            if set(pattern) <= set(summand_keys):
                indices = sorted(map(summand_keys.index, pattern))
                parts = [part for index, part in enumerate(summands) if index not in indices]
                parts.insert(indices[0], multiply(sign, right))
                yield add(parts, term.shape)
    elif term.op is left.op is Op.MULTIPLY:
        (scalars, matrices), (left_scalars, run) = partition_factors(term), partition_factors(left)
        if not set(left_scalars) <= set(scalars):
            return
        rest = [factor for factor in scalars if factor not in left_scalars]
        for start in range(len(matrices) - len(run) + 1 if run else 1):
            if keys.get_keys(matrices[start : start + len(run)]) == keys.get_keys(run):
                yield multiply(*rest, *matrices[:start], right, *matrices[start + len(run) :])


def _is_elementary(term: Term) -> bool:
    """Return whether no other move breaks up `term`, so that a textbook would quote its value."""
    operands = term.args[: 2 if term.op is Op.COVARIANCE else 1]
    if term.op is Op.DERIVATIVE:
        body = term.args[0]
        is_log_determinant = body.op is Op.FUNCTION and body.args[0].op is Op.DETERMINANT
        return is_log_determinant or body.op in (Op.TRACE, Op.DETERMINANT, Op.INVERSE, Op.ENTRY)
    return all(_is_monomial(term, operand) for operand in operands)


def _is_monomial(operator: Term, term: Term) -> bool:
    """Return whether `term` has no summands, definitions or factors that are constant under `operator`."""
    if is_constant_under(operator, term) or is_definition(term):
        return False
    if term.op is Op.MULTIPLY:
        return all(_is_monomial(operator, factor) for factor in term.args)
    if term.op is Op.DIVIDE:
        return not is_constant_under(operator, term.args[1])
    if term.op in (Op.NORM, Op.TRANSPOSE) or (get_integer_exponent(term) or 0) > 0:
        return _is_monomial(operator, term.args[0])
    return term.op not in (Op.ADD, Op.SUM, Op.TRACE, *UNEVALUATED_OPS)


@register_rule(Op.EXPECTATION, Op.COVARIANCE, Op.INTEGRAL, Op.SUM, Op.DERIVATIVE)
def evaluate_elementary_term(term: Term, context: MoveContext) -> Iterator[Move]:
    """Replace a moment, integral, series or standard derivative by its value."""
    is_moment = term.op in (Op.EXPECTATION, Op.COVARIANCE)
    if (is_moment and not context.hypotheses) or not is_unevaluated(term) or not _is_elementary(term):
        return
    value = compute_normal_form(term, context.hypotheses) if context.consume_query() else None
    if value is None or any(node.op in (term.op, *UNEVALUATED_OPS) for node in value.walk()):
        return
    if theorem := context.prove_equal(term, value):
        is_product = term.op is Op.EXPECTATION and len(get_random_symbols(term.args[0])) > 1
        reverse_reason = "" if is_moment and not is_zero(value) else None
        reason = _describe_value(term, value, theorem)
        yield Move(value, Priority.SUBSTITUTE, reason, reverse_reason, 2.5 if is_product else 1.1)


@register_rule(Op.EXPECTATION, Op.COVARIANCE)
def evaluate_moment_of_average(term: Term, context: MoveContext) -> Iterator[Move]:
    """Quote the mean or variance of a sample mean, unless the working is about that very moment."""
    operand = term.args[0]
    is_average = is_definition(operand) and get_factors(operand.unwrapped)[-1].op is Op.SUM
    if not is_average or term in context.sides or not context.consume_query():
        return
    value = compute_normal_form(term, context.hypotheses)
    if value and not any(node.op in (Op.SUM, *UNEVALUATED_OPS) for node in value.walk()):
        theorem = None if context.is_excluded(term, value) else context.prove_equal(term, value)
        if theorem:
            yield Move(value, Priority.SUBSTITUTE, f"use {quote_equation(term, value)}", cost=3)


def _describe_value(term: Term, value: Term, theorem: Theorem) -> str:
    if term.op is Op.INTEGRAL:
        return "evaluate the integral"
    if term.op in (Op.SUM, Op.DERIVATIVE):
        return f"use the standard result {quote_equation(term, value)}"
    claims = [used.claim for used in theorem.uses if any(s.random for s in get_free_symbols(used.claim))]
    if sum(node.op is Op.SYMBOL and node.data.random for node in term.walk()) == 1:
        # The independence of a family does not bear on a moment of one member.
        claims = [claim for claim in claims if not isinstance(claim, Property)] or claims
    premises = " and ".join(f"${claim_to_latex(replace(claim, scope=Scope()))}$" for claim in claims)
    if len(claims) == 1 and isinstance(claims[0], Relation):
        return f"use the assumption {premises}"
    return quote_equation(term, value) + (f", as {premises}" if premises else "")
