"""A model that reads lags. It adds them to the table, and past its origin feeds on itself."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.data.columns import Factor
from trueerror.data.formulas.inverse import steps_of, undone
from trueerror.data.formulas.lags import Lag, lags_among
from trueerror.data.history import Feedback, History
from trueerror.data.past import observed, response_expression, target_column
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Parts, Sample, Source, some_rows
from trueerror.display.numbers import counted
from trueerror.errors import Caution, InputError
from trueerror.models.base import Cost, Engine, FitLog, FitSummary, Fitted, Model
from trueerror.models.equation import Equation
from trueerror.models.forecast.columns import lag_columns, with_columns
from trueerror.models.forecast.future import Recent
from trueerror.results.section import Section
from trueerror.splits.plans import Plan

_ENTRIES_A_BATCH = 100_000


@dataclass(frozen=True, repr=False)
class Lagged(Model):
    """A formula names its `lags`. Any other model is given those of its target, by `steps`."""

    model: Model
    lags: tuple[Lag, ...] = ()
    steps: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "selects", self.model.selects)

    def __repr__(self) -> str:
        steps = ", ".join(map(str, self.steps))
        if len(self.steps) > 2 and self.steps[-1] - self.steps[0] == len(self.steps) - 1:
            steps = f"{self.steps[0]} to {self.steps[-1]}"
        return (
            f"{self.model!r}, on lag{'s' * (len(self.steps) > 1)} {steps}"
            if steps
            else repr(self.model)
        )

    def around(self, model: Model) -> "Lagged":
        return replace(self, model=model)

    def varied(self, name: str, value: Any) -> "Lagged":
        return self.around(self.model.varied(name, value))

    def choices(self, sample: Sample) -> list[str]:
        return self.model.choices(sample)

    def prepare(self, source: Source) -> Sample:
        if source.settings.time is None:
            raise InputError("Lags need the order of the rows: pass time (--time).")
        if source.settings.group is not None or source.settings.counts is not None:
            raise InputError(
                "Lags are of series that are already known, with one row a time. Name them with "
                "series (--series), and pass no group or counts."
            )
        line = source.timeline
        line.require_grid("A lag")
        if self.steps:
            name, values = source.target_values()
            lags, columns = tuple(Lag(name, steps) for steps in self.steps), {name: values}
        else:
            lags, columns = (
                self.lags,
                {lag.column: source.table.typed(lag.column) for lag in self.lags},
            )
        added, lacking = lag_columns(line, columns, lags)
        longest = max(lag.steps for lag in lags)
        if (~lacking).sum() < 2:
            raise InputError(
                f"Too few rows have all their lags: {(~lacking).sum()}. The longest is "
                f"{longest:,}, and the data have {counted(line.length, 'time')}."
            )
        hidden = () if self.steps else tuple(added)
        table = with_columns(source.table, added)
        lagged = replace(source, table=table, hidden=hidden, lacks_lag=lacking, unlagged=source)
        vars(lagged).update(times=source.times, timeline=line)  # read once
        sample = self.model.prepare(lagged)
        if isinstance(sample.x, Parts):
            raise InputError("Give each candidate its own lags: best_of([te.lagged(…), …]).")
        if sample.response.censored:
            raise InputError("A censored target has no lags: each row is a whole follow-up.")
        told = response_expression(sample).columns
        if lags_among(told):
            raise InputError("The target cannot hold a lag. For a change, use offset(lag(y, 1)).")
        own = tuple(lag for lag in lags if lag.column in told)
        cautions = (*sample.cautions, *_lost(sample, lacking, longest))
        return replace(
            sample, history=History(sample, lags, own, _feedback(sample)), cautions=cautions
        )

    def fit(self, sample: Sample) -> "LaggedFit":
        return _fit(self, self.model.fit, sample)

    def engine(self, sample: Sample) -> Engine:
        return LaggedEngine(self, self.model.engine(sample))

    def null_engine(self, sample: Sample) -> Engine | None:
        inner = self.model.null_engine(sample)
        return inner and LaggedEngine(self, inner)


def with_lags(model: Model, columns: Iterable[str]) -> Model:
    """A formula's model as it is, unless some of the columns that it reads are lags."""
    return Lagged(model, lags) if (lags := lags_among(columns)) else model


def _lost(sample: Sample, lacking: Bools, longest: int) -> list[Caution]:
    """Every series loses its first rows. Only gaps and short series are cause for caution."""
    line = sample.source.timeline
    if line.placed.sum() == line.length * line.width and lacking.sum() == longest * line.width:
        return []
    firsts = np.full(line.width, line.length)
    np.minimum.at(firsts, line.series[line.placed], line.steps[line.placed])
    is_short = np.bincount(line.series[line.placed & ~lacking], minlength=line.width) == 0
    rows = np.flatnonzero(lacking)
    series = line.series[rows]
    rows = rows[is_short[series] | (line.steps[rows] >= firsts[series] + longest)]
    rows = rows[~np.isnan(observed(sample)[rows])] if len(rows) else rows
    if not len(rows):
        return []
    message = f"Left out {counted(len(rows), 'row')} whose lags fall in a gap"
    if short := int(is_short.sum()):
        message += f" or before a series' start, and with them all of {short:,} series"
    return [
        Caution(
            "missing_lags", f"{message}.", "Fill gaps, or use shorter lags.", rows=some_rows(rows)
        )
    ]


