"""Case analysis. An equation that holds in one case is multiplied by the indicator of that case."""

from bvsym.kernel.normal_form import expectations, scalars
from bvsym.kernel.normal_form.integrals import BINDING
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Atom, Poly
from bvsym.kernel.statements import Inference, Statement, nonnegative, nonzero, positive, require, rule, zero
from bvsym.kernel.theory import Theory


def _substitute_atom(theory: Theory, poly: Poly, x: Atom, value: Poly) -> Poly:
    """Substitute `value` for the atom `x` in `poly`.

    If either is random, expectations are left unchanged.
    """
    random = bool(theory.get_head(x).random_symbols or theory.get_random_symbols(value))

    def image(atom: Atom) -> Poly | None:
        head, (bound, bodies) = theory.get_head(atom), theory.open_atom(atom)
        if (
            atom == x
            or not bodies
            or (head.kind in BINDING and (random or head.kind != AtomKind.EXPECTATION))
        ):
            return value if atom == x else None
        return theory.build_atom(
            head.kind, head.data, bound, [_substitute_atom(theory, body, x, value) for body in bodies]
        )

    return theory.replace_atoms(poly, image)


@rule("an indicator whose condition is settled")
def indicator_of_nonzero(theory: Theory, x: Poly) -> Inference:
    return [nonzero(x)], [zero(theory.indicate_zero(x))]


@rule("an indicator whose condition is settled")
def indicator_of_nonnegative(theory: Theory, x: Poly) -> Inference:
    at_least = theory.indicate_positive(x) + theory.indicate_zero(x)
    return [nonnegative(x)], [zero(theory.indicate_positive(-x)), zero(at_least - 1)]


@rule("a number is positive, zero or negative")
def trichotomy(theory: Theory, x: Poly) -> Inference:
    above, at, below = theory.indicate_positive(x), theory.indicate_zero(x), theory.indicate_positive(-x)
    size = scalars.absolute(theory, x) - x * (above - below)
    return [], [zero(p) for p in (above + at + below - 1, at * x, at * above, above * below, size)]


@rule("two events that exclude each other")
def exclusive_events(theory: Theory, x: Poly, y: Poly, strictly: bool) -> Inference:
    """If x + y <= 0, then `x` and `y` are not both positive."""
    (above, at), (over, on) = (
        (theory.indicate_positive(side), theory.indicate_zero(side)) for side in (x, y)
    )
    never = [above * over, above * on, at * over, *([at * on] if strictly else [])]
    return [(positive if strictly else nonnegative)(-x - y)], [zero(both) for both in never]


@rule("a product is positive when its factors agree in sign")
def sign_of_product(theory: Theory, x: Poly, y: Poly) -> Inference:
    above, at = theory.indicate_positive, theory.indicate_zero
    agree = above(x) * above(y) + above(-x) * above(-y)
    return [], [zero(above(x * y) - agree), zero(1 - at(x * y) - (1 - at(x)) * (1 - at(y)))]


@rule("taking each case in turn")
def substitution_under_indicator(theory: Theory, x: Atom, value: Poly, poly: Poly) -> Inference:
    return [], [
        zero(theory.indicate_zero(Poly.of(x) - value) * (poly - _substitute_atom(theory, poly, x, value)))
    ]


@rule("taking each case in turn")
def abs_case_split(theory: Theory, absolute: Atom, poly: Poly) -> Inference:
    require(theory.get_head(absolute).kind == AtomKind.ABS)
    (x,) = theory.get_bodies(absolute)
    above = theory.indicate_positive(x)
    return [], [
        zero(
            poly
            - above * _substitute_atom(theory, poly, absolute, x)
            - (1 - above) * _substitute_atom(theory, poly, absolute, -x)
        )
    ]


@rule("a conditional expectation may use what it is given")
def substitution_under_event(theory: Theory, x: Atom, value: Poly, body: Poly, others: Poly) -> Inference:
    """Given the event `x` = `value` and the variables `others`, `value` may replace `x` in `body`."""
    require(all(c == 1 for c in others.terms.values()) and not expectations.get_events(theory, others))
    event = theory.indicate_zero(Poly.of(x) - value)
    given = expectations.build_conditioning(theory, [event], AtomKind.EVENT) + others
    difference = expectations.expectation(theory, body - _substitute_atom(theory, body, x, value), given)
    return [positive(expectations.expectation(theory, event, others))], [zero(difference)]


@rule("taking each case in turn")
def two_point_interpolation(theory: Theory, x: Atom, a: Poly, b: Poly, poly: Poly) -> Inference:
    above, below = Poly.of(x) - a, b - Poly.of(x)
    cases = below * _substitute_atom(theory, poly, x, a) + above * _substitute_atom(theory, poly, x, b)
    return [zero(above * below)], [zero((b - a) * poly - cases)]


@rule("a positive factor does not change a condition")
def rescaled_condition(theory: Theory, x: Poly, y: Poly, scale: Poly) -> Inference:
    return [positive(scale), zero(x - y * scale)], equate_conditions(theory, x, y)


def equate_conditions(theory: Theory, x: Poly, y: Poly) -> list[Statement]:
    """Return the equivalences of x > 0 with y > 0, and of x >= 0 with y >= 0."""
    return [zero((theory.indicate_positive(x * s) - theory.indicate_positive(y * s)) * s) for s in (1, -1)]
