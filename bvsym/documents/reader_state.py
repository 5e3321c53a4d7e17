"""The state that the readers of all files of one document share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from bvsym.documents import limits
from bvsym.documents.builder import BlockBuilder
from bvsym.documents.files import Project
from bvsym.documents.model import (
    Boundary,
    Directive,
    Display,
    Document,
    Flaw,
    Notice,
    Position,
    ScopeKind,
    Source,
    Token,
)
from bvsym.documents.tex.macro_expansion import MacroExpander, MacroState
from bvsym.documents.tex.token_stream import TexError
from bvsym.documents.tex.tokenizer import DIRECTIVE, PARAGRAPH, tokenize_source
from bvsym.errors import InputError

_SPACES = dict.fromkeys((0xA0, *range(0x2000, 0x200C), 0x202F, 0x205F, 0x2060, 0x3000, 0xFEFF), ord(" "))
_STRUCTURE = frozenset({DIRECTIVE, PARAGRAPH, "$", r"\]", r"\)", r"\end", "{", "}"})
_TEXT_BOXES = (r"\text", r"\mbox", r"\hbox", r"\tag", r"\intertext")


class ChapterReached(Exception):
    """Stops reading a main file at the include of `ReaderState.chapter`."""


class ReaderState:
    def __init__(
        self, path: str, context: Document | None, project: Project | None = None, chapter: Path | None = None
    ) -> None:
        self.path, self.chapter = path, chapter
        if project is not None:
            self.project = project
        self.builder = BlockBuilder()
        self.macros = MacroState(dict(context.macros) if context else {})
        self.sources = dict(context.sources) if context else {}
        self.includes = list(context.includes) if context else []
        self.dependencies = list(context.dependencies) if context else []
        self.open_files = [Path(path)]
        self.search_directories = [Path(path).parent]
        self.project_directory = Path(path).parent  # the directory of a Markdown project's configuration
        self.environment_roles: dict[str, ScopeKind] = {}  # from \newtheorem
        self._character_count = 0
        if context:
            self.builder.blocks += context.blocks

    @cached_property
    def project(self) -> Project:
        return Project(Path(self.path))

    @property
    def include_directories(self) -> list[Path]:
        return [*self.search_directories, self.open_files[-1].parent]

    @contextmanager
    def open_include(self, path: Path, origin: Token) -> Iterator[Source]:
        """Yield the source of `path`, which `origin` includes. An unreadable file is empty, with a notice."""
        if path.resolve() == self.chapter:
            raise ChapterReached
        if self.is_open(path):
            raise InputError(
                f"{origin.position}: {path.name} includes itself, directly or through other files"
            )
        if len(self.open_files) > limits.MAX_INCLUDE_DEPTH or len(self.includes) >= limits.MAX_INCLUDES:
            raise InputError(
                f"{origin.position}: past the limit of {limits.MAX_INCLUDES:,} includes, "
                f"{limits.MAX_INCLUDE_DEPTH} deep"
            )
        try:
            text = self.project.read_file(path)
        except InputError as error:
            self.builder.add_notice(str(error), origin.position)
            text = ""
        self.includes.append(path)
        self.open_files.append(path)
        yield self.add_source(str(path), text)
        self.open_files.pop()

    def is_open(self, path: Path) -> bool:
        return path.resolve() in map(Path.resolve, self.open_files)

    def inherit_definitions(self, other: ReaderState) -> None:
        """Take the macros of `other`, and its declarations and notices before its first display or scope."""
        self.macros.table.update(other.macros.table)
        self.macros.conditionals.update(other.macros.conditionals)
        self.environment_roles.update(other.environment_roles)
        paths = (*self.dependencies, Path(other.path), *other.includes, *other.dependencies)
        self.dependencies = list(dict.fromkeys(paths))
        for block in takewhile(lambda block: not isinstance(block, Display | Boundary), other.builder.blocks):
            if isinstance(block, Notice) or (
                isinstance(block, Directive) and not block.latex.startswith("skip")
            ):
                self.builder.blocks.append(block)
                key = block.position.path, block.position.cell
                self.sources[key] = other.sources.get(key) or Source(key[0], "")

    def add_source(self, path: str, text: str, cell: int | None = None) -> Source:
        self._character_count += len(text)
        if self._character_count > limits.MAX_CHARACTERS:
            raise InputError(
                f"{path}: the text is longer than the limit of {limits.MAX_CHARACTERS:,} characters"
            )
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        source = self.sources[path, cell] = Source(
            path, text if text.isascii() else text.translate(_SPACES), cell
        )
        return source

    def expand_formula(self, tokens: Iterable[Token]) -> tuple[tuple[Token, ...], Flaw | None]:
        """Expand the macros in `tokens`, which form one complete formula."""
        stream = MacroExpander(tokens, self.macros)
        return self.read_formula(stream, None)[:2]

    def read_formula(
        self, stream: MacroExpander, closer: str | None
    ) -> tuple[tuple[Token, ...], Flaw | None, Token | None]:
        """Return the tokens and flaw of the formula in `stream`, and the first token of `closer`, if any."""
        tokens: list[Token] = []
        flaw = None
        text_groups: list[bool] = []  # whether each open brace holds text, where `$` starts a nested formula
        stream.in_formula, closing_token = True, None
        while closing_token is None:
            try:
                token = stream.next_token()
                if token is None or (token.text == PARAGRAPH and closer):
                    break
                text = token.text
                if text not in _STRUCTURE:
                    tokens.append(token)
                elif text == DIRECTIVE:
                    self.add_directive(token.source, token.offset)
                elif (
                    closer
                    and text in ("$", r"\]", r"\)", r"\end")
                    and not (text == "$" and True in text_groups)
                ):
                    if _accept_closer(stream, token, closer):
                        closing_token = token
                    else:
                        tokens.append(token)
                else:
                    if text == "{":
                        text_groups.append(bool(tokens) and tokens[-1].text.startswith(_TEXT_BOXES))
                    elif text == "}" and text_groups:
                        text_groups.pop()
                    tokens.append(token._replace(text=" ") if text == PARAGRAPH else token)
            except TexError as error:
                stream.consume_budget(error.token)
                flaw = flaw or Flaw(error.message, error.token.position)
                while tokens and tokens[-1].offset == error.token.offset:
                    tokens.pop()
                tokens.append(error.token._replace(text="?"))
        stream.in_formula = False
        return tuple(tokens), flaw, closing_token

    def add_directive(self, source: Source, start: int, end: int | None = None) -> None:
        """Add the declaration between offset `start` and `end`, which defaults to the end of the line."""
        if end is None:
            end = newline if (newline := source.text.find("\n", start)) >= 0 else len(source.text)
        text = source.text[start:end]
        tokens, flaw = self.expand_formula(
            token for token in tokenize_source(source, start, end) if token.text != DIRECTIVE
        )
        start = end - len(text.lstrip())
        self.builder.add_directive(Directive(tokens, source.get_position(start), flaw, span=(start, end)))

    def build_document(self) -> Document:
        last = next(reversed(self.sources.values()), None)
        source = self.sources.get((self.path, None), last)
        end = source.get_position(len(source.text)) if source else Position(self.path, 1, 1)
        includes, dependencies = (tuple(dict.fromkeys(paths)) for paths in (self.includes, self.dependencies))
        blocks = self.builder.finish_blocks(end)
        return Document(self.path, blocks, includes, self.macros.table, self.sources, dependencies)


def _accept_closer(stream: MacroExpander, token: Token, closer: str) -> bool:
    if token.text == r"\end":
        name = stream.read_argument(token)
        if rf"\end{{{''.join(part.text for part in name)}}}" == closer:
            return True
        stream.push_tokens([token._replace(text="{"), *name, token._replace(text="}")])
        return False
    if closer == "$$":
        return token.text == "$" and stream.accept_token("$", skip_spaces=False) is not None
    return token.text == closer
