"""Simulated bias and variance of any scikit-learn learner along a range of one setting."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from bvsym.errors import InputError
from bvsym.exact import Progress, ignore_progress
from bvsym.problem.settings import Formula, parse_formula
from bvsym.values.curves import Curve, compute_curve
from bvsym.values.ranges import parse_range
lazy from bvsym.simulate import Simulation, simulate_learner
lazy from bvsym.simulate.learners.training import Learner, get_display_name

_DATA_SETTINGS = ("n", "noise_variance")


def learner_curve(
    learner: Learner,
    target: Formula,
    over: str,
    values: str | Iterable[Formula],
    *,
    progress: Progress = ignore_progress,
    **settings: Any,
) -> Curve:
    """Return `simulate_learner`, with the keywords `settings`, for each of `values` of the setting `over`.

    `over` is n, noise_variance or a parameter of `learner`. All points use the same seed, so their errors are
    correlated and the curve is smoother than its intervals suggest.
    """
    if over in settings:
        raise InputError(f"argument `{over}` cannot be combined with a curve over {over}")
    numbers = {value: _parse_number(value, over) for value in parse_range(values)}
    parameter = None if over in _DATA_SETTINGS else _find_parameter(learner, over)

    def simulate_point(value: str) -> Simulation:
        if parameter is None:
            arguments: dict[str, Any] = {over: value}
            return simulate_learner(learner, target, **arguments, **settings)
        variant = learner.__sklearn_clone__().set_params(**{parameter: numbers[value]})
        return simulate_learner(variant, target, **settings)

    curve = compute_curve(simulate_point, over, list(numbers), progress)
    return replace(
        curve, title=curve.title.replace(curve.rows[0].problem["learner"], get_display_name(learner))
    )


def _parse_number(text: str, name: str) -> int | float:
    number = parse_formula(text, f"a value of {name}")
    if not number.is_number:
        raise InputError(f"a curve needs numbers, and {name} is given {text!r}")
    return int(number) if number.is_Integer else float(number)


def _find_parameter(learner: Learner, name: str) -> str:
    """Return the full name of the parameter `name`, which may omit the step of a pipeline."""
    if not hasattr(learner, "__sklearn_clone__"):
        raise InputError(f"a curve over {name} needs a scikit-learn estimator")
    names = list(learner.get_params())
    matches = [name] if name in names else [full for full in names if full.endswith(f"__{name}")]
    if len(matches) != 1:
        problem = "several parameters" if matches else "no parameter"
        raise InputError(
            f"the learner has {problem} named {name!r}: use one of {', '.join(matches or names)}"
        )
    return matches[0]
