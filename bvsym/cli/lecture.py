"""`bvsym lecture`."""

import json
from argparse import ArgumentParser, Namespace

lazy from bvsym.lessons.lecture import run_lecture
lazy from bvsym.report.lecture import print_lecture


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="of the simulation (default: 0)")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(arguments: Namespace) -> int:
    lecture = run_lecture(arguments.seed)
    if arguments.format == "json":
        print(json.dumps(lecture.to_json()))
    else:
        print_lecture(lecture)
    return lecture.get_exit_status()
