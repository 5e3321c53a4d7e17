"""Identities of scalar functions that need a premise or reduce a power."""

from collections.abc import Sequence
from fractions import Fraction

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, Atom, Poly
from bvsym.kernel.normal_form.scalars import absolute, exp, log, power, reciprocal, sqrt
from bvsym.kernel.statements import (
    Inference,
    Sign,
    Statement,
    nonnegative,
    nonzero,
    positive,
    require,
    restrict,
    rule,
    zero,
)
from bvsym.kernel.theory import Theory


@rule("a fraction cancels")
def reciprocal_cancels(theory: Theory, x: Poly, indicator: Poly) -> Inference:
    require(indicator * indicator == indicator)
    return [restrict(indicator, nonzero(x))], [restrict(indicator, zero(x * reciprocal(theory, x) - 1))]


@rule()
def reciprocal_sign(theory: Theory, x: Statement) -> Inference:
    return [x], [Statement(x.sign, reciprocal(theory, x.poly))]


@rule()
def sign_of_atom(theory: Theory, atom: Atom) -> Inference:
    require(scalars.is_nonnegative_atom(theory, atom))
    strict = theory.get_head(atom).kind in (AtomKind.EXP, AtomKind.PI)
    return [], [Statement(Sign.POSITIVE if strict else Sign.NONNEGATIVE, Poly.of(atom))]


@rule()
def abs_of_nonzero(theory: Theory, x: Poly) -> Inference:
    return [nonzero(x)], [positive(absolute(theory, x)), positive(sqrt(theory, x))]


@rule("the square of a root")
def root_squared(theory: Theory, x: Poly) -> Inference:
    return [], [zero(sqrt(theory, x) ** 2 - absolute(theory, x))]


@rule("the absolute value of a number of known sign")
def absolute_of_nonnegative(theory: Theory, x: Poly) -> Inference:
    return [nonnegative(x)], [zero(absolute(theory, x) - x)]


@rule("the squares of the sine and the cosine add to 1")
def pythagorean_identity(theory: Theory, x: Poly) -> Inference:
    cosine, sine = scalars.cosine_and_sine(theory, x)
    return [], [zero(sine * sine + cosine * cosine - 1)]


@rule("the addition theorems of the sine and the cosine")
def angle_sum(theory: Theory, x: Poly, y: Poly) -> Inference:
    (c, s), (d, t), (cosine, sine) = (scalars.cosine_and_sine(theory, angle) for angle in (x, y, x + y))
    return [], [zero(cosine - c * d + s * t), zero(sine - s * d - c * t)]


@rule("the exponential of a sum is a product")
def exp_of_multiple(theory: Theory, x: Poly, multiple: int) -> Inference:
    require(multiple > 0)
    return [], [zero(exp(theory, x * multiple) - exp(theory, x) ** multiple)]


@rule("the exponential undoes the logarithm")
def exp_of_log(theory: Theory, x: Poly) -> Inference:
    half = exp(theory, log(theory, x) * Fraction(1, 2))
    return [nonzero(x)], [
        zero(exp(theory, log(theory, x)) - absolute(theory, x)),
        zero(half - sqrt(theory, x)),
    ]


@rule("the logarithm of a product is a sum")
def log_of_product(theory: Theory, factors: Sequence[Poly]) -> Inference:
    parts = Poly.sum(log(theory, factor) for factor in factors)
    return [nonzero(Poly.product(factors))], [zero(log(theory, Poly.product(factors)) - parts)]


@rule("the logarithm of a product is a sum")
def log_of_product_over(theory: Theory, factor: Poly, index: int) -> Inference:
    logarithm = log(theory, scalars.product(theory, factor, index))
    return [nonzero(factor)], [zero(logarithm - theory.sum_over(log(theory, factor), index))]


@rule("one factor is taken out of the product")
def product_factor_extraction(theory: Theory, factor: Poly, index: int, position: Poly) -> Inference:
    require(theory.is_integer(position) and index not in position.variables)
    here = theory.indicate_zero(variable_poly(index) - position)
    others = scalars.product(theory, theory.propagate_equalities((1 - here) * factor + here), index)
    difference = (
        scalars.product(theory, factor, index) - theory.substitute(factor, {index: position}) * others
    )
    return [], [restrict(theory.indicate_between(ONE, position, theory.get_range(index)), zero(difference))]


@rule("the rules of powers")
def power_of_positive(theory: Theory, base: Poly, exponent: Poly) -> Inference:
    return [positive(base)], [zero(power(theory, base, exponent) - exp(theory, exponent * log(theory, base)))]
