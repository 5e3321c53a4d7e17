"""`bvsym check`, `derive` and `lecture` as they are typed."""

import json
import os
import subprocess
import sys
from pathlib import Path
from threading import Event, Thread

import pytest

from bvsym.check import Checker
from bvsym.check.watch import watch_files
from bvsym.cli.main import main

HEADER = "% bvsym: let a, b \\in \\mathbb{R}\n"
TRUE = HEADER + "\\[ a b = b a \\]\n"
FALSE = HEADER + "\\[ (a - b)^2 = a^2 + 2 a b + b^2 \\]\n"
OPEN = "\\[ u + v = w^2 \\]\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(*arguments, **files):
        for name, text in files.items():
            Path(f"{name}.tex").write_text(text, encoding="utf-8")
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return command


@pytest.mark.parametrize(
    ("text", "status", "allow_open_status"),
    [(TRUE, 0, 0), (FALSE + OPEN, 1, 1), (TRUE + OPEN, 3, 0), ("Only words.", 3, 0)],
)
def test_exit_status(run, text, status, allow_open_status):
    assert run("check", "a.tex", a=text)[0] == status
    assert run("check", "a.tex", "--allow-open")[0] == allow_open_status


def test_false_step_is_printed_as_diagnostic(run):
    rows = run("check", "a.tex", a=FALSE)[1].splitlines()
    assert rows[0].startswith("a.tex:2:14: refuted: the left side is ")
    assert rows[1][rows[2].index("^")] == "="
    assert [row.split()[0] for row in rows[3:8]] == ["read", "fails", "left", "right", "repair"]
    assert rows[7].endswith("(a - b)^2 = a^2 - 2 a b + b^2")
    assert rows[-1] == "a.tex: 1 step, 1 refuted"


def test_verbose_option_shows_more_steps(run):
    assert (
        len(
            run("check", "a.tex", a=TRUE + "".join(f"\\[ u_{k}^2 = v_{k} w_{k} \\]\n" for k in range(1, 10)))[
                1
            ].splitlines()
        )
        == 4
    )
    assert run("check", "a.tex", "-v")[1].count(": needs-assumption") == 9
    assert "a.tex:2:8: proved" in run("check", "a.tex", "-vv")[1]


def test_json_keeps_argument_order_and_failed_files(run):
    status, out, _ = run("check", "b.tex", "none.tex", "a.tex", "--format", "json", a=TRUE, b=FALSE)
    false, missing, true = json.loads(out)["files"]
    assert status == 2
    assert (missing["path"], missing["steps"]) == ("none.tex", [])
    assert "no such file" in missing["error"]
    assert true["steps"][0]["verdict"] == "proved"
    assert {"line", "column", "reading", "uses", "provided", "message"} <= set(false["steps"][0])
    assert set(false["steps"][0]["counterexample"]) == {"a", "b"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["none.tex"], "none.tex: no such file"),
        (["bad.tex"], "bad.tex:1:"),
        (["clash.tex"], "contradictory"),
        (["a.tex", "--context", "none.tex"], "none.tex: no such file"),
        (["a.tex", "--declare", "let a \\in"], "error"),
        (["a.tex", "--frobnicate"], "--frobnicate"),
        (["a.tex", "--jobs", "0"], "at least 1"),
        (["none.tex", "--watch"], "cannot watch"),
    ],
)
def test_invalid_arguments_print_one_error(run, arguments, cause):
    clash = HEADER + "% bvsym: assume a > b\n% bvsym: assume b > a\n\\[ 1 = 2 \\]"
    status, out, err = run("check", *arguments, a=TRUE, bad="% bvsym: let a \\in\n", clash=clash)
    assert (status, out) == (2, "")
    [message] = err.splitlines()
    assert cause in message


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("braces.tex", b"\\[ \\frac{a}{b = c \\]"),
        ("macro.tex", b"\\newcommand{\\f}{\\f\\f}\n\\[ \\f = 1 \\]"),
        ("cycle.tex", b"\\input{cycle}"),
        ("deep.tex", b"\\[ " + b"(" * 100_000 + b"a" + b")" * 100_000 + b" = a \\]"),
        ("binary.tex", bytes(range(256))),
        ("broken.ipynb", b'{"cells": ['),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_is_located_and_does_not_affect_others(run, name, content):
    Path(name).write_bytes(content)
    status, out, err = run("check", name, "a.tex", a=FALSE)
    assert status in (1, 2)
    assert f"{name}:" in out + err
    assert "a.tex:2:14: refuted" in out
    assert "internal error" not in out + err
    assert len(out + err) < 3000


