"""A token stream with pushback, from which commands take their arguments as in TeX."""

from collections.abc import Iterable, Sequence

from bvsym.documents.model import Token, join_tokens
from bvsym.documents.tex.tokenizer import PARAGRAPH


class TexError(Exception):
    """Input that TeX would reject."""

    def __init__(self, message: str, token: Token) -> None:
        super().__init__(message)
        self.message, self.token = message, token


class TokenStream:
    def __init__(self, tokens: Iterable[Token]) -> None:
        self.unread = iter(tokens)
        self.pending: list[Token] = []  # the next token is last
        self.in_formula = False
        self.rescanned_count = 0

    def pop_token(self) -> Token | None:
        return self.pending.pop() if self.pending else next(self.unread, None)

    def push_tokens(self, tokens: Sequence[Token]) -> None:
        self.pending.extend(reversed(tokens))

    def pop_nonspace_token(self) -> Token | None:
        while (token := self.pop_token()) and token.text == " ":
            pass
        return token

    def accept_token(self, text: str, skip_spaces: bool = True) -> Token | None:
        """Consume and return the next token if it is `text`; otherwise return None."""
        taken = []
        while token := self.pop_token():
            if token.text == text:
                return token
            taken.append(token)
            if token.text != " " or not skip_spaces:
                break
        self.push_tokens(taken[-2:])
        return None

    def read_argument(self, command: Token) -> list[Token]:
        """Return the next group without its braces, or the next token."""
        token = self.pop_nonspace_token()
        if token is None or token.text in ("}", "$", r"\]", r"\end", PARAGRAPH):
            self.push_tokens([token] if token else [])
            raise TexError(f"{command.text} lacks an argument", command)
        return self.read_until("}", token) if token.text == "{" else [token]

    def read_name(self, command: Token) -> str:
        """Return the next argument as a string."""
        return join_tokens(self.read_argument(command))

    def read_optional_argument(self, opener: str = "[", closer: str = "]") -> list[Token] | None:
        token = self.accept_token(opener)
        return self.read_until(closer, token) if token else None

    def read_until(self, closer: str, opener: Token) -> list[Token]:
        """Return the tokens before the next `closer` outside braces.

        If there is none, restore them and raise.
        """
        tokens: list[Token] = []
        depth = 0
        while token := self.pop_token():
            text = token.text
            if text == closer and not depth:
                return tokens
            tokens.append(token)
            depth += (text == "{") - (text == "}")
            if depth < 0 or (self.in_formula and text in (PARAGRAPH, r"\]")):
                break
        self.push_tokens(tokens)
        self.rescanned_count += len(tokens)
        raise TexError(f"this {opener.text} is never closed", opener)
