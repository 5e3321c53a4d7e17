"""QUICK-level sign tactics: hypotheses, factorization and termwise signs."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, product

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, Poly
from bvsym.kernel.rules.bounds import monotone_function, power_of_nonnegative
from bvsym.kernel.rules.functions import abs_of_nonzero, reciprocal_sign, sign_of_atom
from bvsym.kernel.rules.order import (
    expectation_monotonicity,
    nonzero_factor,
    product_sign,
    sign_strengthening,
    square_nonnegative,
    sum_monotonicity,
)
from bvsym.kernel.statements import Fact, Sign, Statement, nonzero, positive
from bvsym.prove.denominators import clear_denominators
from bvsym.prove.inequalities.lemma_search import LemmaSearch
from bvsym.prove.inequalities.sign_arithmetic import (
    add_inequalities,
    find_ratio,
    multiply_facts,
    normalize_fact,
    prove_strongest_sign,
    scale_fact,
    weaken_sign,
)
from bvsym.prove.prover import Prover, SearchLevel, StateKey, register_tactic
from bvsym.terms.term import Kind

ORDERED = (Sign.NONNEGATIVE, Sign.POSITIVE)
SIGNED = (*ORDERED, Sign.NONZERO)
_SIZE_MARGIN = 6  # a much larger fact than a statement, in heads, is unlikely to normalize to it
_BASIC_LEMMA_BUDGET = 6_000
_FAILED_LEMMA_SEARCHES = StateKey[set[tuple[Statement, Poly, int, int]]](set)


def _find_matching_signs(prover: Prover, poly: Poly) -> Iterator[Fact]:
    """Yield the sign facts that contain every head of `poly`, raw and normalized, instantiated at its
    indices.
    """
    heads = {atom[0] for atom in poly.atoms}
    fixed = list(dict.fromkeys(prover.order.collect_fixed_indices(poly)))
    indices = [*map(variable_poly, sorted(poly.variables)), *fixed]
    symbols = prover.order.collect_symbols(poly)
    related = symbols | prover.equation_symbols
    prover.theory.consume_budget(len(prover.sign_facts) // 4)
    facts = [(fact, prover.order.collect_symbols(fact.poly)) for fact in prover.sign_facts]
    raw = [fact for fact, own in facts if symbols <= own]
    # Normalizing runs forward rules on all of a fact's atoms, which is wasted if it has unrelated symbols.
    max_size = 2 * len(prover.order.collect_heads(poly)) + _SIZE_MARGIN
    normalized = (
        normalize_fact(prover, fact)
        for fact, own in facts
        if own <= related and len(nested := prover.order.collect_heads(fact.poly)) <= max_size
        if own or not heads.isdisjoint(nested)
    )
    for form in chain(raw, (form for form in normalized if form not in raw)):
        variables = sorted(form.poly.variables)
        fits = heads.issubset([atom[0] for atom in form.poly.atoms])
        if len(variables) < 4 and (
            fits or (variables and symbols <= prover.order.collect_symbols(form.poly))
        ):
            choices = product(indices, repeat=len(variables))
            instances = (prover.instantiate(form, dict(zip(variables, c, strict=True))) for c in choices)
            yield from filter(None, instances)


@register_tactic(*SIGNED, order=10)
def prove_by_known_sign(prover: Prover, statement: Statement) -> Fact | None:
    sign, poly = statement
    for fact in _find_matching_signs(prover, poly) if poly.constant is None else ():
        scale = find_ratio(poly, fact.poly)
        if scale and (scale > 0 or sign is Sign.NONZERO):
            if usable := weaken_sign(prover, fact, sign):
                return scale_fact(prover, usable, scale)
        elif sign is Sign.NONZERO and fact.sign is not Sign.NONNEGATIVE:
            number, factors = scalars.factorize(fact.poly)
            for part, _ in (entry for entry in factors if entry[0] in (poly, -poly)):
                rest = Poly.product(f ** (k - (f == part)) for f, k in factors) * number
                combined_fact = weaken_sign(prover, fact, sign)
                return prover.derive_fact(
                    nonzero_factor(poly, rest if part == poly else -rest),
                    using=[combined_fact] if combined_fact else [],
                )
    return None


@register_tactic(*SIGNED, order=15)
def prove_by_atom_kind(prover: Prover, statement: Statement) -> Fact | None:
    theory, (sign, poly) = prover.theory, statement
    if not (atom := poly.atom):
        return None
    kind, (bound, bodies) = theory.get_head(atom).kind, theory.open_atom(atom)
    inner = Statement(sign, bodies[0]) if bodies else statement
    facts = prover.apply_rule(sign_of_atom(atom))
    with prover.shallow_mode(kind in (AtomKind.SUM, AtomKind.EXPECTATION)):
        match kind:
            case AtomKind.RECIPROCAL:
                facts = prover.apply_rule(reciprocal_sign(inner))
            case AtomKind.ABS | AtomKind.SQRT if sign is not Sign.NONNEGATIVE:
                facts = prover.apply_rule(abs_of_nonzero(bodies[0]))
            case AtomKind.POWER if sign is Sign.NONNEGATIVE:
                facts = prover.apply_rule(power_of_nonnegative(*bodies))
            case AtomKind.SUM:
                facts = prover.apply_rule(sum_monotonicity(inner, bound))
            case AtomKind.PRODUCT:
                facts = prover.apply_rule(product_sign(inner, *bound))
            case AtomKind.EXPECTATION:
                facts = prover.apply_rule(expectation_monotonicity(inner, bodies[1]))
    return next(filter(None, (weaken_sign(prover, fact, sign) for fact in facts if fact.poly == poly)), None)


@register_tactic(*ORDERED, order=16)
def prove_by_argument_sign(prover: Prover, statement: Statement) -> Fact | None:
    """Prove the sign of a reciprocal or a logarithm, or of its negative."""
    theory, (sign, poly) = prover.theory, statement
    if denominator := scalars.match_argument(theory, -poly, AtomKind.RECIPROCAL):
        return prover.derive_fact(reciprocal_sign(Statement(sign, -denominator)))
    for side in (1, -1):
        if argument := scalars.match_argument(theory, poly * side, AtomKind.LOG):
            argument = argument if prover.prove_statement(positive(argument)) else -argument
            return prover.derive_fact(monotone_function(AtomKind.LOG, sign, *(argument, ONE)[::side]))
    return None


@register_tactic(Sign.NONNEGATIVE, order=17)
def prove_idempotent_nonnegative(prover: Prover, statement: Statement) -> Fact | None:
    poly = statement.poly
    indicators = len(poly.terms) < 10 and all(atom[0] < 0 for atom in poly.atoms)
    return prover.derive_fact(square_nonnegative(poly)) if indicators and poly * poly == poly else None


def _derive_even_power_sign(prover: Prover, base: Poly, half: int, sign: Sign) -> Fact | None:
    square = prover.derive_fact(square_nonnegative(base**half))
    if not square or sign is Sign.NONNEGATIVE:
        return square
    nonzero_fact = multiply_facts(prover, [prover.prove_statement(nonzero(base))] * (2 * half))
    return nonzero_fact and prover.derive_fact(sign_strengthening(square.poly), using=[square, nonzero_fact])


@register_tactic(*SIGNED, order=20)
def prove_by_factors(prover: Prover, statement: Statement) -> Fact | None:
    """Prove each factor's sign at QUICK level, and the remaining product's at the current level."""
    sign, poly = statement
    number, factors = scalars.factorize(poly)
    if not factors or (
        len(factors) == factors[0][1] == 1 and abs(number) == 1 and (number > 0 or sign in ORDERED)
    ):
        return None
    facts: list[Fact | None] = []
    unresolved: list[Poly] = []
    for part, power in factors:
        if power > 1 and sign in ORDERED:
            facts.append(_derive_even_power_sign(prover, part, power // 2, sign))
            power %= 2
        if power and (fact := prover.prove_statement(Statement(sign, part))):
            facts += [fact] * power
        elif power and sign in ORDERED and (fact := prover.prove_statement(Statement(sign, -part))):
            facts, number = [*facts, fact], -number
        elif power:
            unresolved.append(part**power)
        if not all(facts):
            return None
    if unresolved:
        rest = Poly.product(unresolved) * (-1 if number < 0 else 1)
        if rest == poly:
            return None
        facts, number = [*facts, prover.prove_statement(Statement(sign, rest), prover.level)], abs(number)
    return (
        scale_fact(prover, multiply_facts(prover, facts), number)
        if number > 0 or sign is Sign.NONZERO
        else None
    )


@register_tactic(*ORDERED, order=25)
def prove_by_monomials(prover: Prover, statement: Statement) -> Fact | None:
    sign, poly = statement
    if len(poly.terms) < 2:
        return None
    facts = []
    with prover.shallow_mode():
        for term in sorted(poly.terms.items(), key=lambda term: term[1]):
            if not (fact := prove_strongest_sign(prover, Poly(dict([term])), sign)):
                return None
            facts.append(fact)
    return weaken_sign(prover, add_inequalities(prover, facts), sign)


@register_tactic(*SIGNED, order=40)
def prove_normal_form(prover: Prover, statement: Statement) -> Fact | None:
    reduction = prover.reduce(statement.poly)
    if reduction.normal == statement.poly:
        return None
    fact = prover.prove_statement(Statement(statement.sign, reduction.normal))
    return fact and reduction.rewrite_backward(fact)


@register_tactic(*SIGNED, order=42)
def prove_over_common_denominator(prover: Prover, statement: Statement) -> Fact | None:
    sign, poly = statement
    fraction = clear_denominators(prover, poly) if len(poly.terms) > 1 else None
    if fraction is None or fraction.scale == ONE:
        return None
    for side in (1, -1):
        if scale := prover.prove_statement(Statement(sign, fraction.scale * side)):
            numerator_sign = prover.prove_statement(Statement(sign, fraction.numerator * side), prover.level)
            combined_fact = multiply_facts(prover, [scale, numerator_sign])
            return combined_fact and fraction.reduction.rewrite_backward(combined_fact)
    return None


@register_tactic(Sign.POSITIVE, order=44)
def prove_nonnegative_and_nonzero(prover: Prover, statement: Statement) -> Fact | None:
    nonzero_fact = prove_by_known_sign(prover, nonzero(statement.poly))
    return nonzero_fact and prover.derive_fact(
        sign_strengthening(statement.poly), using=[nonzero_fact], level=prover.level
    )


def takes_both_signs(prover: Prover, poly: Poly) -> bool:
    """Return whether `poly` has odd degree in an unconstrained real symbol that occurs in no function
    argument.
    """
    theory, measures = prover.theory, prover.order
    degrees: Counter[object] = Counter()
    tied: set[object] = set()
    for monomial in poly.terms:
        here: Counter[object] = Counter()
        for atom, power in monomial:
            for leaf in measures.get_leaf_heads(atom[0]):
                head = theory.heads[leaf]
                free = head.kind == AtomKind.SYMBOL and head.data.kind is Kind.REAL
                here.update({head.data: power} if free else {})
                tied.update(*map(measures.collect_symbols, head.bodies))
        degrees |= here
    odd = {symbol for symbol, degree in degrees.items() if degree % 2} - tied
    equations = (*(rule.fact for rule in prover.rewriter.rules), *prover.rewriter.unoriented)
    facts = (*(fact for fact in prover.sign_facts if fact.sign is not Sign.NONZERO), *equations)
    return bool(odd and odd.difference(*(measures.collect_symbols(fact.poly) for fact in facts)))


@register_tactic(*ORDERED, order=45)
def prove_by_basic_lemmas(prover: Prover, statement: Statement) -> Fact | None:
    sign, poly = statement
    opaque = len(poly.terms) == 1 and any(
        prover.theory.get_head(a).kind in (AtomKind.MIN_EIGENVALUE, AtomKind.DETERMINANT) for a in poly.atoms
    )
    if prover.is_shallow or poly.constant is not None or opaque:
        return None
    reduction = prover.reduce(poly)
    goal = Statement(sign, reduction.normal)
    # New rules on unrelated atoms clear the prover's failure cache, but rarely change this result.
    tried = prover.get_state(_FAILED_LEMMA_SEARCHES)
    attempt = (goal, poly, len(prover.sign_facts), len(prover.general_equations))
    if attempt in tried or takes_both_signs(prover, goal.poly):
        return None
    fact = None
    with prover.shallow_mode(), prover.limit_work(_BASIC_LEMMA_BUDGET):
        fact = LemmaSearch(prover, goal, poly, is_local=True).search_basic()
    if not fact:
        tried.add(attempt)
    return fact and reduction.rewrite_backward(fact)


@register_tactic(Sign.NONZERO, order=50)
def prove_nonzero_by_sign(prover: Prover, statement: Statement) -> Fact | None:
    for level in sorted({SearchLevel.QUICK, prover.level}):
        for side in (1, -1):
            if fact := prover.prove_statement(positive(statement.poly * side), level):
                return scale_fact(prover, weaken_sign(prover, fact, Sign.NONZERO), side)
    return None
