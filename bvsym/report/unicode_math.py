"""Converts LaTeX to one line of Unicode for display in a terminal."""

import re
from functools import cache
from typing import Any

from pylatexenc.latex2text import LatexNodes2Text, MacroTextSpec, get_default_latex_context_db

_SCRIPTS = {
    "^": dict(zip("0123456789+-()Tkn*", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵀᵏⁿ*", strict=True)),
    "_": dict(zip("0123456789+-ijknx", "₀₁₂₃₄₅₆₇₈₉₊₋ᵢⱼₖₙₓ", strict=True)),
}
_SCRIPT = re.compile(r"([_^])(?:\{([^{}]*)\}|(\S))")


def to_unicode(latex: str) -> str:
    latex = re.sub(r"\\(?:left|right)(?![a-z])\.?", "", latex)
    # The braces of a script are kept as text, so that its extent is still known afterwards.
    latex = re.sub(r"([_^])\{((?:[^{}]|\{[^{}]*\})*)\}", r"\1\\{\2\\}", latex)
    text = _SCRIPT.sub(_convert_script, _get_converter().latex_to_text(latex))
    text = " ".join(re.sub(r"[=≠≤≥<>]", r" \g<0> ", text).split())
    text = re.sub(r"(?<![\w)])(\d+/\w+)(?: (?=[\w‖(])|(?=[‖(]))", r"(\1) ", text)  # 1/N x reads as 1/(N x)
    return re.sub(r"(?<=[(\[]) | (?=[)\]])|(?<=π) (?=[a-z]\b)", "", text)


def _convert_script(match: re.Match[str]) -> str:
    table, text = _SCRIPTS[match[1]], (match[2] or match[3] or "").replace(" ", "")
    if all(char in table for char in text):
        return "".join(table[char] for char in text)
    return match[1] + (text if len(text) == 1 or re.fullmatch(r"\(.*\)", text) else f"({text})")


def _convert_fraction(node: Any, l2tobj: Any) -> str:
    numerator, denominator = (l2tobj.nodelist_to_text([part]).strip() for part in node.nodeargd.argnlist)
    numerator = f"({numerator})" if re.search(r" [-+] ", numerator) else numerator
    return f"{numerator}/({denominator})" if " " in denominator else f"{numerator}/{denominator}"


def _convert_root(node: Any, l2tobj: Any) -> str:
    index, radicand = (
        l2tobj.nodelist_to_text([part]).strip() if part else "" for part in node.nodeargd.argnlist
    )
    sign = {"": "√", "2": "√", "3": "∛", "4": "∜"}.get(index)
    return f"{sign}({radicand})" if sign else f"root({radicand}, {index})"


@cache
def _get_converter() -> Any:
    context = get_default_latex_context_db()
    macros = [
        MacroTextSpec("frac", _convert_fraction),
        MacroTextSpec("sqrt", _convert_root),
        MacroTextSpec("|", "‖"),
        MacroTextSpec("epsilon", "ε"),
    ]
    context.add_context_category("bvsym", prepend=True, macros=macros)
    return LatexNodes2Text(latex_context=context, strict_latex_spaces="based-on-source")
