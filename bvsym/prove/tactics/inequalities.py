"""FULL-level tactics for inequalities."""

from collections.abc import Iterator
from fractions import Fraction
from math import lcm

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, Monomial, Poly
from bvsym.kernel.rules.bounds import abs_cases, monotone_function
from bvsym.kernel.rules.functions import reciprocal_sign
from bvsym.kernel.rules.order import comparison_by_squares, square_nonnegative
from bvsym.kernel.statements import Fact, Sign, Statement, nonnegative, positive
from bvsym.prove.denominators import collect_by_power
from bvsym.prove.inequalities.function_lemmas import split_by_sign
from bvsym.prove.inequalities.gram_forms import unwrap_expectations
from bvsym.prove.inequalities.inner_products import get_standard_variables
from bvsym.prove.inequalities.lemma_search import LemmaSearch
from bvsym.prove.inequalities.sign_arithmetic import (
    add_inequalities,
    average_fact,
    multiply_facts,
    scale_fact,
    sum_fact,
    transfer_sign,
)
from bvsym.prove.prover import Prover, SearchLevel, StateKey, register_tactic
from bvsym.prove.tactics.signs import ORDERED, SIGNED
from bvsym.prove.tensor_networks import to_poly

_MAX_CASES = 4  # absolute values to be split
_MAX_ROOTS = 4
_MAX_GOAL_TERMS = 80  # monomials in a goal for which lemmas are sought
_LEMMA_SEARCHES = StateKey[dict[Statement, LemmaSearch]](dict)


def _select_atoms(prover: Prover, poly: Poly, *kinds: AtomKind) -> list[Atom]:
    """Return the atoms of `poly` with one of `kinds`, by decreasing weight."""
    atoms = (atom for atom in poly.atoms if prover.theory.get_head(atom).kind in kinds)
    return sorted(atoms, key=lambda atom: -prover.order.get_weight(atom[0]))


def _is_normal(prover: Prover, poly: Poly) -> bool:
    return prover.reduce(poly).normal == poly


@register_tactic(*SIGNED, order=55, level=SearchLevel.FULL)
def prove_normal_form_fully(prover: Prover, statement: Statement) -> Fact | None:
    reduction = prover.reduce(statement.poly)
    if reduction.normal == statement.poly:
        return None
    fact = prover.prove_statement(Statement(statement.sign, reduction.normal), SearchLevel.FULL)
    return fact and reduction.rewrite_backward(fact)


@register_tactic(*ORDERED, order=59, level=SearchLevel.FULL)
def prove_by_completing_square(prover: Prover, statement: Statement) -> Fact | None:
    """For an unconstrained symbol x, use 4a (a x^2 + b x + c) = (2a x + b)^2 + 4ac - b^2."""
    theory, (sign, poly) = prover.theory, statement
    known = (*prover.sign_facts, *prover.rewriter.unoriented, *(rule.fact for rule in prover.rewriter.rules))
    for atom in (
        _select_atoms(prover, poly, AtomKind.SYMBOL) if len(poly.terms) < _MAX_GOAL_TERMS // 2 else ()
    ):
        parts = collect_by_power(poly, atom)
        if max(parts) != 2 or theory.get_head(atom).bodies or not _is_normal(prover, poly):
            continue
        elsewhere = (*parts.values(), *(fact.poly for fact in known))
        a, b, c = (parts.get(power, ZERO) for power in (2, 1, 0))
        if any(
            atom[0] in prover.order.collect_heads(other) for other in elsewhere
        ) or not prover.prove_statement(positive(a)):
            continue
        rest = prover.prove_statement(Statement(sign, a * c * 4 - b * b), SearchLevel.FULL)
        total = add_inequalities(
            prover, [prover.derive_fact(square_nonnegative(a * Poly.of(atom) * 2 + b)), rest]
        )
        inverse_sign = prover.derive_fact(reciprocal_sign(positive(a * 4)))
        return transfer_sign(prover, multiply_facts(prover, [total, inverse_sign]), poly)
    return None


@register_tactic(*ORDERED, order=60, level=SearchLevel.FULL)
def prove_by_sign_cases(prover: Prover, statement: Statement) -> Fact | None:
    """Eliminate a subtracted absolute value by proving the goal for both signs of its argument."""
    sign, poly = statement
    atoms = _select_atoms(prover, poly, AtomKind.ABS)
    for atom in atoms if len(atoms) <= 2 * _MAX_CASES and _is_normal(prover, poly) else ():
        parts = collect_by_power(poly, atom)
        if max(parts) == 1 and prover.prove_statement(nonnegative(-parts[1])):
            (argument,) = prover.theory.get_bodies(atom)
            fact = prover.derive_fact(
                abs_cases(
                    sign,
                    parts.get(0, ZERO),
                    parts[1],
                    argument,
                ),
                level=SearchLevel.FULL,
            )
            return transfer_sign(prover, fact, poly)
    return None


