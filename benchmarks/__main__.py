"""Times each feature beside its peer, in one run: `make bench`, or `python -m benchmarks checking`."""

import argparse
import compileall
from importlib import import_module
from pathlib import Path

import bvsym
from benchmarks import notes
from benchmarks.measurement import Row

SUITES = ("checking", "server", "exact_values", "simulation")


def print_row(row: Row) -> None:
    figures = (f"{row.seconds:.3g}", f"{row.peer_seconds:.3g}", f"{row.peer_seconds / row.seconds:.3g}")
    print("|", " | ".join((row.work, row.peer, *figures, str(row.goal), row.note)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", choices=SUITES, help="default: all, or none with --notes")
    parser.add_argument("--notes", type=Path, metavar="DIR", help="check the documents in DIR")
    parser.add_argument("--baseline", metavar="COMMIT", default="HEAD", help="the peer for --notes")
    arguments = parser.parse_args()
    # An installed package has its bytecode, as the peers do.
    compileall.compile_dir(Path(bvsym.__file__).parent, quiet=1)
    print("| work | peer | bvsym (s) | peer (s) | ratio | goal | note |\n|" + " --- |" * 7)
    for suite in arguments.suites or (() if arguments.notes else SUITES):
        for row in import_module(f"benchmarks.{suite}").measure():
            print_row(row)
    if arguments.notes:
        for row in notes.measure(arguments.notes, arguments.baseline):
            print_row(row)


if __name__ == "__main__":
    main()
