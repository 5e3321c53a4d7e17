"""Integer powers of a base of unknown sign, split into powers of irreducible factors."""

from collections.abc import Iterator

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.atoms import VALUE
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import ONE, Atom, Poly
from bvsym.kernel.rules.functions import power_of_positive
from bvsym.kernel.rules.logic import atom_congruence
from bvsym.kernel.rules.sums import power_of_power, power_of_product, power_of_sum
from bvsym.kernel.statements import Fact
from bvsym.kernel.theory import Theory
from bvsym.prove.prover import Prover, register_forward_rule
from bvsym.prove.rewriting import RewriteStep, combine_steps


def _shift_naturals(theory: Theory, poly: Poly, offset: int) -> Poly:
    """Add `offset` to each index and natural symbol in `poly`."""
    return theory.replace_atoms(
        poly, lambda a: Poly.of(a) + offset if a[0] == VALUE or theory.is_natural(a) else None
    )


def _generate_power_rules(prover: Prover, base: Poly, exponent: Poly) -> Iterator[list[Fact]]:
    theory = prover.theory
    number, factors = scalars.factorize(base)
    parts = [
        part * (-1 if part.key[0][1] < 0 else 1)
        for part, multiplicity in factors
        for _ in range(multiplicity)
    ]
    parts += [Poly.of(abs(number))] * (abs(number) != 1)
    parts += [-ONE] * (Poly.product(parts) != base)
    if len(parts) > 1:
        yield prover.apply_rule(power_of_product(parts[0], Poly.product(parts[1:]), exponent))
    if base.atom and theory.get_head(base.atom).kind in (AtomKind.POWER, AtomKind.RECIPROCAL):
        inner_base, inner_exponent, *_ = (*theory.get_bodies(base.atom), -ONE)
        yield prover.apply_rule(power_of_power(inner_base, inner_exponent, exponent))
    # The pieces of an exponent are products such as (n - 1) (m - 1), which are never negative.
    pieces = _shift_naturals(theory, exponent, 1).key
    if any(multiplicity < 0 and Poly({monomial: 1}).variables for monomial, multiplicity in pieces):
        return  # a sum over this index will be reversed instead
    monomial, multiplicity = pieces[-1]
    first = _shift_naturals(theory, Poly({monomial: 1 if multiplicity > 0 else -1}), -1)
    if first != exponent:
        yield from (
            prover.apply_rule(power_of_sum(base, first, exponent - first, counts)) for counts in (True, False)
        )
    elif multiplicity < 0:
        yield prover.apply_rule(power_of_power(base, -exponent, -ONE))


@register_forward_rule(AtomKind.POWER, order=55)
def split_integer_power(prover: Prover, atom: Atom) -> None:
    lead, (base, exponent) = Poly.of(atom), prover.theory.get_bodies(atom)
    if not (base and prover.theory.is_integer(exponent)):
        return
    if base == -ONE:
        prover.add_facts(prover.apply_rule(power_of_product(base, base, exponent)), lead**2)
    candidates = (
        fact
        for facts in _generate_power_rules(prover, base, exponent)
        for fact in facts
        if atom in fact.poly.atoms
    )
    if fact := next(candidates, None):
        prover.add_facts([fact], lead)


def _derive_square(prover: Prover, power: Atom) -> Fact | None:
    """Derive (x^k)^2 = exp(k log x^2) for the integer `power` of a nonzero x."""
    base, exponent = prover.theory.get_bodies(power)
    product = prover.derive_fact(power_of_product(base, base, exponent))
    exponential = product and prover.derive_fact(power_of_positive(base * base, exponent))
    if not (product and exponential):
        return None
    return combine_steps([RewriteStep.from_fact(exponential), RewriteStep.from_fact(product, -ONE)])


@register_forward_rule(AtomKind.POWER, order=60)
def add_square_of_power(prover: Prover, atom: Atom) -> None:
    base = prover.theory.get_bodies(atom)[0].atom
    if base and not prover.reduce(Poly.of(atom)).rounds and (square := _derive_square(prover, atom)):
        prover.add_facts([square], Poly.of(atom) ** 2)


@register_forward_rule(AtomKind.ABS, AtomKind.LOG, order=25)
def remove_sign_of_power(prover: Prover, atom: Atom) -> bool:
    """Rewrite |x^k| and log |x^k| for a nonzero x of unknown sign, from the square of x^k."""
    theory = prover.theory
    (argument,) = theory.get_bodies(atom)
    power = argument.atom or (-argument).atom
    if not power or theory.get_head(power).kind is not AtomKind.POWER:
        return False
    if not (square := _derive_square(prover, power)):
        return False
    kind = AtomKind.SQRT if theory.get_head(atom).kind is AtomKind.ABS else AtomKind.LOG
    congruence = atom_congruence(kind, None, (), [argument**2], [argument**2 - square.poly])
    facts = [fact for fact in prover.apply_rule(congruence, using=[square]) if atom in fact.poly.atoms]
    return prover.add_facts(facts, Poly.of(atom))