@register_tactic(*ORDERED, order=62, level=SearchLevel.FULL)
def prove_by_squaring(prover: Prover, statement: Statement) -> Fact | None:
    sign, poly = statement
    roots = _select_atoms(prover, poly, AtomKind.SQRT) or _select_atoms(prover, poly, AtomKind.ABS)[:1]
    if not 0 < len(roots) <= _MAX_ROOTS or len(poly.terms) > 30 or not _is_normal(prover, poly):
        return None
    rooted = collect_by_power(poly, roots[0]).get(1, ZERO) * Poly.of(roots[0])
    for high in dict.fromkeys((rooted, poly - rooted, split_by_sign(poly)[0])):
        low = high - poly
        squared = prover.reduce(high * high - low * low).normal
        simpler = len(_select_atoms(prover, squared, AtomKind.SQRT, AtomKind.ABS)) < len(
            _select_atoms(prover, poly, AtomKind.SQRT, AtomKind.ABS)
        )
        fewer = _count_roots(prover, squared) < _count_roots(prover, poly)
        if low and (simpler or fewer) and prover.prove_statement(nonnegative(high)):
            # Times the lower side alone, a mean of lengths stays one mean.
            alone = (
                high != rooted
                and sign is Sign.NONNEGATIVE
                and _select_aggregates(prover, high, AtomKind.ABS, AtomKind.SQRT)
            )
            return prover.derive_fact(
                comparison_by_squares(
                    sign,
                    high,
                    low,
                    not alone,
                ),
                level=SearchLevel.FULL,
            )
    return None


def _count_roots(prover: Prover, poly: Poly) -> int:
    """Count the distinct products of square roots in `poly`."""
    roots = _select_atoms(prover, poly, AtomKind.SQRT)
    return len({tuple(atom for atom, _ in monomial if atom in roots) for monomial in poly.terms} - {()})


@register_tactic(*ORDERED, order=61, level=SearchLevel.FULL)
def prove_by_lemmas(prover: Prover, statement: Statement) -> Fact | None:
    poly = statement.poly
    if (
        poly.constant is not None
        or len(poly.terms) > _MAX_GOAL_TERMS
        or _select_atoms(prover, poly, AtomKind.MIN_EIGENVALUE)
        or not _is_normal(prover, poly)
    ):
        return None
    lemmas = prover.get_state(_LEMMA_SEARCHES)[statement] = LemmaSearch(prover, statement, poly)
    return lemmas.search_extended()


@register_tactic(*ORDERED, order=68, level=SearchLevel.FULL)
def prove_by_lemma_products(prover: Prover, statement: Statement) -> Fact | None:
    lemmas = prover.get_state(_LEMMA_SEARCHES).pop(statement, None)
    return lemmas.search_products() if lemmas else None


@register_tactic(*ORDERED, order=64, level=SearchLevel.FULL)
def prove_by_exponentiating(prover: Prover, statement: Statement) -> Fact | None:
    """Treat a linear combination of logarithms as the logarithm of a ratio."""
    theory, (sign, poly) = prover.theory, statement
    logs = {
        atom: c for atom in _select_atoms(prover, poly, AtomKind.LOG) if (c := poly.terms.get(((atom, 1),)))
    }
    rest = poly - Poly.sum(Poly.of(atom) * c for atom, c in logs.items())
    exponential = any(
        theory.heads[head_id].kind == AtomKind.EXP for head_id in prover.order.collect_heads(poly)
    )
    if (
        not logs
        or (rest and not exponential)
        or _select_atoms(prover, rest, AtomKind.LOG, AtomKind.EXP)
        or not _is_normal(prover, poly)
    ):
        return None
    times = lcm(*(c.denominator for c in logs.values()))
    sides = {1: scalars.exp(theory, rest * times), -1: ONE}
    for atom, coefficient in logs.items():
        (argument,), power = theory.get_bodies(atom), int(coefficient * times)
        if abs(power) > 8:
            return None
        sides[1 if power > 0 else -1] *= (
            argument if prover.prove_statement(nonnegative(argument)) else -argument
        ) ** abs(power)
    fact = prover.derive_fact(
        monotone_function(
            AtomKind.LOG,
            sign,
            sides[1],
            sides[-1],
        ),
        level=SearchLevel.FULL,
    )
    return transfer_sign(prover, scale_fact(prover, fact, Fraction(1, times)), poly)


