"""One reported number, with its status and error."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from enum import StrEnum
from fractions import Fraction

import sympy
from sympy import Expr
from sympy.printing.str import StrPrinter

from bvsym.problem.formulas.special_functions import Cin


class Status(StrEnum):
    CLOSED_FORM = "closed-form"
    CERTIFIED = "certified"
    CONVERGED = "converged"
    ESTIMATED = "estimated"
    INFINITE = "infinite"
    UNDEFINED = "undefined"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Quantity:
    """`value` and `error` are decimal strings. A closed form with parameters has neither."""

    status: Status
    value: str | None = None
    error: str | None = None
    expression: Expr | None = None
    reason: str | None = None

    @classmethod
    def from_interval(
        cls, status: Status, value: Fraction, error: Fraction, digits: int, expression: Expr | None = None
    ) -> Quantity:
        """Round to at most `digits` digits, and none far below `error`, which grows by the rounding."""
        if error and value:
            digits = min(digits, _to_decimal(value, 3).adjusted() - _to_decimal(error, 3).adjusted() + 2)
        rounded_value = _to_decimal(value, digits) if digits > 0 else Decimal(0)
        if rounded_value and (error or Fraction(rounded_value) != value):  # trailing zeros are digits too
            rounded_value = rounded_value.quantize(
                Decimal(1).scaleb(rounded_value.adjusted() + 1 - digits), context=Context(digits)
            )
        rounded_error = _to_decimal(error + abs(Fraction(rounded_value) - value), 2, ROUND_CEILING)
        return cls(
            status,
            f"{rounded_value:g}",
            f"{rounded_error:{'e' if 0 < rounded_error < 1e-4 else 'g'}}",
            expression,
        )

    @classmethod
    def from_estimate(cls, value: float, half_width: float) -> Quantity:
        """A simulated value and the half-width of its 95% interval."""
        return cls.from_interval(Status.ESTIMATED, Fraction(value), Fraction(half_width), 17)

    @classmethod
    def from_expression(cls, expression: Expr, digits: int = 30) -> Quantity:
        """A constant of the problem itself, such as its noise variance."""
        if expression.free_symbols:
            return cls(Status.CLOSED_FORM, expression=expression)
        rational = expression if expression.is_Rational else sympy.Rational(expression.evalf(digits + 10))
        value = Fraction(rational.p, rational.q)
        error = Fraction(0) if expression.is_Rational else abs(value) / 10 ** (digits + 5)
        return cls.from_interval(Status.CLOSED_FORM, value, error, digits, expression)

    def __float__(self) -> float:
        """The value; `inf` for an infinite quantity, and `nan` where there is no number."""
        return float(self.value or ("inf" if self.status is Status.INFINITE else "nan"))

    def to_json(self) -> dict[str, str]:
        text = None if self.expression is None else format_for_sympy(self.expression)
        fields = {"value": self.value, "error": self.error, "expression": text, "reason": self.reason}
        return {"status": self.status.value, **{key: item for key, item in fields.items() if item}}

    def __str__(self) -> str:
        if self.value is None:
            return str(self.expression) if self.expression is not None else f"{self.status}: {self.reason}"
        return self.value if self.error == "0" else f"{self.value} ± {self.error}"

    def latex(self, digits: int = 12, form: bool = True) -> str:
        """Return the value to at most `digits` digits, preceded by the closed form if `form` is true."""
        form_latex = str(sympy.latex(self.expression)) if self.expression is not None and form else ""
        if self.value is None or self.error is None:
            return form_latex or (r"\infty" if self.status is Status.INFINITE else rf"\text{{{self.status}}}")
        if self.expression is not None and self.expression.is_Integer:
            return str(self.expression)
        digits = min(digits, len(Decimal(self.value).as_tuple().digits))
        rounded = Quantity.from_interval(self.status, Fraction(self.value), Fraction(self.error), digits)
        number = _format_latex_number(str(rounded.value))
        if form_latex:
            return f"{form_latex} = {number}" if rounded.error == "0" else rf"{form_latex} \approx {number}"
        omits_error = rounded.error == "0" or not (form or self.status is Status.ESTIMATED)
        return number if omits_error else rf"{number} \pm {_format_latex_number(str(rounded.error))}"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"


def _to_decimal(value: Fraction, digits: int, rounding: str | None = None) -> Decimal:
    return Context(prec=digits, rounding=rounding).divide(Decimal(value.numerator), value.denominator)


def _format_latex_number(text: str) -> str:
    mantissa, _, exponent = text.partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa


class _RoundTripPrinter(StrPrinter):  # type: ignore[misc]
    def _print_Symbol(self, symbol: Expr) -> str:
        # SymPy would read N, S or gamma as one of its own objects, and lambda as Python's keyword.
        taken = symbol.name in sympy.__all__ or symbol.name == "lambda"
        return f"Symbol('{symbol.name}')" if taken else str(symbol.name)

    def _print_Cin(self, function: Cin) -> str:
        return f"({self._print(function.rewrite_as_ci())})"


def format_for_sympy(expression: Expr) -> str:
    """Return text that `sympy.sympify` parses back to `expression`."""
    return str(_RoundTripPrinter().doprint(expression))
