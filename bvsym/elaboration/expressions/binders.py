"""Bound variables: their scopes, the enumeration of sets, and opaque operators that bind one."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from bvsym.elaboration.expressions import identifiers
from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Identifier, Name, parse_identifier
from bvsym.elaboration.symbols.symbol_table import Origin, Variable
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.claims import Claim, Range, Scope, get_free_symbols
from bvsym.terms.shapes import SCALAR, Shape, Size
from bvsym.terms.substitution import substitute
from bvsym.terms.term import Kind, Op, Symbol, Term

type BodyBuilder = Callable[[Term], Term]  # from the value of a bound variable to the body

_ONE = build.number(1)
_MAX_SLOT = 9


class Label(NamedTuple):
    """A formula with no term of its own: LaTeX with a slot #1, #2, ... for each of `arguments`."""

    template: str
    arguments: tuple[Term, ...]

    def shift_slots(self, offset: int) -> str:
        """Return `template` for a term that has `offset` other arguments first."""
        if offset + len(self.arguments) > _MAX_SLOT:
            raise ValueError(f"a constraint or a domain has more than {_MAX_SLOT - offset} symbols")
        return re.sub(r"#(\d)", lambda slot: f"#{int(slot[1]) + offset}", self.template)


def get_bound_name(node: Node) -> Name:
    identifier = parse_identifier(node)
    if identifier is None or identifier.operation is not None:
        raise ElaborationError(f"`{to_latex(node)}` cannot be a bound variable", node)
    return identifier.literal


@contextmanager
def bind_variable(
    context: Context, name: Name, variable: Term, limits: tuple[Term, Term] | None, value: Term | None = None
) -> Iterator[Term]:
    """Bind `name` to `value`, by default `variable`, which runs between `limits` if they are known."""
    outer = context.index_ranges
    context.index_ranges = {other: span for other, span in outer.items() if other is not variable}
    if limits:
        context.index_ranges[variable] = Range(variable, *limits)
    try:
        with context.bind_names({name: value or variable}):
            yield value or variable
    finally:
        context.index_ranges = outer


@contextmanager
def bind_index(context: Context, name: Name, limits: tuple[Term, Term] | None) -> Iterator[Term]:
    with bind_variable(context, name, build.index(name.template), limits) as index:
        yield index


def record_quantified_claim(context: Context, claim: Claim) -> None:
    """Record that the notation implies `claim` for all values of the bound variables in it."""
    symbols, ranges = set(get_free_symbols(claim)), list[Range]()
    for span in reversed(context.index_ranges.values()):
        if span.variable.data in symbols:
            ranges.insert(0, span)
            symbols |= span.first.free | span.last.free
    context.record.claims[replace(claim, scope=Scope(tuple(ranges)))] = None


def create_bound_variable(context: Context, node: Node, scalar: bool = False) -> tuple[Name, Term]:
    """Return the name and a nonrandom, undefined symbol for a variable of integration or optimisation.

    With `scalar`, an undeclared variable is a scalar unless the step uses it as an array.
    """
    name, entries = get_bound_name(node), context.symbol_table.entries
    entry = entries.get(name) or entries.get(name._replace(font=""))
    if scalar and not isinstance(entry, Variable) and name not in context.usage.arrays:
        return name, build.symbol(Symbol(name.template))
    term = context.elaborate(node)
    plain = name._replace(font="") if entry and entry.origin is not Origin.TEXT else name
    return name, build.symbol(Symbol((name if name in entries else plain).template, term.shape))


def capture_namesakes(body: Term, name: str, value: Term) -> Term:
    """Replace by `value` the symbols called `name` that expanded definitions brought into `body`."""
    namesakes = [
        part
        for part in body.walk()
        if part is not value and part.shape == value.shape
        if (part.op is Op.SYMBOL and not part.args and part.data.name == name)
        or (part.op is Op.NAMED and part.data == name)
    ]
    return substitute(body, dict.fromkeys(namesakes, value)) if namesakes else body


def elaborate_binder_body(context: Context, name: Name, variable: Term, node: Node) -> Term:
    """Elaborate `node` with `name` bound to `variable`, including inside the definitions that it expands."""
    with bind_variable(context, name, variable, None):
        return capture_namesakes(context.elaborate_value(node), variable.data.name, variable)


def assume_constants(context: Context, body: Term, variable: Term, node: Node) -> None:
    """Record the assumption that the undeclared symbols of `body` do not depend on `variable`."""
    inference, usage = context.inference, context.usage
    others = sorted(
        str(name)
        for symbol in body.free - {variable.data}
        if (name := inference.names.get(symbol)) and symbol.kind is Kind.REAL and not name.call
        if name not in inference.dependencies and name not in usage.variables and name not in usage.integrated
    )
    if others:
        verb = "do" if others[1:] else "does"
        context.record_assumption(f"{', '.join(others)} {verb} not depend on {to_latex(node)}")


