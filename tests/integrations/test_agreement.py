"""The command line, the server, pytest and the pre-commit hook give one answer on a book with chapters."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from pygls.workspace import PositionCodec

from bvsym.check import check_files
from bvsym.cli.main import main
from bvsym.server.buffers import Buffer
from bvsym.server.session import Session
from bvsym.server.settings import Settings

BOOK = {
    "README.md": "No mathematics.\n",
    "main.tex": r"""\documentclass{book}
\newcommand{\mat}{M}
\begin{document}
\input{chapters/one}
\input{chapters/two}
\end{document}
""",
    "chapters/one.tex": r"""% bvsym: let M, B \in \mathbb{R}^{n \times n}
% bvsym: define S = M + M^T
\[ S^T = \mat + \mat^T \]
""",
    # Lines 1 and 2 depend on the declarations of the first chapter.
    "chapters/two.tex": r"""\[ S^T = S \]
\[ \mat B = B \mat \]
\[ (x - y)^2 = x^2 + 2 x y + y^2 \]
""",
}
EXPECTED_MISTAKES = [("two.tex", 2, "refuted"), ("two.tex", 3, "likely-error")]


@pytest.fixture
def book(tmp_path, monkeypatch):
    (tmp_path / "book" / "chapters").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "book")
    for name, text in BOOK.items():
        Path(name).write_text(text)
    subprocess.run(["git", "init", "-q"], check=True)
    return Path.cwd()


def parse_mistakes(output):
    matches = re.findall(
        r"^\S*?(\w+\.tex):(\d+):\d+: (refuted|ill-formed|likely-error)", output, re.MULTILINE
    )
    return [(name, int(line), verdict) for name, line, verdict in matches]


def run_module(*arguments, **environment):
    command, environment = [sys.executable, "-m", *arguments], os.environ | environment
    return subprocess.run(command, capture_output=True, text=True, check=False, env=environment)


def run_hook(book, files, **overrides):
    """Run the published hook with the installed bvsym, so that pre-commit installs nothing."""
    [hook] = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    configuration = {"repos": [{"repo": "local", "hooks": [hook | {"language": "system"} | overrides]}]}
    Path(".pre-commit-config.yaml").write_text(yaml.safe_dump(configuration))
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return run_module(
        "pre_commit", "run", "--files", *files, PATH=search_path, PRE_COMMIT_HOME=str(book.parent / "cache")
    )


@pytest.mark.parametrize(
    "paths", [["."], ["main.tex"], ["chapters"], ["chapters/two.tex"], ["chapters/two.tex", "main.tex"]]
)
def test_command_reports_each_mistake_once(book, capsys, paths):
    assert main(["check", *paths]) == 1
    assert parse_mistakes(capsys.readouterr().out) == EXPECTED_MISTAKES


def test_chapter_uses_equation_of_earlier_chapter(book):
    Path("chapters/one.tex").write_text("\\begin{equation}\\label{e} u + v = 2 w^2 \\end{equation}\n")
    Path("chapters/two.tex").write_text("By \\eqref{e},\n\\[ 2 u + 2 v = 4 w^2 \\]\n")
    [step] = check_files("chapters/two.tex").steps
    in_book = check_files("main.tex").steps[-1]
    assert step.verdict.holds and (step.verdict, step.provided) == (in_book.verdict, in_book.provided)


@pytest.mark.asyncio
@pytest.mark.parametrize("name", ["main.tex", "chapters/two.tex"])
async def test_server_reports_same_mistakes(book, name):
    publications, path = [], book / name
    session = Session(Settings(hints=True), publications.append)
    session.update_buffer(Buffer(path.as_uri(), path, BOOK[name], PositionCodec(), 1))
    await asyncio.wait_for(session.wait_for_analysis(path), 100)
    assert [
        (Path(params.uri).name, item.range.start.line + 1, item.code)
        for params in publications
        for item in params.diagnostics
    ] == EXPECTED_MISTAKES


@pytest.mark.parametrize(
    ("path", "summary"), [(".", "2 failed, 2 passed"), ("chapters/two.tex", "2 failed, 1 passed")]
)
def test_pytest_reports_same_mistakes(book, path, summary):
    plugin = ["--disable-plugin-autoload", "-p", "bvsym.integrations.pytest_plugin"]
    output = run_module("pytest", *plugin, "--bvsym", "-rN", path).stdout
    assert parse_mistakes(output) == EXPECTED_MISTAKES
    assert summary in output


def test_hook_reports_same_mistakes(book):
    result = run_hook(book, BOOK)
    assert (result.returncode, parse_mistakes(result.stdout)) == (1, EXPECTED_MISTAKES)


def test_strict_hook_passes_readme_and_fails_open_step(book):
    result = run_hook(book, ["README.md"], args=[])
    assert result.returncode == 0 and "Passed" in result.stdout
    Path("README.md").write_text("$$ u + v = w^2 $$\n")
    assert "exit code: 3" in run_hook(book, ["README.md"], args=[]).stdout
