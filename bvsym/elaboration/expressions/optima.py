"""Elaboration of minima, maxima, their arguments, and limits."""

from dataclasses import replace
from functools import partial, reduce

from bvsym.elaboration.expressions import big_operators, binders, scripts
from bvsym.elaboration.expressions.calculus import contains_variable
from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Identifier, Name, parse_identifier
from bvsym.elaboration.symbols.usage import is_index
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.term import Kind, Term

_ATTAINED_OPERATORS = {"sup": "max", "inf": "min"}


def elaborate_optimum(context: Context, node: tree.Reduction) -> Term:
    """Elaborate an argmin, a minimum or a limit. It is opaque if it has constraints."""
    operator = _ATTAINED_OPERATORS.get(node.operator, node.operator)
    binding, *others = node.bindings or _infer_binding(context, node)
    identifier = parse_identifier(binding.variable)
    if identifier is None:
        raise ElaborationError(f"`{to_latex(binding.variable)}` cannot be a bound variable", binding.variable)
    is_extremum = operator in ("min", "max") and not (others or node.conditions or identifier.operation)
    if is_extremum and (term := _elaborate_finite_extremum(context, operator, binding, node.body)):
        return term
    name, variable = _create_variable(context, node, binding, identifier)
    # The conditions may involve every variable, so they go with the innermost.
    conditions = () if others else node.conditions
    inner = replace(
        node, bindings=tuple(others), operator=node.operator.removeprefix("arg"), is_ambiguous=False
    )
    body = binders.elaborate_binder_body(context, name, variable, inner if others else node.body)
    if not contains_variable(body, variable):
        context.inference.add_dependency(body, identifier.node)
    is_plain = not conditions and not identifier.operation and not node.stop
    if is_plain and (term := _build_interpreted(context, node, binding, name, variable, body)):
        return term
    limits = [part for part in (binding.start, binding.stop, binding.domain, node.stop) if part]
    with context.bind_names({name: variable}):
        label = binders.make_label(
            context, [*limits, *conditions], lambda part: binders.has_value(context, part)
        )
    separator = r" \to " if operator.startswith("lim") else r",\ " if label.template else ""
    power = f"^{{{to_latex(identifier.operation)}}}" if identifier.operation else ""
    command = node.operator.replace("arg", "arg\\")
    inner_names = "".join(rf",\ {to_latex(other.variable)}" for other in others if "arg" in operator)
    template = rf"\{command}_{{#2{power}{separator}{label.shift_slots(2)}{inner_names}}} \left(#1\right)"
    like = variable if "arg" in operator else body
    return binders.build_opaque_binder(template, body, variable, *label.arguments, like=like)


def _elaborate_finite_extremum(
    context: Context, operator: str, binding: tree.Binding, body: Node
) -> Term | None:
    """Elaborate a minimum or a maximum over a set that lists its elements, or return None for another set."""
    if elements := big_operators.list_elements(context, binding.domain):
        context.absorb(binding.variable, binding.domain)
        values = []
        for element in elements:
            with context.bind_names({binders.get_bound_name(binding.variable): element}):
                values.append(context.elaborate_scalar(body))
        return reduce(partial(build.function, operator), values)
    constructor = partial(build.extremum, operator)
    return big_operators.reduce_over_sequence(
        context, binding, lambda: context.elaborate_scalar(body), constructor
    )


def _infer_binding(context: Context, node: tree.Reduction) -> list[tree.Binding]:
    r"""Return the variable of an operator that has only a condition below it, as in `\max_{\|u\| = 1}`."""
    body_letters = set(names.iter_letters(node.body))
    for condition in node.conditions[:1]:
        for letter in names.iter_letters(condition):
            if letter in body_letters and letter not in context.bound:
                first = parse_identifier(condition.operands[0])
                is_scripted = first and first.root == letter
                return [
                    tree.Binding(first.node if first and is_scripted else letter.to_node(condition.token))
                ]
    raise ElaborationError(f"this {node.operator} does not name its variable", node)


def _create_variable(
    context: Context, node: tree.Reduction, binding: tree.Binding, identifier: Identifier
) -> tuple[Name, Term]:
    name, usage = identifier.literal, context.usage
    kind = getattr(context.symbol_table.entries.get(name), "kind", None)
    is_counter = is_index(binding) and (
        node.operator.startswith("lim") or name in usage.scripts | usage.sizes
    )
    is_counter |= isinstance(binding.start, tree.Number) and name in usage.scripts
    if kind in (Kind.NATURAL, Kind.INTEGER) or (
        kind is None and (is_counter or name.letter in names.INDEX_LETTERS)
    ):
        return name, build.index(name.template)
    return binders.create_bound_variable(context, identifier.node)


def _build_interpreted(
    context: Context, node: tree.Reduction, binding: tree.Binding, name: Name, variable: Term, body: Term
) -> Term | None:
    """Build an operator with no conditions as a term that is not opaque, or return None."""
    operator, is_integer = (
        _ATTAINED_OPERATORS.get(node.operator, node.operator),
        variable.data.kind is not Kind.REAL,
    )
    if operator.startswith("lim"):
        if (
            operator != "lim"
            or binding.stop is None
            or binding.start
            or not (body.scalar and variable.scalar)
        ):
            return None
        point, side = _split_limit_point(binding.stop)
        return build.limit(body, variable, context.elaborate_scalar(point), side)
    if is_integer:
        if operator not in ("min", "max") or binding.domain or not body.scalar:
            return None
        limits = big_operators.elaborate_limits(context, binding)
        if not limits and not binding.stop and name in context.usage.scripts:
            limits = big_operators.require_limits(context, name, variable, body, node)
        return (
            build.extremum(operator, body, variable, *limits)
            if limits and limits[1] is not build.INFINITY
            else None
        )
    domain = binding.domain
    if (
        isinstance(domain, tree.Scripted)
        and not domain.sub
        and domain.sup
        and not names.is_letter(domain.sup, "+", "*", r"\times")
    ):
        domain = domain.base
    is_constrained = domain is None and variable.data.name in context.symbol_table.constrained_symbols
    is_real_space = (
        isinstance(domain, tree.Symbol) and domain.name == "R" and domain.font in ("blackboard", "bold")
    )
    if binding.stop or is_constrained or not (domain is None or is_real_space):
        return None
    if operator != node.operator or ("arg" in operator and len(node.bindings) > 1):
        return None
    context.absorb(binding.domain)
    return build.optimum(operator, body, variable)


def _split_limit_point(node: Node) -> tuple[Node, int]:
    """Split `a^+` or `a^-` into the point and the side from which it is approached."""
    if isinstance(node, tree.Scripted):
        for script in ("sup", "sub"):
            if names.is_letter(mark := getattr(node, script), "+", "-"):
                rest = replace(node, sup=None) if script == "sup" else replace(node, sub=None)
                return (
                    rest if rest.sub or rest.sup or rest.primes else rest.base,
                    1 if mark.name == "+" else -1,
                )
    return node, 0


def elaborate_listed_extremum(
    context: Context, operator: str, general_item: Node, binding: tree.Binding
) -> Term:
    """Elaborate max(x_1, ..., x_n)."""
    limits = big_operators.elaborate_limits(context, binding)
    if limits is None or limits[1] is build.INFINITY:
        raise ElaborationError(f"`{operator}` needs a finite list", general_item)
    with binders.bind_index(context, binders.get_bound_name(binding.variable), limits) as index:
        return build.extremum(operator, scripts.elaborate_index(context, general_item), index, *limits)
