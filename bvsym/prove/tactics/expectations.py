"""Forward rules for expectations: independence, declared distributions and the tower property."""

from collections.abc import Iterator
from itertools import combinations, product

from bvsym.kernel.normal_form import expectations, scalars
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.expectations import (
    Member,
    get_conditioning_variables,
    get_random_members,
    is_covered,
    is_measurable,
    match_member,
)
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, KernelLimitError, Poly
from bvsym.kernel.rules.order import expectation_monotonicity
from bvsym.kernel.rules.probability import (
    Side,
    conditioning_on_event,
    distribution_moment,
    gaussian_moment_recurrence,
    get_term_members,
    identical_distribution,
    independent_factors,
    independent_members,
    independent_parts,
    tower_property,
)
from bvsym.kernel.statements import Application
from bvsym.prove.prover import NETWORK_RULES, Prover, cache_per_search, register_forward_rule
from bvsym.prove.tensor_networks import TensorNetwork, to_poly
from bvsym.terms.claims import FAMILY_PREDICATES, Claim, DistributionClaim, Independence, Property
from bvsym.terms.term import BINDERS, Op


def _split_expectation(prover: Prover, atom: Atom) -> tuple[list[Poly], list[Poly]]:
    """Return the factors under the expectation `atom`, and its conditioning terms."""
    body, given = prover.theory.get_bodies(atom)
    return [Poly({(factor,): 1}) for factor in next(iter(body.terms))], [
        Poly.of(each) for each in given.atoms
    ]


def generate_scope_indices(prover: Prover, claim: Claim, polys: list[Poly]) -> Iterator[tuple[Poly, ...]]:
    """Yield values for the scope of `claim`, from the indices of the random variables in `polys`."""
    indices = {
        index for poly in polys for _, at in get_random_members(prover.theory, poly) for index in at if index
    }
    candidates = sorted(filter(prover.theory.is_integer, indices), key=lambda index: index.key)
    return product(candidates, repeat=len(claim.scope.ranges))


def find_related_hypotheses(prover: Prover, atom: Atom) -> Iterator[tuple[int, Claim]]:
    symbols = prover.order.collect_symbols(Poly.of(atom))
    for number, claim in enumerate(prover.theory.origins):
        if any(symbol.random and symbol in symbols for term in claim.terms for symbol in term.free):
            yield number, claim


def _try_eliminate(prover: Prover, atom: Atom, application: Application) -> bool:
    """Add the conclusions of a rule that contain `atom`, and return whether they eliminate it."""
    facts = [fact for fact in prover.apply_rule(application) if atom in fact.poly.atoms]
    return prover.add_facts(facts, Poly.of(atom)) and atom not in prover.reduce(Poly.of(atom)).normal.atoms


@register_forward_rule(AtomKind.EXPECTATION, order=30)
def factor_by_independence(prover: Prover, atom: Atom) -> bool:
    theory = prover.theory
    factors, given = _split_expectation(prover, atom)
    if len(factors) + len(given) < 2:
        return False
    inside = {poly: get_random_members(theory, poly) for poly in factors + given}
    for number, claim in find_related_hypotheses(prover, atom):
        for indices in (
            generate_scope_indices(prover, claim, factors + given) if isinstance(claim, Independence) else ()
        ):
            values = {
                span.variable.data: index for span, index in zip(claim.scope.ranges, indices, strict=True)
            }
            parts = [get_term_members(theory, term, values) for term in claim.terms]
            present = [
                p for p in parts if any(is_covered(p, m) for members in inside.values() for m in members)
            ]
            for chosen in (c for size in range(1, min(len(present), 4)) for c in combinations(present, size)):
                allowed = [prefix for part in chosen for prefix in part]
                taken = [each for each in given if all(is_covered(allowed, m) for m in inside[each])]
                shared = Poly.sum(each for each in given if each not in taken)
                allowed += [
                    member
                    for part in get_conditioning_variables(theory, shared)
                    if (member := match_member(theory, part))
                ]
                right = [each for each in factors if all(is_covered(allowed, m) for m in inside[each])]
                left = Side(Poly.product(each for each in factors if each not in right), ZERO)
                sides = (left, Side(Poly.product(right), Poly.sum(taken)), shared)
                if (right or taken) and _try_eliminate(
                    prover, atom, independent_parts(number, indices, *sides)
                ):
                    return True
    return False


