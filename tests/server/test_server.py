"""Tests of `bvsym server` through the protocol. The tests share one server process."""

import asyncio
import sys
from dataclasses import dataclass
from itertools import count

import pytest
import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient

from bvsym.check import check_files

pytestmark = pytest.mark.asyncio(loop_scope="module")

COMMAND = [sys.executable, "-m", "bvsym", "server"]
TIMEOUT_SECONDS = 100
HEAD = "% bvsym: let a, b \\in \\mathbb{R}\n"
TRUE = "\\[ (a - b)^2 = a^2 - 2 a b + b^2 \\]\n"
FALSE = "\\[ (a - b)^2 = a^2 + 2 a b + b^2 \\]\n"
OPEN = "\\[ \\mathrm{Var}(X + Y) = \\mathrm{Var}(X) + \\mathrm{Var}(Y) \\]\n"
CHAIN = r"""\begin{align*}
(a - b)^2 &= (a - b)(a - b) \\
&= a^2 + 2 a b + b^2 \\
&= a (a - 2 b) + b^2
\end{align*}
"""
VERSIONS = count(1)


@pytest_lsp.fixture(scope="module", config=ClientServerConfig([*COMMAND, "--stdio"]))
async def client(lsp_client: LanguageClient):
    await lsp_client.initialize_session(
        types.InitializeParams(pytest_lsp.client_capabilities("visual-studio-code"))
    )
    yield
    await lsp_client.shutdown_session()


@pytest_lsp.fixture(scope="module", config=ClientServerConfig([*COMMAND, "--hints", "--allow-likely"]))
async def utf8_client(lsp_client: LanguageClient):
    general = types.GeneralClientCapabilities(position_encodings=["utf-8"])
    await lsp_client.initialize_session(types.InitializeParams(types.ClientCapabilities(general=general)))
    yield
    await lsp_client.shutdown_session()


@dataclass
class Editor:
    client: LanguageClient
    uri: str
    text: str

    def __enter__(self):
        item = types.TextDocumentItem(self.uri, "latex", next(VERSIONS), self.text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return self

    def __exit__(self, *_):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.identifier))

    @property
    def identifier(self):
        return types.TextDocumentIdentifier(self.uri)

    def set_text(self, text):
        self.text = text
        identifier = types.VersionedTextDocumentIdentifier(next(VERSIONS), self.uri)
        changes = [types.TextDocumentContentChangeWholeDocument(text)]
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(identifier, changes))

    async def get_hover(self, line, character=0):
        params = types.HoverParams(self.identifier, types.Position(line, character))
        return await asyncio.wait_for(self.client.text_document_hover_async(params), TIMEOUT_SECONDS)

    async def get_diagnostics(self):
        await self.get_hover(0)  # answered after the complete check is published
        return [*self.client.diagnostics[self.uri]]

    async def get_lines(self):
        return [diagnostic.range.start.line for diagnostic in await self.get_diagnostics()]

    async def apply_action(self, line, title):
        position = types.Position(line, 0)
        params = types.CodeActionParams(
            self.identifier, types.Range(position, position), types.CodeActionContext([])
        )
        actions = await self.client.text_document_code_action_async(params)
        [edit] = [action.edit for action in actions if action.title.startswith(title)]
        [change] = edit.document_changes[0].edits if edit.document_changes else edit.changes[self.uri]
        start, end = self.get_offsets(change.range)
        self.set_text(self.text[:start] + change.new_text + self.text[end:])

    def get_offsets(self, source_range):
        lines = self.text.split("\n")
        return [
            sum(len(line) + 1 for line in lines[: position.line])
            + len(lines[position.line].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le"))
            for position in (source_range.start, source_range.end)
        ]


@pytest.fixture
def open_file(client, tmp_path):
    (tmp_path / ".git").mkdir()
    return lambda text, name="notes.tex": Editor(client, (tmp_path / name).as_uri(), text)


async def test_diagnostic_is_at_wrong_row_with_its_consequence(open_file):
    with open_file(HEAD + CHAIN + OPEN) as editor:
        [diagnostic] = await editor.get_diagnostics()
    assert (diagnostic.code, diagnostic.severity) == ("refuted", types.DiagnosticSeverity.Error)
    assert editor.text[slice(*editor.get_offsets(diagnostic.range))] == "= a^2 + 2 a b + b^2"
    assert [item.location.range.start.line for item in diagnostic.related_information] == [4]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_positions_count_utf16_units(open_file, newline):
    text = f"{HEAD}A page break\f and a separator\u2028 end no line.\nCafé 😀😀 {FALSE}".replace(
        "\n", newline
    )
    with open_file(text) as editor:
        [diagnostic] = await editor.get_diagnostics()
        assert diagnostic.range.start == types.Position(2, 10 + FALSE.index("="))
        await editor.apply_action(2, "Repair")
        assert editor.text == text.replace("+ 2 a b", "- 2 a b")
        assert await editor.get_diagnostics() == []


async def test_positions_count_negotiated_utf8_units(utf8_client, tmp_path):
    with Editor(utf8_client, (tmp_path / "a.tex").as_uri(), f"{HEAD}é\u00a0😀 {FALSE}") as editor:
        [diagnostic] = await editor.get_diagnostics()
    assert diagnostic.range.start == types.Position(1, 9 + FALSE.index("="))


async def test_options_add_hints_and_downgrade_likely_errors(utf8_client, tmp_path):
    with Editor(utf8_client, (tmp_path / "a.tex").as_uri(), FALSE + OPEN) as editor:
        assert [(item.code, item.severity.name) for item in await editor.get_diagnostics()] == [
            ("likely-error", "Warning"),
            ("needs-assumption", "Hint"),
        ]


async def test_hover_describes_step_under_cursor(open_file):
    with open_file(HEAD + "\\[ a b = b a = 2 a b \\]\n") as editor:
        proved, refuted = [(await editor.get_hover(1, column)).contents.value for column in (9, 16)]
        assert await editor.get_hover(0) is None
    assert "proved" in proved and "read as" in proved
    assert "refuted" in refuted and "fails at" in refuted


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.tex", "Hence\n  \\[\n{}\n\\]\n"),
        ("a.tex", "\\[ 1 = 1 \\] and \\[\n1 \\cdot\n{} \\]\n"),
        ("a.md", "Hence\n$$\n{}\n$$\n"),
        ("a.qmd", "> Hence\n> $$\n> {}\n> $$\n"),
        ("a.Rmd", "$$ 1 = 1 $$ and $$\n1 \\cdot\n{} $$\n"),
        ("a.md", "Hence\n```{{math}}\n{}\n```\n"),
    ],
)
async def test_skip_action_skips_only_its_step(open_file, tmp_path, name, template):
    with open_file(template.format("2 + 2 = 5"), name) as editor:
        await editor.apply_action(2, "Skip")
        assert await editor.get_diagnostics() == []
    (tmp_path / name).write_text(editor.text)
    *others, last = check_files(tmp_path / name).steps
    assert last.verdict == "skipped" and all(step.verdict == "proved" for step in others)


