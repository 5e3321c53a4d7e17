"""The rows of the benchmark table, and the measurement of a child process."""

import os
import subprocess
import time
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    """The time of `work` in bvsym and in `peer`, in seconds."""

    work: str
    peer: str
    seconds: float
    peer_seconds: float
    goal: str
    note: str = ""


class Measurement(NamedTuple):
    """`cpu_seconds` includes the workers that the process waited for; `megabytes` is its peak memory."""

    wall_seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def measure_process(command: list[str], repeat_count: int = 1, directory: Path | None = None) -> Measurement:
    """Run `command` in `directory` `repeat_count` times, and return the run with the least wall time."""
    measurements = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        with subprocess.Popen(
            command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            assert process.stdout is not None
            output = process.stdout.read()
            usage = os.wait4(process.pid, 0)[2]
        cpu_seconds = usage.ru_utime + usage.ru_stime
        measurements.append(
            Measurement(time.perf_counter() - start, cpu_seconds, usage.ru_maxrss / 1024, output)
        )
    return min(measurements)
