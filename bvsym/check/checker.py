"""The entry points that check files, strings and single steps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from bvsym import refute
from bvsym.check.cache import ResultCache
from bvsym.check.document_check import DocumentCheck, Options
from bvsym.check.loading import Target, exclude_named_chapters, load_paths, load_text
from bvsym.check.results import FileResult, Report, StepResult
from bvsym.check.scheduler import Progress, run_tasks
from bvsym.documents import read_context
from bvsym.documents.files import Buffers
from bvsym.documents.model import Document
from bvsym.errors import InputError

type Paths = str | Path | Iterable[str | Path]
type Declarations = str | Iterable[str]


class Checker:
    """Checks under fixed options. It stores its results, so a second run solves only the steps that changed.

    `context` names files of declarations, and `declare` gives declarations as text. No file outside `root` is
    read unless it is named. `inline` checks the formulas inside sentences too. `evidence` keeps the theorems
    and counterexamples, and uses one process. `progress` is called with the number of finished steps of a
    single document, or else of finished documents, and with their total.
    """

    def __init__(
        self,
        *,
        context: Paths = (),
        declare: Declarations = (),
        inline: bool = False,
        suggest: bool = False,
        evidence: bool = False,
        jobs: int | None = None,
        root: str | Path | None = None,
        progress: Progress | None = None,
    ) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(f"the number of jobs must be at least 1, not {jobs}")
        self._context, self._declare = to_path_list(context), to_declaration_list(declare)
        self._options = Options(inline, suggest, evidence, 1 if evidence else jobs)
        self._root = None if root is None else Path(root)
        self._caches: defaultdict[str, ResultCache] = defaultdict(ResultCache)
        self.progress = progress
        self.solved_count = 0  # the steps of the last run that had no stored result

    def files(self, paths: Paths, buffers: Buffers = frozendict()) -> Report:
        """Check files, and the documents in directories. `buffers` maps paths to their unsaved text."""
        return Report(tuple(self.iterate_files(paths, buffers)))

    def iterate_files(self, paths: Paths, buffers: Buffers = frozendict()) -> Iterator[FileResult]:
        """Yield the results of `files` one by one. A file that fails has an `error`, and affects no other."""
        context = read_context(self._context, self._declare, root=self._root, buffers=buffers)
        return self._check(
            exclude_named_chapters([*load_paths(to_path_list(paths), context, self._root, buffers)])
        )

    def preview_lines(self, path: Path, lines: range, buffers: Buffers = frozendict()) -> FileResult:
        """Check only the displays on `lines` of `path`, for a quick answer to an edit.

        The verdicts are provisional, since steps of other displays are not available as premises.
        """
        context = read_context(self._context, self._declare, root=self._root, buffers=buffers)
        [entry] = load_paths([path], context, self._root, buffers)
        if isinstance(entry, FileResult):
            return entry
        return DocumentCheck(entry, self._options, self._caches[entry.path], self.progress).preview_lines(
            lines
        )

    def text(self, text: str, format: Literal["latex", "markdown"] = "latex") -> FileResult:
        """Check the document `text`. Raises InputError where a file would have an `error`."""
        context = read_context(self._context, self._declare, root=self._root)
        [result] = self._check([load_text(text, format, context, self._root)])
        if result.error:
            raise InputError(result.error)
        return result

    def check_documents(self, documents: Sequence[Document]) -> tuple[FileResult, ...]:
        """Check `documents` that are already parsed. Their repairs have no source edits."""
        return tuple(self._check([*map(Target, documents)]))

    def _check(self, entries: Sequence[Target | FileResult]) -> Iterator[FileResult]:
        targets = [entry for entry in entries if isinstance(entry, Target)]
        is_single = len(targets) == 1
        options = self._options if is_single else replace(self._options, jobs=1)
        progress = self.progress if is_single else None
        checks = [DocumentCheck(target, options, self._caches[target.path], progress) for target in targets]
        outputs = run_tasks(_run_check, checks, self._options.jobs)
        self.solved_count = 0
        for count, entry in enumerate(entries, 1):
            if isinstance(entry, Target):
                entry, cache = next(outputs)
                self._caches[entry.path] = cache
                self.solved_count += cache.miss_count
            if self.progress and not is_single:
                self.progress(count, len(entries))
            yield entry


def _run_check(check: DocumentCheck) -> tuple[FileResult, ResultCache]:
    return check.run(), check.cache


def check_files(
    paths: Paths,
    *,
    context: Paths = (),
    declare: Declarations = (),
    inline: bool = False,
    suggest: bool = False,
    evidence: bool = False,
    jobs: int | None = None,
    root: str | Path | None = None,
) -> Report:
    """Check every step of the files and directories `paths`. The options are those of `Checker`."""
    checker = Checker(
        context=context,
        declare=declare,
        inline=inline,
        suggest=suggest,
        evidence=evidence,
        jobs=jobs,
        root=root,
    )
    return checker.files(paths)


def check_text(
    text: str,
    *,
    format: Literal["latex", "markdown"] = "latex",
    context: Paths = (),
    declare: Declarations = (),
    inline: bool = False,
    suggest: bool = False,
    evidence: bool = False,
) -> FileResult:
    """Check every step of the document `text`."""
    checker = Checker(context=context, declare=declare, inline=inline, suggest=suggest, evidence=evidence)
    return checker.text(text, format)


def check_document(
    document: Document, *, inline: bool = False, suggest: bool = False, evidence: bool = False
) -> FileResult:
    """Check every step of a `document` that is already parsed."""
    return Checker(inline=inline, suggest=suggest, evidence=evidence).check_documents([document])[0]


def check_step(latex: str, declare: Declarations = (), *, context: Paths = ()) -> StepResult:
    """Check one relation, such as `H^2 = H`, and keep the evidence."""
    result = check_text(f"\\[{latex}\n\\]", context=context, declare=declare, evidence=True)
    steps = [step for step in result.steps if not step.brace]
    if len(steps) != 1:
        raise InputError(f"expected one relation, but found {len(steps)}; check_text takes any number")
    return steps[0]


def counterexample_without(step: StepResult, label: str) -> refute.Counterexample | None:
    """Return a counterexample to `step` without the hypothesis `label`, one of its `uses`."""
    if step.evidence is None:
        raise InputError("this step has no evidence: it is no claim, or was checked without evidence=True")
    kept = [hypothesis for hypothesis in step.evidence.hypotheses if hypothesis.label != label]
    return refute.find_counterexample(step.evidence.goal, kept)


def to_path_list(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def to_declaration_list(declare: Declarations) -> list[str]:
    """Split `declare` into declarations, one per non-blank line."""
    texts = [declare] if isinstance(declare, str) else declare
    return [line.strip() for text in texts for line in text.splitlines() if line.strip()]
