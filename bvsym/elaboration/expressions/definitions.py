"""Expansion of a defined name to its body, with the arguments substituted for the parameters."""

from dataclasses import replace
from functools import lru_cache

from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.inference.size_unification import list_size_variables
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.name_resolution import format_exact_call
from bvsym.elaboration.symbols.names import Name
from bvsym.elaboration.symbols.symbol_table import Definition, Origin, Variable
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.shapes import SCALAR, ShapeError
from bvsym.terms.substitution import substitute
from bvsym.terms.term import Kind, Op, Symbol, Term

_MAX_EXPANSION_DEPTH = 40
_MODEL_PARAMETERS = ("w", "f", "h", "p", "q", r"\theta", r"\beta")


def expand_definition(
    context: Context, definition: Definition, arguments: tuple[Term, ...], node: Node
) -> Term:
    template = definition.name.template
    if _is_expansion_disabled(context, definition):
        # It may stand for anything, so nothing is guessed about its randomness.
        description = Variable(Origin.TEXT, random="chance" in context.usage.features)
        return build.symbol(context.inference.infer_symbol(definition.name, description), *arguments)
    if len(context.expanding) >= _MAX_EXPANSION_DEPTH:
        raise ElaborationError(f"definitions are nested more than {_MAX_EXPANSION_DEPTH} deep", node)
    placeholders = tuple(map(_create_placeholder, definition.parameters, arguments, strict=False))
    try:
        body = _elaborate_body(context, definition, placeholders)
    except ShapeError:
        if not _is_entrywise(context, definition, arguments):
            raise
        return build.opaque(template, arguments[0].shape, *arguments)
    context.record.definitions[definition] = None
    if definition.assumption:
        context.record.assumptions[definition.assumption] = None
    values: dict[Term, Term] = {}
    for parameter, placeholder, argument in zip(definition.parameters, placeholders, arguments, strict=True):
        # An inner definition may use the parameter's letter, and means the parameter.
        namesakes = {
            placeholder.data,
            *(s for s in body.free if s.name == placeholder.data.name and s.shape == placeholder.shape),
        }
        if placeholder is not argument and _hides_dependence(definition, parameter, body, namesakes):
            return build.opaque(template, body.shape, *arguments, *_list_other_symbols(body, namesakes))
        if argument.random and placeholder is not argument:
            body = _condition_on_argument(body, placeholder, argument, node)
            captured = _captures_argument(body, namesakes, {other.data for other in placeholders})
            if captured and not _is_random_parameter(context, parameter):
                return build.opaque(template, body.shape, *arguments, *_list_other_symbols(body, namesakes))
        values.update(
            {
                build.symbol(namesake): argument
                for namesake in namesakes
                if build.symbol(namesake) is not argument
            }
        )
    return build.named(template, substitute(body, values) if values else body, *arguments)


@lru_cache(maxsize=256)
def instantiate_functions(definition: Definition, arguments: tuple[Node, ...]) -> Definition | None:
    """Return the definition of J(p) from that of J(q), if its body calls each parameter."""
    usage, bracket = definition.usage, definition.bracket
    if not bracket or not arguments or len(arguments) != len(bracket.items) + len(bracket.given):
        return None
    if not all(name in usage.called and name not in usage.operands for name in definition.parameters):
        return None
    if not all(map(names.parse_identifier, arguments)):
        return None
    replacements = dict(zip((*bracket.items, *bracket.given), arguments, strict=True))
    call = replace(bracket, items=arguments[: len(bracket.items)], given=arguments[len(bracket.items) :])
    name = definition.name._replace(call=format_exact_call(call))
    return replace(
        definition, name=name, parameters=(), value=names.replace_nodes(definition.value, replacements)
    )


def _hides_dependence(definition: Definition, parameter: Name, body: Term, namesakes: set[Symbol]) -> bool:
    """Return whether `body` may depend on `parameter` without showing it, as that of H(X) or L(w) does."""
    is_object = parameter.is_capital or parameter.letter in _MODEL_PARAMETERS
    return (
        is_object
        and definition.origin is not Origin.DECLARED
        and bool(body.free)
        and body.free.isdisjoint(namesakes)
    )


def _is_expansion_disabled(context: Context, definition: Definition) -> bool:
    if definition in context.expanding or definition.name in context.usage.observed:
        return True
    unwanted = definition.origin is not Origin.DECLARED and not context.options.expand
    return unwanted or (context.options.observed and definition.noise is not None)


def _elaborate_body(context: Context, definition: Definition, placeholders: tuple[Term, ...]) -> Term:
    key = (definition, placeholders)
    if (body := context.get_cached(key)) is None:
        context.expanding.append(definition)
        try:
            with context.bind_names(
                dict(zip(definition.parameters, placeholders, strict=True)), replace_scope=True
            ):
                context.set_cached(key, body := context.elaborate(definition.value))
        finally:
            context.expanding.pop()
    return body


def _create_placeholder(parameter: Name, argument: Term) -> Term:
    bare = argument.unwrapped
    if bare.op is Op.SYMBOL and not bare.args and bare.data.name == parameter.template:
        return bare
    kind = Kind.INTEGER if build.is_integer(argument) else Kind.REAL
    if bare.op is Op.TUPLE or (bare.op is Op.SYMBOL and bare.data.kind is Kind.OBJECT):
        kind = Kind.OBJECT
    return build.symbol(Symbol(parameter.template, argument.shape, kind, argument.random))


def _is_entrywise(context: Context, definition: Definition, arguments: tuple[Term, ...]) -> bool:
    """Return whether a function of a scalar is applied to an array, as an activation function is."""
    if len(arguments) != 1 or arguments[0].scalar or list_size_variables(*arguments[0].shape):
        return False
    entry = context.symbol_table.entries.get(definition.parameters[0])
    return isinstance(entry, Variable) and entry.shape == SCALAR


def _is_random_parameter(context: Context, parameter: Name) -> bool:
    """Return whether `parameter` stands for a random variable, as the T of MSE(T) does."""
    entry = context.symbol_table.entries.get(parameter)
    if isinstance(entry, Variable) and entry.random is not None:
        return entry.random
    return entry is not None or bool(parameter.accents) or parameter.is_capital


def _condition_on_argument(body: Term, placeholder: Term, argument: Term, node: Node) -> Term:
    """Rewrite the body of m(x) = E[Y | X = x] to E[Y | X] for the call m(X)."""
    events = [part for part in body.walk() if part.op is Op.EVENT and placeholder.data in part.free]
    for event in events:
        if event.args[0] is not build.indicator(argument, "=", placeholder):
            raise ElaborationError(
                "a random argument stands in a condition of the function's definition", node
            )
    return substitute(body, dict.fromkeys(events, argument)) if events else body


def _captures_argument(body: Term, parameter: set[Symbol], parameters: set[Symbol]) -> bool:
    """Return whether an expectation in `body` would also average over a random argument for `parameter`."""
    for part in body.walk():
        if part.op in (Op.EXPECTATION, Op.COVARIANCE):
            held = frozenset().union(*(term.free for term in part.given))
            if part.free & parameter - held and any(s.random for s in part.free - parameters - parameter):
                return True
    return False


def _list_other_symbols(body: Term, parameter: set[Symbol]) -> list[Term]:
    """Return the free symbols of `body` outside `parameter`, on which an opaque call must also depend."""
    return [build.symbol(symbol) for symbol in sorted(body.free - parameter, key=lambda s: s.name)]
