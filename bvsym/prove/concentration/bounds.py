"""The inequalities of Markov, Chebyshev, Cantelli, Chernoff and Hoeffding.

Each `derive_*_bound` returns the fact that the bound minus the probability of `event` is >= 0, or None.
"""

from collections.abc import Iterator
from fractions import Fraction

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.expectations import expectation
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Poly
from bvsym.kernel.rules.bounds import hoeffding_lemma, taylor_remainder_sign
from bvsym.kernel.rules.order import product_monotonicity, square_nonnegative
from bvsym.kernel.rules.probability import independent_factors
from bvsym.kernel.statements import Fact, Sign, nonnegative, positive, zero
from bvsym.prove.concentration.events import Event, derive_indicator_bounds
from bvsym.prove.denominators import cancel_to_lowest_terms, clear_denominators
from bvsym.prove.inequalities.sign_arithmetic import (
    add_inequalities,
    average_fact,
    derive_nonnegative,
    multiply_facts,
    weaken_sign,
)
from bvsym.prove.prover import Prover
from bvsym.prove.rewriting import RewriteStep, combine_steps
from bvsym.terms.claims import FAMILY_PREDICATES, Property


def _get_fixed_part(prover: Prover, poly: Poly) -> Poly:
    theory = prover.theory
    return Poly({m: c for m, c in poly.terms.items() if not theory.get_random_symbols(Poly({m: 1}))})


def _simplify(prover: Prover, poly: Poly) -> Poly:
    fraction = clear_denominators(prover, prover.reduce(poly).normal).reduction.normal
    return prover.reduce(cancel_to_lowest_terms(prover, fraction)).normal


def _compute_moments(prover: Prover, poly: Poly, given: Poly) -> tuple[Poly, Poly]:
    mean = expectation(prover.theory, poly, given)
    return _simplify(prover, mean), _simplify(
        prover, expectation(prover.theory, poly * poly, given) - mean * mean
    )


def _divide_bound(prover: Prover, fact: Fact | None, scale: Poly, event: Event, given: Poly) -> Fact | None:
    """From h - `scale` A >= 0, for the indicator A of `event`, derive E[h] / `scale` - E[A] >= 0."""
    theory, inverse = prover.theory, scalars.reciprocal(prover.theory, scale)
    if not (averaged := average_fact(prover, fact, given)):
        return None
    probability = expectation(theory, event.indicate(theory), given)
    quotient = multiply_facts(prover, [averaged, prover.prove_statement(nonnegative(inverse))])
    if not (quotient and (cancellation := prover.prove_statement(zero(scale * inverse - 1)))):
        return None
    correction = combine_steps([RewriteStep.from_fact(cancellation, probability)])
    return add_inequalities(prover, [quotient, derive_nonnegative(prover, correction)])


def derive_markov_bound(prover: Prover, event: Event, given: Poly, threshold: Poly) -> Fact | None:
    """P(U >= t) <= E[U] / t, where t is `threshold` and U - t is the excess."""
    _, complement, weighted = derive_indicator_bounds(prover, event)
    if not prover.prove_statement(positive(threshold)):
        return None
    outside = multiply_facts(
        prover, [complement, prover.prove_statement(nonnegative(event.excess + threshold))]
    )
    return _divide_bound(prover, add_inequalities(prover, [weighted, outside]), threshold, event, given)


def derive_chebyshev_bound(prover: Prover, event: Event, given: Poly, threshold: Poly) -> Fact | None:
    """P(U >= t) <= E[U^2] / t^2, where t is `threshold` and U - t is the excess."""
    indicator, complement, weighted = derive_indicator_bounds(prover, event)
    if not (doubled := prover.prove_statement(positive(threshold * 2))):
        return None
    parts = [
        multiply_facts(
            prover, [complement, prover.derive_fact(square_nonnegative(event.excess + threshold))]
        ),
        multiply_facts(prover, [indicator, prover.derive_fact(square_nonnegative(event.excess))]),
        multiply_facts(prover, [weighted, doubled]),
    ]
    return _divide_bound(prover, add_inequalities(prover, parts), threshold * threshold, event, given)


def derive_cantelli_bound(prover: Prover, event: Event, given: Poly) -> Fact | None:
    """Chebyshev's bound at the best threshold."""
    mean, variance = _compute_moments(prover, event.excess, given)
    if not mean:
        return None
    threshold = (mean * mean + variance) * scalars.reciprocal(prover.theory, -mean)
    return derive_chebyshev_bound(prover, event, given, threshold)


