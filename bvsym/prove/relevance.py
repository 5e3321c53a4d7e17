"""Premise selection: which hypotheses and earlier results a search is given."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from bvsym.terms.claims import Claim, Hypothesis, Relation, get_free_symbols
from bvsym.terms.definedness import get_side_conditions
from bvsym.terms.term import Kind, Op, Symbol, Term

_MAX_CANDIDATES = 6
_MAX_DISTANCE = 3  # the longest chain of candidates that introduce symbols absent from the goal


def remove_redundant(goal: Claim, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    """Repeatedly remove each hypothesis that only bounds or defines a symbol which occurs nowhere else."""
    kept = dict(enumerate(hypotheses))
    occurrences: dict[Symbol, set[int]] = defaultdict(set)
    for index, hypothesis in kept.items():
        for symbol in _get_symbols(hypothesis.claim):
            occurrences[symbol].add(index)
    pending, goal_symbols = list(occurrences), _get_symbols(goal)
    while pending:
        symbol = pending.pop()
        if len(occurrences[symbol]) == 1 and symbol not in goal_symbols:
            (index,) = occurrences[symbol]
            claim = kept[index].claim
            if symbol in _get_isolated_symbols(claim) and not get_side_conditions(claim):
                del kept[index]
                for other in _get_symbols(claim):
                    occurrences[other].discard(index)
                    pending.append(other)
    return list(kept.values())


def select_candidates(
    goal: Claim, hypotheses: Sequence[Hypothesis], candidates: Sequence[Hypothesis]
) -> list[Hypothesis]:
    """Return the few `candidates` that most resemble `goal`, in their original order.

    A candidate qualifies if one of its sides has only symbols of the goal, of the equations in `hypotheses`,
    or of other qualifying candidates.
    """
    assumed = {hypothesis.claim for hypothesis in hypotheses}
    pool = list({each.claim: each for each in candidates if each.claim not in assumed}.values())
    equations = (claim for claim in assumed if isinstance(claim, Relation) and claim.sign == "=")
    base_symbols = reached = _get_symbols(goal).union(*map(_get_symbols, equations))
    distances: dict[Claim, int] = {}
    for distance in range(_MAX_DISTANCE):
        layer = [
            each.claim
            for each in pool
            if each.claim not in distances and _has_side_within(each.claim, reached)
        ]
        distances |= dict.fromkeys(layer, distance)
        reached = reached.union(*map(_get_symbols, layer))
    base_symbols = base_symbols.union(*map(_get_symbols, assumed))
    claims = _remove_dead_ends(list(distances), base_symbols)
    recency = {each.claim: index for index, each in enumerate(pool)}
    claims.sort(key=lambda claim: (distances[claim], -_score_similarity(claim, goal), -recency[claim]))
    selected = _remove_dead_ends(claims[:_MAX_CANDIDATES], base_symbols)
    return [each for each in pool if each.claim in selected]


def _remove_dead_ends(claims: list[Claim], base_symbols: frozenset[Symbol]) -> list[Claim]:
    """Remove each claim with an isolated symbol that is in no other claim and not in `base_symbols`."""
    counts = Counter([*_get_symbols(claim) for claim in claims])
    kept = [
        claim
        for claim in claims
        if all(symbol in base_symbols or counts[symbol] > 1 for symbol in _get_isolated_symbols(claim))
    ]
    return kept if len(kept) == len(claims) else _remove_dead_ends(kept, base_symbols)


def _has_side_within(claim: Claim, symbols: frozenset[Symbol]) -> bool:
    """Return whether some term of `claim` has symbols and only `symbols`, not counting its integers."""
    bound = {span.variable.data for span in claim.scope.ranges}
    sides = [side.free - bound for side in claim.terms]
    real_sides = [
        {symbol for symbol in side if symbol.kind not in (Kind.NATURAL, Kind.INTEGER)} for side in sides
    ]
    return any(side and side <= symbols for side in (real_sides if any(real_sides) else sides))


def _score_similarity(claim: Claim, goal: Claim) -> float:
    """Return the fraction of the subterms of `claim` that `goal` has, plus 1 for each whole side."""
    subterms, goal_subterms = _get_subterms(claim), _get_subterms(goal)
    side_count = sum(bool(side.free) and side.unwrapped in goal_subterms for side in claim.terms)
    is_closed = _get_symbols(claim) <= _get_symbols(goal)
    return side_count + is_closed + len(subterms & goal_subterms) / len(subterms)


_get_symbols = lru_cache(maxsize=4096)(get_free_symbols)


@lru_cache(maxsize=4096)
def _get_subterms(claim: Claim) -> frozenset[Term]:
    return frozenset([*term.walk() for term in claim.terms])


@lru_cache(maxsize=4096)
def _get_isolated_symbols(claim: Claim) -> frozenset[Symbol]:
    """Return the symbols that are one side of `claim`, and can be chosen so as to satisfy it."""
    if not isinstance(claim, Relation):
        return frozenset()
    indices = {span.variable for span in claim.scope.ranges}
    sides = [side.unwrapped for side in claim.terms]
    return frozenset(
        side.data
        for side, other in (sides, sides[::-1])
        if side.op is Op.SYMBOL and side.data.kind is Kind.REAL and side.data not in other.free
        if indices <= set(side.args) and (side.random or not other.random)
    )
