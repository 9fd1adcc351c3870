"""Forecasts of new rows, from the end of the data that a model was fitted to."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from trueerror.data.arrays import Floats, renumber
from trueerror.data.columns import Factor, as_column
from trueerror.data.formulas.lags import Lag
from trueerror.data.history import Feedback, History
from trueerror.data.past import observed
from trueerror.data.response import Response
from trueerror.data.sample import Sample
from trueerror.data.table import Table
from trueerror.data.timeline import Timeline
from trueerror.data.times import ranks_in_columns
from trueerror.errors import InputError
from trueerror.models.base import Fitted
from trueerror.models.forecast.columns import as_frame, lag_columns
from trueerror.models.supervised import label_codes


@dataclass(frozen=True, eq=False)
class Recent:
    """`rows` are the last times that the lags reach, in the columns that place or feed them.
    `time` is empty if the time or the series came as an array."""

    rows: pd.DataFrame
    time: list[str]
    series: list[str]
    longest_step: float
    lags: tuple[Lag, ...]
    own: tuple[Lag, ...]
    feedback: Feedback
    target: Response

    @classmethod
    def of(cls, sample: Sample) -> Self:
        history: History = sample.history
        source, last = sample.source, sample.steps.max()
        table, steps = source.table, source.times
        if last == history.rows.steps[-1]:  # later targets may be known, though their lags are not
            last = steps[~np.isnan(observed(sample))].max()
        time, series = (
            table.names_in(role) for role in (source.settings.time, source.settings.series)
        )
        if source.settings.series is not None and not series:
            time = []
        first = max(last - max(lag.steps for lag in history.lags), -1)
        rows = np.flatnonzero((first < steps) & (steps <= last))
        names = dict.fromkeys([*time, *series, *(lag.column for lag in history.lags)])
        columns = {n: table.typed(n) if n in table else source.target_values()[1] for n in names}
        frame = pd.DataFrame({name: pd.Series(each).array[rows] for name, each in columns.items()})
        longest = spacings([columns[name] for name in time]).max(initial=0)
        target = sample.response.without_rows()
        return cls(
            frame, time, series, longest, history.lags, history.own, history.feedback, target
        )

    def forecast(self, fitted: Fitted, new_rows: Any) -> Any:
        """NaN, or None among labels, for a row whose lags fall in a gap."""
        table, known = Table(new_rows), len(self.rows)
        both = self._followed_by(table)
        line = self._timeline(both)
        frame, result = as_frame(table), np.full(table.length, np.nan, dtype=object)
        columns = {lag.column: both[lag.column].copy() for lag in self.lags}
        for step in range(line.steps[known:].min(), line.length):
            lags, lacking = lag_columns(line, columns, self.lags)
            rows = np.flatnonzero((line.steps == step) & ~lacking)
            if not len(rows):
                continue
            given = frame.take(rows - known).assign(**{name: v[rows] for name, v in lags.items()})
            result[rows - known] = found = np.asarray(fitted.predict(given))
            if self.own and step + min(lag.steps for lag in self.own) < line.length:
                made = ~pd.isna(found)
                fed = self.feedback.column(self._fed(found[made]))
                values = fed.labels() if isinstance(fed, Factor) else fed
                columns[self.own[0].column].iloc[rows[made]] = values
        return pd.Series(result).infer_objects().to_numpy()

    def _fed(self, found: Any) -> Floats:
        if not self.target.classes:
            return np.asarray(found, dtype=float)
        are_chances = found.dtype.kind == "f" and not self.target.multiclass
        return 1.0 * (found > 0.5 if are_chances else label_codes(self.target, found))

    def _followed_by(self, table: Table) -> pd.DataFrame:
        if not self.time:
            raise InputError(
                "To forecast new rows, fit with the time and series as columns' names."
            )
        fed = {lag.column for lag in self.own}
        new = {name: pd.Series(table.typed(name)).array for name in self.rows if name not in fed}
        both = pd.concat([self.rows, pd.DataFrame(new)], ignore_index=True)
        for name in fed:
            if not isinstance(values := as_column(both[name]), Factor):
                both[name] = values
        return both

    def _timeline(self, both: pd.DataFrame) -> Timeline:
        known, times = len(self.rows), [both[name] for name in self.time]
        line = Timeline.of(Table(both), ranks_in_columns(times), self.series or None)
        if not (placed := line.placed[known:]).all():
            raise InputError(f"New row {placed.argmin() + 1:,} lacks its time or its series.")
        new = Timeline(line.steps[known:], renumber(line.series[known:]))
        new.require_grid("A lag")
        if new.steps.min() <= line.steps[:known].max():
            raise InputError(
                f"New row {new.steps.argmin() + 1:,} is not later than the data. A model with lags "
                "forecasts the times that follow those it was fitted to."
            )
        if spacings(times).max(initial=0) > 1.5 * self.longest_step > 0:
            raise InputError(
                "The new rows skip some times. Give every time from the end of the data on, since "
                "each forecast feeds the next."
            )
        return line


def spacings(columns: list[Any]) -> Floats:
    """Between the distinct times, if they are one column of numbers or dates."""
    if len(columns) != 1 or isinstance(times := as_column(columns[0]), Factor):
        return np.empty(0)
    return np.diff(np.sort(pd.unique(times[~np.isnan(times)])))
