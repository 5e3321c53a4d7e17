"""`bvsym simulate`: least squares, any scikit-learn learner on a known target, or real data."""

import argparse
import json
from contextlib import nullcontext

from bvsym.cli.cluster import connect_cluster
from bvsym.cli.problem_options import add_problem_options, check_options, parse_problem
from bvsym.cli.table_options import parse_table_format
from bvsym.report.progress import show_progress
lazy from bvsym.report.simulation import print_simulation
lazy from bvsym.simulate import (
    RunOptions,
    Simulation,
    named_learner,
    simulate_data,
    simulate_learner,
    simulate_values,
)

_LEAST_SQUARES_OPTIONS = (
    "basis",
    "model",
    "ridge",
    "intercept",
    "design",
    "weights",
    "d",
    "signal",
    "method",
)
_KNOWN_TARGET_OPTIONS = ("target", "n", "inputs", "fixed_inputs", "noise_variance")
_REAL_DATA_OPTIONS = ("response", "test", "loss", "features", "categorical")


def _parse_count(text: str) -> int:
    """Parse an integer written as 1000000, 1,000,000, 1e6 or 10^6."""
    try:
        value = float(text.replace(",", "").replace("10^", "1e").replace("10**", "1e"))
    except ValueError:
        value = float("nan")
    if not value.is_integer():
        raise argparse.ArgumentTypeError(f"{text!r} is not an integer")
    return int(value)


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem_options(parser)
    add = parser.add_argument_group("another learner, or real data").add_argument
    add("--learner", help='from scikit-learn, such as "DecisionTreeRegressor(max_depth=3)"')
    add("--data", metavar="FILE", help="a CSV file with a header line, to resample in place of a target")
    add("--response", metavar="COLUMN", help="the column to predict")
    add("--features", nargs="+", metavar="COLUMN", help="the input columns (default: all but identifiers)")
    add("--categorical", nargs="+", metavar="COLUMN", help="input columns whose numbers are categories")
    add("--test", metavar="FRACTION|FILE", help="the fraction of rows to hold out (default: 0.3), or a file")
    add("--loss", choices=("squared", "0-1"), help="(default: 0-1 for a classifier, otherwise squared)")
    add = parser.add_argument_group("the run").add_argument
    add("--datasets", type=_parse_count, metavar="K", help="the number of data sets to draw")
    add("--tolerance", type=float, help="run until each interval's half-width is this small")
    add(
        "--method", choices=("qmc", "plain"), help="scrambled Sobol points (the default) or ordinary sampling"
    )
    add("--seed", type=int, default=0, help="gives the same result for any number of jobs (default: 0)")
    add("--jobs", type=int, help="cores to use (default: all, for a long run)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    add("--format", choices=("text", "json"), default="text")


def run(arguments: argparse.Namespace) -> int:
    cluster = nullcontext() if arguments.scheduler is None else connect_cluster(arguments.scheduler)
    with cluster, show_progress("Ctrl-C reports now") as progress:
        simulation = _run_simulation(
            arguments,
            {
                "datasets": arguments.datasets,
                "tolerance": arguments.tolerance,
                "seed": arguments.seed,
                "jobs": -1 if arguments.scheduler else arguments.jobs,
                "progress": progress,
                "partial": True,
            },
        )
    if arguments.format == "json":
        print(json.dumps(simulation.to_json(), indent=2))
    else:
        print_simulation(simulation)
    return 130 if simulation.interrupted else 0 if simulation.settled else 3


def _run_simulation(arguments: argparse.Namespace, options: RunOptions) -> Simulation:
    if arguments.data is not None:
        check_options(
            arguments, "--data", ("learner", "response"), (*_LEAST_SQUARES_OPTIONS, *_KNOWN_TARGET_OPTIONS)
        )
        try:
            test = float(arguments.test or 0.3)
        except ValueError:
            test = arguments.test
        learner = named_learner(arguments.learner)
        return simulate_data(
            learner,
            arguments.data,
            arguments.response,
            test=test,
            loss=arguments.loss,
            features=arguments.features,
            categorical=arguments.categorical or (),
            table_format=parse_table_format(arguments),
            **options,
        )
    check_options(arguments, "a known target", (), _REAL_DATA_OPTIONS)
    if arguments.learner is None:
        return simulate_values(parse_problem(arguments), method=arguments.method or "qmc", **options)
    check_options(
        arguments,
        "--learner",
        ("target",) if arguments.fixed_inputs else ("target", "n"),
        _LEAST_SQUARES_OPTIONS,
    )
    settings = {
        name: value for name in _KNOWN_TARGET_OPTIONS if (value := getattr(arguments, name)) is not None
    }
    return simulate_learner(named_learner(arguments.learner), **settings, **options)
