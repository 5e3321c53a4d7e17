"""The result of a problem: its quantities by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Any, Protocol

from bvsym.problem.designs import FixedDesign, GaussianDesign
from bvsym.problem.quantity import Quantity
from bvsym.problem.regression import Problem

AnyProblem = Problem | FixedDesign | GaussianDesign

TOTALS = ("bias", "variance", "noise", "expected_error")


class Describable(Protocol):
    """A problem, or another study whose `str` describes it."""

    def to_json(self) -> dict[str, str]: ...


@dataclass(frozen=True)
class Values:
    """Squared bias, variance, noise and their sum. `more` holds further quantities by their JSON keys."""

    problem: Describable
    bias: Quantity
    variance: Quantity
    noise: Quantity
    expected_error: Quantity
    more: Mapping[str, Quantity] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def quantities(self) -> dict[str, Quantity]:
        return {**{name: getattr(self, name) for name in TOTALS}, **self.more}

    def to_json(self) -> dict[str, Any]:
        quantities = {name: quantity.to_json() for name, quantity in self.quantities.items()}
        return {"problem": self.problem.to_json(), **quantities, "notes": list(self.notes)}

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{format_label(name)}</th><td>\\({escape(quantity.latex())}\\)</td>"
            f"<td>{escape(': '.join(filter(None, (quantity.status, quantity.reason))))}</td></tr>"
            for name, quantity in self.quantities.items()
        )
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f"<table><caption>{escape(str(self.problem))}</caption>{rows}</table>{notes}"


def format_label(name: str) -> str:
    """Return the JSON key `name` as words."""
    return (
        name.replace("in_sample", "in-sample")
        .replace("large_sample", "large-sample")
        .replace("vc_", "VC_")
        .replace("_", " ")
    )
