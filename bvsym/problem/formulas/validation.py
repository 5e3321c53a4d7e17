"""Rejects a target or basis for which least squares is not defined."""

from collections.abc import Sequence

from flint import acb
from sympy import Expr

from bvsym.errors import InputError
from bvsym.precision import working_precision
from bvsym.problem.formulas.breakpoints import is_entire, split_support
from bvsym.problem.formulas.distributions import Distribution
from bvsym.problem.formulas.enclosures import compile_ball_function, estimate_vanishing_order, to_ball
from bvsym.problem.formulas.linear_independence import are_independent
from bvsym.problem.formulas.printing import format_formula, format_point


def check_defined(formula: Expr, distribution: Distribution, description: str) -> None:
    """Raise `InputError` unless `formula` is real and locally bounded on the support of `distribution`."""
    if is_entire(formula):
        return
    subject = f"{description} {format_formula(formula)}"
    for piece in split_support([formula], distribution):
        branch = piece.formulas[0]
        with working_precision(200):
            interior_value = compile_ball_function(branch)(acb(to_ball(piece.get_point())))
        if not (interior_value.is_finite() and interior_value.imag.contains(0)):
            interval_text = f"between x = {format_point(piece.low)} and {format_point(piece.high)}"
            raise InputError(f"{subject} has no real value {interval_text}, within {distribution}")
        for end, side in piece.ends:
            if not _is_bounded_near(branch, end, side):
                raise InputError(f"{subject} has a pole at x = {format_point(end)}, within {distribution}")


def _is_bounded_near(formula: Expr, point: Expr, side: int) -> bool:
    order = estimate_vanishing_order(formula, point, side)
    if order is not None:
        return bool(order >= 0)
    with working_precision(2000):
        function = compile_ball_function(formula)
        near, nearer = (abs(function(to_ball(point) + side * acb(2) ** -bits)) for bits in (40, 400))
        return bool(nearer < 1.1 * near + 1e-9 or nearer < 2)


def check_independent(basis: Sequence[Expr], distribution: Distribution) -> None:
    """Raise `InputError`, naming the first dependent function, unless `basis` is linearly independent."""
    if are_independent(split_support(basis, distribution)):
        return
    count = next(
        k for k in range(1, len(basis) + 1) if not are_independent(split_support(basis[:k], distribution))
    )
    cause = (
        "is zero"
        if count == 1
        else f"is a combination of {', '.join(map(format_formula, basis[: count - 1]))}"
    )
    raise InputError(f"the basis is dependent on {distribution}: {format_formula(basis[count - 1])} {cause}")
