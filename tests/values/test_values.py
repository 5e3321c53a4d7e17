import csv
import io
import json
import runpy
from fractions import Fraction
from math import inf, isnan
from pathlib import Path

import pytest
import sympy

from bvsym.cli.main import main
from bvsym.errors import InputError
from bvsym.exact.certified import few_points
from bvsym.problem import Status
from bvsym.values import exact_curve, exact_values, export_values
from bvsym.values.ranges import parse_range

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
TABLES = ("reference-values.json", "textbook-values.json", "narrow-feature-values.json")
REFERENCES = [*json.loads((DATA_DIRECTORY / name).read_text()) for name in TABLES]
STRENGTH = ["estimated", "converged", "certified", "closed-form"]
SINE = ["--target", "sin(pi*x)"]


@pytest.mark.parametrize(
    "row", REFERENCES, ids=lambda row: f"{row['target']}|{row.get('model') or row['basis'][:20]}|{row['n']}"
)
def test_exact_values_match_reference_table(row):
    settings = {
        key: value for key, value in row.items() if key not in ("need", "bias", "variance", "reference_error")
    }
    result = exact_values(**settings).to_json()
    if row["need"] == "infinite":
        assert result["expected_error"]["status"] == "infinite" and "value" not in result["variance"]
        return
    for name in ("bias", "variance"):
        expected, value, error = map(Fraction, (row[name], result[name]["value"], result[name]["error"]))
        slack = (expected or 1) / Fraction(10) ** row["digits"]
        allowed = error * (3 if result[name]["status"] == "estimated" else 1)
        allowed += expected * Fraction(row.get("reference_error", 0))
        assert abs(value - expected) <= allowed + slack and error <= 10 * slack
        assert STRENGTH.index(result[name]["status"]) >= STRENGTH.index(row["need"])
        if "expression" in result[name]:
            assert (
                abs(sympy.sympify(result[name]["expression"]).evalf(row["digits"] + 10) - expected) <= slack
            )


def test_bias_and_variance_are_undefined_without_mean_fit():
    values = exact_values("sin(pi*x)", model="M1", n=2, noise_variance="1/4")
    statuses = [item.status for item in (values.bias, values.variance, values.expected_error)]
    assert statuses == [Status.UNDEFINED, Status.UNDEFINED, Status.INFINITE]
    assert values.mean_fit is None and "close together" in values.bias.reason


def test_variance_components_sum_to_total():
    values = exact_values("abs(x)", model="M1", n=6, noise_variance=0.5, digits=8)
    inputs, noise = (float(values.more[f"variance_from_{name}"]) for name in ("inputs", "noise"))
    assert float(values.variance) == pytest.approx(inputs + noise)
    assert float(values.expected_error) == pytest.approx(float(values.bias) + inputs + noise + 0.5)
    assert float(values.more["best_error"]) == pytest.approx(1 / 12)


def test_simulation_fallback_keeps_exact_quantities():
    values = exact_values("x^2", model="poly:2", n=30, noise_variance=1)
    assert (values.bias.status, values.bias.value) == (Status.CLOSED_FORM, "0")
    assert values.more["in_sample_error"].expression == sympy.Rational(9, 10)
    assert values.variance.status is Status.ESTIMATED and 0.1 < float(values.variance) < 0.13


def test_underdetermined_fit_uses_least_norm():
    values = exact_values(1, model="M1", n=1)  # the fit is (1 + x1 x) / (1 + x1^2)
    assert float(values.bias) == pytest.approx(float((1 - sympy.pi / 4) ** 2), rel=1e-14)
    assert "least norm" in values.notes[0]


def test_exhausted_budget_returns_available_digits(monkeypatch):
    monkeypatch.setattr(few_points, "WORK_BUDGET", 300_000)
    fractions_done = []
    values = exact_values(
        "sin(pi*x)", model="M1", n=2, ridge=0.1, digits=60, progress=lambda _, s: fractions_done.append(s)
    )
    error = Fraction(values.variance.error)
    assert values.variance.status is Status.CERTIFIED and 1e-58 < error < 1e-12
    assert abs(Fraction(values.variance.value) - Fraction("0.3296046632723804078179970122")) < error + 1e-27
    assert "budget" in values.notes[-1] and fractions_done[-1] == 1


