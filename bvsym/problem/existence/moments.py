"""Decides whether the fitted weights have a mean, a variance and a fourth moment."""

from dataclasses import dataclass
from functools import lru_cache

import sympy
from sympy import Expr

from bvsym.problem.designs import FixedDesign, GaussianDesign
from bvsym.problem.existence.piecewise import analyze_piecewise_tails
from bvsym.problem.existence.tail_exponents import (
    MomentLimit,
    TailBounds,
    analyze_growth_tail,
    analyze_noise_tail,
    analyze_signal_tail,
)
from bvsym.problem.formulas.distributions import Normal
from bvsym.problem.formulas.growth import find_envelope
from bvsym.problem.formulas.printing import format_formula
from bvsym.problem.regression import Problem
from bvsym.problem.result import AnyProblem

_MOMENTS = {1: "mean", 2: "variance", 4: "fourth moment"}
_UNDECIDED = "for this basis and target it is not known whether the weights have a finite {}"


@dataclass(frozen=True)
class MomentStatus:
    """Whether a moment exists; None if undecided. With symbolic sizes, `reason` holds the condition."""

    exists: bool | None
    reason: str = ""


@dataclass(frozen=True)
class MomentAnalysis:
    """The tails of the weights fitted to the target alone (`signal`) and to unit noise alone (`noise`)."""

    signal: TailBounds
    noise: TailBounds
    noisy: bool

    def get_signal_moment(self, order: int) -> MomentStatus:
        status = _decide_moment(self.signal, order, "")
        # A bounded target moves the weights no more than noise does.
        if status.exists is None and self.noise.limits and self.get_noise_moment(order).exists:
            return self.get_noise_moment(order)
        return status

    def get_noise_moment(self, order: int) -> MomentStatus:
        return _decide_moment(self.noise, order, " fitted to the noise")

    def get_moment(self, order: int) -> MomentStatus:
        parts = [self.get_signal_moment(order), *([self.get_noise_moment(order)] if self.noisy else [])]
        return min(parts, key=lambda part: ([False, None, True].index(part.exists), not part.reason))

    @property
    def mean(self) -> MomentStatus:
        return self.get_moment(1)

    @property
    def variance(self) -> MomentStatus:
        return self.get_moment(2)

    @property
    def fourth(self) -> MomentStatus:
        return self.get_moment(4)


@lru_cache(maxsize=64)
def analyze_moments(problem: AnyProblem) -> MomentAnalysis:
    """Decide which moments of the fit exist. Parameters other than sizes are given generic values."""
    noisy = problem.noise_variance != 0
    if isinstance(problem, FixedDesign) or (isinstance(problem, GaussianDesign) and problem.ridge != 0):
        return MomentAnalysis(TailBounds(), TailBounds(), noisy)
    if isinstance(problem, GaussianDesign):
        limit = MomentLimit(abs(problem.n - problem.d) + 1, "the design matrix is nearly singular")
        return MomentAnalysis(TailBounds(), TailBounds((limit,)), noisy)
    example = problem.instantiate(keep_n=True)
    if not has_moderate_growth(example):
        return MomentAnalysis(analyze_growth_tail(example), TailBounds(complete=False), noisy)
    if example.ridge != 0 or example.fixed_inputs or example.neighbor_count:
        return MomentAnalysis(TailBounds(), TailBounds(), noisy)
    if tails := analyze_piecewise_tails(example):
        return MomentAnalysis(*tails, noisy)
    noise = analyze_noise_tail(example)
    return MomentAnalysis(
        TailBounds() if noise == TailBounds() else analyze_signal_tail(example), noise, noisy
    )


def has_moderate_growth(problem: Problem) -> bool:
    """Whether the target and the basis are known to have all moments under the input distribution."""
    return not isinstance(problem.inputs, Normal) or all(
        find_envelope(formula, problem.inputs) for formula in (problem.target, *problem.basis)
    )


def _decide_moment(tail: TailBounds, order: int, qualifier: str) -> MomentStatus:
    moment = _MOMENTS.get(order, f"moment of order {order}")
    numeric = [limit for limit in tail.limits if limit.order.is_number]
    worst = min(numeric, key=lambda limit: limit.order, default=None)
    if worst is not None and worst.order <= order:
        return MomentStatus(
            False,
            f"the weights{qualifier} have no finite {moment}: they diverge when {worst.cause}, "
            f"which leaves only moments of order below {worst.order}",
        )
    if not tail.complete:
        return MomentStatus(None, _UNDECIDED.format(moment))
    conditions = {_format_condition(limit.order, order) for limit in tail.limits if limit not in numeric}
    return MomentStatus(True, f"finite if {' and '.join(sorted(conditions))}" if conditions else "")


def _format_condition(limit: Expr, order: int) -> str:
    size, *others = limit.free_symbols
    if others or limit.has(sympy.Abs):
        return f"{format_formula(limit - 1)} > {order - 1}"
    return f"{size} > {format_formula((order - limit.subs(size, 0)) / limit.diff(size))}"
