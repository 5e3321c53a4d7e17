"""Proof of an equation by cancelling the context that its two sides share, as written."""

from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, Poly
from bvsym.kernel.rules.logic import atom_congruence
from bvsym.kernel.statements import Fact, zero
from bvsym.prove.prover import Prover
from bvsym.prove.rewriting import RewriteStep, combine_steps
from bvsym.terms import build
from bvsym.terms.term import Op, Term

_FUNCTION_KINDS = {kind.value: kind for kind in (AtomKind.SQRT, AtomKind.LOG, AtomKind.EXP, AtomKind.ABS)}


def prove_by_congruence(prover: Prover, left: Term, right: Term) -> Fact | None:
    """Prove the scalars `left` and `right` equal from their differing subterms, if they share a context.

    No rule then runs on the atoms of the context, which are large if it contains definitions.
    """
    left, right = left.unwrapped, right.unwrapped
    if not (left.scalar and right.scalar):
        return None
    theory = prover.theory
    difference = theory.translate_scalar(left, {}) - theory.translate_scalar(right, {})
    fact = _cancel_context(prover, left, right) if difference else None
    return fact if fact and fact.poly == difference else None


def _prove_equal(prover: Prover, left: Term, right: Term) -> Fact | None:
    difference = prover.theory.translate_scalar(left, {}) - prover.theory.translate_scalar(right, {})
    return prove_by_congruence(prover, left, right) or prover.prove_statement(zero(difference))


def _cancel_context(prover: Prover, left: Term, right: Term) -> Fact | None:
    if left.op is right.op is Op.FUNCTION and left.data == right.data and left.data in _FUNCTION_KINDS:
        return _apply_function(prover, _FUNCTION_KINDS[left.data], left.args[0], right.args[0])
    if left.op is right.op is Op.DIVIDE and left.args[0] is right.args[0]:
        fact = _apply_function(prover, AtomKind.RECIPROCAL, left.args[1], right.args[1])
        return fact and _scale_equation(fact, prover.theory.translate_scalar(left.args[0], {}))
    left_factors, right_factors, common = _list_factors(left), _list_factors(right), ONE
    for factor in list(left_factors):
        if factor in right_factors:
            left_factors.remove(factor)
            right_factors.remove(factor)
            common *= prover.theory.translate_scalar(factor, {})
    if common.constant is not None:
        return None
    sides = (build.multiply(*factors or [build.number(1)]) for factors in (left_factors, right_factors))
    fact = _prove_equal(prover, *sides)
    return fact and _scale_equation(fact, common)


def _apply_function(prover: Prover, kind: AtomKind, left: Term, right: Term) -> Fact | None:
    fact = _prove_equal(prover, left, right)
    old, new = ([prover.theory.translate_scalar(side, {})] for side in (left, right))
    return fact and prover.derive_fact(atom_congruence(kind, None, (), old, new), using=[fact])


def _scale_equation(fact: Fact, factor: Poly) -> Fact:
    return combine_steps([RewriteStep.from_fact(fact, factor)])


def _list_factors(term: Term) -> list[Term]:
    """Return scalar factors whose product is the scalar `term`."""
    if term.op is Op.DIVIDE:
        return [*_list_factors(term.args[0]), build.inverse(term.args[1])]
    if term.op is Op.MULTIPLY and all(arg.scalar for arg in term.args):
        return [*_list_factors(arg) for arg in term.args]
    return [term]
