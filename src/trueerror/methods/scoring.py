"""Turns held-out predictions into a metric's value, beside the baselines'."""

from collections.abc import Sequence

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.sample import Sample
from trueerror.methods.method import Finding, HeldOut, Pointwise, set_scores, value_of
from trueerror.metrics.metric import Metric, RowMetric, SetMetric
from trueerror.splits.plans import Plan, Prefixes


def training_means(sample: Sample, plan: Plan) -> Floats:
    """For each split, the prediction of its training rows' mean, or their shares of each class."""
    target, origin = sample.target, 0.0 if sample.target.classes else sample.y[0]
    values = np.atleast_2d(target.indicators(sample.y).T - origin)
    sums = np.array([plan.training_sums(sample.mass * column) for column in values])
    means = origin + sums / plan.training_sums(sample.mass)
    means = np.maximum(means, min(sample.y.min(), 0))  # rounding must not make a count negative
    return target.predictions(means.T if target.multiclass else means[0])


def baseline_of(sample: Sample, held_out: HeldOut) -> HeldOut:
    return HeldOut(held_out.plan, training_means(sample, held_out.plan)[held_out.plan.split])


def last_value_of(sample: Sample, held_out: HeldOut) -> HeldOut | None:
    """Predicts the mean target at the latest time that each split trains on."""
    plan, times, target = held_out.plan, sample.times, sample.target
    if times is None or not isinstance(plan, Prefixes):
        return None
    columns = np.atleast_2d(target.indicators(sample.y).T)
    means = np.array([np.bincount(times, sample.mass * column) for column in columns])
    latest = (means / np.bincount(times, sample.mass))[:, plan.cuts[plan.split] - 1]
    return HeldOut(plan, target.predictions(latest.T if target.multiclass else latest[0]))


def score_held_out(metric: Metric, sample: Sample, repeats: Sequence[HeldOut]) -> Finding:
    if isinstance(metric, RowMetric):
        pointwise = _pooled(metric, sample, repeats)
    elif isinstance(metric, SetMetric) and metric.pointwise is not None:
        pointwise = _fold_by_fold(metric, sample, repeats)
    else:
        return Finding(float(np.mean([_as_one_set(metric, sample, each) for each in repeats])))
    return Finding(value_of(metric, pointwise.loss), pointwise=pointwise)


def row_losses(metric: RowMetric, sample: Sample, held_out: HeldOut) -> Floats:
    rows = held_out.plan.tested(slice(None))
    return metric.loss(sample.target, sample.y[rows], held_out.predictions)


def _by_row(sample: Sample, plan: Plan, values: Floats) -> Floats:
    in_order = isinstance(plan.tested(slice(None)), slice)
    return values if in_order else np.asarray(np.bincount(plan.rows, values, len(sample)))


def _pooled(metric: RowMetric, sample: Sample, repeats: Sequence[HeldOut]) -> Pointwise:
    losses, shares = np.empty(len(repeats)), np.empty((len(repeats), len(sample)))
    for repeat, held_out in enumerate(repeats):
        below = sample.mass[held_out.plan.tested(slice(None))]
        above = below * row_losses(metric, sample, held_out)
        if metric.relative:
            below = below * row_losses(metric, sample, baseline_of(sample, held_out))
        scale = float(below.sum()) or np.nan
        losses[repeat] = above.sum() / scale
        shares[repeat] = _by_row(sample, held_out.plan, (above - losses[repeat] * below) / scale)
    return Pointwise(losses, shares, repeats[0].plan.distinct_rows, scale)


def _fold_by_fold(metric: SetMetric, sample: Sample, repeats: Sequence[HeldOut]) -> Pointwise:
    assert metric.pointwise is not None
    losses, shares = np.full(len(repeats), np.nan), np.zeros((len(repeats), len(sample)))
    for repeat, held_out in enumerate(repeats):
        plan, values = held_out.plan, []
        for split in np.flatnonzero(np.bincount(plan.split) > 1):
            entries = plan.entries(split)
            rows, predicted = plan.rows[entries], held_out.predictions[entries]
            value, own = metric.pointwise(
                sample.target, sample.y[rows], predicted, sample.mass[rows]
            )
            if np.isfinite(value):
                values.append(value)
                shares[repeat, rows] -= own
        if values:
            losses[repeat] = 1 - np.mean(values)
            shares[repeat] /= len(values)
    return Pointwise(losses, shares, repeats[0].plan.distinct_rows)


def _as_one_set(metric: Metric, sample: Sample, held_out: HeldOut) -> float:
    rows = held_out.plan.rows
    predictions, weights = held_out.predictions[None], [sample.mass[None, rows]]
    return float(
        set_scores([metric], sample, sample.y[rows], predictions, weights)[metric.name][0, 0]
    )
