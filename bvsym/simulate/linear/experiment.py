"""Simulate least squares, integrating out the test point and, by default, the noise."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sympy import S

from bvsym.problem import AnyProblem, FixedDesign, Problem, Quantity, Status
from bvsym.simulate.arrays import FloatArray
from bvsym.simulate.linear.fixed_models import FixedInputModel, FixedModel
from bvsym.simulate.linear.importance import MIN_WEIGHTED_DATASETS, choose_cluster_fraction, cluster_inputs
from bvsym.simulate.linear.models import BasisModel, GaussianModel, Model
from bvsym.simulate.linear.polynomial_noise import PolynomialNoise, fit_shape_mixture
from bvsym.simulate.linear.probing import probe_basis
from bvsym.simulate.linear.rare_features import FeatureSampler
from bvsym.simulate.results import Curves, Estimates
from bvsym.simulate.runner import TaskResult
from bvsym.simulate.sampling.samplers import resolve_grid
from bvsym.simulate.sampling.sobol import MAX_DIMENSIONS, generate_sobol_batches
from bvsym.simulate.sampling.spacings import SpacingMixture
from bvsym.simulate.statistics.accumulator import Accumulator, Task, stack_averages
from bvsym.simulate.statistics.intervals import Band, Decomposition, compute_interval
from bvsym.simulate.statistics.moment_checks import MomentInfo, Overrides
from bvsym.simulate.statistics.tails import drop_rounding_losses, select_largest

_ROUNDING = 8 * float(np.finfo(float).eps)
_MAX_CONDITION = 1e12
_MAX_INTEGRATION_ERROR = 1e-4
_BATCH_ENTRIES, _MAX_BATCH = 2**20, 2**15
_MAX_SHAPES_PER_TASK = 1024
_TASK_OPERATIONS, _DEFAULT_OPERATIONS = 2**24, 2**27


def _floor_power_of_two(value: float) -> int:
    return 1 << max(int(value), 1).bit_length() - 1


class LeastSquaresExperiment:
    """Accumulates the whitened weights, whose squares sum to the totals, followed by the fit on the grid."""

    replicate_count = 64
    releases_gil = True

    def __init__(self, problem: AnyProblem, method: str, grid: Sequence[float] | FloatArray | None) -> None:
        self.problem, self.method = problem, method
        self.model: Model
        if isinstance(problem, Problem):
            self.model = FixedInputModel(problem) if problem.fixed_inputs else BasisModel(problem)
        else:
            self.model = FixedModel(problem) if isinstance(problem, FixedDesign) else GaussianModel(problem)
        model, error_form = self.model, self.model.error_form
        self.noise_variance = float(problem.noise_variance)
        self.draws_noise = method == "plain" and self.noise_variance > 0
        self.moments = self.pointwise_moments = MomentInfo.from_problem(problem, self.draws_noise)
        self.shape_sampler: tuple[PolynomialNoise, SpacingMixture] | None = None
        if (
            isinstance(problem, Problem)
            and method == "qmc"
            and (noise := PolynomialNoise.from_problem(problem))
        ):
            self.shape_sampler = noise, fit_shape_mixture(noise)
            self.moments = MomentInfo.from_problem(replace(problem, noise_variance=S.Zero), draws_noise=False)
        self.batch_size = _floor_power_of_two(
            min(_BATCH_ENTRIES / (model.point_count * (model.weight_count + 3)), _MAX_BATCH)
        )
        self.max_task_size = _floor_power_of_two(_TASK_OPERATIONS / model.operation_count)
        self.default_datasets = max(_floor_power_of_two(_DEFAULT_OPERATIONS / model.operation_count), 256)
        self.target_mean_square = error_form.floor + float(error_form.optimum @ error_form.optimum)
        self.x, self.target, self.to_grid = np.empty(0), np.empty(0), np.empty((0, model.weight_count))
        self.cluster_fraction: float | None = None
        self.feature_sampler: FeatureSampler | None = None
        if isinstance(problem, Problem) and isinstance(model, BasisModel):
            if not problem.fixed_inputs:
                self._choose_sampling(problem, model)
            self.x = resolve_grid(grid, model.sampler)
            values = model.evaluate_functions((self.x - model.sampler.center) / model.sampler.scale)
            lengths = np.maximum(np.linalg.norm(error_form.whitening, axis=0), np.finfo(float).tiny)
            self.target = values[-1]
            self.to_grid = values[:-1].T / lengths @ np.linalg.pinv(error_form.whitening / lengths)

    def _choose_sampling(self, problem: Problem, model: BasisModel) -> None:
        """Probe the tail of random inputs where theory is undecided, and choose their importance sampling."""
        if not (self.moments.has_fourth_moment or self.moments.overrides.bias or problem.ridge):
            self.moments = self.moments.apply_bound(probe_basis(problem, model))
        self.feature_sampler = model.feature_sampler
        if self.method == "qmc" and self.feature_sampler is None:
            self.cluster_fraction = choose_cluster_fraction(model.point_count, model.weight_count)
        if self.cluster_fraction or self.feature_sampler:
            self.max_task_size = max(self.max_task_size, MIN_WEIGHTED_DATASETS)
            if self.feature_sampler or model.operation_count * MIN_WEIGHTED_DATASETS <= _DEFAULT_OPERATIONS:
                self.default_datasets = max(
                    self.default_datasets, self.replicate_count * MIN_WEIGHTED_DATASETS
                )

    def _reweight_inputs(self, uniforms: FloatArray, task: Task) -> FloatArray:
        """Move `uniforms` in place towards the data sets that matter, and return the likelihood ratios."""
        if self.feature_sampler is not None:
            return self.feature_sampler.move_last_input(uniforms)
        if self.cluster_fraction is not None and task.size >= MIN_WEIGHTED_DATASETS:
            return cluster_inputs(uniforms, self.cluster_fraction)
        return np.ones(uniforms.shape[1])

    def __getstate__(self) -> dict[str, Any]:
        """Omit `problem`, which workers do not need and is slow to pickle."""
        return {name: value for name, value in vars(self).items() if name != "problem"}

    def _generate_uniforms(self, task: Task, rng: np.random.Generator) -> Iterator[FloatArray]:
        dimensions, batch_size = self.model.dimensions, min(self.batch_size, task.size)
        if self.method == "plain":
            for start in range(0, task.size, batch_size):
                yield rng.random((dimensions, min(batch_size, task.size - start)))
            return
        sobol_dimensions = min(dimensions, MAX_DIMENSIONS)
        for points in generate_sobol_batches(
            task.create_replicate_rng(), sobol_dimensions, task.start, task.stop, batch_size
        ):
            yield (
                points
                if sobol_dimensions == dimensions
                else np.vstack([points, rng.random((dimensions - sobol_dimensions, batch_size))])
            )

    @np.errstate(all="ignore")
    def run_task(self, task: Task) -> TaskResult:
        model, error_form, rng = self.model, self.model.error_form, task.create_rng()
        # Once it has freed a block this large, glibc stops handing each batch's memory back to the system.
        np.empty(2 * _BATCH_ENTRIES)
        deviation = self.noise_variance**0.5
        weight_errors = np.empty((model.weight_count, task.size))
        ratios, noise_losses, noise_scatter = [], [], np.zeros((model.weight_count, model.weight_count))
        residual = amplification = 0.0
        offset = 0
        for uniforms in self._generate_uniforms(task, rng):
            batch_size = uniforms.shape[1]
            ratio = self._reweight_inputs(uniforms, task)
            noise = rng.normal(0, deviation, (model.point_count, batch_size)) if self.draws_noise else None
            fits = model.fit_batch(uniforms, noise)
            np.matmul(error_form.whitening, fits.weights, out=weight_errors[:, offset : offset + batch_size])
            offset += batch_size
            ratios.append(ratio)
            residual += _sum_products(fits.residual, ratio)
            amplification += _sum_products(fits.amplification, ratio)
            if fits.noise_factor is not None and fits.noise_residual is not None:
                scaled = (fits.noise_factor * np.sqrt(ratio)).reshape(model.weight_count, -1)
                factor = deviation * error_form.whitening @ scaled
                noise_scatter += _sum_products(factor[:, None], factor)
                noise_losses.append(_compute_squared_norms(factor.reshape(-1, batch_size)))
                residual += self.noise_variance * _sum_products(fits.noise_residual, ratio)
        ratio = np.concatenate(ratios)
        total = ratio.sum()
        weight_errors -= error_form.optimum[:, None]
        losses = _compute_squared_norms(weight_errors) * ratio
        extremes = {
            "fit": drop_rounding_losses(select_largest(losses), self.target_mean_square, amplification)
        }
        averages: dict[str, FloatArray | float] = {
            "in_sample": residual / (total * model.point_count),
            "amplification": amplification / total,
        }
        if noise_losses:
            # The noise term is tested alone unless the fourth moment is known to exist.
            extremes["noise"] = select_largest(
                np.concatenate(noise_losses) + self.moments.has_fourth_moment * losses
            )
            averages["noise"] = self._project_variances(noise_scatter / total)
        if self.shape_sampler is not None:
            polynomial_noise, mixture = self.shape_sampler
            variances = polynomial_noise.draw_variances(mixture, rng, min(task.size, _MAX_SHAPES_PER_TASK))
            averages["total_noise"] = self.noise_variance * variances.mean()
        mean = _sum_products(weight_errors, ratio) / total
        weight_errors -= mean[:, None]
        variances = self._project_variances(
            _sum_products((weight_errors * ratio)[:, None], weight_errors) / total
        )
        means = np.concatenate([mean, self.to_grid @ (mean + error_form.optimum)])
        return Accumulator(task.size, means, variances, averages), extremes

    def _project_variances(self, covariance: FloatArray) -> FloatArray:
        return np.concatenate([covariance.diagonal(), (self.to_grid @ covariance * self.to_grid).sum(axis=1)])

    def _find_overrides(self, tail_shapes: dict[str, float], accumulators: list[Accumulator]) -> Overrides:
        overrides = self.moments.find_overrides(
            tail_shapes if self.shape_sampler is None else {"fit": tail_shapes["fit"]}
        )
        if isinstance(self.model, BasisModel) and not self.model.is_resolved:
            reason = "the target or a basis function varies too fast to be resolved in floating point"
        elif self.feature_sampler and min(item.count for item in accumulators) < MIN_WEIGHTED_DATASETS:
            reason = (
                f"a narrow feature needs at least {self.replicate_count * MIN_WEIGHTED_DATASETS} data sets"
            )
        elif not self.model.error_form.error < _MAX_INTEGRATION_ERROR:
            reason = "the mean square of the target or of a basis function does not converge"
        elif not self.model.condition < _MAX_CONDITION:
            reason = "the basis functions are too nearly dependent for floating point"
        elif not all(
            np.isfinite(accumulator.variance[: self.model.weight_count]).all() for accumulator in accumulators
        ):
            reason = "some fits overflow or are not defined in floating point"
        else:
            return overrides
        return overrides.withhold_all(Quantity(Status.UNKNOWN, reason=reason))

    def compute_estimates(
        self, accumulators: list[Accumulator], tail_shapes: dict[str, float], level: float
    ) -> Estimates:
        size, error_form = self.model.weight_count, self.model.error_form
        overrides = self._find_overrides(tail_shapes, accumulators)
        pointwise = Decomposition.from_accumulators(
            accumulators, np.concatenate([np.zeros(size), self.target])
        )
        total = pointwise.sum_over(slice(size))
        noise = (
            stack_averages(accumulators, "noise")
            if "noise" in tail_shapes
            else np.zeros_like(pointwise.variance)
        )
        from_noise, has_pointwise_variance = noise[:, :size].sum(axis=1), overrides.variance is None
        if self.shape_sampler is not None:
            from_noise = stack_averages(accumulators, "total_noise")
            has_pointwise_variance &= self.pointwise_moments.find_overrides(tail_shapes).variance is None
        amplification = self.model.condition + stack_averages(accumulators, "amplification").mean() ** 0.5
        rounding_error = _ROUNDING * amplification * (self.target_mean_square + self.noise_variance) ** 0.5

        def add_rounding_error(band: Band) -> Band:
            value = np.abs(band.value)
            return band.widen(
                rounding_error * (2 * value**0.5 + rounding_error)
                + (error_form.error + _ROUNDING * amplification) * value
            )

        def build_quantity(band: Band, override: Quantity | None, margin: float = 0.0) -> Quantity:
            band = add_rounding_error(band).widen(margin)
            if override is None and not np.isfinite(band.error):
                return Quantity(Status.UNKNOWN, reason="the errors overflow floating point")
            return override or band.to_quantity()

        bias = total.compute_bias_band(level)
        error = error_form.floor + total.bias + total.variance + from_noise + self.noise_variance
        integration = error_form.error * self.target_mean_square
        quantities = {
            "bias": build_quantity(
                Band(bias.value + error_form.floor, bias.error), overrides.bias, integration
            ),
            "variance": build_quantity(
                compute_interval(total.variance + from_noise, level), overrides.variance
            ),
            "noise": Quantity.from_expression(self.problem.noise_variance),
            "expected_error": build_quantity(
                compute_interval(error, level), overrides.expected_error, integration
            ),
        }
        if "noise" in tail_shapes and overrides.variance is None:
            quantities["variance_from_inputs"] = build_quantity(compute_interval(total.variance, level), None)
            quantities["variance_from_noise"] = build_quantity(compute_interval(from_noise, level), None)
        quantities["in_sample_error"] = build_quantity(
            compute_interval(stack_averages(accumulators, "in_sample"), level),
            overrides.in_sample,
            rounding_error * self.target_mean_square**0.5,
        )
        if not isinstance(self.model, BasisModel):
            return Estimates(quantities)
        curves = Curves(
            self.x,
            self.target,
            None if overrides.bias else compute_interval(pointwise.mean, level)[size:].widen(rounding_error),
            None if overrides.bias else add_rounding_error(pointwise.compute_bias_band(level)[size:]),
            add_rounding_error(compute_interval(pointwise.variance + noise, level)[size:])
            if has_pointwise_variance
            else None,
        )
        return Estimates(quantities, curves)


def _sum_products(left: FloatArray, right: FloatArray) -> Any:
    """Sum `left * right` over the last axis.

    Unlike `@`, it starts no BLAS threads, so it is reproducible.
    """
    return np.einsum("...b,...b->...", left, right)


def _compute_squared_norms(columns: FloatArray) -> Any:
    return np.einsum("kb,kb->b", columns, columns)
