"""Expand user macros and conditionals within a token budget."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from bvsym.documents import limits
from bvsym.documents.model import Macro, Token, join_tokens
from bvsym.documents.tex.macro_definitions import (
    DEFINITION_PARSERS,
    NO_EXPAND_PREFIX,
    MacroTable,
    get_default_macro,
)
from bvsym.documents.tex.token_stream import TexError, TokenStream
from bvsym.errors import InputError

_EMPTINESS_TESTS = {r"\ifthenelse", r"\ifstrempty", r"\ifblank"}
_NOT_CONDITIONALS = {*_EMPTINESS_TESTS, r"\iff", r"\iftoggle", r"\ifbool", r"\ifdef"}
_EMPTINESS_CONDITION = re.compile(r"\\equal\{(.*)\}\{\}|\\isempty\{(.*)\}")


@dataclass
class MacroState:
    """The macro table, conditionals and expansion budget shared by all files of a document."""

    table: MacroTable = field(default_factory=dict)
    conditionals: dict[str, bool] = field(
        default_factory=lambda: {r"\iftrue": True, r"\iffalse": False, r"\ifmmode": True}
    )
    divergent_macros: dict[str, Macro] = field(default_factory=dict)
    expanded_token_count: int = 0


def _is_conditional(text: str) -> bool:
    return text.startswith(r"\if") and text not in _NOT_CONDITIONALS


class MacroExpander(TokenStream):
    def __init__(self, tokens: Iterable[Token], macros: MacroState) -> None:
        super().__init__(tokens)
        self.macros = macros
        self._resolved_conditionals: list[bool] = []  # for each open conditional, whether its value was known
        self._outermost_call: Token | None = None  # the outermost macro being expanded
        self._call_token_count = 0

    def next_token(self) -> Token | None:
        """Return the next token that is not a macro call, a definition or a conditional."""
        while True:
            if self.pending:
                token: Token | None = self.pending.pop()
            else:
                token, self._outermost_call = next(self.unread, None), None
            if token is None:
                return None
            text = token.text
            if text[0] != "\\":
                return token._replace(text=text[1:]) if text[0] == NO_EXPAND_PREFIX and text[1:] else token
            if parse_definition := DEFINITION_PARSERS.get(text):
                parse_definition(self, token, self.macros.table)
            elif macro := self.macros.table.get(text) or get_default_macro(text):
                self._expand_macro(token, text, macro)
            elif not (self._expand_environment(token) or self._handle_conditional(token)):
                return token

    def expand_remaining(self) -> list[Token]:
        return list(iter(self.next_token, None))

    def consume_budget(self, token: Token, token_count: int = 0) -> None:
        self.macros.expanded_token_count += token_count + self.rescanned_count
        self.rescanned_count = 0
        if self.macros.expanded_token_count > limits.MAX_EXPANDED_TOKENS:
            raise InputError(
                f"{token.position}: macros and unclosed braces expand to more than the limit of"
                f" {limits.MAX_EXPANDED_TOKENS:,} tokens"
            )

    def _expand_environment(self, token: Token) -> bool:
        if token.text not in (r"\begin", r"\end") or not (opener := self.accept_token("{")):
            return False
        name = self.read_until("}", opener)
        key = f"{token.text}{{{join_tokens(name)}}}"
        if macro := self.macros.table.get(key):
            self._expand_macro(token, key, macro)
            return True
        self.push_tokens([opener, *name, opener._replace(text="}")])
        return False

    def _expand_macro(self, call: Token, name: str, macro: Macro) -> None:
        if self._outermost_call is None:
            self._outermost_call, self._call_token_count = call, 0
        if (
            self._call_token_count > limits.MAX_TOKENS_PER_EXPANSION
            or self.macros.divergent_macros.get(name) is macro
        ):
            self.macros.divergent_macros[name] = macro
            self._call_token_count = 0
            self.consume_budget(call, len(self.pending))
            self.pending = [token for token in self.pending if token.offset != call.offset]
            raise TexError(
                f"{name} calls itself, or expands to more than {limits.MAX_TOKENS_PER_EXPANSION:,} tokens",
                call,
            )
        body, arguments = self._parse_arguments(call, macro)
        _, source, offset = call
        result: list[Token] = []
        parts = iter(body)
        for part in parts:
            text = part.text
            if text == "#":
                text = next(parts, part).text
                if text in arguments:
                    result += arguments[text]
                    continue
            result.append(Token(text, source, offset))
        self._call_token_count += len(result) + 5
        self.consume_budget(call, len(result) + 1)
        self.push_tokens(result)

    def _parse_arguments(self, call: Token, macro: Macro) -> tuple[tuple[Token, ...], dict[str, list[Token]]]:
        body = macro.body
        values: list[list[Token]] = []
        if macro.delimiters:
            self.accept_token("*")
            self.read_optional_argument()
            left, right = macro.delimiters
            body = (call._replace(text=r"\left"), *left, *body, call._replace(text=r"\right"), *right)
        if macro.default is not None:
            given = self.read_optional_argument()
            values.append(
                [call._replace(text=part.text) for part in macro.default] if given is None else given
            )
        if macro.separators:
            opener, *closers = macro.separators
            if opener and not self.accept_token(opener):
                raise TexError(f"{call.text} is defined with {opener} after it", call)
            values += [
                self.read_until(closer, call) if closer else self.read_argument(call) for closer in closers
            ]
        values += [self.read_argument(call) for _ in range(macro.argument_count - len(values))]
        return body, {str(number): value for number, value in enumerate(values, 1)}

    def _handle_conditional(self, token: Token) -> bool:
        r"""Evaluate `\\if`, `\\else` or `\\fi`.

        A conditional of unknown value is kept, so both branches are read.
        """
        text, conditionals = token.text, self.macros.conditionals
        if text == r"\newif":
            conditionals[self.read_name(token)] = False
        elif text in _EMPTINESS_TESTS and self.in_formula:
            return self._select_branch(token)
        elif _is_conditional(text):
            value = self._evaluate_conditional(token)
            if value is not False or self._skip_branch(token) == r"\else":
                self._resolved_conditionals.append(value is not None)
            return value is not None
        elif text in (r"\else", r"\fi") and self._resolved_conditionals:
            if not self._resolved_conditionals[-1]:
                if text == r"\fi":
                    self._resolved_conditionals.pop()
                return False
            self._resolved_conditionals.pop()
            if text == r"\else":
                self._skip_branch(token)
        elif text.endswith(("true", "false")):
            name = r"\if" + text[1:].removesuffix("true").removesuffix("false")
            if name not in conditionals:
                return False
            conditionals[name] = text.endswith("true")
        else:
            return False
        return True

    def _select_branch(self, command: Token) -> bool:
        """Select the branch of a command that tests whether its argument is empty."""
        test = self.read_argument(command)
        if command.text != r"\ifthenelse":
            empty = not join_tokens(test).strip()
        elif match := _EMPTINESS_CONDITION.fullmatch(join_tokens(test).replace(" ", "")):
            empty = not any(match.groups())
        else:
            return False
        branches = self.read_argument(command), self.read_argument(command)
        self.push_tokens(branches[not empty])
        return True

    def _evaluate_conditional(self, conditional: Token) -> bool | None:
        if conditional.text == r"\ifdefined":
            return self.read_name(conditional) in self.macros.table
        return self.macros.conditionals.get(conditional.text)

    def _skip_branch(self, start: Token) -> str:
        depth = 0
        while token := self.pop_token():
            if token.text in (r"\else", r"\fi") and not depth:
                return token.text
            depth += _is_conditional(token.text) - (token.text == r"\fi")
        raise TexError(rf"this {start.text} has no \fi", start)
