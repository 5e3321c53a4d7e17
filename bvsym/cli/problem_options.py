"""The options that describe a problem, shared by `exact`, `simulate` and `curve`."""

import argparse
import re

from bvsym.cli.table_options import add_table_options, parse_table_format
from bvsym.errors import InputError
lazy from bvsym.problem import AnyProblem, FixedDesign, GaussianDesign, Problem

_SINGLE_INPUT_OPTIONS = ("target", "basis", "model", "inputs", "fixed_inputs")


def add_problem_options(parser: argparse.ArgumentParser) -> None:
    # argparse takes only plain negative numbers for values, and has no public way to admit -x^2 or -1,2.
    parser._negative_number_matcher = re.compile(r"-[^-]")
    add = parser.add_argument_group("the problem").add_argument
    add("--target", metavar="F", help='the function to learn, such as "sin(pi*x)"')
    add("--basis", metavar="F,...", help='the functions that the model combines, such as "1, x"')
    add(
        "--model",
        metavar="NAME",
        help="in place of a basis: M0 (a constant), M1 (a line), poly:K, legendre:K, fourier:K, "
        "rbf:COUNT:WIDTH, bins:COUNT, spline:DEGREE:KNOTS, or knn:K (K nearest neighbours)",
    )
    add("--n", help="the number of training points")
    add(
        "--inputs",
        metavar="DISTRIBUTION",
        help='"uniform(a, b)" or "normal(mean, sd)" (default: uniform(-1, 1))',
    )
    add(
        "--fixed-inputs",
        metavar="grid|X,...",
        help="fix the training inputs: --n equally spaced ones, or a list",
    )
    add("--noise-variance", metavar="V", help="of the additive noise (default: 0)")
    add("--ridge", metavar="PENALTY", help="times the squared norm of all weights (default: 0)")
    add(
        "--intercept",
        choices=("penalized", "free"),
        help="whether --ridge applies to the constant function's weight (default: penalized)",
    )
    add = parser.add_argument_group("linear regression on several inputs, in place of a target").add_argument
    add("--design", metavar="FILE", help='a CSV file with a row for each point, or "gaussian"')
    add("--weights", metavar="W,...", help="the true weights of a fixed design; needed with --ridge")
    add("--d", help="the dimension of the Gaussian design")
    add("--signal", metavar="S", help="the squared norm of the Gaussian design's true weights (default: 1)")
    add_table_options(parser)


def parse_problem(arguments: argparse.Namespace) -> AnyProblem:
    shared = {"noise_variance": arguments.noise_variance or 0, "ridge": arguments.ridge or 0}
    if arguments.design is None:
        check_options(
            arguments,
            "a target",
            required=("target",) if arguments.fixed_inputs else ("target", "n"),
            forbidden=("weights", "d", "signal"),
        )
        inputs = arguments.inputs or "uniform(-1, 1)"
        return Problem.parse(
            arguments.target,
            arguments.basis,
            model=arguments.model,
            n=arguments.n,
            inputs=inputs,
            fixed_inputs=arguments.fixed_inputs,
            intercept=arguments.intercept or "penalized",
            **shared,
        )
    if arguments.design == "gaussian":
        check_options(
            arguments,
            "the Gaussian design",
            required=("n", "d"),
            forbidden=(*_SINGLE_INPUT_OPTIONS, "weights", "intercept"),
        )
        return GaussianDesign.parse(n=arguments.n, d=arguments.d, signal=arguments.signal or 1, **shared)
    check_options(
        arguments,
        "a fixed design",
        required=(),
        forbidden=(*_SINGLE_INPUT_OPTIONS, "n", "d", "signal"),
    )
    return FixedDesign.parse(
        arguments.design,
        weights=arguments.weights,
        intercept=arguments.intercept or "penalized",
        table_format=parse_table_format(arguments),
        **shared,
    )


def check_options(
    arguments: argparse.Namespace, context: str, required: tuple[str, ...], forbidden: tuple[str, ...]
) -> None:
    """Raise `InputError` if an option in `required` is missing, or one in `forbidden` is given."""
    for name in required:
        if getattr(arguments, name) is None:
            raise InputError(f"--{name.replace('_', '-')} is missing")
    for name in forbidden:
        if getattr(arguments, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} cannot be combined with {context}")
