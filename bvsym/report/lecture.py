"""Print the results of `bvsym lecture` on one screen."""

import re
from collections.abc import Iterable, Iterator

import sympy
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from bvsym.formatting.values import find_first_difference, format_instance
from bvsym.lessons.lecture import COLUMNS, SAMPLE_SIZE, Lecture, ModelValues, Statement
from bvsym.lessons.sympy_derivations import SympyDerivation
from bvsym.problem import Quantity, format_label
from bvsym.report.console import build_line, create_console, format_count, get_verdict_style
from bvsym.report.unicode_math import to_unicode


def print_lecture(lecture: Lecture) -> None:
    console = create_console()
    for file in lecture.proofs.files:
        if file.error:
            create_console(stderr=True).print(build_line(("error: ", "bold red"), file.error))
    for part in _render_sections(lecture):
        console.print(part, soft_wrap=False)


def _render_sections(lecture: Lecture) -> Iterator[RenderableType]:
    claims = [step.verdict for step in lecture.proofs.steps if step.written and step.written.interpretations]
    proved = sum(verdict.holds for verdict in claims)
    yield _render_heading(
        "Theorems", f"{proved} of {format_count(len(claims), 'step')} proved, for all sizes and values"
    )
    yield _render_grid(
        [_render_mark(theorem), build_line(f"{theorem.caption} "), _render_math(theorem.latex)]
        for theorem in lecture.theorems
    )
    yield Text()
    yield _render_heading("A second derivation", "in SymPy alone, at symbolic sizes")
    yield _render_grid(map(_render_sympy_derivation, lecture.sympy_derivations))
    yield Text()
    task = (
        f"of a constant (M0) and a line (M1) on {SAMPLE_SIZE} points of {_format_expression(lecture.target)}"
    )
    yield _render_heading("Bias and variance", task)
    header = [
        Text(),
        Text(),
        Text(),
        build_line(("exact", "dim")),
        build_line(("simulated, with a 95% interval", "dim")),
    ]
    yield _render_grid([header, *(row for model in lecture.models for row in _render_values(model))])
    yield _render_grid(row for model in lecture.models for row in _render_closed_forms(model))
    yield Text()
    yield _render_heading("Where printed versions go wrong", "")
    for erratum in lecture.errata:
        yield Text(" ") + _render_mark(erratum) + build_line(f" {erratum.caption}")
        yield _render_grid(_render_erratum(erratum))
    for misprint in lecture.misprints:
        subject = f"The {misprint.quantity} of {misprint.model}"
        yield build_line(
            " ", ("✗", "red"), f" {subject} rounds to {misprint.rounded}, not {misprint.printed}"
        )


def _render_sympy_derivation(derivation: SympyDerivation) -> list[Text]:
    mark = build_line(("✓", "green") if derivation.holds else ("✗", "red"))
    return [mark, _render_math(" = ".join(derivation.format_sides()))]


def _render_heading(title: str, remark: str) -> Text:
    return build_line((title, "bold"), (f"  {remark}", "dim"))


def _render_grid(rows: Iterable[list[Text]]) -> Table:
    grid = Table.grid(padding=(0, 0, 0, 1), pad_edge=True)
    for row in rows:
        grid.add_row(*row)
    return grid


def _render_mark(statement: Statement) -> Text:
    return build_line((statement.verdict.mark, get_verdict_style(statement.verdict)))


def _render_math(latex: str, style: str = "cyan") -> Text:
    return build_line((to_unicode(latex), style))


def _format_expression(expression: sympy.Expr) -> str:
    """Format `expression` as Unicode text, simplest terms first."""
    terms = sorted(expression.as_ordered_terms(), key=sympy.count_ops)
    return (
        " + ".join(to_unicode(sympy.latex(term)) for term in terms).replace("+ - ", "- ").replace("(- ", "(-")
    )


def _is_rational(quantity: Quantity) -> bool:
    return quantity.expression is not None and bool(quantity.expression.is_Rational)


def _render_values(model: ModelValues) -> Iterator[list[Text]]:
    for name in COLUMNS:
        exact, simulated = model.exact.quantities[name], model.simulated.quantities[name]
        value = str(exact.expression) if _is_rational(exact) else f"{float(exact):.12f}"
        mark = build_line(("✓", "green") if model.check_agreement(name) else ("✗", "red"))
        title = build_line((model.name if name == COLUMNS[0] else "", "bold"))
        yield [
            mark,
            title,
            build_line(f"{format_label(name)}   "),
            build_line(f"{value}  "),
            build_line(str(simulated)),
        ]


def _render_closed_forms(model: ModelValues) -> Iterator[list[Text]]:
    for name in ("bias", "variance"):
        exact = model.exact.quantities[name]
        if exact.expression is not None and not _is_rational(exact):
            form = re.sub(r"(?<=\d) (?=[^-+])", "", _format_expression(exact.expression))
            yield [
                build_line(" "),
                build_line(f"{model.name} {name}"),
                build_line("="),
                build_line((form, "cyan")),
            ]


def _render_erratum(erratum: Statement) -> Iterator[list[Text]]:
    indent = build_line("   ")
    yield [indent, build_line(("printed", "dim")), _render_math(erratum.latex, "red")]
    for step in erratum.steps:
        if step.counterexample is not None:
            entry, left, right = find_first_difference(step.left, step.right)
            assignment = to_unicode("; ".join(format_instance(step.counterexample)))
            assignment = assignment.replace("], [", "; ").replace("[[", "[").replace("]]", "]")
            yield [
                indent,
                build_line(("fails", "dim")),
                build_line(f"{left} ≠ {right}{entry} at {assignment}"),
            ]
        if step.repair:
            yield [indent, build_line(("proved", "dim")), _render_math(step.repair.reading, "green")]
