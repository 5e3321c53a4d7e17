"""Assumption, instantiation and substitution of equals."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bvsym.kernel.convergence.separability import is_separable
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Poly
from bvsym.kernel.statements import Inference, Statement, require, restrict, rule, zero
from bvsym.kernel.theory import Theory


class Multiple(NamedTuple):
    """`equation` at `values`, times `factor`, summed over `summed`."""

    equation: Poly
    values: Mapping[int, Poly]
    factor: Poly
    summed: Sequence[int]


def _instantiate(theory: Theory, poly: Poly, values: Mapping[int, Poly]) -> Poly:
    for variable, value in values.items():
        require(not theory.get_random_symbols(value))
        if (count := theory.ranges[variable]) is not None:
            require(theory.is_integer(value) and theory.is_nonnegative(value - 1))
            require(theory.is_nonnegative(count - value))
    return theory.substitute(poly, values) if values else poly


@rule()
def assumption(theory: Theory, number: int) -> Inference:
    return [], theory.translate_claim(theory.cite_claim(number))


@rule()
def instantiation(theory: Theory, general: Statement, values: Mapping[int, Poly]) -> Inference:
    return [general], [Statement(general.sign, _instantiate(theory, general.poly, values))]


@rule()
def restriction(_: Theory, indicator: Poly, statement: Statement) -> Inference:
    require(indicator * indicator == indicator)
    return [statement], [restrict(indicator, statement)]


@rule()
def range_case_split(theory: Theory, statement: Statement) -> Inference:
    return [Statement(statement.sign, case) for case in theory.generate_cases(statement.poly)], [statement]


@rule()
def linear_combination(theory: Theory, multiples: Sequence[Multiple]) -> Inference:
    parts = (
        theory.sum_over(_instantiate(theory, m.equation, m.values) * m.factor, *m.summed) for m in multiples
    )
    return [zero(multiple.equation) for multiple in multiples], [zero(Poly.sum(parts))]


@rule()
def sign_transfer(_: Theory, old: Statement, new: Poly) -> Inference:
    return [old, zero(old.poly - new)], [Statement(old.sign, new)]


@rule()
def atom_congruence(
    theory: Theory, kind: AtomKind, data: Any, bound: Sequence[int], old: Sequence[Poly], new: Sequence[Poly]
) -> Inference:
    require(len(old) == len(new))
    if kind in (AtomKind.OPAQUE, AtomKind.OPTIMUM, AtomKind.REAL_LIMIT):
        continuum = [variable for variable in bound if theory.ranges[variable] is None]
        changed = (body for pair in zip(old, new, strict=True) if pair[0] != pair[1] for body in pair)
        require(all(is_separable(theory, body, continuum) for body in changed))
    equal = [zero(before - after) for before, after in zip(old, new, strict=True)]
    return equal, [
        zero(theory.build_atom(kind, data, bound, old) - theory.build_atom(kind, data, bound, new))
    ]
