"""Verify the lecture: its theorems, its table of bias and variance, and the errata of printed versions."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from sympy import Expr

from bvsym.check import FileResult, Report, StepResult, Verdict, check_files
from bvsym.lessons.catalog import Lesson, load_lessons
from bvsym.lessons.sympy_derivations import SympyDerivation, derive_all
from bvsym.problem import Problem, Quantity, Values, parse_expression
from bvsym.simulate import simulate_values
from bvsym.values import exact_values

TARGET, SAMPLE_SIZE = "sin(pi*x)", 2
COLUMNS = ("bias", "variance", "expected_error")

# The table as textbooks print it, to be compared with the exact values.
_PRINTED_VALUES = {"M0": {"bias": "0.50", "variance": "0.25"}, "M1": {"bias": "0.21", "variance": "1.69"}}

# A 95% interval misses one time in twenty; three times its width is missed only if something is wrong.
_TOLERANCE_FACTOR = 3


@dataclass(frozen=True)
class Statement:
    """A chain of steps in one of the bundled documents."""

    caption: str
    steps: tuple[StepResult, ...]

    @property
    def verdict(self) -> Verdict:
        """The verdict of the weakest step."""
        verdicts = [step.verdict for step in self.steps] or [Verdict.UNDECIDED]
        return max(verdicts, key=lambda verdict: (verdict.fails, verdict.open, verdict is not Verdict.PROVED))

    @property
    def latex(self) -> str:
        """The relation between the first and the last side."""
        written = [step.written for step in self.steps if step.written]
        sign = next((step.sign for step in written if step.sign != "="), "=")
        return f"{written[0].left} {sign} {written[-1].right}" if written else ""

    def to_json(self) -> dict[str, Any]:
        steps = [step.to_json() for step in self.steps]
        return {"caption": self.caption, "latex": self.latex, "verdict": self.verdict.value, "steps": steps}


@dataclass(frozen=True)
class ModelValues:
    """The exact and simulated values of one model."""

    name: str
    exact: Values
    simulated: Values

    def check_agreement(self, quantity: str) -> bool:
        exact, simulated = self.exact.quantities[quantity], self.simulated.quantities[quantity]
        if exact.error is None or simulated.error is None:
            return False
        return abs(float(exact) - float(simulated)) <= _TOLERANCE_FACTOR * float(simulated.error) + float(
            exact.error
        )


@dataclass(frozen=True)
class Misprint:
    """A printed value that differs from the exact value rounded to the same number of decimals."""

    model: str
    quantity: str
    printed: str
    rounded: str


@dataclass(frozen=True)
class Lecture:
    proofs: Report
    theorems: tuple[Statement, ...]
    models: tuple[ModelValues, ...]
    errata: tuple[Statement, ...]
    misprints: tuple[Misprint, ...]
    sympy_derivations: tuple[SympyDerivation, ...]

    @property
    def target(self) -> Expr:
        return parse_expression(TARGET)

    @property
    def agrees(self) -> bool:
        return all(model.check_agreement(quantity) for model in self.models for quantity in COLUMNS)

    def get_exit_status(self) -> int:
        """Return the exit status of a check in which the errata must fail and the cross-checks agree."""
        statuses = {self.proofs.status(), 0 if self.agrees else 1}
        statuses |= {0 if derivation.holds else 1 for derivation in self.sympy_derivations}
        statuses |= {
            1 if erratum.verdict.holds else 0 if erratum.verdict.fails else 3 for erratum in self.errata
        }
        return next(status for status in (2, 1, 3, 0) if status in statuses)

    def to_json(self) -> dict[str, Any]:
        models = {
            model.name: {
                "exact": model.exact.to_json(),
                "simulated": model.simulated.to_json(),
                "agrees": all(map(model.check_agreement, COLUMNS)),
            }
            for model in self.models
        }
        return {
            **self.proofs.to_json(),
            "theorems": [theorem.to_json() for theorem in self.theorems],
            "models": models,
            "slips": [erratum.to_json() for erratum in self.errata],
            "misprints": [vars(misprint) for misprint in self.misprints],
            "sympy": [
                {
                    "caption": derivation.caption,
                    "holds": derivation.holds,
                    "steps": [
                        {"latex": latex, "reason": reason}
                        for latex, (reason, _) in zip(
                            derivation.format_sides(), derivation.steps, strict=True
                        )
                    ],
                }
                for derivation in self.sympy_derivations
            ],
        }


def run_lecture(seed: int = 0) -> Lecture:
    """Check the bundled proofs, compute the M0/M1 table exactly, and simulate it with `seed`."""
    selected_lessons = [lesson for lesson in load_lessons() if lesson.part in ("lecture", "slips")]
    checked = list(
        zip(
            selected_lessons,
            check_files([lesson.path for lesson in selected_lessons], jobs=1).files,
            strict=True,
        )
    )
    statements = {
        part: tuple(
            statement
            for lesson, file in checked
            if lesson.part == part
            for statement in _collect_statements(lesson, file)
        )
        for part in ("lecture", "slips")
    }
    problems = {name: Problem.parse(TARGET, model=name, n=SAMPLE_SIZE) for name in _PRINTED_VALUES}
    models = tuple(
        ModelValues(name, exact_values(problem, digits=15), simulate_values(problem, seed=seed, jobs=1))
        for name, problem in problems.items()
    )
    misprints = tuple(
        Misprint(model.name, quantity, printed, rounded)
        for model in models
        for quantity, printed in _PRINTED_VALUES[model.name].items()
        if (rounded := _round_like(model.exact.quantities[quantity], printed)) and rounded != printed
    )
    proofs = Report(tuple(file for lesson, file in checked if lesson.part == "lecture"))
    return Lecture(proofs, statements["lecture"], models, statements["slips"], misprints, tuple(derive_all()))


def _collect_statements(lesson: Lesson, file: FileResult) -> Iterator[Statement]:
    for result in lesson.results:
        steps = (step for step in file.steps if step.position.line in result.lines and not step.brace)
        yield Statement(result.caption, tuple(steps))


def _round_like(exact: Quantity, printed: str) -> str | None:
    """Round `exact` to the decimals of `printed`.

    Return None unless its whole enclosure rounds to one value.
    """
    if exact.value is None or exact.error is None:
        return None
    value, error = Decimal(exact.value), Decimal(exact.error)
    low, high = (end.quantize(Decimal(printed)) for end in (value - error, value + error))
    return str(low) if low == high else None
