"""The methods against a known truth: data from a world that can be sampled without end."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Floats
from trueerror.data.history import histories
from trueerror.data.sample import Sample, Source
from trueerror.data.settings import Options, Settings, require_count
from trueerror.errors import Caution, Error, InputError
from trueerror.execution.workers import run_all
from trueerror.methods.criteria import criteria_of
from trueerror.methods.defaults import headline_method, run_headline, side_methods
from trueerror.methods.method import Method
from trueerror.metrics.catalogue import MSE
from trueerror.metrics.choice import MetricLike, metrics_for
from trueerror.metrics.metric import Metric
from trueerror.models.adapt import as_model
from trueerror.models.base import Engine, FitLog, Model
from trueerror.models.baseline import baseline_of
from trueerror.results.simulation import Record, Simulation
from trueerror.studies.running import run_methods
from trueerror.studies.scope import scope_of
from trueerror.studies.setup import as_list, engine_for, provenance_of, require_method, source_of

World = Callable[[int, np.random.Generator], Any]
Found = dict[str, tuple[float, float, float]]  # by method, a value and its interval
_NOTHING = (np.nan, np.nan, np.nan)


def simulate(
    model: Any,
    world: World,
    target: str | None = None,
    *,
    rows: int = 100,
    datasets: int = 200,
    methods: Method | Sequence[Method] | None = None,
    metric: MetricLike | None = None,
    **options: Unpack[Options],
) -> Simulation:
    """Each method's bias, spread and coverage. `world(rows, rng)` returns a table.

    Each fit's true error is measured on fresh rows: 100 times as many, from 10,000 to 200,000.
    The world must therefore be the same on every call: draw its coefficients once, outside it.
    """
    require_count("rows", rows, least=2)
    require_count("datasets", datasets, least=2, most=limits.RESAMPLES)
    if not callable(world):
        raise InputError("The world must be a function (rows, rng) that returns a table.")
    asked = [require_method(method) for method in as_list(methods)]
    settings = Settings.of(options)
    study = _Study(as_model(model), world, target, rows, asked, as_list(metric), options)
    trials = list(run_all(_Study.trial, study, range(datasets), datasets, *settings.workers))
    truths, engine = np.array([truth for truth, _ in trials]), study.engine(0)
    found = _by_method([each for _, each in trials])
    chosen = metrics_for(engine.sample, study.metrics)[0]
    return Simulation(
        model=repr(engine.model),
        truth=float(truths.mean()),
        datasets=datasets,
        methods=tuple(_record(label, truths, each) for label, each in found.items()),
        cautions=_gaps(found),
        metric=chosen.name,
        metric_label=chosen.label,
        provenance=replace(
            provenance_of(engine.sample, scope_of(engine.sample)), seed=settings.seed
        ),
    )


@dataclass(frozen=True)
class _Study:
    model: Model
    world: World
    target: str | None
    rows: int
    methods: list[Method]
    metrics: list[MetricLike]
    options: Options

    def _drawn(self, rows: int, purpose: str) -> Source:
        random = Settings.of(self.options).random(purpose)
        try:
            table = self.world(rows, random)
        except Exception as error:
            raise InputError(f"world(rows, rng) failed. {type(error).__name__}: {error}") from error
        seed = int(random.integers(2**31))
        options: Options = {**self.options, "seed": seed, "n_jobs": 1, "progress": False}
        return source_of(table, self.target, options, self.metrics)

    def engine(self, number: int) -> Engine:
        return engine_for(self.model, self._drawn(self.rows, f"data {number}"))

    def trial(self, number: int) -> tuple[float, Found]:
        """The truth, and what each method found."""
        try:
            engine = self.engine(number)
            metric = metrics_for(engine.sample, self.metrics)[0]
            return self._truth(engine, metric, number), self._found(engine, metric)
        except Error as error:
            raise type(error)(f"Data set {number + 1:,}: {error}") from error

    def _found(self, engine: Engine, metric: Metric) -> Found:
        methods, done = self.methods, None
        if not methods:
            default = headline_method(engine, metric)[0]
            methods = list(side_methods(engine, default))
            with suppress(Error):  # then it is counted among the methods that failed
                done = default, run_headline(default, engine, [metric])
        found = {}
        for label, outcome in run_methods(engine, methods, [metric], self.methods, done)[0].items():
            if self.methods or metric.name in outcome.findings:
                finding = outcome.finding(metric)
                found[label] = (finding.value, *(finding.interval or (np.nan, np.nan)))
        if not self.methods and metric == MSE:
            for label, value in implied_errors(engine).items():
                found[label] = (value, np.nan, np.nan)
        return found

    def _fresh(self, sample: Sample, number: int) -> Sample:
        asked = min(max(100 * self.rows, 10_000), 200_000)
        source = self._drawn(asked, f"truth {number}")
        if asked > self.rows and source.table.length == sample.source.table.length:
            raise InputError("The world must return as many rows as it is asked for.")
        fresh = self.model.prepare(source)
        if histories(fresh):
            raise InputError(
                "simulate cannot score lag() or te.lagged: a fresh table has no origin."
            )
        if fresh.response.classes != sample.response.classes:
            raise InputError("It lacks a class that the world has. Simulate more rows.")
        return replace(
            fresh, response=fresh.response.scored_like(sample.response), output=sample.output
        )

    def _truth(self, engine: Engine, metric: Metric, number: int) -> float:
        if metric.horizon is not None and not engine.sample.source.names_time:
            raise InputError("Name the time with at, or each data set would choose its own.")
        fresh = self._fresh(engine.sample, number)
        predictions = engine.fitted.predict_sample(fresh, FitLog())
        if metric.relative:
            rows = baseline_of(Engine(self.model, fresh)).sample
            baseline = baseline_of(engine).fitted.predict_sample(rows, FitLog())
            predictions = replace(predictions, baseline=baseline)
        return float(metric.value(fresh.response, predictions, fresh.weights))


def implied_errors(engine: Engine) -> dict[str, float]:
    """The mean squared errors that the classic formulas stand for."""
    found = criteria_of(engine)
    if found.gcv is None or found.parameters is None:
        return {}
    share = (found.parameters - 1) / found.n
    training = found.gcv * (1 - share) ** 2
    noise = training / (1 - share)
    return {"adjusted R²": noise, "Cp": training + 2 * noise * share, "GCV": found.gcv}


def _by_method(trials: Sequence[Found]) -> dict[str, Floats]:
    """A row for each data set, NaN where a method had no answer or was not the default. A method
    with a single answer has no spread to show."""
    counts = Counter(label for found in trials for label in found)
    return {
        label: np.array([found.get(label, _NOTHING) for found in trials])
        for label, count in counts.items()
        if count > 1
    }


def _gaps(found: dict[str, Floats]) -> tuple[Caution, ...]:
    gaps = []
    for label, each in found.items():
        values, intervals = np.isfinite(each[:, :2]).sum(axis=0)
        if values < len(each):
            gaps.append(f"{label} gave a value in {values:,}")
        if 0 < intervals < values:
            gaps.append(f"{label} gave an interval in {intervals:,}")
    message = f"Some figures rest on only some of the data sets: {'; '.join(gaps)}."
    return (Caution("some_datasets", message),) if gaps else ()


def _record(label: str, truths: Floats, found: Floats) -> Record:
    values, lows, highs = found.T
    misses, spanned = (values - truths)[np.isfinite(values)], np.isfinite(lows)
    covered = ((lows <= truths) & (truths <= highs))[spanned]
    return Record(
        method=label,
        mean=float(np.nanmean(values)),
        bias=float(misses.mean()),
        spread=float(misses.std(ddof=1)),
        rmse=float(np.sqrt(np.mean(misses**2))),
        coverage=float(covered.mean()) if spanned.any() else None,
        width=float(np.nanmean(highs - lows)) if spanned.any() else None,
    )
