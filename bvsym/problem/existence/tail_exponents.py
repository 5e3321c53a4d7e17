"""Tail exponents of unpenalised least-squares weights.

The weights are large only on nearly singular designs. If the probability of lying within r of a singular
configuration is r^c, and the weights grow there as r^-g, they have moments only of orders below c / g. A
`MomentLimit` is that ratio for one kind of singular configuration, and the smallest one decides.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, product

import sympy
from flint import acb, arb, arb_mat
from sympy import Expr

from bvsym.precision import working_precision
from bvsym.problem.formulas.breakpoints import (
    Piece,
    get_window,
    is_entire,
    split_interval,
    split_support,
)
from bvsym.problem.formulas.call_budget import run_with_call_budget
from bvsym.problem.formulas.distributions import Distribution, Normal
from bvsym.problem.formulas.enclosures import (
    compile_ball_function,
    estimate_vanishing_order,
    to_ball,
    to_complex_ball,
)
from bvsym.problem.formulas.linear_independence import (
    are_independent,
    find_coordinates,
    get_monomial_powers,
    get_polynomial_degree,
)
from bvsym.problem.formulas.parser import X
from bvsym.problem.formulas.printing import format_point
from bvsym.problem.formulas.zeros import find_zeros
from bvsym.problem.regression import Problem

_NEARLY_SINGULAR_CAUSE = "the design is nearly singular and the responses are outside its column space"


@dataclass(frozen=True)
class MomentLimit:
    """No moment of this order or above exists, because of the data sets on which `cause` holds."""

    order: Expr
    cause: str


@dataclass(frozen=True)
class TailBounds:
    """The moment limits that were found; `complete` says that there are no others."""

    limits: tuple[MomentLimit, ...] = ()
    complete: bool = True


def analyze_noise_tail(problem: Problem) -> TailBounds:
    """Return the tail bounds of the weights that are fitted to noise alone."""
    basis, n, distribution, basis_size = problem.basis, problem.n, problem.inputs, len(problem.basis)
    if problem.underdetermined and n == 1:
        return TailBounds(
            complete=any(_is_bounded_away_from_zero(function, distribution) for function in basis)
        )
    if not any(are_independent([piece]) for piece in split_support(basis, distribution)):
        return TailBounds(complete=False)  # close points then make the design exactly singular
    if problem.underdetermined:
        return TailBounds((MomentLimit(sympy.S.One, "two points nearly coincide"),), complete=False)
    limits = (
        [MomentLimit((n - 1) / (basis_size - 1), "all points lie close together")] if basis_size > 1 else []
    )
    if get_polynomial_degree(basis) is not None:
        return TailBounds(tuple(limits))
    flat, complete = _find_flat_points(basis, distribution)
    for point, orders in flat:
        # Each point that stays away from the flat point rules out one of the combinations flattest there.
        limits += [
            MomentLimit(
                (n - distant_count) / order,
                f"the points lie near x = {format_point(point)}, where the basis is flat",
            )
            for distant_count, order in enumerate(reversed(orders))
            if order > 0
        ]
    return TailBounds(tuple(limits), complete)


def analyze_signal_tail(problem: Problem) -> TailBounds:
    """Return the tail bounds of the weights that are fitted to the target without noise."""
    basis, n, distribution, basis_size = problem.basis, problem.n, problem.inputs, len(problem.basis)
    powers = get_monomial_powers(basis)
    if problem.underdetermined and n == 1:
        return analyze_noise_tail(problem)
    if find_coordinates(problem.target, basis) is not None or powers == (0,):
        return TailBounds()
    if problem.underdetermined:
        # The fit of least norm is no larger than the polynomial through the points.
        contains = all(find_coordinates(X**power, basis) is not None for power in range(n))
        return _analyze_nonsmooth_points(problem, range(n)) if contains else TailBounds(complete=False)
    if basis_size == 1:
        return _analyze_single_function(problem)
    if get_polynomial_degree(basis) is not None or _is_chebyshev_system(basis, distribution):
        return _analyze_nonsmooth_points(problem, range(basis_size))
    if powers is not None:
        return _analyze_monomials(problem, powers)
    return _analyze_fourier_basis(problem) or _analyze_singular_designs(problem)


def analyze_growth_tail(problem: Problem) -> TailBounds:
    """A target that grows as exp(c z^2) has, under Gaussian inputs, moments only of order below 1 / (2 c)."""
    distribution, limits = problem.inputs, []
    if all(function.is_polynomial(X) for function in problem.basis):
        with working_precision(200):
            target = compile_ball_function(problem.target)
            for side, order in product((-1, 1), (1, 2)):
                far = {
                    z: to_complex_ball(distribution.centre + side * z * distribution.scale)
                    for z in (10**3, 10**4)
                }
                if all(abs(target(x)).log() * order > 0.501 * z**2 for z, x in far.items()):
                    limits.append(
                        MomentLimit(
                            sympy.Integer(order), "a point lies in the tail, where the target grows too fast"
                        )
                    )
    return TailBounds(tuple(limits), complete=False)


def _analyze_single_function(problem: Problem) -> TailBounds:
    """The weight is large if all points are near zeros of the basis function that the target lacks."""
    (function,), distribution = problem.basis, problem.inputs
    flat, complete = _find_flat_points(problem.basis, distribution)
    flattest = max((order for _, (order,) in flat), default=0)
    limits = []
    for point in {point for point, _ in flat}:
        for piece, side in _get_adjacent_pieces(
            point, split_support([function, problem.target], distribution)
        ):
            order, target_order = (
                estimate_vanishing_order(formula, point, side) for formula in piece.formulas
            )
            if order is None or target_order is None:
                complete = False
            elif target_order < order:
                cause = f"all points lie near zeros of the basis function, such as x = {format_point(point)}"
                limits.append(
                    MomentLimit((1 / order + (problem.n - 1) / flattest) / (1 - target_order / order), cause)
                )
    return TailBounds(tuple(limits), complete)


def _analyze_monomials(problem: Problem, powers: tuple[int, ...]) -> TailBounds:
    low, high = problem.inputs.support
    tail = _analyze_nonsmooth_points(problem, range(len(powers)), at_origin=powers)
    if low >= 0 or high <= 0 or powers[-1] - powers[0] == len(powers) - 1:
        return tail
    if len({power % 2 for power in powers}) > 1:
        return (
            tail
            if len(powers) == 2
            else TailBounds(tail.limits + _analyze_singular_designs(problem).limits, complete=False)
        )
    # The basis cannot tell x from -x, so the part of the target that can acts as noise.
    radius = min(-low, high, 10**6)
    mismatch = problem.target - (-1) ** powers[0] * problem.target.xreplace({X: -X})
    if not are_independent(split_interval((mismatch,), sympy.S.Zero, sympy.Min(radius, 4)) or ()) and (
        is_entire(mismatch)
        or not are_independent(split_interval((mismatch,), sympy.S.Zero, sympy.S(radius)) or ())
    ):
        return tail
    mirrored = MomentLimit(
        (problem.n - 1) / (len(powers) - 1), f"the points lie near some x and -x: {_NEARLY_SINGULAR_CAUSE}"
    )
    return TailBounds((*tail.limits, mirrored), tail.complete)


def _analyze_fourier_basis(problem: Problem) -> TailBounds | None:
    """Return the tail bounds for a trigonometric basis, or None for any other.

    The ends of the support may be one period apart.
    """
    basis, target, distribution = problem.basis, problem.target, problem.inputs
    basis_size = len(basis)
    rates = [
        abs(trigonometric.args[0].diff(X))
        for item in basis
        for trigonometric in item.atoms(sympy.sin, sympy.cos)
    ]
    if basis_size % 2 == 0 or not rates or any(rate.has(X) for rate in rates):
        return None
    rate = min(filter(None, rates), default=sympy.S.One)
    harmonics = [
        trigonometric(k * rate * X)
        for k in range(1, basis_size // 2 + 1)
        for trigonometric in (sympy.sin, sympy.cos)
    ]
    if any(find_coordinates(trigonometric, basis) is None for trigonometric in (sympy.S.One, *harmonics)):
        return None
    (low, high), period = distribution.support, 2 * sympy.pi / rate
    tail, shifted = _analyze_nonsmooth_points(problem, range(basis_size)), target.xreplace({X: X - period})
    if high - low < period or (is_entire(target) and (shifted - target).expand() == 0):
        return tail
    if high - low > period:
        return None
    first, *_, last = split_support([target], distribution) * 2
    wrapped = Piece(high, high + period, (first.formulas[0].xreplace({X: X - period}),))
    departure = _find_unmatched_order(high, [(last, -1), (wrapped, 1)], range(basis_size))
    if departure is None or departure >= basis_size - 1:
        return TailBounds(tail.limits, tail.complete and departure is not None)
    cause = "the points lie near the ends of the range, which the basis joins and the target does not"
    return TailBounds(
        (*tail.limits, MomentLimit(problem.n / (basis_size - 1 - departure), cause)), tail.complete
    )


def _analyze_nonsmooth_points(
    problem: Problem, regular_powers: Sequence[int], at_origin: Sequence[int] | None = None
) -> TailBounds:
    """Return the limits from points where the target's expansion has a term outside `regular_powers`."""
    target, distribution = problem.target, problem.inputs
    pieces = split_support([target], distribution)
    points = {piece.low for piece in pieces[1:]}
    points |= {
        end for piece in pieces for end, _ in piece.ends if not _is_analytic_at(piece.formulas[0], end)
    }
    if at_origin and distribution.support[0] <= 0 <= distribution.support[1]:
        points.add(sympy.S.Zero)
    limits, complete = [], True
    for point in points:
        powers = at_origin if at_origin and point == 0 else regular_powers
        departure = _find_unmatched_order(point, _get_adjacent_pieces(point, pieces), powers)
        if departure is None:
            complete = False
            continue
        cause = f"the points lie near x = {format_point(point)}, where the basis cannot match the target"
        limits += [
            MomentLimit((problem.n - distant_count) / (power - departure), cause)
            for distant_count, power in enumerate(reversed(powers))
            if power > departure
        ]
    return TailBounds(tuple(limits), complete)


