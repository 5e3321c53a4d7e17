"""Build sums and products in conventional form: no factor 1, and the sign first."""

from fractions import Fraction
from itertools import groupby

from bvsym.terms import build
from bvsym.terms.shapes import SCALAR, Shape
from bvsym.terms.term import Op, Term

Factors = tuple[Term, ...]  # factors, in order
_ONE = build.number(1)


def build_product(number: Fraction, numerator: list[Term], denominator: list[Term]) -> Term:
    """Build `number` * `numerator` / `denominator`.

    Plain scalars go in the fraction; sums and matrices follow it.
    """
    numerator = [
        f
        for term in numerator
        for f in (
            term.args
            if term.op is Op.MULTIPLY and term.scalar and all(a.scalar for a in term.args)
            else [term]
        )
    ]
    for factor in [factor for factor in numerator if factor.op is Op.NUMBER]:
        number *= factor.data
        numerator.remove(factor)
    if number < 0:
        size = build_product(-number, numerator, denominator)
        parts = size.args if size.op is Op.MULTIPLY else (size,)
        return build.negate(size) if size.op is Op.NUMBER else build.multiply(build.number(-1), *parts)
    if not numerator and not denominator:
        return build.number(number)
    top = [build.number(number.numerator)] * (number.numerator != 1)
    bottom = [build.number(number.denominator)] * (number.denominator != 1) + denominator
    if not bottom:
        return build.multiply(*top, *numerator)
    after = [
        factor for factor in numerator if not factor.scalar or factor.op in (Op.SUM, Op.PRODUCT, Op.DIVIDE)
    ]
    after += [
        factor for factor in numerator if factor.op is Op.ADD and len(factor.args) > 3 and factor not in after
    ]
    top += [factor for factor in numerator if factor not in after]
    return build.multiply(build.divide(build.multiply(*top or [_ONE]), build.multiply(*bottom)), *after)


def build_sum(parts: list[Term], shape: Shape = SCALAR) -> Term:
    summands = [summand for part in parts for summand in (part.args if part.op is Op.ADD else [part])]
    return build.add(*sorted(summands, key=_is_negative)) if summands else build.zero(shape)


def _is_negative(term: Term) -> bool:
    first = term.args[0] if term.op is Op.MULTIPLY else term
    return first.op is Op.NUMBER and first.data < 0


def build_linear_combination(parts: list[tuple[Term, Factors]], shape: Shape) -> Term:
    """Build the sum of each scalar in `parts` times its factors."""
    return build_sum(
        [build_product(Fraction(1), [scale, *factors], []) if factors else scale for scale, factors in parts],
        shape,
    )


def group_powers(factors: Factors) -> Factors:
    """Replace each run of equal factors by a power."""
    runs = ((factor, len(list(run))) for factor, run in groupby(factors))
    return tuple(factor if times == 1 else _build_power(factor, times) for factor, times in runs)


def _build_power(factor: Term, times: int) -> Term:
    if factor.op is Op.INVERSE:
        return build.named(f"(#1)^{{-{times}}}", build.power(factor, build.number(times)), factor.args[0])
    return build.power(factor, build.number(times))
