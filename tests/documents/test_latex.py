import pytest

from bvsym.documents import find_documents, read_context, read_file, read_text
from bvsym.documents.model import Boundary, Display, Formula, Heading, Notice, Prose
from bvsym.errors import InputError


def filter_blocks(document, kind):
    return [block for block in document.blocks if type(block) is kind]


def get_displays(document):
    return [block.latex.replace(" ", "") for block in filter_blocks(document, Display)]


def get_notices(document):
    return [f"{block.position.line}: {block.message}" for block in filter_blocks(document, Notice)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"\newcommand\f[2]{#1+#2} \[ \f a{bc} \]", "a+bc"),
        (r"\newcommand{\f}[2][2]{#2^#1} \[ \f x \f[3]y \]", "x^2y^3"),
        (r"\global\long\def\f#1{(#1)} \[ \f{\f x} \]", "((x))"),
        (r"\newcommand{\f}{a} \providecommand{\f}{b} \[ \f \]", "a"),
        (r"\let\old\phi \renewcommand{\phi}{\old'} \[ \phi \]", r"\phi'"),
        (r"\DeclareMathOperator*{\f}{tr} \[ \f \]", r"\operatorname{tr}"),
        (r"\DeclarePairedDelimiter\f{(}{)} \[ \f*{x} \f[\big]{y} \]", r"\left(x\right)\left(y\right)"),
        (r"\NewDocumentCommand{\f}{O{n} m}{#2_#1} \[ \f{x} \]", "x_n"),
        (r"\def\be{\begin{equation}} \def\ee{\end{equation}} \be x \ee", "x"),
        (r"\newenvironment{eq}{\[}{\]} \begin{eq} x \end{eq}", "x"),
        (r"\ifdefined\f \def\f{a} \else \def\f{b} \fi \[ \f \]", "b"),
        (r"\newif\ifbold \boldtrue \[ \ifbold a \else b \fi \]", "a"),
        (r"\def\f{a} \begin{frame} \def\f{b} \end{frame} \[ \f \]", "a"),
        (r"\def\f{a} {\small \def\f{b}} \[ \f \]", "a"),
        (r"\def\indep{\mathpalette\draw\perp} \[ \indep \]", r"\indep"),
        (r"\[ \R \] ", r"\mathbb{R}"),
        (r"\def\R{r} \[ \R \]", "r"),
        ("% \\[ a \\]\n\\verb|$$| \\iffalse \\[ b \\] \\fi \\[ x % c\n\\]", "x"),
        (r"\begin{verbatim} \[ a \] \end{verbatim} \url{a%b} $$ x $$", "x"),
        (r"\documentclass{article} \title{\[a\]} \begin{document} \[x\] \end{document} \[b\]", "x"),
        (r"\[ a = b \] \[ + c \]", r"a=b\\+c"),
    ],
)
def test_read_text_expands_macros_in_display(text, expected):
    assert get_displays(read_text(text)) == [expected]


def test_expansion_positions_body_at_call_and_argument_at_source():
    (display,) = read_text("\\def\\f#1{=#1}\n\\[a\\f{b}\\]").blocks
    positions = [(token.text, token.position.line, token.position.column) for token in display.tokens]
    assert positions == [("a", 2, 3), ("=", 2, 4), ("b", 2, 7)]


def test_read_text_emits_prose_headings_and_boundaries():
    document = read_text(
        r"""\newtheorem{result}{Lemma} \section*{On $x$}
        \begin{frame}[t]{Title} \begin{result} Let \emph{all} $y$ be as in~\eqref{eq:a}.\label{b} \end{result}
        \begin{proof} Clear. \end{proof} \end{frame}"""
    )
    assert [(block.level, block.parts[0]) for block in filter_blocks(document, Heading)] == [
        (1, "On "),
        (4, "Title"),
    ]
    kinds = [block.kind if block.opens else "end" for block in filter_blocks(document, Boundary)]
    assert kinds == ["frame", "theorem", "end", "proof", "end", "end"]
    prose = filter_blocks(document, Prose)[0]
    parts = [part.latex if isinstance(part, Formula) else part for part in prose.parts]
    assert (parts, prose.cites) == (["Let all ", "y", " be as in (eq:a)."], ("eq:a",))


