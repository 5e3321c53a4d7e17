"""Test assertions on the bias and variance of an estimator."""

from typing import TypedDict, Unpack

from bvsym.errors import InputError
from bvsym.problem import Problem, Quantity
from bvsym.problem.settings import Formula
from bvsym.simulate import Simulation, simulate_learner
from bvsym.simulate.learners.population import Inputs, Target
from bvsym.simulate.learners.training import Learner
lazy from bvsym.values import exact_values


class AssertionOptions(TypedDict, total=False):
    false_alarm_rate: float
    resolution: float
    datasets: int
    seed: int
    jobs: int | None


def assert_matches_exact(
    learner: Learner, problem: Problem, **options: Unpack[AssertionOptions]
) -> Simulation:
    """Assert that `learner` has the bias and variance of the least-squares fit that `problem` describes."""
    __tracebackhide__ = True
    reference = exact_values(problem, digits=10)
    for name in ("bias", "variance"):
        if (quantity := reference.quantities[name]).value is None:
            raise InputError(f"`problem` cannot serve as a reference: its {name} is {quantity}")
    return assert_bias_variance(
        learner,
        problem.target,
        n=problem.n,
        inputs=problem.inputs,
        noise_variance=problem.noise_variance,
        bias=reference.bias,
        variance=reference.variance,
        **options,
    )


def assert_bias_variance(
    learner: Learner,
    target: Target,
    *,
    n: Formula,
    inputs: Inputs = "uniform(-1, 1)",
    noise_variance: Formula = 0,
    bias: float | Quantity | None = None,
    variance: float | Quantity | None = None,
    false_alarm_rate: float = 0.001,
    resolution: float = 0.25,
    datasets: int = 4000,
    seed: int = 0,
    jobs: int | None = None,
) -> Simulation:
    """Assert the squared `bias`, the `variance` or both, and return the simulation.

    A correct learner fails for at most about `false_alarm_rate` of the seeds. The assertion also fails if an
    interval's half-width exceeds `resolution` times the simulated bias plus variance.
    """
    __tracebackhide__ = True
    expected_values = {
        name: expected for name, expected in (("bias", bias), ("variance", variance)) if expected is not None
    }
    if not expected_values:
        raise InputError("at least one of `bias` and `variance` is required")
    if not 1e-8 <= false_alarm_rate <= 0.5:
        raise InputError(f"`false_alarm_rate` must be from 1e-8 to 0.5, not {false_alarm_rate}")
    simulation = simulate_learner(
        learner,
        target,
        n=n,
        inputs=inputs,
        noise_variance=noise_variance,
        level=1 - false_alarm_rate / len(expected_values),
        datasets=datasets,
        seed=seed,
        jobs=jobs,
    )
    max_half_width = resolution * (float(simulation.bias) + float(simulation.variance))
    mismatches = [
        f"the {name} {mismatch}"
        for name, expected in expected_values.items()
        if (mismatch := _describe_mismatch(simulation.quantities[name], expected, max_half_width))
    ]
    if mismatches:
        raise AssertionError("\n".join([*mismatches, f"for {simulation.problem}", simulation.provenance]))
    return simulation


def _describe_mismatch(estimate: Quantity, expected: float | Quantity, max_half_width: float) -> str | None:
    if estimate.error is None:
        return f"is {estimate}"
    expected_error = float(expected.error or 0) if isinstance(expected, Quantity) else 0.0
    if not abs(float(estimate) - float(expected)) <= float(estimate.error) + expected_error:
        return f"is {estimate}, not {float(expected):.10g}"
    if float(estimate.error) > max(max_half_width, 1e-12):
        return f"is {estimate}, too wide to confirm {float(expected):.10g}: increase `datasets`"
    return None
