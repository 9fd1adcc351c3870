"""Recursion: beyond its origin, a forecast's lags of the target are its own earlier forecasts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trueerror.data.arrays import Bools, Floats, Ints, ranges
from trueerror.data.columns import Column, Columns, Factor
from trueerror.data.formulas.expression import Expression
from trueerror.data.formulas.inverse import steps_of, undone
from trueerror.data.formulas.lags import Lag
from trueerror.data.formulas.predictors import Predictors, total_offset
from trueerror.data.matrix import Matrix
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Parts, Sample, take_rows
from trueerror.errors import FitError, InputError


@dataclass(frozen=True, eq=False)
class Feedback:
    """Turns predictions into values of the target's column. `response` is the formula's left side.
    A model of classes feeds on its likeliest, each of which has its place in `classes`."""

    response: Expression
    classes: Column | None
    is_undone: bool

    def column(self, predicted: Floats) -> Column:
        if not self.is_undone:
            raise InputError(
                f"A forecast of {self.response.label} cannot be turned back into its lags, so this "
                "model forecasts no further than its shortest. Make the target a column first."
            )
        if self.classes is not None:
            return self.classes[predicted.astype(np.intp)]
        tree = self.response.tree
        return predicted if tree is None else undone(steps_of(tree), predicted)


@dataclass(frozen=True, eq=False)
class History:
    """What a lagged model forecasts from. `rows` are all that it can use, whichever of them a study
    goes on to score, and `own` the `lags` that are of its target.

    The methods take entries, as a plan has: the input row `ids[i]`, from `origins[split[i]]`.
    """

    rows: Sample
    lags: tuple[Lag, ...]
    own: tuple[Lag, ...]
    feedback: Feedback

    @cached_property
    def positions(self) -> Ints:
        """For each row of the input that is among `rows`, where."""
        positions = np.zeros(self.rows.source.table.length, dtype=np.intp)
        positions[self.rows.ids] = np.arange(len(self.rows))
        return positions

    @cached_property
    def places(self) -> Ints:
        """For each cell, its position in `rows`, or -1."""
        rows = self.rows
        return np.asarray(rows.source.timeline.grid(np.arange(len(rows)), -1, rows.ids))

    @cached_property
    def is_regular(self) -> bool:
        """Whether the series come in one order at every time."""
        cells = self.rows.source.timeline.cells[self.rows.ids]
        return bool((cells[1:] > cells[:-1]).all())

    def feeds(self, ids: Ints, split: Ints, origins: Ints) -> bool:
        """Whether some entry has a lag of the target that lies after its origin."""
        shortest, steps = (
            min((lag.steps for lag in self.own), default=np.inf),
            self.rows.source.times,
        )
        return bool((steps[ids] - origins[split]).max() > shortest)

    def has_holes(self, origin: int) -> bool:
        """Whether some series lacks a row at some later time."""
        line = self.rows.source.timeline
        later = len(self.rows) - np.searchsorted(self.rows.steps, origin, side="right")
        return bool(later < (line.length - 1 - origin) * line.width)

    def reaches(self, ids: Ints, split: Ints, origins: Ints) -> Bools:
        """Which entries can be forecast: those that need no forecast of a row that is lacking."""
        if not self.feeds(ids, split, origins):
            return np.ones(len(ids), dtype=bool)
        walk = _Walk(self, ids, split, origins)
        for _ in walk:
            pass
        return walk.reached[walk.wanted]

    def forecast(
        self, predict: Callable[[Sample, Ints], Predictions], ids: Ints, split: Ints, origins: Ints
    ) -> Predictions:
        """`predict(rows, splits)` gives each row's prediction by its split's fit. It is called once
        for each step ahead, with the rows of all origins and series."""
        walk, response = _Walk(self, ids, split, origins), self.rows.response
        scores = np.empty((len(walk.reached), *response.shape))
        labels = np.empty(len(scores)) if response.classes else None
        fed = scores if labels is None else labels
        for places, splits, entries, earlier in walk:
            lags = {name: self.feedback.column(fed[each]) for name, each in earlier.items()}
            found = predict(_with_lags(self.rows, places, lags), splits)
            if not np.isfinite(found.scores).all():
                raise FitError(
                    "Feeding on its own forecasts, it reached a missing or infinite one."
                )
            scores[entries] = found.scores
            if labels is not None:
                labels[entries] = found.labels
        if not (reached := walk.reached[walk.wanted]).all():
            raise InputError(
                f"Data row {ids[reached.argmin()] + 1:,} cannot be forecast: its series has a gap "
                "after the last row that was trained on."
            )
        own = None if labels is None else labels[walk.wanted]
        return self.rows.predictions(scores[walk.wanted], own)


class _Walk:
    """Numbers every row from each origin to the last that is wanted of it, and goes through them a
    step at a time. A wanted row that is not after its origin comes first, with its lags as they
    are."""

    def __init__(self, history: History, ids: Ints, split: Ints, origins: Ints) -> None:
        self._history, self._origins = history, origins
        line, steps = history.rows.source.timeline, history.rows.steps
        self._starts = np.searchsorted(steps, np.arange(line.length + 1))
        self.wanted, lasts = history.positions[ids], np.full_like(origins, -1)
        np.maximum.at(lasts, split, self.wanted)
        self._lasts = np.where(lasts < 0, origins, np.maximum(steps[lasts], origins))
        firsts, stops = self._starts[origins + 1], self._starts[self._lasts + 1]
        self._bases, count = np.cumsum(stops - firsts) - stops, int((stops - firsts).sum())
        past = np.flatnonzero(self.wanted < firsts[split])
        self._past = self.wanted[past], split[past], count + np.arange(len(past))
        self.wanted += self._bases[split]
        self.wanted[past] = self._past[2]
        self.reached = np.zeros(count + len(past), dtype=bool)
        self.reached[count:] = True

    def __iter__(self) -> Iterator[tuple[Ints, Ints, Ints, dict[str, Ints]]]:
        """Places in the history's rows, their splits and entries, and the entries of their lags."""
        history, origins = self._history, self._origins
        line = history.rows.source.timeline
        if len(self._past[0]):
            yield *self._past, {}
        has_holes = False
        for ahead in range(1, int((self._lasts - origins).max()) + 1):
            active = np.flatnonzero(origins + ahead <= self._lasts)
            firsts, stops = (self._starts[origins[active] + ahead + k] for k in (0, 1))
            places, splits = ranges(firsts, stops), np.repeat(active, stops - firsts)
            bases, lags = self._bases[splits], [lag for lag in history.own if lag.steps < ahead]
            entries = bases + places
            if has_holes or len(places) < len(active) * line.width or not history.is_regular:
                has_holes, cells = True, line.cells[history.rows.ids[places]]
                earlier, sound = {}, np.ones(len(places), dtype=bool)
                for lag in lags:
                    before = history.places[cells - lag.steps * line.width]
                    earlier[lag.name] = np.where(before < 0, entries, bases + before)
                    sound &= self.reached[earlier[lag.name]]  # an entry's own is not yet
                places, splits, entries = places[sound], splits[sound], entries[sound]
                earlier = {name: each[sound] for name, each in earlier.items()}
            else:
                earlier = {lag.name: entries - lag.steps * line.width for lag in lags}
            self.reached[entries] = True
            if len(places):
                yield places, splits, entries, earlier


