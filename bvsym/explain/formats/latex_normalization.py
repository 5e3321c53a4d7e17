"""Normalize formulas to the commands that AMS LaTeX, MathJax and the MathML converter all support."""

import re
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

_SYNONYMS = {
    **dict.fromkeys(("bm", "pmb", "symbf", "mathbfit"), r"\boldsymbol"),
    **dict.fromkeys(("mathbbm", "mathds"), r"\mathbb"),
    **dict.fromkeys(("coloneqq", "coloneq"), ":="),
    **dict.fromkeys(("eqqcolon", "eqcolon"), "=:"),
    **dict.fromkeys(("textnormal", "mbox", "textup"), r"\text"),
    **dict.fromkeys(
        ("nonumber", "notag", "ensuremath", "xspace", "mathclap", "cancel", "qedhere", "nolimits"), ""
    ),
    **dict.fromkeys(("lVert", "rVert"), r"\|"),
    **dict.fromkeys(("lvert", "rvert"), "|"),
    "mathscr": r"\mathcal",
    "nicefrac": r"\frac",
    "argmin": r"\arg\min",
    "argmax": r"\arg\max",
    "gt": ">",
    "lt": "<",
}
_DECORATION = re.compile(r"\\(?:label|tag\*?|color|textcolor|hspace\*?|vspace\*?)\s*(?:\[\w*\])?\{[^{}]*\}")
_ALIGNMENT = re.compile(r"\\(begin|end)\s*\{(?:aligned|align\*?|split|gathered|alignedat)\}")
_TEXT_COMMAND = re.compile(r"\\(?:text|mbox|textrm|textnormal)\s*\{((?:[^{}$]|\$[^$]*\$)*)\}")
_UNESCAPED, _ESCAPE = r"(?<!\\)[_&#%]", r"\\\g<0>"
_PAIRS = {"(": ")", "[": "]", "{": "}"}
_TALL = re.compile(r"\\(d?frac|sum|int|prod|binom|begin|over)(?![a-z])")
_MAX_STRETCHY_TOKENS = 70  # tokens
_OPERATOR = re.compile(r"\\operatorname\s*\*\s*\{([^{}]*)\}")
_TOKEN = re.compile(r"\\(?:begin|end)\s*\{[^{}]*\}|\\[A-Za-z]+|\\?.", re.DOTALL)
_ENVIRONMENTS = frozenset({"matrix", "pmatrix", "bmatrix", "vmatrix", "Bmatrix", "cases", "array"})


def normalize_latex(latex: str) -> str:
    """Replace commands of other packages in `latex`, and remove colours, labels and row alignment."""
    normalized = _TEXT_COMMAND.sub(_normalize_text_command, _ALIGNMENT.sub("", _DECORATION.sub("", latex)))
    normalized = _OPERATOR.sub(r"\\mathop{\\mathrm{\1}}", normalized)
    depth = 0
    tokens = []
    for token in _TOKEN.findall(normalized):
        depth += token.startswith(r"\begin") - token.startswith(r"\end")
        if depth == 0 and token in ("&", r"\\") and r"\substack" not in normalized:
            tokens.append(" " if token == "&" else r"\quad ")
        else:
            tokens.append(f" {_SYNONYMS[token[1:]]} " if token[1:] in _SYNONYMS else token)
    return " ".join("".join(_size_brackets(tokens)).split())


def _size_brackets(tokens: list[str]) -> list[str]:
    r"""Size round and square brackets to their content.

    No line can break between `\\left` and `\\right`, so a long pair gets a fixed size.
    """
    sized = list(tokens)
    opened: list[int] = []
    for end, token in enumerate(tokens):
        if token in _PAIRS:
            opened.append(end)
        elif opened and token == _PAIRS[tokens[opened[-1]]]:
            start = opened.pop()
            before = tokens[start - 1] if start else ""
            inside = "".join(tokens[start:end])
            if token == "}" or re.search(r"&|\\(\\|middle|[Bb]ig)", before + inside):
                continue
            if (before == r"\left") != (tokens[end - 1] == r"\right") or before in (
                "^",
                "_",
                r"\right",
                r"\sqrt",
            ):
                continue
            if before == r"\left":
                sized[start - 1] = sized[end - 1] = " "
            if _TALL.search(inside):
                left, right = (
                    (r"\biggl", r"\biggr") if end - start > _MAX_STRETCHY_TOKENS else (r"\left", r"\right")
                )
                sized[start], sized[end] = left + tokens[start], right + token
    return sized


def _normalize_text_command(match: re.Match[str]) -> str:
    r"""Move formulas out of a `\\text` command, and escape the characters that MathJax accepts but LaTeX
    rejects.
    """
    pieces = match[1].split("$")
    pieces[::2] = [rf"\text{{{re.sub(_UNESCAPED, _ESCAPE, text)}}}" if text else "" for text in pieces[::2]]
    return " ".join(pieces)


def is_standard(latex: str) -> bool:
    """Return whether the normalized `latex` is balanced and uses only allowlisted typesetting commands."""
    closers: list[str] = []
    for token in _TOKEN.findall(latex):
        environment = token.partition("{")[2].removesuffix("}")
        if token.startswith(r"\begin") and environment in _ENVIRONMENTS:
            closers.append(rf"\end{{{environment}}}")
        elif token in ("{", r"\left"):
            closers.append("}" if token == "{" else r"\right")
        elif token in ("}", r"\right") or token.startswith(r"\end"):
            if not closers or closers.pop() != token:
                return False
        elif token in ("$", "%", "#", "\\") or (
            token[0] == "\\" and token[1:] not in _load_allowed_commands()
        ):
            return False
    return not closers and "^^" not in latex and parse_latex(latex) is not None


def parse_latex(latex: str) -> Element | None:
    """Convert the normalized `latex` to a MathML row, or return None if it is malformed."""
    try:
        return convert_to_element(latex)[0]
    except Exception:  # the converter has no common base for its errors, and raises built-in ones too
        return None


@cache
def _load_allowed_commands() -> frozenset[str]:
    return frozenset([" ", *Path(__file__).with_name("commands.txt").read_text(encoding="utf-8").split()])
