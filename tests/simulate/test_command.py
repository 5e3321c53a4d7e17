import json
import subprocess
import sys

import pytest

from bvsym.cli.main import main

M1 = ["--target", "sin(pi*x)", "--model", "M1"]


def run_command(capsys, *options):
    status = main(["simulate", "--datasets", "1e3", *options])
    return status, capsys.readouterr()


def test_json_format_has_estimates_and_curves(capsys):
    status, output = run_command(capsys, *M1, "--n", "2", "--format", "json")
    report = json.loads(output.out)
    assert (status, output.err, report["variance"]["status"]) == (0, "", "estimated")
    assert abs(float(report["variance"]["value"]) - 1.67628) < 2 * float(report["variance"]["error"]) < 0.5
    assert len(report["curves"]["mean_fit"]["error"]) == len(report["curves"]["x"])


@pytest.mark.parametrize(
    ("points", "method", "word", "expected"), [("3", "qmc", "infinite", 0), ("4", "plain", "unknown", 3)]
)
def test_heavy_tail_prints_no_estimate(capsys, points, method, word, expected):
    status, output = run_command(capsys, *M1, "--n", points, "--noise-variance", "1/4", "--method", method)
    assert status == expected
    assert word in output.out


def test_data_option_reports_bias_plus_noise(capsys, tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("x,y\n" + "".join(f"{k},{'ab'[k < 15]}\n" for k in range(30)))
    options = [
        "--data",
        str(data),
        "--response",
        "y",
        "--learner",
        "DecisionTreeClassifier",
        "--datasets",
        "64",
    ]
    status, output = run_command(capsys, *options)
    assert status == 0
    assert "bias plus noise" in output.out
    assert "0-1 loss" in output.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([*M1, "--n", "2", "--learner", "Ridge"], "--model cannot be combined with --learner"),
        (["--target", "x", "--n", "2", "--learner", "Ridge", "--ridge", "1"], "--ridge cannot be combined"),
        (["--target", "x", "--n", "2", "--learner", "KNeighborsRegressor"], "data set with seed"),
        ([*M1, "--n", "2", "--loss", "0-1"], "--loss cannot be combined"),
        (["--data", "none.csv", "--learner", "Ridge"], "--response is missing"),
        (["--data", "none.csv", "--learner", "Ridge", "--response", "y"], "no such file"),
    ],
)
def test_invalid_options_exit_with_status_2(capsys, options, message):
    status, output = run_command(capsys, *options)
    assert (status, output.out) == (2, "")
    assert message in output.err


def test_small_run_avoids_slow_imports():
    script = (
        "import sys; from bvsym.cli.main import main;"
        f"main(['simulate', *{M1}, '--n', '2', '--datasets', '1000', '--jobs', '1']);"
        "sys.exit(', '.join({'scipy.stats', 'joblib', 'sklearn', 'bvsym.exact'} & set(sys.modules)) or 0)"
    )
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")
