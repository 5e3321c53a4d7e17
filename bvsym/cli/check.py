"""`bvsym check`."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bvsym.check import Checker, FileResult, Report
from bvsym.cli.declaration_options import add_declaration_options
from bvsym.errors import InputError
from bvsym.report.progress import show_progress
lazy from bvsym.check.watch import watch_files
lazy from bvsym.report.console import build_line, create_console, format_count
lazy from bvsym.report.github import format_annotations, format_job_summary
lazy from bvsym.report.patch import format_patch
lazy from bvsym.report.verdicts import format_summary, print_conclusion, print_mistakes


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Exit status: 0 every step holds; 1 a step is an error; 2 a wrong call, an unreadable "
        "file or contradictory declarations; 3 a step stays open, or none was found."
    )
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="LaTeX, Markdown, Quarto, R Markdown or Jupyter; or a directory",
    )
    add_declaration_options(parser)
    parser.add_argument("--inline", action="store_true", help="check the formulas inside sentences too")
    parser.add_argument("--suggest", action="store_true", help="print declarations that would settle steps")
    parser.add_argument("--allow-open", action="store_true", help="fail on errors alone: open steps pass")
    parser.add_argument("--allow-likely", action="store_true", help="count likely errors as open steps")
    parser.add_argument("--allow-empty", action="store_true", help="pass if the files have no step")
    parser.add_argument(
        "--diff", action="store_true", help="print the repairs as a patch, and change no file"
    )
    parser.add_argument(
        "-v",
        "--verbose",
        action="count",
        default=0,
        help="show open and conditional steps; twice, every step",
    )
    parser.add_argument("--watch", action="store_true", help="check again whenever a file is saved")
    parser.add_argument("--jobs", type=int, metavar="N", help="most processes to use (default: all cores)")
    parser.add_argument(
        "--format", choices=("text", "json", "github"), default="text", help="github annotates a pull request"
    )


def run(arguments: Namespace) -> int:
    checker = Checker(
        context=arguments.context,
        declare=arguments.declare,
        inline=arguments.inline,
        suggest=arguments.suggest,
        jobs=arguments.jobs,
        root=arguments.root,
    )
    if arguments.watch:
        _watch(checker, arguments)
    report = _check(checker, arguments)
    return report.status(arguments.allow_open, arguments.allow_likely, arguments.allow_empty)


def _check(checker: Checker, arguments: Namespace) -> Report:
    """Print the mistakes of each file as it is finished, and the rest at the end or on an interrupt."""
    files: list[FileResult] = []
    try:
        with show_progress("Checking") as checker.progress:
            for file in checker.iterate_files(arguments.files):
                files.append(file)
                if arguments.format == "text" and not arguments.diff:
                    print_mistakes(file)
    except KeyboardInterrupt:
        if files:
            _print_report(Report(tuple(files)), arguments)
        print(f"Interrupted after {format_count(len(files), 'file')}.", file=sys.stderr)
        raise
    report = Report(tuple(files))
    _print_report(report, arguments)
    return report


def _print_report(report: Report, arguments: Namespace) -> None:
    if arguments.diff:
        sys.stdout.buffer.write(format_patch(report))
        for error in filter(None, (file.error for file in report.files)):
            create_console(stderr=True).print(build_line(("error: ", "bold red"), error))
        create_console(stderr=True).print(format_summary(report))
    elif arguments.format == "json":
        print(json.dumps(report.to_json()), flush=True)
    elif arguments.format == "github":
        annotations = format_annotations(report, arguments.allow_open, arguments.allow_likely)
        print(*annotations, f"bvsym: {format_summary(report).plain}", sep="\n", flush=True)
        if summary_path := os.environ.get("GITHUB_STEP_SUMMARY"):
            with Path(summary_path).open("a", encoding="utf-8") as summary:
                summary.write(format_job_summary(report, arguments.allow_open))
    else:
        print_conclusion(report, arguments.verbose)


def _watch(checker: Checker, arguments: Namespace) -> None:
    def check_once() -> Report | None:
        report = None
        if arguments.format == "text":
            create_console().clear()
        try:
            report = _check(checker, arguments)
        except InputError as error:  # a context that is half edited must not end the watch
            create_console(stderr=True).print(build_line(("error: ", "bold red"), str(error)))
        step_count = format_count(checker.solved_count, "step")
        create_console(stderr=True).print(
            build_line((f"Solved {step_count} anew. Watching for changes; Ctrl-C stops.", "dim"))
        )
        return report

    watch_files(check_once, [*arguments.files, *arguments.context])
