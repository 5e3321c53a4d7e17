"""Connects the requests and notifications of the Language Server Protocol to a `Session`."""

from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types
from pygls.capabilities import get_capability  # type: ignore[attr-defined]
from pygls.lsp.server import LanguageServer
from pygls.uris import uri_scheme

from bvsym.server.actions import list_code_actions
from bvsym.server.buffers import Buffer, resolve_path
from bvsym.server.hover import build_hover
from bvsym.server.session import Session
from bvsym.server.settings import Settings

_LANGUAGE_SUFFIXES = frozendict(latex=".tex", tex=".tex", markdown=".md", quarto=".qmd", rmd=".rmd")


def create_server(settings: Settings) -> LanguageServer:
    # Full synchronization, because pygls counts a form feed as a line break in incremental changes.
    server = LanguageServer("bvsym", version("bvsym"), types.TextDocumentSyncKind.Full)
    session = Session(settings, server.text_document_publish_diagnostics)
    paths: dict[str, Path] = {}

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def update_buffer(params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
        document = server.workspace.get_text_document(params.text_document.uri)
        uri = document.uri
        if uri_scheme(uri) == "file":
            path = resolve_path(document.path)
        else:  # an untitled buffer, which is checked as a file of the working directory
            path = resolve_path(quote(uri, safe="") + _LANGUAGE_SUFFIXES.get(document.language_id or "", ""))
        path = paths.setdefault(uri, path)
        session.update_buffer(Buffer(uri, path, document.source, document.position_codec, document.version))

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def close_buffer(params: types.DidCloseTextDocumentParams) -> None:
        if path := paths.pop(params.text_document.uri, None):
            session.close_buffer(path)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def reload_files(params: types.DidSaveTextDocumentParams) -> None:
        session.invalidate_documents()

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def get_hover(params: types.HoverParams) -> types.Hover | None:
        analysis = await session.wait_for_analysis(paths.get(params.text_document.uri, Path()))
        formats = get_capability(server.client_capabilities, "text_document.hover.content_format")
        use_markdown = types.MarkupKind.Markdown in (formats or ())
        return build_hover(analysis, params.position, use_markdown) if analysis else None

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
    async def get_code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        analysis = await session.wait_for_analysis(paths.get(params.text_document.uri, Path()))
        capability = "workspace.workspace_edit.document_changes"
        is_versioned = bool(get_capability(server.client_capabilities, capability))
        return [*list_code_actions(analysis, params, is_versioned)] if analysis else []

    return server
