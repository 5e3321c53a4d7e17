"""The options that override format detection for `--design`, `--data` and `--test`."""

from argparse import ArgumentParser, Namespace

lazy from bvsym.tables import TableFormat


def add_table_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("CSV files (detected by default)").add_argument
    add("--separator", metavar="CHARACTER", help="between cells: a character, tab or space")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--header", choices=("yes", "no"), help="whether the first row names the columns")


def parse_table_format(arguments: Namespace) -> TableFormat:
    header = None if arguments.header is None else arguments.header == "yes"
    return TableFormat(separator=arguments.separator, decimal=arguments.decimal, header=header)
