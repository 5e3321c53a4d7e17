"""Lexer rules for commands that take arguments or affect the layout.

`COMMAND_RULES` maps each token to its rule.
"""

import re
from copy import copy

from bvsym.documents.limits import MAX_NESTING_DEPTH
from bvsym.documents.model import Token
from bvsym.syntax import symbol_tables, words
from bvsym.syntax.environments import lex_begin, lex_end, lex_row_break
from bvsym.syntax.items import INFIX_KINDS, Item, get_operator, is_sum
from bvsym.syntax.lexer import Brace, CommandRule, Lexer

_SCRIPT_KINDS = ("sub", "sup", "prime", "seal")
_OPERATOR_NAMES = {*symbol_tables.OPERATORS, *symbol_tables.REDUCTIONS, *symbol_tables.NAMES}
_OVERLAY = re.compile(r"[\d\s,+.()-]+")
_KINDS_WITH_LIMITS = ("reduction", "integral", "nabla")


def _lex_group(lexer: Lexer, command: Token) -> None:
    lexer.index -= 1
    if lexer.find_closer(lexer.index) is None:
        lexer.index += 1
        lexer.emit_error("this `{` is never closed", command)
        return
    count, span = len(lexer.items), lexer.consume_argument()
    lexer.lex_group(span, command)
    content = lexer.items[count:]
    if _is_ambiguous_operand(lexer, count, content):
        lexer.emit_error(
            "braces are invisible, so the operator before them may end elsewhere: add brackets", command
        )
    if lexer.peek() not in ("^", "_", "'"):
        return
    if not content and not (lexer.items and lexer.items[-1].kind in (*_SCRIPT_KINDS, "close", "bar")):
        lexer.emit_error("this script stands before its symbol, or on nothing", command)
    elif content and _is_compound(content) and lexer.texts[span[0]] not in symbol_tables.FONT_SWITCHES:
        lexer.emit_error(
            "braces are invisible, so this script is printed on the last symbol only: add brackets", command
        )
    else:
        _emit_group_end(lexer, command)


def _is_ambiguous_operand(lexer: Lexer, count: int, content: list[Item]) -> bool:
    r"""Return whether the braced `content` is an operand whose extent is ambiguous in print, as in `\log{a +
    b}` and `\log{a} b`.
    """
    head = next(
        (item for item in lexer.items[max(count - 3, 0) : count][::-1] if item.kind not in _SCRIPT_KINDS),
        None,
    )
    if not (head and content and get_operator(head)) or content[0].kind == "open":
        return False
    following = lexer.peek()
    is_factor = following.isalnum() or following in ("(", "^") or following in symbol_tables.SYMBOLS
    return is_sum(content) or (is_factor and following != "d")


def _is_compound(content: list[Item]) -> bool:
    bases = [item for item in content if item.kind not in _SCRIPT_KINDS]
    return len(bases) > 1 and bases[-1].kind not in ("close", "bar")


def _emit_group_end(lexer: Lexer, command: Token) -> None:
    """Mark the end of a group, so that a following script applies to all of it, as in `{w^*}^T`."""
    if lexer.items and lexer.items[-1].kind in ("sub", "sup", "prime") and lexer.peek() in ("^", "_", "'"):
        lexer.emit_item("seal", "", command)


def _lex_script(lexer: Lexer, command: Token) -> None:
    kind = "sub" if command.text == "_" else "sup"
    if lexer.items and lexer.items[-1].kind == "relation" and not lexer.columns:
        _annotate_sign(lexer.items[-1], lexer.get_latex(lexer.consume_argument()))
    else:
        item = lexer.emit_item(kind, command.text, command)
        item.arguments = [lexer.lex_argument(command, "", in_subscript=kind == "sub")]


def _lex_binary_command(lexer: Lexer, command: Token) -> None:
    item = lexer.emit_item(symbol_tables.TWO_ARGUMENTS[command.text], "", command)
    item.arguments = [lexer.lex_argument(command), lexer.lex_argument(command)]
    for argument in item.arguments:
        if len(argument) == 1 and argument[0].kind == "number" and lexer.font == "bold":
            argument[0].font = ""


def _lex_root(lexer: Lexer, command: Token) -> None:
    item = lexer.emit_item("root", "", command)
    lexer.peek()
    degree = lexer.consume_optional_argument()
    item.arguments = [lexer.lex_argument(command), *([lexer.lex_span(degree)] if degree else [])]


