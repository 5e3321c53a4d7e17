"""Terms and relations as SymPy objects, for export only: no verdict depends on them."""

import re
from collections.abc import Callable
from typing import Any

import sympy
from sympy import stats
from sympy.stats.rv import RandomSymbol

from bvsym.terms import build
from bvsym.terms.claims import Claim, Relation
from bvsym.terms.shapes import Size
from bvsym.terms.term import Kind, Op, Term

_RELATIONS = {"=": sympy.Eq, "!=": sympy.Ne, "<": sympy.Lt, "<=": sympy.Le, ">": sympy.Gt, ">=": sympy.Ge}
_KINDS = {Kind.NATURAL: {"integer": True, "positive": True}, Kind.INTEGER: {"integer": True}}
_CONSTANTS = {"pi": sympy.pi, "e": sympy.E, "infinity": sympy.oo}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": sympy.Abs,
    "ceil": sympy.ceiling,
    "max": sympy.Max,
    "min": sympy.Min,
    "arcsin": sympy.asin,
    "arccos": sympy.acos,
    "arctan": sympy.atan,
    "arsinh": sympy.asinh,
    "arcosh": sympy.acosh,
    "artanh": sympy.atanh,
    "Phi": lambda z: (1 + sympy.erf(z / sympy.sqrt(2))) / 2,
    "Cin": lambda z: sympy.EulerGamma + sympy.log(sympy.Abs(z)) - sympy.Ci(sympy.Abs(z)),
}


class _UnsupportedTermError(Exception):
    pass


def to_sympy(subject: Term | Claim) -> sympy.Basic | None:
    """Convert `subject`, or return None where SymPy has no object with the same meaning."""
    try:
        if isinstance(subject, Term):
            return _convert(subject)
        if isinstance(subject, Relation) and subject.sign in _RELATIONS and not subject.scope.terms:
            return _RELATIONS[subject.sign](*map(_convert, subject.terms), evaluate=False)
    except _UnsupportedTermError:
        pass
    return None


def _convert_size(size: Size) -> Any:
    return _convert(build.size(size))


def _convert_symbol(term: Term, arguments: list[Any]) -> Any:
    symbol = term.data
    name = re.sub(r"[_^]\{[^{}]*#[^{}]*\}|\([^()]*#[^()]*\)", "", symbol.name)
    name = re.sub(r"^\\([A-Za-z]+)$", r"\1", name)
    parametrised = bool(arguments or symbol.domain)
    if symbol.kind is Kind.OBJECT or (symbol.random and (parametrised or not term.scalar)):
        raise _UnsupportedTermError
    if not parametrised:
        if not term.scalar:
            return sympy.MatrixSymbol(name, *map(_convert_size, term.shape))
        variable = sympy.Symbol(name, **_KINDS.get(symbol.kind, {"real": True}))
        return RandomSymbol(variable) if symbol.random else variable
    if not (arguments and term.scalar):
        raise _UnsupportedTermError
    if symbol.domain:
        return sympy.IndexedBase(name, real=True)[tuple(arguments)]
    return sympy.Function(name, real=True)(*arguments)


def _convert(term: Term) -> Any:
    term = term.unwrapped
    operands = [_convert(arg) for arg in term.args]
    match term.op:
        case Op.NUMBER:
            return sympy.Rational(term.data.numerator, term.data.denominator)
        case Op.CONSTANT:
            return _CONSTANTS[term.data]
        case Op.SYMBOL:
            return _convert_symbol(term, operands)
        case Op.ADD:
            return sum(operands[1:], operands[0])
        case Op.MULTIPLY:
            scale = sympy.Mul(
                *(operand for operand, arg in zip(operands, term.args, strict=True) if arg.scalar)
            )
            chain = [operand for operand, arg in zip(operands, term.args, strict=True) if not arg.scalar]
            if not chain:
                return scale
            product = sympy.MatMul(*chain).doit(deep=False)
            return scale * (sympy.Trace(product) if term.scalar else product)  # SymPy's 1 by 1 is no scalar
        case Op.DIVIDE:
            return operands[0] / operands[1]
        case Op.POWER:
            return operands[0] ** operands[1]
        case Op.FUNCTION if function := _FUNCTIONS.get(term.data) or getattr(sympy, term.data, None):
            return function(*operands)
        case Op.INDICATOR:
            return sympy.Piecewise((1, _RELATIONS[term.data](*operands)), (0, True))
        case Op.SUM | Op.PRODUCT | Op.INTEGRAL if term.scalar and len(operands) == 4:
            operator = {Op.SUM: sympy.Sum, Op.PRODUCT: sympy.Product, Op.INTEGRAL: sympy.Integral}[term.op]
            return operator(operands[0], tuple(operands[1:]))
        case Op.DERIVATIVE if term.scalar and operands[1].is_Symbol:
            return sympy.Derivative(*operands)
        case Op.EXPECTATION if term.scalar and not term.given:
            return stats.Expectation(operands[0])
        case Op.COVARIANCE if term.scalar and not term.given:
            return stats.Variance(operands[0]) if operands[0] == operands[1] else stats.Covariance(*operands)
    return _convert_matrix_operation(term, operands)


def _convert_matrix_operation(term: Term, operands: list[Any]) -> Any:
    has_scalar_operand = bool(term.args) and term.args[0].scalar
    match term.op:
        case Op.ZERO:
            return sympy.ZeroMatrix(*map(_convert_size, term.shape))
        case Op.ONES:
            return sympy.OneMatrix(*map(_convert_size, term.shape))
        case Op.IDENTITY:
            return sympy.Identity(_convert_size(term.shape.rows))
        case Op.TRANSPOSE | Op.TRACE | Op.DETERMINANT | Op.ENTRY if has_scalar_operand:
            return operands[0]
        case Op.TRANSPOSE:
            return operands[0].T
        case Op.INVERSE:
            return sympy.Inverse(operands[0])
        case Op.TRACE:
            return sympy.Trace(operands[0])
        case Op.DETERMINANT:
            return sympy.Determinant(operands[0])
        case Op.ENTRY:
            return operands[0][operands[1] - 1, operands[2] - 1]
        case Op.NORM if has_scalar_operand:
            return sympy.Abs(operands[0])
        case Op.NORM if term.data == 2:
            return sympy.sqrt(sympy.Trace(operands[0].T * operands[0]))
        case Op.HADAMARD if not has_scalar_operand:
            return sympy.HadamardProduct(*operands)
        case Op.BLOCK:
            rows = [operands[start : start + term.data] for start in range(0, len(operands), term.data)]
            if all(arg.scalar for arg in term.args):
                return sympy.ImmutableMatrix(rows)
            if not any(arg.scalar for arg in term.args):
                return sympy.BlockMatrix(rows)
    raise _UnsupportedTermError
