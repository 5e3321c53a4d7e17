"""Application of the text's descriptions: types go to the symbol table, and the rest to the stated facts."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from bvsym.elaboration.document.declarations import SymbolType, build_definition, infer_symbol_type
from bvsym.elaboration.document.scope import DocumentState
from bvsym.elaboration.document.stated_facts import is_distribution, normalize_letter
from bvsym.elaboration.expressions import distributions, sets
from bvsym.elaboration.expressions.binders import get_bound_name
from bvsym.elaboration.expressions.context import ElaborationError
from bvsym.elaboration.inference.assumptions import format_space
from bvsym.elaboration.prose.cues import Cue
from bvsym.elaboration.prose.fact_extraction import Subject, extract_facts, instantiate_template
from bvsym.elaboration.prose.lexicon import Modality
from bvsym.elaboration.prose.phrases import Description
from bvsym.elaboration.prose.sentences import Sentence
from bvsym.elaboration.steps import Assumption
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.ellipses import generalize_sequence
from bvsym.elaboration.symbols.name_resolution import resolve_name
from bvsym.elaboration.symbols.names import INDEX_LETTERS, Name
from bvsym.elaboration.symbols.patterns import Pattern, parse_pattern
from bvsym.elaboration.symbols.stated_notation import record_stated_notation
from bvsym.elaboration.symbols.symbol_table import Definition, Entry, Fact, Origin, Variable
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms.shapes import SCALAR
from bvsym.terms.term import Kind

_INDEPENDENCE_NOTES = {
    "iid": "iid",
    "ind": "independent",
    "indep": "independent",
    "independent": "independent",
}
_PART_TEMPLATES = {  # #1 is the array and #2 the index
    "column of": "#1_{:, #2}",
    "row of": r"(#1_{#2, :})^\top",
    "entry of": "#1_{#2}",
}
_MAX_REPORTED_FINDINGS = 3


class _Symbol(NamedTuple):
    """A described expression. `pattern` is None unless it is a name, and `entry` is the name's meaning."""

    node: Node
    bindings: tuple[tree.Binding, ...]
    pattern: Pattern | None
    entry: Entry | None

    @property
    def is_open(self) -> bool:
        """Whether the text may give it a type: it is a name that is neither declared nor defined."""
        is_described = isinstance(self.entry, Variable) and self.entry.origin is Origin.TEXT
        return self.pattern is not None and (self.entry is None or is_described)


