"""The verdict of a step."""

import pytest

from bvsym import prove, refute
from bvsym.check import Checker, check_step, check_text, consistency, counterexample_without
from bvsym.errors import InputError

REALS = r"let a, b, c \in \mathbb{R}"
SQUARE = r"let A, B \in \mathbb{R}^{n \times n}"


def get_verdicts(text, *declare, **options):
    return [step.verdict for step in check_text(text, declare=declare, **options).steps]


def test_proof_lists_only_used_declarations():
    step = check_step("A^T B = A B", [SQUARE + ": symmetric", r"let c \in \mathbb{R}: positive"])
    assert step.verdict == "proved"
    [used] = step.uses
    assert "symmetric" in used
    assert counterexample_without(step, used) is not None


def test_division_makes_step_conditional():
    step = check_step(r"\frac{a b}{a} = b", REALS)
    assert (step.verdict, step.provided) == ("conditional", (r"a \neq 0",))


@pytest.mark.parametrize(
    ("latex", "declare"),
    [
        (r"\frac{a - a}{a - a} = 1", [REALS]),
        (r"\frac{a}{a} = 1", [REALS, "assume a = 0"]),
        (r"\sqrt{-a^2 - 1}^2 = -a^2 - 1", [REALS]),
        (r"(u v^T)^{-1} u v^T = I", [r"let u, v \in \mathbb{R}^3"]),
    ],
)
def test_nowhere_defined_step_does_not_hold(latex, declare):
    assert not check_step(latex, declare).verdict.holds


@pytest.mark.parametrize("latex", ["a^b > 0", "(a^b)^c = a^{b c}"])
def test_failure_outside_side_conditions_is_refuted(latex):
    assert check_step(latex, REALS).verdict == "refuted"
    assert check_step(latex, REALS + ": positive").verdict == "proved"


@pytest.mark.parametrize("latex", [r"\log(a^b) = b \log(a)", "a^b a^c = a^{b + c}", "(a b)^c = a^c b^c"])
def test_power_rule_valid_where_defined_is_conditional(latex):
    assert check_step(latex, REALS).verdict == "conditional"


def test_side_condition_that_holds_only_at_size_one_is_no_proof():
    step = check_step(r"(x x^T)^{-1} x x^T = I", r"let x \in \mathbb{R}^p")
    assert step.verdict == "undecided"
    assert "only if p is 1" in step.message


def test_false_step_does_not_affect_next_step():
    text = r"\begin{align} (a + b)^2 &= a^2 + b^2 \\ &= b^2 + a^2 \end{align}"
    assert get_verdicts(text, REALS) == ["refuted", "proved"]


def test_one_sided_undeclared_symbol_needs_assumption():
    step = check_step("(a + b)^2 = a^2 + c^2")
    assert step.verdict == "needs-assumption"
    assert step.counterexample is None


def test_undeclared_step_gets_repair_only_if_likely_error():
    assert "the sign of 2 a b" in check_step("(a - b)^2 = a^2 + 2 a b + b^2").message
    assert check_step("P^2 = P").repair is None


def test_default_assumption_is_listed():
    step = check_step("(a + b)^2 = a^2 + 2 a b + b^2")
    assert step.verdict == "conditional"
    assert any("scalar" in condition for condition in step.provided)


def test_default_assumptions_of_one_kind_are_merged():
    assert check_step("(a + b + c)^2 = a^2 + 2 a (b + c) + (b + c)^2").provided == ("a, b and c are scalars",)


def test_identity_for_all_shapes_is_proved_without_declarations():
    assert check_step("(A B)^T = B^T A^T").verdict == "proved"


def test_earlier_unproved_equation_makes_step_conditional():
    first = "\\begin{equation} u + v = 2 w \\label{sum} \\end{equation}\n\n"
    cited = check_text(first + r"By \eqref{sum}, \[ 3 u + 3 v = 6 w \]").steps[-1]
    assert cited.verdict == "conditional"
    assert any("line 1" in condition for condition in cited.provided)
    assert get_verdicts(first + r"Next, \[ 3 u + 3 v = 6 w \]")[-1] == "conditional"


def test_invalid_consequence_is_refuted():
    text = "% bvsym: assume\n\\[ 2 a + b = c \\]\n"
    text += r"\[ \Rightarrow 2 a = c - b \] \[ \Rightarrow a = c - b \]"
    assert get_verdicts(text, REALS) == ["assumed", "proved", "refuted"]


