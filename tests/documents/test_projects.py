"""Documents inside projects: the root directory, main files, site configuration and editor buffers."""

import json
from pathlib import Path

import pytest

from bvsym.documents import MainFileSearch, find_documents, read_file, read_text
from bvsym.documents.model import Directive, Display, Formula, Notice, Prose
from bvsym.errors import InputError

BOOK = r"\documentclass{book} %s \begin{document} %s \end{document}"


@pytest.fixture
def write_project(tmp_path, monkeypatch):
    """Return a function that writes files into a new working directory."""
    directory = tmp_path / "project"
    directory.mkdir()
    monkeypatch.chdir(directory)

    def write_files(files):
        for name, text in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text, encoding="utf-8")
        return directory

    return write_files


def get_latex(document, kind=Display):
    return [block.latex.replace(" ", "") for block in document.blocks if type(block) is kind]


def get_notices(document):
    return [block.message for block in document.blocks if type(block) is Notice]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("notes.tex", r"\input{../outside/exam}"),
        ("notes.tex", r"\input{link}"),
        ("notes.tex", r"\input{linked/exam}"),
        ("notes.tex", r"\import{../outside/}{exam}"),
        ("notes.qmd", "{{< include ../outside/exam.tex >}}"),
        ("notes.qmd", "{{< include /../outside/exam.tex >}}"),
        ("notes.md", "```{include} link.tex\n```"),
    ],
)
def test_include_outside_root_requires_root_option(write_project, tmp_path, name, text):
    project = write_project({name: text, "../outside/exam.tex": r"\[ secret \]"})
    (project / "link.tex").symlink_to("../outside/exam.tex")
    (project / "linked").symlink_to("../outside")
    document = read_file(name)
    assert not any("secret" in source.text for source in document.sources.values())
    assert ["--root" in notice for notice in get_notices(document)] == [True]
    assert get_latex(read_file(name, root=tmp_path)) == ["secret"]


def test_link_outside_root_is_read_only_when_named(write_project):
    project = write_project({"../exam.tex": r"\[ secret \]"})
    (project / "link.tex").symlink_to("../exam.tex")
    [link] = find_documents(".")
    document = read_file(link, argument=".")
    assert (get_latex(document), "--root" in get_notices(document)[0]) == ([], True)
    assert get_latex(read_file(link)) == ["secret"]


def test_default_root_is_repository_then_working_directory_then_own(write_project, monkeypatch):
    project = write_project(
        {"style/preamble.tex": r"\def\f{x}", "slides/a/deck.tex": r"\input{../../style/preamble} \[ \f \]"}
    )
    deck = project / "slides/a/deck.tex"
    assert get_latex(read_file(deck)) == ["x"]
    monkeypatch.chdir(project / "style")
    assert get_latex(read_file(deck)) == [r"\f"]
    assert get_latex(read_file(deck, argument=project)) == ["x"]
    (project / ".git").mkdir()
    assert get_latex(read_file(deck)) == ["x"]


def test_missing_root_directory_raises(write_project):
    write_project({"notes.tex": ""})
    with pytest.raises(InputError, match="--root absent: no such directory"):
        read_file("notes.tex", root="absent")


@pytest.mark.parametrize(
    ("main_file", "body"),
    [
        ("main.tex", r"\include{parts/two}"),
        ("book.tex", r"\input parts/all "),
        ("book.tex", r"\subimport{parts/}{two.tex}"),
        ("book.tex", r"\def\chap#1{\input{parts/#1}} \chap{two}"),
        ("src/book.tex", r"\input{../parts/two}"),
    ],
)
def test_chapter_inherits_definitions_of_main_file(write_project, main_file, body):
    preamble = "\\def\\f{x}\n% bvsym: let x: random\n"
    earlier = "% bvsym: skip\n\\[ unrelated \\] \\def\\g{y}"
    write_project(
        {
            "another.tex": BOOK % (r"\def\f{wrong}", "% \\input{parts/two}\n"),
            main_file: BOOK % (preamble, earlier + body + r"\def\f{later}"),
            "parts/all.tex": r"\input{parts/two}",
            "parts/two.tex": r"\[ \f = \g \]",
        }
    )
    document = read_file("parts/two.tex")
    assert (get_latex(document), get_latex(document, Directive)) == (["x=y"], ["letx:random"])
    assert (str(MainFileSearch().find_main_file(Path("parts/two.tex"))), document.includes) == (main_file, ())
    assert MainFileSearch().find_main_file(Path(main_file)) is None


