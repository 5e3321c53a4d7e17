"""Premise selection, countermodels and side conditions: what the search leaves out."""

import pytest

from bvsym.kernel.theory import Theory
from bvsym.prove import SearchLevel, prove
from bvsym.prove.countermodels.free_terms import has_free_term
from bvsym.prove.relevance import remove_redundant
from bvsym.prove.search import create_prover
from bvsym.terms.claims import Hypothesis
from bvsym.terms.latex import claim_to_latex
from tests.refute.labelled_steps import parse_labelled_steps

DECLARATIONS = r"""
let a, b, c, t, u, v, w \in \mathbb{R}
let s \in \mathbb{R}: positive
let n \in \mathbb{N}
let x_i \in \mathbb{R} for i = 1, \ldots, n
let f(y) \in \mathbb{R}
let X \sim \mathcal{N}(t, s)
"""


def parse_step(formula, *assumptions):
    lines = [DECLARATIONS.strip(), *(f"assume {each}" for each in assumptions), f"true: {formula}"]
    ((_, _, goal, hypotheses),) = parse_labelled_steps("\n".join(lines))
    return goal, hypotheses


def parse_hypotheses(*formulas):
    return [Hypothesis(parse_step(formula)[0], formula) for formula in formulas]


def test_prove_uses_only_needed_candidates():
    irrelevant = [f"w = {k} v" for k in range(2, 40)]
    candidates = parse_hypotheses("a = b + u", *irrelevant, "u = 2 c", "a^2 = a b + a u")
    theorem = prove(parse_step("a - b = 2 c")[0], [], SearchLevel.QUICK, candidates)
    assert [hypothesis.label for hypothesis in theorem.uses] == ["a = b + u", "u = 2 c"]


def test_prove_with_candidates_rejects_goal_that_does_not_follow():
    assert prove(parse_step("a - b = c")[0], [], candidates=parse_hypotheses("a = b + u", "u = 2 c")) is None


def test_remove_redundant_keeps_only_chain_between_goal_symbols():
    hypotheses = parse_hypotheses("a < b", "b < c", "c < u", "u < v", "v < w")
    kept = remove_redundant(parse_step("b < u")[0], hypotheses)
    assert [hypothesis.label for hypothesis in kept] == ["b < c", "c < u"]


@pytest.mark.parametrize(
    ("formula", "assumptions", "expected"),
    [
        (r"a + s > 0", [], True),
        (r"a + s > 0", ["a > 0"], False),
        (r"a^2 > 0", [], True),
        (r"a^2 > 0", ["a b > 0"], False),
        (r"n \sum_{i=1}^n x_i^2 \le (\sum_{i=1}^n x_i)^2", [], True),
        (r"n \sum_{i=1}^n x_i^2 \ge (\sum_{i=1}^n x_i)^2", [], False),
        (r"a = 2 b", ["a = b + c"], True),
        (r"a = 2 b", ["a = b + c", "c = b"], False),
        (r"a^4 = 1", ["a^2 = 1"], False),
        (r"\mathbb{E}[X^2] = t^2 + a", [], True),
        (r"\mathbb{E}[X^2] = t^2 + s", [], False),
    ],
)
def test_is_falsified_respects_assumptions(formula, assumptions, expected):
    goal, hypotheses = parse_step(formula, *assumptions)
    prover = create_prover(goal, hypotheses, 50_000, split=False)
    (statement,) = prover.theory.translate_claim(goal)
    assert prover.countermodels.is_falsified(statement) is expected


@pytest.mark.parametrize(
    ("formula", "assumptions", "expected"),
    [
        (r"\log \int_0^1 f(y) \, dy = a^2 - a", [], True),
        (r"\int_0^1 f(y) \, dy = 1", [r"\int_0^1 f(y) \, dy - 1 = 0"], False),
        (r"a \int_{-1}^1 y \, dy = 0", [], False),
        (r"a \mathbb{E}[X] = 0", ["t = 0"], False),
    ],
)
def test_has_free_term_requires_unconstrained_influential_symbol(formula, assumptions, expected):
    assert has_free_term(Theory(*parse_step(formula, *assumptions), 50_000, False)) is expected


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (r"\frac{1}{2 s a^2} + \frac{1}{a}", [r"a \neq 0"]),
        (r"\frac{1}{\sqrt{2 \pi a}}", ["a > 0"]),
        (r"\log(a + b) + \log a + \log b", ["a > 0", "b > 0"]),
        (r"\log(a^2 b)", [r"a \neq 0", "b > 0"]),
        (r"\sqrt{a^2 b}", [r"a^2 b \ge 0"]),
        (r"\log(a b)", ["a b > 0"]),
        (r"\frac{1}{\Gamma(a) e^b}", ["a > 0"]),
        (r"\sum_{k=0}^n a^k", []),
    ],
)
def test_prove_lists_simplified_conditions(term, expected):
    theorem = prove(*parse_step(f"{term} = {term}"))
    assert list(map(claim_to_latex, theorem.provided)) == expected
