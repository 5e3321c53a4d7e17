"""The probe: its answers, its surrogate models, and the hypotheses that it satisfies."""

from fractions import Fraction

import pytest

from bvsym.refute import Probe, Surrogate, find_counterexample
from bvsym.terms import build
from bvsym.terms.claims import DistributionClaim, Hypothesis, Property, Relation
from bvsym.terms.shapes import SCALAR, Size
from bvsym.terms.term import Symbol
from tests.refute.labelled_steps import load_labelled_steps, parse_step

REALS = r"let a, b, c \in \mathbb{R}"
FUNCTIONS = r"let f(t), g(t) \in \mathbb{R}"
RANDOM = r"let X, Y \in \mathbb{R}: random"


def make_probe(*lines):
    goal, hypotheses = parse_step(*lines)
    return Probe(goal, hypotheses), goal


def test_probe_true_steps_never_fail_exactly():
    steps = [step for step in load_labelled_steps() if step[1]]
    probes = [(formula, Probe(goal, hypotheses), goal) for formula, _, goal, hypotheses in steps]
    answers = {formula: probe.holds(goal) for formula, probe, goal in probes if probe.is_exact}
    assert [formula for formula, holds in answers.items() if holds is False] == []
    assert sum(holds is True for holds in answers.values()) > 0.8 * len(steps)


@pytest.mark.parametrize(
    "true_formula, false_formula",
    [
        ("(a + b)^2 = a^2 + 2 a b + b^2", "(a + b)^2 = a^2 + a b + b^2"),
        (r"\sin^2 a + \cos^2 a = 1", r"\sin^2 a - \cos^2 a = 1"),
        (r"\Gamma(a + 1) = a \Gamma(a)", r"\Gamma(a + 1) = (a + 1) \Gamma(a)"),
        (r"\log \frac{1 - a}{b} = \log(1 - a) - \log b", r"\log \frac{1 - a}{b} = \log(1 - a) + \log b"),
        (r"\frac{d}{da} f(a)^2 = 2 f(a) f'(a)", r"\frac{d}{da} f(a)^2 = f(a) f'(a)"),
        (r"\mathrm{Var}(a X) = a^2 \mathrm{Var}(X)", r"\mathrm{Var}(a X) = a \mathrm{Var}(X)"),
        (r"\sqrt{1 + 10^{-30}} > 1", r"\sqrt{1 + 10^{-30}} = 1"),
        ("P(X = 0) + P(X \\neq 0) = 1", "P(X = 0) = P(X = 1)"),
    ],
)
def test_holds_variant_of_false_step_is_distinguished(true_formula, false_formula):
    probe, false_goal = make_probe(REALS, FUNCTIONS, RANDOM, false_formula)
    true_goal, _ = parse_step(REALS, FUNCTIONS, RANDOM, true_formula)
    assert (probe.holds(false_goal), probe.holds(true_goal), probe.is_exact) == (False, True, True)


@pytest.mark.parametrize(
    "template, surrogate",
    [
        (
            r"\int_a^b \log \frac{f(t)}{g(t)} dt = \int_a^b \log f(t) dt ? \int_a^b \log g(t) dt",
            Surrogate.INTEGRAL,
        ),
        (
            r"\sum_{k=0}^\infty (f(k) - g(k)) = \sum_{k=0}^\infty f(k) ? \sum_{k=0}^\infty g(k)",
            Surrogate.SERIES,
        ),
    ],
)
def test_find_discrepancy_differing_bodies_names_surrogate(template, surrogate):
    probe, _ = make_probe(REALS, FUNCTIONS, template.replace("?", "+"))
    true_goal, _ = parse_step(REALS, FUNCTIONS, template.replace("?", "-"))
    assert probe.find_discrepancy().surrogates == (surrogate,)
    assert not probe.is_exact
    assert probe.holds(true_goal)


@pytest.mark.parametrize(
    "formula",
    [
        r"\int_0^1 t dt = \int_0^1 (1 - t) dt",
        r"\int_0^1 f(t) dt = \int_0^1 f(1 - s) ds",
        r"\sum_{k=1}^\infty \frac{1}{2^k} = \sum_{k=0}^\infty \frac{1}{2^{k+1}}",
        r"\arg\max_t \exp(-(t - a)^2) = \arg\min_t (t - a)^2",
    ],
)
def test_find_discrepancy_true_step_with_differing_bodies_returns_none(formula):
    probe, _ = make_probe(REALS, FUNCTIONS, formula)
    assert probe.find_discrepancy() is None


def test_find_discrepancy_opaque_operator_is_no_counterexample():
    a = build.symbol(Symbol("a"))
    goal = Relation(build.opaque("op(#1)", SCALAR, a), "=", build.opaque("op(#1)", SCALAR, build.negate(a)))
    assert Probe(goal).find_discrepancy().surrogates == (Surrogate.OPERATOR,)
    assert find_counterexample(goal, ()) is None


