"""Parquet, Arrow and xlsx: times at the ends of their range, and files that are sound but not supported."""

import base64
import bz2
import datetime as dt
import lzma
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as encryption
import pytest
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH
from pyarrow import feather

NO_END = dt.datetime(9999, 12, 31, 23, 59, 59, 999999)
DAYS = [dt.date(2024, 1, 1), dt.date(2024, 1, 2), dt.date(2024, 1, 3)]
ROW = pa.table({"day": DAYS[:1], "v": [1.5]})


@pytest.fixture
def run(command, lib):
    """Imports a file as the symbol X, and gives what the command wrote to standard error."""

    def run(name, flags="", status=0):
        return command("import", "test.vdb", "l", name, "--symbol", "X", *flags.split(), status=status).stderr

    return run


def stored(lib, name):
    return lib.read_as_of("X", output="arrow")[name]


def save_as_spark(path, ends, days=DAYS):
    table = pa.table({"day": days[: len(ends)], "end": ends})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)


def test_spark_timestamps_beyond_nanoseconds_keep_their_value(run, command, lib, tmp_path):
    ends = [dt.datetime(1, 1, 1), None, NO_END]
    save_as_spark(tmp_path / "a.parquet", ends)
    run("a.parquet", "--time-column day")
    assert stored(lib, "end").to_pylist() == ends
    assert "9999-12-31T23:59:59.999999Z" in command("read", "test.vdb", "l", "X", "--format", "csv").stdout


def test_spark_timestamps_keep_their_nanoseconds_where_they_can(run, lib, tmp_path):
    ends = pa.array([1_700_000_000_123_456_789], pa.timestamp("ns"))
    save_as_spark(tmp_path / "a.parquet", ends)
    run("a.parquet", "--time-column day")
    assert stored(lib, "end").combine_chunks() == ends


def test_only_one_part_of_a_spark_folder_has_no_end(run, lib, tmp_path):
    (tmp_path / "in").mkdir()
    save_as_spark(tmp_path / "in" / "part-0.parquet", [dt.datetime(2024, 5, 1, 1, 2, 3, 4)])
    save_as_spark(tmp_path / "in" / "part-1.parquet", [NO_END], DAYS[1:])
    run("in", "--time-column day")
    assert stored(lib, "end").to_pylist() == [dt.datetime(2024, 5, 1, 1, 2, 3, 4), NO_END]
    save_as_spark(tmp_path / "in" / "part-2.parquet", pa.array([1], pa.timestamp("ns")), DAYS[2:])
    assert 'part-2.parquet: column "end" has finer times' in run("in", "--time-column day", status=2)


@pytest.mark.parametrize("flags", ["--time-column end", "--time-column day --as-of-column end"])
def test_no_end_is_refused_as_a_valid_time_or_an_as_of_in_every_type(run, tmp_path, flags):
    (tmp_path / "in").mkdir()
    save_as_spark(tmp_path / "in" / "spark", [dt.datetime(9999, 12, 31)])
    for ty in [pa.timestamp("s"), pa.timestamp("ms"), pa.timestamp("us", "UTC"), pa.date32(), pa.date64()]:
        table = pa.table({"day": DAYS[:1], "end": pa.array([dt.datetime(9999, 12, 31)]).cast(ty)})
        feather.write_feather(table, tmp_path / "in" / str(ty))
    for path in (tmp_path / "in").iterdir():
        assert 'row 1: column "end": the time is outside the years 1677 to 2262' in run(path, flags, status=2)


def save_workbook(path, rows, epoch=WINDOWS_EPOCH, second_column_format=None):
    book = openpyxl.Workbook()
    book.epoch = epoch
    for row in rows:
        book.active.append(row)
        if second_column_format:
            book.active.cell(book.active.max_row, 2).number_format = second_column_format
    book.save(path)


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH], ids=["1900", "1904"])
def test_a_workbook_keeps_dates_around_its_first(run, lib, tmp_path, epoch):
    spelled = "1871-01-01 1899-12-01T06:30 1900-01-01 1900-02-28 1900-03-01 1904-01-01 1904-01-02 2024-02-29T23:59:59"
    times = [dt.datetime.fromisoformat(text) for text in spelled.split()]
    save_workbook(tmp_path / "a.xlsx", [["time", "v"], *([time, 1] for time in times)], epoch)
    said = run("a.xlsx")
    assert [time.replace(tzinfo=None) for time in stored(lib, "valid_time").to_pylist()] == times
    assert ("check that 1871-01-01 is right" in said) == (epoch == WINDOWS_EPOCH)


@pytest.mark.parametrize(("serial", "shown"), [(60, "1900-02-29"), (3_000_000, "3000000"), (-800_000, "-800000")])
def test_a_number_that_is_no_date_does_not_become_one(run, tmp_path, serial, shown):
    save_workbook(tmp_path / "a.xlsx", [["v", "day"], [1, serial]], second_column_format="yyyy-mm-dd")
    assert f'row 2: column "day": "{shown}" is not a time' in run("a.xlsx", "--time-column day", status=2)


