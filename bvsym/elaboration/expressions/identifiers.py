"""Elaboration of identifiers: variables, members of families, calls and defined names."""

from dataclasses import replace
from fractions import Fraction
from itertools import chain

from bvsym.elaboration.expressions import scripts
from bvsym.elaboration.expressions.array_conventions import convert_iterate, elaborate_array_part
from bvsym.elaboration.expressions.constants import elaborate_default_symbol
from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.expressions.definitions import expand_definition, instantiate_functions
from bvsym.elaboration.expressions.statistical_conventions import (
    elaborate_bias,
    elaborate_conventional_symbol,
)
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.name_resolution import Match, resolve_name
from bvsym.elaboration.symbols.names import Identifier, Name, parse_identifier
from bvsym.elaboration.symbols.symbol_table import Definition, Origin, Variable
from bvsym.elaboration.symbols.usage import is_argument_list
from bvsym.syntax import tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.shapes import SCALAR
from bvsym.terms.term import Kind, Symbol, Term

_INDEX_CANDIDATES = frozenset("abcmnrstuv")  # indices, if they are undeclared and stand in a script
_FUNCTION_LETTERS = frozenset({"f", "g", "h", r"\ell", r"\phi", r"\varphi", r"\psi"})


def resolve_identifier(
    context: Context, identifier: Identifier, bracket: tree.Bracket | None = None
) -> Match | None:
    match = resolve_name(
        context.symbol_table, identifier, bracket, context.bound, context.options.merge_fonts
    )
    if (
        match
        and match.name.font != identifier.root.font
        and not resolve_name(context.symbol_table, identifier, bracket, context.bound)
    ):
        context.record_assumption(f"{identifier.root} is {match.name.root}")
    return match


def elaborate_identifier(context: Context, identifier: Identifier, node: Node) -> Term:
    """Elaborate `identifier` with its scripts and without an argument list."""
    if identifier.symbol.name in names.MARKS:
        raise ElaborationError(f"`{identifier.symbol.name}` is not understood here", node)
    table = context.symbol_table
    if identifier.root in table.complex_names and identifier.root in table.recent_names:
        raise ElaborationError(f"`{identifier.root}` is complex, and only real numbers are supported", node)
    if identifier.literal in table.overridden_names and (
        point := _elaborate_second_point(context, identifier.node)
    ):
        return scripts.apply_superscript(context, point, 0, identifier.operation)
    identifier = convert_iterate(context, identifier)
    match = resolve_identifier(context, identifier)
    is_loose = match is None or (isinstance(match.target, Variable) and match.target.origin is Origin.TEXT)
    if (
        is_loose
        and (identifier.sub or identifier.label)
        and (part := elaborate_array_part(context, identifier))
    ):
        return part
    if identifier.sub and _is_entry(context, identifier, match):
        base = elaborate_identifier(context, replace(identifier, sub=None, operation=None), node)
        if not base.scalar and (
            entry := scripts.apply_matrix_scripts(context, base, identifier.sub, 0, identifier.operation)
        ):
            return entry
    if match and (term := _elaborate_match(context, match, identifier)):
        return term
    if (
        term := _elaborate_from_square(context, identifier)
        or _elaborate_bracketed_power(context, identifier)
        or elaborate_default_symbol(context, identifier, node)
        or elaborate_conventional_symbol(context, identifier)
    ):
        return term
    if identifier.primes and context.inference.primes_transpose:
        base = elaborate_identifier(context, replace(identifier, primes=0, operation=None), node)
        return scripts.apply_superscript(context, base, identifier.primes, identifier.operation)
    if identifier.literal == Name("i") and Name("i") not in context.usage.scripts:
        context.record.is_inexact = True  # it may be the imaginary unit
    return scripts.apply_superscript(
        context, _elaborate_undeclared(context, identifier, None), 0, identifier.operation
    )


def elaborate_call(
    context: Context, identifier: Identifier, bracket: tree.Bracket, force: bool = False
) -> Term | None:
    """Elaborate a call. Unless `force` is set, return None if `identifier` and `bracket` are factors."""
    if any(map(names.is_ellipsis, bracket.items)):
        bracket = replace(bracket, items=(replace(bracket, kind="()", given=(), divider=""),))
    if any(map(names.is_ellipsis, bracket.given)):
        bracket = replace(bracket, given=(tree.Bracket(bracket.token, "()", bracket.given),))
        force = True
    match = resolve_identifier(context, identifier, bracket)
    inverse = isinstance(identifier.operation, tree.Sum)
    if match and not match.primes and not inverse and (term := _elaborate_match(context, match, identifier)):
        return term
    if not match and not force and not _is_call(context, identifier, bracket):
        return None
    if not match and not inverse and (term := elaborate_bias(context, identifier, bracket)):
        return term
    if inverse:
        identifier = replace(identifier, label=identifier.operation, operation=None)
    return scripts.apply_superscript(
        context, _elaborate_undeclared(context, identifier, bracket), 0, identifier.operation
    )


