"""The convergence obligations of a goal: moments, integrals, series and limits that must be finite."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from bvsym.kernel.convergence.integrability import has_arbitrary_function
from bvsym.kernel.convergence.moment_existence import Tails
from bvsym.kernel.derivatives import has_infinite_limit
from bvsym.kernel.normal_form.integrals import divergent
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import KernelLimitError, Poly
from bvsym.kernel.statements import Statement, zero
from bvsym.kernel.theory import Theory
from bvsym.terms import build
from bvsym.terms.claims import Claim, Range, Relation, Scope, substitute_in_claim
from bvsym.terms.definedness import is_even_power
from bvsym.terms.operators import OPERATORS
from bvsym.terms.term import Op, Term


def get_obligations(theory: Theory) -> dict[Claim, list[Statement] | None]:
    """Map each convergence obligation of the goal to sufficient statements, or to None if none are known."""
    obligations: dict[Claim, list[Statement] | None] = {}
    for term in theory.goal.terms:
        for obligation in _generate_obligations(term, theory.goal.scope, theory.tails):
            claim = replace(obligation, left=_make_absolute(obligation.left))
            obligations[claim] = None
            with suppress(KernelLimitError):
                obligations[claim] = [
                    statement
                    for bindings, _ in theory.cover_scope(obligation.scope)
                    for statement in _generate_convergence_statements(
                        theory, theory.translate_scalar(obligation.left, bindings)
                    )
                ]
    return obligations


def _make_absolute(term: Term) -> Term:
    """Return the term whose finiteness means that `term` converges."""
    if term.op is Op.LIMIT:
        return _build_magnitude(term)
    body, *rest = term.args
    magnitude = body if is_even_power(body) else _build_magnitude(body)
    return Term(term.op, (magnitude, *rest), None, magnitude.shape)


def _build_magnitude(term: Term) -> Term:
    return build.function("abs", term) if term.scalar else build.norm(term)


def _generate_obligations(term: Term, scope: Scope, tails: Tails) -> Iterator[Relation]:
    """Yield a claim of finiteness for each expectation, integral or series in `term` that may diverge."""
    if not any(_may_diverge(node, tails) for node in term.walk()):
        return
    term, args = term.unwrapped, term.unwrapped.args
    if term.op is Op.AT:
        yield from _generate_obligations(args[2], scope, tails)
        for obligation in _generate_obligations(args[0], Scope(), tails):
            moved = substitute_in_claim(obligation, {args[1]: args[2]})
            ranges = scope.ranges + moved.scope.ranges
            yield replace(obligation, left=moved.terms[0], scope=replace(scope, ranges=ranges))
        return
    for index, arg in enumerate(args):
        inner = (Range(*args[1:4]),) if OPERATORS[term.op].has_range and not index else ()
        yield from _generate_obligations(arg, replace(scope, ranges=scope.ranges + inner), tails)
    if term.op is Op.COVARIANCE and _may_diverge(term, tails):
        for body in args[:2]:
            square = build.power(_build_magnitude(body), build.number(2))
            yield from _generate_obligations(build.expectation(square, *term.given), scope, tails)
    elif _may_diverge(term, tails):
        yield Relation(term, "<", build.INFINITY, scope)


def _may_diverge(term: Term, tails: Tails) -> bool:
    if term.op in (Op.EXPECTATION, Op.COVARIANCE):
        return not all(map(tails.has_all_moments, term.args[: len(term.args) - len(term.given)]))
    return term.op in (Op.INTEGRAL, Op.LIMIT) or has_infinite_limit(term)


def _generate_convergence_statements(theory: Theory, poly: Poly) -> Iterator[Statement]:
    """Yield the convergence of each atom of `poly`, except with arbitrary functions or distributions."""
    for atom in poly.atoms:
        head, (bound, bodies) = theory.get_head(atom), theory.open_atom(atom)
        match head.kind:
            case AtomKind.SUM:
                yield from _generate_convergence_statements(theory, bodies[0])
            case AtomKind.INTEGRAL | AtomKind.REAL_LIMIT if has_arbitrary_function(theory, bodies[0], *bound):
                pass
            case AtomKind.EXPECTATION if theory.get_random_symbols(bodies[0]).isdisjoint(
                theory.tails.by_symbol
            ):
                pass
            case AtomKind.INTEGRAL | AtomKind.EXPECTATION | AtomKind.LIMIT | AtomKind.REAL_LIMIT:
                yield zero(divergent(theory, head.kind, bound, bodies))
