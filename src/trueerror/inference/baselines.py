"""What a model with no predictors scores on the same splits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueerror.data.arrays import Floats
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample
from trueerror.inference.held_out import HeldOut, Pointwise
from trueerror.inference.scoring import pointwise_of
from trueerror.metrics.metric import Metric
from trueerror.splits.plans import Plan

_CANDIDATES = 201
_LOSSES_SUMMED = 5_000_000  # past this, every split takes the best constant of all rows
_ROWS_TO_CHOOSE = 20_000


@dataclass(frozen=True)
class Baseline:
    """It has no `pointwise` where it is the metric's value by chance."""

    value: float
    label: str
    pointwise: Pointwise | None = None


def baseline_for(metric: Metric, repeats: Sequence[HeldOut]) -> Baseline | None:
    sample = repeats[0].sample
    if metric.direction is None:
        return None
    if metric.chance is not None and sample.offset is None:
        return Baseline(metric.chance, "Chance")
    if (constants := _better_constants(metric, sample)) is not None:
        label = "The best constant"
        repeats = [
            replace(h, predictions=_chosen(metric, sample, h.plan, constants)) for h in repeats
        ]
    else:
        plain = "Kaplan–Meier" if sample.response.censored else "Predicting the mean"
        label = plain if sample.offset is None else "With no predictors"
        repeats = [each.baseline for each in repeats]
    found = pointwise_of(metric, repeats)
    value = float(metric.value_of(found.loss))
    return Baseline(value, label, found) if np.isfinite(value) else None


def _better_constants(metric: Metric, sample: Sample) -> Floats | None:
    """Classes or quantiles of the target, the best first, if that does better than the mean."""
    mean = metric.as_mean()
    if sample.offset is not None or metric.relative or metric.pairwise or sample.response.censored:
        return None
    if mean is not None and (mean.is_squared_error or mean.is_deviance):
        return None
    some = slice(None, None, -(-len(sample) // _ROWS_TO_CHOOSE))
    y, weights = sample.response.take(some), sample.weights[some]
    constants = np.unique(np.quantile(y.values, np.linspace(0, 1, _CANDIDATES), method="nearest"))
    if mean is None and not y.classes:  # each try of such a metric is dear
        constants = constants[:: -(-len(constants) // 20)]
    constants = np.arange(len(y.classes), dtype=float) if y.classes else constants
    average = np.average(y.indicators, axis=0, weights=weights)
    tries = [sample.predictions(np.broadcast_to(average, (len(y), *y.shape)))]
    tries += [_always(sample, np.full(len(y), constant)) for constant in constants]
    own, *others = (float(metric.loss(y, each, weights)) for each in tries)
    order = np.argsort(others, kind="stable")
    return constants[order] if others[order[0]] < own - 1e-9 * abs(own) else None


def _always(sample: Sample, values: Floats) -> Predictions:
    if not sample.response.classes:
        return sample.predictions(values)
    return replace(sample.response.from_labels(values), kind=sample.output)


def _chosen(metric: Metric, sample: Sample, plan: Plan, constants: Floats) -> Predictions:
    """Each split's own best, where the loss is a mean."""
    mean, best = metric.as_mean(), np.zeros(plan.size, dtype=np.intp)
    work = len(constants) * len(sample) * (1 if plan.is_structured else plan.size)
    if mean is not None and work <= _LOSSES_SUMMED:
        tries = (_always(sample, np.full(len(sample), constant)) for constant in constants)
        sums = [plan.training_sums(sample.weights * mean.losses(sample.response, p)) for p in tries]
        best = np.argmin(sums, axis=0)
    return _always(sample, constants[best][plan.split])
