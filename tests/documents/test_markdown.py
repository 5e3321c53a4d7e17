import json

import pytest

from bvsym.documents import read_file, read_text
from bvsym.documents.model import Boundary, Directive, Display, Formula, Prose
from bvsym.errors import InputError


def read_blocks(text, kind):
    return [block for block in read_text(text, "markdown").blocks if type(block) is kind]


def read_displays(text):
    return [block.latex.replace(" ", "") for block in read_blocks(text, Display)]


@pytest.mark.parametrize(
    "text",
    [
        "So $$x_1=y$$ holds.",
        "$$\n\n    x_1=y\n$$",
        r"\[ x_1=y \]",
        r"\\[ x\_1=y \\]",
        r"\begin{align*} x_1=y \end{align*}",
        "```math\nx_1=y\n```",
        "```{math}\n:label: a\nx_1=y\n```",
        "````{note}\n```python\n$$a$$\n```\n$$x_1=y$$\n````",
        ":::{admonition} Drawing code\n$$x_1=y$$\n:::",
        "> $$\n> x_1\n> =y\n> $$",
        "- item\n\n    $$x_1=y$$",
        "```{r}\n$$a$$\n```\n`$$b$$` <!-- $$c$$ --> <pre>$$d$$</pre>\n\n    $$e$$\n\n$$x_1=y$$",
        r"From $5 to $10, or \$3 \[1\]. $$x_1=y$$",
        r"""<script>MathJax = {tex: {macros: {f: ["\\g #1_1", 1]}}}</script> $\def\g{}$ $$\f x=y$$""",
        "Let $$x$$ be such that $$x = 1$$.\n\n$$x_1=y$$",
        "$$\\newcommand{\\f}{x_1}$$\n\n$$\\f=y$$",
        "\\newcommand{\\f}[1]{\n#1_1}\n\n$$\\f x=y$$",
        "---\ntitle: $$a$$\nmath:\n  '\\f': '#1_1'\n---\n$$\\f x=y$$",
        "---\nheader-includes:\n  - \\newcommand{\\f}{x_1}\n---\n$$\\f=y$$",
    ],
)
def test_markdown_dialects_yield_same_display(text):
    assert read_displays(text) == ["x_1=y"]


def test_doubled_backslashes_preserve_braces():
    assert read_displays(r"$$2 \\{a + b\\}$$") == [r"2\{a+b\}"]


@pytest.mark.parametrize(
    "text", ["$$x$$ (a)", "$$x$$ {#a}", "$$x$$\n:eqlabel:`a`", "```{math}\n:label: a\n\nx\n```"]
)
def test_external_label_attaches_to_display(text):
    assert [(block.latex, block.label) for block in read_blocks(text, Display)] == [("x", "a")]


def test_prose_markup_is_removed():
    (prose,) = read_blocks("**Let** the [mean](/a_b) $m$ and\n$`n`$ obey {eq}`a`.", Prose)
    parts = [part.latex if isinstance(part, Formula) else part for part in prose.parts]
    assert (parts, prose.cites) == (["Let the mean ", "m", " and ", "n", " obey (a)."], ("a",))


def test_line_starting_with_relation_becomes_display():
    text = "$$a$$\n\n=  $b$  \n$\\le c$ + $d$.\n\nwhere $e$\n= $f$"
    assert read_displays(text) == ["a", "=b", r"\lec+d."]
    assert read_blocks(text, Display)[1].tokens[0].position[1:3] == (3, 1)


def test_html_comments_yield_directives():
    parsed = read_blocks("<!-- bvsym: let x: random -->\n<!--\nbvsym: skip\nbvsym: reset\n-->", Directive)
    positions = [(block.latex, *block.position[1:3]) for block in parsed]
    assert positions == [("let x: random", 1, 13), ("skip", 3, 8), ("reset", 4, 8)]


@pytest.mark.parametrize(
    "text",
    [
        "**Theorem 2:** A.\n\n**Proof.** B.",
        "::: {#thm-a}\nA\n:::\n::: {.proof}\nB\n:::",
        "```{prf:lemma}\nA\n```\n```{prf:proof}\nB\n```",
    ],
)
def test_theorem_and_proof_markup_yields_boundaries(text):
    parsed = [(block.kind, block.opens) for block in read_blocks(text, Boundary)]
    assert parsed == [("theorem", True), ("theorem", False), ("proof", True), ("proof", False)]


def test_unclosed_display_does_not_affect_next_display():
    first, second = read_blocks("$$ a = b\n\nThen we have\n\n$$ c = d $$", Display)
    assert "not closed" in first.flaw.message
    assert (second.latex, second.flaw) == ("c = d", None)


def test_project_configuration_defines_macros(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "_config.yml").write_text(
        "sphinx: {config: {mathjax3_config: {tex: {macros: {f: ['#1_1', 1]}}}}}"
    )
    (tmp_path / "_quarto.yml").write_text("format:\n  pdf:\n    include-in-header: macros.tex")
    (tmp_path / "macros.tex").write_text(r"\def\g{y}")
    (tmp_path / "part").mkdir()
    (tmp_path / "part/notes.qmd").write_text(r"$$\f x=\g$$")
    assert [block.latex for block in read_file(tmp_path / "part/notes.qmd").blocks] == ["x_1=y"]


def test_notebook_positions_include_cell_number():
    cells = [
        {"cell_type": "markdown", "source": ["$\\def\\f{x}$"]},
        {"cell_type": "code", "source": "# $$a$$"},
        {"cell_type": "markdown", "source": ["Text\n", " $$\\f$$"]},
        {"cell_type": "code", "source": "%%latex\n\\[ y \\]"},
    ]
    parsed = [b for b in read_text(json.dumps({"cells": cells}), "notebook").blocks if isinstance(b, Display)]
    assert [(block.latex, *block.position[1:]) for block in parsed] == [("x", 2, 2, 3), ("y", 2, 1, 4)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"cells": [\n,', "2:1: not a valid notebook"),
        ("[]", "no list"),
        ('{"cells": [{"source": [1]}]}', "cell 1"),
        ("[" * 100_000, "nested"),
    ],
    ids=["syntax", "shape", "cell", "depth"],
)
def test_invalid_notebook_raises(text, message):
    with pytest.raises(InputError, match=message):
        read_text(text, "notebook")


def test_escaped_caret_is_superscript():
    assert read_displays(r"$$u\^2$$") == ["u^2"]


def test_newcommand_accepts_name_without_backslash():
    document = read_text("$$\\newcommand{tp}{\\top}$$\n\n$$ A^\\tp = A $$\n", "markdown")
    assert document.blocks[-1].latex == "A^\\top = A"
