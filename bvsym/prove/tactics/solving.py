"""Equation solving: cancellation of nonzero factors, and functions applied to both sides."""

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Poly
from bvsym.kernel.rules.logic import atom_congruence
from bvsym.kernel.statements import Fact, Sign, Statement, nonzero, zero
from bvsym.prove.denominators import clear_denominators
from bvsym.prove.derived_rules import cancel_factor
from bvsym.prove.prover import Prover, SearchLevel, register_tactic
from bvsym.prove.tactics.equations import is_hypothesis, retry_with_new_rules, simplify_to_numerator


def _collect_kinds(prover: Prover, poly: Poly) -> set[AtomKind]:
    return {prover.theory.get_head(atom).kind for atom in poly.atoms}


def _cancel_nonzero_factors(prover: Prover, fact: Fact) -> None:
    fraction = clear_denominators(prover, fact.poly)
    number, factors = scalars.factorize(fraction.numerator)
    # Some factor is 0, and it is usually the largest, so that one is tested only if another is not a unit.
    *smaller, largest = sorted(factors, key=lambda entry: len(entry[0].terms)) or [(ONE, 1)]
    units = [part**power for part, power in smaller if prover.prove_statement(nonzero(part))]
    if len(units) < len(smaller) and prover.prove_statement(nonzero(largest[0])):
        units.append(largest[0] ** largest[1])
    if fraction.steps or units:
        rest = Poly.product(part**power for part, power in factors if part**power not in units)
        unit = fraction.scale * Poly.product(units) * number
        prover.add_facts(cancel_factor(prover, fraction.reduction.rewrite_forward(fact), unit, rest))


@register_tactic(Sign.ZERO, order=42, level=SearchLevel.FULL)
@register_tactic(Sign.ZERO, order=20, level=SearchLevel.FULL)
def prove_by_revisiting_atoms(prover: Prover, statement: Statement) -> Fact | None:
    """Rewrite again, since a rule may apply inside an atom that was visited before the rule was added."""
    return retry_with_new_rules(prover, statement, version=0)


@register_tactic(Sign.ZERO, order=30, level=SearchLevel.FULL)
def prove_by_simplified_hypotheses(prover: Prover, statement: Statement) -> Fact | None:
    version = prover.rewriter.version
    for fact in [rule.fact for rule in prover.rewriter.rules if is_hypothesis(rule.fact)]:
        if AtomKind.LOG in _collect_kinds(prover, fact.poly):
            prover.add_facts(
                prover.apply_rule(atom_congruence(AtomKind.EXP, None, (), [fact.poly.primitive], [ZERO]))
            )
        _cancel_nonzero_factors(prover, fact)
    return retry_with_new_rules(prover, statement, version)


@register_tactic(Sign.ZERO, order=45, level=SearchLevel.FULL)
def prove_by_simplified_rules(prover: Prover, statement: Statement) -> Fact | None:
    version = prover.rewriter.version
    for fact in [rule.fact for rule in prover.rewriter.rules if len(rule.fact.poly.terms) < 5]:
        if AtomKind.RECIPROCAL not in _collect_kinds(prover, fact.poly):
            _cancel_nonzero_factors(prover, fact)
    return retry_with_new_rules(prover, statement, version)


@register_tactic(Sign.ZERO, order=47, level=SearchLevel.FULL)
@register_tactic(Sign.ZERO, order=32, level=SearchLevel.FULL)
def prove_by_inverse_function(prover: Prover, statement: Statement) -> Fact | None:
    """Prove logarithms equal by their exponentials, and roots equal by their squares."""
    theory, version = prover.theory, prover.rewriter.version
    rest = simplify_to_numerator(prover, statement.poly)[1].primitive
    if len(rest.terms) > 8:
        return None
    if AtomKind.LOG in _collect_kinds(prover, rest):
        prover.add_facts(
            prover.apply_rule(atom_congruence(AtomKind.LOG, None, (), [scalars.exp(theory, rest)], [ONE]))
        )
    roots = Poly(
        {
            m: c
            for m, c in rest.terms.items()
            if _collect_kinds(prover, Poly({m: c})) & {AtomKind.SQRT, AtomKind.ABS}
        }
    )
    if roots == rest and len(rest.terms) == 2:
        roots = Poly(dict([next(iter(rest.terms.items()))]))
    if roots and roots != rest:
        prover.add_facts(
            prover.apply_rule(atom_congruence(AtomKind.SQRT, None, (), [roots**2], [(rest - roots) ** 2]))
        )
    return retry_with_new_rules(prover, statement, version)


@register_tactic(Sign.ZERO, order=75, level=SearchLevel.FULL)
def prove_by_nonzero_vector(prover: Prover, statement: Statement) -> Fact | None:
    """Prove a scalar equal to 0 from its product with the squared norm of a nonzero vector in an equation."""
    if statement.poly.variables or AtomKind.SUM in _collect_kinds(prover, statement.poly):
        return None
    for fact in list(prover.sign_facts):
        norm = fact.poly
        is_norm = fact.sign is Sign.POSITIVE and norm.atom and _collect_kinds(prover, norm) == {AtomKind.SUM}
        if (
            not is_norm
            or norm.variables
            or prover.order.collect_symbols(norm).isdisjoint(prover.equation_symbols)
        ):
            continue
        if product := prover.prove_statement(zero(norm * statement.poly), SearchLevel.FULL):
            return next(iter(cancel_factor(prover, product, norm, statement.poly)), None)
    return None
