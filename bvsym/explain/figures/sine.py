"""Exact and simulated values for the sine target, and the controls that select among them."""

import math
from collections.abc import Iterable, Sequence
from functools import cache

from bvsym.explain.figures.figure import Control
from bvsym.problem import Problem, Quantity, Status, Values
from bvsym.problem.result import format_label
from bvsym.simulate import Simulation, simulate_values
from bvsym.values import ExactValues, exact_values

MODELS = ("M0", "M1")
SIZES = (2, 3, 4, 5, 10, 20, 50)
MODEL_TITLES = {"M0": "M0, a constant", "M1": "M1, a line"}

MODEL_CONTROL = Control("model", "Model", MODELS, "M1")
SIZE_CONTROL = Control("n", "Points N", SIZES, 2, slider=True)
NOISE_CONTROL = Control("noise", "Noise σ", (0, 0.25, 0.5), 0)

_NO_ESTIMATE = "no estimate"
_DIGITS = 6
_DATASET_COUNT = 2**14


@cache
def make_problem(model: str, n: int, noise: float) -> Problem:
    return Problem.parse("sin(pi*x)", model=model, n=n, noise_variance=f"{noise}^2")


@cache
def compute_exact(model: str, n: int, noise: float) -> ExactValues:
    return exact_values(make_problem(model, n, noise), digits=_DIGITS)


@cache
def compute_simulated(model: str, n: int, noise: float) -> Simulation:
    return simulate_values(make_problem(model, n, noise), datasets=_DATASET_COUNT, jobs=1)


def format_quantity(quantity: Quantity) -> str:
    """Format `quantity` as a value with four decimals, an estimate with its interval, or its status."""
    if quantity.value is None:
        return {Status.INFINITE: "∞ (infinite)", Status.UNKNOWN: _NO_ESTIMATE}.get(
            quantity.status, quantity.status
        )
    value, error = float(quantity), float(quantity.error or 0)
    if quantity.status is not Status.ESTIMATED:
        return f"{round(value, 4):g}"
    decimals = next((decimals for decimals in range(4) if error * 10**decimals >= 3), 4)
    # The interval is widened to cover the rounding of its centre.
    half_width = math.ceil((error + abs(round(value, decimals) - value)) * 10**decimals) / 10**decimals
    return f"{value:.{decimals}f} ± {half_width:.{decimals}f}".replace("-", "−")


def describe_intervals(cells: Iterable[Sequence[str]]) -> str:
    """Return the remark that explains the intervals in the table `cells`."""
    has_missing = any(_NO_ESTIMATE in row for row in cells)
    return (
        "Each ± is a 95% interval."
        + has_missing * " Where rare wild fits would spoil one, there is no estimate."
    )


def format_table_row(name: str, *values: Values) -> list[str]:
    """Return the table row of the quantity `name`, with one cell for each of `values`."""
    return [format_label(name), *(format_quantity(result.quantities[name]) for result in values)]
