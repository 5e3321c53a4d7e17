from dataclasses import replace

import numpy as np
import pytest
import sympy
from sympy import Rational, Si, pi

from bvsym.errors import InputError
from bvsym.exact import expectations, regression, solve_problem, vc_bound, vc_sample_size
from bvsym.exact.closed_form.two_points import solve_two_point_line
from bvsym.exact.method import Method
from bvsym.problem import (
    FixedDesign,
    GaussianDesign,
    Problem,
    Status,
    X,
    parse_distribution,
    parse_expression,
)
from bvsym.problem.formulas.special_functions import Cin


def solve_text(target, basis, digits=20, **settings):
    return solve_problem(Problem.parse(target, basis, **settings), digits)


def substitute_values(form, **values):
    return form.subs({symbol: sympy.S(values[symbol.name]) for symbol in form.free_symbols})


def test_two_point_line_on_sine_has_known_closed_form():
    values, c = solve_text("sin(pi*x)", "1, x", n=2), Cin(2 * pi)
    variance = Rational(2, 3) + 2 * pi / 3 * Si(2 * pi) + Si(4 * pi) / (2 * pi) - c**2 / (3 * pi**2)
    variance -= (Rational(2, 3) - 1 / (4 * pi**2)) * Cin(4 * pi)
    assert values.bias.expression == Rational(1, 2) - 2 * c / pi**2 + c**2 / (3 * pi**2)
    assert (values.variance.expression - variance).expand() == 0
    assert (values.mean_fit, values.best_fit) == (c * X / pi, 3 * X / pi)
    assert values.more["best_error"].expression == Rational(1, 2) - 3 / pi**2
    assert (sympy.integrate(values.variance_at.expand(), (X, -1, 1)) / 2 - variance).expand() == 0
    assert any(r"\int" in step.latex for step in values.steps)
    assert values.variance.latex() in values.steps[-1].latex


@pytest.mark.parametrize(
    ("target", "basis", "settings", "values"),
    [
        ("{a}*sin({w}*x)", "1", {"n": "{N}", "noise_variance": "{s}", "ridge": "{r}"}, {"N": 7, "r": 2}),
        ("{a}*sin({w}*x)", "1, x", {"n": "2"}, {}),
        ("x^2", "1, x", {"n": "2", "inputs": "uniform({a}, {s})"}, {}),
        (
            "x^3",
            "1, x",
            {"n": "{N}", "inputs": "normal({a}, {s})", "noise_variance": "{r}"},
            {"N": 6, "r": 2},
        ),
        ("x^3 + {a}", "x", {"n": "{N}", "inputs": "normal(0, 1)"}, {"N": 5}),
    ],
)
def test_parametric_closed_form_matches_instance(target, basis, settings, values):
    values = {"a": -2, "w": -3, "s": 4, **values}

    def solve_with_parameters(names):
        return solve_text(
            target.format(**names), basis, **{key: text.format(**names) for key, text in settings.items()}
        )

    general = solve_with_parameters({name: name for name in values})
    instance = solve_with_parameters({name: f"({value})" for name, value in values.items()})
    for name in ("bias", "variance", "in_sample_error"):
        form = sympy.sympify(general.quantities[name].to_json()["expression"])
        assert complex(substitute_values(form, **values)) == pytest.approx(
            float(instance.quantities[name]), rel=1e-12
        )


def test_parametric_breakpoint_gives_unknown():
    assert solve_text("abs(x - a)", "1", n=2).bias.status is Status.UNKNOWN


@pytest.mark.parametrize(
    ("target", "inputs", "bias"),
    [
        ("abs(cos(pi*x))", "uniform(-1, 1)", Rational(1, 2) - 4 / pi**2),
        ("sign(x)", "uniform(-1, 3)", Rational(3, 4)),
        ("abs(x)", "normal(0, 1)", 1 - 2 / pi),
        ("sqrt(x)", "uniform(0, 1)", Rational(1, 18)),
        ("1/(1 + x^2)", "uniform(-1, 1)", Rational(1, 4) + pi / 8 - pi**2 / 16),
    ],
)
def test_constant_model_bias_equals_target_variance(target, inputs, bias):
    assert (solve_text(target, "1", n=3, inputs=inputs).bias.expression - bias).expand() == 0


