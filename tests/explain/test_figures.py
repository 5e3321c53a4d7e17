import math

import numpy as np
import pytest

from bvsym.errors import InputError
from bvsym.explain import lecture_figure
from bvsym.explain.figures import threshold
from bvsym.explain.figures.sine import format_quantity
from bvsym.problem import Quantity
from bvsym.report.output import GENERATOR_MARK


def read_table(name, **settings):
    header, *rows = lecture_figure(name, **settings).shown.table
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def test_mean_fit_table_has_exact_and_simulated_values():
    variance = read_table("mean-fit")["variance"]
    assert (variance["M0 exact"], variance["M1 exact"]) == ("0.25", "1.6763")
    centre, half_width = map(float, variance["M1 simulated"].split(" ± "))
    assert abs(centre - 1.676282395) < 2 * half_width < 0.05


def test_mean_fit_band_spans_one_standard_deviation():
    band = next(
        series for series in lecture_figure("mean-fit").shown.charts[1].series if series.mark == "band"
    )
    assert np.trapezoid(np.square(band.spread), band.x) / 2 == pytest.approx(1.6763, abs=0.002)


def test_figures_label_infinite_variance():
    variance = read_table("mean-fit", n=3, noise=0.5)["variance"]
    assert variance["M1 exact"] == variance["M1 simulated"] == "∞ (infinite)"
    assert "infinite" in lecture_figure("mean-fit", n=3, noise=0.5).shown.charts[1].note
    assert "does not exist" in lecture_figure("mean-fit", n=2, noise=0.5).shown.charts[1].note
    curves = lecture_figure("learning-curves", noise=0.5)
    out_of_sample = next(
        series for series in curves.shown.charts[0].series if series.label == "out of sample, exact"
    )
    assert [math.isinf(value) for value in out_of_sample.y[:3]] == [True, True, False]
    assert "∞" in curves.draw("svg").decode()


def test_format_quantity_rounds_interval_outward():
    assert format_quantity(Quantity.from_estimate(0.12349, 0.0099)) == "0.123 ± 0.011"


@pytest.mark.parametrize("n", [1, 5, 100])
def test_threshold_formulas_match_simulation(n):
    estimate = threshold.simulate_error(n)
    assert abs(float(estimate) - threshold.compute_mean_error(n)) < 2 * float(estimate.error)
    inputs = np.random.default_rng(1).random((20_000, n))
    errors = np.where(inputs >= 0.5, inputs, 1).min(axis=1) - 0.5
    assert threshold.compute_error_quantile(n, 0.05) == pytest.approx(np.quantile(errors, 0.95), rel=0.05)


def test_vc_bound_uses_threshold_growth_function():
    expected = math.sqrt(8 / 100 * math.log(4 * 201 / 0.05))
    assert float(read_table("vc-bound")["100"]["VC bound"]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("format", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_draw_is_deterministic(format, start):
    figure = lecture_figure("two-points")
    assert (image := figure.draw(format)).startswith(start)
    assert figure.draw(format) == image
    assert GENERATOR_MARK.encode() in image


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("pie", {}, "no figure"),
        ("bundle", {"size": 2}, "no control"),
        ("bundle", {"n": 6}, "must be one of 2, 3"),
    ],
)
def test_lecture_figure_invalid_argument_lists_choices(name, settings, message):
    with pytest.raises(InputError, match=message):
        lecture_figure(name, **settings)


def test_figures_explain_missing_lines():
    bundle = lecture_figure("bundle", n=2, noise=0.5).shown
    assert [chart.note for chart in bundle.charts] == ["", "The mean fit does not exist"]
    assert "infinite" in lecture_figure("learning-curves", noise=0.5).shown.remark
    assert "infinite" not in lecture_figure("learning-curves", noise=0).shown.remark
