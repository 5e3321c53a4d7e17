"""Tests of the pytest plug-in, the IPython magics and the pre-commit hook."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

from bvsym.documents.files import FORMATS

NOTES = r"""% bvsym: let a, b \in \mathbb{R}
\[ a b = b a \]
\[ a + a = 3 a \]
\[ u + v = w^2 \]
\[ (x - y)^2 = x^2 + 2 x y + y^2 \]
"""


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "no tests ran"),
        (["--bvsym"], "3 failed, 1 passed"),
        (["--bvsym", "--bvsym-allow-open"], "2 failed, 1 passed, 1 skipped"),
        (["--bvsym", "--bvsym-allow-open", "--bvsym-allow-likely"], "1 failed, 1 passed, 2 skipped"),
    ],
)
def test_pytest_plugin_collects_steps_only_with_option(tmp_path, options, words):
    (tmp_path / "notes.tex").write_text(NOTES)
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", *options]
    command += ["-p", "bvsym.integrations.pytest_plugin"]
    out = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert words in out
    assert ("notes.tex:3:10: refuted" in out) == bool(options)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = InteractiveShell()
    shell.run_line_magic("load_ext", "bvsym")
    return shell


def test_magic_keeps_declarations_between_cells(shell):
    first = shell.run_cell_magic(
        "bvsym", "", "let A, B \\in \\mathbb{R}^{n \\times n}\nA B = B A\n= B (A + 0)"
    )
    assert [(step.position.line, step.verdict) for step in first.steps] == [(2, "refuted"), (3, "proved")]
    assert shell.run_line_magic("bvsym", "A^T = A").steps[0].verdict == "refuted"
    assert shell.run_line_magic("derive", r"\nabla_A \mathrm{Tr}(A B)").result == "B^T"


def test_line_magic_does_not_evaluate_braces(shell):
    assert shell.run_line_magic("bvsym", "2^{1 + 2} = 8").steps[0].reading == "2^{1 + 2} = 8"


def test_magic_invalid_declaration_raises_and_is_discarded(shell):
    with pytest.raises(UsageError):
        shell.run_cell_magic("bvsym", "", "let a \\in")
    assert shell.run_line_magic("bvsym", "1 + 1 = 2").steps[0].verdict == "proved"


def test_line_magic_checks_file(shell, tmp_path):
    (path := tmp_path / "my notes.tex").write_text(NOTES)
    assert [step.verdict for step in shell.run_line_magic("bvsym", str(path)).steps[:2]] == [
        "proved",
        "refuted",
    ]
    with pytest.raises(UsageError, match=r"missing\.tex"):
        shell.run_line_magic("bvsym", str(tmp_path / "missing.tex"))


def test_hook_pattern_matches_every_format():
    hooks = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()
    pattern = re.search(r"files: (.+)", hooks)[1]
    assert all(re.search(pattern, f"notes{suffix.upper()}") for suffix in FORMATS)
    assert not re.search(pattern, "notes.py")
