import os
import subprocess
import sys
from fractions import Fraction

import pytest

from bvsym.documents import read_text
from bvsym.elaboration import elaborate_document
from bvsym.refute import (
    SearchLevel,
    evaluate_claim,
    find_counterexample,
    find_generic_instances,
    find_witness,
)
from bvsym.terms import build
from bvsym.terms.claims import DistributionClaim, Hypothesis, Property, Relation
from bvsym.terms.definedness import get_side_conditions
from bvsym.terms.shapes import SCALAR
from bvsym.terms.term import Symbol
from tests.refute.labelled_steps import load_labelled_steps, parse_step

STEPS = load_labelled_steps()
MATRICES = r"let A, B \in \mathbb{R}^{n \times n}"


@pytest.mark.parametrize("goal, hypotheses", [pytest.param(*s[2:], id=s[0]) for s in STEPS if not s[1]])
def test_find_counterexample_false_step_returns_verified_instance(goal, hypotheses):
    result = find_counterexample(goal, hypotheses)
    assert result is not None
    assert all(evaluate_claim(hypothesis.claim, result.instance) for hypothesis in hypotheses)
    assert result.left and result.right


@pytest.mark.parametrize("goal, hypotheses", [pytest.param(*s[2:], id=s[0]) for s in STEPS if s[1]])
def test_find_counterexample_true_step_returns_none(goal, hypotheses):
    assert find_counterexample(goal, hypotheses, SearchLevel.QUICK) is None
    assert find_witness(hypotheses) is not None


def test_counterexample_is_shrunk_and_omits_irrelevant_symbols():
    result = find_counterexample(*parse_step(MATRICES, r"let c \in \mathbb{R}: positive", "A B = B A"))
    assert set(result.values) == {"n", "A", "B"}
    assert result.values["n"] == "2"
    assert sorted(x for name in "AB" for row in result.values[name] for x in row) == ["0"] * 6 + ["1"] * 2


def test_counterexample_finite_distribution_reproduces_sides():
    result = find_counterexample(
        *parse_step(r"let X, Y \in \mathbb{R}: random", r"\mathbb{E}[X Y] = \mathbb{E}[X] \mathbb{E}[Y]")
    )
    rows = [[Fraction(row[key]) for key in ("probability", "X", "Y")] for row in result.values["X, Y"]]
    assert sum(p for p, _, _ in rows) == 1
    assert Fraction(result.left) == sum(p * x * y for p, x, y in rows)
    assert Fraction(result.right) == sum(p * x for p, x, _ in rows) * sum(p * y for p, _, y in rows)


def test_counterexample_named_distribution_is_printed_by_name():
    result = find_counterexample(*parse_step(r"let z \sim \mathcal{N}(1, 4)", r"\mathbb{E}[z^2] = 4"))
    assert (result.values, result.left) == ({"z": "normal(mean 1, variance 4)"}, "5")


def test_counterexample_random_sides_includes_outcome():
    result = find_counterexample(*parse_step(r"let u \sim \mathcal{U}(2, 4)", r"u = \mathbb{E}[u]"))
    assert result.values["outcome"] == {"u": result.left}
    assert 2 < Fraction(result.left) < 4
    assert result.left != result.right == "3"


def test_cross_check_full_rank_matrix_is_not_square():
    design = r"let X \in \mathbb{R}^{N \times (d + 1)}: full column rank"
    assert (
        find_counterexample(*parse_step(design, "X (X^T X)^{-1} X^T = I"), SearchLevel.CROSS_CHECK)
        is not None
    )


@pytest.mark.parametrize(
    "declarations",
    [
        [r"let a \in \mathbb{R}: positive", "assume a < 0"],
        [r"let a \in \mathbb{R}", "assume a^2 = -1"],
        [r"let X \in \mathbb{R}^{2 \times 3}: full column rank"],
        [r"let z \sim \mathcal{N}(0, 1)", "assume z > 0"],
        [r"let z \sim \mathcal{N}(0, 1)", r"assume \mathbb{E}[z^4] = 1"],
        [r"let z \sim (0, 1)", r"assume z \perp z"],
    ],
)
def test_search_contradictory_hypotheses_returns_none(declarations):
    (hypotheses,) = elaborate_document(
        read_text("".join(f"% bvsym: {line}\n" for line in declarations))
    ).declared
    goal = Relation(build.symbol(Symbol("b")), "=", build.number(1))
    assert find_witness(hypotheses) is None
    assert find_counterexample(goal, hypotheses, SearchLevel.QUICK) is None


