r"""Prepare a line of working for display, with the part that changed inside `\boxed`."""

from bvsym.prove.explanation.arithmetic import get_factors, get_summands, replace_argument, strip_sign
from bvsym.prove.explanation.move_search import get_operand_indices
from bvsym.terms import build
from bvsym.terms.latex import to_latex
from bvsym.terms.substitution import substitute
from bvsym.terms.term import Op, Term

_POSTFIX_OPS = (Op.POWER, Op.TRANSPOSE, Op.INVERSE, Op.ROOT, Op.ENTRY)


def highlight_change(previous: Term, term: Term) -> Term:
    """Return `term` with its changed subterms boxed, or unchanged if it shares nothing with `previous`."""
    return _highlight_inside(previous, term) or term


def label_identity_sizes(term: Term) -> Term:
    """Print the size of each identity matrix whose trace is taken, since the value depends on it."""
    traces = [node for node in term.walk() if node.op is Op.TRACE and node.args[0].op is Op.IDENTITY]
    sizes = {trace: build.size(trace.args[0].shape.rows) for trace in traces}
    labelled = {t: build.trace(build.named("I_{#1}", t.args[0], size)) for t, size in sizes.items()}
    return substitute(term, labelled) if labelled else term


def _look_alike(left: Term, right: Term) -> bool:
    return left is right or to_latex(left) == to_latex(right)


def _box(term: Term, needs_brackets: bool = False) -> Term:
    return build.named(r"\boxed{(#1)}" if needs_brackets else r"\boxed{#1}", term, term)


def _highlight(previous: Term, term: Term) -> Term:
    return term if _look_alike(previous, term) else _highlight_inside(previous, term) or _box(term)


def _highlight_inside(previous: Term, term: Term) -> Term | None:
    if term.op is Op.ADD:
        return _highlight_summands(get_summands(previous), get_summands(term))
    if term.op is Op.MULTIPLY:
        return _highlight_factors(get_factors(previous), get_factors(term))
    indices = get_operand_indices(term)
    if not indices or (previous.op, previous.data, len(previous.args)) != (
        term.op,
        term.data,
        len(term.args),
    ):
        return None
    for index in indices:
        old, new = previous.args[index], term.args[index]
        is_bracketed = (term.op in _POSTFIX_OPS and index == 0) or term.op in (
            Op.SUM,
            Op.INTEGRAL,
            Op.DERIVATIVE,
        )
        if not _look_alike(old, new):
            needs_brackets = is_bracketed and (
                new.op is Op.ADD or (term.op in _POSTFIX_OPS and bool(new.args))
            )
            term = replace_argument(term, index, _highlight_inside(old, new) or _box(new, needs_brackets))
    return term


def _highlight_summands(previous: list[Term], summands: list[Term]) -> Term | None:
    removed = list(previous)
    changed_indices = []
    for index, summand in enumerate(summands):
        if match := next((old for old in removed if _look_alike(old, summand)), None):
            removed.remove(match)
        else:
            changed_indices.append(index)
    if len(changed_indices) == len(summands) != len(previous):
        return None
    marked = list(summands)
    is_one_to_one = len(removed) == len(changed_indices)
    for position, index in enumerate(changed_indices):
        magnitude = strip_sign(summands[index])
        box = _highlight(strip_sign(removed[position]), magnitude) if is_one_to_one else _box(magnitude)
        if magnitude.op is Op.ADD and box.op is Op.NAMED:
            box = _box(magnitude, needs_brackets=True)
        marked[index] = box if magnitude is summands[index] else build.negate(box)
    return build.add(*marked)


def _highlight_factors(previous: list[Term], factors: list[Term]) -> Term | None:
    ends: tuple[list[Term], list[Term]] = ([], [])
    for end in (0, -1):
        while previous and factors and _look_alike(previous[end], factors[end]):
            previous.pop(end)
            ends[end].append(factors.pop(end))
    if not factors or not any(ends):
        return None
    core = build.multiply(*factors)
    inner = _highlight_inside(previous[0], core) if len(previous) == len(factors) == 1 else None
    return build.multiply(*ends[0], inner or _box(core, core.op is Op.ADD), *reversed(ends[1]))