def _derive_exponential_bound(prover: Prover, event: Event, given: Poly, rate: Poly) -> Fact | None:
    """P(G >= 0) <= E[exp(`rate` G)], where G is the excess."""
    indicator, complement, weighted = derive_indicator_bounds(prover, event)
    if not (nonnegative_rate := prover.prove_statement(nonnegative(rate))):
        return None
    exponent = rate * event.excess
    square = multiply_facts(
        prover,
        [
            prover.derive_fact(square_nonnegative(exponent)),
            prover.prove_statement(positive(ONE * Fraction(1, 2))),
        ],
    )
    tangent = prover.derive_fact(
        taylor_remainder_sign(AtomKind.EXP, exponent, 2, Sign.NONNEGATIVE, 1),
        using=[square] if square else [],
    )
    exponential = prover.prove_statement(nonnegative(scalars.exp(prover.theory, exponent)))
    pairs = ([complement, exponential], [indicator, tangent], [weighted, nonnegative_rate])
    return average_fact(prover, add_inequalities(prover, [multiply_facts(prover, p) for p in pairs]), given)


def derive_chernoff_bound(prover: Prover, event: Event, given: Poly) -> Fact | None:
    """The exponential bound, at the rate that is best for a Gaussian excess."""
    mean, variance = _compute_moments(prover, event.excess, given)
    return _derive_exponential_bound(
        prover, event, given, -mean * scalars.reciprocal(prover.theory, variance)
    )


def _find_range(prover: Prover, poly: Poly) -> tuple[Poly, Poly] | None:
    """Return known lower and upper bounds of `poly`, which has one random atom and is linear in it."""
    theory = prover.theory
    random = [atom for atom in poly.atoms if theory.get_head(atom).random_symbols]
    if len(random) != 1:
        return None
    (atom,), ends = random, {1: ZERO, -1: ONE} if random[0][0] < 0 else {}
    for fact in prover.sign_facts:
        varying = fact.poly - _get_fixed_part(prover, fact.poly)
        for side in (1, -1) if fact.sign is not Sign.NONZERO else ():
            other = (varying * side).atom
            if other and other[0] == atom[0] and fact.poly.variables == set(other[1:]):
                names = dict(zip(other[1:], atom[1:], strict=True))
                ends.setdefault(side, theory.rename_variables(varying - fact.poly, names) * side)
    if len(ends) < 2:
        return None
    low, high = (theory.replace_atoms(poly, {atom: ends[side]}.get) for side in (1, -1))
    return (low, high) if prover.prove_statement(nonnegative(high - low)) else (high, low)


def _split_summand(prover: Prover, poly: Poly) -> tuple[Poly, list[int]] | None:
    """Write the random part of `poly`, if it is one monomial, as a sum over at most one index."""
    theory, random = prover.theory, poly - _get_fixed_part(prover, poly)
    if not random:
        return None
    if len(random.terms) > 1:
        return random, []
    ((monomial, coefficient),) = random.terms.items()
    indices, factors = theory.flatten_sums(monomial, lambda atom: bool(theory.get_head(atom).random_symbols))
    return (Poly({factors: coefficient}), indices) if len(indices) < 2 else None


def derive_hoeffding_lemma(prover: Prover, exponent: Poly) -> Fact | None:
    """Bound E[exp(`exponent`)], for a bounded variable or a sum of independent ones."""
    theory = prover.theory
    if not (split := _split_summand(prover, exponent)) or not (ends := _find_range(prover, split[0])):
        return None
    (summand, indices), offset = split, scalars.exp(theory, _get_fixed_part(prover, exponent))
    if not (facts := prover.apply_rule(hoeffding_lemma(summand, *ends))):
        return None
    bound: Fact | None = facts[0]
    for index in indices:
        mean = facts[1].poly
        using = [fact for fact in (facts[0], weaken_sign(prover, facts[1], Sign.NONNEGATIVE)) if fact]
        product = prover.derive_fact(product_monotonicity(mean, facts[0].poly + mean, index), using=using)
        equation = next(_generate_factorizations(prover, scalars.exp(theory, summand), index), None)
        negated = equation and combine_steps([RewriteStep.from_fact(equation, -ONE)])
        bound = add_inequalities(prover, [product, negated and derive_nonnegative(prover, negated)])
    return multiply_facts(prover, [bound, prover.prove_statement(nonnegative(offset))])


def _generate_factorizations(prover: Prover, factor: Poly, index: int) -> Iterator[Fact]:
    for number, claim in enumerate(prover.theory.origins):
        if isinstance(claim, Property) and claim.predicate in FAMILY_PREDICATES:
            yield from prover.apply_rule(independent_factors(number, factor, index))


def derive_hoeffding_bound(prover: Prover, event: Event, given: Poly) -> Fact | None:
    theory = prover.theory
    if (
        given
        or not (split := _split_summand(prover, event.excess))
        or not (ends := _find_range(prover, split[0]))
    ):
        return None
    spread = _simplify(prover, theory.sum_over((ends[1] - ends[0]) ** 2, *split[1]))
    mean = _simplify(prover, expectation(theory, event.excess))
    rate = _simplify(prover, mean * scalars.reciprocal(theory, spread) * -4)
    exponential = _derive_exponential_bound(prover, event, given, rate)
    return exponential and add_inequalities(
        prover, [exponential, derive_hoeffding_lemma(prover, rate * event.excess)]
    )
