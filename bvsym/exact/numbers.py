"""A number that is a closed form or a ball, with the weakest status among its operands."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, log2
from typing import Any

import sympy
from flint import arb, ctx
from sympy import Expr

from bvsym.errors import InputError
from bvsym.precision import working_precision
from bvsym.problem import Quantity, Status
from bvsym.problem.formulas.call_budget import run_with_call_budget
from bvsym.problem.formulas.enclosures import to_ball, to_fraction

STATUS_ORDER = (Status.CONVERGED, Status.CERTIFIED, Status.CLOSED_FORM)
MAX_DIGITS = 4000
_MAX_PRINTED_INTEGER = 10**1000


def check_digits(digits: int) -> int:
    if not 1 <= digits <= MAX_DIGITS:
        raise InputError(f"the number of digits must be from 1 to {MAX_DIGITS}, not {digits}")
    return digits


def digits_to_bits(digits: float) -> int:
    return ceil(digits * log2(10))


@dataclass(frozen=True)
class Number:
    """`value` is a SymPy expression if the status is closed-form, and a ball otherwise."""

    value: Expr | arb
    status: Status = Status.CLOSED_FORM

    @classmethod
    def coerce(cls, value: Number | Expr | int) -> Number:
        return value if isinstance(value, Number) else cls(sympy.S(value))

    @property
    def is_closed_form(self) -> bool:
        return self.status is Status.CLOSED_FORM

    @property
    def ball(self) -> arb:
        """An enclosure. That of a closed form is refined until cancellation has left it full precision."""
        if isinstance(self.value, arb):
            return self.value
        precision = ctx.prec
        for extra in (30, 300, 3000, 30000):
            with working_precision(precision + extra):
                enclosure = to_ball(self.value)
            if enclosure.is_exact() or enclosure.rel_accuracy_bits() >= precision:
                break
            if extra == 3000 and enclosure.rad() < arb(2) ** -(precision + 2000):
                break  # a zero that does not look like one
        return enclosure

    @property
    def is_finite(self) -> bool:
        return not isinstance(self.value, arb) or bool(self.value.is_finite())

    def to_formula(self, digits: int = 15) -> Expr:
        """The closed form, or a decimal with as many of these digits as are known."""
        if not isinstance(self.value, arb):
            return shorten_form(self.value)
        if self.value.contains(0):
            return sympy.S.Zero
        known = min(int(self.value.rel_accuracy_bits() / log2(10)), digits)
        return sympy.Float(sympy.Rational(to_fraction(self.value)), max(2, known))

    def to_quantity(self, digits: int) -> Quantity:
        form = shorten_form(self.value) if self.is_closed_form else None
        if form is not None and any(
            max(abs(n.p), n.q) > _MAX_PRINTED_INTEGER for n in form.atoms(sympy.Rational)
        ):
            if form.free_symbols:
                return Quantity(Status.UNKNOWN, reason="the closed form is too long to write down")
            with working_precision(digits_to_bits(digits) + 20):
                return Number(self.ball, Status.CERTIFIED).to_quantity(digits)
        if form is not None and (form.free_symbols or form.is_Rational):
            return Quantity.from_expression(form, digits)
        with working_precision(digits_to_bits(digits) + 20):
            enclosure = self.ball
        return Quantity.from_interval(
            self.status, to_fraction(enclosure), to_fraction(enclosure.rad()), digits, form
        )

    def _combine(self, other: Number | Expr | int, operation: Callable[[Any, Any], Any]) -> Number:
        other = Number.coerce(other)
        if self.is_closed_form and other.is_closed_form:
            return Number(operation(self.value, other.value))
        if any(number.is_closed_form and number.value.free_symbols for number in (self, other)):  # type: ignore[union-attr]
            # A formula in parameters with inexact coefficients is not a closed form.
            return Number(arb("nan"), Status.CONVERGED)
        if operation is operator.mul and ZERO in (self, other):
            return ZERO
        return Number(
            operation(self.ball, other.ball), min(self.status, other.status, key=STATUS_ORDER.index)
        )

    def __add__(self, other: Number | Expr | int) -> Number:
        return self._combine(other, operator.add)

    def __sub__(self, other: Number | Expr | int) -> Number:
        return self._combine(other, operator.sub)

    def __mul__(self, other: Number | Expr | int) -> Number:
        return self._combine(other, operator.mul)

    def __truediv__(self, other: Number | Expr | int) -> Number:
        return self._combine(other, operator.truediv)


ZERO = Number(sympy.S.Zero)

type Vector = Sequence[Number]
type Matrix = Sequence[Sequence[Number]]


def dot(first: Iterable[Number], second: Iterable[Number]) -> Number:
    return sum((a * b for a, b in zip(first, second, strict=True)), ZERO)


def frobenius_product(first: Matrix, second: Matrix) -> Number:
    """Return the sum of the products of corresponding entries."""
    return sum((dot(a, b) for a, b in zip(first, second, strict=True)), ZERO)


def outer_product(vector: Vector) -> Matrix:
    return [[a * b for b in vector] for a in vector]


def compute_covariance(second: Matrix, mean: Vector) -> Matrix:
    return [[entry - mean[a] * mean[b] for b, entry in enumerate(row)] for a, row in enumerate(second)]


def shorten_form(form: Expr) -> Expr:
    """Return the shortest of a few equivalent forms of `form`."""
    if form.is_Atom:
        return form
    expanded = expand_products(form)
    candidates = [expanded, form]
    special = expanded.has(sympy.Function)
    if special and len(expanded.args) < 60:
        candidates.append(_collect_by_function(expanded))
    if (form.free_symbols or not special) and len(expanded.args) < 60:
        factored = run_with_call_budget(lambda: sympy.factor(expanded), 400_000) or form
        if not special and any(
            power.exp.is_negative and power.base.is_Add for power in form.atoms(sympy.Pow)
        ):
            return min(form, factored, key=sympy.count_ops)  # expanded fractions are hard to read
        candidates.append(factored)
    return min(candidates, key=sympy.count_ops)


def _collect_by_function(expanded: Expr) -> Expr:
    """Joins the terms that have the same special functions. SymPy's `collect` can hang on exponentials."""
    groups: dict[Expr, list[Expr]] = defaultdict(list)
    for term in sympy.Add.make_args(expanded):
        calls, others = sympy.sift(sympy.Mul.make_args(term), lambda f: f.has(sympy.Function), binary=True)
        groups[sympy.Mul(*calls)].append(sympy.Mul(*others))
    return sympy.Add(*(calls * sympy.Add(*factors) for calls, factors in groups.items()))


def expand_products(form: Expr) -> Expr:
    """Return `form` as a sum of products, leaving denominators and function arguments unexpanded."""
    atoms = form.atoms(sympy.Function, sympy.Pow)
    denominators = [atom for atom in atoms if atom.is_Pow and atom.base.is_Add and atom.exp.is_negative]
    masks = {atom: sympy.Dummy() for atom in denominators}
    expanded = form.xreplace(masks).expand(power_exp=False, log=False, power_base=False)
    return expanded.xreplace({mask: atom for atom, mask in masks.items()})


def get_relative_error(enclosure: arb) -> Fraction:
    """Return the radius over the magnitude, or 1 for a ball that contains zero."""
    if enclosure.is_exact():
        return Fraction(0)
    return (
        Fraction(1) if enclosure.contains(0) else to_fraction(enclosure.rad()) / abs(to_fraction(enclosure))
    )
