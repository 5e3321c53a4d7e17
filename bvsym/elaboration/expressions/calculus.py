"""Elaboration of derivatives and of evaluation at a point."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bvsym.elaboration.expressions import binders, identifiers, scripts, special_functions
from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.inference.size_unification import list_size_variables
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Identifier, Name, parse_identifier
from bvsym.elaboration.symbols.symbol_table import Definition
from bvsym.elaboration.symbols.usage import is_argument_list, is_event, is_transposed
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.shapes import ONE, ShapeError
from bvsym.terms.substitution import make_fresh_symbol, substitute
from bvsym.terms.term import Kind, Op, Symbol, Term


def elaborate_derivative(context: Context, node: tree.Derivative) -> Term:
    inner = names.strip_brackets(node.body)
    if isinstance(inner, tree.Derivative) and not node.variables and not inner.variables:
        return elaborate_derivative(context, replace(inner, order=node.order + inner.order))
    variables = [names.strip_brackets(variable) for variable in node.variables]
    if len(variables) < node.order and len(variables) == 1:
        variables *= node.order
    body = _add_declared_arguments(context, inner)
    if term := _elaborate_gradient_at_argument(context, body, variables, node.order):
        return term
    term = context.elaborate_value(body)
    if not variables:
        variables = [_infer_gradient_variable(context, term, node)] * node.order
    for variable in sorted(variables, key=is_transposed):
        term = _differentiate_term(context, term, variable, node.notation == "nabla")
    return term


def _add_declared_arguments(context: Context, body: Node) -> Node:
    """Replace the bare name of a function under a derivative by its call on the declared parameters."""
    identifier = parse_identifier(body)
    if identifier is None or identifier.operation or identifiers.resolve_identifier(context, identifier):
        return body
    brackets = (
        entry.bracket for entry in context.symbol_table.find_related(identifier.literal) if entry.bracket
    )
    bracket = next(
        (
            candidate
            for candidate in brackets
            if identifiers.resolve_identifier(context, identifier, candidate)
        ),
        None,
    )
    return tree.Product(body.token, (body, bracket)) if bracket else body


def elaborate_primed_call(context: Context, identifier: Identifier, bracket: tree.Bracket) -> Term | None:
    """Elaborate f'(x) or f^{(3)}(x) as a derivative, if f is a function and the name itself is not known."""
    written = identifier.superscript_indices[0] if len(identifier.superscript_indices) == 1 else None
    is_numbered = isinstance(written, tree.Number) and written.text in "123456" and not identifier.primes
    if (
        not (identifier.primes or is_numbered)
        or len(bracket.items) != 1
        or bracket.given
        or is_event(bracket)
    ):
        return None
    plain = replace(identifier, primes=0, operation=None, label=None if is_numbered else identifier.label)
    match = identifiers.resolve_identifier(context, identifier, bracket)
    if match and not match.primes:
        return None
    if is_numbered and isinstance(written, tree.Number):
        if not identifiers.resolve_identifier(context, plain, bracket):
            return None
        context.record_ambiguity(f"{identifier.literal} is a derivative of {plain.literal}")
        context.absorb(written)
        order = int(written.text)
    else:
        is_function = special_functions.is_special_function(context, plain) or identifiers.is_function(
            context, plain, bracket
        )
        if not match and (identifiers.resolve_identifier(context, plain) or not is_function):
            return None
        order = identifier.primes
    term = _differentiate_call(context, plain, bracket, 0, order)
    return scripts.apply_superscript(context, term, 0, identifier.operation)