def _feedback(sample: Sample) -> Feedback:
    response = response_expression(sample)
    if sample.response.classes:
        examples = sample.ids[np.unique(sample.y, return_index=True)[1]]
        return Feedback(response, target_column(sample)[examples], response.tree is None)
    is_undone = response.tree is None
    if not is_undone and not isinstance(raw := target_column(sample), Factor):
        with suppress(KeyError), np.errstate(all="ignore"):
            back, y = undone(steps_of(response.tree), sample.y), raw[sample.ids]
            is_undone = np.allclose(back, y, 1e-8, 1e-8 * np.ptp(y))
    return Feedback(response, None, is_undone)


def _fit(model: Lagged, fit: Callable[[Sample], Fitted], sample: Sample) -> "LaggedFit":
    return LaggedFit(model, fit(sample), int(sample.steps.max()))


class LaggedFit(Fitted):
    """Knows the target up to a sample's origin, or else up to the `last` time that it trained on.
    Anything else that the model's own fit has is passed through."""

    def __init__(
        self, model: Lagged, fitted: Fitted, last: int, recent: Recent | None = None
    ) -> None:
        self._model, self._fitted, self._last, self._recent = model, fitted, last, recent
        self.kept, self.events = fitted.kept, fitted.events

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(self._fitted, attribute)

    def __repr__(self) -> str:
        return repr(self._fitted)

    def predict(self, new_rows: Any) -> Any:
        """Forecasts of rows that follow the data. They hold the time, the series and any other
        predictors. Their target is never read."""
        assert self._recent is not None
        return self._recent.forecast(self._fitted, new_rows)

    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions:
        origin = self._last if sample.origin is None else sample.origin
        entries = sample.ids, np.zeros(len(sample), dtype=np.intp), np.array([origin])
        history: History = sample.history
        if not history.feeds(*entries):
            return self._fitted.predict_sample(sample, log)
        return history.forecast(lambda rows, _: self._fitted.predict_sample(rows, log), *entries)

    def as_engine(self, sample: Sample) -> Engine | None:
        inner = self._fitted.as_engine(sample)
        return inner and LaggedEngine(self._model.around(inner.model), inner)


class LaggedEngine(Engine):
    """Lends a plan to the model's own engine only if that would read no lag after an origin."""

    model: Lagged

    def __init__(self, model: Lagged, inner: Engine) -> None:
        super().__init__(model, inner.sample)
        self._inner, self.fast = inner, inner.fast
        self.width, self.least_rows = inner.width, inner.least_rows
        self.has_intercept = inner.has_intercept

    @property
    def is_parametric(self) -> bool:
        return self._inner.is_parametric

    def fit_all(self) -> Fitted:
        last = int(self.sample.steps.max())
        return LaggedFit(self.model, self._inner.fitted, last, Recent.of(self.sample))

    @cached_property
    def training(self) -> Predictions:
        return self._inner.training

    def cost(self, plan: Plan) -> Cost:
        return self._inner.cost(plan)

    def summary(self) -> FitSummary | None:
        return self._inner.summary()

    def equation(self) -> Equation | None:
        return self._inner.equation()

    def cautions(self) -> list[Caution]:
        return self._inner.cautions()

    def section(self) -> Section:
        return self._inner.section()

    @property
    def refitter(self) -> tuple[Callable[[Sample], Fitted], Sample]:
        fit, sample = self._inner.refitter
        return partial(_fit, self.model, fit), sample

    def shortcut(self, plan: Plan, scores: Floats, log: FitLog) -> Ints:
        history, ids, origins = self.sample.history, self.sample.ids, plan.origins
        if origins is None:
            return np.arange(plan.size)
        batches = _batches(plan)
        if not any(history.feeds(ids[plan.rows[b]], plan.split[b], origins) for b in batches):
            return self._inner.shortcut(plan, scores, log)
        if (found := self._inner.fitted_at_once(plan, log)) is None:
            return np.arange(plan.size)
        predict, left = found
        for batch in batches:
            kept = ~np.isin(plan.split[batch], left) if len(left) else slice(None)
            if len(split := plan.split[batch][kept]):
                rows = ids[plan.rows[batch][kept]]
                scores[batch][kept] = history.forecast(predict, rows, split, origins).scores
        return left


def _batches(plan: Plan) -> list[slice]:
    """Of the entries of whole splits, which a plan with origins lists in order."""
    firsts = np.unique(np.searchsorted(plan.split, plan.split[::_ENTRIES_A_BATCH])).tolist()
    return [slice(*ends) for ends in pairwise([*firsts, len(plan.split)])]
