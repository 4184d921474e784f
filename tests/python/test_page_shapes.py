"""The page's views of panels, keys, events and tables, its search, and its first screen."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import vintagedb
from browsing import Tab, launched
from served import days, serving

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FEBRUARY, MARCH = "2024-02-01T06:00Z", "2024-03-01T06:00Z"
PLACES = [f"weekly incident hospital admissions of all ages/{number:02}" for number in range(8)]


def weather(start, places):
    """Each cell tells its day, its place and its lead."""
    times, leads = pd.date_range(start, periods=2), pd.to_timedelta([1, 6], "h")
    cells = np.add.outer(np.add.outer(100.0 * times.day.to_numpy(), 10 * np.arange(len(places))), [1, 6])
    variables = {
        "wind": (("timestamp", "symbol", "lead"), cells, {"units": "m/s"}),
        "sun": (("timestamp", "symbol"), -cells[:, :, 0]),
        "day": ("timestamp", times.day.to_numpy()),
    }
    return xr.Dataset(variables, {"timestamp": times, "symbol": places, "lead": leads})


def fill(store):
    store.panel("weather").write(weather("2024-01-01", PLACES[:7]), as_of=FEBRUARY)
    store.panel("weather").widen_and_append(weather("2024-01-03", PLACES), as_of=MARCH)

    plants = store.create_library("plants", keys=["fuel", "unit"])
    output = pd.DataFrame({"valid_time": "2024-01-01", "fuel": ["gas", "oil, light"] * 4, "unit": range(8)})
    plants.commit_vintage("north", output.assign(output=1.0), FEBRUARY)
    plants.commit_vintage("north", output[1:2].assign(output=2.0), MARCH)
    plants.set_metadata("north", {"unit": "MW", "town": "Åbo"}, always=True)
    plants.set_metadata("north", {"state": "closed"}, as_of=MARCH)
    plants.configure(stale_after="1s")

    trades = store.create_library("trades", mode="events")
    trades.write_events("A", pd.DataFrame({"valid_time": "2024-01-01", "price": [1.0, 2.0]}), fetched_at=FEBRUARY)
    trades.write_events("A", pd.DataFrame({"valid_time": "2024-01-01", "price": [3.0]}), fetched_at=MARCH)

    firms = store.table("firms")
    firms.write(pd.DataFrame({"id": ["a", "b"], "name": ["Ash", "Birch"]}), key=["id"], as_of=FEBRUARY)
    firms.write(pd.DataFrame({"id": ["b", "c"], "name": ["Beech", None]}), as_of=MARCH)
    store.table("list").write(pd.DataFrame({"n": [1, 2]}), as_of=FEBRUARY)
    store.table("list").write(pd.DataFrame({"n": [1, 3, 4]}), as_of=MARCH)

    long = store.create_library("long", mode="replace")
    rows = days(np.arange(1203.0), "2020-01-01")
    long.commit_vintage("gaps", rows, FEBRUARY)
    long.commit_vintage("gaps", rows.drop([0, 701, 1202]), MARCH)
    wide = days([0.00123456789]).assign(**{f"note {at}": "some words of some length" for at in range(8)})
    long.commit_vintage("wide", wide[[*wide.columns.drop("value"), "value"]], MARCH)


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    path = tmp_path_factory.mktemp("shapes") / "s.vdb"
    with vintagedb.open(path) as store:
        fill(store)
    with launched() as browser, serving(path) as address:
        tab = Tab(browser, address)
        yield tab
        tab.close()


def test_a_panel_has_a_choice_of_variable_symbols_and_further_axes(tab):
    assert tab.open(panel="weather").texts("#rows th") == ["timestamp", *PLACES[:3]]
    assert tab.rows()[0] == ["", "2024-01-04", "401.0", "411.0", "421.0"]
    assert tab.text("#unit") == "m/s" and "m/s" in tab.plot() and PLACES[2] in tab.plot()
    tab.choose("#filter-0", "6h").click("#found-7").click("#chosen-0")
    assert tab.rows()[0] == ["", "2024-01-04", "416.0", "426.0", "476.0"]
    assert tab.downloaded()[1].endswith(f"{PLACES[7]},PT21600S,476.0\n")
    assert tab.choose("#column", "sun").rows()[0][2] == "-411.0" and tab.texts("#filters select") == []
    coverage = tab.choose("#picture", "Coverage").plot()
    assert "…00" in coverage and "…07" in coverage
    name, text = tab.choose("#column", "day").downloaded()
    assert name.startswith("weather_day_") and text.startswith("timestamp,day\n") and len(text.splitlines()) == 5


def test_a_panels_slider_goes_over_its_changes(tab):
    tab.open(panel="weather", symbol=PLACES[6:]).page.press("#slider", "Home")
    assert tab.text("#caption") == "As of 2024-02-01 06:00Z: change 1 of 2"
    assert tab.rows() == [["", "2024-01-02", "261.0"], ["", "2024-01-01", "161.0"]]
    assert tab.text("#notes") == f'The panel has no symbol "{PLACES[7]}" as of 2024-02-01 06:00Z.'
    assert tab.enter("#as-of", "2024-01-15").rows() == [] and "No rows were known" in tab.text("#notes")


def test_keys_choose_the_rows_and_a_row_plots_its_own_revisions(tab):
    assert tab.open(library="plants").texts("#rows th") == ["valid_time", "output", "fuel", "unit", "as_of"]
    assert "8 combinations" in tab.text("#no-plot") and "choose above" in tab.text("#no-plot")
    assert tab.choose("#filter-0", "oil, light").values() == ["1.0", "1.0", "1.0", "2.0 1.0"]
    assert "oil, light/7" in tab.plot()
    assert "north/oil, light/1" in tab.click("#rows tr.revised a").plot()
    assert len(tab.texts("#rows a[aria-current=true]")) == 1


def test_a_choice_that_does_not_fit_says_so_and_can_be_taken_back(tab):
    assert tab.open(library="plants", where="unit=x").text("#error").startswith('The choice gives "x" for key')
    assert tab.enter("#filter-0", "99").text("#notes") == "There are no rows with this choice."
    assert len(tab.choose("#filter-1", "all").rows()) == 8
    assert tab.open(library="plants", column="price").text("#notes").endswith('so "output" is plotted.')


def test_metadata_is_shown_and_found_as_it_was_known(tab):
    assert tab.open(library="plants").texts("#metadata dd") == ["closed", "Åbo", "MW"] and tab.text("#unit") == "MW"
    assert tab.enter("#find", "closed åbo").texts("#found a span") == ["north"]
    assert tab.enter("#as-of", "2024-02-15").texts("#metadata dd") == ["Åbo", "MW"]
    assert tab.texts("#found a") == [] and tab.text("#found-count") == "Nothing is found."


def test_events_of_one_time_are_marked_by_their_batch(tab):
    assert [(row[0], row[2]) for row in tab.open(library="trades").rows()] == [
        ("added", "3.0"),
        ("", "2.0"),
        ("", "1.0"),
    ]
    assert tab.click("#earlier").values() == ["2.0", "1.0"]


def test_a_table_shows_what_its_last_write_changed(tab):
    assert [row[:3] for row in tab.open(table="firms").rows()] == [
        ["removed", "a", "Ash"],
        ["revised", "b", "Beech Birch"],
        ["added", "c", "null"],
    ]
    assert tab.page.is_hidden("#from") and tab.click("#earlier").values() == ["Ash", "Birch"]
    assert tab.choose("#filter-0", "b").downloaded()[1] == "id,name\nb,Birch\n"
    assert [row[:2] for row in tab.open(table="list").rows()] == [["", "1"], ["revised", "3"], ["added", "4"]]


def test_the_pages_have_every_row_and_each_removed_one_once(tab):
    assert tab.open(library="long").text("#rows .pager span") == "Rows 1 to 500 of 1,200"
    rows = tab.rows() + tab.click("#rows-next").rows() + tab.click("#rows-last").rows()
    assert [float(row[2]) for row in rows] == list(range(1202, -1, -1))
    assert [float(row[2]) for row in rows if "removed" in row[0]] == [1202, 701, 0]
    assert tab.text("#rows .pager span") == "Rows 1,001 to 1,200 of 1,200"


def test_a_vintage_that_removed_many_rows_still_marks_those_of_the_page(tab, store):
    rows = pd.DataFrame({"valid_time": pd.date_range("2020", periods=200_000, freq="min"), "value": 1.0})
    cut = store.create_library("cut", mode="replace")
    cut.commit_vintage("A", rows, FEBRUARY)
    cut.commit_vintage("A", rows[:2].assign(value=[2.0, 1.0]), MARCH)
    with serving(store.path) as address:
        tab = Tab(tab.page.context.browser, address)
        assert [row[0] for row in tab.open(library="cut").rows()] == ["removed"] * 500 + ["", "revised"]
        assert tab.rows()[0][1] == "2020-05-18 21:19Z" and "removed more rows" in tab.text("#notes")
        assert [row[0] for row in tab.enter("#to", "2020-01-01 00:02").rows()] == ["removed", "", "revised"]
        assert tab.text("#notes") == ""
        tab.close()


def test_an_empty_library_is_no_failure_and_a_key_may_have_any_name(tab, store):
    store.create_library("empty")
    rows = pd.DataFrame({"valid_time": "2024-01-01", "a": "x=y", "a=b": ["c", "d"], "value": [1.0, 2.0]})
    store.create_library("odd", keys=["a", "a=b"]).commit_vintage("A", rows, MARCH)
    with serving(store.path) as address:
        tab = Tab(tab.page.context.browser, address)
        assert "no symbols yet" in tab.open(library="empty").text("#notes") and tab.page.is_hidden("#failure")
        assert tab.open(library="odd").choose("#filter-1", "d").values() == ["2.0"]
        assert "A/x=y/d" in tab.click("#rows a").plot()
        tab.close()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"table": "gone"}, 'The store has no table "gone"; it may have been renamed or dropped'),
        ({"panel": "firms"}, 'The store has no panel "firms"; it may'),
        ({"library": "firms"}, 'The store has no library "firms"; it may'),
        ({"library": "long", "page": "x"}, 'The address has "x" as its page'),
        ({"table": "firms", "from": "2024"}, "A table has no range"),
        ({"library": "plants", "where": "colour=red"}, 'The address chooses "colour=red", which names no key'),
    ],
)
def test_an_address_that_leads_nowhere_says_so_in_the_pages_words(tab, settings, words):
    assert tab.open(**settings).text("#error").startswith(words)


def test_find_on_the_first_screen_says_which_as_of_it_goes_by(tab):
    assert tab.open(as_of="mistyped").enter("#find", "north").texts("#found a span") == ["north"]
    assert tab.enter("#find", "closed").text("#found-count") == "Nothing is found. Metadata counts as of mistyped."
    assert tab.page.is_hidden("#failure")


def test_the_time_and_the_plotted_value_are_seen_together(tab):
    cells = tab.open(library="long", symbol="wide").page.locator("#rows td")
    value, scroll = cells.nth(1).bounding_box(), tab.page.locator("#rows .scroll").bounding_box()
    assert tab.values() == ["0.00123456789"] and value["x"] + value["width"] <= scroll["x"] + scroll["width"] <= 1280


def test_fifty_thousand_symbols_are_searched_by_name_and_metadata(tab, store):
    names = [f"S{number}" for number in range(50_000)]
    one_each = pd.DataFrame({"symbol": names, "valid_time": pd.Timestamp("2024"), "value": 1.0})
    store.create_library("many").load(one_each, symbol_column="symbol", as_of=MARCH)
    store["many"].set_metadata("S49998", {"sector": "Shipping"}, always=True)
    with serving(store.path) as address:
        tab = Tab(tab.page.context.browser, address)
        assert tab.open(library="many").text("#found-count") == "The first 200 of 50,000; type to find others."
        assert tab.enter("#find", "s4999").texts("#found a span")[:2] == ["S4999", "S49990"]
        assert tab.enter("#find", "shipping").texts("#found a small") == ["many, sector: Shipping"]
        assert tab.click("#found a").text("#title") == "many / S49998"
        tab.close()


def test_the_first_screen_has_the_stale_first_and_what_has_changed(tab):
    assert tab.open().text("#health").startswith("Stale: 1 of 7 symbols")
    assert tab.rows("#status")[0][:4] == ["stale", "plants / north", "series", "stale"]
    assert tab.rows("#changes")[0][1:7] == ["firms", "table", "", "2", "0", "0"]
    assert tab.click("#status a >> nth=0").text("#title") == "plants / north"