def elaborate_derivative_call(context: Context, node: tree.Derivative, bracket: tree.Bracket) -> Term | None:
    """Elaborate df/dx (a) as the derivative of the function f at a, or return None if it is a product."""
    identifier = parse_identifier(node.body)
    if identifier is None or identifier.operation or bracket.kind != "()" or len(set(node.variables)) != 1:
        return None
    match = identifiers.resolve_identifier(context, identifier, bracket)
    if not match and (identifiers.resolve_identifier(context, identifier) or not is_argument_list(bracket)):
        return None
    if not is_argument_list(bracket):
        context.record_ambiguity(f"`{to_latex(bracket)}` is a factor, not the point of the derivative")
        return None
    declared = getattr(match.target, "bracket", None) if match else None
    parameters = declared.items if declared else bracket.items
    position = parameters.index(node.variables[0]) if node.variables[0] in parameters else None
    if position is None and (len(bracket.items) > 1 or (declared and len(parameters) > 1)):
        raise ElaborationError("this derivative does not show which argument is its variable", bracket)
    if not match:
        context.record_assumption(f"`{to_latex(bracket)}` is the point at which the derivative is taken")
        context.usage.called.add(identifier.literal)
        context.usage.operands.discard(identifier.literal)
    context.absorb(*node.variables)
    return _differentiate_call(context, identifier, bracket, position or 0, node.order)


def elaborate_primed_expression(context: Context, term: Term, node: tree.Scripted) -> Term:
    """Elaborate (x^2 + 1)' as a derivative in x, or in the only letter of the expression."""
    letters = set(names.iter_letters(node.base)) - {Name("e"), Name(r"\pi")} - context.usage.called
    candidates = {Name("x")} & letters or letters
    if len(candidates) != 1:
        raise ElaborationError("a prime on this expression does not show its variable", node)
    variable = candidates.pop()
    context.record_assumption(f"the prime is a derivative with respect to {variable}")
    for _ in range(node.primes):
        term = _differentiate_term(context, term, variable.to_node(node.token))
    return term


def differentiate_function(
    context: Context, apply: Callable[[Term], Term], argument: Term, order: int
) -> Term:
    """Build the derivative of the function `apply` of the given `order`, at `argument`."""
    variable = build.symbol(Symbol(r"\xi" + "'" * len(context.bound), argument.shape))
    term = apply(variable)
    if list_size_variables(*term.shape):
        raise ShapeError("a gradient needs a scalar", *((size, ONE) for size in term.shape))
    is_plain = argument.op is Op.SYMBOL and not argument.args and not argument.random
    if is_plain and argument.data not in term.free:
        term, variable = substitute(term, {variable: argument}), argument
    for _ in range(order):
        term = build.derivative(term, variable)
    return term if variable is argument else build.at(term, variable, argument)


def _elaborate_gradient_at_argument(
    context: Context, body: Node, variables: list[Node], order: int
) -> Term | None:
    """Elaborate the gradient of f(a) as that of f at a, unless a depends on one of `variables`."""
    if not isinstance(body, tree.Product) or len(body.factors) != 2 or len(set(variables)) > 1:
        return None
    identifier, bracket = parse_identifier(body.factors[0]), body.factors[1]
    if (
        not identifier
        or identifier.operation
        or not isinstance(bracket, tree.Bracket)
        or bracket.kind != "()"
    ):
        return None
    if not identifiers.is_function(context, identifier, bracket):
        return None
    if not variables:
        return (
            _differentiate_call(context, identifier, bracket, 0, order) if len(bracket.items) == 1 else None
        )
    match, variable_identifier = (
        identifiers.resolve_identifier(context, identifier, bracket),
        parse_identifier(variables[0]),
    )
    if not match or not variable_identifier or variables[0] in bracket.items or is_transposed(variables[0]):
        return None
    position = 0 if len(match.arguments) == 1 else None
    if isinstance(match.target, Definition):
        called = match.target.parameters[-len(bracket.items) - len(bracket.given) :][: len(bracket.items)]
        letters = [name._replace(font="") for name in called]
        variable_name = variable_identifier.literal._replace(
            font="", sup=names.format_label(variable_identifier.operation or variable_identifier.label)
        )
        position = letters.index(variable_name) if variable_name in letters else None
    if position is None:
        return None
    argument, variable = (
        context.elaborate_value(bracket.items[position]),
        context.elaborate_value(variables[0]),
    )
    estimate = parse_identifier(bracket.items[position])
    if variable.free & argument.free and not (
        estimate and estimate.root.letter == variable_identifier.root.letter
    ):
        return None
    return _differentiate_call(context, identifier, bracket, position, order)


