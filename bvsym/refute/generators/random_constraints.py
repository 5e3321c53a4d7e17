"""The constraints on random symbols: distributions, moments, independence and conditioning."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import permutations, product
from math import prod
from typing import NamedTuple

from bvsym.refute.arithmetic.formula import Scalar
from bvsym.refute.arithmetic.matrix import get_entries
from bvsym.refute.budget import UndefinedValueError, consume_budget
from bvsym.refute.evaluation.environment import get_random_leaves
from bvsym.refute.evaluation.evaluator import Evaluator
from bvsym.refute.evaluation.instance import Index, Instance, Outcome
from bvsym.refute.evaluation.verifier import get_moment_equations, iterate_scope
from bvsym.refute.generators.claim_analysis import iterate_orientations
from bvsym.refute.generators.constraints import Constraints
from bvsym.terms import build
from bvsym.terms.claims import Claim, DistributionClaim, Independence, Property, Relation
from bvsym.terms.shapes import ONE
from bvsym.terms.term import Op, Symbol, Term


class Cell(NamedTuple):
    """One scalar of a random symbol, which is identified by its index in `RandomConstraints.symbols`."""

    symbol: int
    member: Index
    offset: int


class MomentTarget(NamedTuple):
    """The required value of a moment: entry `offset` of `term`. A `raw` second moment is not centered."""

    environment: Evaluator
    term: Term
    offset: int
    raw: bool = False

    def evaluate(self, outcome: Outcome) -> Scalar | None:
        with suppress(UndefinedValueError):
            return get_entries(self.environment.with_outcome(outcome).evaluate(self.term))[self.offset]
        return None


class MixtureComponent(NamedTuple):
    """A distribution that is required only on the outcomes where all `events` are 1."""

    claim: DistributionClaim
    environment: Evaluator
    events: list[Term]


class RandomConstraints:
    def __init__(self, constraints: Constraints, instance: Instance) -> None:
        self.symbols = [symbol for symbol in constraints.symbols if symbol.random]
        self._symbol_indices = {symbol: number for number, symbol in enumerate(self.symbols)}
        self._instance = instance
        self.distributions: dict[Cell, tuple[DistributionClaim, Evaluator]] = {}
        self.components: dict[Cell, list[MixtureComponent]] = defaultdict(list)
        self.means: dict[Cell, MomentTarget] = {}
        self.covariances: dict[tuple[Cell, Cell], MomentTarget] = {}
        self.parents: dict[Cell, set[Cell]] = defaultdict(set)
        self.independent_cells: dict[Cell, set[Cell]] = defaultdict(set)  # must be independent
        self._independence_count = 0
        environment = Evaluator(instance)
        for part in constraints.required:
            if part.random:
                with suppress(UndefinedValueError):
                    self._add_claim(part.claim, environment)

    @property
    def pairwise(self) -> bool:
        """Whether independence is declared in several claims, which need not imply mutual independence."""
        return self._independence_count > 1

    def get_cells(self, symbol: Symbol, members: Iterable[Index] | None = None) -> list[Cell]:
        width = prod(self._instance.get_dimensions(symbol.shape))
        members = self._instance.get_indices(symbol) if members is None else members
        return [
            Cell(self._symbol_indices[symbol], member, offset)
            for member in members
            for offset in range(width)
        ]

    def _match_cells(self, environment: Evaluator, term: Term) -> list[Cell]:
        """Return the cells of `term` if it is a random symbol or an entry of one."""
        term = term.unwrapped
        if term.op is Op.TRANSPOSE and ONE in term.shape:
            return self._match_cells(environment, term.args[0])
        if term.op is Op.BLOCK and all(part.scalar for part in term.args):
            parts = [self._match_cells(environment, part) for part in term.args]
            return [*cells for cells in parts] if all(parts) else []
        if term.op is Op.ENTRY and (inner := self._match_cells(environment, term.args[0])):
            columns = self._instance.get_size(term.args[0].shape.columns)
            offset = (
                (environment.evaluate_integer(term.args[1]) - 1) * columns
                + environment.evaluate_integer(term.args[2])
                - 1
            )
            return inner[offset : offset + 1]
        if (
            term.op is Op.SYMBOL
            and term.data in self._symbol_indices
            and len(term.args) == len(term.data.domain)
        ):
            return self.get_cells(term.data, [environment.evaluate_index(term)])
        return []

    def _find_dependencies(self, environment: Evaluator, terms: Iterable[Term]) -> list[Cell]:
        cells = []
        for term in (term.unwrapped for term in terms):
            if term.op is Op.TUPLE:
                cells += self._find_dependencies(environment, term.args)
            else:
                leaves = get_random_leaves(term)
                own = self._match_cells(environment, term)
                cells += own or [
                    c
                    for leaf in leaves
                    for c in self._match_cells(environment, leaf) or self.get_cells(leaf.data)
                ]
        return cells

    def _add_claim(self, claim: Claim, environment: Evaluator) -> None:
        environments = list(iterate_scope(claim.scope, environment))
        if isinstance(claim, Property) and claim.predicate in ("independent", "iid"):
            self._add_independence([self._find_dependencies(inner, [claim.term]) for inner in environments])
        for inner in environments:
            if isinstance(claim, Independence):
                self._add_independence([self._find_dependencies(inner, [part]) for part in claim.parts])
            elif isinstance(claim, Relation):
                self._add_moment(claim, inner)
            elif isinstance(claim, DistributionClaim):
                for cell in self._match_cells(inner, claim.term):
                    self.parents[cell].update(self._find_dependencies(inner, claim.given))
                    self.distributions[cell] = claim, inner
                    if events := [part.args[0] for part in claim.given if part.op is Op.EVENT]:
                        self.components[cell].append(MixtureComponent(claim, inner, events))
                if claim.name == "normal":
                    for relation in get_moment_equations(claim):
                        self._add_moment(relation, inner)

    def _add_independence(self, parts: list[list[Cell]]) -> None:
        self._independence_count += 1
        consume_budget(len(parts) * sum(map(len, parts)))
        for left_cells, right_cells in permutations(parts, 2):
            for cell in left_cells:
                self.independent_cells[cell].update(right_cells)

    def _add_moment(self, relation: Relation, environment: Evaluator) -> None:
        for moment, sign, value in iterate_orientations(relation):
            if sign != "=" or moment.op not in (Op.EXPECTATION, Op.COVARIANCE):
                continue
            if any(part.op is Op.EVENT for part in moment.given):
                continue
            raw = moment.op is Op.EXPECTATION
            if raw:
                body, shifts = _split_shift(moment.args[0])
                parts, expected = _get_factors(body), build.add(value, *map(build.negate, shifts))
            else:
                parts, expected = tuple(_split_shift(arg)[0] for arg in moment.args[:2]), value
            factors = [self._match_cells(environment, part) for part in parts]
            if not all(factors) or prod(map(len, factors)) != prod(
                self._instance.get_dimensions(moment.shape)
            ):
                continue
            parents = self._find_dependencies(environment, moment.given)
            for offset, (first, *rest) in enumerate(product(*factors)):
                target = MomentTarget(environment, expected, offset, raw)
                for cell in (first, *rest):
                    self.parents[cell].update(parents)
                if rest:
                    self.covariances[first, rest[0]] = self.covariances[rest[0], first] = target
                else:
                    self.means[first] = target
            return


def _split_shift(term: Term) -> tuple[Term, list[Term]]:
    """Return the only random summand of `term` and its fixed summands, or else `term` itself."""
    summands = term.unwrapped.args if term.unwrapped.op is Op.ADD else ()
    random = [summand for summand in summands if summand.random]
    return (random[0], [one for one in summands if not one.random]) if len(random) == 1 else (term, [])


def _get_factors(body: Term) -> tuple[Term, ...]:
    body = body.unwrapped
    if body.op is Op.POWER and body.scalar and body.args[1] is build.number(2):
        return body.args[0], body.args[0]
    return body.args if body.op is Op.MULTIPLY and len(body.args) == 2 else (body,)
