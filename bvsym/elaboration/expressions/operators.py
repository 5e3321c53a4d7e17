"""Elaboration of named operators and of delimiters that denote one: traces, logarithms, norms."""

from collections.abc import Sequence
from functools import reduce
from itertools import takewhile

from bvsym.elaboration.expressions import (
    arrays,
    binders,
    calculus,
    densities,
    events,
    expectations,
    identifiers,
    optima,
    scripts,
)
from bvsym.elaboration.expressions.context import Alternative, Context, ElaborationError
from bvsym.elaboration.inference.size_unification import list_size_variables
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.density_calls import parse_density_call
from bvsym.elaboration.symbols.ellipses import generalize_sequence
from bvsym.elaboration.symbols.name_resolution import is_variance_of_random
from bvsym.elaboration.symbols.names import Identifier, is_letter, is_number, parse_identifier
from bvsym.elaboration.symbols.symbol_table import Definition
from bvsym.elaboration.symbols.usage import (
    PROBABILITY_OPERATORS,
    is_event,
    is_expectation_letter,
    is_variance_letter,
)
from bvsym.syntax import to_latex, tree
from bvsym.syntax.symbol_tables import ELEMENTARY
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.shapes import ONE, SCALAR, Shape, ShapeError, Size
from bvsym.terms.substitution import make_fresh_symbol
from bvsym.terms.term import Kind, Symbol, Term

_ONE = build.number(1)
_MATRIX_OPERATORS = {"trace": build.trace, "det": build.determinant, "diag": build.diagonal}
_RECIPROCALS = {"sec": "cos", "csc": "sin", "cot": "tan", "coth": "tanh", "sech": "cosh"}
_INVERSE_PREFIXES = ("arc", "ar")
_ERROR_SUBSCRIPTS = ("in", "out", "train", "test", "val", "aug", "cv")


def elaborate_application(context: Context, node: tree.Apply) -> Term:
    operator, operand, head = node.operator, node.operand, node.head
    if (identifier := parse_identifier(head)) and _is_user_function(context, node, identifier):
        term = (
            densities.elaborate_density(context, identifier, operand) if operator == "probability" else None
        )
        if term := term or identifiers.elaborate_call(context, identifier, operand, force=True):
            return term
    if operator in PROBABILITY_OPERATORS:
        return expectations.elaborate_moment(context, operator, head, operand)
    sub, sup, primes = (
        (head.sub, head.sup, head.primes) if isinstance(head, tree.Scripted) else (None, None, 0)
    )
    if operator == "indicator" and not primes and not operand.given:
        subject = tree.Relation(node.token, (operand.items[0], sub), (r"\in",)) if sub else operand
        return scripts.apply_superscript(context, events.elaborate_event(context, subject), 0, sup)
    if (
        operand.given
        or (sub and operator != "log")
        or isinstance(sup, tree.Bracket)
        or (primes and len(operand.items) > 1)
    ):
        raise ElaborationError(f"the scripts or conditions of `{to_latex(node)}` are not supported", node)
    if isinstance(sup, tree.Sum) and is_number(sup.terms[0][1], "1") and operator in ELEMENTARY:
        inverse = next((x + operator for x in _INVERSE_PREFIXES if x + operator in FUNCTIONS), None)
        if inverse is None:
            raise ElaborationError(f"`{to_latex(head)}` may be an inverse function or a reciprocal", head)
        operator, sup = inverse, None
    base = sub or (context.symbol_table.log_base if identifier and identifier.symbol.name == "log" else None)

    def apply(*arguments: Term) -> Term:
        term = _apply_operator(operator, list(arguments))
        return build.divide(term, build.function("log", context.elaborate_scalar(base))) if base else term

    if primes:
        term = calculus.differentiate_function(
            context, apply, context.elaborate_scalar(operand.items[0]), primes
        )
    elif operator == "diag" and (diagonal := arrays.elaborate_diagonal(context, operand)):
        term = diagonal
    elif operator in ("max", "min") and any(map(names.is_ellipsis, operand.items)):
        term = optima.elaborate_listed_extremum(context, operator, *generalize_sequence(operand.items))
    else:
        term = apply(*map(context.elaborate_value, operand.items))
    is_column = operator == "diag" and term.shape.columns == ONE != term.shape.rows
    if is_column and context.offer_alternative(Alternative.DIAGONAL_MATRIX):
        term = build.diagonal(term)
    return scripts.apply_superscript(context, term, 0, sup)


