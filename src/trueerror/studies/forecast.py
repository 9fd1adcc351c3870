"""What a report adds for forecasts: the error by horizon, the naive forecasts' errors, and what
was taken as known."""

from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np

from trueerror.data.arrays import Ints, present, renumber, stable_order
from trueerror.data.fingerprint import predictor_columns
from trueerror.data.formulas.lags import lag_named
from trueerror.data.history import histories
from trueerror.data.past import own_lags
from trueerror.data.sample import Sample
from trueerror.display.numbers import show, span
from trueerror.display.page import Cell, Chart, PageTable, Series
from trueerror.errors import Caution, listing
from trueerror.inference.forecasts import forecast_variance
from trueerror.inference.held_out import HeldOut
from trueerror.inference.intervals import with_interval
from trueerror.inference.scoring import score_held_out
from trueerror.methods.forward import Forward
from trueerror.methods.method import Method
from trueerror.metrics.metric import Metric
from trueerror.models.forecast.future import spacings
from trueerror.models.forecast.naive import naive_values
from trueerror.results.section import Section
from trueerror.splits.plans import Plan, Tested
from trueerror.splits.reach import steps_ahead

_ROWS_SHOWN = 24
_MOST_HORIZONS = 1_000  # beyond these, each would cost a pass over the rows and tell little
_NAIVE = {"last_value": "last value", "season_ago": "a season ago"}


