"""Surrogate models: rewritings that replace terms without a cheap exact value by terms that have one.

A claim that fails under a surrogate may still be true, so a surrogate never supports the verdict `refuted`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum
from fractions import Fraction

from bvsym.refute.evaluation.evaluator import get_infinity_sign, is_rank
from bvsym.refute.generators.claim_analysis import iterate_orientations
from bvsym.refute.probing.families import find_promotions
from bvsym.terms import build
from bvsym.terms.claims import (
    Claim,
    DistributionClaim,
    Independence,
    Property,
    Range,
    Relation,
    Scope,
    get_parameter_constraints,
    is_pointwise,
)
from bvsym.terms.distributions import DISTRIBUTIONS
from bvsym.terms.formulas import Formula, to_term
from bvsym.terms.shapes import SCALAR
from bvsym.terms.substitution import expand_definitions, replace_args
from bvsym.terms.term import Kind, Op, Symbol, Term

_NODES = (Fraction(3, 11), Fraction(8, 13))
_WEIGHTS = (Fraction(2, 5), Fraction(5, 7))
_SCALAR_OPTIMUM_NODES = tuple(Fraction(k, 17) for k in (1, 3, 5, 7, 9, 11, 13, 16))
_SERIES_LENGTH = 4
_LINEAR_OPAQUE_PREFIXES = (r"\int", r"\sum", r"\lim", "{#1}_")
_ZERO, _ONE = build.number(0), build.number(1)


class Surrogate(Enum):
    """A kind of replacement. The value says what a failure under it shows."""

    INTEGRAL = "the integrands differ"
    SERIES = "the terms of the series differ"
    LIMIT = "the expressions under the limits differ"
    OPTIMUM = "the objectives differ"
    STATIONARITY = "the gradient of the objective is not zero at the claimed optimum"
    OPERATOR = "the sides differ when operators known only by name are arbitrary functions"
    OUTCOME = "the sides differ at a possible value of the random quantities"


def get_discretization(term: Term) -> Surrogate | None:
    """Return the surrogate that replaces the root of `term` by a finite sum, if there is one."""
    if term.op is Op.INTEGRAL:
        return Surrogate.INTEGRAL
    if term.op is Op.LIMIT:
        return Surrogate.LIMIT
    if term.op is Op.OPTIMUM:
        return Surrogate.OPTIMUM
    if term.op in (Op.SUM, Op.PRODUCT) and get_infinity_sign(term.args[3]) == 1:
        return Surrogate.SERIES
    return None


def is_discretizable(claim: Claim) -> bool:
    """Return whether both sides of `claim` have the same integrals, series and optima, apart from the bodies.

    Only then does the step rewrite the bodies. A step that evaluates an integral, changes its variable or
    shifts an index fails under discretization, whether it is true or not. A claimed argmin is an exception.
    """
    if not isinstance(claim, Relation):
        return False
    if _match_claimed_optimum(claim):
        return True
    left, right = (
        {
            (node.op, node.args[1], *map(expand_definitions, node.args[2:]))
            for node in side.walk()
            if get_discretization(node)
        }
        for side in claim.terms
    )
    return bool(left) and left == right


def _match_claimed_optimum(claim: Claim) -> tuple[Term, Term] | None:
    """Return the argmin or argmax and its claimed value, if `claim` equates one with a term that has none."""
    if isinstance(claim, Relation) and claim.sign == "=":
        for optimum, _, point in iterate_orientations(claim):
            is_argument = optimum.op is Op.OPTIMUM and optimum.data.startswith("arg")
            if is_argument and not any(node.op is Op.OPTIMUM for node in point.walk()):
                return optimum, point
    return None


def has_moments(claim: Claim) -> bool:
    return any(node.op in (Op.EXPECTATION, Op.COVARIANCE) for term in claim.terms for node in term.walk())


class SurrogateModel:
    """Rewrites terms and claims, and records in `applied` the surrogates that it has used.

    Opaque operators always become arbitrary functions. With `discretize`, integrals and series become finite
    sums, which preserves linearity and Fubini's theorem. With `fix_outcome`, random symbols become fixed ones
    in the support of their distribution among `hypotheses`, which is valid only for claims without moments.
    """

    def __init__(
        self, subjects: Sequence[Claim], hypotheses: Sequence[Claim], discretize: bool, fix_outcome: bool
    ) -> None:
        self.applied: dict[Surrogate, None] = {}
        self._discretize, self._fix_outcome = discretize, fix_outcome
        self._cache: dict[Term, Term] = {}
        self._families = find_promotions([*subjects, *hypotheses])
        self._discrete = {
            symbol
            for claim in hypotheses
            if isinstance(claim, DistributionClaim) and DISTRIBUTIONS[claim.name].is_discrete
            for symbol in claim.term.free
            if symbol.random
        }

    def rewrite_hypothesis(self, claim: Claim) -> list[Claim]:
        """Return the claims that stand for the hypothesis `claim` in this model."""
        if not self._fix_outcome or is_pointwise(claim):
            return [self.rewrite_claim(claim)]
        if not isinstance(claim, DistributionClaim):
            return []
        return [
            *map(self.rewrite_claim, (*get_parameter_constraints(claim), *_iterate_support_claims(claim)))
        ]

    def rewrite_claim(self, claim: Claim) -> Claim:
        def rewrite_all(terms: Iterable[Term]) -> tuple[Term, ...]:
            return tuple(map(self.rewrite_term, terms))

        if self._discretize and (claimed := _match_claimed_optimum(claim)):
            self.applied[Surrogate.STATIONARITY] = None
            (objective, variable), point = claimed[0].args, claimed[1]
            gradient = build.at(build.derivative(objective, variable), variable, point)
            claim = Relation(gradient, "=", build.zero(variable.shape), claim.scope)
        scope = claim.scope
        if scope.ranges:
            distinct = tuple((self.rewrite_term(a), self.rewrite_term(b)) for a, b in scope.distinct)
            scope = Scope(tuple(Range(*rewrite_all(span)) for span in scope.ranges), distinct)
        first, *rest = rewrite_all(claim.terms)
        match claim:
            case Relation():
                return replace(claim, left=first, right=rest[0], scope=scope)
            case Property():
                return replace(claim, term=first, scope=scope)
            case Independence():
                return replace(claim, parts=(first, *rest), scope=scope)
            case DistributionClaim():
                parameters, given = rewrite_all(claim.parameters), rewrite_all(claim.given)
                return replace(claim, term=first, parameters=parameters, given=given, scope=scope)

    def rewrite_term(self, term: Term) -> Term:
        if term not in self._cache:
            args = tuple(map(self.rewrite_term, term.args))
            self._cache[term] = self._rewrite_root(term if args == term.args else replace_args(term, args))
        return self._cache[term]

    def _rewrite_root(self, term: Term) -> Term:
        if term.op is Op.OPAQUE and not is_rank(term):
            self.applied[Surrogate.OPERATOR] = None
            return _abstract_operator(term)
        if term.op is Op.SYMBOL:
            symbol = self._families.get(term.data, term.data)
            if self._fix_outcome and symbol.random:
                self.applied[Surrogate.OUTCOME] = None
                symbol = replace(
                    symbol, random=False, kind=Kind.INTEGER if term.data in self._discrete else symbol.kind
                )
            return term if symbol is term.data else build.symbol(symbol, *term.args)
        if self._discretize and (surrogate := get_discretization(term)):
            self.applied[surrogate] = None
            return _DISCRETIZERS[surrogate](term)
        return term


def _abstract_operator(term: Term) -> Term:
    """Return an arbitrary function of the arguments, or a multiple of the body for a linear operator."""
    if term.data.startswith(r"\mathrm{cases}"):
        return term.args[0]
    if term.data.startswith(_LINEAR_OPAQUE_PREFIXES) and term.args and term.args[0].shape == term.shape:
        return build.multiply(build.number(_WEIGHTS[0]), term.args[0])
    return build.symbol(Symbol(term.data, term.shape), *term.args)


def _iterate_support_claims(claim: DistributionClaim) -> Iterator[Claim]:
    distribution = DISTRIBUTIONS[claim.name]
    signs = (">=", "<=") if distribution.is_discrete else (">", "<")
    for sign, end in zip(signs, distribution.support(*map(Formula, claim.parameters)), strict=True):
        if end is not None:
            yield Relation(claim.term, sign, to_term(end), claim.scope)


def _get_vector_nodes(variable: Term) -> list[Term]:
    return [build.symbol(replace(variable.data, name=f"{variable.data.name}^{{({k})}}")) for k in (1, 2)]


def _sum_weighted(terms: Iterable[Term], weights: Iterable[Fraction]) -> Term:
    return build.add(*(build.multiply(build.number(w), t) for w, t in zip(weights, terms, strict=False)))


def _discretize_integral(term: Term) -> Term:
    body, variable, start, stop = term.args
    if get_infinity_sign(stop):
        origin, width = _ZERO if get_infinity_sign(start) else start, _ONE
    elif get_infinity_sign(start):
        origin, width = build.subtract(stop, _ONE), _ONE
    else:
        origin, width = start, build.subtract(stop, start)
    if variable.scalar:
        nodes = [build.add(origin, build.multiply(build.number(node), width)) for node in _NODES]
    else:
        nodes = _get_vector_nodes(variable)
    return build.multiply(width, _sum_weighted((build.at(body, variable, x) for x in nodes), _WEIGHTS))


def _truncate_series(term: Term) -> Term:
    body, variable, first, _, *excluded = term.args
    last = build.add(first, build.number(_SERIES_LENGTH - 1))
    return replace_args(term, (body, variable, first, last, *excluded))


def _truncate_limit(term: Term) -> Term:
    """Return the body at one point near the limit point."""
    body, variable, point = term.args
    if infinity_sign := get_infinity_sign(point):
        return build.at(body, variable, build.number(infinity_sign * _SERIES_LENGTH))
    return build.at(body, variable, build.add(point, build.number((term.data or 1) * _NODES[0])))


def _discretize_optimum(term: Term) -> Term:
    """Return the optimum over a few points, or for an argmin the sum of the ascent directions at them.

    The directions do not change under an increasing transformation of the objective, as the argmin does not.
    """
    body, variable = term.args
    nodes = [*map(build.number, _SCALAR_OPTIMUM_NODES)] if variable.scalar else _get_vector_nodes(variable)
    if not term.data.startswith("arg"):
        return build.function(term.data, *(build.at(body, variable, x) for x in (nodes[0], nodes[-1])))
    objective = body if term.data == "argmin" else build.negate(body)
    gradients = [build.at(build.derivative(objective, variable), variable, x) for x in nodes]
    directions = [
        build.function("sign", gradient)
        if gradient.shape == SCALAR
        else build.divide(gradient, build.norm(gradient, 1))
        for gradient in gradients
    ]
    return _sum_weighted(directions, (Fraction(1, 3**k) for k in range(len(nodes))))


_DISCRETIZERS = {
    Surrogate.INTEGRAL: _discretize_integral,
    Surrogate.SERIES: _truncate_series,
    Surrogate.LIMIT: _truncate_limit,
    Surrogate.OPTIMUM: _discretize_optimum,
}
