"""Adaptive quadrature over the test point."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from bvsym.simulate.arrays import FloatArray

_ORDER = 16
_INITIAL_PANELS = 64
_MAX_PANELS = 4096
_MAX_DEPTH = 60
_TOLERANCE = 1e-14


@dataclass(frozen=True)
class QuadratureRule:
    nodes: FloatArray
    weights: FloatArray
    error: float  # estimated, relative to the integrals of the squares


def _build_lobatto_rule() -> tuple[FloatArray, FloatArray]:
    """Return a rule on [0, 1] whose end nodes are 1e-12 inside, to detect a jump but avoid a pole there."""
    last = legendre.Legendre.basis(_ORDER - 1)
    nodes = np.concatenate([[-1.0], last.deriv().roots().real, [1.0]])
    weights = 1 / (_ORDER * (_ORDER - 1) * last(nodes) ** 2)
    nodes[[0, -1]] *= 1 - 1e-12
    return (nodes + 1) / 2, weights


def build_adaptive_rule(
    functions: Callable[[FloatArray], FloatArray],
    density: Callable[[FloatArray], FloatArray],
    breakpoints: FloatArray,
) -> QuadratureRule:
    """Bisect panels until each row of `functions` and its square are integrated to rounding error.

    `breakpoints` holds the ends of the range, the kinks and jumps, and edges that resolve narrow peaks.
    """
    unit_nodes, unit_weights = _build_lobatto_rule()

    def map_to_panels(starts: FloatArray, widths: FloatArray) -> tuple[FloatArray, FloatArray]:
        nodes = starts[:, None] + widths[:, None] * unit_nodes
        return nodes, widths[:, None] * unit_weights * density(nodes)

    def integrate_panels(nodes: FloatArray, weights: FloatArray) -> FloatArray:
        values = functions(nodes)
        return np.stack([(values * weights).sum(axis=-1), (values**2 * weights).sum(axis=-1)])

    edges = np.union1d(np.linspace(min(breakpoints), max(breakpoints), _INITIAL_PANELS + 1), breakpoints)
    starts, widths = edges[:-1], np.diff(edges)
    coarse = integrate_panels(*map_to_panels(starts, widths))
    accepted: list[tuple[FloatArray, FloatArray]] = []
    converged_squares, error = np.zeros(coarse.shape[1]), 0.0
    for depth in range(_MAX_DEPTH):
        starts, widths = np.stack([starts, starts + widths / 2], axis=1).ravel(), widths.repeat(2) / 2
        nodes, weights = map_to_panels(starts, widths)
        fine = integrate_panels(nodes, weights)
        squares = np.maximum(converged_squares + fine[1].sum(axis=-1), np.finfo(float).tiny)
        scale = np.stack([np.sqrt(squares), squares])[..., None]
        change = (np.abs(fine[..., ::2] + fine[..., 1::2] - coarse) / scale).max(axis=(0, 1)).repeat(2)
        converged = ~(change > _TOLERANCE)
        if depth == _MAX_DEPTH - 1 or len(starts) >= _MAX_PANELS:
            converged[:] = True
        accepted.append((nodes[converged].ravel(), weights[converged].ravel()))
        converged_squares += fine[1][:, converged].sum(axis=-1)
        error += change[converged].sum()
        if converged.all():
            break
        starts, widths, coarse = starts[~converged], widths[~converged], fine[..., ~converged]
    return QuadratureRule(
        np.concatenate([k[0] for k in accepted]), np.concatenate([k[1] for k in accepted]), error
    )
