"""Finds a predictor that gives the target away."""

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.columns import Factor
from trueerror.data.fingerprint import predictor_columns
from trueerror.data.sample import Sample
from trueerror.errors import Caution, listing

_ROWS = 2_000
_LEAST_ROWS = 12
_LEAST_OF_A_CLASS = 5
# The share of the target's variance that one column must explain alone.
_FOR_NUMBERS, _FOR_CLASSES = 0.98, 0.9


def leak_cautions(sample: Sample) -> list[Caution]:
    # In random order, so that rows sorted by the target do not look like a column's doing.
    rows = sample.settings.random("leaks").choice(
        len(sample), min(len(sample), _ROWS), replace=False
    )
    y = sample.target.indicators(sample.y[rows]).reshape(len(rows), -1)
    scarce = (
        sample.target.classes
        and min(y.sum(axis=0).max(), len(y) - y.sum(axis=0).max()) < _LEAST_OF_A_CLASS
    )
    if len(rows) < _LEAST_ROWS or scarce or not np.ptp(y):
        return []
    y, least = y - y.mean(axis=0), _FOR_CLASSES if sample.target.classes else _FOR_NUMBERS
    names = []
    for name, column in predictor_columns(sample):
        values = column.codes[rows].astype(float) if isinstance(column, Factor) else column[rows]
        if _explained(values, y, ordered=not isinstance(column, Factor)) >= least:
            names.append(name)
    if not names:
        return []
    message = (
        f"{listing(names)} alone all but determines {sample.target.name!r}. It "
        "may be made from the target."
    )
    remedy = "Leave it out, unless it will be known before the target is."
    return [Caution("target_leak", message, remedy, tuple(names))]


def _explained(values: Floats, y: Floats, ordered: bool) -> float:
    """By any function of the column, from how little the target differs between rows that are
    neighbours in it (von Neumann's ratio); or by a straight line, which small samples show
    better."""
    order = np.argsort(values, kind="stable")
    steps = np.square(np.diff(y[order], axis=0)).sum(axis=1)
    if not ordered:
        steps = steps[np.diff(values[order]) == 0]
    total = float(np.square(y).sum())
    if len(steps) < len(y) / 2:
        return 0.0
    by_neighbours = 1 - float(steps.mean()) / 2 * len(y) / total
    centred = (
        np.nan_to_num(values - np.nanmean(values))
        if np.isfinite(values).any()
        else np.zeros(len(y))
    )
    spread = float(centred @ centred)
    return max(
        by_neighbours,
        float(np.square(centred @ y).sum()) / total / spread if ordered and spread else 0.0,
    )