def _is_user_function(context: Context, node: tree.Apply, identifier: Identifier) -> bool:
    """Return whether a name such as var(x), E_out(g) or P(x) is the author's own function."""
    match = (
        identifiers.resolve_identifier(context, identifier, node.operand)
        if identifier.symbol.font != "blackboard"
        else None
    )
    if (
        match
        and not match.sub
        and (isinstance(match.target, Definition) or node.operator not in PROBABILITY_OPERATORS)
    ):
        return True
    if node.operator == "probability":
        return events.is_mass_function(context, node.operand)
    return node.operator == "expectation" and names.format_label(identifier.sub) in _ERROR_SUBSCRIPTS


def _apply_operator(operator: str, parts: list[Term]) -> Term:
    if operator in ("max", "min") and len(parts) > 1:
        return reduce(lambda a, b: build.function(operator, a, b), parts)
    if operator == "diag" and len(parts) > 1:
        if all(part.scalar or list_size_variables(*part.shape) for part in parts):
            return build.diagonal(build.block([[part] for part in parts]))
        rows = [
            [
                row if i == j else build.zero(Shape(row.shape.rows, column.shape.columns))
                for j, column in enumerate(parts)
            ]
            for i, row in enumerate(parts)
        ]
        return build.block(rows)
    if operator == "binomial":
        total, chosen = parts
        denominator = build.multiply(
            _build_factorial(chosen), _build_factorial(build.subtract(total, chosen))
        )
        return build.named(r"\binom{#1}{#2}", build.divide(_build_factorial(total), denominator), *parts)
    if len(parts) != 1:
        raise ValueError(f"{operator} takes one operand, not {len(parts)}")
    (part,) = parts
    if operator in _MATRIX_OPERATORS:
        return _MATRIX_OPERATORS[operator](part)
    if operator == "factorial":
        return _build_factorial(part)
    if operator in _RECIPROCALS:
        reciprocal = build.function(_RECIPROCALS[operator], part)
        return build.named(rf"\mathrm{{{operator}}}(#1)", build.divide(_ONE, reciprocal), part)
    if (
        operator in FUNCTIONS
        and FUNCTIONS[operator].arity == 1
        and (part.scalar or list_size_variables(*part.shape))
    ):
        return build.function(operator, part)
    shape = SCALAR if operator in ("rank", "max", "min") else part.shape
    if operator == "vec":
        shape = Shape(_multiply_sizes(*part.shape), ONE)
    return build.opaque(rf"\mathrm{{{operator}}}(#1)", shape, part)


def _build_factorial(term: Term) -> Term:
    return build.named("(#1)!", build.function("gamma", build.add(term, _ONE)), term)


def _multiply_sizes(first: Size, second: Size) -> Size:
    """Return the product of two sizes, which is a new named size unless one is a constant."""
    if not first.parts or not second.parts:
        number, other = sorted((first, second), key=lambda size: bool(size.parts))
        return Size(0).add(other, number.constant)
    factors = [name for size in (first, second) for name in (str(size).split(r" \cdot "))]
    return Size.named(r" \cdot ".join(sorted(f"({x})" if " + " in x and x[0] != "(" else x for x in factors)))


def build_kronecker_product(left: Term, right: Term) -> Term:
    shape = Shape(
        _multiply_sizes(left.shape.rows, right.shape.rows),
        _multiply_sizes(left.shape.columns, right.shape.columns),
    )
    return build.opaque(r"(#1 \otimes #2)", shape, left, right)


def is_known_name(context: Context, identifier: Identifier, bracket: tree.Bracket) -> bool:
    """Return whether `identifier` is bound, declared or defined, as a function or as a plain letter."""
    return bool(
        identifiers.resolve_identifier(context, identifier, bracket)
        or identifiers.resolve_identifier(context, parse_identifier(identifier.symbol) or identifier)
    )


