"""Bias and variance along a range of one setting."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Unpack

from bvsym.errors import InputError
from bvsym.exact import Progress, ignore_progress, vc_bound
from bvsym.problem import AnyProblem, Problem, Quantity, Status, Values, format_label
from bvsym.problem.settings import Formula, parse_formula
from bvsym.values.dispatch import Settings, exact_values
from bvsym.values.ranges import parse_range

CURVE_DIGITS = 6
SWEEP_SETTINGS = ("n", "degree", "k", "ridge", "noise_variance")


@dataclass(frozen=True)
class CurvePoint:
    """The quantities at one value of the swept setting, and the problem there."""

    at: str
    problem: dict[str, str]
    quantities: dict[str, Quantity]

    @property
    def status(self) -> Status:
        """The weakest among the quantities that have a value or should have one."""
        order = [Status.UNKNOWN, Status.ESTIMATED, Status.CONVERGED, Status.CERTIFIED, Status.CLOSED_FORM]
        return min(
            (item.status for item in self.quantities.values() if item.status in order), key=order.index
        )

    def to_json(self) -> dict[str, Any]:
        return {"problem": self.problem, **{name: item.to_json() for name, item in self.quantities.items()}}


@dataclass(frozen=True)
class Curve:
    """`rows` are in the order of the values that the setting `over` took."""

    title: str
    over: str
    rows: tuple[CurvePoint, ...]
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.quantities))

    @property
    def x(self) -> list[float]:
        return [float(parse_formula(row.at, self.over)) for row in self.rows]

    def __getitem__(self, name: str) -> list[float]:
        """A quantity along the curve: `inf` where it is infinite, `nan` where it has no value."""
        if name not in self.names:
            raise KeyError(name)
        return [float(row.quantities.get(name, "nan")) for row in self.rows]

    def to_json(self) -> dict[str, Any]:
        points = [{self.over: row.at, **row.to_json()} for row in self.rows]
        return {"over": self.over, "points": points, "notes": list(self.notes)}

    def _repr_html_(self) -> str:
        def iter_cells(row: CurvePoint) -> Iterable[str]:
            quantities = (row.quantities.get(name) for name in self.names)
            return (
                f"<td>\\({escape(item.latex(form=False))}\\)</td>" if item else "<td></td>"
                for item in quantities
            )

        header = "".join(f"<th>{format_label(name)}</th>" for name in (self.over, *self.names))
        body = "".join(f"<tr><th>{escape(row.at)}</th>{''.join(iter_cells(row))}</tr>" for row in self.rows)
        return f"<table><caption>{escape(self.title)}</caption><tr>{header}</tr>{body}</table>"


def exact_curve(
    target: Formula,
    over: str,
    values: str | Iterable[Formula],
    *,
    digits: int = CURVE_DIGITS,
    progress: Progress = ignore_progress,
    **settings: Unpack[Settings],
) -> Curve:
    """Return `exact_values` for each of `values`, such as "2..10", of the setting `over`.

    `over` is one of `SWEEP_SETTINGS`. Over k, `model` has the letter K for it, and defaults to knn:K.
    """
    if over not in SWEEP_SETTINGS:
        raise InputError(f"a curve runs over {', '.join(SWEEP_SETTINGS)}, not {over!r}")
    for name in {"degree": ("basis", "model"), "k": ("basis",)}.get(over, (over,)):
        if name in settings:
            raise InputError(f"argument `{name}` cannot be combined with a curve over {over}")

    def build_problem(value: str) -> Problem:
        arguments: dict[str, Any] = dict(settings)
        if over in ("degree", "k"):
            arguments["model"] = fill_model("poly:K" if over == "degree" else settings.get("model"), value)
        else:
            arguments[over] = value
        return Problem.parse(target, **arguments)

    return problem_curve(build_problem, over, values, digits=digits, progress=progress)


def fill_model(template: str | None, k: str) -> str:
    """Return the model `template`, such as bins:K, with `k` in place of K. The default is knn:K."""
    fields = (template or "knn:K").split(":")
    if "K" not in (field.strip().upper() for field in fields):
        raise InputError(f"a curve over k needs a model with the letter K, such as bins:K, not {template!r}")
    return ":".join(k if field.strip().upper() == "K" else field for field in fields)


def problem_curve(
    problem_at: Callable[[str], AnyProblem],
    over: str,
    values: str | Iterable[Formula],
    *,
    digits: int = CURVE_DIGITS,
    progress: Progress = ignore_progress,
) -> Curve:
    """The curve of any family of problems, such as Gaussian designs of growing dimension."""
    problems = {value: problem_at(value) for value in parse_range(values)}
    for problem in problems.values():
        if problem.parameters:
            raise InputError(f"a curve needs numbers: give {problem.parameters[0]} a value")
    return compute_curve(
        lambda value: exact_values(problems[value], digits=digits), over, list(problems), progress
    )


def compute_curve(
    compute_values: Callable[[str], Values], over: str, values: Sequence[str], progress: Progress
) -> Curve:
    """Call `compute_values` for each of `values`. The title lists the settings that all points share."""
    rows, notes = [], []
    for index, value in enumerate(values):
        progress(f"{format_label(over)} = {value}", index / len(values))
        result = compute_values(value)
        rows.append(CurvePoint(value, result.problem.to_json(), result.quantities))
        notes += list(result.notes)
    settings = {name: text for name, text in rows[0].problem.items() if name != over and text != "0"}
    if "model" in settings or over == "degree":
        settings.pop("basis", None)
    if over == "k" and "model" in settings:
        fields = zip(*(row.problem["model"].split(":") for row in rows), strict=True)
        settings["model"] = ":".join(field[0] if len(set(field)) == 1 else "K" for field in fields)
    title = "; ".join(f"{format_label(name)} {text}" for name, text in settings.items())
    return Curve(title, over, tuple(rows), tuple(dict.fromkeys(notes)))


def vc_curve(
    sizes: str | Iterable[Formula], vc_dimension: Formula, delta: Formula = 0.05, digits: int = CURVE_DIGITS
) -> Curve:
    """`vc_bound` at each of the sample sizes."""
    settings = {"vc_dimension": str(vc_dimension), "delta": str(delta)}
    rows = (
        CurvePoint(n, {"n": n, **settings}, {"vc_bound": vc_bound(n, vc_dimension, delta, digits)})
        for n in parse_range(sizes)
    )
    note = "The bound is on the gap between test and training error under 0-1 loss; above 1 it says nothing."
    return Curve(f"VC dimension {vc_dimension}; delta {delta}", "n", tuple(rows), (note,))