def test_exact_curve_over_n_marks_undefined_and_infinite():
    curve = exact_curve("sin(pi*x)", "n", "2..4", model="M1", noise_variance=0.25)
    assert curve.x == [2, 3, 4] and isnan(curve["variance"][0])
    assert curve["variance"][1:] == [inf, 0.728003]
    assert r"\infty" in curve._repr_html_() and r"$\infty$" in export_values(curve, "latex")


def test_parse_range_expands_steps_and_factors():
    assert parse_range("2..4, 10..30:10, 0.01..1:x10, 1/3") == [
        "2",
        "3",
        "4",
        "10",
        "20",
        "30",
        "0.01",
        "0.1",
        "1",
        "1/3",
    ]
    for text in ("5..2", "1..5:0", "0..1:x2", "1..", "1..10^12"):
        with pytest.raises(InputError):
            parse_range(text)


def test_exports_include_problem_and_status(tmp_path):
    values = exact_values("-x^2", model="M1", n=3, inputs="normal(0, 1)", noise_variance=1)
    rows = {row["quantity"]: row for row in csv.DictReader(io.StringIO(export_values(values, "csv")))}
    assert (rows["bias"]["expression"], rows["bias"]["target"]) == ("22/9", " -x^2")
    (tmp_path / "reference.py").write_text(export_values(values, "python"))
    module = runpy.run_path(str(tmp_path / "reference.py"))
    assert module["BIAS"][:2] == (pytest.approx(22 / 9), "closed-form")
    assert (module["VARIANCE"].value, module["PROBLEM"]["n"]) == (inf, "3")
    assert r"\frac{22}{9}" in export_values(values, "latex") and r"\frac{22}{9}" in values._repr_html_()


def test_exact_command_prints_closed_forms_and_steps(capsys):
    assert main(["exact", *SINE, "--model", "M1", "--n", "2", "--digits", "50", "--steps"]) == 0
    text = capsys.readouterr().out
    assert "1.6762823950450498107206136085863335175992981000131" in text
    assert "x*Cin(2*pi)/pi" in text and "double integral" in text


def test_steps_print_cube_root_as_cube_root(capsys):
    assert main(["exact", "--target", "2^(1/3)*x^2", "--model", "M1", "--n", "2", "--steps"]) == 0
    text = capsys.readouterr().out
    assert "∛" in text and "√" not in text


def test_option_value_may_start_with_minus(capsys):
    assert main(["exact", "--target", "-x^2", "--model", "M0", "--n", "2", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["functions"]["mean_fit"] == "-1/3"


def test_unknown_variance_exits_with_status_3(capsys):
    assert main(["exact", *SINE, "--model", "M1", "--n", "N", "--format", "json"]) == 3
    assert json.loads(capsys.readouterr().out)["variance"]["status"] == "unknown"


def test_curve_command_writes_json_and_svg(tmp_path, capsys):
    arguments = [
        "curve",
        *SINE,
        "--degree",
        "0..1",
        "--n",
        "2",
        "--format",
        "json",
        "-o",
        str(tmp_path / "c.svg"),
    ]
    assert main(arguments) == 0
    assert [point["variance"]["value"] for point in json.loads(capsys.readouterr().out)["points"]] == [
        "0.25",
        "1.67628",
    ]
    assert b"<svg" in (tmp_path / "c.svg").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["exact", *SINE, "--model", "M1"], "--n is missing"),
        (["exact", *SINE, "--model", "M1", "--n", "2", "--digits", "1000000"], "digits"),
        (["exact", "--design", "x.csv", "-o", "x.csv"], "it is an input"),
        (["exact", "--design", "x.csv", "--ridge", "1"], "true weights"),
        (["exact", "--design", "none.csv"], "none.csv: no such file"),
        (["curve", *SINE, "--model", "M1", "--n", "2"], "give a range"),
        (["curve", *SINE, "--vc-dimension", "3", "--n", "2..5"], "0-1 loss"),
    ],
)
def test_invalid_arguments_exit_with_message(arguments, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("x.csv").write_text("1,2\n3,4\n")
    assert main(arguments) == 2
    assert cause in capsys.readouterr().err
