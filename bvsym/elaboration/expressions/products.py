"""Elaboration of juxtaposed factors: products, calls, and the operands that operators extend over."""

from collections.abc import Sequence
from dataclasses import replace

from bvsym.elaboration.expressions import (
    calculus,
    densities,
    distributions,
    events,
    identifiers,
    information,
    operators,
    scripts,
    special_functions,
)
from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Name, get_argument_bracket, parse_identifier
from bvsym.elaboration.symbols.usage import is_argument_list, is_event, is_expectation_letter, is_transposed
from bvsym.elaboration.symbols.usage_analysis import analyze_usage
from bvsym.syntax import to_latex, tree
from bvsym.syntax.symbol_tables import ELEMENTARY
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.shapes import SCALAR
from bvsym.terms.term import Term


def elaborate_product(context: Context, node: tree.Product) -> Term:
    first, second = node.factors[:2]
    if (
        names.is_letter(first, r"\Sigma")
        and not context.usage.arrays
        and analyze_usage([second]).free_indices
    ):
        if not context.symbol_table.get_by_stem(r"\Sigma"):
            raise ElaborationError(r"`\Sigma` may be a sum here: write `\sum`, or declare it", first)
    elif isinstance(first, tree.Number) and isinstance(second, tree.Quotient) and len(node.factors) == 2:
        context.record.is_inexact |= not context.usage.names  # it may be a mixed number
    return build.multiply(*elaborate_factors(context, node.factors))


def elaborate_factors(context: Context, nodes: Sequence[Node]) -> list[Term]:
    factors, position = list[Term](), 0
    while position < len(nodes):
        node, rest = nodes[position], nodes[position + 1 :]
        if rest and (application := _join_expectation_letter(context, node, rest[0])):
            nodes = [*nodes[:position], application, *rest[1:]]
            continue
        if rest and (extended := _extend_operand(context, node, rest)):
            return [*factors, context.elaborate_value(extended)]
        if names.is_letter(getattr(node, "base", node), "E") and (
            mean := operators.elaborate_bare_expectation(context, nodes[position:])
        ):
            return [*factors, mean]
        called = _elaborate_call(context, node, rest[0]) if rest else None
        factors.append(called or context.elaborate_value(_convert_tuple_to_row(node)))
        position += 2 if called else 1
    return factors


def _convert_tuple_to_row(factor: Node) -> Node:
    """Convert the factor (x, y) to a row vector."""
    if isinstance(factor, tree.Bracket) and factor.kind == "()" and len(factor.items) > 1:
        return replace(factor, kind="[]")
    return factor


def _join_expectation_letter(context: Context, head: Node, next_factor: Node) -> Node | None:
    r"""Return an undeclared E and its bracket as the tree that `\mathbb{E}` would give."""
    identifier, bracket = parse_identifier(head), get_argument_bracket(next_factor)
    if not identifier or not bracket or not is_expectation_letter(identifier):
        return None
    if operators.is_known_name(context, identifier, bracket) or (
        identifier.root in context.usage.arrays and bracket.kind == "()"
    ):
        return None
    return names.replace_nodes(next_factor, {bracket: tree.Apply(head.token, "expectation", head, bracket)})


def _split_application(node: Node) -> tuple[tree.Apply, Node] | None:
    """Split `E(X - a)^2` into the application and its operand with the scripts, `(X - a)^2`."""
    application = node
    while isinstance(application, tree.Scripted):
        application = application.base
    if (
        not isinstance(application, tree.Apply)
        or application.operand.given
        or len(application.operand.items) != 1
    ):
        return None
    return application, names.replace_nodes(node, {application: application.operand})


def _with_operand(application: tree.Apply, *factors: Node) -> tree.Apply:
    operand = factors[0] if len(factors) == 1 else tree.Product(factors[0].token, factors)
    return replace(application, operand=tree.Bracket(operand.token, "[]", (operand,)))


def _are_round_brackets_delimiters(context: Context) -> bool:
    """Return whether the document writes E((X - a)^2), so that in it E(X - a)^2 is the square of a mean."""
    return any(
        "delimited expectation" in usage.features for usage in (context.usage, context.enclosing.document)
    )


