"""Run a simulation's tasks on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.util import find_spec

lazy import distributed
lazy from joblib import parallel_config

from bvsym.errors import InputError, MissingExtraError, WorkerError

_CONNECT_TIMEOUT_SECONDS = _WORKER_TIMEOUT_SECONDS = 10


@contextmanager
def connect_cluster(address: str) -> Iterator[None]:
    """Make the Dask scheduler at `address` joblib's backend, and report its failures as one message."""
    if not find_spec("distributed"):
        raise MissingExtraError("--scheduler", "Dask", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS)  # type: ignore[no-untyped-call, unused-ignore]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address!r}: {error}") from None
    with client, parallel_config(backend="dask", wait_for_workers_timeout=_WORKER_TIMEOUT_SECONDS) as config:
        backend = config["backend"]
        try:
            thread_count = backend.effective_n_jobs(-1)  # This also makes an adaptive cluster scale up.
        except TimeoutError:
            raise WorkerError(f"the Dask cluster at {address!r} has no workers") from None
        if thread_count == 1:  # joblib would run the tasks in this process instead.
            backend.effective_n_jobs = lambda n_jobs: 2
        try:
            yield
        except (distributed.KilledWorker, CancelledError, OSError) as error:
            raise WorkerError(f"the Dask cluster at {address!r} failed: {error}") from error
