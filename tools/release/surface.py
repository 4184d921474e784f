"""Lists every public name, and compares the list with tests/surface.txt. With --record, it writes that file."""

import dataclasses
import difflib
import html
import importlib.metadata
import inspect
import json
import os
import re
import subprocess
import sys
import tempfile
import typing
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import vintagedb

ROOT = Path(__file__).resolve().parents[2]
RECORD = ROOT / "tests" / "surface.txt"
COMMAND = [sys.executable, "-m", "vintagedb"]


def rust() -> Iterator[str]:
    """The engine's items as rustdoc shows them, which leaves out what is hidden."""
    subprocess.run(["cargo", "doc", "--quiet", "--workspace", "--all-features", "--no-deps"], cwd=ROOT, check=True)
    folder = ROOT / "target" / "doc" / "vintagedb"

    def plain(markup: str) -> str:
        markup = re.sub(r"<summary.*?</summary>", "", markup, flags=re.DOTALL).replace("<div", " <div")
        text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())
        return (
            text.replace("]pub", "] pub").replace("( ", "(").replace(", )", ")").replace("/* private fields */", "..")
        )

    for export in re.findall(r'id="reexport\.\w+"><code>(.*?)</code>', (folder / "index.html").read_text()):
        yield plain(export)
    for link in sorted(set(re.findall(r'href="(\w+\.\w+\.html)"', (folder / "all.html").read_text()))):
        name, page = link.split(".")[1], (folder / link).read_text()
        yield plain(re.findall(r'<pre class="rust item-decl">(.*?)</pre>', page, re.DOTALL)[0])
        if link.startswith("type."):
            continue
        own, *others = re.split(r'<h2 id="(?:trait|synthetic|blanket)-implementations"', page)
        for method in re.findall(r'<h4 class="code-header">(pub .*?)</h4>', own, re.DOTALL):
            yield f"{name}: {plain(method)}"
        for header in re.findall(r'<h3 class="code-header">(.*?)</h3>', "".join(others[:-1]), re.DOTALL):
            # The other automatic traits come and go with the compiler's version.
            if not re.search(r"\b(Freeze|\w*Unpin|\w*UnwindSafe|StructuralPartialEq)\b", plain(header)):
                yield f"{name}: {plain(header)}"


def signature(function: Callable[..., Any]) -> str:
    """The parameters with their defaults. Those that `**` takes are spelled out."""
    shown = inspect.signature(function)
    parameters = [one.replace(annotation=one.empty) for one in shown.parameters.values() if one.name != "self"]
    if parameters and parameters[-1].kind is inspect.Parameter.VAR_KEYWORD:
        hint = shown.parameters[parameters[-1].name].annotation
        hint = eval(hint, inspect.unwrap(function).__globals__) if isinstance(hint, str) else hint
        for group in typing.get_args(hint):
            names = sorted(group.__annotations__)
            parameters[-1:] = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=...) for name in names]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def python(name: str = "vintagedb", item: Any = vintagedb) -> Iterator[str]:
    if inspect.ismodule(item):
        for member in item.__all__:
            yield from python(f"{name}.{member}", getattr(item, member))
    elif inspect.isclass(item):
        private = [base for base in item.__bases__ if is_private(base)]
        bases = [base.__name__ for base in item.__bases__ if base not in private] or ["object"]
        yield f"class {name}({', '.join(bases)})"
        for part in [*private, item]:
            yield from members(name, part)
    else:
        yield name + (signature(item) if inspect.isfunction(item) else "")


def is_private(base: type) -> bool:
    """Whether a base class is the package's own and has no public name, so that its members count as its heirs'."""
    return base.__module__.startswith("vintagedb.") and base.__name__ not in vintagedb.__all__


def members(name: str, item: Any) -> Iterator[str]:
    yield from (f"{name}.{field}" for field in vars(item).get("__annotations__", ()) if field[0] != "_")
    for member, value in vars(item).items():
        is_protocol = member in ("__getitem__", "__contains__", "__iter__", "__enter__")
        if is_protocol or not member.startswith("_") or (member, item) == ("__init__", vintagedb.PanelBackend):
            yield from python(f"{name}.{member}", value)
    if "__init__" in vars(item) and not dataclasses.is_dataclass(item):
        assigned = re.findall(r"self\.([a-z]\w*)(?=(?:, self\.\w+)*(?::.*)? = )", inspect.getsource(item.__init__))
        yield from (f"{name}.{attribute}" for attribute in assigned)


def others() -> Iterator[str]:
    """What programs reach by a name in a string: the engine for xarray, and the environment."""
    for entry in importlib.metadata.distribution("vintagedb").entry_points.select(group="xarray.backends"):
        yield f"xarray.open_dataset, engine {entry.name}: {signature(entry.load().open_dataset)}"
    sources = "".join(path.read_text() for path in sorted(ROOT.glob("tools/*/src/**/*.rs")))
    yield from sorted(f"${name}" for name in re.findall(r'"((?:ENTSOE|VINTAGEDB)_[A-Z_]+)"', sources))


