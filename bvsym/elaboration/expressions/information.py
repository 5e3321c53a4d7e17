"""Elaboration of entropy, mutual information and the Kullback-Leibler divergence."""

from collections.abc import Sequence
from itertools import combinations

from bvsym.elaboration.expressions import binders, densities, distributions, identifiers, scripts
from bvsym.elaboration.expressions.context import Context
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.density_calls import (
    DENSITY_LETTERS,
    DensityCall,
    get_variable_key,
    parse_density_node,
)
from bvsym.elaboration.symbols.names import Identifier, Name, parse_identifier
from bvsym.elaboration.symbols.symbol_table import Definition, Origin
from bvsym.elaboration.symbols.usage import is_divergence
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.claims import Property
from bvsym.terms.distributions import DISTRIBUTIONS
from bvsym.terms.term import Symbol, Term

_MAX_INEQUALITY_VARIABLES = 3


def elaborate_information(context: Context, identifier: Identifier, bracket: tree.Bracket) -> Term | None:
    """Elaborate H(X | Y), I(X; Y) or KL(p || q), or return None if the call is another function."""
    if identifier.primes or identifier.label or identifier.symbol.accents:
        return None
    if is_divergence(identifier, bracket):
        elaborate = _elaborate_divergence
    elif identifier.symbol.name == "I" and bracket.divider == ";" and not identifier.sub:
        elaborate = _elaborate_mutual_information
    elif _is_entropy(context, identifier, bracket):
        elaborate = _elaborate_entropy
    else:
        return None
    if _is_defined(context, identifier, bracket) or (term := elaborate(context, identifier, bracket)) is None:
        return None
    written = binders.make_label(
        context, [tree.Product(bracket.token, (identifier.node, bracket))], lambda _: False
    )
    return scripts.apply_superscript(
        context, build.named(written.template, term, *written.arguments), 0, identifier.operation
    )


def _is_entropy(context: Context, identifier: Identifier, bracket: tree.Bracket) -> bool:
    if identifier.symbol.name not in ("H", "h") or identifier.sub or bracket.divider not in ("", "|"):
        return False
    if identifier.root in context.usage.arrays or identifier.root in context.usage.operands:
        return False
    is_evident = "information" in context.usage.features
    return is_evident or (
        "information" in context.enclosing.section.features and "chance" not in context.usage.features
    )


def _is_defined(context: Context, identifier: Identifier, bracket: tree.Bracket) -> bool:
    """Return whether the author's own definition applies. One that only names its parameters does not."""
    match = identifiers.resolve_identifier(context, identifier, bracket)
    if match is None or not isinstance(definition := match.target, Definition):
        return match is not None and getattr(match.target, "origin", None) is not Origin.TEXT
    if definition.origin is Origin.DECLARED or (
        definition.bracket
        and definition.bracket.items == bracket.items
        and definition.bracket.given == bracket.given
    ):
        return True
    usage = definition.usage
    return all(
        parameter in usage.names and parameter not in usage.called for parameter in definition.parameters
    )


def _list_random_variables(items: Sequence[Node]) -> list[Node] | None:
    variables = [parse_identifier(item) for item in items]
    return list(items) if all(x and x.root.is_capital and not x.operation for x in variables) else None


def _build_logarithm(context: Context, argument: Term) -> Term:
    return _convert_nats(context, build.function("log", argument))


def _convert_nats(context: Context, term: Term) -> Term:
    """Express `term` in the base of the logarithms of the step."""
    base = next(iter(context.usage.log_bases), context.symbol_table.log_base)
    return build.divide(term, build.function("log", context.elaborate_scalar(base))) if base else term


def _elaborate_entropy(context: Context, identifier: Identifier, bracket: tree.Bracket) -> Term | None:
    variables = _list_random_variables(bracket.items)
    if variables is None:
        term = None if bracket.given else _elaborate_distribution_entropy(context, bracket.items)
    elif conditions := _list_random_variables(bracket.given) if bracket.given else None:
        joint = _build_joint_entropy(context, identifier, [*variables, *conditions])
        term = build.subtract(joint, _build_joint_entropy(context, identifier, conditions))
    elif bracket.given:
        call = densities.find_density_call(context, list(map(get_variable_key, variables)), bracket.given)
        term = call and _build_entropy_of_density(context, call)
    else:
        term = _build_joint_entropy(context, identifier, variables)
    if term:
        context.record_assumption(f"{identifier.root} is the entropy")
    return term


def _elaborate_distribution_entropy(context: Context, items: Sequence[Node]) -> Term | None:
    """Elaborate H(p), H(p(x)), h(N(m, S)), the cross-entropy H(p, q) or H(1/2, 1/4, 1/4)."""
    if len(items) == 1 and (entropy := distributions.elaborate_entropy_formula(context, items[0])):
        return _convert_nats(context, entropy)
    if len(items) <= 2 and (pair := _find_density_pair(context, items[0], items[-1])):
        return build.negate(
            densities.build_average(
                context, pair[0], lambda _: _build_logarithm(context, context.elaborate_scalar(pair[1]))
            )
        )
    if len(items) < 2 or any(next(names.iter_letters(item), None) for item in items):
        return None
    masses = [scripts.elaborate_index(context, item) for item in items]
    if sum(build.get_rational_value(mass) or 0 for mass in masses) != 1:
        return None
    terms = (build.multiply(x, _build_logarithm(context, x)) for x in masses if build.get_rational_value(x))
    return build.negate(build.add(*terms))


def _build_entropy_of_density(context: Context, call: DensityCall) -> Term:
    return build.negate(
        densities.build_average(context, call, lambda density: _build_logarithm(context, density))
    )


