"""`bvsym explain`."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from bvsym.cli.declaration_options import add_declaration_options
from bvsym.errors import InputError
from bvsym.explain import Walkthrough, explain_file, explain_lecture, explain_lesson, make_exercise
from bvsym.explain.files import DOCUMENT_SUFFIXES, IMAGE_SUFFIXES, require_format, write_walkthroughs
from bvsym.explain.lecture import lecture_figure, load_lecture_figures
from bvsym.lessons.catalog import load_lessons
from bvsym.report.console import sanitize_text
from bvsym.report.output import check_destination, write_files
from bvsym.report.progress import show_progress


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "For a FILE the exit status is that of `bvsym check`: at 1 and 3 the walkthrough is still written."
    )
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("file", nargs="?", metavar="FILE", help="your notes (default: the bundled lecture)")
    subject.add_argument(
        "--lesson", metavar="NAME", help="a bundled lesson, or `course` for the whole course"
    )
    subject.add_argument("--figure", metavar="NAME", help="one figure of the lecture")
    subject.add_argument("--list", action="store_true", help="list the lessons and the figures")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help=f"a walkthrough ({' '.join(DOCUMENT_SUFFIXES)}), or figures ({' '.join(IMAGE_SUFFIXES)})",
    )
    add_declaration_options(parser)
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="move a control of --figure, as in n=5",
    )
    parser.add_argument(
        "--force",
        action="store_true",
        help="let the key or a figure replace a file that bvsym did not write and that no option names",
    )
    parser.add_argument("--format", choices=("text", "json"), default="text", help="of what is printed")
    exercise = parser.add_argument_group("exercises")
    exercise.add_argument(
        "--exercise",
        nargs="?",
        const="hide",
        choices=("hide", "mistake"),
        help="hide steps (the default), or plant one mistake; the key is written separately",
    )
    exercise.add_argument(
        "--steps",
        type=_parse_step_numbers,
        metavar="3,7",
        help="the numbers of the steps to hide, or to plant the mistake in",
    )
    exercise.add_argument("--seed", type=int, help="another seed gives another exercise (default: 0)")
    exercise.add_argument("--key", type=Path, metavar="FILE", help="where the key goes (default: OUT-key)")


def run(arguments: Namespace) -> int:
    _validate_options(arguments)
    if arguments.list:
        return _print_catalog(arguments.format)
    if arguments.output is None:
        raise InputError("the option -o is required, as in -o walkthrough.html")
    is_lecture = not (arguments.file or arguments.lesson or arguments.exercise)
    formats = IMAGE_SUFFIXES if arguments.figure else DOCUMENT_SUFFIXES + IMAGE_SUFFIXES * is_lecture
    suffix = require_format(arguments.output, formats)
    check_destination(arguments.output, [*filter(None, [arguments.file]), *arguments.context])
    if suffix in IMAGE_SUFFIXES:
        _print_summary(_write_figures(arguments, suffix[1:]), None, arguments.format)
        return 0
    if arguments.exercise:
        _print_summary(_write_exercise(arguments), None, arguments.format)
        return 0
    walkthrough = _build_walkthrough(arguments)
    _print_summary(
        write_walkthroughs({arguments.output: walkthrough}, [arguments.output], arguments.force),
        walkthrough,
        arguments.format,
    )
    return walkthrough.report.status() if arguments.file else 0


def _parse_step_numbers(text: str) -> list[int]:
    try:
        return [int(number) for number in text.replace(",", " ").split()]
    except ValueError:
        raise ArgumentTypeError(f"expected step numbers such as 3,7, not {text!r}") from None


def _validate_options(arguments: Namespace) -> None:
    needs = {"steps": "exercise", "seed": "exercise", "key": "exercise", "set": "figure"}
    for option, needed in {**needs, "context": "file", "declare": "file"}.items():
        if getattr(arguments, option) not in (None, []) and not getattr(arguments, needed):
            raise InputError(f"--{option} needs {'a FILE' if needed == 'file' else '--' + needed}")
    if arguments.figure and arguments.exercise:
        raise InputError("an exercise is made from a file or a lesson, not from a figure")


def _build_walkthrough(arguments: Namespace) -> Walkthrough:
    if arguments.lesson not in (None, "lecture"):
        return explain_lesson(arguments.lesson)
    with show_progress("Checking") as progress:
        if arguments.file:
            return explain_file(
                arguments.file,
                context=arguments.context,
                declare=arguments.declare,
                root=arguments.root,
                progress=progress,
            )
        return explain_lecture(progress, all_views=arguments.output.suffix.lower() == ".html")


def _write_exercise(arguments: Namespace) -> list[Path]:
    sheet = arguments.output
    key = arguments.key or sheet.with_stem(f"{sheet.stem}-key")
    require_format(key, DOCUMENT_SUFFIXES)
    if key.resolve() == sheet.resolve():
        raise InputError("the key needs a file of its own")
    exercise = make_exercise(
        arguments.file,
        kind=arguments.exercise,
        lesson=arguments.lesson or "lecture",
        steps=arguments.steps or (),
        seed=arguments.seed or 0,
        context=arguments.context,
        declare=arguments.declare,
        root=arguments.root,
    )
    return write_walkthroughs(
        {sheet: exercise.sheet, key: exercise.key}, [sheet, *filter(None, [arguments.key])], arguments.force
    )


def _write_figures(arguments: Namespace, format: str) -> list[Path]:
    path = arguments.output
    if arguments.figure:
        settings = {name: value for name, _, value in (setting.partition("=") for setting in arguments.set)}
        figures = {path: lecture_figure(arguments.figure, **settings)}
    else:
        figures = {
            path.with_stem(f"{path.stem}-{name}"): figure for name, figure in load_lecture_figures().items()
        }
    images = {name: figure.draw(format) for name, figure in figures.items()}
    write_files(images, derived=set(images) - {path}, force=arguments.force)
    return list(figures)


def _print_summary(written: list[Path], walkthrough: Walkthrough | None, format: str) -> None:
    if format == "json":
        summary = walkthrough.counts if walkthrough else {}
        print(json.dumps({"written": list(map(str, written)), "summary": summary}))
        return
    for path in written:
        print(f"Wrote {sanitize_text(str(path))}")
    if walkthrough:
        for notice in (notice for file in walkthrough.report.files for notice in file.notices):
            print(sanitize_text(f"{notice.position}: note: {notice.message}"))
        print(f"Steps: {walkthrough.tally or 'none found'}")


def _print_catalog(format: str) -> int:
    figures = load_lecture_figures().values()
    if format == "json":
        lesson_entries = [
            {"name": entry.name, "part": entry.part, "title": entry.title} for entry in load_lessons()
        ]
        figure_entries = [
            {
                "name": entry.name,
                "title": entry.title,
                "controls": {c.name: c.options for c in entry.controls},
            }
            for entry in figures
        ]
        print(json.dumps({"lessons": lesson_entries, "figures": figure_entries}))
        return 0
    for heading, parts in (("The lecture", ("lecture", "slips")), ("The course", ("course",))):
        print(f"{heading} (--lesson NAME)")
        print(
            *(f"  {entry.name:<21}{entry.title}" for entry in load_lessons() if entry.part in parts),
            sep="\n",
            end="\n\n",
        )
    print("Figures (--figure NAME)")
    print(
        *(f"  {entry.name:<21}{entry.title} (--set {', '.join(entry.settings)})" for entry in figures),
        sep="\n",
    )
    return 0
