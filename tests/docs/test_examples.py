"""Run the examples in the README and the manual, and check their links."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def iterate_fences(page):
    """Yield each code fence of `page`, with the file name from a preceding `<!-- file: -->` comment."""
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "fence":
            file_comment = (
                before and before.type == "html_block" and re.match(r"<!-- file: (\S+) -->", before.content)
            )
            yield token, file_comment[1] if file_comment else None


def assert_console_output(text):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, expected in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        process = subprocess.run(
            command,
            shell=True,
            capture_output=True,
            text=True,
            env={**os.environ, "PATH": path, "COLUMNS": "110"},
        )
        output = " ".join((process.stdout + process.stderr).split())
        assert "Traceback" not in output
        assert expected.strip() or process.returncode != 2, f"{command}\n{process.stderr}"
        for line in expected.splitlines():
            pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
            assert re.search(pattern, output), (
                f"{command}\ndoes not print\n{line}\nbut\n{process.stdout}{process.stderr}"
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_examples_print_documented_output(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for fence, file in iterate_fences(page):
        if file:
            Path(file).write_text(fence.content, encoding="utf-8")
        elif fence.info == "console":
            assert_console_output(fence.content)
        elif fence.info == "pycon":
            example = doctest.DocTestParser().get_doctest(
                fence.content, names, page.name, str(page), fence.map[0]
            )
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
            assert not runner.run(example, clear_globs=False).failed
            names = example.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_local_links_exist(page):
    inline = (
        child
        for token in MarkdownIt().parse(page.read_text(encoding="utf-8"))
        for child in token.children or ()
    )
    targets = [child.attrs.get("href") or child.attrs.get("src") for child in inline if child.attrs]
    local = [target.split("#")[0] for target in targets if target and "://" not in target]
    assert [target for target in local if not (page.parent / target).exists()] == []
