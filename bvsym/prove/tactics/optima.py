"""Forward rules for optima: closed forms of quadratic objectives, and simplification of other objectives."""

from fractions import Fraction

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import VALUE, variable_poly
from bvsym.kernel.normal_form.integrals import contains_symbol, infinity, interior_point, replace_nested_atoms
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.matrices import Matrix
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, Monomial, Poly
from bvsym.kernel.rules.integrals import Interval
from bvsym.kernel.rules.optima import (
    affine_objective,
    monotone_objective,
    quadratic_optimum,
    unimodal_optimum,
)
from bvsym.kernel.statements import Fact, positive
from bvsym.kernel.theory import Theory
from bvsym.prove.antiderivatives import get_coefficients, try_differentiate
from bvsym.prove.denominators import clear_denominators, collect_by_power
from bvsym.prove.prover import Prover, SearchLevel, register_forward_rule
from bvsym.prove.tactics.integrals import add_rule_for_atom, find_breakpoints
from bvsym.terms.shapes import Size
from bvsym.terms.term import Symbol


def _compute_mixed_derivative(
    theory: Theory, objective: Poly, variable: Symbol, *positions: tuple[Poly, Poly]
) -> Poly:
    """Return the mixed derivative of the polynomial `objective` at 0 in the `positions` of `variable`."""
    steps = [theory.create_variable(None) for _ in positions]
    wide = [size != Size(1) for size in variable.shape]

    def moved(atom: Atom) -> Poly | None:
        if theory.get_head(atom).data != variable:
            return None
        at = theory.get_bodies(atom)
        chosen = (
            [index for index, kept in zip(position, wide, strict=True) if kept] for position in positions
        )
        hits = (
            Poly.product(theory.indicate_zero(a - b) for a, b in zip(at, entry, strict=True))
            for entry in chosen
        )
        return Poly.sum(hit * variable_poly(step) for hit, step in zip(hits, steps, strict=True))

    poly = replace_nested_atoms(theory, objective, moved)
    for step in steps:
        poly = collect_by_power(poly, (VALUE, step)).get(1, ZERO)
    return theory.propagate_equalities(poly)


def _is_quadratic(theory: Theory, poly: Poly, variable: Symbol) -> bool:
    for monomial in poly.terms:
        _, factors = theory.flatten_sums(monomial, lambda _: True)
        dependent = [(atom, k) for atom, k in factors if contains_symbol(theory, Poly.of(atom), variable)]
        if sum(k for _, k in dependent) > 2 or any(
            theory.get_head(atom).data != variable for atom, _ in dependent
        ):
            return False
    return True


def _add_optimum_rule(prover: Prover, atom: Atom, facts: list[Fact]) -> bool:
    """Add `facts`, which describe the general entry of the optimum `atom`, as a rule for that entry."""
    data, objective = prover.theory.get_head(atom).data, prover.theory.get_bodies(atom)[0]
    for entry in (entry for fact in facts for entry in fact.poly.atoms):
        if prover.theory.get_head(entry).data == data and prover.theory.get_bodies(entry)[0] == objective:
            return prover.add_facts(facts, Poly.of(entry), general=True)
    return False


def _solve_quadratic(prover: Prover, atom: Atom, rows: bool) -> bool:
    theory = prover.theory
    (operator, variable), objective = theory.get_head(atom).data, theory.get_bodies(atom)[0]
    minimand = objective * (-1 if "max" in operator else 1)
    height, width = map(theory.translate_size, variable.shape.transposed if rows else variable.shape)

    def part(*positions: tuple[Poly, Poly]) -> Poly:
        return _compute_mixed_derivative(
            theory, minimand, variable, *((j, i) if rows else (i, j) for i, j in positions)
        )

    a = Matrix.from_entries(theory, height, height, lambda i, j: part((i, ONE), (j, ONE)) * Fraction(1, 2))
    b = Matrix.from_entries(theory, height, width, lambda i, j: part((i, j)) * Fraction(-1, 2))
    facts = prover.apply_rule(
        quadratic_optimum(operator, variable, objective, a, b, part(), rows), level=SearchLevel.FULL
    )
    return _add_optimum_rule(prover, atom, facts)


