"""Selection of the equations of a row that later steps may use."""

from collections.abc import Sequence

from bvsym.elaboration.document import implicit_definitions, stationarity
from bvsym.elaboration.document.history import Equation
from bvsym.elaboration.document.rows import Row
from bvsym.elaboration.document.safeguards import is_general_rule
from bvsym.elaboration.document.sites import FormulaContext
from bvsym.elaboration.document.step_builder import StepBuilder
from bvsym.elaboration.steps import Caveat, Step
from bvsym.elaboration.symbols import names
from bvsym.syntax.statements import Chain

_MAX_SOURCES = 2  # a row may be derived from a pair of equations


def record_equations(builder: StepBuilder, row: Row, chain: Chain, setting: FormulaContext) -> None:
    """Record the equations of `row` for later steps."""
    state, equation = builder.state, row.equation
    if equation is None:
        return
    inner: list[Equation] = []
    if len(row.sites) > 1 and row.has_only_equalities:
        first, last = row.sites[0], row.sites[-1]
        inner = [Equation(fact, equation.step) for fact in [last.build_fact(first.right)] if fact]
    if row.definition and inner and not row.sites[0].is_special_case:
        final = implicit_definitions.build_final_form(
            state.symbols, row.definition, equation.fact, equation.step
        )
        state.final_forms |= {row.definition: final} if final else {}
    labels = {label for link in chain.links for label in link.labels}
    state.history.add_labels(labels, setting.block, [equation, *(inner if row.definition else ())])
    if _holds_generally(row, builder.steps[row.first_step :]):
        is_named = row.definition or names.parse_identifier(equation.fact.sides[0])
        has_zero = stationarity.is_zero(equation.fact.sides[1])
        state.history.in_scope += [
            *(inner if is_named or has_zero else ()),
            *([] if row.definition else [equation]),
        ]


def _holds_generally(row: Row, steps: Sequence[Step]) -> bool:
    """Return whether the equation of `row`, with `steps`, holds beyond its display."""
    assert row.equation
    harmless = {Caveat.UNPARSED_REASON, *([Caveat.EQUATION_TO_SOLVE] if row.is_derived else [])}
    if (
        row.is_supposed
        or row.is_local
        or row.is_announced
        or row.derivation.is_cautious
        or any(step.caveats - harmless for step in steps)
    ):
        return False
    if row.sites[0].setting.is_conditional or any(
        step.outcome in ("skipped", "ill-formed") for step in steps
    ):
        return False
    if len(row.sites) == 1 and is_general_rule(row.equation.fact):
        return False  # if it is proved, it is a lemma
    if row.is_assumed or row.derivation.follows:
        # What a first-order condition implies holds for the estimate, but not for the variable.
        free = {name.root._replace(font="") for name in row.equation.fact.usage.names}
        return bool(row.variables) and free.isdisjoint(stationarity.get_letters(row.variables))
    return True


def list_sources(rows: Sequence[Row]) -> list[Equation]:
    """Return the equations of `rows` from which the next row may be derived."""
    usable = [row for row in rows if not (row.is_announced or _is_rule_of_moments(row))]
    return [row.equation for row in usable if row.equation][-_MAX_SOURCES:]


def _is_rule_of_moments(row: Row) -> bool:
    """Return whether `row` quotes a rule of probability, which is no premise unless it is proved."""
    fact = row.sites[0].fact if len(row.sites) == 1 and not row.is_assumed else None
    return fact is not None and "chance" in fact.usage.features and is_general_rule(fact)
