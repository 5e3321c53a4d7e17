"""Conventions under which a literally false step is no mistake: rounding, bases and degrees."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial

from bvsym.check.probes import get_probe
from bvsym.check.queries import Query
from bvsym.elaboration.steps import Step
from bvsym.terms import build
from bvsym.terms.claims import Relation
from bvsym.terms.substitution import replace_args
from bvsym.terms.term import Op, Term

_MAX_SIGNIFICANT_DIGITS = 6
_DECIMAL = re.compile(r"(?:\\frac\{(?=[\d.]+\}\{100\}))?(\d*)\.(\d+)(\}\{100\})?")  # 1.5% is a fraction here
_WHOLE_DECIMAL = re.compile(rf"\s*-?\s*{_DECIMAL.pattern}\s*")
_UNSPECIFIED_LOGARITHM = re.compile(r"(?<![a-z])log(?![a-z]|\}?\s*_)")
_NATURAL_LOGARITHM = re.compile(r"(?<![a-z])ln(?![a-z])")
_LOGARITHM_BASES = (2, 10)
_ROUNDING_UNITS = 5  # rounded operands can move a result by a few units in its last place


def find_convention(step: Step, query: Query) -> str | None:
    """Return a convention, in words, under which the goal of `query` holds on generic instances."""
    goal = query.goal
    if not isinstance(goal, Relation) or goal.sign not in ("=", "approx"):
        return None
    if goal.sign == "=" and _has_rounded_operands(step, goal, query):
        return "its decimals are rounded"
    has_no_base = _UNSPECIFIED_LOGARITHM.search(step.latex) and not _NATURAL_LOGARITHM.search(step.latex)
    rewrites: dict[str, Callable[[Term], Term]] = {
        rf"\log has the base {base}": partial(_rebase, base) for base in _LOGARITHM_BASES if has_no_base
    }
    if not (goal.left.free or goal.right.free):
        rewrites["angles are in degrees"] = _convert_degrees
    for convention, rewrite in rewrites.items() if not (query.refutable and goal.left.free) else ():
        left, right = (_rewrite_functions(side, rewrite) for side in goal.terms)
        rewritten = replace(goal, left=left, right=right)
        if rewritten != goal and get_probe(goal, query.constraints).holds(rewritten):
            return convention
    return None


def _count_places(match: re.Match[str]) -> int | None:
    """Return the decimal places of a matched number, or None if it has too many digits to pass as rounded."""
    is_short = len((match[1] + match[2]).lstrip("0")) <= _MAX_SIGNIFICANT_DIGITS
    return len(match[2]) + 2 * bool(match[3]) if is_short else None


def generate_roundings(step: Step, query: Query) -> Iterator[Query]:
    """Yield the query that one side rounds to the other, for each side that is a short decimal."""
    goal = query.goal
    if not isinstance(goal, Relation) or goal.sign != "=":
        return
    for text, value, exact in ((step.right, goal.right, goal.left), (step.left, goal.left, goal.right)):
        match, number = _WHOLE_DECIMAL.fullmatch(text), build.get_rational_value(value)
        if match and number is not None and (places := _count_places(match)):
            yield replace(query, goal=Relation(exact, "approx", build.number(number), goal.scope, places))


def _has_rounded_operands(step: Step, goal: Relation, query: Query) -> bool:
    """Return whether decimals inside the sides account for their difference."""
    sides = [side for side in (step.left, step.right) if not _WHOLE_DECIMAL.fullmatch(side)]
    matches = [*_DECIMAL.finditer(side) for side in sides]
    if not matches or not all(places := [*map(_count_places, matches)]):
        return False
    left, right = map(get_probe(goal, query.constraints).estimate, goal.terms)
    precision = max(filter(None, places))
    if left is None or right is None or precision < 2:
        return False
    return abs(left - right) <= _ROUNDING_UNITS * 0.1**precision * min(max(abs(left), 0.2), 10) / 2


def _rewrite_functions(term: Term, rewrite: Callable[[Term], Term]) -> Term:
    """Return `term` with `rewrite` applied to each call of a scalar function."""
    rewritten: dict[Term, Term] = {}
    for node in term.walk():
        rebuilt = replace_args(node, [rewritten.get(argument, argument) for argument in node.args])
        rewritten[node] = rewrite(rebuilt) if node.op is Op.FUNCTION else rebuilt
    return rewritten[term]


def _rebase(base: int, call: Term) -> Term:
    return build.divide(call, build.function("log", build.number(base))) if call.data == "log" else call


def _convert_degrees(call: Term) -> Term:
    radians = build.multiply(build.number(Fraction(1, 180)), build.PI, call.args[0])
    return replace_args(call, [radians]) if call.data in ("sin", "cos", "tan") else call
