"""`bvsym server`."""

import os
import signal
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from contextlib import redirect_stdout
from dataclasses import fields

from bvsym.cli.declaration_options import add_declaration_options
from bvsym.server.settings import Settings
lazy from bvsym.server.protocol import create_server


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "An editor starts this command, and communicates with it on standard input and output."
    add_declaration_options(parser)
    parser.add_argument("--inline", action="store_true", help="check the formulas inside sentences too")
    parser.add_argument("--hints", action="store_true", help="report open steps as hints")
    parser.add_argument("--allow-likely", action="store_true", help="report likely errors as warnings")
    parser.add_argument("--stdio", action="store_true", help=SUPPRESS)  # VS Code's client adds this option


def run(arguments: Namespace) -> int:
    settings = Settings(**{field.name: getattr(arguments, field.name) for field in fields(Settings)})
    # There is nothing to clean up, and an orderly exit would wait for the thread that reads stdin.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    # pygls closes its output stream, so it gets a duplicate.
    with open(os.dup(sys.stdout.fileno()), "wb") as output, redirect_stdout(sys.stderr):
        create_server(settings).start_io(stdout=output)
    return 0