def elaborate_letter_operator(
    context: Context, head: Node, identifier: Identifier, bracket: tree.Bracket
) -> Term | None:
    """Elaborate an operator that is written as a plain letter, as in V[X] and P(A)."""
    root, usage = identifier.root, context.usage
    is_probability = events.is_probability_letter(root)
    if is_event(bracket) and not events.has_free_variable(context, bracket):
        has_density = any(call.letter in "pq" and not is_event(call.bracket) for call in usage.density_calls)
        is_density = has_density and not usage.supports and parse_density_call(identifier, bracket)
        is_plain_p = root.letter == "p" and not root.accents and not identifier.sub and not is_density
        if is_probability or (
            is_plain_p and not identifiers.resolve_identifier(context, identifier, bracket)
        ):
            return expectations.elaborate_moment(context, "probability", head, bracket)
        if root.letter == "I" and not (
            identifier.sub or identifier.primes or identifier.label or bracket.given
        ):
            return scripts.apply_superscript(
                context, events.elaborate_event(context, bracket), 0, identifier.operation
            )
    if is_known_name(context, identifier, bracket) or root in usage.arrays:
        return None
    is_variance = is_variance_letter(identifier, bracket) or is_variance_of_random(
        context.symbol_table, identifier, bracket
    )
    if is_variance and root not in usage.operands:
        return expectations.elaborate_moment(context, "variance", head, bracket)
    if is_probability and root in usage.called and root not in usage.operands:
        is_mass = events.is_mass_function(context, bracket)
        return None if is_mass else expectations.elaborate_moment(context, "probability", head, bracket)
    if (
        root.letter not in ("SD", "sd")
        or len(bracket.items) != 1
        or identifier.literal != root
        or root.accents
    ):
        return None
    variance = expectations.elaborate_moment(context, "variance", identifier.symbol, bracket)
    label = binders.make_label(
        context, [tree.Product(head.token, (identifier.symbol, bracket))], lambda _: False
    )
    term = build.named(label.template, build.function("sqrt", variance), *label.arguments)
    return scripts.apply_superscript(context, term, 0, identifier.operation)


def elaborate_bare_expectation(context: Context, factors: Sequence[Node]) -> Term | None:
    """Elaborate E X^2, if the author also writes E[X] or declares X random."""
    identifier = (
        parse_identifier(factors[0]) if "chance" in context.usage.features and len(factors) > 1 else None
    )
    if (
        not identifier
        or not is_expectation_letter(identifier)
        or identifier.operation
        or names.get_argument_bracket(factors[1])
    ):
        return None
    if identifiers.resolve_identifier(context, identifier) or identifier.root in context.usage.arrays:
        return None
    if "letter E" not in context.usage.features | context.enclosing.section.features:
        symbols_after = context.elaborate(factors[1]).free - context.inference.names.keys()
        if not any(symbol.random for symbol in symbols_after):
            return None
    rest = list(
        takewhile(lambda x: not ((m := parse_identifier(x)) and is_expectation_letter(m)), factors[1:])
    )
    if len(rest) < len(factors) - 1 and rest:
        first, second = (
            tree.Product(factors[0].token, tuple(x))
            for x in (factors[: len(rest) + 1], factors[len(rest) + 1 :])
        )
        return build.multiply(context.elaborate_value(first), context.elaborate_value(second))
    operand = factors[1] if len(factors) == 2 else tree.Product(factors[1].token, tuple(factors[1:]))
    return expectations.elaborate_moment(
        context, "expectation", factors[0], tree.Bracket(operand.token, "", (operand,))
    )


def elaborate_bars(context: Context, node: Node) -> Term:
    """Elaborate |`node`| as an absolute value, a determinant or a norm, according to its shape."""
    identifier = parse_identifier(node)
    is_domain = any(node in usage.domains.values() for usage in (context.usage, context.enclosing.section))
    if identifier and is_domain and identifier.root.letter.lower() not in context.usage.supports:
        return binders.count_set(context, node)[1]
    if (
        identifier
        and identifier.root.font in ("calligraphic", "script")
        and not identifiers.resolve_identifier(context, identifier)
    ):
        context.record_assumption(f"{to_latex(node)} is a finite nonempty set")
        return binders.count_set(context, node)[1]
    term = context.elaborate_value(node)
    if list_size_variables(*term.shape) and not any(
        map(context.inference.is_array, names.iter_letters(node))
    ):
        term = context.elaborate_scalar(node)
    if term.scalar:
        return build.function("abs", term)
    if ONE in term.shape:
        context.record_assumption(f"|{to_latex(node)}| is a length")
        return build.norm(term)
    return build.determinant(term)