@register_forward_rule(AtomKind.OPTIMUM, order=30)
def simplify_objective(prover: Prover, atom: Atom) -> bool:
    """Drop additive constants and a common factor from the objective, and take the logarithm of a product."""
    theory = prover.theory
    (operator, variable), (objective, violations, *_) = theory.get_head(atom).data, theory.get_bodies(atom)
    minimand = objective * (-1 if "max" in operator else 1)
    parts: dict[Monomial, Poly] = {}
    for monomial, coefficient in minimand.terms.items():
        dependent = tuple(
            factor for factor in monomial if contains_symbol(theory, Poly.of(factor[0]), variable)
        )
        fixed = Poly({tuple(factor for factor in monomial if factor not in dependent): coefficient})
        parts[dependent] = parts.get(dependent, ZERO) + fixed
    shift = parts.pop((), ZERO)
    if not parts:
        return False
    kinds = {theory.get_head(atom).kind for dependent in parts for atom, _ in dependent}
    log = kinds <= {AtomKind.EXP, AtomKind.PRODUCT, AtomKind.RECIPROCAL, AtomKind.POWER}
    if len(parts) == 1 and not shift and (log or kinds <= {AtomKind.SQRT, AtomKind.ABS}):
        facts = prover.apply_rule(monotone_objective(operator, variable, objective, violations, log))
        if _add_optimum_rule(prover, atom, facts):
            return True
    top = parts[max(parts, key=prover.order.get_rank)]
    scale = next(
        (side for side in (top, -top) if len(top.terms) == 1 and prover.prove_statement(positive(side))), ONE
    )
    new = prover.reduce((minimand - shift) * scalars.reciprocal(theory, scale)).normal
    facts = prover.apply_rule(
        affine_objective(operator, variable, (objective, violations), new, scale, shift)
    )
    return _add_optimum_rule(prover, atom, facts)


@register_forward_rule(AtomKind.OPTIMUM, order=40)
def solve_quadratic_objective(prover: Prover, atom: Atom) -> bool:
    (_, variable), (objective, violations, *_) = (
        prover.theory.get_head(atom).data,
        prover.theory.get_bodies(atom),
    )
    if violations or not _is_quadratic(prover.theory, objective, variable):
        return False
    sides = (False, True) if variable.shape.columns != Size(1) else (False,)
    # The goal may not need the solution, so a failed proof of definiteness must leave some budget.
    with prover.limit_work(prover.theory.budget // 2):
        return any(_solve_quadratic(prover, atom, rows) for rows in sides)
    return False


@register_forward_rule(AtomKind.OPTIMUM, order=50)
def solve_unimodal_objective(prover: Prover, atom: Atom) -> bool:
    """Solve a scalar objective whose derivative has a linear factor."""
    theory, x = prover.theory, prover.theory.create_variable(None)
    (operator, variable), bodies = theory.get_head(atom).data, theory.get_bodies(atom)[:2]
    entry = theory.build_symbol(variable).atom
    objective, violations = (
        replace_nested_atoms(theory, body, lambda a: variable_poly(x) if a == entry else None)
        for body in bodies
    )
    ends = [-infinity(theory), infinity(theory)]
    for offset, rate in find_breakpoints(prover, violations, x):
        boundary = -offset * scalars.reciprocal(theory, rate)
        for position, side in enumerate((-1, 1)):
            if prover.prove_statement(
                positive(
                    theory.substitute(
                        violations, {x: boundary + scalars.absolute(theory, variable_poly(x)) * side}
                    )
                )
            ):
                ends[position] = boundary
    interval = Interval(x, *ends)
    inside = interior_point(theory, *interval)
    gradient = try_differentiate(theory, objective, x) * (-1 if "max" in operator else 1)
    fraction = clear_denominators(prover, prover.reduce(theory.substitute(gradient, {x: inside})).normal)
    scale, numerator = (
        replace_nested_atoms(theory, part, lambda a: variable_poly(x) if a == inside.atom else None)
        for part in (fraction.scale, fraction.numerator)
    )
    number, factors = scalars.factorize(numerator)
    for part, _ in factors:
        if (line := get_coefficients(part, x, 1)) and line[1]:
            rate = scale * Poly.product(f ** (k - (f == part)) for f, k in factors) * line[1] * number
            best = -line[0] * scalars.reciprocal(theory, line[1])
            if add_rule_for_atom(
                prover, atom, unimodal_optimum(operator, variable, bodies, interval, best, rate)
            ):
                return True
    return False