@pytest.mark.parametrize(
    ("files", "chapter"),
    [
        (
            {"a.qmd": r"$\def\f{wrong}$ _one.qmd", "b.qmd": r"$\def\f{x}$ {{< include p/_one.qmd >}}"},
            "p/_one.qmd",
        ),
        ({"_bookdown.yml": "", "index.Rmd": r"$\def\f{x}$ $$unrelated$$"}, "02-two.Rmd"),
    ],
)
def test_markdown_chapter_inherits_macros_of_main_file(write_project, files, chapter):
    write_project({**files, chapter: r"$$\f$$"})
    assert get_latex(read_file(chapter)) == ["x"]


def test_chapter_includes_resolve_against_main_file(write_project):
    write_project(
        {"main.tex": BOOK % ("", r"\input{a/one}"), "a/one.tex": r"\input{b/proof}", "b/proof.tex": r"\[x\]"}
    )
    assert get_latex(read_file("a/one.tex")) == ["x"]


def test_main_file_outside_root_is_ignored(write_project):
    write_project({"../main.tex": BOOK % (r"\def\f{x}", r"\input{project/one}"), "one.tex": r"\[ \f \]"})
    assert (MainFileSearch().find_main_file(Path("one.tex")), get_latex(read_file("one.tex"))) == (
        None,
        [r"\f"],
    )


def test_buffers_replace_saved_and_missing_files(write_project):
    project = write_project({"main.tex": BOOK % (r"\def\f{saved}", "")})
    buffers = {
        project / "main.tex": BOOK % (r"\def\f{x}", r"\input{new}"),
        project / "new.tex": r"\[ \f \]",
    }
    assert get_latex(read_file("new.tex", buffers=buffers)) == ["x"]
    assert get_latex(read_file("main.tex", buffers=buffers)) == ["x"]


MATHJAX = r"""window.MathJax = {tex: {inlineMath: [["\\(", "\\)"]], macros: {
    // a comment, with a comma
    e: '{\\rm e}', f: ["#2_#1", 2, "1"],
}}, options: {f: "\\wrong"}};"""
DEFINITION = r"\newcommand{\f}[1]{#1_1}"


@pytest.mark.parametrize(
    ("files", "header"),
    [
        (
            {
                "mkdocs.yml": "extra_javascript: [js/math.js, 'https://example.org/a.js']\n"
                "markdown_extensions: \n  - !!python/name:a.b",
                "docs/js/math.js": MATHJAX,
            },
            "",
        ),
        ({"mkdocs.yml": "docs_dir: src\nextra_javascript:\n  - path: m.js", "src/m.js": MATHJAX}, ""),
        ({"mkdocs.yml": "a: {auto_append: [macros.md]}", "macros.md": f"${DEFINITION}$"}, ""),
        ({"conf.py": r'mathjax3_config = {"tex": {"macros": {"f": [r"#1_1", 1]}}}'}, ""),
        ({"_config.yml": "", "_includes/head.html": f"<script>{MATHJAX}</script>"}, ""),
        ({"_config.yml": "", "_layouts/post.html": f"<div>\n\n    $${DEFINITION}$$</div>"}, ""),
        ({"_config.yml": "", "_includes/macros.md": DEFINITION}, "{% include macros.md %}"),
        ({"docs/k.js": r'render({macros: {"\\f": "#1_1"}})'}, '<script src="k.js"></script>'),
        ({"docs/_macros.qmd": f"$${DEFINITION}$$"}, "{{< include _macros.qmd >}}"),
        ({"_quarto.yml": "", "_macros.qmd": DEFINITION}, "{{< include /_macros.qmd >}}"),
        ({"macros.md": DEFINITION}, "```{include} ../macros.md\n```"),
        ({"mkdocs.yml": "", "macros.md": DEFINITION}, '--8<-- "macros.md"'),
        ({"docs/m.Rmd": DEFINITION}, "```{r, child = 'm.Rmd'}\n```"),
        ({"docs/m.md": f"$${DEFINITION}$$ $$unrelated$$"}, "---\ninclude-before-body: m.md\n---"),
        ({"_quarto.yml": "include-in-header: m.html", "m.html": f"<script>{MATHJAX}</script>"}, ""),
    ],
)
def test_site_macros_are_defined(write_project, files, header):
    write_project({**files, "docs/page.md": header + "\n\n$$\\f x=y$$"})
    document = read_file("docs/page.md")
    assert (get_latex(document), get_notices(document)) == (["x_1=y"], [])


