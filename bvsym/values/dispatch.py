"""Computes each quantity with the strongest method that applies to it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from math import ceil, log2
from typing import TypedDict, Unpack

from bvsym.errors import InputError
from bvsym.exact import NO_EXACT_METHOD, ExactValues, Progress, ignore_progress, solve_problem
from bvsym.problem import TOTALS, AnyProblem, Distribution, Problem, Quantity, Status, format_label
from bvsym.problem.regression import Intercept
from bvsym.problem.settings import Formula
lazy from bvsym.simulate import Simulation, simulate_values

DEFAULT_DIGITS = 15

_RELATIVE_TOLERANCE = 0.009
_MAX_RUN_FACTOR = 16


class Settings(TypedDict, total=False):
    """The keywords of `Problem.parse`."""

    basis: str | Sequence[Formula] | None
    model: str | None
    n: Formula
    inputs: str | Distribution
    noise_variance: Formula
    ridge: Formula
    fixed_inputs: str | Iterable[Formula] | None
    intercept: Intercept


def exact_values(
    target: AnyProblem | Formula,
    *,
    digits: int = DEFAULT_DIGITS,
    progress: Progress = ignore_progress,
    **settings: Unpack[Settings],
) -> ExactValues:
    """Bias, variance and more, for a problem or for a target with the keywords of `Problem.parse`.

    What no exact method reaches is simulated, with a fixed seed, and has the status `estimated`.
    """
    if isinstance(target, AnyProblem):
        if settings:
            raise InputError(f"argument `{next(iter(settings))}` cannot be combined with a problem instance")
        problem = target
    else:
        problem = Problem.parse(target, **settings)
    values = solve_problem(problem, digits, progress)
    if NO_EXACT_METHOD in values.quantities.values():
        values = _complete_by_simulation(values, problem, progress)
    return replace(values, notes=(*values.notes, *_describe_missing_digits(values, digits)))


def _complete_by_simulation(values: ExactValues, problem: AnyProblem, progress: Progress) -> ExactValues:
    """Replace each `NO_EXACT_METHOD` with an estimate. Only a total stays if it gets none."""
    missing = [name for name, quantity in values.quantities.items() if quantity is NO_EXACT_METHOD]
    estimates, methods = {}, values.methods
    failure = "no closed form is known: give the parameters values"
    if isinstance(problem, Problem) and problem.neighbor_count and not problem.parameters:
        failure = "floating-point quadrature cannot resolve this target"
    elif not problem.parameters:
        try:
            simulation = _simulate_to_tolerance(problem, missing, progress)
        except InputError as error:
            failure = f"no exact method applies, and {error}"
        else:
            if conflict := _find_conflict(values, simulation):
                failure = f"no exact method applies, and the simulation contradicts the exact {conflict}"
            else:
                estimates = simulation.quantities
                methods += (f"simulation of {simulation.provenance[:-1]}",)
    quantities = dict(values.quantities)
    for name in missing:
        if name in estimates and estimates[name].value is None:
            reason = f"it is finite, but no exact method applies, and by simulation {estimates[name].reason}"
            quantities[name] = Quantity(Status.UNKNOWN, reason=reason)
        elif name in estimates or name in TOTALS:
            quantities[name] = estimates.get(name, Quantity(Status.UNKNOWN, reason=failure))
        else:
            del quantities[name]
    return values.with_quantities(quantities, methods=methods)


def _simulate_to_tolerance(problem: AnyProblem, names: Sequence[str], progress: Progress) -> Simulation:
    """Simulate, and once more at greater length if the bias or variance in `names` is not precise enough."""

    def report_progress(done: int, total: int) -> None:
        progress("simulating", done / total)

    simulation = simulate_values(problem, progress=report_progress)
    totals = (simulation.quantities[name] for name in ("bias", "variance") if name in names)
    excess = (
        max((float(q.error) / float(q) for q in totals if q.error and float(q)), default=0)
        / _RELATIVE_TOLERANCE
    )
    if excess <= 1:
        return simulation
    factor = min(2 ** ceil(log2(1.5 * excess**2)), _MAX_RUN_FACTOR)
    return simulate_values(problem, datasets=factor * simulation.datasets, progress=report_progress)


def _find_conflict(values: ExactValues, simulation: Simulation) -> str | None:
    """Return the label of an exact quantity that the simulation misses by far more than its interval."""
    rounding = 1e-6 * float(simulation.bias.value or 0) + 1e-9 * float(simulation.noise)
    for name, exact in values.quantities.items():
        estimate = simulation.quantities.get("bias" if name == "best_error" else name)
        if exact.error and estimate and estimate.error:
            difference = float(exact) - float(estimate)
            margin = 5 * float(estimate.error) + 10 * float(exact.error) + 1e-3 * abs(float(exact)) + rounding
            # The best error is only a lower bound on the bias.
            if (difference if name == "best_error" else abs(difference)) > margin:
                return format_label(name)
    return None


def _describe_missing_digits(values: ExactValues, digits: int) -> list[str]:
    names = [
        name
        for name, quantity in (("bias", values.bias), ("variance", values.variance))
        if quantity.status in (Status.CERTIFIED, Status.CONVERGED)
        and Fraction(str(quantity.error)) * 10 ** (digits - 1) > Fraction(str(quantity.value))
    ]
    note = f"The method's budget ran out before {digits} digits of the {' and '.join(names)}."
    return [note] if names and digits > DEFAULT_DIGITS else []
