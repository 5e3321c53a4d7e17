"""Substitution and differentiation of formulas."""

from collections.abc import Mapping
from functools import cache

from flint import fmpq

from bvsym.refute.arithmetic.enclosures import enclose, get_sign
from bvsym.refute.arithmetic.formula import (
    BINDER_NAMES,
    ONE,
    ZERO,
    Atom,
    Formula,
    Scalar,
    Variable,
    check_magnitude,
    get_coefficients,
    get_terms,
    integer_power,
    make_atom,
    make_monomial,
    multiply_scalars,
    sum_scalars,
)
from bvsym.refute.arithmetic.functions import PI, apply_function, exp, inverse, power, root
from bvsym.refute.budget import UndefinedValueError, consume_budget

_MAX_FAST_EXPONENT = 8


def substitute(value: Scalar, values: Mapping[Variable, Scalar] | Mapping[Atom, Scalar]) -> Scalar:
    """Replace each key of `values`, a variable or an atom that contains variables, in `value`."""
    if not isinstance(value, Formula):
        return value
    replacements: dict[Atom, Scalar] = dict(values.items())
    if (rational := _evaluate_rational_polynomial(value, replacements)) is not None:
        return rational
    affected = frozenset().union(*(factor.variables for factor in replacements))

    def visit_atom(factor: Atom) -> Scalar:
        if factor not in replacements:
            if factor.name == "variable":
                replacements[factor] = factor.value
            elif factor.name in BINDER_NAMES:
                body, variable = open_binder(factor)
                replacements[factor] = make_binder(factor.name, visit(body), variable)
            else:
                replacements[factor] = apply_function(factor.name, *map(visit, factor.args))
        return replacements[factor]

    def visit(part: Scalar) -> Scalar:
        if not isinstance(part, Formula) or affected.isdisjoint(part.variables):
            return part
        summands = []
        for key, coefficient in part.terms.items():
            unaffected = tuple(pair for pair in key if affected.isdisjoint(pair[0].variables))
            kept = Formula({unaffected: coefficient}) if unaffected else coefficient
            replaced = [
                visit_atom(a) if k == 1 else power(visit_atom(a), fmpq(k))
                for a, k in key
                if not affected.isdisjoint(a.variables)
            ]
            summands.append(multiply_scalars([*replaced, kept]))
        return sum_scalars(summands)

    return visit(value)


def _evaluate_rational_polynomial(value: Formula, values: Mapping[Atom, Scalar]) -> Scalar | None:
    """The fast path of `substitute`, for a low-degree polynomial whose atoms all have rational `values`."""
    result = ZERO
    for key, summand in value.terms.items():
        for factor, exponent in key:
            base = values.get(factor)
            if not isinstance(base, fmpq) or not 0 < exponent <= _MAX_FAST_EXPONENT:
                return None
            summand *= base**exponent
        result += summand
    consume_budget(len(value.terms))
    return check_magnitude(result)


@cache
def _get_dummy(depth: int) -> Variable:
    return Variable()


def _get_binder_depth(value: Scalar) -> int:
    inside = [a for a in value.atoms if a.name != "variable"] if isinstance(value, Formula) else []
    return max(
        ((a.name in BINDER_NAMES) + _get_binder_depth(arg) for a in inside for arg in a.args), default=0
    )


def make_binder(name: str, body: Scalar, variable: Variable) -> Scalar:
    """Return an integral or series atom.

    Dummies are chosen by depth, so equal integrals are the same atom.
    """
    if body == 0:
        return ZERO
    dummy = _get_dummy(_get_binder_depth(body)).value
    result = make_atom(name, substitute(body, {variable: dummy}), dummy)
    if not result.variables and not enclose(result, {}).is_finite():
        raise UndefinedValueError
    return result


def open_binder(binder: Atom) -> tuple[Scalar, Variable]:
    """Return the body of an integral or series in a fresh variable, and that variable."""
    body, dummy = binder.args
    assert isinstance(dummy, Formula)
    variable = Variable()
    return substitute(body, {dummy.atoms[0]: variable.value}), variable


def differentiate(value: Scalar, variable: Variable) -> Scalar:
    derivatives: dict[Atom, Scalar] = {variable: ONE}
    summands = []
    for key, coefficient in get_terms(value).items():
        for factor, exponent in key:
            if variable in factor.variables:
                if factor not in derivatives:
                    derivatives[factor] = _differentiate_atom(factor, variable)
                lowered = make_monomial(((a, k - (a is factor)) for a, k in key), coefficient * exponent)
                summands.append(lowered * derivatives[factor])
    return sum_scalars(summands)


def _differentiate_atom(factor: Atom, variable: Variable) -> Scalar:
    if factor.name in BINDER_NAMES:
        body, inner = open_binder(factor)
        if factor.name != "integral" and not _has_gaussian_tail(body, inner):
            raise UndefinedValueError
        return make_binder(factor.name, differentiate(body, variable), inner)
    return _get_outer_derivative(factor) * differentiate(factor.args[0], variable)


def _has_gaussian_tail(body: Scalar, variable: Variable) -> bool:
    """Return whether `body` has a Gaussian tail, which permits differentiation under an improper integral."""
    exponents = [sum_scalars(a.args[0] * k for a, k in key if a.name == "exp") for key in get_terms(body)]
    return all(get_sign(get_coefficients(exponent, variable, 2)[2]) < 0 for exponent in exponents)


def _get_outer_derivative(factor: Atom) -> Scalar:
    x, y = factor.args[0], factor.value
    match factor.name:
        case "sum":
            return ONE
        case "exp":
            return y
        case "log":
            return inverse(x)
        case "root":
            return y * inverse(x * factor.args[1])
        case "abs":
            return apply_function("sign", x) + apply_function("flat", x)
        case "step" | "flat":
            return apply_function("flat", x)
        case "floor":
            return apply_function("flat", apply_function("sin", PI * x))
        case "sin":
            return apply_function("cos", x)
        case "cos":
            return -apply_function("sin", x)
        case "tanh":
            return 1 - y * y
        case "arcsin":
            return inverse(root(1 - x * x))
        case "arctan":
            return inverse(1 + x * x)
        case "erf":
            return exp(-x * x) * integer_power(root(PI), -1) * 2
        case "gamma":
            return y * apply_function("digamma", x)
        case "polygamma":
            return apply_function("polygamma", x, factor.args[1] + 1)
        case "Si":
            return apply_function("sin", x) * inverse(x)
        case "Cin":
            return (1 - apply_function("cos", x)) * inverse(x)
    raise UndefinedValueError
