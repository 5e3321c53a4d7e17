"""Assemble the text and formulas that the format readers emit into the blocks of a document."""

import re
from dataclasses import replace
from itertools import accumulate, groupby

from bvsym.documents import limits
from bvsym.documents.model import (
    Block,
    Boundary,
    Directive,
    Display,
    Flaw,
    Formula,
    Heading,
    Notice,
    Position,
    Prose,
    ScopeKind,
    Token,
    join_tokens,
)
from bvsym.errors import InputError

_ROLE_NAMES: dict[ScopeKind, str] = {
    "theorem": "theorem lemma proposition corollary claim fact thm lem prop prp cor conjecture",
    "proof": "proof pf solution sol",
    "definition": "definition defn def dfn",
    "example": "example exercise remark problem exm exr rem",
    "assumption": "assumption",
}
ROLES = frozendict({name: kind for kind, names in _ROLE_NAMES.items() for name in names.split()})
DISPLAY_ENVIRONMENT = (
    r"(equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|IEEEeqnarray|dmath|empheq)\*?"
)

_RUN_IN_HEADING = re.compile(r"([A-Z][a-z]{3,})(?: [A-Z]?[\d.]*\d)?(?: \([^()]*\))? ?(?:[:.]|$)")
_RELATION = r"(?:[=<>≤≥≈]|\\(?:leq?|geq?|approx)(?![a-z]))"
_CONTINUATION_LINE = re.compile(r"[=<>≤≥≈]\$(?:[=<>≤≥≈+−-]?\$)*[.,;]?")
_LEADING_RELATION = re.compile(_RELATION)
_TOP_LEVEL_RELATION = re.compile(rf"(?<![_^]\{{.){_RELATION}")
_OPERATORS = {"+", r"\cdot", r"\times", r"\pm"}
_SPACING = {" ", "&", "~", r"\,", r"\;", r"\ ", r"\quad", r"\qquad"}
_DEPTH_CHANGE = {**dict.fromkeys(("(", "[", "{", r"\{"), 1), **dict.fromkeys((")", "]", "}", r"\}"), -1)}

type Fragment = Token | Formula  # Here a token may hold text of any length.


class BlockBuilder:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._lines: list[list[Fragment]] = [[]]
        self._citations: list[str] = []
        self._open_scopes: list[ScopeKind | None] = []
        self._run_in_scope: ScopeKind | None = None  # opened by a word such as "Proof."
        self._continuation_tokens: list[Token] = []  # displays that continue the last block
        self._continuation_end = 0

    def add_fragment(self, fragment: Fragment) -> None:
        if isinstance(fragment, Formula):
            self._validate_formula(fragment)
        self._lines[-1].append(fragment)

    def add_citation(self, label: str, token: Token) -> None:
        self._citations.append(label)
        self.add_fragment(token._replace(text=f"({label})"))

    def end_line(self) -> None:
        if self._lines[-1]:
            self._lines.append([])

    def end_paragraph(self) -> None:
        lines, self._lines = [line for line in self._lines if _summarize_line(line)], [[]]
        prose: list[list[Fragment]] = []
        for line in lines:
            if _CONTINUATION_LINE.fullmatch(_summarize_line(line)) and self._prepare_continuation(prose):
                self._emit_prose(prose)
                prose = []
                self._emit_display(_build_display(line))
            else:
                prose.append(line)
        self._emit_prose(prose)

    def _prepare_continuation(self, prose: list[list[Fragment]]) -> bool:
        """Return whether a line that starts with a relation may continue a display after `prose`.

        If the last line of `prose` is a single formula, it is emitted as that display.
        """
        if not prose:
            return not (self.blocks and isinstance(last := self.blocks[-1], Prose) and _ends_in_formula(last))
        if _summarize_line(prose[-1]) == "$":
            line = prose.pop()
            self._emit_prose(prose)
            prose.clear()
            self._emit_display(_build_display(line))
            return True
        return "$" not in _summarize_line(prose[-1])

    def end_heading(self, level: int, position: Position) -> None:
        """Emit the text collected since the last paragraph as a heading of `level`."""
        parts = _merge_fragments(self._lines)
        self._lines, self._citations = [[]], []
        self._close_run_in_scope(position)
        if parts:
            self._emit_block(Heading(level, parts, position))
            self._open_run_in_scope(parts, position)

    def add_display(self, display: Display) -> None:
        self.end_paragraph()
        self._validate_formula(display)
        self._emit_display(display)

    def add_directive(self, directive: Directive) -> None:
        self.end_paragraph()
        self._emit_block(directive)

    def add_notice(self, message: str, position: Position) -> None:
        self._emit_block(Notice(message, position))

    def open_scope(self, kind: ScopeKind | None, position: Position) -> None:
        """Open a scope. If `kind` is None, no boundary is emitted and it only balances `close_scope`."""
        self._open_scopes.append(kind)
        self._emit_boundary(kind, True, position)

    def close_scope(self, position: Position) -> None:
        if self._open_scopes:
            self._emit_boundary(self._open_scopes.pop(), False, position)

    def finish_blocks(self, position: Position) -> tuple[Block, ...]:
        self.end_paragraph()
        self._close_run_in_scope(position)
        while self._open_scopes:
            self.close_scope(position)
        self._merge_continuations()
        return tuple(self.blocks)

    def _emit_boundary(self, kind: ScopeKind | None, opens: bool, position: Position) -> None:
        if kind:
            self.end_paragraph()
            self._close_run_in_scope(position)
            self._emit_block(Boundary(kind, opens, position))

    def _open_run_in_scope(self, parts: tuple[str | Formula, ...], position: Position) -> None:
        match = _RUN_IN_HEADING.match(parts[0]) if isinstance(parts[0], str) else None
        if match and (kind := ROLES.get(match[1].lower())) and self._open_scopes[-1:] != [kind]:
            self._close_run_in_scope(position)
            self._run_in_scope = kind
            self._emit_block(Boundary(kind, True, position))

    def _close_run_in_scope(self, position: Position) -> None:
        if self._run_in_scope:
            self._emit_block(Boundary(self._run_in_scope, False, position))
            self._run_in_scope = None

    def _emit_block(self, block: Block) -> None:
        self._merge_continuations()
        self.blocks.append(block)

    def _emit_prose(self, lines: list[list[Fragment]]) -> None:
        if parts := _merge_fragments(lines):
            position = next(fragment for fragment in lines[0] if _summarize_line([fragment])).position
            self._open_run_in_scope(parts, position)
            self._emit_block(Prose(parts, position, tuple(self._citations)))
            self._citations = []

    def _emit_display(self, display: Display) -> None:
        if not display.flaw and not any(token.text not in _SPACING for token in display.tokens):
            return  # The display contained only macro definitions.
        last = self.blocks[-1] if self.blocks else None
        if (
            isinstance(last, Display)
            and last.position.path == display.position.path
            and not display.flaw
            and _continues_expression(self._continuation_tokens or last.tokens, display)
        ):
            self._continuation_tokens += [display.tokens[0]._replace(text="\\\\"), *display.tokens]
            is_same_cell = last.position.cell == display.position.cell
            self._continuation_end = (display if is_same_cell else last).span[1]
        else:
            self._emit_block(display)

    def _merge_continuations(self) -> None:
        if self._continuation_tokens and isinstance(last := self.blocks[-1], Display):
            tokens = (*last.tokens, *self._continuation_tokens)
            self.blocks[-1] = replace(last, tokens=tokens, span=(last.span[0], self._continuation_end))
            self._continuation_tokens = []

    def _validate_formula(self, formula: Formula) -> None:
        if formula.flaw:
            self.add_notice(*formula.flaw)
        if len(formula.tokens) > limits.MAX_NESTING_DEPTH:
            depths = accumulate(_DEPTH_CHANGE.get(token.text, 0) for token in formula.tokens)
            for token, depth in zip(formula.tokens, depths, strict=True):
                if depth > limits.MAX_NESTING_DEPTH:
                    raise InputError(
                        f"{token.position}: brackets nest deeper than the limit of {limits.MAX_NESTING_DEPTH}"
                    )


