"""Least squares on random designs, each mapping uniform numbers to fitted weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.polynomial import Polynomial

from bvsym.errors import InputError
from bvsym.problem import GaussianDesign, Problem, X, compile_numpy_function, find_breakpoints
from bvsym.problem.formulas.mesh import build_mesh
from bvsym.simulate.arrays import FloatArray
from bvsym.simulate.linear.fitting import (
    RANK_TOLERANCE,
    FitBatch,
    fit_gram_schmidt,
    fit_least_norm,
    fit_normal_equations,
)
from bvsym.simulate.linear.quadrature import QuadratureRule, build_adaptive_rule
from bvsym.simulate.linear.rare_features import find_rare_features
from bvsym.simulate.sampling.samplers import InputSampler, normal_quantile

MAX_ENTRIES = 5_000_000
_MAX_NORMAL_EQUATION_CONDITION = 10
_NEGLIGIBLE_PROBABILITY = 1e-12
_MIN_SVD_WEIGHTS = 24  # From this many weights, one LAPACK call per data set is faster for ridge.


@dataclass(frozen=True)
class ErrorForm:
    """The mean squared error of weights w over the test point: `floor + |whitening @ w - optimum|^2`."""

    whitening: FloatArray
    optimum: FloatArray
    floor: float
    error: float = 0.0  # of the quadrature, relative to the mean square of the target

    @classmethod
    def from_rows(cls, rows: FloatArray, error: float = 0.0) -> ErrorForm:
        """Build from `rows`: the design and target at each test point, times the square root of its
        probability.
        """
        size = rows.shape[1] - 1
        upper = np.zeros((size + 1, size + 1))
        upper[: len(rows)] = np.linalg.qr(rows, mode="r")
        return cls(upper[:size, :size], upper[:size, size], float(upper[size, size] ** 2), error)


class Model(Protocol):
    point_count: int
    weight_count: int  # the number of weights
    dimensions: int  # uniform numbers for each data set
    operation_count: int  # roughly, for each data set
    condition: float
    error_form: ErrorForm

    def fit_batch(self, uniforms: FloatArray, noise: FloatArray | None) -> FitBatch:
        """Fit one data set per column of `uniforms`. If `noise` is None, compute its effect analytically."""


def _compute_condition_number(matrix: FloatArray) -> float:
    lengths = np.linalg.norm(matrix, axis=0)
    return float(np.linalg.cond(matrix / lengths)) if lengths.all() else np.inf


class _RandomDesign:
    condition: float
    error_form: ErrorForm
    intercept_index: int | None = None  # of the weight that is exempt from the penalty

    def __init__(
        self, problem: Problem | GaussianDesign, weight_count: int, prefer_svd: bool = False
    ) -> None:
        self.point_count, self.weight_count = int(problem.n), weight_count
        self.ridge, self.noisy = float(problem.ridge), problem.noise_variance != 0
        self.least_norm = prefer_svd if self.ridge else self.point_count < weight_count
        self.row_count = self.point_count + (weight_count if self.ridge and not prefer_svd else 0)
        if self.row_count * weight_count > MAX_ENTRIES:
            raise InputError(
                f"a simulated data set has at most {MAX_ENTRIES:,} entries (points times weights)"
            )
        self.operation_count = self.row_count * (20 + weight_count * (weight_count + 3)) + (
            4000 if self.least_norm else 0
        )
        self.penalty = self.ridge**0.5 * np.eye(weight_count)

    def fill_system(self, uniforms: FloatArray, out: FloatArray) -> None:
        """Write the design columns and then the noise-free responses to `out`."""
        raise NotImplementedError

    def fit_batch(self, uniforms: FloatArray, noise: FloatArray | None) -> FitBatch:
        with_noise = self.noisy and noise is None
        system = np.empty((self.weight_count + 1, self.row_count, uniforms.shape[1]))
        self.fill_system(uniforms, system[:, : self.point_count])
        if noise is not None:
            system[-1, : self.point_count] += noise
        if self.least_norm:
            return fit_least_norm(system, with_noise, self.ridge, self.intercept_index)
        if self.ridge:
            system[:-1, self.point_count :] = self.penalty.T[:, :, None]
            system[-1, self.point_count :] = 0
        return self.solve_system(system, with_noise)

    def solve_system(self, system: FloatArray, with_noise: bool) -> FitBatch:
        if self.uses_normal_equations:
            return fit_normal_equations(system, with_noise)
        return fit_gram_schmidt(system, self.point_count, with_noise)

    @property
    def uses_normal_equations(self) -> bool:
        return (
            not self.ridge
            and self.point_count >= 2 * self.weight_count
            and self.condition < _MAX_NORMAL_EQUATION_CONDITION
        )


class BasisModel(_RandomDesign):
    """Basis functions of one input.

    A full polynomial basis is replaced by orthogonal polynomials, for stability.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, len(problem.basis))
        self.sampler, self.dimensions = InputSampler.from_distribution(problem.inputs), self.point_count
        self.target = compile_numpy_function(problem.target)
        self.functions = [compile_numpy_function(function) for function in problem.basis]
        is_monomial = set(problem.basis) == {X**k for k in range(self.weight_count)}
        has_enough_points = len(set(problem.fixed_inputs or problem.basis)) >= self.weight_count
        self.orthogonal = is_monomial and not self.least_norm and bool(self.ridge or has_enough_points)
        self.intercept_index = problem.penalty_mask.index(False) if problem.free_intercept else None
        if self.orthogonal and self.ridge:
            self.penalty = self.ridge**0.5 * self._build_monomial_matrix()
        if self.intercept_index is not None:
            self.intercept_index = 0 if self.orthogonal else self.intercept_index
            self.penalty[self.intercept_index] = 0
        mesh = self._build_mesh(problem)
        self.is_resolved = mesh is not None
        edges = np.array([-self.sampler.cutoff, self.sampler.cutoff]) if mesh is None else mesh
        rule, rows = self._build_test_rows(edges)
        # The mass near a normal distribution's cutoff estimates the truncated mass.
        near_cutoff = self.sampler.is_normal & (np.abs(rule.nodes) > self.sampler.cutoff - 1)
        truncation_error = (
            (rows[near_cutoff] ** 2).sum(axis=0) / np.maximum((rows**2).sum(axis=0), np.finfo(float).tiny)
        ).max()
        self.error_form = ErrorForm.from_rows(rows, rule.error + truncation_error)
        typical = np.vstack([self.point_count**0.5 * self.error_form.whitening, self.penalty])
        self.condition = 1.0 if self.least_norm else _compute_condition_number(typical)
        self.feature_sampler = None
        if mesh is not None and not problem.fixed_inputs:
            breakpoints = self.standardize(find_breakpoints([problem.target, *problem.basis], problem.inputs))
            self.feature_sampler = find_rare_features(rule.nodes, rows, mesh, breakpoints, self.sampler)

    def _build_test_rows(self, edges: FloatArray) -> tuple[QuadratureRule, FloatArray]:
        """Return a rule for the test input, and the functions at its nodes times the roots of the weights."""

        def evaluate(z: FloatArray) -> FloatArray:  # a node can round to the 0 / 0 of a removable singularity
            return np.asarray(np.nan_to_num(self.evaluate_functions(z), posinf=np.inf, neginf=-np.inf))

        rule = build_adaptive_rule(evaluate, self.sampler.density, edges)
        rows = evaluate(rule.nodes).T * np.sqrt(rule.weights)[:, None]
        is_invalid = ~np.isfinite(self.evaluate_functions(rule.nodes)).all(axis=0)
        if not np.isfinite(rows).all() or rule.weights[is_invalid].sum() > _NEGLIGIBLE_PROBABILITY:
            x = min(self.sampler.to_inputs(rule.nodes)[is_invalid], key=abs)
            raise InputError(f"the target or the basis has no finite value in floating point at x = {x:.6g}")
        return rule, rows

    def standardize(self, x: Sequence[float]) -> FloatArray:
        return np.array([(point - self.sampler.center) / self.sampler.scale for point in x], dtype=float)

    def _build_mesh(self, problem: Problem) -> FloatArray | None:
        """Return standardized panel edges that resolve every narrow feature, or None if that fails."""
        inputs = problem.inputs
        low, high = (inputs.centre + side * int(self.sampler.cutoff) * inputs.scale for side in (-1, 1))
        mesh = build_mesh((*problem.basis, problem.target), inputs, low, high)
        return None if mesh is None else self.standardize(mesh)

    def _get_recurrence_coefficient(self, degree: int) -> float:
        """Return b in P[k+1] = z P[k] - b P[k-1], for the monic Hermite or Legendre polynomials."""
        return degree if self.sampler.is_normal else degree**2 / (4 * degree**2 - 1)

    def _build_monomial_matrix(self) -> FloatArray:
        """Return the matrix from orthogonal-polynomial weights to monomial weights, for the penalty."""
        z = Polynomial([-self.sampler.center, 1]) / self.sampler.scale
        family = [Polynomial([1]), z]
        for k in range(1, self.weight_count):
            family.append(z * family[k] - self._get_recurrence_coefficient(k) * family[k - 1])
        return np.array(
            [np.pad(p.coef, (0, self.weight_count - len(p.coef))) for p in family[: self.weight_count]]
        ).T

    def evaluate_functions(self, z: FloatArray, out: FloatArray | None = None) -> FloatArray:
        """Evaluate the basis and then the target at the standardized inputs `z`."""
        out = np.empty((self.weight_count + 1, *z.shape)) if out is None else out
        x = self.sampler.to_inputs(z)
        out[-1] = self.target(x)
        if not self.orthogonal:
            for column, function in zip(out, self.functions, strict=False):
                column[...] = function(x)
            return out
        out[0], out[1 : min(2, self.weight_count)] = 1, z
        for k in range(1, self.weight_count - 1):
            np.multiply(z, out[k], out=out[k + 1])
            out[k + 1] -= self._get_recurrence_coefficient(k) * (out[k - 1] if k > 1 else 1)
        return out

    def fill_system(self, uniforms: FloatArray, out: FloatArray) -> None:
        self.evaluate_functions(self.sampler.to_standard(uniforms), out)

    def solve_system(self, system: FloatArray, with_noise: bool) -> FitBatch:
        if self.orthogonal or self.ridge:
            return super().solve_system(system, with_noise)
        # With steps or kinks in the basis, some data sets do not determine the weights.
        fits = super().solve_system(system if self.uses_normal_equations else system.copy(), with_noise)
        singular = ~(fits.amplification < RANK_TOLERANCE**-2) & np.isfinite(system).all(axis=(0, 1))
        if singular.any():
            fits.replace_fits(
                singular, fit_least_norm(system[..., singular], with_noise, 0, self.intercept_index)
            )
        return fits


class GaussianModel(_RandomDesign):
    """The true weights lie along the first axis, as any direction gives the same errors."""

    def __init__(self, problem: GaussianDesign) -> None:
        super().__init__(problem, int(problem.d), prefer_svd=bool(problem.d >= _MIN_SVD_WEIGHTS))
        if self.weight_count**2 > MAX_ENTRIES:
            raise InputError(f"a simulated design has at most {int(MAX_ENTRIES**0.5)} dimensions")
        self.dimensions, self.condition = self.point_count * self.weight_count, 1.0
        self.operation_count += 20 * self.dimensions
        self.signal_norm = float(problem.signal) ** 0.5
        self.error_form = ErrorForm(
            np.eye(self.weight_count), self.signal_norm * np.eye(self.weight_count)[0], 0.0
        )

    def fill_system(self, uniforms: FloatArray, out: FloatArray) -> None:
        out[:-1] = normal_quantile(uniforms).reshape(out[:-1].shape)
        out[-1] = self.signal_norm * out[0]
