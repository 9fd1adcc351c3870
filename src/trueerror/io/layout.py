"""Where the observations lie: below a header, right of an index, and without totals."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice, pairwise, zip_longest
from statistics import median_high, mode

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
_DATE = re.compile(r"\d{1,4}[-/]\d\d?[-/]\d|\d\d?:\d\d")
_YEAR = re.compile(r"(18|19|20)\d\d")
_ALSO_NAMES = ("Na", "na", "none", "None", "missing", "Missing")
_PANDAS_INDEX = re.compile(r"Unnamed: \d+(\.\d+)?")
_TOTAL = r"(?i)^(grand |sub-? ?)?(totals?|totale|totaal|sum|summe|gesamt)( ?\(.*\))?:?$"
_SUMMARY = r"(?i)^(mean|average|overall|all|total .*|.* total):?$"


def opening(rows: Iterable[Row], options: ReadOptions) -> list[Row]:
    """The first rows that hold something and may belong to the table."""
    start = options.header_line or 1
    kept = (row for row in rows if row[0] >= start and row[0] not in options.skip)
    return list(islice((row for row in kept if "".join(row[1]).strip(SPACES)), SAMPLE))


def find_header(rows: list[Row], options: ReadOptions, unit: str) -> Row:
    """The first of the opening rows that spans the table. Those above it are titles."""
    given = options.header_line
    if given is not None and (not rows or rows[0][0] != given):
        raise InputError(f"There are no column names in {unit} {given}.")
    if not rows:
        raise InputError("The file is empty.")
    limits.check(max(len(cells) for _, cells in rows), limits.COLUMNS, "columns")
    if given is not None:
        return rows[0]
    if options.header is False:
        return 0, default_names(mode(len(cells) for _, cells in rows))
    places = [filled(cells) for _, cells in rows]
    count = median_high(len(row) for row in places)
    end = median_high(row[-1] for row in places)
    spans = (len(row) >= count or (row[-1] >= end and 2 * len(row) >= count) for row in places)
    at = next(at for at, wide in enumerate(spans) if wide)
    if options.header is None:
        _confirm(rows, at, unit)
    return rows[at]


def default_names(width: int) -> list[str]:
    return [f"x{place}" for place in range(width)]


def _confirm(rows: list[Row], at: int, unit: str) -> None:
    """Refuse a guess that could turn a row of data into names, or names into data."""
    line, cells = rows[at]
    below = [row for _, row in rows[at + 1 :] if row != cells]
    columns = [
        [cell.strip(SPACES) for cell in column]
        for column in islice(zip_longest(cells, *below, fillvalue=""), len(cells))
    ]
    numeric = [column for column in columns if _usual_kind(column)[0] == "number"]
    # Among words alone, a title cannot be told from a header that lacks some names.
    is_under_title = at > 0 and rows[at - 1][0] == line - 1 and rows[at - 1][1] != ["sep=", ""]
    is_data = _starts_with_data(columns) and not _are_named_for_years(numeric)
    if is_data or (is_under_title and not numeric):
        raise InputError(
            f"Cannot tell where the column names are: {unit} {line} looks like data. If there are "
            f"none, say so with {option('header', False)}. Otherwise give their {unit}, as in "
            f"{option('header', rows[max(at - 1, 0)][0])}."
        )
    kinds = [_kind(column[1]) for column in numeric]
    if "number" not in kinds and kinds.count("word") >= min(2, len(cells)):
        second = rows[at + 1][0]
        raise InputError(
            f"Both {unit} {line} and {unit} {second} look like column names. Take the second "
            f"with {option('header', second)}, or leave it out with {option('skip', [second])}."
        )


def _starts_with_data(columns: list[list[str]]) -> bool:
    """Whether the top cells are like those below them, and none stands out as a name."""
    is_alike, recurring = False, 0
    for column in columns if columns[0][0] else columns[1:]:  # an index has no name
        top, (usual, share) = column[0], _usual_kind(column)
        recurs = bool(top) and top in column[1:]
        recurring += recurs
        if usual == "word":
            continue
        if _kind(top) == usual or (_kind(top) == "missing" and top not in _ALSO_NAMES):
            is_alike = True
        elif share >= 0.9 and not recurs:
            return False
    return is_alike or recurring >= max(2, len(columns) / 2)


def _are_named_for_years(columns: list[list[str]]) -> bool:
    """As in country, 2019, 2020: years in a row, above numbers that are not years."""
    is_named = all(_YEAR.fullmatch(top) and not _YEAR.fullmatch(cell) for top, cell, *_ in columns)
    if not is_named or len(columns) < 2:
        return False
    return all(0 < int(right[0]) - int(left[0]) <= 25 for left, right in pairwise(columns))


def _usual_kind(column: list[str]) -> tuple[str, float]:
    """What most of the first values below the top cell are, and their share."""
    kinds = Counter(kind for kind in map(_kind, column[1:21]) if kind != "missing")
    usual = next((kind for kind, count in kinds.items() if 2 * count > kinds.total()), "word")
    return usual, kinds[usual] / (kinds.total() or 1)


def _kind(cell: str) -> str:
    if cell.lower() in SPELLINGS:
        return "missing"
    return "number" if _NUMBER.fullmatch(cell) else "date" if _DATE.match(cell) else "word"


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name.strip(SPACES)).split())


def named_columns(table: RawTable) -> list[tuple[str, int]]:
    """Each column's name and place, without a leading index or nameless empty columns."""
    named: list[tuple[str, int]] = []
    for place, name in enumerate(map(tidy, table.header)):
        if name and not _PANDAS_INDEX.fullmatch(name):
            named.append((name, place))
        elif first(pc.not_equal(cells := trim(table.columns[place]), "")) >= 0 and (
            named or not _is_index(cells)
        ):
            named.append((f"column_{place + 1}", place))
    if not named:
        raise InputError("No column of the table has a name.")
    return named


def _is_index(cells: pa.ChunkedArray) -> bool:
    """Whether these only label the rows: names or whole numbers that do not repeat, or a count
    that starts again where tables were joined."""
    is_distinct = len(cells.unique()) == len(cells)
    if pc.all(pc.match_substring_regex(cells, r"^\d{1,18}$")).as_py():
        return is_distinct or np.mean(np.diff(cells.cast(pa.int64()).to_numpy()) == 1) > 0.5
    return is_distinct and _usual_kind(cells[:SAMPLE].to_pylist())[0] != "number"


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