def _lex_accent(lexer: Lexer, command: Token) -> None:
    item = lexer.emit_item("accent", symbol_tables.ACCENTS[command.text], command)
    item.arguments = [lexer.lex_argument(command)]


def _lex_font(lexer: Lexer, command: Token) -> None:
    font = symbol_tables.FONTS[command.text]
    if command.text == r"\operatorname":
        lexer.accept("*")
    lexer.splice_argument(command, "bold" if lexer.font == "bold" and font in ("upright", "italic") else font)
    _emit_group_end(lexer, command)


def _lex_font_switch(lexer: Lexer, command: Token) -> None:
    lexer.font = symbol_tables.FONT_SWITCHES[command.text]


def _lex_text(lexer: Lexer, command: Token) -> None:
    font = symbol_tables.TEXT_FONTS[command.text]
    parts = lexer.split_span(lexer.consume_argument(), "$", r"\(", r"\)")
    math_font = "bold" if r"\boldmath" in lexer.get_latex(parts[0]) else ""
    for index, part in enumerate(parts):
        latex = lexer.get_latex(part)
        if index % 2 or not re.search(r"[A-Za-z]", re.sub(r"\\[A-Za-z]+", "", latex)):
            if not index % 2 and re.fullmatch(r"\(\s*[\d.*]+\s*\)", latex):
                lexer.emit_item("text", latex, command)
            else:
                lexer.splice_span(part, math_font)
            continue
        text = words.to_plain_text(latex)
        padded = lexer.texts[part[0]] in (" ", "~"), lexer.texts[part[1] - 1] in (" ", "~")
        if latex[0] == "\\" and re.fullmatch(r"\\\w+\{\w\}", latex):
            lexer.splice_span(part, font)
        elif lexer.peek() == "^" and re.fullmatch(r"\([A-Za-z ]+\)", text):
            for kind, piece in (("open", "("), ("text", text[1:-1]), ("close", ")")):
                lexer.emit_item(kind, piece, command)
        elif _is_formula(latex.strip()):
            lexer.splice_span(part, "")
        elif text.replace(" ", "") in _OPERATOR_NAMES or text in ("ar", "ov"):
            lexer.emit_word(text.replace(" ", ""), command)
        elif text.isalpha() and (len(text) == 1 or (font == "bold" and len(text) < 4)) and not all(padded):
            lexer.splice_span(part, font)
        else:
            lexer.space += 6 * padded[0]
            lexer.emit_item("text", text, command).note = "padded" * any(padded)


def _is_formula(text: str) -> bool:
    """Return whether `text` is an operator call typed as text, such as `Var(Y)` or `E[X]`."""
    called = re.fullmatch(r"([A-Za-z]+)[(\[][A-Za-z](, ?[A-Za-z])?[)\]]", text)
    return called is not None and called[1] in (*_OPERATOR_NAMES, "E", "P")


def _lex_reference(lexer: Lexer, command: Token) -> None:
    lexer.emit_item("text", f"({lexer.get_latex(lexer.consume_argument())})", command)


def _annotate_sign(sign: Item, note: str) -> None:
    sign.note = f"{sign.note} {note}".strip()
    word = re.sub(r"\W", "", words.to_plain_text(note)).lower()
    if sign.text == "=" and word in symbol_tables.DEFINING_NOTES:
        sign.text = ":="
    elif sign.text == "=" and word in ("d", "dist", "law", "l"):
        sign.text = r"\overset{d}{=}"


def _lex_stacked(lexer: Lexer, command: Token) -> None:
    r"""Lex `\overset`, `\underset` or `\stackrel`: a note on a sign, a limit of an operator, or a label."""
    note, count, braces = lexer.consume_argument(), len(lexer.items), len(lexer.braces)
    arg = bool(lexer.items) and lexer.items[-1].text == "arg"
    lexer.splice_argument(command)
    base = next((item for item in lexer.items[count - arg : count + 4] if item.kind != "sign"), None)
    latex = lexer.get_latex(note)
    if base and base.kind in ("relation", "arrow"):
        _annotate_sign(base, latex)
    elif base and (base.kind in _KINDS_WITH_LIMITS or base.text in ("E", "Var", "Cov", "P", "Pr")):
        kind = "sub" if command.text == r"\underset" else "sup"
        lexer.emit_item(kind, "", command).arguments = [lexer.lex_span(note)]
    elif len(lexer.braces) > braces and not lexer.braces[-1].label:
        lexer.braces[-1].label = lexer.lex_span(note)
    elif latex == r"\sim" and command.text == r"\underset" and base and base.kind == "symbol":
        base.font = "bold"  # the handwritten mark of a vector
    elif not re.search(r"\\times|\\text|\\mbox", latex):
        lexer.emit_error(f"what `{command.text}` puts here is not understood", command)


