r"""Restore the `\underbrace` and `\overbrace` labels that the parser leaves out of a side."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from bvsym.documents.model import Display, Formula, Token, join_tokens
from bvsym.syntax import read_formula
from bvsym.syntax.statements import Chain

_LABEL_SCRIPTS = {r"\underbrace": "_", r"\overbrace": "^"}


def restore_braces(display: Display, chains: list[Chain]) -> list[Chain]:
    """Return `chains` with each labelled brace of `display` drawn on the side that contains it."""
    chains = list(chains)
    for command, body, label in _find_braces(display.tokens):
        parsed = read_formula(Formula(body, command.position))
        candidates = [
            (side.position, chain_index, side_index)
            for chain_index, chain in enumerate(chains)
            for side_index, side in enumerate(chain.sides)
            if not chain.brace and body and side.position <= body[-1].position
        ]
        if not (parsed and candidates):
            continue
        _, chain_index, side_index = max(candidates)
        sides, text = list(chains[chain_index].sides), parsed[0].sides[0].latex
        braced = f"{command.text}{{{text}}}{_LABEL_SCRIPTS[command.text]}{{{label}}}"
        latex = sides[side_index].latex
        restored = latex.replace(text, braced, 1) if text in latex else rf"{latex} \quad ({label})"
        sides[side_index] = replace(
            sides[side_index], latex=latex if label in latex and command.text in latex else restored
        )
        chains[chain_index] = replace(chains[chain_index], sides=tuple(sides))
    return chains


def _find_braces(tokens: tuple[Token, ...]) -> Iterator[tuple[Token, tuple[Token, ...], str]]:
    """Yield the command, the body and the label of each labelled brace, outermost first."""
    for index, command in enumerate(tokens):
        if command.text in _LABEL_SCRIPTS:
            rest = deque(tokens[index + 1 :])
            body, script = _take_argument(rest), _take_argument(rest)
            if join_tokens(script) == _LABEL_SCRIPTS[command.text]:
                yield command, body, join_tokens(_take_argument(rest))


def _take_argument(tokens: deque[Token]) -> tuple[Token, ...]:
    """Remove one token or braced group from `tokens`, and return it without its braces."""
    while tokens and tokens[0].text == " ":
        tokens.popleft()
    argument: list[Token] = []
    depth = 0
    while tokens and (depth or not argument):
        argument.append(tokens.popleft())
        depth += (argument[-1].text == "{") - (argument[-1].text == "}")
    if len(argument) == 1 and argument[0].text.startswith((r"\text", r"\math")):
        return (
            *argument,
            argument[0]._replace(text="{"),
            *_take_argument(tokens),
            argument[0]._replace(text="}"),
        )
    return tuple(argument[1:-1] if len(argument) > 1 else argument)
