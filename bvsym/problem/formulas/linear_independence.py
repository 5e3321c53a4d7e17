"""Linear algebra on formulas: independence, and membership of a span."""

from collections.abc import Sequence
from functools import lru_cache

import sympy
from flint import acb, arb, arb_mat
from sympy import Expr
from sympy.polys.matrices import DomainMatrix

from bvsym.precision import working_precision
from bvsym.problem.formulas.breakpoints import Piece
from bvsym.problem.formulas.call_budget import run_with_call_budget
from bvsym.problem.formulas.enclosures import compile_ball_function, to_ball
from bvsym.problem.formulas.parser import X


def are_independent(pieces: Sequence[Piece]) -> bool:
    """Whether the formulas' values at scattered points of `pieces` prove them linearly independent."""
    count = len(pieces[0].formulas)
    with working_precision(600 + 150 * count):
        rows = []
        for piece in pieces:
            functions = [compile_ball_function(formula) for formula in piece.formulas]
            start, end = (to_ball(piece.get_point(sympy.Integer(offset))) for offset in (0, 1))
            for index in range(1, count + 3):
                offset = (arb(index) / (count + 3)).sqrt() * arb(0.99).sin()
                rows.append([function(acb(start + (end - start) * offset)).real for function in functions])
        values = arb_mat(rows)
        return bool((values.transpose() * values).det() > 0)


@lru_cache(maxsize=256)
def find_coordinates(formula: Expr, basis: tuple[Expr, ...]) -> tuple[Expr, ...] | None:
    """Return the coefficients of `formula` in `basis`, or None unless expansion shows it is in the span."""
    columns = run_with_call_budget(lambda: [_collect_terms(item) for item in (*basis, formula)])
    if columns is None:
        return None
    monomials = sorted({monomial for column in columns for monomial in column}, key=sympy.default_sort_key)
    table = sympy.Matrix([[column.get(monomial, 0) for column in columns] for monomial in monomials])
    reduced, pivots = DomainMatrix.from_Matrix(table).to_field().rref()
    if tuple(pivots) != tuple(range(len(basis))):
        return None
    return tuple(reduced.to_Matrix()[: len(basis), -1])


def _collect_terms(formula: Expr) -> dict[Expr, Expr]:
    def split_phase(call: Expr) -> Expr:
        phase, rest = call.args[0].expand().as_independent(X, as_Add=True)
        a, b = sympy.symbols("a b", cls=sympy.Dummy)
        return sympy.expand_trig(call.func(a + b)).xreplace({a: phase, b: rest})

    expansions = {
        call: split_phase(call) for call in formula.atoms(sympy.sin, sympy.cos, sympy.sinh, sympy.cosh)
    }
    terms: dict[Expr, Expr] = {}
    for term in sympy.Add.make_args(formula.xreplace(expansions).expand()):
        coefficient, monomial = term.as_independent(X, as_Add=False)
        terms[monomial] = terms.get(monomial, 0) + coefficient
    return terms


def get_monomial_powers(basis: Sequence[Expr]) -> tuple[int, ...] | None:
    """Return the powers of x that have the same span as the independent `basis`, or None."""
    polynomials = [function.as_poly(X) for function in basis]
    if any(polynomial is None for polynomial in polynomials):
        return None
    powers = {power for polynomial in polynomials for (power,) in polynomial.monoms()}
    return tuple(sorted(powers)) if len(powers) == len(basis) else None


def get_polynomial_degree(basis: Sequence[Expr]) -> int | None:
    """Return d if `basis` spans the polynomials of degree at most d, and None otherwise."""
    return len(basis) - 1 if get_monomial_powers(basis) == tuple(range(len(basis))) else None
