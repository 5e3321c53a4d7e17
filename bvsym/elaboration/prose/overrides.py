"""Sentences that give standard notation another meaning, so that steps which use it cannot be checked."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Override(NamedTuple):
    """`trigger` is a pattern over `Sentence.source`, and `usage` one over the LaTeX of an affected step.

    A definition of `letter` by a formula makes the override unnecessary.
    """

    notation: str
    trigger: str
    usage: str
    letter: str = ""


def _build_symbol_trigger(symbol: str, standard_words: str) -> str:
    """Return a pattern for "let `symbol` be the ..." with none of `standard_words` in the description."""
    return (
        rf"\${symbol}( ?\([^$]{{1,12}}\))?\$ (be|is|denotes?|for) (the|an?|our) (?![^$]*({standard_words}))"
    )


_INEQUALITY = r"(<|>|\\le\b|\\ge\b|\\approx)"
_ENTRYWISE = r"(entry|element|component) ?wise"
_COUNT = r"\$ (be |is |denotes? )?the (\w+ )?(horizon|number|length|time|step)"
_OVERRIDES = (
    Override(
        r"`\Phi`",
        _build_symbol_trigger(r"\\Phi", "normal|gauss|cdf|cumulative|distribution function|probit"),
        r"\\Phi ?\(",
        r"\Phi",
    ),
    Override(r"`\Gamma`", _build_symbol_trigger(r"\\Gamma", "gamma"), r"\\Gamma ?\(", r"\Gamma"),
    Override(
        "`E`", _build_symbol_trigger("E", "expect|mean|averag|event|matri|set"), r"(?<![\w{])E ?\(", "E"
    ),
    Override(
        "`I`",
        _build_symbol_trigger("I", r"identity|indicator|unit|mutual|interval|index|set|integral|\$"),
        r"\bI\b(?! ?[(\[_])",
        "I",
    ),
    Override(
        r"`\pi`",
        _build_symbol_trigger(r"\\pi", "circle|constant"),
        rf"^(?=.*\\pi\b(?! ?[(_])).*({_INEQUALITY}|sin|cos|\\int|\\Gamma)",
        r"\pi",
    ),
    Override("the superscript `T`", rf"\$T{_COUNT}", r"\^\{?T\}? ?($|[=)_+}<>-]|\\le\b|\\ge\b)"),
    Override("the superscript `t`", rf"\$t{_COUNT}", r"[A-Z)]\^(t|\{t\})"),
    Override(
        "superscripts",
        r"^(?!.*(\^ ?\{? ?[(\[]|parenthes|bracket|transpos)).*\bsuperscripts (\w+ )?(index|denote"
        r"|label|refer|indicate)",
        r"\^\{?[0-9a-z]",
    ),
    Override(
        "the norm",
        r"\\\|[^$]*\$ (be|is|denotes?|for) (the|an?|any) (sup|max|infinity|operator|spectral|nuclear"
        r"|arbitrary"
        r"|general|manhattan|mahalanobis|norm\b(?! of)|\$[^$2]*\$)",
        r"^(?!.*\\\|_).*\\\|",
    ),
    Override(
        "the inner product",
        r"\\langle[^$_,]*,[^$_]*\\rangle ?:?=(?![^$]*\\langle)[^$]*([A-SU-Z]|\\int)",
        r"\\langle",
    ),
    Override(
        "square brackets", r"\$(\\left)?\[.*\b(integer part|floor|ceiling|nearest integer|iverson)", r"\["
    ),
    Override("braces", r"\$(\\left)?\\\{.*\bfractional part", r"\\\{"),
    Override(
        "`*`",
        r"(\*|\\ast|\\star).*\bconvolution|\bconvolution.*(\*|\\ast|\\star)",
        r"(?<![\^{])(\*|\\ast|\\star|\\cdot)",
    ),
    Override("`|A|`", rf"\|.*\b{_ENTRYWISE} absolute", r"\|"),
    Override(
        "numbers",
        r"\bcomplex (valued|numbers?|variables?|vectors?|matri|conjugate)|\bimaginary unit"
        r"|\\in ?\\mathbb ?\{?C\b",
        rf"\||\\sqrt|\\bar|\\overline|log|(?<![_{{\w])i\b(?! ?=)|{_INEQUALITY}",
    ),
    Override(
        "densities", r"\b(unnormali[sz]ed|improper) (\w+ )?(densit|prior|distribution)", r"\\(int|sum).*= 1$"
    ),
    Override("the entropy", r"\bdifferential entrop", rf"\b[Hh] ?\(.*{_INEQUALITY}"),
    Override(
        "vectors", r"^(all |here |our )?vectors (are|will be) (written as )?rows?\b", r"\^.{0,10}(T|\\top)"
    ),
    Override(
        "products", rf"^[^$]*\b(products|multiplication)\b[^$]* (are|is) (\w+ )?{_ENTRYWISE}[^$]*$", "."
    ),
    Override(
        "arithmetic",
        r"\b(arithmetic|work|working|computations|calculations)\b.*"
        r"(\bmod(ulo)? (\d|\$)|finite field|\\mathbb ?\{?F\}?_|GF\}? ?\()|^in (binary|hexadecimal"
        r"|octal)( ,|$)",
        ".",
    ),
)
# Most sentences match no trigger, so one search for their keywords avoids compiling the triggers.
_KEYWORDS = re.compile(
    r"\$(\\Phi|\\Gamma|\\pi|[EITt])[ ($]|superscripts|\\\||\\langle|part\b|floor|ceiling|integer"
    r"|iverson|convolution"
    r"|wise\b|complex|imaginary|\\mathbb ?\{?[CF]|unnormal|improper|differential|\brows?\b|\bmod|field|GF"
    r"|binary|hexadecimal|octal"
)


def iter_overrides(source: str) -> Iterator[Override]:
    """Yield the overrides that a sentence with the given `source` makes."""
    if _KEYWORDS.search(source):
        yield from (override for override in _OVERRIDES if re.search(override.trigger, source))
