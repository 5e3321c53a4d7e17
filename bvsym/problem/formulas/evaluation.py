"""Compiles a formula in x to a function over any number type, by walking its tree."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from sympy import Expr, Indexed
lazy import numpy as np
lazy from numpy.typing import NDArray
lazy from scipy.special import erf

from bvsym.problem.formulas.parser import X


@dataclass(frozen=True)
class Arithmetic:
    """A number type: how to convert a constant, call a function by its SymPy name, and raise to a power."""

    constant: Callable[[Expr], Any]
    call: Callable[[str, Any], Any]
    power: Callable[[Any, Any], Any] = operator.pow


def compile_function(formula: Expr, arithmetic: Arithmetic, variable: Expr = X) -> Callable[[Any], Any]:
    """Return `formula` as a function of `variable`. Constants are evaluated once, at compile time."""
    if formula == variable:
        return lambda x: x
    if isinstance(formula, Indexed):  # one of several inputs
        return operator.itemgetter((..., int(formula.indices[0])))
    if not formula.has(variable):
        value = arithmetic.constant(formula)
        return lambda x: value
    first, *rest = (compile_function(argument, arithmetic, variable) for argument in formula.args)
    if formula.is_Add or formula.is_Mul:
        combine = operator.add if formula.is_Add else operator.mul
        return lambda x: reduce(combine, (part(x) for part in rest), first(x))
    if formula.is_Pow and formula.exp.is_Integer:
        exponent = int(formula.exp)
        return lambda x: _raise_to_integer_power(first(x), exponent)
    if formula.is_Pow:
        return lambda x: arithmetic.power(first(x), rest[0](x))
    call = partial(arithmetic.call, type(formula).__name__)
    return lambda x: call(first(x))


def _raise_to_integer_power(base: Any, exponent: int) -> Any:
    """Use repeated squaring, which is faster than NumPy's `pow` and valid for a ball that contains zero."""
    if exponent < 0:
        return 1 / _raise_to_integer_power(base, -exponent)
    if exponent == 1:
        return base
    half = _raise_to_integer_power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


_NUMPY_NAMES: Mapping[str, str] = {"Abs": "abs", "atan": "arctan"}


def _apply_numpy_function(name: str, values: Any) -> Any:
    if name == "erf":
        return erf(values)
    if name == "cot":
        return 1 / np.tan(values)
    return getattr(np, _NUMPY_NAMES.get(name, name))(values)


def compile_numpy_function(formula: Expr) -> Callable[[NDArray[np.float64]], NDArray[np.float64]]:
    """Compile `formula` to a function on arrays of any shape. Its result may alias its argument."""
    if not formula.has(X):
        return partial(np.full_like, fill_value=float(formula), dtype=float)
    return compile_function(formula, Arithmetic(float, _apply_numpy_function))
