"""Split text into TeX tokens, dropping comments and verbatim text."""

import re
from collections.abc import Iterator

from bvsym.documents.model import Source, Token

PARAGRAPH = r"\par"
DIRECTIVE = "%bvsym"  # placed just after the colon; the declaration runs to the end of that line

_TOKEN_TEXT = {"space": " ", "paragraph": PARAGRAPH, "directive": DIRECTIVE}
_TOKEN = re.compile(
    r"""
      (?P<plain> [^\\%\ \t\n<] )
    | (?P<hidden>
          \\begin\{(?P<code> [vV]erbatim\*? | lstlisting | minted | comment | alltt | filecontents\*?
                           | S(?:input|output) | pycode | tikzpicture )\} (?s:.*?) (?:\\end\{(?P=code)\}|\Z)
        | \\(?:verb\*?|lstinline) (?P<mark>[^\sA-Za-z{\[]) .*? (?:(?P=mark)|$)
        | \\(?:url|href|lstinline|Sexpr|mintinline\{\w+\}) \{ [^}\n]*+ \}?
        | ^<<.*>>= (?s:.*?) (?:^@|\Z) )
    | (?P<command> \\[A-Za-z]+ | \\[^\n] | < )
    | (?P<paragraph> [ \t]*+ \n (?:[ \t]*+\n)+ [ \t]* )
    | (?P<space> [ \t]++ \n? [ \t]* | \n [ \t]* | \\$ )
    | %++ [^\S\n]*+ bvsym [^\S\n]*: (?P<directive> .* )
    | % .* (?:\n (?![ \t]*\n) [ \t]*)?
    """,
    re.VERBOSE | re.MULTILINE,
)


def tokenize_source(source: Source, start: int = 0, end: int | None = None) -> Iterator[Token]:
    return tokenize_span(source.text[start:end], source, start)


def tokenize_span(text: str, source: Source, start: int) -> Iterator[Token]:
    """Tokenize `text`, with positions as if it stood in `source` at offset `start`."""
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup
        if kind == "plain" or kind == "command":
            yield Token(match[0], source, start + match.start())
        elif kind in _TOKEN_TEXT:
            yield Token(_TOKEN_TEXT[kind], source, start + match.start(kind))


def tokenize_text(text: str) -> tuple[Token, ...]:
    """Tokenize a macro body. The tokens get their positions when the macro is expanded."""
    return tuple(tokenize_source(Source("", text)))