@register_forward_rule(AtomKind.EXPECTATION, order=35)
def factor_by_family_independence(prover: Prover, atom: Atom) -> bool:
    theory = prover.theory
    factors, given = _split_expectation(prover, atom)
    for number, claim in find_related_hypotheses(prover, atom):
        if not isinstance(claim, Property) or claim.predicate not in FAMILY_PREDICATES:
            continue
        depth = len(claim.scope.ranges)
        positions = {
            poly: {_get_member_indices(member, depth) for member in get_random_members(theory, poly)}
            for poly in factors + given
        }
        for start in positions.values():
            group = set(start)
            for _ in positions:
                group = group.union(*(others for others in positions.values() if others & group))
            sides = [
                Side(
                    Poly.product(each for each in factors if (positions[each] <= group) is inside),
                    Poly.sum(each for each in given if (positions[each] <= group) is inside),
                )
                for inside in (True, False)
            ]
            if sides[1] != Side(ONE, ZERO) and _try_eliminate(
                prover, atom, independent_members(number, *sides)
            ):
                return True
    return False


@register_forward_rule(AtomKind.EXPECTATION, order=37)
def factor_product_over_family(prover: Prover, atom: Atom) -> bool:
    """Factor the expectation of a product over an index, or of the exponential of a sum."""
    theory = prover.theory
    body, given = theory.get_bodies(atom)
    ((monomial, _),) = body.terms.items()
    index, factors = None, []
    for inner, power in monomial:
        kind, (bound, bodies) = theory.get_head(inner).kind, theory.open_atom(inner)
        if kind == AtomKind.EXP and len(bodies[0].terms) == 1:
            ((exponent, scale),) = bodies[0].terms.items()
            network = TensorNetwork.from_monomial(theory, exponent)
            bound, bodies = tuple(network.bound), (scalars.exp(theory, to_poly(network.factors) * scale),)
        if given or kind not in (AtomKind.EXP, AtomKind.PRODUCT) or len(bound) != 1:
            return False
        index = index or bound[0]
        factors.append(theory.substitute(bodies[0], {bound[0]: variable_poly(index)}) ** power)
    return index is not None and any(
        _try_eliminate(prover, atom, independent_factors(k, Poly.product(factors), index))
        for k, _ in find_related_hypotheses(prover, atom)
    )


def _get_member_indices(member: Member, depth: int) -> tuple[Poly | None, ...]:
    return member[1][:depth]


@register_forward_rule(AtomKind.EXPECTATION, order=40)
def evaluate_moment(prover: Prover, atom: Atom) -> bool:
    theory = prover.theory
    factors, _ = _split_expectation(prover, atom)
    powers = [next(iter(factor.terms))[0] for factor in factors]
    if any(theory.get_head(inner).kind != AtomKind.SYMBOL or power > 40 for inner, power in powers):
        return False
    for number, claim in find_related_hypotheses(prover, atom):
        if (
            not isinstance(claim, DistributionClaim)
            or len({theory.get_head(inner).data for inner, _ in powers}) > 1
        ):
            continue
        for indices in generate_scope_indices(prover, claim, factors):
            if claim.term.scalar:
                removed = len(powers) == 1 and _try_eliminate(
                    prover, atom, distribution_moment(number, indices, powers[0][1])
                )
            else:
                positions = [
                    position for inner, k in powers for position in theory.get_bodies(inner)[-1:] * k
                ]
                removed = bool(positions) and _try_eliminate(
                    prover, atom, gaussian_moment_recurrence(number, indices, positions)
                )
            if removed:
                return True
    return False


@register_forward_rule(AtomKind.EXPECTATION, order=60)
def rewrite_identically_distributed(prover: Prover, atom: Atom) -> bool:
    body, given = prover.theory.get_bodies(atom)
    if given or prover.reduce(Poly.of(atom)).rounds:
        return False
    for number, claim in find_related_hypotheses(prover, atom):
        if isinstance(claim, Property) and claim.predicate == "iid":
            try:
                first = tuple(prover.theory.translate_scalar(span.first, {}) for span in claim.scope.ranges)
            except KernelLimitError, KeyError:
                continue
            if _try_eliminate(prover, atom, identical_distribution(number, body, first)):
                return True
    return False


