"""Every bundled step is proved, and every hypothesis is needed."""

import re
from functools import cache

import pytest

from bvsym.check import Verdict, check_text
from bvsym.documents import read_text
from bvsym.elaboration import elaborate_document
from bvsym.lessons.catalog import load_lessons
from bvsym.prove import prove
from bvsym.refute import SearchLevel, find_counterexample

VALID_LESSONS = [lesson for lesson in load_lessons() if lesson.part != "slips"]
ERRATA = next(lesson for lesson in load_lessons() if lesson.part == "slips")

# Each way in which a declaration can say more than a symbol's kind, and what is left without it.
HYPOTHESES = {
    r"<!-- bvsym: assume .* -->": "",
    r": (full column rank|positive|independent)(?= -->)": "",
    r" \\sim \\mathcal\{U\}\(-1, 1\)(?= -->)": r" \in \mathbb{R}: random",
    r" \\sim \([^()]*\)( for .*): independent(?= -->)": None,
}


def generate_weakenings(lesson):
    text = lesson.path.read_text(encoding="utf-8")
    for pattern, rest in HYPOTHESES.items():
        for match in re.finditer(pattern, text):
            replacement = rest if rest is not None else rf" \in \mathbb{{R}}{match[1]}: random, independent"
            line = text.count("\n", 0, match.start()) + 1
            yield pytest.param(
                text[: match.start()] + replacement + text[match.end() :], id=f"{lesson.name}:{line}"
            )


@cache
def check_lesson(lesson):
    steps = check_text(lesson.path.read_text(encoding="utf-8"), format="markdown").steps
    return [step for step in steps if step.verdict is not Verdict.DEFINED]


@pytest.mark.parametrize("lesson", VALID_LESSONS, ids=lambda lesson: lesson.name)
def test_lesson_steps_are_proved(lesson):
    steps = check_lesson(lesson)
    assert steps
    assert [(step.position.line, step.verdict) for step in steps if step.verdict is not Verdict.PROVED] == []


@pytest.mark.parametrize("lesson", load_lessons(), ids=lambda lesson: lesson.name)
def test_main_result_is_one_chain(lesson):
    assert lesson.title
    assert lesson.results
    for result in lesson.results:
        chains = {step.written.chain for step in check_lesson(lesson) if step.position.line in result.lines}
        assert len(chains) == 1, result.caption


def has_failing_proof(text):
    # The sentences repeat the hypotheses, and the checker would take them from there.
    text_without_prose = "\n".join(match[0] for match in re.finditer(r"(?s)<!--.*?-->|\$\$.*?\$\$", text))
    steps = [
        step
        for step in elaborate_document(read_text(text_without_prose, "markdown")).steps
        if step.outcome != "defined"
    ]
    assert all(step.interpretations for step in steps)
    claims = [(step.interpretations[0].goal, step.interpretations[0].hypotheses) for step in steps]
    if any(
        find_counterexample(*claim, SearchLevel.CROSS_CHECK) for claim in claims
    ):  # quicker than a failing proof
        return True
    theorems = (prove(*claim) for claim in claims)
    return any(theorem is None or theorem.provided for theorem in theorems)


@pytest.mark.parametrize(
    "text", [weakened for lesson in VALID_LESSONS for weakened in generate_weakenings(lesson)]
)
def test_lesson_without_one_hypothesis_fails(text):
    assert has_failing_proof(text)


@pytest.mark.parametrize("lesson", VALID_LESSONS, ids=lambda lesson: lesson.name)
def test_lesson_with_all_hypotheses_holds(lesson):
    assert not has_failing_proof(lesson.path.read_text(encoding="utf-8"))


def test_errata_are_refuted_and_repaired():
    steps = check_lesson(ERRATA)
    assert [step.verdict for step in steps] == [Verdict.REFUTED] * 3
    assert all(step.counterexample and step.repair for step in steps)
