"""Checks the licence of every crate that is shipped. Given a file, it writes their notices there, for a wheel."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
# None of these puts a condition on users' own code. MPL-2.0 asks that changes to the crate itself be published.
ALLOWED = {
    *("0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "BSL-1.0", "CC0-1.0", "CDLA-Permissive-2.0"),
    *("ISC", "MIT", "MIT-0", "MPL-2.0+", "Unicode-3.0", "Unlicense", "Zlib", "LLVM-exception"),
}
NOTICE = re.compile(r"licen[cs]e|copying|notice|copyright", re.IGNORECASE)


def output(*words: str) -> str:
    return subprocess.run(words, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def shipped() -> Iterator[dict[str, Any]]:
    """The other authors' crates in the Python module, which carries the command and the engine."""
    tree = output("cargo", "tree", "--locked", "-p", "vintagedb-python", "-e", "normal", "--prefix", "none")
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))
    host = re.findall(r"host: (.*)", output("rustc", "-vV"))[0]
    crates = json.loads(output("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", host))
    return (crate for crate in crates["packages"] if crate["source"] and (crate["name"], crate["version"]) in linked)


def is_allowed(expression: str) -> bool:
    """Whether some choice among the licences of an SPDX expression is allowed."""
    words = re.findall(r"[\w.+-]+|[()/]", expression)
    operators = {"OR": "or", "/": "or", "AND": "and", "WITH": "and", "(": "(", ")": ")"}
    return bool(words) and eval(" ".join(operators.get(word, str(word in ALLOWED)) for word in words))


def notices(crate: dict[str, Any]) -> Iterator[str]:
    """A crate's licence files, and those of the C libraries and fonts that it carries."""
    folder = Path(crate["manifest_path"]).parent
    yield f"{'=' * 80}\n{crate['name']} {crate['version']} ({crate['license']}), source at {crate['repository']}"
    for path in sorted(path for pattern in ("*", "*/*", "*/*/*") for path in folder.glob(pattern)):
        if path.is_file() and NOTICE.match(path.name):
            yield f"--- {path.relative_to(folder)}\n{path.read_text(encoding='utf-8', errors='replace')}"


def main() -> None:
    crates = list(shipped())
    if refused := [
        f"{crate['name']} ({crate['license']})" for crate in crates if not is_allowed(crate["license"] or "")
    ]:
        sys.exit(f"these licences are not known to be allowed: {', '.join(refused)}")
    for path in sys.argv[1:]:
        Path(path).write_text("\n\n".join(text for crate in crates for text in notices(crate)), encoding="utf-8")
    print(f"the licences of {len(crates)} crates are allowed")


if __name__ == "__main__":
    main()
