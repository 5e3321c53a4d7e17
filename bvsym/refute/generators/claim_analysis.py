"""Syntactic analysis of a claim: its symbols, and hints on how to satisfy it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import permutations

from bvsym.refute.evaluation.evaluator import get_infinity_sign, is_rank
from bvsym.refute.evaluation.verifier import get_moment_equations
from bvsym.terms import build
from bvsym.terms.claims import (
    Claim,
    DistributionClaim,
    Property,
    Relation,
    Scope,
    get_free_symbols,
    get_parameter_constraints,
    substitute_in_claim,
)
from bvsym.terms.definedness import get_side_conditions
from bvsym.terms.shapes import Shape, Size
from bvsym.terms.term import BINDERS, Kind, Op, Symbol, Term

CANDIDATE = Symbol("candidate for an entry")
ORTHOGONAL_MEMBERS = "orthogonal members"

_MIRRORED = {"<": ">", "<=": ">=", "prec": "succ", "preceq": "succeq"}
_MIRRORED |= {after: before for before, after in _MIRRORED.items()}
_SIGN_PROPERTIES = {
    ">": "positive",
    ">=": "nonnegative",
    "!=": "nonzero",
    "succ": "positive definite",
    "succeq": "positive semidefinite",
}
_TALL = ("full column rank", "orthonormal columns")
_WIDE = ("full row rank", "orthonormal rows")
_VARYING_BINDERS = (Op.DERIVATIVE, Op.AT, Op.OPTIMUM, Op.INTEGRAL, Op.LIMIT)
_NOT_LOCAL = BINDERS | {Op.EXPECTATION, Op.COVARIANCE, Op.DERIVATIVE}


@dataclass(frozen=True, eq=False)
class ClaimAnalysis:
    claim: Claim
    integers: frozenset[Symbol]  # sizes and other fixed integer scalars
    symbols: frozenset[Symbol]  # the other free symbols
    calls: tuple[Term, ...]  # applications of arbitrary functions
    constants: tuple[Fraction, ...]
    has_opaque_operator: bool  # if so, the claim has no value on any instance
    has_improper_integral: bool  # whether it has an integral up to infinity
    properties: tuple[tuple[Symbol, str], ...]
    size_constraints: tuple[Claim, ...]  # constraints on `integers` that make the terms well-formed
    entry_constraint: tuple[Symbol, Claim] | None  # holds for each value of the symbol, as CANDIDATE
    event_values: tuple[tuple[Symbol, Term], ...]  # (X, c) for each event X = c with a fixed c

    @property
    def random(self) -> bool:
        return any(symbol.random for symbol in self.symbols)


def is_equation(claim: Claim) -> bool:
    return isinstance(claim, Relation) and claim.sign == "="


def sort_symbols(symbols: Iterable[Symbol]) -> list[Symbol]:
    return sorted(symbols, key=lambda symbol: (symbol.name, symbol.kind.value, symbol.shape, symbol.random))


def iterate_orientations(relation: Relation) -> Iterator[tuple[Term, str, Term]]:
    left, right = relation.left.unwrapped, relation.right.unwrapped
    yield left, relation.sign, right
    yield right, _MIRRORED.get(relation.sign, relation.sign), left


@lru_cache(maxsize=4096)
def analyze_claim(claim: Claim) -> ClaimAnalysis:
    nodes = list(dict.fromkeys(node for term in (*claim.terms, *claim.scope.terms) for node in term.walk()))
    free = get_free_symbols(claim)
    uses = [node for node in nodes if node.op is Op.SYMBOL]
    calls = tuple(node for node in uses if len(node.args) > len(node.data.domain))
    integers = {s for s in free if s.kind in (Kind.NATURAL, Kind.INTEGER) and _is_fixed_scalar(s)}
    integers -= {call.data for call in calls}
    sizes = {size for shape in {node.shape for node in nodes} for size in shape}
    ends = {end for node in uses for span in node.data.domain for end in span}
    integers |= {Symbol(name, kind=Kind.NATURAL) for size in sizes | ends for name, _ in size.parts}
    properties = tuple(_infer_properties(claim))
    size_constraints = [_make_size_bound(size, Size(1)) for size in sorted(sizes) if (size.minimum or 0) < 1]
    size_constraints += [
        limit
        for symbol, property_name in properties
        for limit in _get_shape_constraints(symbol.shape, property_name)
    ]
    size_constraints += _get_rank_constraints(claim) if isinstance(claim, Property) else ()
    constants = sorted({abs(node.data) for node in nodes if node.op is Op.NUMBER} - {0, 1})
    entry_constraint = _get_entry_constraint(claim, nodes, free - integers)
    improper = any(node.op is Op.INTEGRAL and any(map(get_infinity_sign, node.args[2:])) for node in nodes)
    return ClaimAnalysis(
        claim,
        frozenset(integers),
        free - integers,
        calls,
        tuple(constants),
        any(node.op is Op.OPAQUE and not is_rank(node) for node in nodes),
        improper,
        properties,
        tuple(size_constraints),
        entry_constraint,
        tuple(pair for node in nodes for pair in _iterate_event_values(node)),
    )


def analyze_claims(claims: Iterable[Claim]) -> list[ClaimAnalysis]:
    """Analyze `claims`. A mean and a covariance become separate claims, which are satisfied separately."""
    split: list[Claim] = []
    for claim in claims:
        if isinstance(claim, DistributionClaim) and claim.name == "moments":
            split += get_moment_equations(claim)
        else:
            split.append(claim)
    return [analyze_claim(claim) for claim in dict.fromkeys(split)]


@lru_cache(maxsize=4096)
def analyze_conditions(claim: Claim) -> tuple[ClaimAnalysis, ...]:
    """Analyze the conditions under which the terms of `claim` are defined and its distributions exist."""
    implied = get_parameter_constraints(claim) if isinstance(claim, DistributionClaim) else []
    return tuple(map(analyze_claim, [*get_side_conditions(claim), *implied]))


def _iterate_event_values(node: Term) -> Iterator[tuple[Symbol, Term]]:
    """Yield the value that a random symbol must take for the event `node` to have positive probability."""
    if node.op is Op.INDICATOR and node.data == "=":
        for subject, other in permutations(arg.unwrapped for arg in node.args):
            if subject.op is Op.SYMBOL and subject.data.random and not other.random:
                yield subject.data, other


def _is_fixed_scalar(symbol: Symbol) -> bool:
    return not symbol.random and not symbol.domain and build.symbol(symbol).scalar


def _make_size_bound(larger: Size, smaller: Size) -> Claim:
    return Relation(build.size(larger), ">=", build.size(smaller))


def _get_shape_constraints(shape: Shape, property_name: str) -> Iterator[Claim]:
    if shape.rows != shape.columns and property_name in _TALL + _WIDE:
        yield _make_size_bound(*(shape if property_name in _TALL else shape.transposed))


def _get_rank_constraints(claim: Property) -> Iterator[Claim]:
    """Yield size constraints: the rank of a product is at most the width of its narrowest factor."""
    term = claim.term.unwrapped
    yield from _get_shape_constraints(term.shape, claim.predicate)
    if claim.predicate in ("invertible", "positive definite") and term.op is Op.MULTIPLY:
        widths = {arg.shape.columns for arg in term.args if not arg.scalar} - {term.shape.rows}
        yield from (_make_size_bound(width, term.shape.rows) for width in sorted(widths))


def _infer_properties(claim: Claim) -> Iterator[tuple[Symbol, str]]:
    if isinstance(claim, Property):
        term = claim.term.unwrapped
        holder = term.args[0].unwrapped if term.op is Op.ENTRY and claim.scope.ranges else term
        if holder.op is Op.SYMBOL:
            yield holder.data, claim.predicate
        elif claim.predicate in ("invertible", "positive definite"):
            yield from ((symbol, (_TALL if tall else _WIDE)[0]) for symbol, tall in _match_gram_matrix(term))
    elif isinstance(claim, Relation):
        for left, relation, right in iterate_orientations(claim):
            if relation in _SIGN_PROPERTIES and right is build.zero(right.shape):
                yield from _infer_properties(Property(left, _SIGN_PROPERTIES[relation], claim.scope))
            elif relation == "=" and is_rank(left):
                rows, columns = map(build.size, left.args[0].shape)
                for full in [_TALL[0]] * (right is columns) + [_WIDE[0]] * (right is rows):
                    yield from _infer_properties(Property(left.args[0], full))
            elif (
                relation == "="
                and (family := _match_inner_product(left))
                and right.op in (Op.NUMBER, Op.INDICATOR)
            ):
                yield family, ORTHOGONAL_MEMBERS
            elif left.op is Op.COVARIANCE and left.args[0] is left.args[1] and relation == "=":
                yield from _infer_properties(Property(right, "positive semidefinite"))
            elif relation == "=" and right.op is Op.SYMBOL and not right.scalar:
                if left is build.transpose(right):
                    yield right.data, "symmetric"
                elif left.op in (Op.POWER, Op.MULTIPLY) and left.free == right.free:
                    yield right.data, "idempotent"
                    yield from ((right.data, "symmetric") for _ in _match_gram_matrix(left))
            elif relation == "=" and any(part.op is Op.IDENTITY for part in (right, *right.args)):
                yield from (
                    (symbol, (_TALL if tall else _WIDE)[1]) for symbol, tall in _match_gram_matrix(left)
                )
            elif relation == "=" and left.op is Op.INVERSE and right.op is Op.TRANSPOSE:
                yield from _infer_properties(Property(left.args[0], "orthogonal"))


def _match_inner_product(term: Term) -> Symbol | None:
    """Return the family u if `term` is u_i^T u_j."""
    if term.op is Op.MULTIPLY and len(term.args) == 2 and term.args[0].op is Op.TRANSPOSE:
        first, last = term.args[0].args[0], term.args[1]
        if first.op is last.op is Op.SYMBOL and first.data == last.data and first is not last:
            family: Symbol = first.data
            return family if len(family.domain) == 1 and term.scalar and not family.random else None
    return None


def _match_gram_matrix(term: Term) -> Iterator[tuple[Symbol, bool]]:
    """Yield (X, True) if `term` is X^T X, and (X, False) if it is X X^T."""
    if term.op is Op.MULTIPLY and len(term.args) == 2:
        first, last = (arg.unwrapped for arg in term.args)
        for factor, other in ((first, last), (last, first)):
            if factor.op is Op.SYMBOL and other is build.transpose(factor):
                yield factor.data, factor is last


def _get_entry_constraint(
    claim: Claim, nodes: Sequence[Term], symbols: frozenset[Symbol]
) -> tuple[Symbol, Claim] | None:
    if not isinstance(claim, Relation | Property) or any(node.op in _NOT_LOCAL for node in nodes):
        return None
    if isinstance(claim, Property) and claim.predicate not in _SIGN_PROPERTIES.values():
        return None
    uses = [node for node in nodes if node.op is Op.SYMBOL and node.data in symbols]
    subjects = [node for node in uses if node.args] or [node for node in uses if node.random] or uses
    if len(subjects) != 1:
        return None
    (subject,) = subjects
    ranging = {span.variable.data for span in claim.scope.ranges}
    if not all(arg.random or arg.free & ranging for arg in subject.args):
        return None
    holders = [node for node in nodes if node.op is Op.ENTRY and node.args[0] is subject] or [subject]
    if len(holders) != 1 or not holders[0].scalar:
        return None
    constraint = substitute_in_claim(replace(claim, scope=Scope()), {holders[0]: build.symbol(CANDIDATE)})
    remaining = get_free_symbols(constraint) - {CANDIDATE}
    return (
        (subject.data, constraint)
        if subject.data not in remaining and remaining <= get_free_symbols(claim)
        else None
    )


def find_linked_claims(
    symbols: frozenset[Symbol], parts: Sequence[ClaimAnalysis], skip_parameters: bool
) -> list[ClaimAnalysis]:
    """Return the `parts` that are transitively linked to `symbols`. Sizes create no links.

    With `skip_parameters`, a claim about random quantities is not linked through its parameters.
    """
    linked: set[ClaimAnalysis] = set()

    def get_subjects(part: ClaimAnalysis) -> frozenset[Symbol]:
        return (
            frozenset(s for s in part.symbols if s.random)
            if skip_parameters and part.random
            else part.symbols
        )

    while more := [part for part in parts if part not in linked and get_subjects(part) & symbols]:
        linked.update(more)
        symbols = symbols.union(*(part.symbols for part in more))
    return [part for part in parts if part in linked]


def find_components(parts: Sequence[ClaimAnalysis], assigned: frozenset[Symbol]) -> list[list[ClaimAnalysis]]:
    """Partition `parts` into groups that share no symbols except those in `assigned`."""
    groups: list[tuple[frozenset[Symbol], list[ClaimAnalysis]]] = []
    for part in parts:
        joined = [group for group in groups if group[0] & part.symbols]
        symbols = part.symbols.union(*(group[0] for group in joined)) - assigned
        groups = [group for group in groups if group not in joined]
        groups.append((symbols, [*(other for group in joined for other in group[1]), part]))
    return [group for _, group in groups]


def has_ambiguous_binder(goal: Claim, parts: Sequence[ClaimAnalysis]) -> bool:
    """Return whether one of `parts` may be meant to follow a bound variable, which an instance ignores.

    Examples are d/dμ E[z] for z ~ N(μ, 1), a minimum over a variable that is declared positive, and the
    limit of v in n where v = 1/n.
    """
    for node in (node for term in goal.terms for node in term.walk() if node.op in _VARYING_BINDERS):
        body, variable = node.args[0], node.args[1].unwrapped
        bound = (variable.args[0] if variable.op is Op.ENTRY else variable).unwrapped.data
        moments = (part for part in body.walk() if part.op in (Op.EXPECTATION, Op.COVARIANCE))
        averaged = {symbol for moment in moments for symbol in moment.free if symbol.random}
        for part in parts:
            if node.op is Op.LIMIT and bound in part.symbols | part.integers and part.symbols - {bound}:
                return True
            is_constrained_optimum = node.op is Op.OPTIMUM and len(part.symbols) == 1
            if bound in part.symbols and (averaged & part.symbols or is_constrained_optimum):
                return True
    return False
