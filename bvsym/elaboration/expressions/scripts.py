"""Subscripts and superscripts that operate on a value: entries, rows, transposes, inverses and powers."""

from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.inference.size_unification import list_size_variables
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Name, is_letter
from bvsym.elaboration.symbols.symbol_table import Definition, Origin
from bvsym.syntax import tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.latex import to_latex
from bvsym.terms.shapes import ONE, ShapeError, Size
from bvsym.terms.term import Kind, Op, Term

_ONE = build.number(1)


def convert_to_size(term: Term) -> Size | None:
    """Convert `term` to a size, or return None if it is not an integer combination of named sizes."""
    term = term.unwrapped
    if (value := build.get_rational_value(term)) is not None:
        return Size(int(value)) if value.denominator == 1 else None
    if term.op is Op.SYMBOL and term.data.kind is Kind.NATURAL and not term.args and not term.random:
        return Size.named(term.data.name)
    parts = [convert_to_size(part) for part in term.args] if term.op in (Op.ADD, Op.MULTIPLY) else [None]
    total = Size(0) if term.op is Op.ADD else ONE
    for part in parts:
        if part is None or (term.op is Op.MULTIPLY and part.parts and total.parts):
            return None
        if term.op is Op.ADD:
            total = total.add(part)
        else:
            total = Size(0).add(part, total.constant) if part.parts else Size(0).add(total, part.constant)
    return total


def elaborate_size(context: Context, node: Node) -> Size:
    size = convert_to_size(elaborate_natural(context, node))
    if size is None and (_withhold_definitions(context, node) or context.inference.revised):
        return context.sizes.get_size(id(node))
    if size is None or (not size.parts and size.constant < 1):
        raise ElaborationError("a size must be an integer combination of named sizes", node)
    return size


def elaborate_natural(context: Context, node: Node) -> Term:
    """Elaborate a size or a limit, marking its undeclared symbols as positive integers."""
    usage, inference = context.usage, context.inference
    term = elaborate_index(context, node)
    if not build.is_integer(term) and term is not build.INFINITY:
        if _withhold_definitions(context, node):
            return term
        undeclared = {inference.names[x] for x in term.free if x in inference.names and x.kind is Kind.REAL}
        if new_sizes := undeclared - usage.sizes - usage.free_indices:
            usage.sizes.update(new_sizes)
            inference.revised = True
            context.clear_cache()
            return elaborate_index(context, node)
    return term


def _withhold_definitions(context: Context, node: Node) -> bool:
    """Treat the names in `node` that the text defines as sizes of their own. Return whether there are any."""
    entries = ((x.literal, context.symbol_table.entries.get(x.literal)) for x in names.iter_identifiers(node))
    defined = {
        name
        for name, entry in entries
        if isinstance(entry, Definition) and entry.origin is not Origin.DECLARED
    }
    if defined <= context.usage.observed:
        return False
    context.usage.observed.update(defined)
    context.usage.sizes.update(defined)
    context.withheld_sizes.update(defined)
    context.inference.revised = True
    return True


def elaborate_index(context: Context, node: Node) -> Term:
    return build.number(node.value) if isinstance(node, tree.Number) else context.elaborate_scalar(node)


def apply_matrix_scripts(
    context: Context, matrix: Term, sub: Node, primes: int, operation: Node | None
) -> Term | None:
    """Apply both scripts to `matrix`.

    A_{ij}^2 is the square of an entry, and A^{-1}_{ij} an entry of the inverse.
    """
    selected = select_entry(context, matrix, sub)
    if selected is None or not selected.scalar or ONE in matrix.shape:
        return selected and apply_superscript(context, selected, primes, operation)
    inverts = isinstance(operation, tree.Sum) and matrix.shape.rows == matrix.shape.columns
    if not (primes or inverts or (operation and _is_transpose(context, operation, matrix))):
        is_square = matrix.shape.rows == matrix.shape.columns
        context.record.is_inexact |= bool(
            operation and is_square and operation.token.offset < sub.token.offset
        )
        return apply_superscript(context, selected, 0, operation)
    if operation and operation.token.offset >= sub.token.offset:
        if inverts and matrix.op in (Op.SYMBOL, Op.NAMED):
            context.record_ambiguity("a power after a subscript is that of the entry")
            return apply_superscript(context, selected, 0, operation)
        context.record_ambiguity("the subscript picks an entry of the inverse or the transpose")
    return select_entry(context, apply_superscript(context, matrix, primes, operation), sub)


