"""How often the 95% intervals hold the known value: `python benchmarks/simulation_coverage.py [SEEDS]`."""

import sys
from functools import partial

import numpy as np

from bvsym.problem import GaussianDesign, Problem
from bvsym.simulate import simulate_data, simulate_learner, simulate_values

SINE = "sin(pi*x)"
LINE_ON_TWO = (0.20671684021764588, 1.6762823950450498)
NOISY_LINE_ON_TEN = (0.1973980427978, 0.1183634176553)


def build_simulation(*problem, method="qmc", datasets=2**14, **settings):
    return partial(simulate_values, Problem.parse(*problem, **settings), method=method, datasets=datasets)


def fit_line(x, y):
    slope = (x - x.mean()) @ y / ((x - x.mean()) @ x)
    return lambda new: y.mean() + slope * (new - x.mean())


def fit_constant(x, y):
    return lambda new: y.mean()


ROWS, TEST_ROWS = np.sin(np.arange(20.0)), np.array([1.0, -2.0])

# Each study has a simulation, and its true bias and variance. None marks a bias that is not
# random enough to count: the mean fit is exactly the best fit, and the interval is one of rounding.
STUDIES = {
    "line on 2 points": (build_simulation(SINE, "1, x", n=2), *LINE_ON_TWO),
    "line on 2 points, plain": (build_simulation(SINE, "1, x", n=2, method="plain"), *LINE_ON_TWO),
    "line on 2 points, ridge": (
        build_simulation(SINE, "1, x", n=2, ridge=0.1),
        0.2309699240477,
        0.3296046632724,
    ),
    "slope on 2 points": (build_simulation(SINE, "x", n=2), 0.270643535713274, 0.236575925913612),
    "parabola on 3 points": (build_simulation(SINE, "1, x, x^2", n=3), 1.028546948762816, 2.027553079595067),
    "line on 5 points": (build_simulation(SINE, "1, x", n=5), 0.1993214731899, 0.2076581528873),
    "noisy line on 10 points": (
        build_simulation(SINE, "1, x", n=10, noise_variance=0.25),
        *NOISY_LINE_ON_TEN,
    ),
    "line on 100 points": (
        build_simulation(SINE, "1, x", n=100, datasets=2048),
        0.1960485567128,
        0.004615951685,
    ),
    "x^3, normal inputs": (build_simulation("x^3", "1, x", n=2, inputs="normal(0, 1)"), 7, 11),
    "Gaussian design": (
        partial(simulate_values, GaussianDesign.parse(n=12, d=3, noise_variance=1), datasets=2048),
        None,
        3 / 8,
    ),
    "a function, on 2 points": (partial(simulate_learner, fit_line, SINE, n=2, datasets=512), *LINE_ON_TWO),
    "a function, on 10 noisy points": (
        partial(simulate_learner, fit_line, SINE, n=10, noise_variance=0.25, datasets=512),
        *NOISY_LINE_ON_TEN,
    ),
    "real data, the bootstrap of a mean": (
        partial(simulate_data, fit_constant, ROWS, ROWS, test=(TEST_ROWS, TEST_ROWS)),
        np.mean((ROWS.mean() - TEST_ROWS) ** 2),
        ROWS.var() / len(ROWS),
    ),
}


def format_coverage(quantities, truth):
    """The share of the intervals that hold `truth`, and how many runs gave none."""
    hits = [
        abs(float(quantity) - truth) <= float(quantity.error) for quantity in quantities if quantity.error
    ]
    missing_count = len(quantities) - len(hits)
    return f"{np.mean(hits):.1%}" + (f" ({missing_count} withheld)" if missing_count else "")


def main(seeds=1000):
    print(f"| {seeds} seeds | bias | variance | expected error |\n| --- | --- | --- | --- |")
    for name, (simulate, bias, variance) in STUDIES.items():
        runs = [simulate(seed=seed, jobs=1) for seed in range(seeds)]
        noise = float(runs[0].noise.value or 0)
        cells = [
            ""
            if bias is None
            else format_coverage([run.more.get("bias_plus_noise", run.bias) for run in runs], bias),
            format_coverage([run.variance for run in runs], variance),
            format_coverage([run.expected_error for run in runs], (bias or 0) + variance + noise),
        ]
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