def _is_delimiter(context: Context, operand: tree.Bracket) -> bool:
    """Return whether the document writes a power or a product inside an expectation with such brackets."""
    feature = f"power inside {operand.kind}"
    return any(feature in usage.features for usage in (context.usage, context.enclosing.document))


def _extend_operand(context: Context, node: Node, rest: Sequence[Node]) -> Node | None:
    """Return E(X - a)(Y - b) with the factors `rest` inside the operand, if they belong there."""
    if not (parts := _split_application(node)):
        return None
    application, first = parts
    operator, operand = application.operator, application.operand
    if operator == "log" and not operand.kind and getattr(rest[0], "operator", None) == "exp":
        return _with_operand(application, *operand.items, *rest)  # the logarithm of a density
    if not operand.kind or not isinstance(operand.items[0], tree.Sum):
        return None
    if operand.kind != "()":
        next_bracket = get_argument_bracket(rest[0])
        if operator == "expectation" and next_bracket and next_bracket.kind == operand.kind:
            context.record.is_inexact |= not _is_delimiter(context, operand)
        return None
    if operator in ("log", "trace", "det") and all(map(get_argument_bracket, rest)):
        context.record_ambiguity(f"the operand of the {operator} is only the first bracket after it")
    if operator != "expectation" or not any(factor.random for factor in elaborate_factors(context, rest)):
        return None
    is_inside = not _are_round_brackets_delimiters(context)
    extent = "all the factors" if is_inside else "only the first bracket"
    context.record_assumption(f"the operand of the expectation is {extent} after it")
    context.record.is_inexact |= not is_inside or _is_delimiter(context, operand)
    return _with_operand(application, first, *rest) if is_inside else None


def move_power_inside(context: Context, node: tree.Scripted) -> Node | None:
    """Return E(X - a)^2, log(1 - p)^n or tr(A B)^{-1} with the power inside, if it belongs there."""
    parts = _split_application(node)
    if not parts or node.sub or node.sup is None or is_transposed(node) or not parts[0].operand.kind:
        return None
    application, power = parts
    operator, operand = application.operator, application.operand
    is_sum, is_simple = isinstance(operand.items[0], tree.Sum), is_argument_list(operand)
    if operator == "expectation":
        is_inside = is_sum and operand.kind == "()" and not _are_round_brackets_delimiters(context)
        if is_inside:
            context.record_assumption("the power after the expectation stands inside it")
        # If such brackets delimit an operand elsewhere, the power may be outside; otherwise, inside.
        is_ambiguous = is_inside == _is_delimiter(context, operand) and (is_sum or operand.kind == "()")
        context.record.is_inexact |= is_ambiguous
        return _with_operand(application, power) if is_inside else None
    if operand.kind != "()":
        return None
    if operator == "log":
        is_inside = not is_simple or not isinstance(node.sup, tree.Number)
    elif operator == "trace" and not is_simple and (is_sum or isinstance(node.sup, tree.Sum)):
        is_inside = isinstance(node.sup, tree.Sum)
    else:
        context.record.is_inexact |= is_sum and operator in ELEMENTARY
        return None
    context.record_ambiguity(
        f"the power after the {operator} stands {'inside' if is_inside else 'outside'} it"
    )
    return _with_operand(application, power) if is_inside else None


def apply_scripts(context: Context, term: Term, node: tree.Scripted) -> Term:
    """Apply the scripts of `node` to `term`, the value of a compound expression."""
    if term.scalar and names.is_letter(node.sub, "+"):
        term = build.function("max", term, build.number(0))
    elif node.sub:
        if not term.scalar and (
            part := scripts.apply_matrix_scripts(context, term, node.sub, node.primes, node.sup)
        ):
            return part
        if term.scalar and not term.free & context.inference.names.keys():
            raise ElaborationError(
                f"the subscript `{to_latex(node.sub)}` of a scalar is not supported", node.sub
            )
        indices = [context.elaborate(item) for item in names.get_items(node.sub)]
        term = build.opaque(
            f"(#1)_{{{', '.join(f'#{slot + 2}' for slot in range(len(indices)))}}}", SCALAR, term, *indices
        )
    if node.primes and term.scalar and all(part.scalar for part in term.walk()):
        return scripts.apply_superscript(
            context, calculus.elaborate_primed_expression(context, term, node), 0, node.sup
        )
    return scripts.apply_superscript(context, term, node.primes, node.sup)


