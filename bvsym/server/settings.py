"""The options of the server."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """`hints` reports open steps, `allow_likely` downgrades likely errors, and `Checker` takes the rest."""

    context: Sequence[str] = ()
    declare: Sequence[str] = ()
    root: str | None = None
    inline: bool = False
    hints: bool = False
    allow_likely: bool = False
