"""Derive four results of the lecture in SymPy alone, at symbolic sizes, as an independent check."""

from dataclasses import dataclass

import sympy
from sympy import Inverse, MatMul, MatrixSymbol, Symbol, Trace
from sympy.stats import Expectation
from sympy.stats.rv import RandomSymbol


@dataclass(frozen=True)
class SympyDerivation:
    """Each of `steps` is a reason and the expression that SymPy computes from the previous one."""

    caption: str
    steps: list[tuple[str, sympy.Basic]]
    expected: sympy.Basic

    @property
    def holds(self) -> bool:
        return bool(self.steps[-1][1] == self.expected)

    def format_sides(self) -> list[str]:
        sides = (
            sympy.latex(expression).replace(r"\operatorname{E}", r"\mathbb{E}")
            for _, expression in self.steps
        )
        return [side.replace("+ -", "-").replace(r"\mathbb{I}", "I") for side in sides]


def derive_decomposition() -> SympyDerivation:
    """At one input, g is the random fit and f is the target."""
    g, f = RandomSymbol(Symbol("g")), Symbol("f", real=True)
    mean_fit = Expectation(g)
    error = Expectation((g - f) ** 2)
    expanded = error.expand()
    variance = Expectation(g**2) - mean_fit**2
    bias = sympy.factor(expanded - variance)
    steps = [
        ("", error),
        ("Expectation.expand", expanded),
        ("subtract the variance, and factor the rest", sympy.UnevaluatedExpr(variance) + bias),
    ]
    expected = sympy.UnevaluatedExpr(variance) + sympy.factor((mean_fit - f) ** 2)
    return SympyDerivation("Variance plus bias", steps, expected)


def cancel_gram_matrix(factors: list[sympy.MatrixExpr], gram: sympy.MatrixExpr) -> sympy.MatrixExpr:
    """Multiply `factors`, with X^T X as one symbol G so that SymPy cancels it against its inverse."""
    symbol = MatrixSymbol("G", *gram.shape)
    grouped: list[sympy.MatrixExpr] = []
    for factor in factors:
        grouped.append(Inverse(symbol) if factor == Inverse(gram) else factor)
        if tuple(grouped[-2:]) == gram.args:
            grouped[-2:] = [symbol]
    return MatMul(*grouped).doit().xreplace({symbol: gram})


def derive_hat_matrix() -> list[SympyDerivation]:
    """X has N rows and d + 1 linearly independent columns, so X^T X has an inverse."""
    n, d = sympy.symbols("N d", integer=True, positive=True)
    x = MatrixSymbol("X", n, d + 1)
    gram = x.T * x
    factors = [x, Inverse(gram), x.T]
    hat = MatMul(*factors)

    reversed_factors = [sympy.Transpose(factor) for factor in reversed(factors)]
    symmetry = [
        ("", sympy.Transpose(hat)),
        ("reverse the product", MatMul(*reversed_factors)),
        ("evaluate each transpose", MatMul(*(factor.doit() for factor in reversed_factors))),
    ]
    idempotence = [
        ("", sympy.MatPow(hat, 2)),
        ("write out the square", MatMul(*factors, *factors)),
        ("cancel the Gram matrix", cancel_gram_matrix(factors * 2, gram)),
    ]
    rotated = factors[1:] + factors[:1]
    cancelled = Trace(cancel_gram_matrix(rotated, gram))
    trace = [
        ("", Trace(hat)),
        ("move the first factor to the end", Trace(MatMul(*rotated))),
        ("cancel the Gram matrix", cancelled),
        ("evaluate the trace", cancelled.doit()),
    ]
    return [
        SympyDerivation("H is symmetric", symmetry, hat),
        SympyDerivation("H is its own square", idempotence, hat),
        SympyDerivation("The trace of H is d + 1", trace, d + 1),
    ]


def derive_all() -> list[SympyDerivation]:
    return [derive_decomposition(), *derive_hat_matrix()]
