"""Inequalities for the maximum of a term over an index."""

from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Atom
from bvsym.kernel.normal_form.scalars import reciprocal
from bvsym.kernel.rules.maxima import maximum_attained, maximum_upper_bound
from bvsym.kernel.statements import Fact, Sign, Statement, nonnegative
from bvsym.prove.denominators import collect_by_power
from bvsym.prove.inequalities.sign_arithmetic import add_inequalities, multiply_facts, sum_fact, transfer_sign
from bvsym.prove.prover import Prover, register_forward_rule, register_tactic


@register_forward_rule(AtomKind.MAXIMUM)
def add_maximum_bound(prover: Prover, atom: Atom) -> None:
    (index,), (term,) = prover.theory.open_atom(atom)
    prover.add_facts(prover.apply_rule(maximum_upper_bound(term, index)))


@register_tactic(Sign.NONNEGATIVE, Sign.POSITIVE, order=43)
def prove_for_each_term(prover: Prover, statement: Statement) -> Fact | None:
    """Replace a maximum by an arbitrary one of its terms. Those with a negative coefficient go first."""
    theory, (sign, poly) = prover.theory, statement
    maxima = [atom for atom in poly.atoms if theory.get_head(atom).kind is AtomKind.MAXIMUM]
    if not maxima:
        return None
    atom = min(maxima, key=lambda atom: min(c for m, c in poly.terms.items() if atom in dict(m)))
    (index,), (term,), t = *theory.open_atom(atom), theory.create_variable(None)
    function = theory.replace_atoms(poly, {atom: variable_poly(t)}.get)
    return prover.derive_fact(maximum_attained(Statement(sign, function), t, term, index), level=prover.level)


@register_tactic(Sign.NONNEGATIVE, Sign.POSITIVE, order=42)
def prove_by_one_term(prover: Prover, statement: Statement) -> Fact | None:
    """Bound a maximum from below, by its term at an index of the goal or by its mean."""
    theory, (sign, poly) = prover.theory, statement
    maxima = [atom for atom in poly.atoms if theory.get_head(atom).kind is AtomKind.MAXIMUM]
    if any(c < 0 and atom in maxima for m, c in poly.terms.items() for atom, _ in m):
        return None
    for atom in maxima:
        parts = collect_by_power(poly, atom)
        if max(parts) > 1 or not (coefficient := prover.prove_statement(nonnegative(parts[1]))):
            continue
        (index,), (term,) = theory.open_atom(atom)
        if not (bound := prover.derive_fact(maximum_upper_bound(term, index))):
            continue
        positions = [*map(variable_poly, sorted(poly.variables)), *prover.order.collect_fixed_indices(poly)]
        inverse_count = prover.prove_statement(nonnegative(reciprocal(theory, theory.get_range(index))))
        mean = multiply_facts(prover, [sum_fact(prover, bound, [index]), inverse_count])
        for lemma in (*(prover.instantiate(bound, {index: each}) for each in dict.fromkeys(positions)), mean):
            if scaled := multiply_facts(prover, [lemma, coefficient]):
                rest = prover.reduce(poly - scaled.poly).normal
                proof = (
                    None
                    if atom in rest.atoms
                    else prover.prove_statement(Statement(sign, rest), prover.level)
                )
                if fact := transfer_sign(prover, add_inequalities(prover, [proof, scaled]), poly):
                    return fact
    return None
