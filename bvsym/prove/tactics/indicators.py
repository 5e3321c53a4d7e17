"""Forward rules for indicators, and for functions of two-valued quantities."""

from collections.abc import Iterator
from fractions import Fraction

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import VALUE
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Atom, Poly
from bvsym.kernel.rules.cases import (
    abs_case_split,
    exclusive_events,
    indicator_of_nonnegative,
    indicator_of_nonzero,
    sign_of_product,
    substitution_under_event,
    substitution_under_indicator,
    trichotomy,
    two_point_interpolation,
)
from bvsym.kernel.statements import nonnegative
from bvsym.prove.prover import NETWORK_RULES, Prover, StateKey, register_forward_rule
from bvsym.prove.tensor_networks import TensorNetwork, to_poly

_VISITED_CONDITIONS = StateKey[list[Poly]](list)


def _has_only_indices(difference: Poly) -> bool:
    return all(atom[0] == VALUE for atom in difference.atoms)


def _walk_scalar_atoms(prover: Prover, poly: Poly) -> Iterator[Atom]:
    """Yield the atoms of `poly`, descending into the arguments of scalar functions."""
    for atom in poly.atoms:
        yield atom
        head = prover.theory.get_head(atom)
        if not head.ranges and head.kind not in (AtomKind.EXPECTATION, AtomKind.SYMBOL):
            for body in prover.theory.get_bodies(atom):
                yield from _walk_scalar_atoms(prover, body)


def _solve_for_symbols(prover: Prover, difference: Poly) -> Iterator[tuple[Atom, Poly]]:
    """Yield each symbol for which `difference` = 0 can be solved, with its value.

    Random symbols come first.
    """
    theory = prover.theory
    for atom in sorted(
        difference.atoms, key=lambda atom: (not theory.get_head(atom).random_symbols, -atom[0])
    ):
        if theory.get_head(atom).kind == AtomKind.SYMBOL and (slope := difference.terms.get(((atom, 1),))):
            value = Poly.of(atom) - difference * (1 / Fraction(slope))
            if atom[0] not in prover.order.collect_heads(value):
                yield atom, value


@register_forward_rule(*scalars.FUNCTIONS, AtomKind.ZERO, AtomKind.POSITIVE, order=30)
def linearize_two_valued(prover: Prover, atom: Atom) -> bool:
    """Rewrite a function of a two-valued quantity, such as a label, as a linear function of it."""
    for x in (
        x
        for x in _walk_scalar_atoms(prover, Poly.of(atom))
        if prover.theory.get_head(x).kind == AtomKind.SYMBOL
    ):
        single = Poly.of(x)
        _, factors = scalars.factorize(single * single - prover.reduce(single * single).normal)
        ends = [
            value
            for part, _ in factors
            for _, value in _solve_for_symbols(prover, part)
            if value.constant is not None
        ]
        if len(ends) == len(factors) == 2:
            facts = prover.apply_rule(two_point_interpolation(x, ends[0], ends[1], Poly.of(atom)))
            if prover.add_facts([fact for fact in facts if fact.poly], Poly.of(atom)):
                return True
    return False


@register_forward_rule(AtomKind.ZERO, AtomKind.POSITIVE, order=35)
def split_condition(prover: Prover, atom: Atom) -> bool:
    """Split a condition on a product by its factors."""
    theory, single = prover.theory, Poly.of(atom)
    (difference,) = theory.get_bodies(atom)
    _, factors = scalars.factorize(difference)
    if sum(power for _, power in factors) > 1:
        first = factors[0][0]
        rest = Poly.product(part ** (power - (part == first)) for part, power in factors)
        facts = prover.apply_rule(sign_of_product(first, rest if first * rest == difference else -rest))
        return prover.add_facts([fact for fact in facts if atom in fact.poly.atoms], single)
    return False