def _is_analytic_at(formula: Expr, point: Expr) -> bool:
    with working_precision(200):
        return is_entire(formula) or bool(
            compile_ball_function(formula)(acb(to_ball(point) + arb(0, 2**-100))).is_finite()
        )


def _find_unmatched_order(point: Expr, sides: list[tuple[Piece, int]], powers: Sequence[int]) -> Expr | None:
    """Return the least order in the target's expansion at `point` that no combination of `powers` matches."""
    derivatives = [piece.formulas[0] for piece, _ in sides]
    for power in range(powers[-1] + 1):
        orders = [
            estimate_vanishing_order(derivative, point, side)
            for derivative, (_, side) in zip(derivatives, sides, strict=True)
        ]
        known = [order for order in orders if order is not None]
        if len(known) < len(orders):
            return None
        least = min(known)
        if least < 0 or (least == 0 and power not in powers):
            return power + least
        if len(sides) == 2:
            jump_order = estimate_vanishing_order(
                derivatives[1] - derivatives[0].xreplace({X: 2 * point - X}), point, 1
            )
            if jump_order is None or jump_order == 0:
                return jump_order if jump_order is None else sympy.Integer(power)
        derivatives = [derivative.diff(X) for derivative in derivatives]
    return sympy.oo


def _get_adjacent_pieces(point: Expr, pieces: Sequence[Piece]) -> list[tuple[Piece, int]]:
    return [(piece, -1) for piece in pieces if piece.low < point <= piece.high] + [
        (piece, 1) for piece in pieces if piece.low <= point < piece.high
    ]


