"""A reference evaluator in SymPy, which shares no arithmetic with the refuter or the prover.

It takes only the symbols' values from an instance, and supports only finite distributions.
"""

from functools import reduce
from itertools import product
from math import prod
from operator import add, mul

import sympy as sp

from bvsym.refute.arithmetic.formula import get_variables
from bvsym.refute.arithmetic.matrix import get_entries
from bvsym.refute.evaluation.instance import get_argument
from bvsym.refute.reporting.formatting import format_scalar
from bvsym.terms import build
from bvsym.terms.term import Op

_MAX_OUTCOMES = 40
_NAMES = {"abs": "Abs", "ceil": "ceiling", "max": "Max", "min": "Min"}
_NAMES |= {"arcsin": "asin", "arccos": "acos", "arctan": "atan"}
_RELATIONS = {"=": sp.Eq, "!=": sp.Ne, "<": sp.Lt, "<=": sp.Le}
_PLACEHOLDERS = sp.symbols("argument:8", real=True)


class UnsupportedTermError(Exception):
    pass


def to_sympy(value):
    """The entries of one of the refuter's values, as a column."""
    names = {get_argument(k): str(index) for k, index in enumerate(_PLACEHOLDERS)}
    expressions = [format_scalar(x, names) for x in get_entries(value)]
    if get_variables(*get_entries(value)) - names.keys() or any(
        bit in w for w in expressions for bit in ("[", ", t, ", "Cin")
    ):
        raise UnsupportedTermError
    known = {str(index): index for index in _PLACEHOLDERS} | {"arcsin": sp.asin, "arctan": sp.atan}
    return sp.Matrix([sp.sympify(word, known) for word in expressions])


class ReferenceEvaluator:
    """Evaluates terms to SymPy matrices."""

    def __init__(self, instance):
        self.instance = instance
        if prod(map(len, instance.probabilities)) > _MAX_OUTCOMES:
            raise UnsupportedTermError
        probabilities = [
            [to_sympy(probability)[0] for probability in source] for source in instance.probabilities
        ]
        keys = product(*(range(len(source)) for source in probabilities))
        self.outcomes = {
            key: prod(source[k] for source, k in zip(probabilities, key, strict=True)) for key in keys
        }
        self._cache = {}

    def get_shape(self, term):
        return tuple(map(self.instance.get_size, term.shape))

    def evaluate(self, term, outcome, bound=()):
        key = term, term.random and outcome, tuple(pair for pair in bound if pair[0] in term.free)
        if key not in self._cache:
            result = self._compute(term, outcome, bound)
            self._cache[key] = sp.ImmutableMatrix(result if isinstance(result, sp.MatrixBase) else [result])
        return self._cache[key]

    def _evaluate_member(self, symbol, index, outcome):
        table = self.instance.tables[symbol][index]
        return to_sympy(table.get_value(dict(enumerate(outcome)))).reshape(
            *self.get_shape(build.symbol(symbol))
        )

    def _compute(self, term, outcome, bound):
        def evaluate_body_at(value):
            return self.evaluate(
                term.args[0], outcome, (*bound, (term.args[1].data, sp.ImmutableMatrix(value)))
            )

        def evaluate_all(*args):
            return [self.evaluate(arg, outcome, bound) for arg in args]

        match term.op:
            case Op.SYMBOL if term.data in dict(bound):
                return dict(bound)[term.data]
            case Op.SYMBOL if term.data.domain and not term.args:
                members = self.instance.tables[term.data]
                return sp.Matrix.vstack(
                    *(self._evaluate_member(term.data, index, outcome) for index in members)
                )
            case Op.SYMBOL if term.data.domain:
                return self._evaluate_member(
                    term.data, tuple(int(x[0]) for x in evaluate_all(*term.args)), outcome
                )
            case Op.SYMBOL:
                arguments = dict(
                    zip(_PLACEHOLDERS, (x for arg in evaluate_all(*term.args) for x in arg), strict=False)
                )
                return self._evaluate_member(term.data, (), outcome).xreplace(arguments)
            case Op.SUM | Op.PRODUCT:
                first, last, *skipped = (int(x[0]) for x in evaluate_all(*term.args[2:]))
                parts = [evaluate_body_at([k]) for k in range(first, last + 1) if k not in skipped]
                return (
                    sum(parts, sp.zeros(*self.get_shape(term)))
                    if term.op is Op.SUM
                    else prod(x[0] for x in parts)
                )
            case Op.AT:
                return evaluate_body_at(*evaluate_all(term.args[2]))
            case Op.INTEGRAL | Op.OPTIMUM if term.args[1].scalar:
                x = sp.Dummy(real=True)
                return _evaluate_polynomial_binder(
                    term, evaluate_body_at([x])[0], x, [limit[0] for limit in evaluate_all(*term.args[2:])]
                )
            case Op.OPTIMUM:
                raise UnsupportedTermError
            case Op.DERIVATIVE:
                return self._evaluate_derivative(term, outcome, bound)
            case Op.EXPECTATION | Op.COVARIANCE:
                return self._evaluate_moment(term, outcome, bound)
        return _evaluate_operator(term, self.get_shape(term), *evaluate_all(*term.args))

    def _evaluate_derivative(self, term, outcome, bound):
        body, variable = term.args
        holder = variable.args[0] if variable.op is Op.ENTRY else variable
        if holder.args or any(arg is not build.number(1) for arg in variable.args[1:]):
            raise UnsupportedTermError
        point, step = self.evaluate(holder, outcome, bound), sp.Dummy(real=True)
        slopes = []
        for index in range(len(point)) if holder is variable else [0]:
            nearby = point + sp.Matrix(*point.shape, [step * int(k == index) for k in range(len(point))])
            value = self.evaluate(body, outcome, (*bound, (holder.data, sp.ImmutableMatrix(nearby))))
            slopes += list(value.applyfunc(lambda x: x.diff(step).subs(step, 0)))
        return sp.Matrix(*self.get_shape(term), slopes)

    def _evaluate_moment(self, term, outcome, bound):
        def agrees(other, part):
            if part.op is Op.EVENT:
                return self.evaluate(part.args[0], other, bound)[0] == 1
            return (
                (self.evaluate(part, other, bound) - self.evaluate(part, outcome, bound))
                .expand()
                .is_zero_matrix
            )

        cases = {
            o: probability
            for o, probability in self.outcomes.items()
            if all(agrees(o, part) for part in term.given)
        }

        def mean(of):
            return reduce(add, (of(o) * probability for o, probability in cases.items())) / sum(
                cases.values()
            )

        if term.op is Op.EXPECTATION:
            return mean(lambda o: self.evaluate(term.args[0], o, bound))
        x, y = term.args[:2]
        x_mean, y_mean = (
            mean(lambda o: self.evaluate(x, o, bound)),
            mean(lambda o: self.evaluate(y, o, bound)),
        )
        return mean(lambda o: (self.evaluate(x, o, bound) - x_mean) * (self.evaluate(y, o, bound) - y_mean).T)


