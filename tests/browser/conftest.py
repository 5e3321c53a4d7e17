"""Run these with `pytest tests/browser`. They need the `browser` extra, `chromium` and `firefox-esr`."""

import pytest

from bvsym.cli.main import main
from tests.browser.drivers import ChromiumDriver, FirefoxDriver


@pytest.fixture(scope="session")
def lecture_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "lecture.html"
    assert main(["explain", "-o", str(path)]) == 0
    return path


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def driver(request, tmp_path_factory):
    is_chromium = request.param == "chromium"
    driver = ChromiumDriver() if is_chromium else FirefoxDriver(tmp_path_factory.mktemp("firefox"))
    yield driver
    driver.close()


@pytest.fixture
def browser(driver):
    """Any script error or request for another resource fails the test."""
    yield driver
    assert driver.take_errors() == []


@pytest.fixture
def page(browser, lecture_file):
    browser.open_page(lecture_file)
    return browser
