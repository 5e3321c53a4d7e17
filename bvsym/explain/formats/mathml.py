"""Convert LaTeX to MathML Core, escaping all text."""

import html
import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from xml.etree.ElementTree import Element

from latex2mathml.symbols_parser import convert_symbol
from markupsafe import Markup

from bvsym.explain.formats.latex_normalization import is_standard, normalize_latex, parse_latex

# Links, styles and colours are left out: the page's own colours must work in light and dark.
_ATTRIBUTES = frozenset(
    ("accent", "accentunder", "columnalign", "displaystyle", "fence", "form", "largeop", "linethickness")
) | {
    "class",
    "lspace",
    "mathvariant",
    "maxsize",
    "minsize",
    "movablelimits",
    "rspace",
    "scriptlevel",
    "stretchy",
    "width",
}
_ACCENTS = {"^": "ˆ\u0302", "∼": "˜\u0303", "¯": "¯‾", "―": "¯‾"}  # over one letter, and over several
_BREAK_OPERATORS = frozenset("+−=≔≤≥<>≈⪰⪯")
_OPENERS = frozenset("([{,;")
_UNSPACED_OPERATORS = frozenset("‖|/⊤∇∂′")
_ESCAPED = re.compile(r"\\([_&#%{}])")
_CHARACTER_FIXES = str.maketrans("~⋿", "∼𝖤")
_MIN_BREAKABLE_LENGTH = 24  # characters of LaTeX, below which a formula is kept on one line
_UNSPACED = {"lspace": "0", "rspace": "0"}


@lru_cache(maxsize=4096)
def render_mathml(latex: str, display: bool = False) -> Markup:
    """Render `latex` as MathML fragments with line breaks between, or as source code if it is malformed."""
    row = parse_latex(normalize_latex(latex).replace(":=", r"\coloneq "))
    if row is None:
        return Markup("<code>{}</code>").format(latex.removeprefix("{}"))
    for element in row.iter():
        _normalize_element(element)
    for element in row.iter():
        _adjust_spacing(element)
    pieces = [""]
    for element in row:
        if element.get("form") == "infix" and element.text in _BREAK_OPERATORS:
            pieces.append("")
        pieces[-1] += _serialize_element(element)
        if element.get("width") in ("1em", "2em"):
            pieces.append("")
    if len(pieces) > 1 and (len(latex) < _MIN_BREAKABLE_LENGTH or (len(pieces) == 2 and not display)):
        pieces = ["".join(pieces)]
    opening = '<math displaystyle="true">' if display else "<math>"
    return Markup("<wbr>".join(f"{opening}{piece}</math>" for piece in pieces))


def _normalize_element(element: Element) -> None:
    """Correct the converter's output for `element`, and replace features that MathML Core lacks."""
    content = element.text or ""
    element.attrib.pop("class", None)
    if element.tag == "menclose" and element.get("notation") == "box":
        element.tag, element.attrib = "mrow", {"class": "boxed"}
    if element.tag in ("mi", "mo") and content.startswith("\\") and is_standard(content):
        code = convert_symbol(content)
        content = chr(int(code, 16)) if code else content[1:]
    content = re.sub(r"&#x[0-9A-F]+;", lambda entity: html.unescape(entity[0]), content)
    content = _ESCAPED.sub(r"\1", content) if element.tag == "mtext" else content.translate(_CHARACTER_FIXES)
    if element.tag == "mi" and len(content) == 1 and _is_operator(content):
        element.tag = "mo"
    if element.get("mathvariant", "normal") != "normal":
        variant = element.attrib.pop("mathvariant")
        content = "".join(_apply_variant(character, variant) for character in content)
    element.text = content


def _is_operator(character: str) -> bool:
    return character == ":" or (unicodedata.category(character) == "Sm" and character not in "∞∂∇′")


def _adjust_spacing(parent: Element) -> None:
    """Apply TeX's spacing rules to the children of `parent`."""
    if parent.tag == "mover" and len(parent) == 2 and parent[1].text in _ACCENTS:
        parent.set("accent", "true")
        wide = len([*parent[0].itertext()]) > 1
        parent[1].set("stretchy", str(wide).lower())
        parent[1].text = _ACCENTS[parent[1].text][wide]
    if parent.tag in ("msub", "msubsup") and parent[0].text in ("∑", "∏"):
        parent.tag = "munder" if parent.tag == "msub" else "munderover"
    if parent.tag in ("msub", "msup", "msubsup", "munder", "munderover"):
        for script in parent[1:]:
            for operator in script.iter("mo"):
                operator.attrib |= _UNSPACED
    after_operand = False
    for element in parent:
        content = element.text or ""
        if element.tag in ("mi", "mo") and len(content) > 1 and content.isalpha():
            element.tag = "mo"
            element.attrib = {"lspace": "0.12em", "rspace": "0.06em", **element.attrib}
        elif element.tag == "mo" and content in _UNSPACED_OPERATORS:
            element.attrib |= _UNSPACED
        elif element.tag == "mo" and content in _BREAK_OPERATORS:
            element.set("form", "infix" if after_operand or content not in "+−" else "prefix")
        if element.tag != "mspace":
            after_operand = content not in _BREAK_OPERATORS | _OPENERS and element.get("form") != "prefix"


def _serialize_element(element: Element) -> str:
    attributes = "".join(
        f' {name}="{html.escape(value)}"' for name, value in element.items() if name in _ATTRIBUTES
    )
    content = html.escape(element.text or "") + "".join(map(_serialize_element, element))
    return f"<{element.tag}{attributes}>{content}</{element.tag}>"


def _apply_variant(character: str, variant: str) -> str:
    """Map `character` to the Unicode mathematical alphabet `variant`, if it has a code point there."""
    name = re.sub(r"LATIN |GREEK |LETTER |LUNATE ", "", unicodedata.name(character, ""))
    alphabet = variant.upper().replace("BOLD-", "BOLD ")
    upright = alphabet.removesuffix(" ITALIC")  # digits have no italics
    for prefix in (f"MATHEMATICAL {alphabet}", alphabet, f"MATHEMATICAL {upright}"):
        with suppress(KeyError):
            return unicodedata.lookup(f"{prefix} {name}")
    return character
