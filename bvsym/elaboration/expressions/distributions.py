"""Elaboration of distributions from the names that authors give them, and of their densities."""

from bvsym.elaboration.expressions import scripts
from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.expressions.events import elaborate_conditions, iter_random_symbols
from bvsym.elaboration.inference.size_unification import list_size_variables
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.ellipses import generalize_sequence
from bvsym.elaboration.symbols.names import Identifier, Name, parse_identifier
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.claims import DistributionClaim
from bvsym.terms.densities import build_density, build_entropy, get_support
from bvsym.terms.distributions import DISTRIBUTIONS
from bvsym.terms.shapes import ONE, SCALAR, Shape
from bvsym.terms.term import Term

_NAMES_BY_ALIAS = {
    alias: name for name, distribution in DISTRIBUTIONS.items() for alias in distribution.aliases
}
_NEGATIVE_INFINITY = build.negate(build.INFINITY)


def _split_distribution(node: Node) -> tuple[str, tuple[Node, ...]]:
    """Return the registered name of `node`, or "" if it has none, and its parameters."""
    if isinstance(node, tree.Bracket):
        return "" if node.given else "moments", node.items
    letters: tuple[Node, ...]
    bracket: tree.Bracket | None
    if isinstance(node, tree.Apply):
        letters, bracket = (node.head,), node.operand
    elif isinstance(node, tree.Product) and isinstance(node.factors[-1], tree.Bracket):
        letters, bracket = node.factors[:-1], node.factors[-1]
    else:
        letters, bracket = (node,), None
    identifiers = [identifier for letter in letters if (identifier := parse_identifier(letter))]
    name = _NAMES_BY_ALIAS.get("".join(identifier.symbol.name for identifier in identifiers).lower(), "")
    if not name or len(identifiers) < len(letters) or not _has_standard_scripts(name, identifiers[-1]):
        return "", ()
    sub = identifiers[-1].sub
    parameters = () if bracket is None else bracket.given or bracket.items
    if sub and not (name == "normal" and _is_dimension(sub)):
        parameters = (sub, *parameters) if name in ("chi-squared", "student-t") else ()
    if name == "uniform" and bracket and bracket.kind == "{}":
        return "discrete-uniform", _get_integer_range(parameters)
    if name == "uniform" and len(parameters) == 1 and isinstance(interval := parameters[0], tree.Bracket):
        return (
            ("discrete-uniform", _get_integer_range(interval.items))
            if interval.kind == "{}"
            else (name, interval.items)
        )
    return name, parameters


def _is_dimension(node: Node) -> bool:
    """Return whether the subscript `node` can be a dimension, unlike the + of a truncated distribution."""
    if isinstance(node, tree.Symbol):
        is_letter = node.name.isalpha() and len(node.name) == 1 and node.name not in "cC"
        return not node.font and (is_letter or node.name in (r"\ell", r"\nu"))
    if isinstance(node, tree.Sum):
        return len(node.terms) > 1
    if isinstance(node, tree.Scripted):
        return _is_dimension(node.base)
    return isinstance(node, tree.Number | tree.Product | tree.Binary)


def _has_standard_scripts(name: str, identifier: Identifier) -> bool:
    is_squared = names.is_number(identifier.operation, "2")
    has_other_marks = identifier.label or identifier.primes or identifier.symbol.accents
    return not has_other_marks and (is_squared if name == "chi-squared" else identifier.operation is None)


def _get_integer_range(items: tuple[Node, ...]) -> tuple[Node, ...]:
    r"""Return the ends of `\{a, b\}`, `\{a, \dots, b\}` or a list of consecutive integers."""
    if any(map(names.is_ellipsis, items)):
        try:
            general_item, binding = generalize_sequence(items)
        except ValueError:
            return (items[0], items[-1]) if len(items) == 3 else ()
        return (items[0], items[-1]) if general_item == binding.variable else ()
    values = [item.value for item in items if isinstance(item, tree.Number)]
    if len(items) > 2 and values == [values[0] + offset for offset in range(len(items) * bool(values))]:
        return (items[0], items[-1]) if values else ()
    # \{-1, 1\} is a set of two signs, and not a range.
    return () if items and isinstance(items[0], tree.Sum) else items


def get_distribution_name(node: Node) -> str:
    """Return the registered name of the distribution `node`, or "" if it is not registered."""
    name, parameters = _split_distribution(node)
    return name if name and len(parameters) == len(DISTRIBUTIONS[name].parameters) else ""


