"""Runs the prover and the refuter on the interpretations of one step. Evaluation comes before search."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from bvsym import prove, refute
from bvsym.check.consistency import find_contradiction, find_degenerate_sizes, format_hypotheses, has_witness
from bvsym.check.domain_search import refute_exhaustively, refute_outside_conditions
from bvsym.check.probes import get_probe, is_ruled_out
from bvsym.check.queries import NoIdentity, Proof, Query, QueryResult, Refutation, Undecided
from bvsym.prove.relevance import remove_redundant
from bvsym.terms.claims import Claim, DistributionClaim, Hypothesis
from bvsym.terms.latex import claim_to_latex

_DISAGREEMENT = Undecided("internal error: the prover and the refuter disagree; please report this step")


def solve_queries(queries: Sequence[Query], evidence: bool = False) -> QueryResult:
    """Return the result of the first of `queries` that is proved, or else that of the last."""
    try:
        for index, query in enumerate(queries):
            result = _solve(query, index, is_last=index == len(queries) - 1)
            if isinstance(result, Proof) or result is _DISAGREEMENT:
                break
    except Exception as error:  # a fault in one step must not affect the others
        return Undecided(describe_internal_error(error))
    return replace(result, theorem=None) if isinstance(result, Proof) and not evidence else result


def prove_quickly(query: Query, evidence: bool = False) -> Proof | None:
    """Return a proof of `query` if the cheapest search finds one."""
    with suppress(Exception):  # `solve_queries` meets the same fault, and reports it
        if not is_ruled_out(query.goal, query.hypotheses):
            result = _try_proof(query, 0, (), prove.SearchLevel.QUICK)
            if isinstance(result, Proof):
                return result if evidence else replace(result, theorem=None)
    return None


def describe_internal_error(error: Exception) -> str:
    return f"internal error ({type(error).__name__}: {str(error)[:200]}); please report it"


def _solve(query: Query, index: int, is_last: bool) -> QueryResult:
    """Try a proof from the hypotheses before one that is conditional on unproved lines."""
    is_false, result = False, None
    for cited in dict.fromkeys(((), query.cited)):
        constraints = query.hypotheses + cited
        if is_ruled_out(query.goal, constraints):
            is_false = True
            continue
        result = _try_proof(query, index, cited, prove.SearchLevel.QUICK)
        # A full search seldom succeeds where evaluation gives it no support.
        holds = get_probe(query.goal, constraints).holds(query.goal)
        is_final = is_last and cited == query.cited
        if result is None and (holds or (is_final and (holds is None or query.refutable))):
            if not holds and query.refutable and (refutation := _refute_quickly(query)):
                return refutation
            result = _try_proof(query, index, cited, prove.SearchLevel.FULL)
        if result:
            break
    if isinstance(result, Proof | Refutation) or result is _DISAGREEMENT:
        return result
    if query.refutable and (counterexample := refute_exhaustively(query)):
        return Refutation.from_counterexample(counterexample)
    return result or (NoIdentity() if is_false and not query.refutable else Undecided())


def _refute_quickly(query: Query) -> Refutation | None:
    counterexample = refute.find_counterexample(query.goal, query.constraints, refute.SearchLevel.QUICK)
    return Refutation.from_counterexample(counterexample) if counterexample else None


def _try_proof(
    query: Query, index: int, cited: tuple[Hypothesis, ...], level: prove.SearchLevel
) -> Proof | Refutation | Undecided | None:
    if not (theorem := find_theorem(query.goal, query.established, cited, level)):
        return None
    result = accept_theorem(theorem, query, index)
    if (
        isinstance(result, Proof)
        and query.refutable
        and (outside := refute_outside_conditions(result, query))
    ):
        return Refutation.from_counterexample(outside)
    return result


@lru_cache(maxsize=16)  # the interpretations of one step often differ only in their cited premises
def find_theorem(
    goal: Claim, premises: tuple[Hypothesis, ...], cited: tuple[Hypothesis, ...], level: prove.SearchLevel
) -> prove.Theorem | None:
    return prove.prove(goal, premises, level, cited)


def accept_theorem(theorem: prove.Theorem, query: Query, index: int = 0) -> Proof | Undecided:
    """Return a proof from `theorem`, unless it is vacuous or the refuter contradicts it."""
    uses = frozenset(hypothesis.claim for hypothesis in theorem.uses)
    inherited = [*lemma.provided for lemma in query.lemmas if lemma.hypothesis.claim in uses]
    provided = tuple(dict.fromkeys([*theorem.provided, *inherited]))
    cited = tuple(hypothesis for hypothesis in query.cited if hypothesis.claim in uses)
    constraints = query.hypotheses + cited
    # In notes without declarations, distributions that the proof ignores make a witness hard to build.
    required = tuple(
        hypothesis.claim
        for hypothesis in constraints
        if query.refutable or hypothesis.claim in uses or not isinstance(hypothesis.claim, DistributionClaim)
    )
    if not (provided or cited):
        if contradiction := find_contradiction(theorem.uses, prove.SearchLevel.QUICK):
            return Undecided(f"its premises contradict each other: {format_hypotheses(contradiction)}")
    elif not has_witness(required, provided):
        conditions = ", ".join(map(claim_to_latex, (*provided, *(hypothesis.claim for hypothesis in cited))))
        return Undecided(f"it would hold provided that {conditions}, but no such instance was found")
    elif sizes := find_degenerate_sizes(required, provided):
        return Undecided(f"its side conditions hold only if {' or '.join(sizes)} is 1")
    relevant = remove_redundant(query.goal, [*constraints, *map(Hypothesis, provided)])
    if refute.find_counterexample(query.goal, relevant, refute.SearchLevel.CROSS_CHECK, shrink=False):
        return _DISAGREEMENT
    return Proof(index, uses, provided, theorem)
