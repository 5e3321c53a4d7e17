"""Expectations of formulas in random variables."""

from contextlib import suppress
from functools import cache

from bvsym.refute.arithmetic.calculus import substitute
from bvsym.refute.arithmetic.formula import (
    Atom,
    Scalar,
    Variable,
    collect_terms,
    get_affine_coefficients,
    get_terms,
    get_variables,
    integer_power,
    make_monomial,
    multiply_scalars,
    sort_variables,
    sum_scalars,
)
from bvsym.refute.arithmetic.functions import inverse, root
from bvsym.refute.arithmetic.integrals import integrate, sum_series
from bvsym.refute.arithmetic.standard_distributions import STANDARD_DISTRIBUTIONS, get_outcomes
from bvsym.refute.budget import UndefinedValueError, consume_budget

_MERGEABLE_ATOMS = ("sum", "step", "log", "root", "sin", "cos", "tanh")


def _get_moment(x: Variable, order: int) -> Scalar:
    if order < 0:
        raise UndefinedValueError
    consume_budget(order * order)
    if x.distribution == "finite":
        return sum_scalars(integer_power(at, order) * probability for at, probability in get_outcomes(x.args))
    return STANDARD_DISTRIBUTIONS[x.distribution].moment(order, *x.args)


def _integrate_out(value: Scalar, x: Variable) -> Scalar:
    summands, rest = [], []
    for key, coefficient in collect_terms(value, x.variables).items():
        if not key:
            summands.append(coefficient)
        elif x.distribution == "finite":
            mean = sum_scalars(
                substitute(make_monomial(key), {x: at}) * probability
                for at, probability in get_outcomes(x.args)
            )
            summands.append(coefficient * mean)
        elif len(key) == 1 and key[0][0] is x and key[0][1] > 0:
            summands.append(coefficient * _get_moment(x, key[0][1]))
        else:
            rest.append(coefficient * make_monomial(key))
    if rest:
        distribution = STANDARD_DISTRIBUTIONS[x.distribution]
        body = sum_scalars(rest) * distribution.density(x.value, *x.args)
        summands.append(
            sum_series(body, x) if distribution.is_discrete else integrate(body, x, *distribution.support)
        )
    return sum_scalars(summands)


def _is_independent_variable(factor: Atom, fixed: frozenset[Variable]) -> bool:
    return isinstance(factor, Variable) and (factor in fixed or not get_variables(*factor.args))


def _average_polynomial(value: Scalar, over: frozenset[Variable]) -> Scalar:
    """Return the expectation of a polynomial in the independent variables `over`."""
    moment = cache(_get_moment)
    parts = collect_terms(value, over).items()
    return sum_scalars(
        multiply_scalars([*(moment(x, k) for x, k in key), coefficient]) for key, coefficient in parts
    )


def _merge_variables(value: Scalar, fixed: frozenset[Variable]) -> Scalar:
    """Replace a sum of normal, gamma or Poisson variables by one variable, if `value` depends only on that
    sum.
    """
    parts = sort_variables(x for x in get_variables(value) - fixed if x.random)
    if (
        len(parts) < 2
        or len({x.distribution for x in parts}) > 1
        or any(get_variables(*x.args) for x in parts)
    ):
        return value
    first, distribution = parts[0], parts[0].distribution
    for inner in (
        a.args[0] for key in get_terms(value) for a, _ in key if a.name in _MERGEABLE_ATOMS and a.variables
    ):
        with suppress(UndefinedValueError):
            weights = [
                weight * inverse(get_affine_coefficients(inner, parts)[0])
                for weight in get_affine_coefficients(inner, parts)[:-1]
            ]
            if distribution == "normal" and not get_variables(*weights):
                merged = Variable(distribution, random=True).value * root(sum_scalars(w * w for w in weights))
            elif distribution in ("gamma", "poisson") and all(weight == 1 for weight in weights):
                merged = Variable(distribution, sum_scalars(x.args[0] for x in parts), random=True).value
            else:
                break
            others = sum_scalars(x.value * weight for x, weight in zip(parts[1:], weights[1:], strict=True))
            result = substitute(value, {first: merged - others})
            return result if get_variables(result).isdisjoint(parts) else value
    return value


def compute_expectation(value: Scalar, fixed: frozenset[Variable] = frozenset()) -> Scalar:
    """Return the expectation of `value` over all random variables except `fixed`, children before parents."""
    if all(
        _is_independent_variable(factor, fixed)
        for key in get_terms(value)
        for factor, _ in key
        if factor.variables
    ):
        with suppress(UndefinedValueError):
            return _average_polynomial(value, frozenset(x for x in get_variables(value) - fixed if x.random))
    value = _merge_variables(value, fixed)
    while remaining := [x for x in get_variables(value) - fixed if x.random]:
        value = _integrate_out(value, max(remaining, key=lambda x: x.serial))
    return value


def get_ancestors(*values: Scalar) -> frozenset[Variable]:
    """Return the random variables in `values` and, recursively, in their parameters."""
    direct = frozenset(x for x in get_variables(*values) if x.random)
    return direct.union(*(get_ancestors(*x.args) for x in direct))
