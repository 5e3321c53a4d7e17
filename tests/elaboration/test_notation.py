"""Verdicts on steps that depend on how a notation is elaborated. The steps are in `notation.txt`."""

from pathlib import Path

import pytest

from bvsym import check_text

HOLDS = {"proved", "conditional"}
ERRORS = {"refuted", "ill-formed", "likely-error"}
OPEN = {"needs-assumption", "undecided", "unreadable"}
ALLOWED_VERDICTS = {"holds": HOLDS, "error": ERRORS, "true": HOLDS | OPEN, "false": ERRORS | OPEN}
LINES = (Path(__file__).parent / "notation.txt").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("line", [line for line in LINES if line and not line.startswith("#")])
def test_step_gets_verdict_allowed_by_label(line):
    label, _, rest = line.partition(" ")
    declarations, _, formula = rest.rpartition("@")
    text = "".join(f"% bvsym: {item.strip()}\n" for item in declarations.split(";;") if item.strip())
    step = check_text(f"{text}\\[ {formula} \\]", format="latex").steps[-1]
    assert step.verdict in ALLOWED_VERDICTS[label]