def _elaborate_call(context: Context, head: Node, next_factor: Node) -> Term | None:
    """Elaborate `head` and the bracket `next_factor` as a call, or return None if they are two factors."""
    bracket = get_argument_bracket(next_factor)
    if bracket is None:
        return None
    if isinstance(head, tree.Number) and head.text == "1" and is_event(bracket):
        return context.elaborate_value(next_factor)
    if isinstance(head, tree.Derivative):
        term = calculus.elaborate_derivative_call(context, head, bracket)
    elif membership := _parse_set_indicator(context, head, bracket):
        term = events.elaborate_event(context, membership)
    else:
        term = _elaborate_named_call(context, head, bracket) or _elaborate_pointwise_sum(
            context, head, bracket
        )
    layers = []
    while isinstance(next_factor, tree.Scripted):
        layers.append(next_factor)
        next_factor = next_factor.base
    for layer in reversed(layers):
        term = term and apply_scripts(context, term, layer)
    return term


def _elaborate_named_call(context: Context, head: Node, bracket: tree.Bracket) -> Term | None:
    if (identifier := parse_identifier(head)) is None:
        return None
    if term := calculus.elaborate_primed_call(context, identifier, bracket):
        return term
    if not operators.is_known_name(context, identifier, bracket) and (
        term := special_functions.elaborate_special_function(context, identifier, bracket)
        or distributions.elaborate_named_density(context, identifier, bracket)
    ):
        return term
    return (
        information.elaborate_information(context, identifier, bracket)
        or operators.elaborate_letter_operator(context, head, identifier, bracket)
        or densities.elaborate_density(context, identifier, bracket)
        or identifiers.elaborate_call(context, identifier, bracket)
    )


def _elaborate_pointwise_sum(context: Context, head: Node, bracket: tree.Bracket) -> Term | None:
    """Elaborate (f + g)(x) as f(x) + g(x), if the step calls f and g."""
    if not isinstance(head, tree.Bracket) or not isinstance(total := names.strip_brackets(head), tree.Sum):
        return None
    functions = [parse_identifier(term) for _, term in total.terms]
    if not is_argument_list(bracket) or not all(x and x.literal in context.usage.called for x in functions):
        return None
    calls = tuple((sign, tree.Product(term.token, (term, bracket))) for sign, term in total.terms)
    context.usage.operands.difference_update(x.literal for x in functions if x)
    return context.elaborate_value(replace(total, terms=calls))


def _parse_set_indicator(context: Context, head: Node, bracket: tree.Bracket) -> tree.Relation | None:
    r"""Return `x \in A` for `1_A(x)` or `I_{[0, 1]}(x)`, or None if `head` is not the indicator of a set."""
    if not isinstance(head, tree.Scripted) or not head.sub or head.sup or head.primes:
        return None
    if len(bracket.items) != 1 or bracket.given or is_event(bracket):
        return None
    is_one = isinstance(head.base, tree.Number) and head.base.text == "1"
    is_indicator = False
    if isinstance(head.sub, tree.Bracket) and len(head.sub.items) == 2 and not is_event(head.sub):
        is_indicator = is_one or names.is_letter(head.base, "I", r"\chi")
    elif is_one and names.is_letter(head.sub, *"ABCES"):  # a quantity there is a size or an event
        name = to_latex(head.sub)
        is_indicator = not context.symbol_table.get_by_stem(name) and Name(name) not in context.usage.names
    return tree.Relation(head.token, (bracket.items[0], head.sub), (r"\in",)) if is_indicator else None
