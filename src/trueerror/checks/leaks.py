"""Finds a predictor that gives the target away."""

from itertools import compress, islice

import numpy as np

from trueerror.data.arrays import Bools, Floats
from trueerror.data.columns import Factor
from trueerror.data.fingerprint import predictor_columns
from trueerror.data.sample import Sample
from trueerror.errors import Caution, listing

_ROWS = 2_000
_COLUMNS = 100  # examined at a time
_LEAST_ROWS = 12
_LEAST_OF_A_CLASS = 5
# The share of the target's variance that one column must explain alone.
_FOR_NUMBERS, _FOR_CLASSES = 0.98, 0.9


def leak_cautions(sample: Sample) -> list[Caution]:
    # In random order, so that rows sorted by the target do not look like a column's doing.
    rows = sample.settings.random("leaks").choice(
        len(sample), min(len(sample), _ROWS), replace=False
    )
    y = sample.response.take(rows).indicators.reshape(len(rows), -1)
    scarce = (
        sample.response.classes
        and min(y.sum(axis=0).max(), len(y) - y.sum(axis=0).max()) < _LEAST_OF_A_CLASS
    )
    if len(rows) < _LEAST_ROWS or scarce or not np.ptp(y):
        return []
    y, least = y - y.mean(axis=0), _FOR_CLASSES if sample.response.classes else _FOR_NUMBERS
    names: list[str] = []
    columns = predictor_columns(sample)
    while some := dict(islice(columns, _COLUMNS)):
        ordered = np.array([not isinstance(column, Factor) for column in some.values()])
        values = np.array([getattr(c, "codes", c)[rows] for c in some.values()], dtype=float)
        explained = np.maximum(_by_neighbours(values, y, ordered), _by_line(values, y) * ordered)
        names += compress(some, explained >= least)
    if not names:
        return []
    message = (
        f"{listing(names)} alone all but determines {sample.response.name!r}. It "
        "may be made from the target."
    )
    remedy = "Leave it out, unless it will be known before the target is."
    return [Caution("target_leak", message, remedy, tuple(names))]


def _by_neighbours(values: Floats, y: Floats, ordered: Bools) -> Floats:
    """For columns as rows, the share that any function of each explains, from how little the target
    differs between rows that are neighbours in it (von Neumann's ratio)."""
    order = np.argsort(values, kind="stable")
    counted = ordered[:, None] | (np.diff(np.take_along_axis(values, order, axis=1)) == 0)
    steps = sum(np.vecdot(np.square(np.diff(column[order])), counted) for column in y.T)
    pairs = counted.sum(axis=1)
    unexplained = steps / np.maximum(pairs, 1) / 2 * len(y) / np.square(y).sum()
    return np.where(pairs >= len(y) / 2, 1 - unexplained, 0)


def _by_line(values: Floats, y: Floats) -> Floats:
    """The share that a straight line explains, which small samples show better."""
    known = np.isfinite(values)
    values = np.where(known, values, 0)
    centred = (values - (values.sum(axis=1) / np.maximum(known.sum(axis=1), 1))[:, None]) * known
    spreads = np.vecdot(centred, centred)
    return np.square(centred @ y).sum(axis=1) / np.square(y).sum() / np.where(spreads, spreads, 1)
