"""Truncated Laurent expansions in 1/t, as the real variable t tends to infinity."""

from fractions import Fraction
from math import factorial
from typing import NamedTuple

from bvsym.kernel.normal_form.atoms import VALUE, variable_poly
from bvsym.kernel.normal_form.integrals import differentiate
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, Poly
from bvsym.kernel.statements import Statement, nonzero, positive, require
from bvsym.kernel.theory import Theory

_EXACT = 10**6  # the precision of an expansion that has no error term
_DEGREES = {AtomKind.RECIPROCAL: Fraction(-1), AtomKind.ABS: Fraction(1), AtomKind.SQRT: Fraction(1, 2)}


class Expansion(NamedTuple):
    """The sum of `coefficients[k]` t^-k, plus O(t^-`precision`). No coefficient is the zero polynomial."""

    coefficients: dict[int, Poly]
    precision: int = _EXACT

    @staticmethod
    def truncate(coefficients: dict[int, Poly], precision: int) -> Expansion:
        return Expansion({k: c for k, c in coefficients.items() if c and k < precision}, precision)

    @property
    def valuation(self) -> int:
        return min(self.coefficients, default=self.precision)

    def add(self, other: Expansion) -> Expansion:
        left, right = self.coefficients, other.coefficients
        sums = {k: left.get(k, ZERO) + right.get(k, ZERO) for k in left | right}
        return Expansion.truncate(sums, min(self.precision, other.precision))

    def multiply(self, other: Expansion) -> Expansion:
        products: dict[int, Poly] = {}
        precision = min(self.precision + other.valuation, other.precision + self.valuation)
        for j, a in self.coefficients.items():
            for k, b in other.coefficients.items():
                if j + k < precision:
                    products[j + k] = products.get(j + k, ZERO) + a * b
        return Expansion.truncate(products, precision)

    def shift(self, offset: int) -> Expansion:
        return Expansion({k + offset: c for k, c in self.coefficients.items()}, self.precision + offset)


class LaurentExpander:
    """Expands each function to `order` terms. Results hold under the statements appended to `premises`."""

    def __init__(self, theory: Theory, t: int, order: int, premises: list[Statement]) -> None:
        require(order > 0)
        self._theory, self._t, self._order, self._premises = theory, t, order, premises

    def compute_limit(self, poly: Poly) -> Poly:
        return self._get_limit(self._expand(poly))

    def _get_limit(self, expansion: Expansion) -> Poly:
        require(expansion.valuation >= 0 and expansion.precision > 0)
        return expansion.coefficients.get(0, ZERO)

    def _expand(self, poly: Poly) -> Expansion:
        atoms = {atom: self._expand_atom(atom) for atom in poly.atoms}
        total = Expansion({})
        for monomial, coefficient in poly.terms.items():
            product = Expansion({0: Poly.of(coefficient)})
            for atom, power in monomial:
                for _ in range(power):
                    self._theory.consume_budget(len(product.coefficients) + 1)
                    product = product.multiply(atoms[atom])
            total = total.add(product)
        return total

    def _expand_atom(self, atom: Atom) -> Expansion:
        theory = self._theory
        if self._t not in atom[1:]:
            return Expansion({0: Poly.of(atom)})
        if atom[0] == VALUE:
            return Expansion({-1: ONE})
        head, (bound, (argument, *others)) = theory.get_head(atom), theory.open_atom(atom)
        require(not bound)
        inner = self._expand(argument)
        if head.kind is AtomKind.POWER and self._t in others[0].variables:
            self._premises.append(positive(self._get_limit(inner)))
            exponent = self._expand(others[0]).multiply(self._compose(AtomKind.LOG, None, inner, []))
            return self._compose(AtomKind.EXP, None, exponent, [])
        require(all(self._t not in other.variables for other in others))
        require(head.kind is not AtomKind.SYMBOL or head.data in theory.differentiated_symbols)
        degree = _DEGREES.get(head.kind)
        if degree is None and atom[0] > 0:
            return self._compose(head.kind, head.data, inner, others)
        # A homogeneous function, or an indicator, which has degree 0: take out the power of t.
        offset = Fraction(inner.valuation * (degree or 0))
        require(inner.coefficients and offset.denominator == 1)
        if degree is None:
            self._premises.append(nonzero(leading := inner.coefficients[inner.valuation]))
            sign = theory.indicate_positive(leading) if head.kind is AtomKind.POSITIVE else ZERO
            return Expansion.truncate({0: sign}, _EXACT)
        return self._compose(head.kind, None, inner.shift(-inner.valuation), []).shift(int(offset))

    def _compose(self, kind: AtomKind, data: object, inner: Expansion, others: list[Poly]) -> Expansion:
        """Substitute `inner` into the Taylor expansion of a function about the limit of `inner`."""
        theory, center, x = self._theory, self._get_limit(inner), self._theory.create_variable(None)
        deviation = inner.add(Expansion.truncate({0: -center}, _EXACT))
        derivative = theory.build_atom(kind, data, (), [variable_poly(x), *others])
        conditions: list[Statement] = []
        total, power = Expansion({}), Expansion({0: ONE})
        for k in range(self._order):
            coefficient = theory.substitute(derivative, {x: center}) * Fraction(1, factorial(k))
            total = total.add(power.multiply(Expansion.truncate({0: coefficient}, _EXACT)))
            power = power.multiply(deviation)
            derivative = differentiate(theory, derivative, x, conditions)
        for sign, poly in dict.fromkeys(conditions):
            self._premises.append(Statement(sign, theory.substitute(poly, {x: center})))
        return total.add(Expansion({}, power.valuation))
