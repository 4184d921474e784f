"""The examples of the README and docs/ run and print what their pages show, and the links resolve.

docs/contributing.md has the rules for a page. The README's Rust program is a doctest of the engine.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import entsoe_mock
import served
from vintagedb import _native

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^(?P<excuse><!-- not run: .+ -->\n)?```(?P<language>.*)\n(?P<code>(?s:.*?))^```$", re.MULTILINE)
MOST_NOT_RUN = 7
SERVER = "localhost:8750"
# The command without the package around it, since importing pandas takes far longer than any example.
COMMAND = f"""
import importlib.util, sys
spec = importlib.util.spec_from_file_location("vintagedb._native", {_native.__file__!r})
native = importlib.util.module_from_spec(spec)
spec.loader.exec_module(native)
sys.exit(native.command(["vintagedb", *sys.argv[1:]]))
"""

pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning:zarr", "ignore:.*Zarr V3 specification", "ignore:Passing a BlockManager"
)


class Example(NamedTuple):
    page: Path
    line: int
    language: str
    code: str
    shown: list[str]

    def __str__(self):
        return f"{self.page.name}, line {self.line}"


def examples(page):
    text = page.read_text(encoding="utf-8")
    for block in FENCE.finditer(text):
        if block["language"] in RUNNERS and not block["excuse"]:
            output = FENCE.match(text, block.end() + 2)
            shown = re.findall(r"^ *print\(.*\) +# (.*)", block["code"], re.MULTILINE)
            if output and output["language"] == "text":
                shown = output["code"].splitlines()
            yield Example(page, text.count("\n", 0, block.start()) + 1, block["language"], block["code"], shown)


def run_python(example, names):
    # The blank lines make a traceback name the page's own line.
    program = compile("\n" * example.line + example.code, example.page, "exec")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(program, names)
    return printed.getvalue()


def run_shell(example, _):
    with served.serving("s.vdb") if SERVER in example.code else contextlib.nullcontext(SERVER) as address:
        words = ["bash", "-euo", "pipefail", "-c", example.code.replace(SERVER, address)]
        done = subprocess.run(words, input="", capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, f"{example}: {done.stderr}"
    return done.stdout


def run_sql(example, _):
    import duckdb

    with duckdb.connect() as connection:
        assert connection.sql(example.code).df().size, f"{example}: no rows"
    return ""


RUNNERS = {"python": run_python, "sh": run_shell, "sql": run_sql}


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """A reader's machine: an empty home, the commands on the path, and a mock in place of ENTSO-E."""
    tools, home = tmp_path / "bin", tmp_path / "home"
    tools.mkdir()
    python = shlex.quote(sys.executable)
    migrating = f'[ "$1" = migrate ] && exec {python} -m _vintagedb_command "$@"'
    scripts = {
        "python": f'exec {python} "$@"',
        "vintagedb": f'{migrating}\nexec {python} -I -S -c {shlex.quote(COMMAND)} "$@"',
    }
    for name, script in scripts.items():
        (tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (tools / name).chmod(0o755)
    shutil.copytree(ROOT / "tools/python/examples", home / "tools/python/examples")
    monkeypatch.chdir(home)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", str(tools), prepend=os.pathsep)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with entsoe_mock.serving(monkeypatch):
        yield


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_examples_run(page, reader):
    names = {"__name__": "__main__"}
    for example in examples(page):
        printed = RUNNERS[example.language](example, names)
        if example.shown:
            assert printed.splitlines() == example.shown, str(example)


def test_no_block_escapes_unnoticed():
    not_run = 0
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        assert "```" not in FENCE.sub("", text), f"{page.name} has a fence that is indented or open"
        for block in FENCE.finditer(text):
            assert block["language"] in [*RUNNERS, "text", *(["rust"] if page.name == "README.md" else [])], page.name
            not_run += bool(block["excuse"])
    assert not_run <= MOST_NOT_RUN


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_links_resolve():
    broken = []
    for page in [*PAGES, ROOT / "SPEC.md"]:
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken


def test_the_readme_lists_every_page():
    assert not [page.name for page in PAGES[1:] if f"](docs/{page.name}) |" not in prose(PAGES[0])]
