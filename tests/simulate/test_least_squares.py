import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from bvsym.errors import InputError
from bvsym.problem import FixedDesign, GaussianDesign, Problem, Status
from bvsym.simulate import simulate_learner, simulate_values

REFERENCES = json.loads((Path(__file__).parents[1] / "data" / "reference-values.json").read_text())
SINE = "sin(pi*x)"
M1 = Problem.parse(SINE, model="M1", n=2)
M1_BIAS, M1_VARIANCE = 0.20671684021764588, 1.6762823950450498


def run_simulation(problem, datasets=2**14, **options):
    return simulate_values(problem, datasets=datasets, level=0.9999, jobs=1, **options)


def assert_interval_contains(quantity, expected, max_relative_error=0.1):
    assert (
        abs(float(quantity) - expected) <= float(quantity.error) <= max_relative_error * max(expected, 1e-9)
    )


def assert_intervals_overlap(first, second):
    assert abs(float(first) - float(second)) <= float(first.error) + float(second.error) < 0.3 * float(first)


@pytest.mark.parametrize("case", REFERENCES, ids=lambda case: f"{case['basis']} on {case['n']}")
def test_intervals_contain_reference_values(case):
    settings = {name: case[name] for name in ("n", "inputs", "noise_variance", "ridge") if name in case}
    result = run_simulation(
        Problem.parse(case["target"], case["basis"], **settings), 2**12 if case["n"] > 50 else 2**15
    )
    if case["need"] == "infinite":
        assert result.variance.status in (Status.INFINITE, Status.UNDEFINED)
        assert result.expected_error.status is Status.INFINITE
        assert result.curves.variance is None
        return
    assert_interval_contains(result.bias, float(Fraction(case["bias"])))
    assert_interval_contains(result.variance, float(Fraction(case["variance"])))


@pytest.mark.parametrize("method", ["qmc", "plain"])
def test_integrated_and_sampled_noise_match_closed_form(method):
    result = run_simulation(Problem.parse(SINE, model="M0", n=7, noise_variance=0.25), 50_000, method=method)
    assert_interval_contains(result.variance, 3 / 28)
    assert_interval_contains(result.expected_error, 1 / 2 + 3 / 28 + 1 / 4)
    assert_interval_contains(result.more["in_sample_error"], 0.75 * 6 / 7)


def test_sobol_interval_is_narrower_than_plain():
    assert 100 * float(run_simulation(M1, 2**18).variance.error) < float(
        run_simulation(M1, 2**18, method="plain").variance.error
    )


def test_interval_coverage_matches_level():
    runs = [simulate_values(M1, datasets=1024, seed=seed, jobs=1, grid=[]) for seed in range(60)]
    assert sum(abs(float(r.bias) - M1_BIAS) <= float(r.bias.error) for r in runs) >= 53
    assert sum(abs(float(r.variance) - M1_VARIANCE) <= float(r.variance.error) / 4 for r in runs) <= 45


def test_curves_match_closed_form():
    x = np.array([-0.9, 0.0, 0.3, 2.0])
    curves = run_simulation(Problem.parse("x^2", "1, x", n=2), grid=x).curves
    for band, expected in [
        (curves.mean_fit, 0 * x),
        (curves.bias, x**4),
        (curves.variance, (6 * x**2 + 1) / 9),
    ]:
        assert (abs(band.value - expected) <= band.error).all()
        assert band.error.max() < 0.01


def test_shifted_inputs_preserve_accuracy():
    near = run_simulation(Problem.parse(SINE, model="poly:6", n=60), 4096)
    far = run_simulation(
        Problem.parse("sin(pi*(x - 1000))", model="poly:6", n=60, inputs="uniform(999, 1001)"), 4096
    )
    assert float(far.bias) == pytest.approx(float(near.bias), rel=1e-5)


@pytest.mark.parametrize(("degree", "points"), [(3, 9), (6, 14), (12, 60)])
def test_target_in_span_has_zero_error(degree, points):
    result = run_simulation(Problem.parse("1 + x^3", model=f"poly:{degree}", n=points))
    assert float(result.bias) <= float(result.bias.error) < 1e-12
    assert float(result.variance) <= float(result.variance.error) < 1e-12


