"""Decide which quantities get no estimate, from moment existence and from the sampled tail."""

from dataclasses import dataclass, replace

from bvsym.problem import AnyProblem, Quantity, Status, analyze_moments
from bvsym.simulate.statistics.degeneracy import MomentBound
from bvsym.simulate.statistics.tails import MAX_FINITE_VARIANCE_SHAPE, describe_heavy_tail

# Even if the moment exists, a larger sampled shape shows that the run has not converged.
_MAX_CONVERGED_SHAPE = 0.75
_ORDER_TOLERANCE = 1.05  # A measured growth exponent is approximate.


@dataclass(frozen=True)
class Overrides:
    """The quantity reported instead of each estimate, or None to report the estimate."""

    bias: Quantity | None = None
    variance: Quantity | None = None
    expected_error: Quantity | None = None
    in_sample: Quantity | None = None

    def withhold_all(self, unknown: Quantity) -> Overrides:
        """Replace every estimate with `unknown`, keeping those known to be infinite or undefined."""
        return Overrides(
            *(q if q and q.status is not Status.UNKNOWN else unknown for q in vars(self).values())
        )


@dataclass(frozen=True)
class MomentInfo:
    """Which moments of the fitted weights are known to exist. The default, for any learner, is none."""

    overrides: Overrides = Overrides()
    has_mean: bool = False
    has_fourth_moment: bool = False
    # Of the fits that are averaged for the bias, which are free of noise when it is integrated out.
    has_averaged_variance: bool = False

    @classmethod
    def from_problem(cls, problem: AnyProblem, draws_noise: bool) -> MomentInfo:
        moments = analyze_moments(problem)
        if moments.mean.exists is False:
            undefined = Quantity(Status.UNDEFINED, reason=moments.mean.reason)
            return cls(Overrides(undefined, undefined, Quantity(Status.INFINITE, reason=moments.mean.reason)))
        averaged = moments.variance if draws_noise else moments.get_signal_moment(2)
        bias = variance = None
        if averaged.exists is False:
            bias = _make_unknown(f"it has no reliable interval: {averaged.reason}")
        if moments.variance.exists is False:
            variance = Quantity(Status.INFINITE, reason=moments.variance.reason)
        elif moments.fourth.exists is False:
            variance = _make_unknown(f"it has no reliable interval: {moments.fourth.reason}")
        existence = (moments.mean.exists, moments.fourth.exists, averaged.exists)
        return cls(Overrides(bias, variance, variance), *map(bool, existence))

    def apply_bound(self, bound: MomentBound | None) -> MomentInfo:
        """Withhold the estimates whose intervals require a moment that `bound` excludes."""
        if bound is None or bound.order > 4 * _ORDER_TOLERANCE:
            return self
        order = next(order for order in (1, 2, 4) if bound.order <= order * _ORDER_TOLERANCE)
        moment = {1: "mean", 2: "finite variance", 4: "fourth moment, which an interval requires"}[order]
        unknown = _make_unknown(
            f"the fit diverges when {bound.description}, so it appears to have no {moment}"
        )
        known = self.overrides
        has_valid_bias = order > 2 or (self.has_mean and self.has_averaged_variance)
        bias = known.bias or (None if has_valid_bias else unknown)
        return replace(
            self, overrides=Overrides(bias, known.variance or unknown, known.expected_error or unknown)
        )

    def find_overrides(self, tail_shapes: dict[str, float]) -> Overrides:
        """Combine the known overrides with those from `tail_shapes`, the tail shape of each kind of loss."""
        fit = tail_shapes["fit"]
        worst = tail_shapes.get("noise", fit) if self.has_fourth_moment else max(tail_shapes.values())
        bias = variance = None
        if not worst < (_MAX_CONVERGED_SHAPE if self.has_fourth_moment else MAX_FINITE_VARIANCE_SHAPE):
            variance = _make_unknown(describe_heavy_tail(worst))
        # A fit is the root of its squared error, so its own tail has half the shape.
        if not fit < (2 * _MAX_CONVERGED_SHAPE if self.has_averaged_variance else _MAX_CONVERGED_SHAPE):
            bias = _make_unknown(describe_heavy_tail(fit))
        elif not self.has_mean and not worst < 2 * _MAX_CONVERGED_SHAPE:
            bias = _make_unknown("a few data sets dominate, as they do when the mean fit does not exist")
        known = self.overrides
        return Overrides(known.bias or bias, known.variance or variance, known.expected_error or variance)


def _make_unknown(reason: str) -> Quantity:
    return Quantity(Status.UNKNOWN, reason=reason)
