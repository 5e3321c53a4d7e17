"""Substitution avoids capture, and formatting is unambiguous."""

from fractions import Fraction

from bvsym.terms import build
from bvsym.terms.claims import Property, Range, Scope, get_free_symbols, substitute_in_claim
from bvsym.terms.latex import to_latex
from bvsym.terms.substitution import substitute
from bvsym.terms.term import Symbol

A, B, C = (build.symbol(Symbol(name)) for name in "abc")
ZERO, ONE = build.number(0), build.number(1)


def test_substitute_in_claim_leaves_quantified_variable():
    claim = Property(A, "nonzero", Scope((Range(A, ZERO, ONE),)))
    moved = substitute_in_claim(claim, {A: build.add(B, C)})
    assert moved.term is moved.scope.ranges[0].variable
    assert not get_free_symbols(moved)


def test_substitute_in_claim_avoids_capture_by_scope():
    claim = Property(build.add(A, B), "nonzero", Scope((Range(A, ZERO, ONE),)))
    assert get_free_symbols(substitute_in_claim(claim, {B: A})) == {A.data}


def test_substitute_avoids_capture_by_integral():
    assert substitute(build.integral(build.multiply(A, B), A, ZERO, ONE), {B: A}).free == {A.data}


def test_to_latex_integer_times_fraction_has_cdot():
    assert to_latex(build.multiply(build.number(3), build.number(Fraction(1, 6)))) == r"3 \cdot \frac{1}{6}"
