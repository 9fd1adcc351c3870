"""The target's past: its values in all rows of the input, and the columns that were made from
them by hand."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.data.columns import Column, Columns, Factor, as_column, codes_of
from trueerror.data.fingerprint import predictor_columns
from trueerror.data.formulas.expression import Expression, column, parse_expression
from trueerror.data.history import histories
from trueerror.data.sample import Sample
from trueerror.data.timeline import Timeline
from trueerror.errors import InputError

_ROWS = 200  # that are examined
_LONGEST_COPY, _LONGEST_BLEND = 400, 60  # of the lags that are tried
_LEAST_ROWS = 8
_NEARLY_ALL = 0.9  # shift() crosses gaps, and people fill its first rows
_ROUNDING = 1e-12  # of a column's variance
_FOUND: WeakKeyDictionary[Sample, dict[str, int]] = WeakKeyDictionary()


def response_expression(sample: Sample) -> Expression:
    """The target as a column, or as a formula wrote it."""
    name, source = sample.response.name, sample.source
    if name not in source.table:
        with suppress(InputError):
            written = parse_expression(name)
            if written.tree is not None and all(each in source.table for each in written.columns):
                return written
    return column(name)


def target_column(sample: Sample) -> Column:
    """In all rows of the input, and before any transform."""
    source, name = sample.source, response_expression(sample).columns[0]
    is_array = source.target is not None and not source.table.names_in(source.target)
    return as_column(source.table.vector(source.target if is_array else name, "target"))


def observed(sample: Sample) -> Floats:
    """`sample.y` in all rows of the input, with NaN where it is not known."""
    response, table = response_expression(sample), sample.source.table
    if response.tree is None:
        found = target_column(sample)
    else:
        found = response.evaluate(Columns.read(table, response.columns), {})
    if sample.response.classes:
        factor = found if isinstance(found, Factor) else Factor.of(found)
        classes = np.full(len(factor.levels) + 1, np.nan)
        classes[factor.codes[sample.ids]] = sample.y
        return classes[factor.codes]
    return np.where(np.isfinite(np.asarray(found)), np.asarray(found), np.nan)


def own_lags(sample: Sample) -> dict[str, int]:
    """The predictors that are the target's past, each with its shortest lag."""
    return {**_declared(sample), **hand_made_lags(sample)}


def _declared(sample: Sample) -> dict[str, int]:
    return {lag.name: lag.steps for history in histories(sample) for lag in history.own}


def hand_made_lags(sample: Sample) -> dict[str, int]:
    """The predictors that copy or transform an earlier value of the target, or are an exact
    weighted sum of several, as a rolling mean or a difference is."""
    if sample.times is None or sample.response.censored:
        return {}
    if sample not in _FOUND:
        _FOUND[sample] = _search(sample)
    return _FOUND[sample]


def _search(sample: Sample) -> dict[str, int]:
    declared, rows = _declared(sample), np.arange(len(sample))
    if len(rows) > _ROWS:
        rows = np.sort(sample.settings.random("lags").choice(len(rows), _ROWS, replace=False))
    columns = {name: c[rows] for name, c in predictor_columns(sample) if name not in declared}
    if not columns:
        return {}
    target, ids, line = target_column(sample), sample.ids[rows], _timeline(sample)
    levels = target.levels if isinstance(target, Factor) else None
    read = {name: _numbers(each, levels) for name, each in columns.items()}
    numbers = {name: values for name, values in read.items() if values is not None}
    found: dict[str, int] = {}
    if not numbers:
        return found
    names, values = list(numbers), np.array(list(numbers.values()))
    for place, y in enumerate(_scales(sample, target)):
        if line.has_grid:
            past = partial(_past, line, line.grid(y, np.nan))
            recent = past(ids, _LONGEST_BLEND)
            more = _blends(values, recent) | ({} if place else _transforms(values, recent))
            more |= _copies(values, partial(past, longest=_LONGEST_COPY), ids)
        else:
            more = _among_rows(values, y, line.steps, ids)
        found = {names[k]: lag for k, lag in more.items()} | found
    return found


def _past(line: Timeline, grid: Floats, ids: Ints, longest: int) -> Floats:
    """For each of these rows, its target 0, 1, 2… times before."""
    lags = np.arange(min(longest, line.length - 1) + 1)
    return grid[np.maximum(line.cells[ids, None] - lags * line.width, -1)]


def _timeline(sample: Sample) -> Timeline:
    """Where no series is named, the groups may be the series."""
    line, source = sample.source.timeline, sample.source
    if line.has_grid or len(source.table.names_in(source.settings.group)) != 1:
        return line
    return Timeline(line.steps, codes_of(source.table.vectors(source.settings.group, "group")[0]))


def _numbers(values: Column, levels: tuple[object, ...] | None) -> Floats | None:
    """Text as its place among the target's `levels`. None if it cannot be the target's."""
    if not isinstance(values, Factor):
        return values
    if levels is None:
        plain = as_column(values.labels())
        return None if isinstance(plain, Factor) else plain
    places = {level: place for place, level in enumerate(levels)}
    return np.array([*(places.get(level, np.nan) for level in values.levels), np.nan])[values.codes]


def _scales(sample: Sample, target: Column) -> list[Floats]:
    if isinstance(target, Factor):
        return [np.where(target.codes < 0, np.nan, target.codes), observed(sample)]
    scales = [target] if response_expression(sample).tree is None else [target, observed(sample)]
    least = np.nanmin(target)
    if least >= 0 and not sample.response.classes:
        scales += [np.log1p(target), *([np.log(target)] if least > 0 else [])]
    return scales


