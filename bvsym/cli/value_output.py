"""Output options of `exact` and `curve`."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bvsym.errors import InputError
lazy from bvsym.exact import Progress
lazy from bvsym.problem import Quantity
lazy from bvsym.report.output import check_destination
lazy from bvsym.report.progress import show_progress as progress_bar

TEXT_FORMATS = {".json": "json", ".csv": "csv", ".tex": "latex", ".py": "python"}


def add_output_options(parser: argparse.ArgumentParser, digits: int, files: Iterable[str]) -> None:
    add = parser.add_argument_group("the output").add_argument
    add("--digits", type=int, default=digits, help=f"significant digits to aim for (default: {digits})")
    add("--format", choices=("text", *TEXT_FORMATS.values()), default="text", help="of the standard output")
    add("-o", "--output", type=Path, metavar="FILE", help=f"also write a file: {', '.join(files)}")


def get_file_format(arguments: argparse.Namespace, files: dict[str, str]) -> str | None:
    """Return the format of the output file. Its path is checked now, before a long computation."""
    if arguments.output is None:
        return None
    if arguments.output.suffix.lower() not in files:
        raise InputError(f"the name of the output file must end in one of {', '.join(files)}")
    check_destination(arguments.output, filter(None, [arguments.design]))
    return files[arguments.output.suffix.lower()]


@contextmanager
def show_progress() -> Iterator[Progress]:
    with progress_bar("Per cent of this stage") as advance:
        yield lambda task, fraction: advance(int(100 * fraction), 100)


def get_exit_status(quantities: Iterable[Quantity]) -> int:
    return 3 if any(quantity.status == "unknown" for quantity in quantities) else 0