@pytest.mark.parametrize(
    "declaration, formula",
    [
        (r"let a \in \mathbb{R}", r"\log(-a^2) = 1"),
        (r"let u, v \in \mathbb{R}^2", "(u v^T)^{-1} = I"),
        (r"let z \sim \mathcal{N}(0, 1)", r"\mathbb{E}[1 / z] = 5"),
        (r"let z \sim \mathcal{N}(0, 1)", r"\mathbb{E}[\sqrt{z}^2] = 5"),
        (r"let z \sim \mathcal{N}(0, 1)", r"\mathbb{E}[\exp(z^2)] = 5"),
        (r"let a \in \mathbb{R}", r"\int_{-1}^1 \frac{1}{t^2} dt = 5"),
        (r"let a \in \mathbb{R}", r"\int_1^\infty \frac{1}{t} dt = 5"),
    ],
)
def test_find_counterexample_undefined_side_returns_none(declaration, formula):
    assert find_counterexample(*parse_step(declaration, formula), SearchLevel.QUICK) is None


def test_find_counterexample_derivative_by_distribution_parameter_returns_none():
    mu, z = build.symbol(Symbol("mu")), build.symbol(Symbol("z", random=True))
    goal = Relation(build.derivative(build.expectation(z), mu), "=", build.number(1))
    assert (
        find_counterexample(
            goal, [Hypothesis(DistributionClaim(z, "normal", (mu, build.number(1))))], SearchLevel.QUICK
        )
        is None
    )


def test_find_counterexample_opaque_operator_returns_none():
    assert (
        find_counterexample(Relation(build.opaque("op", SCALAR, build.number(1)), "=", build.number(2)), ())
        is None
    )


def test_find_counterexample_huge_power_stays_within_budget():
    names = [f"A_{{{k}}}" for k in range(20)]
    declaration = rf"let {', '.join(names)} \in \mathbb{{R}}^{{n \times n}}"
    assert (
        find_counterexample(*parse_step(declaration, f"({' + '.join(names)})^{{50}} = {names[0]}^{{50}}"))
        is not None
    )
    assert (
        find_counterexample(*parse_step(MATRICES, "A^{999999999} = A^{999999999} I"), SearchLevel.QUICK)
        is None
    )


def test_find_witness_satisfies_conditions():
    goal, hypotheses = parse_step(MATRICES + ": symmetric", r"assume \mathrm{Tr}(A) = 0", "A B = I")
    conditions = [goal, Property(build.add(*goal.left.args), "invertible")]
    witness = find_witness(hypotheses, conditions)
    assert all(
        evaluate_claim(claim, witness) for claim in (*conditions, *(each.claim for each in hypotheses))
    )


def test_find_generic_instances_returns_sizes_above_one():
    goal, hypotheses = parse_step(MATRICES, "A B = B A")
    instances = find_generic_instances(goal, hypotheses, 3)
    assert [evaluate_claim(goal, instance) for instance in instances] == [False] * 3


def test_find_counterexample_is_independent_of_hash_seed():
    program = (
        "from bvsym.refute import find_counterexample\n"
        "from tests.refute.labelled_steps import parse_labelled_steps\n"
        "text = '\\n\\n'.join(open('tests/refute/steps/probability.txt').read().split('\\n\\n')[:4])\n"
        "print([find_counterexample(*step[2:]).values for step in parse_labelled_steps(text) if not step[1]])"
    )
    command, root = [sys.executable, "-c", program], os.path.join(os.path.dirname(__file__), "..", "..")
    outputs = {
        subprocess.check_output(command, cwd=root, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"
    }
    assert len(outputs) == 1


def test_find_witness_sizes_allow_rank_of_product():
    shapes = {"A": "n \\times p", "B": "n \\times q", "V": "n \\times n"}
    declarations = [rf"let {name} \in \mathbb{{R}}^{{{shape}}}" for name, shape in shapes.items()]
    block = r"define X = \begin{pmatrix} A & B \end{pmatrix}"
    goal, hypotheses = parse_step(*declarations, block, "(X^T V^{-1} X)^{-1} = I")
    sizes = find_witness(hypotheses, get_side_conditions(goal)).sizes
    assert sizes["n"] >= sizes["p"] + sizes["q"]
