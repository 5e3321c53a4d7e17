"""Elaboration of a definition by cases to a sum of guarded branches."""

from bvsym.elaboration.expressions import events
from bvsym.elaboration.expressions.context import Context
from bvsym.syntax import tree
from bvsym.terms import build
from bvsym.terms.functions import FUNCTIONS
from bvsym.terms.substitution import replace_args
from bvsym.terms.term import Op, Symbol, Term

_ONE = build.number(1)


def elaborate_cases(context: Context, node: tree.Cases) -> Term:
    summands: list[Term] = []
    earlier: list[Term] = []
    for value, condition in node.branches:
        own = [events.elaborate_event(context, condition)] if condition else []
        guards = [*earlier, *own]
        term = context.elaborate_value(value)
        if guards:
            term = _make_total(term, build.multiply(*guards))
        summands.append(build.multiply(*guards, term))
        earlier += [build.subtract(_ONE, event) for event in own]
    if node.branches[-1][1] is not None:
        context.record_assumption("the cases are exhaustive")
    return build.add(*summands)


def _make_total(branch: Term, guard: Term) -> Term:
    """Return a term that equals `branch` where `guard` is 1, and has no side condition where it is 0."""
    guarded: frozenset[Symbol] = guard.free
    results: dict[Term, Term] = {}
    for part in branch.walk():
        arguments = [results.get(argument, argument) for argument in part.args]
        position = _find_restricted_argument(part)
        if position is not None and not guarded.isdisjoint(part.args[position].free):
            argument = arguments[position]
            total = build.add(build.multiply(guard, argument), build.subtract(_ONE, guard))
            arguments[position] = build.named("#1", total, part.args[position])
        results[part] = replace_args(part, arguments)
    return results[branch]


def _find_restricted_argument(term: Term) -> int | None:
    """Return the position of the argument of `term` whose domain is restricted but contains 1."""
    if term.op is Op.DIVIDE:
        return 1
    if term.op is Op.POWER and term.scalar:
        exponent = build.get_rational_value(term.args[1])
        return None if exponent is not None and exponent >= 0 and exponent.denominator == 1 else 0
    return 0 if term.op is Op.FUNCTION and FUNCTIONS[term.data].domain else None
