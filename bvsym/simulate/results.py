"""The result types of a simulation."""

from dataclasses import dataclass, field
from typing import Any

from bvsym.problem import Quantity, Status, Values
from bvsym.simulate.arrays import FloatArray
from bvsym.simulate.statistics.intervals import Band


@dataclass(frozen=True)
class LearnerProblem:
    """Describes a learner and its data, as a `Problem` does for least squares."""

    description: str
    settings: dict[str, str]

    def to_json(self) -> dict[str, str]:
        return self.settings

    def __str__(self) -> str:
        return self.description


@dataclass(frozen=True)
class Curves:
    """Pointwise bands over `x`. A curve that has no trustworthy estimate is None."""

    x: FloatArray
    target: FloatArray
    mean_fit: Band | None
    bias: Band | None
    variance: Band | None

    def to_json(self) -> dict[str, Any]:
        def to_finite_list(values: FloatArray) -> list[float | None]:
            return [value if abs(value) < float("inf") else None for value in values.tolist()]

        bands = {name: band for name, band in vars(self).items() if isinstance(band, Band)}
        columns = {
            name: {"value": to_finite_list(b.value), "error": to_finite_list(b.error)}
            for name, b in bands.items()
        }
        return {"x": to_finite_list(self.x), "target": to_finite_list(self.target), **columns}


@dataclass(frozen=True)
class Estimates:
    quantities: dict[str, Quantity]
    curves: Curves | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Simulation(Values):
    """Estimates with intervals, and the run's parameters. `complete` is false if the run stopped early."""

    datasets: int
    seed: int
    method: str
    level: float
    complete: bool
    interrupted: bool
    curves: Curves | None = field(repr=False, compare=False)

    @property
    def settled(self) -> bool:
        """Whether the run is complete and neither bias nor variance is unknown."""
        bias = self.more.get("bias_plus_noise", self.bias)
        return self.complete and Status.UNKNOWN not in (bias.status, self.variance.status)

    @property
    def provenance(self) -> str:
        sampling = {"qmc": "scrambled Sobol points", "plain": "plain sampling"}.get(self.method, self.method)
        meaning = f"± is a {self.level * 100:.10g}% interval"
        return f"{self.datasets:,} data sets by {sampling}, seed {self.seed}; {meaning}."

    def to_json(self) -> dict[str, Any]:
        run = ("datasets", "seed", "method", "level", "complete", "interrupted")
        curves = {} if self.curves is None else {"curves": self.curves.to_json()}
        return {**super().to_json(), **{name: getattr(self, name) for name in run}, **curves}

    def _repr_html_(self) -> str:
        return f"{super()._repr_html_()}<p>{self.provenance}</p>"

    def __str__(self) -> str:
        rows = (f"{name}: {quantity}" for name, quantity in self.quantities.items())
        return "\n".join((str(self.problem), *rows, self.provenance, *self.notes))
