"""A table with lags as further columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data.arrays import Bools
from trueerror.data.columns import Factor, as_column, missing
from trueerror.data.formulas.lags import Lag
from trueerror.data.table import Table
from trueerror.data.timeline import Timeline
from trueerror.errors import InputError


def as_frame(table: Table) -> pd.DataFrame:
    if table.is_sparse:
        raise InputError("Lags need a table or an array, not a sparse matrix.")
    if isinstance(table.data, pd.DataFrame):
        return table.data
    return pd.DataFrame(table.select(table.names), columns=table.names)


def lag_columns(
    line: Timeline, columns: dict[str, Any], lags: Sequence[Lag]
) -> tuple[dict[str, Any], Bools]:
    """The lags of these columns by name, and the rows that lack any. Such a row is of no use, so
    it gets any of its column's values: a gap would make the model impute it, or count it."""
    found, reach = {}, min(max(lag.steps for lag in lags), line.length)
    is_empty = np.zeros(line.length * line.width + 1, dtype=bool)
    for name, values in columns.items():
        column, own = as_column(values), [lag for lag in lags if lag.column == name]
        known = ~missing(column)
        cells = np.arange(len(known)) if isinstance(column, Factor) else column
        filler = cells[known.argmax()]
        cells, gaps = np.where(known, cells, filler), ~line.grid(known, False)
        # With more in front, a lag is the same array read from an earlier start.
        gaps = np.pad(gaps, (reach * line.width, 0), constant_values=True)
        stride = 1 if line.is_end_to_end else line.width
        laid_out = cells if line.is_end_to_end else line.grid(cells, filler)
        padded = np.pad(laid_out, (reach * stride, 0), constant_values=filler)
        for lag in own:
            start = max(reach - lag.steps, 0)
            is_empty |= gaps[start * line.width :][: len(is_empty)]
            shifted = padded[start * stride :]
            taken = shifted[: len(cells)] if line.is_end_to_end else shifted[line.cells]
            is_text = isinstance(column, Factor)
            found[lag.name] = pd.Series(values).array[taken] if is_text else taken
    return {lag.name: found[lag.name] for lag in lags}, is_empty[line.cells] & line.placed


def with_columns(table: Table, columns: dict[str, Any]) -> Table:
    frame = as_frame(table)
    if taken := [name for name in columns if name in table]:
        raise InputError(f"The data have a column named {taken[0]!r}, as a lag is. Rename it.")
    # By position, as labels may repeat; and so that no column is copied.
    arrays = [*(values.array for _, values in frame.items()), *columns.values()]
    both = pd.DataFrame(dict(enumerate(arrays)), index=frame.index, copy=False)
    both.columns = [*frame.columns, *columns]
    joined = Table(both, table.aside)
    joined.source = table.source
    return joined
