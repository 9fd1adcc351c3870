"""The four bootstrap estimates, from one set of resamples and running sums."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Floats
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.data.settings import require_choice, require_count
from trueerror.display.numbers import counted
from trueerror.display.progress import track
from trueerror.errors import Caution, Error, FitError
from trueerror.inference.held_out import MetricResult
from trueerror.inference.intervals import without_interval
from trueerror.methods.method import Method, MethodResult, require_no_time
from trueerror.methods.validation import USUAL_FOLDS, CrossValidation, most_folds
from trueerror.metrics.metric import MeanLoss, Metric
from trueerror.models.base import Engine, FitLog
from trueerror.models.baseline import baseline_of
from trueerror.splits.draws import resample_batches, resamples

LABELS = {
    "optimism": "optimism bootstrap",
    "out_of_bag": "out-of-bag bootstrap",
    "632": ".632 bootstrap",
    "632+": ".632+ bootstrap",
}
_MOST_LEFT_OUT = 0.1
_LEAST_GROUPS_TO_PAIR = 30


@dataclass(frozen=True)
class Bootstrap(Method):
    """Kinds: "optimism" (Efron–Gong, Harrell), "out_of_bag", "632" and "632+"."""

    kind: str = "632+"
    resamples: int = 200

    def __post_init__(self) -> None:
        require_choice("kind of bootstrap", self.kind, LABELS)
        require_count("resamples", self.resamples, least=1, most=limits.RESAMPLES)

    def label(self, sample: Sample) -> str:
        return LABELS[self.kind]

    def run(self, engine: Engine, metrics: Sequence[Metric]) -> MethodResult:
        return run_bootstraps(engine, metrics, self.resamples, [self.kind])[self.kind]


@dataclass(frozen=True)
class Ingredients:
    """Of every kind, as losses. NaN where one is undefined."""

    training: float
    optimism: float
    out_of_bag: float
    no_information: float

    def estimate(self, kind: str) -> float:
        if kind in ("optimism", "out_of_bag"):
            return self.training + self.optimism if kind == "optimism" else self.out_of_bag
        plain = 0.368 * self.training + 0.632 * self.out_of_bag
        excess = min(self.out_of_bag, self.no_information) - self.training
        if kind == "632" or excess <= 0:
            return plain
        # Efron and Tibshirani (1997), equation 32.
        overfitting = excess / (self.no_information - self.training)
        return plain + excess * 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)


class _ByRows:
    """For a mean loss: each row's is averaged over the resamples that left it out."""

    def __init__(self, metric: MeanLoss, sample: Sample) -> None:
        self.metric, self.sample = metric, sample
        self.optimism, self.fits = 0.0, 0
        self.left_out, self.times_left_out = np.zeros(len(sample)), np.zeros(len(sample))

    def add(self, counts: Floats, predictions: Predictions) -> None:
        losses, weights = self.metric.losses(self.sample.response, predictions), self.sample.weights
        on_own = (counts * losses) @ weights / (counts @ weights)
        self.optimism += float((losses @ weights / weights.sum() - on_own).sum())
        self.fits += len(counts)
        omitted = counts == 0
        self.left_out += np.einsum("bn,bn->n", losses, omitted)
        self.times_left_out += omitted.sum(axis=0)

    def ingredients(self, training: Predictions, kinds: Sequence[str]) -> Ingredients:
        y, weights, ever = self.sample.response, self.sample.weights, self.times_left_out > 0
        apparent = np.average(self.metric.losses(y, training), weights=weights)
        out_of_bag = unrelated = np.nan
        if ever.any():
            means = self.left_out[ever] / self.times_left_out[ever]
            out_of_bag = float(np.average(means, weights=weights[ever]))
        if "632+" in kinds:
            unrelated = self.metric.no_information(y, training, weights)
        return Ingredients(float(apparent), self.optimism / self.fits, out_of_bag, unrelated)

    def cautions(self, kind: str) -> list[Caution]:
        if kind == "optimism" or not (count := int((self.times_left_out == 0).sum())):
            return []
        message = f"{counted(count, 'row')} fell in every resample, and so went untested."
        return [Caution("never_left_out", message, "Use more resamples.")]


class _BySets:
    """For any other metric: it is scored on each resample, on all rows and on those left out."""

    def __init__(self, metric: Metric, sample: Sample, out_of_bag: bool) -> None:
        self.metric, self.sample, self.sets = metric, sample, 2 + out_of_bag
        self.batches: list[Floats] = []

    def add(self, weightings: Sequence[Floats], predictions: Predictions) -> None:
        y, used = self.sample.response, weightings[: self.sets]
        self.batches.append(np.array([self.metric.loss(y, predictions, each) for each in used]))

    @property
    def _gaps(self) -> Floats:
        return np.concatenate([batch[1] - batch[0] for batch in self.batches])

    def ingredients(self, training: Predictions, kinds: Sequence[str]) -> Ingredients:
        def mean(values: Floats) -> float:
            return float(np.nanmean(values)) if np.isfinite(values).any() else np.nan

        metric, gaps = self.metric, self._gaps
        return Ingredients(
            float(metric.loss(self.sample.response, training, self.sample.weights)),
            mean(gaps) if np.isnan(gaps).mean() <= _MOST_LEFT_OUT else np.nan,
            mean(np.hstack(self.batches)[2:]),
            metric.no_information(self.sample.response, training, self.sample.weights),
        )

    def cautions(self, kind: str) -> list[Caution]:
        if not (skipped := int(np.isnan(gaps := self._gaps).sum())):
            return []
        message = (
            f"Left out {skipped:,} of {len(gaps):,} resamples in which the {self.metric.label} is "
            "undefined."
        )
        return [Caution("undefined_resamples", message)]


