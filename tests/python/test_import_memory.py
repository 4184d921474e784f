"""Small files that stand for gigabytes are read or refused under a cap on memory. All are generated."""

import os
import resource
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
CAP_BYTES = 1 << 30
MIB = 1 << 20


@pytest.fixture
def capped(lib, store):
    """Imports a file as the symbol S in a process under the cap, and returns what it said."""

    def run(path, *flags, status=0):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))

        words = [sys.executable, "-m", "_vintagedb_command", "import", store.path, "l", path, "--symbol", "S", *flags]
        done = subprocess.run(words, capture_output=True, encoding="utf-8", preexec_fn=cap)
        assert done.returncode == status, done.stderr
        return done.stderr

    return run


def test_a_json_array_is_not_held_whole(capped, lib, tmp_path):
    # Small values take most memory for their bytes, and outside the records little time.
    passed_over = ",".join(["[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]"] * 1_000_000)
    records = ",".join(f'{{"ts":{second},"v":{second}}}' for second in range(100_000))
    (tmp_path / "a.json").write_text(f'{{"notes":[{passed_over}],"rows":[{records}]}}')
    capped(tmp_path / "a.json", "--epoch", "s", "--records", "rows")
    assert lib.read_as_of("S")["v"].sum() == sum(range(100_000))


def with_parts(path, parts):
    """A workbook in which some parts are replaced, each given in pieces."""
    openpyxl.Workbook().save(empty := path.with_suffix(".empty"))
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name in {*source.namelist(), *parts}:
            with book.open(name, "w") as part:
                part.writelines(parts.get(name) or [source.read(name)])
    return path


def test_a_workbook_of_too_many_texts_is_refused(capped, tmp_path):
    texts = [b"<sst>", *[b"<si><t>a</t></si>" * 65_536] * 128, b"</sst>"]
    assert "more than 128 MiB" in capped(with_parts(tmp_path / "a.xlsx", {"xl/sharedStrings.xml": texts}), status=2)


def test_a_workbook_that_repeats_one_long_text_is_refused(capped, tmp_path):
    row = b'<row><c t="s"><v>0</v></c></row>'
    parts = {
        "xl/sharedStrings.xml": [b"<sst><si><t>", b"a" * MIB, b"</t></si></sst>"],
        "xl/worksheets/sheet1.xml": [b"<worksheet><sheetData>", row * 3000, b"</sheetData></worksheet>"],
    }
    assert "1 GiB of text" in capped(with_parts(tmp_path / "a.xlsx", parts), status=2)


@pytest.mark.soak
@pytest.mark.skipif("SOAK" not in os.environ, reason="it is left to `make soak`")
def test_a_parquet_file_that_repeats_one_long_text_is_read(capped, lib, tmp_path):
    notes = pa.DictionaryArray.from_arrays(np.zeros(20_000, "int32"), ["a" * 65_536])
    table = pa.table({"t": np.arange(20_000).astype("M8[s]"), "v": np.arange(20_000), "note": notes})
    pq.write_table(table, tmp_path / "a.parquet", store_schema=False)
    capped(tmp_path / "a.parquet", "--columns", "v")
    assert lib.read_as_of("S")["v"].tolist() == list(range(20_000))


def test_a_parquet_page_that_unpacks_too_far_is_refused(capped, tmp_path):
    table = pa.table({"t": np.arange(150).astype("M8[s]"), "note": ["a" * MIB] * 150})
    pq.write_table(table, tmp_path / "a.parquet", use_dictionary=False, compression="zstd", write_statistics=False)
    assert 'column "note" unpacks from' in capped(tmp_path / "a.parquet", status=2)


def test_a_parquet_file_that_repeats_one_row_is_refused(capped, tmp_path):
    pq.write_table(pa.table({"t": np.zeros(3_000_000, "M8[s]"), "v": np.zeros(3_000_000)}), tmp_path / "a.parquet")
    assert "more than 2000000 rows have" in capped(tmp_path / "a.parquet", status=2)
