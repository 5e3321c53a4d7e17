"""Integrals in normal form: one atom for each monomial of the integrand, with its two ends.

An integral is linear whether or not it converges: think of any linear extension of the improper integral.
The integrals of a goal have convergence obligations, and rules that such an extension would not survive
have convergence premises.
"""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.algebra import BUILDERS, Algebra
from bvsym.kernel.normal_form.atoms import VALUE, variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, KernelLimitError, Poly
from bvsym.kernel.statements import InferenceError, Statement, nonnegative, nonzero, positive, require
from bvsym.terms import build
from bvsym.terms.shapes import SCALAR, Shape, Size
from bvsym.terms.term import Kind, Symbol

# No formula can spell a name that starts with a space, so nothing is ever assumed of these.
POINT = Symbol(" point")
LAST = Symbol(" last", kind=Kind.NATURAL)  # an infinite series is the `limit` of its sum up to here
# These bind such a symbol, or the random ones: inside them, only what holds for all values may be used.
BINDING = (AtomKind.LIMIT, AtomKind.OPTIMUM, AtomKind.EXPECTATION, AtomKind.DIVERGENT)


def infinity(algebra: Algebra) -> Poly:
    return scalars.build_plain_atom(algebra, AtomKind.INFINITY)


def get_infinity_sign(algebra: Algebra, end: Poly) -> int:
    """Return 1 if `end` is infinity, -1 if it is minus infinity, and 0 if it is finite."""
    if all(algebra.get_head(atom).kind != AtomKind.INFINITY for atom in end.atoms):
        return 0
    if infinity(algebra) not in (end, -end):
        raise KernelLimitError
    return 1 if end.atom else -1


def interior_point(algebra: Algebra, x: int, start: Poly, stop: Poly) -> Poly:
    """Return a function of `x` whose image is the open interval between the ends, or `start` if that is
    empty.
    """
    if get_infinity_sign(algebra, start) * get_infinity_sign(algebra, stop) < 0:
        return variable_poly(x)
    return algebra.build_symbol(POINT, start, stop, variable_poly(x))


def integral(algebra: Algebra, body: Poly, x: int, start: Poly, stop: Poly) -> Poly:
    if algebra.ranges[x] is not None or x in start.variables | stop.variables:
        raise KernelLimitError
    bounded = not (get_infinity_sign(algebra, start) or get_infinity_sign(algebra, stop))
    parts = []
    for monomial, coefficient in body.terms.items() if start != stop else ():
        bound, factors = algebra.flatten_sums(monomial, lambda atom: x in atom[1:])
        inside = tuple(factor for factor in factors if x in factor[0][1:])
        part = Poly({tuple(factor for factor in factors if factor not in inside): coefficient})
        if inside or not bounded:
            part *= Poly.of(
                algebra.intern_atom(AtomKind.INTEGRAL, None, [x], [Poly({inside: 1}), start, stop])
            )
        else:
            part *= stop - start
        parts.append(algebra.sum_over(part, *bound))
    return Poly.sum(parts)


def divergent(algebra: Algebra, kind: AtomKind, bound: tuple[int, ...], bodies: tuple[Poly, ...]) -> Poly:
    """Return the indicator that an expectation or integral does not converge absolutely, or that a limit does
    not exist.
    """
    return algebra.build_atom(AtomKind.DIVERGENT, kind, bound, bodies)


def replace_nested_atoms(algebra: Algebra, poly: Poly, image: Callable[[Atom], Poly | None]) -> Poly:
    """Replace each atom of `poly` by `image(atom)` unless that is None, at any depth outside the `BINDING`
    kinds.
    """

    def replace_atom(atom: Atom) -> Poly | None:
        head = algebra.get_head(atom)
        if (new := image(atom)) is not None or not head.bodies or head.kind in BINDING:
            return new
        bound, bodies = algebra.open_atom(atom)
        changed = tuple(algebra.replace_atoms(body, replace_atom) for body in bodies)
        return None if changed == bodies else algebra.build_atom(head.kind, head.data, bound, changed)

    return algebra.replace_atoms(poly, replace_atom)


def contains_symbol(algebra: Algebra, poly: Poly, symbol: Symbol) -> bool:
    heads = (algebra.get_head(atom) for atom in poly.atoms)
    algebra.consume_budget(len(poly.terms))
    return any(
        head.data == symbol
        or any(part and contains_symbol(algebra, part, symbol) for part in head.bodies + head.ranges)
        for head in heads
    )


def get_partial_derivative_symbol(function: Symbol, position: int, argument_shape: Shape) -> Symbol:
    shape = build.derivative(build.zero(function.shape), build.zero(argument_shape)).shape
    return replace(function, name=rf"\partial_{{{position + 1}}} {function.name}", shape=shape)


