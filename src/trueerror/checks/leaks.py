"""Finds predictors that give the target away."""

import re
from collections.abc import Container
from itertools import compress, islice

import numpy as np

from trueerror.checks.identifiers import is_named_as_time
from trueerror.data.arrays import Bools, Floats
from trueerror.data.columns import Column, Factor
from trueerror.data.fingerprint import predictor_columns
from trueerror.data.sample import Sample
from trueerror.errors import Caution, listing

_ROWS = 2_000
_COLUMNS = 100  # examined at a time
_LEAST_ROWS = 12
_LEAST_OF_A_CLASS = 5
# The share of the target's variance that one column must explain alone.
_FOR_NUMBERS, _FOR_CLASSES = 0.98, 0.9
_EXACT = 1e-5  # the share that rounding leaves of a sum
_MOST_SUMMED = 300
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_SMOOTH = 0.05  # the share of its variance that a series' last value leaves unexplained
_STEPS_ALIKE = 0.9


def leak_caution(sample: Sample, lags: Container[str] = ()) -> Caution | None:
    """`lags` are the target's own past, which is known before it."""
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
        return None
    y, least = y - y.mean(axis=0), _FOR_CLASSES if sample.response.classes else _FOR_NUMBERS
    names: list[str] = []
    numbers: dict[str, Floats] = {}
    columns = (each for each in predictor_columns(sample) if not _comes_before(each[0], sample))
    while some := dict(islice(columns, _COLUMNS)):
        ordered = np.array([not isinstance(column, Factor) for column in some.values()])
        values = np.array([getattr(c, "codes", c)[rows] for c in some.values()], dtype=float)
        explained = np.maximum(_by_neighbours(values, y, ordered), _by_line(values, y) * ordered)
        numbers.update(compress(zip(some, values, strict=True), ordered))
        found = (each for each in compress(some.items(), explained >= least) if each[0] not in lags)
        names += (name for name, column in found if not _shares_a_trend(column, sample))
    verb = "alone all but determines" if len(names) == 1 else "each all but determine"
    if not names and not sample.response.classes:
        names, verb = _summands(numbers, sample.y[rows]), "together all but determine"
        names = [] if all(name in lags for name in names) else names
    if not names:
        return None
    it, them = ("It", "it") if len(names) == 1 else ("They", "them")
    message = (
        f"{listing(names)} {verb} {sample.response.name!r}. {it} may be made from the target, or "
        f"the target from {them}."
    )
    remedy = f"Leave {them} out, unless known before the target is."
    return Caution("target_leak", message, remedy, tuple(names))


def _comes_before(name: str, sample: Sample) -> bool:
    """A steady trend follows the time, which is not made from it. Nor is last year's figure made
    from this year's, in a table with a column a year."""
    target = sample.response.name
    if _YEAR.search(name) and _YEAR.sub("", name) == _YEAR.sub("", target):
        return name < target
    timed = name in sample.source.table.dates or is_named_as_time(name)
    return timed and not sample.response.classes and not is_named_as_time(target)


def _shares_a_trend(column: Column, sample: Sample) -> bool:
    """Two series that wander or grow explain each other's levels. Only a leak explains the steps
    from row to row as well. A table that was sorted by either is no series."""
    if isinstance(column, Factor) or sample.response.classes:
        return False
    steps = np.diff([column[:_ROWS], sample.y[:_ROWS]])
    steps = steps[:, np.isfinite(steps[0])]
    if (
        steps.shape[1] < _LEAST_ROWS
        or np.mean(steps[1] ** 2) / 2 > _SMOOTH * sample.y[:_ROWS].var()
    ):
        return False
    if ((steps >= 0).all(axis=1) | (steps <= 0).all(axis=1)).any():
        return False
    if abs(np.sign(steps).prod(axis=0).sum()) == np.count_nonzero(steps[1]):  # as a logarithm does
        return False
    return bool(abs(np.corrcoef(steps.argsort().argsort()).min()) < _STEPS_ALIKE)


def _summands(numbers: dict[str, Floats], y: Floats) -> list[str]:
    """The columns of which the target is a weighted sum or, failing that, a product or ratio."""
    if not 2 <= len(numbers) <= min(len(y) / 2, _MOST_SUMMED):
        return []
    names, values = np.array(list(numbers)), np.array(list(numbers.values()))
    kept = np.isfinite(values).all(axis=1)
    found = names[kept][_in_exact_sum(values[kept], y)]
    kept &= (values > 0).all(axis=1)
    if not len(found) and y.min() > 0:
        found = names[kept][_in_exact_sum(np.log(values[kept]), np.log(y))]
    return found.tolist()


def _in_exact_sum(values: Floats, y: Floats) -> Bools:
    columns = np.vstack([values, y])
    columns -= columns.mean(axis=1, keepdims=True)
    columns /= np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), 1e-300)
    gram = columns @ columns.T
    slopes = np.linalg.solve(gram[:-1, :-1] + 1e-11 * np.eye(len(values)), gram[:-1, -1])
    unexplained = max(1 - slopes @ gram[:-1, -1], 1e-12)
    return (np.abs(slopes) > 3 * unexplained**0.5) & (unexplained < _EXACT)


def _by_neighbours(values: Floats, y: Floats, ordered: Bools) -> Floats:
    """For columns as rows, the share that any function of each explains, from how little the target
    differs between rows that are neighbours in it (von Neumann's ratio)."""
    order = np.argsort(values)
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