def test_directory_checks_each_chapter_once(run):
    book = HEADER + "\\newcommand{\\both}{a b}\n\\input{chapter}\n"
    status, out, _ = run("check", ".", "--format", "json", book=book, chapter="\\[ \\both = b a \\]")
    [file] = json.loads(out)["files"]
    assert status == 0
    assert [(step["file"], step["line"]) for step in file["steps"]] == [("chapter.tex", 1)]


def test_escape_codes_and_markup_stay_text(run):
    out = run("check", "a.tex", a=HEADER + "\\[ a + a = a \\] \x1b[2J [bold]x[/bold]")[1]
    assert "\x1b" not in out
    assert "[bold]x[/bold]" in out


def test_github_annotations(run):
    Path("a,b.tex").write_text(FALSE + OPEN, encoding="utf-8")
    error, warning, summary = run("check", "a,b.tex", "--format", "github")[1].splitlines()
    assert error.startswith("::error file=a%2Cb.tex,line=2,col=14,title=bvsym%3A refuted::the left side")
    assert warning.startswith("::warning file=a%2Cb.tex,line=3,")
    assert summary.startswith("bvsym: ")


def test_suggestions_are_ready_to_paste(run):
    text = "\\[ (a + b)^2 = a^2 + 2 a b + b^2 \\]\n"
    pasted = [
        row for row in run("check", "a.tex", "--suggest", a=text)[1].splitlines() if row.startswith("%")
    ]
    assert "1 proved" in run("check", "a.tex", a="\n".join([*pasted, text]))[1]


def test_watch_detects_change_of_included_file(tmp_path):
    (tmp_path / "book.tex").write_text("\\input{part}")
    (tmp_path / "part.tex").write_text(TRUE)
    checker, statuses, checked, stop = Checker(), [], Event(), Event()

    def check():
        report = checker.files(tmp_path / "book.tex")
        statuses.append(report.status())
        checked.set()
        return report

    watcher = Thread(target=watch_files, args=(check, [tmp_path / "book.tex"], stop))
    watcher.start()
    try:
        while statuses[-1:] != [1] and len(statuses) < 10:
            assert checked.wait(60)
            checked.clear()
            (tmp_path / "draft").write_text(FALSE)
            stop.wait(0.2)
            (tmp_path / "draft").replace(tmp_path / "part.tex")
    finally:
        stop.set()
        watcher.join()
    assert statuses[:2] == [0, 1]


def test_check_imports_no_numerical_library(tmp_path):
    (tmp_path / "a.tex").write_text(TRUE + FALSE)
    code = "import sys; from bvsym.cli.main import main; main(['check', 'a.tex']); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert {"sympy", "numpy", "scipy", "joblib"}.isdisjoint(done.stdout.split())


def test_report_is_printed_on_ascii_terminal(tmp_path):
    (tmp_path / "a.tex").write_text(HEADER + "Café: \\[ a + a = a \\]", encoding="utf-8")
    command = [sys.executable, "-m", "bvsym", "check", "a.tex"]
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert (done.stderr, done.stdout.splitlines()[-1]) == ("", "a.tex: 1 step, 1 refuted")


def test_derive_writes_latex_that_checks(run):
    declare = "let w, t \\in \\mathbb{R}^n"
    status, out, _ = run("derive", "\\nabla_w \\|w - t\\|^2", "--declare", declare, "--format", "latex")
    assert status == 0
    assert run("check", "a.tex", "--declare", declare, a=out)[0] == 0


def test_derive_rejects_unparsable_expression(run):
    status, _, err = run("derive", "\\frac{a}{")
    assert (status, len(err.splitlines())) == (2, 1)
