"""Least squares and nearest neighbours on one input."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import sympy
from sympy import Expr

from bvsym.errors import InputError
from bvsym.precision import DEFAULT_PRECISION, working_precision
from bvsym.problem.fixed_inputs import evaluate_at_points, format_fixed_inputs, parse_fixed_inputs
from bvsym.problem.formulas.distributions import Distribution, parse_distribution
from bvsym.problem.formulas.parser import X, parse_expressions
from bvsym.problem.formulas.printing import format_formula
from bvsym.problem.formulas.validation import check_defined, check_independent
from bvsym.problem.models import MAX_WEIGHTS, Model, parse_model
from bvsym.problem.settings import (
    Formula,
    collect_parameters,
    parse_formula,
    parse_nonnegative,
    parse_size,
    unify_symbols,
)

type Intercept = Literal["penalized", "free"]


@dataclass(frozen=True)
class Problem:
    """Fit `basis` to `n` noisy values of `target`, minimising squared error plus `ridge` |weights|^2.

    With `neighbor_count` the learner is k nearest neighbours instead, and `basis` is empty. With
    `fixed_inputs` only the test input is drawn from `inputs`. With `free_intercept` the weight of the
    constant function is not penalised. Build one with `Problem.parse`, which checks it.
    """

    target: Expr
    basis: tuple[Expr, ...]
    n: Expr
    inputs: Distribution
    noise_variance: Expr
    ridge: Expr
    fixed_inputs: tuple[Expr, ...] | None = None
    free_intercept: bool = False
    neighbor_count: int | None = None
    model_name: str = field(default="", compare=False)

    @classmethod
    def parse(
        cls,
        target: Formula,
        basis: str | Sequence[Formula] | None = None,
        *,
        model: str | None = None,
        n: Formula | None = None,
        inputs: str | Distribution = "uniform(-1, 1)",
        noise_variance: Formula = 0,
        ridge: Formula = 0,
        fixed_inputs: str | Iterable[Formula] | None = None,
        intercept: Intercept = "penalized",
    ) -> Problem:
        """Parse and check a problem whose arguments are the options of `bvsym exact`."""
        distribution = parse_distribution(str(inputs))
        learner = _parse_learner(basis, model, distribution, fixed_inputs is not None)
        size = None if n is None else parse_size(n, "the number of points n")
        points = None if fixed_inputs is None else parse_fixed_inputs(fixed_inputs, size, distribution)
        if size is None and points is None:
            raise InputError("the number of points n is missing")
        problem = cls(
            parse_formula(target, "the target"),
            learner.basis,
            size if points is None else sympy.Integer(len(points)),
            distribution,
            parse_nonnegative(noise_variance, "the noise variance"),
            parse_nonnegative(ridge, "the ridge penalty"),
            points,
            parse_intercept(intercept),
            learner.neighbor_count,
            learner.name,
        )
        positive = [
            sympy.Symbol(symbol.name, positive=True) for symbol in _find_scale_symbols(distribution.scale)
        ]
        problem = problem.substitute(unify_symbols(*problem.parameters, *positive))
        with working_precision(DEFAULT_PRECISION):
            problem._validate()
        return problem

    def _validate(self) -> None:
        if self.n.is_Symbol and any(item.has(self.n) for item in (self.target, *self.basis)):
            raise InputError(f"the target and the basis cannot depend on the number of points {self.n}")
        if self.neighbor_count is not None:
            if self.ridge != 0 or self.free_intercept:
                raise InputError(
                    f"the model {self.model_name} has no weights, so it takes no ridge or intercept"
                )
            if self.n.is_Integer and self.neighbor_count > self.n:
                raise InputError(
                    f"k = {self.neighbor_count} in knn:K is above the number of points n = {self.n}"
                )
        if self.free_intercept and all(function.has(X) for function in self.basis):
            raise InputError("a free intercept needs a constant function, such as 1, in the basis")
        example = self.instantiate()
        check_defined(example.target, example.inputs, "the target")
        for function in example.basis:
            check_defined(function, example.inputs, "the basis function")
        if example.basis:
            check_independent(example.basis, example.inputs)
        example.evaluate_at_fixed_inputs()

    def evaluate_at_fixed_inputs(self) -> list[tuple[Expr, ...]]:
        """Return the exact values at the fixed inputs of each basis function, and last of the target."""
        points = self.fixed_inputs or ()
        return [evaluate_at_points(formula, points, self.inputs) for formula in (*self.basis, self.target)]

    @property
    def penalty_mask(self) -> tuple[bool, ...]:
        """For each basis function, whether the penalty and the least-norm rule apply to its weight."""
        return tuple(not self.free_intercept or bool(function.has(X)) for function in self.basis)

    def substitute(self, values: Mapping[Expr, Expr]) -> Problem:
        """The problem with `values` in place of its parameters."""
        distribution = type(self.inputs)(*(item.xreplace(values) for item in self.inputs.parameters))
        target, n, noise, ridge, *basis = (
            item.xreplace(values)
            for item in (self.target, self.n, self.noise_variance, self.ridge, *self.basis)
        )
        fixed_inputs = self.fixed_inputs and tuple(point.xreplace(values) for point in self.fixed_inputs)
        return replace(
            self,
            target=target,
            basis=tuple(basis),
            n=n,
            inputs=distribution,
            noise_variance=noise,
            ridge=ridge,
            fixed_inputs=fixed_inputs,
        )

    def get_generic_values(self, keep_n: bool = False) -> dict[Expr, Expr]:
        """Return values for the parameters that satisfy no accidental relation."""
        # Those of the distribution come first and in its order, so that uniform(a, b) gets a < b.
        first = [symbol for item in self.inputs.parameters for symbol in collect_parameters(item)]
        symbols = dict.fromkeys([*first, *self.parameters])
        values = {symbol: sympy.Rational(9 + 5 * index, 13) for index, symbol in enumerate(symbols)}
        if self.n.is_Symbol:
            values[self.n] = self.n if keep_n else sympy.Integer(2 * len(self.basis) + 5)
        return values

    def instantiate(self, keep_n: bool = False) -> Problem:
        return self.substitute(self.get_generic_values(keep_n))

    @property
    def parameters(self) -> tuple[Expr, ...]:
        """The symbols that were left without a value."""
        settings = (self.n, self.noise_variance, self.ridge, *self.inputs.parameters)
        return collect_parameters(self.target, *self.basis, *settings)

    @property
    def underdetermined(self) -> bool:
        """Whether many weights fit equally well, so that the learner takes those of least norm."""
        return bool(self.ridge == 0 and self.n.is_Integer and self.n < len(self.basis))

    def to_json(self) -> dict[str, str]:
        settings = {
            "target": format_formula(self.target),
            "model": self.model_name,
            "basis": ", ".join(map(format_formula, self.basis)),
            "n": format_formula(self.n),
            "inputs": str(self.inputs),
            "fixed_inputs": format_fixed_inputs(self.fixed_inputs, self.inputs) if self.fixed_inputs else "",
            "noise_variance": format_formula(self.noise_variance),
            "ridge": format_formula(self.ridge),
            "intercept": "free" if self.free_intercept else "",
        }
        return {name: text for name, text in settings.items() if text}

    def __str__(self) -> str:
        text = self.to_json()
        points = "1 point" if self.n == 1 else f"{self.n} points"
        if self.fixed_inputs is None:
            data = f"{points} from {self.inputs}"
        else:
            is_grid = text["fixed_inputs"] == "grid"
            data = f"a grid of {points}" if is_grid else f"the inputs {text['fixed_inputs']}"
            data += f", tested on {self.inputs}"
        fit = f"{text['target']} fitted by {self.model_name or f'{{{text["basis"]}}}'} on {data}"
        return fit + describe_settings(self.noise_variance, self.ridge, self.free_intercept)


def describe_settings(noise_variance: Expr, ridge: Expr, free_intercept: bool = False) -> str:
    noise = ", no noise" if noise_variance == 0 else f", noise variance {format_formula(noise_variance)}"
    penalty = "" if ridge == 0 else f", ridge {format_formula(ridge)}"
    return noise + penalty + (", free intercept" if free_intercept else "")


def parse_intercept(intercept: str) -> bool:
    """Return whether the intercept is free."""
    if intercept not in ("penalized", "free"):
        raise InputError(f"the intercept must be 'penalized' or 'free', not {intercept!r}")
    return intercept == "free"


def _find_scale_symbols(scale: Expr) -> list[Expr]:
    """The symbol whose sign the distribution fixes, as that of `s` in normal(0, s)."""
    coefficient, rest = scale.as_coeff_Mul()
    return [rest] if rest.is_Symbol and coefficient > 0 else []


def _parse_learner(
    basis: str | Sequence[Formula] | None,
    model: str | None,
    distribution: Distribution,
    has_fixed_inputs: bool,
) -> Model:
    if (basis is None) == (model is None):
        raise InputError('give either a basis, such as "1, x", or a model, such as M1, poly:3 or knn:5')
    if basis is None:
        return parse_model(str(model), distribution, has_fixed_inputs)
    text = basis if isinstance(basis, str) else ", ".join(map(str, basis))
    functions = parse_expressions(text.strip().lstrip("[{").rstrip("]}"), "the basis")
    if len(functions) > MAX_WEIGHTS:
        raise InputError(f"the basis has more than {MAX_WEIGHTS} functions")
    return Model(functions)
