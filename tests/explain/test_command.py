import json
from pathlib import Path

import pytest

from bvsym.cli.main import main
from bvsym.errors import InputError
from bvsym.report.output import write_files


def list_file_names():
    return sorted(path.name for path in Path().iterdir())


def test_explain_false_step_writes_page_and_exits_1(notes, capsys):
    assert main(["explain", "notes.tex", "-o", "out/notes.html", "--format", "json"]) == 1
    assert json.loads(capsys.readouterr().out) == {
        "written": ["out/notes.html"],
        "summary": {"proved": 2, "refuted": 1},
    }
    assert "Counterexample" in Path("out/notes.html").read_text(encoding="utf-8")


def test_explain_lists_and_renders_lessons(notes, capsys):
    assert main(["explain", "--list"]) == 0
    assert "Ridge regression" in capsys.readouterr().out
    assert main(["explain", "--lesson", "averaging", "-o", "a.md"]) == 0
    assert Path("a.md").read_text(encoding="utf-8").startswith("# Averaging correlated learners")


def test_explain_exercise_writes_separate_key(notes):
    assert main(["explain", "notes.tex", "--exercise", "-o", "quiz.md"]) == 0
    assert list_file_names() == ["notes.tex", "quiz-key.md", "quiz.md"]


def test_explain_figure_applies_settings(notes):
    assert main(["explain", "--figure", "regression", "--set", "d=10", "-o", "f.svg"]) == 0
    assert "11 weights" in Path("f.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("notes.tex", "-o"),
        ("notes.tex -o notes.tex", "is an input"),
        ("notes.tex -o link.tex", "is an input"),
        ("main.tex -o notes.tex", "is an input"),
        ("notes.tex --context main.tex -o main.tex", "is an input"),
        ("notes.tex --exercise -o quiz.md --key notes.tex", "is an input"),
        ("notes.tex --exercise -o quiz.md --key ./quiz.md", "of its own"),
        ("notes.tex -o notes.docx", "must end in"),
        ("notes.tex -o notes.png", "must end in"),
        ("notes.tex -o main.tex/a.html", "cannot write"),
        ("missing.tex -o a.html", "missing.tex"),
        ("--lesson lasso -o a.html", "ridge"),
        ("notes.tex --steps 1 -o a.html", "needs --exercise"),
    ],
)
def test_explain_invalid_arguments_print_one_error_and_write_nothing(notes, capsys, arguments, message):
    Path("link.tex").symlink_to(notes)
    Path("main.tex").write_text(r"\input{notes}")
    before = {name: Path(name).read_bytes() for name in list_file_names()}
    assert main(["explain", *arguments.split()]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert {name: Path(name).read_bytes() for name in list_file_names()} == before


def test_write_with_one_unwritable_path_writes_nothing(notes):
    Path("old.md").write_text("old")
    with pytest.raises(InputError, match="cannot write"):
        write_files({Path("old.md"): b"new", notes / "inside.md": b"new"})
    assert (list_file_names(), Path("old.md").read_text()) == (["notes.tex", "old.md"], "old")


@pytest.mark.parametrize("suffix", [".tex", ".md", ".html", ".ipynb"])
def test_explain_exercise_replaces_only_its_own_key(notes, capsys, suffix):
    arguments, key = ["explain", "notes.tex", "--exercise", "-o", f"quiz{suffix}"], Path(f"quiz-key{suffix}")
    key.write_text("my own key")
    assert main(arguments) == 2
    assert "--force" in capsys.readouterr().err
    assert (list_file_names(), key.read_text()) == (["notes.tex", key.name], "my own key")
    assert main([*arguments, "--force"]) == 0
    assert main([*arguments, "--steps", "2"]) == 0
    assert "step 2" in key.read_text(encoding="utf-8")


def test_explain_exercise_replaces_key_that_option_names(notes):
    Path("key.md").write_text("old")
    assert main(["explain", "notes.tex", "--exercise", "-o", "quiz.md", "--key", "key.md"]) == 0
    assert "answer" in Path("key.md").read_text(encoding="utf-8")


def test_explain_reads_include_outside_directory_only_with_root(tmp_path, monkeypatch):
    (tmp_path / "course").mkdir()
    (tmp_path / "exam.tex").write_text("The exam question.")
    (tmp_path / "course" / "a.tex").write_text(r"\input{../exam} \[ 1 + 1 = 2 \]")
    monkeypatch.chdir(tmp_path / "course")
    for options, is_quoted in (([], False), (["--root", ".."], True)):
        assert main(["explain", "a.tex", "-o", "a.md", *options]) == 0
        assert ("exam question" in Path("a.md").read_text(encoding="utf-8")) == is_quoted
