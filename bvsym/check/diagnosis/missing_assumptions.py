"""Finds a natural hypothesis, such as independence or symmetry, under which a false step is proved."""

import re
from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

from bvsym import prove, refute
from bvsym.check.diagnosis.repairs import is_provable
from bvsym.check.queries import Query
from bvsym.terms import build
from bvsym.terms.claims import Claim, Independence, Property, Range, Relation, Scope, get_free_symbols
from bvsym.terms.latex import claim_to_latex, to_latex
from bvsym.terms.term import Kind, Op, Symbol, Term

_MAX_CANDIDATES = 24
_MAX_PROOFS = 3
# Covariances, precisions, projections, kernels, weights and spectra; and the factors of a decomposition.
_SYMMETRIC_NAME = re.compile(r"\\(Sigma|Lambda|Omega|Psi)|(?<![A-Za-z\\])[CDHKMPQRSVW](?![a-z])")
_ORTHOGONAL_NAME = re.compile(r"(?<![A-Za-z\\])[OQUV](?![a-z])")


class MissingAssumption(NamedTuple):
    """`claims` in words and as `declarations`. Authors often leave it unstated if it `is_customary`."""

    claims: tuple[Claim, ...]
    description: str
    declarations: tuple[str, ...]
    is_customary: bool = True


def find_missing_assumption(query: Query) -> MissingAssumption | None:
    goal, attempt_count = query.goal, 0
    for candidate in islice(_generate_candidates(goal), _MAX_CANDIDATES):
        assumed = query.assume(*candidate.claims)
        probe = refute.Probe(goal, assumed.constraints)
        if probe.holds(goal) is False or probe.unsatisfied:
            continue
        attempt_count += 1
        if is_provable(
            assumed, goal, prove.SearchLevel.FULL if attempt_count == 1 else prove.SearchLevel.QUICK
        ):
            return candidate
        if attempt_count == _MAX_PROOFS:
            break
    return None


def list_customary_assumptions(goal: Claim) -> tuple[Claim, ...]:
    """Return the independence and the symmetries that authors often leave unstated."""
    matrices = [
        build.symbol(symbol)
        for symbol in _list_symbols(goal)
        if _SYMMETRIC_NAME.search(symbol.name) and "#" not in symbol.name
    ]
    squares = [matrix for matrix in matrices if not matrix.scalar and matrix.shape == matrix.shape.transposed]
    return (
        *_assume_independence(goal),
        *(Relation(build.transpose(matrix), "=", matrix) for matrix in squares),
    )


def _assume_independence(goal: Claim) -> tuple[Claim, ...]:
    """Return the claims that all random symbols of `goal` are independent, if it has a moment of them."""
    if not any(node.op in (Op.EXPECTATION, Op.COVARIANCE) for term in goal.terms for node in term.walk()):
        return ()
    random = [symbol for symbol in _list_symbols(goal) if symbol.random]
    families = [*_assume_independent_family(symbol).claims for symbol in random if len(symbol.domain) == 1]
    parts = tuple(build.symbol(symbol) for symbol in random if symbol.domain or "#" not in symbol.name)
    return (*families, *([Independence(parts)] if len(parts) > 1 else []))


def _list_symbols(goal: Claim) -> list[Symbol]:
    """Return the free symbols of `goal` in order of appearance."""
    symbols = (node.data for term in goal.terms for node in term.walk() if node.op is Op.SYMBOL)
    free = get_free_symbols(goal)
    return [symbol for symbol in dict.fromkeys(symbols) if symbol in free]


def _build_candidate(claim: Claim, description: str, is_customary: bool = True) -> MissingAssumption:
    return MissingAssumption((claim,), description, (f"assume {claim_to_latex(claim)}",), is_customary)


def _generate_candidates(goal: Claim) -> Iterator[MissingAssumption]:
    symbols = _list_symbols(goal)
    variables = [build.symbol(symbol) for symbol in symbols if "#" not in symbol.name]
    real = [term for term in variables if term.data.kind is Kind.REAL]
    nodes = [*term.walk() for term in goal.terms]
    if any(node.op in (Op.EXPECTATION, Op.COVARIANCE) for node in nodes):
        yield from _generate_noise_models(symbols, variables)
    yield from _generate_matrix_properties([term for term in real if not term.scalar], nodes)
    if not isinstance(goal, Relation) or goal.sign != "=" or any(node.op is Op.FUNCTION for node in nodes):
        for term in (term for term in real if term.scalar):
            yield _build_candidate(Property(term, "nonnegative"), f"{to_latex(term)} is not negative")


