"""Satisfiability of hypotheses: a witness shows it, and a proof of a negation disproves it."""

from collections.abc import Iterator
from functools import lru_cache

from bvsym import prove, refute
from bvsym.errors import InputError
from bvsym.terms import build
from bvsym.terms.claims import (
    Claim,
    DistributionClaim,
    Hypothesis,
    Independence,
    Property,
    Relation,
    Scope,
    get_parameter_constraints,
)
from bvsym.terms.term import Kind, Op, Symbol, Term

_ZERO = build.number(0)
_CONTRADICTING_SIGNS = {
    "=": ("!=", "<", ">"),
    "!=": ("=",),
    "<": (">=",),
    "<=": (">",),
    ">": ("<=",),
    ">=": ("<",),
}
_PROPERTY_SIGNS = {"positive": ">", "nonnegative": ">=", "nonzero": "!="}
_TRACE_SIGNS = {"positive definite": ">", "positive semidefinite": ">="}


@lru_cache(maxsize=4096)
def has_witness(claims: tuple[Claim, ...], conditions: tuple[Claim, ...] = ()) -> bool:
    return refute.find_witness([Hypothesis(claim) for claim in claims], conditions) is not None


def find_degenerate_sizes(claims: tuple[Claim, ...], conditions: tuple[Claim, ...]) -> list[str]:
    """Return the sizes in `conditions`, if these but not `claims` force one of them to be 1."""
    shapes = (node.shape for condition in conditions for term in condition.terms for node in term.walk())
    names = sorted({name for shape in shapes for size in shape for name, _ in size.parts})
    bounds = tuple(
        Relation(build.symbol(Symbol(name, kind=Kind.NATURAL)), ">=", build.number(2)) for name in names
    )
    return (
        names
        if bounds and not has_witness(claims, conditions + bounds) and has_witness(claims, bounds)
        else []
    )


@lru_cache(maxsize=4096)
def find_contradiction(
    hypotheses: tuple[Hypothesis, ...], effort: prove.SearchLevel
) -> tuple[Hypothesis, ...]:
    """Return a subset of `hypotheses` that is proved contradictory, or an empty tuple."""
    if not hypotheses or has_witness(tuple(hypothesis.claim for hypothesis in hypotheses)):
        return ()
    for candidate in reversed(hypotheses):
        others = [hypothesis for hypothesis in hypotheses if hypothesis is not candidate]
        for negation in _generate_negations(candidate.claim) if _is_inhabited(candidate.claim.scope) else ():
            theorem = prove.prove(negation, others, effort)
            if theorem and not theorem.provided:
                return (*theorem.uses, candidate)
    return ()


def require_consistent(hypotheses: tuple[Hypothesis, ...]) -> None:
    if contradiction := find_contradiction(hypotheses, prove.SearchLevel.FULL):
        raise InputError(
            f"contradictory declarations, which prove nothing: {format_hypotheses(contradiction)}"
        )


def format_hypotheses(hypotheses: tuple[Hypothesis, ...]) -> str:
    names = (
        f"`{hypothesis.label}`" + (f" (line {hypothesis.line})" if hypothesis.line else "")
        for hypothesis in hypotheses
    )
    return " and ".join(dict.fromkeys(names))


def _is_inhabited(scope: Scope) -> bool:
    """Return whether `scope` is certainly non-empty; a vacuous claim contradicts nothing."""
    ends = [(index_range.first.unwrapped, index_range.last.unwrapped) for index_range in scope.ranges]
    return not scope.distinct and all(
        first is build.number(1) and last.op is Op.SYMBOL and last.data.kind is Kind.NATURAL
        for first, last in ends
    )


def _generate_negations(claim: Claim) -> Iterator[Claim]:
    """Yield claims that each contradict `claim`."""
    for consequence in _generate_consequences(claim):
        left, right = consequence.terms
        for sign in _CONTRADICTING_SIGNS.get(consequence.sign, ()):
            if left.scalar or sign in ("=", "!="):
                yield Relation(left, sign, right, claim.scope)


def _generate_consequences(claim: Claim) -> Iterator[Relation]:
    if isinstance(claim, Relation):
        yield claim
        if claim.sign == "=" and not claim.left.scalar and claim.left.shape == claim.left.shape.transposed:
            yield Relation(build.trace(claim.left), "=", build.trace(claim.right))
    elif isinstance(claim, Property):
        yield from _expand_property(claim)
    elif isinstance(claim, DistributionClaim):
        for requirement in get_parameter_constraints(claim):
            yield from _generate_consequences(requirement)
        if claim.name in ("moments", "normal") and not claim.given:
            yield Relation(build.expectation(claim.term), "=", claim.parameters[0])
            yield Relation(build.covariance(claim.term, claim.term), "=", claim.parameters[1])
    elif isinstance(claim, Independence):
        first, last = claim.parts[0].unwrapped, claim.parts[-1].unwrapped
        if all(part.op is Op.SYMBOL and part.scalar and _is_value(part) for part in (first, last)):
            yield Relation(build.covariance(first, last), "=", _ZERO)


def _is_value(symbol: Term) -> bool:
    return symbol.data.kind is not Kind.OBJECT and len(symbol.args) >= len(symbol.data.domain)


def _expand_property(claim: Property) -> Iterator[Relation]:
    term, name = claim.term, claim.predicate
    rows, columns = map(build.size, term.shape)
    if name in _PROPERTY_SIGNS and (term.scalar or name == "nonzero"):
        yield Relation(term, _PROPERTY_SIGNS[name], build.zero(term.shape))
    if name in _TRACE_SIGNS:
        yield Relation(build.trace(term), _TRACE_SIGNS[name], _ZERO)
    if name in ("invertible", "positive definite", "orthogonal", "full column rank", "full row rank"):
        yield Relation(term, "!=", build.zero(term.shape))
        if rows is columns:
            yield Relation(build.determinant(term), "!=", _ZERO)
        else:
            yield Relation(rows, "<=" if name == "full row rank" else ">=", columns)
