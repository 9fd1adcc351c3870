"""The four bootstrap estimates, from one set of resamples and running sums."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trueerror.data import limits
from trueerror.data.arrays import Floats
from trueerror.data.sample import Sample
from trueerror.data.settings import require_choice, require_count
from trueerror.display.progress import track
from trueerror.errors import Caution, FitError
from trueerror.inference.scoring import training_means
from trueerror.methods.method import Method, MethodResult, MetricResult, require_no_time, set_scores
from trueerror.metrics.metric import Metric, RowMetric, SetMetric
from trueerror.models.base import Engine, FitLog
from trueerror.models.linear.engine import problem_of
from trueerror.splits.draws import resample_batches, resamples
from trueerror.splits.plans import Everything

LABELS = {
    "optimism": "optimism bootstrap",
    "out_of_bag": "out-of-bag bootstrap",
    "632": ".632 bootstrap",
    "632+": ".632+ bootstrap",
}
_MOST_LEFT_OUT = 0.1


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
class Parts:
    """The ingredients of every kind, as losses. NaN where one is undefined."""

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


class _LossTally:
    def __init__(self, metric: RowMetric, sample: Sample) -> None:
        self.metric, self.sample = metric, sample
        self.optimism, self.fits = 0.0, 0
        self.left_out, self.times_left_out = np.zeros(len(sample)), np.zeros(len(sample))

    def add(self, counts: Floats, predictions: Floats) -> None:
        sample = self.sample
        losses, mass = self.metric.loss(sample.target, sample.y, predictions), sample.weights
        on_own = (counts * losses) @ mass / (counts @ mass)
        self.optimism += float((losses @ mass / mass.sum() - on_own).sum())
        self.fits += len(counts)
        omitted = counts == 0
        self.left_out += np.einsum("bn,bn->n", losses, omitted)
        self.times_left_out += omitted.sum(axis=0)

    def parts(self, training: Floats, with_no_information: bool) -> Parts:
        sample, metric, ever = self.sample, self.metric, self.times_left_out > 0
        apparent = np.average(
            metric.loss(sample.target, sample.y, training), weights=sample.weights
        )
        out_of_bag = unrelated = np.nan
        if ever.any():
            means = self.left_out[ever] / self.times_left_out[ever]
            out_of_bag = float(np.average(means, weights=sample.weights[ever]))
        if with_no_information:
            unrelated = metric.no_information(sample.target, sample.y, training, sample.weights)
        return Parts(float(apparent), self.optimism / self.fits, out_of_bag, unrelated)


def run_bootstraps(
    engine: Engine, metrics: Sequence[Metric], count: int, kinds: Sequence[str]
) -> dict[str, MethodResult]:
    sample, log = engine.sample, FitLog()
    require_no_time(sample, "a bootstrap")
    row_metrics = [metric for metric in metrics if isinstance(metric, RowMetric)]
    tallies = {metric.loss: _LossTally(metric, sample) for metric in row_metrics}
    baselines = {m.loss: _LossTally(m, sample) for m in row_metrics if m.relative}
    set_metrics = [metric for metric in metrics if isinstance(metric, SetMetric)]
    sets: list[dict[str, Floats]] = []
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
        for tally in tallies.values():
            tally.add(counts, predictions)
        for tally in baselines.values():
            tally.add(counts, training_means(sample, plan)[usable][:, None])
        if set_metrics and len(counts):
            sets.append(
                _resampled_sets(set_metrics, sample, counts, predictions, kinds != ["optimism"])
            )

    plus, mean = "632+" in kinds, training_means(sample, Everything(len(sample)))
    parts = {loss: tally.parts(engine.training, plus) for loss, tally in tallies.items()}
    mean = np.repeat(mean, len(sample), axis=0)
    baseline = {loss: tally.parts(mean, plus) for loss, tally in baselines.items()}
    apparent = set_scores(
        set_metrics, sample, sample.y, engine.training[None], [sample.weights[None]]
    )
    outcomes = {kind: MethodResult(LABELS[kind], log) for kind in kinds}
    for kind, outcome in outcomes.items():
        for metric in row_metrics:
            own = parts[metric.loss]
            loss = own.estimate(kind) / (
                baseline[metric.loss].estimate(kind) if metric.relative else 1
            )
            cautions = (*_doubts(engine, kind, own), *_never_left_out(kind, tallies[metric.loss]))
            outcome.record(
                metric,
                MetricResult(
                    metric.finish(loss if metric.signed else max(loss, 0.0)), cautions=cautions
                ),
            )
        for other in set_metrics:
            if other.chance is None and kind != "optimism":
                outcome.refusals[other.name] = "only the optimism bootstrap corrects it"
                continue
            scores = np.hstack([batch[other.name] for batch in sets])
            own, cautions = _set_parts(other, float(apparent[other.name][0, 0]), scores)
            doubts = _doubts(engine, kind, own) if other.chance is not None else ()
            outcome.record(
                other, MetricResult(1 - own.estimate(kind), cautions=(*doubts, *cautions))
            )
    return outcomes


def _resampled_sets(
    metrics: Sequence[SetMetric],
    sample: Sample,
    counts: Floats,
    predictions: Floats,
    out_of_bag: bool,
) -> dict[str, Floats]:
    """Each metric on each resample, on all rows and, where it is needed, on the rows left out."""
    weightings = [counts * sample.weights, sample.weights[None]]
    scores = set_scores(
        [m for m in metrics if m.chance is None], sample, sample.y, predictions, weightings
    )
    weightings += [(counts == 0) * sample.weights] if out_of_bag else []
    ranked = [metric for metric in metrics if metric.chance is not None]
    return scores | set_scores(ranked, sample, sample.y, predictions, weightings)


def _set_parts(
    metric: SetMetric, apparent: float, scores: Floats
) -> tuple[Parts, tuple[Caution, ...]]:
    def mean(values: Floats) -> float:
        return float(np.nanmean(values)) if np.isfinite(values).any() else np.nan

    gaps = scores[0] - scores[1]
    skipped = int(np.isnan(gaps).sum())
    optimism = mean(gaps) if skipped <= _MOST_LEFT_OUT * len(gaps) else np.nan
    out_of_bag = 1 - mean(scores[2]) if len(scores) > 2 else np.nan
    message = (
        f"Left out {skipped:,} of {len(gaps):,} resamples in which the {metric.label} is undefined."
    )
    cautions = (Caution("undefined_resamples", message),) * bool(skipped)
    return Parts(1 - apparent, optimism, out_of_bag, 1 - (metric.chance or 0)), cautions


def _never_left_out(kind: str, tally: _LossTally) -> tuple[Caution, ...]:
    count = int((tally.times_left_out == 0).sum())
    message = f"{count:,} rows were in every resample, so they were never tested."
    return (Caution("never_left_out", message, "Use more resamples."),) * (
        count > 0 and kind != "optimism"
    )


def _doubts(engine: Engine, kind: str, parts: Parts) -> tuple[Caution, ...]:
    """Every kind assumes that a model does not much mind losing a third of its distinct rows."""
    if not parts.out_of_bag > 2 * parts.training >= 0:
        return ()
    if problem_of(engine) is not None:
        message = "Unsound here: a resample's distinct rows are too few for this many coefficients."
    elif kind in ("optimism", "632"):
        message = (
            "Unsound here: the model memorises its rows, and this bootstrap tests on some of them."
        )
    else:
        return ()
    return (Caution("unsound", message, "Use cross-validation."),)
