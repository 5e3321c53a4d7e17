"""Inequalities for scalar functions."""

from collections.abc import Sequence
from fractions import Fraction
from math import factorial

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.expectations import expectation
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Poly
from bvsym.kernel.rules.cases import equate_conditions
from bvsym.kernel.rules.order import ORDERED
from bvsym.kernel.statements import Inference, Sign, Statement, nonnegative, positive, require, rule
from bvsym.kernel.theory import Theory


def _apply_function(theory: Theory, kind: AtomKind, x: Poly) -> Poly:
    return theory.build_atom(kind, None, (), [x])


@rule("an absolute value is taken by cases")
def abs_cases(theory: Theory, sign: Sign, rest: Poly, factor: Poly, x: Poly) -> Inference:
    cases = [Statement(sign, rest + factor * side) for side in (x, -x)]
    return cases, [Statement(sign, rest + factor * scalars.absolute(theory, x))]


@rule("an indicator is 1 where its condition holds, and else 0")
def indicator_bounds(theory: Theory, x: Poly) -> Inference:
    above = theory.indicate_positive(x)
    return [], [nonnegative(poly) for poly in (above, 1 - above, above * x, (above - 1) * x)]


@rule("of conditions that cannot all hold, at least one fails (the union bound)")
def union_bound(theory: Theory, conditions: Sequence[Statement]) -> Inference:
    signs = {sign for sign, _ in conditions}
    require(signs <= ORDERED)
    contradiction = Statement(
        Sign.NONNEGATIVE if Sign.POSITIVE in signs else Sign.POSITIVE, -Poly.sum(x for _, x in conditions)
    )
    failures = (
        1 - theory.indicate_positive(x) if sign is Sign.POSITIVE else theory.indicate_positive(-x)
        for sign, x in conditions
    )
    return [contradiction], [nonnegative(Poly.sum(failures) - 1)]


@rule("the range of a function")
def function_range(theory: Theory, kind: AtomKind, x: Poly) -> Inference:
    y = _apply_function(theory, kind, x)
    if kind in (AtomKind.FLOOR, AtomKind.CEIL):
        difference = x - y if kind == AtomKind.FLOOR else y - x
        return [], [nonnegative(difference), positive(1 - difference)]
    require(kind in (AtomKind.SIN, AtomKind.COS, AtomKind.ERF, AtomKind.ARCTAN))
    top = scalars.pi(theory) * Fraction(1, 2) if kind == AtomKind.ARCTAN else Poly.of(1)
    sign = Sign.NONNEGATIVE if kind in (AtomKind.SIN, AtomKind.COS) else Sign.POSITIVE
    return [], [Statement(sign, top - y), Statement(sign, top + y)]


@rule()
def power_of_nonnegative(theory: Theory, base: Poly, exponent: Poly) -> Inference:
    return [nonnegative(base)], [nonnegative(scalars.power(theory, base, exponent))]


@rule("an increasing function keeps the order")
def monotone_function(theory: Theory, kind: AtomKind, sign: Sign, high: Poly, low: Poly) -> Inference:
    domains = {
        AtomKind.EXP: [],
        AtomKind.ERF: [],
        AtomKind.ARCTAN: [],
        AtomKind.LOG: [positive(low)],
        AtomKind.SQRT: [nonnegative(low)],
    }
    require(sign in ORDERED and kind in domains)
    difference = _apply_function(theory, kind, high) - _apply_function(theory, kind, low)
    return [*domains[kind], Statement(sign, high - low)], [Statement(sign, difference)]


@rule(r"a convex function lies above its tangents: $\log x \le x - 1$ and $1 + x \le e^x$")
def log_tangent_bound(theory: Theory, x: Poly) -> Inference:
    return [positive(x)], [nonnegative(x - 1 - scalars.log(theory, x))]


def _get_taylor_term(kind: AtomKind, x: Poly, k: int) -> Poly:
    """Return nonzero term `k`, from 0, of the Taylor series of `kind` at 0. For `log` it is the series of
    log(1 + x).
    """
    power, below = {
        AtomKind.EXP: (k, factorial(k)),
        AtomKind.LOG: (k + 1, k + 1),
        AtomKind.COS: (2 * k, factorial(2 * k)),
        AtomKind.SIN: (2 * k + 1, factorial(2 * k + 1)),
    }.get(kind, (2 * k + 1, 2 * k + 1))
    return x**power * Fraction(-1 if k % 2 and kind != AtomKind.EXP else 1, below)


@rule("what a Taylor polynomial leaves out has the sign of the next term")
def taylor_remainder_sign(
    theory: Theory, kind: AtomKind, x: Poly, terms: int, sign: Sign, side: int
) -> Inference:
    require(
        kind in (AtomKind.EXP, AtomKind.LOG, AtomKind.SIN, AtomKind.COS, AtomKind.ARCTAN)
        or (kind, terms) == (AtomKind.TANH, 1)
    )
    require(terms > 0 and sign in ORDERED and (kind, terms, sign) != (AtomKind.COS, 1, Sign.POSITIVE))
    domain = [positive(x + 1)] if kind == AtomKind.LOG else []
    rest = _apply_function(theory, kind, x + len(domain)) - Poly.sum(
        _get_taylor_term(kind, x, k) for k in range(terms)
    )
    return [*domain, Statement(sign, _get_taylor_term(kind, x, terms) * side)], [Statement(sign, rest * side)]


@rule("an increasing function keeps the order")
def monotone_condition(theory: Theory, kind: AtomKind, high: Poly, low: Poly) -> Inference:
    require(kind in (AtomKind.EXP, AtomKind.LOG))
    difference = _apply_function(theory, kind, high) - _apply_function(theory, kind, low)
    domain = [positive(high), positive(low)] if kind is AtomKind.LOG else []
    return domain, equate_conditions(theory, difference, high - low)


@rule("Hoeffding's lemma")
def hoeffding_lemma(theory: Theory, x: Poly, low: Poly, high: Poly) -> Inference:
    require(not any(map(theory.get_random_symbols, (low, high))))
    bound = scalars.exp(theory, expectation(theory, x) + (high - low) ** 2 * Fraction(1, 8))
    mean = expectation(theory, scalars.exp(theory, x))
    return [nonnegative(x - low), nonnegative(high - x)], [nonnegative(bound - mean), positive(mean)]
