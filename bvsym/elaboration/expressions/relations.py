"""Elaboration of relations and facts to claims, quantified over the ranges of their indices."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise

from bvsym.elaboration.expressions import big_operators, binders, distributions, events, proportionality, sets
from bvsym.elaboration.expressions.context import Context, ElaborationError
from bvsym.elaboration.inference.size_unification import list_size_variables
from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.names import Name
from bvsym.elaboration.symbols.symbol_table import Fact
from bvsym.elaboration.symbols.usage import is_index
from bvsym.syntax import to_latex, tree
from bvsym.syntax.tree import Node
from bvsym.terms import build
from bvsym.terms.claims import (
    MATRIX_PREDICATES,
    Claim,
    Independence,
    Property,
    Range,
    Relation,
    Scope,
    get_free_symbols,
)
from bvsym.terms.shapes import ONE, SCALAR, ShapeError
from bvsym.terms.term import Kind, Op, Term

_SIGNS = {**events.COMPARISONS, **{"\\" + name: name for name in ("preceq", "prec", "succeq", "succ")}}
_MATRIX_ORDER_SIGNS = {"<": "prec", "<=": "preceq", ">": "succ", ">=": "succeq"}
_CONVERSE_SIGNS = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "!=": "!=", "=": "="}
_LANDAU_LETTERS = ("O", "o", r"\Theta", r"\Omega", r"\omega")
_ONE = build.number(1)


def get_decimal(node: Node) -> tree.Number | None:
    """Return the number in `node` if it is a decimal with an optional sign."""
    if isinstance(node, tree.Sum) and len(node.terms) == 1:
        node = node.terms[0][1]
    return node if isinstance(node, tree.Number) and node.decimal_places else None


def elaborate_relation(context: Context, left: Node, sign: str, right: Node) -> Relation:
    if sign == r"\approx" and (digits := get_decimal(right)):
        context.record.sides.append((left, value := context.elaborate_scalar(left)))
        return Relation(
            value,
            "approx",
            context.elaborate_scalar(right),
            places=digits.decimal_places,
        )
    if sign not in _SIGNS and sign != r"\propto":
        raise ElaborationError(f"`{sign}` cannot be assumed", left)
    _reject_repeated_landau_terms(context, left)
    first, second = _elaborate_side(context, left, right), _elaborate_side(context, right, left)
    context.record.sides += [(left, first), (right, second)]
    build.require_same_shape(first, second, "equate" if sign == "=" else "compare")
    if sign in ("=", r"\propto") and (
        claim := proportionality.eliminate_constant(context, left, sign, right, first, second)
    ):
        return claim
    sign = _SIGNS[sign]
    rows, columns = first.shape
    if sign in _MATRIX_ORDER_SIGNS and not first.scalar:
        if list_size_variables(rows, columns):
            raise ShapeError("an inequality needs scalars", (rows, ONE), (columns, ONE))
        if rows != columns:
            raise ElaborationError(
                f"an inequality between sides that are {first.shape} is not supported", left
            )
        context.record_assumption("an inequality between matrices is the semidefinite order")
        sign = _MATRIX_ORDER_SIGNS[sign]
    if sign in _MATRIX_ORDER_SIGNS.values() and rows != columns:
        raise ShapeError(f"the semidefinite order needs square matrices, not {first.shape}", (rows, columns))
    return Relation(first, sign, second)


def _elaborate_side(context: Context, node: Node, other: Node) -> Term:
    """Elaborate one side of a relation. A tuple is a row, or a column if `other` is a column."""
    if not isinstance(node, tree.Bracket) or node.kind != "()" or len(node.items) < 2:
        return context.elaborate_value(node)
    row = context.elaborate_value(replace(node, kind="[]"))
    listed = isinstance(other, tree.Bracket) and len(other.items) > 1
    return row if listed or context.elaborate_value(other).shape.rows == ONE else build.transpose(row)


def elaborate_fact(context: Context, fact: Fact) -> list[Claim]:
    def elaborate_claims() -> list[Claim]:
        return list(
            _elaborate_property(context, fact)
            if fact.property_name
            else _elaborate_statement(context, fact.subject)
        )

    claims, unscoped = quantify_claims(
        context, fact.bindings, fact.conditions, elaborate_claims, universal=True
    )
    if unscoped:
        raise ElaborationError("a condition of an assumption must compare its indices", fact.conditions[0])
    return claims


def _elaborate_property(context: Context, fact: Fact) -> Iterator[Claim]:
    property_name = fact.property_name
    terms = [context.elaborate(item) for item in names.get_items(fact.subject)]
    if property_name not in ("iid", "independent"):
        for term in terms:
            square = property_name in MATRIX_PREDICATES and not property_name.startswith("full")
            if square and term.shape.rows != term.shape.columns:
                raise ShapeError(
                    f"only a square matrix can be {property_name}, and this is {term.shape}", term.shape
                )
            yield Property(term, property_name)
        return
    indexed = [term for term in terms if any(symbol.kind is Kind.INTEGER for symbol in term.free)]
    if indexed:
        yield from (Property(term, property_name) for term in indexed)
        if property_name == "independent" and len(terms) > 1 and all(term.op is Op.SYMBOL for term in terms):
            yield Independence(tuple(build.symbol(term.data) for term in terms))
        return
    if len(terms) > 1:
        yield Independence(tuple(terms))
    if len(terms) == 1 or (property_name == "iid" and all(term.scalar for term in terms)):
        array = terms[0] if len(terms) == 1 else build.block([[term] for term in terms])
        if array.scalar:
            raise ElaborationError(f"one scalar cannot be {property_name}", fact.subject)
        entry, scope = sets.quantify_entries(array)
        yield Property(entry, property_name, scope)


def _elaborate_statement(context: Context, node: Node) -> Iterator[Claim]:
    assert isinstance(node, tree.Relation)
    if set(node.signs) == {r"\perp"}:
        parts = tuple(events.elaborate_source(context, operand) for operand in node.operands)
        for part, operand in zip(parts, node.operands, strict=True):
            if not part.random:
                raise ElaborationError(
                    f"`{to_latex(operand)}` is not random, so it cannot be independent", operand
                )
        yield Independence(parts)
        return
    for left, sign, right in zip(node.operands, node.signs, node.operands[1:], strict=False):
        for item in names.get_items(left):
            if sign == r"\in":
                yield from sets.elaborate_membership(context, context.elaborate_value(item), right)
            elif sign == r"\sim":
                yield _elaborate_distribution_claim(context, item, right)
            else:
                yield from (
                    _elaborate_hypothesis(context, item, sign, other) for other in names.get_items(right)
                )


def _elaborate_distribution_claim(context: Context, subject: Node, distribution: Node) -> Claim:
    given: tuple[Node, ...] = ()
    if isinstance(subject, tree.Bracket) and len(subject.items) == 1:
        given, subject = subject.given, subject.items[0]
    term = context.elaborate_value(subject)
    if not term.random:
        raise ElaborationError(f"`{to_latex(subject)}` is not random, so it has no distribution", subject)
    return distributions.elaborate_distribution(context, term, distribution, given)


def _elaborate_hypothesis(context: Context, left: Node, sign: str, right: Node) -> Claim:
    if sign in (">", r"\ge") and names.is_number(right, "0"):
        term = context.elaborate_value(left)
        if list_size_variables(*term.shape):
            term = context.elaborate_scalar(left)
        if term.scalar or term.shape.rows != term.shape.columns:
            return Property(term, "positive" if sign == ">" else "nonnegative")
    return elaborate_relation(context, left, sign, right)


def quantify_claims(
    context: Context,
    bindings: Sequence[tree.Binding],
    conditions: Sequence[tree.Relation],
    elaborate_claims: Callable[[], list[Claim]],
    universal: bool,
) -> tuple[list[Claim], list[Claim]]:
    """Return the claims of `elaborate_claims` quantified over their indices, and the conditions on no index.

    Real variables are quantified only if `universal` is set. In a goal they stay free, and their limits are
    conditions.
    """
    spans: dict[Term, tuple[Term, Term] | None] = {}
    limits: list[Claim] = []
    with ExitStack() as stack:
        for binding in bindings:
            name = binders.get_bound_name(binding.variable)
            if is_index(binding) or name in context.usage.scripts:
                ends = big_operators.elaborate_limits(context, binding)
                spans[stack.enter_context(binders.bind_index(context, name, ends))] = ends
            elif universal:
                name, variable = binders.create_bound_variable(context, binding.variable)
                if variable.scalar and binding.domain is None:
                    stack.enter_context(context.bind_names({name: variable}))
                    spans[variable] = _elaborate_real_limits(context, binding)
                else:
                    context.record.is_inexact = True  # it is taken at the one value that the symbol has
            else:
                limits += _elaborate_bounds(context, binding)
        claims = elaborate_claims()
        limits += [claim for condition in conditions for claim in _elaborate_statement(context, condition)]
        index_names = {index: names.Name(index.data.name) for index in spans}
    for symbol, name in sorted(context.inference.names.items(), key=lambda pair: pair[1]):
        if symbol.kind is Kind.INTEGER and name in context.usage.free_indices:
            spans.setdefault(build.symbol(symbol), None)
            index_names[build.symbol(symbol)] = name
    scoped, unscoped = [], dict.fromkeys(limits)
    for claim in claims:
        claim_ranges = {}
        for variable, ends in spans.items():
            if variable.data in get_free_symbols(claim):
                ends = ends or big_operators.infer_limits(
                    context, index_names[variable], variable, *claim.terms
                )
                claim_ranges.update({variable: Range(variable, *ends)} if ends else {})
        scope, remaining = _restrict_scope(claim_ranges, limits)
        unscoped = {limit: None for limit in unscoped if limit in remaining}
        inner = claim.scope
        scoped.append(
            replace(claim, scope=Scope(scope.ranges + inner.ranges, scope.distinct + inner.distinct))
        )
    return scoped, list(unscoped)


def _elaborate_real_limits(context: Context, binding: tree.Binding) -> tuple[Term, Term]:
    if binding.start and binding.stop:
        return context.elaborate_scalar(binding.start), context.elaborate_scalar(binding.stop)
    return build.negate(build.INFINITY), build.INFINITY


def _elaborate_bounds(context: Context, binding: tree.Binding) -> list[Claim]:
    variable = context.elaborate_value(binding.variable)
    if binding.domain is not None:
        if sets.is_space(binding.domain):
            return sets.elaborate_membership(context, variable, binding.domain)
        context.record.is_inexact = True
    if binding.start and binding.stop and variable.shape == SCALAR:
        # Whether the ends belong to the range is not known, so they are claimed and never used against it.
        context.record.is_inexact = True
        return [
            Relation(variable, ">=", context.elaborate_scalar(binding.start)),
            Relation(variable, "<=", context.elaborate_scalar(binding.stop)),
        ]
    return []


def _restrict_scope(spans: dict[Term, Range], conditions: list[Claim]) -> tuple[Scope, list[Claim]]:
    """Return the scope of `spans` restricted by the `conditions` on its indices, and the other conditions."""
    spans, distinct, remaining = dict(spans), [], []
    order = {variable.data: position for position, variable in enumerate(spans)}
    for condition in conditions:
        if not order.keys() & get_free_symbols(condition):
            remaining.append(condition)
            continue
        if isinstance(condition, Property):
            condition = Relation(
                condition.term, ">" if condition.predicate == "positive" else ">=", build.number(0)
            )
        if not isinstance(condition, Relation) or condition.sign not in _CONVERSE_SIGNS:
            raise ValueError("this condition on an index is not supported")
        index, sign, other = condition.left, condition.sign, condition.right
        if max((order.get(symbol, -1) for symbol in other.free), default=-1) > order.get(index.data, -1):
            index, sign, other = other, _CONVERSE_SIGNS[sign], index
        if sign == "!=":
            distinct.append((index, other))
            continue
        if index not in spans or index.data in other.free or index.data.kind is not Kind.INTEGER:
            raise ValueError("this condition on an index is not supported")
        span = spans[index]
        first = {">": build.add(other, _ONE), ">=": other, "=": other}.get(sign, span.first)
        last = {"<": build.subtract(other, _ONE), "<=": other, "=": other}.get(sign, span.last)
        spans[index] = Range(index, first, last)
    return Scope(tuple(spans.values()), tuple(distinct)), remaining


def _has_size_argument(bracket: tree.Bracket) -> bool:
    r"""Return whether `bracket` has only sizes, as in `\Omega(n)` but not the penalty `\Omega(w)`."""
    return all(name.letter in ("n", "N", "m", "d", "k", "T") for name in names.iter_letters(bracket))


def _reject_repeated_landau_terms(context: Context, side: Node) -> None:
    """Raise ElaborationError if `side` has the same O(...) or o(...) twice: the two need not be equal."""
    if not any(name.letter in _LANDAU_LETTERS for name in context.usage.names | context.usage.called):
        return
    seen, pending = set[tuple[Name, Node]](), [side]
    while pending:
        node = pending.pop()
        pending += names.iter_children(node)
        for head, factor in pairwise(node.factors if isinstance(node, tree.Product) else ()):
            identifier, bracket = names.parse_identifier(head), names.get_argument_bracket(factor)
            if not (identifier and bracket and identifier.root.letter in _LANDAU_LETTERS):
                continue
            if identifier.root.letter not in ("O", "o") and not _has_size_argument(bracket):
                continue
            if (identifier.literal, bracket) in seen and not context.symbol_table.find_related(
                identifier.root
            ):
                raise ElaborationError("two asymptotic terms of the same order need not be equal", head)
            seen.add((identifier.literal, bracket))


def assume_positive_deviations(context: Context, goal: Claim) -> None:
    r"""Assume that an undeclared `\sigma` is positive if `goal` has it unsquared and has a square root."""
    deviations = {
        symbol
        for symbol, name in context.inference.names.items()
        if name.letter == r"\sigma" and symbol.shape == SCALAR and not (name.sup or symbol.random)
    }
    parts = [part for term in goal.terms for part in term.walk()] if deviations else []
    if not any(part.op is Op.FUNCTION and part.data == "sqrt" for part in parts):
        return
    operands = [*goal.terms, *(x for part in parts if part.op is not Op.POWER for x in part.args)]
    for term in dict.fromkeys(operands):
        if term.op is Op.SYMBOL and not term.args and term.data in deviations:
            context.record.claims[Relation(term, ">", build.number(0))] = None
            context.record_assumption(f"{term.data.name} > 0", f"assume {term.data.name} > 0")
