"""The sampling variance of forecasts whose errors overlap, and a count of those left out."""

from dataclasses import replace

import numpy as np

from trueerror.data.arrays import renumber, totals
from trueerror.data.sample import Sample
from trueerror.errors import Caution
from trueerror.inference.held_out import MetricResult, Pointwise
from trueerror.inference.variance import LEAST_UNITS, SamplingVariance, own_variance
from trueerror.metrics.metric import Metric
from trueerror.splits.reach import steps_ahead

_STRETCHES_A_COSINE = 1.5


def forecast_variance(sample: Sample, found: Pointwise) -> SamplingVariance:
    """The losses are summed at each time, so shocks that the series share count once. Forecasts
    that are nearer each other than their origins share shocks too. So the tested times hold only so
    many independent stretches, and the cosines that estimate the long-run variance must be slower.
    """
    from scipy.fft import dct

    own, ahead = own_variance(sample, found), steps_ahead(sample, found.plan)
    if ahead is None or (reach := int(ahead.max())) == 1 or not np.isfinite(own.variance):
        return own
    steps = sample.steps[found.tested]
    sums = totals(renumber(steps), found.influence[0, found.tested])
    stretches = int(np.ptp(steps) + reach) // reach
    if stretches < LEAST_UNITS:
        return replace(own, units=min(stretches, own.units))
    count = int(stretches / _STRETCHES_A_COSINE)
    if count >= 0.4 * len(sums) ** (2 / 3):  # the usual number is slow enough
        return own
    variance = float(len(sums) * np.square(dct(sums, norm="ortho")[1 : count + 1]).mean())
    return replace(own, variance=variance, df=min(own.df, count))


def with_omissions(result: MetricResult, metric: Metric) -> MetricResult:
    """With a caution that counts the forecasts which could not be made, or not be scaled."""
    if result.pointwise is None:
        return result
    held_out, cautions = result.pointwise.repeats[0], list(result.cautions)
    plan = held_out.plan
    if plan.unreached:
        message = (
            f"Left out {plan.unreached:,} of {plan.unreached + len(plan.rows):,} forecasts, whose "
            "series began or had a gap after their origin."
        )
        cautions.append(Caution("unreached_rows", message, "Fill the gaps, or forecast less far."))
    if metric.scaled and (count := int((held_out.scales == 0).sum())):
        message = (
            f"The {metric.label} leaves out {count:,} of {len(plan.rows):,} forecasts, whose "
            "series had not yet changed over a season."
        )
        cautions.append(Caution("unscaled_rows", message, "Score by mae as well."))
    return replace(result, cautions=tuple(cautions))
