"""What can be assumed or claimed about terms. Claims about random terms hold almost surely."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from bvsym.terms import build
from bvsym.terms.distributions import DISTRIBUTIONS
from bvsym.terms.formulas import Constraint, Formula
from bvsym.terms.substitution import make_fresh_symbol, substitute
from bvsym.terms.term import Symbol, Term


class Range(NamedTuple):
    """`variable` ranges over the integers from `first` to `last` if it is an index, otherwise over the open
    interval.
    """

    variable: Term
    first: Term
    last: Term


@dataclass(frozen=True)
class Scope:
    """A universal quantifier over `ranges`, excluding values at which a pair in `distinct` is equal.

    A later range may depend on an earlier variable. Every other symbol of a claim has one fixed value.
    """

    ranges: tuple[Range, ...] = ()
    distinct: tuple[tuple[Term, Term], ...] = ()

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(term for part in (*self.ranges, *self.distinct) for term in part)


@dataclass(frozen=True)
class Relation:
    """`sign` is `=`, `!=`, `<`, `<=`, `>`, `>=`, `preceq`, `prec`, `succeq`, `succ` or `approx`.

    The sides have one shape. `<`, `<=`, `>` and `>=` compare scalars; `!=` says that some entry differs.
    `A preceq B` says that B - A is symmetric and semidefinite.
    `approx` says that the left side rounds to the right, a number, at `places` decimals.
    """

    left: Term
    sign: str
    right: Term
    scope: Scope = Scope()
    places: int = 0

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.left, self.right)


@dataclass(frozen=True)
class Property:
    """`term` satisfies `predicate`: one of MATRIX_PREDICATES, `positive` or `nonnegative` (entrywise), or
    `nonzero`.

    The predicates `independent` and `iid` apply to the family of values that `term` takes over `scope`.
    """

    term: Term
    predicate: str
    scope: Scope = Scope()

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.term,)


@dataclass(frozen=True)
class Independence:
    """`parts` are mutually independent. Each is a random term, a whole family or a tuple of these."""

    parts: tuple[Term, ...]
    scope: Scope = Scope()

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.parts


@dataclass(frozen=True)
class DistributionClaim:
    """`term` has the distribution `name`, conditionally on `given`, which fixes any random parameters."""

    term: Term
    name: str
    parameters: tuple[Term, ...]
    scope: Scope = Scope()
    given: tuple[Term, ...] = ()

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.term, *self.parameters, *self.given)


Claim = Relation | Property | Independence | DistributionClaim

_SIGN_PREDICATES = {">": "positive", ">=": "nonnegative", "!=": "nonzero"}
FAMILY_PREDICATES = ("iid", "independent")
MATRIX_PREDICATES = (
    "symmetric",
    "invertible",
    "positive definite",
    "positive semidefinite",
    "orthogonal",
    "idempotent",
    "diagonal",
    "full column rank",
    "full row rank",
)


@dataclass(frozen=True)
class Hypothesis:
    """An assumed claim, with the `label` that reports show and the source `line` that states it."""

    claim: Claim
    label: str = ""
    line: int = 0


def convert_constraint(constraint: Constraint, scope: Scope = Scope()) -> Claim:
    """Return the claim of a registry's `constraint`. For a matrix, `>= 0` means positive semidefinite."""
    left, sign, right = constraint
    if right is not build.number(0) or sign not in _SIGN_PREDICATES:
        return Relation(left, sign, right, scope)
    return Property(left, _SIGN_PREDICATES[sign] if left.scalar else "positive semidefinite", scope)


def get_parameter_constraints(claim: DistributionClaim) -> list[Claim]:
    """Return the constraints on its parameters that `claim` implies."""
    constraints = DISTRIBUTIONS[claim.name].constraints(*map(Formula, claim.parameters))
    return [convert_constraint(constraint, claim.scope) for constraint in constraints]


def is_pointwise(claim: Claim) -> bool:
    """Return whether `claim` constrains values, as opposed to distributions or independence."""
    return isinstance(claim, Relation) or (
        isinstance(claim, Property) and claim.predicate not in FAMILY_PREDICATES
    )


def get_free_symbols(claim: Claim) -> frozenset[Symbol]:
    bound = {variable_range.variable.data for variable_range in claim.scope.ranges}
    return frozenset().union(*(term.free for term in (*claim.terms, *claim.scope.terms))) - bound


def substitute_in_claim(claim: Claim, values: Mapping[Term, Term]) -> Claim:
    """Apply `values` to the free symbols of `claim`, renaming quantified variables to avoid capture."""
    involved = frozenset().union(*(term.free for pair in values.items() for term in pair))
    taken = involved.union(*(term.free for term in (*claim.terms, *claim.scope.terms)))
    for variable in (
        variable_range.variable
        for variable_range in claim.scope.ranges
        if variable_range.variable.data in involved
    ):
        values = {**values, variable: build.symbol(make_fresh_symbol(variable.data, taken))}
        taken |= values[variable].free

    def substitute_all(terms: Iterable[Term]) -> tuple[Term, ...]:
        return tuple(substitute(term, values) for term in terms)

    ranges = tuple(Range(*substitute_all(variable_range)) for variable_range in claim.scope.ranges)
    scope = Scope(
        ranges, tuple((substitute(a, values), substitute(b, values)) for a, b in claim.scope.distinct)
    )
    first, *rest = substitute_all(claim.terms)
    if isinstance(claim, Relation):
        return replace(claim, left=first, right=rest[0], scope=scope)
    if isinstance(claim, Independence):
        return Independence((first, *rest), scope)
    if isinstance(claim, DistributionClaim):
        return DistributionClaim(
            first, claim.name, substitute_all(claim.parameters), scope, substitute_all(claim.given)
        )
    return Property(first, claim.predicate, scope)
