"""Show the lecture's second derivation, which uses SymPy alone."""

import inspect
from collections.abc import Iterator

from bvsym.explain.model import Block, Derivation, NotebookCell, Row
from bvsym.lessons import sympy_derivations

_DISPLAY_CODE = """

for derivation in derive_all():
    print(derivation.caption, "holds" if derivation.holds else "FAILS")
    for reason, expression in derivation.steps:
        print("   ", expression, " #", reason)"""


def build_sympy_blocks() -> Iterator[Block]:
    for derivation in sympy_derivations.derive_all():
        start, *sides = derivation.format_sides()
        reasons = [reason for reason, _ in derivation.steps[1:]]
        rows = [Row("=", side, [reason]) for side, reason in zip(sides, reasons, strict=True)]
        outcome = "" if derivation.holds else " (SymPy did not reach the expected result)"
        yield Derivation(start, rows, derivation.caption + outcome)
    code = inspect.getsource(sympy_derivations) + _DISPLAY_CODE
    yield NotebookCell("This cell runs the derivations above. It imports nothing from bvsym.", code)
