"""The evaluation of limits and series, and the digamma function."""

from bvsym.kernel.normal_form.integrals import LAST, contains_symbol
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, Atom, Poly
from bvsym.kernel.rules.limits import limit_by_expansion
from bvsym.kernel.rules.numbers import digamma_recurrence
from bvsym.kernel.rules.sums import series_convergence, series_linearity
from bvsym.prove.prover import Prover, register_forward_rule
from bvsym.prove.tactics.integrals import add_rule_for_atom

_ORDERS = ((0, 0), (0, 1), (2, 0), (2, 2), (4, 0), (4, 4), (6, 0))  # for the function and for its domain


@register_forward_rule(AtomKind.REAL_LIMIT, AtomKind.DIVERGENT)
def evaluate_limit(prover: Prover, atom: Atom) -> bool:
    """Derive the value of a limit, or that it exists."""
    theory, head = prover.theory, prover.theory.get_head(atom)
    if AtomKind.REAL_LIMIT not in (head.kind, head.data):
        return False
    bound, bodies = theory.open_atom(atom)
    limit = atom if head.kind is AtomKind.REAL_LIMIT else theory.intern_atom(head.data, False, bound, bodies)
    return any(
        add_rule_for_atom(prover, atom, limit_by_expansion(limit, orders * (len(bodies) // 2), power))
        for power in (1, 2)
        for orders in _ORDERS
    )


@register_forward_rule(AtomKind.LIMIT, order=60)
def split_series(prover: Prover, atom: Atom) -> bool:
    """Split a series that has no closed form into multiples of series of monomials."""
    theory = prover.theory
    (partial,) = theory.get_bodies(atom)
    parts = []
    for monomial, coefficient in partial.terms.items():
        varying = tuple(f for f in monomial if contains_symbol(theory, Poly.of(f[0]), LAST))
        parts.append(
            (Poly({tuple(f for f in monomial if f not in varying): coefficient}), Poly({varying: 1}))
        )
    if parts == [(ONE, partial)] or prover.reduce(Poly.of(atom)).rounds:
        return False
    return prover.add_facts(prover.apply_rule(series_linearity(parts)), Poly.of(atom))


@register_forward_rule(AtomKind.DIVERGENT, order=60)
def prove_series_converges(prover: Prover, atom: Atom) -> None:
    if prover.theory.get_head(atom).data is AtomKind.LIMIT:
        (partial,) = prover.theory.get_bodies(atom)
        prover.add_facts(prover.apply_rule(series_convergence(partial)), Poly.of(atom))


@register_forward_rule(AtomKind.FUNCTION)
def lower_digamma_argument(prover: Prover, atom: Atom) -> bool:
    argument = prover.theory.get_bodies(atom)[0]
    if prover.theory.get_head(atom).data != "digamma" or not 1 <= argument.terms.get((), 0) <= 20:
        return False
    return prover.add_facts(prover.apply_rule(digamma_recurrence(argument - 1)), Poly.of(atom))
