"""Tests of the order and the amount of the server's work."""

import asyncio
from threading import Event

import pytest
from pygls.workspace import PositionCodec

from bvsym.check.cache import ResultCache
from bvsym.server.buffers import Buffer
from bvsym.server.session import Session
from bvsym.server.settings import Settings

pytestmark = pytest.mark.asyncio

TIMEOUT_SECONDS = 60
TEXT = "".join(f"\\[ {number} + 1 = {number + 1} \\]\n" for number in range(10, 30))


class Recorder:
    def __init__(self, path, monkeypatch):
        self.path, self.publications, self.solved_count = path, [], 0
        self.session = Session(Settings(), self.record_publication)
        self.is_solving, self.may_solve = Event(), Event()
        self.may_solve.set()
        get_or_compute = ResultCache.get_or_compute

        def count_solved_steps(cache, *arguments, **keywords):
            self.is_solving.set()
            assert self.may_solve.wait(TIMEOUT_SECONDS)
            miss_count = cache.miss_count
            result = get_or_compute(cache, *arguments, **keywords)
            self.solved_count += cache.miss_count - miss_count
            return result

        monkeypatch.setattr(ResultCache, "get_or_compute", count_solved_steps)

    def record_publication(self, params):
        self.publications.append((params.version, [item.range.start.line for item in params.diagnostics]))

    def set_text(self, text, version):
        self.session.update_buffer(Buffer(self.path.as_uri(), self.path, text, PositionCodec(), version))

    async def wait_until_checked(self):
        await asyncio.wait_for(self.session.wait_for_analysis(self.path), TIMEOUT_SECONDS)


@pytest.fixture
def recorder(tmp_path, monkeypatch):
    return Recorder(tmp_path.resolve() / "notes.tex", monkeypatch)


async def test_edit_solves_one_step_and_publishes_it_first(recorder):
    text = TEXT.replace("= 11", "= 12").replace("= 30", "= 31")
    recorder.set_text(text, 1)
    await recorder.wait_until_checked()
    assert recorder.solved_count == 20
    recorder.set_text(text.replace("= 16 \\]", "\n= 17 \\]"), 2)
    await recorder.wait_until_checked()
    assert recorder.solved_count == 21
    assert recorder.publications == [(1, [0, 19]), (2, [0, 6, 20]), (2, [0, 6, 20])]


async def test_edit_cancels_running_check(recorder):
    recorder.may_solve.clear()
    recorder.set_text(TEXT, 1)
    assert await asyncio.to_thread(recorder.is_solving.wait, TIMEOUT_SECONDS)
    recorder.set_text("\\[ 1 + 1 = 3 \\]", 2)
    recorder.may_solve.set()
    await recorder.wait_until_checked()
    assert recorder.solved_count == 2
    assert recorder.publications == [(2, [0])]
