"""Tests of `bvsym check --diff`, of the GitHub job summary, and of `--root`."""

import json
import subprocess
from pathlib import Path

import pytest

from bvsym.cli.main import main

FALSE = "\\[ (a - b)^2 = a^2 + 2 a b + b^2 \\]"
NOTES = f"Café “un” {FALSE}\n\nÉté\n{FALSE.replace('b', 'c')}\n"


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    (tmp_path / "repository").mkdir()
    monkeypatch.chdir(tmp_path / "repository")
    subprocess.run(["git", "init", "-q"], check=True)


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.tex", NOTES, "utf-8"),
        ("a.tex", NOTES.replace("\n", "\r\n"), "utf-8"),
        ("a.tex", NOTES.replace("\n", "\r\n", 1), "utf-8"),
        ("a.tex", NOTES, "utf-8-sig"),
        ("a.tex", NOTES, "windows-1252"),
        ("a.tex", NOTES.rstrip(), "utf-8"),
        ("my notes é.tex", NOTES, "utf-8"),
        ("a.md", "😀 " + NOTES.replace("\\[", "$$").replace("\\]", "$$"), "utf-8"),
    ],
    ids=["plain", "crlf", "mixed-newlines", "bom", "windows-1252", "no-final-newline", "space", "markdown"],
)
def test_diff_is_accepted_by_git_apply(capsysbinary, name, text, encoding):
    path = Path(name)
    path.write_bytes(text.encode(encoding))
    assert main(["check", "--diff", name]) == 1
    assert path.read_bytes() == text.encode(encoding)
    subprocess.run(["git", "apply"], input=capsysbinary.readouterr().out, check=True)
    assert path.read_bytes() == text.replace("+ 2 a", "- 2 a").encode(encoding)


def test_job_summary_lists_every_mistake_and_open_step(monkeypatch, tmp_path):
    rows = [f"\\[ {number} + 1 < {number} \\]" for number in range(12)]
    Path("<b>.tex").write_text("\n".join([*rows, "\\[ u + v = w^2 \\]"]))
    (summary_path := tmp_path / "summary.md").write_text("An earlier step.\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary_path))
    assert main(["check", "<b>.tex", "missing.tex", "--format", "github"]) == 2
    summary = summary_path.read_text()
    assert summary.startswith("An earlier step.") and "missing.tex" in summary and "<b>" not in summary
    assert all(f"&lt;b&gt;.tex:{line}:" in summary for line in range(1, 14))


@pytest.mark.parametrize("argument", ["notes/main.tex", "notes/include-link.tex", "notes/links"])
def test_root_confines_includes_and_links(capsys, argument):
    Path("notes/links").mkdir(parents=True)
    Path("outside.tex").write_text("\\[ 1 + 1 = 3 \\]")
    Path("notes/main.tex").write_text("\\input{../outside}")
    Path("notes/include-link.tex").write_text("\\input{links/link}")
    Path("notes/links/link.tex").symlink_to("../../outside.tex")
    assert main(["check", argument]) == 1  # the default root is the repository
    capsys.readouterr()
    assert main(["check", argument, "--root", "notes", "--format", "json"]) == 3
    [file] = json.loads(capsys.readouterr().out)["files"]
    assert file["steps"] == [] and "--root" in file["notices"][0]["message"]
