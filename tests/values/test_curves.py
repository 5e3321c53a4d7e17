import json
from math import isnan

import pytest
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from bvsym.cli.main import main
from bvsym.problem import Quantity, Status
from bvsym.report.curve_chart import build_curve_chart
from bvsym.values import Curve, exact_curve, learner_curve
from bvsym.values.curves import CurvePoint

SINE = ["--target", "sin(pi*x)"]


def build_curve(variances):
    """Return a curve with zero bias from a mapping of x to a variance or a status."""
    rows = []
    for x, variance in variances.items():
        quantity = Quantity(variance) if isinstance(variance, Status) else Quantity.from_estimate(variance, 0)
        quantities = {"bias": Quantity.from_estimate(0, 0), "variance": quantity, "expected_error": quantity}
        rows.append(CurvePoint(str(x), {}, quantities))
    return Curve("", "n", tuple(rows))


def test_learner_curve_covers_exact_curve_over_k():
    settings = {"n": 10, "noise_variance": 0.25}
    exact = exact_curve("sin(pi*x)", "k", "1, 4", **settings)
    learner = make_pipeline(KNeighborsRegressor())
    simulated = learner_curve(learner, "sin(pi*x)", "n_neighbors", [1, 4], datasets=256, jobs=1, **settings)
    for row, expected in zip(simulated.rows, exact["variance"], strict=True):
        assert abs(float(row.quantities["variance"]) - expected) < 2 * float(row.quantities["variance"].error)
    assert "model knn:K" in exact.title and "n_neighbors" not in simulated.title


def test_curve_command_substitutes_k_in_model(capsys):
    assert (
        main(["curve", "--target", "x", "--model", "bins:K", "--k", "1..2", "--n", "1", "--format", "json"])
        == 0
    )
    points = json.loads(capsys.readouterr().out)["points"]
    assert [point["bias"]["expression"] for point in points] == ["1/3", "7/48"]


def test_chart_hatches_points_without_variance():
    statuses = {1: Status.UNDEFINED, 2: Status.INFINITE, 3: Status.INFINITE, 5: 1, 4: Status.UNKNOWN}
    regions = {region.label: region.ranges for region in build_curve_chart(build_curve(statuses)).regions}
    assert regions == {
        "no mean fit, infinite error": [(0.5, 1.5)],
        "variance is infinite": [(1.5, 3.5)],
        "variance is unknown": [(3.5, 4.5)],
    }


def test_chart_uses_logarithmic_axes_only_for_wide_values():
    linear = build_curve_chart(build_curve({1: 1, 50: 2, 100: 3}))
    logarithmic = build_curve_chart(build_curve({1: 1, 10: 2, 100: 300}))
    assert (linear.x.log, linear.y.log, logarithmic.x.log, logarithmic.y.log) == (False, False, True, True)
    assert all(isnan(y) for series in logarithmic.series if series.label == "bias" for y in series.y)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--k", "1..9"], "k = 6"),
        (["--k", "1..3", "--model", "M1"], "letter K"),
        (["--parameter", "alpha=1..3", "--model", "M1"], "--parameter cannot be combined"),
        (["--learner", "Ridge", "--parameter", "1..3"], "NAME=RANGE"),
        (["--learner", "Ridge", "--parameter", "depth=1..3"], "no parameter named 'depth'"),
        (["--learner", "Ridge", "--parameter", "alpha=1, a"], "needs numbers"),
        (["--learner", "Ridge", "--ridge", "1..3"], "--ridge cannot be combined with --learner"),
    ],
)
def test_invalid_curve_option_is_named_in_error(arguments, cause, capsys):
    assert main(["curve", *SINE, "--n", "5", *arguments]) == 2
    assert cause in capsys.readouterr().err