def _continues_expression(previous: list[Token] | tuple[Token, ...], display: Display) -> bool:
    """Return whether `display` continues an expression that the tokens `previous` leave incomplete."""
    last = next((token.text for token in reversed(previous) if token.text not in _SPACING), "")
    first = next(token.text for token in display.tokens if token.text not in _SPACING)
    if last in _OPERATORS or last in ("-", "−", "=") or first in _OPERATORS:
        return True
    return first in ("-", "−") and last not in (".", ",") and not _TOP_LEVEL_RELATION.search(display.latex)


def _ends_in_formula(prose: Prose) -> bool:
    return isinstance(prose.parts[-1], Formula)


def _summarize_line(line: list[Fragment]) -> str:
    """Return `line` without spaces, with `$` for each formula and `=$` for one that leads with a relation."""
    summary = "".join(
        "$" if isinstance(fragment, Formula) else "".join(fragment.text.split()) for fragment in line
    )
    if summary[:1] == "$":
        first = next((fragment for fragment in line if isinstance(fragment, Formula)), None)
        if first and _LEADING_RELATION.match(join_tokens(first.tokens[:3])):
            return "=$" + summary[1:]
    return summary


def _build_display(line: list[Fragment]) -> Display:
    tokens: list[Token] = []
    flaw: Flaw | None = None
    for fragment in line:
        if isinstance(fragment, Formula):
            tokens += fragment.tokens
            flaw = flaw or fragment.flaw
        else:
            tokens += [
                Token(character, fragment.source, fragment.offset + index)
                for index, character in enumerate(fragment.text)
            ]
    visible = [fragment for fragment in line if _summarize_line([fragment])]
    span = _get_span(visible[0])[0], _get_span(visible[-1])[1]
    return Display(tuple(tokens), visible[0].position, flaw, span=span)


def _get_span(fragment: Fragment) -> tuple[int, int]:
    if isinstance(fragment, Formula):
        return fragment.span
    return fragment.offset, fragment.offset + len(fragment.text)


def _merge_fragments(lines: list[list[Fragment]]) -> tuple[str | Formula, ...]:
    fragments: list[str | Formula] = []
    for line in lines:
        fragments += [fragment if isinstance(fragment, Formula) else fragment.text for fragment in line]
        fragments.append(" ")
    parts: list[str | Formula] = []
    for is_text, run in groupby(fragments, lambda fragment: isinstance(fragment, str)):
        group = list(run)
        parts += [re.sub(r"\s+", " ", "".join(map(str, group)))] if is_text else group
    for end, strip in ((0, str.lstrip), (-1, str.rstrip)):
        if parts and isinstance(text := parts[end], str):
            parts[end] = strip(text)
    return tuple(part for part in parts if part)