def run_bootstraps(
    engine: Engine, metrics: Sequence[Metric], count: int, kinds: Sequence[str]
) -> dict[str, MethodResult]:
    sample, log, baseline = engine.sample, FitLog(), baseline_of(engine)
    require_no_time(sample, "a bootstrap")
    means = [mean for metric in metrics if (mean := metric.as_mean())]
    by_rows = {mean.losses: _ByRows(mean, sample) for mean in means}
    of_baseline = {mean.losses: _ByRows(mean, sample) for mean in means if mean.relative}
    out_of_bag = set(kinds) != {"optimism"}
    by_sets = {
        metric.name: _BySets(metric, sample, out_of_bag and metric.direction is not None)
        for metric in metrics
        if not metric.as_mean()
    }
    batches = len(resample_batches(sample, count))
    for plan in track(resamples(sample, count), batches, "Resampling", sample.settings.progress):
        predictions, fitted = engine.resampled(plan, log)
        log.events["unfitted"] += int((~fitted).sum())
        if log.events["unfitted"] > _MOST_LEFT_OUT * count:
            raise FitError(
                f"More than {_MOST_LEFT_OUT:.0%} of the resamples cannot be fitted. {log.failure}"
            )
        usable = slice(None) if fitted.all() else fitted
        counts, predictions = plan.drawn[usable], predictions[usable]
        for rows in by_rows.values():
            rows.add(counts, predictions)
        for rows in of_baseline.values():
            rows.add(counts, baseline.resampled(plan, FitLog())[0][usable])
        if by_sets and len(counts):
            weightings = [counts * sample.weights, sample.weights, (counts == 0) * sample.weights]
            for sets in by_sets.values():
                sets.add(weightings, predictions)

    outcomes = {kind: MethodResult(LABELS[kind], log) for kind in kinds}
    for metric in metrics:
        mean = metric.as_mean()
        tally = by_sets[metric.name] if mean is None else by_rows[mean.losses]
        own, norm = tally.ingredients(engine.training, kinds), None
        if mean is not None and mean.relative:
            norm = of_baseline[mean.losses].ingredients(baseline.training, kinds)
        by_folds = _by_folds(engine, metric)
        for kind, outcome in outcomes.items():
            if reason := _why_not(metric, sample, kind):
                outcome.refusals[metric.name] = reason
                continue
            value = metric.value_of(own.estimate(kind) / (norm.estimate(kind) if norm else 1))
            cautions = (*_doubts(engine, kind, own), *tally.cautions(kind))
            result = MetricResult(float(value), cautions=cautions)
            outcome.record(metric, _with_reach_of(by_folds, result, metric))
    return outcomes


def _by_folds(engine: Engine, metric: Metric) -> tuple[float, float, float] | None:
    """Cross-validation's low, value and high."""
    sample = engine.sample
    try:
        outcome = CrossValidation(most_folds(sample, metric, USUAL_FOLDS)).run(engine, [metric])
        found = outcome.finding(metric)
    except Error:
        return None
    pooled = partial(outcome.held_out[0].given, metric)
    bias = metric.pooling_bias(pooled, lambda: engine.training, sample.groups)
    ends = found.interval
    return ends and (ends[0] - bias, found.value - bias, ends[1] - bias)


def _with_reach_of(
    by_folds: tuple[float, float, float] | None, result: MetricResult, metric: Metric
) -> MetricResult:
    """The spread of the resamples is not the estimate's error. Both methods err mostly by the luck
    of the same rows, so it takes cross-validation's reach, and adds the gap between the two."""
    if by_folds is None:
        return without_interval(result, "it takes its width from cross-validation, which has none")
    low, centre, high = by_folds
    if not low <= result.value <= high or any(c.code == "unsound" for c in result.cautions):
        return without_interval(result, "this bootstrap is biased for this model")
    below, above = np.hypot([centre - low, high - centre], result.value - centre)
    low, high = np.clip([result.value - below, result.value + above], *metric.bounds).tolist()
    return replace(result, interval=(low, high))


def _why_not(metric: Metric, sample: Sample, kind: str) -> str:
    if kind == "optimism" or metric.as_mean():
        return ""
    if metric.direction is None:
        return "only the optimism bootstrap corrects it"
    if metric.pairwise and sample.groups is not None and sample.units < _LEAST_GROUPS_TO_PAIR:
        return "a resample leaves out too few groups to compare with each other"
    if kind == "632+" and not metric.has_no_information:
        return "it has no value for unrelated predictions"
    return ""


def _doubts(engine: Engine, kind: str, found: Ingredients) -> tuple[Caution, ...]:
    """Every kind assumes that a model does not much mind losing a third of its distinct rows."""
    if engine.knows_groups:
        message = "Unsound here: this bootstrap tests on groups whose own effects were fitted."
        return (Caution("unsound", message, "Use cross-validation."),) * (kind != "out_of_bag")
    if not found.out_of_bag > 2 * found.training >= 0:
        return ()
    if engine.is_parametric:
        message = "Unsound here: a resample's distinct rows are too few for this many coefficients."
    elif kind in ("optimism", "632"):
        message = (
            "Unsound here: the model memorises its rows, and this bootstrap tests on some of them."
        )
    else:
        return ()
    return (Caution("unsound", message, "Use cross-validation."),)
