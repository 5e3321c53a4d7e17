"""Checks a directory of notes beside another commit of bvsym, and lists the slowest steps. CPU times."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.measurement import Row, measure_process
from bvsym.check import Checker
from bvsym.check.segments import Segment
from bvsym.documents import find_documents

REPOSITORY = Path(__file__).parent.parent
SLOW_STEP_COUNT = 5


def install_commit(commit: str, directory: Path) -> Path:
    """Install `commit` in a new environment under `directory`, and return its Python."""
    source, python = directory / "source", directory / "environment" / "bin" / "python"
    for command in (
        ["git", "clone", "--quiet", REPOSITORY, source],
        ["git", "-C", source, "checkout", "--quiet", commit],
        [sys.executable, "-m", "venv", directory / "environment"],
        [python, "-m", "pip", "install", "--quiet", source],
    ):
        subprocess.run(command, check=True)
    return python


def check_notes(python: Path | str, notes: Path) -> tuple[float, str]:
    """Return the CPU time of checking `notes` in one process, and a summary of the verdicts."""
    command = [str(python), "-I", "-m", "bvsym", "check", ".", "--jobs", "1", "--format", "json"]
    measurement = measure_process(command, directory=notes)
    counts = json.loads(measurement.output)["summary"]
    proved_count = sum(counts.get(verdict, 0) for verdict in ("proved", "conditional"))
    error_count = sum(counts.get(verdict, 0) for verdict in ("refuted", "ill-formed", "likely-error"))
    return measurement.cpu_seconds, f"{proved_count} of {sum(counts.values())} proved, {error_count} errors"


def time_steps(notes: Path) -> tuple[dict[str, float], list[float]]:
    """Return the CPU time of each step with `--suggest`, and that of each document that has steps."""
    step_seconds, page_seconds, check_step = {}, [], Segment.check_step

    def time_step(segment: Segment, index: int) -> None:
        start = time.process_time()
        check_step(segment, index)
        position = str(segment.table.steps[index].position).removeprefix(f"{notes}/")
        step_seconds[position] = max(time.process_time() - start, step_seconds.get(position, 0))

    with patch.object(Segment, "check_step", time_step):
        for document in find_documents(notes):
            start = time.process_time()
            if Checker(jobs=1, suggest=True, root=notes).files(document).steps:
                page_seconds.append(time.process_time() - start)
    return step_seconds, page_seconds


def measure(notes: Path, commit: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory:
        peer_seconds, peer_summary = check_notes(install_commit(commit, Path(directory)), notes)
    seconds, summary = check_notes(sys.executable, notes)
    yield Row(
        str(notes),
        f"commit {commit}",
        seconds,
        peer_seconds,
        "10x faster",
        f"{summary}; peer: {peer_summary}",
    )
    step_seconds, page_seconds = time_steps(notes)
    median = statistics.median(page_seconds)
    for position in sorted(step_seconds, key=step_seconds.__getitem__, reverse=True)[:SLOW_STEP_COUNT]:
        yield Row(f"the step at {position}", "the median page", step_seconds[position], median, "no longer")
