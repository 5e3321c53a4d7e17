"""Chooses the declarations that would settle the most steps of a document."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from bvsym.check.results import StepResult, Suggestion, Verdict
from bvsym.check.verdicts import VerdictTable
from bvsym.errors import InputError

_MAX_SUGGESTIONS, _MAX_TRIALS = 12, 6
_SUBJECT = re.compile(r"(?:let|define) (.+?)(?: \\in | \\sim | = |:|$)")

type Trial = Callable[[Sequence[str]], Mapping[int, StepResult]]


def suggest_declarations(table: VerdictTable, run_trial: Trial) -> tuple[Suggestion, ...]:
    """Return declarations that, according to `run_trial`, make no step of `table` an error or open."""

    def is_harmless(suggestions: Sequence[Suggestion]) -> bool:
        try:
            results = run_trial([suggestion.declaration for suggestion in suggestions])
        except InputError:
            return False
        counts = zip(_count_problems(results), _count_problems(table.results), strict=True)
        return all(after <= before for after, before in counts)

    kept: list[Suggestion] = []
    pending = [_rank_candidates(table)]
    for _ in range(_MAX_TRIALS):
        if not pending or not (group := pending.pop()):
            break
        if is_harmless([*kept, *group]):
            kept += group
        elif len(group) > 1:
            pending += [group[len(group) // 2 :], group[: len(group) // 2]]
    return tuple(kept)


def _count_problems(results: Mapping[int, StepResult]) -> tuple[int, ...]:
    """Return the numbers of errors, of certain errors and of open steps."""
    verdicts = [result.verdict for result in results.values()]
    error_count = sum(verdict.fails for verdict in verdicts)
    open_count = sum(verdict.open for verdict in verdicts)
    return error_count, error_count - verdicts.count(Verdict.LIKELY_ERROR), open_count


def _rank_candidates(table: VerdictTable) -> list[Suggestion]:
    """Rank the premises that settle open steps, and then the definitions and properties that proofs assume.

    A bare shape is suggested only for a symbol of a premise, or if no step is open.
    """
    open_steps = {index: result for index, result in sorted(table.results.items()) if result.verdict.open}
    premises = Counter(need for result in open_steps.values() for need in result.needs)
    needed = [
        table.steps[index].interpretations[-1].default_assumptions
        for index in open_steps
        if open_steps[index].needs
    ]
    assumed = [assumptions for _, assumptions in sorted(table.assumptions.items())]
    defaults = Counter(
        assumption.declaration
        for assumptions in (*needed, *assumed)
        for assumption in assumptions
        if assumption.declaration
        and (assumptions in needed or len(open_steps) == len(needed) or any(_rank(assumption.declaration)))
    )
    # Steps may assume different things about one symbol, which can be declared only once.
    chosen: dict[str, Suggestion] = {}
    for declaration, step_count in (*premises.most_common(), *defaults.most_common()):
        subject = match[1] if (match := _SUBJECT.match(declaration)) else declaration
        if subject not in chosen or _rank(declaration) > _rank(chosen[subject].declaration):
            chosen[subject] = Suggestion(declaration, step_count)
    return [*chosen.values()][:_MAX_SUGGESTIONS]


def _rank(declaration: str) -> tuple[bool, bool]:
    """Return whether `declaration` is a definition, and whether it states a property."""
    properties = set(declaration.partition(": ")[2].split(", ")) - {"", "random"}
    return declaration.startswith("define"), bool(properties)
