"""Definite integrals."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from bvsym.kernel.convergence.asymptotics import Asymptotics
from bvsym.kernel.convergence.integrability import get_integral_premises, is_assumed_integrable
from bvsym.kernel.distributions import BoundDistribution
from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import INDICATORS, VALUE, variable_poly
from bvsym.kernel.normal_form.integrals import (
    differentiate,
    divergent,
    get_infinity_sign,
    integral,
    interior_point,
    replace_nested_atoms,
)
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, Poly
from bvsym.kernel.normal_form.scalars import exp, reciprocal, sqrt
from bvsym.kernel.rules.order import ORDERED
from bvsym.kernel.statements import (
    Inference,
    Sign,
    Statement,
    nonnegative,
    nonzero,
    positive,
    require,
    rule,
    zero,
)
from bvsym.kernel.theory import Theory

_HALF = Fraction(1, 2)
_CONTINUOUS = (
    AtomKind.ABS,
    AtomKind.SQRT,
    AtomKind.EXP,
    AtomKind.SIN,
    AtomKind.COS,
    AtomKind.ERF,
    AtomKind.ARCTAN,
    AtomKind.ARCSIN,
    AtomKind.SI,
    AtomKind.CIN,
    AtomKind.SUM,
)


class Interval(NamedTuple):
    """The real variable `x` between `start` and `stop`, which do not depend on it."""

    x: int
    start: Poly
    stop: Poly

    def integrate(self, theory: Theory, body: Poly) -> Poly:
        return integral(theory, body, *self)

    def indicate_divergence(self, theory: Theory, body: Poly) -> Poly:
        return divergent(theory, AtomKind.INTEGRAL, (self.x,), (body, self.start, self.stop))

    def quantify(self, theory: Theory, statement: Statement) -> Statement:
        """Return `statement` at every interior point."""
        require(theory.ranges[self.x] is None and self.x not in self.start.variables | self.stop.variables)
        require(get_infinity_sign(theory, self.start) <= 0 <= get_infinity_sign(theory, self.stop))
        return statement._replace(
            poly=theory.substitute(statement.poly, {self.x: interior_point(theory, *self)})
        )

    def quantify_surely(self, theory: Theory, conditions: list[Statement]) -> list[Statement]:
        """Quantify `conditions` over the interior.

        They must not be random, since null sets may add up over a continuum.
        """
        require(
            not any(
                theory.get_random_symbols(condition.poly)
                for condition in conditions
                if self.x in condition.poly.variables
            )
        )
        return [self.quantify(theory, condition) for condition in dict.fromkeys(conditions)]

    def get_endpoint_paths(self, theory: Theory) -> list[Poly]:
        """Return for each endpoint a path of interior points that tends to it as `x` tends to infinity."""
        t, (start, stop) = variable_poly(self.x), self[1:]
        width = ONE if get_infinity_sign(theory, start) or get_infinity_sign(theory, stop) else stop - start
        return [
            t * side if get_infinity_sign(theory, end) else end - width * reciprocal(theory, t) * side
            for end, side in ((start, -1), (stop, 1))
        ]


@rule()
def interior_point_bounds(theory: Theory, interval: Interval, strict: bool) -> Inference:
    sign = positive if strict else nonnegative
    distances = [
        (interval.start, variable_poly(interval.x) - interval.start),
        (interval.stop, interval.stop - variable_poly(interval.x)),
    ]
    finite = [
        interval.quantify(theory, sign(difference))
        for end, difference in distances
        if not get_infinity_sign(theory, end)
    ]
    return [sign(interval.stop - interval.start)] if finite[1:] else [], finite


@rule()
def linear_sign_on_interval(
    theory: Theory, interval: Interval, sign: Sign, rate: Poly, offset: Poly
) -> Inference:
    """`rate` x + `offset` has the sign `sign` inside `interval` if it has it at both endpoints."""
    require(sign in ORDERED and interval.x not in rate.variables | offset.variables)
    require(not any(get_infinity_sign(theory, end) for end in interval[1:]))
    *ends, between = (
        Statement(sign, rate * point + offset) for point in (*interval[1:], variable_poly(interval.x))
    )
    return ends, [interval.quantify(theory, between)]


@rule()
def integrand_congruence(theory: Theory, interval: Interval, old: Poly, new: Poly) -> Inference:
    difference = interval.indicate_divergence(theory, old) - interval.indicate_divergence(theory, new)
    return [interval.quantify(theory, zero(old - new))], [
        zero(interval.integrate(theory, old - new)),
        zero(difference),
    ]


@rule("integrals over adjoining intervals add")
def interval_additivity(theory: Theory, interval: Interval, body: Poly, middle: Poly) -> Inference:
    parts = (interval._replace(stop=middle), interval._replace(start=middle))
    return [], [
        zero(interval.integrate(theory, body) - Poly.sum(part.integrate(theory, body) for part in parts))
    ]


@rule("the integral is split where its integrand changes formula")
def split_at_breakpoint(
    theory: Theory, interval: Interval, body: Poly, rate: Poly, offset: Poly
) -> Inference:
    """Split the integral at the root of `rate` x + `offset`."""
    require(interval.x not in rate.variables | offset.variables)
    line, root = rate * variable_poly(interval.x) + offset, -offset * reciprocal(theory, rate)

    def integrate_side(side: int) -> Poly:
        def resolve_sign(atom: Atom) -> Poly | None:
            kind = theory.get_head(atom).kind
            if kind not in (AtomKind.ABS, *INDICATORS) or (u := theory.get_bodies(atom)[0]) not in (
                line,
                -line,
            ):
                return None
            sign = side if u == line else -side
            return u * sign if kind is AtomKind.ABS else Poly.of(int(kind is AtomKind.POSITIVE and sign > 0))

        def clip_endpoint(end: Poly) -> Poly:
            if beyond := get_infinity_sign(theory, end):
                return end if beyond == side else root
            return (scalars.maximum if side > 0 else scalars.minimum)(theory, end, root)

        return integral(
            theory,
            replace_nested_atoms(theory, body, resolve_sign),
            interval.x,
            *map(clip_endpoint, interval[1:]),
        )

    return [positive(rate)], [zero(interval.integrate(theory, body) - integrate_side(-1) - integrate_side(1))]


@rule("the fundamental theorem of calculus")
def fundamental_theorem(theory: Theory, interval: Interval, body: Poly, primitive: Poly) -> Inference:
    conditions: list[Statement] = []
    derivative = differentiate(theory, primitive, interval.x, conditions)
    premises = [
        interval.quantify(theory, zero(body - derivative)),
        *interval.quantify_surely(theory, conditions),
    ]
    growth = Asymptotics(theory, interval.x, premises)
    first, last = (
        growth.compute_limit(theory.substitute(primitive, {interval.x: path}))
        if get_infinity_sign(theory, end)
        or any(interval.x in condition.poly.variables for condition in conditions)
        else theory.substitute(primitive, {interval.x: end})
        for end, path in zip(interval[1:], interval.get_endpoint_paths(theory), strict=True)
    )
    return premises, [zero(interval.integrate(theory, body) - last + first)]


@rule("a change of variable")
def change_of_variable(
    theory: Theory, source: Interval, body: Poly, mapping: Poly, side: int, target: Interval, image: Poly
) -> Inference:
    """`mapping` takes `source` onto `target`, increasing for `side` 1 and decreasing for -1."""
    require(
        side in (1, -1) and source.x not in image.variables | target.start.variables | target.stop.variables
    )
    require(
        target.x not in body.variables | mapping.variables | source.start.variables | source.stop.variables
    )
    conditions: list[Statement] = []
    slope = differentiate(theory, mapping, source.x, conditions) * side
    premises = [
        source.quantify(theory, zero(body - theory.substitute(image, {target.x: mapping}) * slope)),
        target.quantify(theory, zero(ZERO)),
        *source.quantify_surely(theory, [*conditions, positive(slope)]),
    ]
    if not any(get_infinity_sign(theory, end) for end in source[1:]):
        premises.append(positive(source.stop - source.start))
    asymptotics = Asymptotics(theory, source.x, premises)
    for path, end in zip(source.get_endpoint_paths(theory), target[1:][::side], strict=True):
        value = theory.substitute(mapping, {source.x: path})
        distance = reciprocal(theory, value) if get_infinity_sign(theory, end) else value - end
        premises.append(zero(asymptotics.compute_limit(distance)))
    divergence = source.indicate_divergence(theory, body) - target.indicate_divergence(theory, image)
    return [*premises, *get_integral_premises(theory, image, *target)], [
        zero(source.integrate(theory, body) - target.integrate(theory, image)),
        zero(divergence),
    ]


@rule("the order of integration may be exchanged (Fubini's theorem)")
def integration_order(theory: Theory, outer: Interval, inner: Interval, body: Poly) -> Inference:
    """For a monomial `body` with a factor that is an arbitrary function of both variables."""
    ends = frozenset().union(*(end.variables for end in (*outer[1:], *inner[1:])))
    require(outer.x != inner.x and ends.isdisjoint((outer.x, inner.x)) and len(body.terms) == 1)
    require(is_assumed_integrable(theory, next(iter(body.terms)), (outer.x, inner.x)))
    first, second = (
        a.integrate(theory, b.integrate(theory, body)) for a, b in ((outer, inner), (inner, outer))
    )
    return [], [zero(first - second)]


@rule("the Gaussian integral")
def gaussian_integral(
    theory: Theory, interval: Interval, body: Poly, rate: Poly, tilt: Poly, wave: bool
) -> Inference:
    """The integral of exp(tilt x - rate x^2), or with `wave` that of cos(tilt x) exp(-rate x^2) over the real
    line.
    """
    require(interval.x not in rate.variables | tilt.variables)
    x, root, centre = variable_poly(interval.x), sqrt(theory, rate), tilt * reciprocal(theory, rate) * _HALF
    first, last = (
        Poly.of(get_infinity_sign(theory, end))
        or scalars.FUNCTIONS[AtomKind.ERF](theory, root * (end - centre))
        for end in interval[1:]
    )
    require(not wave or last - first == Poly.of(2))
    tilted = scalars.cosine_and_sine(theory, tilt * x)[0] if wave else exp(theory, tilt * x)
    same = interval.quantify(theory, zero(body - tilted * exp(theory, -rate * x * x)))
    peak = exp(theory, tilt * centre * (-_HALF if wave else _HALF))
    total = peak * sqrt(theory, scalars.pi(theory)) * reciprocal(theory, root)
    return [positive(rate), same], [zero(interval.integrate(theory, body) - total * (last - first) * _HALF)]


@rule("symmetry")
def odd_integrand(theory: Theory, interval: Interval, body: Poly) -> Inference:
    require(interval.start == -interval.stop)
    odd = body - theory.substitute(body, {interval.x: -variable_poly(interval.x)})
    return [zero(interval.indicate_divergence(theory, body))], [zero(interval.integrate(theory, odd))]


@rule("an integral keeps the sign of its integrand")
def integral_monotonicity(theory: Theory, interval: Interval, statement: Statement) -> Inference:
    sign, body = statement
    require(sign in ORDERED)
    width = (
        []
        if any(get_infinity_sign(theory, end) for end in interval[1:])
        else [Statement(sign, interval.stop - interval.start)]
    )
    premises = [*width, interval.quantify(theory, statement), *get_integral_premises(theory, body, *interval)]
    return premises, [Statement(sign, interval.integrate(theory, body))]


@rule("Euler's integrals for the gamma function")
def euler_integral(
    theory: Theory, x: int, body: Poly, name: str, parameters: Sequence[Poly], log_position: int | None
) -> Inference:
    """The integral of an unnormalized gamma or beta density, or its derivative in parameter `log_position`.

    That derivative multiplies the density by log x, log(1 - x) or -x.
    """
    require(name in ("gamma", "beta") and all(x not in each.variables for each in parameters))
    t, conditions = theory.create_variable(None), list(map(positive, parameters))
    general = [variable_poly(t) if k == log_position else each for k, each in enumerate(parameters)]
    integrand, total, *ends = BoundDistribution(theory, name, general).get_density(variable_poly(x))
    if log_position is not None:
        require(0 <= log_position < len(parameters))
        integrand, total = (
            theory.substitute(differentiate(theory, poly, t, []), {t: parameters[log_position]})
            for poly in (integrand, total)
        )
    interval = Interval(x, ends[0], ends[1])
    return [*conditions, interval.quantify(theory, zero(body - integrand))], [
        zero(interval.integrate(theory, body) - total)
    ]


@rule()
def integral_convergence(theory: Theory, interval: Interval, body: Poly) -> Inference:
    conditions: list[Statement] = []
    _require_locally_bounded(theory, body, interval.x, conditions)
    premises = [interval.quantify(theory, zero(ZERO)), *interval.quantify_surely(theory, conditions)]
    for end, path in zip(interval[1:], interval.get_endpoint_paths(theory), strict=True):
        if get_infinity_sign(theory, end) or any(
            interval.x in condition.poly.variables for condition in conditions
        ):
            stretch = (
                ONE if get_infinity_sign(theory, end) else reciprocal(theory, variable_poly(interval.x)) ** 2
            )
            Asymptotics(theory, interval.x, premises).require_integrable(
                theory.substitute(body, {interval.x: path}) * stretch
            )
    return premises, [zero(interval.indicate_divergence(theory, body))]


def _require_locally_bounded(
    theory: Theory, poly: Poly, x: int, conditions: list[Statement], jumps: bool = True
) -> None:
    """Append to `conditions` statements under which `poly` is locally bounded in `x`, and continuous unless
    `jumps`.
    """
    for atom in (atom for atom in poly.atoms if x in atom[1:] and atom[0] != VALUE):
        kind, inner = theory.get_head(atom).kind, theory.get_bodies(atom)[0]
        if kind in (AtomKind.RECIPROCAL, AtomKind.LOG):
            conditions.append(nonzero(inner))
            _require_locally_bounded(theory, inner, x, conditions, jumps=False)
        elif kind in _CONTINUOUS:
            _require_locally_bounded(theory, inner, x, conditions, jumps)
        elif not (jumps and kind in INDICATORS):
            differentiate(theory, Poly.of(atom), x, conditions)
