"""Conversion of a polynomial with reciprocal atoms to a common denominator."""

from collections.abc import Collection
from typing import NamedTuple

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, ZERO, Atom, Poly
from bvsym.kernel.rules.functions import reciprocal_cancels
from bvsym.kernel.statements import nonzero
from bvsym.prove.prover import Prover
from bvsym.prove.rewriting import Reduction, RewriteStep


class CommonDenominator(NamedTuple):
    """`start` = `scale` * `numerator` + the sum of `steps`; `scale` is a product of reciprocals."""

    start: Poly
    scale: Poly
    numerator: Poly
    steps: list[RewriteStep]

    @property
    def reduction(self) -> Reduction:
        return Reduction(self.start, self.scale * self.numerator, [self.steps] if self.steps else [])


def collect_by_power(poly: Poly, atom: Atom) -> dict[int, Poly]:
    """Map each exponent of `atom` in `poly` to its coefficient."""
    parts: dict[int, Poly] = {}
    for monomial, coefficient in poly.terms.items():
        rest = tuple(factor for factor in monomial if factor[0] != atom)
        parts.setdefault(dict(monomial).get(atom, 0), Poly({})).terms[rest] = coefficient
    return parts


def clear_denominators(
    prover: Prover, poly: Poly, bound_variables: Collection[int] = ()
) -> CommonDenominator:
    """Clear the top-level reciprocals of provably nonzero polynomials that are free of `bound_variables`."""
    theory = prover.theory
    scale, numerator, steps, tried = (
        ONE,
        poly,
        [],
        {a for a in poly.atoms if any(v in bound_variables for v in a[1:])},
    )
    while atoms := [
        a for a in numerator.atoms if theory.get_head(a).kind == AtomKind.RECIPROCAL and a not in tried
    ]:
        atom = max(atoms, key=lambda atom: prover.order.get_weight(atom[0]))
        tried.add(atom)
        (denominator,), inverse = theory.get_bodies(atom), Poly.of(atom)
        cancels = prover.derive_fact(reciprocal_cancels(denominator, ONE))
        if not cancels or cancels.poly != denominator * inverse - 1:
            continue
        parts = collect_by_power(numerator, atom)
        max_power = max(parts)
        theory.consume_budget(len(numerator.terms) * len(denominator.terms) * max_power)
        numerator = Poly.sum(part * denominator ** (max_power - k) for k, part in parts.items())
        corrections = (
            part * inverse ** (k + j) * denominator**j
            for k, part in parts.items()
            for j in range(max_power - k)
        )
        steps.append(RewriteStep.from_fact(cancels, -scale * sum(corrections, ZERO)))
        scale *= inverse**max_power
    return CommonDenominator(poly, scale, numerator, steps)


def cancel_to_lowest_terms(prover: Prover, poly: Poly) -> Poly:
    """Cancel factors of `poly` against its reciprocals. The result is for display and has no proof."""
    inverse = [{f for f in m if prover.theory.get_head(f[0]).kind == AtomKind.RECIPROCAL} for m in poly.terms]
    if any(each != inverse[0] for each in inverse):
        poly = Poly.sum(_cancel_common_factors(prover, Poly(dict([term]))) for term in poly.terms.items())
    return _cancel_common_factors(prover, poly)


def _cancel_common_factors(prover: Prover, poly: Poly) -> Poly:
    number, factors = scalars.factorize(poly)
    powers = dict(factors)
    for inverse in list(powers):
        denominator = scalars.match_argument(prover.theory, inverse, AtomKind.RECIPROCAL)
        for sign in (1, -1) if denominator and prover.prove_statement(nonzero(denominator)) else ():
            if denominator and (times := min(powers[inverse], powers.get(denominator * sign, 0))):
                powers[inverse] -= times
                powers[denominator * sign] -= times
                number *= sign**times
    return Poly.product(part**power for part, power in powers.items()) * number