def is_function(context: Context, identifier: Identifier, bracket: tree.Bracket) -> bool:
    return bool(resolve_identifier(context, identifier, bracket)) or _is_call(context, identifier, bracket)


def _is_call(context: Context, identifier: Identifier, bracket: tree.Bracket) -> bool:
    if len(bracket.items) != 1 or bracket.given or len(getattr(bracket.items[0], "items", ())) > 1:
        return True
    has_simple_argument = is_argument_list(bracket) and not isinstance(bracket.items[0], tree.Number)
    name = split_undeclared_name(context, identifier)[0]
    match = resolve_identifier(context, identifier)
    if match and not match.sub:
        target = match.target
        if isinstance(target, Definition) and target.origin is not Origin.DECLARED:
            return has_simple_argument and identifier.operation is None
        is_outcome = has_simple_argument and names.is_letter(bracket.items[0], "s", r"\omega")
        return is_outcome and name.is_capital and getattr(target, "origin", None) is Origin.TEXT
    is_function_letter = name.is_word or name.letter in _FUNCTION_LETTERS
    has_bound_argument = (
        has_simple_argument
        and not match
        and (inner := parse_identifier(bracket.items[0]))
        and inner.literal in context.bound
    )
    if (
        is_function_letter or name.letter == r"\sigma" or (has_bound_argument and name.is_capital)
    ) and name in context.usage.called:
        return True
    if match or name in context.usage.operands or name in context.usage.sizes:
        return False
    if name in context.usage.called or is_function_letter:
        return True
    for usage in context.enclosing.nearest_first:
        if name in usage.called or name in usage.operands:
            return name not in usage.operands
    context.record_assumption(f"{name} is a factor, not a function")
    return False


def _elaborate_match(context: Context, match: Match, identifier: Identifier) -> Term | None:
    """Elaborate `match`, or return None if its remaining scripts form another name, as a prime on a scalar
    does.
    """
    target = match.target
    if match.sub and not _is_index(context, identifier):
        return None
    # Only a declaration says that beta_1 is an entry of beta, and not a block or a relative of it.
    labelled = (
        match.sub
        and not isinstance(match.sub, tree.Listing)
        and "#" not in split_undeclared_name(context, identifier)[0].sub
    )
    if labelled and getattr(target, "origin", None) is Origin.TEXT:
        return None
    if isinstance(target, Term):
        term = target
    elif isinstance(target, Definition) and (instance := instantiate_functions(target, match.arguments)):
        term = expand_definition(context, instance, (), identifier.symbol)
    else:
        script_argument_count = (match.name.sub + match.name.sup).count("#")
        arguments = tuple(
            _elaborate_argument(context, item, position < script_argument_count)
            for position, item in enumerate(match.arguments)
        )
        if isinstance(target, Definition):
            term = expand_definition(context, target, arguments, identifier.symbol)
        else:
            term = _elaborate_variable(context, match.name, target, arguments, identifier.symbol)
    if (match.sub or match.primes) and term.scalar:
        return None
    if match.sub:
        return scripts.apply_matrix_scripts(context, term, match.sub, match.primes, match.operation)
    return scripts.apply_superscript(context, term, match.primes, match.operation)


def _elaborate_argument(context: Context, node: Node, in_script: bool) -> Term:
    if in_script and isinstance(node, tree.Number):
        return build.number(node.value)
    letter = parse_identifier(node) if in_script and isinstance(node, tree.Symbol) else None
    if letter and letter.root.letter in _INDEX_CANDIDATES and not resolve_identifier(context, letter):
        context.inference.mark_index(letter.root)
    return (
        elaborate_family(context, node) or _elaborate_second_point(context, node) or context.elaborate(node)
    )


