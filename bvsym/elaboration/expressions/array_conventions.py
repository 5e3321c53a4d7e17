"""The conventional links between an array and its parts: x_i and X, y^{(i)} and y, d_j and D."""

from dataclasses import replace

from bvsym.elaboration.expressions import scripts
from bvsym.elaboration.expressions.context import Context
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Identifier, Name
from bvsym.syntax import tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.claims import Property
from bvsym.terms.shapes import ONE
from bvsym.terms.term import Term

_OBSERVATION_LETTERS = ("x", "z", r"\phi")  # the rows of their matrix are the observations
_COLUMN_LETTERS = ("u", "v", "q")
_OBSERVATION_INDICES = "inm"
_DIAGONAL_LETTERS = ("d", "s", "w", r"\lambda", r"\sigma")


def elaborate_array_part(context: Context, identifier: Identifier) -> Term | None:
    """Elaborate an indexed name as a part of an array that the step also uses, or return None."""
    if context.record.has_conventional_symbol and not context.options.use_conventions:
        return None
    indices = names.split_indices(identifier.sub) if identifier.sub else ()
    if identifier.label and not identifier.superscript_indices:
        return None
    indices = (*identifier.superscript_indices, *indices)
    if not 0 < len(indices) < 3 or (identifier.sub and not names.split_indices(identifier.sub)):
        return None
    if not all(_is_running_index(context, index) for index in indices):
        return None
    elaborate = _elaborate_entry if len(indices) == 2 else _elaborate_member
    term = elaborate(context, identifier, *indices)
    if term is None or (identifier.primes and term.scalar):
        return None
    context.absorb(identifier.symbol)
    return scripts.apply_superscript(context, term, identifier.primes, identifier.operation)


def _is_running_index(context: Context, node: Node) -> bool:
    return any(
        name in context.bound or name in context.usage.free_indices for name in names.iter_letters(node)
    )


def _find_used_name(context: Context, name: Name) -> Name | None:
    """Return `name`, in its own font or else in a bold or plain one, if the step uses it."""
    variants = (name._replace(font=font) for font in (name.font, "bold", "", "upright"))
    return next((variant for variant in variants if variant in context.usage.names), None)


def _find_matrix(context: Context, root: Name) -> Name | None:
    letter = root.letter[:2].upper() + root.letter[2:]
    name = _find_used_name(context, root._replace(letter=letter))
    return name if name and name not in context.usage.sizes and name not in context.usage.numbers else None


def _elaborate_entry(context: Context, identifier: Identifier, row: Node, column: Node) -> Term | None:
    """Elaborate x_{ij} as an entry of X, or else of the vector x_i."""
    root, token = identifier.root, identifier.symbol.token
    if (matrix := _find_matrix(context, root)) and not root.is_capital and context.request_conventions():
        context.record_assumption(f"{root}_{{ij}} is an entry of {matrix}")
        value = context.elaborate_value(matrix.to_node(token))
        return (
            None if value.scalar else scripts.select_entry(context, value, tree.Listing(token, (row, column)))
        )
    member = _find_used_name(context, root._replace(sub="#"))
    if (
        identifier.label
        or not member
        or not context.inference.has_arrays
        or not context.request_conventions()
    ):
        return None
    # The vector is indexed as in the rest of the step: an observation by i, a feature by j.
    is_feature = Name("j") in context.usage.member_indices.get(member, ()) and names.is_letter(column, "j")
    member_index, position = (column, row) if is_feature else (row, column)
    context.record_assumption(f"{root}_{{ij}} is an entry of the vector {root}_{'j' if is_feature else 'i'}")
    vector = context.elaborate_value(tree.Scripted(token, member.to_node(token), member_index))
    return None if vector.scalar else scripts.select_entry(context, vector, position)


def _elaborate_member(context: Context, identifier: Identifier, index: Node) -> Term | None:
    """Elaborate x_i as a row of X, u_j as a column of U, d_j as an entry of D, or y^{(i)} as one of y."""
    root, token = identifier.root, identifier.symbol.token
    member = root._replace(sup="(#)") if identifier.label else root._replace(sub="#")
    is_vector = context.inference.is_array(member) or root.is_capital
    if not is_vector and (vector := _find_used_name(context, root)) and context.inference.is_array(vector):
        if not (identifier.label and context.request_conventions()):
            return None
        context.record_assumption(f"{member} is an entry of {vector}")
        value = context.elaborate_value(vector.to_node(token))
        return None if value.scalar else scripts.select_entry(context, value, index)
    matrix = _find_matrix(context, root)
    is_observation = root.letter.lower() in _OBSERVATION_LETTERS
    is_diagonal = not is_vector and root.letter in _DIAGONAL_LETTERS
    if not matrix or not (
        is_vector
        or is_diagonal
        or ((is_observation or root.letter in _COLUMN_LETTERS) and context.inference.has_arrays)
    ):
        return None
    if not context.request_conventions() or (value := context.elaborate_value(matrix.to_node(token))).scalar:
        return None
    if is_diagonal:
        context.record_assumption(f"{matrix} is the diagonal matrix of the {member}")
        build.require_same_shape(value, build.transpose(value), "equate")
        context.record.claims[Property(value, "diagonal")] = None
        return scripts.select_entry(context, value, tree.Listing(token, (index, index)))
    wildcard = tree.Symbol(token, ":")
    is_row = is_observation and (bool(identifier.label) or names.is_letter(index, *_OBSERVATION_INDICES))
    context.record_assumption(f"the {member} are the {'rows' if is_row else 'columns'} of {matrix}")
    part = scripts.select_entry(
        context, value, tree.Listing(token, (index, wildcard) if is_row else (wildcard, index))
    )
    if part is None:
        return None
    # A capital X_i is the row itself, and a lower-case x_i the same as a column.
    part = build.transpose(part) if is_row and not root.is_capital else part
    return build.named(member.template, part, scripts.elaborate_index(context, index))


def convert_iterate(context: Context, identifier: Identifier) -> Identifier:
    """Return x^{k+1} as x^{(k+1)}, if the step or its section uses the superscript of x as a counter."""
    operation = identifier.operation
    if (
        operation is None
        or identifier.label
        or not (names.is_counter(operation) or names.is_number(operation, "0"))
    ):
        return identifier
    if not any(identifier.root in usage.iterates for usage in (context.usage, context.enclosing.section)):
        return identifier
    entry = context.symbol_table.entries.get(identifier.root)
    if (shape := getattr(entry, "shape", None)) and (shape.rows == ONE or shape.columns != ONE):
        return identifier
    context.record_assumption(f"a superscript of {identifier.root} counts iterations")
    return replace(identifier, label=tree.Bracket(operation.token, "()", (operation,)), operation=None)
