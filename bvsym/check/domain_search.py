"""Searches for counterexamples where the goal is defined but the proof's side conditions are false."""

from dataclasses import replace
from fractions import Fraction
from itertools import product

from bvsym import refute
from bvsym.check.queries import Proof, Query
from bvsym.terms import build
from bvsym.terms.claims import Hypothesis, substitute_in_claim
from bvsym.terms.definedness import get_side_conditions
from bvsym.terms.term import Kind, Op

_EXPONENTS = (Fraction(1), Fraction(2), Fraction(3), Fraction(1, 2))
_CALCULUS = (Op.DERIVATIVE, Op.OPTIMUM, Op.INTEGRAL)


def refute_exhaustively(query: Query) -> refute.Counterexample | None:
    return _refute_at_constant_exponents(query) or refute.find_counterexample(
        query.goal, query.hypotheses + query.cited
    )


def refute_outside_conditions(proof: Proof, query: Query) -> refute.Counterexample | None:
    """Return an instance outside `proof.provided` on which both sides are defined and the goal is false."""
    if not proof.provided:
        return None
    nodes = [node for side in query.goal.terms for node in side.walk()]
    has_strict_domain = any(
        node.op in _CALCULUS or (node.op is Op.FUNCTION and node.data == "gamma") for node in nodes
    )
    if has_strict_domain or not set(proof.provided) <= set(get_side_conditions(query.goal)):
        return refute_exhaustively(query)
    return _refute_at_constant_exponents(query)


def _refute_at_constant_exponents(query: Query) -> refute.Counterexample | None:
    """Try constant values for symbolic exponents, since the evaluator allows a negative base only then."""
    nodes = [node for side in query.goal.terms for node in side.walk()]
    exponents = [node.args[1] for node in nodes if node.op is Op.POWER and not build.is_integer(node.args[1])]
    symbols = sorted(
        {symbol for exponent in exponents for symbol in exponent.free}, key=lambda item: item.name
    )
    parameters = [
        term
        for term in map(build.symbol, symbols)
        if term.scalar and not term.random and term.data.kind is Kind.REAL and "#" not in term.data.name
    ][:2]
    if not parameters or any(node.op in _CALCULUS for node in nodes):
        return None
    for numbers in product(_EXPONENTS, repeat=len(parameters)):
        values = dict(zip(parameters, map(build.number, numbers), strict=True))
        hypotheses = [
            Hypothesis(substitute_in_claim(item.claim, values)) for item in query.hypotheses + query.cited
        ]
        if counterexample := refute.find_counterexample(
            substitute_in_claim(query.goal, values), hypotheses, refute.SearchLevel.QUICK
        ):
            fixed = {term.data.name: str(value.data) for term, value in values.items()}
            return replace(counterexample, values={**counterexample.values, **fixed})
    return None
