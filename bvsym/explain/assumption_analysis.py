"""Determine which assumptions a proved step needs, and what fails without each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bvsym import prove, refute
from bvsym.check import StepResult
from bvsym.explain.counterexamples import format_value, render_counterexample, render_instance
from bvsym.explain.message_markup import join_phrases
from bvsym.explain.model import Block, Math, Paragraph
from bvsym.terms.claims import Claim, Hypothesis
from bvsym.terms.definedness import get_side_conditions
from bvsym.terms.latex import claim_to_latex, to_latex

_MAX_FULL_SEARCHES = 2  # for each assumption, since a search that finds nothing is slow


@dataclass(frozen=True)
class MinimalProof:
    """The proof of step `number`.

    `labels` name the assumptions that it needs. `available` excludes earlier steps, which could mask an
    assumption.
    """

    number: int
    theorem: prove.Theorem
    labels: tuple[str, ...]
    available: tuple[Hypothesis, ...]

    def get_hypotheses_without(self, label: str) -> list[Hypothesis]:
        return [hypothesis for hypothesis in self.available if hypothesis.label != label]


def minimize_proof(number: int, step: StepResult) -> MinimalProof | None:
    """Drop each assumption of `step` that a quick proof does not need.

    Return None if `step` has no proof.
    """
    if not (step.evidence and step.evidence.theorem and step.written):
        return None
    declared = {
        hypothesis
        for interpretation in step.written.interpretations
        for hypothesis in interpretation.hypotheses
    }
    available = tuple(hypothesis for hypothesis in step.evidence.hypotheses if hypothesis in declared)
    labels = tuple(label for label in step.uses if any(other.label == label for other in available))
    proof = MinimalProof(number, step.evidence.theorem, labels, available)
    for label in ("", *labels):  # first drop only what was available but unused
        kept = [
            hypothesis
            for hypothesis in proof.get_hypotheses_without(label)
            if hypothesis.label in proof.labels
        ]
        theorem = prove.prove(proof.theorem.goal, kept, prove.SearchLevel.QUICK)
        if theorem and set(theorem.provided) <= set(proof.theorem.provided):
            proof = replace(
                proof, theorem=theorem, labels=tuple(other for other in proof.labels if other != label)
            )
    return proof


def explain_assumption(label: str, proofs: Sequence[MinimalProof]) -> list[Block]:
    """Show an instance on which a step is false, or else undefined, without the assumption `label`."""
    unproved: list[MinimalProof] = []
    conditional: list[tuple[MinimalProof, tuple[Claim, ...]]] = []
    for proof in proofs:
        theorem = prove.prove(
            proof.theorem.goal, proof.get_hypotheses_without(label), prove.SearchLevel.QUICK
        )
        if theorem is None:
            unproved.append(proof)
        elif conditions := tuple(claim for claim in theorem.provided if claim not in proof.theorem.provided):
            conditional.append((proof, conditions))
    for level, candidates in (
        (refute.SearchLevel.CROSS_CHECK, unproved),
        (refute.SearchLevel.FULL, unproved[:_MAX_FULL_SEARCHES]),
    ):
        for proof in candidates:
            goal, hypotheses = proof.theorem.goal, proof.get_hypotheses_without(label)
            if counterexample := refute.find_counterexample(goal, hypotheses, level):
                return render_counterexample(
                    goal, counterexample, f"Without it, step {proof.number} is false."
                )
    for proof in [*(proof for proof, _ in conditional), *unproved][:_MAX_FULL_SEARCHES]:
        if blocks := _show_undefined_instance(label, proof):
            return blocks
    for proof, conditions in conditional[:1]:
        formulas = join_phrases([[Math(claim_to_latex(condition))] for condition in conditions])
        return [Paragraph([f"step {proof.number} is proved only where ", *formulas, "."], "Without it,")]
    return [Paragraph(["The proofs use it. No counterexample without it was found."])]


def _show_undefined_instance(label: str, proof: MinimalProof) -> list[Block]:
    """Find values, allowed without the assumption `label`, at which a side of the step is undefined."""
    for condition in get_side_conditions(proof.theorem.goal, necessary=True):
        if condition in proof.theorem.provided:
            continue
        hypotheses = proof.get_hypotheses_without(label)
        if counterexample := refute.find_counterexample(condition, hypotheses):
            subject = Math(f"{to_latex(condition.terms[0])} = {format_value(counterexample.left)}")
            return [
                *render_instance(counterexample, f"Without it, step {proof.number} can be undefined."),
                Paragraph(["Then ", subject, ", but the step needs ", Math(claim_to_latex(condition)), "."]),
            ]
    return []
