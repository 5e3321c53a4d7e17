"""Split an experiment into tasks that do not depend on the job count, and merge their results in order."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from numbers import Integral
from pickle import PicklingError
from typing import Any, Protocol, TypedDict

import numpy as np

from bvsym.errors import InputError
from bvsym.problem import TOTALS, Status
from bvsym.simulate.arrays import FloatArray
from bvsym.simulate.results import Estimates, Simulation
from bvsym.simulate.statistics.accumulator import MAX_WARNINGS, Accumulator, Task
from bvsym.simulate.statistics.tails import estimate_tail_shape, select_largest
from bvsym.workers import map_parallel

MIN_DATASETS = 64
MAX_DATASETS = 10**12
_MIN_REPLICATES = 8  # for an interval after Ctrl-C
_TOLERANCE_BUDGET = 1024  # times the default number of data sets
# The remaining seconds of work from which threads, or processes, are worth their startup time.
_MIN_THREAD_SECONDS, _MIN_PROCESS_SECONDS = 0.25, 4.0
_MAX_THREAD_SECONDS = 20.0  # processes scale further, but each takes some 130 MB
_IDLE_SECONDS = 300

type TaskResult = tuple[Accumulator, dict[str, FloatArray]]
"""A task's accumulator, and its largest losses of each kind."""


class Experiment(Protocol):
    problem: Any
    method: str
    replicate_count: int
    max_task_size: int  # the most data sets in one task; a power of two
    default_datasets: int
    releases_gil: bool  # whether threads can share the work

    def run_task(self, task: Task) -> TaskResult: ...

    def compute_estimates(
        self, accumulators: list[Accumulator], tail_shapes: dict[str, float], level: float
    ) -> Estimates:
        """Estimate from one accumulator per replicate and the tail shape of each kind of loss."""


class RunOptions(TypedDict, total=False):
    """The keyword arguments of every simulation; see `RunConfig`."""

    datasets: int | None
    seed: int
    jobs: int | None
    tolerance: float | None
    level: float
    progress: Callable[[int, int], None] | None
    partial: bool


@dataclass(frozen=True)
class RunConfig:
    """The size, seed and parallelism of a simulation.

    With `tolerance`, the run doubles until the half-widths of the totals are at most that, and `datasets` is
    the limit. `jobs` defaults to all cores if the run is long enough. `progress` receives the completed and
    planned numbers of data sets. With `partial`, KeyboardInterrupt returns the estimate so far.
    """

    datasets: int | None = None
    seed: int = 0
    jobs: int | None = None
    tolerance: float | None = None
    level: float = 0.95
    progress: Callable[[int, int], None] | None = None
    partial: bool = False

    def __post_init__(self) -> None:
        def is_integer_in_range(value: object, low: int, high: float) -> bool:
            return isinstance(value, Integral) and low <= int(value) <= high

        if self.datasets is not None and not is_integer_in_range(self.datasets, MIN_DATASETS, MAX_DATASETS):
            raise InputError(
                f"`datasets` must be an integer from {MIN_DATASETS} to 10^12, not {self.datasets}"
            )
        if not is_integer_in_range(self.seed, 0, np.inf):
            raise InputError(f"`seed` must be a non-negative integer, not {self.seed}")
        if self.jobs is not None and (not is_integer_in_range(self.jobs, -1, 1024) or self.jobs == 0):
            raise InputError(f"`jobs` must be from 1 to 1024, or -1 for every core, not {self.jobs}")
        if self.tolerance is not None and not 0 < self.tolerance < np.inf:
            raise InputError(f"`tolerance` must be a positive number, not {self.tolerance}")
        if not 0.5 <= self.level <= 1 - 1e-9:
            raise InputError(f"`level` must be from 0.5 to 1 - 1e-9, not {self.level}")


