"""Elaboration of events to indicator terms, and of the conditions of an expectation."""

from collections.abc import Iterator
from dataclasses import replace

from bvsym.elaboration.expressions import identifiers
from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Name, parse_identifier
from bvsym.elaboration.symbols.usage import is_event_letter
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.shapes import SCALAR
from bvsym.terms.term import Kind, Op, Symbol, Term

_ZERO, _ONE = build.number(0), build.number(1)
_EVENT_LETTERS = frozenset("ABCEF")
COMPARISONS = {"=": "=", r"\neq": "!=", "<": "<", ">": ">", r"\le": "<=", r"\ge": ">="}


def elaborate_conditions(context: Context, items: tuple[Node, ...]) -> list[Term]:
    if any(map(names.is_ellipsis, items)):
        return [context.elaborate(tree.Bracket(items[0].token, "()", items))]
    conditions = []
    for item in items:
        if is_event_node(context, item):
            conditions.append(build.event(elaborate_event(context, item)))
        elif (term := elaborate_source(context, item)).random:
            conditions.append(term)
        elif variable := _find_random_counterpart(context, item):
            context.record_assumption(
                f"the condition {to_latex(item)} is the event {to_latex(variable)} = {to_latex(item)}"
            )
            conditions.append(build.event(_elaborate_comparison(context, variable, "=", item)))
        else:
            context.absorb(item)
    return conditions


def _find_random_counterpart(context: Context, node: Node) -> Node | None:
    """Return the declared random variable X of which the fixed x or x_0 is a value."""
    identifier = parse_identifier(node)
    if identifier is None or identifier.root.is_capital or identifier.root.letter.startswith("\\"):
        return None
    name = identifier.root._replace(letter=identifier.root.letter.upper())
    entry = context.symbol_table.entries.get(name)
    return name.to_node(node.token) if getattr(entry, "random", False) else None


def elaborate_source(context: Context, node: Node) -> Term:
    """Elaborate an operand of conditioning or independence: a term, an entire family or a tuple of these."""
    if isinstance(node, tree.Listing):
        node = tree.Bracket(node.token, "()", node.items)
    if isinstance(node, tree.Bracket) and len(node.items) > 1 and not any(map(names.is_ellipsis, node.items)):
        return build.group(*(elaborate_source(context, item) for item in node.items))
    return identifiers.elaborate_family(context, node) or context.elaborate(node)


def iter_random_symbols(*terms: Term) -> Iterator[Term]:
    """Yield the random symbols, with their arguments, on which the values of `terms` depend."""
    pending, seen = list(reversed(terms)), set[Term]()
    while pending:
        term = pending.pop()
        if term.random and term not in seen:
            seen.add(term)
            if term.op is Op.SYMBOL and term.data.random:
                yield term
            pending += reversed(term.random_inputs)


def intersect_events(events: list[Term]) -> Term:
    return build.multiply(*events)


def is_event_node(context: Context, node: Node) -> bool:
    node = names.strip_brackets(node)
    if isinstance(node, tree.Relation) or (
        isinstance(node, tree.Binary) and node.operator in (r"\cap", r"\cup")
    ):
        return True
    if _get_complement_operand(context, node) or getattr(node, "operator", "") in ("bigcup", "bigcap"):
        return True
    identifier = parse_identifier(node)
    if identifier is None or (match := identifiers.resolve_identifier(context, identifier)) is None:
        return bool(identifier and identifier.literal in context.usage.events)
    return _is_condition(getattr(match.target, "value", node)) or identifier.literal in context.usage.events


def _is_condition(node: Node) -> bool:
    return isinstance(names.strip_brackets(node), tree.Relation)


def _get_complement_operand(context: Context, node: Node) -> Node | None:
    r"""Return the A of A^c, or of \bar A or A' if A is an event."""
    if isinstance(node, tree.Scripted) and names.is_letter(node.sup, "c", "C", r"\complement"):
        return replace(node, sup=None) if node.sub or node.primes else node.base
    if isinstance(node, tree.Accented) and node.accent == "bar" and is_event_node(context, node.base):
        return node.base
    identifier = parse_identifier(node)
    if identifier is None or identifiers.resolve_identifier(context, identifier):
        return None
    plain = replace(identifier, symbol=replace(identifier.symbol, accents=()))
    if (
        identifier.symbol.accents != ("bar",)
        or plain.root not in context.usage.events
        or identifier.operation
    ):
        return None
    context.record_assumption(f"{identifier.root} is the complement of {plain.root}")
    return plain.node


