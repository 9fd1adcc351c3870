"""The order of a column of times. What would sort wrongly is refused."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data.arrays import Floats, Ints
from trueerror.data.columns import Factor, as_column, codes_of, missing
from trueerror.data.dates import dates_in
from trueerror.errors import InputError

_REMEDY = "Convert the column to dates, or read the file with te.read(path, time=...)."
_MONTHS = "january february march april may june july august september october november december"
_PARTS_OF_A_YEAR = {
    **{name[:end]: k for k, name in enumerate(_MONTHS.split(), 1) for end in (3, None)},
    **{f"q{k}": k for k in range(1, 5)},
}


def ranks_in_columns(columns: Sequence[Any]) -> Ints:
    """For a time in one column or several, the coarsest first."""
    if len(columns) == 1:
        return ranks_in_time(columns[0])
    if _are_within(columns[0], 0, 366) and any(_are_within(c, 1900, 2099) for c in columns[1:]):
        raise InputError("A time's columns go from the coarsest to the finest: put the year first.")
    return joined_codes([ranks_in_time(_numbered(column)) for column in columns])


def joined_codes(parts: Sequence[Ints]) -> Ints:
    """Codes in the order of the first part, then of the next; -1 where any is missing."""
    known = np.min(parts, axis=0) >= 0
    codes = np.where(known, 0, -1)
    for part in parts if known.any() else ():
        codes[known] = codes_of(codes[known] * (part.max() + 1) + part[known])
    return codes


def _numbered(values: Any) -> Any:
    """Months and quarters by name, as numbers."""
    if getattr(values.dtype, "ordered", False) or not isinstance(part := as_column(values), Factor):
        return values
    numbers = [_PARTS_OF_A_YEAR.get(str(level).casefold()) for level in part.levels]
    return values if None in numbers else np.array([*numbers, np.nan], dtype=float)[part.codes]


def _are_within(values: Any, low: int, high: int) -> bool:
    numbers = pd.Series(_numbered(values))
    return numbers.dtype.kind in "fiu" and bool(numbers.dropna().between(low, high).all())


def ranks_in_time(values: Any) -> Ints:
    """Codes that rise with time; -1 is missing."""
    if values.dtype.kind in "Mm" or getattr(values.dtype, "ordered", False):
        return codes_of(values)
    column = as_column(values)
    if not isinstance(column, Factor):
        _refuse_compact(column)
        return codes_of(values if values.dtype.kind in "iu" else column)
    if written := dates_in(column.labels()):  # text would sort by alphabet
        return codes_of(written.values)
    dates = pd.to_datetime(pd.Series(column.labels()), format="ISO8601", utc=True, errors="coerce")
    unread = dates.isna().to_numpy() & ~missing(column)
    if unread.any():
        raise InputError(
            f"The time {column.labels()[unread][0]!r} is neither a number nor a date such as "
            f"2024-03-31. {_REMEDY}"
        )
    return codes_of(dates)


def _refuse_compact(numbers: Floats) -> None:
    if (compact := compact_digits(numbers)) is None:
        return
    dates = numbers[~np.isnan(numbers)]
    head, last = np.divmod(dates, 10 ** compact[1])
    # If one part alone changes, every reading gives the order of the numbers.
    changing = sum(bool(np.ptp(part)) for part in (*np.divmod(head, 100), last))
    if changing > 1 or dates.min() < 690_000 <= dates.max() < 1e6:
        raise InputError(
            f"The times, such as {dates.max():.0f}, look like dates that do not start with a whole "
            f"year, so they may sort wrongly. {_REMEDY} Pass plain numbers as their ranks."
        )


def compact_digits(numbers: Any) -> tuple[int, int] | None:
    """If these numbers are dates that would sort wrongly, such as 31012020: how many digits they
    have, and how many of those are the last part. 20200131 and 202001 sort as they are."""
    values = np.asarray(numbers)
    values = values[~pd.isna(values)]
    if values.dtype.kind not in "if" or not len(values) or not 1e4 < values.max() < 1e8:
        return None
    if values.min() < 101 or (values % 1).any():
        return None
    head, tail = np.divmod(values, 10_000)
    if _between(tail, 1900, 2099):
        if _are_days_and_months(head):
            return 8, 4
        if _between(head, 1, 12) and np.ptp(head):
            return 6, 4
    years_and_months = _between(values // 100, 1000, 2099) and _between(values % 100, 1, 12)
    if not 1e5 < values.max() < 1e6 or years_and_months:
        return None
    if not np.ptp(head) and _reach_far(values):
        return None
    across_2000 = head.min() < 69 <= head.max() and _are_days_and_months(tail)
    return (6, 2) if across_2000 or _are_days_and_months(values // 100) else None


def _reach_far(values: np.ndarray) -> bool:
    """Whether the last two digits, as years, lie too far ahead: they count weeks, seconds or
    anything else. After what looks like a whole year, any that cannot be a day does."""
    last, soonest = values % 100, 32 if _between(values // 100, 1900, 2099) else 40
    return bool(((soonest <= last) & (last < 69)).any())


def _between(values: np.ndarray, low: int, high: int) -> bool:
    return bool(low <= values.min() and values.max() <= high)


def _are_days_and_months(values: np.ndarray) -> bool:
    left, right = np.divmod(values, 100)
    days = _between(left, 1, 31) and _between(right, 1, 31)
    return days and min(left.max(), right.max()) <= 12
