"""The VC generalisation bound, which applies to 0-1 loss and not to squared error."""

from bisect import bisect_left

import sympy
from flint import arb
from sympy import Expr

from bvsym.errors import InputError
from bvsym.exact.numbers import Number, check_digits, digits_to_bits
from bvsym.precision import working_precision
from bvsym.problem import Quantity, Status
from bvsym.problem.formulas.enclosures import to_ball
from bvsym.problem.settings import Formula, parse_formula, parse_size

_MAX_SAMPLE_SIZE = 10**18


def vc_bound(n: Formula, vc_dimension: Formula, delta: Formula = 0.05, digits: int = 15) -> Quantity:
    """The gap that, with probability 1 - `delta`, no classifier's test error exceeds its training error by:
    sqrt(8 / n * log(4 * ((2 n)^d + 1) / delta)).
    """
    size, dimension = (
        _parse_integer(n, "the number of points n"),
        _parse_integer(vc_dimension, "the VC dimension"),
    )
    with working_precision(digits_to_bits(check_digits(digits)) + 60):
        return Number(
            _compute_bound(size, dimension, _parse_probability(delta, "delta")), Status.CERTIFIED
        ).to_quantity(digits)


def vc_sample_size(epsilon: Formula, vc_dimension: Formula, delta: Formula = 0.05) -> int:
    """The least n for which `vc_bound` is at most `epsilon`."""
    dimension, tolerance, failure_probability = (
        _parse_integer(vc_dimension, "the VC dimension"),
        _parse_probability(epsilon, "epsilon"),
        _parse_probability(delta, "delta"),
    )
    with working_precision(300):
        sizes = range(1, _MAX_SAMPLE_SIZE)
        index = bisect_left(
            sizes,
            True,
            key=lambda n: bool(_compute_bound(n, dimension, failure_probability) <= to_ball(tolerance)),
        )
    if index == len(sizes):
        raise InputError("the bound asks for more than 10^18 points")
    return sizes[index]


def _compute_bound(n: int, dimension: int, delta: Expr) -> arb:
    return (8 * (4 * (arb(2 * n) ** dimension + 1) / to_ball(delta)).log() / n).sqrt()


def _parse_integer(value: Formula, description: str) -> int:
    size = parse_size(value, description)
    if not isinstance(size, sympy.Integer):
        raise InputError(f"{description} must be a number, not {value!r}")
    return int(size)


def _parse_probability(value: Formula, description: str) -> Expr:
    probability = parse_formula(value, description)
    if not (probability.is_number and 0 < probability < 1):
        raise InputError(f"{description} must lie between 0 and 1, not {value!r}")
    return probability
