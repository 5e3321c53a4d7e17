"""The facts that the text states, as opposed to declarations, and the lookup of those relevant to a step."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice

from bvsym.elaboration.prose.fact_extraction import reparametrize_distribution
from bvsym.elaboration.prose.lexicon import Modality
from bvsym.elaboration.prose.overrides import Override
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.name_resolution import resolve_name
from bvsym.elaboration.symbols.names import Name, parse_identifier
from bvsym.elaboration.symbols.symbol_table import Definition, Fact, SymbolTable
from bvsym.elaboration.symbols.usage import Usage
from bvsym.syntax import tree
from bvsym.syntax.tree import Node

_MAX_FACTS_PER_LETTER = 12
_MAX_TENTATIVE_FACTS = 14  # per step


@dataclass
class StatedFacts:
    """`local` facts hold for the adjacent display, and `assignments` ("let a = 2") up to the next one.

    `parameter_roles` is as in `Sentence`, and `default_roles` apply to other parameters, the latest first.
    `replaced` collects the facts that a contradicting one has replaced. `dependencies` maps a letter to the
    variables that it is said to depend on, and `overrides` an override of this section to its line.
    """

    local: list[Fact] = field(default_factory=list)
    assignments: list[Fact] = field(default_factory=list)
    parameter_roles: dict[Node, str] = field(default_factory=dict)
    default_roles: tuple[str, ...] = ()
    replaced: list[Fact] = field(default_factory=list)
    dependencies: dict[Name, tuple[Node, ...]] = field(default_factory=dict)
    overrides: dict[Override, int] = field(default_factory=dict)
    _by_stem: dict[str, dict[Hashable, Fact]] = field(default_factory=dict)
    _current: set[Fact] = field(default_factory=set)  # stated in the current section

    def copy(self) -> StatedFacts:
        by_stem = {stem: {**facts} for stem, facts in self._by_stem.items()}
        return StatedFacts(
            parameter_roles={**self.parameter_roles},
            default_roles=self.default_roles,
            dependencies={**self.dependencies},
            overrides={**self.overrides},
            _by_stem=by_stem,
            _current={*self._current},
        )

    @property
    def lasting(self) -> set[Fact]:
        return {fact for facts in self._by_stem.values() for fact in facts.values()}

    def start_section(self) -> None:
        """Make all earlier facts tentative, because they may no longer be intended."""
        self._current.clear()
        self.overrides.clear()

    def is_from_earlier_section(self, fact: Fact) -> bool:
        return fact not in self._current and fact not in self.local

    def is_current_property(self, fact: Fact) -> bool:
        """Return whether `fact` is a property of this section, or a property or bound given as a reason."""
        if fact.property_name:
            return fact in self._current or fact in self.local
        return fact in self.local and getattr(fact.subject, "signs", ()) != ("=",)

    def assign_value(self, fact: Fact) -> None:
        self.assignments = [*(other for other in self.assignments if other.sides[0] != fact.sides[0]), fact]

    def withdraw_all(self, is_obsolete: Callable[[Fact], bool]) -> bool:
        """Remove every fact that is obsolete, and return whether there were any."""
        letters = {name for fact in (*self.lasting, *self.local) for name in _get_subjects(fact)}
        return self.withdraw_facts(letters, is_obsolete)

    def add_fact(self, fact: Fact, modality: Modality) -> None:
        """Record `fact`, replacing an earlier one with the same subject and kind."""
        if modality in (Modality.GIVEN, Modality.CONDITION):
            self.assignments = [
                item for item in self.assignments if item.usage.names.isdisjoint(fact.usage.names)
            ]
        if modality in (Modality.GIVEN, Modality.NONE):
            fact = fact if modality is Modality.GIVEN else fact.as_tentative
            key = _get_key(fact)
            self._current.add(fact)
            for stem in {name.stem for name in _get_subjects(fact)}:
                facts = self._by_stem.setdefault(stem, {})
                if not (fact.tentative and key in facts and facts[key].subject == fact.subject):
                    if (previous := facts.pop(key, None)) and _is_reversed(previous, fact):
                        self.replaced.append(previous)
                    facts[key] = fact
        elif modality in (Modality.CONDITION, Modality.REASON):
            self.local.append(fact if modality is Modality.CONDITION else fact.as_tentative)

    def withdraw_facts(self, letters: Iterable[Name], is_obsolete: Callable[[Fact], bool]) -> bool:
        """Remove the facts about any of `letters` that are obsolete; return whether there were any."""
        roots = set(map(normalize_letter, letters))
        obsolete = {
            fact
            for fact in (
                *self.local,
                *self.assignments,
                *(fact for root in roots for fact in self._by_stem.get(root.stem, {}).values()),
            )
            if not roots.isdisjoint(map(normalize_letter, _get_subjects(fact))) and is_obsolete(fact)
        }
        for stem in {name.stem for fact in obsolete for name in _get_subjects(fact)} & self._by_stem.keys():
            self._by_stem[stem] = {
                key: fact for key, fact in self._by_stem[stem].items() if fact not in obsolete
            }
        self.local = [fact for fact in self.local if fact not in obsolete]
        self.assignments = [fact for fact in self.assignments if fact not in obsolete]
        return bool(obsolete)

    def find_relevant(self, usage: Usage, symbols: SymbolTable) -> list[Fact]:
        """Return the facts about the symbols of a step with the given `usage`."""
        roots = set(map(normalize_letter, usage.names | usage.free_indices | usage.scripts))
        local_keys = set(map(_get_key, self.local))
        lasting = [
            fact if fact in self._current else fact.as_tentative
            for stem in sorted({root.stem for root in roots})
            for key, fact in islice(reversed(self._by_stem.get(stem, {}).items()), _MAX_FACTS_PER_LETTER)
            if key not in local_keys
            or not any(_get_key(other) == key and not other.tentative for other in self.local)
        ]
        relevant = [
            self._apply_parameter_roles(fact)
            for fact in dict.fromkeys([*self.local, *self.assignments, *lasting])
            if "chance" in usage.features or "chance" not in fact.usage.features
            if _is_relevant(fact, roots) and not _is_derived_distribution(fact, symbols)
        ]
        tentative = sorted((fact for fact in relevant if fact.tentative), key=lambda fact: -fact.line)
        return [*(fact for fact in relevant if not fact.tentative), *tentative[:_MAX_TENTATIVE_FACTS]]

    def _apply_parameter_roles(self, fact: Fact) -> Fact:
        if not is_distribution(fact):
            return fact
        subject, distribution = fact.sides
        standard = reparametrize_distribution(distribution, self.parameter_roles, self.default_roles)
        if standard is distribution:
            return fact
        return replace(fact, subject=tree.Relation(subject.token, (subject, standard), (r"\sim",)))


def normalize_letter(name: Name) -> Name:
    """Return the root of `name` without a mergeable font or a bar."""
    font = "" if name.font in names.MERGEABLE_FONTS else name.font
    return Name(name.letter, font, tuple(accent for accent in name.accents if accent != "bar"))


def is_distribution(fact: Fact) -> bool:
    return isinstance(fact.subject, tree.Relation) and fact.subject.signs == (r"\sim",)


def is_independence(fact: Fact) -> bool:
    """Return whether `fact` states independence or the absence of correlation."""
    if not isinstance(fact.subject, tree.Relation):
        return fact.property_name in ("iid", "independent")
    return r"\perp" in fact.subject.signs or getattr(fact.sides[0], "operator", "") == "covariance"


def _get_key(fact: Fact) -> Hashable:
    """Return a key that is shared by facts of which a later one replaces an earlier one."""
    if fact.property_name in ("positive", "nonnegative", "nonzero"):
        return fact.subject, tree.Number(fact.subject.token, "0"), fact.property_name == "nonzero"
    if not isinstance(fact.subject, tree.Relation):
        return fact.subject, fact.property_name
    (left, right), sign = fact.sides, fact.subject.signs[0]
    if sign in (r"\sim", r"\in", "="):
        return left, sign, fact.conditions
    return (right, left, False) if isinstance(left, tree.Number) else (left, right, sign == r"\neq")


def _is_reversed(previous: Fact, fact: Fact) -> bool:
    """Return whether `fact`, which has the key of `previous`, gives another value or the opposite bound."""
    if previous.property_name or fact.property_name or previous.subject == fact.subject:
        return False
    signs = {sign for item in (previous, fact) for sign in getattr(item.subject, "signs", ())}
    if signs == {"="}:
        return not fact.tentative
    return bool(signs & {"<", r"\le"} and signs & {">", r"\ge"}) and previous.sides[0] == fact.sides[0]


def _get_subjects(fact: Fact) -> set[Name]:
    usage = fact.usage
    return usage.randoms or usage.names - usage.sizes - {Name("I")} or usage.names


def _is_relevant(fact: Fact, roots: set[Name]) -> bool:
    subjects = set(map(normalize_letter, _get_subjects(fact)))
    if "chance" in fact.usage.features:
        return not subjects.isdisjoint(roots)
    return bool(subjects) and 2 * len(subjects & roots) > len(subjects) - (len(subjects) > 2)


def _is_derived_distribution(fact: Fact, symbols: SymbolTable) -> bool:
    """Return whether `fact` is the distribution of a defined name, which is a result, not an assumption."""
    identifier = parse_identifier(fact.sides[0]) if is_distribution(fact) else None
    match = identifier and resolve_name(symbols, identifier)
    return bool(match and isinstance(match.target, Definition))
