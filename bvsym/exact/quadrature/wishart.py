"""Ridge regression on a Gaussian design, from the exact density of the design's singular values.

For an n by d design, the min(n, d) singular values have a joint density proportional to |det(f_j(s_i))|, with
f_j(s) = s^|n - d| exp(-s^2 / 2) times a polynomial of degree j in s^2. By de Bruijn's formula its integral is
a Pfaffian, whose logarithmic functional derivative is the density of one singular value.
"""

from math import ceil, log2, sqrt

import numpy as np
from flint import arb

from bvsym.exact.method import Part
from bvsym.exact.numbers import Number
from bvsym.exact.quadrature.rules import Floats, integrate_cumulatively, place_nodes
from bvsym.problem import Status

MAX_RANK = 1000

_NODE_COUNTS = (20, 24)
_EDGE_MARGIN = 10


def compute_ridge_totals(n: int, d: int, ridge: float) -> dict[Part, Number]:
    """Return the totals for true weights of norm 1 and noise of variance 1; nothing above `MAX_RANK`."""
    rank = min(n, d)
    if rank > MAX_RANK:
        return {}
    coarse, fine = (_integrate_totals(n, d, ridge, count) for count in _NODE_COUNTS)
    errors = 2 * abs(fine - coarse) + 4e-15 * (10 + rank + sqrt(max(n, d))) * fine
    return {
        part: Number(arb(value, error), Status.CONVERGED)
        for part, value, error in zip(Part, fine, errors, strict=True)
    }


def _integrate_totals(n: int, d: int, ridge: float, node_count: int) -> Floats:
    """Return the totals in the order of `Part`."""
    rank = min(n, d)
    singular_values, masses = _compute_spectrum(rank, abs(n - d), sqrt(ridge), node_count)
    eigenvalues = singular_values**2
    # Along an eigenvector, the fit loses the fraction `lost` of the true weights; in the null space, all.
    lost, kept = ridge / (eigenvalues + ridge), eigenvalues / (eigenvalues + ridge)
    mean_lost, mean_kept = (d - rank + masses @ lost) / d, masses @ kept / d
    deviations = lost - mean_lost if mean_lost < mean_kept else kept - mean_kept
    return np.array(
        [
            mean_lost**2,
            ((d - rank) * mean_kept**2 + masses @ deviations**2) / d,
            masses @ (kept / (eigenvalues + ridge)),
            masses @ (eigenvalues * lost**2) / (n * d),
            (n - rank + masses @ lost**2) / n,
        ]
    )


def _compute_spectrum(rank: int, excess: int, finest_scale: float, node_count: int) -> tuple[Floats, Floats]:
    """Return nodes and masses that give the expected sum of a function over the singular values."""
    centre, radius = sqrt(rank + excess), sqrt(rank) + _EDGE_MARGIN
    low, high = max(centre - radius, 0), centre + radius
    edges = np.linspace(low, high, ceil((high - low) * sqrt(rank + 4) / 4) + 1)
    if low < edges[1] / 2:  # the integrands have poles at ±i `finest_scale`
        graded = edges[1] * 0.5 ** np.arange(1, max(2, 3 + log2(edges[1] / finest_scale)))
        edges = np.union1d(edges, graded[graded > low])
    nodes, weights = place_nodes(edges, node_count)
    terms = _evaluate_laguerre_functions(nodes, rank, excess) * weights
    integrals = terms.sum(axis=(1, 2))
    signed_integrals = (2 * integrate_cumulatively(terms) - integrals[:, None, None]).reshape(rank, -1)
    terms = terms.reshape(rank, -1)
    if rank % 2:  # the Pfaffian of odd order is bordered by the integrals
        signed_integrals = np.vstack([signed_integrals, np.ones(nodes.size)])
    matrix = np.zeros((len(signed_integrals),) * 2)
    matrix[:, :rank] = signed_integrals @ terms.T
    matrix[:rank, rank:] = -matrix[rank:, :rank].T
    return nodes.ravel(), (np.linalg.inv(matrix)[:rank] @ signed_integrals * terms).sum(axis=0)


def _evaluate_laguerre_functions(s: Floats, count: int, excess: int) -> Floats:
    """Return the first `count` functions f_j, orthogonal and of equal norm, by their recurrence."""
    order, mode = excess - 0.5, sqrt(excess)
    log_scale = -(s - mode) * (s + mode) / 2 + (excess * np.log(s / mode) if excess else 0)
    previous, current, values = np.zeros_like(s), np.ones_like(s), np.empty((count, *s.shape))
    for j in range(count):
        values[j] = current * np.exp(log_scale)
        following = (2 * j + 1 + order - s**2) * current - sqrt(j * (j + order)) * previous
        following /= sqrt((j + 1) * (j + 1 + order))
        norms = np.hypot(current, following)  # kept apart, as the polynomials alone would overflow
        previous, current, log_scale = current / norms, following / norms, log_scale + np.log(norms)
    return values
