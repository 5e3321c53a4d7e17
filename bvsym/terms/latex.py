"""Formatting of terms and claims as LaTeX that parses back to the same term."""

import re
from fractions import Fraction

from bvsym.terms import build
from bvsym.terms.claims import Claim, DistributionClaim, Independence, Relation, Scope
from bvsym.terms.distributions import DISTRIBUTIONS
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.shapes import ONE
from bvsym.terms.term import Kind, Op, Term

SIGNS = {
    "=": "=",
    "<": "<",
    ">": ">",
    "!=": r"\neq",
    "<=": r"\le",
    ">=": r"\ge",
    **{name: "\\" + name for name in ("preceq", "prec", "succeq", "succ", "approx")},
}

# Precedence levels. A big operator extends to the end of its product.
_SUM, _OPERATOR, _PRODUCT, _POWER, _ATOM = range(5)

_TEMPLATES = {
    Op.ZERO: "0",
    Op.IDENTITY: "I",
    Op.BASIS: "e_{#1}",
    Op.TRACE: r"\mathrm{Tr}(#1)",
    Op.DETERMINANT: r"\det(#1)",
    Op.DIAGONAL: r"\mathrm{diag}(#1)",
    Op.DIVIDE: r"\frac{#1}{#2}",
}
_SUPERSCRIPTS = {Op.TRANSPOSE: "T", Op.INVERSE: "{-1}", Op.ROOT: "{1/2}"}
_CONSTANTS = {"pi": r"\pi", "e": "e", "infinity": r"\infty"}


def to_latex(term: Term) -> str:
    return _format_term(term)[0]


def claim_to_latex(claim: Claim) -> str:
    if isinstance(claim, Relation):
        rounded = claim.sign == "approx" and claim.right.op is Op.NUMBER
        right = _format_decimal(claim.right.data, claim.places) if rounded else to_latex(claim.right)
        text = f"{to_latex(claim.left)} {SIGNS[claim.sign]} {right}"
    elif isinstance(claim, Independence):
        text = r" \perp ".join(map(to_latex, claim.parts))
    elif isinstance(claim, DistributionClaim):
        distribution = f"{DISTRIBUTIONS[claim.name].latex}({_format_list(claim.parameters)})"
        text = rf"{to_latex(claim.term)}{_format_given(claim.given)} \sim {distribution}"
    elif claim.term.scalar and claim.predicate in ("positive", "nonnegative", "nonzero"):
        sign = {"positive": ">", "nonnegative": r"\ge", "nonzero": r"\neq"}[claim.predicate]
        text = f"{to_latex(claim.term)} {sign} 0"
    else:
        text = rf"{to_latex(claim.term)} \text{{ is {claim.predicate}}}"
    return text + _format_scope(claim.scope)


def _format_scope(scope: Scope) -> str:
    parts = [
        (
            r"#1 = #2, \ldots, #3" if variable_range.variable.data.kind is Kind.INTEGER else "#2 < #1 < #3",
            variable_range,
        )
        for variable_range in scope.ranges
    ]
    fragments = [_fill_template(template, variable_range) for template, variable_range in parts]
    fragments += [_fill_template(r"#1 \neq #2", pair) for pair in scope.distinct]
    return r" \text{ for } " + r",\ ".join(fragments) if fragments else ""


def _fill_template(template: str, arguments: tuple[Term, ...]) -> str:
    def format_argument(match: re.Match[str]) -> str:
        index = int(match[1]) - 1
        return to_latex(arguments[index]) if index < len(arguments) else r"\cdot"

    return re.sub(r"#([1-9])", format_argument, template)


def _format_list(terms: tuple[Term, ...]) -> str:
    return ", ".join(map(to_latex, terms))


def _format_given(terms: tuple[Term, ...]) -> str:
    return rf" \mid {_format_list(terms)}" if terms else ""


def _parenthesize(term: Term, min_precedence: int) -> str:
    text, precedence = _format_term(term)
    if precedence >= min_precedence:
        return text
    return rf"\left({text}\right)" if re.search(r"\\(frac|sum|prod|int)", text) else f"({text})"


def _format_decimal(value: Fraction, places: int) -> str:
    digits = str(abs(round(value * 10**places))).rjust(places + 1, "0")
    return "-" * (value < 0) + (f"{digits[:-places]}.{digits[-places:]}" if places > 0 else digits)


def _format_number(value: Fraction) -> tuple[str, int]:
    if value < 0:
        return "-" + _format_number(-value)[0], _SUM
    if value.denominator == 1:
        return str(value), _ATOM
    places = next((k for k in range(2, 60) if 10**k % value.denominator == 0), None)
    if places and value.denominator >= 20 and value.denominator % 5 == 0:
        return _format_decimal(value, places), _ATOM
    return rf"\frac{{{value.numerator}}}{{{value.denominator}}}", _PRODUCT


def _format_product(factors: tuple[Term, ...]) -> tuple[str, int]:
    first = factors[0]
    if first.op is Op.NUMBER and first.data < 0:
        rest = factors[1:] if first.data == -1 else (build.negate(first), *factors[1:])
        return "-" + _format_product(rest)[0], _SUM
    fragments = [_parenthesize(factor, _PRODUCT) for factor in factors[:-1]] + [
        _parenthesize(factors[-1], _OPERATOR)
    ]
    text = fragments[0]
    for fragment in fragments[1:]:
        mixed_number = text.isdigit() and re.match(r"\\frac\{\d+\}\{\d+\}", fragment)
        text += (r" \cdot " if fragment[0].isdigit() or mixed_number else " ") + fragment
    return text, _OPERATOR if _format_term(factors[-1])[1] == _OPERATOR else _PRODUCT


