"""Relate the steps of one document to each other: their numbers, citations and causes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bvsym.check import StepResult, Verdict
from bvsym.prove import EarlierStep
from bvsym.prove.explanation.context import LATER_STEP_SUFFIX
from bvsym.terms.claims import Relation, get_free_symbols
from bvsym.terms.term import Kind, Op, Symbol

_LINE_REFERENCE = re.compile(r"\bline (\d+)")


def is_claim(step: StepResult) -> bool:
    return step.verdict.holds or step.verdict.fails or step.verdict.open


def _get_equation(step: StepResult) -> Relation | None:
    goal = step.evidence.goal if step.evidence else None
    return goal if isinstance(goal, Relation) and goal.sign == "=" else None


def _get_parameters(equation: Relation, step: StepResult) -> frozenset[Symbol]:
    """Return the fixed real symbols of `equation` that no hypothesis or definition at `step` mentions."""
    definitions = [node for side in equation.terms for node in side.walk() if node.op is Op.NAMED]
    hypotheses = step.evidence.hypotheses if step.evidence else ()
    constrained = {*get_free_symbols(h.claim) for h in hypotheses} | {*node.free for node in definitions}
    symbols = get_free_symbols(equation) - constrained
    return frozenset(symbol for symbol in symbols if symbol.kind is Kind.REAL and not symbol.random)


@dataclass(frozen=True)
class StepIndex:
    """`numbers[k]` is the number of `steps[k]` on the page, or 0 if that step claims nothing."""

    steps: Sequence[StepResult]
    numbers: Sequence[int]

    def get_notation(self, index: int) -> str:
        """Return the author's LaTeX of `steps[index]`, followed by that of the steps before it."""
        return " ".join(step.written.latex for step in self.steps[index::-1] if step.written)

    def find_cause(self, index: int) -> int | None:
        """Return the number of the wrong step through which alone `steps[index]` fails."""
        step = self.steps[index]
        causes = [
            number
            for number, other in zip(self.numbers[:index], self.steps, strict=False)
            if other.position.line == step.caused_by and other.verdict.fails and not other.caused_by
        ]
        return causes[-1] if causes else None

    def cite_step_numbers(self, step: StepResult) -> StepResult:
        """Return `step` with the source lines in its messages replaced by step numbers."""
        return replace(
            step,
            message=self.replace_line_numbers(step.message, step),
            provided=tuple(self.replace_line_numbers(condition, step) for condition in step.provided),
            reasons=tuple(self.replace_line_numbers(reason, step) for reason in step.reasons),
        )

    def replace_line_numbers(self, message: str, citing_step: StepResult | None = None) -> str:
        def name_line(match: re.Match[str]) -> str:
            numbers = [
                number
                for number, step in zip(self.numbers, self.steps, strict=True)
                if number and step.position.line == int(match[1]) and step is not citing_step
                if not citing_step or step.position.path == citing_step.position.path
                if not citing_step or step.position.cell == citing_step.position.cell
            ]
            return f"step {numbers[-1]}" if numbers else "the text"

        return _LINE_REFERENCE.sub(name_line, message)

    def name_cited_steps(self, index: int) -> dict[str, str]:
        """Map the label of each premise of `steps[index]` that is a numbered step to its name."""
        written = self.steps[index].written
        premises = [*entry.premises for entry in written.interpretations] if written else []
        return {
            premise.hypothesis.label: f"step {number}" + LATER_STEP_SUFFIX * (premise.step > index)
            for premise in premises
            if premise.step is not None and (number := self.numbers[premise.step])
        }

    def select_earlier_steps(self, index: int) -> list[EarlierStep]:
        """Return the proved equations in scope at `steps[index]`, except those of its own chain.

        Consecutive steps of a chain also count as one equation between their outer sides.
        """
        step = self.steps[index]
        if not (step.written and step.evidence):
            return []
        in_scope = set(step.evidence.hypotheses)
        earlier: list[EarlierStep] = []
        chain_starts: dict[int, tuple[int, Relation]] = {}
        for number, other in zip(self.numbers, self.steps[:index], strict=False):
            if not other.written or other.written.chain == step.written.chain or other.brace:
                continue
            equation, theorem = _get_equation(other), other.evidence and other.evidence.theorem
            is_citable = other.verdict is Verdict.PROVED and theorem and in_scope.issuperset(theorem.uses)
            if not (equation and is_citable):
                chain_starts.pop(other.written.chain, None)
                continue
            earlier.append(EarlierStep(equation, f"step {number}", _get_parameters(equation, other)))
            first_number, first = chain_starts.setdefault(other.written.chain, (number, equation))
            if first_number != number and first.scope == equation.scope:
                combined = Relation(first.left, "=", equation.right, equation.scope)
                earlier.append(
                    EarlierStep(combined, f"steps {first_number}–{number}", _get_parameters(combined, other))
                )
        return earlier

    def select_later_claims(self, index: int) -> list[Relation]:
        """Return the equations that `steps[index:]` state, singly or as the outer sides of a chain."""
        claims: list[Relation] = []
        chain_starts: dict[int, Relation] = {}
        for position, step in enumerate(self.steps):
            if step.written and (equation := _get_equation(step)):
                first = chain_starts.setdefault(step.written.chain, equation)
                if position >= index:
                    claims += [equation, Relation(first.left, "=", equation.right)]
        return claims
