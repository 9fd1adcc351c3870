"""Parquet, whose columns already say what they are."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trueerror.data.table import UNNAMED_INDEX
from trueerror.data.times import compact_digits
from trueerror.errors import InputError
from trueerror.io import limits
from trueerror.io.cells import RawColumn
from trueerror.io.meaning import Interpreter
from trueerror.io.source import Bytes, arrow_reader


class Parts:
    """One file, or a folder of them as Spark, Dask and Arrow write it."""

    def __init__(self, data: Bytes | Path) -> None:
        self._what = f"the folder {str(data)!r}" if isinstance(data, Path) else "the file"
        with _explaining(self._what):
            self._dataset = _folder(data) if isinstance(data, Path) else _file(data)
            facts = [part.metadata for part in self._dataset.get_fragments()]
        groups = (part.row_group(at) for part in facts for at in range(part.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        limits.check(size, limits.BYTES, "bytes once unpacked")
        self.length: int = sum(part.num_rows for part in facts)
        self.names = [n for n in self._dataset.schema.names if not n.startswith(UNNAMED_INDEX)]
        if not self.length:
            raise InputError("The file has column names but no rows.")

    def load(self, names: list[str], interpreter: Interpreter) -> Callable[[str], pd.Series]:
        """Reads these columns at once. What it returns converts one, which may fail alone."""
        limits.check(self.length * len(names), limits.CELLS, "cells")
        with _explaining(self._what):
            table = self._dataset.to_table({name: pc.field(name) for name in names})

        def values(name: str) -> pd.Series:
            with _explaining(f"column {name!r}"):
                return _convert(name, table[name], interpreter)

        return values


def _file(data: Bytes) -> Any:
    from pyarrow import dataset

    part = dataset.ParquetFileFormat().make_fragment(arrow_reader(data).read_buffer())
    return dataset.FileSystemDataset([part], part.physical_schema, part.format)


def _folder(path: Path) -> Any:
    from pyarrow import dataset

    files = dataset.dataset(path).files
    if not files:
        raise InputError(f"Cannot read {str(path)!r}: it is a folder with no Parquet file.")
    # Part 10 comes after part 9.
    files.sort(key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file))
    parts = dataset.dataset(files, partitioning="hive", partition_base_dir=str(path))
    schemas = [parts.schema, *(part.physical_schema for part in parts.get_fragments())]
    return parts.replace_schema(pa.unify_schemas(schemas, promote_options="permissive"))


@contextmanager
def _explaining(what: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {what} as Parquet: {error}") from error


def _convert(name: str, values: pa.ChunkedArray, interpreter: Interpreter) -> pd.Series:
    if pa.types.is_nested(values.type):
        raise InputError(f"Column {name!r} holds lists or records, not single values.")
    if pa.types.is_dictionary(values.type):
        if values.type.ordered and name not in interpreter.text:
            return values.to_pandas()
        values = values.cast(values.type.value_type)
    if getattr(values.type, "storage_type", values.type) == pa.binary(16):
        keys = values.cast(pa.binary(16)).to_pylist()
        values = pa.chunked_array([[key and str(UUID(bytes=key)) for key in keys]], pa.string())
    kind = values.type
    if name in interpreter.text:
        return values.cast(pa.string()).to_pandas()
    is_number = pa.types.is_floating(kind) or pa.types.is_integer(kind)
    if name == interpreter.time and is_number and compact_digits(values.to_numpy()):
        values = values.cast(pa.int64()).cast(kind := pa.string())
    if pa.types.is_floating(kind):
        return values.cast(pa.float64()).to_pandas()
    if pa.types.is_temporal(kind):
        return values.to_pandas(date_as_object=False)
    if pa.types.is_signed_integer(kind) and not values.null_count:
        return values.cast(pa.int64()).to_pandas()
    cells = values.cast(pa.string())
    is_text = kind in (pa.string(), pa.large_string(), pa.string_view())
    if is_text and name != interpreter.time:
        return cells.to_pandas()
    return interpreter.of(RawColumn(name, cells.fill_null(""), np.arange(len(cells)) + 1, "row"))
