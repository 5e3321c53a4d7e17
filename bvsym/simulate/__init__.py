"""Bias and variance by simulation, with intervals. It shares no formula with the exact methods."""

from bvsym.simulate.learners.estimator_parser import named_learner
from bvsym.simulate.learners.known_target import simulate_learner
from bvsym.simulate.learners.population import Population
from bvsym.simulate.learners.resampling import simulate_data
from bvsym.simulate.learners.training import LearnerError
from bvsym.simulate.problems import simulate_values
from bvsym.simulate.results import Curves, Simulation
from bvsym.simulate.runner import RunOptions
from bvsym.simulate.statistics.intervals import Band

__all__ = [
    "Band",
    "Curves",
    "LearnerError",
    "Population",
    "RunOptions",
    "Simulation",
    "named_learner",
    "simulate_data",
    "simulate_learner",
    "simulate_values",
]
