"""The magics that `%load_ext bvsym` adds: `%%bvsym` checks a cell, and `%derive` finds a right-hand side."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand

from bvsym.check import Derived, FileResult, check_files, check_text, derive_expression
from bvsym.documents.files import FORMATS
from bvsym.errors import InputError

_DECLARATION = re.compile(r"\s*(let|assume|define|reset)\b")
_DISPLAY = re.compile(r"\$\$|\\\[|\\begin\{(align|equation|gather|multline|eqnarray)")


class _Magics:
    """Declarations on lines of their own hold for the later cells too, until `reset`."""

    def __init__(self) -> None:
        self._declarations: list[str] = []

    @no_var_expand  # IPython would evaluate what stands in LaTeX's braces
    def bvsym(self, line: str, cell: str | None = None) -> FileResult | None:
        """Check the steps of a cell, or the step or the file on this line.

        Lines that start with let, assume, define or reset are declarations. The others are rows of LaTeX,
        or Markdown with displays.
        """
        path = Path(line.strip().strip("'\""))
        if cell is None and path.suffix.lower() in FORMATS:
            return _check_file(path.expanduser())
        if cell is not None and line.strip():
            raise UsageError(f"%%bvsym takes no argument, but got {line!r}; use %bvsym for a step or a file")
        rows = (line if cell is None else cell).splitlines()
        declarations = self._declarations
        for row in filter(_DECLARATION.match, rows):
            # A cell that is run again must not declare twice.
            declarations = [] if row.strip() == "reset" else [*dict.fromkeys([*declarations, row.strip()])]
        rows = ["" if _DECLARATION.match(row) else row for row in rows]
        if not _DISPLAY.search("\n".join(rows)):
            rows = [f"$${row}$$" if row.strip() else "" for row in rows]
        with _convert_input_errors():
            result = check_text("\n".join(rows), format="markdown", declare=declarations)
        self._declarations = declarations
        return result if any(rows) else None

    @no_var_expand
    def derive(self, line: str) -> Derived:
        """Find the right-hand side of the expression on this line, under the declarations so far."""
        with _convert_input_errors():
            return derive_expression(line, self._declarations)


def _check_file(path: Path) -> FileResult:
    """Check `path` as `bvsym check` does, without the declarations of the notebook."""
    [result] = check_files(path).files
    if result.error:
        raise UsageError(result.error)
    return result


@contextmanager
def _convert_input_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise UsageError(str(error)) from None


def load_ipython_extension(shell: Any) -> None:
    magics = _Magics()
    shell.register_magic_function(magics.bvsym, "line_cell")
    shell.register_magic_function(magics.derive, "line")