def _lex_labelled_arrow(lexer: Lexer, command: Token) -> None:
    sign = lexer.emit_item("relation", symbol_tables.LABELLED_ARROWS[command.text], command)
    below = lexer.get_latex(lexer.consume_optional_argument())
    _annotate_sign(sign, f"{lexer.get_latex(lexer.consume_argument())} {below}")


def _lex_negation(lexer: Lexer, command: Token) -> None:
    sign = symbol_tables.RELATIONS.get(lexer.peek())
    if sign is None:
        lexer.emit_error(r"`\not` stands before no relation sign", command)
        return
    lexer.index += 1
    while sign == r"\perp" and lexer.peek() in (r"\!", r"\perp"):
        lexer.index += 1
    lexer.emit_item("relation", {"=": r"\neq", r"\in": r"\notin"}.get(sign, rf"\not{sign}"), command)


def _lex_brace(lexer: Lexer, command: Token) -> None:
    lexer.consume_optional_argument()
    label = lexer.lex_argument(command) if command.text == r"\cancelto" else []
    first = len(lexer.items)
    lexer.splice_argument(command)
    lexer.accept(r"\limits")
    if command.text != r"\cancelto" and lexer.accept("_" if command.text.startswith(r"\under") else "^"):
        label = lexer.lex_argument(command, "")
    body = lexer.items[first:]
    if command.text == r"\cancelto" and [item.text for item in label] != ["0"]:
        label = []  # what is left after a common factor has gone
    is_repetition = any(map(Item.is_dots, body)) and body[0].text == body[-1].text
    if (
        is_repetition
        and all(item.kind != "sub" for item in body)
        and label
        and label[0].text not in ("n", "N")
    ):
        lexer.emit_error("a count at a brace is supported only if it is n: write a sum or a product", command)
    lexer.braces.append(Brace(body, label, command, lexer.items, first))
    if lexer.peek() in ("^", "_") and _is_compound(body):
        lexer.emit_error(
            "this script may be on all that the brace spans or on its end: add brackets", command
        )
    _emit_group_end(lexer, command)


def _lex_box(lexer: Lexer, command: Token) -> None:
    r"""Lex `\boxed`, which groups an expression visually, as `\underbrace` does."""
    first = len(lexer.items)
    lexer.splice_argument(command)
    body = lexer.items[first:]
    if all(item.kind != "relation" for item in body):
        lexer.braces.append(Brace(body, [], command, lexer.items, first))
    _emit_group_end(lexer, command)


def reject_ambiguous_braces(lexer: Lexer) -> None:
    """Mark as invalid a braced sum after a minus or beside a factor, where the brace may mean brackets."""
    for brace in lexer.braces:
        body, items = brace.body, brace.siblings
        if not is_sum(body):
            continue
        before = items[brace.first - 1] if brace.first else None
        if before and before.kind == "sub" and items[brace.first - 2].text in ("argmin", "argmax"):
            before = None  # these take the whole sum in either reading
        end = brace.first + len(body)
        after = items[end] if end < len(items) else None
        is_left_ambiguous = (
            before is not None
            and body[0].kind != "sign"
            and not body[0].starts_row
            and before.text != "+"
            and before.kind not in ("relation", "open", "comma", "arrow", "bar")
        )
        unambiguous_successors = {*INFIX_KINDS, "close", "comma", "stop", "bar", "text", "arrow"} - {"times"}
        if is_left_ambiguous or not (
            after is None or after.is_separated or after.kind in unambiguous_successors
        ):
            message = "this brace spans a sum, and may or may not stand for brackets: add them"
            brace.body = [copy(body[0]), *body[1:]]
            body[0].kind, body[0].text, body[0].token = "bad", message, brace.token


