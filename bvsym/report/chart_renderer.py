"""Renders charts as SVG, PDF or PNG."""

from collections.abc import Sequence
from io import BytesIO

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bvsym.report.chart import Chart, Series
from bvsym.report.output import GENERATOR_MARK

FORMATS = ("svg", "pdf", "png")

_COLOURS = ("#22252b", "#0b62b3", "#c2500a", "#0a7a5c", "#8a46a8")
_MARKERS = "osD^v"
_HATCHES = ("..", "--", "//", "||", "xx")
_DASHES = {"line": "-", "dashed": "--", "dotted": ":"}
_STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "pdf.fonttype": 42,
    "svg.hashsalt": "bvsym",
    "text.parse_math": False,  # a title may quote what the user typed
}


def render_charts(charts: Sequence[Chart], format: str) -> bytes:
    """Render `charts` side by side in one of `FORMATS`. The output is deterministic."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(6.4 if len(charts) == 1 else 4.2 * len(charts), 4.2), layout="constrained")
        for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
            _draw_chart(axes, chart)
        metadata: dict[str, str | None] = {"Software" if format == "png" else "Creator": GENERATOR_MARK}
        metadata |= {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format, {})
        file = BytesIO()
        figure.savefig(file, format=format, dpi=150, metadata=metadata)
    return file.getvalue()


def _draw_chart(axes: Axes, chart: Chart) -> None:
    for series in chart.series:
        _draw_series(axes, series)
    for region in chart.regions:
        colour, hatch = _COLOURS[region.tone], _HATCHES[region.tone]
        for low, high in region.ranges:
            axes.axvspan(
                low,
                high,
                facecolor=(colour, 0.07),
                hatchcolor=(colour, 0.3),
                hatch=hatch,
                linewidth=0,
                label=region.label,
            )
    axes.set_title(chart.title, wrap=True)
    for name, axis, matplotlib_axis in (("x", chart.x, axes.xaxis), ("y", chart.y, axes.yaxis)):
        axes.set(**{f"{name}label": axis.label, f"{name}scale": "log" if axis.log else "linear"})
        matplotlib_axis.set_major_formatter("{x:g}")
        matplotlib_axis.set_minor_formatter("")
        if axis.ticks:
            matplotlib_axis.set_ticks(axis.ticks)
        if axis.limits:
            axes.set(**{f"{name}lim": axis.limits})
    axes.grid(color="#e6e6e6", linewidth=0.6)
    axes.set_axisbelow(True)
    if chart.note:
        box = {"facecolor": "white", "edgecolor": "#bbbbbb"}
        axes.text(0.5, 0.08, chart.note, transform=axes.transAxes, ha="center", bbox=box)
    handles, labels = axes.get_legend_handles_labels()
    if entries := dict(zip(labels, handles, strict=True)):
        axes.legend(
            entries.values(),
            entries,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.15),
            ncols=2 if len(entries) < 5 else 3,
        )


def _draw_series(axes: Axes, series: Series) -> None:
    x, y = np.asarray(series.x, float), np.asarray(series.y, float)
    spread = np.asarray(series.spread, float) if len(series.spread) else None
    colour, label = _COLOURS[series.tone], series.label
    for position in x[np.isinf(y)]:
        top = axes.get_xaxis_transform()
        axes.text(position, 0.99, "↑\n∞", transform=top, ha="center", va="top", color=colour, linespacing=0.8)
        axes.update_datalim([(position, 1)], updatey=False)
    y = np.where(np.isinf(y), np.nan, y)
    if series.mark == "band" and spread is not None:
        axes.fill_between(x, y - spread, y + spread, color=colour, alpha=0.18, linewidth=0, label=label)
    elif series.mark == "points":
        marker = _MARKERS[series.tone]
        axes.errorbar(
            x, y, spread, fmt=marker, color=colour, markersize=5 if len(x) <= 15 else 3, label=label, zorder=3
        )
    elif series.mark == "faint":
        axes.plot(x, y, color=colour, alpha=0.25, linewidth=0.8, label=label)
    else:
        axes.plot(x, y, _DASHES[series.mark], color=colour, linewidth=2, label=label)
