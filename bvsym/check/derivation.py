"""Derive a right-hand side for an expression."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

lazy import sympy

from bvsym import prove
from bvsym.check.checker import Declarations, Paths, to_declaration_list, to_path_list
from bvsym.check.consistency import require_consistent
from bvsym.check.queries import Proof, Query
from bvsym.check.results import Verdict
from bvsym.check.solver import accept_theorem
from bvsym.documents import read_context
from bvsym.elaboration import elaborate_expression
from bvsym.formatting.html import format_math, format_table
from bvsym.prove.explanation.highlighting import label_identity_sizes
from bvsym.prove.explanation.notation import adopt_notation
from bvsym.terms.claims import Relation
from bvsym.terms.latex import claim_to_latex, to_latex
from bvsym.terms.term import Term
lazy from bvsym.check.sympy_export import to_sympy


class DerivedLine(NamedTuple):
    latex: str
    reason: str


@dataclass(frozen=True)
class Derived:
    """The result of `derive_expression`.

    `expression` is proved equal to each of `lines`, the last of which is `result`.

    If no other form was found, `verdict` is `undecided` and `result` is None.
    """

    expression: str
    verdict: Verdict
    result: str | None = None
    lines: tuple[DerivedLine, ...] = ()
    uses: tuple[str, ...] = ()
    provided: tuple[str, ...] = ()
    inferred: tuple[str, ...] = ()
    message: str = ""
    term: Term | None = field(default=None, repr=False)

    def to_sympy(self) -> sympy.Basic | None:
        """Return the result as a SymPy expression, or None if SymPy cannot represent it."""
        return None if self.term is None else to_sympy(self.term)

    def to_json(self) -> dict[str, Any]:
        fields = {key: list(item) if isinstance(item, tuple) else item for key, item in vars(self).items()}
        del fields["term"]
        return {**fields, "verdict": self.verdict.value, "lines": [line._asdict() for line in self.lines]}

    def _repr_html_(self) -> str:
        rows = [(format_math(f"= {line.latex}"), escape(line.reason)) for line in self.lines]
        return format_table([(format_math(self.expression), f"<code>{escape(self.message)}</code>"), *rows])


def derive_expression(
    latex: str, declare: Declarations = (), *, context: Paths = (), root: str | Path | None = None
) -> Derived:
    """Evaluate the means, variances, derivatives, sums and traces in `latex`, and prove the result."""
    elaborated = elaborate_expression(
        latex, read_context(to_path_list(context), to_declaration_list(declare), root=root)
    )
    require_consistent(elaborated.hypotheses)

    def format_term(term: Term) -> str:
        return adopt_notation(to_latex(label_identity_sizes(term)), latex)

    expression, inferred = (
        format_term(elaborated.term),
        tuple(finding.text for finding in elaborated.inferred),
    )
    derivation = prove.derive(elaborated.term, elaborated.hypotheses)
    if derivation is None or format_term(derivation.result) == expression:
        return Derived(expression, Verdict.UNDECIDED, inferred=inferred, message="no other form was found")
    question = Query(Relation(elaborated.term, "=", derivation.result), elaborated.hypotheses)
    proof = accept_theorem(derivation.theorem, question)
    if not isinstance(proof, Proof):
        return Derived(expression, Verdict.UNDECIDED, inferred=inferred, message=proof.reason)
    provided = (
        *map(claim_to_latex, proof.provided),
        *(guess.text for guess in elaborated.default_assumptions),
    )
    uses = (*elaborated.definitions, *(hypothesis.label for hypothesis in derivation.theorem.uses))
    return Derived(
        expression,
        Verdict.CONDITIONAL if provided else Verdict.PROVED,
        format_term(derivation.result),
        tuple(
            DerivedLine(format_term(line.term), adopt_notation(line.reason, latex))
            for line in derivation.lines
        ),
        tuple(dict.fromkeys(filter(None, uses))),
        provided,
        inferred,
        f"holds provided that {'; '.join(provided)}" if provided else "",
        derivation.result,
    )
