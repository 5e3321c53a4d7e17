"""Adaptive importance sampling of the spacings between sorted uniform numbers.

Uniform spacings are independent exponential variables, scaled to sum to 1. Each component of the mixture
gives these variables other means, which groups the points into clusters of several sizes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import lgamma

import numpy as np

from bvsym.simulate.arrays import FloatArray

_COMPONENT_COUNT = 24
_ROUND_COUNT = 7
_PILOT_SIZE = 4096
_DEFENSIVE_PROBABILITY = 0.05


@dataclass(frozen=True)
class SpacingMixture:
    """A mixture of scaled exponential spacings, their mirror images, and one symmetric Dirichlet component.

    The Dirichlet component has a small `concentration`, so its tail bounds the likelihood ratio in tight
    clusters of every size.
    """

    means: FloatArray
    """One row for each component."""
    probabilities: FloatArray
    concentration: float

    def draw_spacings(self, rng: np.random.Generator, count: int) -> tuple[FloatArray, FloatArray]:
        """Return rows of spacings, and the ratios of the uniform density to that of the mixture."""
        spacings = self.means[rng.choice(len(self.means), count, p=self.probabilities)]
        spacings *= rng.standard_exponential(spacings.shape)
        is_defensive = rng.random(count) < _DEFENSIVE_PROBABILITY
        spacings[is_defensive] = rng.gamma(self.concentration, size=spacings[is_defensive].shape) + 1e-300
        is_mirrored = rng.random(count) < 0.5
        spacings[is_mirrored] = spacings[is_mirrored, ::-1]
        spacings /= spacings.sum(axis=1, keepdims=True)
        size, alpha = spacings.shape[1], self.concentration
        log_constant = lgamma(size * alpha) - size * lgamma(alpha) - lgamma(size)
        defensive = np.exp(log_constant + (alpha - 1) * np.log(spacings).sum(axis=1))
        adapted = (
            sum(self.compute_densities(rows)[0].sum(axis=1) for rows in (spacings, spacings[:, ::-1])) / 2
        )
        return spacings, 1 / (_DEFENSIVE_PROBABILITY * defensive + (1 - _DEFENSIVE_PROBABILITY) * adapted)

    def compute_densities(self, spacings: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each component's density term at each row, and the row's sum in units of its means."""
        sums = np.einsum("bs,ks->bk", spacings, 1 / self.means)
        log_factors = np.log(self.probabilities) - np.log(self.means).sum(axis=1)
        return np.exp(log_factors - spacings.shape[1] * np.log(sums)), sums


def fit_spacing_mixture(
    integrand: Callable[[FloatArray], FloatArray], spacing_count: int, concentration: float
) -> SpacingMixture:
    """Fit a mixture that is roughly proportional to `integrand`, by weighted expectation maximization.

    The pilot samples have a fixed seed and are not reused, so later estimates are unbiased.
    """
    rng = np.random.default_rng(np.random.SeedSequence(0, spawn_key=(2**32,)))
    means = np.exp(rng.normal(0, 0.3, (_COMPONENT_COUNT, spacing_count)))
    for index, row in enumerate(means):  # each starts with one wide gap, from the outermost inwards
        row[index % min(8, (spacing_count + 1) // 2)] *= 4.0 ** (1 + index // 8)
    mixture = SpacingMixture(means, np.full(len(means), 1 / len(means)), concentration)
    for _ in range(_ROUND_COUNT):
        spacings, ratios = mixture.draw_spacings(rng, _PILOT_SIZE)
        weights = integrand(spacings) * ratios
        weights = np.minimum(weights, np.quantile(weights, 0.995))  # a few draws must not capture the fit
        spacings, weights = np.vstack([spacings, spacings[:, ::-1]]), np.tile(weights / weights.sum(), 2)
        for _ in range(2):
            mixture = _update_mixture(mixture, spacings, weights)
    return mixture


def _update_mixture(mixture: SpacingMixture, spacings: FloatArray, weights: FloatArray) -> SpacingMixture:
    densities, sums = mixture.compute_densities(spacings)
    memberships = densities * (weights / (densities.sum(axis=1) + 1e-300))[:, None]
    prior = 2e-3  # keeps a component with few members near its previous means
    masses = memberships.sum(axis=0) + prior
    means = np.einsum("bk,bs->ks", memberships / sums, spacings) * spacings.shape[1] + prior * mixture.means
    return replace(mixture, means=means / masses[:, None], probabilities=masses / masses.sum())
