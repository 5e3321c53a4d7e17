"""Runs tasks in this process, and moves to worker processes once the remaining work pays for their start."""

from collections.abc import Callable, Iterator, Sequence
from time import perf_counter

from bvsym.workers import map_parallel

type Progress = Callable[[int, int], None]

_WORKER_START_SECONDS = 0.4


def run_tasks[Task, Result](
    function: Callable[[Task], Result], tasks: Sequence[Task], jobs: int | None
) -> Iterator[Result]:
    """Yield `function(task)` for each of `tasks` in order, on at most `jobs` processes (None: all cores)."""
    elapsed = 0.0
    for index, task in enumerate(tasks):
        remaining_count = len(tasks) - index
        remaining_seconds = elapsed / max(index, 1) * remaining_count
        is_worthwhile = elapsed > _WORKER_START_SECONDS / 2 and remaining_seconds > 4 * _WORKER_START_SECONDS
        if jobs != 1 and remaining_count > 1 and is_worthwhile:
            yield from map_parallel(function, zip(tasks[index:]), jobs)
            return
        start = perf_counter()
        result = function(task)
        elapsed += perf_counter() - start
        yield result
