import numpy as np
import pytest

from bvsym.problem import GaussianDesign, Problem, analyze_moments, compile_numpy_function

# The last column is the order below which the weights have moments, from counting dimensions by hand.
TAILS = [
    ("sin(pi*x)", "x^2", 2, 0, 2),
    ("sin(pi*x)", "1, x^2", 2, 0, 1),
    ("sin(pi*x)", "1, x^2", 4, 0, 3),
    ("cos(x)", "x", 2, 0, 2),
    ("exp(x)", "x^3", 3, 0, 1),
    ("sign(x)", "1, x", 2, 0, 2),
    ("abs(x)", "1, x, x^2", 3, 0, 3),
    ("exp(x)", "x^2, x^3", 2, 0, 1 / 2),
    ("x", "1, sin(pi*x), cos(pi*x)", 4, 0, 2),
    ("0", "1, x", 2, 1, 1),
    ("0", "1, x", 3, 1, 2),
    ("0", "1, x, x^2", 5, 1, 2),
    ("0", "x", 2, 1, 2),
    ("0", "x, sin(pi*x)", 3, 1, 1),
    ("0", "sin(pi*x)", 3, 1, 3),
    ("0", "1, x, relu(x)", 6, 1, 1),
    ("sin(pi*x)", "1, x, relu(x)", 6, 0, 1),
    ("0", "1, x, x^2, relu(x)^2", 6, 1, 1 / 2),
    ("0", "1, x, step(x)", 4, 1, 2),
]


@pytest.mark.parametrize(("target", "basis", "n", "noise", "limit"), TAILS)
def test_analyze_moments_matches_sampled_tail_index(target, basis, n, noise, limit):
    problem = Problem.parse(target, basis, n=n, noise_variance=noise)
    assert [analyze_moments(problem).get_moment(k).exists for k in range(1, 5)] == [
        k < limit for k in range(1, 5)
    ]
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (60_000, n))
    design = np.stack([compile_numpy_function(function)(x) for function in problem.basis], axis=-1)
    y = compile_numpy_function(problem.target)(x) + noise * rng.normal(size=x.shape)
    largest = np.sort(np.linalg.norm(np.linalg.pinv(design, rtol=1e-14) @ y[..., None], axis=(1, 2)))[-200:]
    assert 1 / np.log(largest[1:] / largest[0]).mean() == pytest.approx(limit, rel=0.3)  # Hill's estimator


@pytest.mark.parametrize("degree", [1, 2, 3, 6])
@pytest.mark.parametrize("inputs", ["uniform(0, 3)", "normal(1, 2)"])
def test_noisy_polynomial_variance_is_finite_from_2d_plus_2_points(degree, inputs):
    def analyze_variance(n, **settings):
        return analyze_moments(
            Problem.parse("sin(x)", model=f"poly:{degree}", n=n, inputs=inputs, **settings)
        ).variance

    assert analyze_variance(2 * degree + 1, noise_variance=1).exists is False
    assert analyze_variance(2 * degree + 2, noise_variance=1).exists
    assert analyze_variance(degree + 1).exists
    assert analyze_variance(degree + 1, noise_variance=1, ridge=1).exists
    assert analyze_variance("N", noise_variance=1).reason == f"finite if N > {2 * degree + 1}"


@pytest.mark.parametrize(
    ("target", "basis"), [("cos(x)", "1, x^2"), ("sin(x)", "x, x^3"), ("x^2", "1, exp(x)")]
)
def test_target_with_matching_expansion_has_all_moments(target, basis):
    assert analyze_moments(Problem.parse(target, basis, n=2)).get_moment(100).exists


@pytest.mark.parametrize(
    ("basis", "exists"), [("1, step(x)", True), ("1, x, abs(x)", False), ("1, x, x^2, step(x)", None)]
)
def test_piecewise_basis_variance_is_decided_or_left_open(basis, exists):
    assert (
        analyze_moments(Problem.parse("sin(pi*x)", basis, n=30, noise_variance=1)).variance.exists is exists
    )


def test_fast_growing_target_has_no_gaussian_mean():
    def has_mean(target):
        return analyze_moments(Problem.parse(target, "1", n=3, inputs="normal(0, 1)")).mean.exists

    assert [has_mean("exp(x^2)"), has_mean("exp(x^2/9)"), has_mean("exp(5*x)")] == [False, None, True]


def test_gaussian_design_variance_is_infinite_near_n_equals_d():
    tails = [analyze_moments(GaussianDesign.parse(n=n, d=5, noise_variance=1)) for n in range(3, 8)]
    assert [tail.variance.exists for tail in tails] == [True, False, False, False, True]
    assert [tail.mean.exists for tail in tails] == [True, True, False, True, True]
