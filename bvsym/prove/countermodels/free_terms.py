"""A syntactic test for equations that cannot hold, because one term can be varied alone."""

from collections import Counter

from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Poly
from bvsym.kernel.theory import Theory
from bvsym.prove.term_order import TermOrder
from bvsym.terms.claims import Claim, Property, Relation, get_free_symbols
from bvsym.terms.shapes import SCALAR
from bvsym.terms.term import Kind, Symbol

# Each of these varies with its first body.
_SENSITIVE_KINDS = frozenset(
    {
        *(AtomKind.RECIPROCAL, AtomKind.ABS, AtomKind.SQRT, AtomKind.EXP, AtomKind.LOG, AtomKind.GAMMA),
        *(AtomKind.SUM, AtomKind.PRODUCT, AtomKind.INTEGRAL, AtomKind.EXPECTATION, AtomKind.OPTIMUM),
    }
)
# Each of these is nonzero if its bodies are generic.
_NONVANISHING_KINDS = frozenset(
    {
        *(AtomKind.RECIPROCAL, AtomKind.EXP, AtomKind.GAMMA, AtomKind.PI),
        *(AtomKind.SYMBOL, AtomKind.VALUE),
    }
)


def has_free_term(theory: Theory) -> bool:
    """Return whether the goal is an equation that depends on an unconstrained symbol with one occurrence."""
    goal = theory.goal
    if not isinstance(goal, Relation) or goal.sign != "=":
        return False
    if any("#" in symbol.name and not symbol.domain for symbol in theory.differentiated_symbols):
        return False  # a function and its derivative are distinct symbols, but not independent
    order = TermOrder(theory)
    stated = (claim for claim, origin in theory.origins.items() if origin.claim == claim)
    constrained = frozenset().union(*(get_free_symbols(claim) for claim in stated if not _is_open(claim)))

    def find_free_symbols(poly: Poly) -> set[Symbol]:
        """Return the symbols that occur once in `poly`, in a position where they affect its value."""
        atoms = [atom for monomial in poly.terms for atom, _ in monomial]
        counts = Counter([*order.collect_symbols(Poly.of(atom)) for atom in atoms])
        symbols: set[Symbol] = set()
        for monomial in poly.terms:
            heads = [theory.get_head(atom) for atom, _ in monomial]
            vanishing = [head for head in heads if head.kind not in _NONVANISHING_KINDS]
            if len(vanishing) > 1 or any(head.data in constrained for head in heads if len(heads) > 1):
                continue
            for head in vanishing or heads:
                limits = () if head.kind is AtomKind.OPTIMUM else head.bodies[1:]
                others = frozenset().union(*map(order.collect_symbols, limits))
                if head.kind is AtomKind.SYMBOL and not head.data.name.startswith(" "):
                    symbols |= {head.data} - others.union(*map(order.collect_symbols, head.bodies))
                elif head.kind in _SENSITIVE_KINDS:
                    inner = find_free_symbols(head.bodies[0]) - others
                    if head.kind in (AtomKind.INTEGRAL, AtomKind.OPTIMUM):
                        inner &= _find_functions(order, head.bodies[0])  # a constant parameter may drop out
                    symbols |= inner
        return {symbol for symbol in symbols if counts[symbol] == 1}

    return any(
        symbol.kind is Kind.REAL and symbol not in constrained
        for statement in theory.translate_claim(goal)
        for symbol in find_free_symbols(statement.poly)
    )


def _find_functions(order: TermOrder, poly: Poly) -> set[Symbol]:
    """Return the symbols in `poly` that are applied to the variable of an integral or an optimum."""
    heads = (order.algebra.heads[head_id] for head_id in order.collect_heads(poly))
    return {
        head.data
        for head in heads
        if head.kind is AtomKind.SYMBOL and not head.data.domain and head.data.shape == SCALAR
        if any(
            body.variables or any(s.name.startswith(" ") for s in order.collect_symbols(body))
            for body in head.bodies
        )
    }


def _is_open(claim: Claim) -> bool:
    """Return whether `claim` defines an open set, so that it forces no equation."""
    if isinstance(claim, Relation):
        return claim.sign in ("<", ">", "!=")
    return isinstance(claim, Property) and claim.predicate in ("positive", "nonzero", "invertible")
