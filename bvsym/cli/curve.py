"""`bvsym curve`."""

import argparse
from dataclasses import replace

from bvsym.cli.problem_options import add_problem_options, check_options, parse_problem
from bvsym.cli.value_output import (
    TEXT_FORMATS,
    add_output_options,
    get_exit_status,
    get_file_format,
    show_progress,
)
from bvsym.errors import InputError
lazy from bvsym.problem import AnyProblem
lazy from bvsym.report.chart_renderer import render_charts
lazy from bvsym.report.curve_chart import build_curve_chart
lazy from bvsym.report.output import write_files
lazy from bvsym.report.values import print_curve
lazy from bvsym.simulate import named_learner
lazy from bvsym.values import Curve, export_values, learner_curve, vc_curve, vc_sample_size
lazy from bvsym.values.curves import fill_model, problem_curve
lazy from bvsym.values.ranges import is_range

_FIGURE_FORMATS = {".svg": "svg", ".pdf": "pdf", ".png": "png"}
_RANGE_OPTIONS = ("n", "degree", "k", "ridge", "noise_variance", "d", "parameter")
_DATA_OPTIONS = ("target", "inputs", "fixed_inputs", "noise_variance")
_MODEL_OPTIONS = ("basis", "model", "degree", "k", "ridge", "intercept", "design", "weights", "signal", "d")
_RUN_OPTIONS = ("datasets", "seed", "jobs")
_LEARNER_OPTIONS = ("learner", "parameter", *_RUN_OPTIONS)
_VC_OPTIONS = ("delta", "epsilon")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"Give a range to one of {_format_range_options()}: "
        "2..20, 10..100:10 (in steps), 0.001..10:x10 (by a factor) or 2,5,10. "
        'Example: bvsym curve --target "sin(pi*x)" --model M1 --n 2..10'
    )
    add_problem_options(parser)
    add = parser.add_argument_group("the size of the model").add_argument
    add("--degree", metavar="RANGE", help="polynomial degrees, in place of a model")
    add("--k", metavar="RANGE", help="numbers of nearest neighbours, or the K of a model such as bins:K")
    add = parser.add_argument_group("any learner by simulation, in place of a model").add_argument
    add("--learner", help='from scikit-learn, such as "DecisionTreeRegressor"')
    add("--parameter", metavar="NAME=RANGE", help="a parameter of the learner, such as max_depth=1..8")
    add("--datasets", type=int, metavar="COUNT", help="the number of data sets at each point (default: 2000)")
    add("--seed", type=int, help="of the simulation (default: 0)")
    add("--jobs", type=int, help="cores to use (default: all, for a long run)")
    add = parser.add_argument_group("the VC bound on 0-1 loss over --n, in place of a problem").add_argument
    add("--vc-dimension", metavar="D", help="of the class of classifiers")
    add("--delta", help="the probability with which the bound may fail (default: 0.05)")
    add("--epsilon", help="also find the number of points that brings the bound down to this")
    add_output_options(parser, 6, TEXT_FORMATS | _FIGURE_FORMATS)


def run(arguments: argparse.Namespace) -> int:
    file_format = get_file_format(arguments, TEXT_FORMATS | _FIGURE_FORMATS)
    if arguments.vc_dimension is not None:
        curve = _compute_vc_curve(arguments)
    elif arguments.learner is not None:
        curve = _compute_learner_curve(arguments)
    else:
        curve = _compute_exact_curve(arguments)
    if file_format and file_format in _FIGURE_FORMATS.values():
        write_files({arguments.output: render_charts([build_curve_chart(curve)], file_format)})
    elif file_format:
        write_files({arguments.output: export_values(curve, file_format).encode()})
    if arguments.format == "text":
        print_curve(curve)
    else:
        print(export_values(curve, arguments.format), end="")
    return get_exit_status(row.quantities["variance"] for row in curve.rows if "variance" in row.quantities)


def _format_range_options() -> str:
    return ", ".join(f"--{name.replace('_', '-')}" for name in _RANGE_OPTIONS)


def _find_range_option(arguments: argparse.Namespace) -> str:
    names = [name for name in _RANGE_OPTIONS if is_range(getattr(arguments, name))]
    if len(names) != 1:
        raise InputError(f"give a range, such as 2..20, to exactly one of {_format_range_options()}")
    return names[0]


def _compute_exact_curve(arguments: argparse.Namespace) -> Curve:
    check_options(arguments, "a problem without --learner", (), (*_VC_OPTIONS, *_LEARNER_OPTIONS))
    if arguments.degree is not None:
        check_options(arguments, "--degree", (), ("basis", "model", "design", "k"))
    if arguments.k is not None:
        check_options(arguments, "--k", (), ("basis", "design"))
    over = _find_range_option(arguments)

    def build_problem(value: str) -> AnyProblem:
        options = argparse.Namespace(**(vars(arguments) | {over: value}))
        if options.degree is not None:
            options.model = fill_model("poly:K", options.degree)
        elif options.k is not None:
            options.model = fill_model(options.model, options.k)
        return parse_problem(options)

    with show_progress() as progress:
        values = getattr(arguments, over)
        return problem_curve(build_problem, over, values, digits=arguments.digits, progress=progress)


def _compute_learner_curve(arguments: argparse.Namespace) -> Curve:
    check_options(arguments, "--learner", ("target",), (*_VC_OPTIONS, *_MODEL_OPTIONS))
    over = _find_range_option(arguments)
    names = ("n", *_DATA_OPTIONS, *_RUN_OPTIONS)
    settings = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if over == "parameter":
        over, separator, values = arguments.parameter.partition("=")
        if not separator:
            raise InputError(f"--parameter must be NAME=RANGE, such as max_depth=1..8, not {over!r}")
    else:
        check_options(arguments, f"a range of {over}; set it in --learner", (), ("parameter",))
        values = settings.pop(over)
    learner, target = named_learner(arguments.learner), settings.pop("target")
    with show_progress() as progress:
        return learner_curve(learner, target, over.strip(), values, progress=progress, **settings)


def _compute_vc_curve(arguments: argparse.Namespace) -> Curve:
    context = "the VC bound, which is about 0-1 loss and not squared error"
    forbidden = (*_DATA_OPTIONS, *_MODEL_OPTIONS, *_LEARNER_OPTIONS)
    check_options(arguments, context, () if arguments.epsilon else ("n",), forbidden)
    settings = arguments.vc_dimension, arguments.delta or "0.05"
    if arguments.epsilon is None:
        return vc_curve(arguments.n, *settings, arguments.digits)
    size = vc_sample_size(arguments.epsilon, *settings)
    curve = vc_curve(arguments.n or [size], *settings, arguments.digits)
    return replace(curve, notes=(f"A bound of {arguments.epsilon} takes {size:,} points.", *curve.notes))
