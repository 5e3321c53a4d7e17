"""Signs of numeric constants, the gamma recurrence and special angles."""

from fractions import Fraction

from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Atom, Poly
from bvsym.kernel.rules.numbers import ENCLOSURES, ball_enclosure, gamma_recurrence, inverse_angle
from bvsym.kernel.statements import Fact, Sign, Statement
from bvsym.prove.prover import Prover, register_forward_rule, register_tactic

_PRECISIONS = (64, 512, 4096)
_PI_MULTIPLES = [Fraction(k, 12) for k in range(-6, 13) if k % 2 == 0 or k % 3 == 0]
_MAX_GAMMA_SHIFT = 12


def is_numeric_constant(prover: Prover, poly: Poly) -> bool:
    kinds = {prover.theory.heads[number].kind for number in prover.order.collect_heads(poly)}
    return kinds <= {AtomKind.FUNCTION, *ENCLOSURES}


@register_tactic(Sign.NONNEGATIVE, Sign.POSITIVE, Sign.NONZERO, order=12)
def prove_by_ball_arithmetic(prover: Prover, statement: Statement) -> Fact | None:
    if statement.poly.constant is not None or not is_numeric_constant(prover, statement.poly):
        return None
    for bits in _PRECISIONS:
        if fact := prover.derive_fact(ball_enclosure(statement, bits)):
            return fact
        if prover.apply_rule(ball_enclosure(statement._replace(sign=Sign.NONZERO), bits)):
            break
    return None


@register_forward_rule(AtomKind.GAMMA)
def apply_gamma_recurrence(prover: Prover, atom: Atom) -> None:
    """Shift the argument down to x, or to x + 1 if x may be 0."""
    (x,) = prover.theory.get_bodies(atom)
    shift = x.terms.get((), 0)
    # Without a positive shift the argument is seldom above 1, so a lemma search would be wasted.
    with prover.shallow_mode(shift <= 0):
        facts = (
            prover.apply_rule(gamma_recurrence(x - 1))
            if -_MAX_GAMMA_SHIFT < shift <= _MAX_GAMMA_SHIFT
            else []
        )
    prover.add_facts(facts[:1], Poly.of(atom))
    prover.add_facts(prover.apply_rule(gamma_recurrence(x))[1:])


@register_forward_rule(AtomKind.ARCSIN, AtomKind.ARCCOS, AtomKind.ARCTAN)
def evaluate_special_angle(prover: Prover, atom: Atom) -> None:
    for multiple in _PI_MULTIPLES if is_numeric_constant(prover, Poly.of(atom)) else ():
        for fact in prover.apply_rule(
            inverse_angle(prover.theory.get_head(atom).kind, prover.theory.get_bodies(atom)[0], multiple)
        ):
            if atom in fact.poly.atoms:
                prover.add_facts([fact], Poly.of(atom))
                return
