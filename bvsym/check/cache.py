"""Memoization across runs, so that checking an edited document solves only the steps that changed."""

from collections.abc import Callable, Hashable
from typing import Any


class ResultCache:
    """The results of the current run and of the one before. `miss_count` counts the steps solved anew."""

    def __init__(self) -> None:
        self._previous: dict[Hashable, Any] = {}
        self._current: dict[Hashable, Any] = {}
        self.miss_count = 0

    def __bool__(self) -> bool:
        return bool(self._previous or self._current)

    def start_run(self) -> None:
        self.miss_count = 0

    def finish_run(self) -> None:
        """Discard the results that the run did not use."""
        self._previous, self._current = self._current, {}

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T], is_step: bool = False) -> T:
        if key not in self._current:
            is_stored = key in self._previous
            self._current[key] = self._previous[key] if is_stored else compute()
            self.miss_count += is_step and not is_stored
        result: T = self._current[key]
        return result

    def merge(self, other: ResultCache) -> None:
        """Add the results that a worker process computed."""
        self._current |= other._current
        self.miss_count += other.miss_count
