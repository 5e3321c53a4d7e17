"""The distributions of the input."""

import re
from dataclasses import dataclass

import sympy
from sympy import Expr

from bvsym.errors import InputError
from bvsym.problem.formulas.parser import X, parse_expressions


@dataclass(frozen=True)
class Uniform:
    """Uniform from `low` to `high`: `centre + scale * z`, with z uniform from -1 to 1."""

    low: Expr
    high: Expr

    def __post_init__(self) -> None:
        if (self.high - self.low).is_positive is False:
            raise InputError(f"the interval of {self} is empty: its lower end must come first")

    @property
    def centre(self) -> Expr:
        return (self.low + self.high) / 2

    @property
    def scale(self) -> Expr:
        return (self.high - self.low) / 2

    @property
    def parameters(self) -> tuple[Expr, Expr]:
        return self.low, self.high

    @property
    def support(self) -> tuple[Expr, Expr]:
        return self.low, self.high

    def __str__(self) -> str:
        return f"uniform({self.low}, {self.high})"


@dataclass(frozen=True)
class Normal:
    """Gaussian with mean `centre` and standard deviation `scale`."""

    centre: Expr
    scale: Expr

    def __post_init__(self) -> None:
        if self.scale.is_positive is False:
            raise InputError(f"the standard deviation of {self} must be positive")

    @property
    def parameters(self) -> tuple[Expr, Expr]:
        return self.centre, self.scale

    @property
    def support(self) -> tuple[Expr, Expr]:
        return -sympy.oo, sympy.oo

    def __str__(self) -> str:
        return f"normal({self.centre}, {self.scale})"


Distribution = Uniform | Normal

_DISTRIBUTIONS: dict[str, type[Distribution]] = {
    "uniform": Uniform,
    "u": Uniform,
    "normal": Normal,
    "gaussian": Normal,
}


def parse_distribution(text: str) -> Distribution:
    """Parse `uniform(a, b)` or `normal(mean, standard deviation)`."""
    match = re.fullmatch(r"(\w+)\s*[(\[](.*)[)\]]", text.strip())
    if match and match[1].lower() in _DISTRIBUTIONS:
        numbers = parse_expressions(match[2], "the input distribution's parameters")
        if len(numbers) == 2 and not any(number.has(X) for number in numbers):
            return _DISTRIBUTIONS[match[1].lower()](*numbers)
    raise InputError(f"the inputs {text!r} must be uniform(a, b) or normal(mean, standard deviation)")
