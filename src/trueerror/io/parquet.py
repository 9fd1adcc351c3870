"""Parquet, whose columns already say what they are."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from trueerror.data.table import UNNAMED_INDEX
from trueerror.data.times import compact_digits
from trueerror.errors import InputError
from trueerror.io import limits
from trueerror.io.cells import RawColumn
from trueerror.io.meaning import Interpreter
from trueerror.io.source import Bytes, arrow_reader


def read(
    data: Bytes, choose: Callable[[list[str]], list[str]], interpreter: Interpreter, spare: bool
) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(arrow_reader(data))
        every = [n for n in file.schema_arrow.names if not n.startswith(UNNAMED_INDEX)]
        names = choose(every)
        others = [n for n in every if spare and n not in names and every.count(n) == 1]
        facts = file.metadata
        limits.check(facts.num_rows * len(names), limits.CELLS, "cells")
        size = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
        limits.check(size, limits.BYTES, "bytes once unpacked")
        if not facts.num_rows:
            raise InputError("The file has column names but no rows.")
        table = file.read(names)
        columns = {name: _convert(name, table[name], interpreter) for name in names}
        for name in others:
            with suppress(InputError, pa.ArrowException):
                columns[name] = _convert(name, file.read([name])[name], interpreter)
        return pd.DataFrame(columns)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read the Parquet file: {error}") from error


def _convert(name: str, values: pa.ChunkedArray, interpreter: Interpreter) -> pd.Series:
    if pa.types.is_nested(values.type):
        raise InputError(f"Column {name!r} holds lists or records, not single values.")
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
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
