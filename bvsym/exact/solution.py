"""An exact result, and how the reported quantities follow from their parts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from typing import Any

import sympy
from sympy import Expr

from bvsym.exact.method import Part, Step
from bvsym.exact.numbers import ZERO, Number, digits_to_bits
from bvsym.precision import working_precision
from bvsym.problem import (
    TOTALS,
    AnyProblem,
    MomentStatus,
    Quantity,
    Status,
    Values,
    analyze_moments,
    format_label,
)
from bvsym.problem.quantity import format_for_sympy

FUNCTIONS = {
    "best_fit": r"h^*(x)",
    "mean_fit": r"\bar{g}(x)",
    "bias_at": r"\mathrm{bias}(x)",
    "variance_at": r"\mathrm{var}(x)",
}

NO_EXACT_METHOD = Quantity(Status.UNKNOWN, reason="no exact method applies to this problem")
"""A quantity that is finite, and that a simulation could estimate."""


@dataclass(frozen=True, kw_only=True)
class ExactValues(Values):
    """The totals, and as formulas in x: the best fit in the class, the mean fit, bias(x) and var(x).

    A formula is None where it does not exist or only a simulation could give it.
    """

    methods: tuple[str, ...] = ()
    best_fit: Expr | None = None
    mean_fit: Expr | None = None
    bias_at: Expr | None = None
    variance_at: Expr | None = None
    derivation: Callable[[], list[Step]] = field(default=list, repr=False, compare=False)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The derivation of the closed forms, from the computation itself."""
        return tuple(self.derivation())

    @property
    def functions(self) -> dict[str, Expr]:
        return {name: getattr(self, name) for name in FUNCTIONS if getattr(self, name) is not None}

    def with_quantities(self, new: Mapping[str, Quantity], **changes: Any) -> ExactValues:
        more = {name: quantity for name, quantity in new.items() if name not in TOTALS}
        changes |= {name: new[name] for name in TOTALS}
        return replace(self, more=more, **changes)

    def to_json(self) -> dict[str, Any]:
        functions = {name: format_for_sympy(formula) for name, formula in self.functions.items()}
        return {**super().to_json(), "functions": functions, "methods": list(self.methods)}

    def _repr_html_(self) -> str:
        lines = (f"{FUNCTIONS[name]} = {sympy.latex(formula)}" for name, formula in self.functions.items())
        return super()._repr_html_() + "".join(f"<p>\\({escape(line)}\\)</p>" for line in lines)

    def __str__(self) -> str:
        rows = (f"{format_label(name)}: {quantity}" for name, quantity in self.quantities.items())
        return "\n".join((str(self.problem), *rows, *self.notes))


def get_required_parts(problem: AnyProblem) -> frozenset[Part]:
    """Return the parts that are finite and contribute to the result."""
    analysis = analyze_moments(problem)
    finite = {
        Part.MEAN: analysis.get_signal_moment(1).exists,
        Part.RESIDUAL: analysis.get_signal_moment(1).exists,
        Part.COVARIANCE: analysis.get_signal_moment(2).exists,
        Part.NOISE: analysis.noisy and analysis.get_noise_moment(2).exists,
        Part.NOISE_RESIDUAL: analysis.noisy and analysis.get_noise_moment(1).exists,
    }
    return frozenset(part for part, is_required in finite.items() if is_required)


def build_quantities(problem: AnyProblem, totals: Mapping[Part, Number], digits: int) -> dict[str, Any]:
    """Return the fields of `Values`.

    `totals` holds the bias under MEAN, and under each other part its contribution.
    """
    analysis, noise = analyze_moments(problem), Number(problem.noise_variance)
    scales = {Part.NOISE: noise, Part.NOISE_RESIDUAL: noise}

    def sum_parts(status: MomentStatus, *parts: Part, constant: Number = ZERO) -> Quantity:
        if not status.exists:
            return Quantity(
                Status.UNKNOWN if status.exists is None else Status.INFINITE, reason=status.reason
            )
        parts = tuple(part for part in parts if analysis.noisy or part not in scales)
        if not all(part in totals for part in parts):
            return NO_EXACT_METHOD
        with working_precision(digits_to_bits(digits) + 30):
            total = sum((totals[part] * scales.get(part, 1) for part in parts), constant)
        return total.to_quantity(digits) if total.is_finite else NO_EXACT_METHOD

    def require_mean(mean: MomentStatus, quantity: Quantity) -> Quantity:
        if mean.exists is False:
            return Quantity(Status.UNDEFINED, reason=f"the mean fit does not exist: {mean.reason}")
        return quantity

    more = {}
    if analysis.noisy:
        more["variance_from_inputs"] = require_mean(
            analysis.get_signal_moment(1), sum_parts(analysis.get_signal_moment(2), Part.COVARIANCE)
        )
        more["variance_from_noise"] = require_mean(
            analysis.get_noise_moment(1), sum_parts(analysis.get_noise_moment(2), Part.NOISE)
        )
    more["in_sample_error"] = sum_parts(MomentStatus(True), Part.RESIDUAL, Part.NOISE_RESIDUAL)
    return {
        "problem": problem,
        "bias": require_mean(analysis.mean, sum_parts(analysis.mean, Part.MEAN)),
        "variance": require_mean(analysis.mean, sum_parts(analysis.variance, Part.COVARIANCE, Part.NOISE)),
        "noise": noise.to_quantity(digits),
        "expected_error": sum_parts(
            analysis.variance, Part.MEAN, Part.COVARIANCE, Part.NOISE, constant=noise
        ),
        "more": more,
    }
