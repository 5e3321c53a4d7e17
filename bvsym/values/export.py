"""Values and curves as text for other programs. Every number comes with its problem and its status."""

import csv
import io
import json
from collections.abc import Callable, Iterator

from bvsym.errors import InputError
from bvsym.problem import Quantity, Values, format_label
from bvsym.values.curves import Curve, CurvePoint

Result = Values | Curve

_FIELDS = ("status", "value", "error", "expression", "reason")
_MODULE_HEADER = '''"""Reference values of bias and variance, written by bvsym."""

from typing import NamedTuple


class Reference(NamedTuple):
    """`digits` is the value in full, and `error` is the error of `digits`, in the sense of `status`."""

    value: float
    status: str
    digits: str | None = None
    error: str | None = None
    expression: str | None = None
    reason: str | None = None

'''


def export_values(result: Result, format: str) -> str:
    """`format` is json, csv, latex (a table) or python (a module of constants)."""
    if format not in FORMATS:
        raise InputError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
    return FORMATS[format](result)


def _get_rows(result: Result) -> tuple[CurvePoint, ...]:
    return (
        result.rows
        if isinstance(result, Curve)
        else (CurvePoint("", result.problem.to_json(), result.quantities),)
    )


def _export_json(result: Result) -> str:
    return json.dumps(result.to_json(), indent=2) + "\n"


def _export_csv(result: Result) -> str:
    rows, text = _get_rows(result), io.StringIO()
    writer = csv.DictWriter(text, [*rows[0].problem, "quantity", *_FIELDS], lineterminator="\n")
    writer.writeheader()
    for row in rows:
        for name, quantity in row.quantities.items():
            cells = {**row.problem, "quantity": name, **quantity.to_json()}
            writer.writerow(
                {key: cell if key == "value" else _escape_formula(cell) for key, cell in cells.items()}
            )
    return text.getvalue()


def _escape_formula(cell: str) -> str:
    """Prefix a space to a cell that a spreadsheet would evaluate as a formula."""
    return f" {cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def _export_latex(result: Result) -> str:
    if isinstance(result, Curve):
        title, header = (
            result.title,
            [format_label(name) for name in (result.over, *result.names)] + ["status"],
        )
        body = [list(_iter_curve_cells(row, result.names)) for row in result.rows]
    else:
        title, header = str(result.problem), ["quantity", "value", "status"]
        body = [
            [format_label(name), f"${item.latex()}$", item.status] for name, item in result.quantities.items()
        ]
    lines = [" & ".join(cells) + r" \\" for cells in (header, *body)]
    table = [
        rf"\begin{{tabular}}{{{'l' * len(header)}}}",
        r"\hline",
        lines[0],
        r"\hline",
        *lines[1:],
        r"\hline",
    ]
    comments = [f"% {' '.join(text.split())}" for text in (title, *result.notes, "Needs amsmath.")]
    return "\n".join([*comments, *table, r"\end{tabular}", ""])


def _iter_curve_cells(row: CurvePoint, names: list[str]) -> Iterator[str]:
    yield rf"\verb|{row.at}|" if not row.at.replace(".", "").replace("/", "").isdigit() else row.at
    yield from (
        f"${row.quantities[name].latex(form=False)}$" if name in row.quantities else "" for name in names
    )
    yield row.status


def _export_python(result: Result) -> str:
    if not isinstance(result, Curve):
        lines = [
            f"{name.upper()} = {_format_reference(quantity)}" for name, quantity in result.quantities.items()
        ]
        return "\n".join([_MODULE_HEADER, f"PROBLEM = {result.problem.to_json()!r}", *lines, ""])
    lines = ["CASES = ["]
    for row in result.rows:
        entries = (
            f"        {name!r}: {_format_reference(quantity)}," for name, quantity in row.quantities.items()
        )
        lines += ["    {", f"        'problem': {row.problem!r},", *entries, "    },"]
    return "\n".join([_MODULE_HEADER, *lines, "]", ""])


def _format_reference(quantity: Quantity) -> str:
    number = repr(float(quantity))
    fields = (f"{'digits' if key == 'value' else key}={text!r}" for key, text in quantity.to_json().items())
    return f"Reference({f'float({number!r})' if number in ('inf', 'nan') else number}, {', '.join(fields)})"


FORMATS: dict[str, Callable[[Result], str]] = {
    "json": _export_json,
    "csv": _export_csv,
    "latex": _export_latex,
    "python": _export_python,
}
