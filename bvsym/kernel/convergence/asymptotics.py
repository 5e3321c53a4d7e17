"""The limit and the integrability of a polynomial as a real variable t tends to infinity."""

from fractions import Fraction
from typing import NamedTuple

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.algebra import Algebra
from bvsym.kernel.normal_form.atoms import VALUE, variable_poly
from bvsym.kernel.normal_form.integrals import replace_nested_atoms
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, Monomial, Poly
from bvsym.kernel.statements import InferenceError, Statement, nonzero, positive, require

# The order t^p log(t)^k exp(q1 t + q2 t^2 + ...) is the map {-1: k, 0: p, 1: q1, 2: q2, ...}, without zeros.
Order = dict[int, Poly]
_LOGARITHM, _POWER = -1, 0


class LeadingTerm(NamedTuple):
    """The quotient of a value by `order` tends to `coefficient`, which may be 0."""

    coefficient: Poly
    order: Order


_BOUNDED = LeadingTerm(ZERO, {_LOGARITHM: ONE})


def _add_orders(order: Order, other: Order, scale_factor: Poly | Fraction | int = 1) -> Order:
    sums = {rank: order.get(rank, ZERO) + other.get(rank, ZERO) * scale_factor for rank in order | other}
    return {rank: entry for rank, entry in sums.items() if entry}


def _is_likely_growing(order: Order) -> bool:
    """Guess whether `order` tends to infinity.

    The guess only selects a case, which states its own premises.
    """
    return bool(order) and order[max(order)].key[-1][1] > 0


