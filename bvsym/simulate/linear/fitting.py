"""Batched least squares on many small data sets. The last axis of each array indexes the data sets."""

from dataclasses import dataclass, replace

import numpy as np

from bvsym.simulate.arrays import Array, FloatArray

# A column is linearly dependent if orthogonalization leaves less than this fraction of its norm.
RANK_TOLERANCE = 1e-14
_MAX_NORMAL_EQUATION_AMPLIFICATION = 1e7


@dataclass(frozen=True)
class FitBatch:
    weights: FloatArray
    residual: FloatArray  # the summed squared error on the training points
    amplification: FloatArray  # about the squared factor by which the fit magnifies rounding
    # Noise of variance 1 would give the weights the covariance F F^T, and add this to the residual.
    noise_factor: FloatArray | None = None
    noise_residual: FloatArray | None = None

    def replace_fits(self, indices: Array, replacements: FitBatch) -> None:
        for name, values in vars(self).items():
            if values is not None:
                values[..., indices] = getattr(replacements, name)


def _dot(left: FloatArray, right: FloatArray, out: FloatArray | None = None) -> FloatArray:
    return np.einsum("...mb,...mb->...b", left, right, out=out)


def fit_gram_schmidt(system: FloatArray, point_count: int, with_noise: bool) -> FitBatch:
    """Solve by modified Gram-Schmidt, which is as stable as Householder QR, overwriting `system`.

    `system` holds the design columns and then the responses. Rows from `point_count` on are the penalty.
    """
    weight_count = len(system) - 1
    upper, scratch = np.empty((weight_count, weight_count + 1, system.shape[-1])), np.empty_like(system[0])
    for j in range(weight_count):
        _dot(system[j], system[j:], upper[j, j:])
        upper[j, j + 1 :] /= upper[j, j]
        for k in range(j + 1, weight_count + 1):
            system[k] -= np.multiply(system[j], upper[j, k], out=scratch)
    residual = _dot(system[weight_count, :point_count], system[weight_count, :point_count])
    if not with_noise or system.shape[1] == point_count:
        return _solve_factorized(upper, residual, point_count, with_noise)
    scales = np.einsum("jjb->jb", upper[:, :weight_count])[:, None] ** -0.5
    top = system[:weight_count, :point_count] * scales
    smoother = np.einsum("imb,jmb->ijb", top, top)  # has the eigenvalues of the hat matrix
    return replace(
        _solve_factorized(upper, residual, point_count, False),
        noise_factor=_back_substitute(upper, top * scales),
        noise_residual=point_count - 2 * np.trace(smoother) + _dot(smoother, smoother).sum(axis=0),
    )


def fit_normal_equations(system: FloatArray, with_noise: bool) -> FitBatch:
    """Solve by the normal equations, three times faster, or by Gram-Schmidt where ill-conditioned."""
    weight_count, point_count = len(system) - 1, system.shape[1]
    upper = np.empty((weight_count + 1, weight_count + 1, system.shape[-1]))
    for j in range(weight_count + 1):
        _dot(system[j], system[j:], upper[j, j:])
    for j in range(weight_count):
        products = upper[j, j + 1 :].copy()
        upper[j, j + 1 :] /= upper[j, j]
        for k in range(j + 1, weight_count + 1):
            upper[k, k:] -= products[k - j - 1] * upper[j, k:]
    fits = _solve_factorized(upper[:weight_count], upper[weight_count, weight_count], point_count, with_noise)
    ill_conditioned = np.flatnonzero(~(fits.amplification < _MAX_NORMAL_EQUATION_AMPLIFICATION))
    np.square(fits.amplification, out=fits.amplification)  # as the normal equations do
    if len(ill_conditioned):
        fits.replace_fits(
            ill_conditioned, fit_gram_schmidt(system.take(ill_conditioned, axis=-1), point_count, with_noise)
        )
    return fits


def _solve_factorized(
    upper: FloatArray, residual: FloatArray, point_count: int, with_noise: bool
) -> FitBatch:
    """Solve from the factorization U^T D U of the Gram matrix.

    `upper` has D on its diagonal, U above it, and the transformed responses in its last column.
    """
    weight_count, batch_size = len(upper), len(residual)
    pivots = np.einsum("jjb->jb", upper[:, :weight_count])
    # The norm of one solution estimates the norm of the inverse, for columns scaled to unit length.
    probe = _back_substitute(upper, 1 / np.sqrt(pivots))
    amplification = probe[0] ** 2 * pivots[0]
    for j in range(1, weight_count):
        amplification += probe[j] ** 2 * (pivots[j] + _dot(upper[:j, j], upper[:j, j] * pivots[:j]))
    weights = _back_substitute(upper, upper[:, weight_count])
    if not with_noise:
        return FitBatch(weights, residual, amplification)
    factor = _back_substitute(upper, np.eye(weight_count)[:, :, None] / np.sqrt(pivots))
    return FitBatch(
        weights, residual, amplification, factor, np.full(batch_size, float(point_count - weight_count))
    )


def _back_substitute(upper: FloatArray, right: FloatArray) -> FloatArray:
    """Solve the unit upper triangular system `upper` for `right`, in place."""
    for j in reversed(range(len(right) - 1)):
        right[j] -= np.einsum("kb,k...b->...b", upper[j, j + 1 : len(right)], right[j + 1 :])
    return right


def fit_least_norm(
    system: FloatArray, with_noise: bool, ridge: float = 0.0, intercept_index: int | None = None
) -> FitBatch:
    """Return the minimum-norm solution by SVD, for designs of any rank.

    The weight at `intercept_index` is exempt from the norm: the others are fitted to centered data.
    """
    centered = system if intercept_index is None else system - system.mean(axis=1, keepdims=True)
    design, responses = centered[:-1].T, centered[-1].T
    left, singular, right = np.linalg.svd(design, full_matrices=False)
    kept = singular > RANK_TOLERANCE * singular[:, :1]
    kept[:, -1] &= intercept_index is None  # centering lowers the rank
    inverse = np.divide(singular, singular**2 + ridge, out=np.zeros_like(singular), where=kept)
    factor = (right * inverse[:, :, None]).T
    weights = np.einsum("pkb,bk->pb", factor, np.einsum("bmk,bm->bk", left, responses))
    smoothed = singular * inverse  # the eigenvalues of the hat matrix
    if intercept_index is not None:
        means = system.mean(axis=1)
        weights[intercept_index] += (means[-1] - _dot(means[:-1], weights)) / means[intercept_index]
        factor[intercept_index] -= np.einsum("pb,pkb->kb", means[:-1], factor) / means[intercept_index]
        factor[intercept_index, -1] = system.shape[1] ** -0.5 / means[intercept_index]
        smoothed[:, -1] = 1
    errors = np.einsum("pmb,pb->mb", system[:-1], weights) - system[-1]
    summary = weights, _dot(errors, errors), (singular[:, 0] * inverse.max(axis=1)) ** 2
    if not with_noise:
        return FitBatch(*summary)
    return FitBatch(*summary, factor, len(errors) - (smoothed * (2 - smoothed)).sum(axis=1))
