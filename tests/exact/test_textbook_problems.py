"""Each textbook problem against a computation that shares no code or formula with bvsym."""

from itertools import pairwise, product

import numpy as np
import pytest
import sympy
from scipy import integrate, special, stats
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

from bvsym.exact import solve_problem
from bvsym.problem import FixedDesign, GaussianDesign, Problem, Status, Uniform, compile_numpy_function


def build_rule(distribution, breakpoints=(), count=40):
    """Return Gauss nodes and probabilities for `distribution`, with panels that end at `breakpoints`."""
    centre, scale = float(distribution.centre), float(distribution.scale)
    is_uniform = isinstance(distribution, Uniform)
    edges = centre + scale * (np.array([-1, 1]) if is_uniform else np.linspace(-12, 12, 9))
    edges = np.unique(np.clip([*edges, *breakpoints], edges[0], edges[-1]))
    nodes, weights = special.roots_legendre(count)
    x = np.concatenate([(a + b + (b - a) * nodes) / 2 for a, b in pairwise(edges)])
    masses = np.concatenate([(b - a) * weights / 2 for a, b in pairwise(edges)])
    return x, masses * (0.5 / scale if is_uniform else stats.norm.pdf(x, centre, scale))


def evaluate_basis(problem, x):
    return np.stack([compile_numpy_function(function)(x) for function in problem.basis], axis=-1)


def compute_smoothers(problem, inputs):
    """Return the maps from responses to weights. A free intercept is one with a negligible penalty."""
    scales = np.where(problem.penalty_mask, 1, 1e6)
    design, size = evaluate_basis(problem, inputs) * scales, len(scales)
    penalty = np.broadcast_to(float(problem.ridge) ** 0.5 * np.eye(size), (len(inputs), size, size))
    inverse = np.linalg.pinv(np.concatenate([design, penalty], axis=1), rtol=1e-13)
    return scales[:, None] * inverse[..., : inputs.shape[1]]


def average_over_datasets(problem, inputs, probabilities, breakpoints=()):
    """Return bias, variance and in-sample error, for data sets in the rows of `inputs`."""
    target, noise = compile_numpy_function(problem.target), float(problem.noise_variance)
    x, masses = build_rule(problem.inputs, breakpoints)
    tests, smoothers = evaluate_basis(problem, x), compute_smoothers(problem, inputs)
    weights, gram = np.matvec(smoothers, target(inputs)), tests.T * masses @ tests
    deviations = weights - probabilities @ weights
    variances = np.vecdot(deviations, deviations @ gram) + noise * (gram @ smoothers * smoothers).sum((1, 2))
    complements = np.eye(inputs.shape[1]) - evaluate_basis(problem, inputs) @ smoothers
    residuals = (np.matvec(complements, target(inputs)) ** 2).sum(1) + noise * (complements**2).sum((1, 2))
    bias = masses @ (tests @ (probabilities @ weights) - target(x)) ** 2
    return [bias, probabilities @ variances, probabilities @ residuals / inputs.shape[1]]


def integrate_over_datasets(problem, count, breakpoints=()):
    x, masses = build_rule(problem.inputs, breakpoints, count)
    indices = np.array(list(product(range(len(x)), repeat=int(problem.n))))
    return average_over_datasets(problem, x[indices], masses[indices].prod(axis=1), breakpoints)


def get_totals(values):
    return [float(values.quantities[name]) for name in ("bias", "variance", "in_sample_error")]


def assert_matches(values, expected, statuses, tolerance=1e-8):
    assert get_totals(values)[: len(expected)] == pytest.approx(expected, rel=tolerance, abs=1e-13)
    assert {values.bias.status, values.variance.status} <= set(statuses)


PROVED = (Status.CERTIFIED, Status.CLOSED_FORM)


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("sin(2*pi*x)", {"model": "rbf:9:0.2", "n": 12, "ridge": 0.3, "intercept": "free"}),
        ("1/(1 + 25*x^2)", {"model": "poly:10", "n": 11}),
        ("abs(x)", {"model": "legendre:6", "n": 4}),
        ("exp(x)", {"model": "poly:5", "n": 3, "intercept": "free"}),
        ("x", {"model": "fourier:3", "n": 6}),
        ("x^3", {"model": "spline:1:3", "fixed_inputs": "-1, -0.7, -0.7, 0.9"}),
        ("cos(3*x)", {"model": "spline:3:3", "n": 15}),
        ("x^2", {"model": "bins:4", "n": 9, "ridge": 1}),
        ("tanh(x)", {"model": "poly:2", "fixed_inputs": "-1, 1/3, sqrt(2), 2", "inputs": "normal(1, 1/2)"}),
    ],
)
def test_fixed_inputs_match_pseudoinverse(target, settings):
    problem = Problem.parse(target, noise_variance=0.5, **{"fixed_inputs": "grid", **settings})
    inputs = np.array([problem.fixed_inputs], dtype=float)
    expected = average_over_datasets(problem, inputs, np.ones(1), np.linspace(-1, 1, 5))
    assert_matches(solve_problem(problem, 12), expected, PROVED)


