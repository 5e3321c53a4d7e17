import pytest

from bvsym.documents import read_text
from bvsym.elaboration import elaborate_document


@pytest.fixture
def elaborate_text():
    """Return a function that elaborates `text` under semicolon-separated `declarations`."""

    def elaborate(text, declarations="", format="latex", inline=False):
        lines = "".join(f"% bvsym: {line.strip()}\n" for line in declarations.split(";") if line.strip())
        return elaborate_document(read_text(lines + text, format=format), inline).steps

    return elaborate


@pytest.fixture
def elaborate_formula(elaborate_text):
    """Return a function that gives the last step of one displayed formula."""
    return lambda formula, declarations="": elaborate_text(f"\\[ {formula} \\]", declarations)[-1]