def test_clock_times_and_durations_keep_their_sign_and_fraction(run, lib, tmp_path):
    cells = [dt.time(8, 30, 0, 250_000), dt.timedelta(minutes=-90), dt.timedelta(hours=36)]
    save_workbook(tmp_path / "a.xlsx", [["day", "span"], *zip(DAYS, cells, strict=True)])
    run("a.xlsx")
    assert stored(lib, "span").to_pylist() == ["08:30:00.250", "-01:30:00", "36:00:00"]


@pytest.mark.parametrize(("hours", "flags"), [([0, 23], ""), ([1, 24], "--hour-ending")])
def test_midnight_among_clock_times_is_no_date(run, lib, tmp_path, hours, flags):
    rows = [["day", "hour", "v"], *([DAYS[0], hour / 24, 1] for hour in hours)]
    save_workbook(tmp_path / "a.xlsx", rows, second_column_format="h:mm")
    run("a.xlsx", f"--hour-column hour {flags}")
    assert [f"{time:%F %H}" for time in stored(lib, "valid_time").to_pylist()] == ["2024-01-01 00", "2024-01-01 23"]


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
def test_parquet_under_every_usual_codec(run, lib, tmp_path, codec):
    pq.write_table(ROW, tmp_path / "a.parquet", compression=codec)
    run("a.parquet")
    assert stored(lib, "v").to_pylist() == [1.5]


class PlainKeys(encryption.KmsClient):
    """Stands in for a key service, and keeps the keys in the file."""

    def wrap_key(self, key, _name):
        return base64.b64encode(key)


def save_encrypted(path, plaintext_footer):
    settings = encryption.EncryptionConfiguration("a", column_keys={"b": ["v"]}, plaintext_footer=plaintext_footer)
    factory = encryption.CryptoFactory(lambda _: PlainKeys())
    properties = factory.file_encryption_properties(encryption.KmsConnectionConfig(), settings)
    pq.write_table(ROW, path, encryption_properties=properties)


def save_as_lzo(path):
    """No writer has LZO, so the footer is changed: the codec follows the column's name, and 1 is Snappy, 3 LZO."""
    pq.write_table(ROW, path, compression="snappy")
    path.write_bytes(path.read_bytes().replace(b"\x01v\x15\x02", b"\x01v\x15\x06"))


def save_zip(path, part):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(part, "day,v\n2024-01-01,1\n")


UNSUPPORTED = {
    "Parquet file is encrypted": lambda path: save_encrypted(path, plaintext_footer=False),
    'column "v" is encrypted': lambda path: save_encrypted(path, plaintext_footer=True),
    "LZO is not supported": save_as_lzo,
    "Feather version 1": lambda path: path.write_bytes(b"FEA1\0\0\0\0"),
    "packed with zstd": lambda path: path.write_bytes(pa.compress(b"day,v\n", "zstd", asbytes=True)),
    "packed with lz4": lambda path: path.write_bytes(pa.compress(b"day,v\n", "lz4", asbytes=True)),
    "packed with bzip2": lambda path: path.write_bytes(bz2.compress(b"day,v\n")),
    "packed with xz": lambda path: path.write_bytes(lzma.compress(b"day,v\n")),
    "(xlsb)": lambda path: save_zip(path, "xl/workbook.bin"),
    "(ods)": lambda path: save_zip(path, "META-INF/manifest.xml"),
    "past a limit: recursion": lambda path: path.write_text('[{"v":' + "[" * 200 + "]" * 200 + "}]"),
    "past a limit: number": lambda path: path.write_text('[{"v": 1e999}]'),
    "cannot be stored": lambda path: pq.write_table(ROW.append_column("pair", [[{"a": 1}]]), path),
}


@pytest.mark.parametrize("cause", UNSUPPORTED)
def test_what_is_only_unsupported_is_not_called_damaged(run, tmp_path, cause):
    UNSUPPORTED[cause](tmp_path / "file")
    error = run("file", status=2)
    assert cause in error
    assert "damaged" not in error and "not valid" not in error


@pytest.mark.parametrize("save", [pq.write_table, feather.write_feather])
def test_a_file_without_its_end_is_called_cut_short(run, tmp_path, save):
    save(ROW, tmp_path / "file")
    (tmp_path / "file").write_bytes((tmp_path / "file").read_bytes()[:-20])
    assert "cut short" in run("file", status=2)


@pytest.mark.parametrize("name", ["PAR1", "PARENT", "ARROW1", "FEA1", "BZh"])
def test_a_header_that_starts_as_a_binary_format_does_is_text(run, lib, tmp_path, name):
    (tmp_path / "a.csv").write_text(f"{name},day\n7,2024-01-01\n")
    run("a.csv")
    assert stored(lib, name).to_pylist() == [7]


def test_pandas_periods_are_not_taken_for_numbers(run, tmp_path):
    pd.DataFrame({"day": DAYS[:1], "covers": [pd.Period("2024Q1")]}).to_parquet(tmp_path / "a.parquet")
    assert 'column "covers" holds pandas periods' in run("a.parquet", status=2)
