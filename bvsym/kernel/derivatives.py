"""Symbolic differentiation of terms. The entries of a matrix vary independently."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from bvsym.kernel.normal_form.integrals import get_partial_derivative_symbol
from bvsym.kernel.normal_form.polynomials import KernelLimitError
from bvsym.terms import build
from bvsym.terms.build import add, divide, function, multiply, negate, number, power, transpose
from bvsym.terms.claims import Relation, get_free_symbols
from bvsym.terms.definedness import expand_one_norm, get_side_conditions, is_even_power
from bvsym.terms.formulas import Formula, to_term
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.operators import OPERATORS
from bvsym.terms.shapes import ONE
from bvsym.terms.substitution import make_fresh_symbol, replace_args, substitute
from bvsym.terms.term import BINDERS, Kind, Op, Symbol, Term

_1, _2 = number(1), number(2)


class Randomness(NamedTuple):
    parameters: frozenset[Symbol]  # the symbols on which a distribution may depend
    is_light_tailed: Callable[[Term], bool]  # whether a term has every moment, uniformly near any values


def eliminate_derivatives(term: Term, randomness: Randomness) -> Term:
    """Return `term` with every derivative and substitution evaluated."""
    if not any(node.op in (Op.DERIVATIVE, Op.AT) for node in term.walk()):
        return term
    term = replace_args(term, [eliminate_derivatives(arg, randomness) for arg in term.args])
    if term.op is Op.AT:
        return substitute(term.args[0], {term.args[1]: term.args[2]})
    return _compute_gradient(term, randomness) if term.op is Op.DERIVATIVE else term


def _compute_gradient(term: Term, randomness: Randomness) -> Term:
    body, variable = term.args
    taken = {node.data for node in term.walk() if node.op is Op.SYMBOL}
    indices = [build.symbol(make_fresh_symbol(Symbol(name, kind=Kind.INTEGER), taken)) for name in ("r", "c")]
    if variable.op is Op.ENTRY:
        variable, *indices = variable.args
    if variable.op is not Op.SYMBOL or (variable.args and not variable.data.domain):
        raise KernelLimitError
    units = [_1 if n == ONE else build.basis(k, n) for k, n in zip(indices, variable.shape, strict=True)]
    direction = multiply(units[0], transpose(units[1]))
    derivative = _DirectionalDerivative(variable, direction, randomness).differentiate(body)
    if term.args[1].scalar:
        return derivative
    result = multiply(derivative, direction if body.scalar else transpose(direction))
    for position, count in zip(indices, variable.shape, strict=True):
        result = result if count == ONE else build.summation(result, position, _1, build.size(count))
    return result


def has_infinite_limit(term: Term) -> bool:
    return OPERATORS[term.op].has_range and any(build.INFINITY in limit.walk() for limit in term.args[2:4])


def is_polynomial(term: Term, symbols: frozenset[Symbol]) -> bool:
    if term.free.isdisjoint(symbols):
        return True
    if term.op is Op.POWER:
        base, degree = term.args[0], build.get_rational_value(term.args[1])
        base = base.args[0] if is_even_power(term) else base
        return degree is not None and degree.denominator == 1 and degree >= 0 and is_polynomial(base, symbols)
    count = len(term.args[: OPERATORS[term.op].polynomial_arguments])
    return (
        (count > 0 or term.op is Op.SYMBOL)
        and all(is_polynomial(arg, symbols) for arg in term.args[:count])
        and all(arg.free.isdisjoint(symbols) for arg in term.args[count:])
    )


def is_continuous(term: Term, variable: Symbol) -> bool:
    """Return whether `term` is continuous in `variable` wherever it is defined.

    Arbitrary functions are assumed to be.
    """
    return not any(
        not OPERATORS[node.op].is_continuous
        or (node.op is Op.FUNCTION and FUNCTIONS[node.data].is_step_function)
        for node in term.walk()
        if variable in node.free
    )


class _DirectionalDerivative:
    """Differentiates terms with respect to `variable` along `direction`."""

    def __init__(self, variable: Term, direction: Term, randomness: Randomness) -> None:
        self.variable, self.direction, self.randomness = variable, direction, randomness
        self.varying = frozenset([variable.data])
        self.outer_symbols = variable.free | direction.free
        self.cache: dict[Term, Term] = {}

    def differentiate(self, term: Term) -> Term:
        if term not in self.cache:
            self.cache[term] = (
                self._differentiate_node(term) if self._depends_on_variable(term) else build.zero(term.shape)
            )
        return self.cache[term]

    def _depends_on_variable(self, *terms: Term) -> bool:
        def depends_through_distribution(term: Term) -> bool:
            return self.variable.data in self.randomness.parameters and any(
                symbol.random for symbol in term.free
            )

        if any(
            depends_through_distribution(node)
            for term in terms
            for node in term.walk()
            if node.op in (Op.EXPECTATION, Op.COVARIANCE)
        ):
            raise KernelLimitError
        return any(self.variable.data in term.free for term in terms)

    def _apply_product_rule(self, term: Term, count: int) -> Term:
        """Differentiate `term`, which is linear in each of its first `count` arguments."""
        args = term.args
        if self._depends_on_variable(*args[count:]):
            raise KernelLimitError
        moved = (k for k in range(count) if self._depends_on_variable(args[k]))
        return add(
            *(replace_args(term, (*args[:k], self.differentiate(args[k]), *args[k + 1 :])) for k in moved)
        )

    def _differentiate_node(self, term: Term) -> Term:
        op, args = term.op, term.args
        if op in BINDERS and args[1].data in self.outer_symbols:
            renamed = build.symbol(make_fresh_symbol(args[1].data, self.outer_symbols | args[0].free))
            return self.differentiate(
                replace_args(term, (substitute(args[0], {args[1]: renamed}), renamed, *args[2:]))
            )
        match op:
            case Op.SYMBOL:
                return self._differentiate_symbol(term)
            case Op.ADD | Op.BLOCK:
                return replace_args(term, [self.differentiate(arg) for arg in args])
            case Op.MULTIPLY | Op.HADAMARD | Op.TRANSPOSE | Op.TRACE | Op.DIAGONAL:
                return self._apply_product_rule(term, len(args))
            case Op.ENTRY | Op.SUM if not has_infinite_limit(term):
                return self._apply_product_rule(term, 1)
            case Op.DIVIDE:
                return self.differentiate(multiply(args[0], power(args[1], number(-1))))
            case Op.POWER:
                return self._differentiate_power(term)
            case Op.FUNCTION if derivative := FUNCTIONS[term.data].derivative:
                return multiply(to_term(derivative(Formula(args[0]))), self.differentiate(args[0]))
            case Op.FUNCTION if definition := FUNCTIONS[term.data].definition:
                return self.differentiate(to_term(definition(*map(Formula, args))))
            case Op.INVERSE:
                return negate(multiply(term, self.differentiate(args[0]), term))
            case Op.DETERMINANT:
                return multiply(
                    term, build.trace(multiply(build.inverse(args[0]), self.differentiate(args[0])))
                )
            case Op.INDICATOR:
                return number(0)
            case Op.NORM if term.data == 2:
                return divide(self.differentiate(_build_squared_norm(args[0])), multiply(_2, term))
            case Op.NORM:
                return self.differentiate(expand_one_norm(term))
            case Op.PRODUCT if not self._depends_on_variable(*args[2:]):
                body, index, first, last, *skipped = args
                other = build.symbol(
                    make_fresh_symbol(index.data, self.outer_symbols | body.free | term.free | {index.data})
                )
                rest = build.product(substitute(body, {index: other}), other, first, last, [*skipped, index])
                if index.data not in term.free:
                    return build.summation(
                        multiply(self.differentiate(body), rest), index, first, last, skipped
                    )
            # A polynomial needs no argument for the exchange of a derivative and an integral.
            case Op.EXPECTATION | Op.COVARIANCE | Op.INTEGRAL if (
                is_polynomial(term, self.varying) and not self.variable.random
            ):
                return self._apply_product_rule(term, 2 if op is Op.COVARIANCE else 1)
            case Op.EXPECTATION if not self.variable.random and self._is_dominated(args[0]):
                return self._apply_product_rule(term, 1)
            case Op.INTEGRAL if is_continuous(args[0], args[1].data):
                return self._differentiate_integral(term)
        raise KernelLimitError

    def _get_smoothness_symbols(self, body: Term) -> frozenset[Symbol]:
        """Return the symbols in the conditions under which `body` is differentiable."""
        derivative = build.derivative(build.entry(body, _1, _1), self.variable)
        return frozenset().union(
            *map(get_free_symbols, get_side_conditions(Relation(derivative, "=", derivative)))
        )

    def _is_dominated(self, body: Term) -> bool:
        smooth = not any(symbol.random for symbol in self._get_smoothness_symbols(body))
        return (
            smooth
            and self.randomness.is_light_tailed(body)
            and self.randomness.is_light_tailed(self.differentiate(body))
        )

    def _differentiate_integral(self, term: Term) -> Term:
        """Apply Leibniz's rule.

        An integrand that depends on the variable must be smooth on a bounded interval.
        """
        body, x, start, stop = term.args
        parts = [
            multiply(number(sign), self.differentiate(end), substitute(body, {x: end}))
            for end, sign in ((stop, 1), (start, -1))
            if self._depends_on_variable(end)
        ]
        if self._depends_on_variable(body):
            if has_infinite_limit(term) or x.data in self._get_smoothness_symbols(body):
                raise KernelLimitError
            parts.append(replace_args(term, (self.differentiate(body), *term.args[1:])))
        return add(*parts)

    def _differentiate_symbol(self, term: Term) -> Term:
        if term.data == self.variable.data and not self._depends_on_variable(*term.args):
            pairs = zip(term.args, self.variable.args, strict=True)
            return multiply(*(build.indicator(a, "=", b) for a, b in pairs), self.direction)
        if term.data.domain:
            raise KernelLimitError
        parts = []
        for position, argument in enumerate(term.args):
            if self._depends_on_variable(argument):
                if argument.op is Op.TUPLE or not (
                    term.scalar or term.shape.columns == argument.shape.columns == ONE
                ):
                    raise KernelLimitError
                partial = get_partial_derivative_symbol(term.data, position, argument.shape)
                derivative = build.symbol(partial, *term.args)
                change = self.differentiate(argument)
                parts.append(
                    build.trace(multiply(transpose(derivative), change))
                    if term.scalar
                    else multiply(derivative, change)
                )
        return add(*parts)

    def _differentiate_power(self, term: Term) -> Term:
        base, exponent = term.args
        degree = build.get_rational_value(exponent)
        if not base.scalar:
            if degree is None or not 0 <= degree <= 12:
                raise KernelLimitError
            return self.differentiate(multiply(build.identity(base.shape.rows), *[base] * int(degree)))
        if degree is not None and is_even_power(term):
            return self.differentiate(power(_build_squared_norm(base.args[0]), number(Fraction(degree, 2))))
        if self._depends_on_variable(exponent):
            if build.is_integer(exponent):
                raise KernelLimitError
            return multiply(term, self.differentiate(multiply(exponent, function("log", base))))
        return multiply(exponent, power(base, add(exponent, number(-1))), self.differentiate(base))


def _build_squared_norm(matrix: Term) -> Term:
    return build.trace(multiply(transpose(matrix), matrix))
