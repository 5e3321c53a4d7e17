"""Resolution of an identifier to a bound variable or an entry of the symbol table."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Identifier, Name
from bvsym.elaboration.symbols.symbol_table import Definition, Entry, Origin, SymbolTable, Variable
from bvsym.elaboration.symbols.usage_analysis import analyze_usage
from bvsym.syntax import tree
from bvsym.syntax.tree import Node, memoize_on_node
from bvsym.terms.term import Kind, Op, Term


class Match(NamedTuple):
    """The target of an identifier, and the scripts that are not part of its name.

    `sub` selects an entry of the target, and `primes` transpose it.
    """

    name: Name
    target: Term | Entry
    arguments: tuple[Node, ...]
    sub: Node | None
    primes: int
    operation: Node | None


def resolve_name(
    symbol_table: SymbolTable,
    identifier: Identifier,
    bracket: tree.Bracket | None = None,
    bound: Mapping[Name, Term] | None = None,
    any_font: bool = False,
) -> Match | None:
    """Return the most specific match for `identifier`, called with `bracket` if that is given.

    A bold, upright or sans letter also matches a declared plain letter; with `any_font`, any font does.
    """
    root, bound = identifier.root, bound or {}
    entries = symbol_table.get_by_stem(root.letter)
    if not entries and not any(name.letter == root.letter for name in bound):
        return None
    has_bound_index = identifier.sub is not None and any(
        x in bound for x in names.iter_letters(identifier.sub)
    )
    is_label = not has_bound_index or all(
        bound[x].data.kind is Kind.REAL
        for x in names.iter_letters(identifier.sub or identifier.symbol)
        if x in bound and bound[x].op is Op.SYMBOL
    )
    for match in _list_candidates(identifier, bracket, has_bound_index, is_label, any_font):
        name = match.name
        target = bound.get(name) or entries.get(name)
        if target is None or _selects_entry(symbol_table, name, target, identifier):
            continue
        is_from_text = name not in bound and entries[name].origin is Origin.TEXT
        if name.font == root.font or any_font or not is_from_text:
            return Match(name, target, *match[1:])
    return None


class _Candidate(NamedTuple):
    """A name that an identifier may refer to, with the other fields of its `Match`."""

    name: Name
    arguments: tuple[Node, ...]
    sub: Node | None
    primes: int
    operation: Node | None


def _list_candidates(
    identifier: Identifier,
    bracket: tree.Bracket | None,
    has_bound_index: bool,
    is_label: bool,
    any_font: bool,
) -> list[_Candidate]:
    """Return the names that `identifier` may refer to, the most specific first."""
    memo = identifier.memo
    key = (id(bracket), has_bound_index, is_label, any_font)
    if key in memo:
        cached: list[_Candidate] = memo[key][1]
        return cached
    root = identifier.root
    fonts = [root.font]
    if root.font in ("", *names.MERGEABLE_FONTS):
        others = ("", *names.MERGEABLE_FONTS) if any_font else ("", "variant")
        fonts += [font for font in others if font != root.font]
    candidates = [
        _Candidate(
            Name(root.letter, font, root.accents, subscript[0], superscript[0], primes, call),
            (*subscript[1], *superscript[1], *call_arguments),
            subscript[2],
            identifier.primes - primes,
            superscript[2],
        )
        for font, (call, call_arguments), superscript, primes, subscript in product(
            fonts,
            _list_call_candidates(bracket),
            _iter_superscript_candidates(identifier),
            dict.fromkeys((identifier.primes, 0)),
            _iter_subscript_candidates(identifier.sub, has_bound_index, is_label),
        )
    ]
    memo[key] = bracket, candidates  # the reference keeps the id of the bracket unique
    return candidates


def _selects_entry(
    symbol_table: SymbolTable, name: Name, target: Term | Entry, identifier: Identifier
) -> bool:
    """Return whether b_j is an entry of b, where both b and b_lambda are defined."""
    if name.sub != "#" or name.call or not isinstance(target, Definition) or identifier.sub is None:
        return False
    has_index_letters = all(
        letter.letter in names.INDEX_LETTERS for letter in names.iter_letters(identifier.sub)
    )
    has_real_parameter = target.parameters[0].letter.startswith("\\")
    return has_index_letters and has_real_parameter and name._replace(sub="") in symbol_table.entries


def is_variance_of_random(symbol_table: SymbolTable, identifier: Identifier, bracket: tree.Bracket) -> bool:
    """Return whether V is undeclared and `bracket` contains a symbol that is declared random."""
    if identifier.literal != Name("V") or len(bracket.items) != 1 or symbol_table.get_by_stem("V"):
        return False
    used = symbol_table.close_usage([analyze_usage(bracket.items)]).names
    entries = (entry for name in used for entry in symbol_table.find_related(name))
    return any(isinstance(x, Variable) and x.random and x.kind is Kind.REAL for x in entries)


@memoize_on_node
def format_exact_call(bracket: tree.Bracket) -> str:
    """Format `bracket` with literal arguments, as in the name of a density that is defined for them only."""
    labels = iter([names.format_label(item) for item in (*bracket.items, *bracket.given)])
    return "".join(next(labels) if piece == "#" else piece for piece in names.format_call_pattern(bracket))


def _list_call_candidates(bracket: tree.Bracket | None) -> list[tuple[str, tuple[Node, ...]]]:
    if bracket is None:
        return [("", ())]
    return [
        (format_exact_call(bracket), ()),
        (names.format_call_pattern(bracket), (*bracket.items, *bracket.given)),
    ]


type _ScriptCandidate = tuple[str, tuple[Node, ...], Node | None]  # slot pattern, arguments, remaining script


def _iter_superscript_candidates(identifier: Identifier) -> Iterator[_ScriptCandidate]:
    label, operation = identifier.label, identifier.operation
    if operation is not None and label is None:
        yield names.format_label(operation), (), None
        yield "#", (operation,), None
    yield names.format_label(label), (), operation
    if wrapped := names.split_wrapped_index(label):
        yield wrapped[0], wrapped[1:], operation
    if identifier.superscript_indices:
        yield (
            f"({names.format_slots(identifier.superscript_indices)})",
            identifier.superscript_indices,
            operation,
        )


def _iter_subscript_candidates(
    sub: Node | None, has_bound_index: bool, is_label: bool
) -> Iterator[_ScriptCandidate]:
    """`is_label` means that no letter of `sub` is bound to an integer."""
    if sub is None:
        yield "", (), None
        return
    is_constant = names.is_word(sub) or not has_bound_index
    if is_constant:
        yield names.format_label(sub), (), None
    if wrapped := names.split_wrapped_index(sub):
        yield wrapped[0], wrapped[1:], None
    if isinstance(sub, tree.Bracket):
        return  # x_{(1)} is distinct from x_1
    if pair := names.split_indices(sub, 2):
        # A label and an index, as in beta_{0,j}
        yield f"{names.format_label(pair[0])},#", pair[1:], None
        yield f"#,{names.format_label(pair[1])}", pair[:1], None
    for count in (2, 3, 1):
        if items := names.split_indices(sub, count):
            yield names.format_slots(items), items, None
    if pair:
        yield "#", pair[:1], pair[1]  # an entry of a member
    if not is_constant and is_label:
        yield names.format_label(sub), (), None
    if not names.is_word(sub):
        yield "", (), sub
