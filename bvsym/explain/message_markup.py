"""Split checker messages and declarations into plain text and formulas."""

import re
from collections.abc import Sequence
from itertools import groupby

from bvsym.explain.model import Inline, Math, Span, Text, parse_text

_WORD = re.compile(r"[A-Za-z][a-z]+(?:[-'][a-z]+)*[,;:.]?")
_STEP_NUMBER = re.compile(r"(?:(?<=\bstep )|(?<=\bsteps ))(\d+)")
_SHAPE_REMARK = re.compile(r" \((a scalar|(?:\([^()]*\)|[^()\s]+) ?(?:×|\\times) ?(?:\([^()]*\)|[^()\s]+))\)")
_FUNCTION = re.compile(r"(?<![\\\w{])[A-Za-z][a-z]+(?=\()")
_PROPERTY_SUFFIX = re.compile(r"(.*?)(\s*:\s*[a-z][a-z ,-]+)?", re.DOTALL)


def typeset_message(message: str) -> Text:
    """Split `message` into text and formulas.

    Any token that is not an English word is typeset as mathematics.
    """
    if "$" in message:
        return parse_text(message)
    if shape := _SHAPE_REMARK.search(message):
        remark: Text = [" (a scalar)"] if shape[1] == "a scalar" else [" (", Math(shape[1]), ")"]
        rest = message[shape.end() :]
        return [
            *typeset_message(message[: shape.start()]),
            *remark,
            " " * rest.startswith(" "),
            *typeset_message(rest),
        ]
    pieces = _split_tokens(message.replace("`", ""))
    following = [*pieces[1:], ""]
    words = [
        bool(
            _WORD.fullmatch(piece)
            or (before == "step" and piece[0].isdigit())
            or (piece == "a" and _WORD.fullmatch(after) and after not in ("is", "and"))
        )
        for before, piece, after in zip(["", *pieces], pieces, following, strict=False)
    ]
    parts: list[str | Math] = []
    for is_word, group in groupby(zip(words, pieces, strict=True), key=lambda pair: pair[0]):
        run = " ".join(piece for _, piece in group)
        formula = re.sub(r"(?<!\\)[,;:.]$", "", run)
        parts += (
            [run, " "]
            if is_word
            else [Math(_FUNCTION.sub(r"\\mathrm{\g<0>}", formula)), run[len(formula) :] + " "]
        )
    return [part for part in (*parts[:-1], str(parts[-1]).strip()) if part] if parts else ()


def typeset_remark(remark: str) -> Text:
    """Keep `remark` as text, unless it contains LaTeX commands or scripts."""
    return typeset_message(remark) if re.search(r"[\\^_]", remark) else parse_text(remark)


def typeset_declaration(declaration: str) -> Text:
    """Typeset `declaration`, the text after `let`, `assume` or `define`."""
    match = _PROPERTY_SUFFIX.fullmatch(declaration)
    assert match is not None
    claim, _, scope = match[1].partition(" for ")
    return (Math(claim), *((" for ", Math(scope)) if scope else ()), (match[2] or "").strip())


def link_step_numbers(parts: Text) -> Text:
    """Turn the number in each "step 3" of `parts` into a link to that step."""
    linked: list[Inline] = []
    for part in parts:
        pieces = _STEP_NUMBER.split(part) if isinstance(part, str) else [part]
        linked += (Span(str(p), target=f"#step-{p}") if k % 2 else p for k, p in enumerate(pieces))
    return linked


def format_sentence(parts: Text) -> Text:
    """Capitalize `parts` and end them with a full stop."""
    if not parts:
        return ()
    first, last = parts[0], parts[-1]
    ended = isinstance(last, str) and last.endswith(".")
    return (
        first[:1].upper() + first[1:] if isinstance(first, str) else first,
        *parts[1:],
        "" if ended else ".",
    )


def join_phrases(phrases: Sequence[Text]) -> Text:
    return [part for phrase in phrases for part in ("; ", *phrase)][1:]


def _split_tokens(message: str) -> list[str]:
    """Split `message` at the spaces outside braces."""
    pieces: list[str] = []
    depth = 0
    for piece in message.split():
        if depth > 0:
            pieces[-1] += " " + piece
        else:
            pieces.append(piece)
        depth += piece.count("{") - piece.count("}")
    return pieces
