"""Exact values beside mpmath's quadrature and plain sampling. Caches are cleared before a run."""

import gc
import time
from functools import cache

import mpmath
import numpy as np
import sympy

from benchmarks.measurement import Row
from bvsym.values import exact_values

_Cached = type(cache(print))


def clear_caches():
    sympy.core.cache.clear_cache()
    for item in gc.get_objects():
        # The grammar is no result: it belongs to a warm process.
        if (
            isinstance(item, _Cached)
            and item.__module__.startswith("bvsym")
            and "parser" not in item.__name__
        ):
            item.cache_clear()


def measure_cpu_seconds(work, repeat_count=3):
    """The least time of some runs, and the result."""
    times = []
    for _ in range(repeat_count):
        clear_caches()
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def integrate_with_mpmath(digits):
    """M1's bias and variance from three double integrals; the other two vanish by symmetry."""
    with mpmath.workdps(digits):
        pi = +mpmath.pi

        def fit_line(x1, x2):
            y1 = mpmath.sin(pi * x1)
            slope = pi * mpmath.cos(pi * x1) if x1 == x2 else (mpmath.sin(pi * x2) - y1) / (x2 - x1)
            return slope, y1 - slope * x1

        def mean(statistic):
            # Of mpmath's two rules this is the quicker here.
            return (
                mpmath.quad(lambda *x: statistic(*fit_line(*x)), [-1, 1], [-1, 1], method="gauss-legendre")
                / 4
            )

        slope = mean(lambda a, b: a)
        variance = (mean(lambda a, b: a * a) - slope**2) / 3 + mean(lambda a, b: b * b)
        return slope**2 / 3 - 2 * slope / pi + 0.5, variance


def estimate_sampling_seconds(n, digits):
    """The time that plain sampling would need for a 95% interval of that many digits, from a short run."""
    datasets = 2_000_000 // n
    start = time.process_time()
    x = np.random.default_rng(0).uniform(-1, 1, (datasets, n))
    y, deviations = np.sin(np.pi * x), x - x.mean(axis=1, keepdims=True)
    slopes = (deviations * y).sum(axis=1) / (deviations**2).sum(axis=1)
    losses = (slopes - slopes.mean()) ** 2 / 3 + (y.mean(axis=1) - slopes * x.mean(axis=1)) ** 2
    required_count = (1.96 * losses.std() / losses.mean() * 10**digits) ** 2
    return float((time.process_time() - start) * required_count / datasets)


def measure():
    exact_values("x^2", model="M1", n=2)
    rows = []
    for digits, goal in ((50, 2), (100, 10)):
        seconds, values = measure_cpu_seconds(
            lambda digits=digits: exact_values("sin(pi*x)", model="M1", n=2, digits=digits)
        )
        peer, (_, variance) = measure_cpu_seconds(
            lambda digits=digits: integrate_with_mpmath(digits), repeat_count=2
        )
        with mpmath.workdps(digits):
            assert abs(mpmath.mpf(values.variance.value) - variance) < mpmath.mpf(10) ** (3 - digits)
        rows.append(
            Row(
                f"M1's bias and variance to {digits} digits",
                "mpmath.quad",
                seconds,
                peer,
                f"{goal}x",
                "includes deriving and checking the closed forms; CPU time",
            )
        )
    for n in (10, 1000):
        seconds, _ = measure_cpu_seconds(lambda n=n: exact_values("sin(pi*x)", model="M1", n=n, digits=10))
        rows.append(
            Row(
                f"a line on {n:,} points to 10 digits",
                "plain sampling",
                seconds,
                estimate_sampling_seconds(n, 10),
                "a few seconds",
                "the peer's time is extrapolated; CPU time",
            )
        )
    return rows