def commands(*words: str) -> Iterator[str]:
    """Each command's usage and flags, from its help, which has to give an example."""
    name = " ".join(["vintagedb", *words])
    text = subprocess.run([*COMMAND, *words, "-h"], capture_output=True, text=True, check=True).stdout
    check_example(name, text)
    yield re.findall(r"^Usage: (.*)", text, re.MULTILINE)[0]
    for flag, about in re.findall(r"^ {2,6}(-\S+(?: \S+)*)(.*(?:\n {10,}.*)*)", text, re.MULTILINE):
        notes = re.findall(r"\[(?:possible values|alias(?:es)?|env): .*?\]", " ".join(about.split()))
        if not flag.endswith("--help"):
            yield " ".join([name, flag, *notes])
    for listed in re.findall(r"^Commands:\n(.*?)\n\n", text, re.MULTILINE | re.DOTALL):
        for word in re.findall(r"^  ([a-z][a-z-]*)", listed, re.MULTILINE):
            yield from commands(*words, word) if word != "help" else ()


def migrations(*words: str) -> Iterator[str]:
    """The same for `migrate`, which only the Python package has, and whose help is laid out by argparse."""
    name = " ".join(["vintagedb", "migrate", *words])
    # On a wide screen, no line is wrapped.
    plain = os.environ | {"COLUMNS": "1000", "NO_COLOR": "1"}
    asking = [*COMMAND, "migrate", *words, "-h"]
    text = subprocess.run(asking, capture_output=True, text=True, check=True, env=plain).stdout
    check_example(name, text)
    usage = re.findall(rf"^usage: {name} (.*)", text, re.MULTILINE)[0]
    flag = r"\[(-[^\]]*)\] "
    yield f"{name} [OPTIONS] {re.sub(flag, '', usage)}"
    yield from (f"{name} {found}" for found in re.findall(flag, usage) if found != "-h")
    for word in re.findall(r"^    ([a-z][a-z-]*)", text, re.MULTILINE):
        yield from migrations(*words, word)


def command_line() -> Iterator[str]:
    yield from commands()
    yield from migrations()


def check_example(name: str, text: str) -> None:
    if not re.search(rf"^Examples?:\n  {name} ", text, re.MULTILINE):
        sys.exit(f"the help of `{name}` has no example")


def routes() -> Iterator[str]:
    """The routes and their parameters, as a server on loopback names them when it refuses a request."""
    with tempfile.TemporaryDirectory() as store:
        vintagedb.open(store).close()
        words = [*COMMAND, "serve", store, "--port", "0"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
            try:
                address = re.findall(r"http://127\.0\.0\.1:\d+", server.stdout.readline() if server.stdout else "")[0]
                for route in re.findall(r"/\w+", refusal(f"{address}/-").partition("routes are")[2]):
                    yield parameters(address, route, [])
                yield parameters(address, "/plot", ["panel"])
                for route in ("/vintages", "/history", "/diff", "/metadata"):
                    yield parameters(address, route, ["table"])
            finally:
                server.kill()


def refusal(url: str) -> str:
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).close()
    except urllib.error.HTTPError as refused:
        return str(json.load(refused)["error"])
    return ""


def parameters(address: str, route: str, needed: list[str]) -> str:
    message = refusal(f"{address}{route}?{''.join(f'{name}=2024&' for name in needed)}unknown=")
    if missing := re.search(r"the parameter (\w+) is missing", message):
        return parameters(address, route, [*needed, missing[1]])
    optional = [name for name in re.findall(r"\w+", message.partition("it takes")[2]) if name not in needed]
    return " ".join(["GET", route, *needed, *(f"[{name}]" for name in optional)])


def in_recorded_order(lines: Iterable[str], recorded: list[str]) -> list[str]:
    """Code that moves changes no name, so a line keeps its place. A new one follows the line before it."""
    positions = {line: at for at, line in enumerate(recorded)}
    places: dict[str, int] = {}
    place = -1
    for line in lines:
        place = places[line] = positions.get(line, place)
    return sorted(places, key=places.__getitem__)


def main() -> None:
    parts = {"Rust": rust, "Python": python, "Command line": command_line, "HTTP": routes, "Others": others}
    recorded = RECORD.read_text().splitlines()
    lines = [
        "# The public surface. A line may be added or grow; none that was released may go. `make surface` writes it."
    ]
    for title, part in parts.items():
        lines += ["", f"## {title}", *in_recorded_order(part(), recorded)]
    changes = list(difflib.unified_diff(recorded, lines, "recorded", "now", n=0, lineterm=""))
    if sys.argv[1:] == ["--record"]:
        RECORD.write_text("\n".join(lines) + "\n")
    elif changes:
        advice = "A lost line breaks users' programs. For what is only added, run `make surface`."
        sys.exit("\n".join([*changes, advice]))


if __name__ == "__main__":
    main()
