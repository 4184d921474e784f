"""`vintagedb migrate`. It is in Python, unlike the other commands, because ArcticDB and Zarr are."""

from __future__ import annotations

import argparse
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from .. import _store
from .._errors import Busy, Corrupt, Error, InvalidInput, NotFound, require
from . import from_arcticdb, from_zarr, to_zarr
from ._target import Target, exists

_STATUS = {InvalidInput: 2, NotFound: 3, FileNotFoundError: 3, Busy: 4, Corrupt: 5, FileExistsError: 2, ValueError: 2}
_SOME_LEFT_OUT = 6
# The arguments that messages name in words of their own.
_FLAGS = {
    "argument modes": "--mode",
    "modes=": "--mode ",
    "errors=": "--errors ",
    "fill_values": "--fill-value",
    "time_dim": "--time-dim",
    "symbol_dim": "--symbol-dim",
    "symbol_level": "--symbol-level",
}


def main(words: list[str]) -> int:
    """Run a migration, and return the exit status."""
    arguments = vars(_parsed(words))
    run = arguments.pop("run")
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
    try:
        return int(run(**arguments) or 0)
    except (Error, ImportError, OSError, ValueError) as error:
        print(f"error: {_in_flags(str(error))}", file=sys.stderr)
        return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 1)


def _in_flags(text: str) -> str:
    """Advice that names an argument, as it is typed here."""
    text = re.sub(r'\b(errors|modes)="(\w+)"', r"\1=\2", text)
    text = re.sub(r"\b(symbols|rename|known|overwrite)=(True)?", r"--\1", text)
    return re.sub(rf"(?<![^ (])({'|'.join(_FLAGS)})", lambda found: _FLAGS[found[1]], text)


def _parsed(words: list[str]) -> argparse.Namespace:
    layout: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
    about = "Copy from ArcticDB, and from and to Zarr"
    example = _example("from-zarr prices.zarr s.vdb prices")
    parser = argparse.ArgumentParser("vintagedb migrate", description=about, epilog=example, **layout)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, about, add_arguments in [
        ("from-arcticdb", "Copy an ArcticDB library with its versions and snapshots", _from_arcticdb_arguments),
        ("from-zarr", "Copy a Zarr dataset into a panel", _from_zarr_arguments),
        ("to-zarr", "Write a panel as a Zarr dataset", _to_zarr_arguments),
    ]:
        command = commands.add_parser(name, help=about, description=about, **layout)
        add_arguments(command)
        shown = "show progress (default: on a terminal)"
        command.add_argument("--progress", action=argparse.BooleanOptionalAction, help=shown)
        if words[:1] == [name]:
            # Only so may an optional name follow a flag.
            return command.parse_intermixed_args(words[1:])
    return parser.parse_args(words)


def _example(words: str) -> str:
    return f"Example:\n  vintagedb migrate {words}"


def _from_arcticdb_arguments(command: argparse.ArgumentParser) -> None:
    command.set_defaults(run=_run_from_arcticdb)
    status = f"It prints its report. The exit status is {_SOME_LEFT_OUT} if that has a symbol left out."
    command.epilog = f"{status}\n\n{_example('from-arcticdb lmdb://old power s.vdb --mode auto --dry-run')}"
    add = command.add_argument
    add("uri", metavar="URI", help="where ArcticDB is, such as lmdb://old")
    add("source", metavar="SOURCE", help="the library there")
    add("store", metavar="STORE", help="the store's directory")
    add("library", metavar="LIBRARY", nargs="?", help="the name that it gets here (default: the same)")
    _timeout_argument(command)
    add("--symbols", action="extend", type=lambda word: word.split(","), metavar="A,B", help="copy only these")
    about_mode = "auto, merge, replace or events (default: replace); or SYMBOL=MODE, which may be repeated"
    add("--mode", action="append", metavar="MODE", help=about_mode)
    about_rename = "give a column or level another name; may be repeated"
    add("--rename", action="append", type=_renaming, metavar="OLD=NEW", help=about_rename)
    add("--symbol-level", type=_number_or_name, metavar="LEVEL", help="the index level whose values become symbols")
    add("--known", metavar="RULE", help="when each row became known, such as '90min after'")
    add("--dry-run", action="store_true", help="print the plan, and write nothing")
    add("--errors", choices=["raise", "report"], default="raise", help="report goes on past a symbol that cannot move")
    add("--verify", action="store_true", help="compare each version and snapshot with its copy")