def _copies(columns: Floats, past_of: Callable[[Ints], Floats], ids: Ints) -> dict[int, int]:
    """A lag must match where the target has changed since, or any rare event would pass for the
    lag of another. Single precision matches double. The last rows rule out nearly all columns."""
    found, rounded = {}, columns.astype(np.float32)
    latest = past_of(ids[-_LEAST_ROWS:]).astype(np.float32)
    hits = (rounded[:, -_LEAST_ROWS:, None] == latest).any(axis=2).sum(axis=1)
    if not len(suspects := np.flatnonzero(hits >= _LEAST_ROWS / 4).tolist()):
        return {}
    past = past_of(ids).astype(np.float32)
    known = ~np.isnan(past)
    known &= known.sum(axis=0) >= len(ids) / 2
    changed = known & (past != past[:, :1])
    for place in suspects:
        given, same = ~np.isnan(rounded[place]), rounded[place, :, None] == past
        shares = np.minimum(*(_share(same, each & given[:, None]) for each in (known, changed)))
        lag = int(shares.argmax())
        if shares[lag] < _NEARLY_ALL or not np.ptp(rounded[place, changed[:, lag] & given]):
            lag = _least_picked(same[given], past[given])
        if lag:
            found[place] = lag
    return found


def _least_picked(same: Bools, past: Floats) -> int:
    """A rolling maximum or median is always some recent value. That tells where values seldom
    recur, and are seldom the row's own. The shortest such lag, or 0."""
    own, recent = past[:, 0], same[:, 1 : _LONGEST_BLEND + 1]
    picked = recent.any(axis=1)
    is_telling = len(own) >= 2 * _LEAST_ROWS and len(np.unique(own)) >= _NEARLY_ALL * len(own)
    if not is_telling or picked.mean() < _NEARLY_ALL or same[:, 0].mean() > 1 - _NEARLY_ALL:
        return 0
    return int(recent.argmax(axis=1)[picked].min()) + 1


def _share(same: Bools, among: Bools) -> Floats:
    counts = among.sum(axis=0)
    return np.where(counts >= _LEAST_ROWS, (same & among).sum(axis=0) / np.maximum(counts, 1), 0)


def _transforms(columns: Floats, past: Floats) -> dict[int, int]:
    """Columns that rise with one lag without exception, and not so with the target itself."""

    def rises(values: Floats, lags: Floats) -> Floats:
        order = np.argsort(lags, axis=0)
        known = ~np.isnan(np.take_along_axis(lags, order, axis=0)[1:])
        return np.where(known, np.diff(values[..., order], axis=-2), 0)

    found, last = {}, slice(-_LEAST_ROWS - 2, None)
    suspects = np.sum(rises(columns[:, last], past[last]) < 0, axis=1) == 0
    for place in np.flatnonzero(suspects[:, 1:].any(axis=1)).tolist():
        steps = rises(columns[place], past)
        steady = ~(steps < 0).any(axis=0) & ((steps > 0).sum(axis=0) >= 2 * _LEAST_ROWS)
        for lag in np.flatnonzero(steady)[::-1].tolist():
            rows = ~np.isnan(past[:, lag])
            if (rises(columns[place, rows], past[rows, :1]) < 0).sum() >= _LEAST_ROWS:
                found[place] = lag
    return found


def _blends(columns: Floats, past: Floats) -> dict[int, int]:
    """By regression on as many lags as leave twice as many complete rows."""
    complete = np.logical_and.accumulate(~np.isnan(past), axis=1)
    count = int((complete.sum(axis=0) >= 2 * np.arange(past.shape[1]) + _LEAST_ROWS).sum()) - 1
    if count < 1:
        return {}
    rows = complete[:, count]
    both = np.hstack([past[rows, count::-1], columns[:, rows].T])
    both[:, ~np.isfinite(both).all(axis=0)] = 0
    both -= both.mean(axis=0)
    both /= np.maximum(np.sqrt(np.vecdot(both.T, both.T)), 1e-300)
    lags, values = both[:, :count], both[:, count:]
    slopes = np.linalg.solve(lags.T @ lags + _ROUNDING * np.eye(count), lags.T @ values)
    left, sizes = np.square(values - lags @ slopes).sum(axis=0), np.abs(slopes[::-1])
    if left[0] < 1e4 * _ROUNDING:  # the target is itself a trend or a wave, as the calendar is
        return {}
    used = sizes > 1e-3 * sizes.max(axis=0)
    exact = np.flatnonzero((left < _ROUNDING) & used.any(axis=0)).tolist()
    return {place - 1: int(used[:, place].argmax()) + 1 for place in exact}


def _among_rows(columns: Floats, y: Floats, steps: Ints, ids: Ints) -> dict[int, int]:
    """With several series and no name for them, a lag's value is that of some row of the earlier
    time. That tells only where other times' values do not match as well."""
    known = ~np.isnan(y) & (steps >= 0)
    seen, codes = np.unique(y[known], return_inverse=True)
    pairs, lags = np.sort(steps[known] * len(seen) + codes), np.arange(_LONGEST_BLEND + 1)
    found, earlier = {}, steps[ids, None] - lags
    for place, values in enumerate(columns):
        places = np.searchsorted(seen, values).clip(max=len(seen) - 1)
        wanted, is_seen = earlier * len(seen) + places[:, None], seen[places] == values
        if is_seen.sum() < _LEAST_ROWS:
            continue
        same = is_seen[:, None] & (
            pairs.take(np.searchsorted(pairs, wanted), mode="clip") == wanted
        )
        shares = _share(same, (earlier >= 0) & ~np.isnan(values)[:, None])
        if shares[1:].max() >= max(_NEARLY_ALL, shares[0] + 1 - _NEARLY_ALL):
            found[place] = int(shares[1:].argmax()) + 1
    return found
