"""Independence, the tower rule and moments of named distributions.

`number` is an index into `theory.claims`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from bvsym.kernel.convergence.integrability import get_expectation_premises
from bvsym.kernel.distributions import BoundDistribution
from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.expectations import (
    Member,
    build_conditioning,
    expectation,
    get_conditioning_variables,
    get_events,
    get_random_members,
    is_covered,
    is_measurable,
    match_member,
)
from bvsym.kernel.normal_form.integrals import divergent
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, Poly
from bvsym.kernel.statements import Inference, InferenceError, require, restrict, rule, zero
from bvsym.kernel.theory import Theory
from bvsym.kernel.translation import Bindings
from bvsym.terms.claims import FAMILY_PREDICATES, DistributionClaim, Independence, Property
from bvsym.terms.term import Term


class Side(NamedTuple):
    """A subset of the factors under an expectation, with a subset of its conditioning set."""

    factors: Poly
    given: Poly


def get_term_members(theory: Theory, term: Term, bindings: Bindings) -> list[Member]:
    return [
        member
        for part in theory.translate_arguments(term, bindings, True)
        if (member := match_member(theory, part))
    ]


def _split_expectation(
    theory: Theory, left: Side, right: Side, shared: Poly
) -> tuple[set[Member], set[Member], Poly]:
    """Return the members of `left` and of `right`, and a polynomial that is 0 if the two sets are
    independent.
    """
    known = [
        member
        for part in get_conditioning_variables(theory, shared)
        if (member := match_member(theory, part))
    ]
    left_members = set().union(*(get_random_members(theory, poly) for poly in (*left, shared)))
    right_members = {
        member
        for poly in right
        for member in get_random_members(theory, poly)
        if not is_covered(known, member)
    }
    givens = (left.given, right.given, shared)
    require(all(c == 1 for given in givens for c in given.terms.values()))
    require(len(get_events(theory, Poly.sum(givens))) < 2)  # one null event would void the other
    joint = expectation(theory, left.factors * right.factors, Poly.sum(givens))
    apart = (expectation(theory, side.factors, side.given + shared) for side in (left, right))
    return left_members, right_members, joint - Poly.product(apart)


@rule("independence")
def independent_parts(
    theory: Theory, number: int, indices: Sequence[Poly], left: Side, right: Side, shared: Poly
) -> Inference:
    claim = theory.cite_claim(number)
    if not isinstance(claim, Independence):
        raise InferenceError
    bindings, inside = theory.instantiate_scope(claim.scope, indices)
    left_members, right_members, difference = _split_expectation(theory, left, right, shared)
    parts = [get_term_members(theory, part, bindings) for part in claim.parts]
    taken = [any(is_covered(part, member) for member in right_members) for part in parts]
    for side, is_right in ((right_members, True), (left_members, False)):
        allowed = [
            prefix for part, took in zip(parts, taken, strict=True) if took is is_right for prefix in part
        ]
        require(all(is_covered(allowed, member) for member in side))
    return [], [restrict(inside, zero(difference))]


def _get_family_positions(
    theory: Theory, claim: object, members: set[Member]
) -> tuple[list[tuple[Poly, ...]], Poly]:
    """Return the indices of `members` in the family of `claim`, and the indicator that all are in range."""
    if not isinstance(claim, Property) or claim.predicate not in FAMILY_PREDICATES:
        raise InferenceError
    depth = len(claim.scope.ranges)
    starts = {tuple(index for index in arguments[:depth] if index is not None) for _, arguments in members}
    positions = sorted(starts, key=lambda position: [index.key for index in position])
    instances = [theory.instantiate_scope(claim.scope, position) for position in positions]
    allowed = [
        prefix
        for position, (bindings, _) in zip(positions, instances, strict=True)
        for prefix in get_term_members(theory, claim.term, bindings)
        if prefix[1] == position
    ]
    require(depth and all(is_covered(allowed, member) for member in members))
    return positions, Poly.product(inside for _, inside in instances)


@rule("independence")
def independent_members(theory: Theory, number: int, left: Side, right: Side) -> Inference:
    *sides, difference = _split_expectation(theory, left, right, ZERO)
    (left_members, inside), (right_members, within) = (
        _get_family_positions(theory, theory.cite_claim(number), side) for side in sides
    )
    same = (
        Poly.product(theory.indicate_zero(i - j) for i, j in zip(a, b, strict=True))
        for a in left_members
        for b in right_members
    )
    return [], [restrict(inside * within * Poly.product(1 - each for each in same), zero(difference))]


@rule("independence")
def independent_factors(theory: Theory, number: int, factor: Poly, index: int) -> Inference:
    positions, inside = _get_family_positions(
        theory, theory.cite_claim(number), get_random_members(theory, factor)
    )
    require(positions == [(variable_poly(index),)] and inside == ONE)
    joint = expectation(theory, scalars.product(theory, factor, index))
    return [], [zero(joint - scalars.product(theory, expectation(theory, factor), index))]


@rule("the members of the family have one distribution")
def identical_distribution(theory: Theory, number: int, body: Poly, to: tuple[Poly, ...]) -> Inference:
    claim = theory.cite_claim(number)
    require(isinstance(claim, Property) and claim.predicate == "iid")
    positions, inside = _get_family_positions(theory, claim, get_random_members(theory, body))
    require(len(positions) == 1)
    members = {symbol for symbol, _ in get_random_members(theory, body)}
    bindings, within = theory.instantiate_scope(claim.scope, to)
    # The same symbols must make up the member at both positions.
    require(
        members <= {symbol for symbol, at in get_term_members(theory, claim.terms[0], bindings) if at == to}
    )

    def move_atom(atom: Atom) -> Poly | None:
        head = theory.get_head(atom)
        if not head.random_symbols:
            return None
        require(head.kind != AtomKind.EXPECTATION)
        bound, bodies = theory.open_atom(atom)
        if head.kind == AtomKind.SYMBOL and head.data.random:
            bodies = (*to, *bodies[len(to) :])
        return theory.build_atom(
            head.kind, head.data, bound, [theory.replace_atoms(part, move_atom) for part in bodies]
        )

    difference = expectation(theory, body) - expectation(theory, theory.replace_atoms(body, move_atom))
    return [], [restrict(inside * within, zero(difference))]


@rule("the tower rule")
def tower_property(theory: Theory, weight: Poly, body: Poly, finer: Poly, coarser: Poly) -> Inference:
    known = get_conditioning_variables(theory, finer)
    require(len(known) == len(finer.terms))
    require(all(is_measurable(theory, part, known) for part in (weight, *map(Poly.of, coarser.atoms))))
    inner = expectation(theory, body, finer)
    convergence = get_expectation_premises(theory, weight * body, coarser)
    return convergence, [zero(expectation(theory, weight * (inner - body), coarser))]


@rule("conditioning on an event")
def conditioning_on_event(theory: Theory, body: Poly, given: Poly) -> Inference:
    """E[body | A, F] P(A | F) = E[body 1_A | F], where `given` holds the event A and the variables F."""
    events = get_events(theory, given)
    require(len(events) == 1)
    (event,), others = events, build_conditioning(theory, get_conditioning_variables(theory, given))
    weighted = expectation(theory, body, given) * expectation(theory, event, others)
    return [zero(event * event - event)], [zero(weighted - expectation(theory, body * event, others))]


def instantiate_distribution(
    theory: Theory, number: int, indices: Sequence[Poly]
) -> tuple[DistributionClaim, Bindings, Poly]:
    claim = theory.cite_claim(number)
    if not isinstance(claim, DistributionClaim) or claim.name == "moments":
        raise InferenceError
    return claim, *theory.instantiate_scope(claim.scope, indices)


@rule("the moments of the declared distribution")
def distribution_moment(theory: Theory, number: int, indices: Sequence[Poly], power: int) -> Inference:
    claim, bindings, inside = instantiate_distribution(theory, number, indices)
    require(claim.term.scalar and power > 0)
    parameters = [theory.translate_scalar(parameter, bindings) for parameter in claim.parameters]
    body = theory.translate_scalar(claim.term, bindings) ** power
    given = theory.translate_conditioning(claim.given, bindings)
    mean = expectation(theory, body, given)
    moment, exists = BoundDistribution(theory, claim.name, parameters).get_moment(power)
    conclusions = [zero(mean - moment)]
    if not any(map(theory.get_random_symbols, parameters)):
        conclusions.append(zero(divergent(theory, AtomKind.EXPECTATION, (), (body, given))))
    return [], [restrict(inside * exists, conclusion) for conclusion in conclusions]


@rule("the moments of a Gaussian vector (Stein's lemma)")
def gaussian_moment_recurrence(
    theory: Theory, number: int, indices: Sequence[Poly], positions: Sequence[Poly]
) -> Inference:
    """The recurrence for the mean of the product of the entries at `positions` of a Gaussian vector."""
    claim, bindings, inside = instantiate_distribution(theory, number, indices)
    require(
        claim.name == "normal"
        and all(theory.is_integer(k) and not theory.get_random_symbols(k) for k in positions)
    )
    z, mean, covariance = (
        theory.translate_matrix(term, bindings) for term in (claim.term, *claim.parameters)
    )
    given = theory.translate_conditioning(claim.given, bindings)
    inside *= Poly.product(theory.indicate_between(ONE, position, z.rows) for position in positions)

    def build_mean_without(*left_out: int) -> Poly:
        entries = (z.get_entry(position, ONE) for k, position in enumerate(positions) if k not in left_out)
        return expectation(theory, Poly.product(entries), given)

    pairs = (
        covariance.get_entry(positions[0], positions[k]) * build_mean_without(0, k)
        for k in range(1, len(positions))
    )
    difference = (
        build_mean_without() - mean.get_entry(positions[0], ONE) * build_mean_without(0) - Poly.sum(pairs)
    )
    return [], [restrict(inside, zero(difference))]
