"""Each method, at two precisions, against another method and against the simulation."""

import random

import pytest
from flint import arb

from bvsym.exact.method import Part, Request
from bvsym.exact.regression import DERIVED_METHODS, DIRECT_METHODS, NUMERICAL_METHODS, run_method
from bvsym.exact.solution import get_required_parts
from bvsym.precision import working_precision
from bvsym.problem import Problem, Status
from bvsym.simulate import simulate_values

METHODS = {
    method.run.__name__.removeprefix("solve_"): method
    for method in (*DIRECT_METHODS, *DERIVED_METHODS, *NUMERICAL_METHODS)
}

SMOOTH = ["sin({a}*x + 1)", "exp(x/{a})", "x*cos({a}*x)", "x^3 - {a}*x^2", "exp(-x)*sin({a}*x)"]
ROUGH = ["abs(x - 1/{a})", "max(x, 0)^2 + {a}"]
POLYNOMIAL = ["x^3 - {a}*x", "x^4 + {a}*x^3 + 1"]
UNIFORM = ["uniform(-1, 1)", "uniform(-1/2, 1)", "uniform(-1, 3/2)"]
NORMAL = ["normal(0, 1)", "normal(1, 1/2)"]

# The method, the one that checks it, and the choices for target, basis, n, inputs, noise and ridge.
FAMILIES = [
    ("constant_model", "few_points", SMOOTH + ROUGH, ["1", "2"], [1, 2], UNIFORM + NORMAL, [1], [0, 2]),
    ("two_point_line", "analytic_interpolation", SMOOTH, ["1, x"], [2], UNIFORM + NORMAL, [0], [0]),
    ("two_point_line", "by_laplace_transform", ROUGH, ["1, x"], [2], UNIFORM, [0], [0]),
    ("gaussian_line", "by_laplace_transform", POLYNOMIAL, ["1, x"], [6, 50], NORMAL, [1], [0]),
    ("gaussian_slope", "by_laplace_transform", POLYNOMIAL, ["x", "2*x"], [5, 40], NORMAL, [1], [0]),
    ("polynomial_interpolation", "few_points", POLYNOMIAL, ["1, x, x^2"], [3], UNIFORM, [0], [0]),
    ("analytic_interpolation", "few_points", ["log({a} + 2 + x)"], ["1, x"], [2], UNIFORM, [0], [0]),
    ("few_points", "by_laplace_transform", SMOOTH + ROUGH, ["1, x", "x"], [1, 2], UNIFORM, [1], ["1/2", 2]),
    ("few_points", "by_laplace_transform", ["sin({a}*x)", "abs(x)"], ["x", "sin(x)"], [2], UNIFORM, [0], [0]),
    ("few_points", "by_laplace_transform", ["cos({a}*x)"], ["x"], [3], UNIFORM, [1], [0]),
    ("few_points", "by_laplace_transform", ["sin({a}*x)"], ["1, exp(x)"], [2], UNIFORM, [0], [0]),
    ("by_laplace_transform", "few_points", ["x^3 + sin({a}*x/2)"], ["x"], [2], NORMAL[:1], [0], [0, 1]),
]


def generate_problem(family, seed):
    target, basis, n, inputs, noise, ridge = map(random.Random(f"{family}{seed}").choice, family)
    return Problem.parse(
        target.format(a=2 + seed), basis, n=n, inputs=inputs, noise_variance=noise, ridge=ridge
    )


def compute_totals(name, problem, digits):
    with working_precision(300):
        result = run_method(
            METHODS[name], problem, Request(get_required_parts(problem), digits, budget_fraction=30)
        )
        return {part: number.ball for part, number in result.totals.items()}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: f"{family[0]}-{family[1]}")
def test_methods_agree_with_each_other_and_simulation(family, seed):
    name, other, *choices = family
    problem = generate_problem(choices, seed)
    coarse, fine, second = (
        compute_totals(name, problem, 9),
        compute_totals(name, problem, 17),
        compute_totals(other, problem, 15),
    )
    assert {Part.MEAN, Part.COVARIANCE} <= set(fine) & set(second)
    for part, value in fine.items():
        assert value.rad() < 1e-10 * (1 + abs(value))
        assert value.overlaps(coarse[part])
        if part in second:
            assert value.overlaps(second[part]) and second[part].rad() < 1e-8 * (1 + abs(value))
    simulation = simulate_values(problem, datasets=2**13, seed=seed, jobs=1)
    variance = fine[Part.COVARIANCE] + fine.get(Part.NOISE, 0)
    for value, estimate in ((fine[Part.MEAN], simulation.bias), (variance, simulation.variance)):
        if estimate.status is Status.ESTIMATED:  # it gives no interval under heavy tails
            assert value.overlaps(arb(float(estimate), 3 * float(estimate.error)))
    assert simulation.bias.status is Status.ESTIMATED


@pytest.mark.parametrize(
    ("name", "target", "basis", "n", "inputs", "ridge"),
    [
        ("few_points", "sin(3*x)", "1, x", 2, "uniform(-1, 1)", "1/10"),
        ("few_points", "sin(3*x)", "x", 2, "uniform(-1, 2)", 0),
        ("few_points", "exp(x)", "1, x, x^2", 2, "uniform(-1, 1)", 0),
        ("analytic_interpolation", "1/(1 + x^2)", "1, x, x^2", 3, "uniform(-1, 1)", 0),
        ("analytic_interpolation", "x*exp(x)", "1, x, x^2", 3, "normal(0, 1)", 0),
    ],
)
def test_low_precision_enclosure_contains_high_precision_one(name, target, basis, n, inputs, ridge):
    """At few digits the truncation error is real, so a wrong bound would show."""
    problem = Problem.parse(target, basis, n=n, inputs=inputs, ridge=ridge)
    narrow = compute_totals(name, problem, 20)
    for digits in (1, 3, 6):
        wide = compute_totals(name, problem, digits)
        assert all(wide[part].contains(narrow[part]) for part in (Part.MEAN, Part.COVARIANCE))