@pytest.mark.parametrize(
    "lines",
    [
        [REALS, r"assume a = \exp(b) + c", r"assume b = \log c", "a = 2 c"],
        [REALS, FUNCTIONS, r"assume f(a) = \exp(a^2)", r"\log f(a) = a^2"],
        [REALS, FUNCTIONS, "assume f(0) = 1", "assume f(1) = 3", "f(1) - f(0) = 2"],
        [
            REALS,
            RANDOM,
            r"assume \mathbb{E}[X^2] = a",
            r"assume \mathbb{E}[X] = b",
            r"\mathrm{Var}(X) = a - b^2",
        ],
        [r"let X, Y \in \mathbb{R}: random, iid", r"\mathrm{Var}(X + Y) = 2 \mathrm{Var}(X)"],
        [r"let y \sim \mathrm{Bernoulli}(\frac{1}{3})", "y^2 = y"],
        [REALS, RANDOM, r"assume P(X = a) + P(X = b) = 1", r"\mathbb{E}[X] = a P(X = a) + b P(X = b)"],
        [
            r"let e_i \in \mathbb{R} for i = 1, \ldots, n: random",
            r"let m_i \in \mathbb{R} for i = 1, \ldots, n",
            r"assume \mathrm{Var}(m_i + e_i) = 4 for i = 1, \ldots, n",
            r"\sum_{i=1}^n \mathrm{Var}(e_i) = 4 n",
        ],
        [REALS, r"let u \sim \mathcal{U}(b, a)", "|a - b| = a - b"],
        [REALS, r"let u \sim \mathcal{U}(a, b)", "|a - b| = b - a"],
    ],
)
def test_holds_goal_that_follows_from_hypotheses_is_true(lines):
    probe, goal = make_probe(*lines)
    assert (probe.holds(goal), probe.unsatisfied) == (True, ())


def test_unsatisfied_conflicting_equations_keeps_the_earlier():
    a = build.symbol(Symbol("a"))
    first, second = (Hypothesis(Relation(a, "=", build.number(k))) for k in (2, 3))
    probe = Probe(Property(a, "positive"), [first, second])
    assert (probe.unsatisfied, probe.estimate(a), probe.is_exact) == ((second,), 2.0, False)


def test_find_ratio_missing_factor_returns_it():
    probe, goal = make_probe(r"let A \in \mathbb{R}^{n \times n}", r"\nabla_A \|A\|_F^2 = 3 A")
    assert probe.find_ratio(goal.left, goal.right) == Fraction(2, 3)


def test_find_ratio_unrelated_sides_returns_none():
    probe, goal = make_probe(REALS, "a^2 = a")
    assert probe.find_ratio(goal.left, goal.right) is None


def test_find_violated_condition_side_undefined_everywhere_returns_condition():
    probe, goal = make_probe(REALS, r"a = \log \log(1 - a^2)")
    assert probe.find_violated_condition() == Property(goal.right.args[0], "positive")


def test_find_violated_condition_satisfiable_condition_returns_none():
    probe, _ = make_probe(REALS, r"a = \log(-a - 50)")
    assert probe.find_violated_condition() is None


def test_find_discrepancy_shrink_gives_small_integers():
    probe, _ = make_probe(REALS, "(a + b)^2 = a^2 + b^2")
    counterexample = probe.find_discrepancy(shrink=True).counterexample
    assert (counterexample.values, counterexample.left, counterexample.right) == (
        {"a": "1", "b": "1"},
        "4",
        "2",
    )


def test_find_discrepancy_derivative_by_distribution_parameter_returns_none():
    mu, z = build.symbol(Symbol("mu")), build.symbol(Symbol("z", random=True))
    goal = Relation(build.derivative(build.expectation(z), mu), "=", build.number(1))
    probe = Probe(goal, [Hypothesis(DistributionClaim(z, "normal", (mu, build.number(1))))])
    assert (probe.holds(goal), probe.find_discrepancy()) == (None, None)


def test_find_discrepancy_function_of_index_is_shown_by_members():
    n, i = build.size(Size.named("n")), build.index("i")
    member = build.symbol(Symbol("x_{#1}"), i)
    goal = Relation(build.summation(member, i, build.number(1), n), "=", n)
    assert Probe(goal).find_discrepancy(shrink=True).counterexample.values == {"n": "1", "x_1": "0"}


def test_unsatisfied_equation_with_only_a_zero_solution_is_skipped():
    probe, goal = make_probe(REALS, "assume a b = 0", "a b^2 = 7 a b")
    assert len(probe.unsatisfied) == 1
    assert (probe.holds(goal), probe.is_exact) == (False, False)


def test_holds_tiny_unequal_integrals_is_not_true():
    probe, goal = make_probe(r"\int_9^{10} e^{-t^3} dt = \int_{11}^{12} e^{-t^3} dt")
    assert probe.holds(goal) is not True


@pytest.mark.parametrize(
    "template, expected, wrong",
    [
        (r"\arg\max_t \exp(-(t - a)^2) = ?", "a", "-a"),
        (r"\arg\max_t (a \log t + b \log(1 - t)) = ?", r"\frac{a}{a + b}", r"\frac{b}{a + b}"),
    ],
)
def test_find_discrepancy_claimed_optimum_is_tested_for_stationarity(template, expected, wrong):
    probe, _ = make_probe(REALS, template.replace("?", wrong))
    assert probe.find_discrepancy().surrogates == (Surrogate.STATIONARITY,)
    assert probe.holds(parse_step(REALS, template.replace("?", expected))[0])
