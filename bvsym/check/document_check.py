"""Checks one document: elaborates it, checks its segments, and adds source edits and suggestions."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from bvsym.check.cache import ResultCache
from bvsym.check.consistency import require_consistent
from bvsym.check.diagnosis.edit_verification import find_edits
from bvsym.check.diagnosis.suggestions import suggest_declarations
from bvsym.check.loading import Target, build_error_result
from bvsym.check.results import FileResult, StepResult
from bvsym.check.scheduler import Progress, run_tasks
from bvsym.check.segments import Segment, select_with_dependencies, split_segments
from bvsym.check.verdicts import VerdictTable
from bvsym.documents import read_context
from bvsym.documents.model import Display, Notice, Position
from bvsym.elaboration import elaborate_document
from bvsym.elaboration.steps import Step
from bvsym.errors import WorkerError

_ALLOCATIONS_PER_COLLECTION = 100_000


@dataclass(frozen=True)
class Options:
    """The options of `Checker` that apply to each document."""

    inline: bool = False
    suggest: bool = False
    evidence: bool = False
    jobs: int | None = None


@dataclass
class DocumentCheck:
    """The check of `target`, which reads from and adds to `cache`."""

    target: Target
    options: Options
    cache: ResultCache
    progress: Progress | None = None
    _resolved_paths: dict[str, Path] = field(default_factory=dict)

    def run(self) -> FileResult:
        document = self.target.document
        files = tuple(map(str, (*document.includes, *document.dependencies)))
        if self.target.chapter:
            files += (document.path,)
        self.cache.start_run()
        try:
            with _defer_garbage_collection():
                result = self._check()
        except WorkerError:
            raise
        except Exception as error:
            result = build_error_result(self.target.path, error)
        self.cache.finish_run()
        return replace(result, includes=files)

    def preview_lines(self, lines: range) -> FileResult:
        """Check only the displays on `lines` of the target's file, and find no source edits."""
        document, path = self.target.document, self._resolve_path(self.target.path)
        blocks = {
            index
            for index, block in enumerate(document.blocks)
            if isinstance(block, Display)
            and self._resolve_path(block.position.path) == path
            and block.position.line < lines.stop
            and document.sources[block.position.path, None].get_position(block.span[1]).line >= lines.start
        }
        steps = elaborate_document(document, self.options.inline, blocks).steps if blocks else ()
        selected = {index: step for index, step in enumerate(steps) if step.block in blocks}
        results = Segment(VerdictTable(selected), self.cache, False).check(self.progress).table.results
        return FileResult(self.target.path, tuple(self._add_source(results[index]) for index in selected))

    def _check(self) -> FileResult:
        document = self.target.document
        elaborated = elaborate_document(document, self.options.inline)
        for hypotheses in elaborated.declared:
            require_consistent(hypotheses)
        merged = self._check_steps(elaborated.steps)
        table = merged.table
        self._add_edits(elaborated.steps, merged)
        results = [table.results[index] for index in sorted(table.results)]
        inferred = {
            assumption.text: Notice(assumption.text, table.steps[index].position)
            for index, assumptions in sorted(table.inferred.items(), reverse=True)
            if self._is_reported(table.steps[index].position)
            for assumption in reversed(assumptions)
        }
        notices = (block for block in document.blocks if isinstance(block, Notice))
        return FileResult(
            self.target.path,
            tuple(self._add_source(result) for result in results if self._is_reported(result.position)),
            notices=tuple(notice for notice in notices if self._is_reported(notice.position)),
            inferred=tuple(sorted(inferred.values(), key=lambda notice: notice.position.line)),
            suggestions=suggest_declarations(table, self._try_declarations) if self.options.suggest else (),
        )

    def _add_source(self, result: StepResult) -> StepResult:
        document = self.target.document
        block = result.written and document.blocks[result.written.block]
        display = block.position if isinstance(block, Display) else None
        return replace(result, source=document.get_line(result.flaw or result.position), display=display)

    def _resolve_path(self, path: str) -> Path:
        if path not in self._resolved_paths:
            self._resolved_paths[path] = Path(path).resolve()
        return self._resolved_paths[path]

    def _is_reported(self, position: Position) -> bool:
        target, path = self.target, self._resolve_path(position.path)
        return path not in target.excluded and (not target.chapter or path in target.parts)

    def _check_steps(self, steps: Sequence[Step]) -> Segment:
        """Check the reported `steps` and their premises, and return all the results as one segment."""
        options = self.options
        reported = (index for index, step in enumerate(steps) if self._is_reported(step.position))
        selected = select_with_dependencies(steps, reported)
        merged = Segment(VerdictTable(selected, options.evidence), self.cache, options.suggest)
        # Evidence and stored results stay in this process.
        if (
            options.jobs == 1
            or options.evidence
            or self.cache
            or len(parts := [*split_segments(selected)]) < 2
        ):
            return merged.check(self.progress)
        segments = [Segment(VerdictTable(part), ResultCache(), options.suggest) for part in parts]
        for segment in run_tasks(Segment.check, segments, options.jobs):
            merged.table.results |= segment.table.results
            merged.table.assumptions |= segment.table.assumptions
            merged.table.inferred |= segment.table.inferred
            merged.mistakes.corrections |= segment.mistakes.corrections
            self.cache.merge(segment.cache)
            if self.progress:
                self.progress(len(merged.table.results), len(selected))
        return merged

    def _add_edits(self, steps: Sequence[Step], segment: Segment) -> None:
        if not (reload := self.target.reload):
            return

        def elaborate(texts: Mapping[str, str], blocks: frozenset[int]) -> Sequence[Step]:
            return elaborate_document(reload(texts), self.options.inline, blocks).steps

        results = segment.table.results
        for index, edit in find_edits(
            self.target.document, steps, segment.mistakes.corrections, elaborate
        ).items():
            if repair := results[index].repair:
                results[index] = replace(results[index], repair=replace(repair, edit=edit))

    def _try_declarations(self, declarations: Sequence[str]) -> Mapping[int, StepResult]:
        """Return the results after `declarations` are put at the top of the document."""
        document = self.target.document
        blocks = read_context((), declarations).blocks + document.blocks
        elaborated = elaborate_document(replace(document, blocks=blocks), self.options.inline)
        for hypotheses in elaborated.declared:
            require_consistent(hypotheses)
        trial = replace(self, options=replace(self.options, suggest=False), progress=None)
        return trial._check_steps(elaborated.steps).table.results


@contextmanager
def _defer_garbage_collection() -> Iterator[None]:
    """Collect cycles rarely: a check allocates millions of objects, and few of them form cycles."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
