"""Terminal output in which user text is never interpreted as markup or escape codes."""

lazy from rich.console import Console
lazy from rich.text import Text

lazy from bvsym.check.results import Verdict


def create_console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    # By default rich exits with status 1, which means that a step is refuted.
    console.on_broken_pipe = _raise_broken_pipe  # type: ignore[method-assign]
    return console


def _raise_broken_pipe() -> None:
    raise BrokenPipeError


def sanitize_text(text: str) -> str:
    """Replace each control character in `text` with one printable character, preserving columns."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else " " if char.isspace() else "�" for char in text)


def build_line(*parts: str | tuple[str, str]) -> Text:
    """Join `parts`, each a string or a (string, style) pair, into sanitized text."""
    pairs = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text.assemble(*((sanitize_text(text), style) for text, style in pairs))


def get_verdict_style(verdict: Verdict) -> str:
    return "green" if verdict.holds else "red" if verdict.fails else "yellow" if verdict.open else "dim"


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
