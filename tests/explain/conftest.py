import shutil
from pathlib import Path

import pytest

from bvsym.explain import explain_file, explain_lecture

NOTES = Path(__file__).with_name("notes.tex")


@pytest.fixture(scope="session")
def lecture():
    return explain_lecture()


@pytest.fixture(scope="session")
def walkthrough():
    return explain_file(NOTES)


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copy(NOTES, "notes.tex"))
