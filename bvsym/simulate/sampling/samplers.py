"""Transform uniform numbers into samples of the input distribution."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from bvsym.errors import InputError
from bvsym.problem import Distribution, Normal
from bvsym.simulate.arrays import FloatArray

_GRID_POINTS, _MAX_GRID_POINTS = 101, 10_000
_NORMAL_CUTOFF = 24.0  # standard deviations; the density there is 1e-125


def reject_free_symbols(symbols: Collection[object]) -> None:
    if symbols:
        raise InputError(f"a simulation requires a number in place of {', '.join(sorted(map(str, symbols)))}")


def normal_quantile(uniforms: FloatArray) -> FloatArray:
    return ndtri(uniforms)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class InputSampler:
    """`centre + scale * z`, with z standard normal, or uniform from -1 to 1."""

    is_normal: bool
    center: float
    scale: float

    @classmethod
    def from_distribution(cls, distribution: Distribution) -> InputSampler:
        reject_free_symbols(distribution.centre.free_symbols | distribution.scale.free_symbols)
        return cls(isinstance(distribution, Normal), float(distribution.centre), float(distribution.scale))

    @property
    def cutoff(self) -> float:
        return _NORMAL_CUTOFF if self.is_normal else 1.0

    def to_standard(self, uniforms: FloatArray) -> FloatArray:
        """Transform `uniforms` into values of z, possibly in place."""
        if self.is_normal:
            return normal_quantile(uniforms)
        uniforms *= 2
        uniforms -= 1
        return uniforms

    def to_probabilities(self, standard: FloatArray) -> FloatArray:
        """The inverse of `to_standard`."""
        return np.asarray(ndtr(standard) if self.is_normal else np.clip((standard + 1) / 2, 0, 1))

    def to_inputs(self, standard: FloatArray) -> FloatArray:
        return standard if (self.center, self.scale) == (0, 1) else self.center + self.scale * standard

    def density(self, standard: FloatArray) -> FloatArray:
        return (
            np.exp(-(standard**2) / 2) / (2 * np.pi) ** 0.5 if self.is_normal else np.full_like(standard, 0.5)
        )


def resolve_grid(grid: Sequence[float] | FloatArray | None, sampler: InputSampler) -> FloatArray:
    """Validate `grid`, or return the default: the support, or three standard deviations around the mean."""
    if grid is None:
        return sampler.to_inputs(np.linspace(-1, 1, _GRID_POINTS) * (3 if sampler.is_normal else 1))
    points = np.asarray(grid, dtype=float)
    if points.ndim != 1 or len(points) > _MAX_GRID_POINTS or not np.isfinite(points).all():
        raise InputError(f"the grid must be a list of at most {_MAX_GRID_POINTS:,} finite numbers")
    return points
