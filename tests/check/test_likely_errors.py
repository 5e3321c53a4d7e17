"""Notes without declarations: when an alarm is raised, which row it blames, and its source edit."""

import pytest

from bvsym.check import Report, check_step, check_text

REALS = r"let a, b \in \mathbb{R}"


def align(*rows):
    return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}\n"


@pytest.mark.parametrize(
    ("latex", "description"),
    [
        ("(a - b)^2 = a^2 + 2 a b + b^2", "the sign of 2 a b"),
        ("(a + b)^2 = a^2 + b^2", "2 a b is missing"),
        (r"\mathrm{Var}(X) = \mathbb{E}[X^2] + \mathbb{E}[X]^2", "sign"),
        (r"\frac{d}{dx} e^{-x^2} = -x e^{-x^2}", "factor 2"),
        (r"\sum_{i=1}^n (x_i - c) = \sum_{i=1}^n x_i - c", "factor n"),
        ("(A B)^T = A^T B^T", "swapped"),
        (r"(x - m)^T \Sigma (x - m) = x^T \Sigma x + 2 m^T \Sigma x + m^T \Sigma m", "sign"),
        (r"\log \frac{1}{a} = -\log \log a", "twice"),
    ],
)
def test_mistake_without_declarations_is_likely_error(latex, description):
    step = check_step(latex)
    assert step.verdict == "likely-error"
    assert description in step.message
    assert step.counterexample is not None
    assert step.reasons
    assert "`skip`" in step.message or "`assume" in step.message


@pytest.mark.parametrize(
    "latex",
    [
        r"\mathrm{Var}(X + Y) = \mathrm{Var}(X) + \mathrm{Var}(Y)",
        r"\mathbb{E}[X Y] = \mathbb{E}[X] \mathbb{E}[Y]",
        r"\mathbb{E}[(Y + e)^2] = \mathbb{E}[Y^2] + \mathbb{E}[e^2]",
        "P^2 = P",
        "A^T = A",
        r"\nabla_w (w^T A w) = 2 A w",
        r"\|U x\|^2 = x^T x",
        r"(\Sigma x)^T y = x^T \Sigma y",
        "x^2 - 1 = 0",
        "2 x = x",
        r"\mathbb{E}[(X + a)^2] = \mathbb{E}[(X - a)^2]",
        "n p (1 - p) = n p q",
        r"\sum_{i=1}^n w_i c = c",
        r"a x \le b x",
    ],
)
def test_step_that_lacks_a_premise_stays_open(latex):
    step = check_step(latex)
    assert step.verdict.open
    assert not step.message.endswith(step.reading)


@pytest.mark.parametrize("declare", [(), REALS])
def test_wrong_row_gets_one_repair_and_its_consequence_none(declare):
    text = align("a^2 + 2ab + b^2 &= a^2 + b^2 - 2ab", "&= (a + b)^2")
    first, second = check_text(text, declare=declare).steps
    assert first.verdict == second.verdict == ("refuted" if declare else "likely-error")
    assert (first.caused_by, first.result_stands) == (None, True)
    assert (second.caused_by, second.repair) == (2, None)
    assert first.to_json()["repair"]["edit"] == {
        "file": "<text>",
        "line": 2,
        "column": 30,
        "old": "-",
        "new": "+",
    }


def test_ill_formed_row_is_one_mistake():
    text = align("x^T x &= x x^T", r"&= \|x\|^2")
    first, second = check_text(text, declare=r"let x \in \mathbb{R}^n").steps
    assert (first.verdict, first.caused_by, second.verdict, second.caused_by) == (
        "ill-formed",
        None,
        "ill-formed",
        2,
    )


def test_propagated_mistake_makes_final_result_wrong():
    first, second = check_text(align("a (a + b) + b (a + b) &= a^2 - 2ab + b^2", "&= (a - b)^2")).steps
    assert (first.verdict, first.result_stands) == ("likely-error", False)
    assert second.verdict.holds


def test_next_equation_of_a_system_is_no_mistake():
    assert not any(step.verdict.fails for step in check_text(align("x + y &= 4", "x - y &= 4")).steps)


def test_line_that_holds_only_in_a_special_case_hides_no_mistake():
    text = r"For some inputs, \[ u \exp(t) - u = 0. \] Next," + align(
        r"u (\exp(t) - 1) &= u - u \exp(t)", "&= c"
    )
    assert not check_text(text).steps[1].verdict.holds


def test_wrong_result_is_no_premise():
    text = align("(u + v)^2 &= u^2 - 2uv + v^2") + r"Doubling, \[ 2 (u + v)^2 = 2u^2 - 4uv + 2v^2 \]"
    assert not check_text(text).steps[1].verdict.holds


@pytest.mark.parametrize(
    ("wrong", "expected"),
    [
        (r"(\bx + \by)^\top (\bx + \by) = \bx^\top \bx + \bx^\top \by + \by^\top \by", r"+ 2 \bx^\top \by +"),
        (r"\left( \bx^\top \bx \right)^2 = \left( \bx^\top \bx \right) + 0", r"\right)^2 + 0"),
        (r"\ln \frac{s}{t} = \mathrm{ln}\, s + \mathrm{ln}\, t", r"s - \mathrm{ln}\, t"),
        (r"\sum_{i=1}^n (2 t_{i})^2 = 4 \sum_{i=1}^n t_{i}", "t_{i}^2"),
    ],
)
def test_edit_keeps_the_notation_and_repairs_the_source(wrong, expected):
    macros = "\\newcommand{\\bx}{\\mathbf{x}}\\newcommand{\\by}{\\mathbf{y}}\n"
    text = f"{macros}Let $\\bx, \\by \\in \\mathbb{{R}}^d$.\n\\[ {wrong} \\]"
    [step] = check_text(text).steps
    repaired = step.repair.edit.apply(text)
    assert expected in repaired
    assert check_text(repaired).steps[0].verdict.holds


def test_likely_error_sets_status_unless_allowed():
    report = Report((check_text(r"\[ (a - b)^2 = a^2 + 2 a b + b^2 \]"),))
    assert (report.status(), report.status(allow_likely=True), report.status(True, True)) == (1, 3, 0)


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\frac{35}{12} = 2.92", "conditional"),
        (r"\frac{1}{6} = 16.7\%", "conditional"),
        (r"0.667 = \frac{2}{3}", "conditional"),
        (r"\frac{35}{12} = 2.91", "refuted"),
        (r"\frac{1}{3} = 0.3333333", "refuted"),
        (r"\frac{2}{3} \cdot 3 = 0.67 \cdot 3", "needs-assumption"),
        (r"\log 8 = 3", "needs-assumption"),
        (r"\cos 60 = 0.5", "needs-assumption"),
        (r"\ln 8 = 3", "refuted"),
    ],
)
def test_rounding_and_logarithm_base_are_no_mistakes(latex, expected):
    assert check_step(latex).verdict == expected


def test_equivalence_needs_its_converse():
    step = check_text(r"\[ a = b \iff a^2 = b^2 \]", declare=REALS).steps[-1]
    assert (step.verdict, step.repair) == ("refuted", None)
    assert "converse" in step.message
