import re
import shutil
import subprocess
from html.parser import HTMLParser

import nbformat
import pytest
from markdown_it import MarkdownIt
from nbclient import NotebookClient

from bvsym.explain import explain_file, write_walkthrough
from bvsym.explain.formats.latex_normalization import is_standard, normalize_latex
from bvsym.explain.formats.mathml import render_mathml

MARKUP = "<script>alert(1)</script>"
MARKUP_NOTES = rf"""
\section{{{MARKUP} 100\% α ≤ 中}}
Text <img src=x onerror=alert(1)> [link](x) $\href{{javascript:alert(1)}}{{x}}$
$a^b^c$ $\unknown{{x}}$ $\left( x$.
% bvsym: let a \in \mathbb{{R}}
\[ a + a = 2 a \quad \text{{{MARKUP}}} \]
So $\text{{{MARKUP} a_b}}$ and \[ \bm{{a}} = \write{{a}} \]
"""
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def parse_tags(page):
    start_tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: start_tags.append((tag, dict(attributes)))
    parser.feed(page)
    return start_tags


def compile_handout(path):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", path.name]
    run = subprocess.run(
        command, cwd=path.parent, capture_output=True, text=True, errors="replace", timeout=300
    )
    assert run.returncode == 0, run.stdout[-2000:]
    assert path.with_suffix(".pdf").stat().st_size > 10_000


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    path = tmp_path_factory.mktemp("odd") / "<script>odd.tex"
    path.write_text(MARKUP_NOTES + r"\section{Another}", encoding="utf-8")
    return explain_file(path)


def test_html_escapes_markup(odd, tmp_path):
    [path] = write_walkthrough(odd, tmp_path / "odd.html")
    page = path.read_text(encoding="utf-8")
    assert "<title>&lt;script&gt;odd.tex</title>" in page
    assert page.count("&lt;script&gt;alert(1)") >= 3
    names = [tag for tag, _ in parse_tags(page)]
    assert (names.count("script"), names.count("img")) == (1, 0)
    assert all(attributes.get("href", "#").startswith(("#", "data:,")) for _, attributes in parse_tags(page))


def test_markdown_escapes_markup(odd, tmp_path):
    [path] = write_walkthrough(odd, tmp_path / "odd.md")
    page = MarkdownIt().render(path.read_text(encoding="utf-8"))
    assert "alert(1)" in page
    assert not {tag for tag, _ in parse_tags(page)} & {"script", "img", "a"}


@needs_latex
def test_handout_with_unknown_commands_compiles(odd, tmp_path):
    [path] = write_walkthrough(odd, tmp_path / "odd.tex")
    assert not re.search(r"\\(write|href|unknown)", path.read_text(encoding="utf-8"))
    compile_handout(path)


@needs_latex
def test_lecture_handout_compiles_with_figures(lecture, tmp_path):
    path, *figures = write_walkthrough(lecture, tmp_path / "my lecture.tex")
    assert len(figures) == 8
    compile_handout(path)


def test_notebook_executes_with_same_verdicts(walkthrough, tmp_path):
    [path] = write_walkthrough(walkthrough, tmp_path / "notes.ipynb")
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    notebook.cells.append(nbformat.v4.new_code_cell('lecture_figure("regression", d=2)'))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": str(tmp_path)}}).execute()
    *_, verdicts, figure = (cell.outputs[0].data for cell in notebook.cells if cell.get("outputs"))
    assert re.findall(r"[✓✗] (\w+)", verdicts["text/html"]) == ["proved", "proved", "refuted"]
    assert "image/png" in figure


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\bm{x} \label{a}", r"\boldsymbol {x}"),
        (r"E[\frac{1}{2}]", r"E\left[\frac{1}{2}\right]"),
        (r"\left(x\right)", "(x )"),
        (r"\left(\frac{1}{2}\right]", r"\left(\frac{1}{2}\right]"),
        (r"\text{for $x$ in a_b}", r"\text{for } x \text{ in a\_b}"),
    ],
)
def test_normalize_latex_gives_standard_commands(latex, expected):
    assert normalize_latex(latex) == expected
    assert is_standard(expected)


def test_mathml_maps_bold_letters_to_unicode():
    assert "𝐗" in render_mathml(r"\mathbf{Xw}")
    assert "𝝐" in render_mathml(r"\boldsymbol{\epsilon}")
