"""Bound variables, ranges and conditions, as written under a sum or after "for"."""

from collections.abc import Sequence
from itertools import pairwise

from bvsym.syntax.items import ParseError
from bvsym.syntax.tree import (
    Binding,
    Bracket,
    Listing,
    Node,
    Number,
    Product,
    Relation,
    Scripted,
    Sum,
    Symbol,
)

_INDEX_LETTERS = frozenset("ijklmn")
_DOTS = r"\dots"


def is_name(node: Node) -> bool:
    while isinstance(node, Scripted):
        node = node.base
    return isinstance(node, Symbol) and node.name != _DOTS


def is_dots(node: Node) -> bool:
    return isinstance(node, Symbol) and node.name == _DOTS


def get_members(node: Node) -> tuple[Node, ...]:
    return node.items if isinstance(node, Listing) else (node,)


def make_listing(nodes: Sequence[Node]) -> Node:
    return nodes[0] if len(nodes) == 1 else Listing(nodes[0].token, tuple(nodes))


def regroup_clauses(nodes: Sequence[Node]) -> list[Node]:
    r"""Reattach to each relation in `nodes` the operands that commas separated from it, as in `i, j = 1,
    \ldots, n`.
    """
    clauses: list[Node] = []
    pending: list[Node] = []
    for node in (*nodes, None):
        if node is not None and not isinstance(node, Relation):
            pending.append(node)
            continue
        last = clauses[-1] if clauses and isinstance(clauses[-1], Relation) else None
        if last and pending and last.signs[-1] in ("=", r"\perp"):
            dots = next((index for index, item in enumerate(pending) if is_dots(item)), None)
            count = len(pending) if node is None else 0 if dots is None else dots + 2
            operands = (*last.operands[:-1], make_listing([last.operands[-1], *pending[:count]]))
            clauses[-1], pending = Relation(last.token, operands, last.signs), pending[count:]
        elif last and node and _is_split_range(last, node):
            middle = make_listing([last.operands[1], *pending, node.operands[0]])
            clauses[-1] = Relation(
                last.token, (last.operands[0], middle, node.operands[1]), last.signs + node.signs
            )
            pending = []
            continue
        if node is None:
            clauses += pending
        else:
            first = make_listing([*pending, node.operands[0]])
            clauses.append(Relation(first.token, (first, *node.operands[1:]), node.signs))
        pending = []
    return clauses


def _is_split_range(left: Relation, right: Relation) -> bool:
    r"""Return whether `left` and `right` are the halves of a range such as `1 \le i, j \le n`."""
    names = (left.operands[1], right.operands[0])
    return (
        left.signs == right.signs == (r"\le",) and _is_number(left.operands[0]) and all(map(_is_index, names))
    )


def _is_number(node: Node) -> bool:
    return isinstance(node, Number)


def _is_index(node: Node) -> bool:
    return isinstance(node, Symbol) and node.name in _INDEX_LETTERS


def parse_bindings(
    nodes: Sequence[Node], is_counting: bool = False, stop: Node | None = None
) -> tuple[tuple[Binding, ...], tuple[Relation, ...]]:
    """Split `nodes` into bindings and conditions.

    If `is_counting`, as under a sum, `i = 1` starts a range that ends at `stop`, and every variable is an
    integer.
    """
    bindings: list[Binding] = []
    conditions: list[Relation] = []
    for clause in regroup_clauses(nodes):
        if not isinstance(clause, Relation):
            bindings += [Binding(name, stop=stop) for name in _extract_variables(clause)]
        elif range_bindings := _parse_ranges(clause, is_counting, stop):
            bindings += range_bindings
            inner = clause.operands[1:-1]
            conditions += [Relation(inner[0].token, inner, clause.signs[1:-1])] if len(inner) > 1 else []
        else:
            conditions.append(clause)
    return tuple(bindings), tuple(conditions)


def _extract_variables(node: Node) -> tuple[Node, ...]:
    names = node.factors if isinstance(node, Product) else get_members(node)
    if isinstance(node, Bracket) and node.kind == "()" and not node.given:
        names = node.items
    if not all(map(is_name, names)):
        raise ParseError("a variable is expected here", node.token)
    return names


def _parse_ranges(clause: Relation, is_counting: bool, stop: Node | None) -> list[Binding]:
    first, *inner, last = clause.operands
    signs = clause.signs
    if inner and signs[0] == signs[-1] == r"\le":
        names = [name for operand in inner for name in get_members(operand)]
        if all(map(is_name if is_counting else _is_index, names)):
            return [Binding(name, first, last) for name in names]
    if not all(map(is_name, get_members(first))) and not (signs == (r"\in",) and isinstance(first, Bracket)):
        return []
    bounds: tuple[Node | None, Node | None] | None = None
    if signs == ("=", ":"):
        bounds = inner[0], last
    elif signs == ("=",):
        bounds = _parse_range_bounds(last.factors if isinstance(last, Product) else get_members(last))
        if not bounds and isinstance(last, Listing):
            return [
                Binding(name, domain=Bracket(last.token, "{}", last.items)) for name in get_members(first)
            ]
        bounds = bounds or ((last, stop) if is_counting else None)
    elif signs == (r"\to",):
        bounds = None, last
    elif signs == (r"\in",):
        if isinstance(last, Bracket) and last.kind == "[]" and len(last.items) == 1 and not last.given:
            bounds = Number(last.token, "1"), last.items[0]
        elif isinstance(last, Bracket) and last.kind == "{}" and not last.given:
            bounds = _parse_range_bounds(last.items)
        if not bounds:
            return [Binding(name, domain=last) for name in get_members(first)]
    return [Binding(name, *bounds) for name in get_members(first)] if bounds else []


def _parse_range_bounds(items: Sequence[Node]) -> tuple[Node, Node] | None:
    r"""Return the bounds of `1, \ldots, n` or `1, 2, \ldots, n`, or None unless the step is 1."""
    if len(items) < 3 or not is_dots(items[-2]) or any(map(is_dots, (*items[:-2], items[-1]))):
        return None
    for previous, current in pairwise(items[:-2]):
        by_numbers = (
            isinstance(previous, Number)
            and isinstance(current, Number)
            and current.value == previous.value + 1
        )
        if not by_numbers and current != Sum(
            previous.token, (("+", previous), ("+", Number(previous.token, "1")))
        ):
            return None
    return items[0], items[-1]
