"""Sign arithmetic."""

from collections.abc import Sequence
from fractions import Fraction

from bvsym.kernel.convergence.integrability import get_expectation_premises
from bvsym.kernel.normal_form import expectations, scalars
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.polynomials import ZERO, Poly
from bvsym.kernel.statements import (
    Inference,
    Sign,
    Statement,
    nonnegative,
    nonzero,
    positive,
    require,
    rule,
    zero,
)
from bvsym.kernel.theory import Theory

ORDERED = {Sign.NONNEGATIVE, Sign.POSITIVE}


@rule()
def trivial_sign(theory: Theory, statement: Statement) -> Inference:
    """The sign of a constant, or a sign that follows from the ranges and sizes."""
    sign, poly = statement
    if sign is Sign.ZERO:
        require(not poly)
    elif sign is Sign.NONNEGATIVE:
        require(theory.is_nonnegative(poly))
    else:
        sides = [poly] if sign is Sign.POSITIVE else [poly, -poly]
        require(any(theory.is_nonnegative(side.primitive - 1) for side in sides))
    return [], [statement]


@rule()
def sign_weakening(_: Theory, poly: Poly) -> Inference:
    return [positive(poly)], [nonnegative(poly), nonzero(poly)]


@rule()
def sign_strengthening(_: Theory, poly: Poly) -> Inference:
    return [nonnegative(poly), nonzero(poly)], [positive(poly)]


@rule("what is never negative, and adds up to 0, is 0")
def vanishing_nonnegative(theory: Theory, term: Poly, indices: Sequence[int], on_average: bool) -> Inference:
    require(all(theory.ranges[index] for index in indices))
    total = theory.sum_over(expectations.expectation(theory, term) if on_average else term, *indices)
    convergence = get_expectation_premises(theory, term, ZERO) if on_average else []
    return [nonnegative(term), nonnegative(-total), *convergence], [zero(term)]


@rule()
def root_of_zero(_: Theory, poly: Poly) -> Inference:
    return [zero(poly * poly)], [zero(poly)]


@rule("both sides may be squared")
def comparison_by_squares(_: Theory, sign: Sign, high: Poly, low: Poly, both: bool) -> Inference:
    """Compare `high` with `low` after multiplying their difference by their sum if `both`, otherwise by
    `low`.
    """
    require(sign in ORDERED)
    scaled = (high - low) * (high + low if both else low)
    require(both or sign is Sign.NONNEGATIVE)
    return [nonnegative(high), Statement(sign, scaled)], [Statement(sign, high - low)]


@rule("the Cauchy-Schwarz inequality")
def cauchy_schwarz(theory: Theory, poly: Poly, t: int) -> Inference:
    """The discriminant of a t^2 + 2 b t + c, which is not negative for any real t."""
    below, c, above = (theory.substitute(poly, {t: Poly.of(point)}) for point in (-1, 0, 1))
    a, b = (above + below) * Fraction(1, 2) - c, (above - below) * Fraction(1, 4)
    require(theory.ranges[t] is None and poly == (a * variable_poly(t) + b * 2) * variable_poly(t) + c)
    lengths = scalars.sqrt(theory, a) * scalars.sqrt(theory, c)
    return [nonnegative(poly)], [
        nonnegative(difference) for difference in (a * c - b * b, lengths - b, lengths + b)
    ]


@rule("a square is never negative")
def square_nonnegative(_: Theory, poly: Poly) -> Inference:
    return [], [nonnegative(poly * poly)]


@rule()
def sign_addition(_: Theory, parts: Sequence[Statement]) -> Inference:
    signs = {part.sign for part in parts}
    require(signs <= ORDERED)
    total = Poly.sum(part.poly for part in parts)
    return list(parts), [positive(total) if Sign.POSITIVE in signs else nonnegative(total)]


@rule()
def sign_multiplication(_: Theory, parts: Sequence[Statement]) -> Inference:
    signs = {part.sign for part in parts} - {Sign.POSITIVE}
    require(len(signs) <= 1)
    return list(parts), [Statement(next(iter(signs), Sign.POSITIVE), Poly.product(p.poly for p in parts))]


@rule()
def nonzero_factor(_: Theory, factor: Poly, rest: Poly) -> Inference:
    return [nonzero(factor * rest)], [nonzero(factor)]


@rule("a sum keeps the sign of its terms")
def sum_monotonicity(theory: Theory, term: Statement, indices: Sequence[int]) -> Inference:
    require(term.sign in ORDERED and all(theory.ranges[index] for index in indices))
    return [term], [Statement(term.sign, theory.sum_over(term.poly, *indices))]


@rule("a product keeps the sign of its factors")
def product_sign(theory: Theory, factor: Statement, index: int) -> Inference:
    return [factor], [Statement(factor.sign, scalars.product(theory, factor.poly, index))]


@rule("a product of nonnegative factors grows with each of them")
def product_monotonicity(theory: Theory, low: Poly, high: Poly, index: int) -> Inference:
    difference = scalars.product(theory, high, index) - scalars.product(theory, low, index)
    return [nonnegative(low), nonnegative(high - low)], [nonnegative(difference)]


@rule("what holds almost surely holds on average")
def expectation_monotonicity(theory: Theory, statement: Statement, given: Poly) -> Inference:
    require(statement.sign is not Sign.NONZERO)
    sign, body = statement
    convergence = [] if sign is Sign.ZERO else get_expectation_premises(theory, body, given)
    return [statement, *convergence], [Statement(sign, expectations.expectation(theory, body, given))]
