"""The options that give declarations from outside a document."""

from argparse import ArgumentParser


def add_declaration_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--context",
        action="append",
        default=[],
        metavar="FILE",
        help="read declarations and macros from FILE",
    )
    parser.add_argument(
        "--declare",
        action="append",
        default=[],
        metavar="TEXT",
        help=r"one declaration, such as 'let A \in \mathbb{R}^{n \times n}: symmetric'; may be repeated",
    )
    parser.add_argument(
        "--root",
        metavar="DIR",
        help="read no file outside DIR unless it is an argument (default: the document's repository)",
    )
