"""Detect heavy tails that are too rare to sample, by fitting nearly degenerate data sets.

If a fraction r^c of all data sets lies within r of a degenerate one, and the fit grows there as r^-g, it has
moments only of order below c / g. The codimension c is known for each family of data sets; g is measured.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from bvsym.simulate.arrays import FloatArray

_RADII = 10 ** -np.arange(1.5, 6.1, 0.5)
_WINDOW = 3  # Growth must persist over this many consecutive steps of `_RADII`.
_MAX_CODIMENSION = 48  # A larger one would require faster growth than floating point can measure.
_MAX_BREAKPOINTS = 8
_MAX_CLUSTER_SIZE = 4
# Growth that changes under this relative perturbation of the responses is rounding error.
_PERTURBATION = 1e-13

type LossFunction = Callable[[FloatArray, FloatArray], float]
"""Maps inputs of shape (n, d), and factors that perturb the responses, to the test error of the fit."""


@dataclass(frozen=True)
class DegenerateFamily:
    """The data sets with inputs `limit + r * (inputs - limit)`, which degenerate as r tends to 0."""

    inputs: FloatArray
    limit: FloatArray
    codimension: int
    description: str


@dataclass(frozen=True)
class MomentBound:
    """The fit appears to have no moment of `order` or above, because it diverges when `description`."""

    order: float
    description: str


def find_moment_bound(compute_loss: LossFunction, families: Iterable[DegenerateFamily]) -> MomentBound | None:
    """Return the lowest bound that one of `families` shows, or None if the fit stays bounded on all."""
    bounds = [
        MomentBound(family.codimension / exponent, family.description)
        for family in families
        if 0 < family.codimension <= _MAX_CODIMENSION and (exponent := _measure_growth(compute_loss, family))
    ]
    return min(bounds, key=lambda bound: bound.order, default=None)


def _measure_growth(compute_loss: LossFunction, family: DegenerateFamily) -> float | None:
    """Return the largest g such that the fit grows as r^-g over a window of radii, if there is one."""
    directions = np.random.default_rng(0).normal(size=len(family.inputs))

    @cache
    def compute_log_norm(index: int, perturbation: float = 0.0) -> float:
        inputs = family.limit + _RADII[index] * (family.inputs - family.limit)
        return float(np.log(compute_loss(inputs, 1 + perturbation * directions)) / 2)

    if not any(compute_log_norm(index) > compute_log_norm(0) + 1 for index in (_WINDOW, len(_RADII) - 1)):
        return None
    log_norms = np.array([compute_log_norm(index) for index in range(len(_RADII))])
    slopes = np.diff(log_norms) / -np.diff(np.log(_RADII))
    windows = [(float(slopes[end - _WINDOW : end].min()), end) for end in range(_WINDOW, len(_RADII))]
    for exponent, end in sorted((window for window in windows if window[0] > 0.2), reverse=True):
        if abs(compute_log_norm(end, _PERTURBATION) - log_norms[end]) < 0.05:
            return exponent
    return None


def generate_cluster_families(inputs: FloatArray, origin_in_support: bool) -> Iterator[DegenerateFamily]:
    """Yield the families in which rows of `inputs`, of shape (n, d), approach a point or a hyperplane."""
    count, dimension = inputs.shape
    for size in sorted({*range(2, min(count, _MAX_CLUSTER_SIZE) + 1), count}):
        limit = inputs.copy()
        limit[:size] = inputs[0]
        yield DegenerateFamily(inputs, limit, (size - 1) * dimension, f"{size} inputs nearly coincide")
    if dimension > 1:
        limit = inputs.copy()
        limit[:, -1] = inputs[0, -1]
        yield DegenerateFamily(inputs, limit, count - dimension, "the inputs lie near a hyperplane")
    if origin_in_support:
        limit = inputs.copy()
        limit[:, -1] = 0
        description = "the inputs lie near " + ("0" if dimension == 1 else "a hyperplane through 0")
        yield DegenerateFamily(inputs, limit, count - dimension + 1, description)


def generate_breakpoint_families(
    breakpoints: Sequence[float], low: float, high: float, count: int
) -> Iterator[DegenerateFamily]:
    """Yield the families with few of `count` inputs, from `low` to `high`, on one side of a breakpoint."""
    edges = [low, *sorted({point for point in breakpoints if low < point < high}), high]
    indices = sorted(range(1, len(edges) - 1), key=lambda index: min(index, len(edges) - 1 - index))
    fractions = np.random.default_rng(0).uniform(0.05, 0.95, (count, 1))
    for index in indices[:_MAX_BREAKPOINTS]:
        point = edges[index]
        for neighbor, far_end, side in ((edges[index + 1], low, "above"), (edges[index - 1], high, "below")):
            for size in range(1, min(count, _MAX_CLUSTER_SIZE) + 1):
                ends = np.where(np.arange(count) < size, neighbor, far_end)[:, None]
                inputs = point + fractions * (ends - point)
                subject = f"the inputs {side} x = {point:.6g}"
                for center, codimension, description in (
                    (point, size, f"{subject} are all close to it"),
                    (inputs[0, 0], size - 1, f"{subject} nearly coincide"),
                ):
                    limit = inputs.copy()
                    limit[:size] = center
                    yield DegenerateFamily(inputs, limit, codimension, description)
