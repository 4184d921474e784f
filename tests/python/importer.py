"""Imports a file from the shell or from Python, given the arguments that Python takes."""

import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd

import vintagedb


class Refused(Exception):
    """The import failed on its input."""


def _flags(options):
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif value is False:
            yield f"{flag}=false"
        elif isinstance(value, dict):
            yield from (f"{flag}={key}={item}" for key, item in value.items())
        else:
            yield f"{flag}={','.join(map(str, value)) if isinstance(value, list) else value}"


class Importer:
    """Each call returns its warnings as one text. It writes to the library "l", the table "t" or the panel "p"."""

    def __init__(self, way, store):
        self.way = way
        self.store = store
        self.lib = store.create_library("l")

    def flag(self, name):
        """An argument as this way's messages spell it."""
        return "--" + name.replace("_", "-") if self.way == "shell" else f"`{name}`"

    def file(self, content, name="a.csv"):
        if isinstance(content, Path):
            return content
        path = self.store.path.parent / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def series(self, content, **options):
        return self._run(["import", self.store.path, "l"], self.lib.import_file, content, options)

    def table(self, content, **options):
        return self._run(["table", "write", self.store.path, "t"], self.store.table("t").import_file, content, options)

    def panel(self, content, operation, **options):
        def call(path, **options):
            self.store.panel("p").import_file(path, operation=operation, **options)

        return self._run(["panel", operation, self.store.path, "p"], call, content, options)

    def refusal(self, content, **options):
        """The error of an import into the library, which has to leave the store as it was."""
        before = self.store.last_commit()
        try:
            self.series(content, **options)
        except Refused as error:
            assert self.store.last_commit() == before
            return str(error)
        raise AssertionError("it was not refused")

    def rows(self, symbol, as_of=None):
        return rows_of(self.lib, symbol, as_of)

    def _run(self, command, call, content, options):
        path = self.file(content)
        if self.way == "shell":
            words = [sys.executable, "-m", "_vintagedb_command", *command, path, *_flags(options)]
            done = subprocess.run(words, capture_output=True, encoding="utf-8")
            if done.returncode == 2:
                raise Refused(done.stderr)
            assert done.returncode == 0, done.stderr
            return done.stderr
        with warnings.catch_warnings(record=True) as given:
            warnings.simplefilter("always")
            try:
                call(path, **options)
            except vintagedb.InvalidInput as error:
                raise Refused(str(error)) from error
        return "".join(f"{warning.message}\n" for warning in given)


def _spelled(value):
    return f"{value:%F %H:%M}".removesuffix(" 00:00") if hasattr(value, "hour") else value


def rows_of(lib, symbol, as_of=None):
    """Each row as its time in UTC and its values."""
    table = lib.read_as_of(symbol, as_of, provenance=False, output="arrow")
    return [tuple(map(_spelled, row.values())) for row in table.to_pylist()]


def steps(start, count, step):
    """Times as `rows_of` spells them."""
    return [_spelled(time) for time in pd.date_range(start, periods=count, freq=step)]