def is_arbitrary_function(algebra: Algebra, atom: Atom) -> bool:
    """Return whether `atom` is an entry of a real function symbol, with one body for each argument."""
    head = algebra.get_head(atom)
    if head.kind is not AtomKind.SYMBOL or head.data.domain or head.data.kind is not Kind.REAL:
        return False
    argument_count = sum(f"#{k}" in head.data.name for k in range(1, 10))
    return 0 < argument_count == len(head.bodies) - sum(size != Size(1) for size in head.data.shape)


def differentiate(algebra: Algebra, poly: Poly, x: int, premises: list[Statement]) -> Poly:
    """Return the derivative of `poly` in `x`, and append to `premises` statements under which it is
    continuous.
    """
    parts = []
    for monomial, coefficient in poly.terms.items():
        for atom, power in (factor for factor in monomial if x in factor[0][1:]):
            rest = tuple((a, k - (a == atom)) for a, k in monomial if a != atom or k > 1)
            parts.append(Poly({rest: coefficient}) * power * _differentiate_atom(algebra, atom, x, premises))
    return Poly.sum(parts)


def _differentiate_atom(algebra: Algebra, atom: Atom, x: int, premises: list[Statement]) -> Poly:
    if atom[0] == VALUE:
        return ONE
    if is_arbitrary_function(algebra, atom):
        function, arguments = algebra.get_head(atom).data, algebra.get_bodies(atom)
        require(function.shape == SCALAR)
        return Poly.sum(
            algebra.build_symbol(get_partial_derivative_symbol(function, position, SCALAR), *arguments)
            * differentiate(algebra, argument, x, premises)
            for position, argument in enumerate(arguments)
            if x in argument.variables
        )
    kind, (bound, (u, *others)) = algebra.get_head(atom).kind, algebra.open_atom(atom)
    require(all(x not in other.variables for other in others))
    inner = differentiate(algebra, u, x, premises)
    return (
        algebra.sum_over(inner, *bound)
        if kind == AtomKind.SUM
        else inner * _differentiate_function(algebra, kind, u, others, premises)
    )


def _differentiate_function(
    algebra: Algebra, kind: AtomKind, u: Poly, others: list[Poly], premises: list[Statement]
) -> Poly:
    def apply(name: AtomKind, *arguments: Poly) -> Poly:
        return scalars.FUNCTIONS[name](algebra, *arguments)

    if kind in (
        AtomKind.RECIPROCAL,
        AtomKind.LOG,
        AtomKind.ABS,
        AtomKind.SQRT,
        AtomKind.ZERO,
        AtomKind.POSITIVE,
        AtomKind.CIN,
        AtomKind.SI,
    ):
        premises.append(nonzero(u))
    match kind:
        case AtomKind.ZERO | AtomKind.POSITIVE:
            return ZERO
        case AtomKind.RECIPROCAL:
            return -(apply(AtomKind.RECIPROCAL, u) ** 2)
        case AtomKind.LOG:
            return apply(AtomKind.RECIPROCAL, u)
        case AtomKind.ABS | AtomKind.SQRT:
            return (
                apply(kind, u)
                * apply(AtomKind.RECIPROCAL, u)
                * Fraction(1, 2 if kind == AtomKind.SQRT else 1)
            )
        case AtomKind.EXP:
            return apply(AtomKind.EXP, u)
        case AtomKind.SIN:
            return apply(AtomKind.COS, u)
        case AtomKind.COS:
            return -apply(AtomKind.SIN, u)
        case AtomKind.SI | AtomKind.CIN:
            return (apply(AtomKind.SIN, u) if kind == AtomKind.SI else 1 - apply(AtomKind.COS, u)) * apply(
                AtomKind.RECIPROCAL, u
            )
        case AtomKind.ERF:
            return (
                apply(AtomKind.EXP, -u * u)
                * apply(AtomKind.RECIPROCAL, apply(AtomKind.SQRT, scalars.pi(algebra)))
                * 2
            )
        case AtomKind.GAMMA:
            premises.append(positive(u))
            return scalars.gamma(algebra, u) * algebra.build_atom(AtomKind.FUNCTION, "digamma", (), [u])
        case AtomKind.ARCTAN:
            return apply(AtomKind.RECIPROCAL, u * u + 1)
        case AtomKind.ARCSIN:
            premises.append(positive(1 - u * u))
            return apply(AtomKind.RECIPROCAL, apply(AtomKind.SQRT, 1 - u * u))
        case AtomKind.POWER:
            (exponent,) = others
            premises.append(nonnegative(exponent) if algebra.is_integer(exponent) else positive(u))
            return exponent * apply(AtomKind.POWER, u, exponent - 1)
    raise InferenceError


BUILDERS[AtomKind.INTEGRAL] = lambda algebra, _, bound, bodies: integral(
    algebra, bodies[0], bound[0], *bodies[1:]
)
