"""Read macros, and the names of files that define macros, from front matter or a configuration file."""

import re
from collections.abc import Iterator

lazy import yaml

from bvsym.documents.files import MARKDOWN_SUFFIXES, SCRIPT_SUFFIXES, TEX_SUFFIXES
from bvsym.documents.model import Token
from bvsym.documents.reader_state import ReaderState
from bvsym.documents.readers.latex import LatexReader
from bvsym.documents.readers.scripts import parse_script_macros
from bvsym.documents.tex.macro_definitions import parse_macro_body
from bvsym.documents.tex.tokenizer import DIRECTIVE, tokenize_text

MAX_YAML_CHARACTERS = 200_000
_MAX_YAML_VALUES = 50_000  # YAML aliases can expand exponentially.
_MACRO_KEYS = ("math", "macros", "Macros")
_HEADER_KEYS = (
    *("header-includes", "include-in-header", "include-before-body", "in_header", "before_body"),
    *("extra_javascript", "auto_append"),
)
_ANY_KEY = re.compile(rf"\b(?:{'|'.join(_MACRO_KEYS + _HEADER_KEYS)})[\"']?:")


def read_yaml_macros(state: ReaderState, text: str, origin: Token) -> list[str]:
    """Define the macros in the YAML `text`, and return the names of the local files that it includes."""
    if not _ANY_KEY.search(text):
        return []
    try:
        # BaseLoader constructs only strings, lists and dictionaries.
        settings = yaml.load(text[:MAX_YAML_CHARACTERS], yaml.BaseLoader)
    except yaml.YAMLError, RecursionError:
        state.builder.add_notice("invalid YAML: the macros in these settings are not read", origin.position)
        return []
    leaves = list(_iterate_leaves(settings))
    docs_directory = dict(leaves).get(("docs_dir",), "docs")
    file_names = []
    for keys, value in leaves:
        if not any(key in _HEADER_KEYS for key in keys):
            if name := _get_macro_name(keys):
                state.macros.table["\\" + name.lstrip("\\")] = parse_macro_body(value)
        elif not value.lower().endswith((*TEX_SUFFIXES, *MARKDOWN_SUFFIXES, *SCRIPT_SUFFIXES)):
            state.macros.table.update(parse_script_macros(value))
            tokens = (origin._replace(text=token.text) for token in tokenize_text(value))
            LatexReader(
                state, (token for token in tokens if token.text != DIRECTIVE), preamble_only=True
            ).read()
        elif "//" not in value:
            file_names.append(f"{docs_directory}/{value}" if "extra_javascript" in keys else value)
    return file_names


def _get_macro_name(keys: tuple[str, ...]) -> str | None:
    """MyST has `math: {name: body}` or `{name: {macro: body}}`; MathJax `macros: {name: [body, count]}`."""
    if keys[-1:] in (("0",), ("macro",)):
        keys = keys[:-1]
    return keys[-1] if len(keys) > 1 and keys[-2] in _MACRO_KEYS else None


def _iterate_leaves(settings: object) -> Iterator[tuple[tuple[str, ...], str]]:
    stack: list[tuple[tuple[str, ...], object]] = [((), settings)]
    budget = _MAX_YAML_VALUES
    while stack and budget > 0:
        keys, value = stack.pop()
        if isinstance(value, str):
            yield keys, value
        elif isinstance(value, dict | list):
            entries = list(value.items() if isinstance(value, dict) else enumerate(value))
            stack += [((*keys, str(key)), entry) for key, entry in reversed(entries)]
            budget -= len(entries)
