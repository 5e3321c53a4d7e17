"""Each primitive rule preserves truth on the refuter's instances, for real and for mutated arguments.

The real arguments come from the proofs of `rule_examples.txt`, which must use every rule.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path
from random import Random

import pytest

from bvsym.kernel.normal_form.polynomials import KernelLimitError
from bvsym.kernel.rules.functions import reciprocal_cancels
from bvsym.kernel.rules.order import sign_strengthening
from bvsym.kernel.statements import RULES, InferenceError, Sign, positive
from bvsym.prove import prove
from bvsym.refute import evaluate_claim, find_generic_instances
from bvsym.terms import build
from bvsym.terms.claims import Hypothesis, Relation, get_free_symbols
from bvsym.terms.term import Kind
from tests.refute.labelled_steps import parse_labelled_steps
from tests.soundness.rule_arguments import ArgumentMutator
from tests.soundness.semantics import evaluate_statement

_MUTANT_COUNT = 12
# The refuter has no value for some atom of each example of these. tests/prove has false neighbours for them.
_UNEVALUABLE_RULES = {
    "definite_by_quadratic_form",
    "minimizing_direction_nonzero",
    "euler_integral",
    "limit_by_expansion",
    "unimodal_optimum",
    "monotone_objective",
    "limit_of_sums",
    "series_linearity",
}


@cache
def collect_examples():
    """Map each rule to its smallest application in each proof that uses it, with the theory."""
    examples = defaultdict(list)
    text = Path(__file__).with_name("rule_examples.txt").read_text(encoding="utf-8")
    for _, _, goal, hypotheses in parse_labelled_steps(text):
        if theorem := prove(goal, hypotheses):
            facts = sorted(theorem.certificate.iter_facts(), key=lambda fact: -len(fact.poly.terms))
            for rule, fact in {fact.rule: fact for fact in facts}.items():
                examples[rule].append((theorem.certificate.theory, fact.application))
    return examples


@cache
def generate_instances(theory):
    """Return a generic instance, one in which all sizes are 1, and one in which a real symbol is 0."""
    nodes = [node for claim in (theory.goal, *theory.origins) for term in claim.terms for node in term.walk()]
    symbols = {symbol for claim in (theory.goal, *theory.origins) for symbol in get_free_symbols(claim)}
    symbols |= {s for node in nodes for size in node.shape for s in build.size(size).free}
    terms = [build.symbol(s) for s in sorted(symbols, key=lambda s: s.name) if "#" not in s.name]
    sizes = [Relation(t, "=", build.number(1)) for t in terms if t.data.kind is Kind.NATURAL]
    zeros = [Relation(t, "=", build.zero(t.shape)) for t in terms if t.data.kind is Kind.REAL][:1]
    instances = []
    for extra in dict.fromkeys([(), tuple(sizes), tuple(zeros)]):
        instances += find_generic_instances(theory.goal, [*theory.hypotheses, *map(Hypothesis, extra)], 1)
    return instances


def check_conclusion(theory, conclusion, instance):
    """Return whether `conclusion` holds. An equation that the enclosures cannot decide counts as true."""
    result = evaluate_statement(theory, conclusion, instance)
    if result is None and conclusion.sign is Sign.ZERO:
        return evaluate_statement(theory, positive(Fraction(1, 10**9) - conclusion.poly**2), instance)
    return result


def check_application(theory, application):
    """Yield the truth value of each conclusion on each instance that satisfies the premises."""
    theory.budget = 10**5
    with suppress(InferenceError, KernelLimitError):
        theory.cited.clear()
        premises, conclusions = application.infer(theory)
        for instance in generate_instances(theory):
            if all(evaluate_claim(theory.claims[k], instance) for k in theory.cited) and all(
                evaluate_statement(theory, premise, instance) for premise in premises
            ):
                yield from (check_conclusion(theory, conclusion, instance) for conclusion in conclusions)


def check_rule(rule, mutant_count=_MUTANT_COUNT, checked_rule=None):
    """Yield each of some applications of `rule` with the truth values of its conclusions."""
    random = Random(repr(rule))
    for theory, example in collect_examples()[rule][:2]:
        mutator = ArgumentMutator(theory, random)
        theory.budget = 10**6
        for application in [example, *(mutator.mutate_application(example) for _ in range(mutant_count))]:
            application = application._replace(rule=checked_rule or rule)
            yield application, list(check_application(theory, application))


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_rule_preserves_truth(rule):
    assert collect_examples()[rule], f"no proof in rule_examples.txt uses {rule}"
    checks = list(check_rule(rule))
    assert [application for application, results in checks if False in results] == []
    assert repr(rule) in _UNEVALUABLE_RULES or any(True in results for _, results in checks)


@pytest.mark.parametrize("rule", [reciprocal_cancels, sign_strengthening], ids=repr)
def test_check_rule_detects_missing_premise(rule):
    unsound = replace(rule, infer=lambda *arguments: ([], rule.infer(*arguments)[1]))
    assert any(False in results for _, results in check_rule(rule, 40, unsound))