def test_earlier_side_conditions_are_not_inherited():
    text = r"\[ \frac{a}{|a|} \cdot \frac{a}{|a|} = 1 \] \[ \mathrm{sign}(a)^2 = 1 \]"
    assert get_verdicts(text, REALS)[1] == "refuted"


@pytest.mark.parametrize(
    "declare",
    [
        [REALS + ": positive", "assume a < 0"],
        [REALS, "assume a = 1", "assume a = 2"],
        [r"let z \in \mathbb{R}: random", r"assume \mathrm{Var}(z) = -1"],
    ],
)
def test_contradictory_declarations_raise_input_error(declare):
    with pytest.raises(InputError, match="contradictory"):
        check_step("1 + 1 = 3", declare)


def test_exhausted_budget_does_not_affect_next_step():
    names = [f"A_{{{k}}}" for k in range(20)]
    total = " + ".join(names)
    text = rf"\[ ({total})^{{50}} = ({total})^{{49}} A_{{0}} \] \[ A_{{0}}^2 = A_{{0}} A_{{0}} \]"
    first, second = get_verdicts(text, rf"let {', '.join(names)} \in \mathbb{{R}}^{{n \times n}}")
    assert first in ("refuted", "undecided")
    assert second == "proved"


def test_prover_exception_affects_one_step(monkeypatch):
    real = prove.prove

    def prove_or_raise(goal, *rest):
        if len(goal.left.free) == 1:
            raise RecursionError("too deep")
        return real(goal, *rest)

    monkeypatch.setattr(prove, "prove", prove_or_raise)
    first, second = check_text(r"\[ a + a = 2 a \] \[ a b = b a \]", declare=REALS).steps
    assert (first.verdict, second.verdict) == ("undecided", "proved")
    assert "internal error (RecursionError" in first.message


def test_prover_refuter_disagreement_is_undecided(monkeypatch):
    theorem = check_step("a b = b a", REALS).evidence.theorem
    monkeypatch.setattr(prove, "prove", lambda *_, **__: theorem)
    monkeypatch.setattr("bvsym.check.solver.is_ruled_out", lambda *_: False)
    step = check_step("a b = a", REALS)
    assert step.verdict == "undecided"
    assert "disagree" in step.message


def test_side_condition_without_witness_is_undecided(monkeypatch):
    consistency.has_witness.cache_clear()
    monkeypatch.setattr(refute, "find_witness", lambda *_: None)
    assert check_step(r"\frac{a c}{a} = c", REALS).verdict == "undecided"
    consistency.has_witness.cache_clear()


def test_inline_formulas_are_checked_only_with_option():
    text = "Clearly $a + a = 3 a$."
    assert get_verdicts(text, REALS) == []
    assert get_verdicts(text, REALS, inline=True) == ["refuted"]


def test_suggestions_settle_steps():
    text = r"\[ \mathrm{Var}(X + Y) = \mathrm{Var}(X) + \mathrm{Var}(Y) \] \[ (a + b) a = a^2 + a b \]"
    result = check_text(text, suggest=True)
    assert result.steps[0].verdict == "needs-assumption"
    assert get_verdicts(text, *(suggestion.declaration for suggestion in result.suggestions)) == [
        "proved",
        "proved",
    ]


def test_suggestion_that_causes_error_is_omitted():
    text = r"\[ a b = b a \] So the text shows that \[ a + b = a b \] \[ u v = v u \]"
    pasted = [suggestion.declaration for suggestion in check_text(text, suggest=True).suggestions]
    assert get_verdicts(text, *pasted)[1] != "refuted"


def test_second_run_solves_only_edited_steps():
    rows = [rf"\[ (A + {k} B)^T = A + {k} B \]" for k in range(2, 8)]
    head = f"% bvsym: {SQUARE}: symmetric\n"
    checker = Checker()
    checker.text(head + "\n".join(rows))
    assert checker.solved_count == 6
    rows[3] = r"\[ A B = B A \]"
    steps = checker.text("A new opening line.\n\n" + head + "\n".join(rows)).steps
    assert checker.solved_count == 1
    assert [step.position.line for step in steps if step.verdict.fails] == [7]


def test_several_processes_give_the_same_results(monkeypatch):
    text = "\n".join(rf"\[ (a + {k})^2 = a^2 + 6 a + {k * k} \]" for k in range(1, 8))
    alone = Checker(declare=REALS, jobs=1).text(text)
    monkeypatch.setattr("bvsym.check.scheduler._WORKER_START_SECONDS", 0)
    assert Checker(declare=REALS, jobs=2).text(text) == alone
    assert alone.counts == {"proved": 1, "refuted": 6}
