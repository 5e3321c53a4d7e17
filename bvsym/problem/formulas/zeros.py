"""Finds all real zeros of a formula in an interval, by subdivision in ball arithmetic.

An interval is discarded only if a ball excludes zero on it. If instead a derivative of order k excludes zero,
Rolle's theorem gives the zeros of each lower derivative in turn, which separates close and multiple zeros.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise

import sympy
from flint import acb, arb, ctx
from sympy import Expr

from bvsym.errors import InputError
from bvsym.precision import working_precision
from bvsym.problem.formulas.call_budget import run_with_call_budget
from bvsym.problem.formulas.enclosures import compile_ball_function, to_ball, to_fraction
from bvsym.problem.formulas.parser import X
from bvsym.problem.formulas.printing import format_formula

MAX_ZEROS = 200
ROOT_DIGITS = 600
"""The digits of the Float that stands for a zero with no exact form."""

_ROOT_PRECISION = 2200
_SEARCH_PRECISION = 320
_MAX_DEPTH = 120
_MAX_INTERVALS = 20_000
_MAX_ORDER = 10
_UNBOUNDED_SEARCH_RADIUS = 32


@lru_cache(maxsize=256)
def find_zeros(formula: Expr, low: Expr, high: Expr) -> frozenset[Expr] | None:
    """Return the zeros from `low` to `high`, ends included; None if unknown on an unbounded range.

    A formula that vanishes identically has no isolated zero, and gives the empty set.
    """
    offset, slope_term = formula.as_independent(X, as_Add=True)
    slope, variable = slope_term.as_coeff_Mul()
    if variable == X:
        return frozenset(root for root in [-offset / slope] if low <= root <= high)
    if not formula.has(X) or formula.is_positive or formula.is_negative or isinstance(formula, sympy.exp):
        return frozenset()
    if formula.is_Pow and formula.exp.is_number:
        return find_zeros(formula.base, low, high) if formula.exp > 0 else frozenset()
    if formula.is_Mul:
        factors = [find_zeros(factor, low, high) for factor in formula.args]
        return None if None in factors else frozenset({*(zeros or ()) for zeros in factors})
    polynomial = formula.as_poly(X)
    if polynomial is not None and (polynomial.domain.is_ZZ or polynomial.domain.is_QQ):
        roots = (
            root.evalf(ROOT_DIGITS) if root.has(sympy.CRootOf) else root for root in polynomial.real_roots()
        )
        return frozenset(root for root in roots if low <= root <= high)
    if low.is_finite and high.is_finite:
        return _find_bounded_zeros(formula, low, high)
    solutions = _solve_symbolically(formula, low, high)
    if solutions is None:
        return None
    # SymPy's solver can miss a zero, so its answer is checked on a wide interval.
    start, end = sympy.Max(low, -_UNBOUNDED_SEARCH_RADIUS), sympy.Min(high, _UNBOUNDED_SEARCH_RADIUS)
    return solutions | _find_bounded_zeros(formula, start, end) if start < end else solutions


def _solve_symbolically(formula: Expr, low: Expr, high: Expr) -> frozenset[Expr] | None:
    solved = run_with_call_budget(lambda: sympy.solveset(formula, X, sympy.Interval(low, high)), 400_000)
    return (
        frozenset(solved or ()) if isinstance(solved, sympy.FiniteSet) or solved == sympy.EmptySet else None
    )


def _find_bounded_zeros(formula: Expr, low: Expr, high: Expr) -> frozenset[Expr]:
    with working_precision(_ROOT_PRECISION):
        roots = _ZeroSearch(formula).isolate_zeros(to_ball(low).mid(), to_ball(high).mid())
        forms = [_identify_root(root, (low, high)) for root in roots]
        if any(form.is_Float for form in forms):
            candidates = (low, high, *(_solve_symbolically(formula, low, high) or ()))
            forms = [_identify_root(root, candidates) for root in roots]
    return frozenset(forms)


def _identify_root(root: arb, candidates: tuple[Expr, ...]) -> Expr:
    """Return the candidate, simple fraction or multiple of pi that equals `root`, or else a long Float."""
    guesses = (
        sympy.Rational(to_fraction(root / to_ball(unit)).limit_denominator(1000)) * unit
        for unit in (sympy.S.One, sympy.pi)
    )
    for form in (*candidates, *guesses):
        if abs(to_ball(form) - root.mid()) < root.rad() + arb(10) ** (40 - ROOT_DIGITS):
            return form
    return sympy.Rational(to_fraction(root)).evalf(ROOT_DIGITS)


class _ZeroSearch:
    def __init__(self, formula: Expr) -> None:
        self._derivatives = [formula]
        self._functions: dict[tuple[int, int], Callable[[acb], acb]] = {}

    def isolate_zeros(self, low: arb, high: arb) -> list[arb]:
        """Return a ball around each zero from `low` to `high`, in increasing order."""
        samples = (self._evaluate(0, low + (high - low) * arb(k).sin()) for k in (0.3, 0.7, 1.1))
        if all(value.is_finite() and value.contains(0) for value in samples):
            return []
        roots: list[arb] = []
        pending = [(low, high, 0)]
        for _ in range(_MAX_INTERVALS):
            if not pending:
                return roots
            start, end, depth = pending.pop()
            order = self._find_nonzero_derivative(start, end, min(1 + depth // 4, _MAX_ORDER))
            if order is None and depth < _MAX_DEPTH:
                middle = ((start + end) / 2).mid()
                pending += [(middle, end, depth + 1), (start, middle, depth + 1)]
                continue
            for root in (
                self._resolve_singular(start, end) if order is None else self._descend(order, start, end)
            ):
                if not (roots and abs(root - roots[-1]).abs_lower() < _get_tolerance()):
                    roots.append(root)
            if len(roots) > MAX_ZEROS:
                break
        raise InputError(
            f"cannot list the zeros of {format_formula(self._derivatives[0])}: "
            f"it has more than {MAX_ZEROS} in the range, or they are too close to separate"
        )

    def _evaluate(self, order: int, x: arb) -> arb:
        """Enclose the derivative of `order` on `x`. The ball is not finite unless it is real and analytic."""
        while len(self._derivatives) <= order:
            self._derivatives.append(self._derivatives[-1].diff(X))
        key = (order, ctx.prec)
        if key not in self._functions:
            self._functions[key] = compile_ball_function(self._derivatives[order])
        return self._functions[key](acb(x)).real

    def _find_nonzero_derivative(self, start: arb, end: arb, max_order: int) -> int | None:
        """Return the least order whose derivative has no zero on the interval, or None."""
        with working_precision(_SEARCH_PRECISION):
            interval = start.union(end)
            for order in range(max_order + 1):
                value = self._evaluate(order, interval)
                if not value.is_finite():
                    return 0 if order == 0 and self._excludes_zero(interval) else None
                if not value.contains(0):
                    return order
                # The mean value form is narrower where terms cancel.
                slope = self._evaluate(order + 1, interval)
                if abs(self._evaluate(order, interval.mid())) > abs(slope) * interval.rad():
                    return order
        return None

    def _excludes_zero(self, interval: arb) -> bool:
        """Whether the formula has no zero on `interval`, on which it need not be analytic."""
        value = compile_ball_function(self._derivatives[0], analytic=False)(acb(interval))
        return bool(value.is_finite() and not value.contains(0))

    def _descend(self, order: int, start: arb, end: arb) -> list[arb]:
        """Return the zeros on an interval where the derivative of `order` has none."""
        roots: list[arb] = []
        for lower_order in reversed(range(order)):
            roots = list(self._iter_monotone_zeros(lower_order, [start, *roots, end]))
        return roots

    def _iter_monotone_zeros(self, order: int, points: list[arb]) -> Iterator[arb]:
        """Yield the zeros of the derivative of `order`, which is monotone between consecutive `points`."""
        signs = [self._get_sign(order, point) for point in points]
        if signs[0] == 0:
            yield points[0]
        for (left, right), (left_sign, right_sign) in zip(pairwise(points), pairwise(signs), strict=True):
            if left_sign * right_sign < 0:
                yield self._refine_root(order, left, right, left_sign)
            elif right_sign == 0:
                yield right

    def _get_sign(self, order: int, point: arb) -> int:
        value = self._evaluate(order, point + arb(0, _get_tolerance()))
        return int(value > 0) - int(value < 0)

    def _refine_root(self, order: int, left: arb, right: arb, left_sign: int) -> arb:
        """Return the only zero between `left` and `right`, by Newton's method safeguarded by bisection."""
        point = ((left + right) / 2).mid()
        for _ in range(_ROOT_PRECISION):
            sign = self._get_sign(order, point)
            if sign == 0:
                break
            left, right = (point, right) if sign == left_sign else (left, point)
            step = point - self._evaluate(order, point) / self._evaluate(order + 1, point)
            point = (step if left < step < right else (left + right) / 2).mid()
        return point

    def _resolve_singular(self, start: arb, end: arb) -> list[arb]:
        """Return the zero, if any, of a tiny interval with a pole, a branch point or a very flat zero."""
        function = compile_ball_function(self._derivatives[0], analytic=False)
        if any(abs(function(acb(point))) < 2**-20 for point in (start, end)):
            return [start.union(end) + arb(0, 16 * (end - start))]
        return []


def _get_tolerance() -> arb:
    """Return the distance below which two points are taken to be equal."""
    return arb(10) ** (20 - ROOT_DIGITS)