def test_configuration_outside_root_is_ignored(write_project):
    write_project({"../myst.yml": "math: {f: secret}", "page.md": r"$$\f$$"})
    assert get_latex(read_file("page.md")) == [r"\f"]


def test_included_markdown_has_its_own_positions(write_project):
    write_project({"page.qmd": "{{< include _part.qmd >}}", "_part.qmd": "\n$$x$$"})
    [display] = read_file("page.qmd").blocks
    assert display.position[:2] == ("_part.qmd", 2)


def test_markdown_include_cycle_raises(write_project):
    write_project({"page.qmd": "{{< include page.qmd >}}"})
    with pytest.raises(InputError, match="includes itself"):
        read_file("page.qmd")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "windows-1252"])
def test_typographic_characters_survive_decoding(tmp_path, encoding):
    (tmp_path / "notes.tex").write_text("Stein’s “paradox” costs 5 €…\n\\[ a – b \\]", encoding=encoding)
    prose, display = read_file(tmp_path / "notes.tex").blocks
    assert (prose.parts, display.latex) == (("Stein’s “paradox” costs 5 €…",), "a – b")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ({"cell_type": "raw", "metadata": {"raw_mimetype": "text/latex"}, "source": "$$x$$"}, ["x"]),
        ({"cell_type": "raw", "metadata": {"format": "text/latex"}, "source": "$$x$$"}, ["x"]),
        ({"cell_type": "raw", "source": "\\begin{align}x\\end{align}"}, ["x"]),
        ({"cell_type": "raw", "source": "50% of $$x$$"}, ["x"]),
        ({"cell_type": "raw", "metadata": {"format": "text/x-python"}, "source": "$$x$$"}, []),
        ({"cell_type": "code", "source": ["\n", "%%latex\n", "\\[x\\]"]}, ["x"]),
    ],
)
def test_notebook_raw_and_magic_cells_are_read(cell, expected):
    assert get_latex(read_text(json.dumps({"cells": [cell]}), "notebook")) == expected


def test_kramdown_inline_formula_is_not_display_despite_single_dollars():
    text = "Let $$p$$ and $$q$$ be given, if $$p(x) > 0$$.\n\n$$a = \\text{some $b$}$$\n\nSo $c$ too."
    assert get_latex(read_text(text, "markdown")) == [r"a=\text{some$b$}"]


@pytest.mark.parametrize(
    ("format", "formula"),
    [
        ("latex", "$x$"),
        ("latex", "$$x$$"),
        ("latex", r"\(x\)"),
        ("latex", r"\begin{align*} x \end{align*}"),
        ("latex", r"\[ a = b \] \[ + c \]"),
        ("latex", r"\ensuremath{x^{2}}"),
        ("latex", r"\eq{x^{2}}"),
        ("latex", r"\be x \ee"),
        ("markdown", "$x$"),
        ("markdown", "$$x$$ {#eq-a}"),
        ("markdown", "```math\nx\n```"),
    ],
)
def test_formula_span_covers_delimiters(format, formula):
    text = "\\def\\eq#1{\\[#1\\]}\\def\\be{\\[}\\def\\ee{\\]}\n\nBefore\n" + formula + "\nafter"
    blocks = read_text(text, format).blocks
    parts = [*(block.parts if isinstance(block, Prose) else [block]) for block in blocks]
    assert [text[slice(*part.span)] for part in parts if isinstance(part, Formula)] == [formula]
