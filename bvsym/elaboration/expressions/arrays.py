"""Elaboration of lists and matrices that are written entry by entry, with or without ellipses."""

from collections.abc import Sequence

from bvsym.elaboration.expressions import big_operators, binders, scripts
from bvsym.elaboration.expressions.context import Alternative, Context, ElaborationError
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.ellipses import SequencePattern, find_sequence, list_rows
from bvsym.elaboration.symbols.names import is_ellipsis
from bvsym.elaboration.symbols.usage_analysis import analyze_usage
from bvsym.syntax import tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.shapes import ONE, SCALAR, Shape, ShapeError
from bvsym.terms.term import Op, Term

_ONE = build.number(1)


def elaborate_matrix(context: Context, node: tree.Matrix) -> Term:
    rows = node.rows
    if len(rows) == 2 and len(rows[0]) == 1 and not context.usage.arrays:
        operand = tree.Bracket(node.token, "()", (rows[0][0], rows[1][0]))
        is_integer = all(x.letter in "nNmMkKrijxy" for x in names.iter_letters(operand))
        if is_integer and context.offer_alternative(Alternative.BINOMIAL):
            return context.elaborate(
                tree.Apply(node.token, "binomial", tree.Symbol(node.token, "binom"), operand)
            )
    if not any(is_ellipsis(cell) for row in rows for cell in row):
        return build.block([[context.elaborate_value(cell) for cell in row] for row in rows])
    if len(rows) == 1:
        return concatenate(context, rows[0], is_vertical=False)
    if diagonal := _elaborate_constant_off_diagonal(context, node):
        return diagonal
    return concatenate(context, list_rows(node), is_vertical=True)


def _elaborate_constant_off_diagonal(context: Context, node: tree.Matrix) -> Term | None:
    """Elaborate a square matrix whose written entries outside the diagonal are all the same."""
    rows = node.rows
    others = {
        cell for i, row in enumerate(rows) for j, cell in enumerate(row) if i != j and not is_ellipsis(cell)
    }
    if len(rows) != len(rows[0]) or len(others) != 1:
        return None
    entries = [row[position] for position, row in enumerate(rows)]
    if not any(map(is_ellipsis, entries)):
        return None
    column = concatenate(context, entries, is_vertical=True)
    if names.is_number(other := others.pop(), "0"):
        return build.diagonal(column)
    value, order = context.elaborate_scalar(other), column.shape.rows
    outside = build.subtract(build.ones(Shape(order, order)), build.identity(order))
    return build.add(build.diagonal(column), build.multiply(value, outside))


def concatenate(context: Context, items: Sequence[Node], is_vertical: bool) -> Term:
    """Place `items`, which may contain ellipses, one below or one beside the other."""
    blocks: list[Term] = []
    written = {item for item in items if not is_ellipsis(item)}
    if len(written) == 1 and len(items) > 2 and any(map(is_ellipsis, items)) and not is_ellipsis(items[-1]):
        ones = build.ones(Shape(context.get_constant_size(items[-1]), ONE))
        item = context.elaborate_value(items[0])
        return build.multiply(ones, item) if is_vertical else build.multiply(item, build.transpose(ones))
    while any(map(is_ellipsis, items)):
        pattern = find_sequence(items)
        blocks += [*map(context.elaborate_value, pattern.head), _stack_pattern(context, pattern, is_vertical)]
        items = pattern.tail
    blocks += map(context.elaborate_value, items)
    return blocks[0] if len(blocks) == 1 else build.block([[x] for x in blocks] if is_vertical else [blocks])


def _stack_pattern(context: Context, pattern: SequencePattern, is_vertical: bool) -> Term:
    limits = big_operators.elaborate_limits(context, pattern.binding)
    assert limits is not None
    with binders.bind_index(context, binders.get_bound_name(pattern.binding.variable), limits) as index:
        item = context.elaborate_value(pattern.general_item)
    return _stack_members(context, item, index, limits, is_vertical, pattern.general_item)