@register_forward_rule(AtomKind.EXPECTATION, order=45)
def apply_tower_property(prover: Prover, atom: Atom) -> None:
    theory = prover.theory
    body, given = theory.get_bodies(atom)
    factors, _ = _split_expectation(prover, atom)
    if given:
        prover.add_facts(prover.apply_rule(conditioning_on_event(body, given)))
    inners = [inner for inner in body.atoms if theory.get_head(inner).kind == AtomKind.EXPECTATION]
    for inner in inners:
        ((monomial, _),) = body.terms.items()
        weight = tuple((each, k - (each == inner)) for each, k in monomial if k > 1 or each != inner)
        inner_body, finer = theory.get_bodies(inner)
        prover.add_facts(prover.apply_rule(tower_property(to_poly(weight), inner_body, finer, given)))
    own = [theory.get_bodies(inner)[1] for inner in inners]
    for finer in dict.fromkeys(own + _collect_conditioning_terms(prover)):
        known = get_conditioning_variables(theory, finer)
        weights = [factor for factor in factors if is_measurable(theory, factor, known)]
        rest = Poly.product(factor for factor in factors if factor not in weights)
        if finer != given and rest != ONE:
            is_reducible = prover.reduce(expectations.expectation(theory, rest, finer)).rounds
            if is_reducible or finer in own:
                facts = prover.apply_rule(tower_property(Poly.product(weights), rest, finer, given))
                prover.add_facts(facts, Poly.of(atom) if is_reducible else None)


@cache_per_search
def _collect_conditioning_terms(prover: Prover) -> list[Poly]:
    """Return the conditioning terms of the goal and the hypotheses."""
    theory = prover.theory
    givens = [claim.given for claim in theory.origins if isinstance(claim, DistributionClaim)]
    nodes = [node for claim in (*theory.origins, theory.goal) for term in claim.terms for node in term.walk()]
    givens += [node.given for node in nodes if node.op in (Op.EXPECTATION, Op.COVARIANCE)]
    bound = {span.variable.data for claim in (*theory.origins, theory.goal) for span in claim.scope.ranges}
    bound |= {node.args[1].data for node in nodes if node.op in BINDERS}
    closed = (given for given in givens if given and all(bound.isdisjoint(term.free) for term in given))
    return [theory.translate_conditioning(given, {}) for given in dict.fromkeys(closed)]


def rewrite_under_expectation(prover: Prover, network: TensorNetwork) -> None:
    """Apply rules for sums of random products under an expectation."""
    theory = prover.theory
    expectation_atoms = [
        atom for atom, k in network.factors if k == 1 and theory.get_head(atom).kind == AtomKind.EXPECTATION
    ]
    if (
        not expectation_atoms
        or not network.bound
        or not any(
            rule.network.bound and theory.get_random_symbols(Poly({rule.lead: 1}))
            for rule in prover.rewriter.rules
        )
    ):
        return
    for atom in expectation_atoms:
        body, given = theory.get_bodies(atom)
        others = [factor for factor in network.factors if factor[0] != atom]
        tied = given.variables.union(
            *(other[1:] for other, _ in others if theory.get_head(other).random_symbols)
        )
        tied = tied.union(
            *(other[1:] for other, _ in others if theory.get_head(other).kind == AtomKind.EXPECTATION)
        )
        summed = [variable for variable in network.bound if variable not in tied]
        cofactor = to_poly(tuple(factor for factor in others if not set(summed).isdisjoint(factor[0][1:])))
        reduction = prover.reduce(theory.sum_over(body * cofactor, *summed))
        if reduction.rounds:
            fact = reduction.fact
            lead = expectations.expectation(theory, reduction.start, given)
            prover.add_facts(
                prover.apply_rule(expectation_monotonicity(fact.statement, given), using=[fact]), lead
            )


NETWORK_RULES.append(rewrite_under_expectation)
