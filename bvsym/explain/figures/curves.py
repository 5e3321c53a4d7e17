"""Figures of the error against the sample size or the number of weights."""

import math
from collections.abc import Sequence
from dataclasses import replace

from bvsym.explain.figures.figure import Control, Figure, View
from bvsym.explain.figures.sine import (
    MODEL_CONTROL,
    MODEL_TITLES,
    NOISE_CONTROL,
    SIZES,
    compute_exact,
    compute_simulated,
    describe_intervals,
    format_quantity,
)
from bvsym.problem import Quantity
from bvsym.report.chart import Axis, Chart, Series

_DEGREES = range(7)
_TABLE_SIZES = (2, 3, 5, 10, 50)


def _make_line_series(
    name: str, x: Sequence[float], quantities: Sequence[Quantity], color_index: int
) -> Series:
    return Series(
        name, x, list(map(float, quantities)), "dashed" if color_index == 1 else "line", color_index
    )


def _make_point_series(
    name: str, x: Sequence[float], quantities: Sequence[Quantity], color_index: int
) -> Series:
    spread = [float(quantity.error or 0) for quantity in quantities]
    return Series(name, x, list(map(float, quantities)), "points", color_index, spread)


def _describe_gaps(chart: Chart) -> str:
    """Explain each kind of value of `chart` that has no point within its axes."""
    values = [*series.y for series in chart.series]
    top = chart.y.limits[1] if chart.y.limits else math.inf
    remarks = {
        " A line breaks off where the value is infinite, marked ∞.": math.inf in values,
        " A point is missing where there is no estimate.": any(map(math.isnan, values)),
        f" Values above {top:g} leave the chart.": any(top < value < math.inf for value in values),
    }
    return "".join(remark for remark, applies in remarks.items() if applies)


def _compute_learning_curves(model: str, noise: float) -> View:
    series, columns = [], []
    for name, title, color_index in (
        ("expected_error", "out of sample", 2),
        ("in_sample_error", "in sample", 1),
    ):
        for solve, make_series, method in (
            (compute_exact, _make_line_series, "exact"),
            (compute_simulated, _make_point_series, "simulated"),
        ):
            quantities = [solve(model, n, noise).quantities[name] for n in SIZES]
            series.append(make_series(f"{title}, {method}", SIZES, quantities, color_index))
            columns.append(
                [f"{title}, {method}", *(format_quantity(quantities[SIZES.index(n)]) for n in _TABLE_SIZES)]
            )
    x = Axis("points N", (1.8, 55), SIZES, log=True)
    limit = float(compute_exact(model, SIZES[-1], noise).more["best_error"]) + noise**2
    floor = Series("best error plus noise", (1.8, 55), (limit, limit), "dotted")
    chart = Chart(
        MODEL_TITLES[model],
        x,
        Axis("expected squared error", (-0.05, 2), (0, 0.5, 1, 1.5, 2)),
        (floor, *series),
    )
    return View(
        [chart],
        list(zip(["N", *map(str, _TABLE_SIZES)], *columns, strict=True)),
        describe_intervals(columns) + _describe_gaps(chart),
    )


def _compute_trade_off(n: int, noise: float) -> View:
    values = [compute_simulated(f"poly:{degree}", n, noise) for degree in _DEGREES]
    series, columns = [], []
    for name, title, color_index in (
        ("bias", "bias", 1),
        ("variance", "variance", 2),
        ("expected_error", "expected error", 0),
    ):
        quantities = [result.quantities[name] for result in values]
        line = _make_line_series(title, _DEGREES, quantities, color_index)
        series += [
            replace(line, mark="dotted") if color_index == 2 else line,
            _make_point_series(title, _DEGREES, quantities, color_index),
        ]
        columns.append([title, *map(format_quantity, quantities)])
    y = Axis("squared error", (-0.02, 1), (0, 0.25, 0.5, 0.75, 1))
    chart = Chart(
        f"Polynomials on {n} points", Axis("degree", (-0.3, _DEGREES[-1] + 0.3), _DEGREES), y, series
    )
    remark = f"These values are all simulated. {describe_intervals(columns)}{_describe_gaps(chart)}"
    return View([chart], list(zip(["degree", *map(str, _DEGREES)], *columns, strict=True)), remark)


def _compute_regression_curves(d: int) -> View:
    """Plot the proved in-sample and out-of-sample errors of linear regression with `d` features."""
    sizes = range(d + 1, 101)
    series = (
        Series("noise alone", (0, 100), (1, 1), "dotted"),
        Series("out of sample", sizes, [1 + (d + 1) / n for n in sizes], "line", 2),
        Series("in sample", sizes, [1 - (d + 1) / n for n in sizes], "dashed", 1),
    )
    x, y = (
        Axis("points N", (0, 100), range(0, 101, 20)),
        Axis("expected error / σ²", (0, 2), (0, 0.5, 1, 1.5, 2)),
    )
    return View([Chart(f"Linear regression with {d + 1} weights", x, y, series)])


FIGURES = (
    Figure(
        "learning-curves",
        "Learning curves",
        "The expected error on new and on training data. Lines join exact values; markers are simulated.",
        (MODEL_CONTROL, NOISE_CONTROL),
        _compute_learning_curves,
    ),
    Figure(
        "trade-off",
        "Bias against variance",
        "Polynomials are fitted to the sine. The expected error is bias plus variance plus noise.",
        (Control("n", "Points N", (10, 30, 50), 30), replace(NOISE_CONTROL, options=(0, 0.5), value=0.5)),
        _compute_trade_off,
    ),
    Figure(
        "regression",
        "The learning curves of linear regression",
        "The two formulas proved above, in units of the noise variance, from one point for each weight.",
        (Control("d", "Features d", (1, 2, 5, 10, 20), 5, slider=True),),
        _compute_regression_curves,
    ),
)
