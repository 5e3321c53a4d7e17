"""When an equation that holds almost surely at each point of a continuum holds at all points at once."""

from collections.abc import Collection

from bvsym.kernel.normal_form.algebra import Algebra
from bvsym.kernel.normal_form.atoms import Head
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Poly
from bvsym.terms.term import Kind

_CONTINUOUS_KINDS = frozenset(
    {
        *(AtomKind.SYMBOL, AtomKind.MATRIX, AtomKind.SUM, AtomKind.PRODUCT, AtomKind.MAXIMUM),
        *(AtomKind.ABS, AtomKind.SQRT, AtomKind.EXP, AtomKind.SIN, AtomKind.COS, AtomKind.ERF),
        *(AtomKind.ARCTAN, AtomKind.ARCSIN, AtomKind.SI, AtomKind.CIN, AtomKind.DETERMINANT),
    }
)


def is_separable(algebra: Algebra, poly: Poly, variables: Collection[int] = ()) -> bool:
    """Return whether each random atom of `poly` is continuous in `variables` and in the bound symbols.

    `poly` is then a continuous function of the nonrandom atoms, so countably many points determine it.
    Arbitrary functions are assumed to be continuous.
    """
    for atom in poly.atoms:
        head = algebra.get_head(atom)
        if head.random_symbols and (
            any(v in variables for v in atom[1:]) or _has_bound_symbol(algebra, head)
        ):
            bodies = algebra.get_bodies(atom)
            is_regular = head.kind in (AtomKind.LOG, AtomKind.RECIPROCAL) and _has_no_root(algebra, bodies[0])
            if not (is_regular or head.kind in _CONTINUOUS_KINDS):
                return False
            if not all(is_separable(algebra, body, variables) for body in bodies):
                return False
    return True


def _has_no_root(algebra: Algebra, poly: Poly) -> bool:
    """Return whether `poly` is a sum, with one sign, of products of exponentials."""

    def is_exponential(head: Head) -> bool:
        return head.kind is AtomKind.EXP or (
            head.kind is AtomKind.RECIPROCAL and _has_no_root(algebra, *head.bodies)
        )

    has_one_sign = len({coefficient > 0 for coefficient in poly.terms.values()}) == 1
    return has_one_sign and all(is_exponential(algebra.get_head(atom)) for atom in poly.atoms)


def _has_bound_symbol(algebra: Algebra, head: Head) -> bool:
    if (
        head.kind is AtomKind.SYMBOL
        and head.data.is_bound
        and head.data.kind not in (Kind.NATURAL, Kind.INTEGER)
    ):
        return True
    algebra.consume_budget(1)
    return any(
        _has_bound_symbol(algebra, algebra.get_head(atom)) for body in head.bodies for atom in body.atoms
    )
