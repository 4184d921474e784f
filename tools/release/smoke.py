"""The main job, for an installed wheel: import revisions with the command, and read them from Python."""

import subprocess
import sys
import tempfile

import vintagedb

REVISIONS = "valid_time,as_of,growth\n2024-01-01,2024-04-25T12:30Z,1.6\n2024-01-01,2024-05-30T12:30Z,1.3\n"

with tempfile.TemporaryDirectory() as folder:
    words = ["import", folder, "macro", "-", "--symbol", "gdp", "--as-of-column", "as_of", "--reconstructed=false"]
    subprocess.run([sys.executable, "-m", "vintagedb", *words], input=REVISIONS, text=True, check=True)
    with vintagedb.open(folder) as store:
        known = [store["macro"].read_as_of("gdp", as_of)["growth"].item() for as_of in ("2024-05-01", "2024-06-01")]
        store.verify()
    assert known == [1.6, 1.3], known
print(f"vintagedb {vintagedb.__version__} works")
