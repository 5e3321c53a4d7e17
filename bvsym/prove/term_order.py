"""Cached structural queries on atoms, and the monomial order that orients rewrite rules."""

from collections.abc import Iterator
from functools import cache

from bvsym.kernel.normal_form.algebra import Algebra
from bvsym.kernel.normal_form.integrals import POINT
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Monomial, Poly
from bvsym.terms.term import Symbol

type Rank = tuple[int, int, tuple[tuple[int, int], ...]]


class TermOrder:
    def __init__(self, algebra: Algebra) -> None:
        self.algebra = algebra
        self.get_leaf_heads = cache(self._compute_leaf_heads)
        self.get_weight = cache(self._compute_weight)
        self.get_nested_heads = cache(self._compute_nested_heads)
        self.get_rank = cache(self._compute_rank)
        self.collect_heads = cache(self._collect_heads)
        self.collect_symbols = cache(self._collect_symbols)

    def _compute_leaf_heads(self, head_id: int) -> tuple[int, ...]:
        """Return the heads of the factors under the sum `head_id`, with multiplicity."""
        head = self.algebra.heads[head_id]
        if head.kind != AtomKind.SUM:
            return (head_id,)
        return tuple(atom[0] for monomial in head.bodies[0].terms for atom, k in monomial for _ in range(k))

    def _compute_nested_heads(self, head_id: int) -> frozenset[int]:
        """Return `head_id` and every head in its bodies, recursively."""
        inner = (atom[0] for body in self.algebra.heads[head_id].bodies for atom in body.atoms)
        return frozenset([head_id]).union(*map(self.get_nested_heads, inner))

    def _compute_weight(self, head_id: int) -> int:
        head = self.algebra.heads[head_id]
        if head.kind == AtomKind.ZERO:
            return 0
        inner = [
            max((self.get_rank(monomial)[0] for monomial in body.terms), default=0) for body in head.bodies
        ]
        if head.kind == AtomKind.EXPECTATION:
            # Exceeds any product of expectations of its factors, and grows with each conditioning term.
            plain = len(head.bodies[0].variables)
            return 20 * (inner[0] + 1) ** 2 + inner[0] * len(head.bodies[1].terms) + plain
        if head.kind == AtomKind.SYMBOL:
            return 2 + sum(
                1 if self.is_index(body) else w for w, body in zip(inner, head.bodies, strict=True)
            )
        return 1 + max(inner, default=0)

    def is_index(self, body: Poly) -> bool:
        """Return whether `body`, whose head-local variables have no ranges, is integer-valued."""
        return self.algebra.is_integer(
            self.algebra.replace_atoms(body, lambda atom: None if atom[0] else Poly.of(1))
        )

    def _compute_rank(self, monomial: Monomial) -> Rank:
        leaves = [
            (self.get_weight(leaf), leaf)
            for atom, k in monomial
            for leaf in self.get_leaf_heads(atom[0]) * min(k, 99)
        ]
        equalities = sum(not weight for weight, _ in leaves)
        return sum(weight for weight, _ in leaves), -equalities, tuple(sorted(leaves, reverse=True))

    def _collect_heads(self, poly: Poly) -> frozenset[int]:
        return frozenset().union(*(self.get_nested_heads(atom[0]) for atom in poly.atoms))

    def _collect_symbols(self, poly: Poly) -> frozenset[Symbol]:
        heads = (self.algebra.heads[head_id] for head_id in self.collect_heads(poly))
        return frozenset(head.data for head in heads if head.kind == AtomKind.SYMBOL)

    def collect_fixed_indices(self, poly: Poly) -> Iterator[Poly]:
        """Yield the variable-free indices in `poly`, such as the 1 of x_1."""
        for head in (self.algebra.heads[head_id] for head_id in sorted(self.collect_heads(poly))):
            if head.kind in (AtomKind.SYMBOL, AtomKind.INVERSE) and head.data != POINT:
                bodies = head.bodies[head.kind == AtomKind.INVERSE :]
                yield from (body for body in bodies if not body.variables and self.algebra.is_integer(body))