def test_expectation_rejects_wrong_sympy_integral(monkeypatch):
    monkeypatch.setattr(expectations, "_integrate_with_sympy", lambda formula, distribution: Rational(1, 7))
    mean = expectations.compute_expectation(
        parse_expression("1/(3 + x)"), parse_distribution("uniform(-1, 1)"), search=True
    )
    assert mean.status is Status.CERTIFIED and float(mean.ball) == pytest.approx(np.log(2) / 2)


def test_closed_form_outside_enclosure_is_dropped(monkeypatch):
    def solve_with_small_error(problem, request):
        moments = solve_two_point_line(problem, request)
        return replace(moments, mean=[weight + Rational(1, 10**12) for weight in moments.mean])

    monkeypatch.setattr(regression, "DERIVED_METHODS", (Method("a faulty method", solve_with_small_error),))
    values = solve_text("cos(7*x/3)", "1, x", n=2)
    assert values.bias.status is Status.CERTIFIED and "contradicts" in values.notes[0]


@pytest.mark.parametrize("ridge", [0, 0.3])
@pytest.mark.parametrize("shape", [(7, 3), (3, 5)])
def test_fixed_design_matches_hat_matrix(shape, ridge):
    rng = np.random.default_rng(0)
    design, weights = rng.normal(size=shape).round(2), rng.normal(size=shape[1]).round(2)
    values = solve_problem(FixedDesign.parse(design, weights=weights, noise_variance=2, ridge=ridge), 15)
    hat = design @ np.linalg.pinv(design.T @ design + ridge * np.eye(shape[1])) @ design.T
    rest = np.eye(shape[0]) - hat
    bias = np.mean((rest @ design @ weights) ** 2)
    expected = [bias, 2 * np.sum(hat**2) / shape[0], bias + 2 * np.sum(rest**2) / shape[0], np.trace(hat)]
    names = ("bias", "variance", "in_sample_error", "degrees_of_freedom")
    assert [float(values.quantities[name]) for name in names] == pytest.approx(expected, abs=1e-11)
    general = solve_problem(FixedDesign.parse(design, weights=weights, noise_variance="s", ridge="r"), 15)
    assert float(substitute_values(general.variance.expression, s=2, r=ridge or 1e-9)) == pytest.approx(
        expected[1]
    )


@pytest.mark.parametrize("n", [4, 20])
def test_gaussian_design_matches_sampling(n):
    rng, d = np.random.default_rng(0), 10
    design, weights = rng.normal(size=(6000, n, d)), np.full(d, 0.5)
    fits = (np.linalg.pinv(design) @ (design @ weights + rng.normal(size=(6000, n)))[..., None])[..., 0]
    values = solve_problem(GaussianDesign.parse(n=n, d=d, signal=2.5, noise_variance=1), 15)
    assert float(values.bias) == pytest.approx(np.sum((fits.mean(axis=0) - weights) ** 2), abs=0.05)
    assert float(values.variance) == pytest.approx(fits.var(axis=0).sum(), rel=0.04)
    general = solve_problem(GaussianDesign.parse(n="N", d="d", signal=2.5, noise_variance=1), 15)
    assert substitute_values(general.expected_error.expression, N=n, d=d) == values.expected_error.expression
    assert substitute_values(general.variance.expression, N=d + 1, d=d) == sympy.oo


def test_vc_sample_size_is_least_size_within_bound():
    assert float(vc_bound(100, 1, 0.1)) == pytest.approx(np.sqrt(8 / 100 * np.log(4 * 201 / 0.1)))
    size = vc_sample_size(0.1, 3, 0.1)
    assert float(vc_bound(size, 3, 0.1)) <= 0.1 < float(vc_bound(size - 1, 3, 0.1))
    with pytest.raises(InputError, match="between 0 and 1"):
        vc_bound(100, 3, 5)
