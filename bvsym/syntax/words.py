"""Classification of runs of italic letters: products, words, or remnants of corrupted commands."""

import re

from bvsym.documents.model import Token
from bvsym.syntax import symbol_tables

MAX_WORD_LENGTH = 16

# A program that reads \f, \t, \b, \n, \r, \a or \v as a control character leaves the command's tail behind.
_COMMANDS = """frac text textbf textit textrm begin boldsymbol bar beta binom approx argmin argmax alpha right
    rightarrow rho rangle neq nabla nonumber top theta tau times tilde vec varepsilon varphi forall"""
_COMMANDS_BY_SUFFIX = {command[1:]: command for command in _COMMANDS.split()}
_SUFFIXES_BEFORE_BRACE = {"rac", "ext", "ar", "ec"}
_SUFFIXES_AFTER_WHITESPACE = {"eq": "\n", "ho": "\n", "op": "\t", "au": "\t"}
_OPERATOR_NAMES = {*symbol_tables.OPERATORS, *symbol_tables.REDUCTIONS}
_PRONOUNCEABLE = re.compile(r"(?=.*[aeiou])[A-Za-z][a-z]+")
_SUM_OF_SQUARES = re.compile(r"(SS|MS)(Tr|[A-Za-z][a-z]{2,})")
_INDICES = re.compile(r"[i-n]+|[a-e]+|[p-z]+")


def diagnose_corruption(run: str, token: Token, before: str, following: str) -> str | None:
    """Return an error message if `run` is the remnant of a command, given the text `before` and `following`
    it.
    """
    if command := _COMMANDS_BY_SUFFIX.get(run):
        broken = (
            token.source.text[token.offset - 1 : token.offset] == _SUFFIXES_AFTER_WHITESPACE.get(run)
            or before == "^{ "
        )
        if (following == "{" or run not in _SUFFIXES_BEFORE_BRACE) and (
            broken or run not in _SUFFIXES_AFTER_WHITESPACE
        ):
            return f"`{run}` looks like the tail of `\\{command}`: the formula is damaged"
    if len(run) > 2 and run in symbol_tables.GREEK:
        return f"`{run}` lacks its backslash"
    return None


def describe_unknown_command(command: str) -> str:
    for suffix, original in _COMMANDS_BY_SUFFIX.items():
        if (
            len(suffix) > 2
            and command.endswith(suffix)
            and command.removesuffix(suffix) in symbol_tables.WORD_COMMANDS
        ):
            return f"`{command}` ends in the tail of `\\{original}`: the formula is damaged"
    return f"`{command}` is not a command that bvsym knows"


def is_word(run: str, is_complete: bool, following: str, in_subscript: bool) -> bool:
    """Return whether `run` is a name rather than a product.

    `is_complete` is false if letters directly precede it.
    """
    if run in _OPERATOR_NAMES or run in symbol_tables.NAMES:
        applied = following in ("(", "[", r"\left", r"\{", r"\big", r"\Big", "_", "^")
        if len(run) < 3 and run.isupper():
            return is_complete and following in ("(", "_", r"\left")
        if len(run) < 3:
            return is_complete and ((run == "ln" and not in_subscript) or following in ("(", "[", r"\left"))
        return is_complete or applied
    if not is_complete:
        return False
    if _SUM_OF_SQUARES.fullmatch(run):
        return True
    if in_subscript and len(run) > 2 and run.isupper():
        return run not in "ABCDE UVWXYZ"
    long_enough = len(run) > (2 if in_subscript else 4)
    return long_enough and bool(_PRONOUNCEABLE.fullmatch(run)) and not _INDICES.fullmatch(run)


def to_plain_text(latex: str) -> str:
    """Strip the markup from the remark `latex`."""
    text = re.sub(r"\\(?:eq|c|C|auto)?ref\{([^{}]*)\}", r"(\1)", latex)
    text = re.sub(r"\\(?:text)?color\{[^{}]*\}|\\eqno|\\triangleright", "", text)
    text = re.sub(r"\\end\{\w+\*?\}|\\(?:[bB]ig+|left|right)\b", "", text)
    text = re.sub(
        r"\\(?:bm|boldsymbol|text[a-z]*|math[a-z]+|mbox|operatorname|rm|tiny|scriptsize|small)\b|[{}$&]",
        "",
        text,
    )
    return " ".join(re.sub(r"\\q?quad|\\[,;:! ]|~", " ", text).split())


def extract_citations(latex: str) -> tuple[str, ...]:
    matches = re.findall(
        r"\\(?:eq|c|C|auto)?ref\{([^{}]*)\}|(?<![\w}])\((\d[\d.]*[a-z]?|\*+|\\ast|\\star)\)", latex
    )
    return tuple(label or number for label, number in matches)
