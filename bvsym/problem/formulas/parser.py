"""Parses a formula such as `2 sin(pi*x)^2` into SymPy with a grammar; the text is never evaluated as code."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache

import sympy
from lark import Lark, Token, Tree, UnexpectedInput
from sympy import Expr

from bvsym.errors import InputError

X = sympy.Symbol("x", real=True)

type Names = Mapping[str, Expr]
_NO_NAMES: Names = frozendict()

MAX_LENGTH = 2000
MAX_DEPTH = 60
MAX_EXPONENT = 200
MAX_MAGNITUDE = 10**300

FUNCTIONS: dict[str, Callable[[Expr], Expr]] = {
    **{
        name: getattr(sympy, name)
        for name in ("sin", "cos", "tan", "exp", "log", "sqrt", "sinh", "cosh", "tanh", "atan", "erf", "sign")
    },
    "abs": sympy.Abs,
    "Abs": sympy.Abs,
    "ln": sympy.log,
    "arctan": sympy.atan,
    "sgn": sympy.sign,
    "relu": lambda z: (z + sympy.Abs(z)) / 2,
    "step": lambda z: (1 + sympy.sign(z)) / 2,
    "Heaviside": lambda z: (1 + sympy.sign(z)) / 2,
    "sigmoid": lambda z: 1 / (1 + sympy.exp(-z)),
}
_PAIR_FUNCTIONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "max": lambda a, b: (a + b + sympy.Abs(a - b)) / 2,
    "min": lambda a, b: (a + b - sympy.Abs(a - b)) / 2,
}
_CONSTANTS = {"x": X, "pi": sympy.pi, "Pi": sympy.pi, "π": sympy.pi, "e": sympy.E, "E": sympy.E}
_GREEK = "alpha beta gamma delta epsilon theta kappa lambda lam mu nu rho sigma tau phi omega"
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "·": "*", "×": "*", "²": "^2", "³": "^3"})

_GRAMMAR = r"""
    list: sum ("," sum)*
    sum: product (SIGN product)*
    product: signed (TIMES signed | power)*
    ?signed: power | SIGN signed
    ?power: atom | atom ("^" | _STARS) signed
    ?atom: NUMBER | NAME | "(" sum ")" -> group | FUNCTION list ")" -> call
    SIGN: "+" | "-"
    _STARS.2: "**"
    TIMES: "*" | "/"
    FUNCTION.2: /(?!(?:x|pi)\b)[^\W\d_]\w+\s*\(/
    NAME: /[^\W\d_]\w*/
    NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/
    %ignore /\s+/
"""


class _InvalidFormulaError(Exception):
    """A formula parses but cannot be accepted; the message gives the cause."""


@cache
def _get_parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start="list")


def parse_expressions(text: str, description: str, inputs: Names = _NO_NAMES) -> tuple[Expr, ...]:
    """Parse a comma-separated list of formulas. `description` names the text in error messages."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"{description} is longer than {MAX_LENGTH} characters")
    normalized_text = text.translate(_TYPOGRAPHY)
    try:
        return tuple(
            _build_expression(item, 0, inputs) for item in _get_parser().parse(normalized_text).children
        )
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        position = error.pos_in_stream or 0
        cause = (
            "it ends too early"
            if ended
            else f"unexpected {normalized_text[position]!r} at column {position + 1}"
        )
        raise InputError(f"cannot read {description} {text!r}: {cause}") from None
    except _InvalidFormulaError as error:
        raise InputError(f"cannot use {description} {text!r}: {error}") from None


def parse_expression(text: str, description: str = "the formula", inputs: Names = _NO_NAMES) -> Expr:
    """Parse one formula in `x`, any further `inputs` and parameters. Decimals are exact."""
    first, *others = parse_expressions(text, description, inputs)
    if others:
        raise InputError(
            f"{description} {text!r} must be one formula; write decimals with a point, as in 0.5"
        )
    return first


def _build_expression(node: Tree[Token] | Token, depth: int, inputs: Names) -> Expr:
    if isinstance(node, Token):
        return _parse_number(node) if node.type == "NUMBER" else _resolve_name(node, inputs)
    if depth > MAX_DEPTH:
        raise _InvalidFormulaError("it is nested too deeply")
    return _check_limits(_combine_children(node, lambda child: _build_expression(child, depth + 1, inputs)))


def _combine_children(node: Tree[Token], build: Callable[[Tree[Token] | Token], Expr]) -> Expr:
    parts = node.children
    match node.data:
        case "group":
            return build(parts[0])
        case "signed":
            return -build(parts[1]) if parts[0] == "-" else build(parts[1])
        case "power":
            return _build_power(build(parts[0]), build(parts[1]))
        case "call":
            assert isinstance(parts[1], Tree)
            return _build_call(
                str(parts[0]).rstrip("(").strip(), [build(child) for child in parts[1].children]
            )
        case "sum":
            signs = ["+", *parts[1::2]]
            terms = zip(signs, map(build, parts[::2]), strict=True)
            return sympy.Add(*(-term if sign == "-" else term for sign, term in terms))
    product, operator, last = sympy.S.One, "*", "*"
    for part in parts:
        if isinstance(part, Token) and part.type == "TIMES":
            operator = str(part)
            continue
        if not operator and last == "/":
            raise _InvalidFormulaError("a product after '/' is ambiguous: add brackets or '*'")
        if not operator and isinstance(part, Token) and part.type == "NUMBER":
            raise _InvalidFormulaError(f"an operator is missing before {part}")
        product = product / build(part) if operator == "/" else product * build(part)
        operator, last = "", operator
    return product


def _parse_number(text: str) -> Expr:
    exponent = text.lower().partition("e")[2]
    if exponent and abs(int(exponent)) > 300:
        raise _InvalidFormulaError("a number lies outside 1e-300 to 1e300")
    return sympy.Rational(Fraction(str(text)))


def _resolve_name(name: str, inputs: Names) -> Expr:
    if name in inputs:
        return inputs[name]
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if name in FUNCTIONS:
        raise _InvalidFormulaError(f"{name} needs brackets, as in {name}(x)")
    stem = name.partition("_")[0].rstrip("0123456789")
    if stem in ("x", "X") or (len(stem) > 1 and stem not in _GREEK.split()):
        raise _InvalidFormulaError(
            f"unknown name {str(name)!r}: the input is x, and a parameter is a letter, as in a*x"
        )
    return sympy.Symbol(str(name), real=True)


def _build_call(name: str, arguments: list[Expr]) -> Expr:
    if name in FUNCTIONS and len(arguments) == 1:
        return FUNCTIONS[name](*arguments)
    if name.lower() in _PAIR_FUNCTIONS and len(arguments) == 2:
        return _PAIR_FUNCTIONS[name.lower()](*arguments)
    if name in FUNCTIONS or name.lower() in _PAIR_FUNCTIONS:
        raise _InvalidFormulaError(f"{name} has the wrong number of arguments")
    known = ", ".join(sorted(filter(str.islower, [*FUNCTIONS, *_PAIR_FUNCTIONS])))
    raise _InvalidFormulaError(f"unknown function {name!r}; the functions are {known}")


def _build_power(base: Expr, exponent: Expr) -> Expr:
    constant_part = sympy.Add(*(term for term in sympy.Add.make_args(exponent) if term.is_number))
    if abs(constant_part) > MAX_EXPONENT:
        raise _InvalidFormulaError(f"an exponent is larger than {MAX_EXPONENT}")
    return base**exponent


def _check_limits(formula: Expr) -> Expr:
    """Return `formula`, or reject it if it is undefined or too large, before it is used as an operand."""
    if formula.has(sympy.zoo, sympy.nan, sympy.oo):
        raise _InvalidFormulaError("it divides by zero or takes the logarithm of zero")
    if formula.has(sympy.I) or (formula.is_number and not formula.evalf().is_real):
        raise _InvalidFormulaError("it is not real")
    numbers = [max(abs(number.p), number.q) for number in formula.atoms(sympy.Rational)]
    if max(numbers, default=0) > MAX_MAGNITUDE or (formula.is_number and abs(formula.evalf()) > 1e300):
        raise _InvalidFormulaError("a number lies outside 1e-300 to 1e300")
    if _estimate_degree(formula) > MAX_EXPONENT:
        raise _InvalidFormulaError(f"its degree is larger than {MAX_EXPONENT}")
    return formula


def _estimate_degree(formula: Expr) -> float:
    if formula.is_Pow and formula.exp.is_number:
        return _estimate_degree(formula.base) * abs(float(formula.exp))
    degrees = [_estimate_degree(argument) for argument in formula.args]
    return sum(degrees) if formula.is_Mul else max(degrees, default=float(not formula.is_Number))