def _is_bounded_away_from_zero(formula: Expr, distribution: Distribution) -> bool:
    has_bounded_inverse = not isinstance(distribution, Normal) or formula.is_polynomial(X)
    return bool(
        has_bounded_inverse
        and is_entire(formula)
        and find_zeros(formula, *distribution.support) == frozenset()
    )


def _compute_wronskian(basis: Sequence[Expr]) -> Expr | None:
    if len(basis) == 1:
        return basis[0]
    return run_with_call_budget(
        lambda: sympy.factor(sympy.trigsimp(sympy.wronskian(basis, X, "berkowitz").expand()))
    )


def _is_chebyshev_system(basis: Sequence[Expr], distribution: Distribution) -> bool:
    """Whether `basis` is an extended Chebyshev system, whose fits to a smooth target are bounded."""
    if isinstance(distribution, Normal) or len(basis) > 5:
        return False
    pieces = split_support(basis, distribution)
    if len(pieces) > 1:
        return False

    def has_no_zero(formula: Expr | None) -> bool:
        if (
            formula is None
            or find_zeros(formula, *distribution.support)
            or len(split_support([formula], distribution)) > 1
        ):
            return False
        return all(estimate_vanishing_order(formula, end, side) == 0 for end, side in pieces[0].ends)

    ordered = sorted(pieces[0].formulas, key=lambda function: not has_no_zero(function))
    return all(
        has_no_zero(_compute_wronskian(ordered[:basis_size])) for basis_size in range(1, len(basis) + 1)
    )


