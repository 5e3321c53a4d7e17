"""Render the closed forms of the two-point models, with the steps of their computation."""

from collections.abc import Iterator

from bvsym.explain.figures.sine import MODEL_TITLES, MODELS, compute_simulated, format_quantity, make_problem
from bvsym.explain.message_markup import format_sentence, typeset_message
from bvsym.explain.model import Block, Derivation, Heading, Paragraph, Table, Text, parse_text
from bvsym.problem.result import format_label
from bvsym.values import exact_values

_DIGITS = 12
_INTRODUCTION = (
    "For two points and no noise, the averages over data sets are double integrals with closed forms. "
    "The line needs two functions that are defined by integrals themselves, "
    r"$\mathrm{Si}(z) = \int_0^z \frac{\sin t}{t} \, dt$ and "
    r"$\mathrm{Cin}(z) = \int_0^z \frac{1 - \cos t}{t} \, dt$. "
    "The steps below are those of the computation."
)


def build_integral_blocks() -> Iterator[Block]:
    yield Paragraph(parse_text(_INTRODUCTION))
    rows: list[list[Text]] = []
    for model in MODELS:
        values = exact_values(make_problem(model, 2, 0), digits=_DIGITS)
        yield Heading(3, [MODEL_TITLES[model]])
        seen_summaries: set[str] = set()  # a repeated reason is cut to its first sentence
        for step in values.steps:
            summary = step.reason.partition(". ")[0]
            yield Paragraph(
                format_sentence(typeset_message(summary if summary in seen_summaries else step.reason))
            )
            seen_summaries.add(summary)
            yield Derivation(step.latex)
        for name in ("bias", "variance", "expected_error"):
            estimate = format_quantity(compute_simulated(model, 2, 0).quantities[name])
            rows.append(
                [[model], [format_label(name)], [f"{float(values.quantities[name]):.10g}"], [estimate]]
            )
    yield Heading(3, ["The numbers"])
    yield Paragraph(
        ["The simulation shares no formula with these integrals. Its values carry 95% intervals."]
    )
    yield Table([["model"], ["quantity"], ["exact"], ["simulated"]], rows)
    yield Paragraph(
        ["Textbooks often give the variance of the line as 1.69, which is off in its last digit."]
    )
