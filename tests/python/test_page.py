"""The page's view of a series: its address, its slider, a store that changes under it, and a server that fails."""

from xml.etree import ElementTree

import pytest

import vintagedb
from browsing import GDP, Tab, launched
from served import ODD_NAMES, TOKEN, days, make_store, serving


@pytest.fixture(scope="module")
def browser():
    with launched() as browser:
        yield browser


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("page"))


@pytest.fixture(scope="module")
def tab(browser, path):
    with serving(path) as address:
        tab = Tab(browser, address)
        yield tab
        tab.close()


def test_the_slider_goes_through_the_vintages_and_marks_them(tab):
    assert tab.open(**GDP).text("#caption") == "Latest: vintage 3 of 3, known since 2024-04-01, from office"
    assert [row[:3] for row in tab.rows()[:3]] == [
        ["added", "2024-01-04", "4.5"],
        ["", "2024-01-03", "3.5"],
        ["revised", "2024-01-02", "2.25 2.75"],
    ]
    assert "GDP: value" in tab.plot() and tab.page.locator("#ticks i").count() == 1
    tab.page.press("#slider", "Home")
    assert tab.text("#caption") == "As of 2024-02-01: vintage 1 of 3, from archive reconstructed"
    assert tab.rows() == [
        ["reconstructed", "2024-01-02", "2.5", "2024-02-01"],
        ["reconstructed", "2024-01-01", "1.5", "2024-02-01"],
    ]
    assert tab.click("#later").rows()[1] == ["revised", "2024-01-02", "2.75 2.5", "2024-03-01"]
    assert tab.enter("#as-of", "2024-02-15").values() == ["2.5", "1.5"]
    assert tab.page.input_value("#slider") == "0"
    assert len(tab.click("#latest").rows()) == 4


@pytest.mark.parametrize("step", [lambda page: page.click("#later"), lambda page: page.press("#slider", "ArrowRight")])
def test_a_step_from_before_the_first_vintage_reaches_it(tab, step):
    assert tab.open(**GDP, as_of="2020-01-01").text("#caption") == "As of 2020-01-01: before the first vintage"
    assert tab.rows() == [] and tab.text("#notes") == "No rows were known as of 2020-01-01."
    step(tab.page)
    assert "vintage 1 of 3" in tab.text("#caption")


def test_a_reload_back_and_a_link_give_the_same_view(tab, browser):
    def seen(tab):
        fields = [tab.settled().page.input_value(field) for field in ["#from", "#to", "#as-of"]]
        return tab.page.title(), fields, tab.text("#caption"), tab.rows()

    tab.open().choose("#place", "macro (merge)")
    view = seen(tab.enter("#from", "2024-01-02").enter("#to", "2024-01-03").enter("#as-of", "2024-03-15"))
    assert view[0] == "macro / GDP · from 2024-01-02 to 2024-01-03 · as of 2024-03-15 · VintageDB"
    assert tab.values() == ["3.5", "2.75 2.5"]
    tab.page.reload()
    assert seen(tab) == view
    assert seen(tab.choose("#place", "odd (merge)")) != view
    tab.page.go_back()
    assert seen(tab) == view
    other = Tab(browser, tab.address)
    other.page.goto(tab.page.url)
    assert seen(other) == view
    other.close()


def test_a_misspelt_as_of_in_the_address_shows_nothing(tab):
    assert 'no setting "asof"' in tab.open(**GDP, asof="2024-02-15").text("#error") and tab.rows() == []


def test_the_as_of_stays_when_the_symbol_or_the_place_changes(tab):
    tab.open(**GDP, as_of="2024-02-15").click("#found a:has-text('late')")
    assert tab.text("#title") == "macro / late" and tab.rows() == []
    assert tab.choose("#place", "prices (panel)").text("#caption").startswith("As of 2024-02-15: change 1 of 2")
    assert tab.click("#home-link").click("#status a:text('macro / GDP')").values() == ["2.5", "1.5"]


def test_a_commit_a_backfill_and_a_revert_while_the_page_is_open(browser, tmp_path):
    path = make_store(tmp_path)
    with serving(path) as address, vintagedb.open(path) as store:
        tab = Tab(browser, address).open(**GDP, to="2024-01-01")

        def commit(value, as_of):
            return store["macro"].commit_vintage("GDP", days([value]), as_of, reconstructed=False).commit

        commit(7.0, "2025-01-30")
        assert tab.enter("#as-of", "2025-02-01").values() == ["7.0 1.5"]
        assert tab.text("#caption") == "As of 2025-02-01: vintage 4 of 4, known since 2025-01-30"

        tab.enter("#as-of", "2024-02-20")
        backfill = commit(8.0, "2024-02-10")
        tab.page.wait_for_selector("#moved")
        assert f"the newest is {backfill}" in tab.text("#moved") and tab.values() == ["1.5"]
        assert tab.downloaded()[1].endswith(",1.5\n")
        assert tab.click("#update").values() == ["8.0 1.5"] and tab.page.is_hidden("#moved")
        assert tab.text("#caption") == "As of 2024-02-20: vintage 2 of 5, known since 2024-02-10"

        store.revert(backfill)
        assert tab.click("#update").values() == ["1.5"] and "2024-02-10" not in tab.plot()
        assert tab.text("#caption").startswith("As of 2024-02-20: vintage 1 of 4, known since 2024-02-01")
        assert tab.page.input_value("#to") == "2024-01-01"

        store.drop_library("macro")
        store.vacuum()
        assert tab.click("#rows a").text("body").count("press Update") == 1
    tab.page.wait_for_selector("#moved:has-text('does not answer')")
    tab.close()


