"""Take sums and products apart and rebuild them, preserving the author's order of terms."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from math import prod
from typing import NamedTuple

from bvsym.prove.explanation.simplification import build_product
from bvsym.terms import build
from bvsym.terms.shapes import ONE, Shape
from bvsym.terms.substitution import replace_args, substitute
from bvsym.terms.term import Op, Term

MINUS_ONE, UNIT, TWO = (build.number(value) for value in (-1, 1, 2))
_MAX_REPEATED_FACTORS = 6


class Product(NamedTuple):
    """`coefficient` * `numerator` / `denominator` * `matrices`, with small powers as repeated factors.

    A subproduct of matrices with a scalar value, such as x^T A y, is one factor of `numerator`.
    """

    coefficient: Fraction
    numerator: list[Term]
    denominator: list[Term]
    matrices: list[Term]

    def build_term(self) -> Term:
        factors = [*_merge_powers(self.numerator), *self.matrices]
        return build_product(self.coefficient, factors, _merge_powers(self.denominator))


def is_zero(term: Term) -> bool:
    if term.op is Op.TRANSPOSE:
        return is_zero(term.args[0])
    return term.op is Op.ZERO or (term.op is Op.NUMBER and term.data == 0)


def is_function(term: Term, name: str) -> bool:
    return term.op is Op.FUNCTION and term.data == name


def get_integer_exponent(term: Term) -> int | None:
    """Return the exponent of `term` if it is a power with a small integer exponent."""
    value = build.get_rational_value(term.args[1]) if term.op is Op.POWER else None
    is_small = value is not None and value.denominator == 1 and 0 < abs(value) <= _MAX_REPEATED_FACTORS
    return int(value) if value and is_small else None


def get_summands(term: Term) -> list[Term]:
    return [*get_summands(arg) for arg in term.args] if term.op is Op.ADD else [term]


def get_factors(term: Term) -> list[Term]:
    """Flatten nested products. A scalar-valued matrix product stays grouped beside other matrices."""
    if term.op is not Op.MULTIPLY:
        return [term]
    factors: list[Term] = []
    for arg in term.args:
        inner = get_factors(arg)
        if arg.scalar and (matrices := [factor for factor in inner if not factor.scalar]):
            inner = [*(factor for factor in inner if factor.scalar), build.multiply(*matrices)]
        factors += inner
    groups = [factor for factor in factors if factor.op is Op.MULTIPLY]
    if len(groups) == 1 and all(factor.scalar for factor in factors):
        return [*(factor.args if factor is groups[0] else (factor,)) for factor in factors]
    return factors


def partition_factors(term: Term) -> tuple[list[Term], list[Term]]:
    """Return the scalar factors and the matrix factors of `term`."""
    factors = get_factors(term)
    return [f for f in factors if f.scalar], [f for f in factors if not f.scalar]


def split_product(term: Term) -> Product:
    coefficient = Fraction(1)
    numerator: list[Term] = []
    denominator: list[Term] = []
    matrices: list[Term] = []
    for factor in get_factors(term):
        exponent = get_integer_exponent(factor)
        if factor.op is Op.NUMBER:
            coefficient *= factor.data
        elif factor.op is Op.DIVIDE and (bottom := split_product(factor.args[1])).coefficient:
            top = split_product(factor.args[0])
            coefficient *= top.coefficient / bottom.coefficient
            numerator += top.numerator + bottom.denominator
            denominator += top.denominator + bottom.numerator
            matrices += top.matrices
        elif exponent and factor.args[0].op is Op.NUMBER and factor.args[0].data:
            coefficient *= factor.args[0].data ** exponent
        elif exponent and factor.args[0].op not in (Op.MULTIPLY, Op.DIVIDE, Op.POWER, Op.NUMBER):
            target = matrices if not factor.scalar else numerator if exponent > 0 else denominator
            target += [factor.args[0]] * abs(exponent)
        else:
            (numerator if factor.scalar else matrices).append(factor)
    chain: list[Term] = []
    for factor in matrices:
        chain.append(factor)
        starts = [index for index, other in enumerate(chain) if other.shape.rows == ONE]
        if starts and factor.shape.columns == ONE:
            numerator.append(build.multiply(*chain[starts[-1] :]))
            del chain[starts[-1] :]
    return Product(coefficient, numerator, denominator, chain)


def add(summands: Iterable[Term], shape: Shape) -> Term:
    """Build a flat sum of `shape` without zero summands."""
    nonzero = [part for summand in summands for part in get_summands(summand) if not is_zero(part)]
    return build.add(*nonzero) if nonzero else build.zero(shape)


def multiply(*factors: Term) -> Term:
    """Build a flat product with one numeric coefficient, the scalars first, and no factor 1 or I."""
    product = build.multiply(*factors) if factors else UNIT
    scalars, matrices = partition_factors(product)
    if any(map(is_zero, scalars + matrices)):
        return build.zero(product.shape)
    matrices = [factor for factor in matrices if factor.op is not Op.IDENTITY] or matrices[:1]
    values = [build.get_rational_value(factor) if factor.op is not Op.ADD else None for factor in scalars]
    coefficient = prod((value for value in values if value is not None), start=Fraction(1))
    scalars = [factor for factor, value in zip(scalars, values, strict=True) if value is None]
    fractions = [factor for factor in scalars if factor.op is Op.DIVIDE]
    if len(fractions) + (abs(coefficient) != 1) > 1:
        merged = split_product(build.multiply(build.number(coefficient), *fractions)).build_term()
        scalars = [*get_factors(merged), *(factor for factor in scalars if factor not in fractions)]
    elif coefficient != 1:
        scalars.insert(0, build.number(coefficient))
    return build.multiply(*[*_merge_powers(scalars), *matrices] or [UNIT])


def negate(term: Term) -> Term:
    return multiply(MINUS_ONE, term)


def subtract(left: Term, right: Term) -> Term:
    return add([left, negate(right)], left.shape)


def square(term: Term) -> Term:
    return term if term is UNIT else build.power(term, TWO)


def squared_norm(term: Term) -> Term:
    return square(term if term.scalar else build.norm(term))


def divide(numerator: Term, denominator: Term) -> Term:
    """Build a quotient in which a sign and any matrices stand outside the fraction."""
    if denominator is UNIT or is_zero(numerator):
        return numerator
    return split_product(build.divide(numerator, denominator)).build_term()


def transpose(term: Term) -> Term:
    """Transpose `term`, cancelling a transpose that it already has."""
    if term.scalar or term.op is Op.IDENTITY:
        return term
    return term.args[0] if term.op is Op.TRANSPOSE else build.transpose(term)


def strip_sign(term: Term) -> Term:
    return negate(term) if split_product(term).coefficient < 0 else term


def replace_body(operator: Term, body: Term) -> Term:
    """Apply the expectation, sum, integral, trace or derivative `operator` to another `body`."""
    match operator.op:
        case Op.DERIVATIVE:
            return build.derivative(body, operator.args[1])
        case Op.TRACE:
            return body if body.scalar else build.trace(body)
        case Op.EXPECTATION:
            return build.expectation(body, *select_given(operator, body), template=operator.data)
    return Term(operator.op, (body, *operator.args[1:]), operator.data, body.shape)


def has_implicit_conditions(moment: Term) -> bool:
    """Return whether `moment` is subscripted, as E_D is, and so conditions on its other random symbols."""
    return moment.data is not None and r"\mid" not in moment.data


def select_given(moment: Term, *operands: Term) -> tuple[Term, ...]:
    """Return the conditions of `moment` when it is applied to `operands`."""
    if not has_implicit_conditions(moment):
        return moment.given
    return tuple(part for part in moment.given if any(part.free <= operand.free for operand in operands))


def replace_subterm(term: Term, path: Sequence[int], replacement: Term) -> Term:
    """Replace the subterm at the argument indices `path`, and tidy the sums and products around it."""
    if not path:
        return replacement
    args = list(term.args)
    child = args[path[0]] = replace_subterm(args[path[0]], path[1:], replacement)
    if term.op is Op.ADD:
        return add(args, term.shape)
    if term.op is Op.MULTIPLY:
        return multiply(*args)
    if term.op is Op.TRANSPOSE and len((parts := partition_factors(child))[1]) == 1 and parts[0]:
        return multiply(*parts[0], transpose(parts[1][0]))
    if term.op is Op.SUM and path[0] == 0:
        child = _rename_shadowing_indices(child, term.args[1])
    vanishing_ops = (Op.DIVIDE, Op.TRANSPOSE, Op.TRACE, Op.NORM, Op.SUM, Op.EXPECTATION, Op.DERIVATIVE)
    is_positive_power = (get_integer_exponent(term) or 0) > 0
    if path[0] == 0 and is_zero(child) and (term.op in vanishing_ops or is_positive_power):
        return build.zero(term.shape)
    return replace_argument(term, path[0], child)


def _rename_shadowing_indices(body: Term, index: Term) -> Term:
    """Rename the index of each visible sum in `body` that would shadow the enclosing `index`."""
    if body.op is Op.SUM and body.args[1] is index:
        new_index = choose_index([body.args[0], index])
        return replace_args(body, [substitute(body.args[0], {index: new_index}), new_index, *body.args[2:]])
    if body.op is Op.NAMED or not body.args:
        return body
    return replace_args(body, [_rename_shadowing_indices(arg, index) for arg in body.args])


def choose_index(terms: Iterable[Term]) -> Term:
    """Return an index symbol that none of `terms` uses."""
    names = {node.data.name for term in terms for node in term.walk() if node.op is Op.SYMBOL}
    return build.index(next((name for name in "jiklm" if name not in names), "j'"))


def replace_argument(term: Term, index: int, argument: Term) -> Term:
    """Replace argument `index` of `term`. The two arguments of a variance are replaced together."""
    is_variance = term.op is Op.COVARIANCE and term.args[0] is term.args[1]
    indices = (0, 1) if is_variance else (index,)
    return replace_args(term, [argument if k in indices else arg for k, arg in enumerate(term.args)])


def split_constants(term: Term, is_constant: Callable[[Term], bool]) -> tuple[list[Term], ...]:
    """Return the constant factors on the left of `term`, the other factors, and those on the right."""
    factors: list[Term] = []
    for factor in get_factors(term):
        if factor.op is Op.DIVIDE and not is_constant(factor) and is_constant(factor.args[1]):
            factors += [build.divide(UNIT, factor.args[1]), *get_factors(factor.args[0])]
        else:
            factors.append(factor)
    scalars, matrices = partition_factors(build.multiply(*factors))
    variable_scalars = [factor for factor in scalars if not is_constant(factor)]
    indices = [index for index, factor in enumerate(matrices) if not is_constant(factor)]
    if not indices:
        first = next((index for index, factor in enumerate(scalars) if factor in variable_scalars), 0)
        trailing = [factor for factor in scalars[first:] if factor not in variable_scalars]
        return scalars[:first], variable_scalars, [*trailing, *matrices]
    start, stop = indices[0], indices[-1] + 1
    constants = [factor for factor in scalars if factor not in variable_scalars]
    return [*constants, *matrices[:start]], [*variable_scalars, *matrices[start:stop]], matrices[stop:]


def _merge_powers(scalars: Sequence[Term]) -> list[Term]:
    counts: Counter[Term] = Counter()
    for factor in scalars:
        exponent = max(get_integer_exponent(factor) or 1, 1)
        counts[factor.args[0] if exponent > 1 else factor] += exponent
    return [base if count == 1 else build.power(base, build.number(count)) for base, count in counts.items()]
