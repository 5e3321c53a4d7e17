"""Prints formulas in the syntax that the parser reads."""

import sympy
from sympy import Expr


def format_formula(formula: Expr) -> str:
    return str(formula).replace("**", "^").replace("Abs(", "abs(")


def format_point(point: Expr) -> str:
    """Format a value of x for a message, with at most six digits of a Float."""
    return format_formula(sympy.Float(point, 6) if point.is_Float else point).replace("oo", "infinity")
