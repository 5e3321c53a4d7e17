import threading

import joblib
import pytest
from sklearn.tree import ExtraTreeRegressor

from bvsym.cli.main import main
from bvsym.errors import InputError
from bvsym.problem import Problem
from bvsym.simulate import LearnerError, simulate_learner, simulate_values

M1 = Problem.parse("sin(pi*x)", model="M1", n=2)
CUBIC = Problem.parse("sin(pi*x)", model="poly:3", n=20, noise_variance=0.1)


def run_simulations(jobs):
    tree = simulate_learner(ExtraTreeRegressor(), "x^2", n=9, datasets=64, seed=3, jobs=jobs)
    return simulate_values(CUBIC, datasets=2**14, seed=3, jobs=jobs).to_json(), tree.to_json()


def test_result_is_independent_of_backend_and_job_count():
    serial = run_simulations(1)
    assert run_simulations(2) == serial
    with joblib.parallel_config(backend="threading"):
        assert run_simulations(3) == serial
    assert simulate_values(CUBIC, datasets=2**14, seed=4).to_json()["bias"] != serial[0]["bias"]


def test_dask_cluster_matches_serial_result(capsys):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster):
        with joblib.parallel_config(backend="dask"):
            remote = run_simulations(-1)
        before = cluster.scheduler.n_tasks
        command = ["simulate", "--target", "sin(pi*x)", "--model", "M1", "--n", "2", "--datasets", "4096"]
        assert main([*command, "--scheduler", cluster.scheduler_address]) == 0
        assert cluster.scheduler.n_tasks > before > 0
    assert remote == run_simulations(1)
    assert str(simulate_values(M1, datasets=4096).variance) in capsys.readouterr().out


def test_learner_error_from_worker_has_training_set():
    with pytest.raises(LearnerError, match="ZeroDivisionError") as caught:
        simulate_learner(lambda x, y: 1 / 0, "x", n=3, jobs=2)
    assert len(caught.value.x) == 3


def test_unpicklable_learner_error_suggests_one_job():
    lock = threading.Lock()
    with pytest.raises(InputError, match="jobs=1"):
        simulate_learner(lambda x, y: lock, "x", n=3, jobs=2)


def test_tolerance_extends_same_sequence():
    result = simulate_values(M1, tolerance=1e-6)
    assert result.complete
    assert max(float(result.bias.error), float(result.variance.error)) <= 1e-6
    assert float(simulate_values(M1, datasets=result.datasets // 2).variance.error) > 1e-6
    assert simulate_values(M1, datasets=result.datasets).variance == result.variance


def test_unreached_tolerance_marks_result_incomplete():
    result = simulate_values(M1, tolerance=1e-12, datasets=4096)
    assert (result.complete, result.settled, result.datasets) == (False, False, 4096)
    assert "not reached" in result.notes[-1]


def interrupt_after(count):
    def progress(done, planned):
        assert 0 < done <= planned
        if done >= count:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("jobs", [1, 2])
def test_interrupted_run_returns_partial_estimate(jobs):
    result = simulate_values(M1, datasets=10**12, partial=True, progress=interrupt_after(3e6), jobs=jobs)
    assert result.interrupted
    assert 3e6 <= result.datasets < 4e6
    assert abs(float(result.variance) - 1.6762823950) < 2 * float(result.variance.error) < 1e-4


@pytest.mark.parametrize(("partial", "count"), [(False, 2000), (True, 1)])
def test_interrupt_propagates_without_partial_result(partial, count):
    with pytest.raises(KeyboardInterrupt):
        simulate_values(M1, datasets=4096, partial=partial, progress=interrupt_after(count))
