"""The symbol table: the variables, definitions and facts in scope at one position of a document."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

from bvsym.elaboration.steps import Assumption
from bvsym.elaboration.symbols.names import Name, parse_identifier
from bvsym.elaboration.symbols.usage import Usage
from bvsym.elaboration.symbols.usage_analysis import analyze_usage
from bvsym.syntax import tree
from bvsym.syntax.tree import Node
from bvsym.terms.shapes import SCALAR, Shape, Size
from bvsym.terms.term import Kind, Symbol


class Origin(Enum):
    DECLARED = auto()  # by `let` or `define`
    IMPLIED = auto()  # by appearing in a declaration
    SIGN = auto()  # by `:=`, or a bare `define`
    TEXT = auto()  # by the prose, or by an equation that opens a chain


@dataclass(frozen=True)
class Variable:
    """A declared or described symbol.

    `shape` and `random` are None if the text does not specify them. `array` marks a vector or a matrix.
    """

    origin: Origin
    shape: Shape | None = None
    kind: Kind = Kind.REAL
    random: bool | None = None
    domain: tuple[tuple[Size, Size], ...] = ()
    array: bool = False
    findings: tuple[Assumption, ...] = ()
    bracket: tree.Bracket | None = None  # the arguments of a function, as they were written


@dataclass(frozen=True, eq=False)
class Definition:
    """A defined name. `parameters` correspond to the argument slots of `name`.

    `assumption` is the default assumption that the definition depends on, if any.
    """

    origin: Origin
    name: Name
    parameters: tuple[Name, ...]
    value: Node
    text: str
    assumption: Assumption | None = None
    bracket: tree.Bracket | None = None  # the arguments of a function, as they were written

    @cached_property
    def usage(self) -> Usage:
        return analyze_usage([self.value], self.parameters)

    @property
    def is_information_measure(self) -> bool:
        """Whether it restates an entropy or a divergence, which is built in for all arguments."""
        is_measure = self.name.letter in ("H", "h", "I", "KL", "D") and bool(self.name.call)
        if not is_measure or self.origin is Origin.DECLARED or "information" not in self.usage.features:
            return False
        return all(name.is_capital or name.letter in ("p", "q", "f", "g") for name in self.parameters)

    @cached_property
    def noise(self) -> Name | None:
        """The noise symbol of a model stated in the text, such as the epsilon of y = X beta + epsilon."""
        last = parse_identifier(self.value.terms[-1][1]) if isinstance(self.value, tree.Sum) else None
        if last is None or last.operation or self.origin is not Origin.TEXT or self.name.letter not in "yY":
            return None
        return last.root if last.root.letter in (r"\epsilon", "e", "u", r"\eta") else None


type Entry = Variable | Definition


@dataclass(frozen=True, eq=False)
class Fact:
    """A relation that is taken as true or, if `property_name` is set, a property of `subject`.

    A `tentative` fact is asserted by the text but not assumed, so a proof that uses it is conditional.
    """

    subject: Node
    text: str
    line: int
    property_name: str = ""
    bindings: tuple[tree.Binding, ...] = ()
    conditions: tuple[tree.Relation, ...] = ()
    tentative: bool = False

    @property
    def sides(self) -> tuple[Node, Node]:
        assert isinstance(self.subject, tree.Relation)
        return self.subject.operands[0], self.subject.operands[-1]

    @cached_property
    def as_tentative(self) -> Fact:
        return replace(self, tentative=True)

    @cached_property
    def usage(self) -> Usage:
        usage = analyze_usage([self.subject, *self.conditions], bindings=self.bindings)
        if self.property_name in ("iid", "independent"):
            usage.features.update(("chance", "independence"))
            usage.randoms.update(name.root for name in usage.names - usage.sizes)
        elif self.property_name and self.property_name not in ("positive", "nonnegative", "nonzero"):
            usage.arrays.update(usage.names - usage.sizes)
        return usage


@dataclass
class SymbolTable:
    """Maps names to variables and definitions.

    `stale_definitions` use a name that was redefined later. `recent_names` were described since the last
    heading. `constrained_symbols` have a declaration that restricts their values.
    """

    entries: dict[Name, Entry] = field(default_factory=dict)
    sizes: dict[Size, None] = field(default_factory=dict)
    stale_definitions: set[Definition] = field(default_factory=set)
    recent_names: set[Name] = field(default_factory=set)
    constrained_symbols: set[str] = field(default_factory=set)
    distributions: dict[Name, Node] = field(default_factory=dict)  # declared, as written after the tilde
    ambient_labels: dict[Symbol, str] = field(
        default_factory=dict
    )  # the first subscript of E on each variable
    varying_nodes: tuple[Node, ...] = ()  # the variables of the latest proportionality
    row_gradients: bool = False  # whether the derivative of a scalar by a column is a row
    has_row_nabla: bool = False  # whether that also holds for a gradient written with a nabla
    has_broadcasting: bool = False  # whether the text adds a scalar to each entry of a vector
    overridden_names: set[Name] = field(default_factory=set)  # e, I, T, pi or x' as the author's own symbols
    complex_names: set[Name] = field(default_factory=set)
    continuous_names: set[Name] = field(default_factory=set)  # random variables with a density
    subset_names: set[Name] = field(default_factory=set)  # sets that the text describes as a selection
    log_base: Node | None = None  # of a `\log` with no subscript; None is e
    denominator_layout: bool = False  # whether a Jacobian has one column, not one row, for each output
    _by_stem: defaultdict[str, dict[Name, Entry]] = field(default_factory=lambda: defaultdict(dict))
    _dependents: defaultdict[Name, list[Definition]] = field(default_factory=lambda: defaultdict(list))

    def get_by_stem(self, stem: str) -> dict[Name, Entry]:
        return self._by_stem.get(stem, {})

    def add_entry(self, name: Name, entry: Entry) -> None:
        if isinstance(entry, Definition) and entry.is_information_measure:
            return
        old = self.entries.get(name)
        if isinstance(old, Definition) and not (isinstance(entry, Definition) and entry.value == old.value):
            self.stale_definitions.update(self._dependents.pop(name.without_call, ()))
        self.entries[name] = self._by_stem[name.stem][name] = entry
        self.recent_names.add(name)
        if isinstance(entry, Definition):
            for used in entry.usage.names:
                self._dependents[used].append(entry)
        elif entry.shape:
            self.sizes.update(dict.fromkeys(size for size in entry.shape if size.parts))

    def remove_entry(self, name: Name) -> None:
        self.entries.pop(name, None)
        self._by_stem[name.stem].pop(name, None)

    def find_related(self, name: Name) -> list[Entry]:
        """Return the entries that `name` may refer to, entirely or as one of their members."""
        candidates = self.get_by_stem(name.stem)
        if not candidates:
            return []
        if name in candidates:
            return [candidates[name]]
        if len(candidates) > _MAX_SCANNED_ENTRIES:
            variants = (name.root, name._replace(sub="#"), name._replace(call="(#)"), name._replace(sup="2"))
            return [candidates[other] for other in variants if other in candidates]
        return [
            entry
            for other, entry in candidates.items()
            if other.accents == name.accents and (other.sub in ("", name.sub) or "#" in other.sub)
        ]

    def close_usage(self, usages: Iterable[Usage]) -> Usage:
        """Return the union of `usages` and those of all definitions that they transitively reference."""
        total, seen = Usage(), set[Name]()
        pending, models = list(usages), list[Definition]()
        while pending and len(seen) < _MAX_CLOSURE_NAMES:
            usage = pending.pop()
            total.update(usage)
            for name in (usage.names | usage.averaged | usage.scripts) - seen:
                seen.add(name)
                for entry in self.find_related(name):
                    if isinstance(entry, Definition) and entry.noise and not self._is_declared(entry.noise):
                        models.append(entry)
                    elif isinstance(entry, Definition):
                        pending.append(entry.usage)
                    elif entry.array or entry.shape not in (None, SCALAR):
                        total.features.add("matrix")
            if not pending:
                # Expand a model only if the formulas use probability or its noise symbol.
                letters = {name.letter for name in total.names}
                needed = [
                    m for m in models if "chance" in total.features or (m.noise and m.noise.letter in letters)
                ]
                models = [model for model in models if model not in needed]
                pending += [model.usage for model in needed]
        total.observed.update(model.name for model in models)
        return total

    def _is_declared(self, name: Name) -> bool:
        return any(entry.origin is not Origin.TEXT for entry in self.find_related(name))


_MAX_CLOSURE_NAMES = 300  # per step, definitions included
_MAX_SCANNED_ENTRIES = 50  # per stem; beyond it, only exact variants of a name are looked up
