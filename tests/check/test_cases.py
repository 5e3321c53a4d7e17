"""The labelled cases, and a scanned lecture, from end to end."""

import re
from functools import cache
from pathlib import Path

import pytest

from bvsym.check import check_files, check_text

TEST_DIRECTORY = Path(__file__).parent
CASES = TEST_DIRECTORY.parent / "data" / "cases"
LABEL = re.compile(r"\s*% expect: (\S+)\s*$")


@cache
def check_cases(directory):
    """Each labelled step as (location, label, result). The checker sees no label."""
    results = []
    for case in sorted((CASES / directory).glob("*.tex")):
        rows = case.read_text(encoding="utf-8").splitlines()
        steps = check_text("\n".join(LABEL.sub("", row) for row in rows)).steps
        for number, row in enumerate(rows, 1):
            if label := LABEL.search(row):
                [step] = [step for step in steps if step.position.line == number and not step.brace]
                results.append((f"{case.name}:{number}", label[1], step))
    return results


def is_right(label, step):
    return step.verdict.holds if label == "true" else step.verdict == {"false": "refuted"}.get(label, label)


@pytest.mark.parametrize(
    ("directory", "share"), [("lecture", 1), ("errata", 0.95), ("reach", 0.95), ("notation", 0.97)]
)
def test_labelled_cases_get_expected_verdicts(directory, share):
    steps = check_cases(directory)
    wrong = [
        location
        for location, label, step in steps
        if (step.verdict.fails if label == "true" else step.verdict.holds)
    ]
    missed = [
        (location, step.verdict, step.message) for location, label, step in steps if not is_right(label, step)
    ]
    assert not wrong
    assert not [location for location, _, step in steps if "internal error" in step.message]
    assert len(missed) <= (1 - share) * len(steps), missed


def test_most_errata_get_a_repair():
    refuted = [step for _, _, step in check_cases("errata") if step.verdict == "refuted"]
    assert all(step.counterexample is not None for step in refuted)
    assert sum(step.repair is not None for step in refuted) >= 0.75 * len(refuted) > 0


def test_scanned_lecture_gets_expected_verdicts():
    report = check_files(TEST_DIRECTORY / "scanned.md", context=TEST_DIRECTORY / "scanned-context.tex")
    assert [(step.position.line, step.verdict) for step in report.steps] == [
        (7, "proved"),
        (8, "proved"),
        (10, "unreadable"),
        (14, "proved"),
        (14, "assumed"),
        (16, "unreadable"),
        (18, "defined"),
        (20, "proved"),
        (22, "ill-formed"),
        (24, "proved"),
        (26, "refuted"),
        (28, "ill-formed"),
        (30, "refuted"),
        (32, "proved"),
    ]
    damaged = [step.source[step.flaw.column - 1 :] for step in report.steps if step.verdict == "unreadable"]
    assert damaged[0].startswith("rac{")
    assert damaged[1].startswith("oldsymbol{")
    assert report.status() == 1
