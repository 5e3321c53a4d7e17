"""Transfers a change of a printed term to the author's source, in the author's notation and macros.

The printed term, its changed form and the source are aligned on their significant tokens. The alignment is a
heuristic, so the caller verifies each proposed edit by elaborating the edited document.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice, product
from typing import NamedTuple

from bvsym.check.results import Edit
from bvsym.documents.model import Source, Token
from bvsym.documents.tex.tokenizer import tokenize_text

_MAX_ALIGNED_EDITS = 4
_FONT = r"\\(?:math[a-z]+|text[a-z]*|operatorname|boldsymbol|bm|pmb)"
_SIZE = r"\\(?:left|right|[bB]igg?[lr]?)"
_INSIGNIFICANT = re.compile(
    rf"{_FONT}|{_SIZE}|\\(?:[,;:! \\]|q?quad|cdot|times|limits|[a-z]+style)|[ {{}}&~*]"
)
_SYNONYMS = {
    **dict.fromkeys(("[", r"\{", r"\lbrace"), "("),
    **dict.fromkeys(("]", r"\}", r"\rbrace"), ")"),
    **dict.fromkeys((r"\top", r"\intercal"), "T"),
    **dict.fromkeys((r"\dfrac", r"\tfrac"), r"\frac"),
    **dict.fromkeys((r"\Vert", r"\lVert", r"\rVert"), r"\|"),
    **dict.fromkeys((r"\mid", r"\vert", r"\lvert", r"\rvert"), "|"),
    r"\ln": r"\log",
    r"\leq": r"\le",
    r"\geq": r"\ge",
}
_OPENER = re.compile(rf"(?:{_FONT}|{_SIZE})\s*$")
_FONT_GROUP = re.compile(rf"{_FONT}\s*\{{\s*$")
_COMMAND = re.compile(r"\\[A-Za-z]+|\\.|.", re.DOTALL)
_BRACE = re.compile(r"\\.|[{}]")
_PRODUCT_SIGN = re.compile(r"\s*(?:\\(?:cdot|times)(?![a-z])|\*)\s*|[ \t]*")


class _Replacement(NamedTuple):
    start: int
    end: int
    text: str


def find_side_tokens(tokens: Sequence[Token], side: str, from_end: bool = False) -> list[Token]:
    """Return the prefix, or with `from_end` the suffix, of `tokens` that best matches the LaTeX `side`."""
    direction = -1 if from_end else 1
    available, expected = (_keep_significant(run)[::direction] for run in (tokens, tokenize_text(side)))
    available = available[: 2 * len(expected)]
    blocks = _align(available, expected).get_matching_blocks()[:-1]
    return available[: blocks[-1].a + blocks[-1].size][::direction] if blocks else []


def propose_edits(
    side: Sequence[Token], context: Sequence[Token], old_latex: str, new_latex: str
) -> Iterator[Edit]:
    """Yield edits of the source tokens `side` that may turn `old_latex` into `new_latex`, smallest first.

    Inserted notation is spelled as in the tokens `context`. The last edit replaces the whole side.
    """
    source = side[0].source
    written, old, new = (
        _keep_significant(tokens) for tokens in (side, tokenize_text(old_latex), tokenize_text(new_latex))
    )
    if not written or any(token.source is not source for token in side):
        return
    context = [token for token in _keep_significant(context) if token.source is source]
    aligned = {
        block.a + offset: block.b + offset
        for block in _align(old, written).get_matching_blocks()
        for offset in range(block.size)
    }
    choices = [
        list(_replace_run(written, aligned, range(start, end), _spell(new[new_start:new_end], context)))
        for tag, start, end, new_start, new_end in _align(old, new).get_opcodes()
        if tag != "equal"
    ]
    for replacements in islice(product(*choices), _MAX_ALIGNED_EDITS if choices else 0):
        yield from _merge(source, replacements)
    yield from _merge(source, [_Replacement(*_find_span(written), new_latex)])


def _keep_significant(tokens: Sequence[Token]) -> list[Token]:
    return [token for token in tokens if not _INSIGNIFICANT.fullmatch(token.text)]


def _normalize(tokens: Sequence[Token]) -> list[str]:
    return [_SYNONYMS.get(token.text, token.text) for token in tokens]


def _align(left: Sequence[Token], right: Sequence[Token]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, _normalize(left), _normalize(right), autojunk=False)


def _find_end(token: Token) -> int:
    """Return the source offset after `token`, or after the name of the macro that produced it."""
    match = _COMMAND.match(token.source.text, token.offset)
    return match.end() if match else token.offset


def _find_span(tokens: Sequence[Token]) -> tuple[int, int]:
    """Return the smallest source range that holds `tokens`, their fonts and sizes, and balanced braces."""
    text = tokens[0].source.text
    start, end = min(token.offset for token in tokens), max(map(_find_end, tokens))
    depth = lowest = 0
    for brace in _BRACE.findall(text, start, end):
        depth += (brace == "{") - (brace == "}")
        lowest = min(lowest, depth)
    for _ in range(-lowest):
        start = max(text.rfind("{", 0, start), 0)
    for _ in range(depth - lowest):
        end = text.find("}", end) + 1 or end
    while text.startswith("}", end) and (font := _FONT_GROUP.search(text, max(start - 20, 0), start)):
        start, end = font.start(), end + 1
    opener = _OPENER.search(text, max(start - 20, 0), start)
    return opener.start() if opener else start, end


def _spell(tokens: Sequence[Token], context: Sequence[Token]) -> str:
    """Return the author's text for the printed `tokens` where `context` has them, or else their own text."""
    if not tokens:
        return ""
    expected, available = _normalize(tokens), _normalize(context)
    for index in range(len(available)):
        run = context[index : index + len(expected)]
        neighbors = [*context[max(index - 1, 0) : index], *context[index + len(expected) :][:1]]
        splits_macro = {token.offset for token in run} & {token.offset for token in neighbors}
        if available[index : index + len(expected)] == expected and not splits_macro:
            tokens = run
            break
    return tokens[0].source.text[slice(*_find_span(tokens))]


