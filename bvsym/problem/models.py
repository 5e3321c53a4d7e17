"""Named models: short names for common bases, and k nearest neighbours."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import sympy
from sympy import Expr

from bvsym.errors import InputError
from bvsym.problem.formulas.distributions import Distribution, Normal
from bvsym.problem.formulas.parser import FUNCTIONS, X
from bvsym.problem.settings import parse_formula

MAX_WEIGHTS = 41

type Basis = tuple[Expr, ...]


@dataclass(frozen=True)
class Model:
    """A basis or, with `neighbor_count`, k nearest neighbours. `name` is empty for a basis given in full."""

    basis: Basis = ()
    neighbor_count: int | None = None
    name: str = ""


def parse_model(text: str, distribution: Distribution, has_fixed_inputs: bool) -> Model:
    """Parse a name such as `M1` or `spline:3:4`, for inputs from `distribution`."""
    name = re.sub(r"^m(?=[0-9])", "poly:", "".join(text.lower().split()))
    family, *fields = name.split(":")
    if family not in _FIELD_NAMES:
        raise InputError(f"unknown model {text!r}: use M0, M1, {', '.join(map(_format_usage, _FIELD_NAMES))}")
    if len(fields) != len(_FIELD_NAMES[family]):
        raise InputError(f"the model {text!r} must have the form {_format_usage(family)}")

    def parse_count(index: int, minimum: int) -> int:
        if not re.fullmatch(r"[0-9]{1,13}", fields[index]) or int(fields[index]) < minimum:
            field = f"{_FIELD_NAMES[family][index]} in the model {_format_usage(family)}"
            raise InputError(f"{field} must be an integer from {minimum}, not {fields[index]!r}")
        return int(fields[index])

    def check_size(size: int) -> int:
        if size > MAX_WEIGHTS:
            raise InputError(
                f"the model {name} has {size} weights, above the limit of {MAX_WEIGHTS} (degree 40)"
            )
        return size

    def divide_range(count: int) -> list[Expr]:
        return get_grid(distribution, count, f"the model {name}")

    match family:
        case "knn":
            return Model(neighbor_count=parse_count(0, 1), name=name)
        case "poly":
            return Model(tuple(X**power for power in range(check_size(parse_count(0, 0) + 1))))
        case "legendre":
            score = (X - distribution.centre) / distribution.scale
            basis = [sympy.legendre(k, score).expand() for k in range(check_size(parse_count(0, 0) + 1))]
        case "fourier":
            low, high = divide_range(2)
            angles = [
                2 * sympy.pi * k * X / (high - low)
                for k in range(1, check_size(2 * parse_count(0, 0) + 1) // 2 + 1)
            ]
            basis = [sympy.S.One, *[*(sympy.sin(angle), sympy.cos(angle)) for angle in angles]]
        case "rbf":
            width = parse_formula(fields[1], "WIDTH in the model rbf:COUNT:WIDTH")
            if not (width.is_number and width > 0):
                raise InputError(f"WIDTH in the model rbf:COUNT:WIDTH must be positive, not {fields[1]!r}")
            centres = divide_range(check_size(parse_count(0, 1) + 1) - 1)
            basis = [sympy.S.One, *(sympy.exp(-((X - centre) ** 2) / (2 * width**2)) for centre in centres)]
        case "bins":
            step = _get_step_function(has_fixed_inputs)
            steps = [step(X - edge) for edge in divide_range(check_size(parse_count(0, 1)) + 1)[1:-1]]
            basis = [left - right for left, right in pairwise([sympy.S.One, *steps, sympy.S.Zero])]
        case _:
            degree, knot_count = parse_count(0, 0), parse_count(1, 0)
            check_size(degree + 1 + knot_count)
            ramp = FUNCTIONS["relu"] if degree else _get_step_function(has_fixed_inputs)
            powers = (ramp(X - knot) ** max(degree, 1) for knot in divide_range(knot_count + 2)[1:-1])
            basis = [*(X**power for power in range(degree + 1)), *powers]
    return Model(tuple(basis), name=name)


def get_grid(distribution: Distribution, count: int, description: str) -> list[Expr]:
    """Return `count` equally spaced points from end to end of a uniform range; a single one is its centre."""
    if isinstance(distribution, Normal):
        raise InputError(f"{description} needs uniform inputs, because {distribution} has no ends")
    if count == 1:
        return [distribution.centre]
    return [distribution.low + 2 * distribution.scale * index / (count - 1) for index in range(count)]


_FIELD_NAMES = frozendict(
    poly=("K",),
    legendre=("K",),
    fourier=("K",),
    rbf=("COUNT", "WIDTH"),
    bins=("COUNT",),
    spline=("DEGREE", "KNOTS"),
    knn=("K",),
)


def _format_usage(family: str) -> str:
    return ":".join((family, *_FIELD_NAMES[family]))


def _get_step_function(has_fixed_inputs: bool) -> Callable[[Expr], Expr]:
    """A fixed input may lie on an edge. It then belongs to the bin on the right, where `step` gives 1/2."""
    if has_fixed_inputs:
        return lambda z: 1 + (sympy.sign(z) - sympy.sign(z) ** 2) / 2
    return FUNCTIONS["step"]
