"""The lexer, which turns tokens into items: arguments, fonts, numbers and words.

`commands` has the rule for each command.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from bvsym.documents.limits import MAX_NESTING_DEPTH
from bvsym.documents.model import Token
from bvsym.syntax import symbol_tables, words
from bvsym.syntax.cursor import Cursor, Span
from bvsym.syntax.delimiters import resolve_delimiters
from bvsym.syntax.items import Item, escape_unprintable
from bvsym.syntax.unicode import convert_unicode

CommandRule = Callable[["Lexer", Token], None]

_LETTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
_DIGITS = frozenset("0123456789")
_WORD_FONTS = ("upright", "sans", "italic")
_SPLIT_WORDS = (("V", "ar"), ("C", "ov"))  # as in `\mathbb{V}ar`
_DOUBLE_STRUCK = ("E", "N", "P", "R")
_MAX_NUMBER_DIGITS = 1000
_COMMA_GROUP = re.compile(r",(000|\d{3},\d)")  # any other comma may be a decimal point


@dataclass(slots=True)
class Brace:
    r"""An `\underbrace` or similar: the items that it spans, and its label."""

    body: list[Item]
    label: list[Item]
    token: Token
    siblings: list[Item]  # the list that holds the body
    first: int


class Lexer(Cursor):
    def __init__(self, tokens: Sequence[Token], rules: Mapping[str, CommandRule]) -> None:
        super().__init__(convert_unicode(tokens))
        self.rules = rules
        self.items: list[Item] = []  # the list being filled
        self.font = ""
        self.in_subscript = False
        self.space = self.columns = self.row = self.depth = 0
        self.starts_row = False
        self.labels: dict[int, list[str]] = {}  # by row
        self.remarks: dict[int, str] = {}
        self.environments: set[str] = set()
        self.braces: list[Brace] = []
        self.fences: list[tuple[str, list[Item], int]] = []  # each open `\left`, and where it stands
        self.unclosed_bar_count = 0  # opened by `\left|` and left open by `\right.`
        self.last_slide = 0
        self._start = 0

    def lex_items(self) -> list[Item]:
        self.splice_span((self.index, self.end))
        return resolve_delimiters(self.items)

    def emit_item(self, kind: str, text: str, token: Token, font: str = "") -> Item:
        item = Item(
            kind,
            text,
            token,
            font,
            (),
            "",
            self.space,
            self.columns,
            self.row,
            self.starts_row,
            self._start,
            self.index,
        )
        self.space, self.columns, self.starts_row = 0, 0, False
        self.items.append(item)
        return item

    def emit_error(self, message: str, token: Token) -> None:
        self.emit_item("bad", message, token)

    def splice_span(self, span: Span, font: str | None = None) -> None:
        """Lex `span` into the current item list, because braces do not group in print."""
        saved = self.index, self.end, self.font
        self.index, self.end = span
        self.font = self.font if font is None else font
        while self.index < self.end:
            self.lex_token()
        self.index, self.end, self.font = saved

    def splice_argument(self, command: Token, font: str | None = None) -> None:
        text = self.peek()
        if text == "{" and self.find_closer(self.index) is not None:
            self.lex_group(self.consume_argument(), command, font)
        elif text in ("", "}", "&", "\\\\", "^", "_", r"\right", r"\end"):
            self.emit_error(f"`{command.text}` lacks an argument", command)
        else:
            saved, self.font = self.font, self.font if font is None else font
            self.lex_token(single=True)
            self.font = saved

    def lex_separately(self, lex: Callable[[], object], font: str, in_subscript: bool = False) -> list[Item]:
        """Return the items that `lex` produces, in a new list."""
        saved = self.items, self.font, self.in_subscript, self.row, self._start
        pending = self.space, self.columns, self.starts_row
        self.items, self.font, self.in_subscript = [], font, in_subscript
        self.space, self.columns, self.starts_row = 0, 0, False
        lex()
        items = self.items
        self.items, self.font, self.in_subscript, self.row, self._start = saved
        self.space, self.columns, self.starts_row = pending
        return resolve_delimiters(items)

    def lex_argument(self, command: Token, font: str | None = None, in_subscript: bool = False) -> list[Item]:
        return self.lex_separately(
            lambda: self.splice_argument(command), self.font if font is None else font, in_subscript
        )

    def lex_span(self, span: Span) -> list[Item]:
        return self.lex_separately(lambda: self.splice_span(span), self.font)

    def lex_group(self, span: Span, token: Token, font: str | None = None) -> None:
        parts = self.split_span(span, *symbol_tables.INFIX) if span[1] - span[0] > 2 else [span]
        if len(parts) == 2:
            item = self.emit_item(symbol_tables.INFIX[self.texts[parts[0][1]]], "", token)
            item.arguments = [self.lex_span(part) for part in parts]
        else:
            self.splice_span(span, font)

    def lex_token(self, single: bool = False) -> None:
        """Lex one token with its arguments.

        With `single`, a letter or digit does not start a word or number.
        """
        self._start = self.index
        token = self.tokens[self.index]
        text = token.text
        self.index += 1
        if text == " ":
            return
        if text in _LETTERS:
            if single or self.get_text(self.index) not in _LETTERS:
                self.emit_symbol(text, token)
            else:
                self._lex_letters(token)
        elif text in _DIGITS or (text == "." and not single and self._starts_decimal()):
            self._lex_number(token, single)
        elif rule := self.rules.get(text):
            self._apply_rule(rule, token)
        elif simple := symbol_tables.SIMPLE_TOKENS.get(text):
            self.emit_simple(*simple, token)
        elif text in symbol_tables.SPACES:
            self.space += symbol_tables.SPACES[text]
        elif text in symbol_tables.IGNORED:
            pass
        elif text in symbol_tables.WORD_COMMANDS:
            self.emit_word(symbol_tables.WORD_COMMANDS[text], token)
        elif not text.isprintable():
            self.emit_error(
                f"the control character `{escape_unprintable(text)}` stands here: the formula is damaged",
                token,
            )
        else:
            self._reject_unknown_token(token)

    def _reject_unknown_token(self, token: Token) -> None:
        if token.text[0] != "\\":
            self.emit_error(f"`{token.text}` is not understood here", token)
            return
        if self.get_text(self.index) == "{" and self.find_closer(self.index) is not None:
            self.consume_argument()  # a sign in its argument makes no step
        self.emit_error(words.describe_unknown_command(token.text), token)

    def _apply_rule(self, rule: CommandRule, token: Token) -> None:
        if self.depth > 2 * MAX_NESTING_DEPTH:
            self.emit_error(f"commands nest deeper than the limit of {MAX_NESTING_DEPTH}", token)
            self.index = self.end
            return
        self.depth += 1
        count, start = len(self.items), self._start
        rule(self, token)
        if len(self.items) > count and (token.text != r"\begin" or len(self.items) == count + 1):
            self.items[count].start, self.items[-1].stop = start, self.index
        self.depth -= 1

    def emit_simple(self, kind: str, text: str, token: Token) -> None:
        last = self.items[-1] if self.items and not self.starts_row else None
        if kind == "symbol":
            self.emit_symbol(text, token)
        elif (
            last
            and (joined := symbol_tables.LIGATURES.get((last.text, text)))
            and self._forms_ligature(last, kind)
        ):
            (last.kind, last.text), last.stop = joined, self.index
        elif last and text == "=" and last.kind == "factorial" and self.texts[last.start - 1] == " ":
            last.kind, last.text = "relation", r"\neq"
        elif text == "." and self.in_subscript and self.texts[self._start : self.index + 2] != ["."] * 3:
            self.emit_item("symbol", r"\cdot", token)  # an index averaged out, as in `y_{i.}`
        elif text == "." and self.get_text(self.index) == ".":
            while self.get_text(self.index) == ".":
                self.index += 1
            self.emit_symbol(r"\dots", token)
        else:
            item = self.emit_item(kind, text, token)
            if token.text == r"\equiv":
                item.note = "identically"
            elif token.text == r"\mid":
                item.note = "divider"

    def _forms_ligature(self, last: Item, kind: str) -> bool:
        if last.kind not in ("relation", "sign", "colon") or kind not in ("relation", "colon"):
            return False
        closes_inner_product = last.text == ">" and any(item.text == "<" for item in self.items[-40:])
        return not closes_inner_product and (last.stop == self._start or last.text in (":", r"\perp"))

    def emit_symbol(self, name: str, token: Token) -> None:
        font = self.font
        last = self.items[-1] if self.items else None
        if last and last.text == "I" and name in _DOUBLE_STRUCK and self._is_overprinted(last):
            last.text, last.font, last.stop = name, "blackboard", self.index
            return
        plain = font == "italic" or name in (r"\dots", r"\top") or (font == "upright" and len(name) > 1)
        self.emit_item("symbol", name, token, "" if plain else font)

    def _is_overprinted(self, last: Item) -> bool:
        """Whether a negative space follows an upright letter, as in `{\\rm I\\!E}`."""
        between = "".join(self.texts[last.start : self.index])
        return last.font == "upright" and (r"\!" in between or r"\kern-" in between.replace(" ", ""))

    def emit_word(self, word: str, token: Token) -> None:
        last = self.items[-1] if self.items else None
        if last and last.text == "arg" and word in ("min", "max"):
            last.kind, last.text = "reduction", "arg" + word
        elif last and last.font and (last.text, word) in _SPLIT_WORDS:
            last.text, last.font = last.text + word, "upright"
        elif last and last.kind == "text" and f"{last.text} {word}" in symbol_tables.QUANTIFIERS:
            last.text, last.stop, self.space = f"{last.text} {word}", self.index, 0
        elif word in symbol_tables.SMALL_WORDS:
            self.emit_item("text", word, token).note = "padded"
        elif word in symbol_tables.REDUCTIONS:
            self.emit_item("reduction", word, token)
        else:
            self.emit_item("symbol", word, token, "upright")

    def _lex_letters(self, first: Token) -> None:
        start = end = self.index - 1
        while self.get_text(end) in _LETTERS and (
            end - start < words.MAX_WORD_LENGTH or self.font in _WORD_FONTS
        ):
            end += 1
        run, following = "".join(self.texts[start:end]), self.get_text(end)
        last = self.items[-1] if self.items else None
        is_complete = not (
            last and last.kind == "symbol" and last.start == start - 1 and last.text in _LETTERS
        )
        ends_word = last and last.font and (last.text, run) in _SPLIT_WORDS
        is_separated = self.space >= (3 if last and last.kind == "text" else symbol_tables.SEPARATOR_WIDTH)
        if ends_word or (
            is_separated and run in symbol_tables.SMALL_WORDS and run not in ("as", "by", "so", "or")
        ):
            is_word = True
        elif self.font in _WORD_FONTS:
            if len(run) == 2 and run[0] == "d" and run != "df" and not self.in_subscript:  # `\mathrm{dx}`
                self.index = end
                self.emit_symbol("d", first)
                self.emit_item("symbol", run[1], self.tokens[end - 1])
                return
            is_word = True
        elif problem := words.diagnose_corruption(
            run, first, "".join(self.texts[max(start - 3, 0) : start]), following
        ):
            self.index = end
            self.emit_error(problem, first._replace(text=run))
            return
        else:
            braced = self.texts[start - 1 : start] == ["{"] and self.texts[end : end + 2] == ["}", "_"]
            is_word = words.is_word(run, is_complete, "_" if braced else following, self.in_subscript)
        if is_word:
            self.index = end
            self.emit_word(run, first)
        else:
            self.emit_symbol(first.text, first)

    def _starts_decimal(self) -> bool:
        before = self.get_text(self.index - 2)
        return self.get_text(self.index) in _DIGITS and before not in _DIGITS and before not in _LETTERS

    def _lex_number(self, first: Token, single: bool) -> None:
        text, has_comma = first.text, False
        while not single and len(text) <= _MAX_NUMBER_DIGITS:
            ahead = "".join(self.texts[self.index : min(self.index + 7, self.end)])
            if ahead[:1] in _DIGITS or (ahead[:1] == "." and ahead[1:2] in _DIGITS and "." not in text):
                text += ahead[0]
                self.index += 1
            elif skip := _measure_thousands_separator(
                text,
                ahead,
                bool(_COMMA_GROUP.match(ahead) or (has_comma and ahead[:1] == ","))
                and self._is_outside_lists(),
            ):
                self.index, has_comma = self.index + skip, ahead[0] == ","
            else:
                break
        if len(text) > _MAX_NUMBER_DIGITS:
            self.emit_error(f"a number has more digits than the limit of {_MAX_NUMBER_DIGITS:,}", first)
        elif not single and ("." in text or text == "1") and self._exponent_follows():
            self.emit_error("`e` after a number may mean a power of ten: write `\\times 10^{...}`", first)
        else:
            marked = text in ("0", "1") and self.font in ("bold", "blackboard")
            self.emit_item("number", "0" * (text[0] == ".") + text, first, self.font if marked else "")

    def _is_outside_lists(self) -> bool:
        """Return whether a comma here cannot separate the items of a bracket, a script or a list."""
        depth = sum((item.kind == "open") - (item.kind == "close") for item in self.items)
        return not (depth or self.in_subscript or (self.items and self.items[-1].kind == "comma"))

    def _exponent_follows(self) -> bool:
        letter, second, third = (self.get_text(self.index + step) for step in range(3))
        return letter in ("e", "E") and (second in _DIGITS or (second in ("+", "-") and third in _DIGITS))


def _measure_thousands_separator(digits: str, ahead: str, allows_comma: bool) -> int:
    r"""Return the token count of a thousands separator at the start of `ahead`, as in `10\,000` and
    `10{,}000`, or 0.
    """
    for separator, tokens in ((r"\,", 1), ("{,}", 3), (",", 1))[: 2 + allows_comma]:
        group = ahead.removeprefix(separator)
        if group != ahead and digits[0] != "0" and group[:3].isdigit() and len(group) > 2:
            return 0 if group[3:4].isdigit() else tokens
    return 0
