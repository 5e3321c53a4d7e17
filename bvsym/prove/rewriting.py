"""Rewrite rules, and proof-producing reduction of a polynomial to normal form."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.polynomials import ONE, KernelLimitError, Monomial, Poly, Rational
from bvsym.kernel.rules.logic import Multiple, linear_combination, sign_transfer
from bvsym.kernel.statements import Fact, zero
from bvsym.kernel.theory import Theory
from bvsym.prove.tensor_networks import TensorNetwork, collect_variables, match_networks, to_poly
from bvsym.prove.term_order import TermOrder

_MAX_ROUNDS = 120


class RewriteStep(NamedTuple):
    """A multiple of the proved equation `fact`; `poly` is its expanded value."""

    fact: Fact
    multiple: Multiple
    poly: Poly

    @staticmethod
    def from_fact(fact: Fact, factor: Poly = ONE) -> RewriteStep:
        return RewriteStep(fact, Multiple(fact.poly, {}, factor, ()), fact.poly * factor)

    def scale_by(self, scale: Rational) -> RewriteStep:
        return RewriteStep(
            self.fact, self.multiple._replace(factor=self.multiple.factor * scale), self.poly * scale
        )


def combine_steps(steps: Iterable[RewriteStep], total: Poly | None = None) -> Fact:
    """Return the fact that the sum of `steps` is 0. `total` is that sum, if already computed."""
    steps = list(steps)
    statement = zero(Poly.sum(step.poly for step in steps) if total is None else total)
    multiples = tuple(step.multiple for step in steps)
    return Fact(statement, linear_combination(multiples), tuple(step.fact for step in steps))


def rename_fact(fact: Fact, poly: Poly) -> Fact:
    """Return `fact` with `poly`, which must differ only in variable names, as its polynomial."""
    return Fact(fact.statement._replace(poly=poly), fact.application, fact.premises)


class Reduction(NamedTuple):
    """`start` minus `normal` is the sum of the steps.

    Each round holds steps that were applied in parallel.
    """

    start: Poly
    normal: Poly
    rounds: list[list[RewriteStep]]

    @property
    def steps(self) -> list[RewriteStep]:
        return [step for each in self.rounds for step in each]

    @property
    def fact(self) -> Fact:
        return combine_steps(self.steps, self.start - self.normal)

    def rewrite_forward(self, fact: Fact) -> Fact:
        """Convert a fact about `start` to one about `normal`."""
        if not self.rounds:
            return fact
        statement = fact.statement._replace(poly=self.normal)
        return Fact(statement, sign_transfer(fact.statement, self.normal), (fact, self.fact))

    def rewrite_backward(self, fact: Fact) -> Fact:
        """Convert a fact about `normal` to one about `start`."""
        return Reduction(
            self.normal, self.start, [[step.scale_by(-1) for step in self.steps]]
        ).rewrite_forward(fact)


class RewriteRule(NamedTuple):
    fact: Fact
    lead: Monomial
    network: TensorNetwork
    heads: set[int]


class Rewriter:
    """A rewrite system. `visit_monomial` is called before each monomial is rewritten, and may add rules."""

    def __init__(self, theory: Theory, visit_monomial: Callable[[Monomial, TensorNetwork], None]) -> None:
        self.theory, self.visit_monomial = theory, visit_monomial
        self.order = TermOrder(theory)
        self.rules: list[RewriteRule] = []
        self.unoriented: list[Fact] = []
        self.version = 0
        self._networks: dict[Monomial, TensorNetwork] = {}
        self._steps: dict[Monomial, tuple[int, RewriteRule | None, RewriteStep | None]] = {}
        self._history: list[RewriteRule] = []  # every rule ever added, so its length is `version`
        self._active: set[int] = set()  # the ids of `rules`

    def is_active(self, rule: RewriteRule) -> bool:
        return id(rule) in self._active

    def get_network(self, monomial: Monomial) -> TensorNetwork:
        if monomial not in self._networks:
            self._networks[monomial] = TensorNetwork.from_monomial(self.theory, monomial)
        return self._networks[monomial]

    def make_rule(self, fact: Fact, lead: Monomial) -> RewriteRule:
        """Orient `fact` to rewrite `lead`.

        Bound variables are fresh, so the rule can match its own network.
        """
        network = TensorNetwork.from_monomial(self.theory, lead)
        return RewriteRule(fact, lead, network, network.heads)

    def make_all_orientations(self, fact: Fact) -> list[RewriteRule]:
        variables = fact.poly.variables
        return [
            self.make_rule(fact, lead)
            for lead in fact.poly.terms
            if lead and collect_variables(lead) == variables
        ]

    def match_rule(self, rule: RewriteRule, monomial: Monomial) -> Iterator[RewriteStep]:
        """Yield the multiples of `rule` in which `monomial` has coefficient 1."""
        target, theory = self.get_network(monomial), self.theory
        theory.consume_budget(1)
        if not rule.heads <= target.heads:
            return
        for names, _, rest in match_networks(theory, rule.network, target, partial=False):
            closed = {names[variable] for variable in rule.network.bound}
            values = {old: variable_poly(new) for old, new in names.items() if new not in closed}
            summed = [variable for variable in target.bound if variable not in closed]
            step = self.make_step(rule.fact, values, to_poly(rest), summed)
            if coefficient := step.poly.terms.get(monomial):
                yield step if coefficient == 1 else step.scale_by(1 / Fraction(coefficient))

    def make_step(self, fact: Fact, values: dict[int, Poly], factor: Poly, summed: list[int]) -> RewriteStep:
        theory = self.theory
        theory.consume_budget(2 + len(fact.poly.terms) * len(factor.terms))
        poly = theory.sum_over(theory.substitute(fact.poly, values) * factor, *summed)
        return RewriteStep(
            fact, Multiple(fact.poly, values, factor, summed), theory.propagate_equalities(poly)
        )

    def _find_step(self, monomial: Monomial) -> RewriteStep | None:
        """Return the step of the oldest rule that rewrites `monomial`. No rule is tried on it twice."""
        network = self.get_network(monomial)
        self.visit_monomial(monomial, network)
        tried_count, rule, step = self._steps.get(monomial, (0, None, None))
        if step and id(rule) in self._active:
            return step
        if tried_count < self.version or step:
            heads = network.heads
            for count, rule in enumerate(self._history[tried_count:], tried_count + 1):
                is_applicable = rule.heads <= heads and self.is_active(rule)
                if is_applicable and (step := next(self.match_rule(rule, monomial), None)):
                    self._steps[monomial] = (count, rule, step)
                    return step
            self._steps[monomial] = (self.version, None, None)
        return None

    def reduce(self, start: Poly) -> Reduction:
        poly = self.theory.propagate_equalities(start)
        rounds: list[list[RewriteStep]] = []
        for _ in range(_MAX_ROUNDS):
            self.theory.consume_budget(1 + len(poly.terms))
            version = self.version
            steps = [
                step.scale_by(c) for monomial, c in poly.terms.items() if (step := self._find_step(monomial))
            ]
            if steps:
                rounds.append(steps)
                poly -= Poly.sum(step.poly for step in steps)
            elif version == self.version:
                return Reduction(start, poly, rounds)
        raise KernelLimitError

    def _choose_lead(self, poly: Poly) -> Monomial | None:
        """Return the unique greatest monomial of `poly`, if it contains every variable."""
        ranks = {monomial: self.order.get_rank(monomial) for monomial in poly.terms}
        top = max(ranks.values())
        heaviest = [monomial for monomial, rank in ranks.items() if rank == top]
        lead = heaviest[0]
        return lead if len(heaviest) == 1 and lead and collect_variables(lead) == poly.variables else None

    def add_equation(self, fact: Fact, lead: Monomial | None = None) -> list[Fact]:
        """Add the normalized equation `fact`.

        Return the facts of the rules that it subsumes, to be added again.
        """
        others = (monomial for monomial in fact.poly.terms if monomial != lead)
        if lead is None or lead not in fact.poly.terms or any(set(lead) <= set(other) for other in others):
            lead = self._choose_lead(fact.poly)
        if lead is None or collect_variables(lead) != fact.poly.variables:
            if all(other.poly != fact.poly for other in self.unoriented):
                self.unoriented.append(fact)
            return []
        new = self.make_rule(fact, lead)
        stale = [
            rule for rule in self.rules if new.heads <= rule.heads and any(self.match_rule(new, rule.lead))
        ]
        self._active.difference_update(map(id, stale))
        self._active.add(id(new))
        self.rules = [*filter(self.is_active, self.rules), new]
        self._history.append(new)
        self.version += 1
        return [rule.fact for rule in stale]
