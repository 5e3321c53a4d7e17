"""Formatting of exact values as plain text."""

from collections.abc import Mapping

from flint import arb, fmpq

from bvsym.refute.arithmetic.enclosures import enclose
from bvsym.refute.arithmetic.formula import (
    BINDER_NAMES,
    Atom,
    Formula,
    Monomial,
    Scalar,
    Variable,
    get_variables,
    multiply_scalars,
    sum_scalars,
)
from bvsym.refute.arithmetic.matrix import Matrix, Value, get_entries
from bvsym.refute.results import PlainValue
from bvsym.terms.shapes import ONE, Shape

type Names = Mapping[Variable, str]

_MIN_DIGITS, _MAX_DIGITS = 6, 100
_MAX_EXACT_LENGTH = 120  # longer exact values are shown as decimals only
_PRECISION = 600


def format_value(value: Value) -> PlainValue:
    """Return exact text, or nested lists of it. An irrational scalar is followed by its leading digits."""
    return format_entries(value, {}, _MIN_DIGITS)


def count_distinguishing_digits(*values: Value) -> int:
    """Return the number of digits at which `values`, which have one shape, print differently."""
    columns = [[enclose(x, {}, _PRECISION) for x in get_entries(value)] for value in values]
    for digits in range(_MIN_DIGITS, _MAX_DIGITS, 3):
        if len({tuple(_format_decimal(ball, digits) for ball in column) for column in columns}) > 1:
            return digits
    return _MIN_DIGITS


def format_entries(value: Value, names: Names, digits: int = 0, shape: Shape | None = None) -> PlainValue:
    """Format a column as a flat list.

    `shape` distinguishes it from a matrix that has one column at these sizes.
    """
    if not isinstance(value, Matrix):
        return _format_with_decimal(value, digits) if digits else format_scalar(value, names)
    if value.columns == 1 if shape is None else shape.columns == ONE:
        return [format_entries(x, names, digits) for x in value.entries]
    return [[format_entries(x, names, digits) for x in value.get_row(i)] for i in range(value.rows)]


def _format_decimal(ball: arb, digits: int) -> str:
    return "0" if ball.contains(0) and ball.rad() < 10.0**-digits else str(ball.str(digits, radius=False))


def _format_with_decimal(value: Scalar, digits: int) -> str:
    exact = format_scalar(value, {})
    if get_variables(value) or (isinstance(value, fmpq) and len(exact) <= _MAX_EXACT_LENGTH):
        return exact
    decimal = _format_decimal(enclose(value, {}, _PRECISION), digits)
    return (
        f"{exact} ≈ {decimal}"
        if len(exact) <= _MAX_EXACT_LENGTH and ", t, 0, " not in exact
        else f"≈ {decimal}"
    )


def format_scalar(value: Scalar, names: Names) -> str:
    if not isinstance(value, Formula):
        return str(value)
    parts = sorted(
        (bool(key), _format_term(key, coefficient, names)) for key, coefficient in value.terms.items()
    )
    ordered = sorted(parts, key=lambda part: (part[0], part[1].startswith("-")))
    return " + ".join(word for _, word in ordered).replace("+ -", "- ")


def _is_surd(factor: Atom) -> bool:
    return factor.name == "root" and isinstance(factor.args[0], fmpq) and factor.args[1] == 2


def _format_term(key: Monomial, coefficient: fmpq, names: Names) -> str:
    surd = multiply_scalars(factor.args[0] for factor, _ in key if _is_surd(factor))
    rest = sorted(
        (_format_atom(factor, names), k) for factor, k in key if not _is_surd(factor) and factor.name != "exp"
    )
    if exponent := sum_scalars(factor.args[0] * k for factor, k in key if factor.name == "exp"):
        rest.append((f"exp({format_scalar(exponent, names)})", 1))
    numerator = [str(abs(coefficient.p))] * (abs(coefficient.p) != 1) + [f"sqrt({surd})"] * (surd != 1)
    numerator += [word if k == 1 else f"{word}^{k}" for word, k in rest if k > 0]
    denominator = [str(coefficient.q)] * (coefficient.q != 1)
    denominator += [word if k == -1 else f"{word}^{-k}" for word, k in rest if k < 0]
    denominator_text = "*".join(denominator) if len(denominator) < 2 else f"({'*'.join(denominator)})"
    return (
        "-" * (coefficient < 0)
        + ("*".join(numerator) or "1")
        + (f"/{denominator_text}" if denominator else "")
    )


def _format_atom(factor: Atom, names: Names) -> str:
    if isinstance(factor, Variable):
        return names.get(factor, "t")
    if factor.name == "pi":
        return "pi"
    inner = format_scalar(factor.args[0], names)
    if factor.name in BINDER_NAMES:
        operator = "sum" if factor.name == "series" else "integral"
        return f"{operator}({inner}, t, 0, {'1' if factor.name == 'integral' else 'oo'})"
    if factor.name == "polygamma":
        return f"polygamma({factor.args[1]}, {inner})" if factor.args[1] else f"digamma({inner})"
    if factor.name == "root":
        return f"sqrt({inner})" if factor.args[1] == 2 else f"root({inner}, {factor.args[1]})"
    return {"sum": f"({inner})", "step": f"[{inner} > 0]"}.get(factor.name, f"{factor.name}({inner})")
