"""Elaboration of sums and products over an index or a set, and inference of index ranges."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from bvsym.elaboration.expressions import binders, events, identifiers, scripts
from bvsym.elaboration.expressions.binders import BodyBuilder, bind_index, get_bound_name
from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.expressions.statistical_conventions import sum_observations
from bvsym.elaboration.inference.size_unification import list_size_variables
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.ellipses import generalize_sequence
from bvsym.elaboration.symbols.names import Name, parse_identifier
from bvsym.elaboration.symbols.symbol_table import Definition
from bvsym.elaboration.symbols.usage import is_index
from bvsym.elaboration.symbols.usage_analysis import analyze_usage
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.latex import to_latex as term_to_latex
from bvsym.terms.shapes import ONE, SCALAR, ShapeError, Size
from bvsym.terms.term import BINDERS, Kind, Op, Symbol, Term

_ONE = build.number(1)
_CONVERSE_SIGNS = {"<": ">", ">": "<", r"\le": r"\ge", r"\ge": r"\le", r"\neq": r"\neq"}


class _Condition(NamedTuple):
    left: Node
    sign: str
    right: Node

    @property
    def node(self) -> tree.Relation:
        return tree.Relation(self.left.token, (self.left, self.right), (self.sign,))


def elaborate_limits(context: Context, binding: tree.Binding) -> tuple[Term, Term] | None:
    if binding.start is None or binding.stop is None:
        return None
    limits = scripts.elaborate_index(context, binding.start), scripts.elaborate_natural(context, binding.stop)
    for limit, node in zip(limits, (binding.start, binding.stop), strict=True):
        if not build.is_integer(limit) and limit is not build.INFINITY:
            if limit.free & context.inference.names.keys() and not context.inference.revised:
                scripts.elaborate_natural(context, node)
            if not context.inference.revised:
                raise ElaborationError(f"the limit `{to_latex(node)}` is not known to be an integer", node)
    return limits


def find_index_domains(index: Term, *terms: Term) -> list[tuple[Size, Size]]:
    """Return the family domains and array dimensions that `index` subscripts in `terms`."""
    domains: dict[tuple[Size, Size], None] = {}
    pending, seen = list(terms), set[Term]()
    while pending:
        term = pending.pop()
        if term in seen or index.data not in term.free:
            continue
        seen.add(term)
        if term.op is Op.SYMBOL:
            subscripts = list(zip(term.args, term.data.domain, strict=False))
        elif term.op is Op.ENTRY:
            subscripts = [(x, (ONE, n)) for x, n in zip(term.args[1:], term.args[0].shape, strict=True)]
        else:
            subscripts = [(term.args[0], (ONE, term.shape.rows))] if term.op is Op.BASIS else []
        domains.update({domain: None for position, domain in subscripts if position.unwrapped is index})
        rebinds = term.op in BINDERS and term.args[1] is index
        pending += term.args[2:] if rebinds else term.args[:1] if term.op is Op.NAMED else term.args
    return list(domains)


def infer_limits(context: Context, name: Name, index: Term, *terms: Term) -> tuple[Term, Term] | None:
    """Infer the limits of `index` from what it subscripts in `terms`, or else from nearby formulas."""
    domains = find_index_domains(index, *terms)
    if len(domains) == 1 and not list_size_variables(*domains[0]):
        return build.size(domains[0][0]), build.size(domains[0][1])
    if len(domains) > 1 and not list_size_variables(*(last for _, last in domains)):
        return None
    for usage in (context.usage, *context.enclosing.nearest_first):
        span = usage.ranges.get(name)
        if span and _has_usable_limit(context, span) and (limits := elaborate_limits(context, span)):
            last = scripts.convert_to_size(limits[1])
            if last and (mismatches := [(size, last) for _, size in domains if list_size_variables(size)]):
                raise ShapeError("the range of an index differs from the length of its array", *mismatches)
            return limits
    return (build.size(domains[0][0]), build.size(domains[0][1])) if domains else None


def require_limits(context: Context, name: Name, index: Term, body: Term, node: Node) -> tuple[Term, Term]:
    """Return the limits of a bound `index` that has none written, by default assumption if necessary."""
    limits, has_domain = infer_limits(context, name, index, body), bool(find_index_domains(index, body))
    if limits is None and has_domain:
        raise ElaborationError(
            f"the range of {name} is ambiguous: it indexes arrays of different lengths", node
        )
    limits = limits or (_ONE, _infer_upper_limit(context, name, node))
    if not has_domain:
        context.record_assumption(f"{name} runs to {term_to_latex(limits[1])}")
    return limits


def _has_usable_limit(context: Context, span: tree.Binding) -> bool:
    """Return whether the upper limit of `span`, taken from another formula, can be a size in this step."""
    identifier = span.stop and parse_identifier(span.stop)
    if not identifier or any(
        x.letter in names.INDEX_LETTERS for x in list(names.iter_letters(identifier.node))[1:]
    ):
        return False
    entry = context.symbol_table.entries.get(identifier.literal)
    if entry is None:
        return identifier.literal not in context.usage.arrays
    return getattr(entry, "kind", None) is Kind.NATURAL


def _infer_upper_limit(context: Context, index: Name, node: Node) -> Term:
    for count in map(Name, "nNm" if index.letter == "i" else [index.letter.upper()]):
        if count in context.usage.names and count not in context.bound and count not in context.usage.arrays:
            term = scripts.elaborate_natural(context, count.to_node(node.token))
            if build.is_integer(term) or context.inference.revised:
                return term
    return build.size(Size.named(f"n_{{{index}}}"))


def elaborate_reduction(context: Context, node: tree.Reduction) -> Term:
    """Elaborate a sum, a product, or a union or an intersection of events."""
    bindings = list(node.bindings) or _infer_bindings(context, node)
    if not bindings:  # in `\sum x y`, each letter stands for a column of data
        total = sum_observations(node.body) if node.operator == "sum" else None
        if total and context.request_conventions():
            context.record_assumption("a sum with no index runs over n observations")
            return context.elaborate(total)
        body = context.elaborate_value(node.body)
        return build.opaque(rf"\{node.operator} (#1)", body.shape, body)
    conditions = [
        _Condition(*parts)
        for relation in node.conditions
        for parts in zip(relation.operands, relation.signs, relation.operands[1:], strict=False)
    ]
    term = _elaborate_nested(context, node, bindings, conditions)
    return build.subtract(_ONE, term) if node.operator == "bigcup" else term


def _infer_bindings(context: Context, node: tree.Reduction) -> list[tree.Binding]:
    """Return the variables of a reduction that has only conditions below it, or nothing."""
    usage, inside = context.usage, analyze_usage([node.body], context.bound)
    letters = [x for part in node.conditions for x in names.iter_letters(part) if x not in context.bound]
    if node.conditions:
        used = [
            x for x in dict.fromkeys(letters) if x in inside.scripts | inside.names and x not in usage.sizes
        ]
        # In a sum over j != i, an i that is free elsewhere in the step is not summed.
        others = [
            x for x in used[1:] if x not in usage.free_indices and x not in context.symbol_table.entries
        ]
        variables = used[:1] + others or letters[:1]
        # An index that occurs only in the condition may be summed too.
        unused = {x for x in letters if x.letter in names.INDEX_LETTERS} - {*variables} - usage.scripts
        context.record.is_inexact |= bool(unused - context.symbol_table.entries.keys())
    elif inside.names and not node.stop and not any("#" in name.sub + name.sup for name in usage.names):
        return []
    else:
        variables = sorted(inside.free_indices) or [Name("i")]
    if not variables or (len(variables) > 1 and not node.conditions):
        raise ElaborationError("the index of this operator is ambiguous: write it below the sign", node)
    return [tree.Binding(x.to_node(node.token), stop=node.stop) for x in variables]


def _elaborate_nested(
    context: Context, node: tree.Reduction, bindings: Sequence[tree.Binding], conditions: list[_Condition]
) -> Term:
    if not bindings:
        return _elaborate_body(context, node, conditions)
    binding = bindings[0]

    def elaborate_inner(remaining: list[_Condition] = conditions) -> Term:
        return _elaborate_nested(context, node, bindings[1:], remaining)

    if isinstance(binding.variable, tree.Bracket) and binding.domain and parse_identifier(binding.domain):
        return _reduce_over_tuples(context, binding.variable, binding.domain, elaborate_inner, node.operator)
    name = get_bound_name(binding.variable)

    if isinstance(binding.domain, tree.Symbol) and binding.domain.font == "blackboard":
        if binding.domain.name != "N":
            raise ElaborationError(
                f"a sum over `{to_latex(binding.domain)}` is not supported", binding.domain
            )
        context.record_ambiguity("the natural numbers start at 1")
        binding = tree.Binding(
            binding.variable, tree.Number(node.token, "1"), tree.Symbol(node.token, r"\infty")
        )
    if (elements := list_elements(context, binding.domain)) is not None:
        context.absorb(binding.variable, binding.domain)
        parts = []
        for element in elements:
            with context.bind_names({name: element}):
                parts.append(elaborate_inner())
        return build.add(*parts) if node.operator == "sum" else build.multiply(*parts)
    if term := reduce_over_sequence(
        context, binding, elaborate_inner, partial(_build_reduction, node.operator)
    ):
        return term
    if binding.stop is None and (binding.domain or not _is_integer_binding(context, binding, node.body)):
        return reduce_over_set(context, binding, lambda _: elaborate_inner(), node.operator)
    inner_names = {get_bound_name(other.variable) for other in bindings[1:]}
    first, last = _elaborate_written_limits(context, binding)
    excluded, remaining, partners = list[Term](), list[_Condition](), list[Term]()
    is_open = {"first": first is None, "last": last is None}
    limits = (first, last) if first and last else None
    range_owner = name  # in a sum over i <= j, j has the range of i
    for condition in conditions:
        sign, bound = _solve_condition(context, condition, binding.variable, inner_names) or ("", _ONE)
        end = "first" if sign in (">", r"\ge") else "last"
        span = context.index_ranges.get(bound)
        is_index_in_range = bound.op is Op.SYMBOL and bound.data.kind is Kind.INTEGER and not bound.args
        is_index_in_range &= span is None or span[1:] == (first, last)
        if sign == r"\neq":
            excluded.append(bound)
        elif sign and is_open.get(end) is not None and (is_open.pop(end) or is_index_in_range):
            offset = {">": 1, "<": -1}.get(sign)
            limit = build.add(bound, build.number(offset)) if offset else bound
            first, last = (limit, last) if end == "first" else (first, limit)
        else:
            remaining.append(condition)
        partners += [bound] if sign and span else []
        if sign and is_index_in_range and not span and last is None:
            range_owner = next((other for other, term in context.bound.items() if term is bound), name)
    with bind_index(context, name, (first, last) if first and last else limits) as index:
        body = elaborate_inner(remaining)
    if first is None and binding.stop:
        first = _ONE
    has_members = any(
        part.op in (Op.SYMBOL, Op.ENTRY) and part.args for part in body.walk() if index.data in part.free
    )
    if first and last is None and not binding.start and not partners and not has_members:
        last = build.INFINITY  # as in a sum over k >= 0
    context.record.is_inexact |= isinstance(binding.stop, tree.Number) and bool(
        first and first.free
    )  # downwards
    if first is None or last is None:
        if partners and not find_index_domains(index, body):
            default = context.index_ranges[partners[0]][1:]
        else:
            owner = name if find_index_domains(index, body) else range_owner
            default = require_limits(context, owner, index, body, node)
        first, last = first or default[0], last or default[1]
    return _build_reduction(node.operator, body, index, first, last, excluded)


def _elaborate_written_limits(context: Context, binding: tree.Binding) -> tuple[Term | None, Term | None]:
    one = tree.Number(binding.variable.token, "1")
    if limits := elaborate_limits(
        context, tree.Binding(binding.variable, binding.start or one, binding.stop)
    ):
        return limits[0] if binding.start else None, limits[1]
    return scripts.elaborate_index(context, binding.start) if binding.start else None, None


def _solve_condition(
    context: Context, condition: _Condition, variable: Node, inner_names: set[Name]
) -> tuple[str, Term] | None:
    """Return `condition` as a sign and an integer bound on `variable`, or None if it has another form."""
    left, sign, right = condition
    if sign not in _CONVERSE_SIGNS or variable not in (left, right):
        return None
    sign, other = (sign, right) if left == variable else (_CONVERSE_SIGNS[sign], left)
    if (inner_names | {get_bound_name(variable)}) & set(names.iter_letters(other)):
        return None
    bound = scripts.elaborate_index(context, other)
    if not build.is_integer(bound) and names.is_letter(other, *"nNmMKT"):
        bound = scripts.elaborate_natural(context, other)
    return (sign, bound) if build.is_integer(bound) else None


def _elaborate_body(context: Context, node: tree.Reduction, conditions: list[_Condition]) -> Term:
    """Elaborate the body of `node`, which is the neutral element wherever one of `conditions` is false."""
    if node.operator in ("sum", "prod"):
        body = context.elaborate_value(node.body)
    else:
        event = events.elaborate_event(context, node.body)
        body = build.subtract(_ONE, event) if node.operator == "bigcup" else event
    guards = [events.elaborate_event(context, condition.node) for condition in conditions]
    if not guards or node.operator == "sum":
        return build.multiply(*guards, body)
    return build.add(_ONE, build.multiply(*guards, build.subtract(body, _ONE)))


def _build_reduction(
    operator: str, body: Term, index: Term, first: Term, last: Term, excluded: Sequence[Term] = ()
) -> Term:
    if operator == "sum":
        return build.summation(body, index, first, last, excluded)
    if body.shape.rows == body.shape.columns != ONE and not list_size_variables(*body.shape):
        skips = "".join(rf", #2 \neq #{slot}" for slot in range(5, 5 + len(excluded)))
        return binders.build_opaque_binder(
            rf"\prod_{{#2=#3{skips}}}^{{#4}} #1", body, index, first, last, *excluded
        )
    return build.product(body, index, first, last, excluded)


def _resolve_listed_set(context: Context, domain: Node | None) -> tuple[Node, ...]:
    """Return the items of `domain` if it lists its elements, or is defined by such a list."""
    identifier = domain and parse_identifier(domain)
    if identifier and (match := identifiers.resolve_identifier(context, identifier)):
        domain = match.target.value if isinstance(match.target, Definition) and not match.sub else None
    return (
        domain.items if isinstance(domain, tree.Bracket) and domain.kind == "{}" and not domain.given else ()
    )


def list_elements(context: Context, domain: Node | None) -> list[Term] | None:
    """Return the distinct elements of `domain` if it is a list of numbers."""
    items = _resolve_listed_set(context, domain)
    if not items or any(map(names.is_ellipsis, items)):
        return None
    elements = [
        context.elaborate(item) if parse_identifier(item) else scripts.elaborate_index(context, item)
        for item in items
    ]
    values = {build.get_rational_value(element): element for element in elements}
    return None if None in values else list(values.values())


def reduce_over_sequence(
    context: Context, binding: tree.Binding, build_body: Callable[[], Term], constructor: Callable[..., Term]
) -> Term | None:
    """Reduce over a domain {h_1, ..., h_M} by its index, or return None if the domain has another form."""
    items = _resolve_listed_set(context, binding.domain)
    if not any(map(names.is_ellipsis, items)):
        return None
    try:
        general_item, sequence = generalize_sequence(items)
    except ValueError:
        return None
    limits = elaborate_limits(context, sequence)
    if limits is None or limits[1] is build.INFINITY:
        return None
    context.absorb(binding.variable, binding.domain)
    index = build.index(f"k_{{{get_bound_name(binding.variable)}}}")
    with binders.bind_variable(context, get_bound_name(sequence.variable), index, limits):
        element = context.elaborate(general_item)
    with binders.bind_variable(context, get_bound_name(binding.variable), index, limits, element):
        return constructor(build_body(), index, *limits)


def _is_integer_binding(context: Context, binding: tree.Binding, body: Node) -> bool:
    name = get_bound_name(binding.variable)
    if binding.start is not None:
        return True
    if name in context.usage.domains:
        return False
    return is_index(binding) or name in analyze_usage([body]).scripts


def reduce_over_set(
    context: Context, binding: tree.Binding, build_body: BodyBuilder, operator: str = "sum"
) -> Term:
    """Build the sum or the product of `build_body` over the elements of the set of `binding`."""
    domain = binders.get_domain(context, binding)
    name, variable = get_bound_name(binding.variable), None
    if not is_index(binding):
        name, variable = binders.create_bound_variable(context, binding.variable, scalar=True)
    is_integer = variable is None or (variable.scalar and name in context.usage.scripts)
    kind, shape = Kind.INTEGER if is_integer else Kind.REAL, variable.shape if variable else SCALAR
    enumeration = binders.enumerate_set(context, name, domain, kind, shape)
    context.record_assumption(f"{to_latex(domain)} is a finite nonempty set")
    with binders.bind_element(context, name, enumeration) as element:
        body = binders.capture_namesakes(build_body(element), name.template, element)
    return _build_reduction(operator, body, enumeration.index, _ONE, enumeration.count)


def _reduce_over_tuples(
    context: Context, pattern: tree.Bracket, domain: Node, build_body: Callable[[], Term], operator: str
) -> Term:
    """Build the sum or the product of `build_body` over the tuples `pattern`, such as (x, y), in `domain`."""
    label, count = binders.count_set(context, domain)
    index = build.index(f"k_{{{label.template}}}" if not label.arguments else "k_{tuple}")
    has_duplicates = len(set(pattern.items)) < len(pattern.items)
    if index in context.index_ranges or pattern.kind != "()" or pattern.given or has_duplicates:
        raise ElaborationError(f"`{to_latex(pattern)}` cannot be a bound variable here", pattern)
    context.record_assumption(f"{to_latex(domain)} is a finite nonempty set")
    context.absorb(pattern)
    elements: dict[Name, Term] = {}
    for position, item in enumerate(pattern.items, 1):
        name, variable = binders.create_bound_variable(context, item, scalar=True)
        kind = Kind.INTEGER if is_index(tree.Binding(item)) else Kind.REAL
        member = Symbol(f"({label.shift_slots(1)})_{{#1, {position}}}", variable.shape, kind)
        elements[name] = build.named(name.template, build.symbol(member, index, *label.arguments))
    with ExitStack() as scopes:
        for name, element in elements.items():
            scopes.enter_context(binders.bind_variable(context, name, index, (_ONE, count), element))
        body = build_body()
    for name, element in elements.items():
        body = binders.capture_namesakes(body, name.template, element)
    return _build_reduction(operator, body, index, _ONE, count)
