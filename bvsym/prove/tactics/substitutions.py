"""Forward rules that change the variable of an integral, or the order of two integrals."""

from collections.abc import Iterator
from typing import NamedTuple

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.integrals import get_infinity_sign, infinity, is_arbitrary_function
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Atom, Poly
from bvsym.kernel.rules.integrals import Interval, change_of_variable, integration_order
from bvsym.kernel.statements import Application, nonnegative, positive
from bvsym.prove.antiderivatives import get_coefficients, try_differentiate
from bvsym.prove.denominators import collect_by_power
from bvsym.prove.prover import Prover, register_forward_rule
from bvsym.prove.tactics.integrals import add_rule_for_atom, open_integral, simplify_on_interval


class _Substitution(NamedTuple):
    """A monotone `mapping` from x to y, its `inverse`, and the images of the ends of the interval."""

    mapping: Poly
    inverse: Poly
    side: int
    ends: list[Poly]


def _generate_arguments(prover: Prover, body: Poly, x: int) -> Iterator[tuple[Poly, bool]]:
    """Yield the arguments of exponentials and arbitrary functions, each with whether it is the latter."""
    theory = prover.theory
    for atom in (atom for atom in body.atoms if x in atom[1:]):
        kind, bodies = theory.get_head(atom).kind, theory.get_bodies(atom)
        varying = [argument for argument in bodies if x in argument.variables]
        if kind is AtomKind.RECIPROCAL:
            yield from _generate_arguments(prover, bodies[0], x)
        elif len(varying) == 1 and (kind is AtomKind.EXP or is_arbitrary_function(theory, atom)):
            yield varying[0], kind is not AtomKind.EXP


def _generate_substitutions(prover: Prover, body: Poly, source: Interval, y: Poly) -> Iterator[_Substitution]:
    theory, x = prover.theory, variable_poly(source.x)
    far, ends = infinity(theory), source[1:]
    log_x, reciprocal_x = scalars.log(theory, x), scalars.reciprocal(theory, x)

    def map_ends(mapping: Poly, at_zero: Poly | None, side: int) -> list[Poly]:
        return [
            end * side
            if get_infinity_sign(theory, end)
            else (at_zero if not end and at_zero else theory.substitute(mapping, {source.x: end}))
            for end in ends
        ]

    arguments = list(dict.fromkeys(_generate_arguments(prover, body, source.x)))
    if any(argument == x and is_arbitrary for argument, is_arbitrary in arguments):
        return
    for argument, is_arbitrary in arguments:
        varying = Poly({tuple(f for f in m if source.x in f[0][1:]): 1 for m in argument.terms})
        if line := get_coefficients(argument, source.x, 1):
            for side in (1, -1) if is_arbitrary else ():
                if prover.prove_statement(positive(line[1] * side)):
                    inverse = (y - line[0]) * scalars.reciprocal(theory, line[1])
                    yield _Substitution(argument, inverse, side, map_ends(argument, None, side))
        elif get_infinity_sign(theory, source.start) or not prover.prove_statement(nonnegative(source.start)):
            continue
        elif varying == log_x * log_x or (is_arbitrary and argument == log_x):
            yield _Substitution(log_x, scalars.exp(theory, y), 1, map_ends(log_x, -far, 1))
        elif varying == reciprocal_x:
            start, stop = map_ends(reciprocal_x, far, 0)
            yield _Substitution(reciprocal_x, scalars.reciprocal(theory, y), -1, [start, stop])
        elif varying == x * x and (is_arbitrary or log_x.atoms[0][0] in prover.order.collect_heads(body)):
            yield _Substitution(x * x, scalars.sqrt(theory, y), 1, map_ends(x * x, None, 1))


def _generate_changes_of_variable(prover: Prover, atom: Atom) -> Iterator[Application]:
    theory, (body, source) = prover.theory, open_integral(prover, atom)
    y = theory.create_variable(None)
    for mapping, inverse, side, ends in _generate_substitutions(prover, body, source, variable_poly(y)):
        start, stop = ends[::side]
        target = Interval(y, start, stop)
        image = theory.substitute(body, {source.x: inverse}) * try_differentiate(theory, inverse, y) * side
        yield change_of_variable(
            source, body, mapping, side, target, simplify_on_interval(prover, image, target)
        )


@register_forward_rule(AtomKind.INTEGRAL, order=50)
def substitute_variable(prover: Prover, atom: Atom) -> bool:
    return any(add_rule_for_atom(prover, atom, each) for each in _generate_changes_of_variable(prover, atom))


@register_forward_rule(AtomKind.DIVERGENT, order=15)
def substitute_variable_for_convergence(prover: Prover, atom: Atom) -> bool:
    is_integral = prover.theory.get_head(atom).data is AtomKind.INTEGRAL
    return is_integral and substitute_variable(prover, atom)


@register_forward_rule(AtomKind.INTEGRAL, order=28)
def exchange_integrals(prover: Prover, atom: Atom) -> None:
    """Relate a double integral to the one in the other order, which may simplify further."""
    theory, (body, outer) = prover.theory, open_integral(prover, atom)
    nested = [inner for inner in body.atoms if theory.get_head(inner).kind is AtomKind.INTEGRAL]
    if len(nested) == 1 and (cofactor := collect_by_power(body, nested[0]).get(1)):
        inner_body, inner = open_integral(prover, nested[0])
        prover.add_facts(prover.apply_rule(integration_order(outer, inner, cofactor * inner_body)))
