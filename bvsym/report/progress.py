"""A progress bar that appears only after a delay."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from time import monotonic

lazy from rich.console import Console
lazy from rich.progress import MofNCompleteColumn, Progress

_DELAY_SECONDS = 1.0


@contextmanager
def show_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback `(completed, total)` that updates a progress bar if stderr is a terminal."""
    start = monotonic()
    with ExitStack() as stack:

        @cache
        def start_bar() -> Callable[[int, int], None]:
            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            progress = stack.enter_context(Progress(*columns, console=Console(stderr=True), transient=True))
            task = progress.add_task(description)
            return lambda completed, total: progress.update(task, completed=completed, total=total)

        def update_progress(completed: int, total: int) -> None:
            if monotonic() - start > _DELAY_SECONDS and sys.stderr.isatty():
                start_bar()(completed, total)

        yield update_progress
