"""Tactics that prove a polynomial equal to 0."""

from fractions import Fraction

from bvsym.kernel.normal_form import scalars
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Atom, Monomial, Poly
from bvsym.kernel.rules.logic import assumption, instantiation, range_case_split, sign_transfer
from bvsym.kernel.rules.order import trivial_sign
from bvsym.kernel.statements import Fact, Sign, Statement, zero
from bvsym.prove.denominators import clear_denominators
from bvsym.prove.prover import Prover, SearchLevel, register_forward_rule, register_tactic
from bvsym.prove.rewriting import RewriteStep, combine_steps

_MAX_EQUATIONS = 400


@register_tactic(*Sign, order=0)
def prove_trivial(prover: Prover, statement: Statement) -> Fact | None:
    return (
        None
        if statement.sign is Sign.ZERO and statement.poly
        else prover.derive_fact(trivial_sign(statement))
    )


@register_tactic(*Sign, order=5)
def prove_by_range_cases(prover: Prover, statement: Statement) -> Fact | None:
    if any(prover.theory.split_range(variable) for variable in statement.poly.variables):
        return prover.derive_fact(
            range_case_split(
                statement,
            ),
            level=prover.level,
        )
    return None


def is_hypothesis(fact: Fact) -> bool:
    """Return whether `fact` is a hypothesis, possibly rewritten or instantiated."""
    while fact.rule in (sign_transfer, instantiation):
        fact = fact.premises[0]
    return fact.rule is assumption


def simplify_to_numerator(prover: Prover, poly: Poly) -> tuple[Poly, Poly, list[RewriteStep]]:
    """Return a scale, a remainder and steps, such that `poly` is scale times remainder plus the sum of the
    steps.
    """
    reduction = prover.reduce(poly)
    scale, remainder, steps = Poly.of(1), reduction.normal, reduction.steps
    for _ in range(4):
        fraction = clear_denominators(prover, remainder)
        if not fraction.steps:
            break
        reduction = prover.reduce(fraction.numerator)
        steps += [RewriteStep.from_fact(combine_steps(fraction.steps), scale)]
        scale *= fraction.scale
        steps += [RewriteStep.from_fact(reduction.fact, scale)] if reduction.rounds else []
        remainder = reduction.normal
    return scale, remainder, steps


@register_tactic(Sign.ZERO, order=10)
def prove_by_rewriting(prover: Prover, statement: Statement) -> Fact | None:
    _, remainder, steps = simplify_to_numerator(prover, statement.poly)
    return None if remainder else combine_steps(steps, statement.poly)


def retry_with_new_rules(prover: Prover, statement: Statement, version: int) -> Fact | None:
    """Rewrite again, including inside atoms, if the rules have changed since `version`."""
    if version == prover.rewriter.version:
        return None
    prover.reset_visited()
    return prove_by_rewriting(prover, statement)


@register_forward_rule(AtomKind.SYMBOL, AtomKind.INVERSE, order=5)
def record_fixed_indices(prover: Prover, atom: Atom) -> None:
    for index in prover.order.collect_fixed_indices(Poly.of(atom)):
        prover.add_fixed_index(index)


@register_tactic(Sign.ZERO, order=60, level=SearchLevel.FULL)
def prove_by_elimination(prover: Prover, statement: Statement) -> Fact | None:
    """Apply every equation in every orientation to a bounded depth, and solve the resulting linear system."""
    rewriter = prover.rewriter
    scale, remainder, steps = simplify_to_numerator(prover, statement.poly)
    facts = [*rewriter.unoriented, *(rule.fact for rule in rewriter.rules)]
    rules = [rule for fact in facts for rule in rewriter.make_all_orientations(fact)]
    system = LinearSystem()
    seen: set[Monomial] = set()
    frontier = list(remainder.terms)
    for _ in range(4):
        seen.update(frontier)
        matches = [
            step for monomial in frontier for rule in rules for step in rewriter.match_rule(rule, monomial)
        ]
        for step in matches[:_MAX_EQUATIONS]:
            system.add(step)
        if (solution := system.solve(remainder)) is not None:
            return combine_steps(
                [*steps, RewriteStep.from_fact(combine_steps(solution, remainder), scale)], statement.poly
            )
        frontier = list(dict.fromkeys(m for step in matches for m in step.poly.terms if m not in seen))[:60]
    return None


class LinearSystem:
    """Incremental Gaussian elimination that records each row as a combination of the input equations."""

    def __init__(self) -> None:
        self._steps: list[RewriteStep] = []
        self._rows: dict[Monomial, tuple[Poly, Poly]] = {}

    def _eliminate(self, poly: Poly, combination: Poly) -> tuple[Poly, Poly]:
        while poly and (pivot := max(poly.terms)) in self._rows:
            row, row_combination = self._rows[pivot]
            times = poly.terms[pivot]
            poly, combination = poly - row * times, combination - row_combination * times
        return poly, combination

    def add(self, step: RewriteStep) -> None:
        # `combination` is a linear form whose atoms are the indices of the equations.
        poly, combination = self._eliminate(step.poly, Poly.of((len(self._steps),)))
        self._steps.append(step)
        if poly:
            scale = 1 / Fraction(poly.terms[max(poly.terms)])
            self._rows[max(poly.terms)] = (poly * scale, combination * scale)

    def solve(self, poly: Poly) -> list[RewriteStep] | None:
        remainder, combination = self._eliminate(poly, Poly({}))
        return (
            None
            if remainder
            else [self._steps[m[0][0][0]].scale_by(-c) for m, c in combination.terms.items()]
        )


@register_tactic(Sign.ZERO, order=70, level=SearchLevel.FULL)
def prove_by_zero_factor(prover: Prover, statement: Statement) -> Fact | None:
    """Prove that a product is 0 by proving that one factor is."""
    scale, remainder, steps = simplify_to_numerator(prover, statement.poly)
    number, factors = scalars.factorize(remainder)
    for part, power in factors if len(factors) > 1 or (factors and factors[0][1] > 1) else ():
        if len(part.terms) > 1 and (fact := prover.prove_statement(zero(part), SearchLevel.FULL)):
            others = Poly.product(f**k for f, k in factors if f != part) * part ** (power - 1) * number
            return combine_steps([*steps, RewriteStep.from_fact(fact, scale * others)], statement.poly)
    return None
