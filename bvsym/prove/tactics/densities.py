"""Expectations under declared distributions, as integrals or from mass functions."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain

from bvsym.kernel.normal_form import expectations, scalars
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.integrals import BINDING, replace_nested_atoms
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ONE, Atom, Poly
from bvsym.kernel.rules.densities import (
    atomless_distribution,
    distribution_function,
    expectation_by_density,
    gaussian_projection,
    holder_integrability,
    moment_generating_function,
    probability_mass,
)
from bvsym.kernel.rules.probability import distribution_moment
from bvsym.kernel.statements import Application, Fact, Sign, Statement
from bvsym.prove.antiderivatives import decompose_monomial, get_coefficients
from bvsym.prove.prover import Prover, register_forward_rule, register_tactic
from bvsym.prove.tactics.expectations import find_related_hypotheses, generate_scope_indices
from bvsym.prove.tactics.integrals import add_rule_for_atom, find_breakpoints
from bvsym.terms.claims import Claim, DistributionClaim
from bvsym.terms.distributions import DISTRIBUTIONS
from bvsym.terms.term import Op

_MAX_VALUES = 50


def _has_integral(claim: Claim) -> bool:
    return any(node.op is Op.INTEGRAL for term in claim.terms for node in term.walk())


def _collect_random_atoms(prover: Prover, poly: Poly) -> Iterator[Atom]:
    """Yield the random symbols in `poly`, and the binders that contain some."""
    theory = prover.theory
    for atom in (atom for atom in poly.atoms if theory.get_head(atom).random_symbols):
        head = theory.get_head(atom)
        if head.ranges or head.kind in BINDING or (head.kind == AtomKind.SYMBOL and head.data.random):
            yield atom
        else:
            for body in theory.get_bodies(atom):
                yield from _collect_random_atoms(prover, body)


def _generate_density_applications(prover: Prover, atom: Atom) -> Iterator[Application]:
    """Yield applications of the rule that rewrites the expectation `atom` as an integral."""
    theory = prover.theory
    body, given = theory.get_bodies(atom)
    known = expectations.get_conditioning_variables(theory, given)
    entries = [Poly.of(each) for each in dict.fromkeys(_collect_random_atoms(prover, body))]
    goal_has_integral = _has_integral(theory.goal)
    for number, claim in find_related_hypotheses(prover, atom):
        if isinstance(claim, DistributionClaim) and claim.term.scalar:
            for indices in generate_scope_indices(prover, claim, [body]):
                values = {span.variable.data: k for span, k in zip(claim.scope.ranges, indices, strict=True)}
                variable = theory.translate_scalar(claim.term, values)
                others = [
                    each
                    for each in entries
                    if each != variable and not expectations.is_measurable(theory, each, known)
                ]
                if known and not claim.given:
                    others = [] if others or variable in known else known
                for standard in (not goal_has_integral, goal_has_integral) if variable in entries else ():
                    yield expectation_by_density(number, indices, body, others, standard)


def _derive_gaussian_projections(prover: Prover, atom: Atom) -> Iterator[list[Fact]]:
    """Yield facts for a non-polynomial function of one linear form in a Gaussian vector."""
    theory, x = prover.theory, prover.theory.create_variable(None)
    body = theory.get_bodies(atom)[0]
    form, *others = dict.fromkeys(_collect_random_atoms(prover, body))
    for number, claim in (
        find_related_hypotheses(prover, atom) if not others and body.atoms != (form,) else ()
    ):
        if isinstance(claim, DistributionClaim) and claim.name == "normal" and not claim.term.scalar:
            row = theory.create_variable(theory.translate_size(claim.term.shape.rows))

            def unit(entry: Atom, row: int = row) -> Poly | None:
                head = theory.get_head(entry)
                chosen = head.kind == AtomKind.SYMBOL and head.data.random and head.bodies
                return (
                    theory.indicate_zero(theory.get_bodies(entry)[-1] - variable_poly(row))
                    if chosen
                    else None
                )

            weights = Matrix(theory, replace_nested_atoms(theory, Poly.of(form), unit), row)
            function = replace_nested_atoms(
                theory, body, lambda each: variable_poly(x) if each == form else None
            )
            for indices in generate_scope_indices(prover, claim, [body]):
                yield prover.apply_rule(gaussian_projection(number, indices, weights, x, function))


@register_forward_rule(AtomKind.EXPECTATION, order=55)
def rewrite_expectation_as_integral(prover: Prover, atom: Atom) -> bool:
    theory = prover.theory
    body = theory.get_bodies(atom)[0]
    heads = (theory.heads[number] for number in prover.order.collect_heads(body))
    arbitrary = {
        head.data.name
        for head in heads
        if head.kind == AtomKind.SYMBOL and head.random_symbols and not head.data.random
    }
    goal_has_integral = _has_integral(theory.goal)
    if (arbitrary and not goal_has_integral) or any(name.startswith(" ") for name in arbitrary):
        return False
    candidates = chain(
        (prover.apply_rule(each) for each in _generate_density_applications(prover, atom)),
        _derive_gaussian_projections(prover, atom),
    )
    for fact in chain.from_iterable(candidates):
        if atom not in fact.poly.atoms:
            continue
        # An unevaluated integral would block other rules for the expectation.
        left = prover.order.collect_heads(prover.reduce(fact.poly).normal)
        solved = all(theory.heads[number].kind != AtomKind.INTEGRAL for number in left)
        if solved or goal_has_integral:
            return prover.add_facts([fact], Poly.of(atom))
    return False


@register_forward_rule(AtomKind.EXPECTATION, order=54)
def evaluate_discrete_expectation(prover: Prover, atom: Atom) -> bool:
    """Evaluate exponentials and indicators of a variable with a discrete distribution."""
    theory = prover.theory
    body, x = theory.get_bodies(atom)[0], theory.create_variable(None)
    entries = set(_collect_random_atoms(prover, body))
    if len(entries) != 1 or all(theory.get_head(each).kind == AtomKind.SYMBOL for each in body.atoms):
        return False
    moved = replace_nested_atoms(theory, body, lambda each: variable_poly(x) if each in entries else None)
    line = get_coefficients(decompose_monomial(theory, moved, x).exponent, x, 1)
    roots = [
        -offset * scalars.reciprocal(theory, rate) for offset, rate in find_breakpoints(prover, moved, x)
    ]

    def generate_applications(number: int, indices: tuple[Poly, ...]) -> Iterator[Application]:
        if line and line[1]:
            yield moment_generating_function(number, indices, line[1])
        for root in roots:
            yield probability_mass(number, indices, root)
            if root.constant is not None and root.constant < _MAX_VALUES:
                yield distribution_function(number, indices, Fraction(root.constant))

    return any(
        add_rule_for_atom(prover, atom, application)
        for number, claim in find_related_hypotheses(prover, atom)
        if isinstance(claim, DistributionClaim) and DISTRIBUTIONS[claim.name].is_discrete
        for indices in generate_scope_indices(prover, claim, [body])
        for application in generate_applications(number, indices)
    )


@register_forward_rule(AtomKind.DIVERGENT)
def prove_moment_exists(prover: Prover, atom: Atom) -> None:
    theory, lead = prover.theory, Poly.of(atom)
    if theory.get_head(atom).data != AtomKind.EXPECTATION:
        return
    body, given = theory.get_bodies(atom)
    if any(
        add_rule_for_atom(prover, atom, application)
        for application in _generate_density_applications(prover, atom)
    ):
        return
    for number, claim in (
        find_related_hypotheses(prover, atom) if len(body.terms) == len(body.atoms) == 1 else ()
    ):
        ((_, power), *_) = next(iter(body.terms))
        for indices in generate_scope_indices(prover, claim, [body]):
            if add_rule_for_atom(prover, atom, distribution_moment(number, indices, power)):
                return
    products = []
    for monomial, coefficient in body.terms.items():
        groups: dict[frozenset[Atom], Poly] = {}
        for factor in (Poly({(factor,): 1}) for factor in monomial):
            key = frozenset(_collect_random_atoms(prover, factor))
            groups[key] = groups.get(key, ONE) * factor
        first, *others = list(groups.values()) or [ONE]
        products.append([first * coefficient, *others])
    prover.add_facts(prover.apply_rule(holder_integrability(products, given)), lead)


@register_tactic(Sign.NONZERO, order=35)
def prove_almost_surely_nonzero(prover: Prover, statement: Statement) -> Fact | None:
    theory, poly = prover.theory, statement.poly
    entries = [atom for atom in poly.atoms if theory.get_head(atom).random_symbols]
    if len(entries) != 1 or theory.get_head(entries[0]).kind != AtomKind.SYMBOL:
        return None
    candidates = (
        fact
        for number, claim in find_related_hypotheses(prover, entries[0])
        if isinstance(claim, DistributionClaim)
        for indices in generate_scope_indices(prover, claim, [poly])
        for fact in prover.apply_rule(atomless_distribution(number, indices, Poly.of(entries[0]) - poly))
    )
    return next((fact for fact in candidates if fact.statement == statement), None)
