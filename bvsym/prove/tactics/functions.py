"""Forward rules for scalar functions, and congruence rewriting inside atoms."""

from fractions import Fraction
from math import gcd, lcm

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import VALUE, variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, Atom, Poly
from bvsym.kernel.rules.functions import (
    absolute_of_nonnegative,
    angle_sum,
    exp_of_log,
    exp_of_multiple,
    log_of_product,
    log_of_product_over,
    power_of_positive,
    product_factor_extraction,
    pythagorean_identity,
    reciprocal_cancels,
    root_squared,
)
from bvsym.kernel.rules.logic import atom_congruence
from bvsym.kernel.statements import Sign, nonzero
from bvsym.prove.denominators import clear_denominators
from bvsym.prove.derived_rules import derive_absolute_squared, derive_nonzero_factors
from bvsym.prove.prover import Prover, StateKey, register_forward_rule
from bvsym.prove.rewriting import Reduction

_MULTIPLICATIVE = (
    AtomKind.RECIPROCAL,
    AtomKind.ABS,
    AtomKind.SQRT,
    AtomKind.LOG,
    AtomKind.PRODUCT,
    AtomKind.INVERSE,
    AtomKind.DETERMINANT,
)
_WITH_BODIES = (
    *scalars.FUNCTIONS,
    *(
        AtomKind.SYMBOL,
        AtomKind.OPAQUE,
        AtomKind.MATRIX,
        AtomKind.ZERO,
        AtomKind.POSITIVE,
        AtomKind.PRODUCT,
        AtomKind.INTEGRAL,
        AtomKind.LIMIT,
        AtomKind.OPTIMUM,
        AtomKind.DIVERGENT,
        AtomKind.ARCCOS,
        AtomKind.GAMMA,
        AtomKind.FLOOR,
        AtomKind.CEIL,
        AtomKind.FUNCTION,
        AtomKind.MAXIMUM,
    ),
    *(
        AtomKind.DETERMINANT,
        AtomKind.MIN_EIGENVALUE,
        AtomKind.INVERSE,
        AtomKind.ROOT,
        AtomKind.MATRIX_POWER,
        AtomKind.EXPECTATION,
        AtomKind.GIVEN,
        AtomKind.EVENT,
    ),
)

_UNITS = StateKey[dict[int, set[Fraction]]](dict)  # the multiples of each argument visited so far


def _reduce_to_common_denominator(prover: Prover, body: Poly, bound_variables: tuple[int, ...]) -> Reduction:
    first = prover.reduce(body)
    fraction = clear_denominators(prover, first.normal, bound_variables).reduction
    return Reduction(body, fraction.normal, first.rounds + fraction.rounds)


@register_forward_rule(*_WITH_BODIES, order=20)
def simplify_arguments(prover: Prover, atom: Atom) -> bool:
    theory = prover.theory
    head, (bound, bodies) = theory.get_head(atom), theory.open_atom(atom)
    if head.kind in _MULTIPLICATIVE:
        bound_variables = () if head.kind == AtomKind.PRODUCT else bound
        reductions = [_reduce_to_common_denominator(prover, body, bound_variables) for body in bodies]
    else:
        reductions = [prover.reduce(body) for body in bodies]
    new = tuple(reduction.normal for reduction in reductions)
    if new == bodies:
        return False
    if head.kind in (AtomKind.RECIPROCAL, AtomKind.LOG) and (
        apart := prover.prove_statement(nonzero(bodies[0]))
    ):
        prover.add_facts([reductions[0].rewrite_forward(apart)])
    using = [reduction.fact for reduction in reductions]
    facts = prover.apply_rule(atom_congruence(head.kind, head.data, bound, bodies, new), using=using)
    return any(fact.poly for fact in facts) and prover.add_facts(facts, Poly.of(atom))


@register_forward_rule(AtomKind.RECIPROCAL)
def cancel_reciprocal(prover: Prover, atom: Atom) -> None:
    (denominator,) = prover.theory.get_bodies(atom)
    if (
        not prover.add_facts(prover.apply_rule(reciprocal_cancels(denominator, ONE)), general=bool(atom[1:]))
        and len(atom) == 3
    ):
        apart = 1 - prover.theory.indicate_zero(Poly.of((0, atom[1])) - Poly.of((0, atom[2])))
        prover.add_facts(prover.apply_rule(reciprocal_cancels(denominator, apart)))


@register_forward_rule(AtomKind.RECIPROCAL, order=55)
def simplify_squared_reciprocal(prover: Prover, atom: Atom) -> None:
    """Rewrite the square of the reciprocal of a root or an absolute value."""
    (denominator,) = prover.theory.get_bodies(atom)
    if denominator.atom and prover.theory.get_head(denominator.atom).kind in (AtomKind.SQRT, AtomKind.ABS):
        square = prover.reduce(denominator**2)
        congruence = atom_congruence(AtomKind.RECIPROCAL, None, (), [square.start], [square.normal])
        prover.add_facts(prover.apply_rule(congruence, using=[square.fact]), Poly.of(atom) ** 2)


