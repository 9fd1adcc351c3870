"""Finds rows that are copies of each other, where chance cannot explain it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trueerror.data.arrays import Floats, Ints
from trueerror.data.columns import Column, Factor
from trueerror.data.fingerprint import predictor_columns
from trueerror.data.sample import Sample, some_rows
from trueerror.errors import Caution

_LEAST_DISTINCT = 20
_ROWS_GLANCED_AT = 200
_CHANCE = 0.01  # of the equal pairs, the most that chance may be expected to give


def with_copies_together(sample: Sample) -> Sample:
    """The sample, with each row's copies as a group. A copy in training gives the answer away."""
    if (
        sample.settings.ungrouped
        or sample.groups is not None
        or sample.times is not None
        or _all_differ(sample.response.keys)
    ):
        return sample
    numbers = (c for _, c in predictor_columns(sample) if not isinstance(c, Factor))
    telling = next((c for c in numbers if _all_differ(c[:_ROWS_GLANCED_AT])), None)
    with np.errstate(all="ignore"):  # a blend parts rows even where rounding ties each column
        if telling is not None and _all_differ(telling + np.pi * sample.response.keys):
            return sample
    rows, keys, columns = (
        np.arange(len(sample)),
        _codes(sample.response.keys),
        [sample.response.keys],
    )
    for _, column in predictor_columns(sample):
        columns.append(column)  # type: ignore[arg-type]
        keys = _joined(keys, _codes(column[rows]))
        repeated = np.bincount(keys)[keys] > 1
        rows, keys = rows[repeated], keys[repeated]
        if not len(rows):
            return sample
    every = np.arange(len(sample))
    every[rows] = len(sample) + keys
    groups, first = _codes(every), np.unique(every, return_index=True)[1]
    if len(first) < _LEAST_DISTINCT:
        return sample
    if _pairs_by_chance(
        [_codes(column[first]) for column in columns], len(sample)
    ) > _CHANCE * _pairs(groups):
        return sample
    message = (
        f"{len(sample) - len(first):,} rows are copies of others, too exact to be chance. "
        "A row and its copies were kept on one side of every split."
    )
    caution = Caution(
        "copied_rows",
        message,
        "Remove the copies, or pass group=False if they are separate cases.",
        rows=some_rows(sample.ids[rows]),
    )
    return replace(sample, groups=groups, cautions=(*sample.cautions, caution))


def _all_differ(values: Floats) -> bool:
    """Sorting shows this many times faster than hashing. Gaps count as alike."""
    ordered = np.sort(values)
    return bool((ordered[1:] > ordered[:-1]).all())


def _codes(column: Column | Ints) -> Ints:
    values = column.codes if isinstance(column, Factor) else column
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])


def _joined(left: Ints, right: Ints) -> Ints:
    return _codes(left * (right.max() + 1) + right)


def _pairs(codes: Ints) -> float:
    counts = np.bincount(codes)
    return float(counts @ (counts - 1)) / 2


def _pairs_by_chance(columns: list[Ints], rows: int) -> float:
    """The equal pairs to expect, from how often distinct rows agree on each half of the columns.

    Dependence between the halves adds to it, so it is never put below a tenth of the pairs that
    agree on the more telling half.
    """
    if len(columns) < 2:
        return np.inf
    pairs = len(columns[0]) * (len(columns[0]) - 1) / 2
    agreeing = []
    for half in (columns[::2], columns[1::2]):
        keys = half[0]
        for codes in half[1:]:
            keys = _joined(keys, codes)
        agreeing.append(_pairs(keys))
    independent = (agreeing[0] + 1) * (agreeing[1] + 1) / pairs**2 * rows * (rows - 1) / 2
    return max(independent, min(agreeing) / 10)