class Forecasts:
    """The headline's held-out predictions, if they were made from origins. `is_asked` if the user
    chose the horizon; a default's may only be a thrifty block of times."""

    def __init__(self, method: Method, metric: Metric, held_out: HeldOut, is_asked: bool) -> None:
        self._metric, self._held_out, self._is_asked = metric, held_out, is_asked
        self._sample, is_forward = held_out.sample, isinstance(method, Forward)
        self._ahead = steps_ahead(self._sample, held_out.plan) if is_forward else None
        self._naive = self._naive_forecasts() if is_forward else {}
        self.naive = {name: self._value(each) for name, each in self._naive.items()}

    def _naive_forecasts(self) -> dict[str, HeldOut]:
        """A series with no value yet gets the training mean; one with none a season ago, its last.
        A new group's past is not to be read."""
        sample, held_out, season = self._sample, self._held_out, self._sample.settings.season
        if sample.groups is not None or self._metric.direction is None or sample.response.censored:
            return {}
        if sample.response.censored or not sample.source.timeline.has_grid:
            return {}
        found: dict[str, HeldOut] = {}
        for name, period in zip(_NAIVE, [1, season] if season else [1], strict=False):
            values = naive_values(sample, held_out.plan, period)
            lacking = np.isnan(values)
            scores = replace(sample.response, values=np.nan_to_num(values)).indicators
            if lacking.any():
                fallback = found.get("last_value") or held_out.baseline
                scores[lacking] = fallback.predictions.scores[lacking]
            found[name] = replace(held_out, predictions=sample.predictions(scores))
        return found

    def _value(self, held_out: HeldOut) -> float | None:
        value = score_held_out(self._metric, [held_out]).value
        return value if isfinite(value) else None

    def cautions(self, value: float) -> list[Caution]:
        """If the user's model of a series does worse than a naive forecast."""
        sample, loss = self._sample, self._metric.loss_of
        is_forecast = self._is_asked or histories(sample) or sample.settings.season
        known = {name: each for name, each in self.naive.items() if each is not None}
        best = min(known, key=lambda name: loss(known[name]), default=None)
        if (
            not is_forecast
            or best is None
            or loss(value) <= loss(known[best]) + 1e-9 * abs(loss(value))
        ):
            return []
        what = "the last value" if best == "last_value" else "the value of a season ago"
        message = (
            f"The model does worse than repeating {what}: {show(value)} against "
            f"{show(known[best])}."
        )
        return [
            Caution("worse_than_naive", message, "Give it that lag, or use the naive forecast.")
        ]

    def section(self) -> Section:
        if self._ahead is None:
            return Section()
        season, known = self.naive.get("season_ago"), _taken_as_known(self._sample, self._ahead)
        section = Section(
            facts=[] if season is None else [("Repeating a season ago", show(season))],
            notes=self._notes(known),
            record={"season_ago": season, "taken_as_known": known},
        )
        if len(present(self._ahead)) > _MOST_HORIZONS or self._sample.response.censored:
            return section
        header = ("horizon", "value", "low", "high", "last_value", *list(self._naive)[1:])
        table = PageTable("Error by horizon", header, self._by_horizon(self._ahead))
        section = replace(section, frames={"by_horizon": table})
        if len(table.rows) < 2 or not self._is_asked:
            return section
        return replace(section, tables=[self._shown(table)], charts=[self._chart(table)])

    def _by_horizon(self, ahead: Ints) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        for entries in np.split(stable_order(ahead), np.cumsum(np.bincount(renumber(ahead)))[:-1]):
            horizon, plan = int(ahead[entries[0]]), _some(self._held_out.plan, entries)
            result = score_held_out(self._metric, [_part(self._held_out, plan, entries)])
            if result.pointwise is not None and isfinite(result.value):
                variance = forecast_variance(self._sample, result.pointwise)
                result = with_interval(result, self._metric, variance, self._sample.settings.level)
            naive = [self._value(_part(each, plan, entries)) for each in self._naive.values()]
            value = result.value if isfinite(result.value) else None
            rows.append([horizon, value, *(result.interval or (None, None)), *(naive or [None])])
        return rows

    def _shown(self, table: PageTable) -> PageTable:
        some = np.unique(np.linspace(0, len(table.rows) - 1, _ROWS_SHOWN).round().astype(int))
        records: list[dict[str, Any]] = table.dicts()
        rows = [
            [
                r["horizon"],
                r["value"],
                span(r["low"], r["high"]),
                *(r[name] for name in self._naive),
            ]
            for r in (records[place] for place in some)
        ]
        interval = f"{100 * self._sample.settings.level:g}% interval"
        header = ("Steps ahead", self._metric.heading, interval, *map(_NAIVE.get, self._naive))
        note = "" if len(rows) == len(records) else f"{len(rows)} of {len(records):,} horizons. "
        if any(record["low"] is None for record in records):
            note += (
                "A horizon has no interval if the tested times hold too few stretches that long."
            )
        return PageTable(table.title, [str(each) for each in header], rows, note.strip())

    def _chart(self, table: PageTable) -> Chart:
        frame = table.frame().astype(float)
        x, ends = (
            frame.horizon.tolist(),
            (frame[end].fillna(frame.value) for end in ("low", "high")),
        )
        series = [Series("model", x, frame.value.tolist(), "line", *(end.tolist() for end in ends))]
        series += [Series(_NAIVE[name], x, frame[name].tolist()) for name in self._naive]
        return Chart(table.title, "steps ahead", self._metric.label, series)

    def _notes(self, known: list[str]) -> list[str]:
        sample, notes = self._sample, []
        is_lagged = bool(histories(sample))
        if known and (is_lagged or self._is_asked):
            notes.append(
                f"Taken as known ahead of time: {listing(known)}. "
                "What would itself have to be forecast adds to the error."
            )
        if is_lagged and len(names := sample.source.table.names_in(sample.settings.time)) == 1:
            steps = spacings([sample.source.table.typed(names[0])])
            if len(steps) and steps.max() > 1.5 * steps.min():
                notes.append("The times are unevenly spaced. A step is from each to the next.")
        return notes


def _some(plan: Plan, entries: Ints) -> Plan:
    together, apart = plan.pairing() or (plan.split, plan.rows)
    pairing = together[entries], apart[entries]
    return Tested(plan.length, plan.rows[entries], plan.split[entries], pairing, plan.origins)


def _part(held_out: HeldOut, plan: Plan, entries: Ints) -> HeldOut:
    predictions, baseline = held_out.predictions[entries], held_out.find_baseline
    return HeldOut(held_out.sample, plan, predictions, lambda: baseline()[entries])


def _taken_as_known(sample: Sample, ahead: Ints) -> list[str]:
    """The columns of which some forecast read a value from after its origin."""
    past, furthest = own_lags(sample), ahead.max()
    lags = (lag_named(name) for name, _ in predictor_columns(sample) if name not in past)
    return list(dict.fromkeys(lag.column for lag in lags if lag.steps < furthest))
