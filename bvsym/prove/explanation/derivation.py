"""Derive the form of a term that a textbook would print, with working."""

from collections.abc import Sequence
from dataclasses import dataclass

from bvsym.kernel.verifier import Theorem
from bvsym.prove.explanation.arithmetic import (
    add,
    get_factors,
    get_summands,
    multiply,
    replace_body,
    replace_subterm,
    split_product,
)
from bvsym.prove.explanation.canonical import Equivalence
from bvsym.prove.explanation.context import MoveContext
from bvsym.prove.explanation.move_search import Line, MoveGenerator, MoveGraph, iterate_visible_subterms
from bvsym.prove.explanation.moves import Priority
from bvsym.prove.explanation.moves.linearity import is_constant_under
from bvsym.prove.explanation.normal_form import compute_normal_form, is_unevaluated
from bvsym.prove.explanation.reasons import collect_reasons
from bvsym.prove.explanation.working import MAX_LINES, WorkingFinder, merge_repeated_moves
from bvsym.prove.search import prove
from bvsym.terms import build
from bvsym.terms.claims import Hypothesis, Relation
from bvsym.terms.term import Op, Term

_MAX_ROUNDS = 4
_EXPANSIONS_PER_ROUND = 8
_SHORT_WORKING = 5  # lines
_NORMAL_FORM_PENALTY = 2  # nodes: of two forms of similar size, prefer the one that keeps the author's terms
_OPERATOR_SIZES = {Op.TRACE: 12, Op.SUM: 3, Op.MULTIPLY: 0, Op.TRANSPOSE: 0.25, Op.DIVIDE: 0.5, Op.ADD: 0.5}


@dataclass(frozen=True)
class Derivation:
    """`lines` follow the term and end in `result`. `theorem` states that the two are equal."""

    result: Term
    lines: tuple[Line, ...]
    theorem: Theorem


def evaluate_term(term: Term, hypotheses: Sequence[Hypothesis]) -> Term | None:
    """Return a normal form that is proved equal to `term`, without working. Return None if it is `term`."""
    result = compute_normal_form(term, hypotheses)
    is_new = result is not None and result is not term
    return result if result and is_new and prove(Relation(term, "=", result), hypotheses) else None


def derive(term: Term, hypotheses: Sequence[Hypothesis]) -> Derivation | None:
    """Return the simplest form found for `term`, with working, or None if no other form is found."""
    context = MoveContext((term,), hypotheses)
    generator = MoveGenerator(context)
    lines = merge_repeated_moves(_simplify_inside_out(term, generator)) or _expand_once(term, generator)
    candidates = [(_get_complexity(line.term), line.term) for line in lines[-1:]]
    if normal_form := evaluate_term(term, hypotheses):
        remaining_work, size = _get_complexity(normal_form)
        candidates.append(((remaining_work, size + _NORMAL_FORM_PENALTY), normal_form))
    for _, result in sorted(candidates, key=lambda candidate: candidate[0]):
        is_new = not context.keys.are_equal(term, result, Equivalence.LAYOUT)
        if is_new and (theorem := prove(Relation(term, "=", result), hypotheses)):
            return Derivation(result, tuple(_choose_working(theorem, hypotheses, lines)), theorem)
    return None


def _get_complexity(term: Term) -> tuple[float, float]:
    """Rank a form by the work that remains under its operators, and then by its size."""
    remaining_work = 0.0
    for node in filter(is_unevaluated, term.walk()):
        subterms = {*operand.walk() for operand in node.args[: 2 if node.op is Op.COVARIANCE else 1]}
        remaining_work += sum(bool(subterm.args) and subterm.op is not Op.SYMBOL for subterm in subterms)
        remaining_work += 0.01 if node.op in (Op.EXPECTATION, Op.COVARIANCE) else 5
    return remaining_work, _get_size(term)


def _get_size(term: Term) -> float:
    return sum(
        _OPERATOR_SIZES.get(node.op, 1) + (sum(map(_get_size, node.args[1:])) if node.op is Op.NAMED else 0)
        for node in iterate_visible_subterms(term)
    )


def _expand_once(term: Term, generator: MoveGenerator) -> list[Line]:
    """Return the line of the first expansion in `term`, for a term that is already in its simplest form."""
    moves = generator.get_moves(term)
    expansions = [(path, move) for path, _, move in moves if move.priority is Priority.EXPAND]
    return [Line(replace_subterm(term, path, move.result), move.reason) for path, move in expansions[:1]]


def _simplify_inside_out(term: Term, generator: MoveGenerator) -> list[Line]:
    """Simplify an inner derivative before an outer one, and the summand of a sum before the sum."""
    lines: list[Line] = []

    def simplify_argument(index: int) -> None:
        outer = lines[-1].term if lines else term
        inner_lines = _simplify_inside_out(outer.args[index], generator)
        lines.extend(Line(replace_subterm(outer, [index], line.term), line.reason) for line in inner_lines)

    if term.op is Op.DERIVATIVE and any(node.op is Op.DERIVATIVE for node in term.args[0].walk()):
        simplify_argument(0)
    current = lines[-1].term if lines else term
    if current.op is Op.DERIVATIVE and (total := get_factors(current.args[0])[-1]).op is Op.SUM:
        *scale, _ = get_factors(current.args[0])
        if all(factor.scalar and is_constant_under(current, factor) for factor in scale):
            swapped = replace_body(total, replace_body(current, total.args[0]))
            lines.append(Line(swapped, "differentiate term by term"))
            start = len(lines) - 1
            simplify_argument(0)
            lines[start:] = [Line(multiply(*scale, line.term), line.reason) for line in lines[start:]]
    return lines + _simplify(lines[-1].term if lines else term, generator)


def _simplify(term: Term, generator: MoveGenerator) -> list[Line]:
    """Return moves to the simplest form that a few rounds of search reach. They are not yet proved."""
    lines: list[Line] = []
    for _ in range(_MAX_ROUNDS):
        graph = MoveGraph(generator, term, build.zero(term.shape))
        for _ in range(_EXPANSIONS_PER_ROUND):
            graph.expand_next(float("inf"))
        paths = graph.compute_paths()
        simplest = min(paths, key=_get_complexity)
        if simplest is term:
            break
        lines += (Line(result, move.reason) for result, move in paths[simplest][1])
        term = simplest
    if lines and any(split_product(summand).denominator for summand in get_summands(term)):
        summands = (split_product(summand).build_term() for summand in get_summands(term))
        lines[-1] = lines[-1]._replace(term=add(summands, term.shape))
    return lines


def _choose_working(theorem: Theorem, hypotheses: Sequence[Hypothesis], lines: list[Line]) -> list[Line]:
    """Return the shorter of `lines` and a directed search, if proved; otherwise the facts of `theorem`."""
    term, result = theorem.goal.terms
    finder = WorkingFinder(MoveContext((term, result), hypotheses), theorem.provided)
    is_complete = lines and lines[-1].term is result and finder.find_unproved_line(term, lines) is None
    workings = [lines] if is_complete else []
    if not is_complete or _SHORT_WORKING < len(lines) <= MAX_LINES:
        workings += filter(None, [finder.find_working(term, result)])
    return min(workings, key=len, default=[Line(result, "; ".join(collect_reasons(theorem)))])
