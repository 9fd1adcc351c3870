"""Which rows train and which are sealed."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueerror.data.response import Response
from trueerror.data.sample import Source
from trueerror.data.settings import Settings
from trueerror.data.table import Table
from trueerror.errors import InputError, listing
from trueerror.sealing.hashing import Hashes, as_text, row_hashes, text_hashes, uniform
from trueerror.sealing.terms import Terms
from trueerror.splits import draws

TRAINING, SEALED, UNUSED = range(3)
Sides = NDArray[np.uint8]


def draw_sides(table: Table, rows: Any, terms: Terms) -> tuple[Sides, int]:
    """Each row's side, and how many rows follow an identical one to theirs."""
    units, copies = None, 0
    if terms.key is not None:
        units = _hashes(rows, terms.key, "key")
        if _repeats(units) and len(repeated := repeated_keys(as_text(rows[terms.key]))):
            raise InputError(
                f"The key {terms.key!r} repeats {listing(repeated)}. A key names one row; to keep "
                "several rows on one side, pass the column as group."
            )
    if terms.group is not None:
        units = _hashes(rows, terms.group, "group")
    elif units is None and terms.time is None:
        units = row_hashes(rows, table.names)
        if terms.ungrouped:  # each further copy of a row gets a hash of its own
            units = units + pd.Series(units).groupby(units).cumcount().to_numpy(np.uint64)
        copies = _repeats(units)
    tests = [] if terms.time is None else [_latest(table, terms)]
    if units is not None and (terms.time is None or terms.group is not None):
        tests.append(uniform(units, terms.seed) < terms.test)
    sides = np.where(tests[0] == tests[-1], tests[0], UNUSED).astype(np.uint8)
    training, sealed, _ = np.bincount(sides, minlength=3)
    if min(training, sealed) < 2:
        raise InputError(
            f"Too few rows: {training:,} would train and {sealed:,} be sealed."
            + " Identical rows share a side, unless group=False or a key parts them." * bool(copies)
        )
    return sides, copies


def repeated_keys(keys: Any) -> list[str]:
    counted = pc.value_counts(keys)
    return counted.field("values").filter(pc.greater(counted.field("counts"), 1)).to_pylist()


def _hashes(rows: Any, name: str, role: str) -> Hashes:
    text = as_text(rows[name])
    if (blank := pc.index(text, "").as_py()) >= 0:
        raise InputError(f"The {role} {name!r} is missing in data row {blank + 1:,}.")
    return text_hashes(text)


def _repeats(hashes: Hashes) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)) == 0))


def _latest(table: Table, terms: Terms) -> Any:
    """The rows that Holdout would test, which needs no real target."""
    ids = np.arange(table.length)
    source = Source(table, None, Settings(time=terms.time))
    plan = draws.holdout(
        source.sample(None, Response("row", ids + 0.0), "number", ids, ()), terms.test
    )
    return np.bincount(plan.rows, minlength=table.length) > 0
