"""Read LaTeX articles, books and Beamer slides."""

import re
from collections.abc import Iterable
from pathlib import Path

from bvsym.documents.builder import DISPLAY_ENVIRONMENT, ROLES
from bvsym.documents.files import IncludeError
from bvsym.documents.model import Display, Flaw, Formula, Source, Token, join_tokens
from bvsym.documents.reader_state import ReaderState
from bvsym.documents.tex.macro_definitions import MacroTable
from bvsym.documents.tex.macro_expansion import MacroExpander
from bvsym.documents.tex.token_stream import TexError
from bvsym.documents.tex.tokenizer import DIRECTIVE, PARAGRAPH, tokenize_source

_HEADINGS = {r"\part": 1, r"\chapter": 1, r"\section": 1, r"\subsection": 2, r"\subsubsection": 3}
_HEADINGS |= {r"\frametitle": 4, r"\paragraph": 5}
_CLOSERS = {"$": "$", "$$": "$$", r"\[": r"\]", r"\(": r"\)"}
_REFERENCES = {r"\eqref", r"\ref", r"\cref", r"\Cref", r"\autoref"}
_TEXT_REPLACEMENTS = {"~": " ", "&": " ", "{": "", "}": "", r"\ ": " ", r"\,": " ", r"\;": " ", r"\quad": " "}
_TEXT_REPLACEMENTS |= {
    r"\%": "%",
    r"\&": "&",
    r"\_": "_",
    r"\#": "#",
    r"\$": "＄",
    r"\dots": "…",
    r"\ldots": "…",
}
_END_OF_HEADING = "%heading"

# The number of leading arguments of each command that are not prose.
_SKIPPED_ARGUMENT_COUNTS = {
    "\\" + name: count
    for count, names in {
        0: "only uncover visible onslide alert pause footnote caption textbf emph",
        1: """label cite citep citet includegraphics vspace hspace color textcolor colorbox index pageref
            bibliography bibliographystyle pagestyle thispagestyle hypersetup tikzset lstset usetheme
            lstinputlisting verbatiminput author date graphicspath scalebox cline""",
        2: "setlength addtolength setcounter addtocounter resizebox fontsize multicolumn rule inputminted",
        3: "definecolor addcontentsline",
    }.items()
    for name in names.split()
}
_ENVIRONMENT_ARGUMENT_COUNTS = {"tabular": 1, "tabularx": 2, "longtable": 1, "minipage": 1, "column": 1}
_ENVIRONMENT_ARGUMENT_COUNTS |= {"multicols": 1, "wrapfigure": 2, "subfigure": 1, "thebibliography": 1}
_INCLUDES = {r"\input", r"\include", r"\subfile", r"\InputIfFileExists"}
_PACKAGES = {r"\usepackage": ".sty", r"\RequirePackage": ".sty", r"\LoadClass": ".cls"}
_SOURCE_TOKEN = re.compile(r"\\end\s*\{[^{}]*\}|\\[A-Za-z]+|\\.|.|", re.DOTALL)
_MAX_SAVED_MACRO_TABLES = 50


def read_latex(state: ReaderState, source: Source) -> None:
    LatexReader(state, tokenize_source(source)).read()


def include_file(
    state: ReaderState,
    name: str,
    token: Token,
    suffix: str = ".tex",
    preamble_only: bool = False,
    quiet: bool = False,
) -> bool:
    """Read the file `name` that `token` includes, and return whether the preamble ended in it.

    A package or class that is not in the project belongs to the TeX distribution, and gets no notice.
    """
    try:
        path = state.project.find_include(name.strip('"'), state.include_directories, default_suffix=suffix)
    except IncludeError as error:
        if not quiet and (suffix == ".tex" or "/" in name):
            state.builder.add_notice(f"{name} is not read: {error}", token.position)
        return False
    if (suffix != ".tex" and path in state.includes) or (preamble_only and state.is_open(path)):
        return False
    with state.open_include(path, token) as source:
        reader = LatexReader(state, tokenize_source(source), preamble_only)
        reader.read()
    return preamble_only and not reader.in_preamble


def _compute_span(opener: Token, tokens: Iterable[Token]) -> tuple[int, int]:
    """Return the source offsets from `opener` to the end of `tokens`, including enclosing macro calls."""
    text, start = opener.source.text, opener.offset
    last = max((token.offset for token in tokens if token.source is opener.source), default=start)
    end = match.end() if (match := _SOURCE_TOKEN.match(text, max(last, start))) else start
    open_braces = text.count("{", start, end) - text.count("}", start, end)
    while open_braces > 0 and text.startswith("}", end):
        open_braces, end = open_braces - 1, end + 1
    return start, end


