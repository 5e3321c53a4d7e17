"""Pattern matching on tensor networks: monomials whose sums are flattened into bound indices."""

from collections.abc import Iterator
from typing import NamedTuple

from bvsym.kernel.normal_form.algebra import Algebra
from bvsym.kernel.normal_form.polynomials import Atom, Monomial, Poly, make_monomial


class TensorNetwork(NamedTuple):
    bound: list[int]
    factors: Monomial

    @staticmethod
    def from_monomial(algebra: Algebra, monomial: Monomial) -> TensorNetwork:
        return TensorNetwork(*algebra.flatten_sums(monomial, lambda _: True))

    @property
    def heads(self) -> set[int]:
        return {atom[0] for atom, _ in self.factors}


class NetworkMatch(NamedTuple):
    """A match of a pattern in a target: the variable renaming and the unmatched factors of each."""

    renaming: dict[int, int]
    pattern_rest: Monomial
    target_rest: Monomial


def collect_variables(factors: Monomial) -> set[int]:
    return {variable for atom, _ in factors for variable in atom[1:]}


def to_poly(factors: Monomial) -> Poly:
    return Poly({make_monomial(factors): 1})


def _order_by_connectivity(factors: Monomial) -> list[tuple[Atom, int]]:
    """Order `factors` so that each shares a variable with an earlier one where possible, to prune matching
    early.
    """
    pending, order = list(factors), []
    reached: set[int] = set()
    while pending:
        order.append(next((f for f in pending if not reached.isdisjoint(f[0][1:])), pending[-1]))
        pending.remove(order[-1])
        reached.update(order[-1][0][1:])
    return order


def match_networks(
    algebra: Algebra, pattern: TensorNetwork, target: TensorNetwork, partial: bool
) -> Iterator[NetworkMatch]:
    """Yield each embedding of `pattern` as a factor of `target`; with `partial`, of any part of `pattern`."""
    order = _order_by_connectivity(pattern.factors)
    available = dict(target.factors)

    def unify_atoms(atom: Atom, other: Atom, renaming: dict[int, int]) -> Iterator[dict[int, int]]:
        for permutation in algebra.get_head(atom).symmetries or [range(len(atom) - 1)]:
            new = dict(renaming)
            pairs = zip(atom[1:], (other[1 + index] for index in permutation), strict=True)
            if all(new.setdefault(a, b) == b and algebra.ranges[a] == algebra.ranges[b] for a, b in pairs):
                yield new

    def extend_match(step: int, renaming: dict[int, int], outside: Monomial) -> Iterator[NetworkMatch]:
        algebra.consume_budget(1)
        if step == len(order):
            yield NetworkMatch(
                renaming, outside, tuple((atom, power) for atom, power in available.items() if power)
            )
            return
        atom, power = order[step]
        for other, available_power in list(available.items()):
            if other[0] == atom[0] and available_power >= (1 if partial else power):
                taken = min(available_power, power)
                available[other] -= taken
                rest = (*outside, (atom, power - taken)) if taken < power else outside
                for new in unify_atoms(atom, other, renaming):
                    yield from extend_match(step + 1, new, rest)
                available[other] += taken
        if partial:
            yield from extend_match(step + 1, renaming, (*outside, (atom, power)))

    for match in extend_match(0, {}, ()):
        renaming = match.renaming
        images = list(renaming.values())
        closed = [renaming[variable] for variable in pattern.bound if variable in renaming]
        reaching = {
            renaming[variable] for variable in collect_variables(match.pattern_rest) if variable in renaming
        }
        if (
            match.target_rest != target.factors
            and all(images.count(image) == 1 and (partial or image in target.bound) for image in closed)
            and collect_variables(match.target_rest).isdisjoint(closed)
            and reaching.isdisjoint(target.bound)
        ):
            yield match
