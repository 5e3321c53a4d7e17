"""Exact simplex method for writing a polynomial as a nonnegative combination of others."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from fractions import Fraction
from math import gcd, lcm

from bvsym.kernel.normal_form.polynomials import Poly, Rational

Row = dict[int, int]
_TARGET = -1  # the column of the right-hand sides
_GREEDY_PIVOTS = 200  # then Bland's rule, which cannot cycle


def find_weights(
    target: Poly, parts: Sequence[Poly], strict: Collection[int] | None, consume_budget: Callable[[int], None]
) -> dict[int, Fraction] | None:
    """Return positive weights by index into `parts`, or None.

    If `strict` is given, one of its indices gets a weight.
    """
    indices = _select_usable_parts(target, parts, consume_budget)
    rows: dict[Hashable, dict[int, Rational]] = {m: {_TARGET: c} for m, c in target.terms.items()}
    for index in indices:
        for monomial, coefficient in parts[index].terms.items():
            rows.setdefault(monomial, {})[index] = coefficient
    stretch, surplus = len(parts), len(parts) + 1
    if strict is not None:
        # The target may be stretched until the strict parts weigh at least 1.
        for monomial, coefficient in target.terms.items():
            rows[monomial][stretch] = -coefficient
        rows["strict"] = {**{index: 1 for index in indices if index in strict}, surplus: -1, _TARGET: 1}
    solution = _find_feasible_point([_scale_to_integers(row) for row in rows.values()], consume_budget)
    if solution is None:
        return None
    scale = 1 + solution.get(stretch, Fraction(0))
    return {index: weight / scale for index, weight in sorted(solution.items()) if index < stretch}


def _select_usable_parts(
    target: Poly, parts: Sequence[Poly], consume_budget: Callable[[int], None]
) -> list[int]:
    """Return the indices of the `parts` whose every monomial is in `target` or can be cancelled."""
    signs = [{(monomial, c > 0) for monomial, c in part.terms.items()} for part in parts]
    target_signs = {(monomial, c > 0) for monomial, c in target.terms.items()}
    indices = list(range(len(parts)))
    while True:
        consume_budget(len(indices))
        balanced = target_signs | {(monomial, not up) for index in indices for monomial, up in signs[index]}
        kept = [index for index in indices if signs[index] <= balanced]
        if len(kept) == len(indices):
            return kept
        indices = kept


def _scale_to_integers(row: Mapping[int, Rational]) -> Row:
    scale = lcm(*(entry.denominator for entry in row.values())) * (-1 if row.get(_TARGET, 0) < 0 else 1)
    return {column: int(entry * scale) for column, entry in row.items()}


def _eliminate_column(row: Row, pivot: Row, column: int) -> Row:
    pivot_entry, row_entry = pivot[column], row[column]
    result = {key: entry * pivot_entry for key, entry in row.items()}
    for key, entry in pivot.items():
        result[key] = result.get(key, 0) - entry * row_entry
    common = gcd(*result.values()) or 1
    return {key: entry // common for key, entry in result.items() if entry}


def _find_feasible_point(
    rows: list[Row], consume_budget: Callable[[int], None]
) -> dict[int, Fraction] | None:
    """Run phase one of the simplex method: minimize the sum of one artificial variable per row."""
    basis = [-2 - index for index in range(len(rows))]
    cost: Row = {}
    for row in rows:
        for column, entry in row.items():
            cost[column] = cost.get(column, 0) + entry
    pivots = 0
    while cost.get(_TARGET):
        gains = [column for column, entry in cost.items() if entry > 0 and column != _TARGET]
        if not gains:
            return None
        pivots += 1
        column = max(gains, key=cost.__getitem__) if pivots < _GREEDY_PIVOTS else min(gains)
        limits = (
            (Fraction(row[_TARGET], row[column]) if _TARGET in row else 0, basis[index], index)
            for index, row in enumerate(rows)
            if row.get(column, 0) > 0
        )
        leaving = min(limits)[2]
        pivot, basis[leaving] = rows[leaving], column
        for index, row in enumerate(rows):
            if index != leaving and column in row:
                consume_budget(1 + (len(row) + len(pivot)) // 12)
                rows[index] = _eliminate_column(row, pivot, column)
        cost = _eliminate_column(cost, pivot, column)
    solved = ((column, row) for column, row in zip(basis, rows, strict=True) if column >= 0)
    return {column: Fraction(row[_TARGET], row[column]) for column, row in solved if _TARGET in row}
