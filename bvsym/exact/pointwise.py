"""The mean fit, bias and variance as formulas in x, and the steps that derive the totals from them."""

from collections.abc import Iterable, Sequence

import sympy
from sympy import Expr

from bvsym.exact.method import MethodResult, Part, Step, WeightMoments
from bvsym.exact.numbers import ZERO, Number
from bvsym.exact.solution import FUNCTIONS, ExactValues
from bvsym.problem import Problem, X, analyze_moments

_MAX_FORMULA_TERMS = 150


def build_functions(problem: Problem, results: dict[Part, MethodResult], digits: int) -> dict[str, Expr]:
    analysis, functions = analyze_moments(problem), {}
    mean = results[Part.MEAN].moments if Part.MEAN in results and analysis.mean.exists else None
    if mean is not None and mean.mean is not None:
        functions["mean_fit"] = combine_linearly(mean.mean, mean.basis, digits)
        functions["bias_at"] = (functions["mean_fit"] - problem.target) ** 2
    scales = {
        Part.COVARIANCE: sympy.S.One,
        **({Part.NOISE: problem.noise_variance} if analysis.noisy else {}),
    }
    if all(part in results for part in scales):
        terms = [
            (entry, scale * a * b)
            for part, scale in scales.items()
            for a, row in zip(results[part].moments.basis, results[part].moments.matrices[part], strict=True)
            for b, entry in zip(results[part].moments.basis, row, strict=True)
            if entry != ZERO
        ]
        if len(terms) <= _MAX_FORMULA_TERMS or all(function.is_polynomial(X) for function in problem.basis):
            functions["variance_at"] = combine_linearly([w for w, _ in terms], [f for _, f in terms], digits)
    return functions


def combine_linearly(weights: Sequence[Number], formulas: Sequence[Expr], digits: int) -> Expr:
    """Return the weighted sum of `formulas`, with like terms collected before any weight is rounded."""
    coefficients: dict[Expr, Number] = {}
    for weight, formula in zip(weights, formulas, strict=True):
        for term in sympy.Add.make_args(formula.expand()) if formula.is_polynomial(X) else [formula]:
            constant, monomial = term.as_independent(
                X, *() if weight.is_closed_form else term.free_symbols, as_Add=False
            )
            coefficients[monomial] = coefficients.get(monomial, ZERO) + weight * constant
    return sympy.Add(*(weight.to_formula(digits) * monomial for monomial, weight in coefficients.items()))


def build_derivation(values: ExactValues, sources: Iterable[WeightMoments]) -> list[Step]:
    steps = [step for moments in sources for step in moments.steps()]
    lines = (
        ("mean_fit", "The mean fit has the mean weights.", None),
        (
            "bias_at",
            "At a test point, the bias is the squared distance from the mean fit to the target.",
            "bias",
        ),
        (
            "variance_at",
            "At a test point, the variance is the fit's mean square less its squared mean.",
            "variance",
        ),
    )
    for name, reason, total in lines if steps else ():
        if name in values.functions:
            steps.append(Step.from_equations(reason, (FUNCTIONS[name], values.functions[name])))
            if total and values.quantities[total].expression is not None:
                mean = rf"\mathrm{{{total}}} = \mathbb{{E}}_x[{FUNCTIONS[name]}]"
                steps.append(
                    Step("Average over the test point.", f"{mean} = {values.quantities[total].latex()}")
                )
    return steps