def _lex_sized_delimiter(lexer: Lexer, command: Token) -> None:
    delimiter = lexer.peek()
    opens, closes = command.text.endswith(("left", "l")), command.text.endswith(("right", "r"))
    fence = lexer.fences.pop() if command.text.endswith("right") and lexer.fences else None
    if command.text.endswith("left"):
        lexer.fences.append((delimiter, lexer.items, len(lexer.items)))
    if len(lexer.fences) > MAX_NESTING_DEPTH:
        lexer.emit_error(f"brackets nest deeper than the limit of {MAX_NESTING_DEPTH}", command)
    elif delimiter == ".":
        lexer.index += 1
        lexer.unclosed_bar_count += bool(fence and symbol_tables.BARS.get(fence[0]) == "|")
    elif delimiter in ("<", ">"):
        lexer.index += 1
        lexer.emit_item("open" if delimiter == "<" else "close", delimiter, command)
    elif delimiter in symbol_tables.BARS:
        token = lexer.tokens[lexer.index]
        lexer.index += 1
        bar = lexer.emit_item("bar", symbol_tables.BARS[delimiter], token)
        bar.note = (
            "open" if opens else "close" if closes else "divider" * command.text.endswith(("middle", "m"))
        )
        if fence and fence[0] == "." and bar.text == "|":
            _lex_one_sided_bar(lexer, bar, *fence[1:])


def _lex_one_sided_bar(lexer: Lexer, bar: Item, items: list[Item], first: int) -> None:
    r"""Lex `\left. ... \right|` as an evaluation if a limit follows, and otherwise as a divider."""
    bar.note = ""
    if lexer.unclosed_bar_count:
        lexer.unclosed_bar_count -= 1
    elif lexer.peek() in ("_", "^") and items is lexer.items and first < len(items) - 1:
        for brace in lexer.braces[-MAX_NESTING_DEPTH:]:
            brace.first += brace.siblings is items and brace.first >= first

        inner = items[first]
        opener = Item(
            "open", "(", inner.token, "", (), "", inner.space, inner.columns, inner.row, inner.starts_row
        )
        opener.start, inner.space, inner.columns, inner.starts_row = inner.start, 0, 0, False
        items.insert(first, opener)
        bar.kind, bar.text = "close", ")"
        lexer.emit_item("evaluation", "|", bar.token)


def _consume_overlay(lexer: Lexer) -> str:
    start = lexer.index
    slides = lexer.get_latex(lexer.consume_optional_argument("<", ">"))
    if not _OVERLAY.fullmatch(slides):
        lexer.index = start
        return ""
    return slides


def _lex_wrapper(lexer: Lexer, command: Token) -> None:
    _consume_overlay(lexer)
    if lexer.peek() == "[" and command.text in (
        r"\textcolor",
        r"\mathcolor",
        r"\colorbox",
        r"\smash",
        r"\bbox",
    ):
        lexer.consume_optional_argument()
    for _ in range(symbol_tables.WRAPPERS[command.text]):
        lexer.consume_argument()
    if command.text != r"\onslide" or lexer.peek() == "{":
        lexer.splice_argument(command)
        _emit_group_end(lexer, command)


def _lex_overlay_alternative(lexer: Lexer, command: Token) -> None:
    r"""Lex `\only` or `\alt`, choosing the branch that is visible on the last slide."""
    if not lexer.last_slide:
        overlays = re.findall(r"<([\d ,-]+)>", "".join(lexer.texts))
        lexer.last_slide = max(map(int, re.findall(r"\d{1,4}", " ".join(overlays))), default=1)
    slides = _consume_overlay(lexer).strip()
    is_visible = slides.endswith("-") or "+" in slides or str(lexer.last_slide) in re.findall(r"\d+", slides)
    branches = [lexer.consume_argument(), lexer.consume_argument() if command.text == r"\alt" else (0, 0)]
    lexer.lex_group(branches[0 if is_visible or not slides else 1], command)


def _skip_command(lexer: Lexer, command: Token) -> None:
    lexer.accept("*")
    _consume_overlay(lexer)
    lexer.consume_optional_argument()
    argument = lexer.get_latex(lexer.consume_argument())
    narrow = command.text == r"\hspace" and re.match(
        r"-|\d(\.\d*)? *(pt|mu|mm)|0?\.[0-4]\d* *e[mx]", argument
    )
    lexer.space += 0 if narrow else symbol_tables.DROPPED[command.text]


def _skip_kern(lexer: Lexer, command: Token) -> None:
    ahead = lexer.texts[lexer.index : min(lexer.index + 12, lexer.end)]
    if length := re.match(r" ?-?[\d.]+ ?[a-z]{2}", "".join(text[0] for text in ahead)):
        lexer.index += length.end()
    else:
        lexer.emit_error(f"`{command.text}` lacks its length", command)


