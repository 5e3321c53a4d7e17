"""Least squares on a design that is not random: fixed inputs of a basis, or a given matrix."""

import numpy as np

from bvsym.problem import FixedDesign, Problem
from bvsym.simulate.arrays import FloatArray
from bvsym.simulate.linear.fitting import (
    RANK_TOLERANCE,
    FitBatch,
)
from bvsym.simulate.linear.models import BasisModel, ErrorForm
from bvsym.simulate.sampling.samplers import normal_quantile


class FixedInputModel(BasisModel):
    """Basis functions at fixed inputs. Only the noise is random, so it is always sampled."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        values = np.array(problem.evaluate_at_fixed_inputs(), dtype=float)
        if self.orthogonal:
            values[:-1] = self.evaluate_functions(
                self.standardize(list(map(float, problem.fixed_inputs or ())))
            )[:-1]
        self.operation_count = self.point_count * (20 + self.weight_count)
        self.smoother = _Smoother(values[:-1].T, values[-1], problem, self.penalty, self.intercept_index)
        self.condition = max(self.condition, self.smoother.condition)

    def fit_batch(self, uniforms: FloatArray, noise: FloatArray | None) -> FitBatch:
        return self.smoother.fit_batch(uniforms)


class FixedModel:
    """A fixed design. Only the noise is random, so it is always sampled, from the uniform numbers."""

    def __init__(self, problem: FixedDesign) -> None:
        design = np.array(problem.rows, dtype=float)
        self.point_count, self.weight_count = design.shape
        self.dimensions, self.operation_count = self.point_count, self.point_count * (20 + self.weight_count)
        responses = design @ np.array(problem.weights or [0] * self.weight_count, dtype=float)
        # The test point is one of the rows, so scaling the columns changes no prediction.
        penalty = float(problem.ridge) ** 0.5 * np.eye(self.weight_count)
        lengths = np.linalg.norm(np.vstack([design, penalty]), axis=0)
        lengths[lengths == 0] = 1
        self.smoother = _Smoother(
            design / lengths, responses, problem, penalty / lengths, problem.intercept_index
        )
        self.condition = self.smoother.condition
        self.error_form = ErrorForm.from_rows(
            np.column_stack([design / lengths, responses]) / self.point_count**0.5
        )

    def fit_batch(self, uniforms: FloatArray, noise: FloatArray | None) -> FitBatch:
        return self.smoother.fit_batch(uniforms)


class _Smoother:
    """Fits one design to noisy copies of `responses`, with the least norm where its rank is deficient."""

    def __init__(
        self,
        design: FloatArray,
        responses: FloatArray,
        problem: Problem | FixedDesign,
        penalty: FloatArray,
        intercept_index: int | None,
    ) -> None:
        self.design, self.responses, self.deviation = design, responses, float(problem.noise_variance) ** 0.5
        means = np.zeros(design.shape[1]) if intercept_index is None else design.mean(axis=0)
        stacked = np.vstack([design - means, penalty])
        if intercept_index is not None:
            stacked[:, intercept_index] = 0
        left, singular_values, right = np.linalg.svd(stacked, full_matrices=False)
        scale = max(singular_values[0], np.linalg.norm(means))
        kept = singular_values > RANK_TOLERANCE * scale
        self.solver = right[kept].T / singular_values[kept] @ left[: len(design), kept].T
        self.condition = float(scale / singular_values[kept].min(initial=scale or 1))
        if kept.sum() < len(kept) - (intercept_index is not None) and self.condition > RANK_TOLERANCE**-0.5:
            self.condition = np.inf  # without a gap in the singular values, the rank is uncertain
        if intercept_index is not None:
            self.solver[intercept_index] = (1 / len(design) - means @ self.solver) / means[intercept_index]

    def fit_batch(self, uniforms: FloatArray) -> FitBatch:
        responses = self.responses[:, None] + self.deviation * normal_quantile(uniforms)
        weights = self.solver @ responses
        residual = ((self.design @ weights - responses) ** 2).sum(axis=0)
        return FitBatch(weights, residual, np.zeros_like(residual))