def _find_flat_points(
    basis: Sequence[Expr], distribution: Distribution
) -> tuple[list[tuple[Expr, list[Expr]]], bool]:
    """Return the points where combinations of `basis` vanish to excess order, and whether that is all."""
    basis = tuple(basis)
    powers = get_monomial_powers(basis)
    if powers is not None:
        inside = distribution.support[0] <= 0 <= distribution.support[1]
        return [(sympy.S.Zero, list(map(sympy.Integer, powers)))] * bool(inside), True
    if all(is_entire(item) and find_coordinates(item.diff(X), basis) is not None for item in basis):
        return [], True  # a shift maps the span to itself, so no point is special
    flat_points, pieces = [], split_support(basis, distribution)
    complete = not isinstance(distribution, Normal) or all(
        formula.is_polynomial(X) for piece in pieces for formula in piece.formulas
    )
    for piece in pieces:
        wronskian = _compute_wronskian(piece.formulas)
        if wronskian is None or not are_independent([piece]):
            complete = False
            continue
        points = find_zeros(wronskian, piece.low, piece.high)
        if points is None:
            low, high = get_window(distribution)
            points, complete = find_zeros(wronskian, max(low, piece.low), min(high, piece.high)), False
        for point in {*(points or ()), *(end for end, _ in piece.ends)}:
            orders = _compute_vanishing_orders(piece.formulas, point, -1 if point == piece.high else 1)
            if orders is None or (
                point in (points or ()) and orders[-1] <= len(basis) - 1 and len(basis) > 1
            ):
                complete = False
            elif orders[-1] > len(basis) - 1:
                flat_points.append((point, orders))
    return flat_points, complete


def _compute_vanishing_orders(basis: Sequence[Expr], point: Expr, side: int) -> list[Expr] | None:
    """The orders to which combinations of the basis can vanish at `point`, by elimination."""
    if len(basis) == 1:
        order = estimate_vanishing_order(basis[0], point, side)
        return None if order in (None, sympy.oo) else [order]
    orders: list[Expr] = []
    reduced: list[list[acb]] = []
    with working_precision(1000):
        for order in range(len(basis) + 12):
            row = [compile_ball_function(function)(to_complex_ball(point)) for function in basis]
            if not all(entry.is_finite() for entry in row):
                return None
            for earlier in reduced:
                pivot = max(range(len(row)), key=[abs(entry).mid() for entry in earlier].__getitem__)
                row = [a - b * row[pivot] / earlier[pivot] for a, b in zip(row, earlier, strict=True)]
            if any(abs(entry) > (1e-60 if point.is_Float else 0) for entry in row):
                orders.append(sympy.Integer(order))
                reduced.append(row)
            if len(orders) == len(basis):
                return orders
            basis = [function.diff(X) for function in basis]
    return None


def _analyze_singular_designs(problem: Problem) -> TailBounds:
    """Search for a singular design on distinct points whose column space lacks the target."""
    basis_size, distribution = len(problem.basis), problem.inputs
    if basis_size <= 6:
        with working_precision(1000):
            radius = to_ball(distribution.scale) * (3 if isinstance(distribution, Normal) else 1)
            grid = [
                to_ball(distribution.centre) + radius * (arb(index) / 3.7 + 0.13).cos() for index in range(11)
            ]
            if any(_test_singular_designs(problem, list(combinations(grid, basis_size)))):
                return TailBounds(
                    (MomentLimit(problem.n - basis_size + 1, _NEARLY_SINGULAR_CAUSE),), complete=False
                )
    return TailBounds(complete=False)


def _test_singular_designs(problem: Problem, samples: list[tuple[arb, ...]]) -> Iterator[bool]:
    functions = [
        compile_ball_function(formula, analytic=False) for formula in (*problem.basis, problem.target)
    ]

    def compute_minor(points: Sequence[arb], without: int = len(functions) - 1) -> arb:
        columns = [function for index, function in enumerate(functions) if index != without]
        return arb_mat([[function(acb(x)).real for function in columns] for x in points]).det()

    for first, second in pairwise(samples):
        if not compute_minor(first) * compute_minor(second) < 0:
            continue
        positive = compute_minor(first) > 0
        for _ in range(200):  # both ends are in decreasing order, and so is all between
            middle = tuple(((a + b) / 2).mid() for a, b in zip(first, second, strict=True))
            first, second = (middle, second) if (compute_minor(middle) > 0) == positive else (first, middle)
        scale = sum((abs(compute_minor(samples[0], column)) for column in range(len(first))), arb(0))
        *numerators, determinant = (abs(compute_minor(first, column)) for column in range(len(functions)))
        yield bool(0 < determinant < 1e-40) and any(value > scale * 1e-15 + 1e-25 for value in numerators)
