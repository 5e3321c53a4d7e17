"""The syntactic roles in which a formula uses its names, and the predicates that recognise those roles."""

from dataclasses import dataclass, field, fields

from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.density_calls import DensityCall, Support
from bvsym.elaboration.symbols.names import (
    Identifier,
    Name,
    get_argument_bracket,
    is_letter,
    parse_identifier,
)
from bvsym.syntax import tree
from bvsym.syntax.tree import Node, memoize_on_node

PROBABILITY_OPERATORS = frozenset({"expectation", "variance", "covariance", "correlation", "probability"})


@dataclass(slots=True)
class Usage:
    """The names of some formulas, without their call patterns, grouped by syntactic role."""

    names: set[Name] = field(default_factory=set)
    arrays: set[Name] = field(default_factory=set)  # transposed, or under a trace or a norm
    inverted: set[Name] = field(default_factory=set)
    primed: set[Name] = field(default_factory=set)  # with a prime that can only be a transpose
    scalars: set[Name] = field(default_factory=set)  # written where a coefficient stands
    numbers: set[Name] = field(default_factory=set)  # cannot be anything but scalars
    sizes: set[Name] = field(default_factory=set)
    operands: set[Name] = field(default_factory=set)  # used in arithmetic with no brackets after them
    called: set[Name] = field(default_factory=set)  # before brackets that a product would not need
    randoms: set[Name] = field(default_factory=set)
    averaged: set[Name] = field(default_factory=set)  # in the subscript of an expectation
    parameters: set[Name] = field(default_factory=set)  # of a distribution, so unlikely to be random
    variables: set[Name] = field(default_factory=set)  # of a derivative
    events: set[Name] = field(default_factory=set)  # capital letters under a probability
    observed: set[Name] = field(default_factory=set)  # defined by a model that is not expanded
    integrated: set[Name] = field(default_factory=set)
    scripts: set[Name] = field(default_factory=set)  # in a script of another name
    free_indices: set[Name] = field(default_factory=set)
    features: set[str] = field(default_factory=set)  # chance, letter E, matrix, power, primes
    ranges: dict[Name, tree.Binding] = field(default_factory=dict)  # by index, and by family
    domains: dict[Name, Node] = field(default_factory=dict)  # the set of each bound variable that has one
    distributions: dict[Name, Node] = field(default_factory=dict)  # as written after a tilde
    density_calls: dict[DensityCall, None] = field(default_factory=dict)
    integrands: dict[DensityCall, None] = field(default_factory=dict)  # densities that are a whole integrand
    supports: dict[str, Support] = field(default_factory=dict)  # by the key of a variable
    antiderivative_variables: set[Name] = field(
        default_factory=set
    )  # of an integral with no limits, and free
    log_bases: dict[Node, None] = field(default_factory=dict)
    iterates: set[Name] = field(default_factory=set)  # vectors whose superscript counts iterations
    member_indices: dict[Name, tuple[Name, ...]] = field(default_factory=dict)  # the latest, by family
    value_conditions: dict[str, Node] = field(default_factory=dict)  # the X = x of E[Y | X = x], by variable

    def update(self, other: Usage) -> None:
        for name in _FIELDS:
            if values := getattr(other, name):
                getattr(self, name).update(values)


_FIELDS = [part.name for part in fields(Usage)]


def is_transposed(node: Node) -> bool:
    if not isinstance(node, tree.Scripted):
        return False
    return bool(node.primes) or is_letter(names.split_superscript(node.sup)[1], "T", "t", r"\top")


def is_expectation_letter(identifier: Identifier) -> bool:
    """Return whether `identifier` can be the expectation operator E. The error E_out cannot."""
    return (
        is_letter(identifier.symbol, "E")
        and identifier.symbol.font in ("", *names.MERGEABLE_FONTS)
        and not (identifier.sub and names.is_word(identifier.sub))
    )


def is_variance_letter(identifier: Identifier, bracket: tree.Bracket) -> bool:
    return is_letter(identifier.symbol, "V") and bracket.kind == "[]" and not identifier.operation


@memoize_on_node
def is_argument_list(bracket: tree.Bracket) -> bool:
    """Return whether `bracket` would be redundant or invalid around a factor, and so holds arguments."""
    if len(bracket.items) != 1 or bracket.given:
        return True
    item = bracket.items[0]
    if isinstance(item, tree.Product) and len(item.factors) == 2:
        inner = item.factors[1]
        return (
            isinstance(inner, tree.Bracket)
            and bool(parse_identifier(item.factors[0]))
            and is_argument_list(inner)
        )
    identifier = parse_identifier(item)
    return isinstance(item, tree.Number) or (identifier is not None and identifier.operation is None)


@memoize_on_node
def is_event(bracket: tree.Bracket) -> bool:
    """Return whether the content of `bracket` can only be an event."""
    return any(
        isinstance(item, tree.Relation)
        or (isinstance(item, tree.Binary) and item.operator in (r"\cap", r"\cup"))
        or (isinstance(item, tree.Reduction) and item.operator in ("bigcup", "bigcap"))
        or (isinstance(item, tree.Scripted) and is_letter(item.sup, "c", r"\complement"))
        for item in map(names.strip_brackets, bracket.items)
    )


def list_averaged_identifiers(sub: Node) -> list[Identifier]:
    r"""Return the variables in the subscript of an expectation: `x, y`, `xy`, `(x, y) \sim p` or `y | x`."""
    if identifier := parse_identifier(sub):
        return [] if names.is_ellipsis(sub) else [identifier]
    if isinstance(sub, tree.Relation):
        return list_averaged_identifiers(sub.operands[0])
    if isinstance(sub, tree.Product) and any(map(get_argument_bracket, sub.factors)):
        return []
    parts = sub.factors if isinstance(sub, tree.Product) else getattr(sub, "items", ())
    return [identifier for part in parts for identifier in list_averaged_identifiers(part)]


def is_index(binding: tree.Binding) -> bool:
    """Return whether `binding` is over integers, as in `t = 1, ..., T`, and not over reals."""
    identifier = parse_identifier(binding.variable)
    if identifier is None or identifier.root.font:
        return False
    starts_at_one = isinstance(binding.start, tree.Number) and binding.start.text == "1"
    return starts_at_one or identifier.root.letter in ("i", "j", "k", "l", "m", "n", r"\ell")


def is_divergence(identifier: Identifier, bracket: tree.Bracket) -> bool:
    """Return whether the call is KL(p || q), D_KL(p || q) or D(p || q)."""
    letter, label = identifier.symbol.name, names.format_label(identifier.sub)
    return bracket.divider == r"\|" and (letter, label) in (("KL", ""), ("D", "KL"), ("D", ""))


def is_event_letter(name: Name) -> bool:
    """Return whether `name`, alone under a probability, is an event and not a random variable."""
    return name.is_capital and name.font != "bold" and name.letter not in ("X", "Y", "Z")
