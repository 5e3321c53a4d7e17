"""Searches for the smallest change after which a false step is proved."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain, islice, product
from typing import NamedTuple

from bvsym import prove, refute
from bvsym.check.consistency import has_witness
from bvsym.check.diagnosis.mutations import (
    MutationKind,
    Mutator,
    get_summands,
    is_negative,
    list_common_mutators,
    list_rare_mutators,
    negate_term,
    scale_term,
)
from bvsym.check.probes import get_probe, is_ruled_out
from bvsym.check.queries import Query
from bvsym.check.solver import find_theorem
from bvsym.terms import build
from bvsym.terms.claims import Claim, Relation
from bvsym.terms.latex import SIGNS, claim_to_latex, to_latex
from bvsym.terms.term import Kind, Op, Term

_MAX_CANDIDATES, _MAX_PROOFS = 900, 4
_MAX_INEQUALITY_NODES, _MAX_SEARCHED_INEQUALITY_NODES = 10, 6
_MAX_ROUNDING_UNITS = 10_000
_NON_STRICT = {"<": "<=", ">": ">=", "prec": "preceq", "succ": "succeq"}
_REVERSED = {"<": ">", "<=": ">=", "prec": "succ", "preceq": "succeq"}
_REVERSED |= {reverse: sign for sign, reverse in _REVERSED.items()}


class Correction(NamedTuple):
    """The relation `claim` in place of a false one, with the `operands` that change.

    Unless it `is_proved`, it is only known to hold on generic instances.
    """

    claim: Relation
    description: str
    kind: MutationKind = MutationKind.ARITHMETIC
    operands: tuple[Term, ...] = ()
    is_proved: bool = True


def is_provable(query: Query, goal: Claim, level: prove.SearchLevel = prove.SearchLevel.FULL) -> bool:
    """Return whether `goal` has a proof from the premises of `query` that is not vacuous."""
    for current_level, cited in dict.fromkeys(product((prove.SearchLevel.QUICK, level), ((), query.cited))):
        if query.cited and not cited and is_ruled_out(goal, query.hypotheses):
            continue
        if theorem := find_theorem(goal, query.established, cited, current_level):
            return has_witness(tuple(used.claim for used in theorem.uses), theorem.provided)
    return False


class RepairSearch:
    """Screens candidates on the generic instances of `query`, and proves those that hold there."""

    def __init__(
        self, query: Query, goal: Relation, counterexample: refute.Counterexample | None = None
    ) -> None:
        self._query, self._goal, self._counterexample = query, goal, counterexample
        self._probe = get_probe(goal, query.constraints)
        self._tried, self._full_search_count = {goal}, 0

    def find_common(self) -> Correction | None:
        """Return the correction of a common mistake on either side, even one that is not proved."""
        mutators = list_common_mutators(self._goal.terms)
        edits = (self._reverse_sign(), self._mutate_right(mutators), self._mutate_left(mutators))
        candidates = filter(self._is_plausible, chain(self._change_relation(), *edits))
        if (first := next(candidates, None)) is None or self._is_proved(first):
            return first
        is_reliable = first.claim.sign == "=" and refute.Surrogate.OPTIMUM not in self._probe.surrogates
        return first._replace(is_proved=False) if is_reliable else None

    def find_on_right(self) -> Correction | None:
        """Return a small correction of the relation sign or of the right side."""
        goal = self._goal
        if (
            correction := self._find(self._change_relation(), self._correct_rounding())
        ) or goal.sign == "approx":
            return correction
        mutators = [*list_common_mutators(goal.terms), *list_rare_mutators(goal.terms)]
        is_value = not goal.right.free  # a value is simply wrong, and no mutation of it explains that
        return self._find(
            self._evaluate_left() if is_value else (),
            self._reverse_sign(),
            self._mutate_right(mutators),
            self._rescale_right(),
        )

    def find_large(self) -> Correction | None:
        """Return a new term or right side, a correction of the left side, or an inequality that holds."""
        if self._goal.sign == "approx":
            return None
        mutators = [*list_common_mutators(self._goal.terms), *list_rare_mutators(self._goal.terms)]
        on_left = self._mutate_left(mutators) if self._goal.right.free else ()
        return self._find(self._evaluate_left(), on_left, self._weaken_to_inequality())

    def _find(self, *groups: Iterable[Correction]) -> Correction | None:
        candidates = (*islice(filter(self._is_plausible, group), _MAX_PROOFS) for group in groups)
        return next(filter(self._is_proved, candidates), None)

    def _is_proved(self, candidate: Correction) -> bool:
        """Search fully for the first candidate that needs it, and quickly for the others."""
        if is_provable(self._query, candidate.claim, prove.SearchLevel.QUICK):
            return True
        # Many inequalities hold on a few instances, and the search for a false one uses its whole budget.
        is_new_inequality = candidate.claim.sign != "=" and (self._goal.sign == "=" or candidate.operands)
        if is_new_inequality and count_nodes(candidate.claim) > _MAX_SEARCHED_INEQUALITY_NODES:
            return False
        self._full_search_count += 1
        return self._full_search_count == 1 and is_provable(self._query, candidate.claim)

    def _is_plausible(self, candidate: Correction) -> bool:
        claim = candidate.claim
        if claim in self._tried:
            return False
        self._tried.add(claim)
        holds = self._probe.holds(claim)
        if holds is not False and self._counterexample and (holds is None or claim.sign != "="):
            holds = refute.evaluate_claim(claim, self._counterexample.instance)
        # For a declared step, the tautology "left = left" is no useful repair.
        return bool(holds) and not (self._query.refutable and to_latex(claim.left) == to_latex(claim.right))

    def _reverse_sign(self) -> Iterator[Correction]:
        yield Correction(replace(self._goal, right=negate_term(self._goal.right)), "the sign is reversed")

    def _mutate_right(self, mutators: list[Mutator]) -> Iterator[Correction]:
        for mutation in islice((*mutator(self._goal.right) for mutator in mutators), _MAX_CANDIDATES):
            if self._probe.holds(claim := replace(self._goal, right=mutation.term)) is not False:
                yield Correction(claim, mutation.description, mutation.kind, mutation.quoted)

    def _mutate_left(self, mutators: list[Mutator]) -> Iterator[Correction]:
        for mutation in islice((*mutator(self._goal.left) for mutator in mutators), _MAX_CANDIDATES):
            if self._probe.holds(claim := replace(self._goal, left=mutation.term)) is not False:
                yield Correction(
                    claim, f"on the left, {mutation.description}", mutation.kind, mutation.quoted
                )

    def _change_relation(self) -> Iterator[Correction]:
        goal, kind = self._goal, MutationKind.OPERAND
        if goal.sign in _NON_STRICT:
            yield Correction(replace(goal, sign=_NON_STRICT[goal.sign]), "the sides can be equal", kind)
        if goal.sign in _REVERSED:
            yield Correction(replace(goal, sign=_REVERSED[goal.sign]), "the inequality is reversed")

    def _correct_rounding(self) -> Iterator[Correction]:
        goal = self._goal
        if goal.right.op is not Op.NUMBER or goal.sign not in ("=", "approx"):
            return
        value = goal.right.data
        if goal.sign == "=":
            places = next((count for count in range(60) if (value * 10**count).denominator == 1), 0)
            if places:
                yield Correction(
                    replace(goal, sign="approx", places=places), "the value is rounded, not exact"
                )
            return
        unit = Fraction(1, 10**goal.places)
        error = self._probe.estimate(build.divide(build.subtract(*goal.terms), build.number(unit)))
        if error is not None and abs(error) < _MAX_ROUNDING_UNITS:
            rounded = build.number(value + round(error) * unit)
            yield Correction(replace(goal, right=rounded), "the value is rounded wrongly")

    def _weaken_to_inequality(self) -> Iterator[Correction]:
        """Offer an inequality only for a short equation, which may be a known one such as Jensen's."""
        goal = self._goal
        is_short = count_nodes(goal) <= _MAX_INEQUALITY_NODES
        for sign in ("<=", ">=") if goal.sign == "=" and goal.left.scalar and is_short else ():
            yield Correction(replace(goal, sign=sign), f"only {SIGNS[sign]} holds", MutationKind.OPERAND)

    def _rescale_right(self) -> Iterator[Correction]:
        """Multiply the right side by the rational number that fits, alone or with a size."""
        goal = self._goal
        symbols = sorted(goal.left.free | goal.right.free, key=lambda symbol: symbol.name)
        sizes = [(build.symbol(symbol),) for symbol in symbols if symbol.kind is Kind.NATURAL]
        factors = goal.right.args if goal.right.op is Op.MULTIPLY else (goal.right,)
        split = int(factors[0].op is Op.NUMBER)
        for size in [(), *sizes] if goal.sign == "=" else ():
            term = build.multiply(*factors[:split], *size, *factors[split:])
            if ratio := self._probe.find_ratio(goal.left, term):
                factor = scale_term(size[0], ratio) if size else build.number(ratio)
                description = f"the right side lacks a factor {to_latex(factor)}"
                yield Correction(replace(goal, right=scale_term(term, ratio)), description)

    def _evaluate_left(self) -> Iterator[Correction]:
        """Add the missing term or replace the right side, whichever is shorter, unless both are long."""
        goal, kind = self._goal, MutationKind.OPERAND
        if goal.sign != "=":
            return
        evaluated = _simplify(goal.left, self._query)
        left, right, result = map(to_latex, (*goal.terms, evaluated))
        is_brief = len(result) <= len(right) and evaluated is not goal.left
        terms = compute_difference(goal, self._query) if goal.right.free and not is_brief else ()
        if len(terms) == 1 and len(missing := to_latex(terms[0])) < min(len(result), max(len(right), 40)):
            extended = build.add(*get_summands(goal.right), *terms)
            yield Correction(replace(goal, right=extended), f"the term {missing} is missing", kind)
        if len(result) <= len(right) + 25 and sorted(result) != sorted(left):
            yield Correction(
                replace(goal, right=evaluated), f"the right side should be {result}", MutationKind.REWRITE
            )


def count_nodes(goal: Relation) -> int:
    """Return the number of distinct subterms of `goal`."""
    return len({*side.walk() for side in goal.terms})


def compute_difference(goal: Relation, query: Query) -> tuple[Term, ...]:
    """Return the summands of the left side minus the right side of `goal`, after cancellation."""
    return get_summands(_simplify(build.subtract(goal.left, goal.right), query))


def format_remainder(goal: Relation, difference: tuple[Term, ...]) -> str:
    """Return `goal` with the summands that its sides share removed, or "" if that is no shorter."""
    left = [term for term in difference if not is_negative(term)]
    right = [scale_term(term, Fraction(-1)) for term in difference if is_negative(term)]
    sides = [build.add(*terms) if terms else build.zero(goal.left.shape) for terms in (left, right)]
    text = claim_to_latex(replace(goal, left=sides[0], right=sides[1]))
    return text if len(text) < 0.8 * len(claim_to_latex(goal)) else ""


def _simplify(term: Term, query: Query) -> Term:
    return prove.evaluate_term(term, query.hypotheses) or term
