"""Differences between models scored on the same rows, and the price of picking the best."""

from collections.abc import Sequence

import numpy as np

from trueerror.data.arrays import Floats, totals
from trueerror.data.sample import Sample
from trueerror.inference.intervals import SamplingVariance, unit_sums
from trueerror.methods.method import MetricResult, Pointwise
from trueerror.methods.validation import own_spread
from trueerror.splits.draws import drawn_counts

_RESAMPLES = 1_000
_MOST_BLOCKS = 200


def difference_spread(
    sample: Sample, first: MetricResult, second: MetricResult
) -> SamplingVariance:
    """Of one model's loss minus another's.

    Shared training rows add a covariance, which Cauchy–Schwarz bounds twice: by the two models'
    own covariances, and by the variance of the differences themselves.
    """
    assert first.pointwise is not None and second.pointwise is not None
    spread = own_spread(sample, first.pointwise.minus(second.pointwise))
    if first.covariance is None or second.covariance is None:
        return spread.plus(spread.variance)
    return spread.plus(min(spread.variance, (first.covariance**0.5 + second.covariance**0.5) ** 2))


def picking_cost(sample: Sample, models: Sequence[Pointwise], winner: int) -> float:
    """How much the winner's loss flatters, by the bootstrap of Tsamardinos and others (BBC-CV).

    Each resample of the scored rows picks its own winner, which is then scored on the rows left
    out. Taking off the overall winner's score on those rows removes the resampling's noise.
    """
    random = sample.settings.random("picking")
    shares = np.column_stack([_blocked(sample, model) for model in models])
    losses, count = np.array([model.loss for model in models]), len(shares)
    drawn = drawn_counts(random, count, _RESAMPLES)
    drawn = drawn[(drawn == 0).any(axis=1)]
    if not len(drawn):
        return 0.0
    picks, omitted = (losses + drawn @ shares).argmin(axis=1), drawn == 0
    left_out = losses + omitted @ shares * (count / omitted.sum(axis=1, keepdims=True))
    return max(float(np.mean(left_out[np.arange(len(picks)), picks] - left_out[:, winner])), 0.0)


def _blocked(sample: Sample, model: Pointwise) -> Floats:
    """The shares summed into blocks that can be resampled as if independent."""
    shares = model.shares.mean(axis=0)
    if sample.times is not None:
        times = sample.times[model.tested] - sample.times[model.tested].min()
        length = max(round((times.max() + 1) ** (1 / 3)), -(-(times.max() + 1) // _MOST_BLOCKS))
        return totals(times // length, shares[model.tested])
    units = unit_sums(sample, shares, model.tested)
    return totals(np.arange(len(units)) % _MOST_BLOCKS, units)
