"""Optima. The data of an `optimum` atom are the operator's name and the symbol that it binds.

Its bodies are the objective, the count of violated domain conditions, and the row and column of an entry.
"""

from collections.abc import Sequence

from bvsym.kernel.convergence.separability import is_separable
from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.integrals import (
    contains_symbol,
    differentiate,
    get_infinity_sign,
    replace_nested_atoms,
)
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ZERO, Poly
from bvsym.kernel.rules.integrals import Interval
from bvsym.kernel.statements import Inference, nonnegative, positive, require, restrict, rule, symmetric, zero
from bvsym.kernel.theory import Theory
from bvsym.terms import build
from bvsym.terms.shapes import SCALAR
from bvsym.terms.term import Symbol


def _get_objective_sign(theory: Theory, name: str, variable: Symbol, *fixed: Poly) -> int:
    require(
        variable.is_bound
        and variable.name.startswith(" ")
        and not any(contains_symbol(theory, each, variable) for each in fixed)
    )
    return {"min": 1, "max": -1}[name.removeprefix("arg")]


@rule("a strictly convex quadratic is least where its gradient is 0")
def quadratic_optimum(
    theory: Theory, name: str, variable: Symbol, objective: Poly, a: Matrix, b: Matrix, c: Poly, rows: bool
) -> Inference:
    """The objective, negated for a maximum, is Tr(W^T A W - 2 B^T W) + c. With `rows`, W is transposed."""
    sign = _get_objective_sign(theory, name, variable, a.poly, b.poly, c)
    require(is_separable(theory, objective))
    w = theory.translate_matrix(build.symbol(variable), {})
    w, best = w.T if rows else w, a.inverse @ b
    form = (w.T @ (a @ w - b * 2)).trace + c
    result = theory.build_optimum(name, variable, objective, ZERO)
    difference = (
        result - (best.T if rows else best)
        if "arg" in name
        else result.poly - (c - (b.T @ best).trace) * sign
    )
    return [zero(objective * sign - form), symmetric(a), positive(a.min_eigenvalue)], [zero(difference)]


@rule("the derivative changes its sign just once, at the optimum")
def unimodal_optimum(
    theory: Theory,
    name: str,
    variable: Symbol,
    bodies: Sequence[Poly],
    interval: Interval,
    best: Poly,
    rate: Poly,
) -> Inference:
    """On its domain `interval`, the objective (negated for a maximum) has the slope `rate` (x - `best`)."""
    sign = _get_objective_sign(theory, name, variable, *interval[1:], best)
    x, entry = variable_poly(interval.x), theory.build_symbol(variable).atom
    require(variable.shape == SCALAR and all(interval.x not in each.variables for each in (*bodies, best)))
    objective, violations = (
        replace_nested_atoms(theory, body, lambda a: x if a == entry else None) for body in bodies
    )
    require(not any(contains_symbol(theory, each, variable) for each in (objective, violations)))
    conditions = [positive(rate), zero(violations)]
    conditions.append(
        zero(differentiate(theory, objective, interval.x, conditions) * sign - rate * (x - best))
    )
    premises = interval.quantify_surely(theory, conditions)
    for end, side in ((interval.start, -1), (interval.stop, 1)):
        if not get_infinity_sign(theory, end):
            beyond = end + scalars.absolute(theory, x) * side
            premises += [
                positive((end - best) * side),
                positive(theory.substitute(violations, {interval.x: beyond})),
            ]
    result = best if "arg" in name else theory.substitute(objective, {interval.x: best})
    return premises, [zero(theory.build_optimum(name, variable, *bodies).poly - result)]


@rule("a positive factor or an added constant does not move an optimum")
def affine_objective(
    theory: Theory, name: str, variable: Symbol, bodies: Sequence[Poly], new: Poly, scale: Poly, shift: Poly
) -> Inference:
    """The objective, negated for a maximum, is `scale` times `new`, plus `shift`."""
    objective, violations = bodies
    sign = _get_objective_sign(theory, name, variable, scale, shift)
    require(is_separable(theory, objective) and is_separable(theory, new))
    lowest = theory.build_optimum(name.replace("max", "min"), variable, new, violations)
    if "arg" not in name:
        lowest = lowest.map(lambda least: (least * scale + shift) * sign)
    difference = theory.build_optimum(name, variable, objective, violations) - lowest
    return [positive(scale), zero(objective * sign - new * scale - shift)], [zero(difference)]


@rule("an increasing function of the objective has the same optimiser")
def monotone_objective(
    theory: Theory, name: str, variable: Symbol, objective: Poly, violations: Poly, log: bool
) -> Inference:
    """The optimizer is unchanged by taking the logarithm of the objective if `log`, otherwise its square."""
    require("arg" in name and _get_objective_sign(theory, name, variable))
    require(is_separable(theory, objective) and not theory.get_random_symbols(violations))
    image = scalars.log(theory, objective) if log else objective * objective
    old, new = (theory.build_optimum(name, variable, each, violations) for each in (objective, image))
    return [restrict(theory.indicate_zero(violations), (positive if log else nonnegative)(objective))], [
        zero(old - new)
    ]
