"""Estimate the tail shape of the losses, which determines whether their mean has a valid interval."""

import numpy as np

from bvsym.simulate.arrays import FloatArray

_MAX_KEPT_LOSSES = 1000
_MIN_EXCESSES = 10
# A generalised Pareto tail of shape k has moments of order below 1 / k.
MAX_FINITE_VARIANCE_SHAPE = 0.5


def select_largest(values: FloatArray) -> FloatArray:
    return (
        values
        if len(values) <= _MAX_KEPT_LOSSES
        else np.partition(values, -_MAX_KEPT_LOSSES)[-_MAX_KEPT_LOSSES:].copy()
    )


def drop_rounding_losses(losses: FloatArray, mean_square: float, amplification: float = 0.0) -> FloatArray:
    """Drop losses that are rounding error relative to `mean_square`, as their tail carries no information."""
    return losses[~(losses < (1e-16 + 1e-28 * amplification) * mean_square)]


def estimate_tail_shape(extremes: FloatArray, count: int) -> float:
    """Estimate the tail shape of `count` losses from `extremes`: 0 if exponential, 1 or more for an infinite
    mean.
    """
    top = np.sort(extremes)[-int(min(count / 5, 3 * count**0.5)) - 1 :]
    if not np.isfinite(top).all():
        return np.inf
    excesses = np.unique(top[top > top[:1] * (1 + 1e-9)]) - top[:1]
    if len(excesses) < _MIN_EXCESSES:
        return 0.0
    # Hill's estimator has less variance, but it is not invariant to a constant added to each loss.
    pareto, highest = _fit_pareto_shape(excesses), top[-len(top) // 3 :]
    # Losses concentrated at the threshold mimic a heavy tail, so confirm it at a higher threshold.
    outer = excesses[-len(excesses) // 3 - 1 :]
    if len(outer) > 3 * _MIN_EXCESSES:
        pareto = min(pareto, _fit_pareto_shape(outer[1:] - outer[0]) + 4 / len(outer) ** 0.5)
    hill = float(np.log(highest[1:] / highest[0]).mean())
    return max((pareto + hill) / 2, pareto - 2 / len(excesses) ** 0.5)


def _fit_pareto_shape(excesses: FloatArray) -> float:
    """Fit a generalized Pareto distribution to sorted `excesses`, by Zhang and Stephens's method."""
    size = len(excesses)
    candidates = 30 + int(size**0.5)
    steps = 1 - np.sqrt(candidates / (np.arange(candidates) + 0.5))
    rates = 1 / excesses[-1] + steps / (3 * excesses[size // 4])
    shapes = np.log1p(-rates[:, None] * excesses).mean(axis=1)
    likelihood = size * (np.log(-rates / shapes) - shapes - 1)
    rate = np.average(rates, weights=np.exp(likelihood - likelihood.max()))
    return float(np.log1p(-rate * excesses).mean())


def describe_heavy_tail(shape: float) -> str:
    if shape >= 0.9:
        return "a few data sets dominate the average, as they do when the variance is infinite"
    return "the largest errors fall off so slowly that the average has no reliable interval"
