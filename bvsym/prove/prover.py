"""The state of one proof search, and the registries of tactics and forward rules."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from functools import wraps
from itertools import combinations
from typing import Concatenate, cast

from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.normal_form.polynomials import Atom, KernelLimitError, Monomial, Poly
from bvsym.kernel.rules.logic import instantiation
from bvsym.kernel.statements import Application, Fact, InferenceError, Sign, Statement
from bvsym.kernel.theory import Theory
from bvsym.kernel.verifier import is_alpha_equivalent
from bvsym.prove.countermodels.search import CountermodelSearch
from bvsym.prove.rewriting import Reduction, Rewriter, rename_fact
from bvsym.prove.tensor_networks import TensorNetwork
from bvsym.terms.term import Kind, Symbol


class SearchLevel(IntEnum):
    QUICK = 0  # the normal form, rewriting and plain signs
    FULL = 1  # bounded search as well


type ForwardRule = Callable[[Prover, Atom], object]
type Tactic = Callable[[Prover, Statement], Fact | None]

FORWARD_RULES: dict[AtomKind, list[tuple[int, ForwardRule]]] = defaultdict(list)
NETWORK_RULES: list[Callable[[Prover, TensorNetwork], None]] = []
TACTICS: list[tuple[int, SearchLevel, frozenset[Sign], Tactic]] = []
_MAX_DEPTH = 24
_PRUNING_ORDER = 2  # tactics from this order on are skipped for a statement with a countermodel


def register_forward_rule[F: ForwardRule](*kinds: AtomKind, order: int = 50) -> Callable[[F], F]:
    """Register a rule that runs when an atom of one of `kinds` is first visited.

    It returns True if it eliminated the atom.
    """

    def register(forward_rule: F) -> F:
        for kind in kinds:
            FORWARD_RULES[kind] = sorted(
                [*FORWARD_RULES[kind], (order, forward_rule)], key=lambda entry: entry[0]
            )
        return forward_rule

    return register


def register_tactic[T: Tactic](
    *signs: Sign, order: int, level: SearchLevel = SearchLevel.QUICK
) -> Callable[[T], T]:
    """Register a tactic for statements with one of `signs`.

    FULL-level tactics run on the goal only, not on premises.
    """

    def register(tactic: T) -> T:
        TACTICS.append((order, level, frozenset(signs), tactic))
        TACTICS.sort(key=lambda entry: entry[0])
        return tactic

    return register


class StateKey[T]:
    """A typed key for the state of a tactic in one search. `factory` creates the initial value."""

    def __init__(self, factory: Callable[[], T]) -> None:
        self.factory = factory


def cache_per_search[**P, T](
    function: Callable[Concatenate[Prover, P], T],
) -> Callable[Concatenate[Prover, P], T]:
    """Memoize `function` on its prover, so that the results are freed with the search."""
    cache_key = StateKey[dict[object, T]](dict)

    @wraps(function)
    def get_cached(prover: Prover, /, *args: P.args, **kwargs: P.kwargs) -> T:
        cache, key = prover.get_state(cache_key), (args, *kwargs.items())
        if key not in cache:
            cache[key] = function(prover, *args, **kwargs)
        return cache[key]

    return get_cached


class Prover:
    def __init__(self, theory: Theory) -> None:
        self.theory = theory
        self.level = SearchLevel.QUICK  # of the statement in hand
        self.rewriter = Rewriter(theory, self._run_forward_rules)
        self.order = self.rewriter.order
        self.sign_facts: list[Fact] = []  # what is known that is not an equation
        self.general_equations: list[Fact] = []  # the equations worth stating at fixed indices
        self.countermodels = CountermodelSearch(theory, self.order)
        self.equation_symbols: set[Symbol] = set()  # those in assumed equations
        self.hypothesis_symbols: set[Symbol] = set()  # those in hypotheses, as opposed to side conditions
        self.is_shallow = False
        self._state: dict[object, object] = {}
        self._fixed_indices: list[Poly] = []
        self._visited: set[object] = set()
        self._eliminated: set[object] = set()  # the visited atoms that a forward rule rewrites
        self._proved: dict[Statement, Fact] = {}
        self._failed: set[tuple[Statement, SearchLevel, bool]] = set()
        self._goal_stack: list[Statement] = []

    def get_state[T](self, key: StateKey[T]) -> T:
        if key not in self._state:
            self._state[key] = key.factory()
        return cast(T, self._state[key])

    def reduce(self, poly: Poly) -> Reduction:
        return self.rewriter.reduce(poly)

    def prove_statement(self, statement: Statement, level: SearchLevel = SearchLevel.QUICK) -> Fact | None:
        if statement in self._proved:
            return self._proved[statement]
        attempted = (statement, level, self.is_shallow)
        if attempted in self._failed or statement in self._goal_stack or len(self._goal_stack) > _MAX_DEPTH:
            return None
        self.theory.consume_budget(10 + 3 * len(statement.poly.terms))
        outer, self.level = self.level, level
        self._goal_stack.append(statement)
        try:
            for order, needed, signs, tactic in TACTICS:
                if statement.sign not in signs or needed > level:
                    continue
                if order >= _PRUNING_ORDER and self.countermodels.is_falsified(statement):
                    break
                if needed is SearchLevel.FULL and self._has_unconstrained_term(statement):
                    break
                if fact := tactic(self, statement):
                    self._proved[statement] = fact
                    return fact
        finally:
            self._goal_stack.pop()
            self.level = outer
        self._failed.add(attempted)
        return None

    @contextmanager
    def shallow_mode(self, enabled: bool = True) -> Iterator[None]:
        """Restrict sign proofs to structural tactics, with no search for combinations of lemmas."""
        outer, self.is_shallow = self.is_shallow, self.is_shallow or enabled
        try:
            yield
        finally:
            self.is_shallow = outer

    @contextmanager
    def limit_work(self, limit: int) -> Iterator[None]:
        """Abandon the block after `limit` units of work, and continue with the rest of the budget."""
        reserve = max(self.theory.budget - limit, 0)
        self.theory.budget -= reserve
        try:
            yield
        except KernelLimitError:
            if not reserve:
                raise
        finally:
            self.theory.budget += reserve

    def _has_unconstrained_term(self, statement: Statement) -> bool:
        """Return whether an equation has a term that is a single symbol which occurs nowhere else."""
        if statement.sign is not Sign.ZERO:
            return False
        terms = [Poly({monomial: 1}) for monomial in self.reduce(statement.poly).normal.terms]
        facts = [*(rule.fact for rule in self.rewriter.rules), *self.rewriter.unoriented, *self.sign_facts]
        mentions = Counter(
            s for poly in (*terms, *(f.poly for f in facts)) for s in self.order.collect_symbols(poly)
        )
        heads = (self.theory.get_head(term.atom) for term in terms if term.atom)
        lone = (head.data for head in heads if head.kind == AtomKind.SYMBOL and head.data.kind is Kind.REAL)
        return any(mentions[symbol] == 1 for symbol in lone)

    def apply_rule(
        self, application: Application, using: Sequence[Fact] = (), level: SearchLevel = SearchLevel.QUICK
    ) -> list[Fact]:
        """Return the conclusions of a rule, or [] if it does not apply.

        Premises not in `using` are proved.
        """
        try:
            required, conclusions = application.infer(self.theory)
        except InferenceError:
            return []
        self.theory.consume_budget(2 + sum(len(poly.terms) for _, poly in (*required, *conclusions)))
        premises = []
        for statement in required:
            given = next(
                (fact for fact in using if is_alpha_equivalent(self.theory, fact.statement, statement)), None
            )
            if not (premise := given or self.prove_statement(statement, level)):
                return []
            premises.append(premise)
        return [Fact(conclusion, application, tuple(premises)) for conclusion in conclusions]

    def derive_fact(
        self, application: Application, using: Sequence[Fact] = (), level: SearchLevel = SearchLevel.QUICK
    ) -> Fact | None:
        """Return the first conclusion of `application`, or None."""
        return next(iter(self.apply_rule(application, using, level)), None)

    def instantiate(self, fact: Fact, values: dict[int, Poly]) -> Fact | None:
        return self.derive_fact(instantiation(fact.statement, values), using=[fact]) if values else fact

    def add_facts(self, facts: Iterable[Fact], lead: Poly | None = None, general: bool = False) -> bool:
        """Add `facts` and return whether there were any.

        An equation is oriented to rewrite `lead` if possible.

        A `general` equation is also instantiated at equal indices and at every fixed index visited.
        """
        facts = list(facts)
        for fact in facts:
            for case in self._split_cases(fact):
                if case.sign is not Sign.ZERO:
                    self.sign_facts.append(case)
                    self._failed.clear()
                else:
                    self._add_equation(case, None if lead is None else next(iter(lead.terms), None), general)
        return bool(facts)

    def _split_cases(self, fact: Fact) -> list[Fact]:
        for variable in sorted(fact.poly.variables):
            if pieces := self.theory.split_range(variable):
                instances = (self.instantiate(fact, {variable: piece}) for piece in pieces)
                return [case for instance in instances if instance for case in self._split_cases(instance)]
        return [fact]

    def _add_equation(self, fact: Fact, lead: Monomial | None, general: bool) -> None:
        reduction = self.reduce(fact.poly)
        if reduction.normal:
            self._failed.clear()
            normal = (
                reduction.rewrite_forward(fact) if reduction.rounds else rename_fact(fact, reduction.normal)
            )
            for stale in self.rewriter.add_equation(normal, lead):
                self._add_equation(stale, None, general=False)
        if general and (variables := sorted(fact.poly.variables)):
            self.general_equations.append(fact)
            for a, b in combinations(variables, 2):
                together = any(a in atom[1:] and b in atom[1:] for atom in fact.poly.atoms)
                if together and self.theory.ranges[a] == self.theory.ranges[b]:
                    self._add_instance(fact, {b: variable_poly(a)})
            for index in list(self._fixed_indices):
                self._instantiate_at_index(fact, index)

    def _add_instance(self, fact: Fact, values: dict[int, Poly]) -> None:
        instance = self.instantiate(fact, values)
        if instance and instance.poly and self.mark_visited(instance.poly):
            self._add_equation(instance, None, general=True)

    def _instantiate_at_index(self, fact: Fact, index: Poly) -> None:
        for variable in sorted(fact.poly.variables):
            if self.theory.ranges[variable] is not None:
                self._add_instance(fact, {variable: index})

    def add_fixed_index(self, index: Poly) -> None:
        if index not in self._fixed_indices:
            self._fixed_indices.append(index)
            for fact in list(self.general_equations):
                self._instantiate_at_index(fact, index)

    def mark_visited(self, key: object) -> bool:
        """Mark `key` as visited, and return whether it was unvisited."""
        new = key not in self._visited
        self._visited.add(key)
        return new

    def reset_visited(self) -> None:
        """Clear the visited atoms, so that forward rules run again after a hypothesis is added."""
        self._visited = {key for key in self._visited if isinstance(key, Poly)} | self._eliminated

    def _run_forward_rules(self, monomial: Monomial, network: TensorNetwork) -> None:
        if not self.mark_visited(("monomial", monomial)):
            return
        # Derived facts are permanent, so they must not depend on the enclosing goal stack.
        outer, self._goal_stack, self.is_shallow = (self._goal_stack, self.is_shallow), [], False
        try:
            for atom, _ in network.factors:
                key = (atom[0], *(self.theory.ranges[variable] for variable in atom[1:]))
                rules = FORWARD_RULES[self.theory.get_head(atom).kind]
                if self.mark_visited(key):
                    try:
                        if any(forward_rule(self, atom) for _, forward_rule in rules):
                            self._eliminated.add(key)
                    except KernelLimitError:
                        # The interrupted rules must run again if the search continues.
                        if self.theory.budget < 0:
                            self._visited -= {key, ("monomial", monomial)}
                        raise
            for forward_rule in NETWORK_RULES:
                forward_rule(self, network)
        finally:
            self._goal_stack, self.is_shallow = outer
