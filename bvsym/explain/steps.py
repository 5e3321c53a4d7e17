"""Explain the verdict of one step."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from bvsym import prove
from bvsym.check import StepResult, Verdict
from bvsym.explain.counterexamples import render_counterexample
from bvsym.explain.message_markup import format_sentence, join_phrases, link_step_numbers, typeset_message
from bvsym.explain.model import Block, Derivation, Math, Paragraph, Row, Text, parse_text
from bvsym.prove.explanation.highlighting import highlight_change, label_identity_sizes
from bvsym.prove.explanation.notation import adopt_notation
from bvsym.terms.latex import to_latex
from bvsym.terms.term import Term


def explain_unproved_step(step: StepResult) -> tuple[Text, list[Block]]:
    """Return the one-line reason of a step that fails or is open, and its counterexample and repair."""
    if step.verdict is Verdict.UNREADABLE:
        message = format_sentence([step.message])  # it quotes source text
    else:
        message = format_sentence(link_step_numbers(typeset_message(step.message)))
    message = message or ["This step was understood, but neither proved nor refuted."]
    evidence = step.evidence
    if not (step.verdict.fails and evidence and evidence.counterexample):
        return message, [Paragraph(message), *_describe_repair(step)]
    blocks: list[Block] = (
        [Paragraph(message)] if step.verdict is not Verdict.REFUTED or step.caused_by else []
    )
    if step.verdict is Verdict.LIKELY_ERROR and step.provided:
        blocks.append(Paragraph(_join_conditions(step.provided), "Read with:"))
    blocks += render_counterexample(evidence.goal, evidence.counterexample, "Counterexample.")
    summary = format_sentence(typeset_message(step.repair.description)) if step.repair else message
    return summary, [*blocks, *_describe_repair(step)]


def _describe_repair(step: StepResult) -> Iterator[Block]:
    if step.repair and step.verdict.fails:
        advice = format_sentence(typeset_message(step.repair.description))
        yield Paragraph([*advice, " Then it is proved:"], "Repair.")
        yield Derivation(step.repair.reading)


def explain_proved_step(
    step: StepResult, theorem: prove.Theorem, explanation: prove.Explanation, notation: str
) -> tuple[Text, list[Block]]:
    """Return the one-line reason and the details. `notation` is LaTeX whose spelling the working adopts."""

    reason = format_sentence(
        join_phrases([_typeset_reason(reason, notation) for reason in explanation.reasons])
    )
    blocks: list[Block] = [Paragraph(reason, "Why." if explanation.is_working else "Facts used.")]
    if explanation.lines:
        blocks = [_build_working(theorem.goal.terms[0], explanation.lines, notation)]
    if explanation.right_lines:
        lead = "The right side comes to the same:" if explanation.lines else "Start from the right side:"
        right_working = _build_working(theorem.goal.terms[1], explanation.right_lines, notation)
        blocks = [*blocks[: bool(explanation.lines)], Paragraph([lead]), right_working]
    if step.provided:
        conditions = _join_conditions(step.provided)
        blocks.append(Paragraph(conditions, "Provided that:"))
        reason = (*reason, " Provided that: ", *conditions)
    return reason, blocks


def _typeset_reason(reason: str, notation: str) -> Text:
    parts = link_step_numbers(parse_text(reason))
    return [Math(adopt_notation(part.latex, notation)) if isinstance(part, Math) else part for part in parts]


def _build_working(start: Term, lines: Sequence[prove.Line], notation: str) -> Derivation:
    terms = [label_identity_sizes(term) for term in (start, *(line.term for line in lines))]
    rows = [
        Row(
            "=",
            adopt_notation(to_latex(highlight_change(*pair)), notation),
            _typeset_reason(line.reason, notation),
        )
        for pair, line in zip(pairwise(terms), lines, strict=True)
    ]
    return Derivation(adopt_notation(to_latex(terms[0]), notation), rows)


def _join_conditions(conditions: Sequence[str]) -> Text:
    return format_sentence(join_phrases([typeset_message(condition) for condition in conditions]))