def _evaluate_polynomial_binder(term, body, x, limits):
    if not body.is_polynomial(x):
        raise UnsupportedTermError
    if term.op is Op.INTEGRAL:
        primitive = sp.Poly(body, x).integrate().as_expr()
        return primitive.subs(x, limits[1]) - primitive.subs(x, limits[0])
    (best,) = sp.solve(body.diff(x), x) or [0]
    return best if term.data.startswith("arg") else body.subs(x, best)


def _evaluate_operator(term, shape, *args):
    x = args[0] if args else None
    match term.op:
        case Op.NUMBER:
            return sp.Rational(term.data)
        case Op.CONSTANT if term is not build.INFINITY:
            return {"pi": sp.pi, "e": sp.E}[term.data]
        case Op.NAMED:
            return x
        case Op.ADD:
            return reduce(add, args)
        case Op.MULTIPLY:
            factors = [y[0] if arg.scalar else y for arg, y in zip(term.args, args, strict=True)]
            return reduce(mul, factors)
        case Op.DIVIDE:
            return x / args[1][0]
        case Op.POWER:
            return (x[0] if term.scalar else x) ** args[1][0]
        case Op.FUNCTION if term.data == "Phi":
            return (1 + sp.erf(x[0] / sp.sqrt(2))) / 2
        case Op.FUNCTION if term.data != "Cin":
            return getattr(sp, _NAMES.get(term.data, term.data))(*(y[0] for y in args))
        case Op.ZERO | Op.ONES | Op.IDENTITY:
            return {Op.ZERO: sp.zeros, Op.ONES: sp.ones, Op.IDENTITY: sp.eye}[term.op](*shape)
        case Op.BASIS:
            return sp.eye(shape[0])[:, x[0] - 1]
        case Op.ENTRY:
            return x[args[1][0] - 1, args[2][0] - 1]
        case Op.TRANSPOSE:
            return x.T
        case Op.INVERSE:
            return x.adjugate() / x.det(method="berkowitz")
        case Op.TRACE:
            return x.trace()
        case Op.DETERMINANT:
            return x.det(method="berkowitz")
        case Op.NORM:
            return sum(map(abs, x)) if term.data == 1 else sp.sqrt(sum(y**2 for y in x))
        case Op.DIAGONAL:
            return sp.diag(*x) if x.cols == 1 else x.diagonal().T
        case Op.HADAMARD:
            return x.multiply_elementwise(args[1])
        case Op.BLOCK:
            rows = [args[start : start + term.data] for start in range(0, len(args), term.data)]
            return sp.Matrix.vstack(*(sp.Matrix.hstack(*row) for row in rows))
        case Op.INDICATOR:
            return sp.Piecewise((1, _RELATIONS[term.data](x[0], args[1][0])), (0, True))
    raise UnsupportedTermError
