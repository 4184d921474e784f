"""The page of `vintagedb serve` in headless Chromium: its fixtures, and ways to use it and to read it."""

import contextlib
import shutil
from pathlib import Path
from urllib.parse import urlencode

import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="the page is tested with the playwright package")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
GDP = {"library": "macro", "symbol": "GDP"}


@contextlib.contextmanager
def launched():
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not found:
        pytest.skip("the page is tested in Chromium, and there is none on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found, args=QUIET)


class Tab:
    """A tab of a browser. It may log no error but for requests that fail."""

    def __init__(self, browser, address):
        self.page, self.address, self.errors = browser.new_page(viewport={"width": 1280, "height": 800}), address, []
        self.plots = []
        self.page.set_default_timeout(30_000)
        self.page.on("response", lambda reply: "/page/plot?" in reply.url and self.plots.append(reply))
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))

    def close(self):
        self.page.close()
        assert [error for error in self.errors if "Failed to load resource" not in error] == []

    def open(self, **settings):
        self.page.goto(f"http://{self.address}/?{urlencode(settings, doseq=True)}")
        return self.settled()

    def settled(self):
        self.page.wait_for_selector("body[aria-busy=false]")
        return self

    def enter(self, field, text):
        self.page.fill(field, text)
        self.page.press(field, "Enter")
        return self.settled()

    def click(self, selector):
        self.page.click(selector)
        return self.settled()

    def choose(self, selector, label):
        self.page.select_option(selector, label=label)
        return self.settled()

    def text(self, selector):
        return self.settled().page.text_content(selector)

    def texts(self, selector):
        return self.settled().page.locator(selector).all_text_contents()

    def rows(self, sheet="#rows"):
        """The marks and the cells of each row that can be seen."""
        script = """all => all.filter(row => row.checkVisibility({visibilityProperty: true}))
            .map(row => [row.className, ...[...row.cells].map(cell => cell.textContent)])"""
        return self.page.eval_on_selector_all(f"{sheet} tbody tr", script)

    def values(self):
        return [row[2] for row in self.settled().rows()]

    def plot(self):
        """The picture that the page has loaded last, which has to be seen."""
        assert self.settled().page.is_visible("#plot"), self.text("#no-plot")
        return self.plots[-1].json()["svg"]

    def downloaded(self):
        with self.page.expect_download() as started:
            self.page.click("#download")
        return started.value.suggested_filename, Path(started.value.path()).read_text()

    @contextlib.contextmanager
    def held(self, question):
        """Within the block, this question gets no answer."""
        self.page.route(f"**/page/{question}?*", lambda request: None)
        yield
        self.page.unroute(f"**/page/{question}?*")
