"""Parses the settings of a problem: sizes, variances and penalties, as numbers or symbols."""

from fractions import Fraction

import sympy
from sympy import Expr

from bvsym.errors import InputError
from bvsym.problem.formulas.parser import X, parse_expression

type Formula = str | int | float | Fraction | Expr
"""Text or a number. A float means the decimal that it prints as."""

MAX_SIZE = 10**12


def parse_formula(value: Formula, description: str) -> Expr:
    return parse_expression(str(value), description)


def parse_size(value: Formula, description: str) -> Expr:
    """Parse a positive integer, or a symbol that stands for one."""
    size = parse_formula(value, description)
    if size.is_Symbol and size != X:
        return sympy.Symbol(size.name, integer=True, positive=True)
    if not (size.is_Integer and 1 <= size <= MAX_SIZE):
        raise InputError(f"{description} must be an integer from 1 to 10^12, or a letter, not {value!r}")
    return size


def parse_nonnegative(value: Formula, description: str) -> Expr:
    """Parse a nonnegative constant. Its symbols are assumed positive."""
    amount = parse_formula(value, description)
    if amount.has(X):
        raise InputError(f"{description} cannot depend on x")
    amount = amount.xreplace({old: sympy.Symbol(old.name, positive=True) for old in amount.free_symbols})
    if not amount.is_nonnegative:
        raise InputError(f"{description} cannot be negative, and is {amount}")
    return amount


def unify_symbols(*formulas: Expr) -> dict[Expr, Expr]:
    """Map all symbols of one name to the one with the most assumptions."""
    symbols = {symbol for formula in formulas for symbol in formula.free_symbols}
    ranked = sorted(symbols, key=lambda symbol: (bool(symbol.is_integer), bool(symbol.is_positive)))
    best = {symbol.name: symbol for symbol in ranked}
    return {symbol: best[symbol.name] for symbol in symbols}


def collect_parameters(*formulas: Expr) -> tuple[Expr, ...]:
    return tuple(sorted({symbol for formula in formulas for symbol in formula.free_symbols} - {X}, key=str))
