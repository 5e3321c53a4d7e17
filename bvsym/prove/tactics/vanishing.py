"""Equations that follow from sign facts."""

from bvsym.kernel.normal_form import expectations
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, Poly
from bvsym.kernel.rules.order import root_of_zero, vanishing_nonnegative
from bvsym.kernel.statements import Fact, Sign, Statement, nonnegative
from bvsym.prove.inequalities.inner_products import Vector, derive_norm_sign
from bvsym.prove.inequalities.sign_arithmetic import find_ratio
from bvsym.prove.inequalities.syntactic_squares import collect_source_vectors
from bvsym.prove.prover import Prover, SearchLevel, cache_per_search, register_tactic
from bvsym.prove.rewriting import RewriteStep, combine_steps
from bvsym.prove.tactics.equations import prove_by_rewriting
from bvsym.terms import build
from bvsym.terms.claims import Claim, Relation
from bvsym.terms.term import Term

_SQUEEZING_BUDGET = 3_000


def _derive_zero_entry(
    prover: Prover, entry: Poly, indices: list[int], level: SearchLevel = SearchLevel.QUICK
) -> Fact | None:
    """Derive `entry` = 0 if it or its square is nonnegative with a nonpositive sum or mean."""
    theory = prover.theory
    for part in (entry * entry, entry, -entry):
        for mean in (False, True)[: 1 + bool(theory.get_random_symbols(entry))]:
            total = theory.sum_over(expectations.expectation(theory, part) if mean else part, *indices)
            if prover.prove_statement(nonnegative(part)) and (
                nonpositive_fact := prover.prove_statement(nonnegative(-total), level)
            ):
                fact = prover.derive_fact(
                    vanishing_nonnegative(part, indices, mean), using=[nonpositive_fact]
                )
                if fact and part != entry:
                    if part == -entry:
                        return combine_steps([RewriteStep.from_fact(fact, -ONE)])
                    return prover.derive_fact(root_of_zero(entry), using=[fact])
                return fact
    return None


@register_tactic(Sign.ZERO, order=33, level=SearchLevel.FULL)
def prove_by_squeezing(prover: Prover, statement: Statement) -> Fact | None:
    theory = prover.theory
    reduction = prover.reduce(statement.poly)
    difference = reduction.normal
    if (
        not (_collect_zero_vectors(prover) or any(_is_bound(each.claim) for each in theory.hypotheses))
        or len(difference.terms) > 8
        or not all(map(theory.ranges.get, difference.variables))
    ):
        return None
    level = (
        SearchLevel.FULL if _collect_zero_vectors(prover) and not difference.variables else SearchLevel.QUICK
    )
    fact = None
    with prover.limit_work(theory.budget if level is SearchLevel.FULL else _SQUEEZING_BUDGET):
        fact = _derive_zero_entry(prover, difference, sorted(difference.variables), level)
    return fact and reduction.rewrite_backward(fact)


@register_tactic(Sign.ZERO, order=32, level=SearchLevel.FULL)
def prove_by_zero_norms(prover: Prover, statement: Statement) -> Fact | None:
    facts = [
        _derive_zero_entry(prover, entry, list(space.indices))
        for space, entry in _collect_zero_vectors(prover)
    ]
    # Rewriting a variable to its own mean would stop factors from leaving expectations.
    usable = [
        fact
        for fact in facts
        if fact and all(prover.theory.get_head(a).kind != AtomKind.EXPECTATION for a in fact.poly.atoms)
    ]
    return prove_by_rewriting(prover, statement) if prover.add_facts(usable, general=True) else None


def _is_bound(claim: Claim) -> bool:
    """Return whether `claim` is a non-strict inequality, or equates a term with a less variable one."""
    if not isinstance(claim, Relation):
        return False
    if claim.sign == "=":
        return not claim.right.free or claim.left.random != claim.right.random
    return claim.sign in ("<=", ">=", "preceq", "succeq")


@cache_per_search
def _collect_zero_vectors(prover: Prover) -> list[Vector]:
    """Return the vectors whose squared norms are assumed to sum to 0, as in Var(X) = 0."""
    claims = (
        claim for claim in prover.theory.origins if isinstance(claim, Relation) and not claim.scope.ranges
    )
    sums = [c.left for c in claims if c.sign in ("=", "<=") and c.right is build.number(0)]
    squares = (term for term in sums if _is_squared_norm(prover, term))
    return [vector for term in squares for vector in collect_source_vectors(prover, term, {})]


def _is_squared_norm(prover: Prover, term: Term) -> bool:
    lengths = (derive_norm_sign(prover, *vector) for vector in collect_source_vectors(prover, term, {}))
    return (
        find_ratio(prover.theory.translate_scalar(term, {}), Poly.sum(fact.poly for fact in lengths if fact))
        is not None
    )
