"""Probe a least-squares fit for heavy tails where the theory in `bvsym.problem` is undecided."""

from itertools import chain

import numpy as np

from bvsym.problem import Problem, find_breakpoints
from bvsym.simulate.arrays import FloatArray
from bvsym.simulate.linear.fitting import fit_least_norm
from bvsym.simulate.linear.models import BasisModel
from bvsym.simulate.sampling.samplers import resolve_grid
from bvsym.simulate.statistics.degeneracy import (
    MomentBound,
    find_moment_bound,
    generate_breakpoint_families,
    generate_cluster_families,
)


def probe_basis(problem: Problem, model: BasisModel) -> MomentBound | None:
    """Return a bound on the moments of the unpenalized fit, from clustered inputs and from breakpoints."""
    sampler, error_form, rng = model.sampler, model.error_form, np.random.default_rng(0)
    noise = rng.normal(0, float(problem.noise_variance) ** 0.5, model.point_count)

    def compute_loss(inputs: FloatArray, factors: FloatArray) -> float:
        system = model.evaluate_functions((inputs - sampler.center) / sampler.scale)
        system[-1, :, 0] = (system[-1, :, 0] + noise) * factors
        if not np.isfinite(system).all():
            return np.nan
        weights = fit_least_norm(system, False, 0, model.intercept_index).weights[:, 0]
        return error_form.floor + float(np.sum((error_form.whitening @ weights - error_form.optimum) ** 2))

    low, high = resolve_grid(None, sampler)[[0, -1]]
    breakpoints = [float(point) for point in find_breakpoints(list(problem.basis), problem.inputs)]
    if sampler.is_normal:
        low = min([low, *(point - sampler.scale for point in breakpoints)])
        high = max([high, *(point + sampler.scale for point in breakpoints)])
    families = chain(
        generate_cluster_families(rng.uniform(low, high, (model.point_count, 1)), low <= 0 <= high),
        generate_breakpoint_families(breakpoints, low, high, model.point_count),
    )
    return find_moment_bound(compute_loss, families)
