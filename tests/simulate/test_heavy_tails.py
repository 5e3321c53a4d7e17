"""Moments that do not exist get no estimate, even if the responsible data sets are too rare to sample."""

import numpy as np
import pytest

from bvsym.problem import Problem, Status
from bvsym.simulate import Population, named_learner, simulate_learner, simulate_values
from bvsym.simulate.learners.moments import analyze_learner_moments

SINE = "sin(pi*x)"
TWO_INPUTS = ["uniform(0, 1)", "normal(0, 1)"]


def make_polynomial_learner(degree):
    return lambda x, y: np.polynomial.Polynomial.fit(x, y, degree)


def fit_through_origin(x, y):
    weights = np.linalg.lstsq(x.reshape(len(x), -1), y)[0]
    return lambda new: new.reshape(len(new), -1) @ weights


@pytest.mark.parametrize(
    ("basis", "settings"),
    [
        ("1, x, relu(x)", {"noise_variance": 0.1}),
        ("1, x, relu(x)", {}),
        ("1, x, abs(x - 1/3)", {"noise_variance": 0.1, "n": 200}),
        ("1, x, x^2, relu(x - 1)^2", {"noise_variance": 0.1, "inputs": "normal(0, 1)"}),
        ("1, x, step(x), x*step(x)", {"noise_variance": 0.1}),
    ],
)
def test_piecewise_basis_with_divergent_weights_has_no_estimate(basis, settings):
    result = simulate_values(Problem.parse(SINE, basis, **{"n": 30, **settings}), datasets=256, jobs=1)
    assert (result.bias.value, result.variance.value) == (None, None)


@pytest.mark.parametrize(
    ("target", "basis", "settings"),
    [
        (SINE, "1, step(x), step(x - 1/2)", {"noise_variance": 0.1}),
        (SINE, "1, x, relu(x)", {"noise_variance": 0.1, "ridge": 0.1}),
        ("2*relu(x) - 1", "1, x, relu(x)", {}),
    ],
)
def test_piecewise_basis_with_bounded_weights_has_estimate(target, basis, settings):
    result = simulate_values(Problem.parse(target, basis, n=30, **settings), datasets=4096, jobs=1)
    assert result.variance.status is Status.ESTIMATED


@pytest.mark.parametrize(
    ("learner", "target", "settings"),
    [
        ("LinearRegression", SINE, {"n": 3}),
        ("StandardScaler, Ridge(alpha=0)", np.sin, {"n": 3}),
        ("PolynomialFeatures(3), LinearRegression", SINE, {"n": 7}),
        ("LinearRegression(fit_intercept=False)", SINE, {"n": 2}),
        ("LinearRegression", "x1*x2", {"n": 4, "inputs": TWO_INPUTS}),
    ],
)
def test_least_squares_estimator_reports_infinite_variance(learner, target, settings):
    result = simulate_learner(named_learner(learner), target, noise_variance=0.01, datasets=64, **settings)
    assert result.variance.status is Status.INFINITE


@pytest.mark.parametrize("noise_variance", [0, 1e-4, 1])
@pytest.mark.parametrize("degree", [1, 2, 3])
def test_probe_of_polynomial_function_matches_theory(degree, noise_variance):
    for count in range(degree + 1, 4 * degree + 4):
        population = Population(SINE, n=count, noise_variance=noise_variance)
        overrides = analyze_learner_moments(make_polynomial_learner(degree), population).overrides
        order = (count - 1) / degree if noise_variance else np.inf
        assert (overrides.bias is not None, overrides.variance is not None) == (order <= 2, order <= 4), count


@pytest.mark.parametrize(
    ("inputs", "count", "has_estimate"),
    [
        ("uniform(0, 1)", 2, False),
        ("uniform(1, 2)", 2, True),
        (["normal(0, 1)"] * 3, 4, False),
        (["normal(0, 1)"] * 3, 9, True),
        (lambda rng, n: rng.normal(size=(n, 3)), 4, False),
        (lambda rng, n: np.linspace(-1, 1, n), 2, True),
    ],
)
def test_probe_of_linear_function_depends_on_inputs(inputs, count, has_estimate):
    population = Population(lambda x: np.zeros(len(x)), n=count, inputs=inputs, noise_variance=1e-4)
    assert (
        analyze_learner_moments(fit_through_origin, population).overrides.variance is None
    ) == has_estimate


@pytest.mark.parametrize(
    "learner", ["Ridge(alpha=0.01)", "DecisionTreeRegressor", "SVR", "KNeighborsRegressor(2)"]
)
def test_probe_of_bounded_estimator_withholds_nothing(learner):
    population = Population(SINE, n=3, noise_variance=0.1)
    assert analyze_learner_moments(named_learner(learner), population).overrides.variance is None
