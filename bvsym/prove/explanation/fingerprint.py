"""Detect terms that are equal as rational functions of their non-arithmetic subterms.

A match only proposes a line of working; the kernel proves it.
"""

from random import Random

from bvsym.prove.explanation.arithmetic import get_summands, split_product
from bvsym.prove.explanation.canonical import Canonicalizer, Equivalence
from bvsym.terms.term import Op, Term

_PRIME = 2**61 - 1


def has_symbolic_denominator(term: Term) -> bool:
    products = map(split_product, get_summands(term))
    return any(
        product.denominator
        or any(factor.op is Op.ADD and has_symbolic_denominator(factor) for factor in product.numerator)
        for product in products
    )


class Fingerprinter:
    def __init__(self, keys: Canonicalizer) -> None:
        self._keys = keys
        self._rng = Random(0)
        self._atom_values: dict[tuple[int, ...], int] = {}
        self._values: dict[Term, int] = {}

    def evaluate(self, term: Term) -> int:
        """Evaluate `term` modulo a prime, at a pseudorandom value for each non-arithmetic subterm."""
        if term not in self._values:
            self._values[term] = sum(map(self._evaluate_product, get_summands(term))) % _PRIME
        return self._values[term]

    def _evaluate_product(self, term: Term) -> int:
        product = split_product(term)
        top, bottom = product.coefficient.as_integer_ratio()
        for factor in product.numerator:
            top *= self._evaluate_factors([factor])
        for factor in product.denominator:
            bottom *= self._evaluate_factors([factor])
        if product.matrices:
            top *= self._evaluate_factors(product.matrices)
        return top * pow(bottom % _PRIME or 1, -1, _PRIME)

    def _evaluate_factors(self, factors: list[Term]) -> int:
        if len(factors) == 1 and factors[0].op is Op.ADD:
            return self.evaluate(factors[0])
        key = self._keys.get_keys(factors, Equivalence.ROTATION)
        return self._atom_values.setdefault(key, self._rng.randrange(1, _PRIME))
