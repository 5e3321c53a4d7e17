import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from bvsym.errors import InputError
from bvsym.problem import (
    FixedDesign,
    Problem,
    Quantity,
    Status,
    X,
    find_breakpoints,
    parse_distribution,
    parse_expression,
)
from bvsym.problem.formulas.call_budget import run_with_call_budget


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"target": "1/x"}, "pole at x = 0"),
        ({"target": "tan(2*x)"}, "pole at x = -pi/4"),
        ({"target": "1/(cos(x) - x)"}, "pole at x = 0.739"),
        ({"target": "1/(x - 30)", "inputs": "normal(0, 1)"}, "pole at x = 30"),
        ({"target": "log(x)", "inputs": "uniform(0, 1)"}, "pole at x = 0"),
        ({"target": "sqrt(x)"}, "no real value between x = -1 and 0"),
        ({"basis": "1, x, 2*x + 1"}, "combination of 1, x"),
        ({"basis": "1, sin(x)^2, cos(2*x)"}, "dependent"),
        ({"basis": "x, abs(x)", "inputs": "uniform(0, 1)"}, "dependent"),
        ({"noise_variance": -1}, "cannot be negative"),
        ({"ridge": "x"}, "cannot depend on x"),
        ({"inputs": "uniform(1, 1)"}, "empty"),
        ({"inputs": "normal(0, -1)"}, "must be positive"),
        ({"inputs": "poisson(1)"}, "must be uniform"),
        ({"n": 0}, "must be an integer"),
        ({"n": 2.5}, "must be an integer"),
        ({"model": "M1"}, "either a basis"),
        ({"basis": None, "model": "poly:1000"}, "degree"),
    ],
)
def test_parse_rejects_undefined_problem(settings, cause):
    with pytest.raises(InputError, match=cause):
        Problem.parse(**{"target": "x^2", "basis": "1, x", "n": 3, **settings})


@pytest.mark.parametrize("target", ["sin(x)/x", "sqrt(1 - x^2)", "1/(x - 2)", "abs(x)/x"])
def test_parse_accepts_bounded_target(target):
    problem = Problem.parse(target, model="poly:2", n=5, noise_variance=0.1)
    assert (problem.basis, problem.noise_variance) == ((1, X, X**2), sympy.Rational(1, 10))
    assert pickle.loads(pickle.dumps(problem)) == problem


def test_find_breakpoints_includes_nested_kinks():
    formula = parse_expression("abs(abs(x) - 1/2) + sign(cos(x) - x)")
    assert find_breakpoints([formula], parse_distribution("uniform(-1, 1)")) == pytest.approx(
        [-0.5, 0, 0.5, 0.7390851332]
    )


@pytest.mark.parametrize(
    "content",
    [
        b"1,0.5\n1,-2\n",
        b"\xef\xbb\xbfa,b\r\n1, 1/2\r\n\r\n1,-2",
        b"a;b\n1;.5\n1;-2\n",
        b'1\t"5e-1"\n1\t-2.0\n',
    ],
)
def test_fixed_design_parses_csv_dialects(tmp_path, content):
    (tmp_path / "x.csv").write_bytes(content)
    assert FixedDesign.parse(tmp_path / "x.csv") == FixedDesign.parse(np.array([[1, 0.5], [1, -2]]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"1,2,3\n1,2\n", "x.csv:2: 2 cells"),
        (b"1,2\n1,nan\n", "x.csv:2: 'nan' is not a number"),
        (b"a,b\n", "no rows"),
    ],
)
def test_fixed_design_error_names_line(tmp_path, content, cause):
    (tmp_path / "x.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        FixedDesign.parse(tmp_path / "x.csv")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.fractions(), st.fractions(min_value=0, max_value=2), st.integers(0, 30), st.integers(1, 30))
def test_quantity_rounding_preserves_enclosure(value, error, smaller, digits):
    error /= 10**smaller
    quantity = Quantity.from_interval(Status.CERTIFIED, value, error, digits)
    assert abs(Fraction(quantity.value) - value) + error <= Fraction(quantity.error)


def test_expression_text_round_trips_reserved_names():
    form = parse_expression("N + lambda + gamma*S")
    assert str(sympy.sympify(Quantity.from_expression(form).to_json()["expression"])) == str(form)


def test_call_budget_stops_infinite_loop():
    assert run_with_call_budget(lambda: [str(k) for k in iter(lambda: 1, 0)], calls=1000) is None
    assert run_with_call_budget(lambda: 7) == 7