@register_tactic(*ORDERED, order=64, level=SearchLevel.FULL)
def prove_by_logarithms(prover: Prover, statement: Statement) -> Fact | None:
    """Compare two products of determinants or exponentials by their logarithms."""
    theory, (sign, poly) = prover.theory, statement
    high, low = split_by_sign(poly)
    heads = prover.order.collect_heads(poly).union(
        *(prover.order.collect_heads(fact.poly) for fact in prover.sign_facts)
    )
    has_exp_and_log = _select_atoms(prover, poly, AtomKind.EXP) and any(
        theory.heads[head_id].kind == AtomKind.LOG for head_id in heads
    )
    determinants = len(_select_atoms(prover, poly, AtomKind.DETERMINANT)) > 1
    if (
        not (has_exp_and_log or determinants)
        or len(high.terms) != 1
        or len(low.terms) != 1
        or not prover.prove_statement(positive(high * low))
    ):
        return None
    logs = scalars.log(theory, high), scalars.log(theory, low)
    level = SearchLevel.FULL if determinants else SearchLevel.QUICK
    return transfer_sign(
        prover,
        prover.derive_fact(
            monotone_function(
                AtomKind.EXP,
                sign,
                *logs,
            ),
            level=level,
        ),
        poly,
    )


@register_tactic(*ORDERED, order=63, level=SearchLevel.FULL)
def prove_termwise(prover: Prover, statement: Statement) -> Fact | None:
    """Prove the inequality under its outer sum or expectation."""
    theory, (sign, poly) = prover.theory, statement
    bounded = any(fact.poly.variables and len(fact.poly.terms) > 1 for fact in prover.sign_facts)
    aggregates = _select_aggregates(
        prover,
        poly,
        AtomKind.ABS,
        AtomKind.SQRT,
        AtomKind.RECIPROCAL,
        AtomKind.POSITIVE,
        *[AtomKind.SUM] * bounded,
    )
    linear = all(sum(k for atom, k in monomial if atom in aggregates) < 2 for monomial in poly.terms)
    if not aggregates or not linear or not _is_normal(prover, poly):
        return None
    bound, bodies = theory.open_atom(aggregates[0])
    if bound:
        (position,) = get_standard_variables(prover, bound[:1], f"under {len(poly.variables)}").values()
        (index,) = position.variables
        terms = [next(_generate_summands(prover, monomial, index)) * c for monomial, c in poly.terms.items()]
        fact = sum_fact(
            prover, prover.prove_statement(Statement(sign, Poly.sum(terms)), SearchLevel.FULL), [index]
        )
    else:
        terms = [_unwrap_expectation(prover, monomial, bodies[1]) * c for monomial, c in poly.terms.items()]
        fact = average_fact(
            prover, prover.prove_statement(Statement(sign, Poly.sum(terms)), SearchLevel.FULL), bodies[1]
        )
    return transfer_sign(prover, fact, poly)


def _select_aggregates(prover: Prover, poly: Poly, *kinds: AtomKind) -> list[Atom]:
    """Return the sums and expectations in `poly` that contain an atom with one of `kinds`."""
    heads = prover.theory.heads
    aggregates = _select_atoms(prover, poly, AtomKind.SUM, AtomKind.EXPECTATION)
    return [a for a in aggregates if any(heads[k].kind in kinds for k in prover.order.get_nested_heads(a[0]))]


def _generate_summands(prover: Prover, monomial: Monomial, index: int) -> Iterator[Poly]:
    """Yield polynomials whose sum over `index` is `monomial`."""
    theory = prover.theory
    bound, factors = prover.rewriter.get_network(monomial)
    for variable in sorted(
        bound, key=lambda v: -sum(prover.order.get_weight(a[0]) for a, _ in factors if v in a[1:])
    ):
        if theory.ranges[variable] == theory.ranges[index]:
            term = theory.sum_over(to_poly(factors), *(other for other in bound if other != variable))
            yield theory.rename_variables(term, {variable: index})
    yield Poly({monomial: 1}) * scalars.reciprocal(theory, theory.get_range(index))


def _unwrap_expectation(prover: Prover, monomial: Monomial, given: Poly) -> Poly:
    network = prover.rewriter.get_network(monomial)
    inners = [inner for inner, condition in unwrap_expectations(prover, network) if condition == given]
    return (
        prover.theory.sum_over(to_poly(inners[-1].factors), *network.bound) if inners else Poly({monomial: 1})
    )
