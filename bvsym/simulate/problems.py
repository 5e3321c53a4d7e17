"""Simulate the problems that `bvsym.exact` solves: least squares and k nearest neighbors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
lazy from scipy.spatial import KDTree

from bvsym.errors import InputError
from bvsym.problem import AnyProblem, Problem, compile_numpy_function
from bvsym.simulate.arrays import FloatArray
from bvsym.simulate.linear.experiment import LeastSquaresExperiment
from bvsym.simulate.results import Simulation
from bvsym.simulate.runner import RunConfig, RunOptions, run_experiment
from bvsym.simulate.sampling.samplers import reject_free_symbols
from bvsym.simulate.statistics.moment_checks import MomentInfo
lazy from bvsym.simulate.learners.known_target import KnownTargetExperiment
lazy from bvsym.simulate.learners.population import Population

METHODS = ("qmc", "plain")


def simulate_values(
    problem: AnyProblem,
    *,
    method: str = "qmc",
    grid: Sequence[float] | FloatArray | None = None,
    **options: Unpack[RunOptions],
) -> Simulation:
    """Simulate `problem`. `grid` holds the inputs at which the curves are evaluated.

    Nearest neighbors always use plain sampling.
    """
    config = RunConfig(**options)
    if method not in METHODS:
        raise InputError(f"argument `method` must be qmc or plain, not {method!r}")
    reject_free_symbols(problem.parameters)
    with np.errstate(all="ignore"):
        if not isinstance(problem, Problem) or problem.neighbor_count is None:
            return run_experiment(LeastSquaresExperiment(problem, method, grid), config)
        population = Population(
            compile_numpy_function(problem.target),
            n=problem.n,
            inputs=problem.inputs,
            noise_variance=problem.noise_variance,
            fixed_inputs=problem.fixed_inputs,
        )
        moments = MomentInfo.from_problem(problem, draws_noise=True)
        experiment = KnownTargetExperiment(
            _NearestNeighbors(problem.neighbor_count), population, grid, moments
        )
        return replace(run_experiment(experiment, config), problem=problem)


@dataclass(frozen=True)
class _NearestNeighbors:
    count: int

    def __call__(self, x: FloatArray, y: FloatArray) -> Callable[[FloatArray], FloatArray]:
        tree = KDTree(x[:, None])
        return lambda tests: y[tree.query(tests[:, None], self.count)[1]].reshape(len(tests), -1).mean(axis=1)
