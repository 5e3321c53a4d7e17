"""Checks for hypotheses under which a term would differ from what its author means."""

from collections.abc import Sequence

from bvsym.elaboration.expressions.context import Context
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.symbol_table import Fact
from bvsym.elaboration.symbols.usage_analysis import analyze_usage
from bvsym.terms.claims import (
    Claim,
    DistributionClaim,
    Hypothesis,
    Independence,
    Property,
    Relation,
    get_free_symbols,
)
from bvsym.terms.shapes import SCALAR
from bvsym.terms.term import Kind, Op, Symbol, Term


def is_general_rule(fact: Fact) -> bool:
    """Return whether `fact` has the form of an identity, as tr(AB) = tr(BA) does, and not of a property.

    A rule that the text quotes must be checked, so it is never a hypothesis.
    """
    left, right = fact.sides
    if any(names.parse_identifier(side) for side in fact.sides):
        return False
    left_names, right_names = (analyze_usage([side]).names for side in (left, right))
    return bool(left_names) and left_names == right_names


def find_random_size(context: Context) -> str:
    """Return an error message if a moment uses a random variable as a size, else ""."""
    for symbol, name in context.inference.names.items():
        description = context.inference.described.get(name)
        if (
            symbol.kind is Kind.NATURAL
            and description
            and description.random
            and "chance" in context.usage.features
        ):
            return f"`{name}` is random, and a random number of terms is not supported"
    return ""


def find_hidden_dependence(goal: Claim, claims: Sequence[Claim]) -> str:
    """Return an error message if one of `claims` ties the body of a derivative in `goal` to its variable."""
    for part in (part for term in goal.terms for part in term.walk() if part.op is Op.DERIVATIVE):
        body, variable = part.args
        variables = {symbol for symbol in variable.free if symbol.kind is Kind.REAL}
        dependent = _find_dependent_symbols(variables, claims)
        if variable.scalar:
            dependent |= _find_implicit_functions(variables, claims)
        if tied := sorted(symbol.name for symbol in body.free & dependent - variables):
            return f"an assumed equation makes `{tied[0]}` vary in this derivative: define it instead"
        moments = [inner for inner in body.walk() if inner.op in (Op.EXPECTATION, Op.COVARIANCE)]
        averaged = {symbol for inner in moments for symbol in inner.free if symbol.random}
        for claim in claims if averaged else ():
            symbols = get_free_symbols(claim)
            if averaged & symbols and dependent & symbols and isinstance(claim, DistributionClaim | Relation):
                return "the derivative of a mean in a parameter of its distribution is not supported"
    return ""


def _find_implicit_functions(variables: set[Symbol], claims: Sequence[Claim]) -> set[Symbol]:
    """Return the scalars that share an equation of `claims` with `variables`, as y does in x^2 + y^2 = 1."""
    return {
        symbol
        for claim in claims
        if isinstance(claim, Relation)
        and claim.sign == "="
        and not variables.isdisjoint(get_free_symbols(claim))
        if not any(part.op is Op.DERIVATIVE for term in claim.terms for part in term.walk())
        for symbol in get_free_symbols(claim)
        if symbol.kind is Kind.REAL and symbol.shape == SCALAR
    }


def _find_dependent_symbols(symbols: set[Symbol], claims: Sequence[Claim]) -> set[Symbol]:
    """Return `symbols` and every symbol that an equation of `claims` expresses in terms of them."""
    equations = [
        (side.data, other)
        for claim in claims
        if isinstance(claim, Relation) and claim.sign == "="
        for side, other in (claim.terms, claim.terms[::-1])
        if side.op is Op.SYMBOL
    ]
    dependent = set(symbols)
    while more := {side for side, other in equations if other.free & dependent} - dependent:
        dependent |= more
    return dependent


def drop_conditional_independence(hypotheses: Sequence[Hypothesis]) -> tuple[Hypothesis, ...]:
    """Drop the independence of variables that share a random parameter, which holds only conditionally."""
    mixtures = [
        hypothesis
        for hypothesis in hypotheses
        if isinstance(hypothesis.claim, DistributionClaim) and _has_shared_random_parameter(hypothesis.claim)
    ]

    def is_conditional(hypothesis: Hypothesis) -> bool:
        claim = hypothesis.claim
        if isinstance(claim, Independence):
            return any(mixture.label == hypothesis.label for mixture in mixtures)
        is_family_independence = isinstance(claim, Property) and claim.predicate in ("iid", "independent")
        return is_family_independence and any(
            _get_random_symbols(mixture.claim.terms[0]) & _get_random_symbols(claim.terms[0])
            for mixture in mixtures
        )

    return tuple(hypothesis for hypothesis in hypotheses if not is_conditional(hypothesis))


def _get_random_symbols(term: Term) -> set[Symbol]:
    return {symbol for symbol in term.free if symbol.random}


def _has_shared_random_parameter(distribution: DistributionClaim) -> bool:
    indices = {span.variable.data for span in distribution.scope.ranges}
    parts = (part for parameter in distribution.parameters for part in parameter.walk())
    return any(part.op is Op.SYMBOL and part.data.random and not part.free & indices for part in parts)
