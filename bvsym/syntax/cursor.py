"""A cursor over the tokens of a formula, with an index of matching braces and environments."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bvsym.documents.model import Token, join_tokens

Span = tuple[int, int]


class Cursor:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        self.texts = [token.text for token in tokens]
        self.index, self.end = 0, len(tokens)
        self.closer_indices: dict[int, int] = {}
        braces: list[int] = []
        environments: list[int] = []
        for index, text in enumerate(self.texts):
            if text == "{":
                braces.append(index)
            elif text == "}" and braces:
                self.closer_indices[braces.pop()] = index
            elif text == r"\begin":
                environments.append(index)
            elif text == r"\end" and environments:
                self.closer_indices[environments.pop()] = index

    def peek(self) -> str:
        """Return the next token that is not a space, or "" at the end."""
        while self.index < self.end and self.texts[self.index] == " ":
            self.index += 1
        return self.texts[self.index] if self.index < self.end else ""

    def accept(self, text: str) -> bool:
        is_match = self.peek() == text
        self.index += is_match
        return is_match

    def get_text(self, index: int) -> str:
        return self.texts[index] if 0 <= index < self.end else ""

    def find_closer(self, opener: int) -> int | None:
        closer = self.closer_indices.get(opener)
        return closer if closer is not None and closer < self.end else None

    def consume_argument(self) -> Span:
        """Consume one argument and return the span of its content."""
        self.peek()
        start = self.index
        if self.get_text(start) == "{" and (closer := self.find_closer(start)) is not None:
            self.index = closer + 1
            return start + 1, closer
        self.index = min(start + 1, self.end)
        return start, self.index

    def consume_optional_argument(
        self, opener: str = "[", closer: str = "]", max_length: int = 60
    ) -> Span | None:
        """Consume an optional argument that follows immediately, and return its span."""
        start = self.index + 1
        window = self.texts[start : min(start + max_length, self.end)]
        if self.get_text(self.index) != opener or closer not in window:
            return None
        self.index = start + window.index(closer) + 1
        return start, self.index - 1

    def get_latex(self, span: Span | None) -> str:
        return join_tokens(list(self.tokens[span[0] : span[1]])) if span else ""

    def split_span(self, span: Span, *separators: str) -> list[Span]:
        """Split `span` at the `separators` that are outside braces and environments."""
        start, end = span
        parts, index = [], start
        while index < end:
            if self.texts[index] in separators:
                parts.append((start, index))
                start = index + 1
            index = self.closer_indices.get(index, index) + 1
        return [*parts, (start, end)]

    @contextmanager
    def restrict_to(self, span: Span) -> Iterator[None]:
        saved = self.index, self.end
        self.index, self.end = span
        yield
        self.index, self.end = saved
