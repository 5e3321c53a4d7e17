"""Prints bias and variance in the terminal."""

from collections.abc import Iterable, Iterator

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from bvsym.problem import Quantity, Status, Values, format_label
from bvsym.problem.formulas.printing import format_formula
from bvsym.report.console import build_line, create_console
lazy from bvsym.exact import ExactValues
lazy from bvsym.report.unicode_math import to_unicode
lazy from bvsym.values import Curve

_STYLES = {
    Status.CLOSED_FORM: "green",
    Status.CERTIFIED: "green",
    Status.CONVERGED: "cyan",
    Status.ESTIMATED: "yellow",
    Status.UNKNOWN: "yellow",
}
_FUNCTION_LABELS = {"bias_at": "bias(x)", "variance_at": "var(x)"}
_MAX_INLINE_FORM_LENGTH = 24
_MAX_FORM_LENGTH = 400


def print_values(values: Values) -> None:
    _print_tables(str(values.problem), [_build_quantity_table(values)], values.notes)


def print_exact(values: ExactValues, steps: bool = False) -> None:
    forms = {
        format_label(name): item.expression
        for name, item in values.quantities.items()
        if item.value
        and item.expression is not None
        and name != "expected_error"
        and not _has_inline_form(item)
    }
    forms |= {
        _FUNCTION_LABELS.get(name, format_label(name)): formula for name, formula in values.functions.items()
    }
    texts = {name: format_formula(formula) for name, formula in forms.items()}
    formulas = [
        [
            build_line(name),
            build_line(
                ("= " + text, "cyan")
                if len(text) <= _MAX_FORM_LENGTH
                else ("too long: see --format json", "dim")
            ),
        ]
        for name, text in texts.items()
    ]
    notes = [*values.notes, *(f"By {method}." for method in values.methods)]
    if any("Cin(" in text for text in texts.values()):
        notes.insert(0, "Si(z) and Cin(z) are the integrals of sin(t)/t and (1 - cos(t))/t from 0 to z.")
    tables = [_build_quantity_table(values), *([_build_grid(formulas)] if formulas else [])]
    if steps:
        tables.append(_build_grid(_iter_derivation_rows(values)))
    _print_tables(str(values.problem), tables, notes)


def print_curve(curve: Curve) -> None:
    names = [name for name in curve.names if name != "noise" and not name.startswith("variance_from")]
    header = [build_line((format_label(name), "bold")) for name in (curve.over, *names, "status")]
    rows = [
        [
            build_line(row.at),
            *(build_line(_format_cell(row.quantities.get(name))) for name in names),
            _style_status(row.status),
        ]
        for row in curve.rows
    ]
    _print_tables(curve.title, [_build_grid([header, *rows])], curve.notes)


def _iter_derivation_rows(values: ExactValues) -> Iterator[list[Text]]:
    for number, step in enumerate(values.steps, 1):
        yield [build_line(f"{number}."), build_line(step.reason)]
        yield [Text(), build_line((to_unicode(step.latex), "cyan"))]
    if not values.steps:
        yield [Text(), build_line("There is no derivation to show for this problem.")]


def _build_quantity_table(values: Values) -> Table:
    rows, explained = [], set()
    for name, quantity in values.quantities.items():
        # A reason that several quantities share is given once.
        reason = "as above" if quantity.reason in explained else quantity.reason
        explained.add(quantity.reason or "")
        rows.append(
            [
                build_line(format_label(name)),
                _style_status(quantity.status),
                build_line((reason, "dim") if reason else _format_value(quantity)),
            ]
        )
    return _build_grid(rows)


def _has_inline_form(quantity: Quantity) -> bool:
    return (
        quantity.expression is not None
        and len(format_formula(quantity.expression)) <= _MAX_INLINE_FORM_LENGTH
    )


def _format_value(quantity: Quantity) -> str:
    if quantity.expression is None:
        return str(quantity)
    form = format_formula(quantity.expression)
    if quantity.value in (None, form):
        return form
    number = f"{quantity.value}{'' if quantity.error == '0' else '…'}"
    return f"{number} = {form}" if _has_inline_form(quantity) else number


def _format_cell(quantity: Quantity | None) -> str:
    if quantity is None or quantity.value is None:
        return "" if quantity is None else quantity.status
    return str(quantity) if quantity.status is Status.ESTIMATED else quantity.value


def _style_status(status: Status) -> Text:
    return build_line((status, _STYLES.get(status, "red")))


def _build_grid(rows: Iterable[list[Text]]) -> Table:
    grid = Table.grid(padding=(0, 2))
    for row in rows:
        for index in range(len(grid.columns), len(row)):
            grid.add_column(overflow="fold", no_wrap=index == 0)
        grid.add_row(*row)
    return grid


def _print_tables(title: str, tables: Iterable[Table], notes: Iterable[str]) -> None:
    console = create_console()
    if not console.is_terminal:
        console.width = 100_000  # a file or a pipe gets each number and formula on one line
    console.print(build_line((title, "bold")))
    for table in tables:
        for row in ([], *console.render_lines(Padding(table, (0, 0, 0, 2), expand=False), pad=False)):
            text = Text.assemble(*((segment.text, segment.style or "") for segment in row))
            text.rstrip()
            console.print(text)
    for index, note in enumerate(notes):
        console.print(*[""] * (index == 0), build_line((note, "dim")), sep="\n")
