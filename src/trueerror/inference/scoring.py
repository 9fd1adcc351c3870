"""Turns held-out predictions into a metric's value, and each row's influence on it."""

from collections.abc import Sequence

import numpy as np

from trueerror.data.arrays import Floats, renumber
from trueerror.inference.held_out import HeldOut, MetricResult, Pointwise
from trueerror.metrics.metric import Metric

_JACKKNIFE_BLOCKS = 40


def pointwise_of(metric: Metric, repeats: Sequence[HeldOut]) -> Pointwise:
    def find_influence() -> Floats:
        found = np.empty((len(repeats), len(repeats[0].sample)))
        for held_out, out in zip(repeats, found, strict=True):
            own = metric.influence(*held_out.given(metric))
            out[:] = held_out.by_row(_jackknife(metric, held_out) if own is None else own)
        return found

    losses = np.array([_loss(metric, held_out) for held_out in repeats])
    return Pointwise(losses, repeats, find_influence)


def score_held_out(metric: Metric, repeats: Sequence[HeldOut]) -> MetricResult:
    pointwise = pointwise_of(metric, repeats)
    return MetricResult(float(metric.value_of(pointwise.loss)), pointwise=pointwise)


def _loss(metric: Metric, held_out: HeldOut) -> float:
    """Two fits' predictions are on two scales, so pooling them would bias a pairwise metric. It
    would not bias its spread, which a small fold would understate: the influence is of all."""
    plan, (y, p, weights) = held_out.plan, held_out.given(metric)
    if metric.pairwise and (pairing := plan.pairing()) is not None:
        return metric.loss_of(metric.among(y, p, weights, *pairing))
    if not metric.pairwise or plan.size == 1:
        return float(metric.loss(y, p, weights))
    folds = (plan.entries(k) for k in np.flatnonzero(np.bincount(plan.split) > 1))
    losses = [metric.loss(y.take(fold), p[fold], weights[fold]) for fold in folds]
    return float(np.nanmean(losses)) if np.isfinite(losses).any() else np.nan


def _jackknife(metric: Metric, held_out: HeldOut) -> Floats:
    """Leaves out blocks of whole groups, or stretches of time. One entry of each block carries
    the block's influence."""
    sample, (y, p, weights) = held_out.sample, held_out.given(metric)
    if sample.times is not None:
        units = renumber(sample.times[held_out.plan.rows])
    else:
        shuffle = sample.settings.random("jackknife").permutation(sample.units)
        units = renumber(shuffle[sample.unit_codes[held_out.plan.rows]])
    count = min(_JACKKNIFE_BLOCKS, int(units.max()) + 1)
    block = units * count // (units.max() + 1)
    without = np.array([metric.loss(y, p, weights * (block != k)) for k in range(count)])
    found = np.zeros(len(y))
    found[np.unique(block, return_index=True)[1]] = (without.mean() - without) * (1 - 1 / count)
    return found
