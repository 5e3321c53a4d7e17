"""Transposes, inverses, norms, traces and determinants."""

from collections.abc import Iterator
from itertools import pairwise

from bvsym.prove.explanation.arithmetic import (
    UNIT,
    add,
    choose_index,
    divide,
    get_factors,
    get_integer_exponent,
    get_summands,
    multiply,
    negate,
    partition_factors,
    split_product,
    square,
    squared_norm,
    subtract,
    transpose,
)
from bvsym.prove.explanation.canonical import is_definition
from bvsym.prove.explanation.context import MoveContext
from bvsym.prove.explanation.moves.algebra import expand_square
from bvsym.prove.explanation.moves.registry import Move, Priority, quote_equation, quote_term, register_rule
from bvsym.terms import build
from bvsym.terms.claims import Property
from bvsym.terms.shapes import ONE
from bvsym.terms.term import Op, Term

_SHORTCUT_COST = 2.5  # of a fact about a defined matrix, which takes several lines from its definition


def distribute_transpose(term: Term) -> Term:
    """Return the transpose of `term`, with the transposes on its summands and factors."""
    if term.op is Op.ADD and not term.scalar:
        groups = (transpose(arg) if arg.op is Op.ADD else distribute_transpose(arg) for arg in term.args)
        return add(groups, term.shape.transposed)
    if term.op is Op.MULTIPLY:
        scalars, matrices = partition_factors(term)
        return multiply(*scalars, *map(transpose, reversed(matrices)))
    return transpose(term)


def _has_definition(term: Term) -> bool:
    return any(map(is_definition, term.walk()))


def _shows_inverse(term: Term) -> bool:
    """Return whether `term` is an inverse or visibly contains one, so that `cancel_inverse` applies."""
    return term.unwrapped.op is Op.INVERSE or (
        term.op is not Op.NAMED and any(map(_shows_inverse, term.args))
    )


def _is_square(term: Term) -> bool:
    return term.shape.rows == term.shape.columns


@register_rule(Op.TRANSPOSE)
def simplify_transpose(term: Term, context: MoveContext) -> Iterator[Move]:
    [matrix] = term.args
    if matrix.op is Op.MULTIPLY:
        yield Move(distribute_transpose(matrix), Priority.DISTRIBUTE, "a transpose reverses a product")
    elif matrix.scalar:
        yield Move(matrix, Priority.SIMPLIFY, "a scalar equals its transpose")
    elif matrix.op is Op.TRANSPOSE:
        yield Move(matrix.args[0], Priority.SIMPLIFY, "two transposes cancel")
    elif matrix.op is Op.DIVIDE:
        yield Move(
            distribute_transpose(split_product(matrix).build_term()),
            Priority.SIMPLIFY,
            "transpose the numerator",
        )
    elif matrix.op is Op.ADD:
        yield Move(distribute_transpose(matrix), Priority.DISTRIBUTE, "transpose each term")
    elif matrix.op is Op.INVERSE:
        swapped = build.inverse(transpose(matrix.args[0]))
        yield Move(swapped, Priority.OPTIONAL, "swap the transpose and the inverse")
    if matrix.scalar or matrix.op is Op.MULTIPLY or not context.is_symmetric(matrix):
        return
    if matrix.op is Op.INVERSE:
        reason = f"{quote_term(matrix.args[0])} is symmetric, and so is its inverse"
        yield Move(matrix, Priority.SIMPLIFY, reason, cost=1.1)
    elif not context.is_excluded(term, matrix):
        cost = 1.6 if _has_definition(matrix) else 1.1
        yield Move(matrix, Priority.SIMPLIFY, f"{quote_term(matrix)} is symmetric", cost=cost)


