"""Diagnoses one step that is not proved: its repair, its missing premise, and the evidence for each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bvsym import refute
from bvsym.check.diagnosis.evidence import (
    Findings,
    StepContext,
    can_cancel,
    find_unconstrained_symbols,
    is_closed_algebra,
    list_reasons,
)
from bvsym.check.diagnosis.missing_assumptions import (
    MissingAssumption,
    find_missing_assumption,
    list_customary_assumptions,
)
from bvsym.check.diagnosis.mutations import MutationKind
from bvsym.check.diagnosis.repairs import (
    Correction,
    RepairSearch,
    compute_difference,
    count_nodes,
    format_remainder,
    is_provable,
)
from bvsym.check.probes import get_probe
from bvsym.check.queries import Proof, Query, Refutation
from bvsym.terms.claims import Claim, Hypothesis, Relation, get_free_symbols
from bvsym.terms.latex import claim_to_latex, to_latex
from bvsym.terms.term import Op

_MAX_REPAIR_NODES = 300
_MAX_ADVICE_NODES = 20
_MAX_INTERPRETATIONS = 2
_OPERAND_TOKEN = re.compile(r"\\[A-Za-z]+|[^\s{}+-]")


@dataclass(frozen=True)
class Diagnosis:
    """The explanation of the query at `query_index`. It is a likely mistake if there are `reasons`.

    `refutation` is an instance on which it fails, within the limits `qualifications`. `correction` is proved,
    if necessary from the `extra_assumptions`. `mends_next` says that the next step fails for the same reason.
    `missing` would prove the step as written. `remainder` is what is left after cancellation.
    """

    query_index: int = -1
    refutation: Refutation | None = None
    qualifications: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    correction: Correction | None = None
    extra_assumptions: tuple[Claim, ...] = ()
    mends_next: bool = False
    missing: MissingAssumption | None = None
    undefined_symbols: tuple[str, ...] = ()
    remainder: str = ""


def diagnose_refuted(query: Query, refutation: Refutation, next_queries: Sequence[Query]) -> Diagnosis:
    """Prefer a small edit of the right side to a missing assumption, and that to a larger change."""
    goal = query.goal
    if not isinstance(goal, Relation) or count_nodes(goal) > _MAX_REPAIR_NODES:
        return Diagnosis(refutation=refutation)
    search = RepairSearch(query, goal, refutation.counterexample)
    correction = search.find_on_right()
    missing = None if correction else find_missing_assumption(query)
    if not (correction or missing):
        correction = search.find_large()
    agrees = correction is not None and _mends_next(goal, correction.claim, next_queries)
    if not agrees and _is_bridged(goal, next_queries) and not missing:
        agrees = True
    return Diagnosis(refutation=refutation, correction=correction, mends_next=agrees, missing=missing)


def diagnose_open(
    queries: Sequence[Query], context: StepContext, next_queries: Sequence[Query], suggest: bool = False
) -> Diagnosis:
    """Return the diagnosis of the most likely interpretation, or of another that shows a mistake."""
    if any(get_probe(query.goal, query.constraints).holds(query.goal) for query in queries):
        return Diagnosis()  # it seems true, and only its proof is lacking
    goals = {query.goal: index for index, query in enumerate(queries)}
    for index in sorted(goals.values(), reverse=True)[:_MAX_INTERPRETATIONS]:
        if (diagnosis := _find_mistake(queries[index], context, next_queries)).reasons:
            return replace(diagnosis, query_index=index)
    return _find_premise(queries[-1], suggest)


def is_masked_mistake(query: Query, proof: Proof) -> bool:
    """Return whether `proof` uses lines that hold only in a special case, and hides a one-edit mistake.

    Two conflicting formulas for one quantity, for example, force a parameter to a value that excuses a step.
    """
    goal, used = query.goal, tuple(hypothesis for hypothesis in query.cited if hypothesis.claim in proof.uses)
    if not used or not isinstance(goal, Relation) or goal.sign != "=":
        return False
    if get_probe(goal, query.hypotheses + used).holds(goal) is not False:
        return False
    correction = RepairSearch(replace(query, cited=()), goal).find_common()
    return correction is not None and correction.kind is MutationKind.ARITHMETIC


def find_refutation(query: Query) -> Diagnosis:
    """Return a diagnosis that has only a verified instance on which the goal is false, if one is found."""
    probe = get_probe(query.goal, query.constraints)
    if discrepancy := probe.find_discrepancy(shrink=True):
        qualifications = tuple(surrogate.value for surrogate in discrepancy.surrogates)
        if discrepancy.unsatisfied:
            qualifications += ("the instance may not satisfy every other statement about its symbols",)
        refutation = Refutation.from_counterexample(discrepancy.counterexample)
        return Diagnosis(refutation=refutation, qualifications=qualifications)
    if (condition := probe.find_violated_condition()) and get_free_symbols(condition):
        qualification = f"a side is undefined, because {claim_to_latex(condition)} fails"
        return replace(find_refutation(replace(query, goal=condition)), qualifications=(qualification,))
    counterexample = refute.find_counterexample(query.goal, query.constraints, refute.SearchLevel.QUICK)
    return Diagnosis(refutation=Refutation.from_counterexample(counterexample) if counterexample else None)


def _find_mistake(query: Query, context: StepContext, next_queries: Sequence[Query]) -> Diagnosis:
    goal = query.goal
    if not isinstance(goal, Relation) or count_nodes(goal) > _MAX_REPAIR_NODES:
        return Diagnosis()
    unconstrained = find_unconstrained_symbols(goal, query)
    probe = get_probe(goal, query.constraints)
    # Many edits weaken an inequality, so it counts only if nothing is unknown that might bound its symbols.
    if goal.sign != "=" and (
        unconstrained or context.caveats or context.partly_described or not probe.is_exact
    ):
        return Diagnosis()
    correction, extra = _find_correction(query, goal) if can_cancel(unconstrained, goal) else (None, ())
    is_bridged = not _has_own_symbols(goal, next_queries) and _is_bridged(goal, next_queries)
    is_closed = is_closed_algebra(goal) and probe.is_exact
    is_declared = context.is_declared and probe.is_exact
    if not correction and (is_bridged or is_closed or is_declared):
        correction = RepairSearch(query, goal).find_on_right()
    if not (correction or is_bridged or is_closed or is_declared):
        return Diagnosis()
    missing = find_missing_assumption(query)
    changed = {
        symbol.name for operand in (correction.operands if correction else ()) for symbol in operand.free
    }
    edit = correction if correction and correction.kind is not MutationKind.REWRITE else None
    findings = Findings(
        repair_kind=edit.kind if edit else None,
        is_repair_proved=bool(edit and edit.is_proved),
        is_trivial_repair=bool(correction and len({*map(to_latex, correction.claim.terms)}) == 1),
        is_variant=_is_variant(goal, query),
        next_row_agrees=bool(edit and _mends_next(goal, edit.claim, next_queries)),
        is_bridged=is_bridged and not (missing and missing.is_customary),
        is_closed_algebra=is_closed,
        is_declared=is_declared,
        has_natural_premise=bool(missing and missing.is_customary),
        is_operand_described=not changed.isdisjoint(context.partly_described),
        has_unsatisfied_premise=bool(probe.unsatisfied),
    )
    if (
        is_closed
        and not context.is_calculation
        and len(compute_difference(goal, query)) == 1 < _count_terms(goal)
    ):
        context = replace(context, is_calculation=True)  # an expansion that lacks one term
    if not (reasons := list_reasons(findings, context)):
        return Diagnosis()
    diagnosis = find_refutation(query.assume(*extra))
    # An instance that may violate a hypothesis is too weak without a proof behind the evidence.
    is_supported = findings.is_repair_proved or findings.is_bridged or findings.next_row_agrees
    if not diagnosis.refutation or not (is_supported or set(probe.unsatisfied) <= set(query.cited)):
        return Diagnosis()
    return replace(
        diagnosis,
        reasons=reasons,
        correction=correction or RepairSearch(query, goal).find_large(),
        extra_assumptions=extra,
        mends_next=findings.next_row_agrees or is_bridged,
        missing=missing,
    )


def _find_correction(query: Query, goal: Relation) -> tuple[Correction | None, tuple[Claim, ...]]:
    """Return a common correction, with the customary assumptions that it needs if the text lacks them."""
    if correction := RepairSearch(query, goal).find_common():
        return correction, ()
    extra = list_customary_assumptions(goal)
    assumed = query.assume(*extra)
    if extra and get_probe(goal, assumed.constraints).holds(goal) is False:
        return RepairSearch(assumed, goal).find_common(), extra
    return None, ()


def _find_premise(query: Query, suggest: bool) -> Diagnosis:
    goal = query.goal
    if not isinstance(goal, Relation):
        return Diagnosis()
    undefined = tuple(symbol.name for symbol in find_unconstrained_symbols(goal, query))
    is_small = count_nodes(goal) <= _MAX_ADVICE_NODES
    missing = find_missing_assumption(query) if suggest or (is_small and not undefined) else None
    has_remainder = is_small and not (undefined or missing) and goal.sign != "approx"
    remainder = format_remainder(goal, compute_difference(goal, query)) if has_remainder else ""
    return Diagnosis(missing=missing, undefined_symbols=undefined, remainder=remainder)


def _has_own_symbols(goal: Relation, next_queries: Sequence[Query]) -> bool:
    """Return whether the right side of `goal` has a symbol that neither adjacent row has."""
    adjacent = {symbol.name for query in next_queries for symbol in query.goal.terms[-1].free}
    adjacent |= {symbol.name for symbol in goal.left.free}
    return any(symbol.name not in adjacent for symbol in goal.right.free)


def _is_bridged(goal: Relation, next_queries: Sequence[Query]) -> bool:
    """Return whether the next step is proved once the left side of `goal` replaces its right side."""
    return goal.sign == "=" and _mends_next(goal, replace(goal, right=goal.left), next_queries, is_edit=False)


def _mends_next(
    goal: Relation, corrected: Relation, next_queries: Sequence[Query], is_edit: bool = True
) -> bool:
    """Return whether the next step is false after the row of `goal`, and is proved after `corrected`."""

    def correct(hypotheses: tuple[Hypothesis, ...]) -> tuple[Hypothesis, ...]:
        return tuple(
            Hypothesis(corrected) if is_edit and _is_same(hypothesis.claim, goal) else hypothesis
            for hypothesis in hypotheses
        )

    for query in reversed(next_queries):
        following = query.goal
        if isinstance(following, Relation) and following.left is goal.right:
            following = replace(following, left=corrected.right)
        mended = replace(
            query, goal=following, hypotheses=correct(query.hypotheses), cited=correct(query.cited)
        )
        if mended == query or get_probe(query.goal, query.constraints).holds(query.goal):
            continue
        # An edit that mends two steps on generic instances is no coincidence, so only a bridge needs a proof.
        holds = get_probe(following, mended.constraints).holds(following)
        if holds and (is_edit or is_provable(mended, following)):
            return True
    return False


def _is_variant(goal: Relation, query: Query) -> bool:
    """Return whether `goal` states a symmetry, or has the form of an unproved equation before it."""
    left, right = (sorted(_OPERAND_TOKEN.findall(to_latex(side))) for side in goal.terms)
    earlier = (hypothesis.claim for hypothesis in query.cited)
    return left == right or any(
        not set(claim.terms).isdisjoint(goal.terms) and get_free_symbols(claim) == get_free_symbols(goal)
        for claim in earlier
    )


def _is_same(left: Claim, right: Claim) -> bool:
    return left == right or claim_to_latex(left) == claim_to_latex(right)


def _count_terms(goal: Relation) -> int:
    """Return the number of summands on the right of `goal` if its left is a product or a power, or 0."""
    is_expansion = goal.left.unwrapped.op in (Op.MULTIPLY, Op.POWER) and goal.right.op is Op.ADD
    return len(goal.right.args) if is_expansion else 0
