"""The walkthrough keeps the author's prose, structure and numbering."""

import json

import pytest

from bvsym.explain import explain_file
from bvsym.explain.formats.html import render_html
from bvsym.explain.model import (
    Code,
    Derivation,
    Givens,
    Heading,
    Paragraph,
    Span,
    Style,
    Table,
    format_plain_text,
)

LATEX_NOTES = r"""
\documentclass{article}
\newtheorem{lem}{Lemma}
\newcommand{\term}[1]{\emph{#1}}
\title{Squares}
\begin{document}
\maketitle
\section{Sums}\label{s:sums}
% bvsym: let a, b \in \mathbb{R}
As in \cite[p.~3]{esl}, Section~\ref{s:sums} has a \term{binomial}.
\begin{lem}\label{l:square}
\begin{align}
(a + b)^2 &= (a + b) (a + b) \nonumber \\
&= \underbrace{a^2 + b^2}_{\text{squares}} + 2 a b \label{e:square} \\
&= a^2 + 2 a b + b^2 \tag{A}
\end{align}
\end{lem}
\begin{enumerate}
\item By \eqref{e:square} of Lemma~\ref{l:square}.
\item Second. \begin{enumerate} \item Inner. \end{enumerate}
\end{enumerate}
\begin{equation} a b \end{equation}
\begin{tabular}{ll} model & error \\ \hline line & $a$ \\ \end{tabular}
\end{document}
"""
MARKDOWN_NOTES = r"""---
title: Squares
---

## Sums {#sec-sums}

A *binomial*, **two** terms, `a_b` and [a page](https://example.org/a).

<!-- bvsym: let a, b \in \mathbb{R} -->

3. Third:

   $$ (a + b)^2 = a^2 + 2 a b + b^2 $$ {#eq-square}
4. By @eq-square.

| model | error |
| --- | --- |
| line | $|a|$ |

```python
print(2 * 3)
```
"""


def explain_text(directory, name, text):
    (directory / name).write_text(text, encoding="utf-8")
    return explain_file(directory / name)


def select_blocks(walkthrough, kind):
    return [block for block in walkthrough.blocks if isinstance(block, kind)]


def get_paragraphs(walkthrough):
    paragraphs = select_blocks(walkthrough, Paragraph)
    return [" ".join(f"{p.marker} {p.label} {format_plain_text(p.text)}".split()) for p in paragraphs]


def get_cells(walkthrough):
    [table] = select_blocks(walkthrough, Table)
    return [[format_plain_text(cell) for cell in row] for row in (table.header, *table.rows)]


@pytest.mark.parametrize(
    "sentence",
    [
        "The design has 10*5 entries, and w* is the optimum.",
        "This holds for 5<n and n>3.",
        "When n <p or p> n the rank drops. It costs $5 and R&D pays $10.",
        "Both snake_case_name and 2 * 3 * 4 stay.",
    ],
)
def test_markdown_prose_is_unchanged(tmp_path, sentence):
    assert get_paragraphs(explain_text(tmp_path, "a.md", sentence)) == [sentence]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"\SI{5}{\percent}, \textless 5, \textpm 2, G\"odel.", "5 %, < 5, ± 2, Gödel."),
        (r"``Quoted''---50\% of R\&D.", "“Quoted”—50% of R&D."),
        (r"\noindent An \unknown{word} stays.\vspace{1em}", r"An \unknown word stays."),
    ],
)
def test_latex_text_commands_keep_their_meaning(tmp_path, source, expected):
    assert get_paragraphs(explain_text(tmp_path, "a.tex", source)) == [expected]


def test_latex_structure_and_references_are_kept(tmp_path):
    walkthrough = explain_text(tmp_path, "a.tex", LATEX_NOTES)
    assert list(walkthrough.title) == ["Squares"]
    assert select_blocks(walkthrough, Heading) == [Heading(1, ["Sums"], "1")]
    assert get_paragraphs(walkthrough) == [
        "As in [esl, p. 3], Section 1 has a binomial.",
        "Lemma 1.",
        "1. By (1) of Lemma 1.",
        "2. Second.",
        "(a) Inner.",
    ]
    assert Span("binomial", frozenset({Style.EMPHASIS})) in select_blocks(walkthrough, Paragraph)[0].text
    assert [list(row.tags) for row in walkthrough.steps] == [[], ["1"], ["A"]]
    assert select_blocks(walkthrough, Derivation)[-1].tags == ["2"]
    assert "squares" in list(walkthrough.steps)[1].right
    assert get_cells(walkthrough) == [["model", "error"], ["line", "a"]]
    page = render_html(walkthrough)
    assert 'href="#equation-1"' in page
    assert 'id="equation-1"' in page


def test_markdown_structure_and_references_are_kept(tmp_path):
    walkthrough = explain_text(tmp_path, "a.qmd", MARKDOWN_NOTES)
    assert list(walkthrough.title) == ["Squares"]
    kinds = [Heading, Paragraph, Givens, Paragraph, Derivation, Paragraph, Table, Code]
    assert [type(block) for block in walkthrough.blocks[:-1]] == kinds
    assert get_paragraphs(walkthrough) == [
        "A binomial, two terms, a_b and a page.",
        "3. Third:",
        "4. By (1).",
    ]
    assert get_cells(walkthrough) == [["model", "error"], ["line", "|a|"]]
    page = render_html(walkthrough)
    for markup in ("<em>binomial</em>", "<strong>two</strong>", '<a href="https://example.org/a">', "2 * 3"):
        assert markup in page


def test_markdown_script_link_stays_text(tmp_path):
    page = render_html(
        explain_text(tmp_path, "a.md", "[a](javascript:alert(1)) [b](file:///b) <b onclick=c>d")
    )
    assert 'href="javascript' not in page
    assert 'href="file' not in page
    assert "onclick" not in page


def test_included_file_is_shown_in_place(tmp_path):
    (tmp_path / "part.tex").write_text(r"Middle. \[ 1 + 1 = 2 \]")
    walkthrough = explain_text(tmp_path, "a.tex", "First.\n\n\\input{part}\n\n% \\input{part}\nLast.")
    assert [type(block) for block in walkthrough.blocks[:-1]] == [Paragraph, Paragraph, Derivation, Paragraph]
    assert get_paragraphs(walkthrough) == ["First.", "Middle.", "Last."]


def test_notebook_cells_are_shown_in_order(tmp_path):
    cells = [{"cell_type": "markdown", "source": text} for text in ("*One*.", "$$1 + 1 = 2$$", "Two.")]
    walkthrough = explain_text(tmp_path, "a.ipynb", json.dumps({"cells": cells}))
    assert [type(block) for block in walkthrough.blocks[:-1]] == [Paragraph, Derivation, Paragraph]


def test_damaged_formula_is_shown_as_typed(tmp_path):
    walkthrough = explain_text(tmp_path, "a.md", "$$a = \frac{1}{2}$$")
    [derivation] = select_blocks(walkthrough, Derivation)
    assert derivation.source == r"$$a = \frac{1}{2}$$"
    assert [row.verdict for row in derivation.rows] == ["unreadable"]
