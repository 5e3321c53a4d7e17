"""Parsing of the left side of a declaration or a definition into a name and its parameters."""

from collections.abc import Callable
from typing import NamedTuple

from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.name_resolution import format_exact_call
from bvsym.elaboration.symbols.names import Identifier, Name, parse_identifier
from bvsym.syntax import tree
from bvsym.syntax.tree import Node

_DENSITY_LETTERS = frozenset("pqP")


class Pattern(NamedTuple):
    name: Name
    parameters: tuple[Name, ...]
    identifier: Identifier
    bracket: tree.Bracket | None


def parse_pattern(
    node: Node, is_parameter: Callable[[Name], bool], generalize_density: bool = False
) -> Pattern | None:
    """Parse `node` as a name with parameters, or return None if it is a compound expression.

    `is_parameter` selects the letters of a script that are parameters. If `generalize_density` is set, the
    arguments of a density such as p(x) are parameters too.
    """
    head, bracket = node, None
    if isinstance(node, tree.Apply) and node.operand.kind:
        head, bracket = node.head, node.operand
    elif isinstance(node, tree.Product) and len(node.factors) == 2:
        head, last = node.factors
        if not (bracket := names.get_argument_bracket(last)) or bracket is not last:
            return None
    identifier = parse_identifier(head)
    if identifier is None or identifier.symbol.name in names.MARKS:
        return None
    name, parameters = identifier.literal, list[Name]()
    if (wrapped := names.split_wrapped_index(identifier.sub)) and (
        index := _parse_parameter(wrapped[1], is_parameter)
    ):
        name, parameters = name._replace(sub=wrapped[0]), [index]
    elif identifier.sub:
        items = (
            identifier.sub.items
            if isinstance(identifier.sub, tree.Listing)
            else names.split_indices(identifier.sub)
        )
        item_parameters = [_parse_parameter(item, is_parameter) for item in items]
        if any(item_parameters):
            pieces = (
                "#" if parameter else names.format_label(item)
                for item, parameter in zip(items, item_parameters, strict=True)
            )
            name = name._replace(sub=",".join(pieces))
            parameters += filter(None, item_parameters)
    superscript_parameters = [
        _parse_parameter(item, lambda letter: generalize_density or is_parameter(letter))
        for item in identifier.superscript_indices
    ]
    if superscript_parameters and all(superscript_parameters):
        name = name._replace(sup=f"({names.format_slots(identifier.superscript_indices)})")
        parameters += filter(None, superscript_parameters)
    elif (wrapped := names.split_wrapped_index(identifier.label)) and (
        index := _parse_parameter(wrapped[1], is_parameter)
    ):
        name, parameters = name._replace(sup=wrapped[0]), [*parameters, index]
    if identifier.operation is not None:
        exponent_parameter = _parse_parameter(identifier.operation, is_parameter)
        if identifier.label is not None or not (
            exponent_parameter or names.is_number(identifier.operation, "2")
        ):
            return None
        name = name._replace(sup="#" if exponent_parameter else "2")
        parameters += filter(None, [exponent_parameter])
    if bracket:
        call_parameters = [
            _parse_parameter(item, lambda _: True) for item in (*bracket.items, *bracket.given)
        ]
        if (
            all(call_parameters)
            and len(set(call_parameters)) == len(call_parameters)
            and (generalize_density or name.letter not in _DENSITY_LETTERS)
        ):
            name = name._replace(call=names.format_call_pattern(bracket))
            parameters += filter(None, call_parameters)
        else:
            name = name._replace(call=format_exact_call(bracket))
    return Pattern(name, tuple(parameters), identifier, bracket)


def _parse_parameter(node: Node, is_parameter: Callable[[Name], bool]) -> Name | None:
    identifier = parse_identifier(node)
    if identifier is None or identifier.superscript_indices or identifier.symbol.name in names.MARKS:
        return None
    if identifier.operation is not None:
        is_square = names.is_number(identifier.operation, "2") and identifier.label is None
        return (
            identifier.literal._replace(sup="2") if is_square and is_parameter(identifier.literal) else None
        )
    return identifier.literal if is_parameter(identifier.literal) else None