def elaborate_norm(context: Context, node: Node, sub: Node | None) -> Term:
    term = context.elaborate_value(node)
    if sub is not None and term.scalar and term.random:  # a norm of a random variable, such as that of L^2
        label = binders.make_label(context, [sub], lambda part: binders.has_value(context, part))
        if not isinstance(sub, tree.Number):
            return build.opaque(rf"\|#1\|_{{{label.shift_slots(1)}}}", SCALAR, term, *label.arguments)
        context.record_ambiguity(f"the norm of a random scalar is that of L^{{{sub.text}}}")
        moment = build.expectation(build.power(build.function("abs", term), build.number(sub.value)))
        return build.named(
            rf"\|#1\|_{{{sub.text}}}", build.power(moment, build.divide(_ONE, build.number(sub.value))), term
        )
    if sub is not None and names.format_label(sub) in ("F", "Fro", "fro", "HS"):
        return build.norm(term)
    is_matrix_norm = isinstance(sub, tree.Number) and is_letter(node, *"ABCHMPQW", r"\Sigma")
    if ONE not in term.shape and list_size_variables(term.shape.columns) and not is_matrix_norm:
        raise ShapeError("a length needs a vector", (term.shape.columns, ONE))
    if ONE in term.shape and (sub is None or is_number(sub, "2") or is_number(sub, "1")):
        return build.norm(term, 1 if is_number(sub, "1") else 2)
    if ONE in term.shape and not term.scalar and sub and (norm := _build_vector_norm(term, sub)):
        return build.named(rf"\|#1\|_{{{to_latex(sub)}}}", norm, term)
    if sub is None or isinstance(sub, tree.Number) or is_letter(sub, r"\infty", "*") or names.is_word(sub):
        return build.opaque(r"\|#1\|" + (f"_{{{to_latex(sub)}}}" if sub else ""), SCALAR, term)
    weight = context.elaborate_value(sub)
    if weight.scalar or term.shape.columns != ONE:
        return build.opaque(r"\|#1\|_{#2}", SCALAR, term, weight)
    form = build.multiply(build.transpose(term), weight, term)
    return build.named(r"\|#1\|_{#2}", build.function("sqrt", form), term, weight)


def _build_vector_norm(vector: Term, sub: Node) -> Term | None:
    """Build the norm whose order `sub` is a number or infinity, or return None for another subscript."""
    is_column = vector.shape.columns == ONE
    index = build.symbol(make_fresh_symbol(Symbol("j", kind=Kind.INTEGER), vector.free))
    entry = build.entry(vector, *((index, _ONE) if is_column else (_ONE, index)))
    limits, magnitude = (_ONE, build.size(vector.shape[0 if is_column else 1])), build.function("abs", entry)
    if is_letter(sub, r"\infty"):
        return build.extremum("max", magnitude, index, *limits)
    if not isinstance(sub, tree.Number):
        return None
    if not sub.value:
        return build.summation(build.indicator(entry, "!=", build.number(0)), index, *limits)
    total = build.summation(build.power(magnitude, build.number(sub.value)), index, *limits)
    return build.power(total, build.number(1 / sub.value))


def elaborate_inner_product(context: Context, left_node: Node, right_node: Node, sub: Node | None) -> Term:
    """Elaborate <x, y>, whose subscript may be a weight matrix or the name of a space."""
    left, right = context.elaborate_value(left_node), context.elaborate_value(right_node)
    context.record.is_inexact |= left.scalar and right.scalar  # it may be an inner product of functions
    if sub is None or names.format_label(sub) in ("F", "2"):
        context.absorb(sub)
        return build_inner_product(left, right)
    identifier = parse_identifier(sub)
    if (
        identifier
        and binders.has_value(context, identifier)
        and not (weight := context.elaborate_value(sub)).scalar
    ):
        return build_inner_product(left, build.multiply(weight, right))
    label = binders.make_label(context, [sub], lambda part: binders.has_value(context, part))
    return build.opaque(
        rf"\langle #1, #2 \rangle_{{{label.shift_slots(2)}}}", SCALAR, left, right, *label.arguments
    )


def build_inner_product(left: Term, right: Term) -> Term:
    build.require_same_shape(left, right, "take the inner product of")
    product = build.multiply(build.transpose(left), right)
    return product if product.scalar else build.trace(product)
