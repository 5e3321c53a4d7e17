"""Notational conventions that a sentence states for the rest of the document."""

import re

from bvsym.elaboration.prose.cues import Cue
from bvsym.elaboration.prose.lexicon import Modality
from bvsym.elaboration.prose.sentences import Sentence
from bvsym.elaboration.prose.words import WORD_TOKEN
from bvsym.elaboration.symbols import names
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node

_DEPENDENCE_PATTERN = (
    r"\$ (, )?((which|itself|also|now|implicitly|does) )*(depends?( \w+ly)? on|(is"
    r"|be) a (\w+ )?function of|varies with)"
    r" (\w+ ){0,3}\$( (,|and) \$)*"
)
_BASES = {"two": "2", "binary": "2", "bits": "2", "ten": "10", "decimal": "10", "common": "10"}
_NATURAL_BASES = ("natural", "nats", "e")
_BASE_PATTERN = (
    r"\bbase (?:is |of the \w+ is )?(\d+|two|ten|e\b|\$)|\b(natural|binary|decimal|common) log"
    r"|\b(?:measur\w+|work\w*|express\w*|entrop\w+|information)\b.*\bin (bits|nats)\b"
)
_ROLES = {"scale": "scale", "standard deviation": "deviation", "sd": "deviation", "precision": "precision"}
_ROLE = "(scale|standard deviation|sd|precision)"
_SCALE_DENSITY_PATTERN = r"(Gamma|Exp)\}? ?\([^$]*\)\$ .*(e\^|exp).{0,8}-\s*([a-z] ?/|\\frac ?\{[a-z]\})"
_ROLE_PATTERN = (
    rf"\b(?:second|last) (?:argument|parameter) (?:\w+ ){{0,4}}?(?:is|denotes|being)"
    rf" (?:the |a |its )?{_ROLE}\b"
    rf"|\bshape\W*(?:and )?(scale) (?:param|form|conv)|\b{_ROLE} paramete?ri[sz]ation"
    rf"|\bparamete?ri[sz]\w+ (?:\w+ ){{0,3}}(?:by|with) (?:\w+ ){{0,4}}?{_ROLE}\b"
)


def find_parameter_convention(sentence: Sentence) -> str | None:
    """Return the role that `sentence` gives the last parameter of distributions without naming a symbol."""
    for value, role in sentence.parameter_roles.items():  # "we write $N(m, s)$ for ... with deviation $s$"
        pattern = rf"\$[^$~=]*, ?{re.escape(to_latex(value))} ?\)\$ (for|denotes|is|has)\b"
        if role in _ROLES.values() and re.search(pattern, sentence.source):
            return role
    if "density" in sentence.text and re.search(_SCALE_DENSITY_PATTERN, sentence.source):
        return "scale"
    match = sentence.has_cue(Cue.DESCRIBES_PARAMETERS) and re.search(_ROLE_PATTERN, sentence.text)
    return _ROLES[match[match.lastindex or 0]] if match else None


def has_unparsed_parameters(sentence: Sentence) -> bool:
    """Return whether `sentence` describes the parameters of a distribution in words that were not parsed."""
    is_parsed = set(sentence.parameter_roles.values()) & {*_ROLES.values(), "rate"}
    has_mean = "mean" not in sentence.parameter_roles.values() and re.search(
        r"(Exp|Gamma).*\bwhere \$[^$]*\$ is the (expected|average|mean)", sentence.source
    )
    return bool(has_mean or sentence.has_cue(Cue.DESCRIBES_PARAMETERS)) and not (
        is_parsed or find_parameter_convention(sentence)
    )


def find_dependence(sentence: Sentence) -> tuple[Node, tuple[Node, ...]] | None:
    """Return the h and the w of "h depends on w", if `sentence` says that."""
    match = re.search(_DEPENDENCE_PATTERN, sentence.text)
    heads = [formula.head for formula, _ in sentence.formulas]
    if not match or sentence.modality is Modality.DENIED or len(heads) != sentence.text.count("$"):
        return None
    first = sentence.text.count("$", 0, match.start())
    subject, *variables = heads[first : first + match[0].count("$")]
    items = tuple(item for variable in variables if variable for item in names.get_items(variable))
    return (subject, items) if subject and names.parse_identifier(subject) else None


def find_log_base(sentence: Sentence) -> Node | None:
    """Return the base of logarithms that `sentence` states, or None if it states none or several."""
    text, formulas_latex = sentence.text, [formula.formula.latex for formula, _ in sentence.formulas]
    mentions_log = "log" in text or any(r"\log" in latex for latex in formulas_latex)
    if not (mentions_log or "bits" in text or "nats" in text):
        return None
    bases = set()
    for match in re.finditer(_BASE_PATTERN, text):
        word = match[match.lastindex or 0]
        if word == "$":
            word = formulas_latex[text.count("$", 0, match.end() - 1)]
        bases.add("e" if word in _NATURAL_BASES else _BASES.get(word, word))
    if r"\log" in formulas_latex:  # "we write log for log_2"
        bases.update(re.findall(r"\\log ?_ ?\{?(\d+)", " ".join(formulas_latex)))
    base = bases.pop() if len(bases) == 1 else ""
    if base == "e":
        return tree.Symbol(WORD_TOKEN, base)
    return tree.Number(WORD_TOKEN, base) if base.isdigit() and int(base) > 1 else None
