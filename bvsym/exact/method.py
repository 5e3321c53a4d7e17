"""The interface of a solution method: its request and its result."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from itertools import combinations_with_replacement

import sympy
from sympy import Expr

from bvsym.exact.numbers import Matrix, Number, Vector, compute_covariance
from bvsym.problem import Problem

type Progress = Callable[[str, float], None]
"""A callback that receives the name of the current stage and its completed fraction."""


def ignore_progress(task: str, fraction_done: float) -> None:
    """The `Progress` that shows nothing."""


class BudgetExceededError(Exception):
    """A method has used its budget of work."""


class Part(Enum):
    """The expectations over data sets from which every reported quantity follows."""

    MEAN = "the mean of the weights"
    COVARIANCE = "the covariance of the weights, without noise"
    NOISE = "the covariance that noise of variance 1 adds to them"
    RESIDUAL = "the in-sample error without noise"
    NOISE_RESIDUAL = "the in-sample error that noise of variance 1 adds"


@dataclass(frozen=True)
class Request:
    """The parts to compute, which are all known to be finite, and the number of digits."""

    parts: frozenset[Part]
    digits: int
    progress: Progress = field(default=ignore_progress, compare=False)
    budget_fraction: float = 1.0
    """The fraction of its default budget that a method may spend."""


@dataclass(frozen=True)
class Step:
    """One line of a derivation, with its justification."""

    reason: str
    latex: str

    @classmethod
    def from_equations(cls, reason: str, *equations: tuple[str, Expr]) -> Step:
        lines = [f"{left} = {sympy.latex(right)}" for left, right in equations]
        return cls(reason, r", \qquad ".join(lines))


@dataclass(frozen=True)
class WeightMoments:
    """The parts that a method computed, for the weights of `basis`, which spans the problem's model."""

    basis: tuple[Expr, ...]
    mean: Vector | None = None
    matrices: Mapping[Part, Matrix] = field(default_factory=dict)
    residuals: Mapping[Part, Number] = field(default_factory=dict)
    steps: Callable[[], list[Step]] = list
    budget_exhausted: bool = False
    """Whether a request for more digits would give the same result."""


@dataclass(frozen=True)
class Method:
    """A named solution method. `run` returns None for a problem to which it does not apply."""

    name: str
    run: Callable[[Problem, Request], WeightMoments | None]


def assemble_moments(
    basis: tuple[Expr, ...], parts: frozenset[Part], means: Iterable[Number], budget_exhausted: bool
) -> WeightMoments:
    """Consume `means` in the order of `Part`.

    A matrix is given by its upper triangle, the covariance as E[w w^T].
    """
    stream, indices = iter(means), range(len(basis))

    def read_matrix() -> Matrix:
        upper = {pair: next(stream) for pair in combinations_with_replacement(indices, 2)}
        return [[upper[min(a, b), max(a, b)] for b in indices] for a in indices]

    mean = [next(stream) for _ in indices] if Part.MEAN in parts else None
    matrices: dict[Part, Matrix] = {
        part: read_matrix() for part in (Part.COVARIANCE, Part.NOISE) if part in parts
    }
    if mean is not None and Part.COVARIANCE in matrices:
        matrices[Part.COVARIANCE] = compute_covariance(matrices[Part.COVARIANCE], mean)
    residuals: dict[Part, Number] = {
        part: next(stream) for part in (Part.RESIDUAL, Part.NOISE_RESIDUAL) if part in parts
    }
    return WeightMoments(basis, mean, matrices, residuals, budget_exhausted=budget_exhausted)


@dataclass(frozen=True)
class MethodResult:
    """A method's moments, and the contribution of each part to the errors."""

    method: str
    moments: WeightMoments
    totals: dict[Part, Number]
