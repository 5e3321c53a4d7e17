"""The delay from an edit to its diagnostic, beside a whole check of the chapter. Both are wall times."""

import asyncio
import re
import statistics
import tempfile
import time
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from benchmarks import checking
from benchmarks.measurement import Row, measure_process

STEP_COUNT = 100
TIMEOUT_SECONDS = 100
TRUE_ROW = re.compile(r"= a - (\d+) b")


async def measure_edits(path: Path) -> tuple[float, list[float]]:
    """Return the seconds until the diagnostics of the opened file, and until that of each new mistake."""
    client, uri, text = LanguageClient("benchmark", "1"), path.as_uri(), path.read_text()
    publications = asyncio.Queue[types.PublishDiagnosticsParams]()

    @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    def store_publication(params: types.PublishDiagnosticsParams) -> None:
        publications.put_nowait(params)

    await client.start_io(*checking.BVSYM, "server")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    start = time.perf_counter()
    client.text_document_did_open(
        types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "latex", 0, text))
    )
    await publications.get()
    open_seconds, delays = time.perf_counter() - start, []
    for version, row in enumerate([*TRUE_ROW.finditer(text)], 1):
        text = f"{text[: row.start()]}= a + {row[1]} b{text[row.end() :]}"
        line, start = text.count("\n", 0, row.start()), time.perf_counter()
        client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(version, uri),
                [types.TextDocumentContentChangeWholeDocument(text)],
            )
        )
        while True:
            params = await publications.get()
            if params.version == version and any(
                item.range.start.line == line for item in params.diagnostics
            ):
                break
        delays.append(time.perf_counter() - start)
        # The answer to a hover follows the complete check.
        hover = types.HoverParams(types.TextDocumentIdentifier(uri), types.Position(line, 0))
        await client.text_document_hover_async(hover)
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return open_seconds, delays


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "chapter.tex")
        path.write_text(checking.build_book(STEP_COUNT))
        whole_seconds = measure_process(
            [*checking.BVSYM, "check", str(path), "--format", "json"], 3
        ).wall_seconds
        open_seconds, delays = asyncio.run(asyncio.wait_for(measure_edits(path), TIMEOUT_SECONDS))
    work = f"the diagnostic for an edited row of {STEP_COUNT} steps"
    note = (
        f"median of {len(delays)} edits, the slowest {max(delays):.3f} s; "
        f"the server's first check takes {open_seconds:.2f} s"
    )
    return [Row(work, "bvsym check", statistics.median(delays), whole_seconds, "10x faster", note)]
