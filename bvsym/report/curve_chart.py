"""Builds the chart of a curve."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from math import isfinite, nan, sqrt

from bvsym.problem import Status, format_label
from bvsym.report.chart import Axis, Chart, Mark, Region, Series
from bvsym.values import Curve

_STYLES: dict[str, tuple[Mark, int]] = {
    "expected_error": ("line", 0),
    "bias": ("dashed", 1),
    "variance": ("dotted", 2),
    "in_sample_error": ("line", 3),
    "large_sample_error": ("dashed", 4),
    "vc_bound": ("line", 1),
}
_REGIONS = {
    Status.INFINITE: ("variance is infinite", 2),
    Status.UNDEFINED: ("no mean fit, infinite error", 4),
    Status.UNKNOWN: ("variance is unknown", 0),
}
_AXIS_LABELS = {"n": "number of points", "ridge": "ridge penalty", "d": "dimension"}
_MAX_MARKED_POINTS = 30
_LOG_RATIO = 50
"""The ratio of the largest value to the smallest from which an axis is logarithmic."""
_MAX_DEPTH = 1000
"""The factor by which a logarithmic axis reaches below the least expected error."""


def build_curve_chart(curve: Curve) -> Chart:
    curve = replace(
        curve,
        rows=tuple(row for _, row in sorted(zip(curve.x, curve.rows, strict=True), key=lambda pair: pair[0])),
    )
    x_axis, y_axis = _build_x_axis(curve), _build_y_axis(curve)
    series = [*_iter_series(curve, name, y_axis.log) for name in _STYLES if name in curve.names]
    return Chart(curve.title, x_axis, y_axis, series, regions=list(_iter_regions(curve, x_axis.log)))


def _build_x_axis(curve: Curve) -> Axis:
    x = curve.x
    # A range in equal steps, such as 1..100, keeps a linear axis.
    is_log = x[0] > 0 and x[-1] >= _LOG_RATIO * x[0] and x[len(x) // 2] < (x[0] + x[-1]) / 3
    has_integer_ticks = not is_log and len(x) <= _MAX_MARKED_POINTS and all(value.is_integer() for value in x)
    label = _AXIS_LABELS.get(curve.over, format_label(curve.over))
    return Axis(label, ticks=x[:: 1 + len(x) // 17] if has_integer_ticks else (), log=is_log)


def _build_y_axis(curve: Curve) -> Axis:
    is_bound = "vc_bound" in curve.names
    label = "bound on the gap in 0-1 loss" if is_bound else "squared error"
    totals = _select_positive(curve["vc_bound" if is_bound else "expected_error"])
    values = _select_positive([*curve[name] for name in _STYLES if name in curve.names])
    if not totals or max(values) < _LOG_RATIO * min(totals):
        return Axis(label)
    return Axis(label, (max(min(values), min(totals) / _MAX_DEPTH) / 2, 3 * max(values)), log=True)


def _select_positive(values: Sequence[float]) -> list[float]:
    return [value for value in values if isfinite(value) and value > 0]


def _iter_series(curve: Curve, name: str, is_log: bool) -> Iterator[Series]:
    """Yield the line of the quantity `name`, and its points if they are few or estimated."""
    mark, tone = _STYLES[name]
    x, y = curve.x, [value if isfinite(value) and (value > 0 or not is_log) else nan for value in curve[name]]
    yield Series(format_label(name), x, y, mark, tone)
    quantities = (row.quantities.get(name) for row in curve.rows)
    errors = [float(q.error or 0) if q and q.status is Status.ESTIMATED else 0.0 for q in quantities]
    if len(x) <= _MAX_MARKED_POINTS or any(errors):
        yield Series(format_label(name), x, y, "points", tone, errors if any(errors) else ())


def _iter_regions(curve: Curve, is_log: bool) -> Iterator[Region]:
    """Yield, for each reason why a variance has no value, the ranges of x around such points."""
    x = curve.x
    middles = [sqrt(left * right) if is_log else (left + right) / 2 for left, right in pairwise(x)]
    if not middles:
        edges = [x[0] - 0.5, x[0] + 0.5]
    else:
        ends = ((x[0], middles[0]), (x[-1], middles[-1]))
        first, last = (end**2 / middle if is_log else 2 * end - middle for end, middle in ends)
        edges = [first, *middles, last]
    statuses = [row.quantities["variance"].status for row in curve.rows if "variance" in row.quantities]
    runs = [
        (status, list(indices)) for status, indices in groupby(range(len(statuses)), statuses.__getitem__)
    ]
    for status, (label, tone) in _REGIONS.items():
        if ranges := [(edges[run[0]], edges[run[-1] + 1]) for other, run in runs if other is status]:
            yield Region(label, ranges, tone)
