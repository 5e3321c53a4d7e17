"""Search for a short sequence of moves between two terms.

Each end has a graph of the terms that moves reach from it. The graphs grow best-first, and each expanded
term is also simplified greedily, which finds long paths that best-first search would not reach. The result
is the cheapest path through a term of both graphs, with the moves of the right graph reversed.
"""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from bvsym.prove.explanation.arithmetic import replace_subterm
from bvsym.prove.explanation.canonical import REARRANGEMENT_REASONS, Equivalence
from bvsym.prove.explanation.context import MoveContext
from bvsym.prove.explanation.fingerprint import Fingerprinter, has_symbolic_denominator
from bvsym.prove.explanation.moves import RULES_BY_OP, Move, Priority
from bvsym.terms.shapes import ShapeError
from bvsym.terms.term import BINDERS, Op, Term

_MAX_EXPANSIONS = 30  # of each graph
_MAX_GREEDY_MOVES = 32
_MAX_NODES = 160  # distinct subterms of one line
_DISTANCE_WEIGHT = 0.3
_REARRANGEMENT_COST = 0.9
_COMMON_DENOMINATOR_COST = 6.5
_REVERSAL_PENALTY = 0.05

type Path = tuple[int, ...]


class Line(NamedTuple):
    """A line of working: `term` equals the previous line because of `reason`.

    If the line was found from the right side, `backward_move` leads from `term` to the previous line.
    """

    term: Term
    reason: str
    backward_move: Move | None = None


class MoveGenerator:
    """Caches the moves on each subterm."""

    def __init__(self, context: MoveContext) -> None:
        self.context = context
        self._moves: dict[Term, list[tuple[Path, Term, Move]]] = {}

    def get_moves(self, term: Term) -> list[tuple[Path, Term, Move]]:
        """Return each move within `term`, outermost first, with the path and the subterm that it rewrites."""
        if term not in self._moves:
            moves: list[tuple[Path, Term, Move]] = []
            for rule in RULES_BY_OP[term.op]:
                with suppress(ShapeError, ValueError):
                    results = rule(term, self.context)
                    moves += (
                        ((), term, m)
                        for m in results
                        if m.result.shape == term.shape and m.result is not term
                    )
            for index in get_operand_indices(term):
                inner_moves = self.get_moves(term.args[index])
                moves += (((index, *path), subterm, move) for path, subterm, move in inner_moves)
            self._moves[term] = moves
        return self._moves[term]


def get_operand_indices(term: Term) -> range:
    """Return the indices of the arguments of `term` in which a move is visible and valid."""
    if term.op in (Op.NAMED, Op.SYMBOL, Op.TUPLE, Op.OPAQUE):
        return range(0)
    if term.op in BINDERS or term.op in (Op.EXPECTATION, Op.DERIVATIVE):
        return range(1)
    if term.op is Op.COVARIANCE:
        return range(1 if term.args[0] is term.args[1] else 2)
    return range(len(term.args))


def iterate_visible_subterms(term: Term) -> Iterator[Term]:
    yield term
    for index in get_operand_indices(term):
        yield from iterate_visible_subterms(term.args[index])


class MoveGraph:
    """The terms that moves reach from `start`. With `is_reversed`, only reversible moves are used."""

    def __init__(
        self, generator: MoveGenerator, start: Term, target: Term, is_reversed: bool = False
    ) -> None:
        self._generator, self._keys = generator, generator.context.keys
        self.start, self._is_reversed = start, is_reversed
        self._target_keys = self._get_subterm_keys(target)
        self._edges: dict[Term, dict[Term, Move]] = {start: {}}
        self._tiebreaker = count()
        self._queue = [(0.0, next(self._tiebreaker), 0.0, start)]
        self._expanded: set[int] = set()
        self._simplified: set[Term] = set()

    def expand_next(self, cost_limit: float) -> bool:
        """Expand the most promising term that costs less than `cost_limit`. Return False if there is none."""
        while self._queue:
            _, _, cost, term = heapq.heappop(self._queue)
            if cost < cost_limit and self._keys.get_key(term) not in self._expanded:
                break
        else:
            return False
        self._expanded.add(self._keys.get_key(term))
        for path, _, move in self._get_moves(term):
            self._add_edge(term, path, move, cost)
        self._simplify_greedily(term, cost, cost_limit)
        return True

    def remove_edge(self, source: Term, destination: Term) -> None:
        self._edges.get(source, {}).pop(destination, None)

    def compute_paths(self) -> dict[Term, tuple[float, tuple[tuple[Term, Move], ...]]]:
        """Return the cost of the cheapest path to each term, and the result and move of each of its edges."""
        paths: dict[Term, tuple[float, tuple[tuple[Term, Move], ...]]] = {}
        queue: list[tuple[float, int, Term, tuple[tuple[Term, Move], ...]]] = [(0.0, 0, self.start, ())]
        while queue:
            cost, _, term, path = heapq.heappop(queue)
            if term in paths:
                continue
            paths[term] = cost, path
            for result, move in self._edges[term].items():
                # A move repeated at a second position shares its line with the first.
                is_repeat = bool(path) and path[-1][1].reason == move.reason
                total = cost + move.cost * (0.3 if is_repeat else 1) + _REVERSAL_PENALTY * self._is_reversed
                heapq.heappush(queue, (total, next(self._tiebreaker), result, (*path, (result, move))))
        return paths

    def _get_moves(self, term: Term) -> list[tuple[Path, Term, Move]]:
        moves = self._generator.get_moves(term)
        return [entry for entry in moves if not (self._is_reversed and entry[2].reverse_reason is None)]

    def _get_subterm_keys(self, term: Term) -> set[int]:
        return {self._keys.get_key(subterm) for subterm in iterate_visible_subterms(term)}

    def _add_edge(self, term: Term, path: Path, move: Move, cost: float) -> Term | None:
        result = replace_subterm(term, path, move.result)
        if result not in self._edges:
            subterm_keys = self._get_subterm_keys(result)
            if len(subterm_keys) > _MAX_NODES:
                return None
            self._edges[result] = {}
            estimate = cost + move.cost + _DISTANCE_WEIGHT * len(subterm_keys ^ self._target_keys)
            heapq.heappush(self._queue, (estimate, next(self._tiebreaker), cost + move.cost, result))
        known = self._edges[term].get(result)
        if known is None or move.cost < known.cost:
            self._edges[term][result] = move
        return result

    def _simplify_greedily(self, term: Term, cost: float, cost_limit: float) -> None:
        """Follow the moves of highest priority, postponing subterms that the target also has."""
        previous: tuple[Priority, str] | None = None
        for _ in range(_MAX_GREEDY_MOVES):
            if term in self._simplified or cost >= 2 * cost_limit:
                return
            self._simplified.add(term)
            candidates = [
                entry for entry in self._get_moves(term) if entry[2].priority is not Priority.OPTIONAL
            ]
            if not candidates:
                return
            ranks = [
                (
                    self._keys.get_key(subterm) in self._target_keys,
                    (move.priority, move.reason) != previous,
                    move.priority,
                )
                for _, subterm, move in candidates
            ]
            path, _subterm, move = candidates[ranks.index(min(ranks))]
            if (result := self._add_edge(term, path, move, cost)) is None:
                return
            term, cost, previous = result, cost + move.cost, (move.priority, move.reason)


