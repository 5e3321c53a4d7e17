"""With `pytest --bvsym`, each step of each document is a test.

pytest loads this module in every project where bvsym is installed, so its imports are lazy.
"""

from pathlib import Path

import pytest

lazy from bvsym.documents.files import FORMATS
lazy from bvsym.integrations.pytest_items import DocumentFile


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("bvsym")
    group.addoption("--bvsym", action="store_true", help="make each step of each derivation a test")
    group.addoption("--bvsym-allow-open", action="store_true", help="skip open steps, which otherwise fail")
    group.addoption("--bvsym-allow-likely", action="store_true", help="count likely errors as open steps")
    group.addoption("--bvsym-root", metavar="DIR", help="read no included file outside DIR")
    group.addoption("--bvsym-inline", action="store_true", help="check the formulas inside sentences too")
    group.addoption(
        "--bvsym-context", action="append", default=[], metavar="FILE", help="read declarations from FILE"
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not parent.config.getoption("bvsym"):
        return None
    return DocumentFile.from_parent(parent, path=file_path) if file_path.suffix.lower() in FORMATS else None
