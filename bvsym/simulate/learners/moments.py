"""Determine which moments of a learner's fit exist, by least-squares theory or by probing."""

from contextlib import suppress

import numpy as np

from bvsym.errors import InputError
from bvsym.problem import GaussianDesign, Problem
from bvsym.simulate.arrays import FloatArray
from bvsym.simulate.learners.introspection import recognize_polynomial_fit
from bvsym.simulate.learners.population import Population
from bvsym.simulate.learners.training import Learner, Trainer, TrainingSet
from bvsym.simulate.statistics.degeneracy import MomentBound, find_moment_bound, generate_cluster_families
from bvsym.simulate.statistics.moment_checks import MomentInfo

_TEST_POINT_COUNT = 64


def analyze_learner_moments(learner: Learner, population: Population) -> MomentInfo:
    """Return what is known about the moments of `learner` trained on data sets from `population`."""
    moments = MomentInfo()
    with suppress(InputError):  # The problem may be past the limits of the least-squares analysis.
        moments = _analyze_least_squares(learner, population)
    if moments.has_fourth_moment or moments.overrides.bias:
        return moments
    return moments.apply_bound(_probe_learner(learner, population))


def _analyze_least_squares(learner: Learner, population: Population) -> MomentInfo:
    fit, dimension = recognize_polynomial_fit(learner), len(population.distributions)
    if fit is None or dimension == 0 or (dimension > 1 and fit.degree > 1):
        return MomentInfo()
    weight_count = dimension * fit.degree + fit.has_intercept
    if population.n < weight_count:
        return MomentInfo()
    settings = {"n": population.n, "noise_variance": population.noise_variance}
    if dimension > 1:
        # Singular designs have the same codimension under any input density.
        design = GaussianDesign.parse(d=weight_count, **settings)
        return MomentInfo(MomentInfo.from_problem(design, draws_noise=True).overrides)
    basis = ", ".join(f"x^{power}" for power in range(not fit.has_intercept, fit.degree + 1))
    target = population.target_formula if population.has_single_input else None
    # A target in the span isolates the effect of the noise, which is the same for every target.
    problem = Problem.parse(target or "x", basis, inputs=population.distributions[0], **settings)
    moments = MomentInfo.from_problem(problem, draws_noise=True)
    return moments if target else MomentInfo(moments.overrides)


@np.errstate(all="ignore")
def _probe_learner(learner: Learner, population: Population) -> MomentBound | None:
    rng = np.random.default_rng(0)
    inputs, other_inputs = (population.draw(seed).x for seed in range(2))
    if inputs.ndim > 2 or np.isin(inputs, other_inputs).any():
        return None  # Discrete or fixed inputs cannot approach each other.
    test_inputs = population.draw_test_inputs(rng, _TEST_POINT_COUNT)
    test_values = population.evaluate_finite_target(test_inputs)
    noise = rng.normal(0, population.deviation, population.n)
    last_column = test_inputs.reshape(len(test_inputs), -1)[:, -1]
    families = generate_cluster_families(
        inputs.reshape(len(inputs), -1), origin_in_support=_reaches_zero(last_column)
    )
    with Trainer(learner) as trainer:

        def compute_loss(rows: FloatArray, factors: FloatArray) -> float:
            x = rows.reshape(inputs.shape)
            try:
                y = (population.evaluate_finite_target(x) + noise) * factors
                data = TrainingSet(0, trainer.shape_inputs(x), y, np.random.default_rng(0))
                predictions = trainer.fit_predict(data, trainer.shape_inputs(test_inputs), float)
            except InputError:  # A learner may reject a degenerate data set.
                return np.nan
            return float(np.mean((predictions - test_values) ** 2))

        return find_moment_bound(compute_loss, families)


def _reaches_zero(samples: FloatArray) -> bool:
    """Return whether 0 appears to be in the support of `samples`, possibly as an endpoint."""
    return bool(np.abs(samples).min() < 0.05 * np.ptp(samples))