def _differentiate_call(
    context: Context, identifier: Identifier, bracket: tree.Bracket, position: int, order: int
) -> Term:
    items = (*bracket.items[:position], tree.Symbol(bracket.token, "?"), *bracket.items[position + 1 :])
    generic = replace(bracket, items=items)

    def apply(variable: Term) -> Term:
        with context.bind_names({Name("?"): variable}):
            is_known = identifiers.resolve_identifier(context, identifier, generic)
            term = (
                None
                if is_known
                else special_functions.elaborate_special_function(context, identifier, generic)
            )
            term = term or identifiers.elaborate_call(context, identifier, generic)
        if term is None:
            raise ElaborationError(f"`{identifier.literal}` is not known to be a function", bracket)
        return term

    return differentiate_function(context, apply, context.elaborate_value(bracket.items[position]), order)


def _infer_gradient_variable(context: Context, body: Term, node: Node) -> Node:
    body_names = {symbol.name for symbol in body.free}
    for usage in (context.usage, *context.enclosing.nearest_first):
        candidates = [name for name in usage.variables if name.template in body_names and name == name.root]
        if len(candidates) == 1:
            context.record_assumption(f"the gradient is with respect to {candidates[0]}")
            return candidates[0].to_node(node.token)
    raise ElaborationError("this gradient does not name its variable", node)


def _differentiate_term(context: Context, body: Term, node: Node, is_nabla: bool = False) -> Term:
    variable = context.elaborate_value(node)
    if transposed := variable.op is Op.TRANSPOSE:
        variable = variable.args[0]
    if variable.op is Op.POWER and variable.args[1] is build.number(2) and variable.args[0].op is Op.SYMBOL:
        root = variable.args[0]
        _record_dependence(context, body, root, names.strip_operation(node))
        slope = build.divide(build.derivative(body, root), build.multiply(build.number(2), root))
        return build.named(r"\frac{\partial}{\partial #2} \left(#1\right)", slope, body, variable)
    array = variable.args[0] if variable.op is Op.ENTRY else variable
    is_dependent = (
        array.op is Op.SYMBOL and context.inference.names.get(array.data) in context.inference.dependencies
    )
    if array.op is Op.SYMBOL and not is_dependent:
        if array.data.kind is not Kind.REAL:
            raise ElaborationError(
                f"`{to_latex(node)}` is an integer, so it cannot be a variable of differentiation", node
            )
        _record_dependence(context, body, array, node)
        return _build_derivative(context, body, variable, transposed, is_nabla)
    # By a quantity that is itself an expression: it varies freely, and then takes its value.
    title = array.data if array.op is Op.NAMED and len(array.args) == 1 else "u"
    free = build.symbol(make_fresh_symbol(Symbol(title, array.shape), body.free))
    abstracted = substitute(body, {array: free})
    if free.data not in abstracted.free and not _record_dependence(context, body, free, node):
        raise ElaborationError(f"the expression does not show how it depends on `{to_latex(node)}`", node)
    if array.op not in (Op.NAMED, Op.SYMBOL) and abstracted.free & array.free:
        raise ElaborationError(f"a derivative with respect to `{to_latex(node)}` is not understood", node)
    return build.at(
        _build_derivative(context, abstracted, substitute(variable, {array: free}), transposed, is_nabla),
        free,
        array,
    )


def _build_derivative(context: Context, body: Term, variable: Term, transposed: bool, is_nabla: bool) -> Term:
    if body.scalar or variable.scalar:
        term = build.derivative(body, variable)
        table = context.symbol_table
        is_row = (table.has_row_nabla if is_nabla else table.row_gradients) and variable.shape.columns == ONE
        return (
            build.transpose(term) if (transposed or is_row) and body.scalar and not variable.scalar else term
        )
    if list_size_variables(*body.shape):
        raise ShapeError("a gradient needs a scalar", *((size, ONE) for size in body.shape))
    if body.shape.rows == ONE:
        return build.transpose(build.derivative(build.transpose(body), variable))
    if not transposed and body.op is not Op.DERIVATIVE:
        if context.symbol_table.denominator_layout:
            return build.transpose(build.derivative(body, variable))
        context.record_assumption("the derivative of a vector has one row for each of its entries")
    return build.derivative(body, variable)


