"""`vintagedb migrate`. It is in Python, unlike the other commands, because ArcticDB and Zarr are."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
import warnings
from typing import Any

from .._errors import Busy, Corrupt, Error, InvalidInput, NotFound, require
from . import from_arcticdb, from_zarr, to_zarr

_STATUS = {InvalidInput: 2, NotFound: 3, FileNotFoundError: 3, Busy: 4, Corrupt: 5, FileExistsError: 2, ValueError: 2}
_SOME_LEFT_OUT = 6


def main(words: list[str]) -> int:
    """Run a migration, and return the exit status."""
    arguments = vars(_parser().parse_args(words))
    run = arguments.pop("run")
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
    try:
        return int(run(**arguments) or 0)
    except (Error, ImportError, OSError, ValueError) as error:
        print(f"error: {_in_flags(str(error))}", file=sys.stderr)
        return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 1)


def _in_flags(text: str) -> str:
    """Advice that names an argument, as it is typed here."""
    text = re.sub(r'\b(errors|modes)="(\w+)"', r"--\1 \2", text)
    return re.sub(r"\b(symbols|rename|known|overwrite)=(True)?", r"--\1", text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("vintagedb migrate", description="Copies from ArcticDB, and from and to Zarr.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, about, add_arguments in [
        ("from-arcticdb", "Copies an ArcticDB library with its versions and snapshots", _from_arcticdb_arguments),
        ("from-zarr", "Copies a Zarr dataset into a panel", _from_zarr_arguments),
        ("to-zarr", "Writes a panel as a Zarr dataset", _to_zarr_arguments),
    ]:
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        add_arguments(command)
        shown = "show progress (default: on a terminal)"
        command.add_argument("--progress", action=argparse.BooleanOptionalAction, help=shown)
    return parser


def _from_arcticdb_arguments(command: argparse.ArgumentParser) -> None:
    command.set_defaults(run=_run_from_arcticdb)
    command.epilog = f"It prints its report. The exit status is {_SOME_LEFT_OUT} if that has a symbol left out."
    add = command.add_argument
    add("uri", help="where ArcticDB is, such as lmdb://old")
    add("source", help="the library there")
    add("store", help="the store's directory")
    add("library", nargs="?", help="the name that it gets here (default: the same)")
    add("--symbols", nargs="+", action="extend", metavar="SYMBOL", help="copy only these")
    add("--modes", nargs="+", action="extend", metavar="MODE", help="auto, merge, replace or events; or SYMBOL=MODE")
    add("--rename", nargs="+", action="extend", type=_pair, metavar="OLD=NEW", help="rename columns and levels")
    add("--symbol-level", type=_number_or_name, metavar="LEVEL", help="the index level whose values become symbols")
    add("--known", metavar="RULE", help="when each row became known, such as '90min after'")
    add("--dry-run", action="store_true", help="print the plan, and write nothing")
    add("--errors", choices=["raise", "report"], default="raise", help="report goes on past a symbol that cannot move")
    add("--verify", action="store_true", help="compare each version and snapshot with its copy")


def _from_zarr_arguments(command: argparse.ArgumentParser) -> None:
    command.set_defaults(run=_run_from_zarr)
    add = command.add_argument
    add("source", help="the Zarr dataset")
    _panel_arguments(command)
    add("--time-dim", metavar="NAME", help="the dimension of times (default: found by name or type)")
    add("--symbol-dim", metavar="NAME", help="the dimension of symbols (default: found by name or length)")
    add("--fill", nargs="+", action="extend", type=_fill, metavar="VARIABLE=VALUE", help="what unwritten cells hold")
    add("--as-of", metavar="TIME", help="when the whole copy became known (default: now)")
    add("--known", metavar="RULE", help="when each time became known, in place of --as-of")


def _to_zarr_arguments(command: argparse.ArgumentParser) -> None:
    command.set_defaults(run=to_zarr)
    add = command.add_argument
    _panel_arguments(command, then="destination")
    add("--zarr-format", type=int, choices=[2, 3], help="default: 3")
    add("--as-of", metavar="TIME", help="the panel as known then")
    add("--at-commit", type=_number_or_name, metavar="COMMIT", help="the panel as stored at this commit or pin")
    add("--overwrite", action="store_true", help="replace a dataset that is there")


def _panel_arguments(command: argparse.ArgumentParser, then: str | None = None) -> None:
    add = command.add_argument
    add("store", help="the store's directory")
    if then:
        add(then, help="the Zarr dataset")
    add("panel", nargs="?", default="panel", help="the panel's name (default: panel)")
    add("--group", help="the group inside the Zarr dataset")
    add("--window", type=int, metavar="TIMES", help="how many times are in memory at once")


def _pair(word: str) -> tuple[str, str]:
    left, _, right = word.rpartition("=")
    if not left or not right:
        raise argparse.ArgumentTypeError(f"{word!r} lacks a side of its '='")
    return left, right


def _fill(word: str) -> tuple[str, Any]:
    """A value is a number or a bool if JSON says so, and otherwise text."""
    name, _, value = word.partition("=")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _number_or_name(word: str) -> int | str:
    return int(word) if word.isdecimal() else word


def _run_from_zarr(fill: list[tuple[str, Any]] | None, **arguments: Any) -> None:
    from_zarr(fill_values=dict(fill or ()), **arguments)


def _run_from_arcticdb(
    uri: str, source: str, library: str | None, modes: list[str] | None, rename: list[Any] | None, **arguments: Any
) -> int:
    arguments |= {"library": library or source, "modes": _modes(modes or []), "rename": dict(rename or ())}
    with warnings.catch_warnings():
        # The report says the same.
        warnings.simplefilter("ignore", UserWarning)
        migration = from_arcticdb(_arctic_library(uri, source), **arguments)
    print(_in_flags(migration.report))
    return _SOME_LEFT_OUT if migration.left_out else 0


def _modes(words: list[str]) -> str | dict[str, str]:
    if len(words) == 1 and "=" not in words[0]:
        return words[0]
    try:
        return dict(map(_pair, words))
    except argparse.ArgumentTypeError as error:
        raise InvalidInput(f"--modes takes one mode for all, or SYMBOL=MODE for each: {error}") from error


def _arctic_library(uri: str, name: str) -> Any:
    arcticdb = require("arcticdb")
    # ArcticDB would create the folder.
    if uri.startswith("lmdb://") and not os.path.isdir(folder := uri.removeprefix("lmdb://").partition("?")[0]):
        raise NotFound(f"there is no folder {folder!r}; check the address")
    try:
        arctic = arcticdb.Arctic(uri)
        names = arctic.list_libraries()
    except (ValueError, arcticdb.exceptions.ArcticException) as error:
        raise InvalidInput(f"ArcticDB cannot open that address ({error}); give one such as lmdb://FOLDER") from error
    if name not in names:
        raise NotFound(f"ArcticDB has no library {name!r} there; it has {names}")
    return arctic[name]
