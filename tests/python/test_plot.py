"""The three pictures, from Python and from the command line."""

import struct
from xml.etree import ElementTree

import pytest

import vintagedb
from served import ODD_NAMES, days, make_store

INK = "#142850"


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    with vintagedb.open(make_store(tmp_path_factory.mktemp("plot")), read_only=True) as store:
        yield store


def parts(picture, tag):
    return list(ElementTree.fromstring(picture.svg()).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def texts(picture):
    return [text.text.strip() for text in parts(picture, "text")]


def dots(picture):
    """The values at which the dots stand, read off the numbers beside the chart, to the nearest quarter."""
    labels = [text for text in parts(picture, "text") if text.text.strip().replace(".", "").isdigit()]
    (y0, v0), *_, (y1, v1) = [(float(text.get("y")), float(text.text)) for text in labels]
    heights = [float(dot.get("cy")) for dot in parts(picture, "circle") if dot.get("fill") == INK]
    return [round((v0 + (y - y0) * (v1 - v0) / (y1 - y0)) * 4) / 4 for y in heights]


def test_a_fan_names_the_vintages_that_were_known(known):
    def legend(**options):
        return [text[6:] for text in texts(known["macro"].plot("GDP", **options)) if text.startswith("as of ")]

    assert legend() == ["2024-02-01", "2024-03-01", "2024-04-01"]
    assert legend(as_of="2024-03-31") == ["2024-02-01", "2024-03-01"]
    assert legend(exclude_reconstructed=True) == ["2024-03-01", "2024-04-01"]
    assert legend(at_commit="first") == ["2024-02-01"]
    assert dots(known["macro"].plot("GDP", date_range=("2024-01-02", "2024-01-02"))) == [2.25]


def test_a_periods_revisions_stand_at_their_values(known):
    picture = known["macro"].plot("GDP", valid_time="2024-01-02")
    assert texts(picture)[0] == "GDP: value for 2024-01-02" and dots(picture) == [2.5, 2.75, 2.25]
    assert [dot.get("fill") for dot in parts(picture, "circle")].count("#FFFFFF") == 1  # The reconstructed one's ring.
    assert dots(known["macro"].plot("GDP", "2024-03-31", valid_time="2024-01-02")) == [2.5, 2.75]
    with pytest.raises(vintagedb.NotFound, match="no row at 2024-01-04"):
        known["macro"].plot("GDP", "2024-03-31", valid_time="2024-01-04")


def test_coverage_counts_the_cells_that_were_known(known):
    panel = known.panel("prices")
    assert texts(panel.plot())[0] == "prices: coverage of close"
    assert texts(panel.plot())[1].startswith("5 of 6 cells")
    assert texts(panel.plot("close", as_of="2024-02-15"))[1].startswith("3 of 4 cells")
    assert texts(panel.plot(symbols=["B"]))[1].startswith("2 of 3 cells")


def test_names_stay_text(known):
    for name in ODD_NAMES:
        assert texts(known["odd"].plot(name))[0] == f"{name}: <b>,n".strip()


@pytest.mark.parametrize("values", [[5.0], [float("nan")] * 2, [1e308, -1e308, float("inf")], [1e-300, 3e-300]])
def test_extreme_values_are_drawn_inside_the_picture(lib, values):
    lib.commit_vintage("s", days(values))
    picture = lib.plot("s")
    points = [point.split(",") for line in parts(picture, "polyline") for point in line.get("points").split()]
    assert all(0 <= float(x) <= 960 and 0 <= float(y) <= 540 for x, y in points)
    assert not {"NaN", "inf"} & set(texts(picture))


def test_text_alone_is_refused(lib):
    lib.commit_vintage("words", days(["a", "b"]))
    with pytest.raises(vintagedb.InvalidInput, match="holds numbers"):
        lib.plot("words")


def test_files_the_notebook_and_the_command_give_the_same_picture(known, command, tmp_path):
    picture = known["macro"].plot("GDP", "2024-03-15")
    picture.save(tmp_path / "saved.PNG")
    assert struct.unpack(">4s12xII", (tmp_path / "saved.PNG").read_bytes()[:24]) == (b"\x89PNG", 1920, 1080)
    command("plot", known.path, "macro", "GDP", "--as-of", "2024-03-15", "-o", "made.png")
    assert (tmp_path / "made.png").read_bytes() == (tmp_path / "saved.PNG").read_bytes()
    revisions = known["macro"].plot("GDP", valid_time="2024-01-02")
    assert command("plot", known.path, "OLD", "--valid-time", "2024-01-02").stdout == revisions._repr_svg_()
    command("plot", known.path, "prices", "-o", "made.svg")
    assert (tmp_path / "made.svg").read_text() == known.panel("prices").plot().svg()
    assert ".svg or .png" in command("plot", known.path, "prices", "-o", "made.jpg", status=2).stderr
    with pytest.raises(vintagedb.InvalidInput, match=r"\.svg or \.png"):
        picture.save(tmp_path / "saved.jpg")


def test_one_period_and_a_range_are_refused_together(known):
    with pytest.raises(vintagedb.InvalidInput, match="leave out the range"):
        known["macro"].plot("GDP", valid_time="2024-01-02", date_range=("2030", None))