def _elaborate_parameters(context: Context, subject: Term, node: Node) -> tuple[Term, ...]:
    name, parameter_nodes = _split_distribution(node)
    distribution, rows = DISTRIBUTIONS[name], subject.shape.rows
    parameters = tuple(
        scripts.elaborate_natural(context, parameter)
        if position in distribution.integer_parameters and name == "discrete-uniform"
        else context.elaborate_value(parameter)
        for position, parameter in enumerate(parameter_nodes)
    )
    expected_shapes = [SCALAR] * (len(parameters) + 1)
    if distribution.allows_vectors:
        expected_shapes = [Shape(rows, ONE), Shape(rows, ONE), Shape(rows, rows)]
    for term, shape in zip((subject, *parameters), expected_shapes, strict=True):
        build.require_same_shape(term, build.zero(shape), "fit a distribution with")
    return parameters


def elaborate_distribution(
    context: Context, subject: Term, node: Node, given: tuple[Node, ...] = ()
) -> DistributionClaim:
    if not (name := get_distribution_name(node)):
        known = ", ".join(f"{x.name}({', '.join(x.parameters)})" for x in DISTRIBUTIONS.values() if x.aliases)
        raise ElaborationError(
            f"`{to_latex(node)}` is none of the known distributions: (mean, variance), {known}", node
        )
    parameters = _elaborate_parameters(context, subject, node)
    random_parameters = (build.symbol(part.data) for part in iter_random_symbols(*parameters))
    conditions = dict.fromkeys([*elaborate_conditions(context, given), *random_parameters])
    return DistributionClaim(subject, name, parameters, given=tuple(conditions))


def elaborate_named_density(context: Context, identifier: Identifier, bracket: tree.Bracket) -> Term | None:
    """Elaborate N(x; m, v) or Gam(x | a, b) by its formula, or return None for another function."""
    letter = identifier.symbol.name
    if (
        len(bracket.items) != 1
        or bracket.divider not in ("|", ";")
        or (len(letter) == 1 and letter not in "NU")
    ):
        return None
    node = tree.Product(bracket.token, (identifier.node, bracket))
    if (
        letter == r"\gamma"
        or identifier.operation
        or not (term := elaborate_density_formula(context, node, bracket.items[0]))
    ):
        return None
    if any(
        isinstance(x, tree.Apply) and x.operator == "log"
        for x in context.enclosing.section.distributions.values()
    ):
        context.record.is_inexact = True  # the section writes ln N for the lognormal distribution
    arguments = [context.elaborate_value(item) for item in (*bracket.items, *bracket.given)]
    slots = ", ".join(f"#{slot}" for slot in range(2, len(arguments) + 1))
    return build.named(f"{identifier.literal.template}(#1; {slots})", term, *arguments)


def elaborate_density_formula(context: Context, node: Node, point_node: Node) -> Term | None:
    """Elaborate the density of the distribution `node` at `point_node`, if it has a formula."""
    name = get_distribution_name(node)
    if not name or (distribution := DISTRIBUTIONS[name]).unnormalized is None:
        return None
    point = context.elaborate_value(point_node)
    parameters = _elaborate_parameters(context, point, node)
    _infer_dimension(context, point, node)
    context.record_assumption(
        f"the parameters of the {name} density are {', '.join(distribution.parameters)}"
    )
    low, high = get_support(name, parameters)
    variable = parse_identifier(point_node)
    if variable and not (low.free or high.free) and low is not _NEGATIVE_INFINITY:
        context.inference.revised |= variable.literal not in context.density_supports
        context.density_supports.setdefault(variable.literal, (low, high))
    span = context.index_ranges.get(point)
    is_unbounded = span and (span.first is _NEGATIVE_INFINITY or (span.last is build.INFINITY is not high))
    return build_density(name, point, parameters, with_support=bool(is_unbounded) or "uniform" in name)


def _infer_dimension(context: Context, point: Term, node: Node) -> None:
    """Identify the unknown length of `point` with the d of a factor such as (2 pi)^{d/2} in the step."""
    usage = context.usage
    letters = [name for name in map(Name, "dDpkn") if name in usage.names and name not in usage.arrays]
    letters = [name for name in letters if name.letter != "n" or name not in usage.sizes]
    is_array = any(map(context.inference.is_array, names.iter_letters(node)))
    if letters and is_array and not point.scalar:
        if str(point.shape.rows) == letters[0].letter:
            context.record_assumption(f"the dimension of the density is {letters[0]}")
        elif list_size_variables(point.shape.rows):
            context.sizes.unify_sizes(
                [(point.shape.rows, scripts.elaborate_size(context, letters[0].to_node(node.token)))]
            )


def elaborate_entropy_formula(context: Context, node: Node) -> Term | None:
    """Elaborate the entropy in nats of the distribution `node`, or return None if it has no formula."""
    if not (name := get_distribution_name(node)):
        return None
    parameters = [context.elaborate_value(parameter) for parameter in _split_distribution(node)[1]]
    return build_entropy(name, parameters)
