"""Combinators on sign facts. Each propagates None."""

from collections.abc import Callable, Sequence
from fractions import Fraction

from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Poly, Rational
from bvsym.kernel.rules.logic import sign_transfer
from bvsym.kernel.rules.order import (
    expectation_monotonicity,
    sign_addition,
    sign_multiplication,
    sign_weakening,
    sum_monotonicity,
    trivial_sign,
)
from bvsym.kernel.statements import Application, Fact, Sign, Statement, nonnegative, positive
from bvsym.prove.prover import Prover, StateKey
from bvsym.prove.rewriting import RewriteStep, combine_steps

_NORMALIZED_FACTS = StateKey[dict[Fact, tuple[int, Fact]]](dict)  # with the rewriter's version


def weaken_sign(prover: Prover, fact: Fact | None, sign: Sign) -> Fact | None:
    if fact is None or fact.sign is sign:
        return fact
    weaker = prover.apply_rule(sign_weakening(fact.poly), using=[fact]) if fact.sign is Sign.POSITIVE else []
    return next((candidate for candidate in weaker if candidate.sign is sign), None)


def _combine_facts(
    prover: Prover, rule: Callable[[list[Statement]], Application], facts: Sequence[Fact | None]
) -> Fact | None:
    known = [fact for fact in facts if fact]
    if len(known) < len(facts):
        return None
    return (
        known[0] if len(known) == 1 else prover.derive_fact(rule([f.statement for f in known]), using=known)
    )


def multiply_facts(prover: Prover, facts: Sequence[Fact | None]) -> Fact | None:
    return _combine_facts(
        prover, sign_multiplication, [f for f in facts if not f or f.statement != positive(ONE)]
    )


def add_inequalities(prover: Prover, facts: Sequence[Fact | None]) -> Fact | None:
    return _combine_facts(prover, sign_addition, facts)


def scale_fact(prover: Prover, fact: Fact | None, scale: Rational) -> Fact | None:
    if scale == 1:
        return fact
    number = prover.derive_fact(
        trivial_sign(Statement(Sign.POSITIVE if scale > 0 else Sign.NONZERO, Poly.of(scale)))
    )
    return multiply_facts(prover, [fact, number])


def sum_fact(prover: Prover, fact: Fact | None, indices: Sequence[int]) -> Fact | None:
    return (
        prover.derive_fact(sum_monotonicity(fact.statement, indices), using=[fact])
        if fact and indices
        else fact
    )


def average_fact(prover: Prover, fact: Fact | None, given: Poly | None) -> Fact | None:
    """Take the expectation of `fact` conditional on `given`; if `given` is None, return `fact`."""
    if fact is None or given is None:
        return fact
    return prover.derive_fact(expectation_monotonicity(fact.statement, given), using=[fact])


def transfer_sign(prover: Prover, fact: Fact | None, poly: Poly) -> Fact | None:
    """Derive the sign of `fact` for `poly`, which must be provably equal to its polynomial."""
    if fact is None or fact.poly == poly:
        return fact
    return prover.derive_fact(sign_transfer(fact.statement, poly), using=[fact])


def derive_nonnegative(prover: Prover, equation: Fact) -> Fact | None:
    """Weaken `equation` from p = 0 to p >= 0."""
    opposite = combine_steps([RewriteStep.from_fact(equation, -ONE)])
    return prover.derive_fact(sign_transfer(nonnegative(ZERO), equation.poly), using=[opposite])


def normalize_fact(prover: Prover, fact: Fact) -> Fact:
    cache = prover.get_state(_NORMALIZED_FACTS)
    version, latest = cache.get(fact, (-1, fact))
    if version != prover.rewriter.version:
        # Reduction can re-enter with the same fact, which must then get the cached form.
        cache[fact] = (prover.rewriter.version, latest)
        reduction = prover.reduce(latest.poly)
        latest = reduction.rewrite_forward(latest)
        if latest.poly != reduction.normal:
            latest = Fact(Statement(latest.sign, reduction.normal), latest.application, latest.premises)
        cache[fact] = (prover.rewriter.version, latest)
    return latest


def prove_strongest_sign(prover: Prover, poly: Poly, expected: Sign) -> Fact | None:
    """Prove `poly` positive if `expected` is POSITIVE and that succeeds, and otherwise nonnegative."""
    weak = prover.prove_statement(nonnegative(poly))
    return (weak and expected is Sign.POSITIVE and prover.prove_statement(positive(poly))) or weak


def find_ratio(poly: Poly, other: Poly) -> Fraction | None:
    """Return the rational r with `poly` = r * `other`, or None."""
    if not poly or poly.terms.keys() != other.terms.keys():
        return None
    first = next(iter(poly.terms))
    scale = Fraction(poly.terms[first]) / other.terms[first]
    return scale if other * scale == poly else None