def elaborate_family(context: Context, node: Node) -> Term | None:
    """Return the entire family if `node` is the name of one without an index."""
    identifier = parse_identifier(node)
    if (
        identifier is None
        or identifier.sub
        or identifier.operation
        or resolve_identifier(context, identifier)
    ):
        return None
    for name in (identifier.literal._replace(sub="#"), identifier.literal._replace(sup="(#)")):
        entry = context.symbol_table.entries.get(name)
        used = (
            name in context.usage.names
            and not context.bound
            and identifier.literal not in context.usage.operands
        )
        if isinstance(entry, Variable) or (entry is None and used):
            return build.symbol(_create_symbol(context, name, entry))
    return None


def _create_symbol(context: Context, name: Name, entry: Variable | None) -> Symbol:
    if entry is None or entry.origin is Origin.TEXT:
        # Where nothing is written as an array, a letter that was one may have gone on to another use.
        if entry and not context.options.expand and entry.kind is Kind.REAL and not context.usage.arrays:
            entry = replace(entry, shape=None, array=False, findings=())
        context.record.inferred.update(dict.fromkeys(entry.findings if entry else ()))
        return context.inference.infer_symbol(name, entry)
    return Symbol(name.template, entry.shape or SCALAR, entry.kind, bool(entry.random), entry.domain)


def _elaborate_variable(
    context: Context, name: Name, entry: Variable | None, arguments: tuple[Term, ...], node: Node
) -> Term:
    symbol = _create_symbol(context, name, entry)
    if symbol.domain and not all(map(build.is_integer, arguments[: len(symbol.domain)])):
        if not context.inference.revised and not any(
            part.free & context.inference.names.keys() for part in arguments
        ):
            raise ElaborationError(f"an index of `{name}` is not an integer", node)
        symbol = context.inference.infer_symbol(name, None)
    implicit_arguments = [
        context.elaborate(variable) for variable in context.inference.dependencies.get(name, ())
    ]
    return build.symbol(symbol, *arguments, *implicit_arguments)


def _is_index(context: Context, identifier: Identifier) -> bool:
    r"""Return whether the subscript selects an entry of an array, unlike those of \beta_0 and x_i^T."""
    assert identifier.sub is not None
    if (
        names.is_number(identifier.sub, "0")
        or split_undeclared_name(context, identifier)[0] in context.usage.arrays
    ):
        return isinstance(identifier.sub, tree.Listing | tree.Product) and not names.is_word(identifier.sub)
    return all(
        letter in context.bound
        or letter in context.usage.free_indices
        or _is_declared_integer(context, letter)
        for letter in names.iter_letters(identifier.sub)
    )


def _is_declared_integer(context: Context, letter: Name) -> bool:
    entry = context.symbol_table.entries.get(letter)
    return isinstance(entry, Variable) and entry.kind in (Kind.NATURAL, Kind.INTEGER)


def _is_entry(context: Context, identifier: Identifier, match: Match | None) -> bool:
    """Return whether an undeclared x_i is an entry of an array x that the same step uses."""
    array_name = split_undeclared_name(context, identifier.without_subscript)[0]
    if match and (
        match.sub or not isinstance(match.target, Variable) or match.target.origin is not Origin.TEXT
    ):
        return False
    bold = array_name._replace(font="bold") in context.usage.names and context.options.merge_fonts
    if (
        not (bold or array_name in context.usage.names)
        or array_name.letter in ("I", "e")
        or not _is_index(context, identifier)
    ):
        return False
    member = split_undeclared_name(context, identifier)[0]
    return member.sub.startswith("#") and not context.inference.is_array(member)


def split_undeclared_name(context: Context, identifier: Identifier) -> tuple[Name, tuple[Node, ...]]:
    """Return the name of an undeclared `identifier` and the scripts that are its arguments."""
    name, arguments = identifier.literal, list[Node]()
    if isinstance(identifier.sub, tree.Bracket) and (wrapped := names.split_wrapped_index(identifier.sub)):
        name, arguments = name._replace(sub=wrapped[0]), [wrapped[1]]
    elif identifier.sub and not names.is_word(identifier.sub):
        items = (
            identifier.sub.items
            if isinstance(identifier.sub, tree.Listing)
            else names.split_indices(identifier.sub)
        )
        member = name._replace(
            sub=names.format_slots(items), sup=_format_superscript_slots(identifier) or name.sup
        )
        if items and (
            member in context.usage.names or any(_is_varying_script(context, item) for item in items)
        ):
            name, arguments = member, list(items)
    if identifier.superscript_indices:
        name, arguments = (
            name._replace(sup=_format_superscript_slots(identifier)),
            [*arguments, *identifier.superscript_indices],
        )
    return name, tuple(arguments)


