"""Confidence intervals from independent replicates."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bvsym.problem import Quantity
from bvsym.simulate.arrays import FloatArray
from bvsym.simulate.statistics.accumulator import Accumulator


@dataclass(frozen=True)
class Band:
    """Estimates, and the half-widths of their intervals."""

    value: FloatArray
    error: FloatArray

    def __getitem__(self, index: slice) -> Band:
        return Band(self.value[index], self.error[index])

    def widen(self, margin: FloatArray | float) -> Band:
        return Band(self.value, self.error + margin)

    def clip_at_zero(self) -> Band:
        """Replace negative values with zero; an unbiased estimate of a square can be negative."""
        return Band(np.maximum(self.value, 0), self.error)

    def to_quantity(self) -> Quantity:
        return Quantity.from_estimate(float(self.clip_at_zero().value), float(self.error))

    @property
    def low(self) -> FloatArray:
        return self.value - self.error

    @property
    def high(self) -> FloatArray:
        return self.value + self.error


def compute_interval(replicates: FloatArray, level: float) -> Band:
    """Return Student's interval for the mean of the rows of `replicates`, with an Edgeworth skewness term."""
    count = len(replicates)
    mean = replicates.mean(axis=0)
    deviation = replicates.std(axis=0, ddof=1)
    skewness = np.abs((((replicates - mean) / np.where(deviation > 0, deviation, 1)) ** 3).mean(axis=0))
    t = -stdtrit(count - 1, (1 - level) / 2)
    return Band(mean, (t + skewness * (2 * t**2 + 1) / (6 * count**0.5)) * deviation / count**0.5)


@dataclass(frozen=True)
class Decomposition:
    """Terms for each replicate and evaluation point whose means over the replicates are unbiased."""

    mean: FloatArray
    bias: FloatArray
    variance: FloatArray
    # The variance of the estimated mean fit: the plug-in squared bias is too large by this much.
    excess: FloatArray

    @classmethod
    def from_accumulators(cls, accumulators: list[Accumulator], target: FloatArray) -> Decomposition:
        means = np.array([accumulator.mean for accumulator in accumulators])
        overall_mean = means.mean(axis=0)
        deviations, mean_error = means - overall_mean, overall_mean - target
        excess = deviations**2 / (len(accumulators) - 1)
        variance = np.array([accumulator.variance for accumulator in accumulators]) + deviations**2 + excess
        return cls(means, mean_error**2 + 2 * mean_error * deviations - excess, variance, excess.mean(axis=0))

    def compute_bias_band(self, level: float) -> Band:
        # The terms vary only to first order, which vanishes where the bias does.
        return compute_interval(self.bias, level).widen(self.excess).clip_at_zero()

    def sum_over(self, points: slice, weight: float = 1.0) -> Decomposition:
        return Decomposition(*(weight * terms[..., points].sum(axis=-1) for terms in vars(self).values()))
