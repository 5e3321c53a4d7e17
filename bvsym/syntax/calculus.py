"""Operators that bind a variable: sums, extrema, limits, integrals and derivatives."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bvsym.documents.model import Token
from bvsym.syntax import extents
from bvsym.syntax.binders import get_members, is_name, parse_bindings
from bvsym.syntax.items import (
    Item,
    ParseError,
    compute_top_level_flags,
    find_closing_bracket,
    iter_nested_items,
)
from bvsym.syntax.parser import Parser
from bvsym.syntax.tree import (
    Binary,
    Binding,
    Bracket,
    Derivative,
    Integral,
    Node,
    Number,
    Product,
    Quotient,
    Reduction,
    Relation,
    Scripted,
    Symbol,
)

_QUANTIFIER_PATTERN = re.compile(r"(for |over )?(all|each|every)( possible)?")
_MAX_DERIVATIVE_ORDER = 9
_SUBSTITUTES = tuple("tzuvsyx")  # the likeliest variable of a differential such as d(a t + b) comes first


def parse_reduction(parser: Parser, item: Item) -> Node:
    lower, upper = parser.consume_limits()
    stop = parser.parse_argument(upper, item.token) if upper else None
    subscript = lower or []
    if len(subscript) > 1 and _QUANTIFIER_PATTERN.fullmatch(subscript[0].text):
        subscript = subscript[1:]
    elif stop and [part.text for part in subscript] == ["1"]:  # `\sum_1^n` leaves its index to the summand
        subscript = []
    colon = _find_condition_separator(subscript)
    is_counting = item.text in ("sum", "prod", "bigcup", "bigcap") or stop is not None
    bindings, conditions = parse_bindings(
        _parse_clauses(parser, subscript[:colon], item.token), is_counting, stop
    )
    for clause in _parse_clauses(parser, subscript[colon + 1 :], item.token):  # `i : y_i = 1`
        if not isinstance(clause, Relation):
            raise ParseError("a condition is expected here", clause.token)
        conditions += (clause,)
    if stop is not None and bindings:
        if not any(binding.stop is stop for binding in bindings):
            raise ParseError("the upper limit contradicts the range below", stop.token)
        stop = None
    names = {_get_base_letter(binding.variable) for binding in bindings}
    if item.text == "lim" and len(bindings) == 1:
        bindings = (_mark_limit_side(bindings[0], subscript),)

    if item.text == "sum":
        body, is_ambiguous = extents.parse_summand(parser, names), False
    elif item.text == "prod":
        body, is_ambiguous = extents.parse_multiplicand(parser, names or set("ijk"))
    elif item.text in ("bigcup", "bigcap"):
        body, is_ambiguous = parser.parse_term(), False
    else:  # `\min_w f(w) + g(w)` goes on as long as its variable does
        is_argument = item.text.startswith("arg")
        body = parser.parse_sum(
            lambda index: not (is_argument or extents.is_used_from(parser.items, index, names))
        )
        is_ambiguous = False
    return Reduction(item.token, item.text, bindings, conditions, body, stop, is_ambiguous=is_ambiguous)


def _find_condition_separator(subscript: list[Item]) -> int:
    r"""Return the index of the colon, `\mid` or "s.t." before the conditions, or else the length."""
    separators = (
        index
        for index, is_top_level in enumerate(compute_top_level_flags(subscript)[:-3])
        if is_top_level
        and (subscript[index].note == "divider" or subscript[index].text in (":", "s.t.", "such that"))
    )
    return next(separators, len(subscript))


def _parse_clauses(parser: Parser, items: list[Item], token: Token) -> list[Node]:
    listed = [replace(item, kind="comma", text=",") if item.text == ";" else item for item in items]
    return parser.create_subparser(listed, token).parse_all_nodes() if items else []


def _get_base_letter(name: Node) -> str:
    while isinstance(name, Scripted | Product):
        name = name.base if isinstance(name, Scripted) else name.factors[0]
    return name.name if isinstance(name, Symbol) else ""


def parse_integral(parser: Parser, item: Item) -> Node:
    lower, upper = (
        parser.parse_argument(limit, item.token) if limit else None for limit in parser.consume_limits()
    )
    if upper and not lower:
        raise ParseError("this integral has an upper limit but no lower limit", item.token)
    was_in_integral, parser.in_integral = parser.in_integral, True
    body: Node = Number(item.token, "1") if parser.is_differential(parser.index) else parser.parse_sum()
    is_body_empty = body.token is item.token
    differentials: list[tuple[Node, Node | None]]
    if item.text == "1" and not parser.is_differential(parser.index) and (split := _split_numerator(body)):
        body, differentials = split[0], [(split[1], None)]
    else:
        differentials = [_parse_differential(parser, item) for _ in range(int(item.text))]
    while not was_in_integral and parser.is_differential(parser.index):  # one sign for several variables
        differentials.append(_parse_differential(parser, item))
    if is_body_empty and parser.starts_factor():  # `\int dx f(x)`
        body = parser.parse_term()
    if not was_in_integral and parser.is_differential(parser.index):
        raise ParseError("this differential has no integral sign", parser.next.token)
    parser.in_integral = was_in_integral
    bindings = _bind_region([variable for variable, _ in differentials], lower, upper)
    for binding, (_, measure) in zip(bindings, differentials, strict=True):
        if isinstance(measure, Bracket):  # the limits may be those of the variable or of the expression
            derivative = Derivative(measure.token, measure, (binding.variable,), "d")
            product = Binary(body.token, r"\cdot", Bracket(body.token, "()", (body,)), derivative)
            body = Integral(item.token, binding, product, is_ambiguous=True)
        else:
            body = Integral(item.token, binding, body, measure)
    return body


def _bind_region(variables: list[Node], lower: Node | None, upper: Node | None) -> list[Binding]:
    """Return the bindings of `variables`, innermost first, under one integral sign with the given limits."""
    first = variables[0]
    if len(variables) == 1:
        if upper and isinstance(lower, Relation) and lower.signs == ("=",) and lower.operands[0] == first:
            lower, upper = lower.operands[1], upper.operands[-1] if isinstance(upper, Relation) else upper
        return [Binding(first, lower, upper) if upper else Binding(first, domain=lower)]
    if upper:
        raise ParseError("a multiple integral with limits needs one sign for each variable", upper.token)
    if isinstance(lower, Scripted) and lower.sup == Number(lower.token, str(len(variables))):
        factor = replace(lower, sup=None) if lower.sub else lower.base
        return [Binding(variable, domain=factor) for variable in variables]
    if isinstance(lower, Binary) and lower.operator == r"\times" and len(variables) == 2:
        return [Binding(first, domain=lower.left), Binding(variables[1], domain=lower.right)]
    if lower and not isinstance(lower, Relation):
        lower = Relation(lower.token, (Bracket(lower.token, "()", tuple(variables)), lower), (r"\in",))
    return [Binding(first, domain=lower), *map(Binding, variables[1:])]


def _parse_differential(parser: Parser, sign: Item) -> tuple[Node, Node | None]:
    """Parse `dx`, `dF(x)`, `F(dx)` or `d(2 x)`, and return the variable and the measure."""
    if parser.next.kind == "bad":
        raise parser.make_unexpected_error()
    if not parser.is_differential(parser.index):
        raise ParseError("this integral lacks its differential, such as `dx`", sign.token)
    if parser.next.text != "d":
        measure, _, _, letter, _ = (parser.consume_item() for _ in range(5))
        return Symbol(letter.token, letter.text, letter.font), Symbol(
            measure.token, measure.text, measure.font
        )
    parser.index = start = parser.index + 1
    name = parser.parse_factor()
    if isinstance(name, Bracket):
        letters = [
            item
            for item in iter_nested_items(parser.items[start : parser.index])
            if item.text in _SUBSTITUTES
        ]
        if letters:
            letter = min(letters, key=lambda item: _SUBSTITUTES.index(item.text))
            return Symbol(letter.token, letter.text, letter.font), name
    if not is_name(name):
        raise ParseError("a variable is expected in this differential", name.token)
    if parser.next.text != "(" or parser.next.space:
        return name, None
    argument = parser.parse_factor()
    if not isinstance(argument, Bracket) or len(argument.items) != 1 or argument.given:
        raise ParseError("the measure of an integral must have one variable", argument.token)
    return argument.items[0], name


def _is_differential_symbol(item: Item) -> bool:
    return item.kind == "partial" or (item.kind == "symbol" and item.text == "d")


def _is_delta(items: Sequence[Item]) -> bool:
    operand_follows = all(item.kind in ("symbol", "accent", "open") for item in items[1:2])
    return bool(items) and items[0].text == r"\delta" and operand_follows


def parse_derivative(
    parser: Parser, numerator: Sequence[Item], denominator: Sequence[Item], token: Token
) -> Node | None:
    """Parse the fraction `numerator / denominator` as a derivative, or return None if it is a quotient."""
    if (
        _is_delta(numerator)
        and _is_delta(denominator)
        and len(denominator) > 1
        and all(item.kind != "sign" for item in denominator)
    ):
        raise ParseError(
            r"this may be a derivative or a quotient: write `\partial`, or `\delta \cdot`", token
        )
    if not (
        numerator
        and len(denominator) > 1
        and _is_differential_symbol(numerator[0])
        and numerator[0].kind == denominator[0].kind
        and _is_differential_symbol(denominator[0])
    ):
        return None
    is_unambiguous = numerator[0].kind == "partial" or numerator[0].font == "upright"
    numerator_parser, denominator_parser = (
        parser.create_subparser(numerator[1:], token),
        parser.create_subparser(denominator, token),
    )
    if not is_unambiguous and (
        numerator_parser.next.kind in ("sign", "sub", "times")
        or denominator[1].kind not in ("symbol", "accent")
    ):
        return None
    order = _parse_order(numerator_parser, token)
    variables: list[Node] = []
    while _is_differential_symbol(denominator_parser.next):
        denominator_parser.index += 1
        repeats = _parse_order(denominator_parser, token)
        variables += [_parse_derivative_variable(denominator_parser)] * repeats
    if len(variables) < order:
        variables = [name for variable in variables for name in _expand_repeated_variable(variable)]
    if denominator_parser.next.kind != "end" or len(variables) != order:
        if is_unambiguous:
            raise ParseError("the two parts of this derivative do not fit together", token)
        return None
    if numerator_parser.next.kind == "end":
        body, is_ambiguous = extents.parse_derivative_operand(parser, set(map(_get_base_letter, variables)))
    else:
        body, is_ambiguous = numerator_parser.parse_all(), False
    notation = "partial" if numerator[0].kind == "partial" else "d"
    return Derivative(token, body, tuple(variables), notation, order, is_ambiguous=is_ambiguous)


def _parse_derivative_variable(parser: Parser) -> Node:
    r"""Parse the variable in a denominator, which may be a call, as in `\partial f(x)`."""
    variable = parser.parse_factor()
    is_call = parser.next.kind == "open" and is_name(variable)
    return Product(variable.token, (variable, parser.parse_factor())) if is_call else variable


def _parse_order(parser: Parser, token: Token) -> int:
    if parser.next.kind != "sup":
        return 1
    return _validate_order(parser.parse_argument(parser.consume_item().arguments[0], token))


def _validate_order(node: Node) -> int:
    if not (isinstance(node, Number) and node.text.isdigit() and 0 < node.value <= _MAX_DERIVATIVE_ORDER):
        raise ParseError(
            f"the order of a derivative must be a number from 1 to {_MAX_DERIVATIVE_ORDER}", node.token
        )
    return int(node.text)


def _expand_repeated_variable(variable: Node) -> list[Node]:
    """Expand the `x^2` in the denominator of a second derivative to `[x, x]`."""
    if not (isinstance(variable, Scripted) and isinstance(variable.sup, Number)):
        return [variable]
    base = replace(variable, sup=None) if variable.sub or variable.primes else variable.base
    return [base] * _validate_order(variable.sup)


def parse_slashed_derivative(parser: Parser, first: Item) -> Node | None:
    r"""Parse `dy/dx` or `\partial f / \partial x`. The item `first` has already been consumed."""
    items, start = parser.items, parser.index
    slash = start
    while slash < start + 30 and items[slash].kind in ("symbol", "accent", "sub", "sup", "open"):
        slash = (
            min(find_closing_bracket(items, slash) + 1, len(items) - 1)
            if items[slash].kind == "open"
            else slash + 1
        )
    if (
        items[slash].text != "/"
        or items[slash + 1].kind != first.kind
        or not _is_differential_symbol(items[slash + 1])
    ):
        return None
    end = slash + 1
    while _is_differential_symbol(items[end]) and items[end + 1].kind in ("symbol", "accent"):
        end += 2
        while items[end].kind in ("sub", "sup", "prime"):
            end += 1
    parser.index = end
    node = parse_derivative(parser, items[start - 1 : slash], items[slash + 1 : end], first.token)
    parser.index = parser.index if node else start
    return node


def parse_partial(parser: Parser, item: Item) -> Node:
    if node := parse_slashed_derivative(parser, item):
        return node
    if parser.next.kind not in ("sub", "sup"):
        raise ParseError(r"`\partial` lacks its variable", item.token)
    return _parse_subscripted_derivative(parser, item, "partial")


def parse_gradient(parser: Parser, item: Item) -> Node:
    return _parse_subscripted_derivative(parser, item, "nabla")


def _parse_subscripted_derivative(parser: Parser, item: Item, notation: str) -> Node:
    lower, upper = parser.consume_limits()
    order = _validate_order(parser.parse_argument(upper, item.token)) if upper else 1
    subscript = parser.parse_argument(lower, item.token) if lower else None
    variables = (
        ()
        if subscript is None
        else subscript.factors
        if isinstance(subscript, Product)
        else get_members(subscript)
    )
    if len(variables) == 1:
        variables *= order
    elif variables and (
        (notation == "nabla" and len(variables) != order) or not all(map(is_name, variables))
    ):
        raise ParseError("a gradient in several variables at once is not read", item.token)
    call = _parse_function_call(parser, variables)
    letters = set(map(_get_base_letter, variables))
    body, is_ambiguous = (call, False) if call else extents.parse_derivative_operand(parser, letters)
    order = len(variables) or order
    return Derivative(item.token, body, variables, notation, order, is_ambiguous=is_ambiguous)


def _parse_function_call(parser: Parser, variables: Sequence[Node]) -> Node | None:
    r"""Parse the call `f(x)` of `\nabla f(x)^T v`, to which alone the gradient applies, or return None."""
    items, start = parser.items, parser.index
    if items[start].kind not in ("symbol", "accent") or (len(items[start].text) > 1 and items[start].font):
        return None
    end = start + 1
    while items[end].kind == "sub":
        end += 1
    if items[end].text == "(" and items[end].kind == "open":
        opener, end = end, min(find_closing_bracket(items, end) + 1, len(items) - 1)
        letters = {_get_base_letter(variable) for variable in variables}
        arguments = items[opener:end]
        is_call = not any(part.kind == "sign" for part in arguments) and items[start].text not in letters
        if variables and not (is_call and any(part.text in letters for part in arguments)):
            return None
    elif variables:
        return None
    after = items[end]
    transposed = after.kind == "sup" and [part.text for part in after.arguments[0]] in (
        ["T"],
        [r"\top"],
        ["t"],
    )
    if variables and not transposed:
        return None
    parser.index = end
    return parser.parse_argument(items[start:end], items[start].token)


def _split_numerator(body: Node) -> tuple[Node, Node] | None:
    r"""Split `\frac{x dx}{1 + x}` into the integrand and the variable of its differential."""
    if not isinstance(body, Quotient) or not isinstance(body.numerator, Product):
        return None
    *factors, differential, variable = body.numerator.factors
    if not (isinstance(differential, Symbol) and differential.name == "d" and isinstance(variable, Symbol)):
        return None
    numerator = (
        Product(body.token, tuple(factors))
        if len(factors) > 1
        else next(iter(factors), Number(body.token, "1"))
    )
    return replace(body, numerator=numerator), variable


def _mark_limit_side(binding: Binding, subscript: list[Item]) -> Binding:
    r"""Rewrite the binding `t \downarrow a` as `t \to a^+`, and `t \uparrow a` as `t \to a^-`."""
    sides = {r"\downarrow": "+", r"\uparrow": "-"}
    side = next((sides[item.token.text] for item in subscript if item.token.text in sides), None)
    point = binding.stop
    if not side or not isinstance(point, Number | Symbol) or any(x.text == r"\infty" for x in subscript):
        return binding
    return replace(binding, stop=Scripted(point.token, point, None, Symbol(point.token, side)))
