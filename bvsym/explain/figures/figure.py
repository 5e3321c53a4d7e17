"""A figure with controls. Each combination of control values has one view."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from bvsym.errors import InputError
from bvsym.explain.figures.sampling import Sampling
from bvsym.report.chart import Chart
lazy from bvsym.report.chart_renderer import render_charts


@dataclass(frozen=True)
class Control:
    """A control of a figure.

    `name` is the keyword argument of `Figure.compute_view` that receives one of `options`.
    """

    name: str
    label: str
    options: Sequence[Any]
    value: Any
    slider: bool = False


@dataclass(frozen=True)
class View:
    """The charts and table for one setting.

    The first row of `table` is its header. `samplings` has one entry per chart, or none.
    """

    charts: Sequence[Chart]
    table: Sequence[Sequence[str]] = ()
    remark: str = ""
    samplings: Sequence[Sampling] = ()


@dataclass(frozen=True)
class Figure:
    """A figure of the lecture. `precomputed_views` holds all views if they were computed in advance."""

    name: str
    title: str
    caption: str
    controls: Sequence[Control]
    compute_view: Callable[..., View] = field(repr=False)
    precomputed_views: Sequence[View] = field(default=(), repr=False)

    def with_settings(self, **settings: Any) -> Figure:
        """Return a copy whose controls have the values in `settings`."""
        controls = {control.name: control for control in self.controls}
        for name, value in settings.items():
            if name not in controls:
                raise InputError(
                    f"the figure {self.name} has no control {name}; it has {', '.join(controls)}"
                )
            matches = [
                option for option in controls[name].options if str(value) in (str(option), f"{option}.0")
            ]
            if not matches:
                options = ", ".join(map(str, controls[name].options))
                raise InputError(f"{name} must be one of {options} in the figure {self.name}, not {value}")
            controls[name] = replace(controls[name], value=matches[0])
        return replace(self, controls=tuple(controls.values()))

    @property
    def settings(self) -> Mapping[str, Any]:
        return {control.name: control.value for control in self.controls}

    @property
    def shown(self) -> View:
        return self.compute_view(**self.settings)

    @property
    def static_caption(self) -> str:
        """The caption for a static image, including the control values."""
        settings = "; ".join(f"{control.label}: {control.value}" for control in self.controls)
        return f"{self.caption} ({settings}.) {self.shown.remark}".strip()

    def compute_all_views(self) -> Sequence[View]:
        """Return the view of every setting, with the last control varying fastest."""
        settings = product(*(control.options for control in self.controls))
        return self.precomputed_views or [
            self.compute_view(**dict(zip(self.settings, values, strict=True))) for values in settings
        ]

    def draw(self, format: str) -> bytes:
        """Render the current view as an image in `format`: `svg`, `pdf` or `png`."""
        view = self.shown
        charts = list(view.charts)
        for index, sampling in enumerate(view.samplings):
            charts[index] = replace(
                charts[index], series=(*sampling.generate_series(), *charts[index].series)
            )
        return render_charts(charts, format)

    def _repr_png_(self) -> bytes:
        return self.draw("png")
