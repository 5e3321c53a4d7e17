import numpy as np
import pytest
from scipy import stats

from bvsym.simulate.linear.fitting import fit_gram_schmidt, fit_least_norm, fit_normal_equations
from bvsym.simulate.linear.importance import cluster_inputs
from bvsym.simulate.linear.quadrature import build_adaptive_rule
from bvsym.simulate.sampling.sobol import MAX_DIMENSIONS, generate_sobol_batches, get_direction_numbers
from bvsym.simulate.statistics.accumulator import Accumulator
from bvsym.simulate.statistics.intervals import Decomposition, compute_interval
from bvsym.simulate.statistics.tails import estimate_tail_shape, select_largest


def generate_points(dimensions, start, stop, batch, seed=0):
    return np.hstack(
        list(generate_sobol_batches(np.random.default_rng(seed), dimensions, start, stop, batch))
    )


def test_direction_numbers_match_scipy():
    for bit in range(15):
        # SciPy counts in Gray code, where point 2^(k+1) - 1 is the k-th direction.
        engine = stats.qmc.Sobol(MAX_DIMENSIONS, scramble=False).fast_forward(2 ** (bit + 1) - 1)
        assert np.array_equal(get_direction_numbers(MAX_DIMENSIONS, 15)[:, bit] / 2**52, engine.random(1)[0])


def test_scrambled_points_are_stratified():
    points = generate_points(5, 0, 256, 64)
    assert all(sorted(row) == list(range(256)) for row in (points * 256).astype(int))
    assert (np.histogram2d(*points[:2], bins=16, range=[(0, 1)] * 2)[0] == 1).all()


def test_sobol_sequence_is_independent_of_batch_size():
    assert np.array_equal(generate_points(3, 0, 512, 512)[:, 128:256], generate_points(3, 128, 256, 32))


def test_each_scrambled_point_is_uniform():
    points = np.array([generate_points(2, 0, 4, 4, seed)[1, 3] for seed in range(500)])
    assert stats.kstest(points, "uniform").pvalue > 0.001


def test_interval_coverage_on_skewed_replicates_matches_level():
    band = compute_interval(np.random.default_rng(0).exponential(size=(32, 5000)), 0.95)
    assert 0.93 < np.mean(abs(band.value - 1) <= band.error) < 0.99


def build_accumulator(values):
    return Accumulator(len(values), values.mean(axis=0), values.var(axis=0), {"top": values[:, 0].mean()})


def test_accumulators_merge_without_cancellation():
    values = 1e8 + np.random.default_rng(0).normal(size=(30, 2))
    merged, expected = (
        build_accumulator(values[:7]) + build_accumulator(values[7:]),
        build_accumulator(values),
    )
    assert merged.variance == pytest.approx(expected.variance, rel=1e-7)
    assert merged.averages["top"] == pytest.approx(expected.averages["top"], abs=1e-6)


def test_squared_bias_estimate_is_unbiased():
    fits = np.random.default_rng(0).normal(size=(8, 2, 20_000))
    terms = Decomposition.from_accumulators(
        [build_accumulator(replicate) for replicate in fits], np.zeros(20_000)
    )
    assert abs(terms.bias.mean()) < 0.003  # the plug-in estimate would give 1/16
    assert terms.variance.mean() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("points", "penalty", "solve"),
    [
        (9, 0, lambda system: fit_gram_schmidt(system, 9, True)),
        (9, 0, lambda system: fit_normal_equations(system, True)),
        (2, 0.3, lambda system: fit_gram_schmidt(system, 2, True)),
        (2, 0.3, lambda system: fit_least_norm(system[:, :2], True, 0.3)),
        (2, 0, lambda system: fit_least_norm(system, True)),
    ],
)
def test_fits_agree_with_the_pseudo_inverse(points, penalty, solve):
    system = np.random.default_rng(0).normal(size=(4, points, 5))
    rows = np.repeat(penalty**0.5 * np.eye(4, 3)[:, :, None], 5, axis=2)
    full = np.concatenate([system, rows], axis=1) if penalty else system
    fits = solve(full.copy())
    for index in range(5):
        design, y = system[:3, :, index].T, system[3, :, index]
        solver = np.linalg.pinv(full[:3, :, index].T)[:, :points]
        factor, left = fits.noise_factor[..., index], np.eye(points) - design @ solver
        assert fits.weights[:, index] == pytest.approx(solver @ y)
        assert factor @ factor.T == pytest.approx(solver @ solver.T)
        assert fits.residual[index] == pytest.approx(((left @ y) ** 2).sum())
        assert fits.noise_residual[index] == pytest.approx((left**2).sum())


@np.errstate(invalid="ignore")
def test_fit_normal_equations_ill_conditioned_design_stays_accurate():
    x = np.stack([np.linspace(-1, 1, 8), 0.5 + 1e-4 * np.linspace(-1, 1, 8)], axis=1)
    weights = fit_normal_equations(np.stack([x**0, x, x**2, 1 + 2 * x + 3 * x**2]), False).weights
    assert pytest.approx(np.array([[1, 2, 3]] * 2), abs=1e-6) == weights.T


def test_clustered_inputs_reweight_to_uniform():
    points = generate_points(6, 0, 2**15, 2**15)
    ratios = cluster_inputs(points, 0.5)
    assert np.ptp(points, axis=0).mean() < 0.6
    assert np.average(np.ptp(points, axis=0), weights=ratios) == pytest.approx(5 / 7, abs=1e-4)
    assert np.average((points**2).mean(axis=0), weights=ratios) == pytest.approx(1 / 3, abs=1e-4)


@pytest.mark.parametrize(
    ("function", "integral"),
    [
        (lambda x: x > 0.500001, 0.499999),
        (np.sqrt, 2 / 3),
        (lambda x: np.sin(900 * x), (1 - np.cos(900)) / 900),
    ],
)
def test_adaptive_rule_integrates_without_breakpoints(function, integral):
    rule = build_adaptive_rule(lambda x: 1.0 * function(x)[None], np.ones_like, np.array([0.0, 1.0]))
    assert function(rule.nodes) @ rule.weights == pytest.approx(integral, abs=1e-12)


@pytest.mark.parametrize("shape", [0.25, 0.7, 1.5])
@pytest.mark.parametrize("offset", [0, 1000])
def test_estimate_tail_shape_recovers_pareto_shape(shape, offset):
    losses = offset + np.random.default_rng(0).random(200_000) ** -shape
    assert estimate_tail_shape(select_largest(losses), len(losses)) == pytest.approx(shape, abs=0.15)