def test_fixed_inputs_take_limit_at_removable_singularity():
    values = solve_problem(Problem.parse("sin(x)/x", model="M1", fixed_inputs=[0]), 12)
    bias, _ = integrate.quad(lambda x: (1 - np.sinc(x / np.pi)) ** 2, 0, 1)
    assert_matches(values, [bias, 0, 0], PROVED)


def test_fixed_inputs_reproduce_target_in_span_exactly():
    values = solve_problem(Problem.parse("sin(pi*x)", model="fourier:3", n=12, fixed_inputs="grid"), 12)
    assert values.bias.expression == values.more["best_error"].expression == 0


@pytest.mark.parametrize("learner", [Ridge(alpha=0.7), LinearRegression()])
def test_free_intercept_matches_scikit_learn(learner):
    rows, weights = np.random.default_rng(0).normal(size=(5, 7)).round(2), np.arange(8)
    design = np.column_stack([np.ones(5), rows])
    hat = learner.fit(rows, np.eye(5)).predict(rows)
    ridge = getattr(learner, "alpha", 0)
    problem = FixedDesign.parse(design, weights=weights, noise_variance=1, ridge=ridge, intercept="free")
    bias = np.mean((hat @ design @ weights - design @ weights) ** 2)
    assert_matches(solve_problem(problem, 12), [bias, np.sum(hat**2) / 5], PROVED)


@pytest.mark.parametrize(
    ("basis", "n", "inputs", "status"),
    [
        ("x^2, 2, x", 2, "uniform(0, 1)", Status.CERTIFIED),
        ("1, x", 3, "uniform(0, 1)", Status.CERTIFIED),
        ("1, x", 2, "normal(1, 1/4)", Status.CERTIFIED),
        ("x, 3", 4, "uniform(0, 1)", Status.CONVERGED),
        ("1, x, x^2", 1, "uniform(-1, 1)", Status.CLOSED_FORM),
    ],
)
def test_free_intercept_matches_tensor_quadrature(basis, n, inputs, status):
    problem = Problem.parse("exp(x)", basis, n=n, inputs=inputs, noise_variance=1, ridge=2, intercept="free")
    assert_matches(solve_problem(problem, 9), integrate_over_datasets(problem, 10 if n > 2 else 16), [status])


@pytest.mark.parametrize(
    ("basis", "settings"),
    [
        (None, {"model": "bins:2", "n": 4}),
        (None, {"model": "bins:2", "n": 3, "ridge": "1/2"}),
        ("3*step(x - 1/2)", {"n": 3, "ridge": 2}),
        ("1, step(x)", {"n": 4}),
        ("1, step(x), sign(x - 1/2)", {"n": 3, "intercept": "free"}),
    ],
)
def test_piecewise_constant_basis_matches_tensor_quadrature(basis, settings):
    problem = Problem.parse("x + x^2", basis, noise_variance=2, **settings)
    expected = integrate_over_datasets(problem, 3, [0, 0.5])
    assert_matches(solve_problem(problem, 12), expected, [Status.CLOSED_FORM])


@pytest.mark.parametrize(
    ("n", "inputs"), [(7, "normal(1, 1)"), (1000, "uniform(-1, 3)"), (10**6, "uniform(-1, 3)")]
)
def test_single_bin_at_any_size_matches_binomial_sum(n, inputs):
    problem = Problem.parse(0, "step(x)", n=n, inputs=inputs, noise_variance=1, ridge=3)
    mass, counts = stats.norm.cdf(1) if "normal" in inputs else 0.75, np.arange(n + 1)
    variance = mass * stats.binom.pmf(counts, n, mass) @ (counts / (counts + 3) ** 2)
    assert_matches(solve_problem(problem, 12), [0, variance], PROVED)


@pytest.mark.parametrize(
    ("target", "inputs"),
    [("x^3/(2 + x^2) + 1/(x - 3)", "uniform(-1, 3/2)"), ("x/(pi + (x - 1)^2)", "normal(0, 1/4)")],
)
def test_rational_interpolation_matches_tensor_quadrature(target, inputs):
    problem = Problem.parse(target, model="M1", n=2, inputs=inputs)
    # Rules of different orders share no node, so the two inputs never coincide.
    (x, p), (y, q) = build_rule(problem.inputs, count=20), build_rule(problem.inputs, count=22)
    expected = average_over_datasets(problem, np.array(list(product(x, y))), np.outer(p, q).ravel())
    values = solve_problem(problem, 12)
    assert_matches(values, expected[:2], [Status.CERTIFIED])
    assert values.methods == ("partial fractions of the target",)


