"""Notes without declarations: stated facts, inferred types and default assumptions."""

import random
import re
from pathlib import Path

import pytest

from bvsym.check import check_text
from bvsym.terms.latex import claim_to_latex

LINES = [
    line
    for name in ("notes.txt", "prose.txt")
    for line in (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()
]
ALLOWED_VERDICTS = {
    "holds": {"proved", "conditional"},
    "open": {"needs-assumption", "undecided", "likely-error"},  # no identity, but not false for certain
    "false": {"needs-assumption", "undecided", "unreadable", "likely-error", "refuted", "ill-formed"},
    "skipped": {"skipped"},
    "true": {"proved", "conditional", "defined", "assumed", "needs-assumption", "undecided"},
}


@pytest.mark.parametrize("line", LINES)
def test_note_gets_verdict_allowed_by_label(line):
    label, text = line.split(": ", 1)
    verdict = check_text(text).steps[-1].verdict.value
    assert verdict in ALLOWED_VERDICTS[label]


def get_default_assumptions(interpretation):
    return [assumption.text for assumption in interpretation.default_assumptions]


def test_first_interpretation_is_general_without_defaults(elaborate_formula):
    general, likely = elaborate_formula("a (b + c) = a b + a c").interpretations
    assert not general.default_assumptions and not general.goal.left.scalar
    assert get_default_assumptions(likely) == ["a is a scalar", "b is a scalar", "c is a scalar"]
    assert not general.refutable and not likely.refutable


def test_constants_under_variance_are_default_assumptions(elaborate_formula):
    interpretation = elaborate_formula(r"\mathrm{Var}(aX + b) = a^2 \mathrm{Var}(X)").interpretations[-1]
    assert {"a is not random", "b is not random"} <= set(get_default_assumptions(interpretation))
    assert r"let a \in \mathbb{R}" in [
        assumption.declaration for assumption in interpretation.default_assumptions
    ]


@pytest.mark.parametrize("formula", [r"E[a] = a", r"\mathrm{Var}(\alpha + \beta) = 0", r"E_D[h(x)] = h(x)"])
def test_expectation_operand_stays_random(elaborate_formula, formula):
    for interpretation in elaborate_formula(formula).interpretations:
        assert interpretation.goal.left.args[0].random


def test_stated_shapes_are_used_and_reported(elaborate_text):
    start = r"Let $X \in \mathbb{R}^{n \times p}$ and $y \in \mathbb{R}^n$. "
    (interpretation,) = elaborate_text(start + r"\[ (X^T y)^T = y^T X \]")[-1].interpretations
    assert not interpretation.default_assumptions
    assert any(r"n \times p" in finding.text for finding in interpretation.inferred)
    assert elaborate_text(start + r"\[ X y = X^T y \]")[-1].outcome == "ill-formed"


def test_declaration_overrides_text(elaborate_text):
    step = elaborate_text(
        r"Let $A \in \mathbb{R}^{n \times p}$. \[ A A = A^2 \]", r"let A \in \mathbb{R}^{n \times n}"
    )[-1]
    assert step.interpretations[0].refutable


def test_default_shape_never_gives_ill_formed(elaborate_formula):
    assert elaborate_formula(r"x^T y = x y^T").outcome == "needs-assumption"


def test_merging_fonts_is_default_assumption(elaborate_formula):
    first, *_, last = elaborate_formula(r"\mathbf{x}^T x = \|x\|^2").interpretations
    assert not any(" is \\boldsymbol" in assumption for assumption in get_default_assumptions(first))
    assert r"x is \boldsymbol{x}" in get_default_assumptions(last)


def test_ambiguous_power_is_default_assumption(elaborate_formula):
    readings = elaborate_formula(
        r"E(X - a)^2 = 0", r"let X \in \mathbb{R}: random; let a \in \mathbb{R}"
    ).interpretations
    assert [claim_to_latex(interpretation.goal) for interpretation in readings] == [
        r"\mathbb{E}[(X - a)^2] = 0",
    ]
    assert all(
        interpretation.default_assumptions and not interpretation.refutable for interpretation in readings
    )


def test_fact_of_earlier_section_is_premise_and_not_hypothesis(elaborate_text):
    step = elaborate_text(r"Assume $x > 0$. \section{Later} \[ |x| = x \]")[-1]
    assert not any(interpretation.hypotheses for interpretation in step.interpretations)
    assert [premise.hypothesis.label for premise in step.interpretations[-1].premises] == ["x > 0"]


def test_corrupted_notes_raise_no_exception(elaborate_text):
    generator = random.Random(0)
    texts = [re.findall(r"\\[a-zA-Z]+|\\.|.", line.split(": ", 1)[1]) for line in LINES]
    pool = [token for text in texts for token in text if token not in "{}$"] + [
        "'",
        "_i",
        "^T",
        r"\dots",
    ] * 50
    step_count = 0
    for _ in range(300):
        tokens = list(generator.choice(texts))
        tokens.insert(generator.randrange(len(tokens)), f" {generator.choice(pool)} ")
        for step in elaborate_text("".join(tokens), inline=True):
            assert bool(step.outcome) != bool(step.interpretations)
            step_count += 1
    assert step_count > 200
