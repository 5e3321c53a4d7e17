"""A common interface to scikit-learn estimators and to functions that return a predictor."""

import copy
import inspect
import threading
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from sklearn import config_context

from bvsym.errors import InputError
from bvsym.simulate.arrays import Array, FloatArray

type Learner = Any
"""An object with `fit(X, y)` and `predict(X)`, or a function `learner(x, y)` that returns `predict(x)`."""


class LearnerError(InputError):
    """The learner raised, or returned invalid predictions, on the training set `x`, `y` drawn from `seed`."""

    def __init__(self, failure: str, seed: int, x: Any, y: Any) -> None:
        super().__init__(failure, seed, x, y)  # Unpickling passes `args` to the constructor.
        self.failure, self.seed, self.x, self.y = failure, seed, x, y

    def __str__(self) -> str:
        return f"the learner {self.failure}, on the data set with seed {self.seed}"


@dataclass(frozen=True)
class TrainingSet:
    seed: int
    x: Any
    y: Any
    rng: np.random.Generator  # the generator after drawing `x` and `y`


def is_estimator(learner: Learner) -> bool:
    if isinstance(learner, type):
        raise InputError(f"the learner must be an instance: write {learner.__name__}()")
    if hasattr(learner, "fit") and hasattr(learner, "predict"):
        return True
    if not callable(learner):
        raise InputError("the learner must have fit and predict, or be a function learner(x, y) -> predict")
    return False


def ensure_2d(x: Any) -> Any:
    """Reshape a numeric vector into one column, as estimators require. Return other inputs unchanged."""
    return np.asarray(x)[:, None] if len(x.shape) == 1 and np.asarray(x).dtype.kind in "biuf" else x


def get_display_name(learner: Learner) -> str:
    """Return a name for a learner or target without a memory address, so that reports are reproducible."""
    if hasattr(learner, "get_params"):
        return " ".join(repr(learner).split())
    return str(getattr(learner, "__name__", type(learner).__name__))


def draw_dataset_seeds(rng: np.random.Generator, count: int) -> list[int]:
    return [int(seed) for seed in rng.integers(2**53, size=count)]


class _ForkingRandomState(np.random.RandomState):
    """A seeded substitute for `random_state=None`: each copy, as by `clone`, is an independent stream."""

    def __deepcopy__(self, memo: dict[int, Any]) -> _ForkingRandomState:
        return _ForkingRandomState(np.random.PCG64(self.randint(2**63, dtype=np.int64)))


def _copy_with_placeholder(estimator: Learner, placeholder: object) -> Learner:
    """Copy `estimator`, with `placeholder` for each nested `random_state=None`, as in splitters and grids."""
    copies: dict[int, Any] = {}
    estimator = copy.deepcopy(estimator, copies)
    for part in copies.values():
        if getattr(part, "__dict__", {}).get("random_state", placeholder) is None:
            part.random_state = placeholder
    return estimator


class Trainer(ExitStack):
    """Fits fresh copies of a learner, within a `with` block.

    The data set's seed determines the learner's randomness: it seeds each `random_state` that is None, and
    the generator passed to a function with a parameter `rng`.
    """

    def __init__(self, learner: Learner) -> None:
        super().__init__()
        self.is_estimator = is_estimator(learner)
        self.takes_rng = not self.is_estimator and "rng" in inspect.signature(learner).parameters
        self._state_placeholder = object()
        self.checks_parameters = hasattr(learner, "__sklearn_clone__")
        if self.checks_parameters:
            learner = _copy_with_placeholder(learner.__sklearn_clone__(), self._state_placeholder)
        self.learner = learner
        # Warnings are reported once per run. `catch_warnings` is not thread-safe.
        is_main_thread = threading.current_thread() is threading.main_thread()
        self._caught_warnings = (
            self.enter_context(warnings.catch_warnings(record=True)) if is_main_thread else []
        )

    @property
    def warnings(self) -> frozenset[str]:
        return frozenset(f"{w.category.__name__}: {w.message}".splitlines()[0] for w in self._caught_warnings)

    def shape_inputs(self, x: FloatArray) -> Any:
        return ensure_2d(x) if self.is_estimator else x

    def _fit_predictor(self, data: TrainingSet) -> Callable[[Any], Any]:
        # A learner may modify its arguments in place.
        x, y = copy.deepcopy(data.x), data.y.copy()
        if not self.is_estimator:
            return self.learner(x, y, **({"rng": data.rng} if self.takes_rng else {}))  # type: ignore[no-any-return]
        random_state = _ForkingRandomState(np.random.PCG64(data.rng.integers(2**63)))
        fresh = copy.deepcopy(self.learner, {id(self._state_placeholder): random_state})
        fresh.fit(x, y)
        if self.checks_parameters:  # Validation is a large part of a small fit's time.
            self.enter_context(config_context(skip_parameter_validation=True))
            self.checks_parameters = False
        return fresh.predict  # type: ignore[no-any-return]

    def fit_predict(self, data: TrainingSet, x: Any, dtype: type | None = None) -> Array:
        """Train on `data` and return the validated predictions at `x`."""
        try:
            predictor = self._fit_predictor(data)
            if not callable(predictor):
                raise TypeError(f"it must return a function that predicts, not {type(predictor).__name__}")
            predictions: Array = np.asarray(predictor(copy.deepcopy(x)), dtype=dtype)
        except Exception as error:
            raise LearnerError(
                f"raised {type(error).__name__}: {error}", data.seed, data.x, data.y
            ) from error
        count = x.shape[0]
        if predictions.shape not in ((), (count,), (count, 1)):
            failure = f"returned shape {predictions.shape} for {count} points"
        elif predictions.dtype.kind == "f" and not np.isfinite(predictions).all():
            failure = f"predicted {predictions[~np.isfinite(predictions)][0]}".replace("nan", "NaN")
        else:
            return predictions.reshape(-1) if predictions.ndim else np.full(count, predictions)
        raise LearnerError(failure, data.seed, data.x, data.y)


class RunningMoments:
    """Welford's online mean and variance."""

    def __init__(self, size: int) -> None:
        self.count, self.mean, self._sum_of_squares = 0, np.zeros(size), np.zeros(size)

    def add_sample(self, values: FloatArray) -> None:
        self.count += 1
        deviation = values - self.mean
        self.mean += deviation / self.count
        self._sum_of_squares += deviation * (values - self.mean)

    @property
    def variance(self) -> FloatArray:
        return self._sum_of_squares / self.count
