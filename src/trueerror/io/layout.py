"""Where the observations lie: below a header, right of an index, and without totals."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from statistics import median_high

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trueerror.errors import InputError
from trueerror.io import limits
from trueerror.io.cells import SAMPLE, SPACES, RawTable, Row, filled, first, raw, trim
from trueerror.io.missing import SPELLINGS
from trueerror.io.options import ReadOptions, option

_NUMBER = re.compile(r"[-+−($€£ ]*[.,]?\d[\d.,' \xa0]*(?:[eE][-+]?\d+)?[)%€ ]*")
_PANDAS_INDEX = re.compile(r"Unnamed: \d+(\.\d+)?")
_TOTAL = r"(?i)^(grand |sub-? ?)?(totals?|totale|totaal|sum|summe|gesamt)( ?\(.*\))?:?$"
_SUMMARY = r"(?i)^(mean|average|overall|all|total .*|.* total):?$"


def opening(rows: Iterable[Row], options: ReadOptions) -> list[Row]:
    """The first rows that hold something and may belong to the table."""
    start = options.header or 1
    kept = (row for row in rows if row[0] >= start and row[0] not in options.skip)
    return list(islice((row for row in kept if "".join(row[1]).strip(SPACES)), SAMPLE))


def find_header(rows: list[Row], options: ReadOptions, unit: str) -> Row:
    """The first of the opening rows that spans the table. Those above it are titles."""
    if options.header is not None and (not rows or rows[0][0] != options.header):
        raise InputError(f"There are no column names in {unit} {options.header}.")
    if not rows:
        raise InputError("The file is empty.")
    limits.check(max(len(cells) for _, cells in rows), limits.COLUMNS, "columns")
    if options.header is not None:
        return rows[0]
    places = [filled(cells) for _, cells in rows]
    count = median_high(len(row) for row in places)
    end = median_high(row[-1] for row in places)
    spans = (len(row) >= count or (row[-1] >= end and 2 * len(row) >= count) for row in places)
    at = next(at for at, wide in enumerate(spans) if wide)
    _confirm(rows, at, unit)
    return rows[at]


def _confirm(rows: list[Row], at: int, unit: str) -> None:
    """Refuse a guess that could turn a row of data into names, or names into data."""
    line, cells = rows[at]
    below = [row for _, row in rows[at + 1 : at + 21]]
    numeric = [
        place
        for place in range(len(cells))
        if 2 * sum(_is_number(row, place) for row in below) > len(below)
    ]
    if numeric:
        doubtful = not any(_is_word(cells, place) for place in numeric)
    else:
        doubtful = at > 0 and rows[at - 1][0] == line - 1 and rows[at - 1][1] != ["sep=", ""]
    if doubtful:
        raise InputError(
            f"Cannot tell where the column names are: {unit} {line} looks like data. Add a row of "
            f"names, or give its number, as in {option('header', rows[max(at - 1, 0)][0])}."
        )
    if numeric and not any(_is_number(below[0], place) for place in numeric):
        second = rows[at + 1][0]
        if sum(_is_word(below[0], place) for place in numeric) >= min(2, len(cells)):
            raise InputError(
                f"Both {unit} {line} and {unit} {second} look like column names. Take the second "
                f"with {option('header', second)}, or leave it out with {option('skip', [second])}."
            )


def _is_number(cells: list[str], place: int) -> bool:
    return place < len(cells) and bool(_NUMBER.fullmatch(cells[place].strip(SPACES)))


def _is_word(cells: list[str], place: int) -> bool:
    present = place < len(cells) and cells[place].strip(SPACES).lower() not in SPELLINGS
    return present and not _is_number(cells, place)


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name.strip(SPACES)).split())


def named_columns(table: RawTable) -> list[tuple[str, int]]:
    """Each column's name and place, without a leading index or nameless empty columns."""
    named: list[tuple[str, int]] = []
    for place, name in enumerate(map(tidy, table.header)):
        if name and not _PANDAS_INDEX.fullmatch(name):
            named.append((name, place))
        elif named and first(pc.not_equal(trim(table.columns[place]), "")) >= 0:
            named.append((f"column_{place + 1}", place))
    if not named:
        raise InputError("No column of the table has a name.")
    return named


def refuse_duplicates(names: list[str], used: Iterable[str]) -> None:
    counts = Counter(names)
    for name in used:
        if counts[name] > 1:
            raise InputError(f"{counts[name]} columns are named {name!r}. Give each its own name.")


def refuse_repeated_header(table: RawTable, skip: frozenset[int]) -> None:
    rows = None
    for place in filled(table.header):
        if max(table.header[place].strip(SPACES)) >= "A" and not _may_hold_words(
            table.columns[place]
        ):
            return
        cells = table.columns[place] if rows is None else table.columns[place].take(rows)
        same = pc.equal(trim(cells), table.header[place].strip(SPACES)).to_numpy()
        rows = np.flatnonzero(same) if rows is None else rows[same]
        if not len(rows):
            return
    lines = table.lines[rows].tolist()
    raise InputError(
        f"The header is repeated in {table.unit} {lines[0]}. If the parts are one table, leave the "
        f"repeats out with {option('skip', sorted({*skip, *lines[:200]}))}."
    )


def refuse_labelled_totals(table: RawTable, skip: frozenset[int]) -> None:
    labels = table.columns[filled(table.header)[0]]
    if _may_hold_words(labels):
        row = first(pc.match_substring_regex(trim(labels), _TOTAL))
        if row >= 0:
            raise _totals(table, row, skip)
    last = [column[-1].as_py().strip(SPACES) for column in table.columns]
    leading = filled(last)[0]
    for place, cell in enumerate(last):
        is_label = re.match(_TOTAL, cell) or (place == leading and re.match(_SUMMARY, cell))
        # A label that other rows share is a level.
        if is_label and first(pc.equal(trim(table.columns[place]), cell)) == len(table.lines) - 1:
            raise _totals(table, -1, skip)


def _may_hold_words(cells: pa.ChunkedArray) -> bool:
    """A quick look at the bytes, which spares a search through a column of numbers."""
    return any(raw(chunk).max(initial=0) >= ord("A") for chunk in cells.chunks)


def refuse_sums(table: RawTable, frame: pd.DataFrame, skip: frozenset[int]) -> None:
    """Refuse a last row that adds up those above it in half the columns of numbers or more."""
    columns = (column.to_numpy() for _, column in frame.items() if column.dtype.kind in "if")
    sums = [_ends_in_its_sum(values) for values in columns if np.isfinite(values[-1])]
    if any(sums) and 2 * sum(sums) >= len(sums):
        raise _totals(table, -1, skip)


def _ends_in_its_sum(values: np.ndarray) -> bool:
    above, last = values[:-1], float(values[-1])
    if (np.abs(above[:100]) >= abs(last)).any():
        return False
    with np.errstate(all="ignore"):
        total = np.nansum(above, dtype=float)
        return bool(abs(total - last) <= 1e-4 * abs(last) and (np.abs(above) > 0).sum() > 2)


def _totals(table: RawTable, row: int, skip: frozenset[int]) -> InputError:
    line = int(table.lines[row])
    return InputError(
        f"{table.unit.title()} {line} looks like a row of totals. Leave it out with "
        f"{option('skip', sorted({*skip, line}))}, or keep it with {option('keep_totals', True)}."
    )
