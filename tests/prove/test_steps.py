"""The prover alone proves each true step of the adjacent text files, and no false one."""

from pathlib import Path

import pytest

from bvsym.prove import SearchLevel, prove
from tests.refute.labelled_steps import parse_labelled_steps

PARAGRAPHS = {
    f"{path.stem}-{number}": paragraph
    for path in sorted(Path(__file__).parent.glob("*.txt"))
    for number, paragraph in enumerate(path.read_text(encoding="utf-8").strip().split("\n\n"), 1)
}

LEAST_SQUARES = r"""
let X \in \mathbb{R}^{n \times p}: full column rank
let \beta, w \in \mathbb{R}^p
let v \in \mathbb{R}^n
let \lambda, \sigma \in \mathbb{R}: positive
let \epsilon \in \mathbb{R}^n \sim (0, \sigma^2 I)
let \mu \in \mathbb{R}
let y_i \sim (\mu, \sigma^2) for i = 1, \ldots, n: iid
define H = X (X^T X)^{-1} X^T
define \bar{y} = \frac{1}{n} \sum_{i=1}^n y_i
"""


def parse_step(formula):
    ((_, _, goal, hypotheses),) = parse_labelled_steps(f"{LEAST_SQUARES}true: {formula}")
    return goal, hypotheses


@pytest.mark.parametrize("name", PARAGRAPHS)
def test_prove_matches_labels(name):
    steps = list(parse_labelled_steps(PARAGRAPHS[name]))
    assert [
        formula for formula, true, goal, hypotheses in steps if bool(prove(goal, hypotheses)) != true
    ] == []


def test_theorem_lists_only_used_hypotheses():
    goal, hypotheses = parse_step(r"\mathrm{Tr}(H) + \lambda = p + \lambda")
    assert [hypothesis.claim.predicate for hypothesis in prove(goal, hypotheses).uses] == ["full column rank"]


def test_prove_huge_power_returns_none():
    names = [f"A_{{{k}}}" for k in range(1, 21)]
    total = " + ".join(names)
    text = rf"let {', '.join(names)} \in \mathbb{{R}}^{{n \times n}}" + f"\ntrue: ({total})^{{50}} = 0"
    ((_, _, goal, hypotheses),) = parse_labelled_steps(text)
    assert prove(goal, hypotheses, SearchLevel.FULL) is None


@pytest.mark.parametrize(("last", "provided"), [("n - 1", 0), ("n", 1)])
def test_prove_index_condition_only_if_out_of_range(last, provided):
    goal, hypotheses = parse_step(rf"\sum_{{i=1}}^{{{last}}} (y_{{i+1}} - y_{{i+1}}) = 0")
    assert len(prove(goal, hypotheses).provided) == provided
