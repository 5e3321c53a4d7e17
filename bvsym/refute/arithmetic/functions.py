"""Real functions of scalars: an exact value where one is cheap, else an atom.

Undefined outside their domains.
"""

from collections.abc import Callable, Mapping
from math import factorial

from flint import fmpq, fmpz

from bvsym.refute.arithmetic.enclosures import enclose, get_sign
from bvsym.refute.arithmetic.formula import (
    HALF,
    ONE,
    ZERO,
    Atom,
    Formula,
    Scalar,
    get_terms,
    get_variables,
    integer_power,
    make_atom,
    make_monomial,
    multiply_scalars,
    sum_scalars,
    to_integer,
)
from bvsym.refute.budget import UndefinedValueError, consume_budget

PI = make_atom("pi")

_MAX_FACTORED_BITS = 48  # larger numbers are not factorized
_MAX_FACTORIAL = 2000


def inverse(value: Scalar) -> Scalar:
    if isinstance(value, Formula) and not value.variables and get_sign(value) == 0:
        raise UndefinedValueError
    return integer_power(value, -1)


def _is_small_exponent(exponent: fmpq) -> bool:
    """Return whether a power with `exponent` is small enough to expand exactly."""
    return exponent.q <= 12 and abs(exponent.p) <= 1024


def power(base: Scalar, exponent: Scalar) -> Scalar:
    if base == 0 and not get_variables(exponent) and get_sign(exponent) > 0:
        return ZERO
    if isinstance(exponent, Formula):
        return exp(exponent * log(base))
    if not _is_small_exponent(exponent) and (
        exponent.q > 1 or (not get_variables(base) and get_sign(base) > 0)
    ):
        return exp(exponent * log(base))
    if exponent.q > 1:
        base = root(base, int(exponent.q))
    count = int(exponent.p)
    return integer_power(inverse(base), -count) if count < 0 else integer_power(base, count)


def _factorize(value: fmpq) -> list[tuple[fmpq, int]]:
    """Return the prime factors of `value` with their exponents, so that equal roots and logarithms are equal
    formulas.
    """
    consume_budget(10)
    factors = []
    for part, side in ((value.p, 1), (value.q, -1)):
        if part.bit_length() <= _MAX_FACTORED_BITS:
            factors += [(fmpq(prime), side * count) for prime, count in part.factor()]
        else:
            factors.append((fmpq(part.isqrt()), 2 * side) if part.is_square() else (fmpq(part), side))
    return factors


def _get_scale(value: Formula) -> fmpq:
    """Return the absolute coefficient of a single-term formula, or 1 for any other."""
    first, *rest = value.terms.values()
    return ONE if rest else abs(first)


def root(value: Scalar, order: int = 2) -> Scalar:
    if not get_variables(value) and (side := get_sign(value)) <= 0:
        if side:
            raise UndefinedValueError
        return ZERO
    if isinstance(value, Formula):
        scale = _get_scale(value)
        return make_atom("root", value * (1 / scale), fmpq(order)) * root(scale, order)
    return multiply_scalars(
        integer_power(make_atom("root", prime, fmpq(order)), count) for prime, count in _factorize(value)
    )


def _match_call(value: Scalar, name: str) -> Scalar | None:
    """Return u if `value` is exactly `name(u)`, else None."""
    if isinstance(value, Formula) and (first := value.atoms[0]).name == name and value == first.value:
        return first.args[0]
    return None


def log(value: Scalar) -> Scalar:
    """Split off the factors that are certainly positive, so that log(c exp(u)) becomes log(c) + u."""
    if not get_variables(value) and get_sign(value) <= 0:
        raise UndefinedValueError
    if not isinstance(value, Formula):
        return sum_scalars(make_atom("log", prime) * count for prime, count in _factorize(value))
    first, *others = value.terms
    common = [pair for pair in first if _is_positive_atom(pair[0]) and all(pair in key for key in others)]
    scale = _get_scale(value)
    rest = sum_scalars(
        make_monomial((pair for pair in key if pair not in common), coefficient / scale)
        for key, coefficient in value.terms.items()
    )
    logarithms = [log(scale), *(_log_atom(factor) * k for factor, k in common)]
    return sum_scalars([*logarithms, make_atom("log", rest) if isinstance(rest, Formula) else log(rest)])


def _is_positive_atom(factor: Atom) -> bool:
    return factor.name in ("exp", "gamma", "pi") or (factor.name == "root" and not factor.variables)


def _log_atom(factor: Atom) -> Scalar:
    if factor.name == "root":
        return log(factor.args[0]) * fmpq(1, to_integer(factor.args[1]))
    return factor.args[0] if factor.name == "exp" else make_atom("log", factor.value)


