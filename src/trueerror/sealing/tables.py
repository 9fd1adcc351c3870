"""A user's table as Arrow and back, with its column types."""

from importlib.util import find_spec
from typing import Any

import pandas as pd
import pyarrow as pa

from trueerror.data.table import Table
from trueerror.errors import InputError


def library_of(table: Table) -> str:
    name = str(getattr(table.data, "implementation", ""))
    return name if name in ("polars", "pyarrow") and not _is_pandas(table) else "pandas"


def _is_pandas(table: Table) -> bool:
    return isinstance(table.data, pd.DataFrame)


def to_arrow(table: Table) -> Any:
    if table.is_sparse:
        raise InputError("A seal holds a table or an array, not a sparse matrix.")
    for name in table.names:
        table.position(name)  # refuses a repeated name
    if table.is_frame and not _is_pandas(table):
        return table.data.to_arrow()
    frame = table.data if table.is_frame else pd.DataFrame(table.data, columns=table.names)
    frame = frame.copy(deep=False)
    frame.attrs = {}
    if len(set(map(type, frame.columns))) > 1 or isinstance(frame.columns, pd.MultiIndex):
        frame.columns = table.names
    try:
        return pa.Table.from_pandas(frame, nthreads=1)
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError) as error:
        raise InputError(
            f"A column cannot be stored as one plain type: {'; '.join(map(str, error.args))}."
        ) from error


def to_native(rows: Any, keep: Any, library: str) -> Any:
    """The rows that the mask keeps, as the kind of table that was sealed."""
    if library == "pyarrow":
        return rows.filter(keep)
    if library == "polars" and find_spec("polars"):
        import narwhals

        return narwhals.from_arrow(rows.filter(keep), backend="polars").to_native()
    frame = rows.to_pandas()[keep].copy()
    stored = (rows.schema.pandas_metadata or {}).get("columns", [])
    objects = {column["field_name"] for column in stored if column["numpy_type"] == "object"}
    return frame.astype({label: object for label in frame.columns if str(label) in objects})


def column_names(rows: Any) -> list[str]:
    """All but those that hold a pandas index."""
    index = (rows.schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in rows.column_names if name not in index]


def to_bytes(rows: Any) -> Any:
    sink = pa.MockOutputStream()  # counts the bytes, so that they are copied only once
    _write(rows, sink)
    buffer = pa.allocate_buffer(sink.size())
    _write(rows, pa.FixedSizeBufferWriter(buffer))
    return buffer


def _write(rows: Any, sink: Any) -> None:
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)


def from_bytes(data: Any) -> Any:
    return pa.ipc.open_stream(data).read_all()
