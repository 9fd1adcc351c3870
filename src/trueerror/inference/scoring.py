"""Turns held-out predictions into a metric's value, beside the baselines'."""

from collections.abc import Sequence

import numpy as np

from trueerror.data.arrays import Floats, Rows, totals
from trueerror.data.sample import Sample
from trueerror.methods.method import HeldOut, MetricResult, Pointwise, set_scores, value_of
from trueerror.metrics.metric import Metric, RowMetric, SetMetric
from trueerror.splits.plans import Plan, Prefixes


def training_means(sample: Sample, plan: Plan) -> Floats:
    """For each split, the prediction of its training rows' mean, or their shares of each class."""
    target, origin = sample.target, 0.0 if sample.target.classes else sample.y[0]
    values = np.atleast_2d(target.indicators(sample.y).T - origin)
    sums = np.array([plan.training_sums(sample.weights * column) for column in values])
    means = origin + sums / plan.training_sums(sample.weights)
    means = np.maximum(means, min(sample.y.min(), 0))  # rounding must not make a count negative
    return target.predictions(means.T if target.multiclass else means[0])


def baseline_of(sample: Sample, held_out: HeldOut) -> HeldOut:
    if held_out.training_means is None:
        held_out.training_means = training_means(sample, held_out.plan)
    return HeldOut(held_out.plan, held_out.training_means[held_out.plan.split])


def last_value_of(sample: Sample, held_out: HeldOut) -> HeldOut | None:
    """Predicts the mean target at the latest time that each split trains on."""
    plan, times, target = held_out.plan, sample.times, sample.target
    if times is None or not isinstance(plan, Prefixes):
        return None
    columns = np.atleast_2d(target.indicators(sample.y).T)
    means = np.array([np.bincount(times, sample.weights * column) for column in columns])
    latest = (means / np.bincount(times, sample.weights))[:, plan.cuts[plan.split] - 1]
    return HeldOut(plan, target.predictions(latest.T if target.multiclass else latest[0]))


def score_held_out(metric: Metric, sample: Sample, repeats: Sequence[HeldOut]) -> MetricResult:
    if isinstance(metric, RowMetric):
        pointwise = _pooled(metric, sample, repeats)
    elif isinstance(metric, SetMetric) and metric.pointwise is not None:
        pointwise = _fold_by_fold(metric, sample, repeats)
    else:
        return MetricResult(float(np.mean([_as_one_set(metric, sample, each) for each in repeats])))
    return MetricResult(value_of(metric, pointwise.loss), pointwise=pointwise)


def row_losses(metric: RowMetric, sample: Sample, held_out: HeldOut) -> Floats:
    rows = held_out.plan.tested(slice(None))
    return metric.loss(sample.target, sample.y[rows], held_out.predictions)


def _by_row(sample: Sample, plan: Plan, values: Floats) -> Floats:
    in_order = isinstance(plan.tested(slice(None)), slice)
    return values if in_order else totals(plan.rows, values, len(sample))


def _pooled(metric: RowMetric, sample: Sample, repeats: Sequence[HeldOut]) -> Pointwise:
    def terms(held_out: HeldOut) -> tuple[Floats, Floats]:
        """What each tested row adds above and below the line."""
        above = row_losses(metric, sample, held_out)
        below = np.broadcast_to(1.0, len(above))
        if metric.relative:
            below = row_losses(metric, sample, baseline_of(sample, held_out))
        if sample.prior_weights is None:
            return above, below
        weights = sample.prior_weights[held_out.plan.tested(slice(None))]
        return above * weights, below * weights

    def find_shares() -> Floats:
        shares = np.empty((len(repeats), len(sample)))
        for held_out, loss, scale, out in zip(repeats, losses, scales, shares, strict=True):
            above, below = terms(held_out)
            excess = below * -loss + above  # in this order NumPy needs one array, not two
            np.divide(_by_row(sample, held_out.plan, excess), scale, out=out)
        return shares

    losses, scales = np.empty((2, len(repeats)))
    for repeat, (above, below) in enumerate(map(terms, repeats)):
        scales[repeat] = below.sum() or np.nan
        losses[repeat] = above.sum() / scales[repeat]
    has_negative = metric.signed and bool((above < 0).any())
    return Pointwise(losses, repeats[0].plan, find_shares, float(scales[-1]), has_negative)


def _fold_by_fold(metric: SetMetric, sample: Sample, repeats: Sequence[HeldOut]) -> Pointwise:
    """The value is the mean over folds. The rows' shares come from all folds together: pooling
    biases the value but not its spread, which a small fold would understate."""
    losses = np.full(len(repeats), np.nan)
    shares = np.empty((len(repeats), len(sample)))

    def scored(held_out: HeldOut, entries: Rows) -> tuple[float, Floats]:
        assert metric.pointwise is not None
        rows, predicted = held_out.plan.tested(entries), held_out.predictions[entries]
        return metric.pointwise(sample.target, sample.y[rows], predicted, sample.weights[rows])

    for repeat, held_out in enumerate(repeats):
        plan = held_out.plan
        value, own = scored(held_out, slice(None))
        shares[repeat] = _by_row(sample, plan, -own)
        folds = np.flatnonzero(np.bincount(plan.split) > 1)
        values = (
            [value] if plan.size == 1 else [scored(held_out, plan.entries(k))[0] for k in folds]
        )
        if np.isfinite(values).any():
            losses[repeat] = 1 - np.nanmean(values)
    return Pointwise(losses, repeats[0].plan, lambda: shares)


def _as_one_set(metric: Metric, sample: Sample, held_out: HeldOut) -> float:
    rows = held_out.plan.rows
    predictions, weights = held_out.predictions[None], [sample.weights[None, rows]]
    return float(
        set_scores([metric], sample, sample.y[rows], predictions, weights)[metric.name][0, 0]
    )
