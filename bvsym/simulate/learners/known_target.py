"""Estimate the bias and variance of any learner on a known target."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from bvsym.errors import InputError
from bvsym.problem import Quantity
from bvsym.problem.regression import describe_settings
from bvsym.problem.settings import Formula
from bvsym.simulate.arrays import FloatArray
from bvsym.simulate.learners.moments import analyze_learner_moments
from bvsym.simulate.learners.population import Inputs, Population, Target
from bvsym.simulate.learners.training import (
    Learner,
    RunningMoments,
    Trainer,
    draw_dataset_seeds,
    ensure_2d,
    get_display_name,
    is_estimator,
)
from bvsym.simulate.results import Curves, Estimates, LearnerProblem, Simulation
from bvsym.simulate.runner import RunConfig, RunOptions, TaskResult, run_experiment
from bvsym.simulate.sampling.samplers import resolve_grid
from bvsym.simulate.statistics.accumulator import Accumulator, Task, stack_averages
from bvsym.simulate.statistics.intervals import Decomposition, compute_interval
from bvsym.simulate.statistics.moment_checks import MomentInfo
from bvsym.simulate.statistics.tails import drop_rounding_losses

_TEST_POINT_COUNT = 256  # Each task draws its own, so the intervals include their sampling error.


def simulate_learner(
    learner: Learner,
    target: Target,
    *,
    n: Formula | None = None,
    inputs: Inputs = "uniform(-1, 1)",
    noise_variance: Formula = 0,
    fixed_inputs: str | Iterable[Formula] | None = None,
    grid: Sequence[float] | FloatArray | None = None,
    **options: Unpack[RunOptions],
) -> Simulation:
    """Train `learner` on many data sets of `n` noisy values of `target`, a formula in x or a function."""
    config = RunConfig(**options)
    population = Population(
        target, n=n, inputs=inputs, noise_variance=noise_variance, fixed_inputs=fixed_inputs
    )
    return run_experiment(KnownTargetExperiment(learner, population, grid), config)


class KnownTargetExperiment:
    """Accumulates predictions on the curve grid. Each task estimates the totals at its own test points."""

    method = "plain"
    replicate_count = 32
    max_task_size = 16
    default_datasets = 2000
    releases_gil = False

    def __init__(
        self,
        learner: Learner,
        population: Population,
        grid: Sequence[float] | FloatArray | None,
        moments: MomentInfo | None = None,
    ) -> None:
        self.learner, self.population = learner, population
        self.requires_2d_input = is_estimator(learner)
        if grid is not None and not population.has_single_input:
            raise InputError("argument `grid` requires a single input distribution")
        self.grid = (
            resolve_grid(grid, population.input_samplers[0]) if population.has_single_input else np.empty(0)
        )
        is_random = population.fixed_inputs is None
        self.moments = moments or (
            analyze_learner_moments(learner, population) if is_random else MomentInfo()
        )
        name, settings = get_display_name(learner), population.settings
        data = "{n} points from {inputs}" if is_random else "{n} fixed inputs, tested on {inputs}"
        text = f"{settings['target']} learnt by {name} on {data.format(**settings)}"
        self.problem = LearnerProblem(
            text + describe_settings(population.noise_variance, 0), {"learner": name, **settings}
        )

    def _reshape_inputs(self, x: FloatArray) -> FloatArray:
        return np.asarray(ensure_2d(x)) if self.requires_2d_input else x

    def run_task(self, task: Task) -> TaskResult:
        population, rng = self.population, task.create_rng()
        test_inputs = population.draw_test_inputs(rng, _TEST_POINT_COUNT)
        target_values = population.evaluate_finite_target(test_inputs)
        evaluation_points = np.concatenate([test_inputs, self.grid]) if len(self.grid) else test_inputs
        moments, losses, in_sample = RunningMoments(len(evaluation_points)), [], 0.0
        with Trainer(self.learner) as trainer:
            for seed in draw_dataset_seeds(rng, task.size):
                data = population.draw(seed)
                x = self._reshape_inputs(np.concatenate([evaluation_points, data.x]))
                predictions = trainer.fit_predict(replace(data, x=self._reshape_inputs(data.x)), x, float)
                moments.add_sample(predictions[: len(evaluation_points)])
                losses.append(np.mean((predictions[:_TEST_POINT_COUNT] - target_values) ** 2))
                in_sample += np.mean((predictions[len(evaluation_points) :] - data.y) ** 2)
        variance = moments.variance[:_TEST_POINT_COUNT].mean() * task.size / (task.size - 1)
        mean_square = float(np.mean(target_values**2))
        averages: dict[str, FloatArray | float] = {
            "bias": np.mean((moments.mean[:_TEST_POINT_COUNT] - target_values) ** 2) - variance / task.size,
            "variance": variance,
            "in_sample": in_sample / task.size,
            "square": mean_square,
        }
        accumulator = Accumulator(
            task.size,
            moments.mean[_TEST_POINT_COUNT:],
            moments.variance[_TEST_POINT_COUNT:],
            averages,
            trainer.warnings,
        )
        return accumulator, {"fit": drop_rounding_losses(np.array(losses), mean_square)}

    def compute_estimates(
        self, accumulators: list[Accumulator], tail_shapes: dict[str, float], level: float
    ) -> Estimates:
        overrides = self.moments.find_overrides(tail_shapes)
        noise = self.population.noise_variance
        bias, variance = stack_averages(accumulators, "bias"), stack_averages(accumulators, "variance")
        rounding = 1e-20 * stack_averages(accumulators, "square").mean()

        def estimate_mean(replicates: FloatArray) -> Quantity:
            return (
                compute_interval(replicates, level)
                .widen(rounding + 1e-12 * abs(replicates.mean()))
                .to_quantity()
            )

        quantities = {
            "bias": overrides.bias or estimate_mean(bias),
            "variance": overrides.variance or estimate_mean(variance),
            "noise": Quantity.from_expression(noise),
            "expected_error": overrides.expected_error or estimate_mean(bias + variance + float(noise)),
            "in_sample_error": estimate_mean(stack_averages(accumulators, "in_sample")),
        }
        if not len(self.grid):
            return Estimates(quantities)
        target = self.population.evaluate_target(self.grid)
        pointwise = Decomposition.from_accumulators(accumulators, target)
        curves = Curves(
            self.grid,
            target,
            None if overrides.bias else compute_interval(pointwise.mean, level),
            None if overrides.bias else pointwise.compute_bias_band(level),
            None if overrides.variance else compute_interval(pointwise.variance, level),
        )
        return Estimates(quantities, curves)
