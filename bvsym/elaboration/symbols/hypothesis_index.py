"""An index of the declared hypotheses by symbol, to select those that are relevant to a step."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bvsym.elaboration.symbols.symbol_table import Fact
from bvsym.terms.claims import (
    Claim,
    DistributionClaim,
    Hypothesis,
    Independence,
    Property,
    Relation,
    get_free_symbols,
    get_parameter_constraints,
)
from bvsym.terms.term import Kind, Op

_MAX_FACTS = 200


class HypothesisIndex:
    def __init__(self) -> None:
        self._hypotheses_by_fact: dict[Fact, tuple[Hypothesis, ...]] = {}
        self._claims: set[Claim] = set()
        self._weakened: set[Fact] = set()
        self._facts_by_symbol: defaultdict[str, dict[Fact, None]] = defaultdict(dict)

    @property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        return tuple(hypothesis for made in self._hypotheses_by_fact.values() for hypothesis in made)

    def add_fact(self, fact: Fact, claims: Iterable[Claim], weakened: bool) -> bool:
        """Index the `claims` of `fact`, and return whether any is new.

        `weakened` means that the claims are weaker than the fact.
        """
        self._weakened.update([fact] if weakened else [])
        new_claims = [claim for claim in dict.fromkeys(claims) if claim not in self._claims]
        if new_claims:
            self._claims.update(new_claims)
            self._hypotheses_by_fact[fact] = tuple(
                Hypothesis(claim, fact.text, fact.line) for claim in new_claims
            )
        for claim in new_claims:
            constrains_sizes = isinstance(claim, Relation) or (
                isinstance(claim, Property) and "rank" in claim.predicate
            )
            for key in _get_index_keys(claim, include_sizes=constrains_sizes):
                self._facts_by_symbol[key][fact] = None
        return bool(new_claims)

    def remove_fact(self, fact: Fact) -> set[str]:
        """Remove `fact`, and return the names of its symbols."""
        claims = [hypothesis.claim for hypothesis in self._hypotheses_by_fact.pop(fact, ())]
        self._claims.difference_update(claims)
        keys = {key for claim in claims for key in _get_index_keys(claim, include_sizes=True)}
        for key in keys:
            self._facts_by_symbol[key].pop(fact, None)
        return keys

    def find_relevant(self, claims: Sequence[Claim]) -> tuple[list[Hypothesis], bool]:
        """Return the hypotheses transitively connected to `claims` by shared symbols, and whether they are
        complete.
        """
        pending = sorted({key for claim in claims for key in _get_index_keys(claim, include_sizes=True)})
        seen, facts = set(pending), dict[Fact, None]()
        for key in pending:
            for fact in reversed(self._facts_by_symbol.get(key, {})):
                if fact in facts:
                    continue
                if len(facts) >= _MAX_FACTS:
                    return self._select_hypotheses(claims, facts), False
                facts[fact] = None
                new_keys = {
                    key
                    for hypothesis in self._hypotheses_by_fact[fact]
                    for key in _get_index_keys(hypothesis.claim, include_sizes=True)
                } - seen
                seen |= new_keys
                pending += sorted(new_keys)
        return self._select_hypotheses(claims, facts), self._weakened.isdisjoint(facts)

    def _select_hypotheses(self, claims: Sequence[Claim], facts: Iterable[Fact]) -> list[Hypothesis]:
        hypotheses = [hypothesis for fact in facts for hypothesis in self._hypotheses_by_fact[fact]]
        hypotheses.sort(key=lambda hypothesis: (hypothesis.line, hypothesis.label))
        return list(_drop_unused_variables(claims, hypotheses))


def _drop_unused_variables(claims: Sequence[Claim], hypotheses: list[Hypothesis]) -> Iterator[Hypothesis]:
    """Drop the distribution and independence hypotheses of unused variables, keeping their parameter
    constraints.
    """
    used_symbols = {symbol for claim in claims for symbol in get_free_symbols(claim)}
    for claim in (hypothesis.claim for hypothesis in hypotheses):
        if isinstance(claim, DistributionClaim):
            parts = (*claim.parameters, *claim.given, *([] if claim.term.op is Op.SYMBOL else [claim.term]))
            used_symbols.update(*(part.free for part in parts))
        elif not isinstance(claim, Independence) and getattr(claim, "adjective", "") not in (
            "iid",
            "independent",
        ):
            used_symbols |= get_free_symbols(claim)
    for hypothesis in hypotheses:
        claim = hypothesis.claim
        is_used = [
            any(symbol.random and symbol in used_symbols for symbol in term.free) for term in claim.terms
        ]
        if isinstance(claim, DistributionClaim) and not is_used[0]:
            yield from (
                replace(hypothesis, claim=requirement) for requirement in get_parameter_constraints(claim)
            )
        elif any(is_used) or not any(symbol.random for symbol in get_free_symbols(claim)):
            yield hypothesis


def _get_index_keys(claim: Claim, include_sizes: bool) -> set[str]:
    """Return the names of the symbols of `claim`, and those of their sizes if `include_sizes` is set."""
    symbols = get_free_symbols(claim)
    if not include_sizes:
        non_sizes = {symbol.name for symbol in symbols if symbol.kind is not Kind.NATURAL}
        return non_sizes or {symbol.name for symbol in symbols}
    lengths = [size for symbol in symbols for size in (*symbol.shape, *(end for _, end in symbol.domain))]
    return {symbol.name for symbol in symbols} | {name for size in lengths for name, _ in size.parts}
