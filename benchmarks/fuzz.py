"""The long run of the fuzzer: `python -m benchmarks.fuzz --steps 100000`. Exits with 1 on a disagreement."""

import argparse
import sys

from joblib import Parallel, delayed

from tests.fuzz.differential import FuzzReport, run_differential_test

_BATCH_SIZE = 500


def run_batches(first: int, steps: int, jobs: int) -> FuzzReport:
    seeds = range(first, first + steps)
    batches = (
        delayed(run_differential_test)(seeds[start : start + _BATCH_SIZE])
        for start in range(0, steps, _BATCH_SIZE)
    )
    total = FuzzReport()
    for report in Parallel(jobs, return_as="generator")(batches):
        total.counts += report.counts
        total.faults += report.faults
        for fault in report.faults:
            print(fault, flush=True)
    return total


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first step")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    total = run_batches(arguments.first, arguments.steps, arguments.jobs)
    for name, count in [*sorted(total.counts.items()), ("disagreements", len(total.faults))]:
        print(f"{count:8} {name}")
    return int(bool(total.faults))


if __name__ == "__main__":
    sys.exit(main())
