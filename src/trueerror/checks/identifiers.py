"""What a column's name and values say that it is: an identifier, a time or a measurement."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

import numpy as np

from trueerror.data.arrays import Ints, renumber
from trueerror.data.columns import Column, Factor, as_column, codes_of
from trueerror.data.table import Table
from trueerror.errors import InputError

LEAST_GROUPS = 8
_ROWS_GLANCED_AT = 200
_MOST_DISTINCT = 0.95  # of the rows; a few repeats are slips, not a design
_SUFFIXES = {"id", "uid", "uuid", "no", "nr", "number", "code", "key"}
_INDIVIDUALS = {
    "patient", "subject", "participant", "person", "respondent", "customer", "user", "cluster",
}  # fmt: skip
_NOUNS = _INDIVIDUALS | {
    "site", "centre", "center", "hospital", "clinic", "school", "student", "household", "firm",
    "store", "shop", "product", "item", "device", "animal", "plot", "region", "group",
    "film", "movie",
}  # fmt: skip
_TIMES = {
    "time", "t", "date", "datetime", "timestamp", "year", "quarter", "month", "week", "day",
    "period",
}  # fmt: skip
_MEASURES = {
    "age", "years", "months", "weeks", "days", "hour", "hours", "minutes", "duration", "follow",
    "followup", "futime", "area", "size", "length", "height", "weight", "dose", "count", "n",
    "score", "grade", "rank", "level", "visit", "wave", "education", "experience",
}  # fmt: skip
_BIRTHS = {"birth", "birthdate", "birthday", "born", "dob"}


@lru_cache(maxsize=2**14)
def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name))


def is_named_as_identifier(name: str) -> bool:
    *rest, last = _words(name) or ("",)
    if last in ("id", "uid", "uuid"):
        return not _TIMES.intersection(rest)
    stem = rest[-1] if rest and last in _SUFFIXES else last
    counts = {"n", "num", "per", "of"}.intersection(rest)  # such as cost_per_patient
    return stem.removesuffix("id") in _INDIVIDUALS and not counts


def is_named_as_time(name: str) -> bool:
    return bool(_TIMES.intersection(_words(name)))


def is_birth_date(name: str) -> bool:
    return bool(_BIRTHS.intersection(_words(name)))


def may_be_a_label(name: str, column: Column) -> bool:
    """Text may; whole numbers may if they count up from a round start, and measure nothing."""
    if (_TIMES | _MEASURES).intersection(_words(name)):
        return False
    if isinstance(column, Factor):
        return True
    if not _is_whole(column):
        return False
    first, span = np.nanmin(column), np.nanmax(column) - np.nanmin(column) + 1
    return bool(first % 100 <= 1 and span <= 1.25 * (ranks(column).max() + 1))


def plural(name: str) -> str | None:
    """What a column's values stand for, such as "patients", if its name says."""
    stems = [word for word in _words(name) if word not in _SUFFIXES]
    noun = stems[-1].removesuffix("id") if stems else ""
    return None if noun not in _NOUNS else "people" if noun == "person" else f"{noun}s"


def ranks(column: Column) -> Ints:
    """Codes in the column's order; -1 is missing."""
    if not isinstance(column, Factor):
        return codes_of(column)
    return np.where(column.codes < 0, -1, renumber(column.codes + 1) - (column.codes.min() < 0))


def repeating(column: Column) -> Ints | None:
    """The groups of a column of text or whole numbers, if it has many and they repeat. A row with
    no value is a group of its own."""
    if not isinstance(column, Factor) and not _is_whole(column):
        return None
    codes = ranks(column)
    known, count = codes >= 0, codes.max() + 1
    if not LEAST_GROUPS <= count <= _MOST_DISTINCT * known.sum():
        return None
    return np.where(known, codes, count + np.cumsum(~known) - 1)


def identifier_columns(table: Table, besides: Collection[str] = ()) -> list[str]:
    """The columns that are named like identifiers, and repeat."""
    found = []
    for name in table.names:
        with suppress(InputError):  # lists or images are no identifiers
            named = name not in besides and is_named_as_identifier(name)
            if named and repeating(as_column(table.column(name))) is not None:
                found.append(name)
    return found


def _is_whole(column: np.ndarray) -> bool:
    parts = (column[:_ROWS_GLANCED_AT], column)
    return not any((np.abs(part - part.round()) > 0).any() for part in parts) and bool(
        np.isfinite(column).any()
    )
