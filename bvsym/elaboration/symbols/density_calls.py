"""Calls such as p(x | y) and f_{X,Y}(u, v), whose arguments or subscript say which density is meant."""

from typing import NamedTuple

from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Identifier, parse_identifier
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node

DENSITY_LETTERS = ("p", "P", "Pr", "q", "Q", "f", "g", r"\pi")  # in order of preference
PROBABILITY_LETTERS = DENSITY_LETTERS[:4]  # these denote densities without further evidence


class DensityCall(NamedTuple):
    """`variables` and `conditions` have the keys of the items of `bracket` before and after its divider.

    `has_variable_subscript` is set if the subscript of `identifier` lists them, as in f_{X|Y}.
    """

    identifier: Identifier
    bracket: tree.Bracket
    variables: tuple[str, ...]
    conditions: tuple[str, ...]
    has_variable_subscript: bool = False

    @property
    def letter(self) -> str:
        return self.identifier.symbol.name

    @property
    def node(self) -> Node:
        return tree.Product(self.bracket.token, (self.identifier.node, self.bracket))


class Support(NamedTuple):
    """The set over which a density is summed or, if `is_continuous`, integrated."""

    binding: tree.Binding
    is_continuous: bool


def parse_density_call(identifier: Identifier, bracket: tree.Bracket) -> DensityCall | None:
    """Return the call as a density, or None if its letter or one of its arguments rules that out."""
    symbol = identifier.symbol
    if symbol.name not in DENSITY_LETTERS or symbol.accents or identifier.primes or identifier.operation:
        return None
    if bracket.divider not in ("", "|", ";"):
        return None
    bracket = tree.Bracket(
        bracket.token,
        bracket.kind,
        _group_ellipsis(bracket.items),
        _group_ellipsis(bracket.given),
        bracket.divider,
    )
    conditions = tuple(get_variable_key(item) or to_latex(item) for item in bracket.given)
    if (subscript := _parse_variable_subscript(identifier.sub)) and len(subscript[0]) == len(bracket.items):
        return DensityCall(
            identifier, bracket, subscript[0], subscript[1] + conditions[len(subscript[1]) :], True
        )
    variables = tuple(map(get_variable_key, bracket.items))
    return DensityCall(identifier, bracket, variables, conditions) if all(variables) else None


def parse_density_node(node: Node | None) -> DensityCall | None:
    if not isinstance(node, tree.Product) or len(node.factors) != 2:
        return None
    head, bracket = parse_identifier(node.factors[0]), node.factors[1]
    return parse_density_call(head, bracket) if head and isinstance(bracket, tree.Bracket) else None


def get_variable_key(node: Node) -> str:
    """Return the key that X, x and X = 1 share, or "" if `node` names no variable."""
    if isinstance(node, tree.Relation) and node.signs == ("=",):
        node = node.operands[0]
    if isinstance(node, tree.Bracket) and any(map(names.is_ellipsis, node.items)):
        return to_latex(node)
    identifier = parse_identifier(node)
    if identifier is None or identifier.operation or identifier.symbol.name in names.MARKS:
        return ""
    name = identifier.literal
    sub, sup = ("i" if script.strip("()") in (*"ijklnt",) else script for script in (name.sub, name.sup))
    letter = name.letter if name.is_word or name.font == "calligraphic" else name.letter.lower()
    return name._replace(letter=letter, font="", sub=sub, sup=sup).template


def get_value_node(node: Node) -> Node:
    """Return the value in an argument such as x or X = x."""
    return node.operands[1] if isinstance(node, tree.Relation) and node.signs == ("=",) else node


def _group_ellipsis(items: tuple[Node, ...]) -> tuple[Node, ...]:
    return (tree.Bracket(items[0].token, "()", items),) if any(map(names.is_ellipsis, items)) else items


def _parse_variable_subscript(sub: Node | None) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    if sub is None or names.is_word(sub):
        return None
    items, given = (sub.items, sub.given) if isinstance(sub, tree.Bracket) else (names.get_items(sub), ())
    groups = [
        [*(x.factors if isinstance(x, tree.Product) else (x,)) for x in group] for group in (items, given)
    ]
    identifiers = [parse_identifier(item) for group in groups for item in group]
    if not all(
        identifier and identifier.root.is_capital and not identifier.root.font for identifier in identifiers
    ):
        return None
    return tuple(map(get_variable_key, groups[0])), tuple(map(get_variable_key, groups[1]))
