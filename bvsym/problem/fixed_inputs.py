"""Training inputs that are fixed, and the exact values of formulas at them."""

from collections.abc import Iterable
from functools import lru_cache

import sympy
from sympy import Expr

from bvsym.errors import InputError
from bvsym.problem.formulas.call_budget import run_with_call_budget
from bvsym.problem.formulas.distributions import Distribution, Uniform
from bvsym.problem.formulas.parser import X, parse_expressions
from bvsym.problem.formulas.printing import format_formula
from bvsym.problem.models import get_grid
from bvsym.problem.settings import Formula, parse_formula

MAX_FIXED_INPUTS = 2000


def parse_fixed_inputs(
    value: str | Iterable[Formula], n: Expr | None, distribution: Distribution
) -> tuple[Expr, ...]:
    """Return the sorted inputs for `value`: "grid", which needs `n`, or a list of numbers."""
    if isinstance(value, str) and value.strip().lower() == "grid":
        if n is None or not n.is_Integer or n > MAX_FIXED_INPUTS:
            raise InputError(
                f"a grid of fixed inputs needs a number of points n from 1 to {MAX_FIXED_INPUTS}"
            )
        return tuple(get_grid(distribution, int(n), "a grid of fixed inputs"))
    description = 'the fixed inputs ("grid" or a list of numbers)'
    if isinstance(value, str):
        points = parse_expressions(value.strip().strip("[]{}"), description)
    else:
        points = tuple(parse_formula(point, description) for point in value)
    if not 1 <= len(points) <= MAX_FIXED_INPUTS or not all(point.is_number for point in points):
        raise InputError(f'the fixed inputs must be "grid", or a list of 1 to {MAX_FIXED_INPUTS} numbers')
    if n is not None and n != len(points):
        raise InputError(f"the number of points n is {n}, but there are {len(points)} fixed inputs")
    return tuple(sorted(points))


def format_fixed_inputs(points: tuple[Expr, ...], distribution: Distribution) -> str:
    """The inverse of `parse_fixed_inputs`."""
    if isinstance(distribution, Uniform) and list(points) == get_grid(distribution, len(points), "a grid"):
        return "grid"
    return ", ".join(map(format_formula, points))


@lru_cache(maxsize=256)
def evaluate_at_points(
    formula: Expr, points: tuple[Expr, ...], distribution: Distribution
) -> tuple[Expr, ...]:
    """Return the exact values of `formula`, with the limit at a removable singularity such as sin(x)/x."""
    values = []
    for point in points:
        value = formula.xreplace({X: point})
        if value.has(sympy.nan):
            low, high = distribution.support
            side = "+" if point == low else "-" if point == high else "+-"
            value = run_with_call_budget(lambda: sympy.limit(formula, X, point, side))  # noqa: B023
        if value is None or value.has(sympy.nan, sympy.AccumBounds) or not _is_real_number(value):
            raise InputError(f"{format_formula(formula)} has no real value at the fixed input x = {point}")
        values.append(value)
    return tuple(values)


def _is_real_number(value: Expr) -> bool:
    return not value.has(sympy.zoo, sympy.oo, -sympy.oo) and value.is_real is not False
