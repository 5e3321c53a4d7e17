"""The simulation of each textbook problem against its exact values, with which it shares no formula."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from bvsym.exact import solve_problem
from bvsym.problem import FixedDesign, GaussianDesign, Problem
from bvsym.simulate import simulate_learner, simulate_values
from bvsym.simulate.linear.polynomial_noise import PolynomialNoise, fit_shape_mixture

SETTINGS = [
    {"model": "rbf:6:0.3", "n": 9, "fixed_inputs": "grid", "ridge": 0.5, "intercept": "free"},
    {"model": "poly:4", "fixed_inputs": "-1, 0, 0, 0.5", "intercept": "free"},
    {"model": "poly:2", "fixed_inputs": "0, 0, 0.5, 0.5"},
    {"model": "bins:4", "n": 5, "fixed_inputs": "grid"},
    {"model": "M1", "n": 6, "ridge": 3, "intercept": "free", "inputs": "uniform(0, 2)"},
    {"model": "poly:2", "n": 1, "intercept": "free"},
    {"model": "bins:5", "n": 12},
    {"model": "spline:0:2", "n": 4, "intercept": "free"},
    {"model": "knn:3", "n": 12},
    {"model": "knn:7", "n": 8, "inputs": "normal(0, 1/2)"},
    {"model": "knn:2", "n": 6, "fixed_inputs": "grid"},
    {"model": "M1", "n": 4},
    {"model": "M1", "n": 5, "inputs": "normal(0, 1/2)"},
]


def assert_intervals_cover(simulation, exact):
    for name in ("bias", "variance", *["in_sample_error"] * bool(exact.more["in_sample_error"].value)):
        estimate, expected = simulation.quantities[name], float(exact.quantities[name])
        assert abs(float(estimate) - expected) <= float(estimate.error) + float(exact.quantities[name].error)
        assert float(estimate.error) < 0.5 * expected + 1e-9


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda settings: "-".join(map(str, settings.values())))
def test_simulation_covers_exact_values(settings):
    problem = Problem.parse("exp(x)", noise_variance=0.5, **settings)
    datasets = 1024 if problem.neighbor_count else 2**14
    simulation = simulate_values(problem, datasets=datasets, level=0.9999, jobs=1)
    assert_intervals_cover(simulation, solve_problem(problem, 6))
    assert simulation.problem == problem


@pytest.mark.parametrize(
    "problem",
    [
        GaussianDesign.parse(n=5, d=5, noise_variance=1, ridge=0.5),
        GaussianDesign.parse(n=4, d=9, signal=3, noise_variance=1, ridge=2),
        FixedDesign.parse(
            [[0, 2], [1, 2], [5, 2]], weights=[1, 3], noise_variance=1, ridge=4, intercept="free"
        ),
    ],
)
def test_design_simulation_covers_exact_values(problem):
    simulation = simulate_values(problem, datasets=2**14, level=0.9999, jobs=1)
    assert_intervals_cover(simulation, solve_problem(problem, 6))


def test_free_intercept_is_reference_for_scikit_learn_ridge():
    settings = {"n": 6, "fixed_inputs": "grid", "noise_variance": 0.1}
    learner = make_pipeline(PolynomialFeatures(2, include_bias=False), Ridge(alpha=2))
    simulation = simulate_learner(learner, "3 + exp(x)", datasets=512, level=0.999, jobs=1, **settings)
    exact = solve_problem(
        Problem.parse("3 + exp(x)", model="poly:2", ridge=2, intercept="free", **settings), 6
    )
    assert_intervals_cover(simulation, exact)


@pytest.mark.parametrize("is_normal", [False, True])
def test_polynomial_noise_matches_plain_sampling_where_tail_is_light(is_normal):
    rng, noise = np.random.default_rng(0), PolynomialNoise(3, 30, is_normal)
    inputs = rng.normal(size=(30_000, 30)) if is_normal else rng.uniform(-1, 1, (30_000, 30))
    moments = [1, 0, 1, 0, 3, 0, 15] if is_normal else [1, 0, 1 / 3, 0, 1 / 5, 0, 1 / 7]
    design, gram = inputs[..., None] ** np.arange(4), np.array([moments[i : i + 4] for i in range(4)])
    plain = (np.linalg.inv(design.mT @ design) * gram).sum(axis=(1, 2))
    weighted = noise.draw_variances(fit_shape_mixture(noise), rng, 10_000)
    assert abs(plain.mean() - weighted.mean()) < 4 * np.hypot(plain.std() / 173, weighted.std() / 100)


def test_polynomial_noise_intervals_cover_without_fourth_moment():
    noise = PolynomialNoise(4, 10, is_normal=False)
    samples = noise.draw_variances(fit_shape_mixture(noise), np.random.default_rng(0), 100_000).reshape(
        100, -1
    )
    half_widths = 1.96 * samples.std(axis=1) / 1000**0.5
    assert np.sum(abs(samples.mean(axis=1) - samples.mean()) <= half_widths) >= 88
