"""Render a counterexample as blocks: variable values, subterm values and the value of each side."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from bvsym import refute
from bvsym.explain.model import Block, Math, Paragraph, Table, Text
from bvsym.formatting.values import is_distribution
from bvsym.terms.claims import Claim, Relation
from bvsym.terms.distributions import DISTRIBUTIONS
from bvsym.terms.latex import to_latex
from bvsym.terms.term import BINDERS, Op, Term

_MAX_SUBTERMS = 6
_LEAF_OPS = (Op.NUMBER, Op.CONSTANT, Op.SYMBOL, Op.ZERO, Op.IDENTITY, Op.ONES)


def render_instance(counterexample: refute.Counterexample, label: str) -> list[Block]:
    """Return blocks that give the values of `counterexample`, under the paragraph label `label`."""
    fixed_values = {
        name: value
        for name, value in counterexample.values.items()
        if not (is_distribution(value) or isinstance(value, dict))
    }
    introduction = ["Take ", *_format_assignments(fixed_values), "."] if fixed_values else []
    blocks: list[Block] = [Paragraph(introduction, label)]
    for name, value in counterexample.values.items():
        if is_distribution(value):
            blocks += [
                Paragraph(["Let ", Math(name), " have this distribution:"]),
                _build_outcome_table(value),
            ]
        elif isinstance(value, dict):
            blocks.append(Paragraph(["Look at the outcome ", *_format_assignments(value), "."]))
    if sum(is_distribution(value) for value in counterexample.values.values()) > 1:
        blocks.append(Paragraph(["The tables are independent of each other."]))
    return blocks


def render_counterexample(goal: Claim, counterexample: refute.Counterexample, label: str) -> list[Block]:
    """Return blocks that evaluate `goal` on `counterexample`, under the paragraph label `label`."""
    rows: list[list[Text]] = [
        [[""], [Math(to_latex(term))], [Math(value)]]
        for term, value in islice(_evaluate_subterms(goal, counterexample), _MAX_SUBTERMS)
    ]
    names = ("left side", "right side") if isinstance(goal, Relation) else ("",)
    for name, side, value in zip(
        names, goal.terms, (counterexample.left, counterexample.right), strict=False
    ):
        rows.append([[name], [Math(to_latex(side))], [Math(format_value(value))]])
    return [*render_instance(counterexample, label), Table([[""], ["quantity"], ["value there"]], rows)]


def format_value(value: refute.PlainValue) -> str:
    """Format a refuter value (a number, column, matrix or short formula) as LaTeX."""
    if isinstance(value, list) and len(value) == 1 and (isinstance(value[0], str) or len(value[0]) == 1):
        return format_value(value[0])
    if isinstance(value, list):
        rows = (" & ".join(map(format_value, row if isinstance(row, list) else [row])) for row in value)
        return r"\begin{pmatrix} " + r" \\ ".join(rows) + r" \end{pmatrix}"
    latex = str(value).replace("≈", r"\approx")
    for pattern, replacement in (
        (r"sqrt\(([^()]*)\)", r"\\sqrt{\1}"),
        (r"(?<![\\\w])pi\b", r"\\pi "),
        (r"(?<![\\\w])[A-Za-z]{2,}(?=\()", r"\\mathrm{\g<0>}"),
        (r"([\^_])(-?\d+|\([^()]*\))", r"\1{\2}"),
        (r"\*(?=\d)", r" \\cdot "),
        (r"(?<![\^{])\*", " "),
    ):
        latex = re.sub(pattern, replacement, latex)
    return latex


def _format_assignments(values: Mapping[str, refute.PlainValue]) -> Text:
    def format_assignment(name: str, value: refute.PlainValue) -> Math:
        is_distribution_name = re.match(rf"(?:{'|'.join(DISTRIBUTIONS)})\(", str(value))
        return Math(name + (r" \sim " if is_distribution_name else " = ") + format_value(value))

    return [part for name, value in values.items() for part in (", ", format_assignment(name, value))][1:]


def _build_outcome_table(distribution: refute.PlainValue) -> Table:
    outcomes = [outcome for outcome in distribution if isinstance(outcome, dict)]
    header: list[Text] = [[name if name == "probability" else Math(name)] for name in outcomes[0]]
    return Table(header, [[[Math(format_value(value))] for value in row.values()] for row in outcomes])


def _evaluate_subterms(goal: Claim, counterexample: refute.Counterexample) -> Iterator[tuple[Term, str]]:
    """Yield each non-random subterm of `goal` that is worth showing, with its value as LaTeX."""
    for term in dict.fromkeys(part for side in goal.terms for part in _select_subterms(side, 0)):
        if term not in goal.terms and not term.random:
            value = refute.evaluate_term(term, counterexample.instance)
            if value is not None:
                yield term, format_value(refute.format_value(value))


def _select_subterms(term: Term, depth: int) -> Iterator[Term]:
    if term.op is Op.MULTIPLY and len(term.args) == 2 and term.args[0].op is Op.NUMBER:
        yield from _select_subterms(term.args[1], depth)
    elif term.op not in _LEAF_OPS and term.free:
        if term.op is not Op.NAMED and term.op not in BINDERS:
            for part in term.args:
                yield from _select_subterms(part, depth + 1)
        if depth == 1 or term.op in (Op.NAMED, Op.EXPECTATION, Op.COVARIANCE, Op.TRACE):
            yield term
