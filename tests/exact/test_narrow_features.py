"""Generated targets with narrow peaks and close breakpoints, whose values are known by construction."""

import random
from math import exp, pi, sqrt

import numpy as np
import pytest
import sympy

from bvsym.errors import InputError
from bvsym.problem import Problem, Status, parse_expression
from bvsym.problem.formulas.zeros import find_zeros
from bvsym.simulate import simulate_values
from bvsym.values import dispatch, exact_values


def assert_covers(quantity, expected, slack=1e-12):
    factor = 3 if quantity.status is Status.ESTIMATED else 1
    assert abs(float(quantity) - expected) <= factor * float(quantity.error) + slack * expected
    assert float(quantity.error) < 0.02 * expected


def generate_peak(seed, exponents):
    """Return a Gaussian peak, its position, and the means of it and of its square on uniform(-1, 1)."""
    rng = random.Random(seed)
    position, exponent = rng.randint(-8000, 8000) / 10**4, rng.choice(exponents)
    mean = sqrt(pi / 10**exponent) / 2
    return f"exp(-10^{exponent}*(x - {position})^2)", position, mean, mean / sqrt(2)


@pytest.mark.parametrize("seed", range(2))
def test_constant_model_includes_narrow_peak(seed):
    peak, _, mean, square = generate_peak(seed, [5, 12, 30])
    assert_covers(exact_values(peak, model="M0", n=3).variance, (square - mean**2) / 3)


@pytest.mark.parametrize("seed", range(3))
def test_line_includes_narrow_peak(seed):
    """To first order in the peak's width, one input lies in it, and moves the line by its influence."""
    peak, position, _, square = generate_peak(seed, [10, 14, 18])
    inputs = np.column_stack(
        [np.full(40_000, position), np.random.default_rng(seed).uniform(-1, 1, (40_000, 19))]
    )
    influence = np.linalg.pinv(np.stack([np.ones_like(inputs), inputs], axis=2))[..., 0]
    expected = 20 * square * np.mean(influence**2 @ [1, 1 / 3])
    assert_covers(exact_values(f"x + {peak}", model="M1", n=20).variance, expected, slack=0.01)


def test_nearest_neighbor_includes_narrow_peak():
    """An input in the peak is nearest on a cell of mean probability 1 / n, plus a term for each end."""
    peak, position, _, square = generate_peak(0, [8])
    n, distances = 20, np.array([1 - position, 1 + position]) / 2
    factor = 1 + np.sum((1 - distances) ** (n - 1) * ((n + 1) * distances - 1) / 2)
    assert_covers(exact_values(peak, model="knn:1", n=n, digits=4).variance, factor * square, slack=0.002)


def test_peak_in_gaussian_tail_is_included():
    values = exact_values("10^12*exp(-10^4*(x - 9.5)^2)", basis="x", fixed_inputs=[1], inputs="normal(0, 1)")
    assert_covers(values.bias, 1e24 * exp(-(9.5**2) / (2 + 0.5e-4)) / sqrt(4e4 + 1))


@pytest.mark.parametrize("seed", range(4))
def test_constant_model_includes_close_jumps(seed):
    rng = random.Random(seed)
    root, exponent = rng.randint(-900, 900) / 1000, rng.choice([6, 11, 25])
    target = f"step(10^-{2 * exponent} - (exp(x) - exp({root}))^2)"
    mass = 10.0**-exponent * exp(-root)
    assert_covers(exact_values(target, model="M0", n=1).variance, mass * (1 - mass), slack=1e-10)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 - cos(x)", [0]),
        ("x - sin(x)", [0]),
        ("exp(x) - 1 - x + 10^-40", []),
        ("sin(3*pi*x) - 1", [-1 / 2, 1 / 6, 5 / 6]),
        ("exp(-10^12*(x - 1/7)^2) - 1/2", [1 / 7 - sqrt(np.log(2)) / 1e6, 1 / 7 + sqrt(np.log(2)) / 1e6]),
        ("sqrt(x + 1) - x - 1", [-1, 0]),
        ("sin(x)^2 + cos(x)^2 - 1", []),
    ],
)
def test_find_zeros_lists_multiple_close_and_end_zeros(text, expected):
    zeros = find_zeros(parse_expression(text), -sympy.S.One, sympy.S.One)
    assert sorted(map(float, zeros)) == pytest.approx(expected, abs=1e-15)


def test_too_many_zeros_are_rejected():
    with pytest.raises(InputError, match="more than 200"):
        Problem.parse("sign(sin(1000*x))", model="M0", n=2)


def test_peak_below_floating_point_resolution_gets_no_estimate():
    values = exact_values("x + 10^20*exp(-10^60*(x - 0.3)^2)", model="M1", n=20)
    assert values.variance.status is Status.UNKNOWN and "resolved" in values.variance.reason


def test_short_run_gives_no_estimate_of_narrow_feature():
    problem = Problem.parse("exp(-10^8*x^2)", model="M1", n=20)
    assert "narrow feature" in simulate_values(problem, datasets=256, jobs=1).variance.reason


def test_simulation_that_contradicts_enclosure_is_discarded(monkeypatch):
    other = Problem.parse("x^3/2", model="poly:2", n=40)
    monkeypatch.setattr(dispatch, "simulate_values", lambda *_, **__: simulate_values(other, datasets=2**14))
    assert "contradicts the exact best error" in exact_values("x^3", model="poly:2", n=40).variance.reason


@pytest.mark.parametrize("model", ["knn:2", "M1"])
def test_target_that_overflows_floating_point_gets_no_value(model):
    values = exact_values("exp(800*x)/(1 + exp(800*x))", model=model, n=5)
    assert values.variance.status is Status.UNKNOWN and "floating" in values.variance.reason


def test_simulation_integrates_up_to_removable_singularity():
    problem = Problem.parse("sin(4*x)/x", model="M0", n=1, inputs="uniform(0, 2)")
    x = np.linspace(0, 2, 200_001)[1::2]
    assert_covers(simulate_values(problem, datasets=4096, jobs=1).bias, np.var(np.sin(4 * x) / x), slack=1e-8)
