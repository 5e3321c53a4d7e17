"""The state of a document since its last reset, and the scopes in which statements end."""

from collections.abc import Container
from dataclasses import dataclass, field

from bvsym.elaboration.document import implicit_definitions
from bvsym.elaboration.document.declarations import Declarations
from bvsym.elaboration.document.history import Equation, History
from bvsym.elaboration.document.stated_facts import StatedFacts
from bvsym.elaboration.inference.type_inference import EnclosingUsage
from bvsym.elaboration.symbols.names import Name
from bvsym.elaboration.symbols.symbol_table import Definition, Entry, Origin, SymbolTable


@dataclass
class Scope:
    """A theorem, a proof, a definition or an example, with a copy of the state at its start.

    `conclusions` are the definitions that a theorem concludes, each with the entry that it replaced.
    """

    kind: str
    facts: StatedFacts
    entries: dict[Name, Entry]
    equations: list[Equation]
    partly_described: set[Name]
    conclusions: list[tuple[Definition, Entry | None]] = field(default_factory=list)


class DocumentState:
    """Everything that earlier blocks have established.

    `final_forms` maps a definition to one with the last side of the chain that made it. `provisional`
    definitions hold only in a case, and `topic_definitions` were made since the last heading.
    `partly_described` letters have an unparsed description, and `displayed_names` occur in a display.
    """

    def __init__(self) -> None:
        self.symbols = SymbolTable()
        self.declarations = Declarations(self.symbols)
        self.facts = StatedFacts()
        self.history = History()
        self.enclosing = EnclosingUsage()
        self.final_forms: dict[Definition, Definition] = {}
        self.provisional: set[Definition] = set()
        self.topic_definitions: set[Definition] = set()
        self.partly_described: set[Name] = set()
        self.unparsed_properties: set[Name] = set()  # letters with a property that may restrict a declaration
        self.displayed_names: set[Name] = set()
        self.shadowed: dict[Name, Entry] = {}  # by a description that holds for one display only
        self.open_kinds: list[str] = []
        self.statement: Scope | None = (
            None  # the theorem or exercise that is open, or that a proof may follow
        )
        self._scopes: list[Scope | None] = []

    def is_inside(self, kind: str) -> bool:
        return self.open_kinds[-1:] == [kind]

    def define_name(
        self, definition: Definition, is_conclusion: bool = False, is_restated: bool = False
    ) -> None:
        """Bind the name of `definition`. Unless it `is_restated`, equations about its old meaning end."""
        previous = self.symbols.entries.get(definition.name)
        if is_conclusion and self.statement:
            self.statement.conclusions.append((definition, previous))
        if implicit_definitions.lists_own_entries(definition):
            return
        if isinstance(previous, Definition) and previous.value != definition.value and not is_restated:
            self.history.discard_equations([definition.name])
        self.declarations.bind_name(definition.name, definition)
        self.topic_definitions.add(definition)
        if indexed := implicit_definitions.derive_indexed_model(
            self.symbols, definition, self.enclosing.section
        ):
            self.declarations.bind_name(indexed.name, indexed)

    def end_formula(self) -> None:
        """Discard what was stated only for the sentence or display that has just ended."""
        self.facts.local = []
        for name, entry in self.shadowed.items():
            self.symbols.add_entry(name, entry)
        self.shadowed.clear()

    def end_topic(self) -> None:
        """Unbind the names that were defined only for a case, or given a value as in n = 2."""
        self.end_statement()
        for definition in self.topic_definitions:
            is_value = all(name.letter == "I" for name in definition.usage.names)
            if (is_value or definition in self.provisional) and definition.origin is Origin.TEXT:
                self._restore_entry(definition, None)
        self.topic_definitions.clear()

    def unbind_definitions(self, letters: Container[Name] | None) -> None:
        """Unbind this topic's definitions from the text of the names with `letters` (None: all names)."""
        for definition in self.topic_definitions:
            if definition.origin is Origin.TEXT and (letters is None or definition.name.root in letters):
                self._restore_entry(definition, None)
                self.history.discard_equations([definition.name])

    def begin_scope(self, kind: str) -> Scope:
        return Scope(
            kind,
            self.facts.copy(),
            {**self.symbols.entries},
            [*self.history.in_scope],
            {*self.partly_described},
        )

    def end_scope(self, scope: Scope) -> None:
        """Restore the state at the start of `scope`. The new names of a theorem or a proof stay bound."""
        has_assumptions = not self.facts.lasting <= scope.facts.lasting
        for name, entry in list(self.symbols.entries.items()):
            previous = scope.entries.get(name)
            if entry is not previous and entry.origin is Origin.TEXT and scope.kind != "definition":
                if previous and (scope.kind == "example" or isinstance(previous, type(entry))):
                    self.symbols.add_entry(name, previous)
                elif scope.kind == "example":
                    self.symbols.remove_entry(name)
        conclusions = [item for item in self.history.in_scope if item.step in self.history.hidden_steps]
        if scope.kind == "definition":
            conclusions = [item for item in self.history.in_scope if item not in scope.equations]
        self.history.in_scope = scope.equations + ([] if has_assumptions else conclusions)
        self.facts = scope.facts
        self.partly_described = scope.partly_described | (
            set() if scope.kind == "example" else self.partly_described
        )

    def open_environment(self, kind: str) -> None:
        is_nested = any(outer in ("theorem", "proof", "example") for outer in self.open_kinds)
        scope = None
        if kind == "proof" and self.statement and not is_nested:
            for definition, previous in reversed(self.statement.conclusions):
                self._restore_entry(definition, previous)
        elif kind in ("theorem", "example") and not is_nested:
            self.end_topic()
            self.statement = self.begin_scope(kind)
        elif kind in ("theorem", "example", "proof"):
            scope = self.begin_scope(kind)
        else:
            self.end_topic()
            scope = self.begin_scope(kind) if kind == "definition" else None
        self.open_kinds.append(kind)
        self._scopes.append(scope)

    def close_environment(self) -> None:
        if not self.open_kinds:
            return
        kind, scope = self.open_kinds.pop(), self._scopes.pop()
        if scope:
            self.end_scope(scope)
        if kind == "proof":
            self.end_topic()

    def end_statement(self) -> None:
        """End the scope of the last theorem or exercise, unless it or its proof is still open."""
        scope = self.statement
        if scope is None or any(kind in ("theorem", "proof", "example") for kind in self.open_kinds):
            return
        self.statement = None
        self.end_scope(scope)
        self.history.hidden_steps.clear()
        for definition, _ in scope.conclusions:
            if definition.name not in scope.entries:
                self.define_name(definition, is_restated=True)

    def _restore_entry(self, definition: Definition, previous: Entry | None) -> None:
        if self.symbols.entries.get(definition.name) is definition:
            self.symbols.remove_entry(definition.name)
            if previous:
                self.symbols.add_entry(definition.name, previous)
