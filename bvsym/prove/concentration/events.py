"""The events whose probabilities a goal mentions, and their decomposition into simpler ones."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Poly
from bvsym.kernel.rules.bounds import indicator_bounds, monotone_condition
from bvsym.kernel.rules.cases import abs_case_split, rescaled_condition
from bvsym.kernel.rules.maxima import indicator_of_maximum, maximum_below_sum, union_as_maximum
from bvsym.kernel.statements import Application, Fact, nonnegative
from bvsym.kernel.theory import Theory
from bvsym.kernel.translation import Bindings
from bvsym.prove.denominators import collect_by_power
from bvsym.prove.inequalities.sign_arithmetic import (
    add_inequalities,
    derive_nonnegative,
    multiply_facts,
    sum_fact,
)
from bvsym.prove.inequalities.syntactic_squares import collect_source_terms
from bvsym.prove.prover import Prover, cache_per_search
from bvsym.prove.rewriting import RewriteStep, combine_steps
from bvsym.terms import build
from bvsym.terms.term import Op, Term


class Event(NamedTuple):
    """`excess` > 0 if `is_strict`, otherwise `excess` >= 0."""

    excess: Poly
    is_strict: bool

    @property
    def complement(self) -> Event:
        return Event(-self.excess, not self.is_strict)

    def indicate(self, theory: Theory) -> Poly:
        if self.is_strict:
            return theory.indicate_positive(self.excess)
        return 1 - theory.indicate_positive(-self.excess)


class Probability(NamedTuple):
    """The probability given `given` of `event`, which is the source term `indicator` at `bindings`."""

    event: Event
    given: Poly
    indicator: Term
    bindings: Bindings


class Cover(NamedTuple):
    """`fact` bounds an indicator by the sum of those of `events`, each summed over its indices."""

    fact: Fact | None
    events: list[tuple[Event, list[int]]]


@cache_per_search
def find_probabilities(prover: Prover) -> list[Probability]:
    """Return the probabilities of inequalities in the goal."""
    theory = prover.theory
    nodes = {
        node
        for term in theory.goal.terms
        for node in term.walk()
        if node.op is Op.EXPECTATION
        and (body := node.args[0].unwrapped).op is Op.INDICATOR
        and "<" in body.data
    }
    probabilities = []
    for node, bindings in collect_source_terms(prover) if nodes else ():
        if node in nodes:
            indicator = node.args[0].unwrapped
            low, high = (theory.translate_scalar(side, bindings) for side in indicator.args)
            given = theory.translate_conditioning(node.given, bindings)
            probabilities.append(
                Probability(Event(high - low, indicator.data == "<"), given, indicator, bindings)
            )
    return probabilities


def derive_indicator_bounds(prover: Prover, event: Event) -> tuple[Fact, Fact, Fact]:
    """Return the facts that the indicator A of `event`, 1 - A and A times the excess are nonnegative."""
    if event.is_strict:
        indicator, complement, weighted, _ = prover.apply_rule(indicator_bounds(event.excess))
    else:
        complement, indicator, _, weighted = prover.apply_rule(indicator_bounds(-event.excess))
    return indicator, complement, weighted


def equate_events(prover: Prover, application: Application, event: Event) -> Fact | None:
    """Return the conclusion of `application`, a rule that equates two conditions, that concerns `event`."""
    facts = prover.apply_rule(application)
    return facts[not event.is_strict] if facts else None


def simplify_event(prover: Prover, probability: Probability) -> tuple[Event, list[Fact]]:
    """Undo a monotone function on both sides. Also return the equation between the indicators, if any."""
    theory, event, bindings = prover.theory, probability.event, probability.bindings
    sides = [side.unwrapped for side in probability.indicator.args]
    low, high = (theory.translate_scalar(side, bindings) for side in sides)
    for kind, inverse in permutations((AtomKind.EXP, AtomKind.LOG)):
        arguments = [argument for side in sides if (argument := match_function(side, kind))]
        if len(arguments) == 2:
            inner_low, inner_high = (theory.translate_scalar(argument, bindings) for argument in arguments)
            if fact := equate_events(prover, monotone_condition(kind, inner_high, inner_low), event):
                return event._replace(excess=inner_high - inner_low), [fact]
        elif any(argument.random for argument in arguments):
            excess = theory.apply_function(inverse, high) - theory.apply_function(inverse, low)
            if fact := equate_events(prover, monotone_condition(inverse, high, low), event):
                return event._replace(excess=excess), [combine_steps([RewriteStep.from_fact(fact, -ONE)])]
    if any(side.random and _is_square(side) for side in sides):
        roots = (
            build.function("abs", s.args[0]) if _is_square(s) else build.function("sqrt", s) for s in sides
        )
        low, high = (theory.translate_scalar(root, bindings) for root in roots)
        if fact := equate_events(prover, rescaled_condition(event.excess, high - low, high + low), event):
            return event._replace(excess=high - low), [fact]
    return event, []


def _is_square(term: Term) -> bool:
    return term.op is Op.POWER and term.args[1] is build.number(2)


def match_function(term: Term, kind: AtomKind) -> Term | None:
    if kind is AtomKind.EXP and term.op is Op.POWER and term.args[0].unwrapped is build.EULER:
        return term.args[1]
    return term.args[0] if term.op is Op.FUNCTION and term.data == kind else None


def cover_event(prover: Prover, event: Event, splits_absolute: bool) -> Cover:
    """Apply the union bound to a maximum in `event` and, if `splits_absolute`, to an absolute value."""
    theory = prover.theory
    for atom in event.excess.atoms:
        head, parts = theory.get_head(atom), collect_by_power(event.excess, atom)
        is_splittable = head.kind is AtomKind.MAXIMUM or (head.kind is AtomKind.ABS and splits_absolute)
        if not (is_splittable and head.random_symbols and max(parts) == 1):
            continue
        if not prover.prove_statement(nonnegative(parts[1])):
            continue
        bound, (body,) = theory.open_atom(atom)
        values = [body] if bound else [body, -body]
        branches = [event._replace(excess=parts.get(0, ZERO) + parts[1] * value) for value in values]
        if bound:
            t = theory.create_variable(None)
            function = event._replace(excess=parts.get(0, ZERO) + parts[1] * variable_poly(t)).indicate(
                theory
            )
            using = derive_indicator_bounds(prover, branches[0])
            fact = prover.derive_fact(maximum_below_sum(function, t, body, *bound), using=using)
        else:
            above, below, _ = derive_indicator_bounds(prover, Event(body, True))
            first, second = (derive_indicator_bounds(prover, branch)[0] for branch in branches)
            (equation,) = prover.apply_rule(abs_case_split(atom, -event.indicate(theory)))
            slack = [multiply_facts(prover, pair) for pair in ([below, first], [above, second])]
            fact = add_inequalities(prover, [derive_nonnegative(prover, equation), *slack])
        covers = [cover_event(prover, branch, splits_absolute) for branch in branches]
        facts = [sum_fact(prover, cover.fact, bound) for cover in covers]
        events = [(leaf, [*bound, *indices]) for cover in covers for leaf, indices in cover.events]
        return Cover(add_inequalities(prover, [fact, *facts]), events)
    return Cover(prover.prove_statement(nonnegative(ZERO)), [(event, [])])


def generate_maximum_equations(prover: Prover, event: Event) -> Iterator[Fact]:
    """Yield equations that write the indicator of a maximum in `event` as a maximum and as a product."""
    theory = prover.theory
    for atom in event.excess.atoms:
        if theory.get_head(atom).kind is AtomKind.MAXIMUM and event.excess.terms.get(((atom, 1),), 0) > 0:
            (index,), (body,) = theory.open_atom(atom)
            branch = event._replace(excess=theory.replace_atoms(event.excess, {atom: body}.get))
            for fact in prover.apply_rule(indicator_of_maximum(branch.excess, index, event.is_strict)):
                yield fact
                for union in prover.apply_rule(union_as_maximum(branch.indicate(theory), index)):
                    yield combine_steps([RewriteStep.from_fact(fact), RewriteStep.from_fact(union, -ONE)])


def generate_union_equations(prover: Prover, poly: Poly) -> Iterator[tuple[Fact, Poly, int]]:
    """Yield the equation of each union in `poly` with a maximum, and the term and index of that."""
    theory = prover.theory
    for atom in poly.atoms:
        if theory.get_head(atom).kind is AtomKind.PRODUCT:
            (index,), (factor,) = theory.open_atom(atom)
            if all(inner[0] < 0 for inner in factor.atoms):
                for fact in prover.apply_rule(union_as_maximum(1 - factor, index)):
                    yield fact, 1 - factor, index
