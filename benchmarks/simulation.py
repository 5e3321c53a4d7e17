"""Simulation beside batched NumPy and mlxtend. bvsym runs with its defaults, so on every core."""

import time

import joblib
import numpy as np
from mlxtend.evaluate import bias_variance_decomp
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from benchmarks.measurement import Row
from bvsym.problem import Problem
from bvsym.simulate import simulate_data, simulate_values

M1_VARIANCE = 1.6762823950450498
BATCH_SIZE = 2048  # the fastest of the powers of two that were tried


def measure_seconds(work, repeat_count=3):
    def time_call():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(time_call() for _ in range(repeat_count))


def run_batched_numpy(points, size, datasets, seed=0):
    """The variance by batched normal equations. It keeps moments of the weights and predicts nothing."""
    rng = np.random.default_rng(seed)
    total, squares = np.zeros(size), np.zeros((size, size))
    for _ in range(datasets // BATCH_SIZE):
        x = rng.uniform(-1, 1, (BATCH_SIZE, points))
        design = np.ones((BATCH_SIZE, size, points))
        for power in range(1, size):
            design[:, power] = design[:, power - 1] * x
        gram, right = design @ design.transpose(0, 2, 1), design @ np.sin(np.pi * x)[..., None]
        weights = np.linalg.solve(gram, right)[..., 0]
        total += weights.sum(axis=0)
        squares += weights.T @ weights
    powers = np.add.outer(range(size), range(size))
    covariance = squares / datasets - np.outer(total, total) / datasets**2
    return (covariance * (powers % 2 == 0) / (powers + 1)).sum()


def run_mlxtend(points, size, datasets):
    train, test = (np.random.default_rng(0).uniform(-1, 1, count) for count in (points, 100))
    columns = [np.vander(x, size)[:, :-1] for x in (train, test)]
    data = columns[0], np.sin(np.pi * train), columns[1], np.sin(np.pi * test)
    bias_variance_decomp(LinearRegression(), *data, loss="mse", num_rounds=datasets, random_seed=0)


def measure_least_squares(name, points, size, datasets):
    problem = Problem.parse("sin(pi*x)", model=f"poly:{size - 1}", n=points)
    seconds = measure_seconds(lambda: simulate_values(problem, datasets=datasets))
    serial_seconds = measure_seconds(lambda: simulate_values(problem, datasets=datasets, jobs=1))
    numpy = 4 * measure_seconds(lambda: run_batched_numpy(points, size, datasets // 4))
    mlxtend = measure_seconds(lambda: run_mlxtend(points, size, 500)) * datasets / 500
    work = f"{datasets:,} {name}"
    return [
        Row(
            work,
            "batched NumPy",
            seconds,
            numpy,
            2,
            f"on one core {numpy / serial_seconds:.1f}x; peer timed on a quarter",
        ),
        Row(
            work,
            "mlxtend",
            seconds,
            mlxtend,
            1000,
            f"on one core {mlxtend / serial_seconds:.0f}x; peer timed on 500",
        ),
    ]


def measure_accuracy(datasets=2**20, seeds=20):
    """The root mean square error of M1's variance, from as many data sets as plain sampling has."""
    problem = Problem.parse("sin(pi*x)", model="M1", n=2)

    def run_study(method):
        start = time.perf_counter()
        runs = [
            simulate_values(problem, method=method, datasets=datasets, seed=seed) for seed in range(seeds)
        ]
        errors = np.array([float(run.variance) - M1_VARIANCE for run in runs])
        return np.sqrt(np.mean(errors**2)), (time.perf_counter() - start) / seeds

    (error, seconds), (plain_error, plain) = run_study("qmc"), run_study("plain")
    note = f"error {error:.1e} against {plain_error:.1e}, which takes {plain:.2f} s; peer extrapolated"
    return Row(
        "M1's variance to one error",
        "plain sampling",
        seconds,
        float(plain * (plain_error / error) ** 2),
        10**4,
        note,
    )


def measure_trees(rows, datasets):
    x, y = make_friedman1(rows, noise=1, random_state=0)
    split = rows * 7 // 10
    train, test, tree = (x[:split], y[:split]), (x[split:], y[split:]), DecisionTreeRegressor()

    def simulate():
        simulate_data(tree, *train, test=test, datasets=datasets)

    cold, warm = measure_seconds(simulate, 1), measure_seconds(simulate, 1)
    peer = measure_seconds(
        lambda: bias_variance_decomp(tree, *train, *test, loss="mse", num_rounds=datasets), 1
    )
    note = f"{joblib.cpu_count()} cores; {peer / cold:.1f}x in the first call, which may start the workers"
    return Row(f"{datasets:,} trees on {split:,} rows", "mlxtend", warm, peer, 0.9 * joblib.cpu_count(), note)


def measure():
    return [
        *measure_least_squares("lines on 2 points", 2, 2, 2**24),
        *measure_least_squares("cubics on 20 points", 20, 4, 2**21),
        measure_accuracy(),
        measure_trees(2000, 1000),
        measure_trees(100, 2000),
    ]
