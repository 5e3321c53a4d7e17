"""Satisfy an equation whose one side is a symbol by assigning it the value of the other side."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from bvsym.refute.arithmetic.formula import get_variables
from bvsym.refute.arithmetic.matrix import Value, get_entries
from bvsym.refute.budget import UndefinedValueError
from bvsym.refute.evaluation.evaluator import Evaluator
from bvsym.refute.evaluation.instance import Argument, Instance, Table, get_argument
from bvsym.refute.evaluation.verifier import iterate_scope
from bvsym.refute.generators.claim_analysis import ClaimAnalysis, iterate_orientations
from bvsym.terms.claims import Relation
from bvsym.terms.term import Kind, Op, Symbol, Term


@lru_cache(maxsize=4096)
def match_definitions(part: ClaimAnalysis) -> tuple[tuple[Term, Term], ...]:
    """Return each (target, body) of an equation that can define a real symbol or a family member."""
    if not isinstance(part.claim, Relation) or part.claim.sign != "=":
        return ()
    return tuple(
        (target, body)
        for target, _, body in iterate_orientations(part.claim)
        if target.op is Op.SYMBOL and target.data.kind is Kind.REAL and target.data in part.symbols
        if (target.data.domain or target.data not in body.free) and (target.random or not body.random)
    )


def sort_by_dependency(parts: Sequence[ClaimAnalysis]) -> list[ClaimAnalysis]:
    """Return `parts` in their order, except that the first definition of a symbol precedes its uses."""
    definitions: dict[Symbol, ClaimAnalysis] = {}
    for part in parts:
        for target, _ in match_definitions(part)[:1]:
            definitions.setdefault(target.data, part)
    visited, ordered = set(), []

    def visit(part: ClaimAnalysis) -> None:
        if part not in visited:
            visited.add(part)
            for symbol, definition in definitions.items():
                if symbol in part.symbols:
                    visit(definition)
            ordered.append(part)

    for part in parts:
        visit(part)
    return ordered


def iterate_assignments(
    instance: Instance, part: ClaimAnalysis, assignable: Sequence[Symbol]
) -> Iterator[tuple[Instance, set[Symbol]]]:
    """Yield instances in which one of `assignable` has the value that the equation `part` gives it."""
    for target, body in match_definitions(part):
        if target.data in assignable:
            with suppress(UndefinedValueError):
                members = dict(instance.tables.get(target.data, {}))
                for environment in iterate_scope(part.claim.scope, Evaluator(instance)):
                    index = environment.evaluate_index(target)
                    if index not in members:
                        raise UndefinedValueError
                    members[index] = _tabulate_body(environment, target, body)
                candidate = instance.copy()
                candidate.tables[target.data] = members
                yield candidate, {target.data}


def _tabulate_body(environment: Evaluator, target: Term, body: Term) -> Table:
    if arguments := target.args[len(target.data.domain) :]:
        if not any(argument.random or argument.free & body.free for argument in arguments):
            raise UndefinedValueError  # one value of the function is given, and not its formula
        environment = _bind_arguments(environment, arguments, body)
    sources = tuple(sorted(environment.get_sources([body]))) if target.data.random else ()
    values: dict[tuple[int, ...], Value] = {}
    for key in environment.instance.get_outcome_keys(sources):
        value = environment.with_outcome(dict(zip(sources, key, strict=True))).evaluate(body)
        for variable in get_variables(*get_entries(value)):
            if not (isinstance(variable, Argument) or (variable.random and target.data.random)):
                raise UndefinedValueError
        values[key] = value
    return Table(sources, values)


def _bind_arguments(environment: Evaluator, arguments: Sequence[Term], body: Term) -> Evaluator:
    """Bind each real symbol among `arguments` to the function's parameters, so that `body` is its formula."""
    instance, position = environment.instance, 0
    pending = [argument.unwrapped for argument in arguments]
    while pending:
        argument = pending.pop(0)
        if argument.op is Op.TUPLE:
            pending[:0] = (part.unwrapped for part in argument.args)
            continue
        count = instance.count_scalars(argument)
        symbol = argument.data
        is_variable = argument.op is Op.SYMBOL and len(argument.args) <= len(symbol.domain)
        if is_variable and symbol.kind is Kind.REAL and symbol in body.free:
            indices = (
                [environment.evaluate_index(argument)] if argument.args else instance.get_indices(symbol)
            )
            width = count // max(len(indices), 1)
            for member, index in enumerate(indices):
                scalars = [get_argument(position + member * width + k).value for k in range(width)]
                environment = environment.bind(symbol, instance.make_value(symbol.shape, [*scalars]), index)
        position += count
    return environment
