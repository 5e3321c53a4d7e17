"""Formats the values of a counterexample as text."""

from collections.abc import Iterator, Mapping
from typing import Any


def format_value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(format_value, value))}]"
    if isinstance(value, Mapping):
        return ", ".join(
            f"{name} = {format_value(part)}" for name, part in value.items() if name != "probability"
        )
    return str(value)


def find_first_difference(left: Any, right: Any) -> tuple[str, Any, Any]:
    """Return the first entry in which two matrices differ, as " in entry (1, 2)", and both values there."""
    indices: list[str] = []
    while isinstance(left, list) and isinstance(right, list) and left != right:
        index = next(k for k, (a, b) in enumerate(zip(left, right, strict=True)) if a != b)
        left, right, indices = left[index], right[index], [*indices, str(index + 1)]
    return (f" in entry ({', '.join(indices)})" if indices else ""), left, right


def is_distribution(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)


def format_instance(values: Mapping[str, Any]) -> Iterator[str]:
    """Yield one line for the deterministic `values`, and one for each outcome of a finite distribution."""
    constants = {
        name: value
        for name, value in values.items()
        if not is_distribution(value) and not isinstance(value, Mapping)
    }
    if constants:
        yield format_value(constants)
    for name, value in values.items():
        if is_distribution(value):
            yield from (
                f"{format_value(outcome)} with probability {outcome['probability']}" for outcome in value
            )
        elif name not in constants:
            yield f"at the {name} {format_value(value)}"
