"""The engine's answers to the independent reader's questions, in that reader's terms."""

import json
import math
from fractions import Fraction

import pandas as pd
import pyarrow as pa

import vintagedb


def type_name(type):
    if pa.types.is_fixed_size_list(type):
        return f"{type_name(type.value_type)}[{type.list_size}]"
    if pa.types.is_floating(type):
        return f"float{type.bit_width}"
    if pa.types.is_date(type):
        return f"date{type.bit_width}"
    return "text" if "string" in str(type) else str(type).replace("tz=", "")


def values(array):
    """An Arrow array in the independent reader's terms."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if pa.types.is_fixed_size_list(array.type):
        return [values(row.values) if row.is_valid else None for row in array]
    if pa.types.is_decimal(array.type):
        return [None if x is None else int(Fraction(x) * 10**array.type.scale) for x in array.to_pylist()]
    if pa.types.is_temporal(array.type):
        return array.view(f"int{array.type.bit_width}").to_pylist()
    if not pa.types.is_floating(array.type):
        return array.to_pylist()
    words, numbers = (
        array.view(f"uint{array.type.bit_width}").to_pylist(),
        array.to_numpy(zero_copy_only=False).tolist(),
    )
    return [w if w is None else x if math.isfinite(x) else hex(w) for w, x in zip(words, numbers, strict=True)]


class Engine:
    """Answers the independent reader's questions, in its terms, through the package."""

    def __init__(self, store):
        self.store = store

    def answer(self, read, **arguments):
        if "as_of" in arguments:
            arguments["as_of"] = pd.Timestamp(arguments["as_of"], tz="UTC")
        if "at" in arguments:
            arguments["at_commit"] = arguments.pop("at")
        try:
            return getattr(self, read)(**arguments)
        except vintagedb.NotFound as error:
            return {"error": next((why for why in ("discarded", "lost") if why in str(error)), "missing")}

    def origins(self, table):
        origins = {name: values(table[name]) for name in ("as_of", "version", "source", "source_url", "fetched_at")}
        return origins | {"reconstructed": values(table["vintage_reconstructed"])}

    def rows(self, table):
        return {
            "columns": [
                {"name": name, "type": type_name(table[name].type), "values": values(table[name])}
                for name in table.column_names[:-6]
            ],
            "provenance": self.origins(table),
        }

    def listing(self, table):
        listing = self.origins(table) | {"commit": values(table["commit"])}
        if "metadata" in table.column_names:
            listing["metadata"] = [text and json.loads(text) for text in values(table["metadata"])]
        return listing

    def library(self, name, choice):
        return self.store.library(name, at_commit=choice.get("at_commit"))

    def series(self, library, symbol, **choice):
        table = self.library(library, choice).read_as_of(symbol, output="arrow", **choice)
        return {"valid_time": values(table["valid_time"])} | self.rows(table.remove_column(0))

    def vintages(self, library, symbol, **choice):
        return self.listing(self.library(library, choice).vintages(symbol, output="arrow", **choice))

    def metadata(self, library, symbol=None, **choice):
        return self.library(library, choice).metadata(symbol, **choice)

    def table(self, name, **choice):
        table = self.store.table(name)
        return self.rows(table.read(provenance=True, output="arrow", **choice)) | {
            "vintages": self.listing(table.vintages(at_commit=choice.get("at_commit"), output="arrow")),
            "metadata": table.metadata(**choice),
        }

    def curve(self, name, column, **choice):
        table = self.store.read_curve(name, output="arrow", **choice)
        return list(map(list, zip(*(values(table[name]) for name in ("symbol", "valid_time", column)), strict=True)))

    def panel(self, name, variables=None, **choice):
        panel = self.store.panel(name)
        dataset, info = panel.read(variables, **choice), panel.info(**choice)

        def described(name):
            cells = dataset.indexes[name] if name in dataset.indexes else dataset[name].values.ravel()
            array = pa.array(cells, pa.string() if cells.dtype.kind in "OU" else None)
            attributes = dataset[name].attrs
            return {"name": name, "type": type_name(array.type), "attributes": attributes, "values": values(array)}

        further = [described(dim) for dim in info.further_labels]
        return ({"further": further} if further else {}) | {
            "time": described(info.time_dim),
            "symbol": described(info.symbol_dim),
            "variables": [
                described(name)
                | {"on_time": info.time_dim in dataset[name].dims, "on_symbol": info.symbol_dim in dataset[name].dims}
                | ({"dims": list(dataset[name].dims)} if further else {})
                | {"is_coordinate": name in dataset.coords}
                for name in sorted(set(dataset.variables) - set(dataset.dims))
            ],
            "attributes": dataset.attrs,
        }

    def catalog(self):
        store, libraries = self.store, {}
        for library in map(store.library, store.libraries()):
            keys = {"keys": library.keys} if library.keys else {}
            libraries[library.name] = {"mode": library.mode, "symbols": library.symbols()} | keys
        tables = {name: store.table(name).key for name in store.tables()}
        return ({"tables": tables} if tables else {}) | {
            "commit": store.last_commit(),
            "libraries": libraries,
            "panels": store.panels(),
            "pins": store.pins(),
        }


def exactly(answer):
    """As text, in which 1 differs from 1.0 and 0.0 from -0.0."""
    return json.dumps(answer, sort_keys=True)
