"""Proof of an equation as a linear combination of the hypotheses, before any rewriting."""

from collections.abc import Iterator

from bvsym.kernel.normal_form.polynomials import KernelLimitError, Poly
from bvsym.kernel.rules.logic import assumption
from bvsym.kernel.statements import Fact, Sign
from bvsym.kernel.theory import Theory
from bvsym.prove.prover import Prover
from bvsym.prove.rewriting import RewriteStep, combine_steps, rename_fact
from bvsym.prove.tactics.equations import LinearSystem
from bvsym.terms.claims import Claim, Relation


def prove_by_linear_combination(theory: Theory) -> list[Fact] | None:
    """Return a fact for each statement of the goal, if each is 0 or a sum of multiples of equations."""
    if not _is_equation(theory.goal):
        return None
    facts = []
    for _, poly in theory.translate_claim(theory.goal):
        system = LinearSystem()
        for fact in _generate_equations(theory, poly) if poly else ():
            system.add(RewriteStep.from_fact(fact))
        if (steps := system.solve(poly)) is None:
            return None
        facts.append(combine_steps(steps, poly))
    return facts


def _is_equation(claim: Claim) -> bool:
    return isinstance(claim, Relation) and claim.sign == "="


def _generate_equations(theory: Theory, goal: Poly) -> Iterator[Fact]:
    """Yield the assumed equations whose variables have the ranges of those of `goal`, renamed to them."""
    prover, variables = Prover(theory), sorted(goal.variables)
    for index, claim in enumerate(theory.origins):
        try:
            facts = prover.apply_rule(assumption(index)) if _is_equation(claim) else []
        except KernelLimitError:
            theory.consume_budget(0)  # an untranslatable hypothesis is skipped, but a spent budget raises
            continue
        for fact in facts:
            own = sorted(fact.poly.variables)
            if fact.sign is Sign.ZERO and [theory.ranges[v] for v in own] == [
                theory.ranges[v] for v in variables
            ]:
                yield rename_fact(
                    fact, theory.rename_variables(fact.poly, dict(zip(own, variables, strict=True)))
                )
