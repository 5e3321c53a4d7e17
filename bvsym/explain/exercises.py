"""Generate exercises and answer keys: hidden steps to fill in, or one planted mistake to find."""

import random
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal, get_args

from bvsym.check import Checker, FileResult, StepResult, Verdict
from bvsym.check.checker import Declarations, Paths
from bvsym.errors import InputError
from bvsym.explain.builder import BRACE_CAPTION, WalkthroughBuilder
from bvsym.explain.documents import Chapter, build_walkthrough, load_lesson_chapters
from bvsym.explain.model import (
    AnswerSpace,
    Block,
    Derivation,
    Givens,
    Math,
    NotebookCell,
    Paragraph,
    Row,
    Text,
)
from bvsym.explain.planted_mistakes import PlantedMistake, generate_mistakes
from bvsym.explain.step_references import is_claim
from bvsym.explain.walkthrough import Walkthrough

type ExerciseKind = Literal["hide", "mistake"]

_MAX_ATTEMPTS = 30


@dataclass(frozen=True)
class Exercise:
    """An exercise sheet and its key. The markup of `sheet` contains no verdict, reason or answer."""

    sheet: Walkthrough
    key: Walkthrough


def make_exercise(
    path: str | Path | None = None,
    *,
    kind: ExerciseKind = "hide",
    lesson: str = "lecture",
    steps: Collection[int] = (),
    seed: int = 0,
    context: Paths = (),
    declare: Declarations = (),
    root: str | Path | None = None,
) -> Exercise:
    """Make an exercise on the file at `path`, or on the bundled `lesson` if `path` is None.

    `steps` are the numbers of the steps to hide, or of those among which to plant the mistake. Without them,
    `seed` chooses.
    """
    if kind not in get_args(ExerciseKind.__value__):
        raise InputError(f"argument `kind` must be 'hide' or 'mistake', not {kind!r}")
    chapters = (
        load_lesson_chapters(lesson) if path is None else [Chapter.from_file(path, context, declare, root)]
    )
    checker = Checker(evidence=True)  # it caches verdicts, so only a changed step is checked again
    original = build_walkthrough(
        chapters, WalkthroughBuilder(kind == "hide", checker), ["Exercises on bias and variance"]
    )
    proved_numbers = [
        row.number for row in original.steps if row.number and row.verdict and row.verdict.holds
    ]
    if not proved_numbers:
        raise InputError("an exercise needs a proved step, and there is none; `bvsym check` shows why")
    if invalid_numbers := sorted(set(steps) - set(proved_numbers)):
        raise InputError(
            f"step {invalid_numbers[0]} is not a proved step; the walkthrough shows the steps' numbers"
        )
    if kind == "hide":
        return _make_fill_in_exercise(
            original, set(steps) or _choose_hidden_steps(original, random.Random(seed))
        )
    return _make_mistake_exercise(
        chapters, original, checker, set(steps or proved_numbers), random.Random(seed)
    )


def _make_fill_in_exercise(original: Walkthrough, hidden: Collection[int]) -> Exercise:
    task = "Fill in each blank, and say why the step holds and which assumptions it needs."
    answers = f"The blanks are at {_format_step_numbers(hidden)}, marked “answer” below."
    return Exercise(_build_sheet(original, [task], hidden), _build_key(original, [answers], hidden, "answer"))


def _choose_hidden_steps(walkthrough: Walkthrough, rng: random.Random) -> set[int]:
    """Choose one step of each chain, preferring a middle step because the next row gives the student a
    target.
    """
    middles, ends = [], []
    for block in walkthrough.blocks:
        if isinstance(block, Derivation) and block.caption != BRACE_CAPTION:
            proved_numbers = [
                row.number for row in block.rows if row.number and row.verdict and row.verdict.holds
            ]
            middles += [rng.choice(proved_numbers[:-1])] if len(proved_numbers) > 1 else []
            ends += proved_numbers
    return set(middles or ends)


