"""Importance sampling of data sets whose inputs are clustered.

Such data sets are rare but dominate the variance, because the fit extrapolates: for a cubic on 20 points, the
squared error appears to have no mean over the first million plain samples.
"""

import numpy as np

from bvsym.simulate.arrays import FloatArray

# Importance weights are normalized per task; from this many Sobol points the resulting bias is negligible.
MIN_WEIGHTED_DATASETS = 256


def choose_cluster_fraction(point_count: int, weight_count: int) -> float | None:
    """Return the fraction of `point_count` whose range the sampled inputs should have, or None to disable."""
    if weight_count == 1 or not weight_count < point_count <= 8 * weight_count**2:
        return None
    return max(1 - weight_count**2 / point_count, min(2 / weight_count, 0.5), 0.25)


def cluster_inputs(uniforms: FloatArray, fraction: float) -> FloatArray:
    """Transform `uniforms` in place, so that rows 0 and 1 are the minimum and maximum of a narrower range.

    Return the likelihood ratios, up to a constant. A fit does not depend on the order of its points.
    """
    point_count = len(uniforms)
    logs = np.log(uniforms[:2])
    # The least of n uniform numbers is 1 - u^(1/n), and the greatest of the rest follows in the same way.
    above_least, greatest = np.exp(logs / (fraction * np.array([[point_count], [point_count - 1]])))
    uniforms[0], uniforms[1] = 0, 1
    uniforms *= above_least * greatest
    uniforms += 1 - above_least
    return np.exp((logs[0] + logs[1]) * (1 / fraction - 1))  # type: ignore[no-any-return]