def test_ill_conditioned_basis_has_no_estimate():
    problem = Problem.parse(SINE, "x, x^2, x^3, x^4, x^5, x^6", n=30, inputs="uniform(1000, 1001)")
    assert "floating point" in run_simulation(problem, 256).bias.reason


def test_narrow_target_feature_contributes_to_bias():
    result = run_simulation(Problem.parse("step(x - 0.3) * step(0.30001 - x)", "1", n=2))
    assert float(result.bias) == pytest.approx(5e-6, rel=0.01)


def test_tiny_ridge_heavy_tail_is_detected():
    result = run_simulation(Problem.parse(SINE, model="M1", n=2, noise_variance=1, ridge="1e-16"))
    assert result.variance.status is Status.UNKNOWN


def make_least_norm_learner(columns, ridge=0):
    def learner(x, y):
        design = np.vstack([columns(x), ridge**0.5 * np.eye(columns(x).shape[1])])
        weights = np.linalg.pinv(design)[:, : len(y)] @ y
        return lambda new: columns(new) @ weights

    return learner


@pytest.mark.parametrize(
    ("basis", "columns", "settings", "ridge"),
    [
        ("1, x, x^2", lambda x: np.vander(x, 3), {"n": 1}, 0),
        ("1, step(x)", lambda x: np.column_stack([x**0, x > 0]), {"n": 4}, 0),
        ("step(x)", lambda x: 1.0 * (x > 0)[:, None], {"n": 2}, 0),
        ("1, x, x^2", lambda x: np.vander(x, 3), {"n": 5, "inputs": "uniform(0, 3)"}, 2),
    ],
)
def test_batched_fits_match_sequential_fits(basis, columns, settings, ridge):
    batched = run_simulation(Problem.parse(SINE, basis, ridge=ridge, noise_variance=0.5, **settings))
    learner = make_least_norm_learner(columns, ridge)
    sequential = simulate_learner(learner, SINE, noise_variance=0.5, level=0.999, jobs=1, **settings)
    for name in ("variance", "expected_error"):
        assert_intervals_overlap(batched.quantities[name], sequential.quantities[name])
    in_sample = [float(result.more["in_sample_error"]) for result in (batched, sequential)]
    assert in_sample[0] == pytest.approx(in_sample[1], rel=0.1, abs=1e-12)


def test_gaussian_design_matches_closed_form_for_any_rank():
    assert_interval_contains(
        run_simulation(GaussianDesign.parse(n=12, d=3, noise_variance=2)).variance, 2 * 3 / 8
    )
    wide = run_simulation(GaussianDesign.parse(n=2, d=10, signal=4, noise_variance=1))
    assert_interval_contains(wide.bias, 4 * 0.8**2)
    assert_interval_contains(wide.variance, 4 * 0.2 * 0.8 + 2 / 7)


def test_fixed_design_matches_closed_form():
    rows = [[1, 0], [1, 1], [1, 2], [1, 5], [1, 7]]
    result = run_simulation(FixedDesign.parse(rows, noise_variance=3))
    assert_interval_contains(result.variance, 3 * 2 / 5)
    assert_interval_contains(result.more["in_sample_error"], 3 * (1 - 2 / 5))
    shrunk = run_simulation(FixedDesign.parse([[1], [1]], weights=[3], noise_variance=1, ridge=2))
    assert_interval_contains(shrunk.bias, 9 / 4)
    assert_interval_contains(shrunk.variance, 1 / 8)


def test_point_count_above_sobol_dimensions_matches_closed_form():
    assert_interval_contains(
        run_simulation(Problem.parse(SINE, model="M0", n=1500), 4096).variance,
        0.5 / 1500,
        max_relative_error=0.2,
    )


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (M1, {"method": "magic"}, "qmc or plain"),
        (M1, {"datasets": 3}, "from 64"),
        (M1, {"seed": -1}, "seed"),
        (M1, {"jobs": 0}, "jobs"),
        (M1, {"tolerance": float("nan")}, "tolerance"),
        (M1, {"grid": [[1]]}, "grid"),
        (Problem.parse("a*x", "1", n="N"), {}, "in place of N, a"),
        (Problem.parse("x", "1", n=10**9), {}, "at most 5,000,000 entries"),
    ],
)
def test_invalid_arguments_raise(problem, options, message):
    with pytest.raises(InputError, match=message):
        simulate_values(problem, **options)
