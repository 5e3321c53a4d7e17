"""Elaboration of densities and mass functions.

A conditional density is the quotient of two joint densities, so the product rule and Bayes' rule are field
identities. Where a step sums or integrates over a variable, its marginals are recorded as hypotheses.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bvsym.elaboration.expressions import big_operators, binders, distributions, identifiers, integrals
from bvsym.elaboration.expressions.binders import BodyBuilder
from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.density_calls import (
    DENSITY_LETTERS,
    PROBABILITY_LETTERS,
    DensityCall,
    Support,
    get_value_node,
    get_variable_key,
    parse_density_call,
)
from bvsym.elaboration.symbols.names import Identifier, Name, parse_identifier
from bvsym.elaboration.symbols.symbol_table import Origin
from bvsym.syntax import tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.claims import Property, Relation
from bvsym.terms.latex import to_latex as term_to_latex
from bvsym.terms.term import Symbol, Term

_ONE = build.number(1)


class _Argument(NamedTuple):
    key: str
    value: Term


class _Family(NamedTuple):
    """The joint densities of one distribution. `parameters` are conditions that are never variables."""

    head: binders.Label
    parameters: tuple[_Argument, ...]


def elaborate_density(context: Context, identifier: Identifier, bracket: tree.Bracket) -> Term | None:
    """Elaborate a call that the symbol table does not know as a density, or return None if it is none."""
    call = parse_density_call(identifier, bracket)
    if call is None or identifiers.resolve_identifier(context, identifier, bracket):
        return None
    if term := _elaborate_known_density(context, call):
        return term
    if not _is_overloaded(context, call):
        return _elaborate_at_value(context, call)
    variables = _elaborate_arguments(context, call.variables, call.bracket.items)
    conditions = _elaborate_arguments(context, call.conditions, call.bracket.given)
    modelled = (
        {*other.variables for other in context.usage.density_calls} if call.bracket.divider == "|" else set()
    )
    random_conditions = [condition for condition in conditions if condition.key in modelled]
    family = _Family(
        _make_head(context, call), _sort_arguments([x for x in conditions if x.key not in modelled])
    )
    term = _build_joint(context, family, [*variables, *random_conditions])
    if random_conditions:
        term = build.divide(term, _build_joint(context, family, random_conditions))
    context.record_assumption(f"{identifier.root} denotes the density of the variables in its argument")
    return _name_density(context, call, term)


def _elaborate_at_value(context: Context, call: DensityCall) -> Term | None:
    """Elaborate q(X = 0) as q(0), if X is the only variable of q in the step."""
    item = call.bracket.items[0]
    variables = {other.variables for other in context.usage.density_calls if other.letter == call.letter}
    if not isinstance(item, tree.Relation) or variables != {call.variables[:1]}:
        return None
    context.absorb(item.operands[0])
    bracket = replace(call.bracket, items=(get_value_node(item),))
    return identifiers.elaborate_call(context, call.identifier, bracket, force=True)


def _name_density(context: Context, call: DensityCall, term: Term) -> Term:
    """Return `term` so that it prints as `call`."""
    values = set(map(get_value_node, (*call.bracket.items, *call.bracket.given)))
    written = binders.make_label(context, [call.node], lambda part: part.node in values)
    return build.named(written.template, term, *written.arguments)


def _is_overloaded(context: Context, call: DensityCall) -> bool:
    """Return whether the letter of `call` names a different function for each set of variables."""
    if call.has_variable_subscript:
        return True
    usage, is_density_letter = context.usage, call.letter in PROBABILITY_LETTERS
    if is_density_letter and any(key in usage.supports for key in call.variables):
        return True
    calls = [other for other in usage.density_calls if other.letter == call.letter]
    if is_density_letter and len(calls) > 1:
        calls += (other for other in context.enclosing.section.density_calls if other.letter == call.letter)
    is_conditional = any(other.bracket.divider == "|" for other in calls)
    arities = {(len(other.variables), len(other.conditions)) for other in calls}
    if is_conditional and len({other.variables for other in calls}) > 1:
        return True
    return len(arities) > 1 and (is_density_letter or is_conditional or bool(usage.supports))


def _elaborate_arguments(context: Context, keys: Sequence[str], items: Sequence[Node]) -> list[_Argument]:
    values = (identifiers.elaborate_untyped_argument(context, get_value_node(item)) for item in items)
    return [_Argument(key, value) for key, value in zip(keys, values, strict=False)]


def _sort_arguments(arguments: Sequence[_Argument]) -> tuple[_Argument, ...]:
    return tuple(
        sorted(dict.fromkeys(arguments), key=lambda argument: (argument.key, term_to_latex(argument.value)))
    )


def _make_head(context: Context, call: DensityCall) -> binders.Label:
    """Return the name of the distribution of `call`. The names p, P and f_X all refer to the ambient one."""
    identifier = call.identifier
    letter = "q" if call.letter == "Q" else call.letter
    if letter in ("P", "Pr") or (letter == "f" and call.has_variable_subscript):
        letter = "p"
    symbol = replace(identifier.symbol, name=letter, font="")
    head = replace(
        identifier, symbol=symbol, sub=None if call.has_variable_subscript else identifier.sub
    ).node
    return binders.make_label(context, [head], lambda part: part.literal in context.usage.variables)


def _build_joint(context: Context, family: _Family, arguments: Sequence[_Argument]) -> Term:
    """Build the joint density of `arguments`, and record how it marginalises over those that are bound."""
    term = _apply_joint(family, arguments)
    binders.record_quantified_claim(context, Property(term, "nonnegative"))
    for argument in arguments:
        support = context.usage.supports.get(argument.key)
        if support is None or argument.value is not context.bound.get(
            binders.get_bound_name(support.binding.variable)
        ):
            continue
        others = [other for other in arguments if other is not argument]

        def build_body(value: Term, key: str = argument.key, others: list[_Argument] = others) -> Term:
            return _apply_joint(family, [*others, _Argument(key, value)])

        marginal = _build_joint(context, family, others) if others else _ONE
        binders.record_quantified_claim(
            context, Relation(reduce_over_support(context, support, build_body), "=", marginal)
        )
    return term


def _apply_joint(family: _Family, arguments: Sequence[_Argument]) -> Term:
    variables, head = _sort_arguments(arguments), family.head
    slots = (f"#{slot}" for slot in range(len(head.arguments) + 1, 10))
    groups = [group for group in (variables, family.parameters) if group]
    keys = r" \mid ".join(", ".join(argument.key for argument in group) for group in groups)
    values = r" \mid ".join(", ".join(next(slots, r"\cdot") for _ in group) for group in groups)
    letter = head.template if len(head.template) == 1 else f"{{{head.template}}}"
    symbol = Symbol(f"{letter}_{{{keys}}}({values})")
    return build.symbol(symbol, *head.arguments, *(argument.value for group in groups for argument in group))


def _elaborate_known_density(context: Context, call: DensityCall) -> Term | None:
    """Elaborate f_X(x) by its formula, if X has a named distribution."""
    if (
        not call.has_variable_subscript
        or len(call.variables) != 1
        or call.conditions
        or call.letter not in "fp"
    ):
        return None
    distribution = find_distribution(context, call.variables[0])
    if distribution is None:
        return None
    term = distributions.elaborate_density_formula(
        context, distribution, get_value_node(call.bracket.items[0])
    )
    return term and _name_density(context, call, term)


def find_distribution(context: Context, key: str) -> Node | None:
    """Return the distribution, as written, of the random variable whose key is `key`."""
    known = {**context.symbol_table.distributions, **context.usage.distributions}
    token = next((node.token for node in known.values()), None)
    return next(
        (node for name, node in known.items() if token and get_variable_key(name.to_node(token)) == key), None
    )


def is_unconstrained(context: Context, key: str) -> bool:
    """Return whether the random variable `key` has no hypothesis that its density would lose."""
    if find_distribution(context, key) or "independence" in context.usage.features:
        return False
    entries = (context.symbol_table.entries.get(Name(letter)) for letter in (key, key.upper()))
    return all(entry is None or entry.origin is Origin.TEXT for entry in entries)


def reduce_over_support(context: Context, support: Support, build_body: BodyBuilder) -> Term:
    """Build the sum or the integral of `build_body` over `support`."""
    binding = support.binding
    domain = parse_identifier(binding.domain) if binding.domain else None
    if domain and domain.root in context.symbol_table.subset_names:
        raise ElaborationError(f"a density over the subset `{domain.root}` is not supported", domain.node)
    if binding.stop:
        context.record_assumption(f"the limits of {names.format_label(binding.variable)} cover its support")
    if support.is_continuous:
        return integrals.integrate(context, binding, build_body)
    if limits := big_operators.elaborate_limits(context, binding):
        with binders.bind_index(context, binders.get_bound_name(binding.variable), limits) as index:
            return build.summation(build_body(index), index, *limits)
    return big_operators.reduce_over_set(context, binding, build_body)


def _add_support(context: Context, key: str, variable: Node) -> None:
    """Give `variable` the support that it has in the section, or else a finite set, unless it has one."""
    if key not in context.usage.supports:
        default = Support(tree.Binding(variable), is_continuous=False)
        context.usage.supports[key] = context.enclosing.section.supports.get(key, default)
        context.inference.revised = True


def build_average(context: Context, call: DensityCall, build_operand: Callable[[Term], Term]) -> Term:
    """Build the mean under the density `call` of `build_operand`, which receives the value of the density."""
    variables = [get_value_node(item) for item in call.bracket.items]
    for key, variable in zip(call.variables, variables, strict=True):
        _add_support(context, key, variable)

    def reduce_from(position: int, build_body: Callable[[Term], Term]) -> Term:
        if position == len(variables):
            return build_body(context.elaborate_scalar(call.node))
        support = context.usage.supports[call.variables[position]]
        support = support._replace(binding=replace(support.binding, variable=variables[position]))
        return reduce_over_support(context, support, lambda _: reduce_from(position + 1, build_body))

    if len(variables) == 1:
        binders.record_quantified_claim(context, Relation(reduce_from(0, lambda density: density), "=", _ONE))
    return reduce_from(0, lambda density: build.multiply(density, build_operand(density)))


def find_density_call(
    context: Context, keys: Sequence[str], conditions: Sequence[Node], letter: str = ""
) -> DensityCall | None:
    """Return the density of the variables `keys` given `conditions`, in the notation that the step uses.

    Without `letter`, it is the density of the ambient distribution.
    """
    calls = sorted(_iter_usable_calls(context, letter), key=lambda call: DENSITY_LETTERS.index(call.letter))
    ambient = [call for call in calls if call.letter in ("p", "P") and not letter]
    calls = [call for call in calls if not set(keys).isdisjoint(call.variables)] or ambient

    modelled = {*call.variables for call in context.usage.density_calls}
    for call in calls:
        is_same_family = call.letter == calls[0].letter
        extra = set(call.conditions)
        is_marginal = not conditions and (letter or extra.isdisjoint(modelled))
        if is_same_family and is_marginal and set(call.variables) == set(keys):
            return call
    if not calls or not (calls[0].has_variable_subscript or calls[0].letter in PROBABILITY_LETTERS):
        return None
    model = calls[0]
    for key in keys:
        if key not in context.usage.supports:
            if len(key) > 1:
                return None
            _add_support(context, key, tree.Symbol(model.bracket.token, key))
    head = (
        Identifier(replace(model.identifier.symbol, name="p", font=""))
        if model.has_variable_subscript
        else model.identifier
    )
    items = tuple(context.usage.supports[key].binding.variable for key in keys)
    values = tuple(get_value_node(item) if _is_equation_of_key(item) else item for item in conditions)
    return parse_density_call(
        head, tree.Bracket(model.bracket.token, "()", items, values, "|" * bool(values))
    )


def _is_equation_of_key(item: Node) -> bool:
    return get_variable_key(item) == get_variable_key(get_value_node(item))


def _iter_usable_calls(context: Context, letter: str) -> Iterator[DensityCall]:
    """Yield the densities of the step whose arguments are plain variables, other than declared functions."""
    for call in context.usage.density_calls:
        values = [parse_identifier(get_value_node(item)) for item in call.bracket.items]
        if letter not in ("", call.letter) or not all(values):
            continue
        if not letter and not all(key in context.usage.supports for key in call.variables):
            continue
        if any(value.root.is_capital and not value.root.letter.startswith("\\") for value in values if value):
            continue
        match = identifiers.resolve_identifier(context, call.identifier, call.bracket)
        if match is None or getattr(match.target, "origin", None) in (Origin.TEXT, Origin.SIGN):
            yield call
