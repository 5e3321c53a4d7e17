"""Ways to use the kernel's laws. Importing a module registers its tactics."""

from bvsym.prove.tactics import (
    completion,
    densities,
    equations,
    expectations,
    forms,
    functions,
    indicators,
    inequalities,
    integrals,
    matrices,
    numbers,
    optima,
    powers,
    signs,
    solving,
    sums,
)

__all__ = [
    "completion",
    "densities",
    "equations",
    "expectations",
    "forms",
    "functions",
    "indicators",
    "inequalities",
    "integrals",
    "matrices",
    "numbers",
    "optima",
    "powers",
    "signs",
    "solving",
    "sums",
]
