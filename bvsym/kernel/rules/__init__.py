"""The primitive inference rules. Importing a module registers its rules."""

from bvsym.kernel.rules import (
    bounds,
    cases,
    definiteness,
    densities,
    functions,
    gaussians,
    integrals,
    limits,
    logic,
    matrices,
    maxima,
    numbers,
    optima,
    order,
    probability,
    sums,
)

__all__ = [
    "bounds",
    "cases",
    "definiteness",
    "densities",
    "functions",
    "gaussians",
    "integrals",
    "limits",
    "logic",
    "matrices",
    "maxima",
    "numbers",
    "optima",
    "order",
    "probability",
    "sums",
]
