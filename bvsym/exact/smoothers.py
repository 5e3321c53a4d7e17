"""The matrix that maps responses to least-squares weights, in rational or in ball arithmetic."""

from collections.abc import Sequence
from typing import Any

import sympy
from flint import arb, arb_mat, fmpq, fmpq_mat
from sympy import Expr

from bvsym.exact.numbers import Matrix, Number
from bvsym.problem import Status
from bvsym.problem.formulas.enclosures import to_ball

type FlintMatrix = Any
"""An `fmpq_mat` or an `arb_mat`; the two have the same operations."""


def to_flint_matrix(rows: Sequence[Sequence[Expr]], is_rational: bool) -> FlintMatrix:
    if is_rational:
        return fmpq_mat([[fmpq(entry.p, entry.q) for entry in row] for row in rows])
    return arb_mat([list(map(to_ball, row)) for row in rows])


def to_number(value: fmpq | arb) -> Number:
    if isinstance(value, arb):
        return Number(value, Status.CERTIFIED)
    return Number(sympy.Rational(int(value.p), int(value.q)))


def to_numbers(matrix: FlintMatrix) -> Matrix:
    return [list(map(to_number, row)) for row in matrix.tolist()]


def compute_smoother(
    rows: Sequence[Sequence[Expr]], ridge: Expr, is_penalized: Sequence[bool], is_rational: bool
) -> FlintMatrix | None:
    """Return W such that W y are the weights for the design `rows` and the responses y.

    Of all minimisers, W gives the one whose penalised weights have the least norm. The result is None if
    the working precision is too low to prove the rank of the design.
    """
    size, design = len(is_penalized), to_flint_matrix(rows, is_rational)
    mask = sympy.diag(*map(int, is_penalized))
    normal = design.transpose() * design + to_flint_matrix((ridge * mask).tolist(), is_rational)
    pivots = _find_pivots(normal)
    if not is_rational and len(pivots) < (size if ridge != 0 else _bound_rank(rows)):
        return None
    system, right_side = normal, design.transpose()
    if len(pivots) < size:  # minimise the norm subject to the independent normal equations
        equations, columns = normal.tolist(), right_side.tolist()
        top = [[*map(int, mask.row(i)), *(equations[j][i] for j in pivots)] for i in range(size)]
        system = type(normal)([*top, *([*equations[j], *[0] * len(pivots)] for j in pivots)])
        right_side = type(normal)([[0] * len(rows)] * size + [columns[j] for j in pivots])
    try:
        return type(normal)(system.solve(right_side).tolist()[:size])
    except ZeroDivisionError:
        return None


def _bound_rank(rows: Sequence[Sequence[Expr]]) -> int:
    """Return an upper bound on the rank: the number of distinct nonzero rows, or columns if that is less."""
    return min(
        len({tuple(line) for line in lines if any(entry != 0 for entry in line)})
        for lines in (rows, list(zip(*rows, strict=True)))
    )


def _find_pivots(matrix: FlintMatrix) -> list[int]:
    """Return indices of provably independent rows of the positive semidefinite `matrix`, by elimination."""
    entries, pivots = matrix.tolist(), []
    remaining = list(range(len(entries)))
    while candidates := [index for index in remaining if entries[index][index] > 0]:
        pivot = candidates[0]
        pivots.append(pivot)
        remaining.remove(pivot)
        for row in remaining:
            factor = entries[row][pivot] / entries[pivot][pivot]
            for column in remaining:
                entries[row][column] -= factor * entries[pivot][column]
    return pivots
