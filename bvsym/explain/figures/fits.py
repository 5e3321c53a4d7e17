"""Figures that plot fitted models against the sine target."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from sympy import Expr

from bvsym.explain.figures.figure import Figure, View
from bvsym.explain.figures.sampling import Sampling
from bvsym.explain.figures.sine import (
    MODEL_CONTROL,
    MODEL_TITLES,
    MODELS,
    NOISE_CONTROL,
    SIZE_CONTROL,
    compute_exact,
    compute_simulated,
    describe_intervals,
    format_quantity,
    format_table_row,
)
from bvsym.problem import Status, compile_numpy_function
from bvsym.report.chart import Axis, Chart, Series

_GRID = np.linspace(-1, 1, 61)
_X_AXIS = Axis("input x", (-1, 1), (-1, -0.5, 0, 0.5, 1))
_Y_AXIS = Axis("output y", (-2.5, 2.5), (-2, -1, 0, 1, 2))
_TARGET = Series("target sin(πx)", _GRID.tolist(), np.sin(np.pi * _GRID).tolist())
_BUNDLE_SIZE = 80
_NO_MEAN_FIT = "The mean fit does not exist"
_HEAVY_TAIL_REMARK = (
    "Inputs that fall close together turn a little noise into a huge slope, too often to average out."
)


@cache
def _evaluate_on_grid(formula: Expr) -> list[float]:
    return [float(value) for value in np.broadcast_to(compile_numpy_function(formula)(_GRID), _GRID.shape)]


def _make_chart(model: str, series: Sequence[Series], note: str = "") -> Chart:
    return Chart(MODEL_TITLES[model], _X_AXIS, _Y_AXIS, (*series, _TARGET), note)


def _get_color_index(model: str) -> int:
    return 1 + MODELS.index(model)


def _make_samplings(n: int, noise: float, count: int) -> list[Sampling]:
    return [Sampling(degree, n, noise, count, _get_color_index(model)) for degree, model in enumerate(MODELS)]


def _compute_two_points(n: int, noise: float) -> View:
    return View([_make_chart(model, ()) for model in MODELS], samplings=_make_samplings(n, noise, 1))


def _compute_best_fit(model: str) -> View:
    values = compute_exact(model, 2, 0)
    assert values.best_fit is not None
    best, target = np.array(_evaluate_on_grid(values.best_fit)), np.array(_TARGET.y)
    gap = Series(
        "gap",
        _TARGET.x,
        ((best + target) / 2).tolist(),
        "band",
        _get_color_index(model),
        (abs(best - target) / 2).tolist(),
    )
    fit = Series("best fit", _TARGET.x, best.tolist(), "dashed", _get_color_index(model))
    chart = Chart(
        MODEL_TITLES[model], _X_AXIS, Axis(_Y_AXIS.label, (-1.25, 1.25), _X_AXIS.ticks), (gap, fit, _TARGET)
    )
    errors = [
        [MODEL_TITLES[name], format_quantity(compute_exact(name, 2, 0).more["best_error"])] for name in MODELS
    ]
    return View([chart], [["model", "least possible error, exact"], *errors])


def _make_mean_series(model: str, n: int, noise: float) -> list[Series]:
    mean = compute_exact(model, n, noise).mean_fit
    return (
        []
        if mean is None
        else [Series("mean fit", _TARGET.x, _evaluate_on_grid(mean), "dashed", _get_color_index(model))]
    )


def _compute_bundle(n: int, noise: float) -> View:
    means = [_make_mean_series(model, n, noise) for model in MODELS]
    charts = [
        _make_chart(model, mean, "" if mean else _NO_MEAN_FIT)
        for model, mean in zip(MODELS, means, strict=True)
    ]
    remark = "" if all(means) else f"The line has no dashed mean. {_HEAVY_TAIL_REMARK}"
    return View(charts, remark=remark, samplings=_make_samplings(n, noise, _BUNDLE_SIZE))


def _make_band_chart(model: str, n: int, noise: float) -> Chart:
    values, mean = compute_exact(model, n, noise), _make_mean_series(model, n, noise)
    if not mean:
        return _make_chart(model, (), _NO_MEAN_FIT)
    if values.variance.status is Status.INFINITE:
        unbounded_band = Series(
            "band without bounds", (-1, 1), (0, 0), "band", _get_color_index(model), (9, 9)
        )
        return _make_chart(model, (unbounded_band, *mean), "The variance is infinite")
    assert values.variance_at is not None
    spread = [math.sqrt(variance) for variance in _evaluate_on_grid(values.variance_at)]
    return _make_chart(
        model,
        (
            Series("± one standard deviation", _TARGET.x, mean[0].y, "band", _get_color_index(model), spread),
            *mean,
        ),
    )


def _compute_mean_fit(n: int, noise: float) -> View:
    names = ("bias", "variance", *["noise"] * bool(noise), "expected_error")
    columns = [solve(model, n, noise) for model in MODELS for solve in (compute_exact, compute_simulated)]
    header = ["", *(f"{model} {method}" for model in MODELS for method in ("exact", "simulated"))]
    rows = [format_table_row(name, *columns) for name in names]
    remark = describe_intervals(rows)
    if compute_exact("M1", n, noise).expected_error.status is Status.INFINITE:
        remark = _HEAVY_TAIL_REMARK
    charts = [_make_band_chart(model, n, noise) for model in MODELS]
    return View(charts, [header, *rows], remark)


FIGURES = (
    Figure(
        "two-points",
        "One data set, two fits",
        "Both models are fitted to the same points. Each new data set gives other fits.",
        (SIZE_CONTROL, NOISE_CONTROL),
        _compute_two_points,
    ),
    Figure(
        "best-fit",
        "The best fit in each class",
        "This is what a learner that knew the target would choose. Its error is the mean square of the gap.",
        (MODEL_CONTROL,),
        _compute_best_fit,
    ),
    Figure(
        "bundle",
        "A bundle of fits",
        "Each faint line is the fit to one data set. A dashed line is their exact mean, where one exists.",
        (SIZE_CONTROL, NOISE_CONTROL),
        _compute_bundle,
    ),
    Figure(
        "mean-fit",
        "The mean fit and its spread",
        "Where they exist, the exact mean fit and a band of one standard deviation to each side.",
        (SIZE_CONTROL, NOISE_CONTROL),
        _compute_mean_fit,
    ),
)
