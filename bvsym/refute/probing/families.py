"""Promotion of functions of indices, such as an undeclared x_i, to families with one value for each index.

A family is cheaper to evaluate and easier to read than a formula in the index, and the generators can make
its members independent. Every family extends to a function, so no counterexample is lost or invented.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from bvsym.terms import build
from bvsym.terms.claims import Claim, Range
from bvsym.terms.shapes import ONE, Size
from bvsym.terms.term import Kind, Op, Symbol, Term

_FREE_INDEX_SIZE = Size(2)


def find_promotions(claims: Sequence[Claim]) -> dict[Symbol, Symbol]:
    """Map each function that `claims` apply only to indices over one range per position to its family."""
    nodes = [node for claim in claims for term in claim.terms for node in term.walk()]
    ranges = [*claim.scope.ranges for claim in claims]
    ranges += [Range(*node.args[1:4]) for node in nodes if node.op in (Op.SUM, Op.PRODUCT, Op.EXTREMUM)]
    sizes: dict[Term, set[Size | None]] = defaultdict(set)
    for span in ranges:
        sizes[span.variable].add(_match_size(span))
    domains: dict[Symbol, set[tuple[Size | None, ...]]] = defaultdict(set)
    for node in nodes:
        if node.op is Op.SYMBOL and not node.data.domain:
            domains[node.data].add(tuple(_get_index_size(arg, sizes, node.data.random) for arg in node.args))
    promotions = {}
    for symbol, (lengths, *conflicting) in domains.items():
        domain = tuple((ONE, length) for length in lengths if length)
        if not conflicting and len(domain) == len(lengths) and any(length.parts for _, length in domain):
            promotions[symbol] = replace(symbol, domain=domain)
    return promotions


def _match_size(span: Range) -> Size | None:
    """Return n if `span` runs over the integers from 1 to the size n."""
    last = span.last
    is_size = last.op is Op.SYMBOL and last.data.kind is Kind.NATURAL and not last.args and not last.random
    is_index = span.variable.data.kind is not Kind.REAL and span.first is build.number(1)
    return Size.named(last.data.name) if is_size and is_index else None


def _get_index_size(index: Term, sizes: dict[Term, set[Size | None]], allow_free: bool) -> Size | None:
    if index in sizes:
        size, *others = sizes[index]
        return None if others else size
    is_free_index = index.op is Op.SYMBOL and index.data.kind is Kind.INTEGER and not index.args
    return _FREE_INDEX_SIZE if allow_free and is_free_index else None