@register_rule(Op.MULTIPLY)
def cancel_inverse(term: Term, context: MoveContext) -> Iterator[Move]:
    """Multiply an inverse with the adjacent factors that make up its argument, or one summand of it."""
    scalars, matrices = partition_factors(term)
    for index, factor in enumerate(matrices):
        if factor.unwrapped.op is not Op.INVERSE:
            continue
        argument = factor.unwrapped.args[0]
        identity = build.identity(argument.shape.rows)
        spans = [(start, index + 1) for start in range(index)]
        spans += [(index, stop) for stop in range(index + 2, len(matrices) + 1)]
        for start, stop in spans:
            before, after = matrices[:start], matrices[stop:]
            neighbor = multiply(*matrices[start:index], *matrices[index + 1 : stop])
            if context.keys.are_equal(neighbor, argument):
                name = quote_term(argument)
                reasons = (f"cancel {name} with its inverse", f"insert {name} times its inverse")
                yield Move(multiply(*scalars, *before, identity, *after), Priority.SIMPLIFY, *reasons)
            elif context.has_target and len(summands := get_summands(argument)) == 2:
                for match, other in (summands, summands[::-1]):
                    if context.keys.are_equal(neighbor, match):
                        pair = (factor, other) if start == index else (other, factor)
                        result = multiply(*scalars, *before, subtract(identity, multiply(*pair)), *after)
                        rewritten = quote_term(
                            build.add(build.named("(#1)", argument, argument), negate(other))
                        )
                        reason = f"write {quote_term(match)} as {rewritten}, which cancels the inverse"
                        yield Move(result, Priority.LAST, reason, None, 1.2)


@register_rule(Op.MULTIPLY, Op.POWER)
def absorb_matrix_factor(term: Term, context: MoveContext) -> Iterator[Move]:
    """Use that two adjacent factors multiply to one of them, to I or to 0, as H H and U^T U do."""
    scalars, matrices = partition_factors(term)
    if term.op is Op.POWER:
        scalars, matrices = [], [term.args[0]] * 2 if matrices and get_integer_exponent(term) == 2 else []
    for index, (left, right) in enumerate(pairwise(matrices)):
        pair = build.multiply(left, right)
        has_inverse = any(map(_shows_inverse, (left, right)))
        if ONE in (*left.shape, *right.shape) or has_inverse or left.op is Op.MULTIPLY:
            continue
        is_derived = _has_definition(pair)
        candidates = [right] if _is_square(left) and (is_derived or left is right) else []
        candidates += [left] if _is_square(right) and is_derived and left is not right else []
        if left is transpose(right) and context.hypotheses and not is_derived:
            candidates.append(build.identity(pair.shape.rows))
        is_complement = any(f.op is Op.ADD and f.args[0].op is Op.IDENTITY for f in (left, right))
        if is_derived and is_complement and left is not right:
            candidates.append(build.zero(pair.shape))
        for result in candidates:
            if not context.is_excluded(pair, result) and context.prove_equal(pair, result):
                reason = (
                    f"{quote_term(left)} is idempotent"
                    if left is right
                    else f"use {quote_equation(pair, result)}"
                )
                product = multiply(*scalars, *matrices[:index], result, *matrices[index + 2 :])
                yield Move(product, Priority.SIMPLIFY, reason, cost=_SHORTCUT_COST if is_derived else 1.1)
                break


@register_rule(Op.MULTIPLY)
def count_ones(term: Term, _: MoveContext) -> Iterator[Move]:
    scalars, matrices = partition_factors(term)
    for index, (left, right) in enumerate(pairwise(matrices)):
        if right.op is Op.ONES and right.shape.columns == ONE and left is transpose(right):
            size = build.size(right.shape.rows)
            result = multiply(*scalars, size, *matrices[:index], *matrices[index + 2 :])
            yield Move(result, Priority.SIMPLIFY, f"use {quote_equation(multiply(left, right), size)}", None)


