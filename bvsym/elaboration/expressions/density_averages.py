"""Expectations and probabilities as sums or integrals against a density that the same step uses."""

from collections.abc import Iterator
from dataclasses import replace

from bvsym.elaboration.expressions import binders, densities, identifiers, integrals
from bvsym.elaboration.expressions.context import Context
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.density_calls import (
    DENSITY_LETTERS,
    DensityCall,
    get_value_node,
    get_variable_key,
    parse_density_node,
)
from bvsym.elaboration.symbols.names import Identifier, Name, parse_identifier
from bvsym.elaboration.symbols.usage import (
    PROBABILITY_OPERATORS,
    is_expectation_letter,
    list_averaged_identifiers,
)
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.claims import Relation
from bvsym.terms.term import Term

_LOWER_BOUND_SIGNS, _UPPER_BOUND_SIGNS = (">", r"\ge"), ("<", r"\le")


def elaborate_average(
    context: Context, operator: str, sub: Node | None, operand: tree.Bracket
) -> tuple[Term, bool] | None:
    """Elaborate a moment by means of a density of the step, or return None if the step has no such density.

    The second result says whether the term can replace the moment without loss of a hypothesis.
    """
    if not context.usage.density_calls or operand.divider not in ("", "|"):
        return None
    if operator == "probability" and not sub and (term := _elaborate_mass(context, operand)):
        return term, True
    call = (
        _select_density(context, sub, operand)
        if operator in ("expectation", "variance", "covariance")
        else None
    )
    if call is None:
        return None if sub or operand.given else _elaborate_total_expectation(context, operator, operand)
    values = dict(zip(call.variables, map(get_value_node, call.bracket.items), strict=True))
    values |= {
        key: x.operands[1]
        for x in operand.given
        if isinstance(x, tree.Relation) and (key := get_variable_key(x))
    }
    items = [_replace_variables(item, values) for item in operand.items]

    def average(*factors: Node, centres: tuple[Term, ...] = ()) -> Term:
        def build_operand(_: Term) -> Term:
            terms = [context.elaborate_value(factor) for factor in factors]
            if not centres:
                return terms[0]
            first, last = map(build.subtract, terms, centres, strict=True)
            return build.multiply(first, last if last.scalar else build.transpose(last))

        return densities.build_average(context, call, build_operand)

    if operator == "expectation":
        term = average(items[0])
    else:
        term = average(items[0], items[-1], centres=(average(items[0]), average(items[-1])))
    if term.random and not (sub or operand.given):
        return None
    context.record_assumption(f"{to_latex(call.node)} is the density of {', '.join(call.variables)}")
    context.absorb(sub)
    return term, all(densities.is_unconstrained(context, key) for key in call.variables)


def _elaborate_total_expectation(
    context: Context, operator: str, operand: tree.Bracket
) -> tuple[Term, bool] | None:
    """Elaborate E[Y] as the mean of the E[Y | X = x] that the step sums over x."""
    keys = [key for key in context.usage.value_conditions if key in context.usage.supports]
    if operator not in ("expectation", "probability") or len(keys) != 1 or Name(keys[0]) in context.bound:
        return None
    call = densities.find_density_call(context, keys, ())
    if call is None or keys[0] in _iter_variable_keys(context, operand.items):
        return None
    conditional = replace(operand, given=(context.usage.value_conditions[keys[0]],), divider="|")
    moment = tree.Apply(operand.token, operator, tree.Symbol(operand.token, "E", "blackboard"), conditional)
    context.record_assumption(f"{to_latex(call.node)} is the density of {keys[0]}")
    return densities.build_average(context, call, lambda _: context.elaborate_value(moment)), False


def _select_density(context: Context, sub: Node | None, operand: tree.Bracket) -> DensityCall | None:
    """Return the density that the subscript `sub` names, or else that of the variables of `operand`."""
    label = sub.operands[-1] if isinstance(sub, tree.Relation) and sub.signs == (r"\sim",) else sub
    if call := parse_density_node(label):
        is_used = any(other.letter == call.letter for other in context.usage.density_calls)
        return call if is_used and not operand.given else None
    head = parse_identifier(label) if label else None
    letter = head.symbol.name if head and head.symbol.name in DENSITY_LETTERS else ""
    listed = (
        [get_variable_key(x.node) for x in list_averaged_identifiers(sub)]
        if sub and (not letter or label is not sub)
        else []
    )
    if sub and not letter and not (listed and all(key in context.usage.supports for key in listed)):
        return None
    if letter:
        candidates = {*call.variables for call in context.usage.density_calls if call.letter == letter}
    else:
        candidates = set(context.usage.supports)
    candidates -= set(map(get_variable_key, operand.given))
    keys = listed or [key for key in _iter_variable_keys(context, operand.items) if key in candidates]
    keys = list(dict.fromkeys(keys)) or (sorted(candidates) if letter else [])
    return densities.find_density_call(context, keys, operand.given, letter) if keys else None


