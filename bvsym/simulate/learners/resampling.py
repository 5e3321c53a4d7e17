"""Estimate bias and variance on real data, by training on bootstrap samples and testing on held-out rows."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Any, Unpack

import numpy as np

from bvsym.errors import InputError
from bvsym.problem import Quantity, Status
from bvsym.simulate.arrays import Array
from bvsym.simulate.learners.datasets import DataSplit, FileOptions, load_split, select_rows
from bvsym.simulate.learners.introspection import get_estimator_type
from bvsym.simulate.learners.training import (
    Learner,
    LearnerError,
    RunningMoments,
    Trainer,
    TrainingSet,
    draw_dataset_seeds,
    ensure_2d,
    get_display_name,
    is_estimator,
)
from bvsym.simulate.results import Estimates, LearnerProblem, Simulation
from bvsym.simulate.runner import RunConfig, RunOptions, TaskResult, run_experiment
from bvsym.simulate.statistics.accumulator import Accumulator, Task, stack_averages
from bvsym.simulate.statistics.intervals import Band, Decomposition, compute_interval
from bvsym.simulate.statistics.moment_checks import MomentInfo
from bvsym.simulate.statistics.tails import drop_rounding_losses
from bvsym.tables import TableFormat

LOSSES = ("squared", "0-1")
_MAX_VOTES = 5_000_000
_NOT_IDENTIFIABLE = Quantity(Status.UNKNOWN, reason="real data do not tell bias from noise: see their sum")


def simulate_data(
    learner: Learner,
    x: Any,
    y: Any,
    *,
    test: Any = 0.3,
    loss: str | None = None,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    table_format: TableFormat | None = None,
    **options: Unpack[RunOptions],
) -> Simulation:
    """Train `learner` on bootstrap samples of real data, and evaluate it on held-out rows.

    `x` is an array, a data frame or the path of a CSV file; `y` holds the responses or names their column.
    `test` is the fraction of rows to hold out, a pair `(x, y)`, or a frame or file with the same columns.
    `loss` is "squared" or "0-1"; by default it is 0-1 for a classifier or for labels that are not numbers.
    For a file, `features` names the input columns, `categorical` those whose numbers are categories, and
    `table_format` overrides the detected format.
    """
    config = RunConfig(**options)
    file_options = FileOptions(table_format or TableFormat(), features, categorical)
    split = load_split(x, y, test, config.seed, file_options)
    is_numeric = split.y.dtype.kind in "biuf"
    if loss is None:
        kind = get_estimator_type(learner)
        loss = "0-1" if kind == "classifier" or (kind is None and not is_numeric) else "squared"
    if loss not in LOSSES:
        raise InputError(f"argument `loss` must be squared or 0-1, not {loss!r}")
    if loss == "squared" and not is_numeric:
        labels = sorted(set(map(str, split.y)), key=lambda label: (label[:1].isdigit(), label))[:3]
        raise InputError(
            f"the squared loss requires numeric responses; labels such as {labels} need a classifier"
        )
    experiment_class = _SquaredLossExperiment if loss == "squared" else _ZeroOneLossExperiment
    try:
        return run_experiment(experiment_class(learner, split), config)
    except LearnerError as error:
        if not (split.missing_cell and "NaN" in error.failure):
            raise
        failure = f"rejects missing values ({split.missing_cell}); put SimpleImputer before it in a pipeline"
        raise LearnerError(failure, error.seed, error.x, error.y) from error


class _BootstrapExperiment:
    method = "resampling"
    replicate_count = 32
    max_task_size = 16
    default_datasets = 200
    releases_gil = False
    loss: str

    def __init__(self, learner: Learner, split: DataSplit) -> None:
        if is_estimator(learner):
            split = replace(split, x=ensure_2d(split.x), test_x=ensure_2d(split.test_x))
        self.learner, self.split = learner, split
        rows = {"training_rows": str(len(split.y)), "test_rows": str(len(split.test_y))}
        text = "{0} on {training_rows} resampled rows, tested on {test_rows}, with {1} loss"
        name = get_display_name(learner)
        self.problem = LearnerProblem(
            text.format(name, self.loss, **rows), {"learner": name, "loss": self.loss, **rows}
        )

    def _draw_bootstrap_sample(self, seed: int) -> TrainingSet:
        rng = np.random.default_rng(seed)
        rows = rng.integers(len(self.split.y), size=len(self.split.y))
        return TrainingSet(seed, select_rows(self.split.x, rows), self.split.y[rows], rng)

    def _build_estimates(self, bias: Quantity, variance: Quantity, error: Quantity, *notes: str) -> Estimates:
        quantities = {
            "bias": _NOT_IDENTIFIABLE,
            "variance": variance,
            "noise": _NOT_IDENTIFIABLE,
            "expected_error": error,
        }
        scope = "The intervals cover the error of resampling these rows, not that of having only these rows."
        return Estimates({**quantities, "bias_plus_noise": bias}, None, (*self.split.notes, *notes, scope))


class _SquaredLossExperiment(_BootstrapExperiment):
    """Accumulates the predictions on the test rows."""

    loss = "squared"

    def run_task(self, task: Task) -> TaskResult:
        responses, test_inputs = self.split.test_y.astype(float), self.split.test_x
        moments, losses = RunningMoments(len(responses)), []
        with Trainer(self.learner) as trainer:
            for seed in draw_dataset_seeds(task.create_rng(), task.size):
                predictions = trainer.fit_predict(self._draw_bootstrap_sample(seed), test_inputs, float)
                moments.add_sample(predictions)
                losses.append(np.mean((predictions - responses) ** 2))
        extremes = {"fit": drop_rounding_losses(np.array(losses), np.mean(responses**2))}
        return Accumulator(task.size, moments.mean, moments.variance, warnings=trainer.warnings), extremes

    def compute_estimates(
        self, accumulators: list[Accumulator], tail_shapes: dict[str, float], level: float
    ) -> Estimates:
        responses, overrides = self.split.test_y.astype(float), MomentInfo().find_overrides(tail_shapes)
        total = Decomposition.from_accumulators(accumulators, responses).sum_over(
            slice(None), 1 / len(responses)
        )
        return self._build_estimates(
            overrides.bias or total.compute_bias_band(level).to_quantity(),
            overrides.variance or compute_interval(total.variance, level).to_quantity(),
            overrides.expected_error or compute_interval(total.bias + total.variance, level).to_quantity(),
        )


class _ZeroOneLossExperiment(_BootstrapExperiment):
    """Accumulates the fraction of votes for each test row and class."""

    loss = "0-1"

    def __init__(self, learner: Learner, split: DataSplit) -> None:
        super().__init__(learner, split)
        labels = dict.fromkeys([*split.y.tolist(), *split.test_y.tolist()])
        self.classes = {label: index for index, label in enumerate(labels)}
        if len(self.classes) * len(split.test_y) > _MAX_VOTES:
            raise InputError(
                f"{len(self.classes):,} classes are too many for {len(split.test_y):,} test rows"
            )
        self.true_classes = self._encode_labels(split.test_y)

    def _encode_labels(self, labels: Array) -> Array:
        return np.array([self.classes.get(label, -1) for label in labels.tolist()])

    def run_task(self, task: Task) -> TaskResult:
        test_inputs, rows = self.split.test_x, np.arange(len(self.true_classes))
        votes = np.zeros((len(rows), len(self.classes)))
        with Trainer(self.learner) as trainer:
            for seed in draw_dataset_seeds(task.create_rng(), task.size):
                data = self._draw_bootstrap_sample(seed)
                labels = trainer.fit_predict(data, test_inputs)
                codes = self._encode_labels(labels)
                if codes.min() < 0:
                    unknown_label = labels.tolist()[codes.argmin()]
                    raise LearnerError(
                        f"predicted {unknown_label!r}, which is not one of the labels", seed, data.x, data.y
                    )
                votes[rows, codes] += 1
        return Accumulator(
            task.size, np.empty(0), np.empty(0), {"votes": votes / task.size}, trainer.warnings
        ), {}

    def compute_estimates(
        self, accumulators: list[Accumulator], tail_shapes: dict[str, float], level: float
    ) -> Estimates:
        votes, rows = stack_averages(accumulators, "votes"), np.arange(len(self.true_classes))
        vote_fractions = votes.mean(axis=0)
        ranked = np.argsort(-vote_fractions, axis=1, kind="stable")
        majority, runner_up = ranked[:, 0], ranked[:, min(1, len(self.classes) - 1)]
        # The sampled majority of a close vote may be wrong, which Student's interval does not cover.
        count = sum(accumulator.count for accumulator in accumulators)
        first, second = (
            vote_fractions[rows, majority],
            vote_fractions[rows, runner_up] * (runner_up != majority),
        )
        deviation = np.sqrt((first + second - (first - second) ** 2 + 1 / count) / count)
        normal = NormalDist()
        flip_probability = np.array([normal.cdf(-z) for z in (first - second) / deviation])
        wrong = majority != self.true_classes
        changes = flip_probability * ((runner_up != self.true_classes) != wrong)
        flip_margin = changes.sum() + normal.inv_cdf((1 + level) / 2) * np.sqrt(
            (changes * (1 - changes)).sum()
        )
        return self._build_estimates(
            Band(np.array(wrong.mean()), np.array(flip_margin / len(rows))).to_quantity(),
            compute_interval(1 - votes[:, rows, majority].mean(axis=1), level)
            .widen(np.mean(flip_probability * deviation))
            .to_quantity(),
            compute_interval(1 - votes[:, rows, self.true_classes].mean(axis=1), level).to_quantity(),
            "Under the 0-1 loss, bias is the error of the majority vote, and variance the fraction of votes "
            "against it; they do not add up to the expected error.",
        )