def _make_mistake_exercise(
    chapters: Sequence[Chapter],
    original: Walkthrough,
    checker: Checker,
    allowed: set[int],
    rng: random.Random,
) -> Exercise:
    results = original.report.files
    claims = [(index, step) for index, result in enumerate(results) for step in _get_claims(result)]
    candidates = [
        (number, index, mistake)
        for number, (index, step) in enumerate(claims, 1)
        if number in allowed
        for mistake in generate_mistakes(chapters[index].document, step)
    ]
    # Weighted so that each kind of mistake is equally likely, although signs far outnumber the other kinds.
    kind_counts = Counter(mistake.description for _, _, mistake in candidates)
    candidates.sort(key=lambda candidate: rng.expovariate(1 / kind_counts[candidate[2].description]))
    for number, index, mistake in islice(candidates, _MAX_ATTEMPTS):
        document = mistake.apply(chapters[index].document)
        [after] = checker.check_documents([document])
        if _breaks_only_target(_get_claims(results[index]), _get_claims(after), claims[number - 1][1]):
            changed = [*chapters[:index], replace(chapters[index], document=document), *chapters[index + 1 :]]
            planted = build_walkthrough(changed, WalkthroughBuilder(checker=checker), original.title)
            return _assemble_mistake_exercise(planted, original, number, mistake)
    raise InputError(
        "no mistake could be planted that the checker refutes; "
        "declare the symbols (`bvsym check --suggest` proposes how), or choose other steps"
    )


def _get_claims(result: FileResult) -> list[StepResult]:
    return [step for step in result.steps if is_claim(step)]


def _breaks_only_target(
    before: Sequence[StepResult], after: Sequence[StepResult], target: StepResult
) -> bool:
    """Return whether `target` becomes refuted, and no other verdict changes but that of the next step."""
    if len(before) != len(after):
        return False
    changed = [
        index
        for index, (old, new) in enumerate(zip(before, after, strict=True))
        if old.verdict != new.verdict
    ]
    first = next(index for index, step in enumerate(before) if step is target)
    return changed in ([first], [first, first + 1]) and all(
        after[k].verdict is Verdict.REFUTED for k in changed
    )


def _assemble_mistake_exercise(
    planted: Walkthrough, original: Walkthrough, number: int, mistake: PlantedMistake
) -> Exercise:
    right = next(row for row in original.steps if row.number == number)
    task = "One line below has been changed, and is now wrong. Find it, show that it is wrong, and repair it."
    answer: list[str | Math] = [
        f"The mistake is in step {number}: {mistake.description}. It should read ",
        Math(f"{right.sign} {right.right}"),
        ".",
    ]
    if planted.counts[Verdict.REFUTED] > original.counts[Verdict.REFUTED] + 1:
        excuse = [Paragraph(["This step fails only because it starts from the wrong line."])]
        planted = _replace_rows(planted, {number + 1}, details=excuse, caused_by=number)
    if any(verdict.fails for verdict in original.counts):
        task += " The notes had mistakes of their own before, which count too."
    sheet = _build_sheet(planted, [task], ())
    spaces = map(AnswerSpace, ("The wrong step, and values that show it:", "The repaired step:"))
    return Exercise(
        replace(sheet, blocks=[*sheet.blocks, *spaces]), _build_key(planted, answer, {number}, "the mistake")
    )


def _build_sheet(walkthrough: Walkthrough, task: Text, hidden: Collection[int]) -> Walkthrough:
    blocks: list[Block] = [Paragraph(task, "Exercise.")]
    follows_blank = False
    for block in walkthrough.blocks:
        if isinstance(block, Derivation):
            if block.caption != BRACE_CAPTION:
                follows_blank = any(row.number in hidden for row in block.rows)
            elif follows_blank:  # a brace quotes part of the line that it stands under
                continue
            rows = [
                Row(row.sign, None, number=row.number, tags=row.tags)
                if row.number in hidden
                else Row(row.sign, row.right, row.remark, row.number, row.tags)
                for row in block.rows
            ]
            blocks.append(replace(block, rows=rows))
            blocks += (AnswerSpace(f"Why step {row.number} holds:") for row in rows if row.right is None)
        elif isinstance(block, Givens):
            blocks.append(Givens([replace(item, name="", needed_by=(), details=()) for item in block.items]))
        elif not isinstance(block, NotebookCell):
            blocks.append(block)
    return replace(walkthrough, blocks=blocks)


def _build_key(walkthrough: Walkthrough, answer: Text, flagged: Collection[int], flag: str) -> Walkthrough:
    blocks = [Paragraph(answer, "Key."), *_replace_rows(walkthrough, flagged, flag=flag).blocks]
    return replace(walkthrough, title=(*walkthrough.title, ": answer key"), blocks=blocks)


def _replace_rows(walkthrough: Walkthrough, numbers: Collection[int], **changes: Any) -> Walkthrough:
    blocks = [
        replace(block, rows=[replace(row, **changes) if row.number in numbers else row for row in block.rows])
        if isinstance(block, Derivation)
        else block
        for block in walkthrough.blocks
    ]
    return replace(walkthrough, blocks=blocks)


def _format_step_numbers(numbers: Collection[int]) -> str:
    return f"step{'s' * (len(numbers) > 1)} {', '.join(map(str, sorted(numbers)))}"