def elaborate_event(context: Context, node: Node) -> Term:
    """Elaborate `node` to a term that is 1 on the event and 0 elsewhere."""
    node = names.strip_brackets(node)
    if isinstance(node, tree.Listing) or (
        isinstance(node, tree.Bracket) and not node.given and len(node.items) > 1
    ):
        return intersect_events(
            [elaborate_event(context, item) for item in distribute_comparisons(context, node.items)]
        )
    if isinstance(node, tree.Relation):
        pairs = zip(node.operands, node.signs, node.operands[1:], strict=False)
        return intersect_events([_elaborate_comparison(context, *pair) for pair in pairs])
    if isinstance(node, tree.Reduction) and node.operator in ("bigcup", "bigcap"):
        return context.elaborate(node)
    if names.is_letter(node, r"\Omega", r"\emptyset") and not context.symbol_table.get_by_stem(r"\Omega"):
        context.absorb(node)
        return _ONE if names.is_letter(node, r"\Omega") else _ZERO
    if isinstance(node, tree.Binary) and node.operator in (
        r"\cap",
        r"\cup",
        r"\setminus",
        r"\wedge",
        r"\vee",
    ):
        left, right = elaborate_event(context, node.left), elaborate_event(context, node.right)
        both = build.multiply(left, right)
        if node.operator in (r"\cap", r"\wedge"):
            return both
        return build.subtract(build.add(left, right) if node.operator != r"\setminus" else left, both)
    if inner := _get_complement_operand(context, node):
        return build.subtract(_ONE, elaborate_event(context, inner))
    term = context.elaborate(node)
    bare = term.unwrapped
    if bare.op is Op.INDICATOR:
        return term
    if bare.op is Op.SYMBOL and bare.data.kind is Kind.OBJECT:
        term = build.symbol(Symbol(rf"\mathbb{{1}}_{{{bare.data.name}}}"), term)
    return build.indicator(term, "!=", _ZERO)


def _elaborate_comparison(context: Context, left: Node, sign: str, right: Node) -> Term:
    if sign == r"\ni":
        left, sign, right = right, r"\in", left
    if sign == r"\notin":
        return build.subtract(_ONE, _elaborate_comparison(context, left, r"\in", right))
    first = context.elaborate(left)
    if sign == r"\in" and isinstance(right, tree.Bracket) and len(right.items) == 2 and right.kind != "{}":
        low, high = (context.elaborate_scalar(item) for item in right.items)
        signs = ["<=" if end in "[]" else "<" for end in right.kind]
        return intersect_events(
            [build.indicator(low, signs[0], first), build.indicator(first, signs[1], high)]
        )
    if sign == r"\in" and names.is_letter(right, "R") and getattr(right, "font", "") == "blackboard":
        context.absorb(right)
        return build.named(r"\mathbb{1}[#1 \in \mathbb{R}]", _ONE, first)
    if (
        sign == r"\in"
        and isinstance(right, tree.Bracket)
        and right.kind == "{}"
        and all(isinstance(x, tree.Number) for x in right.items)
        and not right.given
    ):
        values = dict.fromkeys(
            build.number(item.value) for item in right.items if isinstance(item, tree.Number)
        )
        return build.add(*(build.indicator(first, "=", value) for value in values))
    if sign == r"\in":
        member = build.opaque(r"\mathbb{1}[#1 \in #2]", SCALAR, first, context.elaborate(right))
        return build.indicator(member, "!=", _ZERO)
    if sign not in COMPARISONS:
        raise ElaborationError(f"`{sign}` is not understood in an event", left)
    first, second = context.elaborate_value(left), context.elaborate_value(right)
    build.require_same_shape(first, second, "compare")
    if (
        not first.scalar
        and sign in ("=", r"\neq")
        and not context.inference.is_general
        and first.free - context.inference.names.keys()
    ):
        first, second = build.norm(build.subtract(first, second)), _ZERO
    return build.indicator(first, COMPARISONS[sign], second)


def distribute_comparisons(context: Context, items: tuple[Node, ...]) -> list[Node]:
    """Return the events that `items` list. X, Y > 0 lists two."""
    result: list[Node] = []
    for item in reversed(items):
        following = result[0] if result else None
        if isinstance(item, tree.Number) and len(items) > 1:
            raise ElaborationError(
                "a number in a list of events is ambiguous: join its events with `or`", item
            )
        if (
            isinstance(following, tree.Relation)
            and following.signs[0] != "="
            and not is_event_node(context, item)
        ):
            if (identifier := parse_identifier(item)) and identifier.root.letter in _EVENT_LETTERS:
                context.record_ambiguity(f"{identifier.literal} is an event")
            else:
                item = replace(following, operands=(item, *following.operands[1:]))
        result.insert(0, item)
    return result


def has_free_variable(context: Context, operand: tree.Bracket) -> bool:
    """Return whether `operand` lists a value beside equations, as in p(x, y = 1), and so is no event."""
    are_equations = all(item.signs == ("=",) for item in operand.items if isinstance(item, tree.Relation))
    return are_equations and is_mass_function(context, replace(operand, given=()))


def is_mass_function(context: Context, operand: tree.Bracket) -> bool:
    """Return whether P(`operand`) is a mass function at a value, and not the probability of an event."""
    items = (*operand.items, *operand.given)
    identifiers = [(item, identifier) for item in operand.items if (identifier := parse_identifier(item))]
    if any(isinstance(item, tree.Relation) and item.signs != ("=",) for item in operand.items):
        return False
    has_event = any(isinstance(item, tree.Relation) for item in operand.items)
    return any(
        not is_event_letter(identifier.root) and not is_event_node(context, item)
        for item, identifier in identifiers
    ) or (not has_event and any(isinstance(item, tree.Number) for item in items))


def is_probability_letter(name: Name) -> bool:
    return name.letter in ("P", "Pr") and not name.accents and name.font in ("", *names.MERGEABLE_FONTS)
