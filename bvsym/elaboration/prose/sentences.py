"""Sentences: their clauses, the modality of each formula, and the descriptions of symbols.

    sentence  clause ((PUNCTUATION | AND | SUBORDINATOR) clause)*
    clause    (ADVERB | PRONOUN | IMPERATIVE | "that")* (statement | any words)

`phrases` parses a statement. Other words are skipped, and the rest of their clause yields no predicate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from bvsym.elaboration.prose.cues import Cue, has_cue
from bvsym.elaboration.prose.lexicon import ROUTINE_WORDS, SUBSTITUTING_WORDS, Category, Modality
from bvsym.elaboration.prose.modifiers import is_modified, starts_with_modifier
from bvsym.elaboration.prose.phrases import Description, PhraseParser
from bvsym.elaboration.prose.words import InlineFormula, Word, tokenize_prose
from bvsym.elaboration.symbols import names
from bvsym.syntax.tree import Node

_SENTENCE_ENDS = (".", ";", "!", "?")
_CLAUSE_ENDS = (
    Category.PUNCTUATION,
    Category.AND,
    Category.SUBORDINATOR,
    Category.PRONOUN,
    Category.RELATIVE,
)
_AFTER_INTRANSITIVE_VERB = (*_CLAUSE_ENDS, Category.END, Category.WITH, Category.PREPOSITION)
_HYPOTHETICAL = (Modality.GIVEN, Modality.CONDITION, Modality.REASON)
_PROBABILISTIC_PROPERTIES = frozenset({"independent", "iid", "uncorrelated", "zero mean", "normal"})


@dataclass
class Sentence:
    """A parsed sentence. In `text`, which is lowercase, each formula is `$`.

    `modality` is that of its end. `unparsed_text` has the words that no description accounts for.
    `parameter_roles` maps a value to the attribute that it is called, as in "with scale $t$".
    """

    text: str
    is_continuation: bool  # it starts in lowercase, as "where ..." after a display does
    formulas: list[tuple[InlineFormula, Modality]] = field(default_factory=list)
    descriptions: list[Description] = field(default_factory=list)
    parameter_roles: dict[Node, str] = field(default_factory=dict)
    modality: Modality = Modality.NONE
    unparsed_text: str = ""
    has_condition: bool = False
    has_unparsed_condition: bool = False
    has_unknown_words: bool = False  # that are neither in the lexicon nor routine
    source: str = ""  # as `text`, but with the LaTeX of each formula between dollar signs
    is_terminated: bool = False  # by a full stop, so that it does not run into a display
    adverbs: set[str] = field(default_factory=set)  # their meanings in the lexicon
    modifies_previous: bool = False  # it continues a display with words such as "rounded down"
    modified_formulas: list[InlineFormula] = field(default_factory=list)  # by unparsed words after them

    def has_cue(self, cue: Cue) -> bool:
        return has_cue(self.text, cue)

    @property
    def is_fully_parsed(self) -> bool:
        return not self.unparsed_text and all(item.is_complete for item in self.descriptions)

    @property
    def is_connective(self) -> bool:
        """Whether it only joins two displays of one sentence, as "and" or "such that" does."""
        return self.is_continuation and not self.is_terminated and self.has_cue(Cue.JOINS_DISPLAYS)

    @property
    def replaces_setting(self) -> bool:
        """Whether its assumptions replace earlier ones about the same symbols, as after "now let"."""
        is_new = "now" in self.adverbs and self.has_cue(Cue.LETS)
        return "instead" in self.adverbs or (is_new and "also" not in self.adverbs)

    @property
    def has_unparsed_constraint(self) -> bool:
        """Whether a word that was not parsed could state a property of some symbol."""
        return has_cue(self.unparsed_text, Cue.CONSTRAINS)


def parse_sentences(parts: Sequence[str | InlineFormula]) -> list[Sentence]:
    """Split the paragraph `parts` into parsed sentences."""
    words = tokenize_prose(parts)
    ends = [index + 1 for index, word in enumerate(words) if word.text in _SENTENCE_ENDS]
    spans = [words[start:end] for start, end in pairwise([0, *ends, len(words)])]
    return [
        _SentenceParser(span).parse_sentence()
        for span in spans
        if any(word.category is not Category.PUNCTUATION for word in span)
    ]


class _SentenceParser(PhraseParser):
    def __init__(self, words: Sequence[Word]) -> None:
        super().__init__([word for word in words if word.text not in _SENTENCE_ENDS])
        first = next(word for word in words if word.category is not Category.PUNCTUATION)
        is_continuation = not first.is_capitalized and first.formula is None
        self._sentence = Sentence(" ".join(word.text for word in self.words), is_continuation)
        self._sentence.modifies_previous = is_continuation and starts_with_modifier(self.words, set(), False)
        self._sentence.is_terminated = words[-1].text in _SENTENCE_ENDS
        self._sentence.source = " ".join(
            f"${word.formula.formula.latex}$" if word.formula else word.text for word in self.words
        )
        self._is_question = words[-1].text == "?"
        self._modality = Modality.NONE
        self._main_modality = Modality.CONCLUSION  # of the clause after the current condition
        self._unparsed: list[str] = []
        self._clause_symbols: list[Node] = []  # mentioned in the unparsed part of the current clause
        self._is_clause_start, self._has_verb, self._is_imperative = True, False, False
        self._is_retracting = False

    def parse_sentence(self) -> Sentence:
        sentence = self._sentence
        while self.index < len(self.words):
            if not self._parse_function_word() and not self._parse_description():
                self._skip_word()
        sentence.modality, sentence.unparsed_text = self._modality, " ".join(self._unparsed)
        sentence.adverbs = {word.meaning for word in self.words if word.category is Category.ADVERB}
        sentence.has_unknown_words = any(
            word.category is Category.UNKNOWN and word.text.isalpha() and word.text not in ROUTINE_WORDS
            for word in self.words
        )
        self._collect_parameter_roles()
        if sentence.has_cue(Cue.CONDITIONS_ON):
            for description in sentence.descriptions:
                if (
                    description.attributes.keys() - {"size"}
                    or description.properties & _PROBABILISTIC_PROPERTIES
                ):
                    description.keep_only_types()
            sentence.formulas = [
                (formula, Modality.DENIED if {r"\sim", r"\perp"} & {*formula.signs} else modality)
                for formula, modality in sentence.formulas
            ]
        return sentence

    def _start_clause(self, modality: Modality | None = None) -> None:
        self._is_clause_start, self._has_verb, self._clause_symbols = True, False, []
        is_set_off = self.peek(-1).category in (Category.PUNCTUATION, Category.END)
        if modality and (self._modality is not Modality.DENIED or is_set_off):
            self._modality, self._is_retracting = modality, False
            self._main_modality = Modality.CONCLUSION
            self._is_imperative &= modality is Modality.GIVEN
            self._sentence.has_condition |= modality is Modality.CONDITION

    def _parse_function_word(self) -> bool:
        word, modality = self.peek(), self._modality
        match word.category:
            case Category.PUNCTUATION:
                ends_condition = word.text == "," and self._has_verb and not self._continues_condition()
                self._start_clause()
                if word.text == "but":
                    self._modality = Modality.NONE
                elif ends_condition and modality is Modality.CONDITION:
                    self._modality = self._main_modality
            case _ if word.text in SUBSTITUTING_WORDS and self._precedes_assignment():
                self._start_clause(Modality.CONDITION)
            case Category.AND if self._has_verb or self._is_clause_start:
                self._start_clause()
            case Category.SUBORDINATOR:
                self._start_clause(Modality[word.meaning])
            case Category.PRONOUN:
                is_embedded = self._is_clause_start and self.peek(-1).category is not Category.PUNCTUATION
                is_main_clause = not (is_embedded and modality in _HYPOTHETICAL)
                concludes = self.peek(1).category is Category.HAVE or modality is Modality.CONDITION
                self._start_clause(Modality.CONCLUSION if is_main_clause and concludes else None)
                self.index += self.peek(1).category in (Category.HAVE, Category.COPULA)
            case Category.IMPERATIVE if self._is_clause_start:
                self._start_clause(Modality.GIVEN)
                self._modality = Modality.GIVEN if modality is not Modality.DENIED else self._modality
                self._is_imperative = True
            case Category.IMPERATIVE if word.meaning == "assume":
                self._start_clause()
                self._modality = Modality.DENIED
            case Category.NEGATION:
                self._is_retracting = word.meaning == "retraction"
                self._mark_incomplete(self._clause_symbols)
                self._sentence.has_unparsed_condition |= (
                    modality is Modality.CONDITION or word.text == "unless"
                )
                self._modality = Modality.DENIED
            case Category.RELATIVE if word.meaning == "that":
                is_reported = not self._is_clause_start and modality is Modality.GIVEN and not self._has_verb
                self._start_clause(Modality.NONE if is_reported and word.text == "that" else None)
            case Category.ADVERB if self._is_clause_start:
                pass
            case Category.PREPOSITION if word.meaning == "for" and self._introduces_condition():
                self._start_clause(Modality.CONDITION)
                self._main_modality = Modality.NONE
            case Category.WITH if modality in (Modality.NONE, Modality.CONCLUSION):
                self._start_clause(Modality.GIVEN)
                self._is_clause_start = self.peek(1).formula is not None
            case _:
                return False
        self.index += 1
        return True

    def _precedes_assignment(self) -> bool:
        """Return whether a formula such as `a = 1` follows the word at `index`, directly or after "in"."""
        formula = self.peek(2 if self.peek(1).text == "in" else 1).formula
        identifier = formula and formula.head and names.parse_identifier(formula.head)
        return bool(formula and identifier and formula.signs == ["="])

    def _is_retracted(self) -> bool:
        """Return whether the rest of the clause at `index` weakens the relation before it."""
        start = self.index + (self.peek().text == "," and self.peek(1).text == "or")
        for word, following in pairwise([*self.words[start:], self.peek(len(self.words))]):
            if word.category is Category.NEGATION or "probability" in word.text:
                return True
            if word.text == "for" and following.text in ("some", "most", "almost", "at"):
                return True
            if word.category in _CLAUSE_ENDS:
                break
        return False

    def _continues_condition(self) -> bool:
        """Return whether the main clause starts later than the comma at `index`, as in "if A, B, then C"."""
        for previous, word in pairwise(self.words[self.index :]):
            if word.category in (Category.SUBORDINATOR, Category.PRONOUN):
                return word.text == "then" or (word.category is Category.PRONOUN and previous.text == ",")
        return self.words[-1].text == ","

    def _introduces_condition(self) -> bool:
        """Return whether the "for" at `index` restricts a claim, unlike that of "a formula for the mean"."""
        following = [self.peek(offset) for offset in range(1, 5)]
        has_relation = any(word.formula and word.formula.signs for word in following[:2])
        has_property = any(
            word.meaning == "opaque" or (word.category is Category.ADJECTIVE and word.meaning)
            for word in following
        )
        if self._modality is Modality.GIVEN and not self._is_clause_start:
            return False
        if any(word.text == "model" and after.formula for word, after in pairwise(following)):
            return False  # "for a linear model $y = ...$" introduces the setting
        is_case = following[0].meaning == "indefinite" or following[0].text in (
            "large",
            "small",
            "even",
            "odd",
        )
        return has_relation or has_property or (self._is_clause_start and is_case)

    def _parse_description(self) -> bool:
        start = self.index
        statement = self.parse_statement(self._is_imperative) if self._is_clause_start else None
        description = statement or self.parse_noun_phrase() or self._parse_model_property()
        if description is None:
            return False
        modality = Modality.DENIED if self._is_question else self._modality
        formulas = [word.formula for word in self.words[start : self.index] if word.formula]
        has_relation = any(formula.signs for formula in formulas)
        is_weakened = has_relation and (self._is_retracted())
        modified = self._find_modified_formulas(start) if modality is not Modality.CONDITION else []
        self._sentence.modified_formulas += modified
        description.is_complete &= not modified
        for formula in formulas:
            is_denied = is_weakened or formula.is_restricted or formula in modified
            self._sentence.formulas.append((formula, Modality.DENIED if is_denied else modality))
        self._sentence.has_unparsed_condition |= is_weakened and modality is Modality.CONDITION
        if statement and not description.properties and not description.attributes:
            description.is_complete = False
        if not statement and not has_relation:
            self._clause_symbols += description.subjects
            # A subject before a verb that is not in the lexicon.
            if self._is_clause_start and self.peek().category is Category.UNKNOWN:
                description.is_complete = False
                description.has_unparsed_property = self.peek(1).category in _AFTER_INTRANSITIVE_VERB
            description.is_complete &= not self._is_named_by_words(start)
        if statement and self.peek().meaning == "retraction":
            description.properties.add("retraction")
        if modality is Modality.DENIED:
            description.keep_only_types()
            description.properties |= {"retraction"} if self._is_retracting and statement else set()
        is_consequent = modality is Modality.NONE and self._sentence.has_condition
        description.modality = Modality.REASON if is_consequent else modality
        description.is_introduction &= modality is not Modality.DENIED
        self._sentence.descriptions.append(description)
        if not description.is_complete:
            self._unparsed += [word.text for word in self.words[start : self.index]]
            self._sentence.has_unparsed_condition |= modality is Modality.CONDITION
        is_for_clause = modality is Modality.CONDITION and self._main_modality is Modality.NONE
        self._has_verb |= (
            bool(statement)
            or has_relation
            or is_for_clause
            or (self._is_clause_start and self._is_imperative)
        )
        self._is_clause_start = False
        if is_for_clause and self.peek().meaning == "definite":  # "for $a > 0$ the ..."
            self._start_clause()
            self._modality = Modality.NONE
        return True

    def _find_modified_formulas(self, start: int) -> list[InlineFormula]:
        """Return the formulas from `start` to `index` whose meaning the words after them change."""
        is_after_let = self._is_imperative and any(word.text == "let" for word in self.words[:start])
        return [
            word.formula
            for index, word in enumerate(self.words[start : self.index], start)
            if word.formula and is_modified(word.formula, self.words[index + 1 :], is_after_let)
        ]

    def _is_named_by_words(self, start: int) -> bool:
        """Return whether the phrase at `start` is the B of "write B for the ..." or "denote the ... by B"."""
        previous = self.words[start - 1].text if start else ""
        if previous in ("write", "writing", "use", "denote by") or self.peek().text == "stand":
            return self.peek().category is not Category.END
        return previous in ("by", "as") and self._sentence.has_cue(Cue.DEFINES)

    def _parse_model_property(self) -> Description | None:
        """Parse the end of "a model with independent observations"."""
        start = self.index
        description = self.parse_generic_subject() if self.peek(-1).category is Category.WITH else None
        if description and self.parse_modifiers(description):
            return description
        self.index = start
        return None

    def _skip_word(self) -> None:
        word = self.peek()
        if word.category in (Category.COPULA, Category.HAVE):
            self._has_verb = True
            self._mark_incomplete(self._clause_symbols)
        is_neutral = word.meaning in (
            "square",
            "general",
            "definite",
            "indefinite",
            "matrix",
            "vector",
            "scalar",
        )
        self._sentence.has_unparsed_condition |= self._modality is Modality.CONDITION and not is_neutral
        self._unparsed.append(word.text)
        if word.formula:  # its first side is unreadable
            self._sentence.formulas.append((word.formula, self._modality))
        self._is_clause_start = False
        self.index += 1

    def _mark_incomplete(self, symbols: list[Node]) -> None:
        if symbols:
            properties = {"retraction"} if self._is_retracting else set()
            self._sentence.descriptions.append(
                Description((*symbols,), self._modality, properties, {}, False)
            )
            symbols.clear()

    def _collect_parameter_roles(self) -> None:
        for index, word in enumerate(self.words):
            self.index = index
            if word.category is Category.ATTRIBUTE:
                is_predicate = self.peek(-2).category is Category.COPULA or self.peek(-2).text == "being"
                is_apposition = self.peek(-1).category is Category.DETERMINER and self.peek(-2).formula
                offset = -3 if is_predicate else 2 if self.peek(1).category is Category.COPULA else 1
                formula = self.peek(offset).formula or (self.peek(-2).formula if is_apposition else None)
                if formula and formula.head and names.parse_identifier(formula.head):
                    self._sentence.parameter_roles[formula.head] = word.meaning
