import re

import pytest

from bvsym.check import Verdict
from bvsym.errors import InputError
from bvsym.explain import make_exercise, write_walkthrough
from bvsym.explain.formats.markdown import render_markdown
from bvsym.explain.model import AnswerSpace

HIDDEN_TERM = r"2 \mathrm{Cov}(X, Y)"


@pytest.mark.parametrize("suffix", [".html", ".md", ".tex", ".ipynb"])
def test_hidden_step_appears_only_in_key(notes, suffix):
    exercise = make_exercise(notes, steps=[1])
    [sheet] = write_walkthrough(exercise.sheet, f"sheet{suffix}")
    text = re.sub(r"base64,[^)]*", "", sheet.read_text(encoding="utf-8"))
    assert not any(answer in text for answer in ("Cov", ">C</mi>", "refuted", "Counterexample"))
    assert HIDDEN_TERM in render_markdown(exercise.key)
    assert [row.flag for row in exercise.key.steps] == ["answer", "", ""]


def test_exercise_hides_middle_step_by_default(notes):
    assert [row.right is None for row in make_exercise(notes).sheet.steps] == [True, False, False]


@pytest.mark.parametrize("seed", range(3))
def test_mistake_exercise_changes_one_step_and_refutes_it(seed):
    original = make_exercise(lesson="two-points").key
    exercise = make_exercise(lesson="two-points", kind="mistake", seed=seed)
    pairs = zip(original.steps, exercise.sheet.steps, strict=True)
    [changed] = [new.number for old, new in pairs if old.right != new.right]
    [flagged] = [row for row in exercise.key.steps if row.flag]
    assert (flagged.number, flagged.verdict) == (changed, Verdict.REFUTED)
    assert not any(row.verdict or row.details or row.flag for row in exercise.sheet.steps)


def test_exercise_rejects_unproved_step(notes):
    with pytest.raises(InputError, match="step 3 is not a proved step"):
        make_exercise(notes, steps=[3])


def test_mistake_exercise_without_refutable_mutation_raises(tmp_path):
    (tmp_path / "plain.tex").write_text("% bvsym: let a, b \\in \\mathbb{R}\n\\[ a b = b a \\]")
    with pytest.raises(InputError, match="no mistake could be planted"):
        make_exercise(tmp_path / "plain.tex", kind="mistake")


def test_planted_mistakes_are_typical_of_students(tmp_path):
    source = "% bvsym: let a, b \\in \\mathbb{R}\n\\[ (a - b)^2 = a^2 - 2 a b + b^2 \\]"
    (tmp_path / "a.tex").write_text(source)
    sheets = [make_exercise(tmp_path / "a.tex", kind="mistake", seed=seed).sheet for seed in range(16)]
    planted = {row.right.replace(" ", "") for sheet in sheets for row in sheet.steps}
    assert "a^2-ab+b^2" in planted
    assert planted <= {"a^2+2ab+b^2", "a^2-2ab-b^2", "a^2-ab+b^2", "a-2ab+b^2", "a^2-2ab+b"}


@pytest.mark.parametrize("kind", ["hide", "mistake"])
def test_sheet_has_answer_space(notes, kind):
    assert any(isinstance(block, AnswerSpace) for block in make_exercise(notes, kind=kind).sheet.blocks)
