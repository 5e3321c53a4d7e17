"""Decides whether a mistake or a missing premise is the better explanation of a step that is no identity."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from bvsym.check.diagnosis.mutations import MutationKind
from bvsym.check.queries import Query
from bvsym.elaboration.steps import Caveat
from bvsym.terms.claims import Relation, get_free_symbols
from bvsym.terms.term import Kind, Op, Symbol, Term

_NO_IDENTITY = frozenset({Caveat.EQUATION_TO_SOLVE, Caveat.APPROXIMATION, Caveat.UP_TO_CONSTANT})
_ALGEBRAIC = frozenset(
    {Op.NUMBER, Op.CONSTANT, Op.SYMBOL, Op.NAMED, Op.ADD, Op.MULTIPLY, Op.DIVIDE, Op.POWER, Op.FUNCTION}
    | {Op.DERIVATIVE, Op.AT}
)


@dataclass(frozen=True)
class StepContext:
    """What the document says about a step.

    `is_calculation` if it is one of several linked rows, and `is_declared` if it restates a definition in
    declared symbols. `follows_row` if another equation precedes it in its display.
    """

    caveats: frozenset[Caveat] = frozenset()
    partly_described: tuple[str, ...] = ()
    is_calculation: bool = False
    is_declared: bool = False
    follows_row: bool = False


@dataclass(frozen=True)
class Findings:
    """Verified facts about a false step.

    `repair_kind` is set if one edit makes the step hold: provably if `is_repair_proved`, or else on generic
    instances. `is_trivial_repair` if its sides are then the same, and `next_row_agrees` if it also mends the
    next step. `is_bridged` if the rows before and after are provably equal. `is_closed_algebra` if both sides
    are formulas in the same free numbers. `has_natural_premise` if a customary hypothesis proves the step as
    written, and `is_operand_described` if unparsed words describe a symbol in the edit.
    `has_unsatisfied_premise` if the instances violate a premise. `is_declared` if it fails under a full
    declaration. `is_variant` if it states a symmetry, or resembles an earlier equation.
    """

    repair_kind: MutationKind | None = None
    is_repair_proved: bool = False
    is_trivial_repair: bool = False
    is_variant: bool = False
    next_row_agrees: bool = False
    is_bridged: bool = False
    is_closed_algebra: bool = False
    is_declared: bool = False
    has_natural_premise: bool = False
    is_operand_described: bool = False
    has_unsatisfied_premise: bool = False


def list_reasons(findings: Findings, context: StepContext) -> tuple[str, ...]:
    """Return the reasons why a mistake is likely, or () if a missing premise is as good an explanation."""
    is_unexplained = not (context.caveats or context.partly_described)
    # A lone formula may be new information, such as the next equation of a system.
    has_unparsed_words = bool(context.caveats) or findings.is_operand_described
    is_new = (
        findings.is_trivial_repair or findings.is_variant or (has_unparsed_words and not context.follows_row)
    )
    may_be_equation = (
        bool(context.caveats & _NO_IDENTITY)
        or (is_new and not context.is_calculation)
        or (Caveat.UNPARSED_CONDITION in context.caveats and findings.has_unsatisfied_premise)
    )
    is_likely = (
        findings.next_row_agrees
        or findings.is_bridged
        or (findings.repair_kind is MutationKind.ARITHMETIC and not may_be_equation)
        or (
            findings.repair_kind in (MutationKind.SYMMETRY, MutationKind.IDEMPOTENCE)
            and Caveat.UNPARSED_CONDITION not in context.caveats
            and not (may_be_equation or findings.has_natural_premise or findings.is_operand_described)
        )
        or (
            (findings.is_closed_algebra or findings.is_declared) and is_unexplained and context.is_calculation
        )
    )
    reasons = {
        "one small edit makes it provable": findings.is_repair_proved,
        "one small edit makes it hold on the instances tried": findings.repair_kind
        and not findings.is_repair_proved,
        "the next row agrees with that edit": findings.next_row_agrees,
        "the rows before and after this one are provably equal": findings.is_bridged,
        "both sides are formulas in the same free parameters": findings.is_closed_algebra,
        "it fails although all its symbols are declared": findings.is_declared,
    }
    return tuple(reason for reason, applies in reasons.items() if applies) if is_likely else ()


def find_unconstrained_symbols(goal: Relation, query: Query) -> list[Symbol]:
    """Return the real symbols that occur on one side of `goal` only, and in no equation of `query`."""
    related = {
        *get_free_symbols(hypothesis.claim)
        for hypothesis in query.constraints
        if len(get_free_symbols(hypothesis.claim)) > 1
        or any(symbol.random for symbol in get_free_symbols(hypothesis.claim))
        or (isinstance(hypothesis.claim, Relation) and hypothesis.claim.sign == "=")
    }
    symbols = (goal.left.free ^ goal.right.free) - related
    return sorted((symbol for symbol in symbols if symbol.kind is Kind.REAL), key=lambda symbol: symbol.name)


def can_cancel(symbols: list[Symbol], goal: Relation) -> bool:
    """Return whether each of `symbols` occurs in `goal` often enough, or in a position, to cancel."""
    if any(
        node.op in (Op.DERIVATIVE, Op.COVARIANCE, Op.OPTIMUM) for side in goal.terms for node in side.walk()
    ):
        return True
    counts = Counter(symbol for side in goal.terms for symbol in _walk_occurrences(side, set(symbols)))
    return all(counts[symbol] > 1 for symbol in symbols)


def _walk_occurrences(term: Term, symbols: set[Symbol]) -> Iterator[Symbol]:
    if term.op is Op.SYMBOL and term.data in symbols:
        yield term.data
    for argument in term.args[:1] if term.op is Op.NAMED else term.args:
        if not symbols.isdisjoint(argument.free):
            occurrences = _walk_occurrences(argument, symbols)
            yield from (
                symbol for symbol, count in Counter(occurrences).items() for _ in range(min(count, 2))
            )


def is_closed_algebra(goal: Relation) -> bool:
    """Return whether `goal` equates two elementary formulas in the same deterministic scalars."""
    nodes = [*side.walk() for side in goal.terms]
    return (
        goal.sign == "="
        and goal.left.free == goal.right.free
        and all(node.op in _ALGEBRAIC and node.scalar and not node.random for node in nodes)
        and not any(node.args for node in nodes if node.op is Op.SYMBOL)
    )
