"""Seeded fuzzing: corrupted input gives trees, failures or an `InputError`, and a tree loses no symbol."""

import contextlib
import random
import re
from pathlib import Path

import pytest

from bvsym.documents import formula_of, read_text
from bvsym.documents.model import Directive, Display
from bvsym.errors import InputError
from bvsym.syntax import read_declaration, read_expression, read_formula, symbol_tables, to_latex
from bvsym.syntax.commands import COMMAND_RULES
from bvsym.syntax.tree import Node

CASES = sorted((Path(__file__).parents[1] / "data" / "cases").rglob("*.tex"))
COMMON = r"{ } ( ) [ ] | ^ _ & \\ = + - , . : d x 1 \quad \frac \sum \int \partial \nabla \log"
MARKUP = r"$ $$ \[ \] ``` <!-- --> ::: % # \def \newcommand \let \iffalse \fi \input \section"
PIECES = [
    *sorted({*COMMAND_RULES, *symbol_tables.SIMPLE_TOKENS, *symbol_tables.SPACES}),
    *COMMON.split() * 12,
    *MARKUP.split() * 3,
    *(rf"\{end}{{{name}}}" for end in ("begin", "end") for name in ("cases", "array", "align", "pmatrix")),
    *(r"\text{ if }", r"\text{by}", r"\text{ and }", r"\text{a b}", "\n", "\n\n", "\x0c", "²", "\u0302", "√"),
]
OPERATORS = r"( ) [ ] | \| { } ^ _ + - / ' , \cdot \frac \sqrt \hat \log \mathbb{E} \sum \prod \max \over"
STYLE_COMMANDS = r"\mathbf \left \right \boxed \quad \\ &"
PLAIN = [*"abcxyd2" * 5, *OPERATORS.split(), *STYLE_COMMANDS.split()]


def parse_document(text, format):
    for block in read_text(text, format).blocks:
        if isinstance(block, Display):
            for chain in read_formula(block):
                assert len(chain.sides) == len(chain.links) + 1
                assert all(side.position.line <= text.count("\n") + 1 for side in chain.sides)
        elif isinstance(block, Directive):
            with contextlib.suppress(InputError):
                read_declaration(block)


@pytest.mark.parametrize("seed", range(2))
def test_corrupted_documents_raise_only_input_errors(seed):
    generator = random.Random(seed)
    assert CASES
    for case in CASES:
        text = case.read_text(encoding="utf-8")
        for _ in range(12):
            offset = generator.randrange(len(text))
            text = (
                text[:offset]
                + generator.choice(PIECES)
                + " "
                + text[offset + generator.choice((0, 0, 1, 5)) :]
            )
        with contextlib.suppress(InputError):
            parse_document(text, generator.choice(("latex", "markdown")))


@pytest.mark.parametrize("seed", range(2))
def test_random_formulas_raise_only_input_errors(seed):
    generator = random.Random(seed)
    for _ in range(1000):
        text = " ".join(generator.choices(PIECES, k=generator.randint(1, 12)))
        with contextlib.suppress(InputError):
            parse_document(
                f"\\[ {text} \\]\n% bvsym: {generator.choice(('let', 'assume', 'define'))} {text}", "latex"
            )


@pytest.mark.parametrize("seed", range(2))
def test_tree_keeps_every_symbol_and_round_trips(seed):
    def extract_symbols(latex):
        return sorted(re.findall(r"[abcxy2-]", re.sub(r"\\(mathrm\{\w+\}|[a-z]+)", "", latex)))

    generator = random.Random(seed)
    tree_count = 0
    for _ in range(6000):
        latex = " ".join(generator.choices(PLAIN, k=generator.randint(2, 7)))
        if isinstance(node := read_expression(formula_of(latex)), Node):
            tree_count += 1
            assert extract_symbols(to_latex(node)) == extract_symbols(latex), latex
            assert to_latex(read_expression(formula_of(to_latex(node)))) == to_latex(node), latex
    assert tree_count > 500