@register_rule(Op.INVERSE)
def simplify_inverse(term: Term, context: MoveContext) -> Iterator[Move]:
    [matrix] = term.args
    scalars, matrices = partition_factors(matrix)
    if matrix.op is Op.INVERSE:
        yield Move(matrix.args[0], Priority.SIMPLIFY, "two inverses cancel")
    elif matrix.op is Op.IDENTITY:
        yield Move(matrix, Priority.SIMPLIFY, "the identity is its own inverse")
    elif scalars:
        result = multiply(divide(UNIT, multiply(*scalars)), build.inverse(multiply(*matrices)))
        yield Move(result, Priority.DISTRIBUTE, f"pull {quote_term(multiply(*scalars))} out of the inverse")
    elif len(matrices) > 1 and all(map(_is_square, matrices)):
        result = multiply(*map(build.inverse, reversed(matrices)))
        yield Move(result, Priority.OPTIONAL, "an inverse reverses a product")
    yield from _factor_orthogonal_matrix(term, context)


def _factor_orthogonal_matrix(term: Term, context: MoveContext) -> Iterator[Move]:
    """Rewrite (V A V^T + c I)^{-1} as V (A + c I)^{-1} V^T for an orthogonal V."""
    summands = [partition_factors(summand) for summand in get_summands(term.args[0])]
    outer = next((matrices[0] for _, matrices in summands if len(matrices) > 2), None)
    if outer is None or not _is_square(outer):
        return
    inner = []
    for scalars, matrices in summands:
        if matrices[0] is outer and matrices[-1] is transpose(outer) and len(matrices) > 2:
            inner.append(multiply(*scalars, *matrices[1:-1]))
        elif [matrix.op for matrix in matrices] == [Op.IDENTITY]:
            inner.append(multiply(*scalars, *matrices))
        else:
            return
    if context.prove_equal(build.multiply(outer, transpose(outer)), build.identity(outer.shape.rows)):
        result = multiply(outer, build.inverse(build.add(*inner)), transpose(outer))
        yield Move(result, Priority.DISTRIBUTE, f"pull the orthogonal {quote_term(outer)} out of the inverse")


def _build_inner_product(left: Term, right: Term) -> Term:
    scalars, matrices = partition_factors(left)
    other_scalars, other_matrices = partition_factors(right)
    if matrices == other_matrices:
        return multiply(*scalars, *other_scalars, squared_norm(multiply(*matrices)))
    is_swapped = (left.op is Op.MULTIPLY and right.op is Op.SYMBOL) or left.op is Op.ADD
    left, right = (right, left) if is_swapped else (left, right)
    return multiply(transpose(left) if left.op is Op.ADD else distribute_transpose(left), right)


@register_rule(Op.POWER)
def expand_squared_norm(term: Term, _: MoveContext) -> Iterator[Move]:
    norm = term.args[0]
    if norm.op is not Op.NORM or norm.data != 2 or get_integer_exponent(term) != 2:
        return
    [vector] = norm.args
    if vector.shape.columns != ONE:
        result = build.trace(multiply(transpose(vector), vector))
        yield Move(result, Priority.EXPAND, "a squared Frobenius norm is a trace")
        return
    scalars, matrices = partition_factors(vector)
    if scalars and matrices:
        scale = multiply(*scalars)
        result = multiply(
            multiply(scale, scale) if scale.op is not Op.ADD else square(scale),
            squared_norm(multiply(*matrices)),
        )
        yield Move(result, Priority.DISTRIBUTE, f"pull {quote_term(scale)} out of the norm")
    reasons = ("write the squared norm as an inner product", "write the inner product as a squared norm")
    if vector.op is Op.ADD and len(vector.args) <= 3:
        expanded = expand_square(vector, squared_norm, _build_inner_product)
        yield Move(expanded, Priority.EXPAND, "expand the squared norm", "recognise a squared norm")
        yield Move(multiply(transpose(vector), vector), Priority.OPTIONAL, *reasons)
    else:
        yield Move(multiply(distribute_transpose(vector), vector), Priority.EXPAND, *reasons)