@register_forward_rule(AtomKind.ZERO, AtomKind.POSITIVE, order=15)
def split_absolute_value(prover: Prover, atom: Atom) -> bool:
    """Split a condition on an absolute value by its sign, before rewriting turns that into indicators."""
    theory, single = prover.theory, Poly.of(atom)
    (difference,) = theory.get_bodies(atom)
    if sum(power for _, power in scalars.factorize(difference)[1]) > 1:
        return False
    absolute_values = (inner for inner in difference.atoms if theory.get_head(inner).kind == AtomKind.ABS)
    return any(
        prover.add_facts(prover.apply_rule(abs_case_split(absolute_value, single)), single)
        for absolute_value in absolute_values
    )


@register_forward_rule(AtomKind.ZERO)
def decide_equality_indicator(prover: Prover, atom: Atom) -> None:
    (difference,) = prover.theory.get_bodies(atom)
    if not _has_only_indices(difference) and not prover.add_facts(
        prover.apply_rule(indicator_of_nonzero(difference)), Poly.of(atom)
    ):
        _add_exclusions(prover, difference)


@register_forward_rule(AtomKind.POSITIVE)
def decide_inequality_indicator(prover: Prover, atom: Atom) -> None:
    (difference,) = prover.theory.get_bodies(atom)
    for side in (difference, -difference):
        if prover.prove_statement(nonnegative(side)):
            prover.add_facts(prover.apply_rule(indicator_of_nonnegative(side)), Poly.of(atom))
            return
    *cases, absolute_value = prover.apply_rule(trichotomy(difference))
    prover.add_facts(cases)
    if not prover.theory.is_integer(difference):
        prover.add_facts([absolute_value], scalars.absolute(prover.theory, difference))
        _add_exclusions(prover, difference)


def _add_exclusions(prover: Prover, difference: Poly) -> None:
    """Derive which previously visited conditions exclude `difference` > 0 or its complement."""
    visited = prover.get_state(_VISITED_CONDITIONS)
    if difference in visited or -difference in visited or prover.theory.is_integer(difference):
        return
    visited.append(difference)
    for other in visited[:-1][-6:]:
        shared = (monomial for monomial in difference.terms if monomial and monomial in other.terms)
        for ratio in dict.fromkeys(Fraction(difference.terms[m]) / other.terms[m] for m in shared):
            for sign in (1, -1):
                x, y = difference * sign, other * (-ratio * sign)
                prover.add_facts(
                    prover.apply_rule(exclusive_events(x, y, True))
                    or prover.apply_rule(exclusive_events(x, y, False))
                )


def substitute_under_indicator(prover: Prover, network: TensorNetwork) -> None:
    """Substitute t for x in a product with the indicator of x = t."""
    theory = prover.theory
    for atom, _ in network.factors if len(network.factors) > 1 else ():
        if len(atom) == 1 and theory.get_head(atom).kind == AtomKind.ZERO:
            rest = to_poly(tuple(factor for factor in network.factors if factor[0] != atom))
            for x, value in list(_solve_for_symbols(prover, theory.get_bodies(atom)[0]))[:1]:
                if x[0] in prover.order.collect_heads(rest):
                    prover.add_facts(
                        prover.apply_rule(substitution_under_indicator(x, value, rest)),
                        to_poly(network.factors),
                    )


NETWORK_RULES.append(substitute_under_indicator)


@register_forward_rule(AtomKind.EXPECTATION, order=25)
def substitute_under_event(prover: Prover, atom: Atom) -> bool:
    theory = prover.theory
    body, given = theory.get_bodies(atom)
    for event in (each for each in given.atoms if theory.get_head(each).kind == AtomKind.EVENT):
        difference = scalars.match_argument(theory, theory.get_bodies(event)[0], AtomKind.ZERO)
        for x, value in list(_solve_for_symbols(prover, difference))[:1] if difference else ():
            if x[0] in prover.order.collect_heads(body):
                facts = prover.apply_rule(substitution_under_event(x, value, body, given - Poly.of(event)))
                return prover.add_facts([fact for fact in facts if fact.poly], Poly.of(atom))
    return False
