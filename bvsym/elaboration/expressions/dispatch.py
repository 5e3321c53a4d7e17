"""The elaboration rule for each type of syntax node."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from bvsym.elaboration.expressions import (
    arrays,
    big_operators,
    calculus,
    events,
    expectations,
    identifiers,
    integrals,
    operators,
    optima,
    piecewise,
    products,
    scripts,
)
from bvsym.elaboration.expressions.constants import elaborate_shape
from bvsym.elaboration.expressions.context import Alternative, Context, ElaborationError
from bvsym.elaboration.expressions.statistical_conventions import elaborate_accented
from bvsym.elaboration.inference.size_unification import list_size_variables
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.ellipses import expand_ellipsis
from bvsym.elaboration.symbols.names import is_ellipsis, parse_identifier
from bvsym.elaboration.symbols.usage import is_transposed
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.claims import Relation
from bvsym.terms.latex import to_latex as term_to_latex
from bvsym.terms.shapes import ONE, SCALAR, Shape
from bvsym.terms.term import Op, Symbol, Term

_ONE = build.number(1)
_BROADCAST_PATTERN = re.compile(r"-?(\d+|\\bar\{\w\}|(\\hat\{)?\\beta\}?_\{?0\}?)")
_PLUS_MINUS_SIGN = build.symbol(Symbol(r"(\pm 1)"))


def _elaborate_number(context: Context, node: tree.Number) -> Term:
    if node.text == "0" and (
        context.inference.has_arrays or context.inference.is_general or "row" in context.usage.features
    ):
        return build.zero(Shape(context.sizes.get_size((id(node), 0)), context.sizes.get_size((id(node), 1))))
    if node.text == "1" and node.font not in ("", "upright"):
        return build.ones(Shape(context.get_constant_size(node), ONE))
    return build.number(node.value)


@tree.memoize_on_node
def _collect_letters(node: Node) -> frozenset[str]:
    return frozenset(letter.letter for letter in names.iter_letters(node))


def _elaborate_identifier(context: Context, node: Node) -> Term:
    if (identifier := parse_identifier(node)) is None:
        return elaborate_accented(context, node)
    # Only the bindings of its own letters can change the meaning of an identifier.
    letters = _collect_letters(node)
    bindings = [item for item in context.bound.items() if item[0].letter in letters]
    recursions = [definition for definition in context.expanding if definition.name.letter in letters]
    key = (to_latex(node), bool(context.bound), *bindings, *recursions)
    if (term := context.get_cached(key)) is None:
        term = identifiers.elaborate_identifier(context, identifier, node)
        if id(node) not in context.record.constant_sizes:  # each I has a size of its own
            context.set_cached(key, term)
    return term


def _elaborate_scripted(context: Context, node: tree.Scripted) -> Term:
    if parse_identifier(node):
        return _elaborate_identifier(context, node)
    base = node.base
    if isinstance(base, tree.Number) and base.text in ("0", "1") and (node.sub or is_transposed(node)):
        return _elaborate_constant_array(context, base, node)
    if isinstance(base, tree.Bracket) and (term := _elaborate_scripted_bracket(context, base, node)):
        return term
    if application := products.move_power_inside(context, node):
        return context.elaborate(application)
    return products.apply_scripts(context, context.elaborate(base), node)


def _elaborate_constant_array(context: Context, digit: tree.Number, node: tree.Scripted) -> Term:
    """Elaborate 1_n, 0_{n p}, 1^T or the indicator 1_A."""
    sub = node.sub
    if sub and digit.text == "1" and events.is_event_node(context, sub):
        return scripts.apply_superscript(context, events.elaborate_event(context, sub), node.primes, node.sup)
    if isinstance(sub, tree.Product) and all(map(parse_identifier, sub.factors)):
        sub = tree.Listing(sub.token, sub.factors)
    shape = elaborate_shape(context, sub) if sub else Shape(context.get_constant_size(digit), ONE)
    constant = build.ones(shape) if digit.text == "1" else build.zero(shape)
    return scripts.apply_superscript(context, constant, node.primes, node.sup)


def _elaborate_scripted_bracket(context: Context, base: tree.Bracket, node: tree.Scripted) -> Term | None:
    """Elaborate a bracket whose scripts are part of its notation, or return None if they act on its value."""
    sub, sup = node.sub, node.sup
    if base.given:
        return None
    if base.kind == "norm" and len(base.items) == 1:
        term = operators.elaborate_norm(context, base.items[0], sub)
    elif base.kind == "<>" and sub and len(base.items) == 1:
        head = tree.Scripted(base.token, tree.Symbol(base.token, "E", "blackboard"), sub)
        context.record_assumption("angle brackets are an expectation")
        term = expectations.elaborate_moment(context, "expectation", head, replace(base, kind="[]"))
    elif base.kind == "<>" and sub and len(base.items) == 2:
        term = operators.elaborate_inner_product(context, *base.items, sub)
    elif sub and sup and isinstance(sub, tree.Relation) and sub.signs == ("=",) and base.kind in ("{}", "()"):
        context.absorb(sub, sup)
        return arrays.elaborate_indexed_list(
            context, base, tree.Binding(sub.operands[0], sub.operands[1], sup)
        )
    elif (
        sub and sup and base.kind == "[]" and not is_transposed(node) and context.elaborate_value(base).scalar
    ):
        return calculus.elaborate_evaluation(context, tree.Evaluated(node.token, base, sub, sup))
    elif not sub and any(map(is_ellipsis, base.items)) and is_transposed(node):
        term = arrays.concatenate(context, base.items, is_vertical=False)
    else:
        return None
    return scripts.apply_superscript(context, term, node.primes, sup)


def _elaborate_sum(context: Context, node: tree.Sum) -> Term:
    if expanded := expand_ellipsis(node):
        # The author may see the other terms as part of a wider pattern.
        context.record.is_inexact |= isinstance(expanded, tree.Sum) and len(expanded.terms) > 1
        context.absorb(node)
        return context.elaborate(expanded)
    terms = calculus.extend_evaluations(context, node.terms)
    sign, first = terms[0]
    if isinstance(first, tree.Derivative) and first.is_ambiguous and sign == "+" and len(terms) > 1:
        body = tree.Sum(node.token, ((sign, first.body), *terms[1:]))
        if context.offer_alternative(Alternative.WIDE_DERIVATIVE):
            return context.elaborate(replace(first, body=body, is_ambiguous=False))
    summands = [_apply_sign(context, sign, context.elaborate_value(part)) for sign, part in terms]
    return build.add(*_broadcast_scalars(context, summands))


def _broadcast_scalars(context: Context, summands: list[Term]) -> list[Term]:
    """Return `summands` with a mean or an intercept, as in y - b_0 - b_1 x, repeated to fit the vectors."""
    column = next((term.shape for term in summands if term.shape.columns == ONE != term.shape.rows), None)
    scalars = [term for term in summands if term.scalar]
    if not column or not scalars or not any(term.free & context.inference.names.keys() for term in summands):
        return summands
    is_conventional = all(_BROADCAST_PATTERN.fullmatch(term_to_latex(term)) for term in scalars)
    if not (is_conventional or context.symbol_table.has_broadcasting):
        return summands
    if not context.offer_alternative(Alternative.BROADCAST):
        return summands
    return [build.multiply(term, build.ones(column)) if term.scalar else term for term in summands]


def _elaborate_product(context: Context, node: tree.Product) -> Term:
    expanded = expand_ellipsis(node)
    return context.elaborate(expanded) if expanded else products.elaborate_product(context, node)


def _apply_sign(context: Context, sign: str, term: Term) -> Term:
    if sign in (r"\pm", r"\mp"):
        # A proof covers both signs. The author may mean only one of them, so nothing is refuted.
        context.record.claims[Relation(build.power(_PLUS_MINUS_SIGN, build.number(2)), "=", _ONE)] = None
        context.record.is_inexact = True
        term = build.multiply(_PLUS_MINUS_SIGN, term)
    return build.negate(term) if sign in ("-", r"\mp") else term


def _elaborate_binary(context: Context, node: tree.Binary) -> Term:
    operator = node.operator
    if operator == "/":
        return _elaborate_slash(context, node)
    if operator in (r"\cap", r"\cup", r"\setminus"):
        return build.opaque(
            f"(#1 {operator} #2)", SCALAR, context.elaborate(node.left), context.elaborate(node.right)
        )
    if expanded := expand_ellipsis(node):
        return context.elaborate(expanded)
    left, right = context.elaborate_value(node.left), context.elaborate_value(node.right)
    if operator in (r"\wedge", r"\vee"):
        return build.function("min" if operator == r"\wedge" else "max", left, right)
    if operator == r"\otimes":
        return operators.build_kronecker_product(left, right)
    if operator in (r"\odot", r"\circ"):
        if operator == r"\circ" and left.scalar:
            raise ElaborationError("a composition of functions is not supported", node)
        return build.hadamard(left, right)
    columns = left.shape.columns == right.shape.columns == ONE and not left.scalar and not right.scalar
    if columns and operator == r"\cdot":
        return operators.build_inner_product(left, right)
    if columns and left.shape == right.shape and not list_size_variables(*left.shape):
        return build.opaque(r"(#1 \times #2)", left.shape, left, right)
    return build.multiply(
        *(x for side in (left, right) for x in (side.args if side.op is Op.MULTIPLY else [side]))
    )


def _elaborate_slash(context: Context, node: tree.Binary) -> Term:
    numerator = context.elaborate_value(node.left)
    if not isinstance(node.right, tree.Product):
        return build.divide(numerator, context.elaborate_value(node.right))
    first, *rest = products.elaborate_factors(context, node.right.factors)
    if not rest:
        return build.divide(numerator, first)
    plain = all(
        parse_identifier(part) or isinstance(part, tree.Number | tree.Root) for part in node.right.factors
    )
    all_divide = plain and all(part.scalar for part in rest)
    context.record_ambiguity(
        f"in `{to_latex(node)}` {'all' if all_divide else 'only the first factor'} after the slash divides"
    )
    if all_divide:
        return build.divide(numerator, build.multiply(first, *rest))
    return build.multiply(build.divide(numerator, first), *rest)


def _elaborate_quotient(context: Context, node: tree.Quotient) -> Term:
    return build.divide(context.elaborate_value(node.numerator), context.elaborate_value(node.denominator))


def _elaborate_root(context: Context, node: tree.Root) -> Term:
    if node.degree is None:
        radicand = context.elaborate_value(node.radicand)
        if not radicand.scalar and ONE in radicand.shape and not list_size_variables(*radicand.shape):
            return build.opaque(r"\sqrt{#1}", radicand.shape, radicand)
        return build.root(
            radicand
            if context.usage.arrays or not context.inference.is_general
            else context.elaborate_scalar(node.radicand)
        )
    return build.power(
        context.elaborate_scalar(node.radicand), build.divide(_ONE, context.elaborate_scalar(node.degree))
    )


def _elaborate_bracket(context: Context, node: tree.Bracket) -> Term:
    kind, items = node.kind, node.items
    if not node.given and len(items) == 1 and kind not in ("[)", "(]"):
        return _elaborate_delimited(context, node, items[0])
    if not node.given and kind == "<>" and len(items) == 2:
        return operators.elaborate_inner_product(context, *items, None)
    if node.given or kind not in ("", "()", "[]", "{}"):
        raise ElaborationError(f"`{to_latex(node)}` is not a scalar, a vector or a matrix", node)
    if any(map(is_ellipsis, items)):
        return (
            arrays.concatenate(context, items, is_vertical=False)
            if kind == "[]"
            else arrays.elaborate_list(context, items)
        )
    parts = [events.elaborate_source(context, item) for item in items]
    return build.block([parts]) if kind == "[]" else build.group(*parts)


def _elaborate_delimited(context: Context, node: tree.Bracket, item: Node) -> Term:
    match node.kind:
        case "<>":
            context.record_assumption("angle brackets are an expectation")
            return expectations.elaborate_moment(context, "expectation", node, node)
        case "||":
            return operators.elaborate_bars(context, item)
        case "norm":
            return operators.elaborate_norm(context, item, None)
        case "{}" if parse_identifier(item):
            context.record.is_inexact = True  # it may be a set or a fractional part
        case "floor" | "ceil":
            return build.function(node.kind, context.elaborate_value(item))
    return (
        events.elaborate_event(context, item) if isinstance(item, tree.Relation) else context.elaborate(item)
    )


def _elaborate_reduction(context: Context, node: tree.Reduction) -> Term:
    if node.operator in ("bigcup", "bigcap") and "chance" not in context.usage.features:
        raise ElaborationError("a union or an intersection is supported only as an event", node)
    is_arithmetic = node.operator in ("sum", "prod", "bigcup", "bigcap")
    return (big_operators.elaborate_reduction if is_arithmetic else optima.elaborate_optimum)(context, node)


def _elaborate_listing(context: Context, node: tree.Listing) -> Term:
    return events.elaborate_source(context, node)


def _reject_relation(context: Context, node: tree.Relation) -> Term:
    raise ElaborationError(f"`{to_latex(node)}` is a relation, where a value is needed", node)


RULES: Mapping[type, Callable[[Context, Any], Term]] = {
    tree.Number: _elaborate_number,
    tree.Symbol: _elaborate_identifier,
    tree.Accented: _elaborate_identifier,
    tree.Scripted: _elaborate_scripted,
    tree.Sum: _elaborate_sum,
    tree.Product: _elaborate_product,
    tree.Binary: _elaborate_binary,
    tree.Quotient: _elaborate_quotient,
    tree.Root: _elaborate_root,
    tree.Bracket: _elaborate_bracket,
    tree.Listing: _elaborate_listing,
    tree.Relation: _reject_relation,
    tree.Apply: operators.elaborate_application,
    tree.Reduction: _elaborate_reduction,
    tree.Integral: integrals.elaborate_integral,
    tree.Derivative: calculus.elaborate_derivative,
    tree.Evaluated: calculus.elaborate_evaluation,
    tree.Matrix: arrays.elaborate_matrix,
    tree.Cases: piecewise.elaborate_cases,
}
