"""Thread-safe access to FLINT's working precision, which is one variable for the whole process."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from flint import ctx

DEFAULT_PRECISION = 64
_LOCK = RLock()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Set the precision of ball arithmetic to `bits`, and block other threads that set it."""
    with _LOCK, ctx.workprec(bits):
        yield
