"""The pytest nodes for a document and for each of its steps."""

from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

import pytest

from bvsym.check import FileResult, StepResult, Verdict, check_files
from bvsym.errors import InputError
from bvsym.report.console import sanitize_text
from bvsym.report.verdicts import format_step

# The file that collected each step. A chapter's steps are found in its book too, but become tests once.
_STEP_OWNERS = pytest.StashKey[dict[Hashable, Path]]()


class DocumentFile(pytest.File):
    def collect(self) -> Iterator[StepItem]:
        get_option = self.config.getoption
        try:
            [file] = check_files(
                self.path,
                context=get_option("bvsym_context"),
                inline=get_option("bvsym_inline"),
                root=get_option("bvsym_root"),
            ).files
        except InputError as error:
            raise self.CollectError(sanitize_text(str(error))) from error
        if file.error:
            raise self.CollectError(sanitize_text(file.error))
        owners = self.config.stash.setdefault(_STEP_OWNERS, {})
        for step in file.steps:
            is_claim = step.verdict.holds or step.verdict.fails or step.verdict.open
            if is_claim and owners.setdefault((step.position, step.verdict), self.path) == self.path:
                position = step.position._replace(path=Path(step.position.path).name)
                name = str(position).removeprefix(f"{self.path.name}:").replace("cell ", "cell")
                yield StepItem.from_parent(self, name=sanitize_text(name), step=step, file=file)


class StepItem(pytest.Item):
    def __init__(self, *, step: StepResult, file: FileResult, **node: Any) -> None:
        super().__init__(**node)
        self.step, self._file = step, file
        self.funcargs: dict[str, object] = {}  # some plug-ins, such as pytest-lsp, fail on an item without it
        get_option = self.config.getoption
        is_allowed = step.verdict is Verdict.LIKELY_ERROR and get_option("bvsym_allow_likely")
        if (step.verdict.open or is_allowed) and get_option("bvsym_allow_open"):
            self.add_marker(pytest.mark.skip(reason=step.verdict.value))

    def runtest(self) -> None:
        if not self.step.verdict.holds:
            pytest.fail("\n".join(row.plain for row in format_step(self.step, self._file)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return Path(self.step.position.path), self.step.position.line - 1, f"step {self.name}"
