"""Finite sources of randomness, and standardized random variables on them."""

from collections.abc import Sequence
from math import isqrt
from random import Random

from flint import fmpq

from bvsym.refute.arithmetic.formula import ONE, Scalar, sum_scalars
from bvsym.refute.arithmetic.functions import inverse, root
from bvsym.refute.budget import consume_budget

# Outcome weights. The first two of each list are the simplest.
_GENERAL_WEIGHTS: list[tuple[int, ...]] = [
    (1, 1),
    (1, 1, 1),
    (1, 3),
    (1, 1, 2),
    (1, 1, 1, 1),
    (1, 2, 3),
    (1, 9),
    (1, 2, 3, 4),
    (1, 99),
]
_RATIONAL_ROOT_WEIGHTS: dict[int, list[tuple[int, ...]]] = {
    1: [(1, 1), (1, 4), (1, 4, 4), (1, 9), (1, 1, 1, 1), (1, 100), (1, 4, 1), (1, 6, 1)],
    2: [(1, 1, 1, 1), (1, 4, 4), (4, 9, 36)],
    3: [(1, 1, 1, 1), (1, 4, 4, 16)],
}


def choose_probabilities(random: Random, simple: bool, units: int = 0) -> list[Scalar]:
    """Return the probabilities of a new source that supports `units` standardized variables, mostly rational
    ones.
    """
    if units > max(_RATIONAL_ROOT_WEIGHTS):
        weights = _find_square_weights(units + 1)
    else:
        choices = _RATIONAL_ROOT_WEIGHTS.get(units, _GENERAL_WEIGHTS)
        weights = random.choice(choices[:2] if simple else choices)
    return [fmpq(weight, sum(weights)) for weight in weights]


def make_skewed_probabilities(count: int) -> list[Scalar]:
    """Return `count` distinct probabilities, for which no moment vanishes by symmetry."""
    weights = [2 + k * (k + 2) for k in range(count)]
    return [fmpq(weight, sum(weights)) for weight in weights]


def _find_square_weights(count: int) -> tuple[int, ...]:
    """Return at least `count` ones and fours whose sum is a square."""
    for length in range(count, count + 3):
        for fours in range(length + 1):
            if isqrt(length + 3 * fours) ** 2 == length + 3 * fours:
                return (1,) * (length - fours) + (4,) * fours
    raise AssertionError("a square lies between n and 4n in one of three residues")


def make_standardized_variables(probabilities: Sequence[Scalar]) -> list[list[Scalar]]:
    """Return `len(probabilities) - 1` uncorrelated variables with mean 0 and variance 1."""
    count = len(probabilities)
    consume_budget(4 * count * count)
    roots = [root(probability) for probability in probabilities]
    if count > 2 and all(isinstance(x, fmpq) for x in roots):
        # The reflection that maps the first axis to `roots` maps the other axes to the result.
        normal = [roots[0] - 1, *roots[1:]]
        scale = inverse(roots[0] - 1)
        return [
            [(normal[i] * normal[j] * scale + int(i == j)) * inverse(roots[i]) for i in range(count)]
            for j in range(1, count)
        ]
    basis: list[list[Scalar]] = [[ONE] * count]
    lengths: list[Scalar] = [ONE]
    for _ in range(count - 1):
        # Orthogonal polynomials in the number of the outcome.
        new = [x * -k for k, x in enumerate(basis[-1])]
        for old, length in zip(basis, lengths, strict=True):
            projection = _compute_inner_product(probabilities, new, old) * inverse(length)
            new = [x - y * projection for x, y in zip(new, old, strict=True)]
        basis.append(new)
        lengths.append(_compute_inner_product(probabilities, new, new))
    return [[x * inverse(root(n)) for x in unit] for unit, n in zip(basis[1:], lengths[1:], strict=True)]


def _compute_inner_product(
    probabilities: Sequence[Scalar], xs: Sequence[Scalar], ys: Sequence[Scalar]
) -> Scalar:
    return sum_scalars(p * x * y for p, x, y in zip(probabilities, xs, ys, strict=True))


def rotate_randomly(units: Sequence[Scalar], random: Random, simple: bool) -> list[Scalar]:
    """Return the variables `units` permuted, reflected and, unless `simple`, possibly rotated."""
    rotated = [unit * random.choice((ONE, ONE, -ONE)) for unit in random.sample(list(units), len(units))]
    if len(rotated) > 1 and not simple and random.random() < 0.4:
        a, b = rotated[0], rotated[-1]
        rotated[0], rotated[-1] = (a * 3 + b * 4) * fmpq(1, 5), (a * 4 - b * 3) * fmpq(1, 5)
    return rotated
