"""The results of a check as plain data, with their JSON form and exit status."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

lazy import sympy

from bvsym.documents.model import Notice, Position
from bvsym.elaboration.steps import Step
from bvsym.formatting.html import StepView, format_file, format_steps
from bvsym.prove import Theorem
from bvsym.refute import Counterexample
from bvsym.terms.claims import Claim, Hypothesis
lazy from bvsym.check.sympy_export import to_sympy


class Verdict(StrEnum):
    PROVED = "proved"
    CONDITIONAL = "conditional"
    REFUTED = "refuted"
    ILL_FORMED = "ill-formed"
    LIKELY_ERROR = "likely-error"
    NEEDS_ASSUMPTION = "needs-assumption"
    UNDECIDED = "undecided"
    UNREADABLE = "unreadable"
    DEFINED = "defined"
    ASSUMED = "assumed"
    SKIPPED = "skipped"

    @property
    def holds(self) -> bool:
        return self in (Verdict.PROVED, Verdict.CONDITIONAL)

    @property
    def fails(self) -> bool:
        return self in (Verdict.REFUTED, Verdict.ILL_FORMED, Verdict.LIKELY_ERROR)

    @property
    def mark(self) -> str:
        """One character that tells the kinds of verdict apart without colour."""
        return "✓" if self.holds else "✗" if self.fails else "?" if self.open else "·"

    @property
    def open(self) -> bool:
        return self in (Verdict.NEEDS_ASSUMPTION, Verdict.UNDECIDED, Verdict.UNREADABLE)


class Cause(StrEnum):
    """Why a step is open. Each value completes the phrase "steps that ..."."""

    UNREADABLE = "use notation that was not understood"
    UNDEFINED_SYMBOL = "depend on a symbol whose definition was not found"
    MISSING_PREMISE = "need a premise that was not found in the text"
    UNKNOWN_SHAPES = "need the shapes of their symbols"
    UNSUPPORTED = "use an operator about which little is known"
    BUDGET = "were neither proved nor refuted within the budget"


@dataclass(frozen=True)
class Edit:
    """A replacement of the text `old` by `new`, starting at `line` and `column` of `file`."""

    file: str
    line: int
    column: int
    old: str
    new: str

    def apply(self, text: str) -> str:
        """Return `text`, the content of `file`, with the replacement made."""
        start = sum(len(line) + 1 for line in text.split("\n")[: self.line - 1]) + self.column - 1
        return text[:start] + self.new + text[start + len(self.old) :]

    def describe(self) -> str:
        old, new = (f"`{' '.join(text.split())}`" for text in (self.old, self.new))
        return (
            f"insert {new}" if not self.old else f"replace {old} with {new}" if self.new else f"delete {old}"
        )


@dataclass(frozen=True)
class Repair:
    """A change after which the step is proved. `reading` is the changed step as LaTeX.

    `edit` makes the change in the author's source. If the step itself is unchanged, `declaration` is the
    line that it lacks.
    """

    description: str
    reading: str
    declaration: str = ""
    edit: Edit | None = None


@dataclass(frozen=True)
class Evidence:
    """The objects behind a verdict.

    `hypotheses` are all that were available, except the earlier proved steps, which follow from them.
    """

    goal: Claim
    hypotheses: tuple[Hypothesis, ...]
    theorem: Theorem | None = None
    counterexample: Counterexample | None = None


@dataclass(frozen=True)
class StepResult:
    """`position` is that of the relation sign, and `source` the author's line there.

    `counterexample` maps names to exact values, as text or nested lists of text; `left` and `right` are the
    values of the sides there. `flaw` is the position of an unreadable token. `needs` are declarations that
    would prove an open step, and `cause` classifies it.

    `reasons` say why a mistake is likely. `caused_by` is the line of the wrong row if the step fails only
    because of that row. `result_stands` says whether the end of the chain is right despite the mistake, if
    that is known. `written` is the step as the author wrote it, and `display` the start of the display that
    holds it. `evidence` is kept on request.
    """

    position: Position
    verdict: Verdict
    reading: str = ""
    message: str = ""
    uses: tuple[str, ...] = ()
    provided: tuple[str, ...] = ()
    counterexample: Mapping[str, Any] | None = None
    left: Any = None
    right: Any = None
    repair: Repair | None = None
    needs: tuple[str, ...] = ()
    brace: bool = False
    source: str = ""
    flaw: Position | None = None
    cause: Cause | None = None
    reasons: tuple[str, ...] = ()
    caused_by: int | None = None
    result_stands: bool | None = None
    display: Position | None = field(default=None, compare=False, repr=False)
    written: Step | None = field(default=None, compare=False, repr=False)
    evidence: Evidence | None = field(default=None, compare=False, repr=False)

    def to_sympy(self) -> sympy.Basic | None:
        """The step as an unevaluated SymPy relation, or None where SymPy cannot hold it."""
        return (
            to_sympy(self.written.interpretations[0].goal)
            if self.written and self.written.interpretations
            else None
        )

    def _repr_html_(self) -> str:
        return format_steps([_build_view(self)])

    def to_json(self) -> dict[str, Any]:
        repair = self.repair and {key: value for key, value in asdict(self.repair).items() if value}
        optional = {
            "left": self.left,
            "right": self.right,
            "repair": repair,
            "needs": list(self.needs) or None,
            "evidence": list(self.reasons) or None,
            "caused_by": self.caused_by,
            "result_stands": self.result_stands,
            "cause": self.cause and self.cause.name.lower().replace("_", "-"),
            "brace": self.brace or None,
            "flaw": self.flaw and _position_to_json(self.flaw),
        }
        return {
            **_position_to_json(self.position),
            "verdict": self.verdict.value,
            "reading": self.reading,
            "uses": list(self.uses),
            "provided": list(self.provided),
            "counterexample": None if self.counterexample is None else dict(self.counterexample),
            "message": self.message,
            **{key: value for key, value in optional.items() if value is not None},
        }


@dataclass(frozen=True)
class Suggestion:
    """A declaration to paste, and how many open steps it helps to settle."""

    declaration: str
    steps: int


@dataclass(frozen=True)
class FileResult:
    """A file that fails has an `error` and no steps. `inferred` is what was taken from its text."""

    path: str
    steps: tuple[StepResult, ...] = ()
    error: str | None = None
    notices: tuple[Notice, ...] = ()
    inferred: tuple[Notice, ...] = ()
    suggestions: tuple[Suggestion, ...] = ()
    includes: tuple[str, ...] = ()

    @property
    def counts(self) -> Counter[Verdict]:
        return Counter(step.verdict for step in self.steps)

    def to_json(self) -> dict[str, Any]:
        optional = {
            "error": self.error,
            "notices": _notices_to_json(self.notices),
            "inferred": _notices_to_json(self.inferred),
            "suggestions": [vars(suggestion) for suggestion in self.suggestions],
        }
        kept = {key: value for key, value in optional.items() if value}
        return {"path": self.path, "steps": [step.to_json() for step in self.steps], **kept}

    def _repr_html_(self) -> str:
        notices = (notice.message for notice in self.notices)
        return format_file(self.path, self.error, notices, [*map(_build_view, self.steps)])


@dataclass(frozen=True)
class Report:
    """The files in the order in which they were given."""

    files: tuple[FileResult, ...]

    @property
    def steps(self) -> tuple[StepResult, ...]:
        return tuple(step for file in self.files for step in file.steps)

    @property
    def counts(self) -> Counter[Verdict]:
        return Counter(step.verdict for step in self.steps)

    def status(self, allow_open: bool = False, allow_likely: bool = False, allow_empty: bool = False) -> int:
        """Return 2 if a file fails, 1 if a step does, 3 if one is open or there is none, and else 0.

        With `allow_likely`, a likely error counts as an open step. `allow_empty` accepts having no step.
        """
        verdicts = {
            Verdict.UNDECIDED if allow_likely and v is Verdict.LIKELY_ERROR else v for v in self.counts
        }
        if any(file.error for file in self.files):
            return 2
        if any(verdict.fails for verdict in verdicts):
            return 1
        unsettled = not (verdicts or allow_empty) or any(verdict.open for verdict in verdicts)
        return 3 if unsettled and not allow_open else 0

    def to_json(self) -> dict[str, Any]:
        summary = {verdict.value: count for verdict, count in self.counts.items()}
        return {"files": [file.to_json() for file in self.files], "summary": summary}

    def _repr_html_(self) -> str:
        return "".join(file._repr_html_() for file in self.files)


def _build_view(step: StepResult) -> StepView:
    return StepView(step.to_json(), step.verdict.mark, bool(step.written and step.written.interpretations))


def _position_to_json(position: Position) -> dict[str, Any]:
    cell = {} if position.cell is None else {"cell": position.cell}
    return {"file": position.path, "line": position.line, "column": position.column, **cell}


def _notices_to_json(notices: Iterable[Notice]) -> list[dict[str, Any]]:
    return [{**_position_to_json(notice.position), "message": notice.message} for notice in notices]
