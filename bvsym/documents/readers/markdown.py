"""Read Markdown and its dialects: MyST, Quarto, R Markdown and notebook cells.

Markdown libraries report no columns inside a paragraph and parse an indented row of a display as code, so
this module scans for the relevant constructs directly.
"""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from bvsym.documents.builder import DISPLAY_ENVIRONMENT, ROLES
from bvsym.documents.files import MARKDOWN_SUFFIXES, SCRIPT_SUFFIXES, TEX_SUFFIXES, IncludeError
from bvsym.documents.model import Display, Flaw, Formula, Source, Token
from bvsym.documents.reader_state import ReaderState
from bvsym.documents.readers.latex import LatexReader, read_latex
from bvsym.documents.readers.scripts import parse_script_macros
from bvsym.documents.readers.yaml_settings import MAX_YAML_CHARACTERS, read_yaml_macros
from bvsym.documents.tex.macro_definitions import DEFINITION_PARSERS
from bvsym.documents.tex.tokenizer import tokenize_source, tokenize_span

_LINE_START = re.compile(
    r"""(?P<indent> [ \t]*+ ) (?P<quote> (?:>[ \t]*+)*+ ) (?:
        (?P<blank> $ | (?:-{3,}|={3,}|\*{3,}|\+{3}) [ \t]*$ | \(\S+\)=$ | :[\w-]+:(?:[ \t].*)?$ )
      | (?P<fence> `{3,}+(?!.*`) | ~{3,}+ | :{3,}+ ) [ \t]* (?P<info> .* )
      | (?P<heading> \#{1,6} ) [ \t]
      | (?P<item> [-*+•] | \d{1,3}[.)] | !!! | \?\?\? ) [ \t]+
      | %+ (?: [ \t]* bvsym: (?P<directive> .* ) | .* ) (?P<comment>)
    )?""",
    re.VERBOSE | re.MULTILINE,
)
_INLINE = re.compile(
    r"""(?P<newline> \n )
      | (?P<comment> <!-- )
      | <(?P<code> pre|code|script|style ) \b
      | (?P<math> \$\$ | \$`? | \\{1,2}[\[(] | \{math\}` )
      | \\begin\{(?P<environment> (?:DISPLAY|aligned|split)\*? )\}
      | (?: (?:\{eq\}|:eqref:)` | \\(?:eq)?ref\{ | \\@ref\( | @(?=eq-) ) (?P<cite> [\w:.+-]*\w ) [`})]?
      | (?: :\w+: | \{[\w:-]+\} )? (?P<ticks> `++ )
      | (?P<definition> \\(?:DEFINERS)(?![A-Za-z]) )
      | (?: \{\{<\s*include\s+ | \\input\{ | \{%-?\s*include(?:_relative)?\s+ | --8<--[ \t]+ )
        ["']? (?P<include> [^\s>}%"']+ ) ["']? (?: [ \t]* (?:>\}\}|\}) | [^%\n]{0,200}+%\} )?
      | \\(?P<escaped> [$*_`\#] )
      | !\[[^\]\n]{0,500}+\]\([^)\n]{0,500}+\) | \[(?=[^\]\n]{0,300}+\]\() | \]\([^)\n]{0,500}+\)
      | </?[a-z]+(?:\s[^<>\n$]{0,500}+)?/?> | \*++ | (?<!\w)_++ | _++(?!\w) | \{[\#.][^{}\n]{0,200}+\}
    """.replace("DISPLAY", DISPLAY_ENVIRONMENT).replace(
        "DEFINERS", "|".join(name[1:] for name in DEFINITION_PARSERS)
    ),
    re.VERBOSE,
)
_CLOSERS = {"$$": "$$", "$": "$", "$`": "`$", "{math}`": "`", r"\[": r"\]", r"\(": r"\)"}
_CLOSERS |= {r"\\[": r"\\]", r"\\(": r"\\)"}
_PARAGRAPH_END = re.compile(r"\n[ \t>]*+(?:\n|\Z)|\Z")
_PROSE_OR_HEADING = re.compile(r"\n[ \t>]*\n(?:#|```|[A-Za-z*]{2,}[,:]? [a-z]+ [a-z]{2,}\b)")
_LABEL_AFTER = re.compile(
    r"[ \t]*(?:\{\s*#([\w:.-]+)[^}\n]*\}|\(([\w:.-]+)\)[ \t]*$)|\s*:eqlabel:`(.+?)`", re.M
)
_FENCE_OPTIONS = re.compile(r"(?:\s*:[\w-]+:.*)*")
_CODE_DIRECTIVE = re.compile(
    r"\{(code|literalinclude|mermaid|raw|eval-rst|glue|jupyter|toctree|bibliography)"
)
_TEXT_DIRECTIVE = re.compile(
    r"\{(prf:\w+|admonition|note|tip|hint|important|warning|caution|attention|danger|error|seealso|dropdown"
    r"|margin|sidebar|aside|toggle|topic|card|div|tab-set|tab-item|grid\S*|figure|epigraph|solution\S*|"
    + "|".join(ROLES)
    + r")[\s,}]"
)
_DOUBLED_BACKSLASH = re.compile(r"\\\\[},;]|\\{4}")  # some sites pass mathematics through Markdown first
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?=[^\n]*:|#)(.*?)\n(?:---|\.\.\.)[ \t]*$", re.S | re.M)
_INCLUDE_FENCE = re.compile(r"""\{include\}\s*(\S+)|\{r\b.*\bchild\s*=\s*["']([^"']+)""")
_SCRIPT_SOURCE = re.compile(r"""[^>]*\bsrc=["']([^"':{]+\.js)["']""")
_DOLLAR_FORMULA = re.compile(
    r"\\.|\$\$(?P<double>(?:[^$]|\$(?!\$)){1,5000}+)\$\$|\$(?P<single>[^$\n]{1,200})\$"
)
_SYMBOL_IN_SENTENCE = re.compile(r"(?<=[a-z] )\$\$[^$=<>\n]{1,30}\$\$,? [a-z]")
_WORD = re.compile(r"(?<![\w\\<#/-])[^\W\d_]+\b")
_MARKDOWN_IN_MATH = re.compile(r"\\\\|\\(?=[_*^])|&(?:lt|gt|amp);|\(\\#(eq:[\w:.-]+)\)")


