"""A library's scan as a Dask DataFrame."""

from __future__ import annotations

from typing import Any

import pandas as pd
import pyarrow as pa

from ._errors import InvalidInput, require
from ._frames import nullable
from ._scan import Scan

# A partition has about this many values by default, which is 64 MB of numbers.
_PARTITION_VALUES = 1 << 23


def dask_frame(scan: Scan, partition_rows: int | None) -> Any:
    """The scan's rows, indexed by valid_time. Each task carries the scan's snapshot."""
    require("dask")
    import dask.dataframe

    if partition_rows is not None and partition_rows < 1:
        raise InvalidInput("argument partition_rows: give a number of rows, 1 or more")
    partitions = scan.partitions(partition_rows or _PARTITION_VALUES // len(scan.schema)) or [None]
    meta = _to_pandas(scan.schema.empty_table())
    return dask.dataframe.from_map(_read_partition, partitions, args=[scan], meta=meta, label="vintagedb")


def _read_partition(partition: Any, scan: Scan, columns: list[str] | None) -> pd.DataFrame:
    """Dask passes the columns that the rest of the graph uses. Were there a default, it would take that for none."""
    names = scan.schema.names if columns is None else ["valid_time", *columns]
    no_rows = scan.schema.empty_table().select(names)
    return _to_pandas(pa.concat_tables([no_rows, *scan.tables(names, partition=partition)]))


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper=_dtype).set_index("valid_time")


def _dtype(arrow_type: pa.DataType) -> Any:
    """A type that does not depend on a partition's nulls, and holds no objects, which Dask would turn into text."""
    is_nested = pa.types.is_fixed_size_list(arrow_type)
    if is_nested or pa.types.is_date(arrow_type) or pa.types.is_decimal(arrow_type) or pa.types.is_null(arrow_type):
        return pd.ArrowDtype(arrow_type)
    return nullable(arrow_type)
