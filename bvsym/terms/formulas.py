"""Scalar terms with arithmetic operators, in which the registries state their formulas."""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from bvsym.terms.shapes import SCALAR
from bvsym.terms.term import Op, Term

type Operand = Formula | int | Fraction


class Constraint(NamedTuple):
    left: Term
    sign: str
    right: Term


class Formula:
    def __init__(self, term: Term) -> None:
        self.term = term

    def __add__(self, other: Operand) -> Formula:
        return _combine(Op.ADD, self, other)

    def __radd__(self, other: Operand) -> Formula:
        return _combine(Op.ADD, other, self)

    def __neg__(self) -> Formula:
        return -1 * self

    def __sub__(self, other: Operand) -> Formula:
        return self + -other

    def __rsub__(self, other: Operand) -> Formula:
        return other + -self

    def __mul__(self, other: Operand) -> Formula:
        return _combine(Op.MULTIPLY, self, other)

    def __rmul__(self, other: Operand) -> Formula:
        return _combine(Op.MULTIPLY, other, self)

    def __truediv__(self, other: Operand) -> Formula:
        return _combine(Op.DIVIDE, self, other)

    def __rtruediv__(self, other: Operand) -> Formula:
        return _combine(Op.DIVIDE, other, self)

    def __pow__(self, other: Operand) -> Formula:
        return _combine(Op.POWER, self, other)

    def __gt__(self, other: Operand) -> Constraint:
        return Constraint(self.term, ">", to_term(other))

    def __ge__(self, other: Operand) -> Constraint:
        return Constraint(self.term, ">=", to_term(other))

    def __lt__(self, other: Operand) -> Constraint:
        return Constraint(self.term, "<", to_term(other))

    def __le__(self, other: Operand) -> Constraint:
        return Constraint(self.term, "<=", to_term(other))

    def differs_from(self, other: Operand) -> Constraint:
        return Constraint(self.term, "!=", to_term(other))


PI = Formula(Term(Op.CONSTANT, (), "pi", SCALAR))


def to_term(operand: Operand) -> Term:
    return operand.term if isinstance(operand, Formula) else Term(Op.NUMBER, (), Fraction(operand), SCALAR)


def _combine(op: Op, *operands: Operand, data: str | None = None) -> Formula:
    return Formula(Term(op, tuple(map(to_term, operands)), data, SCALAR))


def call(name: str, *arguments: Operand) -> Formula:
    """Apply the registered scalar function `name`."""
    return _combine(Op.FUNCTION, *arguments, data=name)


def indicate_less(left: Operand, right: Operand) -> Formula:
    return _combine(Op.INDICATOR, left, right, data="<")


def total(summands: Iterable[Operand]) -> Formula:
    return _combine(Op.ADD, 0, *summands)


def product(factors: Iterable[Operand]) -> Formula:
    return _combine(Op.MULTIPLY, 1, *factors)


def exp(x: Operand) -> Formula:
    return call("exp", x)


def log(x: Operand) -> Formula:
    return call("log", x)


def sqrt(x: Operand) -> Formula:
    return call("sqrt", x)


def gamma(x: Operand) -> Formula:
    return call("gamma", x)