def read_markdown(state: ReaderState, source: Source) -> None:
    MarkdownReader(state, source).read()


def include_macros(
    state: ReaderState, name: str, origin: Token, directories: list[Path], quiet: bool = False
) -> None:
    """Read only the macros and leading declarations of the file `name`, which `origin` includes."""
    path = _find_include(state, name, origin, directories, quiet)
    if path is None or state.is_open(path) or path in state.dependencies:
        return
    included = ReaderState(str(path), None, state.project)
    included.macros, included.open_files = state.macros, state.open_files
    included.project_directory, included.dependencies = state.project_directory, state.dependencies
    included.search_directories += state.search_directories
    with included.open_include(path, origin) as source:
        if path.suffix.lower() in TEX_SUFFIXES:
            LatexReader(included, tokenize_source(source), preamble_only=True).read()
        elif path.suffix.lower() in MARKDOWN_SUFFIXES:
            read_markdown(included, source)
        else:
            state.macros.table.update(parse_script_macros(source.text))
            if path.suffix.lower() == ".html":
                MarkdownReader(included, source).read_all_definitions()
    state.inherit_definitions(included)


def _find_include(
    state: ReaderState, name: str, origin: Token, directories: list[Path], quiet: bool = False
) -> Path | None:
    # Quarto and MyST resolve a leading slash against the project directory.
    directories = [state.project_directory] if name.startswith("/") else directories
    suffixes = (*MARKDOWN_SUFFIXES, *TEX_SUFFIXES, *SCRIPT_SUFFIXES)
    try:
        return state.project.find_include(name.removeprefix("/"), directories, suffixes)
    except IncludeError as error:
        if not quiet:
            state.builder.add_notice(f"{name} is not read: {error}", origin.position)
        return None


