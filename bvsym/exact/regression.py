"""Tries the methods, strongest first, until every finite part of a problem is known."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from math import ceil, log10

import sympy
from flint import arb, ctx
from sympy import Expr

from bvsym.exact.certified.approximation import solve_analytic_interpolation
from bvsym.exact.certified.few_points import solve_few_points
from bvsym.exact.certified.fixed_inputs import solve_fixed_inputs
from bvsym.exact.certified.rational_targets import solve_rational_interpolation
from bvsym.exact.closed_form.algebra import solve_by_projection, solve_constant_model
from bvsym.exact.closed_form.bins import solve_piecewise_constant
from bvsym.exact.closed_form.gaussian import solve_gaussian_line, solve_gaussian_slope
from bvsym.exact.closed_form.polynomials import solve_polynomial_interpolation
from bvsym.exact.closed_form.two_points import solve_two_point_line
from bvsym.exact.inner_products import InnerProducts, compute_inner_products
from bvsym.exact.method import Method, MethodResult, Part, Progress, Request
from bvsym.exact.numbers import Number, digits_to_bits, frobenius_product, get_relative_error
from bvsym.exact.pointwise import build_derivation, build_functions, combine_linearly
from bvsym.exact.quadrature.laplace import solve_by_laplace_transform
from bvsym.exact.solution import ExactValues, build_quantities, get_required_parts
from bvsym.precision import working_precision
from bvsym.problem import Problem, Status, analyze_moments
from bvsym.problem.existence.moments import has_moderate_growth

DIRECT_METHODS = (
    Method("linearity of least squares", solve_by_projection),
    Method("independence of the observations", solve_constant_model),
    Method("binomial counts of the points in each bin", solve_piecewise_constant),
)
DERIVED_METHODS = (
    Method("integration over the midpoint and distance of two points", solve_two_point_line),
    Method("symmetry of Gaussian samples", solve_gaussian_line),
    Method("Laplace transform of Gaussian samples", solve_gaussian_slope),
    Method("symmetric polynomials of the points", solve_polynomial_interpolation),
)
"""Closed forms of whole integrals over data sets, which the numerical methods check."""
NUMERICAL_METHODS = (
    Method("partial fractions of the target", solve_rational_interpolation),
    Method("polynomial approximation with a proved remainder", solve_analytic_interpolation),
    Method("cubature with a proved error", solve_few_points),
    Method("quadrature of the Laplace transform", solve_by_laplace_transform),
)
FIXED_INPUT_METHOD = Method("linear algebra on the fixed inputs", solve_fixed_inputs)

MAX_NUMERICAL_DIGITS = 300
_MAX_RELATIVE_ERROR = 1e-5
_GUARD_DIGITS = 4
_CHECK_BUDGET_FRACTION = 0.02
_WEIGHT_PARTS = (Part.MEAN, Part.COVARIANCE, Part.NOISE)


def solve_regression(problem: Problem, digits: int, progress: Progress) -> ExactValues:
    numerical_digits = min(digits, MAX_NUMERICAL_DIGITS)
    with working_precision(digits_to_bits(numerical_digits) + 100 + 30 * len(problem.basis)):
        # The noise variance only scales the parts, so one solution serves for all its values.
        unit_noise = replace(problem, noise_variance=sympy.S.One)
        results, notes = _find_parts(
            unit_noise, Request(get_required_parts(problem), numerical_digits, progress)
        )
        fields = build_quantities(
            problem, {part: result.totals[part] for part, result in results.items()}, digits
        )
        functions = build_functions(problem, results, numerical_digits)
        products = _get_inner_products(problem, problem.basis)
        if products is not None and products.best_error.is_finite:
            fields["more"]["best_error"] = products.best_error.to_quantity(digits)
            functions["best_fit"] = combine_linearly(products.best_weights, problem.basis, numerical_digits)
    values = ExactValues(
        **fields,
        **functions,
        notes=(*notes, *_iter_notes(problem)),
        methods=tuple(
            dict.fromkeys(results[part].method for part in Part if part in results and part in _WEIGHT_PARTS)
        ),
    )
    sources = {id(result): result.moments for result in results.values()}.values()
    return replace(values, derivation=lambda: build_derivation(values, sources))


@lru_cache(maxsize=128)
def _find_parts(problem: Problem, request: Request) -> tuple[dict[Part, MethodResult], list[str]]:
    if problem.fixed_inputs:
        result = _run_to_digits(FIXED_INPUT_METHOD, problem, request)
        return ({} if result is None else dict.fromkeys(result.totals, result)), []
    results: dict[Part, MethodResult] = {}
    notes = []
    for method in (*DIRECT_METHODS, *DERIVED_METHODS, *NUMERICAL_METHODS):
        missing = request.parts - set(results)
        if method not in DIRECT_METHODS and not missing:
            break
        subrequest = replace(request, parts=missing | {Part.MEAN} if Part.COVARIANCE in missing else missing)
        result = (
            _run_to_digits(method, problem, subrequest)
            if method in NUMERICAL_METHODS
            else run_method(method, problem, subrequest)
        )
        if result is not None and method in DERIVED_METHODS:
            check, agrees = _cross_check(result, problem, subrequest)
            if not agrees:
                notes.append(f"A closed form by {method.name} was dropped: {check} contradicts it.")
                continue
            result = replace(
                result, method=f"{result.method}, checked by {check}" if check else result.method
            )
        if result is not None:
            results = {**dict.fromkeys(result.totals, result), **results}
    return results, notes


def run_method(method: Method, problem: Problem, request: Request) -> MethodResult | None:
    """Compute the requested parts, and the residuals, which are always finite."""
    moments = method.run(problem, request)
    if moments is None:
        return None
    totals = dict(moments.residuals)
    products = _get_inner_products(problem, moments.basis) if moments.mean or moments.matrices else None
    if products is not None:
        if moments.mean is not None and Part.MEAN in request.parts:
            totals[Part.MEAN] = products.compute_error(moments.mean)
        for part in request.parts & set(moments.matrices):
            totals[part] = frobenius_product(products.gram, moments.matrices[part])
    return MethodResult(
        method.name, moments, {part: total for part, total in totals.items() if total.is_finite}
    )


def _get_inner_products(problem: Problem, basis: tuple[Expr, ...]) -> InnerProducts | None:
    if not has_moderate_growth(problem.instantiate()):
        return None
    precision = -(-ctx.prec // 64) * 64  # nearby precisions share one cached result
    with working_precision(precision):
        return compute_inner_products(problem.target, basis, problem.inputs, precision)


def _run_to_digits(method: Method, problem: Problem, request: Request) -> MethodResult | None:
    """Methods aim at an absolute error, so a small result needs a second run."""
    if problem.parameters:
        return None
    best, digits = None, request.digits + _GUARD_DIGITS
    for _ in range(3):
        with working_precision(ctx.prec + digits_to_bits(digits - request.digits)):
            result = run_method(method, problem, replace(request, digits=digits))
        if result is None or not result.totals:
            break
        best, error = result, max(get_relative_error(total.ball) for total in result.totals.values())
        if result.moments.budget_exhausted and _is_uninformative(result):
            return None
        if result.moments.budget_exhausted or error * 10**request.digits < 2:
            break
        digits += 2 + ceil(request.digits + log10(error))
    return best


def _is_uninformative(result: MethodResult) -> bool:
    """Whether an enclosure is so wide that a later method, or the simulation, gives more digits."""
    totals = (total for total in result.totals.values() if total.status is Status.CERTIFIED)
    return any(get_relative_error(total.ball) > _MAX_RELATIVE_ERROR for total in totals)


def _cross_check(closed: MethodResult, problem: Problem, request: Request) -> tuple[str, bool]:
    """Return the name of the numerical method that checks `closed`, if any, and whether they agree."""
    values, example = problem.get_generic_values(), problem.instantiate()
    parts = frozenset(closed.totals) & request.parts
    for method in NUMERICAL_METHODS if parts else ():
        digits = 10 if method.run is solve_by_laplace_transform else 15
        other = run_method(method, example, Request(parts, digits, request.progress, _CHECK_BUDGET_FRACTION))
        if other is not None:
            pairs = [(closed.totals[part], other.totals[part]) for part in parts & set(other.totals)]
            return method.name, all(_agrees_with(form.value, values, number) for form, number in pairs)
    return "", True


def _agrees_with(form: Expr, values: dict[Expr, Expr], number: Number) -> bool:
    enclosure = number.ball
    if number.status is Status.CONVERGED:
        enclosure += arb(0, 10 * enclosure.rad() + 1e-9 * enclosure.abs_upper())
    value = Number(form.xreplace(values)).ball
    return bool(value.is_finite() and value.overlaps(enclosure))


def _iter_notes(problem: Problem) -> Iterator[str]:
    if problem.underdetermined:
        yield "There are fewer points than weights: of all the exact fits, the one of least norm is taken."
    if problem.n.is_Symbol and problem.ridge == 0 and len(problem.basis) > 1:
        yield f"The formulas are for {problem.n} >= {len(problem.basis)}."
    for name, status in (
        ("mean fit", analyze_moments(problem).mean),
        ("variance", analyze_moments(problem).variance),
    ):
        if status.exists and status.reason:
            yield f"The {name} is {status.reason}; its formula holds only there."
    if (
        set(problem.parameters)
        - {problem.n}
        - problem.noise_variance.free_symbols
        - problem.ridge.free_symbols
    ):
        yield "The parameters have general values: where a formula divides by zero, take its limit."