def test_while_the_server_is_slow_no_old_rows_stand_under_the_new_date(tab):
    page = tab.open(**GDP).page
    with tab.held("view"):
        page.press("#slider", "Home")
        assert page.text_content("#caption") == "Loading…" and page.input_value("#as-of") == "2024-02-01"
        assert tab.rows() == [] and page.is_hidden("#plot")
    with tab.held("plot"):
        page.press("#slider", "ArrowRight")
        page.wait_for_selector("#caption:has-text('vintage 2 of 3')")
        assert len(tab.rows()) == 3 and page.is_hidden("#plot")


def test_after_a_failure_the_controls_keep_the_view_and_it_can_be_tried_again(tab):
    page = tab.open(**GDP).page
    page.route("**/page/view?*", lambda request: request.abort(), times=1)
    assert "does not answer" in tab.enter("#as-of", "2024-02-15").text("#error")
    assert tab.rows() == [] and page.is_hidden("#plot") and page.is_hidden("#slider")
    assert page.input_value("#as-of") == "2024-02-15" and page.url.endswith("as_of=2024-02-15")
    assert tab.click("#retry").values() == ["2.5", "1.5"] and page.is_hidden("#error")
    assert tab.enter("#to", "soon").text("#error").startswith('To: "soon" is not a time') and tab.rows() == []
    assert tab.enter("#to", "2024-01-01").values() == ["1.5"] and page.is_hidden("#error")


def test_a_clicked_row_is_marked_keeps_the_focus_and_lets_go_with_the_range(tab):
    tab.open(**GDP).page.press("#rows a:text('2024-01-04')", "Enter")
    assert "value for 2024-01-04" in tab.plot()
    assert tab.texts("#rows a[aria-current=true]:focus") == ["2024-01-04"]
    assert tab.click("#earlier").text("#no-plot") == "2024-01-04 was not yet published as of 2024-03-01."
    assert tab.enter("#from", "2024-01-04").text("#notes") == "Nothing in this range had been published by 2024-03-01."
    tab.enter("#from", "").click("#rows a:text('2024-01-02')").enter("#from", "2024-01-02")
    assert tab.texts("#rows a[aria-current=true]") == [] and "earlier vintage" in tab.plot()
    assert "revisions of value" in tab.choose("#picture", "Revision triangle").plot()


def test_the_download_is_the_view_even_with_a_range_just_typed(tab):
    tab.open(**GDP).click("#earlier").page.fill("#from", "2024-01-02")
    text = "valid_time,value\n2024-01-02T00:00:00Z,2.75\n2024-01-03T00:00:00Z,3.5\n"
    assert tab.downloaded() == ("GDP_from_2024-01-02_as_of_2024-03-01.csv", text)


def test_names_and_cells_stay_text_and_find_leaves_the_view_alone(tab):
    tab.open(library="odd")
    for number, name in enumerate(ODD_NAMES):
        tab.click(f"#found-{sorted(ODD_NAMES).index(name)}")
        assert tab.rows() == [["", "2024-01-01", str(2**60 + number), "=<i>1</i>", "2024-04-01"]]
        assert tab.text("#title") == f"odd / {name}" and tab.plot()
    assert tab.page.locator("script, img, u, b, td i").count() == 2  # The page's own script, and the plot.
    tab.page.fill("#find", "  A/ ")
    assert tab.texts("#found a span") == ["a/../b"] and tab.text("#title") == f"odd / {name}"
    assert tab.click("#found a").downloaded()[0] == "a_.._b_as_of_2024-04-01.csv"


def test_it_fits_a_phone_with_a_plot_that_can_be_read(tab):
    tab.page.set_viewport_size({"width": 375, "height": 700})
    picture = ElementTree.fromstring(tab.open(**GDP).plot())
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 375
    assert tab.page.eval_on_selector("#plot", "img => img.width == img.naturalWidth")
    assert min(float(text.get("font-size")) for text in picture if text.tag.endswith("text")) >= 12
    tab.page.set_viewport_size({"width": 1280, "height": 800})


def test_the_page_asks_for_the_token_and_keeps_it_out_of_the_address(browser, path):
    with serving(path, token=TOKEN) as address:
        tab = Tab(browser, address).open(**GDP)
        assert tab.text("#error") == "Enter the server's token."
        assert tab.enter("#token", "wrong").text("#error") == "That is not the server's token."
        assert len(tab.enter("#token", TOKEN).rows()) == 4 and tab.texts("#found a") == ["GDP", "late"]
        tab.page.reload()
        assert len(tab.settled().rows()) == 4 and TOKEN not in tab.page.url
        tab.close()