def histories(sample: Sample) -> list[History]:
    """Of all the lagged models that read these rows."""
    if isinstance(sample.x, Parts):
        return [history for part in sample.x for history in histories(part)]
    return [] if sample.history is None else [sample.history]


def _with_lags(sample: Sample, rows: Ints, lags: Mapping[str, Column]) -> Sample:
    """These rows as a fit reads them, with other values in some columns."""
    x, ids, offset = sample.x, sample.ids[rows], None
    if isinstance(x, Predictors):
        x = replace(x, columns=_columns_with(x.columns, rows, lags))
        offset = total_offset(x.offsets, x.columns, ids)
    elif isinstance(x, pd.DataFrame):
        x = x.take(rows)
        x = x.assign(**{name: _like(x[name], column) for name, column in lags.items()})
    else:
        x, names = take_rows(x, rows), sample.source.predictors()
        for name, column in lags.items():
            x[:, names.index(name)] = column
    light = replace(sample, prior_weights=None, times=None, offset=offset)
    return replace(light, x=x, ids=ids, cases=ids, response=sample.response.take(rows))


def _columns_with(columns: Columns, rows: Ints, lags: Mapping[str, Column]) -> Columns:
    numbers = np.empty((len(columns.names), len(rows)))
    for name, own, out in zip(columns.names, columns.numbers.columns, numbers, strict=True):
        out[:] = np.asarray(lags[name]) if name in lags else own[rows]
    factors: dict[str, Any] = {n: lags.get(n) or own[rows] for n, own in columns.factors.items()}
    return replace(columns, numbers=Matrix([numbers.T], len(rows)), factors=factors)


def _like(own: Any, column: Column) -> Any:
    return pd.array(column.labels(), dtype=own.dtype) if isinstance(column, Factor) else column
