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
    it gets its column's first value: a gap would make the model impute it, or count it."""
    found, lacking = {}, np.zeros(len(line.steps), dtype=bool)
    for name, values in columns.items():
        column = as_column(values)
        known = ~missing(column)
        is_empty = ~line.grid(known, False)
        cells = np.where(known, np.arange(len(known)), known.argmax())
        if not isinstance(column, Factor):
            cells = column[cells]
        grid = line.grid(cells, cells[known.argmax()])
        for lag in (lag for lag in lags if lag.column == name):
            before = line.before(lag.steps)
            lacking |= is_empty[before]
            taken = grid[before]
            found[lag.name] = (
                pd.Series(values).array[taken] if isinstance(column, Factor) else taken
            )
    return {lag.name: found[lag.name] for lag in lags}, lacking & line.placed


def with_columns(table: Table, columns: dict[str, Any]) -> Table:
    frame = as_frame(table)
    if taken := [name for name in columns if name in table]:
        raise InputError(f"The data have a column named {taken[0]!r}, as a lag is. Rename it.")
    added = pd.DataFrame(columns, index=frame.index, copy=False)
    joined = Table(pd.concat([frame, added], axis=1), table.aside)
    joined.source = table.source
    return joined