def select_entry(context: Context, matrix: Term, sub: Node) -> Term | None:
    """Return the entry, row or column of `matrix` that `sub` selects, or None if `sub` is not an index."""
    rows, columns = matrix.shape
    items = names.split_indices(sub, 2)
    if ONE in matrix.shape and isinstance(sub, tree.Number):
        items = ()
    if not items:
        if not (items := names.split_indices(sub, 1)):
            return None
        if ONE not in matrix.shape:
            if list_size_variables(columns):
                raise ShapeError("one index needs a vector", (columns, ONE))
            return None
        position = _elaborate_position(context, items[0], rows if columns == ONE else columns)
        return build.entry(matrix, *((position, _ONE) if columns == ONE else (_ONE, position)))
    is_wildcard = [is_letter(item, ":", r"\cdot", "*", r"\bullet") for item in items]
    if all(is_wildcard):
        return matrix
    name = f"{{#1}}_{{{'#2,:' if is_wildcard[1] else ':,#2'}}}"
    if is_wildcard[0]:
        position = _elaborate_position(context, items[1], columns)
        return build.named(name, build.multiply(matrix, build.basis(position, columns)), matrix, position)
    position = _elaborate_position(context, items[0], rows)
    if is_wildcard[1]:
        row = build.multiply(build.transpose(build.basis(position, rows)), matrix)
        return build.named(name, row, matrix, position)
    return build.entry(matrix, position, _elaborate_position(context, items[1], columns))


def _elaborate_position(context: Context, node: Node, length: Size) -> Term:
    position = elaborate_index(context, node)
    if not build.is_integer(position) and not context.inference.revised:
        raise ElaborationError(f"the index `{to_latex(position)}` is not known to be an integer", node)
    span = context.index_ranges.get(position)
    if span and list_size_variables(length) and span.first is _ONE and (last := convert_to_size(span.last)):
        raise ShapeError("the range of an index differs from the length of its array", (length, last))
    return position


def apply_superscript(context: Context, term: Term, primes: int, operation: Node | None) -> Term:
    """Apply `primes` and the superscript `operation` to `term`."""
    for _ in range(primes):
        term = transpose_value(term)
    if operation is None:
        return term
    if _is_transpose(context, operation, term):
        return transpose_value(term)
    if is_letter(operation, r"\circ") and term.scalar:
        context.absorb(operation)
        return build.named(
            r"{#1}^\circ", build.multiply(term, build.divide(build.PI, build.number(180))), term
        )
    if isinstance(operation, tree.Sum) and len(operation.terms) == 1:
        sign, inner = operation.terms[0]
        if sign == "-" and not term.scalar and _is_transpose(context, inner, term):
            return build.transpose(build.inverse(term))
    if is_letter(operation, r"\dagger", "+", "-"):
        assert isinstance(operation, tree.Symbol)
        if term.scalar and operation.name in ("+", "-") and not term.free & context.inference.names.keys():
            context.record_ambiguity("x^+ is max(x, 0), and x^- is max(-x, 0)")
            return build.function(
                "max", term if operation.name == "+" else build.negate(term), build.number(0)
            )
        return build.opaque(f"{{#1}}^{{{operation.name}}}", term.shape.transposed, term)
    if term.unwrapped.op is Op.TUPLE:
        raise ElaborationError("a list has no power", operation)
    exponent = (
        elaborate_index(context, operation)
        if isinstance(operation, tree.Number)
        else context.elaborate_value(operation)
    )
    is_column = term.shape.columns == ONE != term.shape.rows and not list_size_variables(*term.shape)
    if is_column and exponent is build.number(2) and term.free & context.inference.names.keys():
        context.record_assumption("the square of a vector is its squared length")
        return build.power(build.norm(term), exponent)
    if term.scalar and not exponent.scalar and not list_size_variables(*exponent.shape):
        return build.opaque("{#1}^{#2}", exponent.shape, term, exponent)
    if not term.scalar and not build.is_integer(exponent) and build.get_rational_value(exponent) is None:
        _infer_integer_exponent(context, term, operation)
    return build.power(term, exponent)


def _infer_integer_exponent(context: Context, base: Term, operation: Node) -> None:
    """Mark the undeclared exponent of a matrix power as a positive integer."""
    if list_size_variables(*base.shape) and not context.usage.arrays:
        raise ShapeError("a real power needs a scalar", *((length, ONE) for length in base.shape))
    elaborate_natural(context, operation)
    if context.inference.revised:
        context.sizes.version += 1
        context.clear_cache()
        raise ShapeError("the exponent of a matrix must be an integer")


def transpose_value(term: Term) -> Term:
    bare = term.unwrapped
    return build.transpose(build.block([bare.args]) if bare.op is Op.TUPLE else term)


def _is_transpose(context: Context, node: Node, base: Term) -> bool:
    if not isinstance(node, tree.Symbol) or not is_letter(node, r"\top", "T", "t"):
        return False
    name = Name(node.name)
    is_overridden = name in context.symbol_table.overridden_names
    may_be_square = is_overridden and node.name == "t" and all(map(list_size_variables, base.shape))
    if node.font or node.name == r"\top" or (base.shape.rows != base.shape.columns and not may_be_square):
        return True
    known = name in context.bound or name in context.symbol_table.entries or name in context.usage.names
    if not base.scalar:
        return node.name == "T" or not (known or is_overridden)
    is_constant = base.op in (Op.CONSTANT, Op.NUMBER)
    has_array = any(not part.scalar for part in base.walk())
    known |= is_overridden and not has_array
    return not (known or is_constant) and (node.name == "T" or has_array)