def _format_superscript_slots(identifier: Identifier) -> str:
    return f"({names.format_slots(identifier.superscript_indices)})" if identifier.superscript_indices else ""


def _is_varying_script(context: Context, script: Node) -> bool:
    """Return whether `script` takes several values within the step, and so is not a literal label."""
    usage, identifier = context.usage, parse_identifier(script)
    letters = [*names.iter_letters(script), *([identifier.literal] if identifier else [])]
    varying = (context.bound, usage.free_indices, usage.variables, usage.averaged)
    return any(letter in group for letter in letters for group in varying)


def _elaborate_undeclared(context: Context, identifier: Identifier, bracket: tree.Bracket | None) -> Term:
    name, arguments = split_undeclared_name(context, identifier)
    if context.options.merge_fonts and name.font in ("", *names.MERGEABLE_FONTS):
        fonts = [
            font for font in (*names.MERGEABLE_FONTS, "") if name._replace(font=font) in context.usage.names
        ]
        if fonts and fonts[0] != name.font:
            context.record_assumption(f"{name} is {name._replace(font=fonts[0])}")
            name = name._replace(font=fonts[0])
    if bracket:
        name = name._replace(call=names.format_call_pattern(bracket))
        arguments += (*bracket.items, *bracket.given)
    terms = tuple(elaborate_untyped_argument(context, item) for item in arguments)
    return _elaborate_variable(context, name, None, terms, identifier.symbol)


def elaborate_untyped_argument(context: Context, node: Node) -> Term:
    """Elaborate an argument of an undeclared function, which may be a relation, as in p(y = 1)."""
    if isinstance(node, tree.Relation):
        template = "#1" + "".join(f" {sign} #{slot}" for slot, sign in enumerate(node.signs, 2))
        return build.opaque(template, SCALAR, *map(context.elaborate, node.operands))
    return _elaborate_second_point(context, node) or context.elaborate(node)


def _elaborate_second_point(context: Context, node: Node) -> Term | None:
    """Elaborate an entire argument x' as another point with the shape of x, and not as a transpose."""
    identifier = parse_identifier(node)
    if identifier is None or not identifier.primes or identifier.operation or identifier.root.is_capital:
        return None
    match = resolve_identifier(context, identifier)
    if identifier.sub or identifier.label or (match and not match.primes):
        return None
    description = Variable(Origin.TEXT, context.elaborate(identifier.symbol).shape) if match else None
    return build.symbol(context.inference.infer_symbol(identifier.literal, description))


def _elaborate_from_square(context: Context, identifier: Identifier) -> Term | None:
    """Elaborate s or s^4 if only s^2 is in the symbol table."""
    if not any(
        name.sup == "2"
        for name in chain(context.symbol_table.get_by_stem(identifier.root.stem), context.bound)
    ):
        return None
    square = replace(identifier, operation=tree.Number(identifier.symbol.token, "2"))
    match = resolve_identifier(context, square) if identifier.label is None else None
    if (
        not match
        or match.name.sup != "2"
        or not (term := _elaborate_match(context, match, square))
        or not term.scalar
    ):
        return None
    if isinstance(identifier.operation, tree.Number) and identifier.operation.value % 2 == 0:
        return build.power(term, build.number(Fraction(identifier.operation.value, 2)))
    root = build.named(identifier.literal.template, build.function("sqrt", term))
    return scripts.apply_superscript(context, root, 0, identifier.operation)


def _elaborate_bracketed_power(context: Context, identifier: Identifier) -> Term | None:
    """Elaborate a^{(b + c)} as a power. Return None for an index, as in x^{(i)} and x^{(t + 1)}."""
    if len(identifier.superscript_indices) != 1 or identifier.operation:
        return None
    exponent, base = identifier.superscript_indices[0], replace(identifier, label=None)
    parts = [part for _, part in exponent.terms] if isinstance(exponent, tree.Sum) else [exponent]
    is_index_like = sum(not isinstance(part, tree.Number) for part in parts) <= 1 and all(
        isinstance(part, tree.Number) or parse_identifier(part) for part in parts
    )
    euler = base.literal == Name("e") and not any(
        letter in context.bound or letter in context.usage.free_indices
        for letter in names.iter_letters(exponent)
    )
    known = resolve_identifier(context, base) is not None and len(parts) > 1
    if is_index_like and not euler and not known:
        return None
    term = elaborate_identifier(context, replace(base, operation=exponent), identifier.symbol)
    return term if term.scalar or not is_index_like else None
