"""The methods against a known truth: data from a world that can be sampled without end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Floats
from trueerror.data.settings import Options, Settings, require_count
from trueerror.errors import InputError
from trueerror.methods.criteria import criteria_of
from trueerror.methods.defaults import headline_method, side_methods
from trueerror.methods.method import HeldOut, Method, set_scores
from trueerror.methods.scoring import row_losses, training_means
from trueerror.metrics.catalogue import MetricLike, metrics_for
from trueerror.metrics.metric import Metric, RowMetric
from trueerror.models.adapt import as_model
from trueerror.models.parallel import run_all
from trueerror.models.protocol import Engine, Facts, Model
from trueerror.results.simulation import Record, Simulation
from trueerror.splits.plans import Everything
from trueerror.studies.running import run_methods
from trueerror.studies.setup import as_list, engine_for, provenance_of, require_method, source_of

World = Callable[[int, np.random.Generator], Any]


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
    trials = list(run_all(_Study.trial, study, range(datasets), datasets, settings))
    truths, engine = np.array([truth for truth, _ in trials]), study.engine(0)
    labels = [label for label in trials[0][1] if all(label in found for _, found in trials)]
    chosen = metrics_for(engine.sample.target, study.metrics)[0]
    return Simulation(
        model=repr(engine.model),
        truth=float(truths.mean()),
        datasets=datasets,
        methods=tuple(
            _record(label, truths, np.array([found[label] for _, found in trials], dtype=float))
            for label in labels
        ),
        metric=chosen.name,
        metric_label=chosen.label,
        provenance=replace(provenance_of(engine.sample), seed=settings.seed),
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

    def _drawn(self, rows: int, purpose: str) -> Any:
        random = Settings.of(self.options).random(purpose)
        table = self.world(rows, random)
        options: Options = {**self.options, "seed": int(random.integers(2**31)), "n_jobs": 1}
        return source_of(table, self.target, options, self.metrics)

    def engine(self, number: int) -> Engine:
        return engine_for(self.model, self._drawn(self.rows, f"data {number}"))

    def trial(self, number: int) -> tuple[float, dict[str, tuple[float, float, float]]]:
        """The truth, and each method's value with its interval."""
        engine = self.engine(number)
        metric = metrics_for(engine.sample.target, self.metrics)[0]
        methods = self.methods or side_methods(engine, headline_method(engine, metric)[0])
        outcomes = run_methods(engine, methods, [metric], required=self.methods)[0]
        found = {
            label: (finding.value, *(finding.interval or (np.nan, np.nan)))
            for label, outcome in outcomes.items()
            if (
                finding := outcome.finding(metric)
                if self.methods
                else outcome.findings.get(metric.name)
            )
        }
        if not self.methods and metric.name == "mse":
            found |= {
                label: (value, np.nan, np.nan) for label, value in implied_errors(engine).items()
            }
        return self._truth(engine, metric, number), found

    def _truth(self, engine: Engine, metric: Metric, number: int) -> float:
        source = self._drawn(min(max(100 * self.rows, 10_000), 200_000), f"truth {number}")
        fresh = replace(self.model.prepare(source), target=engine.sample.target)
        predictions = engine.fitted.predict_sample(fresh, Facts())
        if not isinstance(metric, RowMetric):
            return float(
                set_scores([metric], fresh, fresh.y, predictions[None], [fresh.mass[None]])[
                    metric.name
                ][0, 0]
            )
        mean = training_means(engine.sample, Everything(len(engine.sample)))
        loss, baseline = (
            float(
                np.average(
                    row_losses(metric, fresh, HeldOut(Everything(len(fresh)), each)),
                    weights=fresh.mass,
                )
            )
            for each in (predictions, np.repeat(mean, len(fresh), axis=0))
        )
        return metric.finish(metric.pooled(loss, baseline))


def implied_errors(engine: Engine) -> dict[str, float]:
    """The mean squared errors that the classic formulas stand for."""
    found = criteria_of(engine)
    if found.gcv is None or found.parameters is None:
        return {}
    share = (found.parameters - 1) / found.n
    training = found.gcv * (1 - share) ** 2
    noise = training / (1 - share)
    return {"adjusted R²": noise, "Cp": training + 2 * noise * share, "GCV": found.gcv}


def _record(label: str, truths: Floats, found: Floats) -> Record:
    values, lows, highs = found.T
    misses, spanned = values - truths, np.isfinite(lows).all()
    coverage = float(np.mean((lows <= truths) & (truths <= highs))) if spanned else None
    width = float(np.mean(highs - lows)) if spanned else None
    return Record(
        label,
        float(values.mean()),
        float(misses.mean()),
        float(misses.std(ddof=1)),
        float(np.sqrt(np.mean(misses**2))),
        coverage,
        width,
    )