class LatexReader:
    """Read one file. In a preamble or a style file, only definitions, includes and declarations are read."""

    def __init__(self, state: ReaderState, tokens: Iterable[Token], preamble_only: bool = False) -> None:
        self.state, self.builder = state, state.builder
        self.stream = MacroExpander(tokens, state.macros)
        self.preamble_only = self.in_preamble = preamble_only
        self.finished = False
        self.open_braces: list[Token] = []
        self.saved_macro_tables: list[MacroTable] = []

    def read(self) -> None:
        while not self.finished:
            try:
                token = self.stream.next_token()
                if token is None:
                    break
                self._handle_token(token)
            except TexError as error:
                self.stream.consume_budget(error.token)
                self.builder.add_notice(error.message, error.token.position)
        if self.open_braces:
            self.builder.add_notice("this { is never closed", self.open_braces[0].position)

    def _handle_token(self, token: Token) -> None:
        text = token.text
        if text == DIRECTIVE:
            self.state.add_directive(token.source, token.offset)
        elif text[0] == "\\" and self._handle_preamble_command(token):
            pass
        elif self.in_preamble:
            if text == r"\begin" and self.stream.read_name(token) == "document":
                self.finished, self.in_preamble = self.preamble_only, False
        elif text in _CLOSERS:
            double = text == "$" and self.stream.accept_token("$", skip_spaces=False)
            self._read_formula(token, "$$" if double else _CLOSERS[text])
        elif text in _TEXT_REPLACEMENTS:
            self._track_braces(token)
            self.builder.add_fragment(token._replace(text=_TEXT_REPLACEMENTS[text]))
        elif text[0] == "\\":
            self._handle_command(token)
        elif text.startswith(_END_OF_HEADING):
            self.builder.end_heading(int(text[-1]), token.position)
        else:
            self.builder.add_fragment(token)
            if text == " " and "\n" in token.source.text[token.offset : token.offset + 3]:
                self.builder.end_line()

    def _track_braces(self, token: Token) -> None:
        if token.text == "{":
            self.open_braces.append(token)
            self._open_group()
        elif token.text == "}" and self.open_braces:
            self.open_braces.pop()
            self._close_group()
        elif token.text == "}":
            self.builder.add_notice("this } closes nothing", token.position)

    def _open_group(self) -> None:
        is_saved = len(self.saved_macro_tables) < _MAX_SAVED_MACRO_TABLES
        self.saved_macro_tables.append(dict(self.state.macros.table) if is_saved else {})

    def _close_group(self) -> None:
        """Restore the macros that were redefined inside the braces or environment being closed."""
        if self.saved_macro_tables:
            self.state.macros.table.update(self.saved_macro_tables.pop())

    def _handle_preamble_command(self, token: Token) -> bool:
        """Handle `token` if it is a command that is valid in a preamble, and return whether it was."""
        text, stream = token.text, self.stream
        if text in _INCLUDES:
            self._include_file(self._parse_file_name(token), token, quiet=text == r"\InputIfFileExists")
        elif text in (r"\import", r"\subimport"):
            self._include_file(str(Path(self._parse_file_name(token), self._parse_file_name(token))), token)
        elif text == r"\IfFileExists":
            name = self._parse_file_name(token)
            present, absent = stream.read_argument(token), stream.read_argument(token)
            try:
                self.state.project.find_include(name, self.state.search_directories)
            except IncludeError:
                stream.push_tokens(absent)
            else:
                stream.push_tokens(present)
        elif text in _PACKAGES:
            stream.read_optional_argument()
            for name in self._parse_file_name(token).split(","):
                include_file(self.state, name.strip(), token, _PACKAGES[text], preamble_only=True)
        elif text == r"\documentclass":
            options, name = join_tokens(stream.read_optional_argument() or []), stream.read_name(token)
            self.in_preamble = True
            name, suffix = (options, ".tex") if name == "subfiles" else (name, ".cls")
            include_file(self.state, name, token, suffix, preamble_only=True)
        elif text == r"\newtheorem":
            stream.accept_token("*")
            name, _, title = stream.read_name(token), stream.read_optional_argument(), stream.read_name(token)
            stream.read_optional_argument()
            if role := ROLES.get(title.lower()):
                self.state.environment_roles[name] = role
        elif text == r"\endinput":
            self.finished = True
        else:
            return False
        return True

    def _include_file(self, name: str, token: Token, quiet: bool = False) -> None:
        # A preamble that was moved to a file of its own may also start the document.
        if include_file(self.state, name, token, preamble_only=self.in_preamble, quiet=quiet):
            self.finished, self.in_preamble = self.preamble_only, False

    def _parse_file_name(self, command: Token) -> str:
        if opener := self.stream.accept_token("{"):
            return join_tokens(self.state.expand_formula(self.stream.read_until("}", opener))[0])
        letters = []
        token = self.stream.pop_nonspace_token()
        while token and token.text not in (" ", "}") and len(token.text) == 1:
            letters.append(token.text)
            token = self.stream.pop_token()
        self.stream.push_tokens([token] if token else [])
        return "".join(letters)

    def _handle_command(self, token: Token) -> None:
        text, stream = token.text, self.stream
        if text in (PARAGRAPH, r"\item"):
            self.builder.end_paragraph()
            if text == r"\item":
                self._skip_overlay()
        elif text in ("\\\\", r"\newline"):
            self.builder.end_line()
            if opener := stream.accept_token("[", skip_spaces=False):
                stream.read_until("]", opener)
        elif text == r"\begin":
            self._begin_environment(token, stream.read_name(token))
        elif text == r"\end":
            self._end_environment(token, stream.read_name(token))
        elif text in _HEADINGS:
            self._skip_options()
            self._start_heading(token, _HEADINGS[text], stream.read_argument(token))
        elif text in _REFERENCES:
            for label in stream.read_name(token).split(","):
                self.builder.add_citation(label.strip(), token)
        elif text == r"\ensuremath":
            tokens, flaw = self.state.expand_formula(stream.read_argument(token))
            self.builder.add_fragment(
                Formula(tokens, token.position, flaw, span=_compute_span(token, tokens))
            )
        elif text in _SKIPPED_ARGUMENT_COUNTS:
            self._skip_options()
            for _ in range(_SKIPPED_ARGUMENT_COUNTS[text]):
                stream.read_argument(token)

    def _skip_overlay(self) -> None:
        if opener := self.stream.accept_token("<", skip_spaces=False):
            self.stream.read_until(">", opener)

    def _skip_options(self) -> None:
        self.stream.accept_token("*", skip_spaces=False)
        self._skip_overlay()
        self.stream.read_optional_argument()

    def _start_heading(self, token: Token, level: int, title: list[Token]) -> None:
        self.builder.end_paragraph()
        self.stream.push_tokens([*title, token._replace(text=f"{_END_OF_HEADING}{level}")])

    def _begin_environment(self, token: Token, name: str) -> None:
        if name == "math" or re.fullmatch(DISPLAY_ENVIRONMENT, name):
            self._read_formula(token, rf"\end{{{name}}}", name.rstrip("*"))
            return
        is_frame = bool(re.fullmatch(r"[a-z]{0,3}frame[iv2]?", name))
        role = self.state.environment_roles.get(name) or ROLES.get(name.rstrip("*").lower())
        self.builder.end_paragraph()
        self.builder.open_scope("frame" if is_frame else role, token.position)
        self._open_group()
        self._skip_options()
        for _ in range(_ENVIRONMENT_ARGUMENT_COUNTS.get(name, 0)):
            self.stream.read_argument(token)
        has_title = is_frame or name.endswith("block")
        if has_title and (title := self.stream.read_optional_argument("{", "}")) is not None:
            self._start_heading(token, 4 if is_frame else 5, title)

    def _end_environment(self, token: Token, name: str) -> None:
        self.builder.end_paragraph()
        self.builder.close_scope(token.position)
        self.finished = name == "document"
        if not self.finished:
            self._close_group()

    def _read_formula(self, opener: Token, closer: str, environment: str = "") -> None:
        tokens, flaw, closing_token = self.state.read_formula(self.stream, closer)
        position = opener.position
        start, end = _compute_span(opener, (*tokens, closing_token or opener))
        span = start, end + (closer == "$$" and opener.source.text.startswith("$$", end - 1))
        if closing_token is None:
            flaw = flaw or Flaw(f"this formula is not closed by {closer} within its paragraph", position)
        if closer in ("$", r"\)") or environment == "math":
            self.builder.add_fragment(Formula(tokens, position, flaw, span=span))
        else:
            self.builder.add_display(Display(tokens, position, flaw, environment, span=span))
