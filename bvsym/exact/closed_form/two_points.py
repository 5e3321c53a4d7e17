"""The line through two points, for a target that is piecewise a sum of powers times exponentials."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise

import sympy
from sympy import Expr

from bvsym.exact.expectations import split_exactly
from bvsym.exact.exponentials import ExponentialSum, NotExponentialSumError, U, V, rewrite_as_real
from bvsym.exact.method import Part, Request, Step, WeightMoments
from bvsym.exact.numbers import Number, compute_covariance, shorten_form
from bvsym.problem import Normal, Problem, X
from bvsym.problem.formulas.breakpoints import Piece
from bvsym.problem.formulas.linear_independence import get_polynomial_degree

MAX_PIECES = 8
_HALF = sympy.S.Half


@dataclass(frozen=True)
class _Strip:
    """An integrand after the midpoint u is integrated out, for v from `low` to `high`."""

    integrand: ExponentialSum
    low: Expr
    high: Expr


def solve_two_point_line(problem: Problem, request: Request) -> WeightMoments | None:
    if problem.n != 2 or problem.ridge != 0 or get_polynomial_degree(problem.basis) != 1:
        return None
    pieces = split_exactly((problem.target,), *problem.inputs.support)
    if pieces is None or len(pieces) > (1 if isinstance(problem.inputs, Normal) else MAX_PIECES):
        return None
    names = ["a", "b", *(["aa", "ab", "bb"] if Part.COVARIANCE in request.parts else [])]
    strips: dict[str, list[_Strip]] = {name: [] for name in names}
    try:
        for left, right in combinations_with_replacement(pieces, 2):
            line = _build_line(left, right)
            for name in names:
                integrand = line[name] if len(name) == 1 else line[name[0]] * line[name[1]]
                strips[name] += _integrate_midpoint(integrand, left, right, problem)
    except NotExponentialSumError:
        return None
    means = {name: _integrate_half_distance(strips[name], problem) for name in names}
    mean = [Number(means["b"]), Number(means["a"])]
    matrices = {}
    if "aa" in means:
        second = [[Number(means[name]) for name in row] for row in (("bb", "ab"), ("ab", "aa"))]
        matrices[Part.COVARIANCE] = compute_covariance(second, mean)
    return WeightMoments(
        (sympy.S.One, X), mean, matrices, steps=lambda: _build_steps(problem, pieces, strips, means)
    )


def _build_line(left: Piece, right: Piece) -> dict[str, ExponentialSum]:
    """Slope and intercept, for points at u - v and u + v."""
    first = ExponentialSum.from_formula(left.formulas[0].xreplace({X: U - V}))
    second = ExponentialSum.from_formula(right.formulas[0].xreplace({X: U + V}))
    slope = (second - first).multiply_by_monomial(_HALF, v_power=-1)
    return {
        "a": slope,
        "b": (first + second).multiply_by_monomial(_HALF)
        - slope.multiply_by_monomial(sympy.S.One, u_power=1),
    }


def _integrate_midpoint(f: ExponentialSum, left: Piece, right: Piece, problem: Problem) -> Iterator[_Strip]:
    distribution = problem.inputs
    if isinstance(distribution, Normal):
        yield _Strip(
            f.integrate_gaussian_u(distribution.centre, distribution.scale**2 / 2), -sympy.oo, sympy.oo
        )
        return
    example = problem.get_generic_values()

    def evaluate_generic(value: Expr) -> Expr:
        return value.xreplace(example)

    nearest = sympy.S.Zero if left is right else (right.low - left.high) / 2
    corners = (right.low - left.low) / 2, (right.high - left.high) / 2
    for low, high in pairwise(sorted({nearest, *corners, (right.high - left.low) / 2}, key=evaluate_generic)):
        start = (left.low, 1) if evaluate_generic(low) >= evaluate_generic(corners[0]) else (right.low, -1)
        end = (right.high, -1) if evaluate_generic(low) >= evaluate_generic(corners[1]) else (left.high, 1)
        # Both orders of the points, times the Jacobian 2, times the density 1 / (2 scale)^2.
        yield _Strip(f.integrate_u(start, end).multiply_by_monomial(1 / distribution.scale**2), low, high)


def _integrate_half_distance(strips: list[_Strip], problem: Problem) -> Expr:
    distribution = problem.inputs
    if isinstance(distribution, Normal):
        (strip,) = strips
        total = strip.integrand.integrate_gaussian_v(
            sympy.S.Zero, distribution.scale**2 / 2, strip.low, strip.high
        )
    else:
        total = sympy.Add(*(strip.integrand.integrate_v(strip.low, strip.high) for strip in strips))
    return rewrite_as_real(total)


def _build_steps(
    problem: Problem, pieces: tuple[Piece, ...], strips: dict[str, list[_Strip]], means: dict[str, Expr]
) -> list[Step]:
    u, v, x1, x2 = sympy.symbols("u v x_1 x_2", real=True)
    distribution, gaussian = problem.inputs, isinstance(problem.inputs, Normal)

    def rename_variables(formula: Expr) -> Expr:
        return formula.xreplace({U: u, V: v})

    y1, y2 = (problem.target.xreplace({X: point}) for point in (x1, x2))
    steps = [
        Step.from_equations(
            "The fit is the line a x + b through the two points.",
            ("a", (y2 - y1) / (x2 - x1)),
            ("b", (x2 * y1 - x1 * y2) / (x2 - x1)),
        )
    ]
    if not gaussian:
        low, high, weight = map(sympy.latex, (*distribution.support, 1 / (2 * distribution.scale) ** 2))
        integral = rf"\int_{{{low}}}^{{{high}}}"
        steps.append(
            Step(
                "The points are independent and uniform, so a mean over data sets is a double integral.",
                rf"\mathbb{{E}}[a] = {weight} {integral} {integral} a \, dx_1 \, dx_2",
            )
        )
    substitution = "Put the points at u - v and u + v: u is their midpoint, and v is half their distance."
    line = [(name, rename_variables(f.to_formula())) for name, f in _build_line(pieces[0], pieces[0]).items()]
    steps.append(
        Step.from_equations(substitution, *(line if len(pieces) == 1 else [("x_1", u - v), ("x_2", u + v)]))
    )
    for name, value in means.items():
        left = rf"\mathbb{{E}}[{name[0]}^2]" if name in ("aa", "bb") else rf"\mathbb{{E}}[{' '.join(name)}]"
        bodies = [(strip, rename_variables(strip.integrand.to_formula())) for strip in strips[name]]
        if all(body == 0 for _, body in bodies):
            steps.append(
                Step.from_equations(
                    "The integral over the midpoint u vanishes, whatever v is.", (left, value)
                )
            )
            continue
        if gaussian:
            reason = "For Gaussian inputs u and v are independent and Gaussian. Average over u."
            steps.append(Step(reason, rf"{left} = \mathbb{{E}}_v\left[{sympy.latex(bodies[0][1])}\right]"))
        else:
            integrals = [
                sympy.Integral(body, (v, strip.low, strip.high)) for strip, body in bodies if body != 0
            ]
            reason = "At fixed v the integral over u is elementary. By symmetry, take v > 0 and double."
            steps.append(Step.from_equations(reason, (left, sympy.Add(*integrals, evaluate=False))))
        steps.append(Step.from_equations(_describe_outer_integral(value), (left, shorten_form(value))))
    return steps


def _describe_outer_integral(value: Expr) -> str:
    meanings = {
        "Si": "Si(z) is the integral of sin(t) / t from 0 to z",
        "Cin": "Cin(z) is the integral of (1 - cos(t)) / t from 0 to z",
        "Ei": "Ei is an antiderivative of exp(t) / t",
    }
    names = {type(call).__name__ for call in value.atoms(sympy.Function)}
    used = [meaning for name, meaning in meanings.items() if name in names]
    if not used:
        return "Integrate over v, term by term."
    return f"Integrate over v, term by term and by parts; the poles at v = 0 cancel. {', and '.join(used)}."
