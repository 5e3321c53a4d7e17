"""Flattening of a product term into its factors."""

from bvsym.terms import build
from bvsym.terms.term import Op, Term


def flatten_product(term: Term) -> list[Term]:
    """Return the factors of `term`, distributing transposes and turning quotients into inverses."""
    term = term.unwrapped
    if term.op is Op.DIVIDE:
        return [build.inverse(term.args[1]), *flatten_product(term.args[0])]
    if term.op is Op.MULTIPLY:
        return [f for arg in term.args for f in ([arg] if arg.scalar else flatten_product(arg))]
    if term.op is Op.TRANSPOSE and term.args[0].unwrapped.op in (Op.MULTIPLY, Op.TRANSPOSE, Op.DIVIDE):
        inner = term.args[0].unwrapped
        if inner.op is Op.TRANSPOSE:
            return flatten_product(inner.args[0])
        return [
            factor if factor.scalar else build.transpose(factor)
            for factor in reversed(flatten_product(inner))
        ]
    return [term]
