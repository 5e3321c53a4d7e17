"""The VC bound and the true 0-1 error of a threshold classifier."""

import numpy as np

from bvsym.exact import vc_bound
from bvsym.explain.figures.figure import Control, Figure, View
from bvsym.explain.figures.sine import format_quantity
from bvsym.problem import Quantity
from bvsym.report.chart import Axis, Chart, Series

_SIZES = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1000)
_SIMULATED_SIZES = (1, 10, 100, 1000)
_DATASET_COUNT = 2000


def compute_mean_error(n: int) -> float:
    """Integrate P(error > t) = (1 - t)^n over t from 0 to 1/2."""
    return (1 - 0.5 ** (n + 1)) / (n + 1)


def compute_error_quantile(n: int, delta: float) -> float:
    """Return the least error that is exceeded with probability at most `delta`."""
    return float(min(0.5, 1 - delta ** (1 / n)))


def simulate_error(n: int) -> Quantity:
    inputs = np.random.default_rng(0).random((_DATASET_COUNT, n))
    errors = np.where(inputs >= 0.5, inputs, 1).min(axis=1) - 0.5
    return Quantity.from_estimate(
        float(errors.mean()), float(1.96 * errors.std(ddof=1) / _DATASET_COUNT**0.5)
    )


def _compute_view(delta: float) -> View:
    bounds = {n: vc_bound(n, 1, str(delta)) for n in _SIZES}
    estimates = [simulate_error(n) for n in _SIMULATED_SIZES]
    quantile_label = f"{1 - delta:.0%} quantile"
    series = (
        Series("VC bound", _SIZES, list(map(float, bounds.values())), "line", 4),
        Series(
            f"{quantile_label}, exact",
            _SIZES,
            [compute_error_quantile(n, delta) for n in _SIZES],
            "dotted",
            3,
        ),
        Series("mean, exact", _SIZES, list(map(compute_mean_error, _SIZES)), "dashed", 1),
        Series("mean, simulated", _SIMULATED_SIZES, list(map(float, estimates)), "points", 1),
    )
    x = Axis("points N", (0.85, 1200), _SIMULATED_SIZES, log=True)
    y = Axis("0-1 error on new data", (0.0007, 12), (0.001, 0.01, 0.1, 1, 10), log=True)
    rows = [
        [
            str(n),
            format_quantity(bounds[n]),
            f"{compute_error_quantile(n, delta):.4g}",
            f"{compute_mean_error(n):.4g}",
            format_quantity(estimate),
        ]
        for n, estimate in zip(_SIMULATED_SIZES, estimates, strict=True)
    ]
    header = ["N", "VC bound", quantile_label, "mean, exact", "mean, simulated"]
    return View(
        [Chart("A threshold classifier", x, y, series)], [header, *rows], "A bound above 1 says nothing."
    )


FIGURE = Figure(
    "vc-bound",
    "The VC bound and the truth",
    "The bound may fail with chance δ, so its fair match is the 1 − δ quantile of the true error.",
    (Control("delta", "Chance δ", (0.01, 0.05, 0.2), 0.05),),
    _compute_view,
)
