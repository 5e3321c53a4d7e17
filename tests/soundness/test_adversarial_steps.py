"""Steps designed to provoke a wrong verdict.

An open verdict is always allowed; the opposite one never is.

In the data files, a paragraph starts with a comment that names it. A line is a declaration, `text:` with
literal LaTeX, or a step labelled `true:`, `false:` or `undefined:`.
"""

from pathlib import Path

import pytest

from bvsym.check import check_text
from bvsym.documents import read_text
from bvsym.elaboration import elaborate_document
from bvsym.prove import prove


def load_cases(name):
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    for paragraph in text.strip().split("\n\n"):
        title, *lines = paragraph.splitlines()
        before, steps = "", []
        for line in lines:
            label, _, rest = line.partition(": ")
            if label in ("true", "false", "undefined"):
                steps.append((label, rest, f"{before}\\[ {rest} \\]\n"))
            else:
                before += f"{rest}\n" if label == "text" else f"% bvsym: {line}\n"
        yield pytest.param(steps, id=title.removeprefix("% "))


@pytest.mark.parametrize("steps", list(load_cases("documents.txt")))
def test_check_adversarial_step_gives_no_wrong_verdict(steps):
    for label, formula, document in steps:
        step = check_text(document).steps[-1]
        assert "internal error" not in step.message, formula
        assert not (step.verdict.fails if label == "true" else step.verdict.holds), formula


@pytest.mark.parametrize("steps", list(load_cases("kernel.txt")))
def test_prove_false_step_finds_no_theorem(steps):
    for label, formula, document in steps:
        reading = elaborate_document(read_text(document)).steps[-1].interpretations[0]
        theorem = prove(reading.goal, reading.hypotheses)
        assert theorem is None or (label == "undefined" and theorem.provided), formula
