"""Rows that are not observations: the header again, and totals."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trueerror.errors import InputError
from trueerror.io.grid import SPACES, Grid, filled, first, raw, trim
from trueerror.io.options import option

_TOTAL = r"(?i)^(grand |sub-? ?)?(totals?|totale|totaal|sum|summe|gesamt)( ?\(.*\))?:?$"
_SUMMARY = r"(?i)^(mean|average|overall|all|total .*|.* total):?$"


def refuse_repeated_header(grid: Grid, skip: frozenset[int]) -> None:
    rows = None
    for place in filled(grid.header):
        if max(grid.header[place].strip(SPACES)) >= "A" and not _may_hold_words(
            grid.columns[place]
        ):
            return
        cells = grid.columns[place] if rows is None else grid.columns[place].take(rows)
        same = pc.equal(trim(cells), grid.header[place].strip(SPACES)).to_numpy()
        rows = np.flatnonzero(same) if rows is None else rows[same]
        if not len(rows):
            return
    lines = grid.lines[rows].tolist()
    raise InputError(
        f"The header is repeated in {grid.unit} {lines[0]}. If the parts are one table, leave the "
        f"repeats out with {option('skip', sorted({*skip, *lines[:200]}))}."
    )


def refuse_labelled_totals(grid: Grid, skip: frozenset[int]) -> None:
    labels = grid.columns[filled(grid.header)[0]]
    if _may_hold_words(labels):
        row = first(pc.match_substring_regex(trim(labels), _TOTAL))
        if row >= 0:
            raise _totals(grid, row, skip)
    last = [column[-1].as_py().strip(SPACES) for column in grid.columns]
    leading = filled(last)[0]
    for place, cell in enumerate(last):
        is_label = re.match(_TOTAL, cell) or (place == leading and re.match(_SUMMARY, cell))
        # A label that other rows share is a level.
        if is_label and first(pc.equal(trim(grid.columns[place]), cell)) == len(grid.lines) - 1:
            raise _totals(grid, -1, skip)


def _may_hold_words(cells: pa.ChunkedArray) -> bool:
    """A quick look at the bytes, which spares a search through a column of numbers."""
    return any(raw(chunk).max(initial=0) >= ord("A") for chunk in cells.chunks)


def refuse_sums(grid: Grid, frame: pd.DataFrame, skip: frozenset[int]) -> None:
    """Refuse a last row that adds up those above it in half the columns of numbers or more."""
    columns = (column.to_numpy() for _, column in frame.items() if column.dtype.kind in "if")
    sums = [_ends_in_its_sum(values) for values in columns if np.isfinite(values[-1])]
    if any(sums) and 2 * sum(sums) >= len(sums):
        raise _totals(grid, -1, skip)


def _ends_in_its_sum(values: np.ndarray) -> bool:
    above, last = values[:-1], float(values[-1])
    if (np.abs(above[:100]) >= abs(last)).any():
        return False
    with np.errstate(all="ignore"):
        total = np.nansum(above, dtype=float)
        return bool(abs(total - last) <= 1e-4 * abs(last) and (np.abs(above) > 0).sum() > 2)


def _totals(grid: Grid, row: int, skip: frozenset[int]) -> InputError:
    line = int(grid.lines[row])
    return InputError(
        f"{grid.unit.title()} {line} looks like a row of totals. Leave it out with "
        f"{option('skip', sorted({*skip, line}))}, or keep it with {option('keep_totals', True)}."
    )
