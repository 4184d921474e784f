"""Calls about one symbol, as its library and the symbology grow."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import generators
from findings import Finding, ratio, run_command
from generators import START, scaled
from series_systems import VintageDB

CALLS = 101


def _calls(system: VintageDB, count: int, file: Path) -> dict[str, Any]:
    names = generators.names(count)
    system.load(generators.long(count, 1, 24))
    listings = (f'"ID.{name}" = {{ library = "l", symbol = "{name}" }}\n' for name in names)
    (toml := system.path.with_suffix(".toml")).write_text("[instruments]\n" + "".join(listings))
    system.store.load_symbology(toml)
    system.store.release()
    chosen = [names[at * count // CALLS] for at in range(CALLS)]
    imports = [("import", system.path, "l", file, "--symbol", name) for name in chosen[:11]]
    return {
        "in": (system.lib.__contains__, [(name,) for name in chosen]),
        "repr": (repr, [(system.lib,)] * CALLS),
        "a read by instrument id": (system.read, [(f"ID.{name}", None, None) for name in chosen]),
        "ls of the store": (run_command, [("ls", system.path)] * 11),
        "a one-symbol import": (run_command, imports),
    }


def catalog(folder: Path, scale: float) -> Iterator[Finding]:
    """100,000 symbols against 10,000, each with an instrument id. The commands' times include their start."""
    few, file = scaled(10_000, scale, CALLS), folder / "one.csv"
    file.write_text(f"valid_time,value\n{START.isoformat()},1.5\n")
    systems = [VintageDB(folder / str(count)) for count in (few, few * 10)]
    small, large = _calls(systems[0], few, file), _calls(systems[1], few * 10, file)
    for name in small:
        yield ratio(f"{few * 10:,} symbols against {few:,}: {name}", small[name], large[name])
    for system in systems:
        system.close()
