"""The maximum of a term over the range of an index. `function` is a polynomial in the real variable `t`."""

from bvsym.kernel.normal_form.polynomials import Poly
from bvsym.kernel.normal_form.scalars import maximum_over, product
from bvsym.kernel.statements import Inference, Statement, nonnegative, require, rule, zero
from bvsym.kernel.theory import Theory


def _apply_function(theory: Theory, function: Poly, t: int, term: Poly, index: int) -> tuple[Poly, Poly]:
    """Return `function` at `term` and at its maximum."""
    require(theory.ranges[t] is None and theory.ranges[index] is not None and index not in function.variables)
    return theory.substitute(function, {t: term}), theory.substitute(
        function, {t: maximum_over(theory, term, index)}
    )


@rule("a maximum is at least each term")
def maximum_upper_bound(theory: Theory, term: Poly, index: int) -> Inference:
    return [], [nonnegative(maximum_over(theory, term, index) - term)]


@rule("a maximum is one of the terms")
def maximum_attained(theory: Theory, function: Statement, t: int, term: Poly, index: int) -> Inference:
    at_term, at_maximum = _apply_function(theory, function.poly, t, term, index)
    return [Statement(function.sign, at_term)], [Statement(function.sign, at_maximum)]


@rule("a maximum of nonnegative terms is at most their sum (the union bound)")
def maximum_below_sum(theory: Theory, function: Poly, t: int, term: Poly, index: int) -> Inference:
    at_term, at_maximum = _apply_function(theory, function, t, term, index)
    return [nonnegative(at_term)], [nonnegative(theory.sum_over(at_term, index) - at_maximum)]


@rule("a maximum exceeds a threshold when one of its terms does")
def indicator_of_maximum(theory: Theory, term: Poly, index: int, is_strict: bool) -> Inference:
    def indicate(x: Poly) -> Poly:
        return theory.indicate_positive(x) if is_strict else 1 - theory.indicate_positive(-x)

    return [], [
        zero(indicate(maximum_over(theory, term, index)) - maximum_over(theory, indicate(term), index))
    ]


@rule("a union occurs unless each of its events fails")
def union_as_maximum(theory: Theory, indicator: Poly, index: int) -> Inference:
    union = 1 - product(theory, 1 - indicator, index)
    return [zero(indicator * indicator - indicator)], [zero(union - maximum_over(theory, indicator, index))]
