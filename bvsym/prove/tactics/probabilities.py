"""Tactics that replace the probabilities in a goal by equal ones, or by upper bounds.

They match the goal as it was written, so they run before it is rewritten, and only in a full search.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import combinations, permutations

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.expectations import expectation
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Poly
from bvsym.kernel.rules.cases import rescaled_condition
from bvsym.kernel.rules.maxima import maximum_below_sum
from bvsym.kernel.rules.order import product_monotonicity, square_nonnegative
from bvsym.kernel.statements import Fact, Sign, Statement, nonnegative, zero
from bvsym.prove.concentration import bounds
from bvsym.prove.concentration.events import (
    Event,
    Probability,
    cover_event,
    equate_events,
    find_probabilities,
    generate_maximum_equations,
    generate_union_equations,
    match_function,
    simplify_event,
)
from bvsym.prove.inequalities.sign_arithmetic import (
    add_inequalities,
    average_fact,
    derive_nonnegative,
    multiply_facts,
    sum_fact,
    transfer_sign,
)
from bvsym.prove.inequalities.syntactic_squares import collect_source_terms
from bvsym.prove.prover import Prover, SearchLevel, register_tactic
from bvsym.prove.rewriting import RewriteStep, combine_steps
from bvsym.terms import build
from bvsym.terms.term import Op

type _TailBound = Callable[[Event], Fact | None]


def _get_cofactor(poly: Poly, part: Poly) -> Poly:
    """Return the multiple of `part` that `poly` contains, judged by one monomial of `part`."""
    monomial = max(part.terms, default=())
    factors, scale = set(monomial), 1 / Fraction(part.terms[monomial]) if monomial else 0
    return (
        Poly({tuple(f for f in m if f not in factors): c for m, c in poly.terms.items() if factors <= set(m)})
        * scale
    )


def _generate_event_equations(prover: Prover) -> Iterator[Fact | None]:
    """Yield equations between the probabilities of the goal."""
    theory = prover.theory
    probabilities = [(p.given, *simplify_event(prover, p)) for p in find_probabilities(prover)]
    for given, event, _ in probabilities:
        for side in (event, event.complement):
            yield from (
                average_fact(prover, fact, given) for fact in generate_maximum_equations(prover, side)
            )
    for (given, first, before), (_, second, after) in combinations(probabilities, 2):
        random = [m for m in second.excess.terms if theory.get_random_symbols(Poly({m: 1}))]
        if not random or first.is_strict != second.is_strict:
            continue
        part = Poly({tuple(f for f in random[0] if theory.get_head(f[0]).random_symbols): 1})
        scale = _get_cofactor(first.excess, part) * scalars.reciprocal(
            theory, _get_cofactor(second.excess, part)
        )
        if link := equate_events(prover, rescaled_condition(first.excess, second.excess, scale), first):
            steps = [
                *map(RewriteStep.from_fact, (*before, link)),
                *(RewriteStep.from_fact(f, -ONE) for f in after),
            ]
            yield average_fact(prover, combine_steps(steps), given)
    yield from (average_fact(prover, fact, given) for given, _, facts in probabilities for fact in facts)


@register_tactic(Sign.ZERO, order=1)
def prove_by_equivalent_events(prover: Prover, statement: Statement) -> Fact | None:
    if prover.level is not SearchLevel.FULL:
        return None
    for equation in filter(None, _generate_event_equations(prover)):
        shared = Poly(
            {m: c for m, c in equation.poly.terms.items() if _get_cofactor(statement.poly, Poly({m: c}))}
        )
        scale = _get_cofactor(statement.poly, shared)
        if scale and (rest := prover.prove_statement(zero(statement.poly - equation.poly * scale))):
            return combine_steps([RewriteStep.from_fact(rest), RewriteStep.from_fact(equation, scale)])
    return None


def _apply_upper_bound(prover: Prover, statement: Statement, bound: Fact | None, value: Poly) -> Fact | None:
    """Prove `statement` with `value` replaced by its upper bound, which `bound` states."""
    if not bound or not bound.poly:
        return None
    theory, (sign, poly) = prover.theory, statement
    if len(value.variables) == len(poly.variables) == 1 and not _get_cofactor(poly, value):
        names = dict(zip(value.variables, map(variable_poly, poly.variables), strict=True))
        if renamed := prover.instantiate(bound, names):
            bound, value = renamed, theory.substitute(value, names)
    summed = [index for index in sorted(value.variables - poly.variables) if theory.ranges[index]]
    cofactor = _get_cofactor(poly, theory.sum_over(value, *summed))
    weight = prover.prove_statement(nonnegative(-cofactor)) if cofactor else None
    if not (scaled := multiply_facts(prover, [sum_fact(prover, bound, summed), weight])):
        return None
    rest = prover.prove_statement(Statement(sign, poly - scaled.poly))
    return transfer_sign(prover, add_inequalities(prover, [rest, scaled]), poly)


def _generate_tail_bounds(prover: Prover, probability: Probability, event: Event) -> Iterator[Fact | None]:
    theory, given = prover.theory, probability.given
    fixed = [side for side in probability.indicator.args if not side.random]
    threshold = theory.translate_scalar(fixed[0], probability.bindings) if fixed else ZERO
    methods: list[tuple[bool, _TailBound]] = []
    if len(find_probabilities(prover)) > 1:
        methods += [(split, lambda _: prover.prove_statement(nonnegative(ZERO))) for split in (False, True)]
    methods.append((False, lambda leaf: bounds.derive_markov_bound(prover, leaf, given, threshold)))
    has_exponential = any(
        match_function(node, AtomKind.EXP) for term in theory.goal.terms for node in term.walk()
    )
    if has_exponential:
        methods.insert(0, (True, lambda leaf: bounds.derive_hoeffding_bound(prover, leaf, given)))
        methods.append((True, lambda leaf: bounds.derive_chernoff_bound(prover, leaf, given)))
    else:
        methods.append((False, lambda leaf: bounds.derive_chebyshev_bound(prover, leaf, given, threshold)))
        methods.append((False, lambda leaf: bounds.derive_cantelli_bound(prover, leaf, given)))
    for splits_absolute, derive_bound in methods:
        cover = cover_event(prover, event, splits_absolute)
        facts = [sum_fact(prover, derive_bound(leaf), indices) for leaf, indices in cover.events]
        yield add_inequalities(prover, [average_fact(prover, cover.fact, given), *facts])


@register_tactic(Sign.NONNEGATIVE, Sign.POSITIVE, order=1)
def prove_by_tail_bound(prover: Prover, statement: Statement) -> Fact | None:
    theory = prover.theory
    for probability in find_probabilities(prover) if prover.level is SearchLevel.FULL else ():
        for event in (probability.event, probability.event.complement):
            value = expectation(theory, event.indicate(theory), probability.given)
            summed = [index for index in value.variables - statement.poly.variables if theory.ranges[index]]
            weight = -_get_cofactor(statement.poly, theory.sum_over(value, *summed))
            if weight and prover.prove_statement(nonnegative(weight)):
                for bound in _generate_tail_bounds(prover, probability, event):
                    if fact := _apply_upper_bound(prover, statement, bound, value):
                        return fact
    return None


def _generate_union_bounds(prover: Prover, indicator: Poly) -> Iterator[Fact | None]:
    for equation, term, index in generate_union_equations(prover, indicator):
        t = prover.theory.create_variable(None)
        square = transfer_sign(prover, prover.derive_fact(square_nonnegative(term)), term)
        bound = square and prover.derive_fact(
            maximum_below_sum(variable_poly(t), t, term, index), using=[square]
        )
        negated = combine_steps([RewriteStep.from_fact(equation, -ONE)])
        yield add_inequalities(prover, [bound, derive_nonnegative(prover, negated)])


def _generate_expectation_bounds(prover: Prover, goal: Poly) -> Iterator[tuple[Fact | None, Poly]]:
    """Yield upper bounds for means of maxima and exponentials and for products, each with its value."""
    theory = prover.theory
    nodes = {n for term in theory.goal.terms for n in term.walk() if n.op in (Op.EXPECTATION, Op.PRODUCT)}
    products = []
    for node, bindings in collect_source_terms(prover) if nodes else ():
        if node not in nodes:
            continue
        value, body = theory.translate_scalar(node, bindings), node.args[0].unwrapped
        if node.op is Op.PRODUCT:
            if node.args[2] is build.number(1) and len(node.args) == 4:
                products.append((node, bindings))
        elif body.op is Op.EXTREMUM and (atom := theory.translate_scalar(body, bindings).atom):
            if theory.get_head(atom).kind is AtomKind.MAXIMUM:
                (index,), (term,), t = *theory.open_atom(atom), theory.create_variable(None)
                union = prover.derive_fact(maximum_below_sum(variable_poly(t), t, term, index))
                yield average_fact(prover, union, theory.translate_conditioning(node.given, bindings)), value
        elif not node.given and (exponent := match_function(body, AtomKind.EXP)):
            yield bounds.derive_hoeffding_lemma(prover, theory.translate_scalar(exponent, bindings)), value
        elif any(part.op is Op.PRODUCT for part in body.walk()):
            for union in _generate_union_bounds(prover, theory.translate_scalar(body, bindings)):
                yield average_fact(prover, union, theory.translate_conditioning(node.given, bindings)), value
    for pair in permutations(products, 2):
        count, other_count = (theory.translate_scalar(node.args[3], bindings) for node, bindings in pair)
        if count == other_count and count.atom and theory.is_natural(count.atom) and not count.variables:
            index = theory.create_variable(count)
            low, high = (
                theory.translate_scalar(node.args[0], {**bindings, node.args[1].data: variable_poly(index)})
                for node, bindings in pair
            )
            value = scalars.product(theory, low, index)
            if min(_get_cofactor(goal, value).terms.values(), default=0) < 0:
                yield (
                    prover.derive_fact(product_monotonicity(low, high, index), level=SearchLevel.FULL),
                    value,
                )


@register_tactic(Sign.NONNEGATIVE, Sign.POSITIVE, order=0)
def prove_by_expectation_bound(prover: Prover, statement: Statement) -> Fact | None:
    if prover.level is not SearchLevel.FULL:
        return None
    proofs = (
        _apply_upper_bound(prover, statement, *pair)
        for pair in _generate_expectation_bounds(prover, statement.poly)
    )
    return next(filter(None, proofs), None)