def _build_joint_entropy(context: Context, identifier: Identifier, variables: Sequence[Node]) -> Term:
    """Build the entropy of a set of variables: a sum if the step has their density, and else a symbol."""
    distinct = sorted(set(variables), key=to_latex)
    keys = list(map(get_variable_key, distinct))
    if len(set(keys)) == len(keys) and (call := densities.find_density_call(context, keys, ())):
        return _build_entropy_of_density(context, call)
    distribution = densities.find_distribution(context, keys[0]) if len(keys) == 1 else None
    if distribution and (entropy := distributions.elaborate_entropy_formula(context, distribution)):
        return _convert_nats(context, entropy)
    is_differential = Name("h") in context.usage.called and Name("H") not in context.usage.called
    known = context.record.entropy_variables
    known.update(dict.fromkeys(distinct))
    if len(known) <= _MAX_INEQUALITY_VARIABLES:
        _record_shannon_inequalities(context, list(known), is_differential)
    return _build_entropy_symbol(context, distinct, is_differential)


def _build_entropy_symbol(context: Context, variables: Sequence[Node], is_differential: bool) -> Term:
    if not variables:
        return build.number(0)
    label = binders.make_label(
        context,
        sorted(variables, key=to_latex),
        lambda part: bool(part.sub) and part.literal in context.usage.free_indices,
    )
    return build.symbol(
        Symbol(f"{'h' if is_differential else 'H'}({label.template.replace(r',\ ', ', ')})"), *label.arguments
    )


def _is_continuous(context: Context, variable: Node) -> bool:
    """Return whether the distribution of `variable`, or else its description, is continuous."""
    identifier = parse_identifier(variable)
    if identifier is None:
        return False
    node = densities.find_distribution(context, get_variable_key(variable))
    node = node or context.enclosing.section.distributions.get(identifier.root)
    name = distributions.get_distribution_name(node) if node else ""
    if name and name != "moments":
        return not DISTRIBUTIONS[name].is_discrete
    return identifier.root in context.symbol_table.continuous_names


def _record_shannon_inequalities(context: Context, variables: list[Node], is_differential: bool) -> None:
    """Record that conditional mutual informations, and discrete conditional entropies, are nonnegative."""

    def build_entropy(*subset: Node) -> Term:
        return _build_entropy_symbol(context, subset, is_differential)

    quantities = []
    for first, second in combinations(variables, 2):
        others = [variable for variable in variables if variable not in (first, second)]
        for given in dict.fromkeys([(), tuple(others)]):
            marginals = build.add(build_entropy(first, *given), build_entropy(second, *given))
            quantities.append(
                build.subtract(
                    marginals, build.add(build_entropy(first, second, *given), build_entropy(*given))
                )
            )
    for variable in () if is_differential else variables:
        if _is_continuous(context, variable):  # a differential entropy may be negative
            context.record.is_inexact = True
            continue
        others = [other for other in variables if other != variable]
        quantities.append(build.subtract(build_entropy(*variables), build_entropy(*others)))
    for quantity in quantities:
        binders.record_quantified_claim(context, Property(quantity, "nonnegative"))


def _elaborate_mutual_information(
    context: Context, identifier: Identifier, bracket: tree.Bracket
) -> Term | None:
    split = len(bracket.given) if bracket.condition_start is None else bracket.condition_start
    groups = [
        _list_random_variables(x) for x in (bracket.items, bracket.given[:split], bracket.given[split:])
    ]
    first, second, given = groups
    if not first or not second or given is None:
        return None

    def build_entropy(*variables: Node) -> Term:
        return _build_joint_entropy(context, identifier, variables) if variables else build.number(0)

    context.record_assumption("I is the mutual information")
    marginals = build.add(build_entropy(*first, *given), build_entropy(*second, *given))
    return build.subtract(marginals, build.add(build_entropy(*first, *second, *given), build_entropy(*given)))


def _elaborate_divergence(context: Context, identifier: Identifier, bracket: tree.Bracket) -> Term | None:
    if len(bracket.items) != 1 or len(bracket.given) != 1:
        return None
    context.record_assumption(f"{identifier.literal} is the Kullback-Leibler divergence")
    if pair := _find_density_pair(context, bracket.items[0], bracket.given[0]):

        def build_log_ratio(density: Term) -> Term:
            return _build_logarithm(context, build.divide(density, context.elaborate_scalar(pair[1])))

        term = densities.build_average(context, pair[0], build_log_ratio)
    elif bracket.items == bracket.given:
        return build.number(0)
    else:
        label = binders.make_label(context, [bracket], lambda part: part.literal in context.usage.variables)
        term = build.symbol(Symbol(rf"\mathrm{{KL}}{label.template}"), *label.arguments)
    binders.record_quantified_claim(context, Property(term, "nonnegative"))
    return term


def _find_density_pair(context: Context, first: Node, second: Node) -> tuple[DensityCall, Node] | None:
    """Return the density `first` as a call, and `second` as an expression in the same variables."""
    if (call := parse_density_node(first)) is None:
        head = parse_identifier(first)
        if head is None or head.symbol.name not in DENSITY_LETTERS:
            return None
        calls = [
            call for call in context.usage.density_calls if call.letter.lower() == head.symbol.name.lower()
        ]
        call = next(
            (call for call in calls if all(key in context.usage.supports for key in call.variables)), None
        )
        if call and head.sub not in (None, call.identifier.sub):
            return None
    if call is None:
        return None
    if other := parse_identifier(second):
        letters = [
            x.identifier for x in context.usage.density_calls if x.letter.lower() == other.symbol.name.lower()
        ]
        other = next(
            (x for x in letters if other.sub in (None, x.sub) and x.symbol.accents == other.symbol.accents),
            other,
        )
        return call, tree.Product(second.token, (other.node, call.bracket))
    return call, second
