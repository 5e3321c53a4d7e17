"""`bvsym derive`."""

import json
from argparse import ArgumentParser, Namespace

from bvsym.check import derive_expression
from bvsym.cli.declaration_options import add_declaration_options
lazy from bvsym.report.derivation import print_derivation


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("expression", metavar="EXPRESSION", help=r"LaTeX, such as '\nabla_w \|X w - y\|^2'")
    add_declaration_options(parser)
    parser.add_argument(
        "--format", choices=("text", "json", "latex"), default="text", help="latex is ready to paste"
    )


def run(arguments: Namespace) -> int:
    derived = derive_expression(
        arguments.expression, arguments.declare, context=arguments.context, root=arguments.root
    )
    if arguments.format == "json":
        print(json.dumps(derived.to_json()))
    else:
        print_derivation(derived, latex=arguments.format == "latex")
    return 0 if derived.verdict.holds else 3