def _stack_members(
    context: Context, item: Term, index: Term, limits: tuple[Term, Term], is_vertical: bool, node: Node
) -> Term:
    """Build the array that has `item` as its row or column for each value of `index`."""
    first, last = limits
    offset = () if first is _ONE else (build.subtract(_ONE, first),)
    length = scripts.convert_to_size(build.add(last, *offset))
    if length is None and not context.inference.revised:
        raise ElaborationError("the number of entries must be an integer combination of sizes", node)
    thickness = item.shape.rows if is_vertical else item.shape.columns
    if thickness != ONE:
        raise ShapeError(
            "each item of a list with an ellipsis must be one row or one column", (thickness, ONE)
        )
    vector = item.args[0] if item.op is Op.ENTRY and item.args[1:] == (index, _ONE) and not offset else None
    if vector and vector.shape == (length, ONE) and index.data not in vector.free:
        return vector if is_vertical else build.transpose(vector)
    basis = build.basis(build.add(index, *offset), length or ONE)
    body = build.multiply(basis, item) if is_vertical else build.multiply(item, build.transpose(basis))
    return build.summation(body, index, first, last)


def elaborate_indexed_list(context: Context, general_item: Node, binding: tree.Binding) -> Term:
    """Elaborate (x_1, ..., x_n) as a tuple of entire families if it is one, and otherwise as an array."""
    limits = big_operators.elaborate_limits(context, binding)
    if limits is None:
        raise ElaborationError("this list has no last item", general_item)
    with binders.bind_index(context, binders.get_bound_name(binding.variable), limits) as index:
        item = context.elaborate(general_item)
    members = item.args if item.op is Op.TUPLE else (item,)
    if all(_enumerates_family(member, index, limits) for member in members):
        if not all(member.data.domain for member in members):
            context.record_assumption(f"the list of the {names.format_label(general_item)} is complete")
            context.absorb(binding.stop)
        return build.group(*(build.symbol(member.data) for member in members))
    columns = (_stack_members(context, x, index, limits, x.shape.rows == ONE, general_item) for x in members)
    return build.group(*columns)


def _enumerates_family(member: Term, index: Term, limits: tuple[Term, Term]) -> bool:
    if member.op is not Op.SYMBOL or member.args != (index,):
        return False
    if domain := member.data.domain:
        return [tuple(map(build.size, ends)) for ends in domain] == [limits]
    # With no declared domain, a list that stops at an index or short of a size is only a part.
    last = limits[1]
    return limits[0].op is Op.NUMBER and last.op is Op.SYMBOL and last.data.kind is not index.data.kind


def elaborate_list(context: Context, items: Sequence[Node]) -> Term:
    """Elaborate a list with an ellipsis, as an argument of a function or a condition."""
    try:
        pattern = find_sequence(items)
    except ValueError:
        if is_ellipsis(items[-1]):
            raise
        label = binders.make_label(context, items, lambda part: not is_ellipsis(part.symbol))
        context.record.is_inexact = True
        return build.group(build.opaque(label.shift_slots(0), SCALAR, *label.arguments))
    middle = elaborate_indexed_list(context, pattern.general_item, pattern.binding)
    terms = [*map(context.elaborate, pattern.head), middle]
    if any(map(is_ellipsis, pattern.tail)):
        terms.append(elaborate_list(context, pattern.tail))
    else:
        terms += map(context.elaborate, pattern.tail)
    return terms[0] if len(terms) == 1 else build.group(*terms)


def elaborate_diagonal(context: Context, operand: tree.Bracket) -> Term | None:
    """Elaborate diag(d_1, ..., d_p) or diag(d_j). Return None for any other operand."""
    if any(map(is_ellipsis, operand.items)):
        return build.diagonal(concatenate(context, operand.items, is_vertical=True))
    indices = analyze_usage(operand.items, context.bound).free_indices
    if len(operand.items) != 1 or len(indices) != 1:
        return None
    name = indices.pop()
    with binders.bind_index(context, name, None) as index:
        item = context.elaborate_value(operand.items[0])
    if not item.scalar:
        return None
    limits = big_operators.require_limits(context, name, index, item, operand)
    return build.diagonal(_stack_members(context, item, index, limits, True, operand))
