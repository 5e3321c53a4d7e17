"""List the facts behind a proof for which no working is found. Formulas are between dollar signs."""

from collections.abc import Mapping

from bvsym.kernel.rules.logic import assumption
from bvsym.kernel.rules.order import vanishing_nonnegative
from bvsym.kernel.statements import Fact, Sign
from bvsym.kernel.verifier import Certificate, Theorem
from bvsym.prove.explanation.canonical import is_definition
from bvsym.prove.explanation.context import name_hypothesis
from bvsym.prove.explanation.move_search import iterate_visible_subterms
from bvsym.terms.latex import claim_to_latex, to_latex
from bvsym.terms.term import Op, Term

_DEFINED_OPERATORS = {
    Op.DERIVATIVE: "the rules of differentiation",
    Op.COVARIANCE: "the definition of variance and covariance",
    Op.ENTRY: "writing the matrices entry by entry",
    Op.BLOCK: "multiplying block by block",
}
_LINEAR_OPERATORS = {Op.EXPECTATION: "linearity of expectation", Op.SUM: "a sum splits term by term"}


def collect_reasons(theorem: Theorem, step_names: Mapping[str, str] = frozendict()) -> list[str]:
    """Return the definitions, identities, inference rules and hypotheses that `theorem` uses."""
    sides = [dict.fromkeys(iterate_visible_subterms(term)) for term in theorem.goal.terms]
    changed = [
        node for side in sides for node in side if len(sides) == 1 or not all(node in s for s in sides)
    ]
    reasons = [*filter(None, map(_describe_operator, changed)), *_collect_fact_reasons(theorem.certificate)]
    names = {name_hypothesis(used, {}): name_hypothesis(used, step_names) for used in theorem.uses}
    return list(dict.fromkeys(names.get(reason, reason) for reason in reasons)) or ["algebra"]


def _describe_operator(node: Term) -> str | None:
    """Name the identity by which the kernel's normal form removes the operator of `node`."""
    if is_definition(node):
        return f"the definition of ${to_latex(node)}$"
    if node.op in _LINEAR_OPERATORS and node.args[0].unwrapped.op in (Op.ADD, Op.SUM):
        return _LINEAR_OPERATORS[node.op]
    return _DEFINED_OPERATORS.get(node.op)


def _collect_fact_reasons(certificate: Certificate) -> list[str]:
    """Return the reasons of the facts behind the goal, except those that only prove a side condition."""
    theory = certificate.theory
    reasons: list[str] = []
    seen: set[Fact] = set()
    queue = list(certificate.goal)
    while queue:
        fact = queue.pop(0)
        if fact in seen:
            continue
        seen.add(fact)
        if fact.rule is assumption:
            claim = theory.claims[fact.application.arguments[0]]
            reasons.append(f"the assumption ${claim_to_latex(claim)}$")
        reasons.append(fact.rule.reason)
        equation = fact.sign is Sign.ZERO and fact.rule is not vanishing_nonnegative
        queue += [premise for premise in fact.premises if not equation or premise.sign is Sign.ZERO]
    return [reason for reason in dict.fromkeys(reasons) if reason]