def _lex_label(lexer: Lexer, command: Token) -> None:
    lexer.accept("*")
    latex = lexer.get_latex(lexer.consume_argument())
    if command.text == r"\tag" and re.search(r"[A-Za-z]{3} |ref\{|^[A-Za-z]{5,}$", latex):
        lexer.remarks[lexer.row] = latex
    else:
        lexer.labels.setdefault(lexer.row, []).append(latex.strip("$()"))


def _lex_intertext(lexer: Lexer, command: Token) -> None:
    lexer.row += 1
    lexer.starts_row = True
    lexer.remarks[lexer.row] = lexer.get_latex(lexer.consume_argument())


def _lex_plain_rows(lexer: Lexer, command: Token) -> None:
    lexer.environments.add(symbol_tables.PLAIN_ROWS[command.text])
    lexer.splice_argument(command)


def _lex_column_separator(lexer: Lexer, command: Token) -> None:
    lexer.columns += 1


def _lex_substack(lexer: Lexer, command: Token) -> None:
    for index, part in enumerate(lexer.split_span(lexer.consume_argument(), "\\\\")):
        if index and lexer.get_latex(part) and not (lexer.items and lexer.items[-1].kind == "comma"):
            lexer.emit_item("comma", ",", command)
        lexer.splice_span(part)


def _lex_surd(lexer: Lexer, command: Token) -> None:
    """Lex the character √, whose radicand is the bracket or the single symbol after it."""
    item = lexer.emit_item("root", "", command)
    if lexer.peek() != "(":
        item.arguments = [lexer.lex_separately(lexer.lex_token, lexer.font) if lexer.peek() else []]
        return
    depth, start = 0, lexer.index
    while lexer.index < lexer.end and (depth or lexer.index == start):
        depth += (lexer.texts[lexer.index] == "(") - (lexer.texts[lexer.index] == ")")
        lexer.index += 1
    item.arguments = [lexer.lex_span((start, lexer.index))]


def _reject_unmatched_brace(lexer: Lexer, command: Token) -> None:
    lexer.emit_error("this `}` closes nothing", command)


COMMAND_RULES: dict[str, CommandRule] = {
    "{": _lex_group,
    "}": _reject_unmatched_brace,
    "^": _lex_script,
    "_": _lex_script,
    "&": _lex_column_separator,
    r"\sqrt": _lex_root,
    r"\surd": _lex_surd,
    r"\not": _lex_negation,
    r"\boxed": _lex_box,
    r"\substack": _lex_substack,
    r"\begin": lex_begin,
    r"\end": lex_end,
    **dict.fromkeys(symbol_tables.ROW_BREAKS, lex_row_break),
    **dict.fromkeys((r"\overset", r"\underset", r"\stackrel"), _lex_stacked),
    **dict.fromkeys(
        (r"\underbrace", r"\overbrace", r"\underbracket", r"\overbracket", r"\cancelto"), _lex_brace
    ),
    **dict.fromkeys((r"\only", r"\alt"), _lex_overlay_alternative),
    **dict.fromkeys((r"\kern", r"\mkern", r"\hskip", r"\mskip"), _skip_kern),
    **dict.fromkeys((r"\label", r"\tag"), _lex_label),
    **dict.fromkeys((r"\eqref", r"\ref", r"\cref", r"\Cref", r"\autoref"), _lex_reference),
    **dict.fromkeys((r"\intertext", r"\shortintertext"), _lex_intertext),
    **dict.fromkeys(symbol_tables.TWO_ARGUMENTS, _lex_binary_command),
    **dict.fromkeys(symbol_tables.PLAIN_ROWS, _lex_plain_rows),
    **dict.fromkeys(symbol_tables.ACCENTS, _lex_accent),
    **dict.fromkeys(symbol_tables.FONTS, _lex_font),
    **dict.fromkeys(symbol_tables.FONT_SWITCHES, _lex_font_switch),
    **dict.fromkeys(symbol_tables.TEXT_FONTS, _lex_text),
    **dict.fromkeys(symbol_tables.LABELLED_ARROWS, _lex_labelled_arrow),
    **dict.fromkeys(symbol_tables.SIZES, _lex_sized_delimiter),
    **dict.fromkeys(symbol_tables.WRAPPERS, _lex_wrapper),
    **dict.fromkeys(symbol_tables.DROPPED, _skip_command),
}
