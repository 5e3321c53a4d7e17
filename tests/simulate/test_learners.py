import warnings

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from bvsym.errors import InputError
from bvsym.problem import Problem, Status
from bvsym.simulate import LearnerError, Population, named_learner, simulate_learner
from bvsym.testing import assert_bias_variance, assert_matches_exact

SINE = "sin(pi*x)"


def fit_constant(x, y):
    return lambda new: y.mean()


def fit_line(x, y):
    slope = (x - x.mean()) @ y / ((x - x.mean()) @ (x - x.mean()))
    return lambda new: y.mean() + slope * (new - x.mean())


def run_simulation(*problem, **options):
    return simulate_learner(*problem, **{"level": 0.999, "jobs": 1, **options})


def assert_interval_contains(quantity, expected):
    assert abs(float(quantity) - expected) <= float(quantity.error) <= 0.5 * expected


def test_simulate_learner_excludes_noise_from_bias():
    result = run_simulation(fit_constant, SINE, n=7, noise_variance=0.25, datasets=1001)
    assert (result.datasets, float(result.noise)) == (1001, 0.25)
    assert_interval_contains(result.bias, 1 / 2)
    assert_interval_contains(result.variance, 3 / 28)
    assert_interval_contains(result.more["in_sample_error"], 0.75 * 6 / 7)
    assert (abs(result.curves.variance.value - 3 / 28) <= result.curves.variance.error).all()


@pytest.mark.parametrize("inputs", [["normal(0, 1)"] * 3, lambda rng, n: rng.normal(size=(n, 3))])
def test_multivariate_inputs_match_closed_form(inputs):
    def least_squares(x, y):
        return lambda new: new @ np.linalg.lstsq(x, y)[0]

    result = run_simulation(least_squares, lambda x: x @ [1, 2, 3], n=20, inputs=inputs, noise_variance=1)
    assert_interval_contains(result.variance, 3 / 16)
    assert float(result.bias) <= float(result.bias.error) < 0.01
    assert result.curves is None


def test_multivariate_target_formula_matches_closed_form():
    result = run_simulation(fit_constant, "x1 * abs(x2) + 2 x_1", n=5, inputs="normal(0, 1), uniform(0, 3)")
    assert_interval_contains(result.bias, 13)
    assert_interval_contains(result.variance, 13 / 5)


def test_estimator_stays_unfitted_and_matches_closed_form():
    learner = KNeighborsRegressor(4)
    assert_interval_contains(run_simulation(learner, SINE, n=4, datasets=400).variance, 1 / 8)
    assert not hasattr(learner, "n_features_in_")


def test_learner_rng_is_determined_by_seed():
    def fit_random_constant(x, y, rng):
        value = rng.normal()
        return lambda new: value

    first, second = (run_simulation(fit_random_constant, "0", n=1, datasets=1000) for _ in range(2))
    assert first.to_json() == second.to_json()
    assert_interval_contains(first.variance, 1)


def test_learner_warning_is_reported_once(recwarn):
    def fit_with_warning(x, y):
        warnings.warn("no convergence\nand advice", stacklevel=1)
        return fit_constant(x, y)

    assert run_simulation(fit_with_warning, SINE, n=2, datasets=64).notes == (
        "The learner gave a UserWarning: no convergence",
    )
    assert not recwarn


def test_learner_mutating_data_does_not_change_result():
    def fit_in_place(x, y):
        mean = y.mean()
        y -= mean
        return lambda new: np.multiply(new, 0, out=new) + mean

    changed, plain = (
        run_simulation(learner, SINE, n=3, datasets=64) for learner in (fit_in_place, fit_constant)
    )
    assert changed.quantities == plain.quantities


@pytest.mark.parametrize("points", [2, 3])
def test_infinite_variance_has_no_estimate(points):
    result = run_simulation(fit_line, SINE, n=points, noise_variance=0.25)
    assert (result.variance.status, result.expected_error.value) == (Status.UNKNOWN, None)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda new: 1 / 0, "raised ZeroDivisionError"),
        (lambda new: new * np.nan, "predicted NaN"),
        (lambda new: new[:3], r"returned shape \(3,\)"),
        (None, "must return a function"),
    ],
)
def test_learner_error_seed_reproduces_training_set(fault, message):
    with pytest.raises(LearnerError, match=message) as caught:
        run_simulation(
            lambda x, y: fault if x.min() > 0.7 else fit_constant(x, y), SINE, n=2, noise_variance=1
        )
    redrawn = Population(SINE, n=2, noise_variance=1).draw(caught.value.seed)
    assert redrawn.x.min() > 0.7
    assert np.array_equal(redrawn.y, caught.value.y)
    assert str(caught.value.seed) in str(caught.value)


@pytest.mark.parametrize(
    ("learner", "target", "settings", "message"),
    [
        (LinearRegression, "x", {}, r"write LinearRegression\(\)"),
        ("tree", "x", {}, "fit and predict"),
        (fit_constant, "log(x)", {}, "no finite real value"),
        (fit_constant, "a*x", {}, "in place of a"),
        (fit_constant, "x", {"inputs": ["normal(0, 1)"] * 2}, "x1 to x2"),
        (fit_constant, np.sin, {"inputs": ["normal(0, 1)"] * 2}, "one value for each"),
    ],
)
def test_invalid_arguments_raise(learner, target, settings, message):
    with pytest.raises(InputError, match=message):
        run_simulation(learner, target, n=3, **settings)


def test_named_learner_builds_nested_pipeline():
    pipeline = named_learner("PolynomialFeatures(3), BaggingRegressor(Ridge(alpha=0.5, solver='svd'))")
    assert (pipeline[0].degree, pipeline[1].estimator.alpha) == (3, 0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Rigde", "try Ridge"),
        ("__import__('os').getcwd()", "no estimator"),
        ("Ridge(alpha=9**9**9)", "not a number"),
        ("Ridge(depth=1)", "depth"),
        ("Ridge(", "never closed"),
        ("StandardScaler", "does not predict"),
    ],
)
def test_named_learner_rejects_invalid_text(text, message):
    with pytest.raises(InputError, match=message):
        named_learner(text)


def test_html_representation_escapes_learner_name():
    def learner(x, y):
        return fit_constant(x, y)

    learner.__name__ = "<b>"
    page = run_simulation(learner, SINE, n=2, datasets=64)._repr_html_()
    assert r"\pm" in page
    assert "64 data sets" in page
    assert "<b>" not in page


def test_assert_matches_exact_accepts_only_correct_learner():
    problem = Problem.parse(SINE, model="M1", n=2)
    assert assert_matches_exact(fit_line, problem, jobs=1).datasets == 4000
    with pytest.raises(AssertionError, match=r"the variance is .*, not 1\.676282"):
        assert_matches_exact(lambda x, y: fit_line(x, 0.85 * y), problem, jobs=1)


def test_assert_bias_variance_rejects_wide_or_missing_interval():
    with pytest.raises(AssertionError, match="too wide"):
        assert_bias_variance(fit_constant, SINE, n=2, variance=0.25, datasets=200, resolution=0.01)
    with pytest.raises(AssertionError, match="the variance is unknown"):
        assert_bias_variance(fit_line, SINE, n=2, noise_variance=1, variance=5, datasets=1000)


def test_assert_matches_exact_rejects_infinite_reference():
    with pytest.raises(InputError, match="cannot serve as a reference"):
        assert_matches_exact(fit_line, Problem.parse(SINE, model="M1", n=3, noise_variance=1))
