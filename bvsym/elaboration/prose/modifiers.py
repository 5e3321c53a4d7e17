"""Detection of unparsed words that change the definition or distribution directly before them."""

from collections.abc import Sequence, Set
from itertools import dropwhile, takewhile

from bvsym.elaboration.prose.lexicon import DETAIL_PARTICIPLES, ROUTINE_WORDS, Category
from bvsym.elaboration.prose.words import InlineFormula, Word
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Name

_OPERATOR_WORDS = frozenset({"plus", "minus", "times", "up", "mod", "modulo"})
# These name or cite the formula, or are the verb of which it is the subject.
_NEUTRAL_WORDS = (
    ROUTINE_WORDS
    | DETAIL_PARTICIPLES
    | {"call", "name", "named", "termed", "referred", "introduced", "described", "discussed", "mentioned"}
    | {"stated", "derived", "stand", "satisfy", "respectively"}
)
_DISCOURSE_WORDS = ("particular", "other", "practice", "turn", "short", "terms", "section")  # after "in"
_CLAUSE_ENDS = (Category.PUNCTUATION, Category.AND, Category.SUBORDINATOR, Category.RELATIVE)


def is_modified(formula: InlineFormula, following: Sequence[Word], is_after_let: bool) -> bool:
    """Return whether the words `following` `formula` change its right side, as ", rounded down" does.

    If `is_after_let`, no main clause is still to come, so any unknown word counts as a modifier.
    """
    if not formula.signs or formula.signs[0] not in ("=", ":=", r"\sim"):
        return False
    letters = {*names.iter_letters(formula.head)} if formula.head else set()
    return starts_with_modifier(following, letters, is_after_let)


def starts_with_modifier(following: Sequence[Word], letters: Set[Name], is_after_let: bool) -> bool:
    """Return whether `following` starts with a modifier of an equation whose left side has `letters`."""
    words = list(dropwhile(_is_filler, following))
    is_coordinated = bool(words) and words[0].text in ("and", "then")
    if is_coordinated:
        words = list(dropwhile(lambda word: word.text in ("and", "then", "we") or _is_filler(word), words))
    clause = list(takewhile(lambda word: word.category not in _CLAUSE_ENDS, words))
    if not clause:
        return False
    first, *rest = clause
    if is_coordinated:  # "and clip it"
        has_pronoun = bool(rest) and rest[0].text in ("it", "them") and not first.text.endswith("ing")
        return _is_past_participle(first) or (_is_unknown(first) and has_pronoun)
    if first.category is Category.WITH:  # "with the zeros discarded"
        phrase = takewhile(lambda word: word.category not in (Category.FORMULA, Category.COPULA), rest[1:])
        return any(_is_past_participle(word) or word.text == "set" for word in phrase)
    if first.text == "for":  # "for odd $n$"
        variable = rest[1].formula if len(rest) > 1 and _is_unknown(rest[0]) else None
        return bool(variable and variable.head and not letters.isdisjoint(names.iter_letters(variable.head)))
    if first.text == "in":  # "in absolute value"
        if not rest or rest[0].text in _DISCOURSE_WORDS:
            return False
        return _is_unknown(rest[0]) or rest[0].meaning in ("mean", "distribution")
    is_adjunct = is_after_let and _is_unknown(first) and not first.text.endswith(("s", "ing"))
    return (
        is_adjunct
        or first.text in _OPERATOR_WORDS
        or first.text == "supported on"
        or _is_past_participle(first)
    )


def _is_filler(word: Word) -> bool:
    is_adverb = word.category is Category.ADVERB or (_is_unknown(word) and word.text.endswith("ly"))
    return is_adverb or word.text in (",", "(", "but")


def _is_unknown(word: Word) -> bool:
    return word.category is Category.UNKNOWN and word.text[0].isalpha() and word.text not in _NEUTRAL_WORDS


def _is_past_participle(word: Word) -> bool:
    return _is_unknown(word) and word.text.endswith("ed")