def build_opaque_binder(
    template: str, body: Term, variable: Term, *others: Term, like: Term | None = None
) -> Term:
    """Build an opaque operator that binds `variable`, renamed so that no hypothesis applies to it."""
    private = build.symbol(
        Symbol(variable.data.name + "{}", variable.shape, variable.data.kind, is_bound=True)
    )
    parts = [substitute(part, {variable: private}) for part in (body, variable, *others)]
    return build.opaque(template, (like or body).shape, *parts)


def make_label(context: Context, nodes: Iterable[Node], is_argument: Callable[[Identifier], bool]) -> Label:
    """Return `nodes` as a label of its bound identifiers and those that `is_argument` selects."""
    slots: dict[Term, int] = {}

    def visit(node: Node) -> Node:
        identifier = parse_identifier(node)
        if (
            identifier
            and not identifier.operation
            and (identifier.literal in context.bound or is_argument(identifier))
        ):
            with suppress(ElaborationError):  # a defined set, for example, has no term
                slot = slots.setdefault(identifiers.elaborate_untyped_argument(context, node), len(slots) + 1)
                return tree.Symbol(node.token, f"#{slot}")
        if isinstance(node, tree.Scripted) and identifier and identifier.operation:
            return tree.Scripted(node.token, visit(identifier.node), None, visit(identifier.operation))
        return names.map_children(node, visit)

    template = r",\ ".join(to_latex(visit(node)) for node in nodes)
    return Label(template, tuple(slots))


def has_value(context: Context, identifier: Identifier) -> bool:
    """Return whether `identifier` is a quantity that the rest of the step or the symbol table refers to."""
    usage, name = context.usage, identifier.literal
    if identifier.symbol.font == "blackboard" or identifier.symbol.name in (*names.MARKS, r"\infty"):
        return False
    is_used = any(
        name in group for group in (usage.names, usage.variables, usage.free_indices, usage.randoms)
    )
    return is_used or identifiers.resolve_identifier(context, identifier) is not None


@dataclass(frozen=True)
class Enumeration:
    """A finite set as a list: `element` is the one at `index`, which runs from 1 to `count`."""

    label: Label
    index: Term
    element: Term
    count: Term


def count_set(context: Context, domain: Node) -> tuple[Label, Term]:
    """Return the label and the cardinality of the finite set `domain`."""
    is_support = (
        identifier := parse_identifier(domain)
    ) and identifier.root.letter.lower() in context.usage.supports
    label = make_label(
        context, [domain], lambda part: not is_support and _is_set_parameter(context, part, domain)
    )
    name = f"|{label.template}|"
    count = build.symbol(Symbol(name, kind=Kind.NATURAL), *label.arguments) if label.arguments else None
    return label, count or build.size(Size.named(name))


def _is_set_parameter(context: Context, identifier: Identifier, domain: Node) -> bool:
    """The name of the set itself is an argument only if the set is random."""
    if identifier.symbol.token is not domain.token:
        return has_value(context, identifier)
    entry = context.symbol_table.entries.get(identifier.literal)
    return identifier.root in context.usage.randoms or (isinstance(entry, Variable) and bool(entry.random))


def enumerate_set(
    context: Context, name: Name, domain: Node, kind: Kind, shape: Shape = SCALAR
) -> Enumeration:
    """Enumerate `domain`, in an unspecified order, for the bound variable `name`."""
    label, count = count_set(context, domain)
    index = build.index(f"k_{{{name}}}")
    member = build.symbol(Symbol(f"({label.shift_slots(1)})_{{#1}}", shape, kind), index, *label.arguments)
    return Enumeration(label, index, build.named(name.template, member), count)


@contextmanager
def bind_element(context: Context, name: Name, enumeration: Enumeration) -> Iterator[Term]:
    with bind_variable(
        context, name, enumeration.index, (_ONE, enumeration.count), enumeration.element
    ) as element:
        yield element


def get_domain(context: Context, binding: tree.Binding) -> Node:
    """Return the set of `binding`. If none is written, it is the one that its variable has nearby."""
    if binding.domain:
        return binding.domain
    name = get_bound_name(binding.variable)
    nearby = (usage.domains.get(name) for usage in (context.usage, context.enclosing.section))
    return next(filter(None, nearby), tree.Symbol(binding.variable.token, rf"\mathrm{{range}}({name})"))
