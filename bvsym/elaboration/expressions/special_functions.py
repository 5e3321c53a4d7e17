"""Functions that are written as a letter or a word, and have a standard meaning unless they are declared."""

from collections.abc import Callable

from bvsym.elaboration.expressions import scripts
from bvsym.elaboration.expressions.context import Context
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Identifier, Name
from bvsym.syntax import tree
from bvsym.terms import build
from bvsym.terms.formulas import Formula, Operand, call, exp, gamma, log, to_term
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.shapes import ONE, SCALAR
from bvsym.terms.substitution import make_fresh_symbol
from bvsym.terms.term import Kind, Symbol, Term

_FUNCTIONS_BY_SPELLING = {
    spelling: name
    for name, function in FUNCTIONS.items()
    if function.arity == 1
    for spelling in (name, *function.spellings)
}
# Each of these is a default assumption.
_CONVENTIONAL_FUNCTIONS: dict[str, Callable[[Formula], Operand]] = {
    **dict.fromkeys(("sigmoid", "expit", "logistic"), lambda x: 1 / (1 + exp(-x))),
    "logit": lambda x: log(x / (1 - x)),
    "softplus": lambda x: log(1 + exp(x)),
    "relu": lambda x: call("max", x, 0),
}


def is_special_function(context: Context, identifier: Identifier) -> bool:
    root = identifier.root
    if identifier.sub or root.font or root.accents or root in context.usage.arrays:
        return False
    is_operand = root in context.usage.operands and not (root.is_word or identifier.operation)
    return root.letter in _FUNCTIONS_BY_SPELLING and not is_operand


def elaborate_special_function(
    context: Context, identifier: Identifier, bracket: tree.Bracket
) -> Term | None:
    """Elaborate a call of an undeclared name such as Gamma, B or logit, or return None if it is none."""
    root, operation = identifier.root, identifier.operation
    if bracket.given or identifier.sub or identifier.label or identifier.primes or root.accents:
        return None
    if (
        root.letter in ("B", "Beta")
        and len(bracket.items) == 2
        and not operation
        and root not in context.usage.arrays
    ):
        first, second = arguments = [context.elaborate_scalar(item) for item in bracket.items]
        context.record_assumption(f"{root} is the beta function")
        value = gamma(Formula(first)) * gamma(Formula(second)) / gamma(Formula(first) + Formula(second))
        return build.named(f"{root.template}(#1, #2)", to_term(value), *arguments)
    if len(bracket.items) != 1:
        return None
    if root.letter in ("O", "o", r"\Theta", r"\Omega") and root not in context.usage.operands:
        context.record.is_inexact = True  # an order of growth is not one function
    if root.letter.lower() == "softmax" and not operation:
        return _elaborate_softmax(context, identifier, bracket.items[0])
    if not (formula := _find_formula(context, identifier)):
        return None
    argument = context.elaborate_value(bracket.items[0])
    if not argument.scalar:
        return None
    if isinstance(operation, tree.Sum) and names.is_number(operation.terms[0][1], "1"):
        return build.opaque(f"{root.template}^{{-1}}(#1)", SCALAR, argument)
    term = to_term(formula(Formula(argument)))
    if not is_special_function(context, identifier):
        term = build.named(f"{root.template}(#1)", term, argument)
        context.record_assumption(f"{root} has its standard meaning")
    return scripts.apply_superscript(context, term, 0, operation)


def _find_formula(context: Context, identifier: Identifier) -> Callable[[Formula], Operand] | None:
    root = identifier.root
    if is_special_function(context, identifier):
        return lambda argument: call(_FUNCTIONS_BY_SPELLING[root.letter], argument)
    if root == Name(r"\sigma") and root in context.usage.called and "chance" not in context.usage.features:
        return _CONVENTIONAL_FUNCTIONS["sigmoid"] if context.request_conventions() else None
    has_gamma = any(Name(r"\Gamma") in usage.called for usage in (context.usage, context.enclosing.section))
    if root == Name(r"\psi") and has_gamma:
        return lambda argument: call("digamma", argument)
    return _CONVENTIONAL_FUNCTIONS.get(root.letter.lower())


def _elaborate_softmax(context: Context, identifier: Identifier, node: tree.Node) -> Term | None:
    vector = context.elaborate_value(node)
    length = vector.shape.rows
    if vector.shape.columns != ONE or length == ONE:
        return None
    index = build.symbol(make_fresh_symbol(Symbol("l", kind=Kind.INTEGER), vector.free))
    limits = build.number(1), build.size(length)
    weight = build.function("exp", build.entry(vector, index, limits[0]))
    weights = build.summation(build.multiply(weight, build.basis(index, length)), index, *limits)
    context.record_assumption(f"{identifier.root} has its standard meaning")
    return build.named(
        f"{identifier.root.template}(#1)",
        build.divide(weights, build.summation(weight, index, *limits)),
        vector,
    )