async def test_skip_action_numbers_step_of_chain(open_file):
    with open_file(HEAD + CHAIN) as editor:
        await editor.apply_action(3, "Skip")
    assert editor.text == HEAD + "% bvsym: skip 2\n" + CHAIN


async def test_declare_action_proves_open_step(open_file):
    with open_file(OPEN) as editor:
        await editor.apply_action(0, "Declare")
        hover = await editor.get_hover(editor.text.count("\n") - 1)
    assert editor.text.startswith("% bvsym: assume X \\perp Y\n")
    assert "proved" in hover.contents.value or "conditional" in hover.contents.value


async def test_unsaved_macro_change_updates_chapter(open_file, tmp_path):
    main = "\\documentclass{book}\n\\newcommand{\\total}{4}\n\\begin{document}\\input{one}\\end{document}\n"
    (tmp_path / "main.tex").write_text(main)
    (tmp_path / "one.tex").write_text(chapter_text := "\\[ 2 + 2 = \\total \\]\n")
    with open_file(chapter_text, "one.tex") as chapter:
        assert await chapter.get_lines() == []
        with open_file(main.replace("{4}", "{5}"), "main.tex"):
            assert await chapter.get_lines() == [0]
        assert await chapter.get_lines() == []


async def test_closing_book_clears_diagnostics_of_its_chapters(open_file, client, tmp_path):
    (chapter := tmp_path / "one.tex").write_text(HEAD + FALSE)
    with open_file("\\documentclass{book}\\begin{document}\\input{one}\\end{document}", "main.tex") as book:
        assert await book.get_diagnostics() == []
        assert len(client.diagnostics[chapter.as_uri()]) == 1
    await book.get_hover(0)
    assert not client.diagnostics[chapter.as_uri()]


async def test_untitled_buffer_is_checked(client):
    with Editor(client, "untitled:Untitled-1", HEAD + FALSE) as editor:
        assert await editor.get_lines() == [1]


async def test_invalid_declaration_is_located(open_file):
    with open_file(TRUE + "% bvsym: let a \\in\n") as editor:
        assert await editor.get_lines() == [1]
        editor.set_text(TRUE + "% bvsym: let c \\in \\mathbb{R}: positive\n% bvsym: assume c < 0\n")
        assert await editor.get_lines() == [2]


async def test_broken_buffers_do_not_stop_server(open_file, client):
    texts = [
        "",
        "\\[ a = {",
        "\\def\\x{\\x}\\[ \\x = 1 \\]",
        "\\input{notes}",
        "\0\\[ \ud83d = 1 \\]",
        "{" * 9000,
    ]
    with open_file(HEAD + TRUE) as editor:
        for text in texts:
            editor.set_text(text)
            assert not any("internal error" in item.message for item in await editor.get_diagnostics())
        editor.set_text(HEAD + FALSE)
        assert await editor.get_lines() == [1]
    assert client.messages == []
