"""Differences between models scored on the same rows, and the price of picking the best."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trueerror.data.arrays import Floats, renumber, totals
from trueerror.data.sample import Sample
from trueerror.inference.forecasts import within_stretches
from trueerror.inference.held_out import MetricResult, Pointwise
from trueerror.inference.intervals import quantile
from trueerror.inference.variance import (
    LEAST_UNITS,
    SamplingVariance,
    fixed_variance,
    own_variance,
    unit_sums,
)
from trueerror.metrics.metric import Metric
from trueerror.results.scores import Difference
from trueerror.splits.draws import drawn_counts

_RESAMPLES = 1_000
_MOST_BLOCKS = 200


def half_width(variance: SamplingVariance, level: float, comparisons: int) -> float | None:
    """Of a difference of losses. Bonferroni's correction keeps the level over all comparisons."""
    if variance.units < LEAST_UNITS or not np.isfinite(variance.variance):
        return None
    return quantile(variance.df, 1 - (1 - level) / comparisons) * variance.error


def difference_variance(
    sample: Sample, first: MetricResult, second: MetricResult
) -> SamplingVariance:
    """Of one validated model's loss minus another's.

    Shared training rows add a covariance, which Cauchy–Schwarz bounds twice: by the two models'
    own covariances, and by the variance of the differences themselves.
    """
    assert first.pointwise is not None and second.pointwise is not None
    own = own_variance(sample, first.pointwise.minus(second.pointwise))
    own = within_stretches(sample, first.pointwise, own)
    if first.covariance is None or second.covariance is None:
        return own.plus(own.variance)
    return own.plus(min(own.variance, (first.covariance**0.5 + second.covariance**0.5) ** 2))


def fixed_difference(
    metric: Metric, sample: Sample, results: dict[str, MetricResult], comparisons: int
) -> Difference:
    """Between two sets of fixed predictions, by name."""
    from scipy.special import stdtr

    (first, second), (one, other) = results, results.values()
    assert one.pointwise is not None and other.pointwise is not None
    plain = Difference(first, second, metric.name, one.value - other.value)
    gap = one.pointwise.minus(other.pointwise)
    variance = fixed_variance(metric, sample, gap)
    if not (half := half_width(variance, sample.settings.level, comparisons)):
        return plain
    # The chord's slope carries the error through a root, so RMSE and MSE give the same test.
    loss = one.pointwise.loss
    step = -gap.loss if abs(gap.loss) > 1e-9 * abs(loss) else -0.001 * loss
    slope = abs(float(metric.value_of(loss + step) - one.value) / step) if step else 1.0
    z, half = plain.value / (slope * variance.error), slope * half
    p_value = min(2 * float(stdtr(variance.df, -abs(z))) * comparisons, 1.0)
    return replace(plain, low=plain.value - half, high=plain.value + half, z=z, p_value=p_value)


def picking_cost(sample: Sample, models: Sequence[Pointwise], winner: int) -> float:
    """How much the winner's loss flatters, by the bootstrap of Tsamardinos and others (BBC-CV).

    Each resample of the scored rows picks its own winner, which is then scored on the rows left
    out. Taking off the overall winner's score on those rows removes the resampling's noise.
    """
    random = sample.settings.random("picking")
    influence = np.column_stack([_blocked(sample, model) for model in models])
    losses, count = np.array([model.loss for model in models]), len(influence)
    drawn = drawn_counts(random, count, _RESAMPLES)
    drawn = drawn[(drawn == 0).any(axis=1)]
    if not len(drawn):
        return 0.0
    picks, omitted = (losses + drawn @ influence).argmin(axis=1), drawn == 0
    left_out = losses + omitted @ influence * (count / omitted.sum(axis=1, keepdims=True))
    return max(float(np.mean(left_out[np.arange(len(picks)), picks] - left_out[:, winner])), 0.0)


def _blocked(sample: Sample, model: Pointwise) -> Floats:
    """The influence summed into blocks that can be resampled as if independent."""
    influence = model.influence.mean(axis=0)
    if sample.times is not None:
        times = renumber(sample.times[model.tested])
        length = max(round((times.max() + 1) ** (1 / 3)), -(-(times.max() + 1) // _MOST_BLOCKS))
        return totals(times // length, influence[model.tested])
    units = unit_sums(sample, influence, model.tested)
    return totals(np.arange(len(units)) % _MOST_BLOCKS, units)
