"""Simplification of sign conditions to equivalent ones, given that their terms are defined."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bvsym.terms import build
from bvsym.terms.claims import Claim, Property
from bvsym.terms.term import Kind, Op, Term

_SIGN_PREDICATES = ("nonzero", "nonnegative", "positive")


def split_sign_condition(claim: Claim) -> Iterator[Claim]:
    """Yield conditions on the factors of a product or quotient, leaving out those that always hold."""
    if not (isinstance(claim, Property) and claim.predicate in _SIGN_PREDICATES and claim.term.scalar):
        yield claim
        return
    numerator, denominator = _split_fraction(claim.term)
    if claim.predicate != "nonnegative":
        vanishing = numerator if claim.predicate == "nonzero" else filter(_is_nonnegative, numerator)
        for factor in vanishing:
            if (base := _get_vanishing_part(factor)) is factor:
                yield replace(claim, term=factor, predicate="nonzero")
            else:
                yield from split_sign_condition(replace(claim, term=base, predicate="nonzero"))
    signed = [factor for factor in numerator if not _is_nonnegative(factor)]
    divisors = [factor for factor in denominator if not _is_nonnegative(factor)]
    if claim.predicate != "nonzero" and (signed or divisors):
        factors = signed if claim.predicate == "positive" else numerator
        term = build.multiply(*factors or divisors)
        yield replace(
            claim, term=build.divide(term, build.multiply(*divisors)) if factors and divisors else term
        )


def merge_sign_conditions(claims: Sequence[Claim]) -> list[Claim]:
    """Replace the sign conditions on one term by its positivity, if they imply that."""

    def strengthen(claim: Claim) -> Claim:
        if not (isinstance(claim, Property) and claim.predicate in _SIGN_PREDICATES and claim.term.scalar):
            return claim
        nonzero, nonnegative, positive = (replace(claim, predicate=name) for name in _SIGN_PREDICATES)
        return positive if positive in claims or (nonzero in claims and nonnegative in claims) else claim

    return list(dict.fromkeys(map(strengthen, claims)))


def _split_fraction(term: Term) -> tuple[list[Term], list[Term]]:
    """Return the scalar factors of the numerator and the denominator of `term` that may not be positive."""
    if term.op is Op.DIVIDE:
        (numerator, denominator), (divisors, multipliers) = map(_split_fraction, term.args)
        return numerator + multipliers, denominator + divisors
    if term.op is Op.MULTIPLY and all(arg.scalar for arg in term.args):
        parts = list(map(_split_fraction, term.args))
        return [*part[0] for part in parts], [*part[1] for part in parts]
    return [] if _is_positive(term) else [term], []


def _is_positive(term: Term) -> bool:
    match term.op:
        case Op.NUMBER:
            return bool(term.data > 0)
        case Op.CONSTANT:
            return term is not build.INFINITY
        case Op.SYMBOL:
            return term.data.kind is Kind.NATURAL
        case Op.FUNCTION if term.data in ("sqrt", "abs"):
            return _split_fraction(term.args[0]) == ([], [])
        case Op.FUNCTION:
            return term.data in ("exp", "gamma")  # gamma has a condition that its argument is positive
        case Op.POWER:
            is_real_power = (
                not build.is_integer(term.args[1]) and build.get_rational_value(term.args[1]) is None
            )
            return is_real_power or _split_fraction(term.args[0]) == ([], [])
    return False


def _is_nonnegative(term: Term) -> bool:
    if term.op is Op.POWER:
        exponent = build.get_rational_value(term.args[1])
        return (exponent is not None and exponent % 2 == 0) or _is_nonnegative(term.args[0])
    return term.op is Op.NORM or (term.op is Op.FUNCTION and term.data in ("sqrt", "abs"))


def _get_vanishing_part(term: Term) -> Term:
    """Return the argument of `term` that is 0 exactly when `term` is, or else `term`."""
    if term.op is Op.NUMBER and term.data:
        return build.number(1)
    if term.op is Op.FUNCTION and term.data in ("sqrt", "abs"):
        return term.args[0]
    if term.op is Op.POWER and term.args[0].unwrapped.op is Op.NORM:
        return term  # a squared norm is a polynomial, so it is the simpler of the two
    if term.op is Op.POWER and (build.get_rational_value(term.args[1]) or _is_positive(term.args[1])):
        return term.args[0]
    return term
