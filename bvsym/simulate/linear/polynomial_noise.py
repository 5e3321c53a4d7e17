"""The variance that noise adds to an unpenalized polynomial fit, where plain sampling has no valid interval.

For degree d, the fit has no fourth moment on fewer than 4 d + 2 points, and a heavy tail on somewhat more. It
commutes with affine maps of the input, so the position and the width of the sample, which cause that tail,
are integrated out exactly. Only its shape is sampled: the spacings of the sorted inputs, scaled to sum to 1.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from math import comb, factorial, lgamma, log, pi, prod

import numpy as np

from bvsym.problem import Normal, Problem
from bvsym.problem.formulas.linear_independence import get_polynomial_degree
from bvsym.simulate.arrays import FloatArray
from bvsym.simulate.sampling.spacings import SpacingMixture, fit_spacing_mixture

MAX_DEGREE = 15
MAX_POINTS = 100


@dataclass(frozen=True)
class PolynomialNoise:
    """The variance of the fit at a random test point, for noise of variance 1, as a function of the shape."""

    degree: int
    point_count: int
    is_normal: bool

    @classmethod
    def from_problem(cls, problem: Problem) -> PolynomialNoise | None:
        """Return None unless the problem is of this kind, with a variance that is finite and heavy-tailed."""
        degree, n = get_polynomial_degree(problem.basis), int(problem.n)
        if problem.noise_variance == 0 or problem.ridge != 0 or problem.fixed_inputs or not degree:
            return None
        is_in_range = degree <= MAX_DEGREE and 2 * degree + 2 <= n <= min(8 * degree - 3, MAX_POINTS)
        return cls(degree, n, isinstance(problem.inputs, Normal)) if is_in_range else None

    def draw_variances(self, mixture: SpacingMixture, rng: np.random.Generator, count: int) -> FloatArray:
        """Return `count` independent, unbiased estimates of the variance."""
        spacings, ratios = mixture.draw_spacings(rng, count)
        return self.compute_variances(spacings) * ratios

    def compute_variances(self, spacings: FloatArray) -> FloatArray:
        """Return the variance for each row of `spacings`, times its density relative to uniform inputs."""
        n, (nodes, weights) = self.point_count, _build_test_rule(self)
        points = np.column_stack([np.zeros(len(spacings)), spacings.cumsum(axis=1)])
        if not self.is_normal:
            return _average_leverage(points, np.tile((1 + nodes) / 2, (len(points), 1)), weights)
        points -= points.mean(axis=1, keepdims=True)
        squares = (points**2).sum(axis=1)
        log_density = log((n - 1) * n**0.5 / 2) + lgamma((n - 1) / 2) - (n - 1) / 2 * np.log(pi * squares)
        return np.asarray(
            _average_leverage(points, np.sqrt(squares)[:, None] * nodes, weights) * np.exp(log_density)
        )


@lru_cache(maxsize=64)
def fit_shape_mixture(noise: PolynomialNoise) -> SpacingMixture:
    """Return the distribution from which to sample shapes.

    If all inputs but one lie within r, an event of probability r^(n - 2), the variance is r^(2 - 2 d). That
    is the heaviest tail left, and the estimates have a finite variance if the concentration is below 2 / d.
    """
    return fit_spacing_mixture(noise.compute_variances, noise.point_count - 1, 1 / max(2, noise.degree))


def _average_leverage(points: FloatArray, tests: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the weighted sum over `tests` of the variance of the fit through each row of `points`.

    Newton's basis on Leja-ordered points keeps the design well conditioned, however they cluster.
    """
    point_count, rows = points.shape[1], np.arange(len(points))
    inputs = np.column_stack([points, tests])
    basis = np.ones((len(points), tests.shape[1], inputs.shape[1]))
    pivots = np.zeros(len(points), dtype=int)
    for degree in range(1, tests.shape[1]):
        values = basis[:, degree - 1] * (inputs - points[rows, pivots, None])
        pivots = abs(values[:, :point_count]).argmax(axis=1)
        basis[:, degree] = values / values[rows, pivots, None]
    design, test_values = basis[..., :point_count], basis[..., point_count:]
    is_regular = np.isfinite(basis).all(axis=(1, 2))  # the others have coincident points in floating point
    gram = np.where(is_regular[:, None, None], design @ design.mT, np.eye(tests.shape[1]))
    leverages = (np.linalg.solve(gram, test_values) * test_values).sum(axis=1)
    return np.asarray(np.where(is_regular, leverages @ weights, 0))


@lru_cache(maxsize=64)
def _build_test_rule(noise: PolynomialNoise) -> tuple[FloatArray, FloatArray]:
    """Return the Gauss rule of d + 1 nodes for the test input, in the coordinate of the sample's shape."""
    even_moments = [_compute_test_moment(noise, order) for order in range(noise.degree + 1)]
    # Chebyshev's algorithm gives the recurrence of the orthogonal polynomials of a symmetric distribution.
    previous, current, ratios = [Fraction(0)] * (len(even_moments) + 1), even_moments, [Fraction(0)]
    for _ in range(noise.degree):
        following = [a - ratios[-1] * b for a, b in zip(current[1:], previous[1:], strict=False)]
        ratios.append(following[0] / current[0])
        previous, current = current, following
    off_diagonal = np.sqrt(np.array(ratios, dtype=float))
    nodes = np.linalg.eigvalsh(np.diag(off_diagonal[1:], -1))
    values = [np.zeros_like(nodes), np.ones_like(nodes)]
    for lower, upper in pairwise(off_diagonal):
        values.append((nodes * values[-1] - lower * values[-2]) / upper)
    return nodes, 1 / np.square(values).sum(axis=0)


def _compute_test_moment(noise: PolynomialNoise, order: int) -> Fraction:
    """Return the moment 2 `order` of the test input's distance from the sample's center, over its width.

    For uniform inputs these are the midrange and half the range. For normal inputs they are the mean and the
    root of the summed squared deviations.
    """
    n = noise.point_count
    if noise.is_normal:
        factors = (Fraction((2 * k - 1) * (n + 1), n * (n - 1 - 2 * k)) for k in range(1, order + 1))
        return prod(factors, start=Fraction(1))
    terms = (
        Fraction(
            comb(2 * order, 2 * k) * factorial(2 * k),
            (2 * order - 2 * k + 1) * factorial(n - 2 * order + 2 * k),
        )
        for k in range(order + 1)
    )
    return n * (n - 1) * factorial(n - 2 - 2 * order) * sum(terms, Fraction(0))
