"""The default meanings of undeclared letters: I, e, pi, basis vectors and the entries of a matrix."""

from dataclasses import replace

from bvsym.elaboration.expressions import scripts
from bvsym.elaboration.expressions.context import Context
from bvsym.elaboration.expressions.statistical_conventions import elaborate_member
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.name_resolution import resolve_name
from bvsym.elaboration.symbols.names import Identifier, Name, is_letter
from bvsym.elaboration.symbols.symbol_table import Origin, Variable
from bvsym.syntax import tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.shapes import ONE, SCALAR, Shape
from bvsym.terms.term import Term


def elaborate_default_symbol(context: Context, identifier: Identifier, node: Node) -> Term | None:
    if identifier.label is not None:
        return None
    term = (
        _elaborate_constant(context, identifier, node)
        or _elaborate_matrix_entry(context, identifier)
        or _elaborate_family_column(context, identifier)
    )
    if term is None or (identifier.primes and term.scalar):
        return None
    return scripts.apply_superscript(context, term, identifier.primes, identifier.operation)


def elaborate_shape(context: Context, sub: Node) -> Shape:
    r"""Elaborate the shape in a script such as that of `0_{n \times p}` or `1_n`."""
    if isinstance(sub, tree.Binary) and sub.operator == r"\times":
        return Shape(scripts.elaborate_size(context, sub.left), scripts.elaborate_size(context, sub.right))
    pair = names.split_indices(sub, 2) if isinstance(sub, tree.Listing | tree.Product) else ()
    if pair and (isinstance(sub, tree.Listing) or pair[0] == pair[1]):
        return Shape(scripts.elaborate_size(context, pair[0]), scripts.elaborate_size(context, pair[1]))
    return Shape(scripts.elaborate_size(context, sub), ONE)


def _elaborate_constant(context: Context, identifier: Identifier, node: Node) -> Term | None:
    root, sub = identifier.root, identifier.sub
    if root.accents or root.font in ("calligraphic", "script", "fraktur"):
        return None
    is_exponential = (
        root.letter == "e" and identifier.operation and not isinstance(identifier.operation, tree.Number)
    )
    is_circle_constant = root.letter == r"\pi" and "constant pi" in context.usage.features
    if root in context.symbol_table.overridden_names and not (sub or is_exponential or is_circle_constant):
        return None
    pair = names.split_indices(sub, 2) if sub and _has_running_index(context, sub) else ()
    if pair and root.letter in ("I", r"\delta"):
        first, second = (scripts.elaborate_index(context, item) for item in pair)
        return build.named(root.template + "_{#1 #2}", build.indicator(first, "=", second), first, second)
    if root.letter in ("I", "Id") and not (sub and (names.is_word(sub) or _has_running_index(context, sub))):
        return build.identity(elaborate_shape(context, sub).rows if sub else context.get_constant_size(node))
    if root.letter == "e" and sub and _is_basis(context, identifier):
        context.record_inference("e_i is the i-th basis vector")
        return build.basis(scripts.elaborate_index(context, sub), context.get_constant_size(node))
    if sub or root.font == "bold":
        return None
    usage = context.usage
    if root.letter == "e" and root not in usage.arrays and root not in usage.randoms:
        is_value = root in usage.parameters and identifier.operation is None and root not in usage.operands
        return None if is_value else build.EULER
    if root.letter == r"\pi" and root not in usage.variables and root not in usage.arrays:
        return None if _is_variable_pi(context) else build.PI
    return build.INFINITY if root.letter == r"\infty" else None


def _is_variable_pi(context: Context) -> bool:
    """Return whether the document uses pi as a probability, and the step not as the circle constant."""
    if "constant pi" in context.usage.features:
        return False
    if any("variable pi" in usage.features for usage in (context.usage, *context.enclosing.nearest_first)):
        return True
    if "chance" in context.usage.features and not context.symbol_table.distributions:
        context.record_assumption(r"\pi is the circle constant")
    return False


def _has_running_index(context: Context, sub: Node) -> bool:
    return any(
        letter in context.bound or letter in context.usage.free_indices for letter in names.iter_letters(sub)
    ) and not (is_letter(sub, "k") and Name("k") not in context.bound)


def _is_basis(context: Context, identifier: Identifier) -> bool:
    """Return whether e_i is a basis vector: the step has declared arrays, and e is not a residual."""
    members = (identifier.root._replace(sub="#"), identifier.literal._replace(primes=0))
    used = (
        any(member in context.usage.names for member in members)
        and identifier.root not in context.usage.names
    )
    declared = [
        entry
        for name in context.usage.names
        for entry in context.symbol_table.find_related(name)
        if isinstance(entry, Variable) and entry.origin is not Origin.TEXT and entry.shape != SCALAR
    ]
    scalar = (
        any(member in context.usage.scalars for member in members) or identifier.root in context.usage.randoms
    )
    return used and bool(declared) and not scalar and not context.symbol_table.get_by_stem("e")


def _elaborate_matrix_entry(context: Context, identifier: Identifier) -> Term | None:
    """Elaborate h_{ij} as an entry of H."""
    symbol, sub = identifier.symbol, identifier.sub
    if not sub or len(symbol.name) != 1 or not symbol.name.islower() or not _has_running_index(context, sub):
        return None
    for font in dict.fromkeys((symbol.font, "bold")):
        capital = replace(symbol, name=symbol.name.upper(), font=font)
        matrix_identifier = Identifier(capital)
        if names.split_indices(sub, 2) and (
            matrix_identifier.root in context.usage.arrays
            or resolve_name(context.symbol_table, matrix_identifier)
        ):
            matrix = context.elaborate_value(capital)
            if ONE not in matrix.shape:
                context.record_assumption(f"{identifier.root}_{{ij}} is an entry of {matrix_identifier.root}")
                context.absorb(symbol)
                return scripts.select_entry(context, matrix, sub)
    return None


def _elaborate_family_column(context: Context, identifier: Identifier) -> Term | None:
    """Elaborate x as the column vector of the declared scalars x_i."""
    member = identifier.root._replace(sub="#")
    entry = context.symbol_table.entries.get(member)
    if identifier.sub or not isinstance(entry, Variable) or entry.shape != SCALAR or len(entry.domain) != 1:
        return None
    (first, length), index = entry.domain[0], build.index("i")
    if first != ONE or entry.origin is Origin.TEXT:
        return None
    context.record_assumption(f"{identifier.root} is the column of the {member}")
    body = build.multiply(elaborate_member(context, identifier.symbol, index), build.basis(index, length))
    return build.named(
        identifier.root.template, build.summation(body, index, build.number(1), build.size(length))
    )