def _generate_noise_models(symbols: list[Symbol], variables: list[Term]) -> Iterator[MissingAssumption]:
    random = [term for term in variables if term.random]
    groups = [*combinations(random, 2), *([tuple(random)] if len(random) > 2 else [])]
    independences = [
        _build_candidate(Independence(group), f"{_join_names(group)} are independent") for group in groups
    ]
    families = [symbol for symbol in symbols if symbol.random and len(symbol.domain) == 1]
    independences += map(_assume_independent_family, families)
    zero_means = [
        _build_candidate(
            Relation(build.expectation(term), "=", build.zero(term.shape)), f"{to_latex(term)} has mean zero"
        )
        for term in random
        if term.data.kind is Kind.REAL
    ]
    yield from independences
    yield from zero_means
    for first in independences[-1:]:
        for second in zero_means:
            description = f"{first.description} and {second.description}"
            yield MissingAssumption(
                first.claims + second.claims, description, first.declarations + second.declarations
            )


def _generate_matrix_properties(matrices: list[Term], nodes: list[Term]) -> Iterator[MissingAssumption]:
    """Yield properties as relations, which add to a declaration where another `let` would replace it."""
    squares = [matrix for matrix in matrices if matrix.shape == matrix.shape.transposed]
    for matrix in squares:
        name = to_latex(matrix)
        is_customary = bool(_SYMMETRIC_NAME.search(name)) or _is_in_quadratic_form(matrix, nodes)
        yield _build_candidate(
            Relation(build.transpose(matrix), "=", matrix), f"{name} is symmetric", is_customary
        )
    for matrix in squares:
        claim = Relation(matrix, "succeq", build.zero(matrix.shape))
        yield _build_candidate(claim, f"{to_latex(matrix)} is positive semidefinite")
    # Among several matrices or under an inverse, these would prove a step only by making it trivial.
    is_alone = len(squares) == 1 and all(node.op is not Op.INVERSE for node in nodes)
    for matrix in matrices:
        name, is_square = to_latex(matrix), matrix in squares
        if is_square and (is_alone or _SYMMETRIC_NAME.search(name)):
            claim = Relation(build.multiply(matrix, matrix), "=", matrix)
            yield _build_candidate(claim, f"{name} is idempotent", bool(_SYMMETRIC_NAME.search(name)))
        if (is_square and is_alone) or _ORTHOGONAL_NAME.search(name):
            gram = build.multiply(build.transpose(matrix), matrix)
            description = f"{name} is orthogonal" if is_square else f"{name} has orthonormal columns"
            claim = Relation(gram, "=", build.identity(matrix.shape.columns))
            yield _build_candidate(claim, description, bool(_ORTHOGONAL_NAME.search(name)))
    for left, right in combinations(squares, 2):
        if left.shape == right.shape:
            claim = Relation(build.multiply(left, right), "=", build.multiply(right, left))
            is_customary = all(_SYMMETRIC_NAME.search(to_latex(matrix)) for matrix in (left, right))
            yield _build_candidate(claim, f"{_join_names((left, right))} commute", is_customary)


def _is_in_quadratic_form(matrix: Term, nodes: list[Term]) -> bool:
    products = (node.args for node in nodes if node.op is Op.MULTIPLY)
    return any(
        middle in (matrix, build.inverse(matrix)) and left.op is Op.TRANSPOSE and left.args[0] is right
        for factors in products
        for left, middle, right in zip(factors, factors[1:], factors[2:], strict=False)
    )


def _join_names(terms: tuple[Term, ...]) -> str:
    return f"{', '.join(map(to_latex, terms[:-1]))} and {to_latex(terms[-1])}"


def _assume_independent_family(family: Symbol) -> MissingAssumption:
    i, j = build.index("i"), build.index("j")
    members, bounds = (build.symbol(family, i), build.symbol(family, j)), [*map(build.size, family.domain[0])]
    claim = Independence(members, Scope((Range(i, *bounds), Range(j, *bounds)), ((i, j),)))
    declaration = rf"assume {claim_to_latex(Independence(members))} for i \neq j"
    return MissingAssumption((claim,), f"the {to_latex(members[0])} are independent", (declaration,))
