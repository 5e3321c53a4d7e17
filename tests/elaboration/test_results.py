"""Results that are checked as claims: second formulas, estimators, theorems and quoted rules."""

import pytest

from bvsym.check import check_text
from bvsym.documents import read_text
from bvsym.elaboration import elaborate_document
from bvsym.elaboration.steps import Caveat, Role
from bvsym.terms.latex import claim_to_latex

REGRESSION = (
    r"let X \in \mathbb{R}^{n \times p}: full column rank; let y \in \mathbb{R}^n; let w \in \mathbb{R}^p"
)
GRADIENT = r"\[ \nabla_w \|y - Xw\|^2 = 2 X^T X w - 2 X^T y \] Setting it to zero gives "


def get_verdicts(text, declarations=""):
    return [step.verdict.value for step in check_text(text, declare=declarations.split(";")).steps]


def write_theorem(statement, proof):
    return f"\\begin{{theorem}} {statement} \\end{{theorem}}\n\\begin{{proof}} {proof} \\end{{proof}}"


@pytest.mark.parametrize(
    ("lead", "role"),
    [
        ("", Role.RESTATEMENT),
        ("Hence", Role.RESTATEMENT),
        ("which can be written as", Role.RESTATEMENT),
        ("Now let", None),
        ("Similarly,", None),
        ("The absolute loss is", None),
        ("If $a > 0$,", None),
    ],
)
def test_second_formula_is_claim_only_if_derived(elaborate_text, lead, role):
    step = elaborate_text(rf"\[ S = (a + b)^2 \] {lead} \[ S = a^2 + b^2 \]")[-1]
    assert (step.role if step.interpretations else None) is role


def test_step_that_uses_wrong_second_formula_is_not_proved():
    text = "\\[ S = (a + b)^2 \\]\n\\[ S = a^2 + b^2 \\]\n\\[ 2 S = 2 a^2 + 2 b^2 \\]"
    _, second, third = check_text(text).steps
    assert second.verdict.fails and not third.verdict.holds


@pytest.mark.parametrize(
    ("estimator", "verdict"),
    [
        (r"\hat w = (X^T X)^{-1} X^T y", "proved"),
        (r"w^* = (X^T X)^{-1} X^T y", "proved"),
        (r"\hat w_{\text{OLS}} = (X^T X)^{-1} X^T y", "proved"),
        (r"\hat w = X^T X X^T y", "refuted"),
        (r"X^T X \hat w + X^T y = 0", "refuted"),
    ],
)
def test_estimator_is_checked_against_first_order_condition(estimator, verdict):
    assert get_verdicts(rf"{GRADIENT} \[ {estimator} \]", REGRESSION)[-1] == verdict


def test_setting_another_symbol_to_zero_is_no_first_order_condition():
    text = r"\[ \nabla_w \|y - Xw\|^2 = 2 X^T X w - 2 X^T y \] Setting $y$ to zero gives \[ X^T y = 0 \]"
    assert get_verdicts(text, REGRESSION)[-1] == "assumed"


@pytest.mark.parametrize(("sign", "verdict"), [("+", "conditional"), ("-", "likely-error")])
def test_theorem_is_checked_against_definition_in_proof(sign, verdict):
    text = write_theorem(
        rf"The area is \[ A = a^2 {sign} 2 a b + b^2 \]", r"The area is defined as \[ A = (a + b)^2 \]"
    )
    assert get_verdicts(text) == [verdict, "defined"]


def test_theorem_does_not_inherit_assumption_of_proof():
    text = write_theorem(r"\[ |a| = a \]", r"Suppose $a > 0$. \[ |a| = a \]")
    statement, case = check_text(text).steps
    assert case.verdict.holds and "a > 0" not in statement.uses


def test_shape_in_quoted_result_ends_with_its_display(elaborate_text):
    proof = r"For $A \in \mathbb{R}^{n \times m}$ one has \[ (A^T)^T = A \] Now \[ A A = A^2 \]"
    step = elaborate_text(write_theorem(r"Let $A \in \mathbb{R}^{p \times p}$.", proof))[-1]
    assert str(step.interpretations[0].goal.left.shape.rows) == "p"


def test_quoted_rule_is_step_and_not_hypothesis(elaborate_text):
    display, rule = elaborate_text(r"\[ \mathrm{Var}(X) = 0 \] where we used $E[X^2] = E[X]^2$.")
    assert rule.role is Role.RULE and rule.inline
    assert not any(item.hypotheses or item.premises for item in display.interpretations)


def test_equivalence_has_converse_without_its_own_goal(elaborate_text):
    step = elaborate_text(
        "% bvsym: assume\n" r"\[ a = b \] \[ \iff a^2 = b^2 \]", r"let a, b \in \mathbb{R}"
    )[-1]
    [converse] = step.converse
    assert claim_to_latex(converse.goal) == "a = b"
    assert [claim_to_latex(item.claim) for item in converse.hypotheses] == ["a^2 = b^2"]


@pytest.mark.parametrize(
    ("text", "caveats"),
    [
        (r"Expanding the square, \[ a + b = c \]", set()),
        (r"In the steady state, \[ a + b = c \]", {Caveat.EQUATION_TO_SOLVE, Caveat.UNPARSED_REASON}),
        (r"\[ x = x - a x^2 \]", {Caveat.EQUATION_TO_SOLVE}),
        (r"A Taylor expansion gives \[ a + b = c \]", {Caveat.APPROXIMATION, Caveat.UNPARSED_REASON}),
        (r"Up to a constant, \[ a + b = c \]", {Caveat.UP_TO_CONSTANT, Caveat.UNPARSED_REASON}),
        (
            r"If the model is well specified, \[ a + b = c \]",
            {Caveat.UNPARSED_CONDITION, Caveat.UNPARSED_REASON},
        ),
        (r"\[ a + b = c \quad \text{(by stationarity)} \]", {Caveat.UNPARSED_REASON}),
    ],
)
def test_caveats_reflect_adjacent_text(elaborate_text, text, caveats):
    assert elaborate_text(text)[-1].caveats == caveats


def test_only_symbol_with_unparsed_description_is_partly_described(elaborate_text):
    step = elaborate_text(r"Let $P$ be the smoother, and $A$ a square matrix. \[ P A = A \]")[-1]
    assert step.interpretations[-1].partly_described == ("P",)


def test_unselected_blocks_keep_indices_and_definitions():
    document = read_text(r"\[ u = a + b = b + a \] \[ 2 u = 2 a + 2 b \]")
    full, selected = elaborate_document(document).steps, elaborate_document(document, only={1}).steps
    assert [step.outcome for step in selected] == ["defined", "skipped", None]
    assert selected[-1].interpretations[0].goal == full[-1].interpretations[0].goal
