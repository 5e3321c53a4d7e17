"""The entry point: import only the selected command, run it, and report errors as one message."""

import argparse
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from types import FrameType
from typing import NoReturn
lazy from importlib.metadata import version

from bvsym.errors import InputError, WorkerError
from bvsym.report.console import sanitize_text

_ERROR_STATUS = 2
_SIGNAL_STATUS_BASE = 128  # Shells report death by signal N as 128 + N.
_BROKEN_PIPE_STATUS = _SIGNAL_STATUS_BASE + 13

# Each name is a module of this package with `configure(parser)` and `run(arguments) -> status`.
COMMANDS = {
    "lecture": "check the bundled proofs, and print the exact M0/M1 table beside a simulation",
    "check": "prove or refute each step of the derivations in your notes",
    "derive": "find the right-hand side of an expression, step by step",
    "exact": "bias, variance and expected error of least squares, exactly or to proved digits",
    "simulate": "the same quantities by simulation, with intervals",
    "curve": "the same over a range of sample sizes, degrees or penalties",
    "explain": "write a walkthrough for teaching, of a file or of the bundled lecture",
    "server": "run the language server, which underlines mistakes in an editor",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_ERROR_STATUS, f"{self.prog}: error: {sanitize_text(message)} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv` and return its exit status, which is 1 only if a step is in error."""
    argument_list = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # The terminal's encoding may lack mathematical symbols.
    program = " ".join(["bvsym", *(name for name in argument_list[:1] if name in COMMANDS)])
    with _trap_signals() as received_signals:
        try:
            try:
                return _run_command(argument_list)
            finally:
                sys.stdout.flush()
        except KeyboardInterrupt:
            return _SIGNAL_STATUS_BASE + signal.SIGINT
        except Exception as error:
            if received_signals:  # A C extension, such as FLINT, may wrap the handler's exception.
                return _SIGNAL_STATUS_BASE + received_signals[0]
            return _report_error(program, error)


def _run_command(argument_list: list[str]) -> int:
    parser = _Parser(prog="bvsym", description="Verify the mathematics of bias and variance.")
    if argument_list[:1] and argument_list[0].startswith("-"):  # Reading the package metadata is slow.
        parser.add_argument("--version", action="version", version=f"bvsym {version('bvsym')}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        options = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if argument_list[:1] == [name]:
            command = import_module(f"bvsym.cli.{name}")
            command.configure(options)
    arguments = parser.parse_args(argument_list)
    return int(command.run(arguments))


@contextmanager
def _trap_signals() -> Iterator[list[int]]:
    """Turn SIGINT and SIGTERM into exceptions, so that cleanup runs, and yield the signals received."""
    received_signals: list[int] = []

    def raise_exception(number: int, frame: FrameType | None) -> None:
        received_signals.append(number)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(_SIGNAL_STATUS_BASE + number)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous_handlers = {
        number: signal.signal(number, raise_exception)
        for number in numbers
        if signal.getsignal(number) is not signal.SIG_IGN
    }
    try:
        yield received_signals
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _report_error(program: str, error: Exception) -> int:
    """Print `error` as one line, and return the exit status."""
    if isinstance(error, InputError | WorkerError):
        message = str(error)
    elif isinstance(error, OSError):
        _discard_unwritable_output()
        if isinstance(error, BrokenPipeError):
            return _BROKEN_PIPE_STATUS
        message = f"{error.filename or 'input or output failed'}: {error.strerror or error}"
    elif isinstance(error, MemoryError):
        message = "out of memory"
    elif sys.flags.dev_mode:
        raise error
    else:
        message = f"internal error, please report it (PYTHONDEVMODE=1 shows the traceback): {error!r}"
    with suppress(OSError):
        print(f"{program}: error: {sanitize_text(message)}", file=sys.stderr)
    return _ERROR_STATUS


def _discard_unwritable_output() -> None:
    """Redirect stdout if it cannot be flushed, as the interpreter's own flush at exit would fail again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
