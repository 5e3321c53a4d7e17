r"""Parser for labelled steps: lines such as `let a \\in \\mathbb{R}` and `false: a = 0`.

A blank line ends a scope.
"""

from functools import cache
from pathlib import Path

from bvsym.documents import read_text
from bvsym.elaboration import elaborate_document

_LABELS = ("true: ", "false: ")


def parse_labelled_steps(text):
    """Yield (formula, is_true, goal, hypotheses) for each step in `text`."""
    for paragraph in text.strip().split("\n\n"):
        declarations = ""
        for line in map(str.strip, paragraph.splitlines()):
            if not line.startswith(_LABELS):
                declarations += f"% bvsym: {line}\n"
                continue
            label, formula = line.split(": ", 1)
            (step,) = elaborate_document(read_text(f"{declarations}\\[ {formula} \\]\n")).steps
            assert step.interpretations, f"{formula}: {step.message}"
            yield formula, label == "true", step.interpretations[0].goal, step.interpretations[0].hypotheses


@cache
def load_labelled_steps():
    paths = sorted(Path(__file__).with_name("steps").glob("*.txt"))
    return [step for path in paths for step in parse_labelled_steps(path.read_text(encoding="utf-8"))]


def parse_step(*lines):
    """Return the goal and hypotheses of the formula in the last line, under the declarations before it."""
    ((_, _, goal, hypotheses),) = parse_labelled_steps("\n".join([*lines[:-1], f"false: {lines[-1]}"]))
    return goal, hypotheses