def integrate_over_order_statistics(problem, breakpoints):
    """For k = 1 and n = 2, the fit is the left response up to the midpoint, and then the right one."""
    target, (x, masses) = compile_numpy_function(problem.target), build_rule(problem.inputs, breakpoints, 20)
    centre, scale = float(problem.inputs.centre), float(problem.inputs.scale)
    is_uniform = isinstance(problem.inputs, Uniform)
    cdf = stats.uniform(centre - scale, 2 * scale).cdf if is_uniform else stats.norm(centre, scale).cdf
    moments = []
    for point in x:
        reflections = [2 * point - end for end in (centre - scale, centre + scale)]
        nearest, weights = build_rule(problem.inputs, [point, *breakpoints, *reflections], 20)
        weights *= 2 * (1 - abs(cdf(nearest) - cdf(2 * point - nearest)))
        moments.append([weights @ target(nearest), weights @ target(nearest) ** 2])
    first, second = np.transpose(moments)
    return [masses @ (first - target(x)) ** 2, masses @ (second - first**2)]


@pytest.mark.parametrize(
    ("target", "inputs"),
    [("exp(x)", "uniform(-1, 1)"), ("sign(x - 1/2)", "uniform(-1, 1)"), ("abs(x)", "normal(1/2, 1)")],
)
def test_nearest_neighbor_matches_direct_integral(target, inputs):
    problem = Problem.parse(target, model="knn:1", n=2, inputs=inputs)
    expected = integrate_over_order_statistics(problem, np.linspace(-1, 1, 9))
    assert_matches(solve_problem(problem, 10), expected, [Status.CONVERGED])


@pytest.mark.parametrize(("k", "n"), [(1, 10**6), (30, 10**9)])
def test_nearest_neighbors_approach_large_sample_variance(k, n):
    """Far from the ends, neighbour j lies on either side, at the distance Gamma(j) / 2n."""
    values = solve_problem(Problem.parse("x", model=f"knn:{k}", n=n, inputs="uniform(0, 1)"), 8)
    expected = sum(j * (j + 1) for j in range(1, k + 1)) / (2 * n * k) ** 2
    assert float(values.variance) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("k", [1, 2, 4])
def test_neighbors_on_fixed_inputs_match_scikit_learn(k):
    points = np.array([-0.9, -0.2, 0.1, 0.7])
    problem = Problem.parse("exp(x)", model=f"knn:{k}", fixed_inputs=points, noise_variance=3)
    x, masses = build_rule(problem.inputs, np.add.outer(points, points).ravel() / 2, 10)
    fit = KNeighborsRegressor(k).fit(points[:, None], np.exp(points)).predict(x[:, None])
    values = solve_problem(problem, 12)
    assert [float(values.bias), float(values.variance)] == pytest.approx(
        [masses @ (fit - np.exp(x)) ** 2, 3 / k]
    )


@pytest.mark.parametrize(("n", "d"), [(1, 1), (6, 1), (1, 4), (10**6, 1)])
@pytest.mark.parametrize("ridge", [1e-4, 3])
def test_gaussian_ridge_of_rank_one_matches_chi_square(n, d, ridge):
    distribution = stats.chi(max(n, d))
    edges = np.union1d(np.geomspace(1e-5, 1, 20), np.linspace(0, 10, 11))
    edges = edges if n < 100 else n**0.5 + np.linspace(-8, 8, 9)
    s, masses = build_rule(Uniform(*map(sympy.Integer, edges[[0, -1]])), edges)
    masses = masses * distribution.pdf(s) / (masses @ distribution.pdf(s))
    lost, gain = ridge / (s**2 + ridge), (s / (s**2 + ridge)) ** 2
    mean = (d - 1 + masses @ lost) / d
    variance = 2 * ((d - 1) * (1 - mean) ** 2 + masses @ (lost - mean) ** 2) / d + masses @ gain
    values = solve_problem(GaussianDesign.parse(n=n, d=d, signal=2, noise_variance=1, ridge=ridge), 12)
    assert_matches(values, [2 * mean**2, variance], [Status.CONVERGED])


@pytest.mark.parametrize(("n", "d"), [(20, 7), (8, 31), (300, 200)])
def test_gaussian_ridge_tends_to_inverse_wishart_values(n, d):
    with_ridge, without = (
        GaussianDesign.parse(n=n, d=d, noise_variance=1, ridge=ridge) for ridge in (1e-10, 0)
    )
    assert_matches(solve_problem(with_ridge, 12), get_totals(solve_problem(without, 12)), [Status.CONVERGED])


@pytest.mark.parametrize("d", [100, 200, 400])
def test_gaussian_ridge_is_near_large_sample_limit(d):
    values = solve_problem(GaussianDesign.parse(n=200, d=d, signal=3, noise_variance=0.5, ridge=10), 6)
    assert float(values.expected_error) == pytest.approx(float(values.more["large_sample_error"]), rel=0.01)