def _from_zarr_arguments(command: argparse.ArgumentParser) -> None:
    command.set_defaults(run=_run_from_zarr)
    command.epilog = _example("from-zarr prices.zarr s.vdb prices --known '1d after' --fill-value volume=0")
    add = command.add_argument
    add("source", metavar="SOURCE", help="the Zarr dataset")
    _panel_arguments(command)
    _timeout_argument(command)
    add("--time-dim", metavar="NAME", help="the dimension of times (default: found by name or type)")
    add("--symbol-dim", metavar="NAME", help="the dimension of symbols (default: found by name or length)")
    about_fill = "what a variable's cells hold where they have no value; may be repeated"
    add("--fill-value", action="append", type=_fill, metavar="NAME=VALUE", help=about_fill)
    add("--as-of", metavar="T", help="when the whole copy became known (default: now)")
    add("--known", metavar="RULE", help="when each time became known, in place of --as-of")


def _to_zarr_arguments(command: argparse.ArgumentParser) -> None:
    command.set_defaults(run=to_zarr)
    command.epilog = _example("to-zarr s.vdb june.zarr prices --as-of 2024-06-28T20:00Z")
    add = command.add_argument
    _panel_arguments(command, then="destination")
    add("--zarr-format", type=int, choices=[2, 3], help="default: 3")
    add("--as-of", metavar="T", help="the panel as known then")
    add("--at-commit", type=_number_or_name, metavar="N|PIN", help="the panel as stored at this commit or pin")
    add("--overwrite", action="store_true", help="replace a dataset that is there")


def _panel_arguments(command: argparse.ArgumentParser, then: str | None = None) -> None:
    add = command.add_argument
    add("store", metavar="STORE", help="the store's directory")
    if then:
        add(then, metavar="DEST", help="the Zarr dataset")
    add("panel", metavar="NAME", nargs="?", default="panel", help="the panel (default: panel)")
    add("--group", metavar="NAME", help="the group inside the Zarr dataset")
    add("--window", type=int, metavar="N", help="how many times are in memory at once")


def _timeout_argument(command: argparse.ArgumentParser) -> None:
    about = "how long to wait for another writer (default: 30)"
    command.add_argument("--timeout", type=float, default=30, metavar="SECONDS", help=about)


def _renaming(word: str) -> tuple[str, str]:
    old, _, new = word.partition("=")
    if not old or not new:
        raise argparse.ArgumentTypeError("write it as OLD=NEW")
    return old, new


def _fill(word: str) -> tuple[str, str]:
    """The engine reads the value as its variable's type."""
    name, equals, value = word.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write it as NAME=VALUE")
    return name, value


def _number_or_name(word: str) -> int | str:
    return int(word) if word.isdecimal() else word


@contextmanager
def _waiting(store: str, timeout: float) -> Iterator[Target]:
    """The store, opened with a timeout. A new one has no other writer, and is not made before its source is read."""
    if exists(store):
        with _store.open(store, timeout=timeout) as opened:
            yield opened
    else:
        yield store


def _run_from_zarr(store: str, timeout: float, fill_value: list[tuple[str, str]] | None, **arguments: Any) -> None:
    with _waiting(store, timeout) as target:
        from_zarr(store=target, fill_values=dict(fill_value or ()), **arguments)


def _run_from_arcticdb(uri: str, source: str, store: str, timeout: float, **arguments: Any) -> int:
    arguments["library"] = arguments["library"] or source
    arguments["modes"] = _modes(arguments.pop("mode") or [])
    arguments["rename"] = dict(arguments["rename"] or ())
    old = _arctic_library(uri, source)
    with nullcontext(store) if arguments["dry_run"] else _waiting(store, timeout) as target, warnings.catch_warnings():
        # The report says the same.
        warnings.simplefilter("ignore", UserWarning)
        migration = from_arcticdb(old, target, **arguments)
    print(_in_flags(migration.report))
    return _SOME_LEFT_OUT if migration.left_out else 0


def _modes(words: list[str]) -> str | dict[str, str]:
    if len(words) == 1 and "=" not in words[0]:
        return words[0]
    modes = {}
    for word in words:
        symbol, _, mode = word.rpartition("=")
        if not symbol or not mode:
            raise InvalidInput(f"--mode takes one mode for all, or SYMBOL=MODE for each, and {word!r} is not that")
        modes[symbol] = mode
    return modes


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
