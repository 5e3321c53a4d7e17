"""Differential testing of the prover, the refuter and the reference evaluator."""

from collections import Counter
from dataclasses import dataclass, field, replace

import sympy as sp

from bvsym import prove, refute
from bvsym.refute.evaluation.instance import Point
from bvsym.terms.claims import Relation
from bvsym.terms.definedness import get_side_conditions
from tests.fuzz.reference_evaluator import ReferenceEvaluator, UnsupportedTermError, to_sympy
from tests.fuzz.steps import generate_step, shrink_step

_DIGITS = 40
_TOLERANCE = sp.Rational(1, 10**25)


@dataclass
class FuzzReport:
    counts: Counter = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)


def run_differential_test(seeds, sample=67, thorough=11):
    """Run the refuter on the step of each seed, and the prover on each refuted step.

    A failing search is slow, so one seed in `thorough` gets the full search. One seed in `sample` gets it
    whether refuted or not, and is also evaluated in SymPy.
    """
    report = FuzzReport()
    for seed in seeds:
        step, sampled = generate_step(seed), seed % sample == 0
        effort = refute.SearchLevel.CROSS_CHECK if step.kind == "true" else refute.SearchLevel.QUICK
        counterexample = refute.find_counterexample(step.goal, step.hypotheses, effort)
        report.counts[step.kind] += 1
        report.counts[f"{step.kind}, refuted"] += counterexample is not None
        if counterexample and step.kind == "true" and _are_lines_defined(step, counterexample.instance):
            report.faults.append(f"true and refuted, {_format_failure(step)}")
        if not counterexample and not sampled:
            continue
        fully = sampled or seed % thorough == 0
        proved = prove.prove(
            step.goal, step.hypotheses, prove.SearchLevel.FULL if fully else prove.SearchLevel.QUICK
        )
        report.counts["refuted, and searched at full effort"] += bool(counterexample and fully)
        if counterexample and proved:
            report.faults.append(
                f"proved and refuted, {_format_failure(shrink_step(step, _is_proved_and_refuted))}"
            )
        if sampled:
            report.counts[f"{step.kind}, sampled"] += 1
            report.counts[f"{step.kind}, sampled and proved"] += proved is not None
            _compare_with_reference(step, proved, report)
    return report


def _are_lines_defined(step, instance):
    needed = (claim for line in step.lines for claim in get_side_conditions(Relation(line, "=", line)))
    return all(refute.evaluate_claim(claim, instance) is not False for claim in needed)


def _find_counterexample(step):
    efforts = (refute.SearchLevel.CROSS_CHECK, refute.SearchLevel.QUICK)
    return next(
        filter(None, (refute.find_counterexample(step.goal, step.hypotheses, effort) for effort in efforts)),
        None,
    )


def _is_proved_and_refuted(step):
    return _find_counterexample(step) is not None and prove.prove(step.goal, step.hypotheses) is not None


def _format_failure(step):
    counterexample = _find_counterexample(step)
    return f"{step}\n    {counterexample.values}: {counterexample.left} against {counterexample.right}"


def _compare_with_reference(step, proved, report):
    for instance in refute.find_generic_instances(step.goal, step.hypotheses, 1):
        outcome = (0,) * len(instance.probabilities)
        instance = replace(instance, point=Point(outcome=dict(enumerate(outcome))))
        refuter_values = [refute.evaluate_term(term, instance) for term in step.goal.terms]
        if any(value is None for value in refuter_values):
            return
        try:
            reference = ReferenceEvaluator(instance)
            sides = [reference.evaluate(term, outcome).evalf(_DIGITS) for term in step.goal.terms]
            refuter_values = [to_sympy(value).evalf(_DIGITS) for value in refuter_values]
        except UnsupportedTermError:
            return
        if not all(x.is_Number and x.is_finite for side in sides for x in side):
            return
        report.counts["evaluated in SymPy"] += 1
        if not all(map(_are_close, refuter_values, sides, strict=False)):
            report.faults.append(f"the refuter's values are {refuter_values}, not {sides}, {step}")
        if proved and step.goal.sign == "=" and not _are_close(*sides):
            report.faults.append(f"proved, but the sides are {sides}, {step}")


def _are_close(these, those):
    return all(abs(x - y) <= _TOLERANCE * (1 + abs(x)) for x, y in zip(these, those, strict=True))
