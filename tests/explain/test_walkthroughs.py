import re
from fractions import Fraction

import pytest

from bvsym.check import Verdict
from bvsym.errors import InputError
from bvsym.explain import explain_file, explain_lesson
from bvsym.explain.figures.figure import Figure
from bvsym.explain.formats.html import render_html
from bvsym.explain.formats.markdown import MarkdownWriter, render_markdown
from bvsym.explain.lecture import load_lecture_figures
from bvsym.explain.message_markup import typeset_message
from bvsym.explain.model import Givens, Math, Table, format_plain_text


def get_assumptions(walkthrough):
    groups = (block for block in walkthrough.blocks if isinstance(block, Givens))
    return [item for group in groups for item in group.items if item.name]


def get_side_values(blocks):
    table = [block for block in blocks if isinstance(block, Table)][-1]
    return [Fraction(row[2][0].latex) for row in table.rows[-2:]]


def test_walkthrough_numbers_steps_with_verdicts(walkthrough):
    assert list(walkthrough.title) == ["Sums of two variables"]
    verdicts = [(row.number, row.verdict) for row in walkthrough.steps]
    assert verdicts == [(1, Verdict.PROVED), (2, Verdict.PROVED), (3, Verdict.REFUTED)]


def test_assumption_lists_only_dependent_steps(walkthrough):
    [independence] = get_assumptions(walkthrough)
    assert independence.needed_by == [2]
    assert [[given.name for given in row.uses] for row in walkthrough.steps] == [[], ["A1"], []]
    left, right = get_side_values(independence.details)
    assert left != right


def test_proved_step_has_reason(walkthrough):
    first, second, _ = (MarkdownWriter().render_text(row.reason).lower() for row in walkthrough.steps)
    assert "definition of $s$" in first
    assert second == r"$\mathrm{cov}(x, y) = 0$, as $x \perp y$."


def test_refuted_step_has_counterexample_and_repair(walkthrough):
    *_, false = walkthrough.steps
    left, right = get_side_values(false.details)
    assert left < right
    assert false.details[-1].start.replace(" ", "").endswith(r"\mathbb{E}[X^2]-\mathbb{E}[X]^2")


def test_repeated_declaration_gives_two_assumptions(tmp_path):
    part = "% bvsym: let a \\in \\mathbb{R}: positive\n\\[ |a| = a \\]\n% bvsym: reset\n"
    (tmp_path / "twice.tex").write_text(part * 2)
    assert [given.needed_by for given in get_assumptions(explain_file(tmp_path / "twice.tex"))] == [[1], [2]]


def test_explain_file_rejects_contradictory_declarations(notes):
    with pytest.raises(InputError, match="contradictory"):
        explain_file(notes, declare=[r"let c \in \mathbb{R}: positive", "assume c < 0"])


def test_lecture_steps_are_proved_except_errata(lecture):
    assert set(lecture.counts) == {Verdict.PROVED, Verdict.REFUTED}
    assert lecture.counts[Verdict.REFUTED] == 3
    assert [row.number for row in lecture.steps] == list(range(1, lecture.counts.total() + 1))
    assert all(row.reason for row in lecture.steps if row.verdict is Verdict.PROVED)


def test_lecture_contains_all_figures_and_integrals(lecture):
    assert {block.name for block in lecture.blocks if isinstance(block, Figure)} == set(
        load_lecture_figures()
    )
    text = render_markdown(lecture)
    assert all(part in text for part in (r"\int_{-1}^{1} \int_{-1}^{1}", "Si", "Cin", "1.676282395"))


def test_typeset_message_separates_text_from_formulas():
    parts = typeset_message(r"the sign of \frac{a + b}{2} is reversed, and X lacks a transpose")
    assert [part.latex for part in parts if isinstance(part, Math)] == [r"\frac{a + b}{2}", "X"]


@pytest.mark.parametrize(
    ("lesson", "label", "value"),
    [
        ("hat-matrix", "rank", "X^T X = "),
        ("two-points", "x_2", "x_2 - x_1 = 0"),
        ("ridge", "positive", r"\lambda I = "),
    ],
)
def test_definedness_assumption_shows_undefined_instance(lesson, label, value):
    assumption = next(
        item for item in get_assumptions(explain_lesson(lesson)) if label in format_plain_text(item.text)
    )
    text = MarkdownWriter().render_blocks(assumption.details)
    assert "can be undefined" in text
    assert value in text


def test_walkthrough_opens_with_mistakes_and_cites_step_numbers(tmp_path):
    source = r"""\section{One} \section{Two} \section{Three}
    % bvsym: let a, b \in \mathbb{R}
    \begin{align*}
    (a - b)^2 &= a^2 + 2 a b + b^2 \\
    &= a^2 - 2 a b + b^2
    \end{align*}"""
    (tmp_path / "a.tex").write_text(source)
    walkthrough = explain_file(tmp_path / "a.tex")
    [mistake] = walkthrough.mistakes
    assert (mistake.row.number, mistake.consequences) == (1, [2])
    text = render_markdown(walkthrough)
    assert text.index("Step 1 (refuted)") < text.index("One")
    assert "because step 1" in text
    assert not re.search(r"\bline \d", text)
    assert re.search(r"Three\s*<span[^>]*>✗ 1 mistake", render_html(walkthrough))


def test_shape_mismatch_names_terms(tmp_path):
    source = "% bvsym: let X \\in \\mathbb{R}^{n \\times p}\n\\[ X + \\mathrm{Tr}(X^T X) = X \\]"
    (tmp_path / "a.tex").write_text(source)
    [mistake] = explain_file(tmp_path / "a.tex").mistakes
    assert Math("X") in mistake.row.reason
    assert " (a scalar)" in mistake.row.reason