def _is_in_sentence(text: str, start: int, end: int) -> bool:
    """Return whether the formula `text[start:end]` is on one line that also has words."""
    before = text[max(start - 40, 0) : start].rpartition("\n")[2]
    after = "" if _LABEL_AFTER.match(text, end) else text[end : end + 40].partition("\n")[0]
    return "\n" not in text[start:end] and bool(_WORD.search(f"{before} {after}"))


def _uses_double_dollars_inline(text: str) -> bool:
    """Return whether `text` writes inline symbols more often as `$$x$$`, as in Kramdown, than as `$x$`."""
    balance = 0
    for match in _DOLLAR_FORMULA.finditer(text):
        if match["single"]:
            balance -= 1
        elif match["double"] and _SYMBOL_IN_SENTENCE.match(text, match.start()):
            balance += 1
    return balance > 0


class MarkdownReader:
    def __init__(self, state: ReaderState, source: Source) -> None:
        self.state, self.builder = state, state.builder
        self.source, self.text = source, source.text
        self.offset = 0
        self.open_fences: list[str] = []  # fences whose content is Markdown
        self.in_list = self.in_quote = False
        self.after_blank = True
        self.is_kramdown = _uses_double_dollars_inline(self.text)
        self._paragraph_end = -1
        self._missing_closers: set[str] = set()  # delimiters that do not occur after `offset`

    def read(self) -> None:
        if front_matter := _FRONT_MATTER.match(self.text, 0, MAX_YAML_CHARACTERS):
            self.offset, origin = front_matter.end(), Token("---", self.source, 0)
            for name in read_yaml_macros(self.state, front_matter[1], origin):
                include_macros(self.state, name, origin, self._list_include_directories())
        while self.offset < len(self.text):
            self._read_line()
        self.builder.end_paragraph()

    def read_all_definitions(self) -> None:
        """Read each macro definition in the source, whatever markup encloses it."""
        while match := _INLINE.search(self.text, self.offset):
            self.offset = match.end()
            if match["definition"]:
                self._read_definitions(Token(match[0], self.source, match.start()))

    def _list_include_directories(self) -> list[Path]:
        project_directory = self.state.project_directory
        return [*self.state.include_directories, project_directory, project_directory / "_includes"]

    def _include_file(self, name: str, origin: Token) -> None:
        directories = self._list_include_directories()
        if name.lower().endswith(SCRIPT_SUFFIXES):
            include_macros(self.state, name, origin, directories, quiet=True)
        elif path := _find_include(self.state, name, origin, directories):
            with self.state.open_include(path, origin) as source:
                (read_latex if path.suffix.lower() in TEX_SUFFIXES else read_markdown)(self.state, source)

    def _read_line(self) -> None:
        start = _LINE_START.match(self.text, self.offset)
        assert start
        position, self.offset = self.source.get_position(start.end("quote")), start.end()
        after_blank, self.after_blank = self.after_blank, start["blank"] is not None
        self.in_quote = bool(start["quote"])
        indented = len(start["indent"].expandtabs(4)) >= 4
        if start["blank"] is not None:
            self.builder.end_paragraph()
        elif indented and after_blank and not (self.in_list or self.open_fences):
            self.offset, self.after_blank = self._find_line_end(), True
        elif start["fence"]:
            self._read_fence(start["fence"], start["info"].strip(), start.start("fence"))
        elif start["directive"] is not None:
            self.state.add_directive(self.source, start.start("directive"))
        elif start["heading"] or start["item"]:
            self.builder.end_paragraph()
            self.in_list = bool(start["item"])
        elif after_blank and not start["indent"]:
            self.in_list = False
        self._read_inline()
        if start["heading"] and not self.after_blank:
            self.builder.end_heading(len(start["heading"]), position)
        self.builder.end_line()

    def _find_line_end(self) -> int:
        return index if (index := self.text.find("\n", self.offset)) >= 0 else len(self.text)

    def _find_closer(self, closer: str) -> int:
        index = -1 if closer in self._missing_closers else self.text.find(closer, self.offset)
        if index < 0:
            self._missing_closers.add(closer)
        return index

    def _find_paragraph_end(self) -> int:
        if self._paragraph_end < self.offset and (end := _PARAGRAPH_END.search(self.text, self.offset)):
            self._paragraph_end = end.start()
        return self._paragraph_end

    def _read_fence(self, fence: str, info: str, start: int) -> None:
        self.builder.end_paragraph()
        position = self.source.get_position(start)
        if not info and self.open_fences and fence.startswith(self.open_fences[-1]):
            self.open_fences.pop()
            self.builder.close_scope(position)
        elif info.startswith("{math}") or info in ("math", "{=latex}", "{=tex}"):
            self._read_math_fence(fence, info, start)
        elif include := _INCLUDE_FENCE.match(info):
            self._skip_fenced_block(fence, start)
            self._include_file(include[1] or include[2], Token(fence, self.source, start))
        elif _TEXT_DIRECTIVE.match(info) or (fence[0] == ":" and not _CODE_DIRECTIVE.match(info)):
            self.open_fences.append(fence)
            words = re.findall(r"[a-z]+", info.lower())
            self.builder.open_scope(next((ROLES[word] for word in words if word in ROLES), None), position)
        else:
            self._skip_fenced_block(fence, start)

    def _skip_fenced_block(self, fence: str, start: int) -> tuple[int, int]:
        """Advance past a fenced block and return the start and end offsets of its content."""
        first = self.offset
        closing = re.compile(rf"^[ \t>]*+{fence}{fence[0]}*[ \t]*$", re.MULTILINE).search(self.text, first)
        if not closing:
            self.builder.add_notice(f"this {fence} is never closed", self.source.get_position(start))
        last, self.offset = closing.span() if closing else (len(self.text), len(self.text))
        return first, last

    def _read_math_fence(self, fence: str, info: str, start: int) -> None:
        first, last = self._skip_fenced_block(fence, start)
        if info.startswith("{="):
            LatexReader(self.state, tokenize_source(self.source, first, last)).read()
            return
        options = _FENCE_OPTIONS.match(self.text, first, last)
        assert options
        label = re.search(r":(?:label|name): *(\S+)", options[0])
        tokens, flaw = self.state.expand_formula(self._tokenize_formula(options.end(), last))
        position, span = self.source.get_position(start), (start, self.offset)
        self.builder.add_display(
            Display(tokens, position, flaw, label=label[1] if label else None, span=span)
        )

    def _read_inline(self) -> None:
        """Read to the end of the line, or of the line on which a construct that starts here ends."""
        while True:
            match = _INLINE.search(self.text, self.offset)
            end = match.start() if match else len(self.text)
            if end > self.offset:
                self.builder.add_fragment(
                    Token(html.unescape(self.text[self.offset : end]), self.source, self.offset)
                )
            self.offset = match.end() if match else end
            if not match or match["newline"]:
                return
            self._read_construct(match, Token(match[0], self.source, end))

    def _read_construct(self, match: re.Match[str], token: Token) -> None:
        if match["math"]:
            self._read_formula(token, _CLOSERS[token.text])
        elif name := match["environment"]:
            self._read_formula(token, rf"\end{{{name}}}", name.rstrip("*"))
        elif match["comment"]:
            self._read_comment(token)
        elif match["code"]:
            start, self.offset = self.offset, max(self.offset, self._find_closer(f"</{match['code']}>"))
            if match["code"] == "script":
                self.state.macros.table.update(parse_script_macros(self.text[start : self.offset]))
                if script := _SCRIPT_SOURCE.match(self.text, start, self.offset):
                    self._include_file(script[1], token)
        elif ticks := match["ticks"]:
            if 0 <= (end := self._find_closer(ticks)) < self._find_paragraph_end():
                self.offset = end + len(ticks)
        elif match["cite"]:
            self.builder.add_citation(match["cite"], token)
        elif match["definition"]:
            self._read_definitions(token)
        elif match["include"]:
            self._include_file(match["include"], token)
        elif match["escaped"]:
            self.builder.add_fragment(token._replace(text=match["escaped"].replace("$", "＄")))

    def _read_comment(self, opener: Token) -> None:
        end = self._find_closer("-->")
        if end < 0:
            self.builder.add_notice("this <!-- is never closed", opener.position)
            return
        starts = [
            match.span() for match in re.finditer(r"(?m)^[ \t-]*+bvsym *:", self.text[self.offset : end])
        ]
        stops = [start for start, _ in starts[1:]] + [end - self.offset]
        for (_, start), stop in zip(starts, stops, strict=False):
            self.state.add_directive(self.source, self.offset + start, self.offset + stop)
        self.offset = end + len("-->")

    def _read_definitions(self, first: Token) -> None:
        """Read definitions in the text, as Pandoc does, up to the line where their braces balance."""
        depth, end = 0, self._find_paragraph_end()
        for match in re.compile(r"\\.|[{}\n]").finditer(self.text, first.offset, end):
            depth += (match[0] == "{") - (match[0] == "}")
            if match[0] == "\n" and depth <= 0:
                end = match.start()
                break
        self.state.expand_formula(tokenize_source(self.source, first.offset, end))
        self.offset = end

    def _read_formula(self, opener: Token, closer: str, environment: str = "") -> None:
        displayed = closer in ("$$", r"\]", r"\\]") or bool(environment)
        start, end, unclosed = self.offset, self._find_closer(closer), None
        while end > start and closer == "$" and self.text[end - 1] == "\\":
            end = self.text.find(closer, end + 1)
        if not displayed or closer.endswith("]"):
            if not self._is_formula(start, end, closer):
                self.builder.add_fragment(opener._replace(text=opener.text.replace("$", "＄").lstrip("\\")))
                return
        elif end < 0 or _PROSE_OR_HEADING.search(self.text, start, end):
            unclosed = Flaw(f"this formula is not closed by {closer}", opener.position)
            end, closer = self._find_paragraph_end(), ""
        self.offset = end + len(closer)
        tokens, flaw = self.state.expand_formula(self._tokenize_formula(start, end))
        span = opener.offset, self.offset
        if not displayed or (self.is_kramdown and closer == "$$" and _is_in_sentence(self.text, *span)):
            self.builder.add_fragment(Formula(tokens, opener.position, flaw, span=span))
            return
        label = None
        if after := _LABEL_AFTER.match(self.text, self.offset):
            label, self.offset = after[after.lastindex or 0], after.end()
        span = opener.offset, self.offset
        self.builder.add_display(
            Display(tokens, opener.position, flaw or unclosed, environment, label, span=span)
        )

    def _is_formula(self, start: int, end: int, closer: str) -> bool:
        """Return whether the span is mathematics rather than a price or escaped brackets."""
        if not start < end <= self._find_paragraph_end():
            return False
        content = self.text[start:end]
        if closer == "$":
            price = content[0].isdigit() and (content[-1] == " " or self.text[end + 1 : end + 2].isdigit())
            return not price or bool(re.search(r"[=^_]|\\[A-Za-z]", content))
        return not closer.endswith("]") or bool(re.search(r"[\\=^_+<>]", content))

    def _tokenize_formula(self, start: int, end: int) -> Iterator[Token]:
        """Tokenize a formula without block quote markers and Markdown escapes."""
        text = self.text[start:end]
        if self.in_quote:
            text = re.sub(r"(?<=\n)[ \t]*>", lambda marks: " " * len(marks[0]), text)
        if _DOUBLED_BACKSLASH.search(text):
            text = re.sub(r"\\\\(?=[{}|,;!])", r" \\", text)
        return tokenize_span(_MARKDOWN_IN_MATH.sub(_unescape_markdown, text), self.source, start)


def _unescape_markdown(match: re.Match[str]) -> str:
    """Return LaTeX of the same length as `match`, which preserves column numbers."""
    if match[1]:
        return f"\\tag{{{match[1][3:]}}}".ljust(len(match[0]))
    return match[0] if match[0] == "\\\\" else html.unescape(match[0]).strip("\\").ljust(len(match[0]))
