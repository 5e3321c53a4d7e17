"""Limits the number of function calls of a SymPy computation that might not terminate."""

import sys
from collections.abc import Callable


class _BudgetExceededError(BaseException):
    """Not an `Exception`, which SymPy would catch."""


def run_with_call_budget[T](computation: Callable[[], T], calls: int = 1_000_000) -> T | None:
    """Return the result of `computation`, or None if it raises or makes more than `calls` function calls."""
    remaining_calls = calls

    def count_call(*_: object) -> None:
        nonlocal remaining_calls
        remaining_calls -= 1
        if remaining_calls < 0:
            raise _BudgetExceededError

    previous = sys.gettrace()
    sys.settrace(count_call)
    try:
        return computation()
    except _BudgetExceededError, Exception:  # SymPy signals failure with many exception types
        return None
    finally:
        sys.settrace(previous)
