"""Read the macros of a MathJax or KaTeX configuration from a script, without executing it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bvsym.documents.tex.macro_definitions import MacroTable, parse_macro_body
from bvsym.documents.tex.tokenizer import tokenize_text

_MACRO_OBJECT = re.compile(r"""\b[Mm]acros["']?\s*[:=]\s*\{""")
_STRING = r"""(?:String\.raw|r)?(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`[^`]*+`)"""
_SEPARATOR = r"(?:[\s,]|//.*|\#.*|/\*(?s:.{0,2000}?)\*/)*+"
_ENTRY = re.compile(
    rf"""{_SEPARATOR} (?P<name> \w++ | {_STRING} ) \s* : \s* (?:
        (?P<body> {_STRING} )
      | \[ \s* (?P<list_body> {_STRING} ) [\s,\d]*+ (?P<default> {_STRING} )? [\s,]* \]
      | [^,\n]*+
    )""",
    re.VERBOSE,
)


def parse_script_macros(script: str) -> MacroTable:
    """Return the macros of each `macros: {name: "body", name: ["body", count, "default"]}` in `script`."""
    table: MacroTable = {}
    for entry in _iterate_entries(script):
        if body := entry["body"] or entry["list_body"]:
            name = entry["name"] if entry["name"].isidentifier() else _parse_string(entry["name"])
            default = tokenize_text(_parse_string(entry["default"])) if entry["default"] else None
            macro = parse_macro_body(_parse_string(body))
            table["\\" + name.lstrip("\\")] = replace(macro, default=default)
    return table


def _iterate_entries(script: str) -> Iterator[re.Match[str]]:
    offset = 0
    while start := _MACRO_OBJECT.search(script, offset):
        offset = start.end()
        while entry := _ENTRY.match(script, offset):
            yield entry
            offset = entry.end()


def _parse_string(literal: str) -> str:
    quoted = literal.removeprefix("String.raw").removeprefix("r")
    return re.sub(r"""\\([\\"'])""", r"\1", quoted[1:-1]) if quoted == literal else quoted[1:-1]