class Asymptotics:
    """Asymptotic analysis in `t`.

    Each result is valid under the statements that it appends to `premises`.
    """

    def __init__(self, algebra: Algebra, t: int, premises: list[Statement]) -> None:
        self.algebra, self.t, self.premises = algebra, t, premises

    def compute_limit(self, poly: Poly) -> Poly:
        poly = replace_nested_atoms(self.algebra, poly, self._resolve_eventual_sign)
        parts = self._get_monomial_terms(
            Poly.sum(self._expand_logarithm(m) * c for m, c in poly.terms.items())
        )
        for part in parts:
            self._require_vanishing(part.order)
        return Poly.sum(part.coefficient for part in parts if not part.order)

    def require_integrable(self, poly: Poly) -> None:
        for part in self._get_monomial_terms(poly):
            order = _add_orders(part.order, {_POWER: ONE})
            require(max(order, default=_LOGARITHM) > _LOGARITHM)
            self._require_vanishing(order)

    def _expand_logarithm(self, monomial: Monomial) -> Poly:
        """Expand a multiple of a logarithm up to a vanishing term, so that its growth can cancel."""
        varying = [factor for factor in monomial if self.t in factor[0][1:]]
        if not (u := scalars.match_argument(self.algebra, Poly({tuple(varying): 1}), AtomKind.LOG)):
            return Poly({monomial: 1})
        (c, order), t = self._get_nonzero_leading_term(u), variable_poly(self.t)
        require(_LOGARITHM not in order)
        parts = (entry * (t**rank if rank else scalars.log(self.algebra, t)) for rank, entry in order.items())
        scale = Poly({tuple(factor for factor in monomial if factor not in varying): 1})
        return scale * (scalars.log(self.algebra, c) + Poly.sum(parts))

    def _require_vanishing(self, order: Order) -> None:
        self.premises += [positive(-order[max(order)])] if order else []

    def _get_monomial_terms(self, poly: Poly) -> list[LeadingTerm]:
        poly = replace_nested_atoms(self.algebra, poly, self._resolve_eventual_sign)
        return [self._analyze_monomial(monomial, Poly.of(c)) for monomial, c in poly.terms.items()]

    def _resolve_eventual_sign(self, atom: Atom) -> Poly | None:
        kind = self.algebra.get_head(atom).kind
        if self.t not in atom[1:] or kind not in (AtomKind.ABS, AtomKind.POSITIVE, AtomKind.ZERO):
            return None
        (u,) = self.algebra.get_bodies(atom)
        side, u = (
            self._get_eventual_sign(u),
            replace_nested_atoms(self.algebra, u, self._resolve_eventual_sign),
        )
        return (
            {AtomKind.ABS: u * side, AtomKind.POSITIVE: Poly.of(int(side > 0)), AtomKind.ZERO: ZERO}[kind]
            if side
            else None
        )

    def _get_eventual_sign(self, poly: Poly) -> int:
        """Return the sign of `poly` for all large t, or 0 if it is unknown."""
        try:
            coefficient = self._get_leading_term(poly).coefficient.constant or 0
        except InferenceError:
            return 0
        return (coefficient > 0) - (coefficient < 0)

    def _get_leading_term(self, poly: Poly) -> LeadingTerm:
        parts = self._get_monomial_terms(poly)
        top = parts[0].order if parts else {}
        for part in parts:
            top = part.order if _is_likely_growing(_add_orders(part.order, top, -1)) else top
        for part in parts:
            self._require_vanishing(_add_orders(part.order, top, -1))
        return LeadingTerm(Poly.sum(part.coefficient for part in parts if part.order == top), top)

    def _get_nonzero_leading_term(self, poly: Poly) -> LeadingTerm:
        leading = self._get_leading_term(poly)
        self.premises.append(nonzero(leading.coefficient))
        return leading

    def _analyze_monomial(self, monomial: Monomial, coefficient: Poly) -> LeadingTerm:
        order: Order = {}
        for atom, power in monomial:
            part = self._analyze_atom(atom) if self.t in atom[1:] else LeadingTerm(Poly.of(atom), {})
            coefficient, order = coefficient * part.coefficient**power, _add_orders(order, part.order, power)
        return LeadingTerm(coefficient, order)

    def _analyze_atom(self, atom: Atom) -> LeadingTerm:
        algebra = self.algebra
        if atom[0] == VALUE:
            return LeadingTerm(ONE, {_POWER: ONE})
        kind, (u, *others) = algebra.get_head(atom).kind, algebra.get_bodies(atom)
        if kind in (AtomKind.ZERO, AtomKind.POSITIVE):
            return _BOUNDED
        require(kind in scalars.FUNCTIONS)
        function = scalars.FUNCTIONS[kind]
        match kind:
            case AtomKind.RECIPROCAL | AtomKind.ABS | AtomKind.SQRT:
                c, order = (
                    self._get_nonzero_leading_term(u)
                    if kind == AtomKind.RECIPROCAL
                    else self._get_leading_term(u)
                )
                scale_factor = {AtomKind.RECIPROCAL: -1, AtomKind.ABS: 1}.get(kind, Fraction(1, 2))
                return LeadingTerm(function(algebra, c), _add_orders({}, order, scale_factor))
            case AtomKind.POWER:
                return self._analyze_power(u, *others)
            case AtomKind.LOG:
                c, order = self._get_nonzero_leading_term(u)
                rank = max(order, default=None)
                require(rank != _LOGARITHM)
                if rank is None:
                    return LeadingTerm(function(algebra, c), {})
                return LeadingTerm(order[rank], {_POWER: Poly.of(rank)} if rank else {_LOGARITHM: ONE})
            case AtomKind.EXP if exact := self._analyze_exponential(u):
                return exact
            case AtomKind.SIN | AtomKind.COS | AtomKind.ERF | AtomKind.ARCTAN if _is_likely_growing(
                self._get_leading_term(u).order
            ):
                if kind in (AtomKind.SIN, AtomKind.COS):
                    return _BOUNDED
                c, order = self._get_nonzero_leading_term(u)
                self._require_vanishing(_add_orders({}, order, -1))
                top = ONE if kind == AtomKind.ERF else scalars.pi(algebra) * Fraction(1, 2)
                return LeadingTerm(top * scalars.signum(algebra, c), {})
            case AtomKind.SIN | AtomKind.ARCTAN if (small := self._get_leading_term(u)).order:
                self._require_vanishing(small.order)
                return small
        # The rest are continuous, and arcsin is constant outside its domain.
        return LeadingTerm(function(algebra, self.compute_limit(u)), {})

    def _analyze_power(self, base: Poly, exponent: Poly) -> LeadingTerm:
        if self.t not in exponent.variables:
            c, order = self._get_leading_term(base)
            is_natural = self.algebra.is_integer(exponent) and self.algebra.is_nonnegative(exponent)
            self.premises += [] if is_natural else [positive(c)]
            return LeadingTerm(scalars.power(self.algebra, c, exponent), _add_orders({}, order, exponent))
        rate = exponent.terms.get((((VALUE, self.t), 1),), 0)
        require(
            rate > 0 and self.t not in base.variables | (exponent - variable_poly(self.t) * rate).variables
        )
        # log |q| is at most (q^2 - 1) / 2.
        return LeadingTerm(ZERO, _add_orders(_BOUNDED.order, {1: base * base - 1}, Fraction(rate, 2)))

    def _analyze_exponential(self, u: Poly) -> LeadingTerm | None:
        """Return the leading term of exp(`u`) if `u` is c t^n or c log w, otherwise None."""
        ((monomial, number),) = u.terms.items()
        varying = [factor for factor in monomial if self.t in factor[0][1:]]
        scale = Poly({tuple(factor for factor in monomial if factor not in varying): number})
        (atom, power), *others = varying
        if atom[0] == VALUE and not others:
            return LeadingTerm(ONE, {power: scale})
        if others or power > 1 or self.algebra.get_head(atom).kind != AtomKind.LOG:
            return None
        c, order = self._get_nonzero_leading_term(*self.algebra.get_bodies(atom))
        return LeadingTerm(
            scalars.exp(self.algebra, scale * scalars.log(self.algebra, c)), _add_orders({}, order, scale)
        )
