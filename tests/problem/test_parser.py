import numpy as np
import pytest
import sympy

from bvsym.errors import InputError
from bvsym.problem import X, compile_numpy_function, parse_expression
from bvsym.problem.formulas.parser import FUNCTIONS


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("sin(pi*x)", sympy.sin(sympy.pi * X)),
        ("2 sin(pi x)^2", 2 * sympy.sin(sympy.pi * X) ** 2),
        ("-x**2", -(X**2)),
        ("x^2^3", X**8),
        ("2^-x", 2**-X),
        ("x(x + 1)", X * (X + 1)),
        ("0.1*x", X / 10),
        ("1e-3x", X / 1000),
        ("2e^x", 2 * sympy.exp(X)),
        ("x² − π", X**2 - sympy.pi),
        ("1 - x - x", 1 - 2 * X),
        ("x/2/3", X / 6),
    ],
)
def test_parse_expression_accepts_common_notation(text, formula):
    assert parse_expression(text) == formula


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os')", "unexpected '_' at column 1"),
        ("x.real", "unexpected '.'"),
        ("9**9**9", "exponent"),
        ("(x^100)^100", "degree"),
        ("exp(exp(exp(100)))", "outside"),
        ("1e999999999", "outside"),
        ("(" * 100 + "x" + ")" * 100, "nested"),
        ("x+" * 2000 + "x", "longer"),
        ("1/2x", "ambiguous"),
        ("1 000", "operator is missing"),
        ("0,5", "with a point"),
        ("sin(x", "ends too early"),
        ("sin x", "needs brackets"),
        ("sinx", "unknown name"),
        ("open(x)", "unknown function"),
        ("sqrt(-1)", "not real"),
        ("x/0", "divides by zero"),
    ],
    ids=lambda text: text[:20],
)
def test_parse_expression_rejects_invalid_text_with_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_expression(text)


@pytest.mark.parametrize(
    "text", [*(f"{name}(x/2 + 1)" for name in FUNCTIONS), "3", "x^7/(2 + x)^2", "max(x, 0.2)"]
)
def test_compile_numpy_function_matches_sympy(text):
    formula, points = parse_expression(text), np.array([[-0.75, 0.125], [0.5, 0.875]])
    expected = [[float(formula.subs(X, x)) for x in row] for row in points]
    np.testing.assert_allclose(compile_numpy_function(formula)(points), expected, rtol=1e-14)
