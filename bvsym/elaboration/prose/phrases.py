"""A recursive-descent parser for statements about symbols.

    statement   subject predicate (AND predicate)*
    subject     group? symbols modifier*  |  group "of" symbols  |  group
    predicate   COPULA complement  |  HAVE attributes  |  "follows" complement
    complement  (FORMULA | group) modifier*
    group       DETERMINER? (ADJECTIVE | size | UNKNOWN)* NOUN*
    modifier    (WITH | "of") attributes  |  LINK symbols  |  "from" complement  |  RELATIVE predicate
    attributes  attribute (AND attribute)*
    attribute   ADJECTIVE* ATTRIBUTE value  |  group

A property is recorded only if the grammar accounts for the words on both sides of it. So "not", "skew-",
"almost" and "to $B$" are never skipped: they leave the description incomplete.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from bvsym.elaboration.expressions import sets
from bvsym.elaboration.prose.lexicon import DETAIL_PARTICIPLES, Category, Modality
from bvsym.elaboration.prose.words import WORD_TOKEN, InlineFormula, Word
from bvsym.elaboration.symbols import names
from bvsym.syntax import tree
from bvsym.syntax.tree import Node

_END = Word(Category.END, "")
_MAX_UNKNOWN_WORDS = 3  # in one noun group
_BOUNDARIES = (Category.END, Category.PUNCTUATION, Category.AND, Category.SUBORDINATOR, Category.PRONOUN)
_TYPES = frozenset({"matrix", "vector", "array", "scalar", "random"})
_DEPENDENCE = frozenset({"independent", "iid", "uncorrelated", "orthogonal", "orthonormal"})
_POSSESSIONS = frozenset(  # properties that follow "has" or "with"
    {"zero mean", "unit variance", "unit", "orthonormal columns", "orthonormal rows"}
    | {"full column rank", "full row rank", "full column rank?"}
)
_RESTRICTING_WORDS = ("given", "once", "after", "within", "up", "apart", "aside", "at")
_PARTS = ("entries", "columns", "rows")


@dataclass
class Description:
    """What a clause says about `subjects`, or, if there are none, about the noise or a pronoun.

    `properties` are meanings of the lexicon. `attributes` maps an ATTRIBUTE, a LINK or "distribution" to its
    values. `is_complete` is false if some words about the subjects were not parsed. `is_introduction` marks
    "let x be a ..." and "for any x", which start the symbol afresh. `formula` holds the first subject.
    It `is_statement` if it has a verb. It `has_unparsed_property` if the predicate is an unknown adjective or
    intransitive verb, as in "A and B commute".
    """

    subjects: tuple[Node, ...] = ()
    modality: Modality = Modality.NONE
    properties: set[str] = field(default_factory=set)
    attributes: dict[str, tuple[Node, ...]] = field(default_factory=dict)
    is_complete: bool = True
    is_introduction: bool = False
    formula: InlineFormula | None = None
    is_statement: bool = False
    has_unparsed_property: bool = False

    def copy(self) -> Description:
        return replace(self, properties={*self.properties}, attributes={**self.attributes})

    def keep_only_types(self) -> None:
        """Discard everything that unparsed words could negate or restrict."""
        self.properties &= _TYPES | {"retraction"} | ({"fixed"} if self.properties & _TYPES else set())
        self.attributes = {key: value for key, value in self.attributes.items() if key == "size"}
        self.is_complete = False


class PhraseParser:
    """Each `parse_*` method advances `index` if it succeeds."""

    def __init__(self, words: Sequence[Word]) -> None:
        self.words, self.index = words, 0

    def peek(self, offset: int = 0) -> Word:
        index = self.index + offset
        return self.words[index] if 0 <= index < len(self.words) else _END

    def _accept(self, category: Category, meaning: str | None = None) -> bool:
        is_match = self.peek().category is category and meaning in (None, self.peek().meaning)
        self.index += is_match
        return is_match

    def _skip_conjunction(self) -> bool:
        start = self.index
        self.index += self.peek().text == ","
        self._accept(Category.AND)
        return self.index > start

    def parse_statement(self, is_imperative: bool) -> Description | None:
        """Parse a clause from its subject on. After an imperative, "and $y$ a vector" needs no verb."""
        start = self.index
        description = self._parse_part_subject() or self.parse_noun_phrase() or self.parse_generic_subject()
        if description:
            verb = self.peek()
            self.index += is_imperative and verb.text == "as" and self.peek(1).category is Category.DETERMINER
            verb = self.peek()
            is_elliptic = verb.category is Category.ADJECTIVE or (
                is_imperative and verb.category is Category.DETERMINER
            )
            is_list = len(description.subjects) > 1 and self.peek(-2).category is Category.AND
            if not (is_list and verb.meaning == "singular") and self._parse_predicate(
                description, is_elliptic
            ):
                description.is_statement = True
                return description
        self.index = start
        return None

    def parse_noun_phrase(self) -> Description | None:
        """Parse symbols with the words that directly describe them."""
        start, description = self.index, Description()
        is_object = self.peek(-1).meaning == "of"
        self._parse_group(description, allows_unknown=self.peek().category is Category.DETERMINER)
        has_words = self.index > start
        head = self.peek(-1) if has_words else None
        description.formula = self.peek().formula
        description.subjects = self._parse_symbols(
            head is None or head.is_plural or head.text == "both" or head.category is Category.ADJECTIVE
        )
        if not description.subjects:
            self.index = start
            return None
        if head and head.category not in (Category.NOUN, Category.ATTRIBUTE):
            description.properties -= {"fixed"}  # "for fixed $x$" conditions on x
        is_quantified = self.words[start].text in ("any", "all", "every") and self._follows_for(start)
        is_quantified |= "general" in description.properties or (
            description.is_introduction and self._follows_for(start) and "matrix" in description.properties
        )
        description.is_introduction = is_quantified and not (
            description.formula and set(description.formula.signs) - {r"\in"}
        )
        if not is_object and (has_words or (description.formula and description.formula.signs)):
            self.parse_modifiers(description)
        return description

    def _follows_for(self, index: int) -> bool:
        return index > 0 and self.words[index - 1].text == "for"

    def _parse_part_subject(self) -> Description | None:
        """Parse "the entries of $x$"."""
        offset = int(self.peek().category is Category.DETERMINER)
        part = self.peek(offset)
        if part.meaning not in _PARTS or self.peek(offset + 1).meaning != "of":
            return None
        start = self.index
        self.index += offset + 2
        if description := self.parse_noun_phrase():
            description.properties.add(part.meaning)
        else:
            self.index = start
        return description

    def parse_generic_subject(self) -> Description | None:
        """Parse "the errors", which names no symbol."""
        start, description = self.index, Description()
        self._parse_group(description, allows_unknown=False)
        if description.properties & {"noise", "observations", "antecedent"}:
            return description
        self.index = start
        return None

    def _parse_symbols(self, allows_list: bool = True) -> tuple[Node, ...]:
        first = self.peek().formula
        if first is None or first.head is None:
            return ()
        self.index += 1
        symbols = names.get_items(first.head)
        while allows_list and first.signs in ([], [r"\in"], [r"\sim"]):
            end = self.index
            formula = self.peek().formula if self._skip_conjunction() else None
            if formula is None or formula.head is None or formula.signs != first.signs or self._is_size():
                self.index = end
                break
            symbols += names.get_items(formula.head)
            self.index += 1
        return symbols

    def _is_size(self) -> bool:
        formula, following = self.peek().formula, self.peek(1)
        if formula is None or formula.signs or formula.head is None:
            return False
        if isinstance(formula.head, tree.Binary) and formula.head.operator == r"\times":
            return following.category in (
                Category.NOUN,
                Category.ADJECTIVE,
                Category.ATTRIBUTE,
                Category.UNKNOWN,
            )
        return following.text in ("dimensional", "vector", "vectors")

    def _parse_group(self, description: Description, allows_unknown: bool = True) -> bool:
        """Parse adjectives and nouns, and return whether the last word is a known noun."""
        description.is_introduction |= self.peek().meaning == "indefinite"
        self._accept(Category.DETERMINER)
        adjectives, noun, unknown_count = set[str](), None, 0
        while True:
            word = self.peek()
            follows_unknown = (
                self.peek(-1).category is Category.UNKNOWN and self.peek(-1).text != "dimensional"
            )
            meanings = set(filter(None, word.meaning.split("+")))
            if word.formula and word.formula.head and self._is_size():
                description.attributes["size"] = (word.formula.head,)
                self.index += self.peek(1).text == "dimensional"
            elif word.category is Category.ADJECTIVE and not (noun and noun.text != "constant"):
                description.is_complete &= not follows_unknown
                adjectives |= meanings & {"random"} if follows_unknown else meanings
            elif word.category in (Category.NOUN, Category.ATTRIBUTE):
                adjectives |= {"fixed"} if noun and noun.text == "constant" else set()
                adjectives |= (
                    {"noise"} if noun and noun.meaning == "noise" and "vector" in meanings else set()
                )
                noun = word._replace(meaning="+".join(meanings & _TYPES)) if follows_unknown else word
            elif word.category is Category.UNKNOWN and allows_unknown and unknown_count < _MAX_UNKNOWN_WORDS:
                if noun and _is_participle(word):
                    break
                # The adjectives so far may belong to the unknown word.
                adjectives = {
                    name if name in _TYPES | {"fixed"} else name.rstrip("?") + "?" for name in adjectives
                }
                noun, unknown_count, description.is_complete = None, unknown_count + 1, False
            elif not self._continues_adjectives():
                break
            self.index += 1
        if noun is None and self.peek(-1).category is Category.UNKNOWN:
            adjectives &= {"random"}
        if noun and noun.text == "function":  # a "normal distribution function" is not normal
            adjectives &= {"positive", "nonnegative", "random", "fixed"}
        description.properties |= adjectives | _get_noun_properties(noun)
        description.is_complete &= not (
            noun
            and (
                noun.meaning == "opaque"
                or (noun.category is Category.ATTRIBUTE and noun.meaning != "parameter")
            )
        )
        return noun is not None

    def _continues_adjectives(self) -> bool:
        if self.peek().category is Category.ADVERB:
            return self.peek(1).category in (Category.ADJECTIVE, Category.NOUN, Category.LINK)
        offset = 1 + (self.peek().text == "," and self.peek(1).category is Category.AND)
        return (
            (self.peek().text == "," or self.peek().category is Category.AND)
            and (self.peek(-1).category is Category.ADJECTIVE or self.peek(-1).text == ",")
            and self.peek(offset).category is Category.ADJECTIVE
        )

    def _parse_predicate(self, description: Description, is_elliptic: bool = False) -> bool:
        """Parse a verb phrase. If words remain in the clause, record only the types that it states."""
        predicate = Description(properties=description.properties & set(_PARTS))
        while self._accept(Category.ADVERB):
            pass
        verb, is_definite = self.peek(), self.peek(1).meaning == "definite"
        if self._accept(Category.HAVE):
            is_closed = self._parse_attributes(predicate) and self.parse_modifiers(predicate)
        elif self._accept(Category.COPULA) or is_elliptic or self.peek().meaning == "from":
            is_closed = self._parse_complement(predicate)
        else:
            return False
        if not is_closed:
            predicate.keep_only_types()
            description.has_unparsed_property |= (
                not is_definite and self.peek(-1).category is Category.UNKNOWN
            )
        predicate.is_introduction = (verb.text == "be" or verb.meaning == "indefinite") and (
            predicate.is_introduction or not (is_closed or is_definite)
        )
        for part in predicate.properties.intersection(_PARTS[1:]):
            is_orthonormal = "orthonormal" in predicate.properties
            predicate.properties = {f"orthonormal {part}"} if is_orthonormal else set()
            predicate.attributes, predicate.is_complete = {}, is_orthonormal
        description.properties |= predicate.properties
        description.attributes |= predicate.attributes
        description.is_complete &= predicate.is_complete
        description.is_introduction |= predicate.is_introduction
        end = self.index
        if not (is_closed and self._skip_conjunction() and self._parse_predicate(description)):
            self.index = end
        return True

    def _parse_complement(self, description: Description) -> bool:
        """Return whether the complement ends where nothing can restrict it."""
        while self.peek().category is Category.ADVERB:
            self.index += 1
        start = self.index
        has_noun = self._parse_group(description)
        if self.peek(-1).category is Category.UNKNOWN:
            return False
        formula = self.peek().formula
        if formula and not formula.signs and formula.head and self.peek(1).category is not Category.LINK:
            is_size = isinstance(formula.head, tree.Binary) and formula.head.operator == r"\times"
            description.attributes["size" if is_size else "distribution"] = (formula.head,)
            self.index += 1
            has_noun = self._parse_group(description, allows_unknown=False) or has_noun
        if self.parse_modifiers(description):
            return self.index > start
        description.is_complete = False
        following, properties = self.peek(), description.properties
        if following.meaning == "of" and "vector" in properties:
            properties -= _DEPENDENCE | {"positive", "nonnegative"}
        is_covariance = following.meaning == "of" and self.peek(2).category is not Category.AND
        properties -= {"symmetric?", "idempotent?", *([] if is_covariance else ["positive semidefinite?"])}
        rest = takewhile(lambda word: word.category is not Category.PUNCTUATION, self.words[self.index :])
        if any(word.category is Category.NEGATION or _is_modifying_participle(word) for word in rest):
            return False
        if following.meaning == "for" and not properties.isdisjoint(_DEPENDENCE):
            return False
        adds_detail = following.category is Category.RELATIVE or following.meaning in ("of", "for", "from")
        return following.category is Category.WITH or (
            has_noun and (adds_detail or _is_participle(following))
        )

    def parse_modifiers(self, description: Description) -> bool:
        """Parse as many modifiers as possible, and return whether they reach the end of the clause."""
        while True:
            start, extended = self.index, description.copy()
            self._skip_conjunction()
            if not self._parse_modifier(extended):
                self.index = start
                return self._is_at_boundary()
            vars(description).update(vars(extended))

    def _is_at_boundary(self) -> bool:
        word, following = self.peek(), self.peek(1)
        is_hedge = following.category is Category.NEGATION and not following.meaning
        if word.text in (",", "(") and (is_hedge or following.text in _RESTRICTING_WORDS):
            return False
        if word.category is Category.SUBORDINATOR:
            return word.meaning != "CONDITION"  # "is symmetric if ..." asserts nothing
        is_range = (
            word.meaning == "for" and self.peek(1).category is Category.DETERMINER and self.peek(2).formula
        )
        return (
            word.category in _BOUNDARIES
            or word.meaning == "that"
            or bool(is_range and not self.peek(3).formula)
        )

    def _parse_modifier(self, description: Description) -> bool:
        word = self.peek()
        if self._accept(Category.WITH) or self._accept(Category.PREPOSITION, "of"):
            is_of_entries = word.meaning == "of" and self.peek().category is not Category.ATTRIBUTE
            if not self._parse_attributes(description):
                return False
            if is_of_entries and "vector" in description.properties:
                description.properties.add("entries")
            return self._ends_modifier()
        if self._accept(Category.PREPOSITION, "from"):
            return self._parse_complement(description)
        if word.text in ("which", "that") and self.peek(1).category in (Category.COPULA, Category.HAVE):
            self.index += 1
            return self._parse_predicate(description)
        index = self._parse_symbols(allows_list=False) if self.peek(1).text.startswith("th ") else ()
        link = self.peek()
        if word.text == "on" and "uniform" in description.properties:
            self.index += 1
            self.index += 2 * (self.peek(1).text == "interval")
            description.attributes["interval"] = self._parse_symbols(allows_list=False)
            return bool(description.attributes["interval"]) and self._ends_modifier()
        if word.text == "in" or link.category is Category.LINK:
            self.index += 1
            self._parse_group(Description(), allows_unknown=self.peek().category is Category.DETERMINER)
            symbols = self._parse_symbols()
            description.attributes[link.meaning or "values in"] = (*index, *symbols)
            is_space = word.text != "in" or (len(symbols) == 1 and sets.is_space(symbols[0]))
            return bool(symbols) and is_space and self._ends_modifier()
        return False

    def _ends_modifier(self) -> bool:
        if self.peek().text in DETAIL_PARTICIPLES:
            return True
        following = (Category.WITH, Category.LINK, Category.COPULA, Category.HAVE, Category.RELATIVE)
        return (
            self._is_at_boundary()
            or self.peek().category in following
            or self.peek().meaning in ("of", "from")
        )

    def _parse_attributes(self, description: Description) -> bool:
        if not self._parse_attribute(description):
            return False
        while True:
            end, extended = self.index, description.copy()
            self._skip_conjunction()
            is_clause = self.peek().meaning == "definite"
            if is_clause or not self._parse_attribute(extended) or not self._ends_modifier():
                self.index = end
                return True
            vars(description).update(vars(extended))

    def _parse_attribute(self, description: Description) -> bool:
        start = self.index
        count = self.peek().formula
        if count and count.head and self.peek(1).meaning in _PARTS[1:]:
            description.attributes[f"{self.peek(1).meaning} count"] = (count.head,)
            self.index += 2
            return True
        self._accept(Category.DETERMINER)
        while self.peek().text == "constant" or (
            self.peek().category is Category.ADJECTIVE and self.peek().meaning in ("", "fixed")
        ):
            self.index += 1
        word = self.peek()
        if self._accept(Category.ATTRIBUTE):
            self.index += self.peek().meaning == "of" or self.peek().text == "equal"
            self.index += self.peek().text == "to"
            if self._accept(Category.NUMBER):
                values: tuple[Node, ...] = (tree.Number(WORD_TOKEN, self.peek(-1).meaning),)
            else:
                values = self._parse_symbols(allows_list=word.is_plural)
            description.attributes |= {word.meaning: values} if values else {}
            self.index += self.peek().text == "," and self.peek(1).text == "respectively"
            self.index += self.peek().text == "respectively"
            return bool(values) or self.peek(-1) is word
        self.index = start
        if self.peek().category is Category.LINK:
            return self._parse_modifier(description)
        group = Description()
        self._parse_group(group, allows_unknown=False)
        if self.peek(-1).meaning in ("orthonormal columns", "orthonormal rows"):
            part = self.peek(-1).meaning.split()[1]
            description.attributes |= {part: symbols} if (symbols := self._parse_symbols()) else {}
        elif group.properties & {"observations", "noise"}:
            return False
        is_entrywise = bool(group.properties & {"entries", "random"})
        description.properties |= group.properties
        is_distribution = "distribution" in group.properties
        return self.index > start and (
            is_entrywise or is_distribution or set() < group.properties <= _POSSESSIONS
        )


def _is_participle(word: Word) -> bool:
    return word.category is Category.UNKNOWN and word.text.endswith(("ing", "ed"))


def _is_modifying_participle(word: Word) -> bool:
    return _is_participle(word) and word.text.endswith("ed") and word.text not in DETAIL_PARTICIPLES


def _get_noun_properties(noun: Word | None) -> set[str]:
    if noun is None:
        return set()
    if noun.category is Category.ATTRIBUTE:
        return (
            {"matrix", "positive semidefinite?"}
            if "covariance matri" in noun.text and noun.meaning
            else set()
        )
    return set(filter(None, noun.meaning.split("+")))
