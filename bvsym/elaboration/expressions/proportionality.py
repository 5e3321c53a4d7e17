r"""Relations that hold up to a constant: `\propto`, "+ const" and antiderivatives."""

from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.density_calls import get_value_node
from bvsym.elaboration.symbols.names import Name, parse_identifier
from bvsym.elaboration.symbols.usage import is_argument_list
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.claims import Relation
from bvsym.terms.substitution import make_fresh_symbol, substitute
from bvsym.terms.term import Op, Term


def eliminate_constant(
    context: Context, left: Node, sign: str, right: Node, left_term: Term, right_term: Term
) -> Relation | None:
    """Return a relation up to a constant as an equation between its values at two points.

    Return None if the relation is an exact equation.
    """
    has_constant = any(map(_is_constant_word, context.usage.names)) and any(
        _is_constant_word(letter) for side in (left, right) for letter in names.iter_letters(side)
    )
    free = left_term.free | right_term.free
    variables = [variable for variable in context.record.constant_variables if variable.data in free]
    if not variables:
        if sign == "=" and not has_constant:
            return None
        variables = _find_variables(context, left, right, left_term, right_term)
    second_point = {variable: build.symbol(make_fresh_symbol(variable.data, free)) for variable in variables}
    moved_left, moved_right = (substitute(term, second_point) for term in (left_term, right_term))
    has_factor = any(_is_constant_word(x.root) for x in map(parse_identifier, _get_factors(right)) if x)
    if sign == "=" and not has_factor:
        return Relation(build.subtract(left_term, moved_left), "=", build.subtract(right_term, moved_right))
    if not left_term.scalar:
        raise ElaborationError("proportionality is supported only between scalars", left)
    return Relation(build.multiply(left_term, moved_right), "=", build.multiply(right_term, moved_left))


def _is_constant_word(name: Name) -> bool:
    return name.letter.lower().startswith("const")


def _get_factors(node: Node) -> tuple[Node, ...]:
    if isinstance(node, tree.Binary) and node.operator in (r"\cdot", r"\times"):
        return (node.left, node.right)
    return node.factors if isinstance(node, tree.Product) else ()


def _find_variables(
    context: Context, left: Node, right: Node, left_term: Term, right_term: Term
) -> list[Term]:
    """Return the variables in which the constant is constant: those of the function that opens the chain."""
    table, free = context.symbol_table, left_term.free | right_term.free
    table.varying_nodes = _find_arguments(left) or table.varying_nodes
    terms = [context.elaborate(node).unwrapped for node in table.varying_nodes]
    variables = [term for term in terms if term.op is Op.SYMBOL and not term.args and term.data in free]
    if not variables or len(variables) < len(terms):
        raise ElaborationError(
            "this relation does not show in which variables its constant is constant", right
        )
    context.record_assumption(
        f"the constant does not depend on {', '.join(map(to_latex, table.varying_nodes))}"
    )
    return variables


def _find_arguments(node: Node) -> tuple[Node, ...]:
    """Return the arguments, without the conditions, of a side that is a call or the logarithm of one."""
    while isinstance(node, tree.Bracket | tree.Sum | tree.Apply):
        inner = node.operand.items if isinstance(node, tree.Apply) else tuple(names.iter_children(node))
        if isinstance(node, tree.Apply) and node.operator == "probability":
            return tuple(map(get_value_node, inner))
        if len(inner) != 1:
            return ()
        node = inner[0]
    if not isinstance(node, tree.Product) or len(node.factors) != 2 or not parse_identifier(node.factors[0]):
        return ()
    bracket = node.factors[1]
    is_call = isinstance(bracket, tree.Bracket) and is_argument_list(bracket)
    return tuple(map(get_value_node, bracket.items)) if is_call and isinstance(bracket, tree.Bracket) else ()
