"""Each public call and result names its arguments or fields, in a docstring that an editor finds in the source."""

import ast
import dataclasses
import functools
import inspect
import re
import typing
from pathlib import Path

import vintagedb
from vintagedb._xarray_backend import VintageDBBackendEntrypoint


def public(name, item):
    """The classes and functions of this package at and under an item, with their names."""
    if inspect.ismodule(item):
        for member in item.__all__:
            yield from public(f"{name}.{member}", getattr(item, member))
    elif isinstance(item, property):
        yield name, item.fget
    elif (inspect.isclass(item) or inspect.isfunction(item)) and item.__module__.startswith("vintagedb"):
        yield name, inspect.unwrap(item)
        for member, value in inspect.getmembers(item) if inspect.isclass(item) else ():
            if not member.startswith("_"):
                yield from public(f"{name}.{member}", value)


def arguments(item):
    """Those that `**` takes are spelled out, where its type has them."""
    if inspect.isclass(item):
        return [field.name for field in dataclasses.fields(item)] if dataclasses.is_dataclass(item) else []
    names = []
    for parameter in inspect.signature(item).parameters.values():
        hint = parameter.annotation if parameter.kind is parameter.VAR_KEYWORD else None
        groups = typing.get_args(eval(hint, item.__globals__) if isinstance(hint, str) else hint)
        names += groups[0].__annotations__ if groups else [parameter.name]
    return [name for name in names if name != "self"]


@functools.cache
def docstrings_in(path):
    nodes = ast.walk(ast.parse(Path(path).read_text()))
    return {(node.name, ast.get_docstring(node)) for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}


ITEMS = dict([*public("vintagedb", vintagedb), *public("xarray engine", VintageDBBackendEntrypoint)])


def test_every_docstring_is_in_the_source():
    assert {"vintagedb.Instrument.plot", "vintagedb.Panel.append", "vintagedb.migrate.to_zarr"} <= ITEMS.keys()
    for name, item in ITEMS.items():
        assert item.__doc__, name
        assert (item.__name__, inspect.getdoc(item)) in docstrings_in(inspect.getsourcefile(item)), name


def test_every_argument_is_named():
    unnamed = {name: set(arguments(item)) - set(re.findall(r"\w+", item.__doc__ or "")) for name, item in ITEMS.items()}
    assert {name: names for name, names in unnamed.items() if names} == {}


def test_an_instrument_takes_the_arguments_of_its_library():
    def defaults(call):
        return [(it.name, it.default) for it in inspect.signature(call).parameters.values() if it.name != "symbol"]

    for name, call in public("", vintagedb.Instrument):
        if name:
            of_library = ITEMS[f"vintagedb.Library{name}"]
            assert defaults(call) == defaults(of_library), name
            assert {"symbol", *arguments(call)} == set(arguments(of_library)), name