@register_forward_rule(AtomKind.ABS)
def simplify_absolute_value(prover: Prover, atom: Atom) -> None:
    (argument,) = prover.theory.get_bodies(atom)
    sides = (prover.apply_rule(absolute_of_nonnegative(side)) for side in (argument, -argument))
    if any(prover.add_facts(facts, Poly.of(atom)) for facts in sides):
        return
    for fact in [
        fact for fact in prover.sign_facts if len(fact.poly.terms) == 1 and fact.sign is not Sign.NONZERO
    ]:
        if atom[0] in prover.order.collect_heads(scalars.absolute(prover.theory, fact.poly)):
            prover.add_facts(prover.apply_rule(absolute_of_nonnegative(fact.poly)))
    square = prover.reduce(argument * argument)
    if square.normal.constant is not None:
        facts = prover.apply_rule(
            atom_congruence(AtomKind.SQRT, None, (), [square.start], [square.normal]), using=[square.fact]
        )
        prover.add_facts(facts, Poly.of(atom))
    else:
        prover.add_facts(derive_absolute_squared(prover, atom), Poly.of(atom) ** 2)


@register_forward_rule(AtomKind.SQRT)
def add_square_of_root(prover: Prover, atom: Atom) -> None:
    prover.add_facts(prover.apply_rule(root_squared(*prover.theory.get_bodies(atom))), Poly.of(atom) ** 2)


@register_forward_rule(AtomKind.LOG, order=10)
def split_logarithm(prover: Prover, atom: Atom) -> bool:
    theory = prover.theory
    number, factors = scalars.factorize(theory.get_bodies(atom)[0])
    if len(factors) > 1 or (factors and abs(number) != 1):
        parts = [Poly.of(number), *(part**power for part, power in factors)]
        return prover.add_facts(prover.apply_rule(log_of_product(parts)), Poly.of(atom))
    inner = factors[0][0].atom if factors else None
    if inner and theory.get_head(inner).kind == AtomKind.PRODUCT:
        (index,), (body,) = theory.open_atom(inner)
        nonzero_product = prover.prove_statement(nonzero(Poly.of(inner)))
        prover.add_facts(
            derive_nonzero_factors(prover, body, index, nonzero_product) if nonzero_product else []
        )
        return prover.add_facts(prover.apply_rule(log_of_product_over(body, index)), Poly.of(atom))
    return False


@register_forward_rule(AtomKind.EXP, order=15)
def simplify_exp_of_log(prover: Prover, atom: Atom) -> None:
    (exponent,) = prover.theory.get_bodies(atom)
    argument = scalars.match_argument(prover.theory, exponent.primitive, AtomKind.LOG)
    if argument is not None and exponent.content in (1, Fraction(1, 2)):
        facts = prover.apply_rule(exp_of_log(argument))
        prover.add_facts([fact for fact in facts if atom in fact.poly.atoms], Poly.of(atom))


@register_forward_rule(AtomKind.EXP, AtomKind.SIN, AtomKind.COS)
def rewrite_to_common_unit(prover: Prover, atom: Atom) -> None:
    """Rewrite functions of x/2 and x/3 in terms of functions of x/6."""
    theory = prover.theory
    (angle,), exponential = theory.get_bodies(atom), theory.get_head(atom).kind == AtomKind.EXP
    if not exponential:
        prover.add_facts(
            prover.apply_rule(pythagorean_identity(angle)), scalars.cosine_and_sine(theory, angle)[1] ** 2
        )
    primitive = angle.primitive
    shape = theory.intern_atom(AtomKind.KEY, ("unit", exponential), (), [primitive])[0]
    units = prover.get_state(_UNITS).setdefault(shape, set())
    if exponential and scalars.match_argument(theory, primitive, AtomKind.LOG) is not None:
        units.add(Fraction(1))
    units.add(angle.content)
    least = Fraction(gcd(*(unit.numerator for unit in units)), lcm(*(unit.denominator for unit in units)))
    for unit in sorted(unit for unit in units if least < unit <= 24 * least):
        if not exponential:
            facts = prover.apply_rule(angle_sum(primitive * least, primitive * (unit - least)))
            for fact, lead in zip(facts, scalars.cosine_and_sine(theory, primitive * unit), strict=True):
                prover.add_facts([fact], lead)
        else:
            facts = prover.apply_rule(exp_of_multiple(primitive * least, int(unit / least)))
            prover.add_facts(facts, scalars.exp(theory, primitive * unit))


@register_forward_rule(AtomKind.PRODUCT)
def restore_skipped_factor(prover: Prover, atom: Atom) -> None:
    """Relate a product that skips one index to the full product."""
    theory = prover.theory
    (index,), (body,) = theory.open_atom(atom)
    for skip in (
        inner for inner in body.atoms if theory.get_head(inner).kind == AtomKind.ZERO and index in inner[1:]
    ):
        (difference,) = theory.get_bodies(skip)
        skipped_index = variable_poly(index) - difference * difference.terms.get((((VALUE, index), 1),), 0)
        factor = Poly({monomial: c for monomial, c in body.terms.items() if (skip, 1) not in monomial})
        facts = prover.apply_rule(product_factor_extraction(factor, index, skipped_index))
        prover.add_facts(
            facts, scalars.product(theory, factor, index) if not skipped_index.variables else None
        )


@register_forward_rule(AtomKind.POWER)
def rewrite_power_as_exp(prover: Prover, atom: Atom) -> None:
    prover.add_facts(prover.apply_rule(power_of_positive(*prover.theory.get_bodies(atom))), Poly.of(atom))
