"""Tokenization of prose into words of the lexicon and inline formulas."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from bvsym.documents.model import Formula, Source, Token
from bvsym.documents.tex.tokenizer import tokenize_text
from bvsym.elaboration.prose import lexicon
from bvsym.elaboration.prose.lexicon import Category
from bvsym.elaboration.symbols import names
from bvsym.syntax import read_expression, read_formula, tree
from bvsym.syntax.binders import parse_bindings
from bvsym.syntax.items import ParseError
from bvsym.syntax.statements import Chain, Qualifier
from bvsym.syntax.tree import Node

WORD_TOKEN = Token("", Source("", ""), 0)  # for a node that the text spells in words
_ATOM = re.compile(r"[-+\u2212~<>]?\d(?:[.,/]?\d)*(?: ?%)?|[^\W\d_]+(?:-[^\W\d_]+)*|[,;:()?]|[.!](?=\s|$)")
_ABBREVIATION = re.compile(r"\b(?:i\.i\.d|e\.g|i\.e|w\.r\.t|r\.v|s\.t|a\.s|eq|cf|resp)\b\.?", re.IGNORECASE)
_PREFIX = re.compile(r"\b(non|semi|anti)[- ]", re.IGNORECASE)
_WORDS = re.compile(r"[A-Za-z][a-z.-]+,?|IID,?")
_PUNCTUATION = frozenset(",;:()?.!")
_QUALIFYING_WORDS = ("for", "if", "when", "whenever")


@dataclass(frozen=True)
class InlineFormula:
    """A formula in a sentence. `is_restricted` if a condition follows it that `chains` do not carry."""

    formula: Formula
    chains: tuple[Chain, ...]
    is_restricted: bool = False

    @property
    def signs(self) -> list[str]:
        return [link.sign for chain in self.chains for link in chain.links]

    @property
    def head(self) -> Node | None:
        """The expression that adjacent words describe: all of `x, y`, and the x of `x > 0`."""
        sides = [chain.sides[0].tree for chain in (self.chains[:1] if self.signs else self.chains)]
        nodes = tuple(side for side in sides if isinstance(side, Node))
        if not nodes or len(nodes) < len(sides):
            return None
        return nodes[0] if len(nodes) == 1 else tree.Listing(nodes[0].token, nodes)


class Word(NamedTuple):
    """A phrase of the lexicon with its `meaning`, an unknown word, or a `formula`."""

    category: Category
    text: str
    meaning: str = ""
    formula: InlineFormula | None = None
    is_capitalized: bool = False

    @property
    def is_plural(self) -> bool:
        return self.text in lexicon.PLURALS


def tokenize_prose(parts: Sequence[str | InlineFormula]) -> list[Word]:
    words: list[Word] = []
    for part in parts:
        if isinstance(part, str):
            words += _tokenize_text(part)
        elif not _attach_qualifier(words, part):
            words.append(Word(Category.FORMULA, "$", formula=part))
    return words


def split_annotation(text: str, token: Token) -> list[str | InlineFormula]:
    """Split the `text` of a remark in a display, whose markup is lost, into words and formulas at `token`."""
    parts: list[str | InlineFormula] = []
    for is_words, group in groupby(
        text.strip("().,: ").split(), key=lambda piece: bool(_WORDS.fullmatch(piece))
    ):
        piece = " ".join(group)
        if is_words:
            parts.append(piece)
        else:
            formula = make_formula(piece.rstrip(","), token)
            parts += [InlineFormula(formula, read_formula(formula)), "," * piece.endswith(",")]
    return parts


def make_formula(latex: str, token: Token) -> Formula:
    """Return `latex` as a formula whose tokens all have the position of `token`."""
    return Formula(tuple(token._replace(text=part.text) for part in tokenize_text(latex)), token.position)


def _tokenize_text(text: str) -> Iterator[Word]:
    text = _ABBREVIATION.sub(lambda match: match[0].replace(".", ""), _PREFIX.sub(r"\1", text))
    text = re.sub(r"n['\u2019]t\b", " not", text).replace(
        "independent, identically", "independent identically"
    )
    atoms = _ATOM.findall(re.sub(r"['\u2019]s\b", "s", text))
    keys = [re.sub(r"(?<=\w)-", " ", atom.lower()) for atom in atoms]
    index = 0
    while index < len(atoms):
        for length in range(min(lexicon.MAX_PHRASE_LENGTH, len(atoms) - index), 0, -1):
            phrase = " ".join(keys[index : index + length])
            is_attribute = phrase == "uncorrelated with" and keys[index + length :][:1] not in ([], ["the"])
            if phrase in lexicon.PHRASES and not is_attribute:  # "uncorrelated with mean zero"
                break
        category, meaning = lexicon.PHRASES.get(phrase) or _classify_atom(phrase)
        yield Word(category, phrase, meaning, is_capitalized=atoms[index][0].isupper())
        index += length


def _classify_atom(atom: str) -> lexicon.Entry:
    if re.fullmatch(r"\d+(\.\d+)?", atom) or atom in lexicon.NUMBER_WORDS:
        return Category.NUMBER, lexicon.NUMBER_WORDS.get(atom, atom)
    return Category.PUNCTUATION if atom in _PUNCTUATION else Category.UNKNOWN, ""


def _attach_qualifier(words: list[Word], condition: InlineFormula) -> bool:
    """Merge "for $i \\neq j$" into the relation at the end of `words`, and return whether it was merged."""
    index = len(words) - 1
    while index >= 0 and words[index].category is Category.DETERMINER:
        index -= 1
    if index < 1 or words[index].text not in _QUALIFYING_WORDS or not condition.signs:
        return False
    keyword = words[index].text
    index -= 1 + (words[index - 1].text in (",", "("))
    target = words[index].formula if index >= 0 else None
    node = read_expression(condition.formula)
    if target is None or not target.signs or target.head is None or not isinstance(node, Node):
        return False
    try:
        bindings, conditions = parse_bindings(names.get_items(node))
    except ParseError:
        return False
    constrained = [*(binding.variable for binding in bindings), *(part.operands[0] for part in conditions)]
    letters = {letter for part in constrained for letter in names.iter_letters(part)}
    is_range = bool(bindings) and all(binding.stop for binding in bindings)
    if is_range or all(letter.letter in names.INDEX_LETTERS for letter in letters):
        qualifier = Qualifier(condition.formula.latex, bindings, conditions)
        chains = tuple(replace(chain, qualifiers=(*chain.qualifiers, qualifier)) for chain in target.chains)
        words[index:] = [words[index]._replace(formula=replace(target, chains=chains))]
        return True
    is_domain = all(binding.domain for binding in bindings) and not conditions
    if keyword != "for" or (not is_domain and not letters.isdisjoint(names.iter_letters(target.head))):
        words[index] = words[index]._replace(formula=replace(target, is_restricted=True))
    return False
