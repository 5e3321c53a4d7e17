"""Limits of functions of a real variable, and of sequences that extend to one."""

from collections.abc import Sequence

from bvsym.kernel.convergence.asymptotics import Asymptotics
from bvsym.kernel.convergence.laurent import LaurentExpander
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.integrals import divergent
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Atom, Poly
from bvsym.kernel.statements import Inference, Statement, require, rule, zero
from bvsym.kernel.theory import Theory


@rule("the limit follows from the leading terms")
def limit_by_expansion(theory: Theory, limit: Atom, orders: Sequence[int], power: int) -> Inference:
    """Expand each body of `limit` to the corresponding one of `orders`, or by its growth rate for order 0.

    The sides must agree, and on each the number of domain violations must tend to 0.
    The variable is first raised to `power`, which removes roots.
    """
    require(theory.get_head(limit).kind is AtomKind.REAL_LIMIT)
    (t,), bodies = theory.open_atom(limit)
    require(len(orders) == len(bodies) and power > 0)
    divergence = divergent(theory, AtomKind.REAL_LIMIT, (t,), bodies)
    bodies = tuple(theory.substitute(body, {t: variable_poly(t) ** power}) for body in bodies)
    premises: list[Statement] = []
    values = [
        (
            LaurentExpander(theory, t, order, premises) if order else Asymptotics(theory, t, premises)
        ).compute_limit(body)
        for body, order in zip(bodies, orders, strict=True)
    ]
    premises += [*(zero(value - values[0]) for value in values[2::2]), *map(zero, values[1::2])]
    return list(dict.fromkeys(premises)), [zero(Poly.of(limit) - values[0]), zero(divergence)]
