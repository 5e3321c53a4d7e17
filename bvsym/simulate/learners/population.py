"""The data-generating process for any learner: a target, an input distribution and a noise variance."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from sympy import Dummy, Expr, IndexedBase, Integer, Symbol

from bvsym.errors import InputError
from bvsym.problem import Distribution, X, compile_numpy_function, parse_distribution, parse_expression
from bvsym.problem.fixed_inputs import format_fixed_inputs, parse_fixed_inputs
from bvsym.problem.formulas.printing import format_formula
from bvsym.problem.settings import Formula, parse_nonnegative, parse_size
from bvsym.simulate.arrays import FloatArray
from bvsym.simulate.learners.training import TrainingSet, get_display_name
from bvsym.simulate.linear.models import MAX_ENTRIES
from bvsym.simulate.sampling.samplers import InputSampler, reject_free_symbols
from bvsym.simulate.sampling.sobol import MAX_DIMENSIONS, generate_sobol_batches

_DISTRIBUTION_SEPARATOR = re.compile(r"(?<=[)\]])\s*[,;]\s*(?=uniform|normal)")

type Target = Formula | Callable[[FloatArray], Any]
type Sampler = Callable[[np.random.Generator, int], Any]
type Inputs = str | Distribution | Sequence[str | Distribution] | Sampler
"""One distribution gives inputs of shape (n,), a list gives (n, d), and `inputs(rng, n)` may give either."""


def _compile_target(text: str, dimension: int, has_single_input: bool) -> Callable[[FloatArray], FloatArray]:
    """Compile `text`, a formula in x, or in x1, x2 and so on for several inputs."""
    if not dimension:
        raise InputError("if `inputs` is a function, `target` must be a function too")
    columns = IndexedBase(X, real=True)
    indices = range(0 if has_single_input else dimension)
    names = {f"{prefix}{index + 1}": columns[index] for index in indices for prefix in ("x", "x_")}
    formula = parse_expression(text, "the target", names)
    symbols = formula.xreplace({column: Dummy(real=True) for column in names.values()}).atoms(Symbol)
    if X in symbols and not has_single_input:
        raise InputError(f"with {dimension} distributions the inputs are named x1 to x{dimension}, not x")
    reject_free_symbols([symbol for symbol in symbols - {X} if not symbol.is_Dummy])
    return compile_numpy_function(formula) if symbols else lambda x: np.full(len(x), float(formula))


class Population:
    def __init__(
        self,
        target: Target,
        *,
        n: Formula | None = None,
        inputs: Inputs = "uniform(-1, 1)",
        noise_variance: Formula = 0,
        fixed_inputs: str | Iterable[Formula] | None = None,
    ) -> None:
        size = None if n is None else parse_size(n, "the number of points n")
        self.noise_variance = parse_nonnegative(noise_variance, "the noise variance")
        if isinstance(inputs, str) and len(listed := _DISTRIBUTION_SEPARATOR.split(inputs)) > 1:
            inputs = listed
        self.has_single_input = isinstance(inputs, str | Distribution)
        self.sampler: Sampler | None = None
        self.distributions: list[Distribution] = []
        if callable(inputs):
            self.sampler, inputs_name = inputs, get_display_name(inputs)
        else:
            texts = map(str, [inputs] if isinstance(inputs, str | Distribution) else inputs)
            self.distributions = [parse_distribution(text) for text in texts]
            inputs_name = ", ".join(map(str, self.distributions))
            if not 1 <= len(self.distributions) <= MAX_DIMENSIONS:
                raise InputError(
                    f"`inputs` must be 1 to {MAX_DIMENSIONS} distributions, or a function (rng, n)"
                )
        self.input_samplers = list(map(InputSampler.from_distribution, self.distributions))
        self.fixed_inputs, points = None, None
        if fixed_inputs is not None:
            if not self.has_single_input:
                raise InputError("argument `fixed_inputs` requires a single input distribution")
            points = parse_fixed_inputs(fixed_inputs, size, self.distributions[0])
            self.fixed_inputs, size = np.array(points, dtype=float), Integer(len(points))
        if size is None:
            raise InputError("the number of points n is missing")
        reject_free_symbols(size.free_symbols | self.noise_variance.free_symbols)
        self.target_formula: str | None = None
        if callable(target) and not isinstance(target, Expr):
            self._target, target_name = target, get_display_name(target)
        else:
            self.target_formula = target_name = str(target)
            self._target = _compile_target(target_name, len(self.distributions), self.has_single_input)
        self.n, self.deviation = int(size), float(self.noise_variance) ** 0.5
        if self.n * max(len(self.input_samplers), 1) > MAX_ENTRIES:
            raise InputError(f"a simulated data set has at most {MAX_ENTRIES:,} entries")
        self.settings = {
            "target": target_name,
            "n": str(self.n),
            "inputs": inputs_name,
            "noise_variance": format_formula(self.noise_variance),
        }
        if points is not None:
            self.settings["fixed_inputs"] = format_fixed_inputs(points, self.distributions[0])

    def _transform_uniforms(self, uniforms: FloatArray) -> FloatArray:
        columns = [
            sampler.to_inputs(sampler.to_standard(row))
            for sampler, row in zip(self.input_samplers, uniforms, strict=True)
        ]
        return columns[0] if self.has_single_input else np.column_stack(columns)

    def _draw_inputs(self, rng: np.random.Generator, count: int) -> FloatArray:
        if self.sampler is None:
            return self._transform_uniforms(rng.random((len(self.input_samplers), count)))
        x = np.asarray(self.sampler(rng, count), dtype=float)
        if x.shape[:1] != (count,):
            raise InputError(f"inputs(rng, {count}) must return {count} rows, and returned shape {x.shape}")
        return x

    def draw_test_inputs(self, rng: np.random.Generator, count: int) -> FloatArray:
        """Draw `count` inputs, a power of two, as Sobol points if the distribution is known."""
        if self.sampler is not None:
            return self._draw_inputs(rng, count)
        return self._transform_uniforms(
            next(generate_sobol_batches(rng, len(self.input_samplers), 0, count, count))
        )

    def evaluate_target(self, x: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):
            values = np.array(self._target(x), dtype=float)
        if values.shape not in ((len(x),), (len(x), 1)):
            raise InputError(
                f"the target must give one value for each of {len(x)} rows, not shape {values.shape}"
            )
        return values.reshape(-1)

    def evaluate_finite_target(self, x: FloatArray) -> FloatArray:
        values = self.evaluate_target(x)
        if not np.isfinite(values).all():
            raise InputError(f"the target has no finite real value at x = {x[~np.isfinite(values)][0]}")
        return values

    def draw(self, seed: int) -> TrainingSet:
        """Draw the training set for `seed`, such as the one in a `LearnerError`."""
        rng = np.random.default_rng(seed)
        x = self._draw_inputs(rng, self.n) if self.fixed_inputs is None else self.fixed_inputs
        return TrainingSet(
            seed, x, self.evaluate_finite_target(x) + rng.normal(0, self.deviation, self.n), rng
        )
