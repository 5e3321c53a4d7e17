"""Fills in the message and the details of a step's result from its diagnosis."""

import re
from dataclasses import replace

from bvsym.check.diagnosis.diagnoser import Diagnosis
from bvsym.check.queries import Refutation
from bvsym.check.results import Cause, Repair, StepResult, Verdict
from bvsym.elaboration.steps import StepInterpretation
from bvsym.formatting.values import find_first_difference, format_value
from bvsym.terms.claims import Claim, Relation
from bvsym.terms.latex import claim_to_latex
from bvsym.terms.term import Op

_MAX_VALUE_LENGTH = 60
_MAX_NAMES = 4


def describe_error(
    result: StepResult, diagnosis: Diagnosis, interpretation: StepInterpretation
) -> StepResult:
    """Return `result` as a refuted step, or as a likely error if it was not refuted."""
    refutation, correction, missing = diagnosis.refutation, diagnosis.correction, diagnosis.missing
    assert refutation is not None
    reading = claim_to_latex(interpretation.goal)
    repair = (
        Repair(correction.description, claim_to_latex(correction.claim))
        if correction and correction.is_proved
        else None
    )
    result = replace(
        result,
        reading=reading,
        counterexample=refutation.values,
        left=refutation.left,
        right=refutation.right,
    )
    values = _describe_values(interpretation.goal, refutation, diagnosis.qualifications)
    if result.verdict is Verdict.REFUTED:
        if missing and not repair:
            repair = Repair(f"it holds if {missing.description}", reading, "\n".join(missing.declarations))
        return replace(result, message=f"{values}; {repair.description}" if repair else values, repair=repair)
    answer = _quote_all(missing.declarations if missing else ("skip",))
    assumptions = [assumption.text for assumption in interpretation.default_assumptions]
    return replace(
        result,
        verdict=Verdict.LIKELY_ERROR,
        message=f"{correction.description if correction else values}; if the step is right, declare {answer}",
        provided=(*assumptions, *map(claim_to_latex, diagnosis.extra_assumptions)),
        reasons=(*diagnosis.reasons, *diagnosis.qualifications),
        repair=repair,
        needs=missing.declarations if missing else (),
    )


def describe_consequence(result: StepResult, line: int) -> StepResult:
    """Return the error `result` as a consequence of the wrong row at `line`."""
    reasons = ("it follows a wrong row",) if result.verdict is Verdict.LIKELY_ERROR else ()
    message = f"it fails only because line {line} is wrong"
    return replace(result, message=message, caused_by=line, repair=None, needs=(), reasons=reasons)


def describe_open(result: StepResult, diagnosis: Diagnosis, goal: Claim) -> StepResult:
    """Return the open `result` with its cause, and with what would settle it."""
    missing, names = diagnosis.missing, _format_names(diagnosis.undefined_symbols)
    prefix = "not an identity: " * (result.verdict is Verdict.NEEDS_ASSUMPTION)
    if missing:
        message = f"{prefix}it is proved after {_quote_all(missing.declarations)}"
        return replace(result, message=message, needs=missing.declarations, cause=Cause.MISSING_PREMISE)
    if result.message:
        return replace(result, cause=Cause.MISSING_PREMISE)
    if names:
        message = f"{prefix}no definition or equation was found for {names}, used on one side only"
        return replace(result, message=message, cause=Cause.UNDEFINED_SYMBOL)
    if prefix:
        requirement = diagnosis.remainder and f"that {diagnosis.remainder}"
        message = (
            f"{prefix}it requires {requirement or 'a fact about its symbols that was not found in the text'}"
        )
        return replace(result, message=message, cause=Cause.MISSING_PREMISE)
    opaque = [node.data for term in goal.terms for node in term.walk() if node.op is Op.OPAQUE]
    if opaque:
        message = f"no proof was found; nothing is known about {_format_names(tuple(dict.fromkeys(opaque)))}"
        return replace(result, message=message, cause=Cause.UNSUPPORTED)
    message = "neither a proof nor a counterexample was found within the budget"
    return replace(result, message=message, cause=Cause.BUDGET)


def describe_outcome(result: StepResult) -> StepResult:
    """Add the cause of a step that elaboration left open, or raise a clash of stated shapes to an error."""
    clash = result.written and result.written.shape_clash
    if result.verdict is Verdict.NEEDS_ASSUMPTION and clash and clash.is_stated:
        message = f"{clash.message}; if the step is right, declare its symbols with `let`, or `skip` it"
        reasons = ("the text states the shape of each array",)
        return replace(result, verdict=Verdict.LIKELY_ERROR, message=message, reasons=reasons)
    causes = {Verdict.UNREADABLE: Cause.UNREADABLE, Verdict.NEEDS_ASSUMPTION: Cause.UNKNOWN_SHAPES}
    return replace(result, cause=causes.get(result.verdict))


def _format_names(templates: tuple[str, ...]) -> str:
    names = tuple(re.sub(r"#\d", "·", template) for template in templates[:_MAX_NAMES])
    return _quote_all(names) + " and others" * (len(templates) > _MAX_NAMES)


def _quote_all(texts: tuple[str, ...]) -> str:
    *first, last = [f"`{text}`" for text in texts] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def _describe_values(goal: Claim, refutation: Refutation, qualifications: tuple[str, ...]) -> str:
    left, right, entry = refutation.left, refutation.right, ""
    if qualifications or not isinstance(goal, Relation):
        return "it fails on the counterexample"
    if goal.sign == "=" and len(format_value([left, right])) > _MAX_VALUE_LENGTH:
        entry, left, right = find_first_difference(left, right)
    if max(len(format_value(left)), len(format_value(right))) > _MAX_VALUE_LENGTH:
        return "it fails on the counterexample"
    return f"the left side is {format_value(left)} and the right side is {format_value(right)}{entry}"