def _format_superscript(base: Term, exponent: str) -> tuple[str, int]:
    text = _parenthesize(base, _ATOM)
    if re.search(r"\^(\{[^{}]*\}|\\?[\w*]+)$", text):
        text = f"{{{text}}}"
    return f"{text}^{exponent}", _POWER


def _format_big_operator(term: Term) -> str:
    body, variable, *rest = term.args
    name, operand = to_latex(variable), _parenthesize(body, _OPERATOR)
    if term.op is Op.INTEGRAL:
        return rf"\int_{{{to_latex(rest[0])}}}^{{{to_latex(rest[1])}}} {operand} \, d{name}"
    if term.op is Op.OPTIMUM:
        command = term.data.replace("arg", "arg\\")
        return rf"\{command}_{{{name}}} {operand}"
    if term.op is Op.EXTREMUM:
        return rf"\{term.data}_{{{to_latex(rest[0])} \le {name} \le {to_latex(rest[1])}}} {operand}"
    if term.op is Op.LIMIT:
        point = (
            _format_superscript(rest[0], "+" if term.data > 0 else "-")[0] if term.data else to_latex(rest[0])
        )
        return rf"\lim_{{{name} \to {point}}} {operand}"
    if term.op is Op.DERIVATIVE:
        return rf"\frac{{\partial}}{{\partial {name}}} {operand}"
    start = f"{name}={to_latex(rest[0])}" + "".join(rf", {name} \neq {to_latex(skip)}" for skip in rest[2:])
    return rf"\{'sum' if term.op is Op.SUM else 'prod'}_{{{start}}}^{{{to_latex(rest[1])}}} {operand}"


def _format_event(term: Term) -> str:
    if term.op is Op.INDICATOR:
        return _fill_template(f"#1 {SIGNS[term.data]} #2", term.args)
    return ", ".join(map(_format_event, term.args)) if term.op is Op.MULTIPLY else to_latex(term)


def _format_term(term: Term) -> tuple[str, int]:
    op, args, data = term.op, term.args, term.data
    if op in _TEMPLATES:
        return _fill_template(_TEMPLATES[op], args), _PRODUCT if op is Op.DIVIDE else _ATOM
    if op in _SUPERSCRIPTS:
        return _format_superscript(args[0], _SUPERSCRIPTS[op])
    match op:
        case Op.NUMBER:
            return _format_number(data)
        case Op.ADD:
            return " + ".join(_format_summand(arg) for arg in args).replace(" + -", " - "), _SUM
        case Op.MULTIPLY:
            return _format_product(args)
        case Op.HADAMARD:
            return r" \odot ".join(_parenthesize(arg, _POWER) for arg in args), _SUM
        case Op.POWER:
            exponent = to_latex(args[1])
            return _format_superscript(args[0], exponent if len(exponent) == 1 else f"{{{exponent}}}")
        case Op.SUM | Op.PRODUCT | Op.INTEGRAL | Op.OPTIMUM | Op.EXTREMUM | Op.LIMIT | Op.DERIVATIVE:
            return _format_big_operator(term), _OPERATOR
        case Op.AT:
            return _fill_template(r"\left. #1 \right|_{#2 = #3}", args), _POWER
        case Op.ONES if term.shape.columns != ONE:
            return (r"\mathbf{1} " if term.shape.rows != ONE else "") + r"\mathbf{1}^T", _PRODUCT
    return _format_atom(term), _ATOM


def _format_summand(term: Term) -> str:
    return _parenthesize(term, _PRODUCT) if term.op is Op.HADAMARD else to_latex(term)


def _format_atom(term: Term) -> str:
    args, data = term.args, term.data
    match term.op:
        case Op.CONSTANT:
            return _CONSTANTS[data]
        case Op.SYMBOL:
            return _fill_template(data.name, args)
        case Op.NAMED:
            return _fill_template(data, args[1:])
        case Op.OPAQUE:
            return _fill_template(data, args)
        case Op.FUNCTION:
            return _fill_template(FUNCTIONS[data].latex, args)
        case Op.ONES:
            return r"\mathbf{1}"
        case Op.ENTRY:
            rows, columns = args[0].shape
            indices = args[1:2] if columns == ONE else args[2:] if rows == ONE else args[1:]
            matrix = _parenthesize(args[0], _ATOM)
            return (f"({matrix})" if "_" in matrix else matrix) + f"_{{{_format_list(indices)}}}"
        case Op.NORM:
            kind = "_1" if data == 1 else "" if ONE in args[0].shape else "_F"
            return rf"\|{to_latex(args[0])}\|{kind}"
        case Op.BLOCK:
            rows_text = r" \\ ".join(" & ".join(map(to_latex, row)) for row in build.get_block_rows(term))
            return rf"\begin{{pmatrix}} {rows_text} \end{{pmatrix}}"
        case Op.INDICATOR:
            return rf"\mathbb{{1}}[{_format_event(term)}]"
        case Op.EVENT:
            return _format_event(args[0])
        case Op.EXPECTATION | Op.COVARIANCE if data is not None:
            return _fill_template(data, args)
        case Op.EXPECTATION if args[0].op is Op.INDICATOR:
            return rf"\mathbb{{P}}({_format_event(args[0])}{_format_given(term.given)})"
        case Op.EXPECTATION:
            return rf"\mathbb{{E}}[{to_latex(args[0])}{_format_given(term.given)}]"
        case Op.COVARIANCE:
            operands = args[:1] if args[0] is args[1] else args[:2]
            name = "Var" if len(operands) == 1 and term.scalar else "Cov"
            return rf"\mathrm{{{name}}}({_format_list(operands)}{_format_given(term.given)})"
    return f"({_format_list(args)})"
