"""Parses the values that a curve runs over, such as `2..20` or `0.001..10:x10`."""

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

from bvsym.errors import InputError
from bvsym.problem.settings import Formula, parse_formula

MAX_POINTS = 500


def is_range(text: str | None) -> bool:
    return text is not None and (".." in text or "," in text)


def parse_range(values: str | Iterable[Formula]) -> Sequence[str]:
    """Expand items separated by commas: a value, `a..b`, `a..b:step`, or `a..b:xfactor`."""
    items: list[str] = []
    for item in values.split(",") if isinstance(values, str) else map(str, values):
        items += _expand_range(item) if ".." in item else [item.strip()]
        if len(items) > MAX_POINTS:
            raise InputError(f"a curve has at most {MAX_POINTS} points: give a step, as in 10..10000:x10")
    if not items:
        raise InputError("a curve needs at least one point")
    return items


def _expand_range(item: str) -> list[str]:
    match = re.fullmatch(r"(.+?)\.\.+([^:]+)(?::\s*(x?)(.+))?", item.strip())
    numbers = [parse_formula(text or 1, "the range") for text in match.group(1, 2, 4)] if match else []
    if not match or not all(number.is_Rational for number in numbers):
        raise InputError(f"cannot parse the range {item!r}: write 2..20, 10..100:10 or 0.001..10:x10")
    value, end, step = (Fraction(number.p, number.q) for number in numbers)
    if value > end or (step <= 1 or value <= 0 if match[3] else step <= 0):
        raise InputError(f"the range {item!r} does not increase from its start to its end")
    items: list[str] = []
    while value <= end and len(items) <= MAX_POINTS:
        decimal = f"{float(value):.12g}"
        items.append(decimal if value.denominator > 1 and Fraction(decimal) == value else str(value))
        value = value * step if match[3] else value + step
    return items
