"""Respell the LaTeX of generated terms in the notation of the author."""

import re

_TRANSPOSE_MARK = r"\\top|\\intercal|\\(?:mathsf|mathrm|text|textsf|sf|rm)\s*(?:\{\s*T\s*\}|T)|T(?![A-Za-z])"
_UPRIGHT = r"\\(?:mathrm|operatorname|text|textrm|mathsf|mbox)\s*\{\s*(?:%s)\s*\}"

# For each operator: how `to_latex` prints it, and the spellings that authors use.
_SPELLINGS = {
    r"\^T(?![A-Za-z])": rf"\^\s*(?:\{{+\s*(?:{_TRANSPOSE_MARK})\s*\}})|\^\s*(?:{_TRANSPOSE_MARK})",
    r"\\mathbb\{E\}": r"\\(?:mathbb|mathrm|mathbf|mathsf|operatorname|text)\s*\{\s*E\s*\}"
    r"|(?<![\\\w{])E(?=\s*(?:\\left\s*)?\[)",
    r"\\mathrm\{Tr\}": _UPRIGHT % "[Tt]r(?:ace)?",
    r"\\mathrm\{Var\}": _UPRIGHT % "Var" + r"|\\mathbb\s*\{V\}",
    r"\\mathrm\{Cov\}": _UPRIGHT % "[Cc]ov",
    r"\\log": r"\\(?:log|ln)(?![a-z_])",
}
_PARTIAL_DERIVATIVE = re.compile(r"\\frac\{\\partial\}\{\\partial ((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})+)\}")
_DERIVATIVE_STYLE = re.compile(r"\\nabla|\\partial|\\frac\s*\{\s*d")


def adopt_notation(latex: str, source: str) -> str:
    """Spell each operator in `latex` like its first occurrence in the author's LaTeX `source`."""
    for printed, spellings in _SPELLINGS.items():
        if match := re.search(spellings, source):
            spelling = match[0] + "}" * (match[0].count("{") - match[0].count("}"))
            latex = re.sub(printed, spelling.replace("\\", r"\\"), latex)
    style = _DERIVATIVE_STYLE.search(source)
    if style and style[0] != r"\partial":
        latex = _PARTIAL_DERIVATIVE.sub(
            r"\\nabla_{\1}" if style[0] == r"\nabla" else r"\\frac{d}{d \1}", latex
        )
    return latex
