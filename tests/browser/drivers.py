"""One small interface to Chromium (through Playwright) and to stock Firefox (through Marionette).

Playwright drives only its own patched build of Firefox.
"""

import gc
import shutil
import time
from abc import ABC, abstractmethod

from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from playwright.sync_api import sync_playwright

TIMEOUT_SECONDS = 120
WAIT_SECONDS = 20
HEIGHT = 900


def find_executable(name):
    path = shutil.which(name)
    assert path, f"{name} is not on PATH; on Debian, run: apt-get install {name}"
    return path


class Driver(ABC):
    @abstractmethod
    def open_page(self, path, width=1280, color_scheme="light", media="screen"): ...

    @abstractmethod
    def evaluate(self, function, argument=None):
        """Call the JavaScript `function` on `argument`, and return its awaited result."""

    @abstractmethod
    def click(self, selector): ...

    @abstractmethod
    def press_key(self, name): ...

    @abstractmethod
    def take_errors(self):
        """Return and clear the page's script errors and blocked or attempted requests."""

    @abstractmethod
    def take_screenshot(self): ...

    @abstractmethod
    def close(self): ...

    def map_elements(self, selector, function):
        return self.evaluate(
            f"selector => [...document.querySelectorAll(selector)].map({function})", selector
        )

    def get_texts(self, selector):
        return self.map_elements(selector, "element => element.textContent")

    def focus(self, selector):
        self.map_elements(selector, "element => element.focus()")

    def wait_for_focus(self, selector):
        self.wait_for_element(selector, "element => element === document.activeElement")

    def wait_for_element(self, selector, predicate="() => true"):
        deadline = time.monotonic() + WAIT_SECONDS
        while not any(self.map_elements(selector, predicate)):
            assert time.monotonic() < deadline, f"no element matches {selector}"
            time.sleep(0.05)


class ChromiumDriver(Driver):
    def __init__(self):
        self._playwright = sync_playwright().start()
        browser = self._playwright.chromium.launch(executable_path=find_executable("chromium"))
        self._page, self._errors = browser.new_page(offline=True), []
        self._page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        for event in ("console", "pageerror", "dialog"):
            self._page.on(event, lambda message: self._errors.append(str(message)))
        self._page.on("request", self._record_request)

    def _record_request(self, request):
        if not request.is_navigation_request() and not request.url.startswith("data:"):
            self._errors.append(request.url)

    def open_page(self, path, width=1280, color_scheme="light", media="screen"):
        self._page.set_viewport_size({"width": width, "height": HEIGHT})
        self._page.emulate_media(media=media, color_scheme=color_scheme)
        self._page.goto(path.as_uri())

    def evaluate(self, function, argument=None):
        return self._page.evaluate(function, argument)

    def click(self, selector):
        self._page.locator(selector).first.click()

    def press_key(self, name):
        self._page.keyboard.press(name)

    def take_errors(self):
        errors, self._errors = self._errors, []
        return errors

    def take_screenshot(self):
        return self._page.screenshot()

    def close(self):
        self._playwright.stop()


class FirefoxDriver(Driver):
    _KEYS = frozendict(ArrowRight=Keys.ARROW_RIGHT, Enter=Keys.ENTER, Tab=Keys.TAB)
    _EMULATE = """
        const [width, scheme, media] = arguments, browser = gBrowser.selectedBrowser;
        browser.style.minWidth = browser.style.maxWidth = `${width}px`;
        browser.browsingContext.prefersColorSchemeOverride = scheme;
        browser.browsingContext.mediumOverride = media;"""
    # Firefox reports a formula as malformed if it lays out the page while that formula is half parsed.
    # `test_lecture_page_is_small_and_fully_typeset` counts the children in the complete page instead.
    _TAKE_ERRORS = """
        const errors = Services.console.getMessageArray().filter((message) =>
            message instanceof Ci.nsIScriptError && message.sourceName.startsWith("file:") && !message.flags
            && !message.errorMessage.startsWith("Invalid markup: Incorrect number of children"));
        Services.console.reset();
        return errors.map((message) => message.errorMessage);"""

    def __init__(self, workspace):
        self._session = Marionette(
            bin=find_executable("firefox-esr"),
            app="fxdesktop",
            app_args=["--remote-allow-system-access"],
            prefs={"widget.gtk.overlay-scrollbars.enabled": True, "ui.useOverlayScrollbars": 1},
            port=0,
            headless=True,
            workspace=str(workspace),
            gecko_log=str(workspace / "gecko.log"),
            startup_timeout=TIMEOUT_SECONDS,
        )
        self._session.start_session()
        self._session.set_window_rect(width=1400, height=HEIGHT + 100)

    def _run_in_browser_window(self, script, *arguments):
        with self._session.using_context("chrome"):
            return self._session.execute_script(script, arguments)

    def open_page(self, path, width=1280, color_scheme="light", media="screen"):
        self._session.navigate(path.as_uri())
        self._run_in_browser_window(self._EMULATE, width, color_scheme, media)
        self._session.navigate(path.as_uri())

    def evaluate(self, function, argument=None):
        return self._session.execute_script(f"return ({function})(arguments[0])", [argument], sandbox=None)

    def click(self, selector):
        self._session.find_element("css selector", selector).click()

    def press_key(self, name):
        self._session.actions.sequence("key", "keyboard").send_keys([self._KEYS[name]]).perform()

    def take_errors(self):
        return self._run_in_browser_window(self._TAKE_ERRORS)

    def take_screenshot(self):
        return self._session.screenshot(format="binary", full=False)

    def close(self):
        self._session.instance.close(clean=True)
        self._session.cleanup()
        del self._session
        gc.collect()  # the profile's finalizer fails if it runs at interpreter shutdown
