"""Parse definitions of commands and environments, and supply defaults for common undefined commands."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from bvsym.documents.model import Macro, Token, join_tokens
from bvsym.documents.tex.token_stream import TokenStream
from bvsym.documents.tex.tokenizer import DIRECTIVE, tokenize_text

type MacroTable = dict[str, Macro]

# Marks a command that `\let` has copied, so that a later definition of its name does not reach it.
NO_EXPAND_PREFIX = "\0"

# Redefinitions of these commands only change the layout, so they are ignored.
_STRUCTURAL = re.compile(
    r"\\(left|right|begin|end|item|label|tag|ref|eqref|input|include|par|[][()\\]|(sub)*section|chapter"
    r"|paragraph|frametitle|underbrace|overbrace|(begin|end)\{(proof|equation|align|frame|document)\*?\})"
)
# A definition that uses these TeX internals is ignored; the command keeps its default meaning, if any.
_INTERNALS = re.compile(
    r"\\(@|[A-Za-z]+@|(mathpalette|mathchoice|ooalign|setbox|sbox|vcenter|raisebox|rotatebox|scalebox"
    r"|csname|expandafter|futurelet|tikz|rlap|mathaccent|stackon)\b)"
)

# Defaults for commands that have no visible definition, as when a site generator defines them.
_DEFAULT_MACROS = {
    **{name: rf"\mathbb{{{name[0]}}}" for name in ("R", "RR", "Reals", "N", "NN", "Z", "E", "EE", "PP")},
    **{name: rf"\operatorname{{{name}}}" for name in ("Bias", "bias", "MSE", "RSS", "KL")},
    "reals": r"\mathbb{R}",
    "Prob": r"\mathbb{P}",
    "T": r"\top",
    "utilde": r"\mathbf{#1}",
    "given": r"\mid",
    "eps": r"\varepsilon",
    "dd": r"\mathrm{d}",
    "pdv": r"\frac{\partial #1}{\partial #2}",
    "dv": r"\frac{\mathrm{d} #1}{\mathrm{d} #2}",
}
# Names that combine a letter and a decoration, such as `\betahat` and `\bfX`. `\bx` is ambiguous.
_DECORATIONS = {
    "hat": "hat",
    "bar": "bar",
    "tilde": "tilde",
    "bf": "mathbf",
    "bm": "mathbf",
    "cal": "mathcal",
}
_GREEK = "alpha|beta|gamma|delta|epsilon|theta|lambda|mu|pi|rho|sigma|tau|phi|Sigma"
_DECORATED_NAMES = [
    re.compile(
        pattern.format(
            decoration="(?P<decoration>" + "|".join(_DECORATIONS) + ")",
            letter=f"(?P<letter>[A-Za-z]|{_GREEK})",
        )
    )
    for pattern in (r"\\{decoration}{letter}", r"\\(?!hbar){letter}{decoration}")
]
_DEFAULT_DELIMITERS = {"norm": (r"\lVert", r"\rVert"), "abs": (r"\lvert", r"\rvert")}


def parse_macro_body(body: str) -> Macro:
    """Return a macro whose argument count is the highest `#n` in `body`, as in KaTeX."""
    return Macro(tokenize_text(body), max(map(int, re.findall(r"#(\d)", body)), default=0))


@lru_cache(maxsize=4096)
def get_default_macro(command: str) -> Macro | None:
    if body := _DEFAULT_MACROS.get(command[1:]):
        return parse_macro_body(body)
    if pair := _DEFAULT_DELIMITERS.get(command[1:]):
        return Macro(tokenize_text("#1"), 1, delimiters=(tokenize_text(pair[0]), tokenize_text(pair[1])))
    for pattern in _DECORATED_NAMES:
        if match := pattern.fullmatch(command):
            letter = "\\" * (len(match["letter"]) > 1) + match["letter"]
            return parse_macro_body(rf"\{_DECORATIONS[match['decoration']]}{{{letter}}}")
    return None


def _store_macro(table: MacroTable, name: str, macro: Macro) -> None:
    if not (_STRUCTURAL.fullmatch(name) or _INTERNALS.search(join_tokens(macro.body))):
        table[name] = replace(macro, body=tuple(token for token in macro.body if token.text != DIRECTIVE))


def _parse_command_name(stream: TokenStream, command: Token) -> str:
    """Parse the name being defined. A package-internal name, which contains `@`, yields the unusable "@"."""
    name = stream.read_name(command)
    if name.isalpha() and len(name) > 1:  # MathJax accepts `\newcommand{name}`
        return f"\\{name}"
    if name == r"\@" or stream.accept_token("@", skip_spaces=False):
        while (token := stream.pop_token()) and (token.text.isalpha() or token.text == "@"):
            pass
        stream.push_tokens([token] if token else [])
        return "@"
    return name


def _parse_signature(stream: TokenStream) -> tuple[int, tuple[Token, ...] | None]:
    count, default = join_tokens(stream.read_optional_argument() or []), stream.read_optional_argument()
    return int(count) if re.fullmatch("[0-9]", count) else 0, None if default is None else tuple(default)


def _parse_new_command(stream: TokenStream, command: Token, table: MacroTable) -> None:
    stream.accept_token("*")
    stream.read_optional_argument("<", ">")
    name = _parse_command_name(stream, command)
    count, default = _parse_signature(stream)
    macro = Macro(tuple(stream.read_argument(command)), count, default)
    if command.text != r"\providecommand" or name not in table:
        _store_macro(table, name, macro)


def _parse_document_command(stream: TokenStream, command: Token, table: MacroTable) -> None:
    name, signature = _parse_command_name(stream, command), stream.read_name(command).replace(" ", "")
    body = tuple(stream.read_argument(command))
    if match := re.fullmatch(r"(?:O\{(.*)\})?(m*)", signature):
        default = None if match[1] is None else tokenize_text(match[1])
        _store_macro(table, name, Macro(body, len(match[2]) + (default is not None), default))
    else:
        _store_macro(table, name, Macro((command,)))


def _parse_def(stream: TokenStream, command: Token, table: MacroTable) -> None:
    name = _parse_command_name(stream, command)
    parameters = join_tokens(stream.read_until("{", command)).replace(" ", "")
    body = tuple(stream.read_until("}", command))
    separators = tuple(re.split(r"#\d", parameters))
    if len(separators) <= 10 and all(len(tokenize_text(separator)) < 2 for separator in separators):
        _store_macro(
            table, name, Macro(body, len(separators) - 1, separators=separators if any(separators) else ())
        )
    else:
        _store_macro(table, name, Macro((_prevent_expansion(command),)))


def _prevent_expansion(token: Token) -> Token:
    return token._replace(text=NO_EXPAND_PREFIX + token.text) if token.text[0] == "\\" else token


def _parse_let(stream: TokenStream, command: Token, table: MacroTable) -> None:
    name = _parse_command_name(stream, command)
    stream.accept_token("=")
    target = stream.pop_nonspace_token()
    if target is None or target.text in (r"\relax", r"\undefined", r"\@"):
        table.pop(name, None)
    else:
        _store_macro(table, name, table.get(target.text) or Macro((_prevent_expansion(target),)))


def _parse_math_operator(stream: TokenStream, command: Token, table: MacroTable) -> None:
    stream.accept_token("*")
    name = _parse_command_name(stream, command)
    _store_macro(
        table,
        name,
        Macro((*tokenize_text(r"\operatorname{"), *stream.read_argument(command), *tokenize_text("}"))),
    )


def _parse_paired_delimiter(stream: TokenStream, command: Token, table: MacroTable) -> None:
    name = _parse_command_name(stream, command)
    extended = command.text.endswith("X")
    count = _parse_signature(stream)[0] if extended else 1
    pair = tuple(stream.read_argument(command)), tuple(stream.read_argument(command))
    body = tuple(stream.read_argument(command)) if extended else tokenize_text("#1")
    _store_macro(table, name, Macro(body, count, delimiters=pair))


def _parse_math_alphabet(stream: TokenStream, command: Token, table: MacroTable) -> None:
    name = _parse_command_name(stream, command)
    _, _, series, _ = (stream.read_name(command) for _ in range(4))
    if series.startswith("b") and name not in (r"\mathcal", r"\mathbb"):
        _store_macro(table, name, parse_macro_body(r"\boldsymbol{#1}"))


def _parse_new_environment(stream: TokenStream, command: Token, table: MacroTable) -> None:
    stream.accept_token("*")
    stream.read_optional_argument("<", ">")
    name = stream.read_name(command)
    count, default = _parse_signature(stream)
    opening, closing = tuple(stream.read_argument(command)), tuple(stream.read_argument(command))
    if not _INTERNALS.search(join_tokens(opening + closing)):
        _store_macro(table, rf"\begin{{{name}}}", Macro(opening, count, default))
        _store_macro(table, rf"\end{{{name}}}", Macro(closing))


DEFINITION_PARSERS: dict[str, Callable[[TokenStream, Token, MacroTable], None]] = {
    **dict.fromkeys((r"\newcommand", r"\renewcommand", r"\providecommand"), _parse_new_command),
    **dict.fromkeys((r"\DeclareRobustCommand", r"\newrobustcmd"), _parse_new_command),
    **{
        rf"\{verb}DocumentCommand": _parse_document_command for verb in ("New", "Renew", "Provide", "Declare")
    },
    **dict.fromkeys((r"\def", r"\gdef", r"\edef", r"\xdef"), _parse_def),
    **dict.fromkeys((r"\DeclarePairedDelimiter", r"\DeclarePairedDelimiterX"), _parse_paired_delimiter),
    **dict.fromkeys((r"\newenvironment", r"\renewenvironment"), _parse_new_environment),
    r"\let": _parse_let,
    r"\DeclareMathOperator": _parse_math_operator,
    r"\DeclareMathAlphabet": _parse_math_alphabet,
}
