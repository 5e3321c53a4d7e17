"""Application of declarations, which fill the symbol table and create hypotheses."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from bvsym.elaboration.expressions import big_operators, binders, scripts, sets
from bvsym.elaboration.expressions.context import Context, ElaborationError, Options
from bvsym.elaboration.expressions.dispatch import RULES
from bvsym.elaboration.expressions.relations import elaborate_fact
from bvsym.elaboration.inference.type_inference import EnclosingUsage
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.ellipses import generalize_sequence
from bvsym.elaboration.symbols.hypothesis_index import HypothesisIndex
from bvsym.elaboration.symbols.names import INDEX_LETTERS, Name
from bvsym.elaboration.symbols.patterns import Pattern, parse_pattern
from bvsym.elaboration.symbols.symbol_table import Definition, Entry, Fact, Origin, SymbolTable, Variable
from bvsym.elaboration.symbols.usage import Usage
from bvsym.elaboration.symbols.usage_analysis import analyze_usage
from bvsym.errors import InputError
from bvsym.syntax import to_latex, tree
from bvsym.syntax.statements import Assume, Define, Let
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.claims import MATRIX_PREDICATES, Property, Relation, get_free_symbols
from bvsym.terms.shapes import SCALAR, Shape, Size
from bvsym.terms.term import Kind, Term

type SymbolType = tuple[Shape, Kind, tuple[tuple[Size, Size], ...]]
_RANDOM_PROPERTIES = ("random", "iid", "independent")


def elaborate_standalone[T](
    symbols: SymbolTable, usage: Usage, elaborate: Callable[[Context], T]
) -> tuple[T, Context]:
    """Call `elaborate` in a new context for a formula with `usage`; return its result and the context."""
    context = Context(RULES, symbols, symbols.close_usage([usage]), EnclosingUsage(), Options(), {})
    return context.run_to_fixed_point(lambda: elaborate(context), lambda _: ()), context


def infer_symbol_type(
    symbols: SymbolTable, pattern: Pattern, space: Node | None, bindings: Iterable[tree.Binding]
) -> tuple[SymbolType, Context]:
    """Return the shape, kind and index ranges of `pattern` as an element of `space`, and the context."""
    by_index = {binders.get_bound_name(binding.variable): binding for binding in bindings}

    def elaborate(context: Context) -> SymbolType:
        domain = []
        for parameter in pattern.parameters:
            limits = (
                big_operators.elaborate_limits(context, by_index[parameter])
                if parameter in by_index
                else None
            )
            first, last = map(scripts.convert_to_size, limits) if limits else (None, None)
            if first is None or last is None:
                break
            domain.append((first, last))
        return (*(sets.elaborate_space(context, space) if space else (SCALAR, Kind.REAL)), tuple(domain))

    return elaborate_standalone(symbols, analyze_usage([], bindings=bindings), elaborate)


def build_definition(
    name: Node, value: Node, bindings: Iterable[tree.Binding], origin: Origin, text: str
) -> Definition | None:
    """Return the definition of `name` as `value`, or None if `name` is not a name."""
    indices = {binders.get_bound_name(binding.variable) for binding in bindings}
    usage = analyze_usage([value])
    used_names = usage.names | usage.scripts | usage.free_indices | usage.sizes
    # In a_n = a_0 + n, the subscripts are labels.
    identifier = names.parse_identifier(name) if origin is Origin.TEXT else None
    is_update = identifier is not None and identifier.root._replace(sub="0") in usage.names

    def is_parameter(letter: Name) -> bool:
        is_index = letter.letter in (*"ijklmnt", r"\lambda") and not letter.font and not letter.accents
        is_weight = isinstance(name, tree.Product) and letter.letter in (r"\theta", r"\beta", "w")
        is_dataset = letter.font == "calligraphic" and origin is Origin.DECLARED
        is_label = is_update and letter.letter not in INDEX_LETTERS
        return letter in indices or (
            letter in used_names and (is_index or is_weight or is_dataset) and not is_label
        )

    pattern = parse_pattern(name, is_parameter, generalize_density=origin is Origin.DECLARED)
    return pattern and Definition(
        origin, pattern.name, pattern.parameters, value, text, bracket=pattern.bracket
    )


class Declarations:
    """The declarations since the last reset."""

    def __init__(self, symbols: SymbolTable) -> None:
        self._symbols = symbols
        self.hypothesis_index = HypothesisIndex()
        self._arguments: set[Name] = set()  # the x of each `let f(x)`
        self._facts_by_stem: defaultdict[str, dict[Fact, None]] = defaultdict(dict)

    def apply_declaration(self, declaration: Let | Assume | Define) -> None:
        text, line = declaration.text, declaration.position.line
        try:
            if isinstance(declaration, Let):
                self._apply_let(declaration)
            elif isinstance(declaration, Assume):
                fact = Fact(
                    declaration.relation, text, line, "", declaration.bindings, declaration.conditions
                )
                constrained = {*self._symbols.constrained_symbols} if self._arguments else set()
                self.assume_fact(fact)
                self._assume_for_all_arguments(fact, constrained)
            else:
                self._apply_define(declaration)
        except (ElaborationError, ValueError, RecursionError) as error:
            raise InputError(f"{declaration.position}: in `{text}`: {error}") from error

    def assume_fact(self, fact: Fact) -> None:
        """Add the claims of `fact` as hypotheses.

        Raise ElaborationError or ValueError if it cannot be elaborated.
        """
        claims, context = elaborate_standalone(
            self._symbols, fact.usage, lambda context: elaborate_fact(context, fact)
        )
        self._declare_implied_symbols(
            context, [term for claim in claims for term in (*claim.terms, *claim.scope.terms)]
        )
        self._symbols.distributions.update(fact.usage.distributions)
        for claim in claims:
            symbols = {symbol.name for symbol in get_free_symbols(claim) if symbol.kind is Kind.REAL}
            if isinstance(claim, Property) or (
                isinstance(claim, Relation) and (claim.sign != "=" or len(symbols) == 1)
            ):
                self._symbols.constrained_symbols |= symbols
        if self.hypothesis_index.add_fact(fact, [*claims, *context.record.claims], context.record.is_inexact):
            for name in context.usage.names:
                self._facts_by_stem[name.stem][fact] = None

    def _assume_for_all_arguments(self, fact: Fact, constrained: set[str]) -> None:
        """Generalize a `fact` about f(x) to all x, if x is the argument in a `let f(x)`.

        If x is also declared, only an inequality is generalized, and only if x is not `constrained`, because
        the fact may then characterize x.
        """
        entries = self._symbols.entries
        is_inequality = isinstance(fact.subject, tree.Relation) and "=" not in fact.subject.signs
        arguments = [
            name
            for name in sorted(fact.usage.names & self._arguments)
            if isinstance(entry := entries.get(name), Variable)
            if entry.origin is Origin.IMPLIED
            or (is_inequality and not entry.random and name.template not in constrained)
        ]
        if arguments and fact.usage.called and not fact.bindings:
            bindings = tuple(tree.Binding(name.to_node(fact.subject.token)) for name in arguments)
            self.assume_fact(replace(fact, bindings=bindings))

    def bind_name(self, name: Name, entry: Entry, is_redeclared: bool = False) -> None:
        """Bind `name` to `entry`. Assumptions about the name are kept unless `is_redeclared`."""
        previous = self._symbols.entries.get(name)
        self._symbols.add_entry(name, entry)
        if (
            isinstance(entry, Definition)
            and name.sub == "#"
            and entry.parameters[0].letter not in INDEX_LETTERS
        ):
            # S_n and S_m may be two definitions, so each keeps its own name beside the general one.
            own = name._replace(sub=entry.parameters[0].letter)
            self._symbols.add_entry(own, replace(entry, name=own, parameters=entry.parameters[1:]))
        if (
            previous is None
            or (previous == entry and not is_redeclared)
            or (previous.origin is Origin.TEXT and isinstance(previous, Variable))
        ):
            return
        facts = self._facts_by_stem[name.stem]
        for fact in list(facts):
            if any(other.root == name.root for other in self._symbols.close_usage([fact.usage]).names):
                del facts[fact]
                symbols = self.hypothesis_index.remove_fact(fact)
                if symbols and not (is_redeclared and name.template in symbols):
                    with suppress(ElaborationError, ValueError):  # the fact may not fit the new binding
                        self.assume_fact(fact)

    def _declare_implied_symbols(self, context: Context, terms: Iterable[Term]) -> None:
        """Declare the undeclared symbols of `terms` with the shapes that `context` inferred."""
        used = frozenset().union(*(term.free for term in terms))
        for symbol, name in context.inference.names.items():
            is_implied = symbol.kind is Kind.NATURAL or (symbol in used and symbol.kind is Kind.REAL)
            previous = self._symbols.entries.get(name)
            if is_implied and (
                previous is None or (isinstance(previous, Variable) and previous.origin is Origin.TEXT)
            ):
                entry = Variable(Origin.IMPLIED, symbol.shape, symbol.kind, symbol.random, symbol.domain)
                self._symbols.add_entry(name, entry)

    def _apply_define(self, declaration: Define) -> None:
        name, value = declaration.name, declaration.value
        definition = build_definition(name, value, declaration.bindings, Origin.DECLARED, declaration.text)
        if definition is None:
            raise ElaborationError(f"`{to_latex(name)}` is not a name", name)
        usage = analyze_usage([value], bindings=declaration.bindings)
        if definition.name in usage.names:
            raise ElaborationError(f"`{definition.name}` is defined in terms of itself", name)
        usage.free_indices.update(x for x in definition.parameters if x in usage.scripts and x == x.root)
        usage.parameters.update(x for x in definition.parameters if not x.is_capital and not x.accents)
        entries = self._symbols.entries

        def elaborate_body(context: Context, free: Iterable[Name]) -> Term:
            with context.bind_names(
                {name: build.symbol(context.inference.infer_symbol(name)) for name in free}
            ):
                return context.elaborate(value)

        new = [name for name in definition.parameters if not isinstance(entries.get(name), Variable)]
        try:
            term, context = elaborate_standalone(
                self._symbols, usage, lambda context: elaborate_body(context, new)
            )
        except ElaborationError, ValueError:
            # A parameter need not have the shape of the symbol whose letter it borrows.
            term, context = elaborate_standalone(
                self._symbols, usage, lambda context: elaborate_body(context, definition.parameters)
            )
        self._declare_implied_symbols(context, [term])
        self.bind_name(definition.name, definition)

    def _apply_let(self, declaration: Let) -> None:
        nodes, bindings = declaration.names, declaration.bindings
        if any(map(names.is_ellipsis, nodes)):
            general, binding = generalize_sequence(nodes)
            nodes, bindings = (general,), (*bindings, binding)
        patterns = [self._parse_pattern(node, bindings, declaration) for node in nodes]
        for pattern in patterns:
            self._declare_variable(pattern, bindings, declaration)
        for fact in _iter_let_facts(declaration, nodes, patterns, bindings):
            self.assume_fact(fact)
        for pattern in patterns:
            entry = self._symbols.entries[pattern.name]
            assert isinstance(entry, Variable)
            shape = entry.shape or SCALAR
            self._symbols.add_entry(
                pattern.name,
                replace(entry, origin=Origin.DECLARED, shape=shape, array=False, bracket=pattern.bracket),
            )
            for parameter in pattern.parameters[len(entry.domain) :]:
                if parameter not in self._symbols.entries and parameter.letter not in INDEX_LETTERS:
                    self._symbols.add_entry(parameter, Variable(Origin.IMPLIED, SCALAR, random=False))
                if parameter == parameter.root and parameter.letter not in INDEX_LETTERS:
                    self._arguments.add(parameter)

    def _parse_pattern(self, node: Node, bindings: tuple[tree.Binding, ...], declaration: Let) -> Pattern:
        indices = {binders.get_bound_name(binding.variable) for binding in bindings}

        def is_parameter(letter: Name) -> bool:
            entry = self._symbols.entries.get(letter)
            random = isinstance(entry, Variable) and entry.kind is Kind.OBJECT
            unranged = not bindings and letter.letter in INDEX_LETTERS and entry is None
            return letter in indices or random or unranged or letter.font == "calligraphic"

        pattern = parse_pattern(node, is_parameter, generalize_density=True)
        if pattern is None:
            raise ElaborationError(f"`{to_latex(node)}` is not a name", node)
        if pattern.name.sup == "2":
            # Declaring a square declares its root, so that the other powers mean what they should.
            pattern = pattern._replace(name=pattern.name._replace(sup=""))
        has_constraints = declaration.distribution or set(declaration.adjectives) - {"random"}
        if (
            has_constraints
            and not bindings
            and any(letter.letter in INDEX_LETTERS for letter in pattern.parameters)
        ):
            raise ElaborationError(r"say what the index runs over, as in `for i = 1, \ldots, n`", node)
        return pattern

    def _declare_variable(
        self, pattern: Pattern, bindings: tuple[tree.Binding, ...], declaration: Let
    ) -> None:
        (shape, kind, domain), context = infer_symbol_type(
            self._symbols, pattern, declaration.space, bindings
        )
        self._declare_implied_symbols(context, [])
        adjectives = set(declaration.adjectives)
        random = bool(declaration.distribution or adjectives.intersection(_RANDOM_PROPERTIES))
        entry = Variable(Origin.DECLARED, shape, kind, random, domain)
        previous = self._symbols.entries.get(pattern.name)
        declared = isinstance(previous, Variable) and previous.origin is Origin.DECLARED
        is_redeclared = (
            declared and declaration.space is not None and getattr(previous, "kind", None) is not Kind.OBJECT
        )
        if isinstance(previous, Variable) and declared and not is_redeclared:
            kind = (
                kind
                if declaration.space or (previous.kind is Kind.OBJECT and declaration.distribution)
                else previous.kind
            )
            entry = replace(
                previous,
                shape=shape if declaration.space else previous.shape,
                kind=kind,
                random=previous.random or random,
                domain=domain or previous.domain,
            )
        elif declaration.space is None and (
            declaration.distribution or adjectives.intersection(MATRIX_PREDICATES)
        ):
            entry = Variable(Origin.TEXT, None, kind, random, domain, array=declaration.distribution is None)
        elif (
            declaration.space is None
            and random
            and adjectives <= set(_RANDOM_PROPERTIES)
            and not pattern.name.call
        ):
            entry = replace(entry, kind=Kind.OBJECT)
        self.bind_name(pattern.name, entry, is_redeclared)


def _iter_let_facts(
    declaration: Let, nodes: tuple[Node, ...], patterns: list[Pattern], bindings: tuple[tree.Binding, ...]
) -> Iterator[Fact]:
    def make_fact(subject: Node, adjective: str = "", extra_bindings: tuple[tree.Binding, ...] = ()) -> Fact:
        return Fact(
            subject, declaration.text, declaration.position.line, adjective, (*bindings, *extra_bindings)
        )

    for node, pattern in zip(nodes, patterns, strict=True):
        argument_bindings = tuple(map(tree.Binding, pattern.bracket.items)) if pattern.bracket else ()
        if pattern.identifier.operation and not pattern.parameters:
            yield make_fact(pattern.identifier.node, "nonnegative")
        if declaration.distribution:
            yield make_fact(tree.Relation(node.token, (node, declaration.distribution), (r"\sim",)))
        # What holds of a function everywhere holds at the symbols in its declaration, whatever they are.
        for extra_bindings in dict.fromkeys((argument_bindings, ())):
            if declaration.space and sets.has_constraints(declaration.space):
                yield make_fact(
                    tree.Relation(node.token, (node, declaration.space), (r"\in",)),
                    extra_bindings=extra_bindings,
                )
            for adjective in declaration.adjectives:
                if adjective not in _RANDOM_PROPERTIES:
                    yield make_fact(
                        node if pattern.parameters else pattern.identifier.node, adjective, extra_bindings
                    )
    for adjective in sorted({"iid", "independent"}.intersection(declaration.adjectives)):
        separate = declaration.distribution and len(nodes) > 1 and not bindings
        yield make_fact(tree.Listing(nodes[0].token, nodes), "independent" if separate else adjective)
