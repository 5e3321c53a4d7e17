"""Composite Gauss-Legendre rules in floating point."""

from functools import cache

import numpy as np
from flint import arb
from numpy.polynomial import legendre
from numpy.typing import NDArray
from sympy import Expr, S

from bvsym.exact.integration import enclose_products, get_gauss_rule
from bvsym.problem import Distribution

_MAX_RELATIVE_ERROR = 1e-11

type Floats = NDArray[np.float64]


@cache
def get_unit_rule(count: int) -> tuple[Floats, Floats]:
    """Return the nodes and weights of the Gauss-Legendre rule on [0, 1]."""
    nodes, weights = (np.array(row, dtype=float)[::-1] for row in get_gauss_rule(count, 64))
    return (nodes + 1) / 2, weights / 2


def place_nodes(edges: Floats, count: int) -> tuple[Floats, Floats]:
    """Return nodes and weights of shape (..., panels, `count`) for the panels along the last axis."""
    offsets, weights = get_unit_rule(count)
    widths = np.diff(edges)[..., None]
    return edges[..., :-1, None] + widths * offsets, widths * weights


def integrate_cumulatively(terms: Floats) -> Floats:
    """Return the integral up to each node, from `terms`: the values times the weights of `place_nodes`."""
    totals = terms.sum(axis=-1)
    preceding = np.zeros_like(totals)
    np.cumsum(totals[..., :-1], axis=-1, out=preceding[..., 1:])
    return np.asarray(preceding[..., None] + terms @ _get_integration_matrix(terms.shape[-1]))


@cache
def _get_integration_matrix(count: int) -> Floats:
    """Return the matrix that maps weighted values to the integrals of their interpolant up to each node."""
    nodes = 2 * get_unit_rule(count)[0] - 1
    coefficients = legendre.legvander(nodes, count - 1) * (np.arange(count) + 0.5)
    integrals = legendre.legval(nodes, legendre.legint(np.eye(count), lbnd=-1))
    return np.asarray(coefficients @ integrals)


def matches_enclosures(formula: Expr, distribution: Distribution, values: Floats, masses: Floats) -> bool:
    """Whether a rule with these `values` of `formula` and probabilities `masses` gives its first two moments.

    That fails if the rule misses a feature, or if the formula overflows or cancels in floating point.
    """
    enclosures = enclose_products([formula], [S.One, formula], distribution, 128)
    for power, enclosure in enumerate(() if enclosures is None else enclosures.entries(), 1):
        terms = masses * values**power
        tolerance = _MAX_RELATIVE_ERROR * abs(terms).sum()
        if not (np.isfinite(tolerance) and enclosure.overlaps(arb(terms.sum(), tolerance))):
            return False
    return True
