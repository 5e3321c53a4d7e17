"""Capture-avoiding substitution of symbols and subterms."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from bvsym.terms import build
from bvsym.terms.term import BINDERS, Op, Symbol, Term


class SubstitutionError(ValueError):
    """The result of the substitution cannot be expressed as a term."""


def replace_args(term: Term, args: Collection[Term]) -> Term:
    """Return `term` with the arguments `args`, which must have the shapes of its own."""
    return Term(term.op, tuple(args), term.data, term.shape)


def make_fresh_symbol(symbol: Symbol, taken: Collection[Symbol]) -> Symbol:
    names = {other.name for other in taken}
    while symbol.name in names:
        symbol = replace(symbol, name=symbol.name + "'")
    return symbol


def substitute(term: Term, values: Mapping[Term, Term]) -> Term:
    """Replace the free occurrences in `term` of each key of `values`: a symbol, or any subterm, matched
    syntactically.

    Where the variable of a derivative is replaced, the derivative is taken first.
    """
    cache: dict[Term, Term] = {}
    keys = frozenset().union(*(key.free for key in values))
    incoming = frozenset().union(*(value.free for value in values.values()))
    fixed_to_random = {
        key.data for key, value in values.items() if key.op is Op.SYMBOL and value.random and not key.random
    }
    all_open = all(key.free for key in values)

    def visit(node: Term) -> Term:
        if node in values:
            return values[node]
        if not node.args or (all_open and node.op is not Op.NAMED and keys.isdisjoint(node.free)):
            return node
        if node not in cache:
            cache[node] = rebuild(node)
        return cache[node]

    def rebuild(node: Term) -> Term:
        if node.op in (Op.EXPECTATION, Op.COVARIANCE) and not fixed_to_random.isdisjoint(node.free):
            raise SubstitutionError(
                "a random value for a fixed symbol under an expectation would be averaged too"
            )
        if node.op not in BINDERS and node.op is not Op.DERIVATIVE:
            return replace_args(node, [visit(arg) for arg in node.args])
        body, variable, *rest = node.args
        base_variable = variable.args[0] if variable.op is Op.ENTRY else variable
        if base_variable.data not in keys and base_variable.data not in incoming:
            return replace_args(node, [visit(arg) for arg in node.args])
        renamed = build.symbol(
            make_fresh_symbol(base_variable.data, body.free | keys | incoming | {base_variable.data})
        )
        if node.op in BINDERS:
            return replace_args(
                node, [visit(substitute(body, {base_variable: renamed})), renamed, *map(visit, rest)]
            )
        if base_variable.args:
            raise SubstitutionError("cannot substitute for a family under a derivative by one of its members")
        moved = [visit(substitute(arg, {base_variable: renamed})) for arg in node.args]
        return build.at(replace_args(node, moved), renamed, visit(base_variable))

    return visit(term)


def expand_definitions(term: Term) -> Term:
    """Return `term` with every definition expanded and every display template removed."""
    cache: dict[Term, Term] = {}
    for node in term.walk():
        if node.op is Op.NAMED:
            cache[node] = cache[node.args[0]]
        else:
            data = None if node.op in (Op.EXPECTATION, Op.COVARIANCE) else node.data
            cache[node] = Term(node.op, tuple(cache[arg] for arg in node.args), data, node.shape)
    return cache[term]
