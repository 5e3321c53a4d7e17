from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
from flint import ctx

from bvsym.exact import integration
from bvsym.values import exact_values


def test_concurrent_calls_keep_their_digits_and_restore_precision():
    precision, digit_counts = ctx.prec, [5, 60, 12, 90, 8, 40]
    with ThreadPoolExecutor(3) as pool:
        results = list(
            pool.map(
                lambda digits: exact_values(f"1/({digits} + x^2)", model="M1", n=2, digits=digits),
                digit_counts,
            )
        )
    for digits, values in zip(digit_counts, results, strict=True):
        assert Fraction(values.variance.error) * 10 ** (digits - 1) < Fraction(values.variance.value)
    assert ctx.prec == precision


def test_keyboard_interrupt_in_integrand_propagates(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    precision = ctx.prec
    monkeypatch.setattr(integration, "compile_ball_function", lambda *_, **__: interrupt)
    with pytest.raises(KeyboardInterrupt):
        exact_values("tanh(x + 5)", model="M0", n=2)
    assert ctx.prec == precision