@register_rule(Op.TRACE)
def simplify_trace(term: Term, context: MoveContext) -> Iterator[Move]:
    [matrix] = term.args
    factors = get_factors(matrix)
    if matrix.unwrapped.op is Op.IDENTITY:
        yield Move(
            build.size(matrix.shape.rows), Priority.SIMPLIFY, "the trace of an identity is its size", None
        )
    elif matrix.op is Op.TRANSPOSE:
        yield Move(build.trace(matrix.args[0]), Priority.SIMPLIFY, "a transpose has the same trace")
    elif len(factors) > 1 and not any(factor.scalar for factor in factors):
        for index in dict.fromkeys((1, len(factors) - 1, *range(2, len(factors) - 1))):
            rotated = multiply(*factors[index:], *factors[:index])
            can_simplify = rotated.scalar or (
                not _can_cancel(matrix, context) and _can_cancel(rotated, context)
            )
            result = rotated if rotated.scalar else build.trace(rotated)
            priority = Priority.DISTRIBUTE if can_simplify else Priority.OPTIONAL
            trick = "a scalar is its own trace, whose factors can be rotated"
            yield Move(result, priority, "rotate the factors of the trace", trick if rotated.scalar else "")
    index_term = choose_index(context.sides)
    if (entry := _get_diagonal_entry(matrix, index_term, context)) and index_term.data in entry.free:
        result = build.summation(entry, index_term, UNIT, build.size(matrix.shape.rows))
        yield Move(
            result, Priority.SUBSTITUTE, "add up the diagonal entries, as all the matrices are diagonal"
        )


def _can_cancel(product: Term, context: MoveContext) -> bool:
    moves = (*cancel_inverse(product, context), *absorb_matrix_factor(product, context))
    return any(move.priority is Priority.SIMPLIFY for move in moves)


def _get_diagonal_entry(matrix: Term, index: Term, context: MoveContext) -> Term | None:
    """Return entry (`index`, `index`) of an expression in diagonal matrices, or None for any other term."""
    if matrix.scalar:
        return matrix
    if any(hypothesis.claim == Property(matrix, "diagonal") for hypothesis in context.hypotheses):
        return build.entry(matrix, index, index)
    matrix = matrix.unwrapped
    if matrix.op is Op.DIAGONAL and _is_square(matrix):
        return build.entry(matrix.args[0], index, UNIT)
    entries = [entry for arg in matrix.args if (entry := _get_diagonal_entry(arg, index, context))]
    match matrix.op if len(entries) == len(matrix.args) else None:
        case Op.IDENTITY:
            return UNIT
        case Op.ADD:
            return build.add(*entries)
        case Op.MULTIPLY:
            return split_product(build.multiply(*entries)).build_term()
        case Op.POWER:
            return build.power(*entries)
        case Op.INVERSE:
            return build.divide(UNIT, entries[0])
        case Op.TRANSPOSE:
            return entries[0]
    return None


@register_rule(Op.DETERMINANT)
def simplify_determinant(term: Term, _: MoveContext) -> Iterator[Move]:
    [matrix] = term.args
    scalars, matrices = partition_factors(matrix)
    if matrix.op is Op.IDENTITY:
        yield Move(UNIT, Priority.SIMPLIFY, "the identity has determinant 1", None)
    elif matrix.op is Op.TRANSPOSE:
        yield Move(
            build.determinant(matrix.args[0]), Priority.SIMPLIFY, "a transpose has the same determinant"
        )
    elif matrix.op is Op.INVERSE:
        result = divide(UNIT, build.determinant(matrix.args[0]))
        yield Move(result, Priority.DISTRIBUTE, "the determinant of an inverse is the reciprocal")
    elif scalars and matrices:
        scale = build.power(multiply(*scalars), build.size(matrix.shape.rows))
        result = multiply(scale, build.determinant(multiply(*matrices)))
        yield Move(result, Priority.DISTRIBUTE, "a scalar comes out of a determinant once for each row")
    elif len(matrices) > 1 and all(map(_is_square, matrices)):
        result = multiply(*map(build.determinant, matrices))
        yield Move(
            result, Priority.DISTRIBUTE, "the determinant of a product is the product of the determinants"
        )
