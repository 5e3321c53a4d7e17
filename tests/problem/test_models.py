import pytest

from bvsym.errors import InputError
from bvsym.problem import Problem


@pytest.mark.parametrize(
    ("model", "basis"),
    [
        ("legendre:2", "1, x - 1, 3*x^2/2 - 3*x + 1"),
        ("fourier:1", "1, sin(pi*x), cos(pi*x)"),
        ("rbf:2:1/2", "1, exp(-2*x^2), exp(-2*(x - 2)^2)"),
        ("bins:2", "1 - step(x - 1), step(x - 1)"),
        ("Spline:2:1", "1, x, x^2, relu(x - 1)^2"),
    ],
)
def test_named_model_equals_its_basis(model, basis):
    settings = {"n": 5, "inputs": "uniform(0, 2)"}
    assert Problem.parse("x", model=model, **settings) == Problem.parse("x", basis, **settings)


def test_fixed_input_on_edge_belongs_to_right_bin():
    problem = Problem.parse("x", model="bins:2", n=3, fixed_inputs="grid")
    assert problem.evaluate_at_fixed_inputs() == [(1, 0, 0), (0, 1, 1), (-1, 0, 1)]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "knn:6"}, "k = 6 .* n = 5"),
        ({"model": "knn:0"}, "K in the model knn:K must be an integer from 1"),
        ({"model": "knn:2", "ridge": 1}, "no ridge"),
        ({"model": "rbf:3"}, "must have the form rbf:COUNT:WIDTH"),
        ({"model": "rbf:3:0"}, "WIDTH .* must be positive"),
        ({"model": "bins:42"}, "42 weights"),
        ({"model": "tree:3"}, "unknown model"),
        ({"model": "bins:3", "inputs": "normal(0, 1)"}, "bins:3 needs uniform inputs"),
        ({"model": "bins:3", "intercept": "free"}, "constant function"),
        ({"intercept": "none"}, "'penalized' or 'free'"),
        ({"fixed_inputs": "grid", "inputs": "normal(0, 1)"}, "grid of fixed inputs needs uniform inputs"),
        ({"fixed_inputs": "grid", "n": "N"}, "needs a number of points"),
        ({"fixed_inputs": "0, 1"}, "n is 5, but there are 2 fixed inputs"),
        ({"fixed_inputs": "0, a", "n": None}, "list of 1 to 2000 numbers"),
        (
            {"fixed_inputs": "0, -2", "n": None, "target": "sqrt(x + 1)"},
            "no real value at the fixed input x = -2",
        ),
        ({"n": None}, "n is missing"),
    ],
)
def test_invalid_option_is_named_in_error(settings, cause):
    with pytest.raises(InputError, match=cause):
        Problem.parse(**{"target": "x", "model": "M1", "n": 5, **settings})
