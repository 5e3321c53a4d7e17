"""Failures outside the input end with one message and a status other than 1, which means "refuted"."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import flint
import psutil
import pytest

from bvsym.cli import cluster, simulate
from bvsym.cli.main import main
from bvsym.errors import WorkerError
from bvsym.simulate import simulate_learner
from bvsym.simulate.learners import estimator_parser

PROBLEM = ["--target", "sin(pi*x)", "--model", "M1", "--n", "2"]
# Replaces a command with two tasks that create a file named after their process, and then block.
BLOCKED_WORKERS = """
import os, pathlib, sys, time
from bvsym.cli import simulate
from bvsym.cli.main import main
from bvsym.workers import map_parallel

def block():
    pathlib.Path(str(os.getpid())).touch()
    time.sleep(600)

simulate.run = lambda arguments: list(map_parallel(block, [(), ()], 2))
sys.exit(main(["simulate"]))
"""


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def refuted_file(tmp_path):
    (tmp_path / "notes.tex").write_text(r"\[ 1 + 1 = 3 \]")
    return str(tmp_path / "notes.tex")


def run_process(arguments, stdout):
    command = [sys.executable, "-m", "bvsym", *arguments]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False)


def test_version_option_prints_package_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"bvsym {version('bvsym')}\n"


@pytest.mark.parametrize("format", ["text", "json"])
def test_closed_pipe_exits_silently(refuted_file, format):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "wb") as pipe:
        process = run_process(["check", refuted_file, "--format", format], pipe)
    assert (process.returncode, process.stderr) == (141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="requires /dev/full")
@pytest.mark.parametrize("format", ["text", "json"])
def test_full_disk_prints_one_message(refuted_file, format):
    with open("/dev/full", "wb") as device:
        process = run_process(["check", refuted_file, "--format", format], device)
    assert (process.returncode, process.stderr.count("\n")) == (2, 1)
    assert "No space left" in process.stderr


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_signal_stops_workers(tmp_path, number, status):
    command = [sys.executable, "-c", BLOCKED_WORKERS]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
            workers = [psutil.Process(int(path.name)) for path in tmp_path.iterdir()]
        finally:
            process.send_signal(number)
        wait_until(lambda: all(map(has_exited, workers)))
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status


def test_killed_worker_raises_worker_error():
    parent_id = os.getpid()

    def fit_or_die(x, y):
        if os.getpid() != parent_id:
            os.kill(os.getpid(), signal.SIGKILL)
        return lambda new: 0

    with pytest.raises(WorkerError, match="worker process was killed"):
        simulate_learner(fit_or_die, "x", n=2, jobs=2)


def test_interrupt_inside_flint_integral_exits_with_130(monkeypatch, capfd):
    def integrand(x, analytic):
        signal.raise_signal(signal.SIGINT)
        return x

    monkeypatch.setattr(simulate, "run", lambda arguments: flint.acb.integral(integrand, 0, 1).is_finite())
    assert (main(["simulate"]), capfd.readouterr().err) == (130, "")


def test_internal_error_prints_one_message(monkeypatch, capsys):
    monkeypatch.setattr(simulate, "run", lambda arguments: 1 / 0)
    assert main(["simulate"]) == 2
    assert "internal error" in capsys.readouterr().err


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "NAME.tex"],
        ["check", "NAME-absent.tex"],
        ["check", "NAME.tex", "--format", "github"],
        ["check", "NAME.tex", "--context", "NAME-absent.tex"],
        ["exact", "--design", "NAME-absent.csv"],
        ["exact", "--target", "x", "--model", "M0", "--n", "1", "-o", "NAME.json"],
        ["explain", "NAME.tex", "-o", "NAME.md"],
        ["simulate", "--data", "NAME.csv", "--response", "y", "--learner", "Ridge", "--datasets", "64"],
        ["lecture", "NAME"],
    ],
)
def test_escape_code_in_file_name_is_not_printed(tmp_path, monkeypatch, capsys, arguments):
    name = "a\x1b[2Jb"
    monkeypatch.chdir(tmp_path)
    Path(f"{name}.tex").write_text(r"\input{absent} \[ 1 + 1 = 3 \]")
    Path(f"{name}.csv").write_text(f"Title\n{name},y\n" + "1,2\n2,3\n" * 5)
    with suppress(SystemExit):
        main([argument.replace("NAME", name) for argument in arguments])
    output = "".join(capsys.readouterr())
    assert output
    assert "\x1b" not in output


def test_missing_extra_message_installs_from_clone(monkeypatch, capsys):
    monkeypatch.setattr(estimator_parser, "find_spec", lambda name: None)
    assert main(["simulate", "--learner", "Ridge", "--target", "x", "--n", "2"]) == 2
    assert "pip install '.[learners]' in a clone" in capsys.readouterr().err


@pytest.mark.parametrize("worker_count", [0, 1])
def test_dask_cluster_requires_one_thread(monkeypatch, capsys, worker_count):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_WORKER_TIMEOUT_SECONDS", 0.2)
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=worker_count, processes=False, **settings) as local:
        status = main(["simulate", *PROBLEM, "--datasets", "64", "--scheduler", local.scheduler_address])
        assert (status == 2, local.scheduler.n_tasks > 0) == (not worker_count, bool(worker_count))
    assert ("has no workers" in capsys.readouterr().err) == (not worker_count)