class MoveSearch:
    """A bidirectional search for working from `left` to `right`."""

    def __init__(self, generator: MoveGenerator, left: Term, right: Term) -> None:
        self._keys = generator.context.keys
        self._fingerprinter = Fingerprinter(self._keys)
        self._graphs = (
            MoveGraph(generator, left, right),
            MoveGraph(generator, right, left, is_reversed=True),
        )
        self._rejected_joins: set[tuple[Term, Term]] = set()
        cost = self._find_cheapest()[0]
        for iteration in range(_MAX_EXPANSIONS):
            has_grown = [graph.expand_next(cost - 1) for graph in self._graphs]
            if not any(has_grown):
                break
            if iteration in (0, 1, 3, 7, 15):
                cost = self._find_cheapest()[0]

    def find_lines(self) -> list[Line] | None:
        """Return the cheapest working, or None if the graphs do not meet."""
        return self._find_cheapest()[1]

    def reject_line(self, previous: Term, term: Term) -> None:
        """Exclude the line from `previous` to `term`, which the kernel did not prove."""
        self._graphs[0].remove_edge(previous, term)
        self._graphs[1].remove_edge(term, previous)
        self._rejected_joins.add((previous, term))

    def _find_cheapest(self) -> tuple[float, list[Line] | None]:
        left_paths, right_paths = (graph.compute_paths() for graph in self._graphs)
        right_terms: dict[tuple[Equivalence | None, int], Term] = {}
        for term in right_paths:
            for signature in self._get_signatures(term):
                right_terms.setdefault(signature, term)
        best_cost, best_join = float("inf"), None
        for left, (left_cost, _) in left_paths.items():
            for signature in self._get_signatures(left) if left_cost < best_cost else ():
                right = right_terms.get(signature)
                if right is None or (left, right) in self._rejected_joins:
                    continue
                level = signature[0]
                if level is None and not any(map(has_symbolic_denominator, (left, right))):
                    continue
                join_cost = _COMMON_DENOMINATOR_COST if level is None else _REARRANGEMENT_COST * bool(level)
                if (cost := left_cost + right_paths[right][0] + join_cost) < best_cost:
                    best_cost, best_join = cost, (left, right)
        if best_join is None:
            return best_cost, None
        left, right = best_join
        lines = [Line(term, move.reason) for term, move in left_paths[left][1]]
        level = self._keys.find_equivalence(left, right)
        if level is None:
            lines.append(Line(right, "both expressions multiply out to the same fraction"))
        elif level is not Equivalence.LAYOUT or not (lines or right_paths[right][1]):
            lines.append(Line(right, REARRANGEMENT_REASONS[level]))
        reversed_path = right_paths[right][1]
        sources = [self._graphs[1].start, *(term for term, _ in reversed_path)]
        for source, (_, move) in reversed(list(zip(sources, reversed_path, strict=False))):
            lines.append(Line(source, move.reverse_reason or move.reason, move))
        return best_cost, lines

    def _get_signatures(self, term: Term) -> list[tuple[Equivalence | None, int]]:
        levels = (Equivalence.LAYOUT, Equivalence.ROTATION)
        keys = [(level, self._keys.get_key(term, level)) for level in levels]
        return [*keys, (None, self._fingerprinter.evaluate(term))]
