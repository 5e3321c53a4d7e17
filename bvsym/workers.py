"""Run tasks on joblib workers that exit with their parent process."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor
from typing import Any

lazy from joblib import Parallel, delayed

from bvsym.errors import WorkerError

_PARENT_POLL_SECONDS = 0.5


def map_parallel[Result](
    function: Callable[..., Result],
    argument_tuples: Iterable[tuple[Any, ...]],
    jobs: int | None = None,
    *,
    use_threads: bool = False,
) -> Generator[Result]:
    """Yield `function(*arguments)` for each of `argument_tuples`, in order, on `jobs` workers or all cores.

    Closing the generator cancels the remaining tasks. Raises WorkerError if a worker process dies.
    """
    parallel = Parallel(
        n_jobs=jobs or -1,
        prefer="threads" if use_threads else "processes",
        return_as="generator",
        initializer=_initialize_worker,
        initargs=(os.getpid(),),
    )
    try:
        results = parallel(delayed(function)(*arguments) for arguments in argument_tuples)
        try:
            for result in results:  # noqa: UP028 - `yield from` would close `results` outside the filter
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns about cancelled tasks.
                results.close()
    except BrokenExecutor as error:
        raise WorkerError(
            "a worker process was killed, possibly for lack of memory; run again with fewer --jobs"
        ) from error


def _initialize_worker(parent_id: int) -> None:
    # A terminal sends Ctrl-C to the whole process group; the parent cancels the workers itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.getppid() == parent_id:
        threading.Thread(target=_exit_with_parent, args=(parent_id,), daemon=True).start()


def _exit_with_parent(parent_id: int) -> None:
    while os.getppid() == parent_id:
        time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)