def test_read_file_follows_includes_and_local_styles(tmp_path):
    (tmp_path / "part").mkdir()
    (tmp_path / ".git").mkdir()
    (tmp_path / "mine.sty").write_text(r"\def\f{x} \[ unseen \]")
    (tmp_path / "part/one.tex").write_text("% !TeX root = ../main.tex\n\\[ \\f \\]")
    (tmp_path / "main.tex").write_text(
        r"\documentclass{book} \usepackage{amsmath,mine} \begin{document} \include{part/one} \end{document}"
    )
    document = read_file(tmp_path / "main.tex")
    (display,) = document.blocks
    assert (display.latex, display.position[:2]) == ("x", (str(tmp_path / "part/one.tex"), 2))
    assert document.get_line(display.position) == r"\[ \f \]"
    assert document.includes == (tmp_path / "mine.sty", tmp_path / "part/one.tex")
    assert get_displays(read_file(tmp_path / "part/one.tex")) == ["x"]
    assert find_documents(tmp_path) == [tmp_path / "main.tex", tmp_path / "part/one.tex"]


def test_include_rejects_absolute_and_non_tex_paths(tmp_path):
    for name in ("private.txt", "other.tex"):
        (tmp_path / name).write_text(r"\[ hidden \]")
    (tmp_path / "link.tex").symlink_to(tmp_path / "private.txt")
    names = ("private.txt", tmp_path / "other.tex", "link", "absent")
    (tmp_path / "main.tex").write_text("".join(f"\\input{{{name}}}\n" for name in names) + r"\[ x \]")
    document = read_file(tmp_path / "main.tex")
    assert get_displays(document) == ["x"]
    assert [notice.rpartition(": ")[2] for notice in get_notices(document)] == [
        "only .tex, .sty, .cls, .ltx files are followed",
        "only relative paths are followed",
        "it links to a file of another type",
        "it was not found",
    ]


def test_context_macros_and_declarations_precede_document(tmp_path):
    (tmp_path / "context.tex").write_text("\\def\\f{x}\n% bvsym: let \\f: random\n\\[ unseen \\]")
    context = read_context([tmp_path / "context.tex"], [r"assume \f > 0"])
    document = read_text(r"$$ \f $$", "markdown", context=context)
    assert [block.latex for block in document.blocks] == ["let x: random", "assume x > 0", "x"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\\def\\f{\\f}\n\\[ \\f \\]", r"2: \f calls itself"),
        ("\\def\\f#1{\\f{#1#1}}\n\\f a", r"2: \f calls itself"),
        ("\\def\\f#1{#1}\n\\[ \\f{a \\]", "2: this { is never closed"),
        ("\\newcommand{\\f}{a", "1: this { is never closed"),
        ("a }", "1: this } closes nothing"),
        ("\n\\begin{align} a", r"2: this formula is not closed by \end{align}"),
        ("a $b", "1: this formula is not closed by $"),
    ],
)
def test_read_text_invalid_tex_adds_notice_and_continues(text, message):
    document = read_text(text + "\n\n\\[ x = y \\]")
    assert get_notices(document)[0].startswith(message)
    assert get_displays(document)[-1] == "x=y"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n\\input{notes}", r"notes.tex:2:1: notes.tex includes itself"),
        (b"\\[" + b"(" * 100_000 + b"\\]", "notes.tex:1:53: brackets nest deeper than the limit of 50"),
        (b"PK\x03\x04\x00", "character 5 is NUL, so this is a binary file"),
        (b"a" * 4_000_001, "longer than the limit"),
    ],
    ids=["cycle", "nesting", "binary", "length"],
)
def test_read_file_invalid_input_raises(tmp_path, content, message):
    (tmp_path / "notes.tex").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_file(tmp_path / "notes.tex")


def test_read_file_missing_path_raises(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_file(tmp_path / "notes.tex")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_read_file_is_independent_of_encoding_and_newline(tmp_path, encoding, newline):
    text = "%\xa0bvsym: let\xa0x: random\nCafé\n\\[ x²\xa0= y \\]\n"
    (tmp_path / "notes.tex").write_bytes(text.replace("\n", newline).encode(encoding))
    directive, prose, display = read_file(tmp_path / "notes.tex").blocks
    assert (directive.latex, prose.parts, display.latex) == ("let x: random", ("Café",), "x² = y")
    assert display.position[1:3] == (3, 1)


def test_delimited_macro_argument_expands_to_display():
    document = read_text(r"\def\go#1\stop{\begin{align}#1\end{align}} So \go u &= v \stop holds.")
    assert [block.latex.replace(" ", "") for block in document.blocks if type(block) is Display] == ["u&=v"]
