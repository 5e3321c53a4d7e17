"""Signs and inequalities: the prover alone proves true steps and rejects their false variants."""

from pathlib import Path

import pytest

from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Poly
from bvsym.kernel.rules.bounds import function_range, monotone_function, taylor_remainder_sign
from bvsym.kernel.rules.order import cauchy_schwarz, comparison_by_squares
from bvsym.kernel.statements import InferenceError, Sign
from bvsym.kernel.theory import Theory
from bvsym.prove import SearchLevel, explain_proof, prove
from bvsym.prove.inequalities import simplex
from tests.refute.labelled_steps import parse_labelled_steps


def load_paragraphs(name):
    text = (Path(__file__).parent / "inequalities" / f"{name}.txt").read_text(encoding="utf-8")
    return [pytest.param(each, id=str(number)) for number, each in enumerate(text.strip().split("\n\n"), 1)]


@pytest.mark.parametrize("paragraph", load_paragraphs("steps"))
def test_prove_inequalities_matches_labels(paragraph):
    steps = parse_labelled_steps(paragraph)
    assert [
        formula for formula, true, goal, hypotheses in steps if bool(prove(goal, hypotheses)) != true
    ] == []


@pytest.mark.parametrize("paragraph", load_paragraphs("conditions"))
def test_prove_discharges_only_implied_conditions(paragraph):
    """Each line is a term, labelled true if the declarations imply that it is defined."""
    lines = paragraph.splitlines()
    steps = [
        f"{line} = {line.split(': ', 1)[1]}" if line.startswith(("true", "false")) else line for line in lines
    ]
    theorems = (
        (formula, true, prove(goal, hypotheses, SearchLevel.QUICK))
        for formula, true, goal, hypotheses in parse_labelled_steps("\n".join(steps))
    )
    assert [formula for formula, true, theorem in theorems if bool(theorem.provided) == true] == []


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        (r"\mathrm{Cov}(X, W)^2 \le \mathrm{Var}(X) \mathrm{Var}(W)", "Cauchy-Schwarz"),
        (r"\mathbb{E}[\log W] \le \log \mathbb{E}[W]", "tangents"),
        (r"\mathbb{E}[X^2] \ge \mathbb{E}[X]^2", "a square is never negative"),
    ],
)
def test_explain_proof_names_key_lemma(formula, reason):
    context = "let X \\in \\mathbb{R}: random\nlet W \\in \\mathbb{R}: random, positive"
    ((_, _, goal, hypotheses),) = parse_labelled_steps(f"{context}\ntrue: {formula}")
    assert any(reason in each for each in explain_proof(prove(goal, hypotheses)).reasons)


def test_rules_reject_unsound_arguments():
    ((_, _, goal, _),) = parse_labelled_steps("true: 1 = 1")
    theory = Theory(goal, [], 10_000, False)
    t, index = theory.create_variable(None), theory.create_variable(Poly.of(5))
    x = variable_poly(t)
    refused = [
        taylor_remainder_sign(AtomKind.COS, x, 1, Sign.POSITIVE, -1),  # cos x = 1 at 2 pi
        taylor_remainder_sign(AtomKind.SIN, x, 0, Sign.NONNEGATIVE, 1),
        taylor_remainder_sign(AtomKind.TANH, x, 2, Sign.NONNEGATIVE, 1),
        monotone_function(AtomKind.SIN, Sign.POSITIVE, x + 1, x),
        function_range(AtomKind.EXP, x),
        cauchy_schwarz(x**4 + x * x, t),
        cauchy_schwarz(variable_poly(index) ** 2 - 1, index),  # not negative for whole numbers from 1
        comparison_by_squares(Sign.NONZERO, x, x + 1, True),
    ]
    for application in refused:
        with pytest.raises(InferenceError):
            application.infer(theory)


def test_find_weights_succeeds_only_if_feasible():
    x, y = Poly.of((1,)), Poly.of((2,))
    parts = [x - y, y + 1, y, Poly.of(1)]

    def weights(target, strict=None):
        return simplex.find_weights(target, parts, strict, lambda _: None)

    solution = weights(x * 2 + 1)
    assert Poly.sum(parts[index] * weight for index, weight in solution.items()) == x * 2 + 1
    assert min(solution.values()) > 0
    assert weights(y - x) is None
    assert weights(x, strict={3}) is None
    assert 3 in weights(x + 1, strict={3})
