"""Importance sampling of narrow features, such as a peak, which plain samples would all miss."""

from dataclasses import dataclass

import numpy as np

from bvsym.simulate.arrays import FloatArray
from bvsym.simulate.sampling.samplers import InputSampler

_MIN_CONCENTRATION = 50  # a panel's fraction of the squared residual or of the leverage, over its probability
_MIN_FRACTION = 1e-9
_FEATURE_PROBABILITY = 0.5


@dataclass(frozen=True)
class FeatureSampler:
    """A piecewise constant density on the unit interval, which is high where the features are."""

    edges: FloatArray
    masses: FloatArray

    def move_last_input(self, uniforms: FloatArray) -> FloatArray:
        """Give the last row of `uniforms` this density, in place, and return the likelihood ratios.

        A fit does not depend on the order of its points, so the ratio is averaged over all of them.
        """
        moved = np.interp(uniforms[-1], np.append(0, self.masses.cumsum()), self.edges)
        uniforms[-1] = np.clip(moved, 1e-300, 1 - 1e-16)
        densities = self.masses / np.diff(self.edges)
        return np.asarray(
            1 / densities[np.searchsorted(self.edges[1:-1], uniforms, side="right")].mean(axis=0)
        )


def find_rare_features(
    nodes: FloatArray, rows: FloatArray, mesh: FloatArray, breakpoints: FloatArray, sampler: InputSampler
) -> FeatureSampler | None:
    """Return a sampler for the panels of `mesh` that matter far more than their probability, if any do.

    `rows` holds the basis and the target at the standardized `nodes`, times the roots of the weights.
    """
    orthonormal, upper = np.linalg.qr(rows)
    importance = (orthonormal[:, :-1] ** 2).mean(axis=1)
    if abs(upper[-1, -1]) > 1e-11 * np.linalg.norm(upper[:, -1]):  # else the residual is rounding error
        importance = np.maximum(importance, orthonormal[:, -1] ** 2)
    edges, first_indices = np.unique(sampler.to_probabilities(mesh), return_index=True)
    starts, probabilities = mesh[first_indices][:-1], np.diff(edges)
    fractions = np.bincount(np.searchsorted(starts[1:], nodes), importance, len(starts))
    is_rare = fractions > _MIN_CONCENTRATION * probabilities
    if sampler.is_normal:  # smooth growth in the tails is no feature
        piece_probabilities = np.diff([0, *sampler.to_probabilities(breakpoints), 1])
        is_in_rare_piece = piece_probabilities[np.searchsorted(breakpoints, starts, side="right")] < 0.01
        is_rare &= (np.diff(mesh[first_indices]) < 0.1) | is_in_rare_piece
    if not (fractions[is_rare].sum() > _MIN_FRACTION):
        return None
    masses = np.sqrt(fractions * is_rare)  # a lesser feature is sampled too
    return FeatureSampler(
        edges, (1 - _FEATURE_PROBABILITY) * probabilities + _FEATURE_PROBABILITY * masses / masses.sum()
    )
