"""Sums and products in closed form, and infinite series."""

from collections.abc import Sequence

from bvsym.kernel.convergence.asymptotics import Asymptotics
from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.integrals import LAST, contains_symbol, divergent, replace_nested_atoms
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ZERO, Poly
from bvsym.kernel.statements import Inference, Statement, nonnegative, nonzero, require, restrict, rule, zero
from bvsym.kernel.theory import Theory


def _evaluate_partial_sums(theory: Theory, total: Poly, t: int, index: int, last: Poly) -> list[Poly]:
    return [
        theory.substitute(total, {t: position})
        for position in (ZERO, variable_poly(index) - 1, variable_poly(index), last)
    ]


@rule("the sum telescopes")
def telescoping_sum(theory: Theory, term: Poly, index: int, total: Poly, t: int, last: Poly) -> Inference:
    """`total` is the sum of the terms up to t, give or take a constant."""
    require(theory.is_integer(last) and index not in last.variables | total.variables)
    first, before, now, end = _evaluate_partial_sums(theory, total, t, index, last)
    partial = theory.sum_over(term * theory.indicate_positive(last - variable_poly(index) + 1), index)
    fits = theory.indicate_between(ZERO, last, theory.get_range(index))
    return [zero(term - now + before)], [restrict(fits, zero(partial - end + first))]


@rule("the product telescopes")
def telescoping_product(theory: Theory, factor: Poly, index: int, total: Poly, t: int) -> Inference:
    require(index not in total.variables)
    first, before, now, end = _evaluate_partial_sums(theory, total, t, index, theory.get_range(index))
    return [zero(factor * before - now)], [zero(scalars.product(theory, factor, index) * first - end)]


@rule("writing out the terms")
def finite_expansion(theory: Theory, kind: AtomKind, body: Poly, index: int) -> Inference:
    count = theory.get_range(index).constant
    require(count and kind in (AtomKind.SUM, AtomKind.PRODUCT))
    parts = (theory.substitute(body, {index: Poly.of(k + 1)}) for k in range(int(count or 0)))
    result = Poly.sum(parts) if kind == AtomKind.SUM else Poly.product(parts)
    return [], [zero(theory.build_atom(kind, None, [index], [body]) - result)]


@rule("the terms are taken in reverse order")
def sum_reversal(theory: Theory, term: Poly, index: int) -> Inference:
    mirrored = theory.substitute(term, {index: theory.get_range(index) + 1 - variable_poly(index)})
    return [], [zero(theory.sum_over(term - mirrored, index))]


@rule("the rules of powers")
def power_of_sum(theory: Theory, base: Poly, first: Poly, second: Poly, counts: bool) -> Inference:
    require(theory.is_integer(first) and theory.is_integer(second))
    both, left, right = (scalars.power(theory, base, k) for k in (first + second, first, second))
    return [nonnegative(first), nonnegative(second)] if counts else [nonzero(base)], [
        zero(both - left * right)
    ]


@rule("the rules of powers")
def power_of_product(theory: Theory, first: Poly, second: Poly, exponent: Poly) -> Inference:
    require(theory.is_integer(exponent))
    both, left, right = (scalars.power(theory, base, exponent) for base in (first * second, first, second))
    return [], [zero(both - left * right)]


@rule("the rules of powers")
def power_of_power(theory: Theory, base: Poly, first: Poly, second: Poly) -> Inference:
    require(theory.is_integer(first) and theory.is_integer(second))
    twice = scalars.power(theory, scalars.power(theory, base, first), second)
    return [], [zero(twice - scalars.power(theory, base, first * second))]


@rule("the binomial theorem")
def binomial_theorem(theory: Theory, index: int, a: Poly, b: Poly, shift: int) -> Inference:
    """The terms are numbered by the index less `shift`, which is 0 or 1."""
    require(shift in (0, 1) and index not in a.variables | b.variables)
    n, k = theory.get_range(index) - shift, variable_poly(index) - shift
    term = (
        scalars.binomial_coefficient(theory, n, k)
        * scalars.power(theory, a, k)
        * scalars.power(theory, b, n - k)
    )
    result = scalars.power(theory, a + b, n) - (ZERO if shift else scalars.power(theory, b, n))
    return [], [zero(theory.sum_over(term, index) - result)]


def build_exponential_sum(theory: Theory, x: Poly, first: int) -> Poly:
    """Return `LAST` terms of the series of exp(`x`), starting at the power `first`."""
    index = theory.create_variable(theory.build_symbol(LAST))
    k = variable_poly(index) - 1 + first
    return theory.sum_over(
        scalars.power(theory, x, k) * scalars.reciprocal(theory, scalars.gamma(theory, k + 1)), index
    )


@rule("a series is linear")
def series_linearity(theory: Theory, parts: Sequence[tuple[Poly, Poly]]) -> Inference:
    """Each part is a scale and a partial sum. Like an integral, a series is linear even if it diverges."""
    require(not any(contains_symbol(theory, scale, LAST) for scale, _ in parts))
    limits = (scale * theory.build_atom(AtomKind.LIMIT, None, (), [partial]) for scale, partial in parts)
    combined = Poly.sum(scale * partial for scale, partial in parts)
    return [], [zero(theory.build_atom(AtomKind.LIMIT, None, (), [combined]) - Poly.sum(limits))]


@rule("the comparison test")
def series_convergence(theory: Theory, partial: Poly) -> Inference:
    """A series converges if its terms decay like an integrable function."""
    t = theory.create_variable(None)
    premises: list[Statement] = []
    for monomial in partial.terms:
        indices, factors = theory.flatten_sums(monomial, lambda a: contains_symbol(theory, Poly.of(a), LAST))
        term = theory.substitute(Poly({factors: 1}), dict.fromkeys(indices, variable_poly(t)))
        require(not contains_symbol(theory, term, LAST))
        if indices:
            require([theory.ranges[index] for index in indices] == [theory.build_symbol(LAST)])
            Asymptotics(theory, t, premises).require_integrable(term)
    return premises, [zero(divergent(theory, AtomKind.LIMIT, (), (partial,)))]


@rule("the limit of the partial sums")
def limit_of_sums(
    theory: Theory, partial: Poly, rest: Poly, series: Sequence[tuple[Poly, Poly, int]]
) -> Inference:
    """The partial sum is `rest` plus multiples of exponential sums, each a scale, an argument and 0 or 1."""
    last, t = theory.build_symbol(LAST).atom, theory.create_variable(None)
    moved = replace_nested_atoms(theory, rest, lambda atom: variable_poly(t) if atom == last else None)
    require(
        not any(
            contains_symbol(theory, poly, LAST) for poly in (moved, *(p for each in series for p in each[:2]))
        )
    )
    require(all(first in (0, 1) for *_, first in series))
    premises = [
        zero(partial - rest - Poly.sum(c * build_exponential_sum(theory, x, first) for c, x, first in series))
    ]
    result = Poly.sum(c * (scalars.exp(theory, x) - first) for c, x, first in series)
    difference = (
        theory.build_atom(AtomKind.LIMIT, None, (), [partial])
        - result
        - Asymptotics(theory, t, premises).compute_limit(moved)
    )
    return premises, [zero(difference), zero(divergent(theory, AtomKind.LIMIT, (), (partial,)))]
