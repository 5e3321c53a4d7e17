"""Expanding, collecting, factoring and cancelling."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from fractions import Fraction
from itertools import combinations, product, takewhile
from math import gcd, prod

from bvsym.prove.explanation.arithmetic import (
    MINUS_ONE,
    TWO,
    UNIT,
    Product,
    add,
    divide,
    get_factors,
    get_integer_exponent,
    get_summands,
    is_zero,
    multiply,
    negate,
    split_product,
    square,
    strip_sign,
)
from bvsym.prove.explanation.canonical import REARRANGEMENT_REASONS, Equivalence
from bvsym.prove.explanation.context import MoveContext
from bvsym.prove.explanation.moves.registry import Move, Priority, quote_term, register_rule
from bvsym.terms import build
from bvsym.terms.term import Op, Term

_MAX_EXPANDED_TERMS = 9
_OPERATOR_OPS = (Op.EXPECTATION, Op.COVARIANCE, Op.DERIVATIVE, Op.TRACE)


@register_rule(Op.ADD)
def collect_like_terms(term: Term, context: MoveContext) -> Iterator[Move]:
    summands = get_summands(term)
    if any(is_zero(factor) for summand in summands for factor in get_factors(summand)):
        return
    seen_counts = {len(summands)}
    for level in (Equivalence.ORDER, Equivalence.SIGN, Equivalence.TRANSPOSITION, Equivalence.ROTATION):
        groups: dict[int, list[tuple[Fraction, Term]]] = defaultdict(list)
        for summand in summands:
            coefficient, monomial = context.keys.get_monomial(summand, level)
            groups[monomial].append((coefficient, summand))
        if len(groups) in seen_counts:
            continue
        seen_counts.add(len(groups))
        collected = [_sum_group(group) for group in groups.values()]
        pairs = zip(groups.values(), collected, strict=True)
        merged = [(group[0][1], total) for group, total in pairs if len(group) > 1]
        if not term.free:
            reason, reverse_reason = "work out the numbers", ""
        elif all(is_zero(total) for _, total in merged):
            names = " and ".join(quote_term(strip_sign(first)) for first, _ in merged)
            reason, reverse_reason = f"cancel {names}", f"add and subtract {names}"
        else:
            reason, reverse_reason = "collect like terms", "split a term into like terms"
        if level > Equivalence.SIGN:
            reason, reverse_reason = (
                f"{r} ({REARRANGEMENT_REASONS[level]})" for r in (reason, reverse_reason)
            )
        is_lossy = len(merged) > 1 or not is_zero(merged[0][1])
        yield Move(add(collected, term.shape), Priority.SIMPLIFY, reason, reverse_reason, 1, is_lossy)


def _sum_group(group: list[tuple[Fraction, Term]]) -> Term:
    coefficient, first = group[0]
    if len(group) == 1 or not coefficient:
        return first
    total = sum(coefficient for coefficient, _ in group)
    if not total:
        return build.zero(first.shape)
    parts = split_product(first)
    return parts._replace(coefficient=parts.coefficient * total / coefficient).build_term()


@register_rule(Op.ADD, Op.MULTIPLY)
def drop_neutral_elements(term: Term, _: MoveContext) -> Iterator[Move]:
    if term.op is Op.ADD and any(map(is_zero, term.args)):
        yield Move(add(term.args, term.shape), Priority.SIMPLIFY, "drop the zero term", "add zero", 0.9)
    elif term.op is Op.MULTIPLY:
        factors = get_factors(term)
        if any(map(is_zero, factors)):
            reasons = ("a product with a zero factor is zero", "add a term with a zero factor")
            yield Move(build.zero(term.shape), Priority.SIMPLIFY, *reasons, 0.9)
        elif len(get_factors(result := multiply(term))) < len(factors) and any(
            factor.op is Op.IDENTITY for factor in factors
        ):
            yield Move(result, Priority.SIMPLIFY, "drop the identity matrix", "insert the identity matrix")


def expand_square(
    base: Term, square_term: Callable[[Term], Term], multiply_pair: Callable[[Term, Term], Term]
) -> Term:
    """Expand a symmetric bilinear form on the sum `base`, in the order a^2 + 2ab + b^2."""
    summands = base.args
    squares = [square_term(strip_sign(summand)) for summand in summands]
    cross_terms = []
    for left, right in combinations(summands, 2):
        is_negative = (strip_sign(left) is left) != (strip_sign(right) is right)
        factor = build.number(-2 if is_negative else 2)
        cross_terms.append(multiply(factor, multiply_pair(strip_sign(left), strip_sign(right))))
    parts = [squares[0], *cross_terms, squares[1]] if len(squares) == 2 else [*squares, *cross_terms]
    return add(parts, squares[0].shape)


def _square_product(term: Term) -> Term:
    return multiply(term, term) if term.op in (Op.MULTIPLY, Op.DIVIDE, Op.NUMBER, Op.POWER) else square(term)


@register_rule(Op.POWER)
def expand_power(term: Term, _: MoveContext) -> Iterator[Move]:
    base, exponent = term.args
    count = get_integer_exponent(term) or 0
    if base.op is Op.ADD and count == 2 and term.scalar and len(summands := base.args) <= 4:
        reasons = ("expand the square", "recognise a perfect square")
        yield Move(expand_square(base, _square_product, multiply), Priority.EXPAND, *reasons)
        for index in range(1, len(summands) if len(summands) > 2 else 0):
            first, second = build.add(*summands[:index]), build.add(*summands[index:])
            cross_term = multiply(TWO, first, second)
            grouped = add([_square_product(first), cross_term, _square_product(second)], term.shape)
            yield Move(grouped, Priority.OPTIONAL, *reasons)
    elif base.op is Op.ADD and count > 1 and len(get_summands(base)) ** count <= _MAX_EXPANDED_TERMS:
        expanded = _distribute([base] * count, range(count))
        yield Move(expanded, Priority.EXPAND, "multiply out the power", "recognise a power")
    elif base.op is Op.MULTIPLY and not base.scalar and count == 2:
        yield Move(multiply(base, base), Priority.DISTRIBUTE, "write out the square", "write it as a square")
    elif base.op in (Op.MULTIPLY, Op.DIVIDE) and term.scalar and count > 1:
        result = multiply(*[base] * count)
        yield Move(result, Priority.DISTRIBUTE, "raise each factor to the power", "gather the powers")
    elif base.op is Op.POWER and term.scalar:
        result = build.power(base.args[0], multiply(base.args[1], exponent))
        yield Move(result, Priority.DISTRIBUTE, "multiply the exponents", "split the exponent")


def _distribute(factors: list[Term], indices: Container[int]) -> Term:
    choices = [factor.args if k in indices else [factor] for k, factor in enumerate(factors)]
    products = [multiply(*choice) for choice in product(*choices)]
    return add(products, products[0].shape)


@register_rule(Op.MULTIPLY)
def distribute_product(term: Term, _: MoveContext) -> Iterator[Move]:
    factors = get_factors(term)
    indices = [index for index, factor in enumerate(factors) if factor.op is Op.ADD]
    # A teacher evaluates what is inside the brackets first.
    has_pending_work = any(node.op in _OPERATOR_OPS for index in indices for node in factors[index].walk())
    priority = Priority.LAST if has_pending_work else Priority.EXPAND
    if len(indices) > 1 and prod(len(factors[k].args) for k in indices) <= _MAX_EXPANDED_TERMS:
        yield Move(_distribute(factors, indices), priority, "multiply out", "factor")
    for index in indices:
        others = [factor for k, factor in enumerate(factors) if k != index]
        if others == [MINUS_ONE]:
            reasons = ("remove the brackets", "put the terms in brackets")
            yield Move(_distribute(factors, [index]), Priority.DISTRIBUTE, *reasons)
        else:
            names = " and ".join(
                quote_term(strip_sign(multiply(*part)))
                for part in (factors[:index], factors[index + 1 :])
                if part and part != [MINUS_ONE]
            )
            yield Move(_distribute(factors, [index]), priority, "multiply out", f"factor out {names}")


@register_rule(Op.DIVIDE)
def split_fraction(term: Term, _: MoveContext) -> Iterator[Move]:
    numerator, denominator = term.args
    if numerator.op is Op.ADD:
        result = add([divide(summand, denominator) for summand in get_summands(numerator)], term.shape)
        yield Move(result, Priority.LAST, "split the fraction", "put over a common denominator")


@register_rule(Op.MULTIPLY, Op.DIVIDE)
def cancel_common_factors(term: Term, context: MoveContext) -> Iterator[Move]:
    coefficient, numerator, denominator, matrices = split_product(term)
    cancelled = []
    for factor in list(denominator):
        opposite = add(map(negate, get_summands(factor)), factor.shape)
        for sign, candidate in ((1, factor), (-1, opposite)):
            if match := next((top for top in numerator if context.keys.are_equal(top, candidate)), None):
                numerator.remove(match)
                denominator.remove(factor)
                cancelled.append(factor)
                coefficient *= sign
                break
    if cancelled:
        name = quote_term(multiply(*cancelled))
        result = Product(coefficient, numerator, denominator, matrices).build_term()
        yield Move(result, Priority.SIMPLIFY, f"cancel the factor {name}", f"multiply and divide by {name}")


@register_rule(Op.ADD)
def combine_fractions(term: Term, context: MoveContext) -> Iterator[Move]:
    products = [split_product(summand) for summand in get_summands(term)]
    common: list[Term] = []
    for parts in products:
        common += _remove_factors(parts.denominator, common, context)
    if common and term.scalar:
        numerators = [
            Product(p.coefficient, p.numerator + _remove_factors(common, p.denominator, context), [], [])
            for p in products
        ]
        result = build.divide(add(map(Product.build_term, numerators), term.shape), multiply(*common))
        yield Move(result, Priority.OPTIONAL, "put over a common denominator", "split the fraction", 1.15)


@register_rule(Op.ADD)
def factor_sum(term: Term, context: MoveContext) -> Iterator[Move]:
    """Factor out the scalars, and the leading and trailing matrices, that all summands share."""
    products = [split_product(summand) for summand in get_summands(term)]
    numerator, denominator = products[0].numerator, products[0].denominator
    for parts in products[1:]:
        numerator = _remove_factors(numerator, _remove_factors(numerator, parts.numerator, context), context)
        missing = _remove_factors(denominator, parts.denominator, context)
        denominator = _remove_factors(denominator, missing, context)
    are_integers = all(parts.coefficient.denominator == 1 for parts in products)
    number = Fraction(gcd(*(int(parts.coefficient) for parts in products)) or 1 if are_integers else 1)
    leading = _get_common_prefix([parts.matrices for parts in products])
    trailing = _get_common_prefix([parts.matrices[len(leading) :][::-1] for parts in products])[::-1]
    if not (numerator or denominator or leading or trailing or number != 1):
        return
    remainders = [parts.matrices[len(leading) : len(parts.matrices) - len(trailing)] for parts in products]
    inner_size = leading[-1].shape.columns if leading else term.shape.rows
    identity = [build.identity(inner_size)] if any(remainders) else []
    rest = [
        Product(
            parts.coefficient / number,
            _remove_factors(parts.numerator, numerator, context),
            _remove_factors(parts.denominator, denominator, context),
            remainder or identity,
        ).build_term()
        for parts, remainder in zip(products, remainders, strict=True)
    ]
    if strip_sign(rest[0]) is not rest[0]:
        rest.sort(key=lambda summand: strip_sign(summand) is not summand)
    scalar = Product(number, numerator, denominator, []).build_term()
    parts_outside = (multiply(scalar, *leading), multiply(*trailing))
    names = " and ".join(quote_term(part) for part in parts_outside if part is not UNIT)
    result = multiply(scalar, *leading, build.add(*rest), *trailing)
    is_common_denominator = bool(denominator) and not (numerator or leading or trailing or number != 1)
    reason = "put over a common denominator" if is_common_denominator else f"factor out {names}"
    yield Move(result, Priority.OPTIONAL, reason, "multiply out")


def _remove_factors(factors: list[Term], removed: list[Term], context: MoveContext) -> list[Term]:
    """Return the multiset difference of `factors` and `removed`."""
    remaining = list(factors)
    for factor in removed:
        if match := next((other for other in remaining if context.keys.are_equal(other, factor)), None):
            remaining.remove(match)
    return remaining


def _get_common_prefix(chains: list[list[Term]]) -> list[Term]:
    return [
        column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*chains, strict=False))
    ]