class Describer:
    def __init__(self, state: DocumentState) -> None:
        self._state = state
        self._pending: list[Description] = []  # about the noise of a model that the next display may state
        self._antecedents: tuple[Node, ...] = ()  # the subjects of the latest statement

    def apply_sentence(self, sentence: Sentence) -> None:
        """Withdraw the facts that `sentence` makes obsolete, and record its descriptions."""
        for description in sentence.descriptions:
            self._withdraw_obsolete(description, sentence)
        for description in sentence.descriptions:
            self.apply_description(description)
        if sentence.modality is not Modality.DENIED:
            sides = [
                [side.tree for chain in formula.chains for side in chain.sides if isinstance(side.tree, Node)]
                for formula, _ in sentence.formulas
            ]
            record_stated_notation(self._state.symbols, sentence.text, sides)

    def apply_description(self, description: Description) -> None:
        if "antecedent" in description.properties:
            description = self._resolve_pronoun(description)
        if description.is_statement:
            self._antecedents = description.subjects
        if not description.subjects:
            self._pending.append(description)
            self._describe_noise(description)
            return
        symbols = self._resolve_symbols(description.subjects)
        if not symbols:
            return
        line, modality = description.subjects[0].token.position.line, description.modality
        letters = [letter for symbol in symbols for letter in _get_head_letters(symbol.node)]
        if not description.is_complete:
            self._state.partly_described.update(map(normalize_letter, letters))
        if description.has_unparsed_property and modality not in (Modality.DENIED, Modality.CONCLUSION):
            self._state.unparsed_properties.update(map(normalize_letter, letters))
        # "A symmetric matrix A" introduces A, whatever the sentence goes on to say.
        if modality is Modality.NONE and description.properties & {"matrix", "vector", "random"}:
            modality = Modality.GIVEN
        with suppress(ValueError):  # a value that does not fit a template
            for symbol in symbols:
                self._apply_type(symbol, description, line)
            self._define_parts(description, symbols)
            self._add_facts(description, self._resolve_symbols(description.subjects), modality)

    def _resolve_pronoun(self, description: Description) -> Description:
        """Apply `description` to the latest subjects. Its facts are tentative, as that may be wrong."""
        if not self._antecedents:
            return Description()
        return replace(
            description,
            subjects=self._antecedents,
            properties=description.properties
            - {"antecedent", "matrix", "vector", "scalar", "random", "fixed"},
            modality=Modality.NONE if description.modality is Modality.GIVEN else description.modality,
            is_introduction=False,
        )

    def end_display(self) -> None:
        """Apply "the errors are ..." to a model that the display after the sentence has stated."""
        for description in self._pending:
            self._describe_noise(description)
        self._pending.clear()
        self._antecedents = ()

    def _describe_noise(self, description: Description) -> None:
        state = self._state
        models = [
            entry for entry in state.symbols.entries.values() if isinstance(entry, Definition) and entry.noise
        ]
        if not models or description.modality not in (Modality.GIVEN, Modality.NONE):
            return
        assert models[-1].noise
        noise: Node = models[-1].noise.to_node(models[-1].value.token)
        member = models[-1].noise._replace(sub="#")
        properties = description.properties - {"random"}
        if member in state.symbols.entries or member in models[-1].usage.names:
            noise = instantiate_template("#1_i", noise)
        elif any(
            name.is_capital and not name.call for name in models[-1].usage.names - models[-1].usage.called
        ):
            properties |= {"entries", "vector"} if "covariance" not in description.attributes else set()
        if "observations" in properties:
            description = Description(properties=properties & {"independent", "uncorrelated", "entries"})
        else:
            description = replace(description, properties=properties)
        with suppress(ValueError):
            self._add_facts(description, self._resolve_symbols([noise]), Modality.NONE)

    def _add_facts(self, description: Description, symbols: list[_Symbol], modality: Modality) -> None:
        subjects = [
            Subject(
                symbol.node,
                symbol.bindings,
                bool(symbol.pattern and symbol.pattern.parameters),
                _is_array(symbol),
            )
            for symbol in symbols
        ]
        for fact in extract_facts(description, subjects):
            if is_distribution(fact):
                self.apply_distribution(fact, "", modality)
                continue
            if "chance" in fact.usage.features and modality is not Modality.DENIED:
                for symbol in symbols:
                    if symbol.is_open and getattr(symbol.entry, "random", None) is None:
                        self._mark_random(symbol, fact.line)
            self._state.facts.add_fact(fact, modality)

    def _withdraw_obsolete(self, description: Description, sentence: Sentence) -> None:
        state, properties = self._state, description.properties
        symbols = self._resolve_symbols(
            self._antecedents if "antecedent" in properties else description.subjects
        )
        letters = [letter for symbol in symbols for letter in _get_head_letters(symbol.node)]
        formula = description.formula
        is_let = description.modality is Modality.GIVEN and sentence.has_cue(Cue.LETS)
        is_described = description.modality is Modality.GIVEN and (
            description.is_statement or bool(formula and formula.signs in ([r"\in"], [r"\sim"]))
        )
        is_new = description.is_introduction or (
            is_described and (sentence.replaces_setting or "general" in properties)
        )
        if is_new or "retraction" in properties:
            is_changed = state.facts.withdraw_facts(letters, lambda _: True)
        elif is_described and is_let:
            is_changed = state.facts.withdraw_facts(letters, state.facts.is_from_earlier_section)
        else:
            is_changed = False
        if (
            is_described
            and not description.attributes.keys().isdisjoint(("mean", "variance"))
            and "now" in sentence.adverbs
        ):
            is_changed |= state.facts.withdraw_facts(letters, is_distribution)
        if is_changed or (is_new and is_let):
            state.history.discard_equations(letters)
        for name in (symbol.pattern.name for symbol in symbols if symbol.pattern and is_new and is_let):
            entry = state.symbols.entries.get(name)
            is_outdated = isinstance(entry, Definition) or name not in state.symbols.recent_names
            if entry and entry.origin is Origin.TEXT and is_outdated and description.is_introduction:
                state.symbols.remove_entry(name)

    def _resolve_symbols(
        self, nodes: Sequence[Node], bindings: tuple[tree.Binding, ...] = ()
    ) -> list[_Symbol]:
        try:
            if any(map(names.is_ellipsis, nodes)):
                member, binding = generalize_sequence(nodes)
                nodes, bindings = (member,), (*bindings, binding)
            indices = {get_bound_name(binding.variable) for binding in bindings}
        except ElaborationError, ValueError:
            return []
        symbols = []
        for node in nodes:
            pattern = parse_pattern(node, lambda letter: letter in indices or letter.letter in INDEX_LETTERS)
            if pattern and (pattern.bracket or pattern.identifier.operation or pattern.name in indices):
                pattern = None
            match = pattern and resolve_name(self._state.symbols, pattern.identifier)
            entry = match.target if match and isinstance(match.target, Variable | Definition) else None
            symbols.append(_Symbol(node, bindings, pattern, entry))
        return symbols

    def _update_variable(self, name: Name, finding: Assumption, **changes: Any) -> None:
        previous = self._state.symbols.entries.get(name)
        entry = previous if isinstance(previous, Variable) else Variable(Origin.TEXT)
        findings = tuple(dict.fromkeys((*entry.findings, finding)))[-_MAX_REPORTED_FINDINGS:]
        self._state.symbols.add_entry(name, replace(entry, findings=findings, **changes))

    def _infer_type(self, symbol: _Symbol, space: Node | None) -> SymbolType | None:
        assert symbol.pattern
        try:
            symbol_type, context = infer_symbol_type(
                self._state.symbols, symbol.pattern, space, symbol.bindings
            )
        except ElaborationError, ValueError:
            return None
        for size, name in context.inference.names.items():
            if size.kind is Kind.NATURAL:
                self._update_variable(name, Assumption(f"{name} is a size"), shape=SCALAR, kind=Kind.NATURAL)
        return symbol_type

    def _mark_random(self, symbol: _Symbol, line: int) -> None:
        assert symbol.pattern
        name, symbol_type = symbol.pattern.name, self._infer_type(symbol, None)
        domain = (symbol_type and symbol_type[2]) or getattr(
            self._state.symbols.entries.get(name), "domain", ()
        )
        self._update_variable(name, Assumption(f"{name} is random (line {line})"), random=True, domain=domain)

    def _apply_type(self, symbol: _Symbol, description: Description, line: int) -> None:
        properties, attributes = description.properties, description.attributes
        space = attributes.get("values in", (None,))[0]
        if not symbol.is_open or symbol.pattern is None:
            return
        name = symbol.pattern.name
        if "rows count" in attributes and "columns count" in attributes:
            size: Node | None = instantiate_template(
                r"#1 \times #2", attributes["rows count"][0], attributes["columns count"][0]
            )
        else:
            size = attributes.get("size", (None,))[0]
        if noun := next((noun for noun in ("vector", "matrix", "array") if noun in properties), None):
            entry = self._state.symbols.entries.get(name)
            shape = entry.shape if isinstance(entry, Variable) and entry.shape != SCALAR else None
            self._update_variable(
                name, Assumption(f"{name} is a {noun} (line {line})"), array=True, shape=shape
            )
        elif "scalar" in properties and "entries" not in properties:
            self._update_variable(
                name, Assumption(f"{name} is a scalar (line {line})"), array=False, shape=SCALAR
            )
        if size and (noun or isinstance(size, tree.Binary)):
            is_square = noun == "matrix" and not isinstance(size, tree.Binary)
            space = instantiate_template(
                r"\mathbb{R}^{#1 \times #1}" if is_square else r"\mathbb{R}^{#1}", size
            )
        if space:
            self.apply_membership(
                symbol.node, space, symbol.bindings, description.modality, description.is_introduction
            )
        if "random" in properties:
            self._mark_random(symbol, line)
        elif "fixed" in properties and description.modality not in (Modality.CONDITION, Modality.DENIED):
            self._update_variable(name, Assumption(f"{name} is not random (line {line})"), random=False)

    def _define_parts(self, description: Description, symbols: list[_Symbol]) -> None:
        """Define the u_j of "with columns u_1, ..., u_p", and the x_i of "x_i is the ith row of X"."""
        first, attributes = symbols[0], description.attributes
        definitions = []
        for part in ("column", "row"):
            for member in self._resolve_symbols(attributes.get(f"{part}s", ())):
                definitions.append((member, _PART_TEMPLATES[f"{part} of"], first.node))
        for link, template in _PART_TEMPLATES.items():
            if len(attributes.get(link, ())) == 2:
                definitions.append((first, template, attributes[link][1]))
        for member, template, array in definitions:
            if member.pattern is None and (plain := names.strip_operation(member.node)) is not member.node:
                [member] = self._resolve_symbols([plain], member.bindings)
            if member.is_open and member.pattern and len(member.pattern.parameters) == 1:
                index = member.pattern.parameters[0].to_node(array.token)
                value = instantiate_template(template, array, index)
                text = f"{to_latex(member.node)} = {to_latex(value)}"
                if definition := build_definition(
                    member.node, value, [tree.Binding(index)], Origin.TEXT, text
                ):
                    is_customary = template == _PART_TEMPLATES["row of"]  # a row may also be kept as a row
                    assumption = Assumption(text, f"define {text}") if is_customary else None
                    self._state.define_name(replace(definition, assumption=assumption))

    def apply_membership(
        self,
        left: Node,
        space: Node,
        bindings: tuple[tree.Binding, ...],
        modality: Modality,
        is_introduction: bool,
    ) -> None:
        r"""Record `left \in space`. Within a proof, a different shape is that of a quoted result."""
        state, line = self._state, left.token.position.line
        for symbol in self._resolve_symbols(names.get_items(left), bindings) if sets.is_space(space) else ():
            if not symbol.is_open or symbol.pattern is None:
                continue
            name, has_constraints = symbol.pattern.name, sets.has_constraints(space)
            if name.letter in INDEX_LETTERS and name == name.root and has_constraints:
                continue
            if not (symbol_type := self._infer_type(symbol, space)):
                continue
            shape, kind, _ = symbol_type
            previous = state.symbols.entries.get(name)
            is_quoted = state.is_inside("proof") and not is_introduction
            if is_quoted and isinstance(previous, Variable) and previous.shape not in (None, shape):
                state.shadowed.setdefault(name, previous)
            text = rf"{name} \in {to_latex(space)}"
            finding = Assumption(f"{text} (line {line})", rf"let {name} \in {format_space(shape)}")
            self._update_variable(name, finding, shape=shape, kind=kind, array=False)
            if has_constraints:
                fact = Fact(
                    tree.Relation(left.token, (symbol.node, space), (r"\in",)),
                    text,
                    line,
                    bindings=symbol.bindings,
                )
                state.facts.add_fact(fact, Modality.GIVEN if modality is Modality.NONE else modality)

    def apply_range(self, member: Node, binding: tree.Binding) -> None:
        """Record that the index of the family `member` has the range of `binding`."""
        for symbol in self._resolve_symbols([member], (binding,)):
            if symbol.is_open and symbol.pattern and (symbol_type := self._infer_type(symbol, None)):
                finding = Assumption(f"{symbol.pattern.name} is a scalar (line {member.token.position.line})")
                self._update_variable(symbol.pattern.name, finding, shape=SCALAR, domain=symbol_type[2])

    def apply_distribution(self, stated: Fact, note: str, modality: Modality) -> None:
        r"""Record `left \sim distribution`, with `note` over the sign."""
        (left, distribution), line, facts = stated.sides, stated.line, self._state.facts
        condition = left if isinstance(left, tree.Bracket) and left.given and len(left.items) == 1 else None
        symbols = self._resolve_symbols(
            condition.items if condition else names.get_items(left), stated.bindings
        )
        symbols = [
            symbol
            for symbol in symbols
            if symbol.is_open
            or (
                isinstance(symbol.entry, Variable)
                and symbol.entry.random
                and modality in (Modality.GIVEN, Modality.CONDITION)
            )
        ]
        modality = Modality.GIVEN if modality in (Modality.NONE, Modality.REASON) else modality
        note = "".join(filter(str.isalpha, note.lower()))
        is_known = distributions.get_distribution_name(distribution) and note in ("", *_INDEPENDENCE_NOTES)
        for symbol in symbols:
            letters, subject = list(_get_head_letters(symbol.node)), condition or symbol.node
            if symbol.is_open:
                self._mark_random(symbol, line)
            is_replaced = partial(_is_replaced, subject=subject, distribution=distribution, line=line)
            if modality is Modality.GIVEN and facts.withdraw_facts(letters, is_replaced):
                self._state.history.discard_equations(letters)
            if is_known:
                relation = tree.Relation(left.token, (subject, distribution), (r"\sim",))
                facts.add_fact(Fact(relation, to_latex(relation), line, bindings=symbol.bindings), modality)
                self._add_covariance_symmetry(distribution, line, modality)
            else:
                self._state.partly_described.update(map(normalize_letter, letters))
        if symbols and not condition and (predicate := _INDEPENDENCE_NOTES.get(note)):
            listing = tree.Listing(left.token, tuple(symbol.node for symbol in symbols))
            facts.add_fact(
                Fact(listing, f"{to_latex(listing)} are {predicate}", line, predicate, symbols[0].bindings),
                modality,
            )

    def _add_covariance_symmetry(self, distribution: Node, line: int, modality: Modality) -> None:
        """Record that the V of a covariance sigma^2 V is symmetric, for steps without probability."""
        last = distribution.factors[-1] if isinstance(distribution, tree.Product) else distribution
        bracket = names.get_argument_bracket(last)
        if not bracket or distributions.get_distribution_name(distribution) not in ("normal", "moments"):
            return
        covariance = bracket.items[-1]
        if sum(letter.is_capital for letter in names.iter_letters(covariance)) != 1:
            return
        for symbol in self._resolve_symbols(
            covariance.factors[-1:] if isinstance(covariance, tree.Product) else [covariance]
        ):
            if (
                symbol.is_open
                and symbol.pattern
                and (name := symbol.pattern.name).is_capital
                and name.letter != "I"
            ):
                fact = Fact(symbol.node, f"{name} is symmetric, as a covariance", line, "symmetric")
                self._state.facts.add_fact(fact, modality)


def _is_array(symbol: _Symbol) -> bool:
    entry = symbol.entry
    return isinstance(entry, Variable) and (entry.array or entry.shape not in (None, SCALAR))


def _get_head_letters(node: Node) -> Iterator[Name]:
    """Yield the letter of a name or a call, or all letters of a compound expression."""
    pattern = parse_pattern(node, lambda _: False)
    return iter([pattern.name.root]) if pattern else names.iter_letters(node)


def _is_replaced(fact: Fact, subject: Node, distribution: Node, line: int) -> bool:
    """Return whether `fact`, from before `line`, gives `subject` a moment or a different distribution."""
    if fact.property_name or fact.line >= line:
        return False
    left, right = fact.sides
    if is_distribution(fact):
        return left == subject and right != distribution
    return isinstance(left, tree.Apply) and left.operand.items == (subject,)