def _iter_variable_keys(context: Context, nodes: tuple[Node, ...]) -> Iterator[str]:
    for node in nodes:
        if identifier := parse_identifier(node):
            if identifier.literal not in context.bound:
                yield get_variable_key(identifier.node)
            node = identifier.operation or tree.Listing(node.token, ())
            yield from _iter_variable_keys(context, (node,))
        elif not _is_moment(node):
            yield from _iter_variable_keys(context, tuple(names.iter_children(node)))


def _is_moment(node: Node) -> bool:
    return (
        isinstance(node, tree.Apply)
        and node.operator in PROBABILITY_OPERATORS
        and node.operator != "probability"
    )


def _replace_variables(node: Node, values: dict[str, Node]) -> Node:
    """Replace each random variable of `node` by its value, except inside another moment."""
    identifier = parse_identifier(node)
    if identifier and identifier.root.is_capital and (value := values.get(get_variable_key(identifier.node))):
        if identifier.operation is None:
            return value
        return tree.Scripted(node.token, value, sup=_replace_variables(identifier.operation, values))
    if (
        identifier
        and identifier.operation
        and isinstance(node, tree.Scripted)
        and node.sup is identifier.operation
    ):
        return replace(node, sup=_replace_variables(identifier.operation, values))
    if identifier or _is_moment(node):
        return node
    if isinstance(node, tree.Product):
        heads = [None, *map(parse_identifier, node.factors)]
        factors = (
            factor if head and is_expectation_letter(head) else _replace_variables(factor, values)
            for head, factor in zip(heads, node.factors, strict=False)
        )
        return replace(node, factors=tuple(factors))
    return names.map_children(node, lambda child: _replace_variables(child, values))


def _elaborate_mass(context: Context, operand: tree.Bracket) -> Term | None:
    """Elaborate P(X = x) as a mass function, or P(a < X < b) as the integral of a density."""
    head = Identifier(tree.Symbol(operand.token, "P"))
    items = (*operand.items, *operand.given)
    if not all(isinstance(item, tree.Relation) and item.signs == ("=",) for item in operand.items):
        return None if operand.given or len(items) > 1 else _elaborate_interval(context, items[0])
    keys = list(map(get_variable_key, items))
    if not all(keys) or not all(densities.is_unconstrained(context, key) for key in keys):
        return None
    is_summed = any(not support.is_continuous for support in context.usage.supports.values())
    return densities.elaborate_density(context, head, operand) if is_summed else None


def _elaborate_interval(context: Context, event: Node) -> Term | None:
    integrands = [
        call for call in context.usage.integrands if not call.conditions and len(call.variables) == 1
    ]
    if not isinstance(event, tree.Relation) or not integrands:
        return None
    operands, signs, token = event.operands, event.signs, event.token
    infinity = tree.Symbol(token, r"\infty")
    low: Node = tree.Sum(token, (("-", infinity),))
    high: Node = infinity
    if len(signs) == 2 and set(signs) <= set(_UPPER_BOUND_SIGNS):
        low, variable, high = operands
    elif (
        signs == (r"\in",)
        and isinstance(operands[1], tree.Bracket)
        and len(operands[1].items) == 2
        and operands[1].kind != "{}"
    ):
        variable, (low, high) = operands[0], operands[1].items
    elif len(signs) == 1 and signs[0] in (*_LOWER_BOUND_SIGNS, *_UPPER_BOUND_SIGNS):
        variable = operands[0]
        low, high = (operands[1], high) if signs[0] in _LOWER_BOUND_SIGNS else (low, operands[1])
    else:
        return None
    identifier, key = parse_identifier(variable), get_variable_key(variable)
    if (
        not identifier
        or not key
        or not identifier.root.is_capital
        or not densities.is_unconstrained(context, key)
    ):
        return None
    is_only_variable = sum(name.is_capital for name in context.usage.randoms) <= 1
    matching = [
        call
        for call in integrands
        if call.variables == (key,) or (is_only_variable and not call.has_variable_subscript)
    ]
    if len({call.identifier for call in matching}) != 1 or identifiers.resolve_identifier(
        context, matching[0].identifier, matching[0].bracket
    ):
        return None
    call = matching[0]
    context.record_assumption(f"{to_latex(call.identifier.node)} is the density of {to_latex(variable)}")
    term = integrals.integrate(
        context, tree.Binding(call.bracket.items[0], low, high), lambda _: context.elaborate_scalar(call.node)
    )
    label = binders.make_label(context, [event], lambda _: False)
    return build.named(rf"\mathbb{{P}}({label.template})", term, *label.arguments)


def record_average(context: Context, moment: Term, average: Term) -> None:
    """Record that `moment`, which hypotheses may constrain, equals its `average` against a density."""
    binders.record_quantified_claim(context, Relation(average, "=", moment))