def run_experiment(experiment: Experiment, config: RunConfig) -> Simulation:
    initial_count = limit = int(config.datasets or experiment.default_datasets)
    if config.tolerance is not None:
        limit = int(config.datasets or _TOLERANCE_BUDGET * experiment.default_datasets)
        initial_count = min(limit, max(experiment.default_datasets // 8, 4 * MIN_DATASETS))
    runner = _Runner(experiment, config)
    sizes = _compute_replicate_sizes(experiment, initial_count)
    try:
        runner.extend_replicates(sizes)
        estimates = runner.compute_estimates()
        while _exceeds_tolerance(estimates, config.tolerance) and 2 * sum(sizes) <= limit:
            sizes = [2 * size for size in sizes]
            runner.extend_replicates(sizes)
            estimates = runner.compute_estimates()
    except KeyboardInterrupt:
        if not config.partial or len(runner.accumulators) < _MIN_REPLICATES:
            raise
        return runner.build_result(
            runner.compute_estimates(), "Interrupted: this is the estimate so far.", interrupted=True
        )
    if _exceeds_tolerance(estimates, config.tolerance):
        return runner.build_result(
            estimates, f"The tolerance {config.tolerance:g} was not reached: allow more data sets."
        )
    return runner.build_result(estimates)


def _compute_replicate_sizes(experiment: Experiment, datasets: int) -> list[int]:
    count = experiment.replicate_count
    if experiment.method != "qmc":
        return [(datasets + replicate) // count for replicate in range(count)]
    # Sobol points are balanced only in powers of two, so the replicate count is adjusted instead.
    size = 1 << (datasets // count).bit_length() - 1
    return [size] * -(-datasets // size)


def _exceeds_tolerance(estimates: Estimates, tolerance: float | None) -> bool:
    totals = (estimates.quantities.get(name) for name in (*TOTALS, "bias_plus_noise"))
    errors = [float(total.error or 0) for total in totals if total and total.status is Status.ESTIMATED]
    return tolerance is not None and max(errors, default=0) > tolerance


class _Runner:
    worker_expiry_time = 0.0  # joblib keeps its processes for the next run

    def __init__(self, experiment: Experiment, config: RunConfig) -> None:
        self.experiment, self.config = experiment, config
        self.accumulators: dict[int, Accumulator] = {}
        self.largest_losses: dict[str, FloatArray] = {}
        self.dataset_count = 0

    def extend_replicates(self, sizes: list[int]) -> None:
        """Run tasks until each replicate has the number of data sets in `sizes`."""
        planned = sum(sizes)
        with closing(self._run_tasks(self._generate_tasks(sizes), planned - self.dataset_count)) as results:
            for replicate, (accumulator, extremes) in results:
                old = self.accumulators.get(replicate)
                self.accumulators[replicate] = accumulator if old is None else old + accumulator
                for kind, values in extremes.items():
                    self.largest_losses[kind] = select_largest(
                        np.concatenate([self.largest_losses.get(kind, []), values])
                    )
                self.dataset_count += accumulator.count
                if self.config.progress:
                    self.config.progress(self.dataset_count, planned)

    def _generate_tasks(self, sizes: list[int]) -> Iterator[Task]:
        """Yield tasks round-robin over the replicates, so that an interrupted run has many replicates."""
        starts = [self.accumulators[index].count if self.accumulators else 0 for index in range(len(sizes))]
        round_count = -(-(sizes[-1] - starts[-1]) // self.experiment.max_task_size)
        for round_index in range(round_count):
            for replicate, (start, stop) in enumerate(zip(starts, sizes, strict=True)):
                low, high = (
                    start + (stop - start) * edge // round_count for edge in (round_index, round_index + 1)
                )
                yield Task(int(self.config.seed), replicate, low, high)

    def _run_tasks(self, tasks: Iterator[Task], datasets: int) -> Generator[tuple[int, TaskResult]]:
        """Run `tasks` serially until the estimated remaining time justifies starting workers."""
        jobs, threads = self.config.jobs, self.experiment.releases_gil
        warm = time.monotonic() < _Runner.worker_expiry_time
        threshold = 0.0 if jobs else _MIN_THREAD_SECONDS if threads or warm else _MIN_PROCESS_SECONDS
        remaining_seconds = None if threads or threshold else _MIN_PROCESS_SECONDS
        for number, task in enumerate(tasks):
            if jobs != 1 and remaining_seconds is not None and remaining_seconds >= threshold:
                yield from self._run_parallel(
                    chain([task], tasks), threads and remaining_seconds < _MAX_THREAD_SECONDS
                )
                return
            start_time = time.perf_counter()
            result = _run_task(self.experiment, task)
            seconds, datasets = time.perf_counter() - start_time, datasets - task.size
            if number or seconds > 1:  # the first task pays for imports
                remaining_seconds = seconds / task.size * datasets
            yield result

    def _run_parallel(self, tasks: Iterator[Task], threads: bool) -> Iterator[tuple[int, TaskResult]]:
        arguments = ((self.experiment, task) for task in tasks)
        try:
            yield from map_parallel(_run_task, arguments, self.config.jobs, use_threads=threads)
        except PicklingError as error:
            raise InputError("the learner or its data cannot be pickled for a worker: use jobs=1") from error
        if not threads:
            _Runner.worker_expiry_time = time.monotonic() + _IDLE_SECONDS

    def compute_estimates(self) -> Estimates:
        with np.errstate(all="ignore"):
            tail_shapes = {
                kind: estimate_tail_shape(values, self.dataset_count)
                for kind, values in self.largest_losses.items()
            }
            return self.experiment.compute_estimates(
                list(self.accumulators.values()), tail_shapes, self.config.level
            )

    def build_result(self, estimates: Estimates, *stop_reasons: str, interrupted: bool = False) -> Simulation:
        warnings = sorted({*accumulator.warnings for accumulator in self.accumulators.values()})[
            :MAX_WARNINGS
        ]
        more = dict(estimates.quantities)
        bias, variance, noise, expected_error = (more.pop(name) for name in TOTALS)
        return Simulation(
            self.experiment.problem,
            bias,
            variance,
            noise,
            expected_error,
            more,
            (*estimates.notes, *(f"The learner gave a {text}" for text in warnings), *stop_reasons),
            datasets=self.dataset_count,
            seed=int(self.config.seed),
            method=self.experiment.method,
            level=self.config.level,
            complete=not stop_reasons,
            interrupted=interrupted,
            curves=estimates.curves,
        )


def _run_task(experiment: Experiment, task: Task) -> tuple[int, TaskResult]:
    return task.replicate, experiment.run_task(task)
