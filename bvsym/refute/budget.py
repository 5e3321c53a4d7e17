"""Work budgets, and the two exceptions that end an evaluation. Budgets count operations, never seconds."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

EVALUATION_BUDGET = 1_000_000


class UndefinedValueError(Exception):
    """A term is undefined on the instance, or its value cannot be certified."""


class BudgetExceededError(Exception):
    """The current work budget is exhausted."""


@dataclass(slots=True)
class _Budget:
    """The remaining work. One unit is roughly one operation on small rationals."""

    remaining: int


_current_budget: ContextVar[_Budget] = ContextVar("meter")


def consume_budget(work: int) -> None:
    """Charge `work` units to the current budget, and raise `BudgetExceededError` if it has fewer."""
    current = _current_budget.get(None)
    if current is not None:
        if work > current.remaining:
            current.remaining = 0
            raise BudgetExceededError
        current.remaining -= work


def get_remaining_budget() -> int:
    return _current_budget.get().remaining


def is_budget_exhausted() -> bool:
    return not _current_budget.get().remaining


@contextmanager
def limit_work(work: int, detached: bool = False) -> Iterator[None]:
    """Abort the block silently after `work` units.

    Unless `detached`, the enclosing budget is charged too.
    """
    outer = None if detached else _current_budget.get(None)
    granted = work if outer is None else min(work, outer.remaining)
    current = _Budget(granted)
    token = _current_budget.set(current)
    try:
        yield
    except BudgetExceededError, RecursionError:
        pass
    finally:
        _current_budget.reset(token)
        if outer is not None:
            outer.remaining -= granted - current.remaining
