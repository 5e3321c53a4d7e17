"""Simulation tasks, and the mergeable fixed-size statistics that they return."""

from dataclasses import dataclass, field

import numpy as np

from bvsym.simulate.arrays import FloatArray

MAX_WARNINGS = 3


@dataclass(frozen=True)
class Task:
    """Data sets `start` to `stop` of one independent replicate."""

    seed: int
    replicate: int
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    def create_replicate_rng(self) -> np.random.Generator:
        """Return the generator that all tasks of the replicate share."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(self.replicate,)))

    def create_rng(self) -> np.random.Generator:
        """Return the generator of this task."""
        return np.random.default_rng(
            np.random.SeedSequence(self.seed, spawn_key=(self.replicate, self.start))
        )


@dataclass(frozen=True)
class Accumulator:
    """The mean and variance of the fits at the evaluation points, and the `averages` of other statistics."""

    count: int
    mean: FloatArray
    variance: FloatArray
    averages: dict[str, FloatArray | float] = field(default_factory=dict)
    warnings: frozenset[str] = frozenset()

    def __add__(self, other: Accumulator) -> Accumulator:
        # Chan's update, which is accurate when the variance is small relative to the mean.
        count = self.count + other.count
        fraction = other.count / count
        difference = other.mean - self.mean
        return Accumulator(
            count,
            self.mean + fraction * difference,
            (1 - fraction) * (self.variance + fraction * difference**2) + fraction * other.variance,
            {name: old + fraction * (other.averages[name] - old) for name, old in self.averages.items()},
            frozenset(sorted(self.warnings | other.warnings)[:MAX_WARNINGS]),
        )


def stack_averages(accumulators: list[Accumulator], name: str) -> FloatArray:
    """Return the average `name` of each accumulator, as one row per replicate."""
    return np.array([accumulator.averages[name] for accumulator in accumulators])
