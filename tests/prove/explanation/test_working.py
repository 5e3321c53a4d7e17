import pytest

from bvsym.check import check_step
from bvsym.prove import EarlierStep, explain_proof
from bvsym.prove.explanation.context import MoveContext
from bvsym.prove.explanation.highlighting import highlight_change
from bvsym.prove.explanation.moves import RULES_BY_OP, Move, Priority
from bvsym.prove.explanation.working import WorkingFinder
from bvsym.terms import build
from bvsym.terms.latex import to_latex
from bvsym.terms.term import Op

DECLARATIONS = r"""
let a, b, c \in \mathbb{R}
let s, t \in \mathbb{R}: positive
let A, B \in \mathbb{R}^{n \times n}
let u, v \in \mathbb{R}^n
let X \in \mathbb{R}^{n \times p}: full column rank
let Y, Z \in \mathbb{R}: random
let \mathcal{D}, x: random
let g^{(\mathcal{D})}(x) \in \mathbb{R}
define H = X (X^T X)^{-1} X^T
"""


def prove_step(latex):
    return check_step(latex, DECLARATIONS).evidence.theorem


@pytest.mark.parametrize(
    ("latex", "reason"),
    [
        ("(a + b)^2 = a^2 + 2 a b + b^2", "expand the square"),
        ("a^2 - 2 a b + b^2 = (a - b)^2", "recognise a perfect square"),
        ("a + b = a - c + c + b", "add and subtract $c$"),
        ("a + b + c = c + a + b", "reorder the terms"),
        ("a b + a c = a (b + c)", "factor out $a$"),
        (r"\mathbb{E}[a Y + b Z + c] = a \mathbb{E}[Y] + b \mathbb{E}[Z] + c", "linearity of expectation"),
        (r"\mathbb{E}[a Y] = a \mathbb{E}[Y]", "pull $a$ out of the expectation"),
        (
            r"\mathbb{E}_x[\mathbb{E}_{\mathcal{D}}[g^{(\mathcal{D})}(x)]]"
            r" = \mathbb{E}_{\mathcal{D}}[\mathbb{E}_x[g^{(\mathcal{D})}(x)]]",
            "swap the two expectations",
        ),
        (r"\mathrm{Tr}(A B) = \mathrm{Tr}(B A)", "rotate the factors of the trace"),
        ("(X^T X)^{-1} X^T X X^T = X^T", "cancel $X^T X$ with its inverse"),
        ("u^T A v = v^T A^T u", "a scalar equals its transpose"),
        (r"\log(s t) = \log s + \log t", "the logarithm of a product is a sum"),
        (r"a^2 + b \ge b", "drop $a^2$, which is never negative"),
    ],
)
def test_explain_proof_single_move_has_reason_and_no_lines(latex, reason):
    explanation = explain_proof(prove_step(latex))
    assert (explanation.reasons, explanation.lines) == ((reason,), ())


def test_explain_proof_does_not_assume_goal():
    explanation = explain_proof(prove_step("H^T = H"))
    assert [to_latex(line.term) for line in explanation.lines] == [
        "(X (X^T X)^{-1} X^T)^T",
        "X ((X^T X)^{-1})^T X^T",
        "X (X^T X)^{-1} X^T",
        "H",
    ]


def test_explain_proof_cites_earlier_step_but_not_later_one():
    idempotence, theorem = prove_step("H^2 = H").goal, prove_step("a H^2 + I = a H + I")
    assert explain_proof(theorem, [EarlierStep(idempotence, "step 3")]).reasons == ("use step 3",)
    assert not any("idempotent" in reason for reason in explain_proof(theorem, [], [idempotence]).reasons)


def test_explain_proof_without_working_lists_facts_and_no_lines():
    explanation = explain_proof(prove_step(r"\sin(a)^2 + \cos(a)^2 = 1"))
    assert (explanation.is_working, explanation.lines) == (False, ())
    assert any("sine" in reason for reason in explanation.reasons)


def test_find_working_rejects_move_that_kernel_does_not_prove(monkeypatch):
    left, right = prove_step("(a + b)^2 + c = c + a^2 + 2 a b + b^2").goal.terms
    false_line = build.number(7)

    def propose_false_move(term, _):
        if term in (left, right):
            yield Move(false_line, Priority.SIMPLIFY, f"a false move from {id(term)}", cost=0.1)

    monkeypatch.setitem(RULES_BY_OP, Op.ADD, [propose_false_move, *RULES_BY_OP[Op.ADD]])
    lines = WorkingFinder(MoveContext((left, right), ())).find_working(left, right)
    assert [line.reason for line in lines] == ["expand the square", "reorder the terms"]


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        ("c + a (b + c) = c + a b + a c", r"c + \boxed{a b} + \boxed{a c}"),
        ("c - 2 a (c + b b) = c - 2 a (c + b^2)", r"c - 2 a (c + \boxed{b^2})"),
        ("(a + a)^2 = (2 a)^2", r"\boxed{(2 a)}^2"),
        ("a b + a c = a (b + c)", "a (b + c)"),
    ],
)
def test_highlight_change_boxes_only_changed_part(latex, expected):
    assert to_latex(highlight_change(*prove_step(latex).goal.terms)) == expected