def contains_variable(body: Term, variable: Term) -> bool:
    """Return whether `variable` is free in `body`.

    Compares names, since sizes may have been solved in between.
    """
    return any(symbol.name == variable.data.name for symbol in body.free)


def _record_dependence(context: Context, body: Term, variable: Term, node: Node) -> bool:
    """Assume that undeclared symbols are constant in `variable`; if `body` does not contain it, make them
    depend on it.
    """
    if not contains_variable(body, variable):
        return context.inference.add_dependency(body, names.strip_operation(node))
    binders.assume_constants(context, body, variable, node)
    return False


def extend_evaluations(context: Context, terms: Sequence[tuple[str, Node]]) -> list[tuple[str, Node]]:
    """Return the signed `terms` of a sum, with the bar of x^2 + x |_0^1 extended over the earlier terms."""
    result: list[tuple[str, Node]] = []
    for sign, term in terms:
        if not (isinstance(term, tree.Evaluated) and result) or isinstance(term.body, tree.Bracket):
            result.append((sign, term))
            continue
        start = len(result)
        while start and not _has_binder(result[start - 1][1]):
            start -= 1
        total = tree.Sum(term.token, (*result[start:], (sign, term.body)))
        variable = term.lower.operands[0] if isinstance(term.lower, tree.Relation) else None
        if not term.upper:  # in x + f'(x) |_{x=1} the bar may apply to the last term only
            earlier = {letter for _, part in result[start:] for letter in names.iter_letters(part)}
            if variable and not earlier.isdisjoint(names.iter_letters(variable)):
                context.record_ambiguity(f"the bar of evaluation applies only to `{to_latex(term.body)}`")
            result.append((sign, term))
            continue
        if variable is None:
            has_letters = any(letter != Name("e") for letter in names.iter_letters(term.body))
            variable = _infer_evaluation_variable(context, term if has_letters else replace(term, body=total))
        letters = set(names.iter_letters(variable))
        while start < len(result) and letters.isdisjoint(names.iter_letters(result[start][1])):
            start += 1
        if start < len(result):
            body = tree.Sum(term.token, (*result[start:], (sign, term.body)))
            context.record_ambiguity(f"the bar of evaluation applies to all of `{to_latex(body)}`")
            result[start:], sign, term = [], "+", replace(term, body=body)
        result.append((sign, term))
    return result


def _has_binder(node: Node) -> bool:
    return isinstance(node, tree.Evaluated | tree.Integral) or any(
        map(_has_binder, names.iter_children(node))
    )


def elaborate_evaluation(context: Context, node: tree.Evaluated) -> Term:
    lower = node.lower
    if isinstance(lower, tree.Relation) and lower.signs == ("=",):
        written, lower = lower.operands
    elif node.upper is None:
        raise ElaborationError("it is not clear which variable takes this value", node)
    else:
        written = _infer_evaluation_variable(context, node)
    name, variable = binders.create_bound_variable(context, written, scalar=node.upper is not None)
    body = binders.elaborate_binder_body(context, name, variable, node.body)
    below = build.at(body, variable, context.elaborate_value(lower))
    if node.upper is None:
        return below
    upper = node.upper
    if isinstance(upper, tree.Relation):
        if upper.signs != ("=",) or upper.operands[0] != written:
            raise ElaborationError("the two limits of this evaluation name different variables", upper)
        upper = upper.operands[1]
    return build.subtract(build.at(body, variable, context.elaborate_scalar(upper)), below)


def _infer_evaluation_variable(context: Context, node: tree.Evaluated) -> Node:
    """Return the variable of F(x)|_a^b: the one that the step or its section integrates over."""
    letters = set(names.iter_letters(node.body)) - set(context.bound)
    for usage in (context.usage, *context.enclosing.nearest_first):
        if len(candidates := letters & usage.integrated) == 1:
            return candidates.pop().to_node(node.token)
    if len(candidates := letters - {Name("e"), Name(r"\pi")}) == 1:
        return candidates.pop().to_node(node.token)
    raise ElaborationError("it is not clear which variable takes these values", node)
