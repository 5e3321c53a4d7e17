"""The constraints that one instance must satisfy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from flint import fmpq

from bvsym.refute.generators.claim_analysis import (
    ClaimAnalysis,
    analyze_claim,
    analyze_conditions,
    sort_symbols,
)
from bvsym.terms.claims import Claim, Property, Relation
from bvsym.terms.term import Op, Symbol, Term


class Constraints:
    """`required` claims must hold. `subjects`, such as a goal, need only be defined.

    `others` are satisfied later, but constrain the sizes now. `assigned` symbols already have values.
    """

    def __init__(
        self,
        required: Sequence[ClaimAnalysis],
        subjects: Sequence[ClaimAnalysis] = (),
        others: Sequence[ClaimAnalysis] = (),
        assigned: frozenset[Symbol] = frozenset(),
    ) -> None:
        self.required, self.subjects = list(required), list(subjects)
        parts = [*required, *subjects]
        implied = dict.fromkeys(condition for part in parts for condition in analyze_conditions(part.claim))
        self.conditions = [part for part in implied if part.symbols and part not in self.required]
        self.symbols = sort_symbols(frozenset().union(*(part.symbols for part in parts)) - assigned)
        self.constants = sorted({fmpq(c.numerator, c.denominator) for part in parts for c in part.constants})
        self.calls: dict[Symbol, Term] = {call.data: call for part in parts for call in part.calls}
        self.integrable = {call.data for part in parts if part.has_improper_integral for call in part.calls}
        self.event_values: dict[Symbol, list[Term]] = {}
        for symbol, value in (pair for part in parts for pair in part.event_values):
            self.event_values.setdefault(symbol, []).append(value)
        self.properties: dict[Symbol, set[str]] = {symbol: set() for symbol in self.symbols}
        self.entry_constraints: dict[Symbol, list[Claim]] = {symbol: [] for symbol in self.symbols}
        for part in (*required, *self.conditions):
            for symbol, property_name in part.properties:
                self.properties.get(symbol, set()).add(property_name)
            if part.entry_constraint is not None and not part.properties:
                self.entry_constraints.get(part.entry_constraint[0], []).append(part.entry_constraint[1])
        claims = [
            *required,
            *implied,
            *others,
            *(condition for p in others for condition in analyze_conditions(p.claim)),
        ]
        size_constraints = [
            analyze_claim(constraint) for part in (*subjects, *claims) for constraint in part.size_constraints
        ]
        size_constraints += [part for part in claims if not part.symbols]
        integers = frozenset().union(*(part.integers for part in parts))
        while more := [
            part.integers
            for part in size_constraints
            if part.integers & integers and part.integers - integers
        ]:
            integers = integers.union(*more)
        self.integers = sort_symbols(integers)
        self.size_constraints = [
            part for part in dict.fromkeys(size_constraints) if part.integers <= integers
        ]

    @cached_property
    def strict_size_constraints(self) -> list[ClaimAnalysis]:
        """The size constraints made strict, because a square full-rank matrix hides many errors."""
        return [
            analyze_claim(replace(claim, sign=claim.sign[0]))
            if isinstance(claim := part.claim, Relation)
            and claim.sign in ("<=", ">=")
            and len(part.integers) > 1
            else part
            for part in self.size_constraints
        ]

    @cached_property
    def identical(self) -> frozenset[Symbol]:
        """The symbols whose members or entries must be identically distributed."""
        return frozenset(node.data for node in self._iterate_iid_nodes() if node.op is Op.SYMBOL)

    @cached_property
    def identical_groups(self) -> list[list[Symbol]]:
        """The groups of distinct random symbols that must be identically distributed, as in "X, Y iid"."""
        blocks = (node for node in self._iterate_iid_nodes() if node.op is Op.BLOCK)
        groups = ([one for one in self.symbols if one.random and one in block.free] for block in blocks)
        return [group for group in groups if len(group) > 1]

    def _iterate_iid_nodes(self) -> Iterator[Term]:
        for part in self.required:
            if isinstance(part.claim, Property) and part.claim.predicate == "iid":
                yield from part.claim.term.walk()
