"""Enclosures of expectations over one input, by Gauss-Legendre rules with a proved error.

If an integrand is analytic and at most M in size in the Bernstein ellipse r of an interval, the n-point rule
errs by at most (64/15) M r^(2 - 2n) / (r^2 - 1) on [-1, 1] (Trefethen, Approximation Theory and Approximation
Practice, theorem 19.3). All products of two lists of formulas share one set of nodes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import ceil, log, sqrt

import sympy
from flint import acb, arb, arb_mat, ctx
from sympy import Expr

from bvsym.precision import working_precision
from bvsym.problem import Distribution, Normal, X
from bvsym.problem.formulas.breakpoints import Piece, get_window, is_entire, split_interval
from bvsym.problem.formulas.enclosures import compile_ball_function, enclose_ellipse, to_ball
from bvsym.problem.formulas.growth import Envelope, find_envelope
from bvsym.problem.formulas.mesh import MIN_PANEL_WIDTH, subdivide_piece
from bvsym.problem.formulas.zeros import ROOT_DIGITS

_ELLIPSES = (2, 4, 10, 40, 400)
_MAX_POLE_ORDER = 6


@dataclass(frozen=True)
class _Panel:
    low: arb
    high: arb
    node_count: int


def get_density(distribution: Distribution) -> Expr:
    if isinstance(distribution, Normal):
        score = (X - distribution.centre) / distribution.scale
        return sympy.exp(-(score**2) / 2) / (distribution.scale * sympy.sqrt(2 * sympy.pi))
    return 1 / (2 * distribution.scale)


@lru_cache(maxsize=256)
def get_gauss_rule(count: int, precision: int) -> tuple[tuple[arb, ...], ...]:
    """Return the nodes and the weights of the Gauss-Legendre rule on [-1, 1]."""
    with working_precision(precision):
        return tuple(zip(*(arb.legendre_p_root(count, k, weight=True) for k in range(count)), strict=True))


def bound_gaussian_tail(bound: Envelope, radius: int) -> arb:
    """Return the integral of c exp(a |z|) against a standard Gaussian over |z| > `radius`."""
    size, rate = map(to_ball, bound)
    return size * (rate**2 / 2).exp() * ((radius - rate) / arb(2).sqrt()).erfc()


def find_gaussian_radius(bound: Envelope, precision: int) -> int:
    """Return the number of standard deviations, at least 8, beyond which the tail is below 2^-precision."""
    size, rate = float(to_ball(bound[0]).max(1).log()), float(bound[1])
    return max(8, ceil(rate + sqrt(rate**2 + 2 * (size + precision * log(2)))))


def truncate_support(
    formulas: Sequence[Expr], distribution: Distribution, precision: int
) -> tuple[Expr, Expr, arb] | None:
    """Return a bounded range, and a bound on the integral of any product of two `formulas` outside it."""
    if not isinstance(distribution, Normal):
        return *distribution.support, arb(0)
    envelopes = [envelope for formula in formulas if (envelope := find_envelope(formula, distribution))]
    if len(envelopes) < len(formulas):
        return None
    bound = sum(size for size, _ in envelopes) ** 2, 2 * max(rate for _, rate in envelopes)
    radius = find_gaussian_radius(bound, precision)
    low, high = (distribution.centre + side * radius * distribution.scale for side in (-1, 1))
    return low, high, bound_gaussian_tail(bound, radius)


def enclose_products(
    left: Sequence[Expr],
    right: Sequence[Expr],
    distribution: Distribution,
    precision: int,
    bounds: tuple[Expr, Expr] = (-sympy.oo, sympy.oo),
) -> arb_mat | None:
    """Enclose E[l r] for each l of `left` and r of `right` to about 2^-precision; None if that fails.

    Inputs outside `bounds` contribute nothing.
    """
    formulas = tuple(dict.fromkeys((*left, *right)))
    with working_precision(precision + 30):
        support = truncate_support(formulas, distribution, precision)
        if support is None:
            return None
        low, high, error = support
        total = arb_mat(len(left), len(right))
        for piece in split_interval(formulas, low, high) or ():
            start, end = max(piece.low, bounds[0]), min(piece.high, bounds[1])
            if start >= end:
                continue
            integrand = _Integrand(Piece(start, end, piece.formulas), formulas, left, right, distribution)
            plan = integrand.plan_panels(precision)
            if plan is None:
                return None
            total += integrand.sum_panels(plan[0])
            error += plan[1]
        return arb_mat([[entry + arb(0, error.abs_upper()) for entry in row] for row in total.tolist()])


def estimate_expectation(formula: Expr, distribution: Distribution) -> arb:
    """Return E[formula] by two Gauss rules on a resolving mesh. The radius is an estimate, not a bound."""
    total, formulas = arb(0), tuple(dict.fromkeys((formula, sympy.S.One)))
    with working_precision(400):
        support = truncate_support(formulas, distribution, 200) or get_window(distribution)
        for piece in split_interval(formulas, *support[:2]) or ():
            offsets = subdivide_piece(piece, distribution)
            if offsets is None:
                return arb("nan")
            integrand = _Integrand(piece, formulas, [formula], [sympy.S.One], distribution)
            low, length = to_ball(piece.low), to_ball(piece.high - piece.low)
            for start, end in pairwise(offsets):
                coarse, fine = (
                    integrand.sum_panels([_Panel(low + length * start, low + length * end, count)])[0, 0]
                    for count in (20, 28)
                )
                is_resolved = end - start > MIN_PANEL_WIDTH
                total += fine + arb(0, 2 * abs(fine - coarse) + (0 if is_resolved else abs(fine)))
    return total


class _Integrand:
    """The products of `left` and `right`, times the density, on one piece."""

    def __init__(
        self,
        piece: Piece,
        formulas: Sequence[Expr],
        left: Sequence[Expr],
        right: Sequence[Expr],
        distribution: Distribution,
    ) -> None:
        self.piece = piece
        self.sides = [[formulas.index(formula) for formula in side] for side in (left, right)]
        self.formulas = (*piece.formulas, get_density(distribution))
        self.analytic_functions = list(map(compile_ball_function, self.formulas))
        self.real_functions = [compile_ball_function(formula, analytic=False) for formula in self.formulas]

    def plan_panels(self, precision: int) -> tuple[list[_Panel], arb] | None:
        """Return panels that cover the piece, and the total error of their rules; None past the budget."""
        tolerance, max_nodes = arb(2) ** -(precision + 10), 24 + precision // 2
        panels, error, budget = [], arb(0), 40_000 + precision**2
        for end in (end for end, _ in self.piece.ends if end.is_Float):  # only near the true breakpoint
            offset = arb(10) ** (40 - ROOT_DIGITS)
            error += offset * self._bound_on_interval(to_ball(end) + arb(0, offset))
        pending = [(to_ball(self.piece.low), to_ball(self.piece.high), 0)]
        while pending:
            low, high, depth = pending.pop()
            size = self._bound_on_interval(low.union(high))
            if size * (high - low) < tolerance:
                error += size * (high - low)
                continue
            node_count = self._count_nodes(low, high, tolerance)
            budget -= 10 + (node_count if node_count <= max_nodes else 0)
            if budget < 0 or depth > precision + 25:
                return None
            if node_count <= max_nodes:
                panels.append(_Panel(low, high, node_count))
                error += tolerance
            else:
                middle = ((low + high) / 2).mid()
                pending += [(low, middle, depth + 1), (middle, high, depth + 1)]
        return panels, error

    def sum_panels(self, panels: Sequence[_Panel]) -> arb_mat:
        left, right = self.sides
        total = arb_mat(len(left), len(right))
        for panel in panels:
            centre, radius = (panel.low + panel.high) / 2, (panel.high - panel.low) / 2
            nodes, weights = get_gauss_rule(panel.node_count, ctx.prec)
            points = [acb(centre + radius * node) for node in nodes]
            *values, densities = ([function(x).real for x in points] for function in self.real_functions)
            masses = [weight * density * radius for weight, density in zip(weights, densities, strict=True)]
            weighted = [[a * b for a, b in zip(values[index], masses, strict=True)] for index in right]
            total += arb_mat([values[index] for index in left]) * arb_mat(weighted).transpose()
        return total

    def _count_nodes(self, low: arb, high: arb, tolerance: arb) -> int:
        """Return a number of nodes for which the error on the interval is proved below `tolerance`."""
        best_count, radius = 10**9, (high - low) / 2
        for ellipse in _ELLIPSES:
            box = enclose_ellipse((low + high) / 2, radius, ellipse)
            size = self._bound_products([function(box) for function in self.analytic_functions])
            if not size.is_finite():
                break
            excess = (5 * size * radius / (ellipse**2 - 1) / tolerance).abs_upper().max(1).log()
            count = ceil(min(float(excess), 1e9) / (2 * log(ellipse))) + 2
            if count >= best_count:
                break
            best_count = count
        return -(-best_count // 8) * 8  # few distinct rules are computed

    def _bound_on_interval(self, interval: arb) -> arb:
        values = [function(acb(interval)) for function in self.real_functions]
        for index, value in enumerate(values):
            for end, _ in () if value.is_finite() else self.piece.ends:
                if interval.overlaps(to_ball(end)) and (quotient := _cancel_zeros(self.formulas[index], end)):
                    values[index] = quotient(acb(interval.union(to_ball(end))))
        return self._bound_products(values)

    def _bound_products(self, values: Sequence[acb]) -> arb:
        left, right = (sum((abs(values[index]) for index in side), arb(0)) for side in self.sides)
        return (left * right * abs(values[-1])).abs_upper()


def _cancel_zeros(formula: Expr, point: Expr) -> Callable[[acb], acb] | None:
    """Return a function that encloses a quotient such as sin(x)/x on real balls that contain `point`.

    By Cauchy's mean value theorem, that is the quotient of the first derivatives that do not both vanish.
    """
    derivatives = _differentiate_quotient(formula, point)
    if derivatives is None:
        return None
    numerator, denominator = map(compile_ball_function, derivatives)
    return lambda x: numerator(x) / denominator(x)


@lru_cache(maxsize=256)
def _differentiate_quotient(formula: Expr, point: Expr) -> tuple[Expr, Expr] | None:
    numerator, denominator = formula.as_numer_denom()
    if is_entire(numerator) and is_entire(denominator):
        for _ in range(_MAX_POLE_ORDER):
            if denominator.subs(X, point) != 0:
                return numerator, denominator
            if numerator.subs(X, point) != 0:
                break
            numerator, denominator = numerator.diff(X), denominator.diff(X)
    return None
