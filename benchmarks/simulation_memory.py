"""The peak memory of 10^8 data sets, summed over the command and its workers. Needs psutil."""

import contextlib
import subprocess
import sys
import time

import psutil


def measure_resident_bytes(process):
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            total += member.memory_info().rss
    return total


def main():
    for model, points in (("M1", "2"), ("poly:3", "20")):
        options = ["--target", "sin(pi*x)", "--model", model, "--n", points, "--datasets", "1e8"]
        start, peak = time.perf_counter(), 0
        with subprocess.Popen([sys.executable, "-m", "bvsym", "simulate", *options]) as command:
            process = psutil.Process(command.pid)
            while command.poll() is None:
                peak = max(peak, measure_resident_bytes(process))
                time.sleep(0.05)
        print(f"peak {peak / 1e6:.0f} MB, {time.perf_counter() - start:.0f} s, status {command.returncode}\n")


if __name__ == "__main__":
    main()
