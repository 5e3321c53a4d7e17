"""Every opened step of the bundled lessons is working that a student can follow."""

import re
from itertools import pairwise

import pytest

from bvsym.check import check_files
from bvsym.explain import explain_file
from bvsym.explain.assumption_analysis import minimize_proof
from bvsym.explain.model import Derivation, Math, format_plain_text
from bvsym.explain.step_references import StepIndex
from bvsym.lessons.catalog import load_lessons
from bvsym.prove import explain_proof, prove
from bvsym.terms.claims import Relation
from bvsym.terms.latex import to_latex

# Layout, and operators that a move introduces by name.
GENERIC_COMMANDS = {r"\boxed", r"\left", r"\right", r"\frac", r"\cdot", r"\mathrm"}
# A power with a symbolic exponent needs induction, and a strict inequality is no chain of equalities.
STEPS_WITHOUT_WORKING = {"hat-matrix": 1, "shrinkage": 1}


def get_commands(latex):
    return set(re.findall(r"\\[A-Za-z]+", latex))


@pytest.mark.parametrize(
    "lesson", [lesson for lesson in load_lessons() if lesson.part != "slips"], ids=lambda lesson: lesson.name
)
def test_lesson_working_is_proved_and_has_no_repeats(lesson):
    steps = check_files(lesson.path, evidence=True).steps
    index = StepIndex(steps, range(1, len(steps) + 1))
    fallback_count = 0
    for position, step in enumerate(steps):
        if not (proof := minimize_proof(position + 1, step)):
            continue
        earlier, later = index.select_earlier_steps(position), index.select_later_claims(position)
        explanation = explain_proof(proof.theorem, earlier, later)
        fallback_count += not explanation.is_working
        chains = (explanation.lines, explanation.right_lines)
        for side, lines in zip(proof.theorem.goal.terms, chains, strict=True):
            terms = [side, *(line.term for line in lines)]
            assert len(set(map(to_latex, terms))) == len(terms)
            for previous, term in pairwise(terms):
                assert prove(Relation(previous, "=", term), step.evidence.hypotheses).provided == ()
        cited = re.findall(r"use steps? (?:\d+–)?(\d+)", " ".join(explanation.reasons))
        assert all(int(number) <= position for number in cited)
    assert fallback_count == STEPS_WITHOUT_WORKING.get(lesson.name, 0)


def test_lecture_working_uses_only_notation_of_page(lecture):
    derivations = [block for block in lecture.blocks if isinstance(block, Derivation)]
    page = " ".join([*(d.start for d in derivations), *(row.right for d in derivations for row in d.rows)])
    workings = [
        block
        for row in lecture.steps
        if row.verdict.holds
        for block in row.details
        if isinstance(block, Derivation)
    ]
    assert len(workings) > 25
    for working in workings:
        assert (
            get_commands(" ".join(row.right for row in working.rows)) <= get_commands(page) | GENERIC_COMMANDS
        )


def test_lecture_decomposition_names_textbook_moves(lecture):
    reasons = [format_plain_text(row.reason) for row in lecture.steps][:6]
    assert reasons[0] == r"Expand the square; linearity of expectation; the definition of \bar{g}(x)."
    assert reasons[1] == r"Add and subtract \bar{g}(x)^2; recognise a perfect square."
    assert reasons[3] == "Swap the two expectations."
    assert reasons[4].startswith("Use steps 1–3")
    assert reasons[5] == "Linearity of expectation."


def test_lecture_moment_names_its_assumptions(lecture):
    reasons = " ".join(format_plain_text(row.reason) for row in lecture.steps)
    assert r"\mathbb{E}[\epsilon \epsilon^T] = \sigma^2 I, as \mathbb{E}[\epsilon] = 0 and" in reasons


def test_working_adopts_author_notation(tmp_path):
    source = r"""% bvsym: let A, B \in \mathbb{R}^{n \times n}
    \[ \operatorname{tr}((A + B)^\top A) = \operatorname{tr}(A^\top A) + \operatorname{tr}(B^\top A) \]"""
    (tmp_path / "a.tex").write_text(source)
    [row] = explain_file(tmp_path / "a.tex").steps
    [working] = row.details
    formulas = [line.right for line in working.rows]
    formulas += [part.latex for line in working.rows for part in line.remark if isinstance(part, Math)]
    assert r"\boxed" in formulas[0]
    assert not any(spelling in formula for formula in formulas for spelling in ("^T", "Tr"))
