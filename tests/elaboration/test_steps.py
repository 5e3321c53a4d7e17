"""Classification of relations, and the premises of each step."""

import pytest

from bvsym.terms.latex import claim_to_latex, to_latex
from bvsym.terms.substitution import expand_definitions

REALS = r"let a, b, x \in \mathbb{R}"


def get_outcomes(steps):
    return [step.outcome or "claim" for step in steps]


def format_hypotheses(step):
    return [claim_to_latex(hypothesis.claim) for hypothesis in step.interpretations[0].hypotheses]


def get_cited_steps(step):
    return [
        premise.step
        for interpretation in step.interpretations
        for premise in interpretation.premises
        if premise.cited
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\[ u = a + b = b + a \]", ["defined", "claim"]),
        (r"\[ u = a \] \[ u = b \]", ["defined", "claim"]),
        (r"\[ u = a \] Now let \[ u = b \]", ["defined", "defined"]),
        (r"If $a > 0$, \[ u = a \] If $a < 0$, \[ u = b \]", ["defined", "defined"]),
        (r"\[ u := a \] \[ u = b \]", ["defined", "claim"]),
        (r"\[ x = a \]", ["claim"]),
        (r"\[ u = u^2 \]", ["claim"]),
        (r"\[ f(t) = t^2 \] \[ f(0) = 0 \]", ["defined", "claim"]),
        (r"\[ a + b =: u \] \[ u = a \]", ["defined", "claim"]),
        (r"\[ a \approx b \] \[ \pi \approx 3.14 \]", ["skipped", "claim"]),
        (r"\[ \frac{d}{dx} (x - a)^2 = 2 (x - a) = 0 \]", ["claim", "assumed"]),
        (r"\[ \frac{d}{dx} (a x - a x) = a - a = 0 \]", ["claim", "claim"]),
        (r"\[ \frac{d}{dx} x^2 = 0 \]", ["claim"]),
        (r"Setting it to zero, \[ 2 (x - a) = 0 \]", ["assumed"]),
        (r"\[ x > 1 \Rightarrow x^2 > 1 \]", ["assumed", "claim"]),
        (r"Suppose that \[ a + b = 1 \]", ["assumed"]),
        ("% bvsym: skip 2\n" r"\[ a = b = x \] \[ a = b \]", ["claim", "skipped", "claim"]),
        ("% bvsym: define\n" r"\[ x = a + b \]", ["defined"]),
        (r"\[ a = b + = x \] \[ a = a \]", ["unreadable", "unreadable", "claim"]),
    ],
)
def test_relations_get_expected_outcomes(elaborate_text, text, expected):
    assert get_outcomes(elaborate_text(text, REALS)) == expected


def test_definition_applies_until_replaced(elaborate_text):
    steps = elaborate_text(r"\[ u = a \] \[ 2u = 2a \] \[ u = b \] \[ 2u = 2a \]", REALS)
    assert [to_latex(expand_definitions(steps[k].interpretations[0].goal.left)) for k in (1, 3)] == [
        "2 a",
        "2 b",
    ]


def test_row_depends_only_on_previous_row(elaborate_text):
    rows = r"\begin{align} 2x &= a \\ x &= a \\ x + 1 &= a + 1 \end{align} \[ a = x \]"
    text = "% bvsym: assume 1\n" + rows.replace(r"\\", "\\\\\n")
    steps = elaborate_text(text, REALS)
    assert [format_hypotheses(step) for step in steps[1:]] == [["2 x = a"], ["x = a"], ["2 x = a"]]


def test_first_order_condition_ends_with_its_solution(elaborate_text):
    text = r"\[ \frac{d}{dx} (x - a)^2 = 2 (x - a) = 0 \] so \[ x = a \] Now \[ x^2 = a^2 \]"
    steps = elaborate_text(text, REALS)
    assert [format_hypotheses(step) for step in steps[2:]] == [["2 (x - a) = 0"], []]


def test_where_clause_applies_to_previous_display(elaborate_text):
    (step,) = elaborate_text(r"\[ 2u = 2a \] where $u = a$.", REALS)
    assert step.interpretations[0].definitions == ("u = a",)


def test_inline_formulas_are_judged_only_on_request(elaborate_text):
    text = r"Let $u = a + b$. Then $u - a = b$."
    assert not elaborate_text(text, REALS)
    assert get_outcomes(elaborate_text(text, REALS, inline=True)) == ["defined", "claim"]


def test_new_symbol_at_brace_is_label(elaborate_text):
    steps = elaborate_text(r"\[ \underbrace{a + a}_{2a} + \underbrace{b}_{B} = 2a + b \]", REALS)
    assert [(step.brace, step.right) for step in steps] == [(False, "2 a + b"), (True, "2 a")]


def test_earlier_equation_is_premise_only_if_it_shares_symbols(elaborate_text):
    start = r"\begin{equation} p + q = 1 \label{one} \end{equation} \section{Later} "
    assert get_cited_steps(elaborate_text(start + r"By \eqref{one}, \[ 2p + 2q = 2 \]")[-1]) == [0]
    assert get_cited_steps(elaborate_text(start + r"Hence \[ 2p + 2q = 2 \]")[-1]) == [0]
    assert get_cited_steps(elaborate_text(start + r"Hence \[ 2p + 2r = 2 \]")[-1]) == []


def test_declared_step_has_no_unproved_premise(elaborate_text):
    assert get_cited_steps(elaborate_text(r"\[ a + b = 1 \] Hence \[ 2a + 2b = 2 \]", REALS)[-1]) == []


def test_theorem_is_not_premise_of_own_proof(elaborate_text):
    text = (
        r"\begin{theorem} Let $c > 0$. Then \begin{equation} p + q = c \label{t} \end{equation} and"
        r" then \[ u = p \] \end{theorem} \begin{proof} By \eqref{t}, \[ p + q + u = c + p \] \end{proof}"
    )
    step = elaborate_text(text)[-1]
    assert not any(
        interpretation.premises or interpretation.definitions for interpretation in step.interpretations
    )
    assert format_hypotheses(step) == ["c > 0"]


def test_unparsed_condition_prevents_refutation(elaborate_formula):
    assert (
        not elaborate_formula(r"a = b \quad \text{if the fit is exact}", REALS).interpretations[0].refutable
    )


@pytest.mark.parametrize("joint", [", ", r" \text{ and } "])
def test_relations_before_arrow_are_hypotheses(elaborate_text, joint):
    steps = elaborate_text(rf"\[ a > 0 {joint} b > 0 \Rightarrow a b > 0 \]", REALS)
    assert format_hypotheses(steps[-1]) == ["a > 0", "b > 0"]


def test_step_after_otherwise_is_not_refutable(elaborate_text):
    step = elaborate_text(r"Suppose $a > 0$. Otherwise \[ |a| = -a \]", REALS)[-1]
    assert not step.interpretations[0].refutable


def test_ambiguous_capital_sigma_is_unreadable(elaborate_formula):
    assert elaborate_formula(r"\frac{\Sigma x_i y_i}{\Sigma x_i^2} = \frac{y_i}{x_i}").outcome == "unreadable"
