"""The page of `vintagedb serve`, in headless Chromium."""

import shutil
from pathlib import Path

import pytest

from served import ODD_NAMES, TOKEN, make_store, serving

playwright = pytest.importorskip("playwright.sync_api", reason="the page is tested with the playwright package")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not found:
        pytest.skip("the page is tested in Chromium, and there is none on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("page"))


@pytest.fixture(scope="module")
def address(path):
    with serving(path) as address:
        yield address


@pytest.fixture
def page(browser, address):
    """The loaded page. It may log no error but for the HTTP statuses that a test adds to `page.refusals`."""
    page, errors = browser.new_page(), []
    page.refusals = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.goto(f"http://{address}/")
    yield settled(page)
    page.close()
    assert [error for error in errors if not any(f"status of {status}" in error for status in page.refusals)] == []


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page


def enter(page, field, text):
    page.fill(field, text)
    page.press(field, "Enter")
    return settled(page)


def rows(page):
    """The marks and the cells of each row, the latest first."""
    script = "all => all.slice(1).map(row => [row.className.trim(), ...[...row.cells].map(cell => cell.textContent)])"
    return settled(page).eval_on_selector_all("#rows tr", script)


def drawn(page):
    return page.is_visible("#plot") and page.eval_on_selector("#plot", "img => img.decode().then(() => true)")


def downloaded(page):
    with page.expect_download() as started:
        page.click("#download")
    return started.value.suggested_filename, Path(started.value.path()).read_text()


def test_the_slider_goes_through_the_vintages_and_marks_them(page):
    assert page.locator("#library option").all_inner_texts() == ["macro (merge)", "odd (merge)", "prices (panel)"]
    assert page.inner_text("#vintage") == "As of 2024-04-01: vintage 3 of 3, from office"
    assert [row[:3] for row in rows(page)[:3]] == [
        ["added", "2024-01-04", "4.5"],
        ["", "2024-01-03", "3.5"],
        ["revised", "2024-01-02", "2.75 2.25"],
    ]
    assert drawn(page) and page.locator("#marks i").count() == 1
    page.press("#slider", "Home")
    assert rows(page) == [
        ["reconstructed", "2024-01-02", "2.5", "2024-02-01"],
        ["reconstructed", "2024-01-01", "1.5", "2024-02-01"],
    ]
    assert page.inner_text("#vintage").endswith("vintage 1 of 3, from archive reconstructed")
    page.click("#later")
    assert rows(page)[1] == ["revised", "2024-01-02", "2.5 2.75", "2024-03-01"]
    assert [row[2] for row in rows(enter(page, "#as-of", "2024-02-15"))] == ["2.5", "1.5"]
    assert page.input_value("#slider") == "0"
    assert rows(enter(page, "#as-of", "2020-01-01")) == []


def test_the_download_is_the_view_even_with_a_range_just_typed(page):
    page.click("#earlier")
    page.fill("#start", "2024-01-02")
    text = "valid_time,value\n2024-01-02T00:00:00Z,2.75\n2024-01-03T00:00:00Z,3.5\n"
    assert downloaded(page) == ("GDP_2024-03-01.csv", text)
    assert [row[1] for row in rows(page)] == ["2024-01-03", "2024-01-02"]


def test_refusals_are_shown_and_leave_the_page_usable(page):
    page.refusals += [400, 404]
    page.click("td button:text('2024-01-04')")
    assert drawn(settled(page))
    page.click("#earlier")
    assert len(rows(page)) == 3 and page.is_visible("#rows") and "has no row" in page.inner_text("#no-plot")
    page.click("#all")
    assert drawn(settled(page))
    assert '"soon" is not a time' in enter(page, "#end", "soon").inner_text("#error") and page.is_hidden("#rows")
    assert len(rows(enter(page, "#end", "2024-01-01"))) == 1 and page.is_hidden("#error")


def test_names_and_cells_stay_text(page):
    page.select_option("#library", "odd (merge)")
    for number, name in enumerate(ODD_NAMES):
        settled(page).select_option("#symbol", name)
        assert rows(page) == [["", "2024-01-01", str(2**60 + number), "=<i>1</i>", "2024-04-01"]]
        assert page.text_content("#title") == f"odd / {name}" and drawn(page)
    assert page.locator("script, img, u, b, td i").count() == 2  # The page's own script, and the plot.
    page.fill("#find", "A/")
    assert settled(page).locator("#symbol option").all_inner_texts() == ["a/../b"]
    assert downloaded(page)[0] == "a_.._b_2024-04-01.csv"


def test_a_panel_shows_its_coverage_and_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.select_option("#library", "prices (panel)")
    assert drawn(settled(page)) and page.is_hidden("#slider")
    name, text = downloaded(enter(page, "#as-of", "2024-02-15"))
    assert (name, text.splitlines()[-1]) == ("prices_2024-02-15.csv", "2024-01-02T00:00:00Z,B,20.0")


def test_the_page_asks_for_the_token(page, path):
    page.refusals += [401]
    with serving(path, token=TOKEN) as address:
        page.goto(f"http://{address}/")
        assert settled(page).inner_text("#error") == "Enter the server's token."
        assert enter(page, "#token", "wrong").inner_text("#error") == "That is not the server's token."
        assert len(rows(enter(page, "#token", TOKEN))) == 4 and drawn(page)
