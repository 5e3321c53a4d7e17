"""Checks the open buffers in one background thread, the edited displays first, and cancels stale work."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from lsprotocol import types

from bvsym.check import Checker
from bvsym.check.loading import build_error_result
from bvsym.server.analysis import Analysis, build_analysis
from bvsym.server.buffers import Buffer, find_changed_lines
from bvsym.server.diagnostics import list_diagnostics, merge_preview
from bvsym.server.settings import Settings

# Elaboration cannot be interrupted, so a complete check waits for a pause in typing.
_DEBOUNCE_SECONDS = 0.2

type Publish = Callable[[types.PublishDiagnosticsParams], None]


class _Cancelled(BaseException):
    """Stops a stale check. `Checker` reports an `Exception` as an error of the file, so this is none."""


@dataclass
class _OpenDocument:
    """`analysis` is the last complete check. `checker` caches the results of the document's steps."""

    checker: Checker
    analysis: Analysis | None = None
    is_current: asyncio.Event = field(default_factory=asyncio.Event)


class Session:
    """The open buffers and their diagnostics. All public methods run in the event loop."""

    def __init__(self, settings: Settings, publish: Publish) -> None:
        self._settings, self._send_diagnostics = settings, publish
        self._buffers: dict[Path, Buffer] = {}  # the last edited buffer is last
        self._documents: dict[Path, _OpenDocument] = {}
        self._published: dict[Path, tuple[Buffer, Sequence[types.Diagnostic]]] = {}
        self._has_changes = asyncio.Event()
        self._is_cancelled = Event()
        self._worker: asyncio.Task[None] | None = None

    def update_buffer(self, buffer: Buffer) -> None:
        """Store the opened or edited `buffer`. One that is not a document can still supply macros."""
        self._buffers.pop(buffer.path, None)
        self._buffers[buffer.path] = buffer
        if buffer.format in ("latex", "markdown") and buffer.path not in self._documents:
            self._documents[buffer.path] = _OpenDocument(self._create_checker())
        self.invalidate_documents(buffer.path)

    def close_buffer(self, path: Path) -> None:
        self._buffers.pop(path, None)
        if document := self._documents.pop(path, None):
            document.analysis = None
            document.is_current.set()
        self._clear_unreported_files()
        self.invalidate_documents(path)

    def invalidate_documents(self, changed_path: Path | None = None) -> None:
        """Schedule a check of each document that may read `changed_path`, or of all if that is None."""
        for path, document in self._documents.items():
            analysis = document.analysis
            if not analysis or analysis.result.error or changed_path in {None, path, *analysis.dependencies}:
                document.is_current.clear()
        self._is_cancelled.set()
        self._has_changes.set()
        self._worker = self._worker or asyncio.create_task(self._run_worker())

    async def wait_for_analysis(self, path: Path) -> Analysis | None:
        """Return the complete analysis of the current text at `path`, or None if it is no open document."""
        if not (document := self._documents.get(path)):
            return None
        while not document.is_current.is_set():
            await document.is_current.wait()
        return document.analysis

    def _create_checker(self) -> Checker:
        settings = self._settings
        return Checker(
            context=settings.context,
            declare=settings.declare,
            inline=settings.inline,
            root=settings.root,
            jobs=1,
            progress=lambda *_: self._raise_if_cancelled(),
        )

    def _raise_if_cancelled(self) -> None:
        if self._is_cancelled.is_set():
            raise _Cancelled

    async def _run_worker(self) -> None:
        try:
            while await self._has_changes.wait():
                self._has_changes.clear()
                self._is_cancelled.clear()
                with suppress(_Cancelled):
                    await self._check_stale_documents()
        finally:
            self._is_cancelled.set()  # the process exits only after the thread

    async def _check_stale_documents(self) -> None:
        for path in reversed([path for path in self._buffers if path in self._documents]):
            document = self._documents[path]
            if document.is_current.is_set():
                continue
            if document.analysis and document.analysis.buffer.text != self._buffers[path].text:
                await self._publish_preview(path)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._has_changes.wait(), _DEBOUNCE_SECONDS)
                self._raise_if_cancelled()
            document.analysis = analysis = await self._analyze(path)
            document.is_current.set()
            for file, buffer in analysis.files.items():
                if file == path or file not in self._documents:
                    self._publish(buffer, list_diagnostics(analysis, file, self._settings))
            self._clear_unreported_files()

    async def _publish_preview(self, path: Path) -> None:
        old, diagnostics = self._published[path]
        if lines := find_changed_lines(old, self._buffers[path]):
            preview = await self._analyze(path, lines)
            if preview.result.steps:
                self._publish(preview.buffer, merge_preview(diagnostics, old, preview, self._settings))

    async def _analyze(self, path: Path, lines: range | None = None) -> Analysis:
        checker = self._documents[path].checker
        analysis = await asyncio.to_thread(_check_buffer, checker, path, dict(self._buffers), lines)
        self._raise_if_cancelled()
        return analysis

    def _publish(self, buffer: Buffer, diagnostics: Sequence[types.Diagnostic]) -> None:
        self._published[buffer.path] = buffer, diagnostics
        self._send_diagnostics(types.PublishDiagnosticsParams(buffer.uri, diagnostics, buffer.version))

    def _clear_unreported_files(self) -> None:
        """Remove the diagnostics of files that are neither open nor part of an open document."""
        included = {*item.analysis.files for item in self._documents.values() if item.analysis}
        for path in self._published.keys() - self._documents.keys() - included:
            buffer, _ = self._published.pop(path)
            self._send_diagnostics(types.PublishDiagnosticsParams(buffer.uri, []))


def _check_buffer(
    checker: Checker, path: Path, buffers: Mapping[Path, Buffer], lines: range | None
) -> Analysis:
    """Check the document at `path`, or only its displays on `lines`. Any failure is the result's `error`."""
    texts = {file: buffer.text for file, buffer in buffers.items()}
    try:
        result = checker.preview_lines(path, lines, texts) if lines else checker.files(path, texts).files[0]
        return build_analysis(buffers[path], result, buffers)
    except Exception as error:
        return build_analysis(buffers[path], build_error_result(str(path), error), buffers)