def _replace_run(
    written: Sequence[Token], aligned: dict[int, int], run: range, text: str
) -> Iterator[_Replacement]:
    """Yield the ways to put `text` for the printed tokens at the indices `run`, which may be empty."""
    source = written[0].source.text
    if run and run[0] in aligned and run[-1] in aligned:
        start, end = _find_span(written[aligned[run[0]] : aligned[run[-1]] + 1])
        is_factor = not text and source[start] not in "^_"
        sign = _PRODUCT_SIGN.match(source, end) if is_factor else None
        is_binary = text.endswith("-") and aligned[run[0]] > 0 and not source[end : end + 1].isspace()
        yield _Replacement(start, sign.end() if sign else end, text + " " * is_binary)
    elif not run:
        previous, following = (aligned.get(index) for index in (run.start - 1, run.start))
        # The printed term has no redundant brackets, but the source may have those that the change needs.
        if following and _is_unaligned_bracket(written, aligned, following - 1, "(", text):
            yield _Replacement(written[following].offset, written[following].offset, text.partition("(")[2])
        if previous is not None and _is_unaligned_bracket(written, aligned, previous + 1, ")", text):
            end = _find_end(written[previous + 1])
            yield _Replacement(end, end, text.partition(")")[2])
        is_postfix = text[0] in "^)]}" or text.startswith(r"\right") or following is None
        if is_postfix and previous is not None:
            end = _find_span([written[previous]])[1]
            closers = len(source[end:]) - len(source[end:].lstrip("}"))
            padding = " " * (text[0] not in "^)]}")
            yield from (_Replacement(at, at, padding + text) for at in range(end, end + closers + 1))
        elif following is not None:
            start = _find_span([written[following]])[0]
            is_unary = text == "-" and (not following or written[following - 1].text in "([")
            yield _Replacement(start, start, text + " " * (text[-1] not in "([{" and not is_unary))


def _is_unaligned_bracket(
    written: Sequence[Token], aligned: dict[int, int], index: int, bracket: str, text: str
) -> bool:
    """Return whether `text` starts with `bracket`, and the source has a spare one at `index`."""
    is_spare = index not in aligned.values() and _normalize(written[index : index + 1]) == [bracket]
    return is_spare and re.sub(_SIZE, "", text).startswith(bracket)


def _merge(source: Source, replacements: Sequence[_Replacement]) -> Iterator[Edit]:
    """Yield the one edit that makes all `replacements`, unless two of them overlap."""
    start = cursor = min(replacement.start for replacement in replacements)
    text = ""
    for replacement in sorted(replacements):
        if replacement.start < cursor:
            return
        text += source.text[cursor : replacement.start] + replacement.text
        cursor = replacement.end
    if re.search(r"\\[A-Za-z]+$", source.text[max(start - 30, 0) : start] + text):
        text += " " * source.text[cursor : cursor + 1].isalpha()
    old, new = (_COMMAND.findall(part) for part in (source.text[start:cursor], text))
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    while old and new and old[0] == new[0]:
        start += len(old.pop(0))
        del new[0]
    position = source.get_position(start)
    yield Edit(source.path, position.line, position.column, "".join(old), "".join(new))