def exp(value: Scalar) -> Scalar:
    result: Scalar = ONE
    for key, coefficient in get_terms(value).items():
        base = _match_call(make_monomial(key), "log")
        if base is not None and not get_variables(base) and _is_small_exponent(coefficient):
            result *= power(base, coefficient)
            value -= make_monomial(key, coefficient)
    if isinstance(value, fmpq) and _is_small_exponent(value):
        return result * integer_power(make_atom("exp", fmpq(1, value.q)), int(value.p))
    return result * make_atom("exp", value)


def absolute(value: Scalar) -> Scalar:
    if get_variables(value):
        return make_atom("abs", value)
    try:
        return value * get_sign(value)
    except UndefinedValueError:
        return make_atom("abs", value)


def step(value: Scalar) -> Scalar:
    return make_atom("step", value) if get_variables(value) else fmpq(int(get_sign(value) > 0))


def maximum(a: Scalar, b: Scalar) -> Scalar:
    return (a + b + absolute(a - b)) * HALF


def minimum(a: Scalar, b: Scalar) -> Scalar:
    return -maximum(-a, -b)


def indicator(difference: Scalar, relation: str) -> Scalar:
    """Return the indicator of `difference <relation> 0`."""
    if relation in ("<", "<="):
        return step(-difference) if relation == "<" else 1 - step(difference)
    unequal = step(difference) + step(-difference)
    return unequal if relation == "!=" else 1 - unequal


def _floor(value: Scalar) -> Scalar:
    if not isinstance(value, Formula):
        return fmpq(value.floor())
    if value.variables:
        return make_atom("floor", value)
    ball = enclose(value, {})
    integer = ball.floor().unique_fmpz() if abs(ball) < 2**60 else None
    if integer is None:
        raise UndefinedValueError
    return fmpq(integer)


def _flat(value: Scalar) -> Scalar:
    if get_variables(value):
        return make_atom("flat", value)
    if get_sign(value) == 0:
        raise UndefinedValueError
    return ZERO


def gamma(value: Scalar) -> Scalar:
    if not get_variables(value) and get_sign(value) <= 0:
        raise UndefinedValueError
    if isinstance(value, Formula) or value.q > 2 or value > _MAX_FACTORIAL:
        return make_atom("gamma", value)
    count = int(value.floor())
    consume_budget(count)
    if value.q == 1:
        return fmpq(factorial(count - 1))
    return root(PI) * fmpq(factorial(2 * count), factorial(count) * fmpz(4) ** count)


def _polygamma(value: Scalar, order: Scalar = ZERO) -> Scalar:
    if not get_variables(value) and get_sign(value) <= 0:
        raise UndefinedValueError
    return make_atom("polygamma", value, order)


def _make_odd_function(name: str) -> Callable[[Scalar], Scalar]:
    return lambda value: ZERO if value == 0 else make_atom(name, value)


def _sine_or_cosine(name: str, value: Scalar) -> Scalar:
    quarters = value * integer_power(PI, -1) * 2
    if isinstance(quarters, Formula) or quarters.q != 1:
        return make_atom(name, value)
    return fmpq((0, 1, 0, -1)[(to_integer(quarters) + (name == "cos")) % 4])


def _arcsin(value: Scalar) -> Scalar:
    if value == 0:
        return ZERO
    if get_variables(value) or (margin := get_sign(1 - value * value)) > 0:
        return make_atom("arcsin", value)
    if margin < 0:
        raise UndefinedValueError
    return PI * value * HALF


def apply_function(name: str, *args: Scalar) -> Scalar:
    """Apply the scalar function or the atom constructor called `name` to `args`. Raise if it is unknown."""
    if name not in FUNCTION_RULES:
        raise UndefinedValueError
    return FUNCTION_RULES[name](*args)


FUNCTION_RULES: Mapping[str, Callable[..., Scalar]] = frozendict(
    {
        **{name: _make_odd_function(name) for name in ("tanh", "arctan", "erf", "Si")},
        "exp": exp,
        "log": log,
        "sqrt": root,
        "abs": absolute,
        "sign": lambda x: step(x) - step(-x),
        "floor": _floor,
        "ceil": lambda x: -_floor(-x),
        "sin": lambda x: _sine_or_cosine("sin", x),
        "cos": lambda x: _sine_or_cosine("cos", x),
        "tan": lambda x: _sine_or_cosine("sin", x) * inverse(_sine_or_cosine("cos", x)),
        "arcsin": _arcsin,
        "arccos": lambda x: PI * HALF - _arcsin(x),
        "sinh": lambda x: (exp(x) - exp(-x)) * HALF,
        "cosh": lambda x: (exp(x) + exp(-x)) * HALF,
        "gamma": gamma,
        "digamma": _polygamma,
        "Phi": lambda x: (1 + apply_function("erf", x * root(HALF))) * HALF,
        "Cin": lambda x: ZERO if x == 0 else make_atom("Cin", x),
        "max": maximum,
        "min": minimum,
        # Atoms that are not functions of the term language.
        "sum": lambda x: x,
        "root": lambda x, order: root(x, to_integer(order)),
        "step": step,
        "flat": _flat,
        "polygamma": _polygamma,
    }
)
