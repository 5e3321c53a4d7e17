"""`bvsym exact`."""

import argparse

from bvsym.cli.problem_options import add_problem_options, parse_problem
from bvsym.cli.value_output import (
    TEXT_FORMATS,
    add_output_options,
    get_exit_status,
    get_file_format,
    show_progress,
)
lazy from bvsym.report.output import write_files
lazy from bvsym.report.values import print_exact
lazy from bvsym.values import exact_values, export_values


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'Example: bvsym exact --target "sin(pi*x)" --model M1 --n 2 --digits 50'
    add_problem_options(parser)
    add_output_options(parser, 15, TEXT_FORMATS)
    parser.add_argument("--steps", action="store_true", help="show how the closed forms are derived")


def run(arguments: argparse.Namespace) -> int:
    file_format = get_file_format(arguments, TEXT_FORMATS)
    with show_progress() as progress:
        values = exact_values(parse_problem(arguments), digits=arguments.digits, progress=progress)
    if file_format:
        write_files({arguments.output: export_values(values, file_format).encode()})
    if arguments.format == "text":
        print_exact(values, arguments.steps)
    else:
        print(export_values(values, arguments.format), end="")
    return get_exit_status((values.bias, values.variance, values.expected_error))
