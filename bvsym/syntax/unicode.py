"""Conversion of Unicode mathematics to LaTeX."""

import unicodedata
from collections.abc import Sequence
from functools import cache

from bvsym.documents.model import Token
from bvsym.documents.tex.tokenizer import tokenize_text
from bvsym.syntax.symbol_tables import GREEK

_SIGNS = r"""
    −-  –-  ‐-  ‑-  ×\times  ·\cdot  ⋅\cdot  ∙\cdot  •\cdot  ∗*  ⋆*  ÷/  ∕/  ⁄/  ±\pm  ∓\mp  ⊙\odot
    ⊗\otimes  ∘\circ  ≤\le  ≥\ge  ⩽\le  ⩾\ge  ≠\neq  ≈\approx  ≃\simeq  ≡\equiv  ≔\coloneqq
    ≜\triangleq  ≝\triangleq  ∼\sim  ∝\propto  ⪯\preceq  ⪰\succeq  ≼\preceq  ≽\succeq  ≺\prec
    ≻\succ  ≪\ll  ≫\gg  ∈\in  ∉\notin  ⊂\subset  ⊆\subseteq  ∪\cup  ∩\cap  ⊥\perp  ⟂\perp  ⫫\perp
    ⊤\top  ⊺\top  †\dagger  ′'  ’'  ″''  ∑\sum  ∏\prod  ∫\int  ∂\partial  ∇\nabla  ∞\infty  √\surd
    ‖\|  ∥\|  ∣|  ⟨\langle  ⟩\rangle  ⌊\lfloor  ⌋\rfloor  ⌈\lceil  ⌉\rceil  …\dots  ⋯\dots  ⋮\dots
    →\to  ←\gets  ↦\mapsto  ⇒\Rightarrow  ⟹\Rightarrow  ⇔\iff  ⟺\iff  ∀\forall  ∃\exists
    ∴\therefore  ℓ\ell  ε\varepsilon  ϵ\epsilon  φ\varphi  ϕ\phi  ϑ\vartheta  λ\lambda  Λ\Lambda
    µ\mu  ∆\Delta  ½\frac12  ¼\frac14
"""
_SPELLINGS = {entry[0]: entry[1:] for entry in _SIGNS.split()}
_ACCENTS = {
    "\u0302": "hat",
    "\u0303": "tilde",
    "\u0304": "bar",
    "\u0305": "bar",
    "\u0307": "dot",
    "\u20d7": "vec",
}
_FONTS = {
    "DOUBLE-STRUCK": "mathbb",
    "SCRIPT": "mathcal",
    "FRAKTUR": "mathfrak",
    "BOLD": "bm",
    "SANS": "mathsf",
}
_SCRIPTS = {"<super>": "^", "<sub>": "_"}


@cache
def _convert_character(character: str) -> tuple[str, str]:
    """Return the script marker (`^`, `_` or "") and the LaTeX of `character`."""
    if character.isascii() or character in _SPELLINGS:
        return "", _SPELLINGS.get(character, character)
    name = unicodedata.name(character, "")
    tag, *codes = unicodedata.decomposition(character).split() or [""]
    if tag in (*_SCRIPTS, "<font>", "<wide>") and len(codes) == 1:
        latex = _convert_character(chr(int(codes[0], 16)))[1]
        font = next((command for word, command in _FONTS.items() if word in name), None)
        return _SCRIPTS.get(tag, ""), f"\\{font}{{{latex}}}" if tag == "<font>" and font else latex
    if len(codes) == 1 and tag[0] != "<" and (accent := _ACCENTS.get(chr(int(codes[0], 16)))):
        return "", f"\\{accent}{{{_convert_character(chr(int(tag, 16)))[1]}}}"
    letter = name.rpartition(" ")[2]
    letter = letter.title() if "CAPITAL" in name else letter.lower()
    return "", "\\" + letter if name.startswith("GREEK") and letter in GREEK else character


def convert_unicode(tokens: Sequence[Token]) -> Sequence[Token]:
    if all(token.text.isascii() for token in tokens):
        return tokens
    result: list[Token] = []
    script = ""
    for token in tokens:
        text = token.text
        if text in _ACCENTS and result:
            result.insert(-1, token._replace(text="\\" + _ACCENTS[text]))
            continue
        before, (script, latex) = script, _convert_character(text) if len(text) == 1 else ("", text)
        if script:
            latex = f"{latex}}}" if script == before and result.pop() else f"{script}{{{latex}}}"
        result += (
            [token] if latex == text else [token._replace(text=part.text) for part in tokenize_text(latex)]
        )
    return result
