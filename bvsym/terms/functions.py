"""The registry of scalar functions."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from bvsym.terms.formulas import PI, Constraint, Formula, Operand, call, exp, gamma, indicate_less, log, sqrt


class Growth(Enum):
    """How fast a function can grow on its domain, which decides whether its value has moments."""

    BOUNDED = auto()
    LINEAR = auto()
    EXPONENTIAL = auto()
    UNRESTRICTED = auto()


@dataclass(frozen=True)
class ScalarFunction:
    """A real function. Each callable takes one `Formula` for each argument.

    The kernel expands a function that has a `definition`. It treats any other as an atom, whose constant
    values it encloses with the method `ball_method` of `flint.arb`.
    """

    name: str
    latex: str  # a template with #1, #2
    growth: Growth
    derivative: Callable[[Formula], Operand] | None = None
    definition: Callable[..., Operand] | None = None
    domain: Callable[..., Constraint] | None = None
    smooth_domain: Callable[..., Constraint] | None = None  # of the derivative, if smaller than `domain`
    is_domain_exact: bool = True  # False if the function is also defined outside `domain`
    is_step_function: bool = False  # integer-valued, and so discontinuous
    arity: int = 1
    spellings: tuple[str, ...] = ()  # other operator names that authors use
    ball_method: str = ""


def _is_positive(x: Formula) -> Constraint:
    return x > 0


def _is_nonzero(x: Formula) -> Constraint:
    return x.differs_from(0)


_REGISTRY = (
    ScalarFunction("exp", r"\exp(#1)", Growth.EXPONENTIAL, exp),
    ScalarFunction("log", r"\log(#1)", Growth.UNRESTRICTED, lambda x: 1 / x, domain=_is_positive),
    ScalarFunction(
        "sqrt",
        r"\sqrt{#1}",
        Growth.LINEAR,
        lambda x: 1 / (2 * sqrt(x)),
        domain=lambda x: x >= 0,
        smooth_domain=_is_positive,
    ),
    ScalarFunction(
        "abs", r"\left|#1\right|", Growth.LINEAR, lambda x: x / call("abs", x), smooth_domain=_is_nonzero
    ),
    ScalarFunction(
        "sign",
        r"\mathrm{sign}(#1)",
        Growth.BOUNDED,
        lambda _: 0,
        definition=lambda x: indicate_less(0, x) - indicate_less(x, 0),
        smooth_domain=_is_nonzero,
        is_step_function=True,
        spellings=("sgn",),
    ),
    ScalarFunction("floor", r"\lfloor #1 \rfloor", Growth.LINEAR, is_step_function=True),
    ScalarFunction("ceil", r"\lceil #1 \rceil", Growth.LINEAR, is_step_function=True),
    ScalarFunction("sin", r"\sin(#1)", Growth.BOUNDED, lambda x: call("cos", x)),
    ScalarFunction("cos", r"\cos(#1)", Growth.BOUNDED, lambda x: -call("sin", x)),
    ScalarFunction(
        "tan",
        r"\tan(#1)",
        Growth.UNRESTRICTED,
        lambda x: call("cos", x) ** -2,
        definition=lambda x: call("sin", x) / call("cos", x),
        domain=lambda x: _is_nonzero(call("cos", x)),
    ),
    ScalarFunction(
        "arcsin",
        r"\arcsin(#1)",
        Growth.BOUNDED,
        lambda x: 1 / sqrt(1 - x**2),
        domain=lambda x: x**2 <= 1,
        smooth_domain=lambda x: x**2 < 1,
    ),
    ScalarFunction(
        "arccos",
        r"\arccos(#1)",
        Growth.BOUNDED,
        lambda x: -1 / sqrt(1 - x**2),
        domain=lambda x: x**2 <= 1,
        smooth_domain=lambda x: x**2 < 1,
    ),
    ScalarFunction("arctan", r"\arctan(#1)", Growth.BOUNDED, lambda x: 1 / (1 + x**2)),
    ScalarFunction(
        "sinh",
        r"\sinh(#1)",
        Growth.EXPONENTIAL,
        lambda x: call("cosh", x),
        definition=lambda x: (exp(x) - exp(-x)) / 2,
    ),
    ScalarFunction(
        "cosh",
        r"\cosh(#1)",
        Growth.EXPONENTIAL,
        lambda x: call("sinh", x),
        definition=lambda x: (exp(x) + exp(-x)) / 2,
    ),
    ScalarFunction("tanh", r"\tanh(#1)", Growth.BOUNDED, lambda x: 1 - call("tanh", x) ** 2),
    ScalarFunction(
        "arsinh",
        r"\mathrm{arsinh}(#1)",
        Growth.LINEAR,
        lambda x: 1 / sqrt(x**2 + 1),
        definition=lambda x: log(x + sqrt(x**2 + 1)),
        spellings=("arcsinh", "asinh"),
    ),
    ScalarFunction(
        "arcosh",
        r"\mathrm{arcosh}(#1)",
        Growth.LINEAR,
        lambda x: 1 / sqrt(x**2 - 1),
        definition=lambda x: log(x + sqrt(x**2 - 1)),
        domain=lambda x: x >= 1,
        smooth_domain=lambda x: x > 1,
        spellings=("arccosh", "acosh"),
    ),
    ScalarFunction(
        "artanh",
        r"\mathrm{artanh}(#1)",
        Growth.UNRESTRICTED,
        lambda x: 1 / (1 - x**2),
        definition=lambda x: log((1 + x) / (1 - x)) / 2,
        domain=lambda x: x**2 < 1,
        spellings=("arctanh", "atanh"),
    ),
    ScalarFunction(
        "gamma",
        r"\Gamma(#1)",
        Growth.UNRESTRICTED,
        lambda x: gamma(x) * call("digamma", x),
        domain=_is_positive,
        is_domain_exact=False,
        spellings=(r"\Gamma",),
    ),
    ScalarFunction(
        "digamma",
        r"\mathrm{digamma}(#1)",
        Growth.UNRESTRICTED,
        domain=_is_positive,
        is_domain_exact=False,
        ball_method="digamma",
    ),
    ScalarFunction("erf", r"\mathrm{erf}(#1)", Growth.BOUNDED, lambda x: 2 * exp(-(x**2)) / sqrt(PI)),
    ScalarFunction(
        "Phi",
        r"\Phi(#1)",
        Growth.BOUNDED,
        lambda x: exp(x**2 / -2) / sqrt(2 * PI),
        definition=lambda x: (1 + call("erf", x / sqrt(2))) / 2,
        spellings=(r"\Phi",),
    ),
    ScalarFunction(
        "Si", r"\mathrm{Si}(#1)", Growth.BOUNDED, lambda x: call("sin", x) / x, smooth_domain=_is_nonzero
    ),
    ScalarFunction(
        "Cin",
        r"\mathrm{Cin}(#1)",
        Growth.LINEAR,
        lambda x: (1 - call("cos", x)) / x,
        smooth_domain=_is_nonzero,
    ),
    ScalarFunction(
        "max",
        r"\max(#1, #2)",
        Growth.LINEAR,
        definition=lambda x, y: (x + y + call("abs", x - y)) / 2,
        smooth_domain=Formula.differs_from,
        arity=2,
    ),
    ScalarFunction(
        "min",
        r"\min(#1, #2)",
        Growth.LINEAR,
        definition=lambda x, y: (x + y - call("abs", x - y)) / 2,
        smooth_domain=Formula.differs_from,
        arity=2,
    ),
)

FUNCTIONS = frozendict({function.name: function for function in _REGISTRY})
