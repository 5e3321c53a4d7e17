"""Forward rules for Stein's lemma and Gaussian conditioning."""

from bvsym.kernel.normal_form.integrals import is_arbitrary_function
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Atom, Poly
from bvsym.kernel.rules.gaussians import gaussian_conditioning, stein_lemma
from bvsym.prove.prover import Prover, register_forward_rule
from bvsym.prove.tactics.expectations import find_related_hypotheses, generate_scope_indices
from bvsym.terms.claims import DistributionClaim, Independence, Scope, get_free_symbols
from bvsym.terms.term import Op


@register_forward_rule(AtomKind.EXPECTATION, order=50)
def apply_stein_lemma(prover: Prover, atom: Atom) -> None:
    """Rewrite E[z g(z)], if the goal has the derivative of an arbitrary function."""
    theory = prover.theory
    body, given = theory.get_bodies(atom)
    functions = [inner for inner in body.atoms if is_arbitrary_function(theory, inner)]
    if given or len(functions) != 1 or len(body.atoms) != 2:
        return
    if not any(node.op is Op.DERIVATIVE for term in theory.goal.terms for node in term.walk()):
        return
    for number, claim in find_related_hypotheses(prover, atom):
        for indices in generate_scope_indices(prover, claim, [body]):
            facts = prover.apply_rule(stein_lemma(number, indices, functions[0]))
            prover.add_facts(facts, general=True)


@register_forward_rule(AtomKind.EXPECTATION, order=58)
def condition_gaussian(prover: Prover, atom: Atom) -> bool:
    theory = prover.theory
    body, given = theory.get_bodies(atom)
    factors = [Poly.of(inner) for inner, power in next(iter(body.terms)) for _ in range(min(power, 3))]
    if not given or len(factors) > 2 or prover.reduce(Poly.of(atom)).rounds:
        return False
    claims = {number: claim for number, claim in enumerate(theory.origins) if claim.scope == Scope()}
    normals = {k: c for k, c in claims.items() if isinstance(c, DistributionClaim) and c.name == "normal"}
    symbols = theory.get_random_symbols(body + given)
    for _ in normals:
        symbols = symbols.union(*(get_free_symbols(c) for c in normals.values() if c.term.free & symbols))
    numbers = sorted(
        (k for k, c in normals.items() if c.term.free & symbols), key=lambda k: len(normals[k].given)
    )
    if len(numbers) > 1:
        numbers += [
            k for k, c in claims.items() if isinstance(c, Independence) and get_free_symbols(c) & symbols
        ]
    return prover.add_facts(prover.apply_rule(gaussian_conditioning(numbers, factors, given)), Poly.of(atom))
